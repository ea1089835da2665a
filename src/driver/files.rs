//! Reads the files that requests name. Without the feature `fs`, naming a file is an error.

use std::io::Read;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::source::read_text;
use crate::{Code, Error, MAX_CONVERSATION_BYTES, Result};

/// Reads the text of the file at `path`. `-` is standard input.
pub(super) fn read_named_file(path: &str) -> Result<String> {
    read_text(get_display_name(path), open_named_file(path)?)
}

/// Reads a conversation, a response or a stream from `path`. `-` is standard input.
pub fn read_named_bytes(path: &str) -> Result<Vec<u8>> {
    let name = get_display_name(path);
    let mut file = open_named_file(path)?.take(MAX_CONVERSATION_BYTES as u64 + 1);
    let mut bytes = Vec::new();
    file.read_to_end(&mut bytes).map_err(|error| Error::new(Code::Io, format!("cannot read `{name}`: {error}")))?;
    if bytes.len() > MAX_CONVERSATION_BYTES {
        let limit_mib = MAX_CONVERSATION_BYTES >> 20;
        return Err(Error::from_limit(format!("`{name}` is larger than the limit of {limit_mib} MiB")));
    }
    Ok(bytes)
}

/// Opens the file at `path`. `-` is standard input, which a process can open once.
pub fn open_named_file(path: &str) -> Result<Box<dyn Read>> {
    static IS_STDIN_OPEN: AtomicBool = AtomicBool::new(false);
    match path {
        // A second reader would get no data, or in a batch would consume the following lines.
        "-" if IS_STDIN_OPEN.swap(true, Ordering::Relaxed) => {
            Err(Error::new(Code::Usage, "standard input is already in use: name a file instead of `-`"))
        }
        #[cfg(feature = "fs")]
        "-" => Ok(Box::new(std::io::stdin())),
        #[cfg(feature = "fs")]
        _ => Ok(Box::new(std::fs::File::open(path).map_err(|error| crate::source::make_read_error(path, &error))?)),
        #[cfg(not(feature = "fs"))]
        _ => Err(Error::new(Code::Usage, format!("cannot read `{path}`: this build has no file system access"))
            .with_help("pass the value instead of a path")),
    }
}

/// Returns the name of `path` in diagnostics.
pub(super) fn get_display_name(path: &str) -> &str {
    if path == "-" { "standard input" } else { path }
}
