//! Turns the fixes of a diagnostic into text edits.
//!
//! Where the syntax of an edit depends on how a document is written, each form is tried, and the first one is taken
//! that parses to the intended values.

use std::ops::Range;
use std::sync::Arc;

use serde_json::{Value as Json, json};

use super::document::{get_entry, get_text, visit_scalars};
use super::file::FileIndex;
use super::{PackIndex, TextEdit};
use crate::diagnostic::{Fix, SourceFile};
use crate::template::tags::TagKind;
use crate::{Code, Diagnostic, Span};

const MANIFEST_PATH: &str = "promptc.toml";

pub(crate) struct QuickFix {
    pub title: String,
    /// They are sorted, and in one file, which may not exist yet.
    pub edits: Vec<TextEdit>,
}

impl PackIndex {
    /// Lists the fixes of `diagnostic`, the most likely first. Only a finding of `check` `can_be_silenced`.
    pub fn list_quick_fixes(&self, diagnostic: &Diagnostic, can_be_silenced: bool) -> Vec<QuickFix> {
        let Some(span) = &diagnostic.span else { return Vec::new() };
        let Some(file) = self.find_file(span.get_path()) else { return Vec::new() };
        let fixes = diagnostic.fixes.iter().map(|fix| match fix {
            Fix::ReplaceName { old, new } => {
                (format!("Replace with `{new}`"), replace_name(diagnostic, span, old, new))
            }
            Fix::DeclareInput(name) => (format!("Declare the input `{name}`"), self.declare_input(span, name)),
            Fix::GuardWithTool(name) => {
                (format!("Guard with `\"{name}\" in tools`"), self.guard_text(file, span, name))
            }
        });
        let silence = can_be_silenced.then(|| match self.insert_allow_comment(file, span, diagnostic.code) {
            Some(edits) => (format!("Silence `{}` on this line", diagnostic.code), Some(edits)),
            None => {
                (format!("Silence `{}` in this file", diagnostic.code), self.add_suppression(span, diagnostic.code))
            }
        });
        fixes.chain(silence).filter_map(|(title, edits)| Some(QuickFix { title, edits: edits? })).collect()
    }

    fn declare_input(&self, span: &Span, name: &str) -> Option<Vec<TextEdit>> {
        let (before, after) = span.get_file().text.split_at(span.get_range().start);
        let previous = before.split_whitespace().next_back();
        let after = after.strip_prefix(name).unwrap_or(after);
        let next = after.split(['%', '\n']).next().and_then(|rest| rest.split_whitespace().next());
        let is_whole_operand = next.is_none_or(|next| ["and", "or", "else", "-", "'", "\""].contains(&next));
        let default = match previous.unwrap_or_default() {
            _ if after.starts_with('.') => json!({}),
            "in" => json!([]),
            "if" | "elif" | "not" | "and" | "or" | "when:" if is_whole_operand => json!(false),
            _ => json!(""),
        };
        let table = format!("[inputs.{name}]\ndefault = {default}\n");
        self.edit_manifest(&[], &table, |manifest| manifest["inputs"][name]["default"] == default)
    }

    fn add_suppression(&self, span: &Span, code: Code) -> Option<Vec<TextEdit>> {
        let path = format!("/{}", span.get_path()).replace('[', "\\[").replace('*', "\\*");
        let entry = format!("{{ code = \"{code}\", path = {} }}", json!(path));
        // A plain list would replace that of the pack below.
        let key = format!("{} = [{entry}]", if self.find_setting("extends").is_some() { "allow.add" } else { "allow" });
        let insertions = [("[", format!("{entry}, ")), ("[check]", format!("\n{key}"))];
        self.edit_manifest(&insertions, &format!("[check]\n{key}\n"), |manifest| {
            let allow = &manifest["check"]["allow"];
            let entries = allow.get("add").unwrap_or(allow).as_array();
            entries.is_some_and(|entries| entries.contains(&json!({"code": code, "path": path})))
        })
    }

