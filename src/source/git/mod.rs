//! A pack in a git commit or in the index, as a checkout would write it. All access is read-only.

mod checkout;
mod file_system;
mod repository;
mod tree;

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::io::ErrorKind;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use file_system::{RevisionFileSystem, push_component};
use repository::Repository;

use super::{DirectorySource, FileSystem, PackSource, is_pack_file, make_read_error};
use crate::{Code, Error, Result};

/// The number of symbolic links that the resolution of one path follows, as on Linux.
const MAX_LINK_COUNT: usize = 40;

/// A version of the files in a repository.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Revision {
    /// The working tree.
    WorkTree,
    /// The index.
    Index,
    /// A commit, in git's revision syntax.
    Commit(String),
}

/// Where a pack is in git.
struct Location {
    repository: Repository,
    /// An absolute path, in which only the symbolic links that git does not track are resolved.
    directory: PathBuf,
}

struct GitSource {
    file_system: Arc<RevisionFileSystem>,
    directory: PathBuf,
    paths: Vec<String>,
    /// The contents of those of `paths` that are pack files.
    contents: BTreeMap<String, Vec<u8>>,
}

impl Revision {
    /// Returns the pack in `directory` as a checkout of this revision would have it.
    pub fn open_source(&self, directory: &Path) -> Result<Box<dyn PackSource>> {
        if *self == Self::WorkTree {
            return Ok(Box::new(DirectorySource::open(directory)?));
        }
        let Location { repository, directory } = Location::find(directory, self)?;
        let top = repository.top.clone();
        let source = GitSource::open(Arc::new(RevisionFileSystem::new(repository, self.clone())), &directory)?;
        if !source.directory.starts_with(&top) {
            let message = format!(
                "a tracked symbolic link in `{}` leads out of the repository, so git does not have the pack",
                directory.display()
            );
            return Err(Error::new(Code::Git, message).with_help("name the target of the link, to use its own history"));
        }
        Ok(Box::new(source))
    }

    /// Parses `REV`, `REV^!`, `A..B` or `A...B` as `git diff` does in the repository that contains `directory`. `REV`
    /// alone has no second revision.
    pub fn parse_range(directory: &Path, range: &str) -> Result<(Self, Option<Self>)> {
        let Location { repository, .. } = Location::find(directory, &Self::Index)?;
        let get_endpoint = |name: &str| if name.is_empty() { "HEAD".to_owned() } else { name.to_owned() };
        let (old, new) = if let Some((old, new)) = range.split_once("...") {
            let help = "both revisions need a common ancestor in this clone: in CI, fetch the full history";
            let base = repository.run_git(&["merge-base", "--end-of-options", &get_endpoint(old), &get_endpoint(new)]);
            let base = base.map_err(|error| error.with_help(help))?;
            (String::from_utf8_lossy(&base).trim().to_owned(), Some(get_endpoint(new)))
        } else if let Some((old, new)) = range.split_once("..") {
            (get_endpoint(old), Some(get_endpoint(new)))
        } else if let Some(commit) = range.strip_suffix("^!") {
            (format!("{commit}^"), Some(commit.to_owned()))
        } else {
            (range.to_owned(), None)
        };
        Ok((Self::Commit(old), new.map(Self::Commit)))
    }
}

impl Location {
    /// A pack in a submodule of the current directory's repository has the revisions of that repository.
    fn find(pack: &Path, revision: &Revision) -> Result<Self> {
        let convert_error = |error| make_read_error(pack.display(), &error);
        // This also excludes a cycle of links.
        let canonical = dunce::canonicalize(pack).map_err(convert_error)?;
        let absolute = std::path::absolute(pack).map_err(convert_error)?;
        if let Some(location) = Self::find_tracked_link(&absolute, revision)? {
            return Ok(location);
        }
        let repository = find_repository(&canonical)?.ok_or_else(|| {
            Error::new(Code::Git, format!("`{}` is not in a git repository", canonical.display()))
                .with_help("run `git init` and commit the pack, or compare two directories with `diff --from-pack DIR`")
        })?;
        Ok(Self { repository, directory: canonical })
    }

    /// Resolves `path` on disk up to the first symbolic link whose path is in the index or in `revision`.
    fn find_tracked_link(path: &Path, revision: &Revision) -> Result<Option<Self>> {
        let mut resolved = PathBuf::new();
        let mut components = path.components();
        while let Some(component) = components.next() {
            let Component::Normal(name) = component else {
                push_component(&mut resolved, component);
                continue;
            };
            let child = resolved.join(name);
            let Ok(target) = child.read_link() else {
                resolved = child;
                continue;
            };
            if let (Some(innermost), Some(repository)) = (Repository::find(&resolved), find_repository(&resolved)?)
                && (innermost.has_path(&Revision::Index, &child)?
                    // An unknown revision can belong to the repository that the link leads to.
                    || repository.has_path(revision, &child).unwrap_or(false))
            {
                return Ok(Some(Self { repository, directory: child.components().chain(components).collect() }));
            }
            return Self::find_tracked_link(&resolved.join(target).join(components.as_path()), revision);
        }
        Ok(None)
    }
}

fn find_repository(directory: &Path) -> Result<Option<Repository>> {
    let Some(innermost) = Repository::find(directory) else { return Ok(None) };
    Ok(Some(innermost.find_current_superproject()?.unwrap_or(innermost)))
}

impl GitSource {
    /// Reads every file of the pack in `directory`. The source is empty if the revision has no such directory.
    fn open(file_system: Arc<RevisionFileSystem>, directory: &Path) -> Result<Self> {
        file_system.preload_pack(directory)?;
        let result = Self::read_pack(&file_system, directory);
        file_system.check_git_error().and(result)
    }

    fn read_pack(file_system: &Arc<RevisionFileSystem>, directory: &Path) -> Result<Self> {
        let (directory, paths) = match file_system.resolve_path(directory) {
            Ok(resolved) => {
                let paths = DirectorySource::open_in(file_system.clone(), &resolved)?.list_paths()?;
                (resolved, paths)
            }
            Err(error) if error.kind() == ErrorKind::NotFound => (directory.to_owned(), Vec::new()),
            Err(error) => return Err(make_read_error(directory.display(), &error)),
        };
        let pack_paths: Vec<String> = paths.iter().filter(|path| is_pack_file(path)).cloned().collect();
        let absolute_paths: Vec<PathBuf> = pack_paths.iter().map(|path| directory.join(path)).collect();
        let contents = pack_paths.into_iter().zip(file_system.read_files(&absolute_paths)?).collect();
        Ok(Self { file_system: file_system.clone(), directory, paths, contents })
    }
}

impl PackSource for GitSource {
    fn get_name(&self) -> String {
        self.directory.display().to_string()
    }

    fn list_paths(&self) -> Result<Vec<String>> {
        Ok(self.paths.clone())
    }

    fn read_file(&self, path: &str) -> Result<Cow<'static, [u8]>> {
        let bytes = self.contents.get(path).ok_or_else(|| Error::new(Code::Git, format!("git has no `{path}`")))?;
        Ok(Cow::Owned(bytes.clone()))
    }

    fn open_relative(&self, relative_path: &str) -> Result<Box<dyn PackSource>> {
        Ok(Box::new(Self::open(self.file_system.clone(), &self.directory.join(relative_path))?))
    }
}
