//! Lists the files that a command reads, and the directories in which more can appear.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Component, Path, PathBuf};

use ignore::WalkBuilder;
use same_file::Handle;

use crate::ide::{open_layers, read_extends};
use crate::source::OutputDirectory;
use crate::source::{OUTPUT_MANIFEST, ROOTS};
use crate::{BuildRequest, ConversationSource, DirectorySource, InputOptions, Pack};

/// What to watch. Paths can be relative to the current directory.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct WatchScope {
    /// The directories of packs. The packs that they extend are watched too.
    pub packs: Vec<PathBuf>,
    /// Input files.
    pub files: Vec<PathBuf>,
    /// A project, without the files that git ignores.
    pub workspace: Option<PathBuf>,
    /// The part of each pack's repository that is read.
    pub git: Option<GitScope>,
    /// A directory whose generated files are not inputs.
    pub output_directory: Option<PathBuf>,
}

/// A part of a git repository.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum GitScope {
    /// `HEAD`, branches and tags.
    References,
    /// Those, and the staged files.
    ReferencesAndIndex,
}

/// Absolute paths without symbolic links in their directories.
#[derive(Default)]
pub(super) struct Listing {
    /// The files that exist.
    pub files: BTreeSet<PathBuf>,
    /// The directories in which any entry can matter.
    directories: BTreeSet<PathBuf>,
    /// The paths that matter whether or not they exist.
    named_paths: BTreeSet<PathBuf>,
}

impl WatchScope {
    /// Creates the scope of the pack in `directory`, which can be `builtin`.
    pub fn new(directory: &Path) -> Self {
        Self { packs: vec![directory.to_owned()], ..Self::default() }
    }

    /// Adds the files and the workspace that `request` names.
    pub fn add_request(&mut self, request: &BuildRequest) {
        self.add_inputs(&request.selection.inputs);
        self.files.extend(request.body.messages.iter().filter_map(|messages| messages.as_str()).map(From::from));
        if let Some(ConversationSource::Path(path)) = &request.body.conversation {
            self.files.push(path.into());
        }
    }

    /// Adds the files and the workspace that `options` names.
    pub fn add_inputs(&mut self, options: &InputOptions) {
        let assigned =
            options.set_file.iter().filter_map(|assignment| assignment.split_once('=')).map(|(_, path)| path);
        self.files
            .extend(options.context.iter().chain(&options.mcp).map(String::as_str).chain(assigned).map(From::from));
        if options.workspace != Default::default() {
            self.workspace = Some(options.workspace.workspace.clone().unwrap_or_else(|| ".".into()));
        }
    }

    pub(super) fn list_paths(&self) -> Listing {
        let mut listing = Listing::default();
        for pack in self.packs.iter().filter(|pack| pack.as_os_str() != Pack::BUILTIN) {
            listing.add_links(pack);
            let pack = resolve_path(pack);
            listing.add_pack(&pack);
            if let Some(scope) = self.git {
                listing.add_repository(&pack, scope);
            }
        }
        for file in &self.files {
            listing.add_file(file);
        }
        if let Some(workspace) = self.workspace.as_deref().map(resolve_path) {
            listing
                .add_tree(WalkBuilder::new(&workspace).hidden(false).filter_entry(|entry| entry.file_name() != ".git"));
            listing.add_repository(&workspace, GitScope::ReferencesAndIndex);
        }
        if let Some(path) = self.output_directory.as_deref().map(resolve_path)
            && let Ok(directory) = OutputDirectory::open(&path)
        {
            for name in directory.list_managed_files().chain([OUTPUT_MANIFEST]) {
                listing.files.remove(&path.join(name));
            }
        }
        // The shell may redirect the output to a file that would count as an input.
        for stream in [Handle::stdout(), Handle::stderr()].into_iter().flatten() {
            if stream.as_file().metadata().is_ok_and(|metadata| metadata.is_file()) {
                listing.files.retain(|file| Handle::from_path(file).ok().is_none_or(|handle| handle != stream));
            }
        }
        listing
    }
}

impl Listing {
    fn add_pack(&mut self, root: &Path) {
        // A pack that cannot be opened has no files yet. The command that reads it reports the cause.
        let layers = DirectorySource::open(root).and_then(open_layers).unwrap_or_default();
        let mut directory = Some(root.to_owned());
        // The directory after the last layer is that of a pack which cannot be opened yet.
        for layer in layers.iter().map(Some).chain([None]) {
            let Some(root) = directory.take() else { break };
            for path in ROOTS.map(|name| root.join(name)) {
                let is_directory = |entry: &ignore::DirEntry| entry.file_type().is_some_and(|kind| kind.is_dir());
                let entries =
                    WalkBuilder::new(&path).standard_filters(false).hidden(true).filter_entry(is_directory).build();
                self.directories.extend(entries.flatten().filter(is_directory).map(|entry| entry.into_path()));
                self.named_paths.insert(path);
            }
            for path in layer.iter().flat_map(|layer| layer.list_paths()) {
                self.add_listed_file(root.join(path));
            }
            if let Some(extends) = layer.and_then(read_extends)
                && extends != Pack::BUILTIN
            {
                self.add_links(&root.join(&extends));
                directory = Some(resolve_path(&root.join(extends)));
            }
        }
    }

