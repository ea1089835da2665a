//! Lists a workspace, omitting hidden, gitignored, vendored and forbidden entries, and loads its nested ignore files.

use std::fs::FileType;
use std::path::Path;
use std::sync::Arc;

use ignore::gitignore::{Gitignore, GitignoreBuilder, gitconfig_excludes_path};

use super::conventions::{CONVENTIONS, matches_any_wildcard, starts_any_path};
use super::files::{is_git_directory, join_path, list_directory, read_pattern_text};
use super::git::get_common_directory;
use super::ignore_files::make_ignore_file_error;
use super::root::WorkspaceRoot;
use crate::forbidden::{ForbiddenMatcher, MAX_PATTERN_BYTES};
use crate::{Error, Result};

const MAX_DEPTH: usize = 32;
const MAX_ENTRIES: usize = 500_000;
const GITIGNORE_NAMES: [&str; 2] = [".gitignore", ".ignore"];

/// Paths relative to the workspace, in depth-first order by name.
#[derive(Default)]
pub(super) struct Listing {
    pub directories: Vec<String>,
    pub files: Vec<String>,
    /// The subdirectories that can contain rule files or skills.
    pub agent_directories: Vec<String>,
}

struct ScopedGitignore {
    matcher: Gitignore,
    /// The length of its directory's path relative to `WorkspaceRoot::base`, including the trailing `/`.
    prefix_length: usize,
}

struct Walker<'a> {
    root: &'a WorkspaceRoot,
    is_selected: &'a dyn Fn(&str) -> bool,
    /// Ordered from the outermost directory to the innermost.
    gitignores: Vec<ScopedGitignore>,
    listing: Listing,
    entry_count: usize,
}

/// Lists every directory, and each file for whose path `is_selected` is true. Symlinks are not followed.
pub(super) fn walk_workspace(root: &WorkspaceRoot, is_selected: &dyn Fn(&str) -> bool) -> Result<Listing> {
    let mut walker = Walker { root, is_selected, gitignores: Vec::new(), listing: Listing::default(), entry_count: 0 };
    if root.is_in_repository() {
        let excludes = gitconfig_excludes_path().into_iter().chain([get_common_directory(root).join("info/exclude")]);
        for path in excludes.filter(|path| path.is_file()) {
            walker.push_gitignore(&path, "")?;
        }
    }
    for ancestor in root.list_ancestors().iter().filter(|ancestor| !ancestor.is_empty()) {
        walker.push_directory_gitignores(ancestor, &root.list_entries(ancestor))?;
    }
    let matcher = root.ignore_files.get_matcher(&root.prefix)?;
    if !root.ignore_files.is_workspace_forbidden()? {
        walker.visit_directory("", 0, &matcher)?;
    }
    Ok(walker.listing)
}

