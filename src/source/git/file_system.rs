//! The file system as it would be after a checkout of one revision, with its submodules.

use std::collections::BTreeMap;
use std::io::{self, Cursor, Read};
use std::path::{Component, Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use super::checkout::list_attribute_paths;
use super::repository::Repository;
use super::tree::Tree;
use super::{MAX_LINK_COUNT, Revision};
use crate::source::file_system::Disk;
use crate::source::path::ROOTS;
use crate::source::{EntryKind, FileSystem, MAX_PACK_FILE_BYTES, make_read_error, normalize_path, read_at_most};
use crate::{Error, Result};

/// A path outside the repository has no revisions, so it is read from disk.
pub(super) struct RevisionFileSystem {
    top: PathBuf,
    state: Mutex<State>,
}

struct State {
    /// The repository, and the submodules that have been entered, by their top directory.
    trees: BTreeMap<PathBuf, Tree>,
    /// The first failure of git, which an [`io::Error`] cannot carry through the callers of [`FileSystem`].
    git_error: Option<Error>,
}

/// A path in a repository.
struct TreePath<'a> {
    tree: &'a mut Tree,
    path: String,
}

impl RevisionFileSystem {
    pub fn new(repository: Repository, revision: Revision) -> Self {
        let top = repository.top.clone();
        let trees = BTreeMap::from([(top.clone(), Tree::new(repository, revision))]);
        Self { top, state: Mutex::new(State { trees, git_error: None }) }
    }

    /// Lists what a pack in `directory` needs with one git process, instead of each directory on the way to it.
    pub fn preload_pack(&self, directory: &Path) -> Result<()> {
        let mut state = self.lock_state();
        let tree = state.trees.get_mut(&self.top).expect("the repository has a tree");
        let Some(directory) = tree.repository.get_relative_path(directory) else { return Ok(()) };
        let roots = ROOTS.map(|root| normalize_path(&format!("{directory}/{root}")));
        if roots[0].starts_with("../") {
            return Ok(());
        }
        let attribute_paths = list_attribute_paths([roots[0].as_str()]);
        tree.load_paths(roots.into_iter().chain(attribute_paths))
    }

    /// Fails if git has failed in a method of [`FileSystem`] since the last call.
    pub fn check_git_error(&self) -> Result<()> {
        self.lock_state().git_error.take().map_or(Ok(()), Err)
    }

    /// Returns the contents of the files at `paths`, in the same order.
    pub fn read_files(&self, paths: &[PathBuf]) -> Result<Vec<Vec<u8>>> {
        let mut state = self.lock_state();
        let mut contents = vec![Vec::new(); paths.len()];
        let mut requests = BTreeMap::<PathBuf, Vec<(usize, String)>>::new();
        for (index, path) in paths.iter().enumerate() {
            let convert_error = |error| make_read_error(path.display(), &error);
            let target = state.resolve_path(path, &mut 0).map_err(convert_error)?;
            match state.find_entry(&target).map_err(convert_error)? {
                Some(TreePath { tree, path }) => {
                    requests.entry(tree.repository.top.clone()).or_default().push((index, path));
                }
                None => {
                    let file = Disk.open_file(&target, MAX_PACK_FILE_BYTES + 1).map_err(convert_error)?;
                    contents[index] = read_at_most(&path.to_string_lossy(), file, MAX_PACK_FILE_BYTES)?;
                }
            }
        }
        for (top, tree) in &mut state.trees {
            let Some(files) = requests.get(top) else { continue };
            let paths: Vec<&str> = files.iter().map(|(_, path)| path.as_str()).collect();
            for ((index, _), bytes) in files.iter().zip(tree.read_files(&paths)?) {
                contents[*index] = bytes;
            }
        }
        Ok(contents)
    }