    /// Adds the symbolic links in `path`, which select another directory if they are retargeted.
    fn add_links(&mut self, path: &Path) {
        for link in path.ancestors().filter(|ancestor| ancestor.is_symlink()) {
            self.add_file(link);
        }
    }

    fn add_repository(&mut self, start: &Path, scope: GitScope) {
        let Some(root) = start.ancestors().find(|directory| directory.join(".git").exists()) else { return };
        // In a linked worktree or a submodule, files point to these two directories.
        let read_pointer = |path: PathBuf| fs::read_to_string(path).ok();
        let pointer = read_pointer(root.join(".git"));
        let own = root.join(pointer.as_deref().and_then(|text| text.strip_prefix("gitdir:")).map_or(".git", str::trim));
        let common = resolve_path(&own.join(read_pointer(own.join("commondir")).unwrap_or_default().trim()));
        self.add_file(&own.join("HEAD"));
        if scope == GitScope::ReferencesAndIndex {
            self.add_file(&own.join("index"));
        }
        self.add_file(&common.join("packed-refs"));
        self.add_file(&common.join("reftable/tables.list"));
        let is_reference =
            |entry: &ignore::DirEntry| entry.path().extension().is_none_or(|extension| extension != "lock");
        self.add_tree(WalkBuilder::new(common.join("refs")).standard_filters(false).filter_entry(is_reference));
    }

    fn add_tree(&mut self, walk: &WalkBuilder) {
        for entry in walk.build().flatten() {
            match entry.file_type() {
                Some(file_type) if file_type.is_dir() => _ = self.directories.insert(entry.into_path()),
                Some(file_type) if file_type.is_file() => _ = self.files.insert(entry.into_path()),
                _ => {}
            }
        }
    }

    fn add_file(&mut self, path: &Path) {
        let path = std::path::absolute(path).unwrap_or_else(|_| path.to_owned());
        let Some((directory, name)) = path.parent().zip(path.file_name()) else { return };
        let path = resolve_path(directory).join(name);
        self.named_paths.insert(path.clone());
        if path.is_file() {
            self.add_listed_file(path);
        }
    }

    /// Adds an existing file, and its target if a symbolic link leads to it.
    fn add_listed_file(&mut self, path: PathBuf) {
        let target = resolve_path(&path);
        if target != path {
            self.named_paths.insert(target.clone());
        }
        self.files.extend([path, target]);
    }

    pub fn has_file_under(&self, directory: &Path) -> bool {
        has_path_under(&self.files, directory)
    }

    /// Returns whether a change at `path` can change this listing or one of its files.
    pub fn depends_on(&self, path: &Path) -> bool {
        path.parent().is_some_and(|parent| self.directories.contains(parent))
            || [&self.files, &self.directories, &self.named_paths].iter().any(|paths| has_path_under(paths, path))
    }

    pub fn list_watched_directories(&self) -> BTreeSet<PathBuf> {
        let parents =
            self.named_paths.iter().filter_map(|path| path.ancestors().skip(1).find(|parent| parent.is_dir()));
        parents.map(Path::to_owned).chain(self.directories.iter().cloned()).collect()
    }
}

/// Returns whether `paths` has `prefix` or a path below it.
fn has_path_under(paths: &BTreeSet<PathBuf>, prefix: &Path) -> bool {
    paths.range(prefix.to_owned()..).next().is_some_and(|path| path.starts_with(prefix))
}

/// Makes `path` absolute, and resolves the symbolic links in the part of it that exists.
pub(crate) fn resolve_path(path: &Path) -> PathBuf {
    let path = std::path::absolute(path).unwrap_or_else(|_| path.to_owned());
    let resolve_prefix = |prefix| Some((dunce::canonicalize(prefix).ok()?, path.strip_prefix(prefix).ok()?));
    let Some((mut resolved, rest)) = path.ancestors().find_map(resolve_prefix) else { return path };
    for component in rest.components() {
        if component == Component::ParentDir { _ = resolved.pop() } else { resolved.push(component) }
    }
    resolved
}
