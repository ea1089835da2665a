//! A pack in a directory.

use std::borrow::Cow;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::path::ROOTS;
use super::{
    EntryKind, FileSystem, MAX_PACK_FILE_BYTES, PackSource, check_walk_limits, is_pack_file, make_read_error,
    read_at_most,
};
use crate::{Code, Error, Result};

/// A pack in a directory. Symbolic links are followed only within that directory.
#[derive(Clone)]
pub struct DirectorySource {
    file_system: Arc<dyn FileSystem>,
    root: PathBuf,
}

impl std::fmt::Debug for DirectorySource {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("DirectorySource").field("root", &self.root).finish_non_exhaustive()
    }
}

impl DirectorySource {
    /// Opens the directory `root`, which must exist.
    #[cfg(feature = "fs")]
    pub fn open(root: impl AsRef<Path>) -> Result<Self> {
        Self::open_in(Arc::new(super::file_system::Disk), root.as_ref())
    }

    /// Opens the directory `root` of `file_system`.
    pub fn open_in(file_system: Arc<dyn FileSystem>, root: &Path) -> Result<Self> {
        let root = file_system.resolve_path(root).map_err(|error| make_read_error(root.display(), &error))?;
        Ok(Self { file_system, root })
    }

    /// Returns the nearest directory at or above `start` that contains a pack.
    #[cfg(feature = "fs")]
    pub(crate) fn find_nearest_pack(start: &Path) -> Option<&Path> {
        use super::{Format, get_prompt_name};

        let is_generic = |name: &str| {
            Format::from_path(name).is_some()
                && name.rsplit_once('.').is_some_and(|(stem, _)| stem.eq_ignore_ascii_case("generic"))
        };
        let has_entry = |directory: PathBuf, is_match: &dyn Fn(&str) -> bool| {
            let mut entries = directory.read_dir().into_iter().flatten().flatten();
            entries.any(|entry| is_match(&entry.file_name().to_string_lossy()))
        };
        start.ancestors().find(|directory| {
            directory.join("promptc.toml").exists()
                || has_entry(directory.join("variants"), &is_generic)
                || has_entry(directory.join("prompts"), &|name| {
                    get_prompt_name(name).is_some_and(|prompt| prompt == "main")
                })
        })
    }

    fn collect_files(&self, path: String, mut kind: EntryKind, paths: &mut Vec<String>) -> Result<()> {
        check_walk_limits(&path, paths.len())?;
        if kind == EntryKind::Symlink {
            let target = self.file_system.resolve_path(&self.root.join(&path)).ok();
            let target = target.filter(|target| target.starts_with(&self.root));
            let target_kind = target.and_then(|target| self.file_system.get_kind(&target).ok()?);
            kind = target_kind.ok_or_else(|| make_symlink_error(&path))?;
        }
        if kind == EntryKind::File {
            paths.push(path);
        } else if kind == EntryKind::Directory {
            let entries = self.file_system.list_directory(&self.root.join(&path));
            for (name, child_kind) in entries.map_err(|error| make_read_error(&path, &error))? {
                let child = format!("{path}/{name}");
                // Other regular files are listed, never read, so that an error can name an unsupported extension.
                if child_kind == EntryKind::File || is_pack_file(&child) {
                    self.collect_files(child, child_kind, paths)?;
                }
            }
        }
        Ok(())
    }
}

impl PackSource for DirectorySource {
    fn get_name(&self) -> String {
        self.root.display().to_string()
    }

    fn list_paths(&self) -> Result<Vec<String>> {
        let mut paths = Vec::new();
        for entry in ROOTS {
            let path = self.root.join(entry);
            if let Some(kind) =
                self.file_system.get_kind(&path).map_err(|error| make_read_error(path.display(), &error))?
            {
                self.collect_files(entry.to_owned(), kind, &mut paths)?;
            }
        }
        Ok(paths)
    }

    fn read_file(&self, path: &str) -> Result<Cow<'static, [u8]>> {
        let file = self.file_system.open_file(&self.root.join(path), MAX_PACK_FILE_BYTES + 1);
        read_at_most(path, file.map_err(|error| make_read_error(path, &error))?, MAX_PACK_FILE_BYTES).map(Cow::Owned)
    }

    fn open_relative(&self, relative_path: &str) -> Result<Box<dyn PackSource>> {
        Ok(Box::new(Self::open_in(self.file_system.clone(), &self.root.join(relative_path))?))
    }
}

fn make_symlink_error(path: &str) -> Error {
    Error::new(Code::Io, format!("the symbolic link `{path}` does not resolve to a file inside its pack"))
        .with_help("copy the file into the pack, or share it through `extends` in promptc.toml")
}
