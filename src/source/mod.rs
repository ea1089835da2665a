//! The storage of a pack's files, and their decoding to text.

mod directory;
mod embedded;
mod file_system;
mod format;
#[cfg(feature = "fs")]
mod git;
mod memory;
#[cfg(feature = "fs")]
mod output;
mod path;

use std::borrow::Cow;
use std::io::Read;
use std::sync::Arc;

pub use directory::DirectorySource;
pub use embedded::EmbeddedSource;
pub use file_system::{EntryKind, FileSystem};
pub(crate) use format::Format;
#[cfg(feature = "fs")]
pub use git::Revision;
pub use memory::{MemorySource, OverlaySource};
#[cfg(feature = "fs")]
pub use output::{OutputDirectory, write_new_files};
#[cfg(feature = "cli")]
pub(crate) use path::{OUTPUT_MANIFEST, ROOTS};
pub(crate) use path::{
    PROMPTS_OUTPUT_MANIFEST, check_walk_limits, format_manifest, get_prompt_name, is_pack_file, join_path,
    normalize_path, parse_manifest, sanitize_file_name,
};

use crate::diagnostic::SourceFile;
use crate::{Code, Error, Result, Span};

const MIB: usize = 1 << 20;
const MAX_PACK_FILE_BYTES: usize = 4 * MIB;
/// The maximum size of an input file.
pub const MAX_INPUT_BYTES: usize = 16 * MIB;

/// The files of one pack. Paths are relative to the pack, with `/` as the separator.
pub trait PackSource: Send + Sync {
    /// Returns the name that identifies this source in messages and in the detection of `extends` cycles.
    fn get_name(&self) -> String;

    /// Lists the files, in any order. The loader ignores paths that are not part of the pack format.
    fn list_paths(&self) -> Result<Vec<String>>;

    /// Reads a listed file. The loader calls it at most once for each file, unless the call fails.
    fn read_file(&self, path: &str) -> Result<Cow<'static, [u8]>>;

    /// Opens the pack that `extends = "relative_path"` names. By default, that is an error.
    fn open_relative(&self, relative_path: &str) -> Result<Box<dyn PackSource>> {
        Err(Error::new(Code::InvalidPack, format!("the pack `{}` cannot extend `{relative_path}`", self.get_name())))
    }
}

impl PackSource for Box<dyn PackSource> {
    fn get_name(&self) -> String {
        (**self).get_name()
    }

    fn list_paths(&self) -> Result<Vec<String>> {
        (**self).list_paths()
    }

    fn read_file(&self, path: &str) -> Result<Cow<'static, [u8]>> {
        (**self).read_file(path)
    }

    fn open_relative(&self, relative_path: &str) -> Result<Box<dyn PackSource>> {
        (**self).open_relative(relative_path)
    }
}

/// Decodes a pack file and normalizes its line breaks, so that its encoding cannot affect a prompt.
pub(crate) fn decode_pack_file(path: String, bytes: Cow<'static, [u8]>) -> Result<Arc<SourceFile>> {
    if bytes.len() > MAX_PACK_FILE_BYTES {
        return Err(make_size_error(&path, MAX_PACK_FILE_BYTES));
    }
    let mut text = match bytes {
        Cow::Borrowed(bytes) => decode_text(&path, bytes)?,
        Cow::Owned(bytes) => Cow::Owned(decode_text(&path, &bytes)?.into_owned()),
    };
    if memchr::memchr(b'\r', text.as_bytes()).is_some() {
        text = text.replace("\r\n", "\n").replace('\r', "\n").into();
    }
    Ok(SourceFile::new(path, text))
}

/// Reads UTF-8, or UTF-16 with a byte order mark, up to [`MAX_INPUT_BYTES`] bytes. `name` is for messages.
pub fn read_text(name: &str, reader: impl Read) -> Result<String> {
    // UTF-8 without a byte order mark needs no copy.
    match String::from_utf8(read_at_most(name, reader, MAX_INPUT_BYTES)?) {
        Ok(text) if !text.starts_with('\u{feff}') && !text.contains('\0') => Ok(text),
        other => {
            Ok(decode_text(name, &other.map_or_else(|error| error.into_bytes(), String::into_bytes))?.into_owned())
        }
    }
}

fn read_at_most(name: &str, reader: impl Read, limit: usize) -> Result<Vec<u8>> {
    let mut bytes = Vec::with_capacity(8192);
    reader.take(limit as u64 + 1).read_to_end(&mut bytes).map_err(|error| make_read_error(name, &error))?;
    if bytes.len() > limit { Err(make_size_error(name, limit)) } else { Ok(bytes) }
}

fn decode_text<'a>(name: &str, bytes: &'a [u8]) -> Result<Cow<'a, str>> {
    let (text, _, malformed) = encoding_rs::UTF_8.decode(bytes);
    let error_offset =
        if malformed { text.find(char::REPLACEMENT_CHARACTER) } else { memchr::memchr(0, text.as_bytes()) };
    match error_offset {
        None => Ok(text),
        Some(offset) => Err(Error::new(Code::Io, format!("`{name}` is not UTF-8 text"))
            .with_span(Span::from_text(name, &text, offset))
            .with_help("save it as UTF-8, or as UTF-16 with a byte order mark")),
    }
}

fn make_size_error(name: &str, limit: usize) -> Error {
    Error::from_limit(format!("`{name}` is larger than the limit of {} MiB", limit / MIB))
}

pub(crate) fn make_read_error(name: impl std::fmt::Display, error: &std::io::Error) -> Error {
    Error::new(Code::Io, format!("cannot read `{name}`: {error}"))
}
