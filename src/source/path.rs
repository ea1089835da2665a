//! Pack-relative paths: which of them belong to a pack, and how they are joined.

use super::Format;
use crate::{Error, Result};

const MAX_DIRECTORY_DEPTH: usize = 16;
const MAX_PACK_FILES: usize = 20_000;

/// The top-level entries of a pack. No other entry of its directory is read.
pub(crate) const ROOTS: [&str; 6] = ["components", "models.toml", "promptc.toml", "prompts", "tools", "variants"];
/// The file in an output directory that lists the files which promptc generated there.
pub(crate) const OUTPUT_MANIFEST: &str = ".promptc-files";
const OUTPUT_MANIFEST_HEADING: &str = "# The files here that promptc wrote, and so may replace or remove. Format 1.";
/// Present if `prompts/` is also the output directory of `build --all`.
pub(crate) const PROMPTS_OUTPUT_MANIFEST: &str = "prompts/.promptc-files";

/// Returns whether a pack can read `path`. Hidden files, backups, READMEs and scripts are excluded.
pub(crate) fn is_pack_file(path: &str) -> bool {
    let (root, rest) = path.split_once('/').unwrap_or((path, ""));
    let name = path.rsplit('/').next().unwrap_or(path);
    let (stem, extension) = name.rsplit_once('.').unwrap_or((name, ""));
    let is_temporary = name.starts_with(['.', '#'])
        || name.ends_with('~')
        || has_extension(extension, &["bak", "orig", "rej", "swp", "tmp"]);
    let is_readme = stem.eq_ignore_ascii_case("readme") && Format::from_path(name).is_none();
    // In a repository, `tools/` and `prompts/` often contain unrelated files too.
    let is_supported = match root {
        "tools" => rest == name && Format::from_path(name).is_some(),
        "prompts" => rest == name && is_prompt_file_name(name),
        _ => ROOTS.contains(&root) && !path.contains("/."),
    };
    is_supported && !is_temporary && !is_readme || path == PROMPTS_OUTPUT_MANIFEST
}

/// Returns whether `name` has an extension that a prompt file can have.
pub(crate) fn is_prompt_file_name(name: &str) -> bool {
    let extension = name.rsplit_once('.').map_or("", |(_, extension)| extension);
    has_extension(extension, &["md", "j2", "jinja", "txt"]) || Format::from_path(name).is_some()
}

/// Returns the name of the prompt in the file `name`. `title.md` and `title.md.j2` both define `title`.
pub(crate) fn get_prompt_name(name: &str) -> Option<String> {
    if !is_prompt_file_name(name) {
        return None;
    }
    let (stem, _) = name.rsplit_once('.')?;
    let stem = stem.to_lowercase();
    Some(stem.strip_suffix(".md").or(stem.strip_suffix(".txt")).unwrap_or(&stem).to_owned())
}

fn has_extension(extension: &str, candidates: &[&str]) -> bool {
    candidates.iter().any(|candidate| extension.eq_ignore_ascii_case(candidate))
}

/// Fails if `path` is nested too deeply, or if `file_count` exceeds the limit for one pack.
pub(crate) fn check_walk_limits(path: &str, file_count: usize) -> Result<()> {
    if path.matches('/').count() > MAX_DIRECTORY_DEPTH {
        return Err(Error::from_limit(format!(
            "`{path}` is more than {MAX_DIRECTORY_DEPTH} directories deep, or its symbolic links form a cycle"
        )));
    }
    if file_count > MAX_PACK_FILES {
        return Err(Error::from_limit(format!("the pack has more than {MAX_PACK_FILES} files")));
    }
    Ok(())
}

/// Resolves `.` and `..` lexically and converts separators to `/`. Leading `..` segments remain.
pub(crate) fn normalize_path(path: &str) -> String {
    let mut segments = Vec::new();
    for segment in path.split(['/', '\\']) {
        match segment {
            "" | "." => {}
            ".." if segments.pop_if(|last| *last != "..").is_some() => {}
            _ => segments.push(segment),
        }
    }
    segments.join("/")
}

/// Joins `relative_path` to `directory`. Returns `None` if the result is absolute or outside the root.
pub(crate) fn join_path(directory: &str, relative_path: &str) -> Option<String> {
    let path = normalize_path(&format!("{directory}/{relative_path}"));
    (!relative_path.starts_with('/') && path.split('/').next() != Some("..")).then_some(path)
}

/// Converts `name` to a single file name that is valid on every platform.
pub(crate) fn sanitize_file_name(name: &str) -> String {
    let replace_invalid = |c: char| if c.is_alphanumeric() || "._-+".contains(c) { c } else { '_' };
    let name: String = name.chars().map(replace_invalid).collect();
    if name.is_empty() || name.starts_with('.') { format!("_{name}") } else { name }
}

/// Returns the name and text of the output manifest that lists `names`.
pub(crate) fn format_manifest<'a>(names: impl Iterator<Item = &'a str>) -> (String, String) {
    let lines = [OUTPUT_MANIFEST_HEADING].into_iter().chain(names);
    (OUTPUT_MANIFEST.to_owned(), lines.flat_map(|line| [line, "\n"]).collect())
}

/// Returns the file names that the output manifest `text` lists.
pub(crate) fn parse_manifest(text: &str) -> impl Iterator<Item = &str> {
    text.lines().map(str::trim).filter(|name| *name == sanitize_file_name(name))
}