    fn lock_state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Except in `resolve_path`, the directories of a path have no symbolic links.
impl State {
    fn resolve_path(&mut self, path: &Path, link_count: &mut usize) -> io::Result<PathBuf> {
        let mut resolved = PathBuf::new();
        for component in path.components() {
            let Component::Normal(name) = component else {
                push_component(&mut resolved, component);
                continue;
            };
            let child = resolved.join(name);
            resolved = match self.get_kind(&child)? {
                None => return Err(io::ErrorKind::NotFound.into()),
                Some(EntryKind::Symlink) if *link_count == MAX_LINK_COUNT => {
                    return Err(io::Error::other("too many levels of symbolic links"));
                }
                Some(EntryKind::Symlink) => {
                    *link_count += 1;
                    let target = self.read_link(&child)?;
                    self.resolve_path(&resolved.join(target), link_count)?
                }
                Some(_) => child,
            };
        }
        Ok(resolved)
    }

    fn read_link(&mut self, path: &Path) -> io::Result<PathBuf> {
        match self.find_entry(path)? {
            Some(TreePath { tree, path }) => {
                Ok(tree.get_link_target(&path).ok_or(io::ErrorKind::InvalidInput)?.clone())
            }
            None => path.read_link(),
        }
    }

    fn get_kind(&mut self, path: &Path) -> io::Result<Option<EntryKind>> {
        let Some(TreePath { tree, path }) = self.find_entry(path)? else { return Disk.get_kind(path) };
        tree.get_kind(&path).map_err(|error| self.record_error(error))
    }

    fn list_directory(&mut self, path: &Path) -> io::Result<Vec<(String, EntryKind)>> {
        let Some(TreePath { tree, path }) = self.find_directory(path)? else { return Disk.list_directory(path) };
        tree.list_directory(&path).map_err(|error| self.record_error(error))
    }

    /// Returns `path` in the tree that has its parent directory.
    fn find_entry(&mut self, path: &Path) -> io::Result<Option<TreePath<'_>>> {
        let Some(parent) = path.parent() else { return Ok(None) };
        let Some(TreePath { tree, .. }) = self.find_directory(parent)? else { return Ok(None) };
        Ok(tree.repository.get_relative_path(path).map(|path| TreePath { tree, path }))
    }

    /// Returns `directory` in the tree that has its entries, or `None` if it is outside the repository.
    fn find_directory(&mut self, directory: &Path) -> io::Result<Option<TreePath<'_>>> {
        loop {
            let Some(tree) = directory.ancestors().find_map(|ancestor| self.trees.get(ancestor)) else {
                return Ok(None);
            };
            let path = tree.repository.get_relative_path(directory).expect("the tree is at an ancestor");
            let Some(submodule) = tree.find_submodule(&path) else {
                let top = tree.repository.top.clone();
                return Ok(self.trees.get_mut(&top).map(|tree| TreePath { tree, path }));
            };
            let tree = tree.open_submodule(submodule).map_err(|error| self.record_error(error))?;
            self.trees.insert(tree.repository.top.clone(), tree);
        }
    }

    fn record_error(&mut self, error: Error) -> io::Error {
        io::Error::other(self.git_error.get_or_insert(error).message.clone())
    }
}

/// Appends a root, `.` or `..` to `path`, which has no symbolic links.
pub(super) fn push_component(path: &mut PathBuf, component: Component) {
    match component {
        Component::CurDir => {}
        Component::ParentDir => {
            path.pop();
        }
        _ => path.push(component),
    }
}

impl FileSystem for RevisionFileSystem {
    fn resolve_path(&self, path: &Path) -> io::Result<PathBuf> {
        self.lock_state().resolve_path(path, &mut 0)
    }

    fn get_kind(&self, path: &Path) -> io::Result<Option<EntryKind>> {
        let mut state = self.lock_state();
        let Some((parent, name)) = path.parent().zip(path.file_name()) else { return Disk.get_kind(path) };
        let parent = state.resolve_path(parent, &mut 0)?;
        state.get_kind(&parent.join(name))
    }

    fn list_directory(&self, path: &Path) -> io::Result<Vec<(String, EntryKind)>> {
        let mut state = self.lock_state();
        let directory = state.resolve_path(path, &mut 0)?;
        state.list_directory(&directory)
    }

    fn open_file(&self, path: &Path, _: usize) -> io::Result<Box<dyn Read>> {
        let contents = self.read_files(&[path.to_owned()]).map_err(|error| self.lock_state().record_error(error))?;
        Ok(Box::new(Cursor::new(contents.concat())))
    }
}
