//! The entries of one repository at one revision, listed on first use.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use super::Revision;
use super::checkout::{list_attribute_paths, read_files};
use super::repository::{Entry, Mode, Repository};
use crate::source::EntryKind;
use crate::{Code, Error, Result};

/// Paths are relative to the top of the repository, which is the empty path.
pub(super) struct Tree {
    pub repository: Repository,
    revision: Revision,
    entries: BTreeMap<String, Entry>,
    /// The target of each entry that a checkout makes a symbolic link.
    link_targets: BTreeMap<String, PathBuf>,
    /// The paths at and below which `entries` is complete.
    listed_paths: BTreeSet<String>,
}

impl Tree {
    pub fn new(repository: Repository, revision: Revision) -> Self {
        Self {
            repository,
            revision,
            entries: BTreeMap::new(),
            link_targets: BTreeMap::new(),
            listed_paths: BTreeSet::new(),
        }
    }

    /// Lists the entries at and below those of `paths` that have not been listed, with one git process.
    pub fn load_paths(&mut self, paths: impl IntoIterator<Item = String>) -> Result<()> {
        let paths: Vec<String> = paths.into_iter().filter(|path| !self.is_listed(path)).collect();
        if paths.is_empty() {
            return Ok(());
        }
        let entries = self.repository.list_entries(&self.revision, &paths)?;
        let links: Vec<&Entry> = entries.iter().filter(|entry| entry.mode == Mode::Symlink).collect();
        if !links.is_empty() && self.repository.supports_symlinks()? {
            for (link, target) in links.iter().zip(self.repository.read_blobs(&links)?) {
                self.link_targets.insert(link.path.clone(), String::from_utf8_lossy(&target).into_owned().into());
            }
        }
        self.entries.extend(entries.into_iter().map(|entry| (entry.path.clone(), entry)));
        self.listed_paths.extend(paths);
        Ok(())
    }

    fn is_listed(&self, path: &str) -> bool {
        let ancestors = path.match_indices('/').map(|(end, _)| &path[..end]);
        ancestors.chain(["", path]).any(|ancestor| self.listed_paths.contains(ancestor))
    }

    /// Returns `None` if the revision has nothing at `path`.
    pub fn get_kind(&mut self, path: &str) -> Result<Option<EntryKind>> {
        // A known entry below `path` makes it a directory, which may be large.
        if self.list_descendants(path).next().is_none() {
            self.load_paths([path.to_owned()])?;
        }
        if self.entries.contains_key(path) {
            return Ok(Some(self.get_entry_kind(path)));
        }
        Ok(self.list_descendants(path).next().map(|_| EntryKind::Directory))
    }

    pub fn list_directory(&mut self, path: &str) -> Result<Vec<(String, EntryKind)>> {
        self.load_paths([path.to_owned()])?;
        let mut children = BTreeMap::new();
        for (relative_path, entry) in self.list_descendants(path) {
            match relative_path.split_once('/') {
                Some((name, _)) => children.insert(name.to_owned(), EntryKind::Directory),
                None => children.insert(relative_path.to_owned(), self.get_entry_kind(&entry.path)),
            };
        }
        Ok(children.into_iter().collect())
    }

    pub fn get_link_target(&self, path: &str) -> Option<&PathBuf> {
        self.link_targets.get(path)
    }

    /// Returns the known submodule at or above `path`.
    pub fn find_submodule(&self, path: &str) -> Option<&Entry> {
        let ancestors = path.match_indices('/').map(|(end, _)| &path[..end]).chain([path]);
        ancestors.filter_map(|ancestor| self.entries.get(ancestor)).find(|entry| entry.mode == Mode::Submodule)
    }

    /// Returns the tree of `submodule` at the commit that this revision records.
    pub fn open_submodule(&self, submodule: &Entry) -> Result<Self> {
        let Entry { path, id, .. } = submodule;
        let top = self.repository.top.join(path);
        let Some(repository) = Repository::find(&top).filter(|repository| repository.top == top) else {
            let error = Error::new(
                Code::Git,
                format!("the submodule `{path}` is not checked out, so its commit {id} cannot be read"),
            );
            return Err(error.with_help(format!("run `git submodule update --init`, or clone it into `{path}`")));
        };
        if repository.run_git(&["cat-file", "-e", id]).is_err() {
            let error = Error::new(Code::Git, format!("the submodule `{path}` does not have its commit {id}"));
            return Err(error.with_help(format!("run `git fetch` in `{path}`; in CI, fetch its full history")));
        }
        Ok(Self::new(repository, Revision::Commit(id.clone())))
    }

    /// Returns the contents of the files at `paths`, which have been listed, as a checkout writes them.
    pub fn read_files(&mut self, paths: &[&str]) -> Result<Vec<Vec<u8>>> {
        let attribute_paths = list_attribute_paths(paths.iter().copied());
        self.load_paths(attribute_paths.iter().cloned())?;
        let attribute_files = attribute_paths.iter().filter_map(|path| self.entries.get(path));
        let attribute_files: Vec<&Entry> = attribute_files.filter(|entry| entry.mode == Mode::File).collect();
        let mut files = Vec::new();
        for path in paths {
            files.push(self.entries.get(*path).ok_or_else(|| Error::new(Code::Git, format!("git has no `{path}`")))?);
        }
        read_files(&self.repository, &files, &attribute_files)
    }

    fn get_entry_kind(&self, path: &str) -> EntryKind {
        match self.entries[path].mode {
            Mode::Submodule => EntryKind::Directory,
            Mode::Symlink if self.link_targets.contains_key(path) => EntryKind::Symlink,
            Mode::Symlink | Mode::File => EntryKind::File,
        }
    }

    /// Lists the known entries below `directory`, each with its path from there.
    fn list_descendants(&self, directory: &str) -> impl Iterator<Item = (&str, &Entry)> {
        let prefix = if directory.is_empty() { String::new() } else { format!("{directory}/") };
        self.entries.range(prefix.clone()..).map_while(move |(path, entry)| Some((path.strip_prefix(&prefix)?, entry)))
    }
}
