//! Writes generated files to directories that may also contain the user's files.

use std::collections::BTreeSet;
use std::fs;
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use super::path::OUTPUT_MANIFEST;
use super::{format_manifest, parse_manifest, read_text, sanitize_file_name};
use crate::{Code, Error, Result};

/// A directory of generated files. Its manifest lists them, and no other file is modified.
pub struct OutputDirectory {
    path: PathBuf,
    managed_files: BTreeSet<String>,
}

impl OutputDirectory {
    /// Reads the manifest in `path`. The directory need not exist.
    pub fn open(path: impl Into<PathBuf>) -> Result<Self> {
        let mut directory = Self { path: path.into(), managed_files: BTreeSet::new() };
        let manifest = directory.read_file(OUTPUT_MANIFEST)?.unwrap_or_default();
        directory.managed_files = parse_manifest(&manifest).map(str::to_owned).collect();
        Ok(directory)
    }

    /// Writes `(name, text)` pairs. If one would replace an unmanaged file, nothing is written.
    pub fn write_files(&mut self, files: &[(String, String)]) -> Result<()> {
        for (name, text) in files {
            if *name != sanitize_file_name(name) {
                return Err(Error::new(Code::Io, format!("`{name}` is not a plain file name")));
            }
            let path = self.path.join(name);
            if !self.managed_files.contains(name)
                && path.symlink_metadata().is_ok()
                && self.read_file(name).ok().flatten().as_ref() != Some(text)
            {
                return Err(make_unmanaged_file_error(&path));
            }
        }
        // The manifest is written first, so that the files of an interrupted run are managed.
        let previous = self.managed_files.clone();
        self.managed_files.extend(files.iter().map(|(name, _)| name.clone()));
        self.save_manifest()?;
        let result = files.iter().try_for_each(|(name, text)| write_atomically(&self.path.join(name), text));
        if result.is_err() {
            // A listed name that cannot be created, such as one that is too long, must not outlive this run.
            self.managed_files.retain(|name| previous.contains(name) || self.path.join(name).is_file());
            let _ = self.save_manifest();
        }
        result
    }

    /// Removes the generated files whose stem no file of `files` has, and returns their names. So the same
    /// prompt in another output format remains, as do JSON Schemas.
    pub fn remove_obsolete_files(&mut self, files: &[(String, String)]) -> Result<Vec<String>> {
        let get_stem = |name: &str| name.rsplit_once('.').map(|(stem, _)| stem.to_owned());
        let stems = BTreeSet::from_iter(files.iter().map(|(name, _)| get_stem(name)));
        let is_obsolete = |name: &&str| !stems.contains(&get_stem(name)) && !name.ends_with(".schema.json");
        let obsolete = Vec::from_iter(self.list_managed_files().filter(is_obsolete).map(str::to_owned));
        self.remove_files(&obsolete).map(|()| obsolete)
    }

    /// Lists the names in the manifest.
    pub(crate) fn list_managed_files(&self) -> impl Iterator<Item = &str> {
        self.managed_files.iter().map(String::as_str)
    }

    pub(crate) fn read_file(&self, name: &str) -> Result<Option<String>> {
        let path = self.path.join(name);
        match path.symlink_metadata() {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            Ok(metadata) if !metadata.is_file() => Err(make_unmanaged_file_error(&path)),
            _ => {
                let file = fs::File::open(&path).map_err(|error| super::make_read_error(path.display(), &error))?;
                read_text(&path.to_string_lossy(), file).map(Some)
            }
        }
    }

    pub(crate) fn remove_files(&mut self, names: &[String]) -> Result<()> {
        for name in names {
            let path = self.path.join(name);
            if self.managed_files.remove(name) && path.is_file() {
                fs::remove_file(&path).map_err(|error| make_write_error(&path, &error))?;
            }
        }
        self.save_manifest()
    }

    fn save_manifest(&self) -> Result<()> {
        let (name, text) = format_manifest(self.list_managed_files());
        write_atomically(&self.path.join(name), &text)
    }
}

/// Writes `(relative path, text)` pairs to `directory`. If one exists or cannot be written, no file remains.
pub fn write_new_files(directory: &Path, files: &[(String, String)]) -> Result<()> {
    for (path, _) in files {
        let is_conflict = |prefix: &&Path| {
            directory
                .join(prefix)
                .symlink_metadata()
                .is_ok_and(|metadata| *prefix == Path::new(path) || !metadata.is_dir())
        };
        if let Some(prefix) =
            Path::new(path).ancestors().filter(|prefix| !prefix.as_os_str().is_empty()).find(is_conflict)
        {
            let message = format!("`{}` already exists", directory.join(prefix).display());
            return Err(Error::new(Code::Io, message).with_help("nothing was written; choose another directory"));
        }
    }
    for (index, (path, text)) in files.iter().enumerate() {
        if let Err(error) = write_atomically(&directory.join(path), text) {
            // Leftover files would make the next attempt fail.
            for (written_path, _) in &files[..index] {
                let _ = fs::remove_file(directory.join(written_path));
            }
            return Err(error);
        }
    }
    Ok(())
}

/// Writes to a temporary file, and renames it to `path`.
fn write_atomically(path: &Path, text: &str) -> Result<()> {
    let write = || -> io::Result<()> {
        let directory = path.parent().unwrap_or(Path::new("."));
        fs::create_dir_all(directory)?;
        // `create_new` applies the umask, unlike tempfile's default mode.
        let mut file = tempfile::Builder::new().make_in(directory, |path| fs::File::create_new(path))?;
        file.write_all(text.as_bytes())?;
        file.persist(path).map(drop).map_err(|error| error.error)
    };
    write().map_err(|error| make_write_error(path, &error))
}

fn make_write_error(path: &Path, error: &io::Error) -> Error {
    Error::new(Code::Io, format!("cannot write `{}`: {error}", path.display()))
}

fn make_unmanaged_file_error(path: &Path) -> Error {
    Error::new(Code::Io, format!("`{}` exists, and promptc did not write it", path.display()))
        .with_help("nothing was written; move or delete that file")
}