impl Walker<'_> {
    fn visit_directory(&mut self, directory: &str, depth: usize, parent_matcher: &Arc<ForbiddenMatcher>) -> Result<()> {
        let root = self.root;
        if depth > MAX_DEPTH {
            root.notes.record_skip(directory, format!("its depth exceeds the limit of {MAX_DEPTH} directories"));
            return Ok(());
        }
        let entries = root.list_entries(directory);
        self.entry_count += entries.len();
        if self.entry_count > MAX_ENTRIES {
            let message = format!("the workspace exceeds the limit of {MAX_ENTRIES} files and directories");
            return Err(Error::from_limit(message).with_help("scan a subdirectory, or exclude data in `.ignore`"));
        }
        let matcher = self.load_ignore_files(directory, &entries)?.unwrap_or_else(|| parent_matcher.clone());
        if depth > 0 {
            let has_file = |expected: &str| entries.iter().any(|(name, kind)| name == expected && kind.is_file());
            let is_git = has_file("HEAD") && is_git_directory(&root.path.join(directory));
            if is_git || CONVENTIONS.skipped_directory_markers.iter().any(|marker| has_file(marker)) {
                return Ok(());
            }
            self.listing.directories.push(directory.to_owned());
            if entries.iter().any(|(name, kind)| is_agent_entry(name, kind)) {
                self.listing.agent_directories.push(directory.to_owned());
            }
        }
        let outer_gitignore_count = self.gitignores.len();
        self.push_directory_gitignores(directory, &entries)?;
        for (name, kind) in &entries {
            let path = join_path(directory, name);
            if kind.is_file() && !(self.is_selected)(&path) {
                continue;
            }
            let base_path = root.get_base_path(&path);
            if matcher.matches_entry(&base_path, kind.is_dir()) {
                continue;
            }
            let is_vendored = !kind.is_file() && matches_any_wildcard(&CONVENTIONS.skipped_directories, name);
            if name.starts_with('.') || is_vendored || self.is_gitignored(&base_path, kind.is_dir()) {
                // The directory is not traversed, but an editor can open a file that its ignore files exclude.
                if kind.is_dir() {
                    self.load_ignore_files(&path, &list_directory(&root.path.join(&path)).unwrap_or_default())?;
                }
            } else if kind.is_dir() {
                self.visit_directory(&path, depth + 1, &matcher)?;
            } else if kind.is_file() {
                self.listing.files.push(path);
            } else if kind.is_symlink() && ((self.is_selected)(&path) || root.path.join(&path).is_dir()) {
                // A target inside the workspace is listed under its own path; any other target gets a note.
                root.resolve_path(&path);
            }
        }
        self.gitignores.truncate(outer_gitignore_count);
        Ok(())
    }

    /// Returns the matcher of `directory` if its `entries` can include an agent's ignore file.
    fn load_ignore_files(
        &self,
        directory: &str,
        entries: &[(String, FileType)],
    ) -> Result<Option<Arc<ForbiddenMatcher>>> {
        let is_ignore_file = |name: &str| name.starts_with('.') && starts_any_path(&CONVENTIONS.ignore_files, name);
        if !entries.iter().any(|(name, _)| is_ignore_file(name)) {
            return Ok(None);
        }
        self.root.ignore_files.get_matcher(&self.root.get_base_path(directory)).map(Some)
    }

    fn push_directory_gitignores(&mut self, directory: &str, entries: &[(String, FileType)]) -> Result<()> {
        for (name, _) in entries.iter().filter(|(name, _)| GITIGNORE_NAMES.contains(&name.as_str())) {
            let path = self.root.path.join(directory).join(name);
            if !path.is_dir() {
                self.push_gitignore(&path, &self.root.get_base_path(directory))?;
            }
        }
        Ok(())
    }

    /// Adds the patterns of `path`, which are relative to `base_directory`. They never appear in the output.
    fn push_gitignore(&mut self, path: &Path, base_directory: &str) -> Result<()> {
        let name = path.strip_prefix(&self.root.path).unwrap_or(path).to_string_lossy();
        let text = read_pattern_text(path).map_err(|error| make_ignore_file_error(&name, &error))?;
        let mut builder = GitignoreBuilder::new(".");
        for line in text.lines().filter(|line| line.len() <= MAX_PATTERN_BYTES) {
            // As in git, an invalid pattern matches nothing.
            let _ = builder.add_line(None, line);
        }
        let matcher = builder.build().map_err(|_| make_ignore_file_error(&name, &"its patterns are too complex"))?;
        let prefix_length = base_directory.len() + usize::from(!base_directory.is_empty());
        self.gitignores.push(ScopedGitignore { matcher, prefix_length });
        Ok(())
    }

    fn is_gitignored(&self, base_path: &str, is_directory: bool) -> bool {
        for gitignore in self.gitignores.iter().rev() {
            let result = gitignore.matcher.matched(&base_path[gitignore.prefix_length..], is_directory);
            if !result.is_none() {
                return result.is_ignore();
            }
        }
        false
    }
}

fn is_agent_entry(name: &str, kind: &FileType) -> bool {
    if name.starts_with('.') {
        return !kind.is_file();
    }
    name.ends_with(['d', 'D'])
        && CONVENTIONS.rules.iter().any(|convention| convention.nested && starts_any_path(&convention.paths, name))
}