    /// Appends `table` to the manifest, or else inserts one of the texts of `insertions` after its anchor.
    fn edit_manifest(
        &self,
        insertions: &[(&str, String)],
        table: &str,
        is_intended: impl Fn(&Json) -> bool,
    ) -> Option<Vec<TextEdit>> {
        let file = self.get_source_file(MANIFEST_PATH).cloned().unwrap_or_else(|| SourceFile::new(MANIFEST_PATH, ""));
        let text = &*file.text;
        let separator = if text.is_empty() {
            ""
        } else if text.ends_with('\n') {
            "\n"
        } else {
            "\n\n"
        };
        let inserted = insertions.iter().flat_map(|(anchor, inserted)| {
            let offsets = text.match_indices(anchor).map(|(offset, anchor)| offset + anchor.len());
            offsets.filter(|&offset| !text[..offset].ends_with("\n[")).map(|offset| (offset, inserted.clone()))
        });
        [(text.len(), format!("{separator}{table}"))].into_iter().chain(inserted).find_map(|insertion| {
            let (edits, edited) = insert_texts(MANIFEST_PATH, &file, [insertion]);
            (edited.is_valid && is_intended(&edited.document?.to_json())).then_some(edits)
        })
    }

    fn guard_text(&self, file: &FileIndex, span: &Span, tool: &str) -> Option<Vec<TextEdit>> {
        let offset = span.get_range().start;
        let close = "{% endif %}";
        let run = file.find_text_run(offset, |kind| kind != TagKind::Value)?;
        if is_inside_tag(file, run.start) || is_inside_tag(file, run.end) {
            return None;
        }
        let format_opening = |quote| format!("{{% if {quote}{tool}{quote} in tools %}}");
        let (line, indent) = get_line_with_indent(file, span);
        let is_whole_line =
            run.start <= line.start + indent.len() && file.source.text[run.end..line.end].trim().is_empty();
        let sentence = find_sentence(file, run.clone(), offset);
        if is_whole_line && sentence == run && !self.keeps_tag_lines() {
            let open = format_opening('"');
            let insertions = [(line.start, format!("{indent}{open}\n")), (line.end, format!("\n{indent}{close}"))];
            if let Some(edits) = insert_tags(file, insertions, &[&format!("{open}\n"), &format!("\n{close}")]) {
                return Some(edits);
            }
        }
        // A plain YAML scalar that starts with a tag needs quotes.
        [('"', ""), ('\'', ""), ('"', "'"), ('\'', "\"")].into_iter().find_map(|(inner, outer)| {
            let open = format_opening(inner);
            let insertions = [(run.start, outer), (sentence.start, &open), (sentence.end, close), (run.end, outer)];
            let insertions = insertions.into_iter().filter(|(_, text)| !text.is_empty());
            let insertions = insertions.map(|(offset, text)| (offset, text.to_owned()));
            insert_tags(file, insertions, &[&open, close])
        })
    }

    fn insert_allow_comment(&self, file: &FileIndex, span: &Span, code: Code) -> Option<Vec<TextEdit>> {
        let (line, indent) = get_line_with_indent(file, span);
        // A finding at the start of a file is about the whole file, and no line precedes it.
        if span.get_range().start == 0 || is_inside_tag(file, line.start) {
            return None;
        }
        let tag = format!("{{# promptc: allow {code} #}}\n");
        let comment = format!("# promptc: allow {code}\n");
        let insert_line =
            |text: &str, tags: &[&str]| insert_tags(file, [(line.start, format!("{indent}{text}"))], tags);
        match insert_line(&comment, &[]) {
            None if !self.keeps_tag_lines() => insert_line(&tag, &[&tag]),
            edits => edits,
        }
    }

    /// Returns whether a line with only a tag adds a blank line to the prompt.
    fn keeps_tag_lines(&self) -> bool {
        self.find_setting("whitespace") == Some("jinja2")
    }

    fn find_setting(&self, key: &str) -> Option<&str> {
        get_text(get_entry(self.find_file(MANIFEST_PATH)?.document.as_ref()?, key)?)
    }
}

/// The span of a diagnostic is at the misspelled name, or at the expression that contains it.
fn replace_name(diagnostic: &Diagnostic, span: &Span, old: &str, new: &str) -> Option<Vec<TextEdit>> {
    let file = span.get_file();
    let start = span.get_range().start;
    if diagnostic.code == Code::OrphanOverride && start == 0 {
        // The misspelled name is that of the file.
        return None;
    }
    let line = file.get_line_range(span.get_line());
    let ranges = find_words(&file.text[line.clone()], old).map(|word| line.start + word.start..line.start + word.end);
    let range = ranges.min_by_key(|range| (range.start < start, range.start.abs_diff(start)))?;
    Some(vec![TextEdit { span: file.get_span(range), text: new.to_owned() }])
}

