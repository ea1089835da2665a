//! Finds the `@path` imports of a rule file.

use std::path::Path;

use super::files::{get_parent, get_relative_path, join_path};
use super::root::WorkspaceRoot;
use crate::forbidden::split_path;

/// Returns the workspace-relative path of each file that `text`, the rule at `rule_path`, imports. A reference is
/// relative to the rule file, or else to `directory`, which the rule governs.
pub(super) fn find_imports(root: &WorkspaceRoot, rule_path: &str, directory: &str, text: &str) -> Vec<String> {
    let resolve_reference = |reference: &str| {
        let candidates = match get_relative_path(&root.path, Path::new(reference)) {
            Some(path) => vec![path],
            None if reference.starts_with(['/', '~']) => Vec::new(),
            None => {
                [get_parent(rule_path), directory].map(|base| split_path(&join_path(base, reference)).join("/")).into()
            }
        };
        // Only a rule in an ancestor directory can import from outside the workspace.
        let is_allowed = |path: &String| !path.starts_with("../") || directory.starts_with("..");
        let path = candidates.into_iter().filter(is_allowed).find(|path| root.path.join(path).is_file());
        // `@scope/package` and `@user` are prose, so only a reference that looks like a file gets a note.
        let has_extension = reference.contains('/') && Path::new(reference).extension().is_some();
        if path.is_none() && (has_extension || reference.ends_with(".md") || reference.starts_with(['.', '~'])) {
            let reason = format!("`{rule_path}` imports it, but it is not a file inside the workspace");
            root.notes.record_skip(reference, reason);
        }
        path
    };
    list_references(text).iter().filter_map(|reference| resolve_reference(reference)).collect()
}

/// Returns the text after each `@` that starts a word outside code blocks and code spans.
fn list_references(text: &str) -> Vec<String> {
    let mut references = Vec::new();
    let mut open_fence = None;
    for line in text.lines().map(str::trim) {
        let fence_length = line.len() - line.trim_start_matches(['`', '~']).len();
        match open_fence {
            Some(fence) if line.starts_with(fence) && fence_length == line.len() => open_fence = None,
            Some(_) => {}
            None if fence_length >= 3 && !line[fence_length..].contains('`') => {
                open_fence = Some(&line[..fence_length])
            }
            None if line.contains('@') => {
                // `\ ` is a space inside a path.
                let line = line.replace("\\ ", "\0").replace("``", "`");
                for word in line.split('`').step_by(2).flat_map(str::split_whitespace) {
                    let Some(reference) = word.trim_start_matches(['(', '*', '_']).strip_prefix('@') else { continue };
                    let path = reference.split_once('#').map_or(reference, |(path, _)| path);
                    let path = path.trim_end_matches(['.', ',', ';', ':', '!', '?', ')', '*', '_']);
                    if !path.is_empty() {
                        references.push(path.replace('\0', " "));
                    }
                }
            }
            None => {}
        }
    }
    references
}
