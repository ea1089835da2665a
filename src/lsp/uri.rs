//! `file:` URIs. They are plain strings, because editors differ in which characters they escape.

use std::path::{Path, PathBuf};

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};

const ESCAPED: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'/').remove(b':').remove(b'-').remove(b'.').remove(b'_').remove(b'~');

/// Returns `None` for another scheme.
pub(super) fn parse_uri(uri: &str) -> Option<PathBuf> {
    decode_path(uri, cfg!(windows)).map(PathBuf::from)
}

pub(super) fn format_uri(path: &Path) -> String {
    encode_path(&path.to_string_lossy(), cfg!(windows))
}

fn decode_path(uri: &str, is_windows: bool) -> Option<String> {
    let (_, rest) = uri.split_once(':').filter(|(scheme, _)| scheme.eq_ignore_ascii_case("file"))?;
    let (host, path) = match rest.strip_prefix("//") {
        Some(authority_and_path) => authority_and_path.split_at(authority_and_path.find('/')?),
        None => ("", rest),
    };
    let path = percent_decode_str(path).decode_utf8().ok()?;
    match (host, is_windows) {
        ("" | "localhost", false) => Some(path.into_owned()),
        ("" | "localhost", true) => Some(path.strip_prefix('/')?.replace('/', "\\")),
        (_, true) => Some(format!("//{host}{path}").replace('/', "\\")),
        (_, false) => None,
    }
}

fn encode_path(path: &str, is_windows: bool) -> String {
    let path = if is_windows { path.replace('\\', "/") } else { path.to_owned() };
    let prefix = match is_windows {
        true if path.starts_with("//") => "file:",
        true => "file:///",
        false => "file://",
    };
    format!("{prefix}{}", utf8_percent_encode(&path, ESCAPED))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn paths_round_trip() {
        for (path, uri, is_windows) in [
            ("/my packs/café/#1%.md", "file:///my%20packs/caf%C3%A9/%231%25.md", false),
            (r"C:\my packs\a.md", "file:///C:/my%20packs/a.md", true),
            (r"\\server\share\a.md", "file://server/share/a.md", true),
        ] {
            assert_eq!(encode_path(path, is_windows), uri);
            assert_eq!(decode_path(uri, is_windows).as_deref(), Some(path));
        }
    }

    #[test]
    fn other_spellings_are_decoded() {
        assert_eq!(decode_path("file:///c%3A/a.md", true).as_deref(), Some(r"c:\a.md"));
        assert_eq!(decode_path("file:/a [é].md", false).as_deref(), Some("/a [é].md"));
        assert_eq!(decode_path("FILE://localhost/a.md", false).as_deref(), Some("/a.md"));
        assert_eq!(decode_path("file://server/a.md", false), None);
        assert_eq!(decode_path("untitled:Untitled-1", false), None);
    }
}
