//! Descriptions of names, keys and text, in Markdown.

use std::hash::{BuildHasher, Hash, Hasher};
use std::ops::Range;

use indexmap::IndexSet;

use super::document::{get_entry, get_text, visit_scalars};
use super::file::{FileIndex, Structure};
use super::schema::list_schema_keys;
use super::symbol::{Declaration, DeclarationKind, Namespace, Symbol};
use super::{PackIndex, TextUsage};
use crate::pack::{Data, Kind};
use crate::template::tags::scan_tags;
use crate::{Span, count_tokens};

pub(super) const BUILTIN_NAMES: [(&str, &str); 9] = [
    ("model", "The model: id, name, line, family, version and at_least(VERSION)"),
    ("provider", "The provider: id, api, native_tools, local and gateway"),
    ("variant", "The id of the selected variant"),
    ("config", "The config of the selected variant"),
    ("native", "Whether tool calls are native"),
    ("tools", "The enabled tools"),
    ("inherited", "The text of the definition that this one overrides"),
    ("TOOL_DEFINITIONS", "The enabled tools in XML form; empty if calls are native"),
    ("MODEL_FAMILY", "A placeholder whose default is the id of the selected variant"),
];

pub(crate) enum Hover {
    Name(Span, String),
    /// Text of a template, which [`PackIndex::describe_text`] describes.
    Text(Span),
}

impl PackIndex {
    pub fn find_hover(&self, path: &str, offset: usize) -> Option<Hover> {
        let file = self.find_file(path)?;
        let name = match file.find_occurrence(offset) {
            Some(occurrence) => self.describe_symbol(&occurrence.symbol).map(|text| (occurrence.range.clone(), text)),
            None => describe_key(file, offset),
        };
        if let Some((range, text)) = name {
            return Some(Hover::Name(file.source.get_span(range), text));
        }
        let range =
            file.find_text_run(offset, |_| true).filter(|run| !file.source.text[run.clone()].trim().is_empty())?;
        Some(Hover::Text(file.source.get_span(range)))
    }

    /// Describes the text at `span`: where it is rendered, if `usage` knows, and its token count.
    pub fn describe_text(&self, span: &Span, usage: Option<&TextUsage>) -> String {
        let range = span.get_range();
        let mut paragraphs = Vec::new();
        let mut templates = self.find_file(span.get_path()).into_iter().flat_map(|file| &file.templates);
        let template =
            templates.find(|(_, template_range)| template_range.contains(&range.start)).map(|(template, _)| template);
        // The analysis keeps one origin for the equal templates of several tools.
        let tool_files = self.list_files().filter(|file| file.path.starts_with("tools/"));
        let is_shared =
            tool_files.flat_map(|file| &file.templates).filter(|(text, _)| Some(text) == template).count() > 1;
        if !is_shared && let Some(description) = usage.and_then(|usage| usage.find_description(span)) {
            paragraphs.push(description.to_owned());
        }
        let token_count = count_tokens(&span.get_file().text[range]);
        let mut count = format!("**Tokens:** {token_count}");
        if let Some(template) = template {
            let mut text = template.to_string();
            for tag in scan_tags(template).rev() {
                text.replace_range(tag.range, "");
            }
            let total_count = count_tokens(text.trim());
            if total_count > token_count {
                count += &format!(" of {total_count} in this template, counting every branch");
            }
        }
        paragraphs.push(count);
        paragraphs.join("\n\n")
    }

    /// Returns a hash that changes with every edit, except one of the prose inside a line of a text file.
    pub fn hash_structure(&self) -> u64 {
        let mut hasher = foldhash::fast::FixedState::default().build_hasher();
        for file in self.list_files() {
            file.get_structure_hash().hash(&mut hasher);
        }
        hasher.finish()
    }

    /// Merges the keys that each layer declares for `symbol`.
    pub(super) fn merge_declarations(&self, symbol: &Symbol) -> Option<Data> {
        let values = self
            .list_declarations(symbol)
            .rev()
            .filter_map(|(_, occurrence)| occurrence.declaration.as_ref()?.value.clone());
        values.reduce(|mut lower, upper| {
            lower.merge(&upper);
            lower
        })
    }