/// Lists the ranges at which `text` has `word`, not as a part of a longer identifier.
pub(super) fn find_words(text: &str, word: &str) -> impl Iterator<Item = Range<usize>> {
    let is_word_character = |c: char| c.is_alphanumeric() || c == '_';
    let ranges = text.match_indices(word).map(|(start, word)| start..start + word.len());
    ranges.filter(move |range| {
        !text[..range.start].ends_with(is_word_character) && !text[range.end..].starts_with(is_word_character)
    })
}

/// Returns the sentence of `run` that contains `offset`, with the space that separates it from its neighbor.
fn find_sentence(file: &FileIndex, run: Range<usize>, offset: usize) -> Range<usize> {
    let text = &file.source.text[run.clone()];
    let is_end = |&index: &usize| {
        text[..index].ends_with(['.', '!', '?'])
            && text[index + 1..].starts_with(char::is_uppercase)
            && text[..index].contains(char::is_alphabetic)
    };
    let spaces = text.match_indices(' ').map(|(index, _)| index);
    let ends = spaces.filter(is_end).map(|index| run.start + index).filter(|&end| !is_inside_tag(file, end));
    match (ends.clone().rfind(|&end| end < offset), ends.clone().find(|&end| end > offset)) {
        (Some(start), end) => start..end.unwrap_or(run.end),
        // A list marker stays.
        (None, Some(end)) => {
            run.end - text.trim_start_matches(|c: char| " -*.".contains(c) || c.is_numeric()).len()..end + 1
        }
        (None, None) => run,
    }
}

fn is_inside_tag(file: &FileIndex, offset: usize) -> bool {
    file.tags.iter().any(|(_, tag)| tag.start < offset && offset < tag.end)
}

/// Returns the line of `span`, and the indentation that YAML requires of a line beside it.
fn get_line_with_indent<'a>(file: &'a FileIndex, span: &Span) -> (Range<usize>, &'a str) {
    let line = file.source.get_line_range(span.get_line());
    let get_indent = |line: Range<usize>| {
        let text = &file.source.text[line];
        &text[..text.len() - text.trim_start().len()]
    };
    let template = file.templates.iter().find(|(_, range)| range.contains(&span.get_range().start));
    let indent = match template {
        Some((_, range)) if file.source.text[..range.start].ends_with('\n') || range.start == 0 => "",
        Some((_, range)) => get_indent(file.source.get_line_range(file.source.get_line_number(range.start))),
        None => get_indent(line.clone()),
    };
    (line, indent)
}

/// Returns `insertions` as edits, if their only effect on the values of `file` is to add `tags` to a template.
fn insert_tags(
    file: &FileIndex,
    insertions: impl IntoIterator<Item = (usize, String)>,
    tags: &[&str],
) -> Option<Vec<TextEdit>> {
    let list_values = |file: &FileIndex| {
        let remove_tags = |text: &str| tags.iter().fold(text.to_owned(), |text, tag| text.replace(tag, ""));
        let mut values = Vec::from_iter(file.templates.iter().map(|(text, _)| remove_tags(text)));
        if let Some(document) = &file.document {
            visit_scalars(document, &mut |scalar| values.push(remove_tags(scalar.text)));
        }
        values
    };
    let (edits, edited) = insert_texts(&file.path, &file.source, insertions);
    let has_tags = edited.tags.len() == file.tags.len() + tags.len();
    (edited.is_valid && has_tags && list_values(&edited) == list_values(file)).then_some(edits)
}

/// Returns `insertions` as edits of `file`, and the index of the result.
fn insert_texts(
    path: &str,
    file: &Arc<SourceFile>,
    insertions: impl IntoIterator<Item = (usize, String)>,
) -> (Vec<TextEdit>, FileIndex) {
    let make_edit = |(offset, text)| TextEdit { span: file.get_span(offset..offset), text };
    let edits = Vec::from_iter(insertions.into_iter().map(make_edit));
    let edited = SourceFile::new(&file.path, TextEdit::apply_all(&file.text, edits.iter()));
    (edits, FileIndex::new(path, edited))
}
