//! Applies `editor.file` to the other inputs before any template reads them.

use std::sync::Arc;

use minijinja::Value;
use minijinja::value::Serde;
use percent_encoding::percent_decode_str;
use serde_json::{Value as Json, json};

use super::Inputs;
use crate::forbidden::{ForbiddenMatcher, compile_patterns, get_project_path};

/// Returns whether a path is forbidden in a scanned workspace. Unlike the `forbidden` input, it resolves symlinks.
pub(crate) type Guard = Arc<dyn Fn(&str) -> bool + Send + Sync>;

impl Inputs {
    /// Returns the inputs that templates see: without a selection from a forbidden file, and with the conditional
    /// instructions that match `editor.file` moved to `instructions`.
    pub(super) fn redact_forbidden_paths(&self) -> Self {
        let mut inputs = self.clone();
        let Some((_, editor)) = self.find_value("editor") else { return inputs };
        let get_field = |key| editor.get_attr(key).ok().filter(Value::is_true);
        if let Some(file) = get_field("file") {
            let paths = list_path_candidates(&file.to_string());
            let cwd = self.find_value("cwd").map(|(_, cwd)| cwd.to_string()).unwrap_or_default();
            if get_field("selection").is_some() && self.is_any_forbidden(&paths, &cwd) {
                inputs.clear_selection();
            }
            inputs.activate_instructions(&paths, &cwd);
        }
        inputs
    }

    fn find_value(&self, name: &str) -> Option<(usize, &Value)> {
        let index = self.pack.0.manifest.find_input(name).ok()?;
        Some((index, self.get_value(index).ok()?))
    }

    fn is_any_forbidden(&self, paths: &[String], cwd: &str) -> bool {
        let patterns = self.find_value("forbidden").map(|(_, list)| list_strings(list)).unwrap_or_default();
        let matcher = ForbiddenMatcher::new(patterns.iter().map(String::as_str));
        let is_guarded = |path: &str| self.guard.as_ref().is_some_and(|guard| guard(path));
        paths.iter().any(|path| matcher.matches_editor_path(path, cwd) || is_guarded(path))
    }

    fn clear_selection(&mut self) -> Option<()> {
        let (index, editor) = self.find_value("editor")?;
        let mut editor = serde_json::to_value(editor).unwrap_or_default();
        editor["selection"] = Json::from("");
        // If the declaration rejects the edited value, no part of the original may remain.
        let editor =
            self.pack.0.manifest.inputs[index].validate_value(editor).unwrap_or_else(|_| Value::from(Serde(json!({}))));
        self.set_validated(index, editor);
        Some(())
    }

    fn activate_instructions(&mut self, paths: &[String], cwd: &str) -> Option<()> {
        let (conditional_index, conditional) = self.find_value("conditional_instructions")?;
        let paths: Vec<String> = paths.iter().filter_map(|path| get_project_path(path, cwd)).collect();
        let is_match = |rule: &Value| {
            let globs = list_strings(&rule.get_attr("globs").unwrap_or_default());
            compile_patterns(globs.iter().map(String::as_str)).is_some_and(|matcher| {
                paths.iter().any(|path| matcher.matched_path_or_any_parents(path, false).is_ignore())
            })
        };
        let (matched, unmatched): (Vec<Value>, Vec<Value>) = conditional.try_iter().ok()?.partition(is_match);
        if matched.is_empty() {
            return None;
        }
        let (index, instructions) = self.find_value("instructions")?;
        // A pack can give the two inputs different `fields`.
        let declaration = &self.pack.0.manifest.inputs[index];
        let mut rules = json!(Vec::from_iter(instructions.try_iter().ok()?.chain(matched)));
        for rule in rules.as_array_mut()?.iter_mut().filter_map(Json::as_object_mut) {
            rule.retain(|key, _| declaration.fields.contains_key(key.as_str()));
        }
        let instructions = declaration.validate_value(rules).ok()?;
        self.set_validated(index, instructions).set_validated(conditional_index, unmatched.into());
        Some(())
    }
}

fn list_strings(list: &Value) -> Vec<String> {
    list.try_iter().into_iter().flatten().map(|item| item.to_string()).collect()
}

/// Returns each path that an editor can mean by `file`: a path, a URI of any scheme, `REVISION:PATH` or `PATH:LINE`.
fn list_path_candidates(file: &str) -> Vec<String> {
    const MAX_SCHEMES: usize = 4;
    let decode = |text: &str| percent_decode_str(text).decode_utf8_lossy().into_owned();
    let file = file.trim();
    let is_scheme =
        |text: &str| text.len() > 1 && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"+-.".contains(&byte));
    let is_uri = file.split_once(":/").is_some_and(|(scheme, _)| is_scheme(scheme));
    let mut paths = if is_uri { Vec::new() } else { vec![file.to_owned()] };
    // `?` and `#` can also be part of a file name.
    for text in [file, file.split(['?', '#']).next().unwrap_or_default()] {
        // A colon after a single letter belongs to a Windows drive.
        let suffixes = text.match_indices(':').filter(|(index, _)| *index > 1).map(|(index, _)| &text[index + 1..]);
        for uri_path in suffixes.take(MAX_SCHEMES).chain((!is_uri).then_some(text)) {
            let without_host = uri_path.strip_prefix("//").and_then(|rest| Some(&rest[rest.find('/')?..]));
            let path = decode(without_host.unwrap_or(uri_path));
            let path = if path.get(2..3) == Some(":") { path.trim_start_matches('/') } else { &path };
            let name_start = path.rfind(['/', '\\']).unwrap_or(0);
            let without_line = path[name_start..].find(':').map_or(path, |end| &path[..name_start + end]);
            // VS Code appends `.git` to the path of a `git:` URI.
            paths.extend([path, without_line.strip_suffix(".git").unwrap_or(without_line)].map(String::from));
        }
    }
    paths.retain(|path| !path.is_empty());
    paths.sort_unstable();
    paths.dedup();
    paths
}