    fn describe_symbol(&self, symbol: &Symbol) -> Option<String> {
        let Some(Declaration { kind, spelling, value }) =
            self.list_declarations(symbol).find_map(|(_, occurrence)| occurrence.declaration.as_ref())
        else {
            let builtin =
                BUILTIN_NAMES.iter().find(|(name, _)| symbol.namespace == Namespace::Variable && *name == symbol.name);
            return builtin.map(|(name, description)| format!("`{name}`\n\n{description}"));
        };
        let keys = self.merge_declarations(symbol);
        let get_value = |key| get_entry(keys.as_ref()?, key);
        let name = if *kind == DeclarationKind::Component { &symbol.name } else { spelling };
        let mut paragraphs = vec![format!("{} {}", kind.get_noun(), format_code(name))];
        let shown_keys: &[&str] = match kind {
            DeclarationKind::Input => &["default", "choices", "fields", "volatile"],
            DeclarationKind::Variant => &["match", "priority", "extends"],
            _ => &["id", "name", "when", "priority"],
        };
        if *kind == DeclarationKind::Input {
            let type_name = keys.as_ref().and_then(get_type_name).unwrap_or_default();
            paragraphs[0] +=
                &format!(": {type_name}{}", if get_value("default").is_some() { "" } else { ", required" });
        }
        if matches!(kind, DeclarationKind::Define | DeclarationKind::Placeholder) {
            paragraphs.extend(value.as_ref().and_then(get_text).map(format_code));
        }
        paragraphs
            .extend(get_value("description").or(get_value("instruction")).and_then(get_text).map(escape_markdown));
        let format_entry = |&key| {
            let value = get_value(key)?;
            let text = match get_text(value) {
                Some(text) if key != "default" => text.to_owned(),
                _ => value.to_json().to_string(),
            };
            Some(format!("- {key}: {}", format_code(&text)))
        };
        paragraphs.push(Vec::from_iter(shown_keys.iter().filter_map(format_entry)).join("\n"));
        if matches!(kind, DeclarationKind::Component | DeclarationKind::Placeholder) {
            let variants =
                IndexSet::<_>::from_iter(self.list_declarations(symbol).filter_map(|(file, _)| file.get_variant()));
            let label = if *kind == DeclarationKind::Component { "Overridden in" } else { "Defined in" };
            let variants = escape_markdown(&Vec::from_iter(variants).join(", "));
            if !variants.is_empty() {
                paragraphs.push(format!("{label} {variants}"));
            }
        }
        paragraphs.retain(|paragraph| !paragraph.is_empty());
        Some(paragraphs.join("\n\n"))
    }
}

/// Returns one line about `declaration`, in plain text.
pub(super) fn describe_declaration(Declaration { kind, value, .. }: &Declaration) -> String {
    let description =
        value.as_ref().and_then(|value| get_text(get_entry(value, "description").unwrap_or(value))?.lines().next());
    let noun = match (kind, value) {
        (DeclarationKind::Input, Some(keys)) if let Some(type_name) = get_type_name(keys) => {
            format!("{type_name} input")
        }
        _ => kind.get_noun().to_owned(),
    };
    description.map_or(noun.clone(), |description| format!("{noun}: {description}"))
}

fn get_type_name(input: &Data) -> Option<String> {
    let keys = input.to_json();
    let infer_kind = || Kind::from_value(keys.get("default").or(keys["choices"].get(0))?);
    let kind = serde_json::from_value(keys["type"].clone()).ok().or_else(infer_kind)?;
    Some(serde_json::json!(kind).as_str()?.to_owned())
}

/// Describes the key of the pack format at `offset`.
fn describe_key(file: &FileIndex, offset: usize) -> Option<(Range<usize>, String)> {
    let kind = Structure::new(&file.path, &file.source.text)?.kind;
    let mut found = None;
    visit_scalars(file.document.as_ref()?, &mut |scalar| {
        let (Some(_), [parent @ .., key]) = (scalar.value, scalar.path) else { return };
        let start = scalar.text.get_file_offset(0);
        if (start..start + key.len()).contains(&offset) {
            let entry = list_schema_keys(kind, parent)
                .into_iter()
                .find(|(name, description)| name == key && !description.is_empty());
            found = entry.map(|(_, description)| (start..start + key.len(), description.to_owned()));
        }
    });
    found
}

/// Formats `text` as one line of Markdown code.
pub(super) fn format_code(text: &str) -> String {
    const MAX_CHARACTERS: usize = 400;
    let text = format!("{:.MAX_CHARACTERS$}", text.trim().replace('\n', " "));
    match text.split(|c| c != '`').map(str::len).max().unwrap_or(0) {
        0 => format!("`{text}`"),
        length => format!("{0} {text} {0}", "`".repeat(length + 1)),
    }
}

/// Keeps a pack's text from forming links, images and HTML.
pub(super) fn escape_markdown(text: &str) -> String {
    text.trim().replace('\\', "\\\\").replace('[', "\\[").replace('<', "\\<")
}
