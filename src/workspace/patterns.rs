//! Rewrites gitignore patterns from one base directory to another.

use crate::forbidden::{compile_patterns, escape_glob, normalize_pattern};

/// Returns the patterns, relative to `target`, that match the same entries under `target` as `pattern` does relative to
/// `source`. Both directories are relative to the repository root.
pub(super) fn rebase_pattern(pattern: &str, source: &str, target: &str) -> Vec<String> {
    if source == target {
        return vec![pattern.to_owned()];
    }
    let (sign, body) = pattern.strip_prefix('!').map_or(("", pattern), |body| ("!", body));
    let body = normalize_pattern(body);
    let is_anchored = body.trim_end_matches('/').contains('/');
    if let Some(subdirectory) = strip_directory(source, target) {
        // `?` stands for the characters that a pattern cannot express literally.
        let prefix = escape_glob(&subdirectory.replace(['*', '\\', '\n'], "\0")).replace('\0', "?");
        let separator = if is_anchored { "/" } else { "/**/" };
        return vec![format!("{sign}/{prefix}{separator}{}", body.trim_start_matches('/'))];
    }
    let Some(subdirectory) = strip_directory(target, source) else { return Vec::new() };
    if body.ends_with("**") && matches_directory(&body, subdirectory) {
        return vec![format!("{sign}*")];
    }
    if !is_anchored {
        return vec![pattern.to_owned()];
    }
    let body = body.trim_start_matches('/');
    let mut rebased = Vec::new();
    for (index, _) in body.match_indices('/') {
        let head = &body[..index];
        let tail = &body[index + 1..];
        if !tail.is_empty()
            && let Some(matcher) = compile_patterns([&*format!("/{head}")])
            && matcher.matched(subdirectory, true).is_ignore()
        {
            // A trailing `**` can match all of `subdirectory` and continue below it.
            let wildcard = if head.ends_with("**") { "**" } else { "" };
            rebased.push(format!("{sign}{wildcard}/{tail}"));
        }
    }
    rebased
}

/// Like [`rebase_pattern`], but returns `*` if `glob` matches `target` itself or one of its ancestors.
pub(super) fn rebase_glob(glob: &str, source: &str, target: &str) -> Vec<String> {
    match strip_directory(target, source) {
        Some(subdirectory) if !subdirectory.is_empty() && matches_directory(glob, subdirectory) => vec!["*".to_owned()],
        _ => rebase_pattern(glob, source, target),
    }
}

fn matches_directory(pattern: &str, directory: &str) -> bool {
    compile_patterns([pattern]).is_some_and(|matcher| matcher.matched_path_or_any_parents(directory, true).is_ignore())
}

/// Returns `path` relative to `directory`, if it is strictly inside it.
fn strip_directory<'a>(path: &'a str, directory: &str) -> Option<&'a str> {
    if directory.is_empty() { Some(path) } else { path.strip_prefix(directory)?.strip_prefix('/') }
}
