//! Access to a workspace's files. It refuses files that are forbidden, outside the workspace, too large or binary.
//!
//! Paths are relative to the workspace. One that starts with `..` names a file in an ancestor directory.

use std::collections::HashSet;
use std::fs::FileType;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::conventions::matches_wildcard;
use super::files::{get_relative_path, is_git_directory, join_path, list_directory, read_text};
use super::ignore_files::IgnoreFiles;
use super::notes::Notes;
use crate::forbidden::{ForbiddenMatcher, split_path};
use crate::source::make_read_error;
use crate::{Code, Error, Result};

pub(super) struct WorkspaceRoot {
    /// The canonical path of the workspace.
    pub path: PathBuf,
    /// The root of the enclosing git repository, or else the workspace.
    pub base: PathBuf,
    /// `path` relative to `base`.
    pub prefix: String,
    pub ignore_files: IgnoreFiles,
    pub notes: Arc<Notes>,
}

impl WorkspaceRoot {
    pub fn open(directory: &Path) -> Result<Self> {
        let path = dunce::canonicalize(directory).map_err(|error| make_read_error(directory.display(), &error))?;
        let make_error =
            |reason| Error::new(Code::Workspace, format!("the workspace `{}` {reason}", directory.display()));
        if !path.is_dir() {
            return Err(make_error("is not a directory"));
        }
        if path.ancestors().any(is_git_directory) {
            return Err(make_error("is inside a git directory"));
        }
        let base = path.ancestors().find(|ancestor| ancestor.join(".git").exists()).unwrap_or(&path).to_owned();
        let prefix = get_relative_path(&base, &path).ok_or_else(|| make_error("has a path that is not Unicode"))?;
        let notes = Arc::<Notes>::default();
        let ignore_files = IgnoreFiles::new(base.clone(), prefix.clone(), notes.clone());
        Ok(Self { path, base, prefix, ignore_files, notes })
    }

    pub fn is_in_repository(&self) -> bool {
        self.base.join(".git").exists()
    }

    /// Returns the directories from the repository root down to the workspace: `../..`, `..` and the empty path.
    pub fn list_ancestors(&self) -> Vec<String> {
        (0..=split_path(&self.prefix).len()).rev().map(|depth| vec![".."; depth].join("/")).collect()
    }

    /// Converts a path relative to the workspace to one relative to `base`.
    pub fn get_base_path(&self, path: &str) -> String {
        if path.starts_with("..") {
            split_path(&join_path(&self.prefix, path)).join("/")
        } else {
            join_path(&self.prefix, path)
        }
    }

    /// Whether `file`, or the target of its symlinks, is forbidden. An unreadable ignore file forbids it.
    pub fn is_editor_file_forbidden(&self, file: &str) -> bool {
        const MAX_DEPTH: usize = 256;
        let path = self.path.join(file);
        // The file itself need not exist, so its nearest existing ancestor is resolved.
        let resolve =
            |ancestor: &Path| Some(dunce::canonicalize(ancestor).ok()?.join(path.strip_prefix(ancestor).ok()?));
        let is_forbidden = |path: &PathBuf| match get_relative_path(&self.base, path) {
            Some(path) => self.ignore_files.is_forbidden(&split_path(&path).join("/")).unwrap_or(true),
            None => ForbiddenMatcher::new([]).matches_editor_path(&path.to_string_lossy(), ""),
        };
        path.iter().count() > MAX_DEPTH || path.ancestors().find_map(resolve).iter().chain([&path]).any(is_forbidden)
    }

    /// Returns the target of `path` relative to `base`. Records a note if it is not accessible.
    pub fn resolve_path(&self, path: &str) -> Option<String> {
        let real_path = dunce::canonicalize(self.path.join(path));
        let real_path = real_path.map_err(|error| self.notes.record_skip(path, error)).ok()?;
        let boundary = if path.starts_with("..") { &self.base } else { &self.path };
        let reason = if !real_path.starts_with(boundary) {
            "it resolves outside the workspace"
        } else if real_path.ancestors().any(is_git_directory) {
            "it resolves into a git directory"
        } else {
            return get_relative_path(&self.base, &real_path);
        };
        self.notes.record_skip(path, reason);
        None
    }

    /// Returns the text of `path`, or records a note and returns `None`. Fails if an ignore file is unreadable.
    pub fn read_file(&self, path: &str) -> Result<Option<String>> {
        let Some(target) = self.resolve_path(path) else { return Ok(None) };
        if self.ignore_files.is_forbidden(&target)? || self.ignore_files.is_forbidden(&self.get_base_path(path))? {
            self.notes.record_skip(path, "it is forbidden");
            return Ok(None);
        }
        Ok(self.read_listed_file(path))
    }

    /// Like [`Self::read_file`], for a path that is known to be accessible.
    pub fn read_listed_file(&self, path: &str) -> Option<String> {
        read_text(&self.path.join(path)).map_err(|error| self.notes.record_skip(path, error)).ok()
    }

    pub fn list_entries(&self, directory: &str) -> Vec<(String, FileType)> {
        let entries = list_directory(&self.path.join(directory));
        entries.map_err(|error| self.notes.record_skip(directory, error)).unwrap_or_default()
    }

    /// Returns the files under `directory` that match `pattern`, in the syntax of `conventions.toml`, sorted.
    pub fn find_files(&self, directory: &str, pattern: &str) -> Vec<String> {
        let segments: Vec<&str> = pattern.split('/').collect();
        let mut files = Vec::new();
        let mut pending = vec![(directory.to_owned(), 0)];
        // Symlinks can form a cycle, or several paths to one directory.
        let mut visited = HashSet::new();
        while let Some((directory, index)) = pending.pop() {
            if !self.resolve_path(&directory).is_some_and(|target| visited.insert((target, index))) {
                continue;
            }
            let segment = segments[index];
            let is_recursive = segment == "**";
            if is_recursive {
                pending.push((directory.clone(), index + 1));
            }
            for (name, _) in self.list_entries(&directory).into_iter().rev() {
                let is_excluded = matches!(&*name, ".git" | "node_modules") || segment == "*" && name.starts_with('.');
                if is_excluded || !matches_wildcard(segment, &name) {
                    continue;
                }
                let path = join_path(&directory, &name);
                match (self.path.join(&path).is_dir(), index + 1 == segments.len()) {
                    (true, false) => pending.push((path, if is_recursive { index } else { index + 1 })),
                    (false, true) => files.push(path),
                    _ => {}
                }
            }
        }
        files.sort_unstable();
        files
    }
}
