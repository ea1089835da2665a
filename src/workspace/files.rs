//! Path and text functions that apply no access policy.

use std::fs::{self, FileType};
use std::io::{self, Read};
use std::path::Path;

const MAX_FILE_BYTES: u64 = 1 << 20;

/// Joins two relative paths, either of which can be empty.
pub(super) fn join_path(directory: &str, name: &str) -> String {
    [directory, if directory.is_empty() || name.is_empty() { "" } else { "/" }, name].concat()
}

pub(super) fn get_parent(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(parent, _)| parent)
}

pub(super) fn get_file_name(path: &str) -> &str {
    path.rsplit_once('/').map_or(path, |(_, name)| name)
}

/// Returns `path` relative to `base` and `/`-separated, if it is inside `base`.
pub(super) fn get_relative_path(base: &Path, path: &Path) -> Option<String> {
    let segments: Option<Vec<_>> = path.strip_prefix(base).ok()?.iter().map(|segment| segment.to_str()).collect();
    Some(segments?.join("/"))
}

/// Whether `directory` is a git directory, which need not be named `.git`.
pub(super) fn is_git_directory(directory: &Path) -> bool {
    directory.ends_with(".git") || (directory.join("HEAD").is_file() && directory.join("objects").is_dir())
}

/// Returns the entries of `directory`, sorted. A name that is not Unicode cannot appear in a prompt and is omitted.
pub(super) fn list_directory(directory: &Path) -> io::Result<Vec<(String, FileType)>> {
    let convert = |entry: fs::DirEntry| Some((entry.file_name().into_string().ok()?, entry.file_type().ok()?));
    let mut entries: Vec<_> = fs::read_dir(directory)?.flatten().filter_map(convert).collect();
    entries.sort_unstable_by(|(left, _), (right, _)| left.cmp(right));
    Ok(entries)
}

/// Reads a text file, converting its line breaks to `\n`.
pub(super) fn read_text(path: &Path) -> io::Result<String> {
    decode_text(&read_bytes(path)?)
}

/// Like [`read_text`], but fails if a pattern could be misread, since a misread pattern excludes nothing.
pub(super) fn read_pattern_text(path: &Path) -> io::Result<String> {
    let bytes = read_bytes(path)?;
    // UTF-8 lines appended to a UTF-16 file decode without an error, as CJK text.
    let has_utf8_tail = bytes.starts_with(b"\xff\xfe") && bytes.ends_with(b"\n");
    let is_misread = |line: &str| !line.starts_with('#') && line.contains(char::REPLACEMENT_CHARACTER);
    match decode_text(&bytes) {
        Ok(text) if !has_utf8_tail && !text.lines().any(is_misread) => Ok(text.replace('\u{feff}', "")),
        _ => Err(io::Error::other("it is not UTF-8 text, or it mixes encodings")),
    }
}

fn read_bytes(path: &Path) -> io::Result<Vec<u8>> {
    // Checked before opening, which blocks on a FIFO.
    let metadata = fs::metadata(path)?;
    if !metadata.is_file() {
        return Err(io::Error::other("it is not a regular file"));
    }
    if metadata.len() > MAX_FILE_BYTES {
        return Err(io::Error::other(format!("it exceeds the limit of {} MiB", MAX_FILE_BYTES >> 20)));
    }
    let mut bytes = Vec::with_capacity(metadata.len() as usize + 1);
    fs::File::open(path)?.take(MAX_FILE_BYTES).read_to_end(&mut bytes)?;
    Ok(bytes)
}

fn decode_text(bytes: &[u8]) -> io::Result<String> {
    let (text, ..) = encoding_rs::UTF_8.decode(bytes);
    if memchr::memchr(0, text.as_bytes()).is_some() {
        return Err(io::Error::other("it is not text"));
    }
    Ok(if text.contains('\r') { text.replace("\r\n", "\n").replace('\r', "\n") } else { text.into_owned() })
}

/// Replaces each run of whitespace or control characters with one space, and trims the result.
pub(super) fn collapse_whitespace(text: &str) -> String {
    let words = text.split(|c: char| c.is_whitespace() || c.is_control()).filter(|word| !word.is_empty());
    words.collect::<Vec<_>>().join(" ")
}

/// Removes leading blank lines and trailing whitespace.
pub(super) fn trim_blank_lines(text: &str) -> &str {
    let leading_whitespace = &text[..text.len() - text.trim_start().len()];
    text[leading_whitespace.rfind('\n').map_or(0, |end| end + 1)..].trim_end()
}
