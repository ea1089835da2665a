//! The file operations that reading a pack's directory needs. A host without `std::fs` supplies its own.

use std::io::{self, Read};
use std::path::{Path, PathBuf};

use serde::Deserialize;

/// A file system, for [`DirectorySource::open_in`](super::DirectorySource::open_in).
pub trait FileSystem: Send + Sync {
    /// Returns the absolute form of `path`, with symbolic links resolved.
    fn resolve_path(&self, path: &Path) -> io::Result<PathBuf>;

    /// Returns the kind of `path` without following a symbolic link, or `None` if it does not exist.
    fn get_kind(&self, path: &Path) -> io::Result<Option<EntryKind>>;

    /// Lists the name and the kind of each entry of the directory `path`.
    fn list_directory(&self, path: &Path) -> io::Result<Vec<(String, EntryKind)>>;

    /// Opens the file `path`, of which the caller reads at most `max_bytes`.
    fn open_file(&self, path: &Path, max_bytes: usize) -> io::Result<Box<dyn Read>>;
}

/// The kind of a directory entry.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum EntryKind {
    /// A regular file.
    File,
    /// A directory.
    Directory,
    /// A symbolic link.
    Symlink,
    /// A device, a socket or a pipe.
    Other,
}

#[cfg(feature = "fs")]
pub(super) struct Disk;

#[cfg(feature = "fs")]
impl Disk {
    fn convert_kind(file_type: std::fs::FileType) -> EntryKind {
        if file_type.is_file() {
            EntryKind::File
        } else if file_type.is_dir() {
            EntryKind::Directory
        } else if file_type.is_symlink() {
            EntryKind::Symlink
        } else {
            EntryKind::Other
        }
    }
}

#[cfg(feature = "fs")]
impl FileSystem for Disk {
    fn resolve_path(&self, path: &Path) -> io::Result<PathBuf> {
        dunce::canonicalize(path)
    }

    fn get_kind(&self, path: &Path) -> io::Result<Option<EntryKind>> {
        match path.symlink_metadata() {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
            metadata => Ok(Some(Self::convert_kind(metadata?.file_type()))),
        }
    }

    fn list_directory(&self, path: &Path) -> io::Result<Vec<(String, EntryKind)>> {
        let convert_entry = |entry: std::fs::DirEntry| {
            Ok((entry.file_name().to_string_lossy().into_owned(), Self::convert_kind(entry.file_type()?)))
        };
        path.read_dir()?.map(|entry| convert_entry(entry?)).collect()
    }

    fn open_file(&self, path: &Path, _: usize) -> io::Result<Box<dyn Read>> {
        Ok(Box::new(std::fs::File::open(path)?))
    }
}
