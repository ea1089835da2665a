//! Completion. A marker is inserted at the cursor, the text is completed until it parses, and the role of the marker
//! determines the candidates.

use std::ops::Range;

use indexmap::IndexMap;

use super::PackIndex;
use super::document::{Scalar, get_entry, list_keys, visit_scalars};
use super::file::{FileIndex, Structure, get_stem};
use super::hover::{BUILTIN_NAMES, describe_declaration};
use super::roles::{TextRole, get_body_role, get_role};
use super::schema::{list_schema_keys, list_schema_values};
use super::symbol::{DeclarationKind, Namespace, Symbol};
use super::template::scan_code;
use crate::check::list_choices;
use crate::diagnostic::SourceFile;
use crate::pack::{Data, canonicalize_id, format_value};
use crate::render::{ModelObject, TOOL_ATTRIBUTES};
use crate::source::Format;
use crate::syntax::Document;
use crate::{FileKind, Pack};

const MARKER: &str = "promptcCursor";

pub(crate) struct Completion {
    pub label: String,
    pub kind: CompletionKind,
    /// A short plain-text description.
    pub detail: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum CompletionKind {
    Declared(DeclarationKind),
    /// A local variable, or a name that promptc provides.
    Variable,
    Key,
    Value,
}

#[derive(Default)]
struct Candidates {
    completions: Vec<Completion>,
    /// The length in bytes of the text before the cursor that each completion replaces.
    typed_length: usize,
}

impl Completion {
    fn new(kind: CompletionKind, label: impl Into<String>, detail: impl Into<String>) -> Self {
        Self { label: label.into(), kind, detail: detail.into() }
    }
}

impl PackIndex {
    /// Lists the completions at `offset`, with the range that each replaces.
    pub fn list_completions(&self, path: &str, offset: usize) -> (Vec<Completion>, Range<usize>) {
        let found = self.find_file(path).and_then(|file| self.complete_file(file, offset));
        let Candidates { completions, typed_length } = found.unwrap_or_default();
        let mut distinct = IndexMap::new();
        for completion in completions {
            distinct.entry(completion.label.clone()).or_insert(completion);
        }
        (distinct.into_values().collect(), offset.saturating_sub(typed_length)..offset)
    }

    fn complete_file(&self, file: &FileIndex, offset: usize) -> Option<Candidates> {
        let (before, after) = file.source.text.split_at_checked(offset)?;
        // An unfinished first key would keep the front matter from being recognized.
        let probe = format!("{before}{MARKER}:{after}");
        let Structure { kind, format, document, body_start } = Structure::new(&file.path, &probe)?;
        if let Some(start) = body_start.filter(|&start| start <= offset) {
            let role = get_body_role(kind, get_stem(&file.path));
            return self.complete_text(&format!("{}{MARKER}{after}", &before[start..]), role);
        }
        let range = document.filter(|range| range.contains(&offset))?;
        let before = &before[range.start..];
        let after = &probe[offset + MARKER.len() + 1..range.end];
        let closers: &[&str] = match format {
            Format::Toml => &["", " = 0", "]", "\"", "'", "\"]", " = 0 }", "\"\"\"", "'''"],
            _ => &["", ": ", "]", "\"", "'", "}", ": }", "]}", "\"]"],
        };
        for rest in [after, ""] {
            for closer in closers {
                let source = SourceFile::new(&file.path, format!("{before}{MARKER}{closer}{rest}"));
                if let Ok(document) = Document::parse_file(&source, format)
                    && let Some(mut candidates) = self.complete_document(&document, kind, get_stem(&file.path))
                {
                    // The template of a text file is its body.
                    if body_start.is_some() {
                        candidates.completions.retain(|completion| {
                            completion.kind != CompletionKind::Key || completion.label != "template"
                        });
                    }
                    return Some(candidates);
                }
            }
        }
        None
    }

    fn complete_document(&self, document: &Data, kind: FileKind, stem: &str) -> Option<Candidates> {
        let mut candidates = None;
        let mut siblings = list_keys(document);
        visit_scalars(document, &mut |scalar| {
            if let Some(typed_length) = scalar.text.find(MARKER) {
                candidates = match get_role(kind, stem, &scalar) {
                    Some(TextRole::Declaration(DeclarationKind::Component)) => {
                        self.complete_text(scalar.text, TextRole::Reference(Namespace::Component))
                    }
                    Some(role) => self.complete_text(scalar.text, role).or(Some(Candidates::default())),
                    None => {
                        let completions = complete_by_schema(kind, &scalar, &siblings);
                        (!completions.is_empty()).then_some(Candidates { completions, typed_length })
                    }
                };
            }
            // The map that contains the marker is visited before the marker.
            let maps = match scalar.value {
                Some(Data::List(elements)) => elements.as_slice(),
                Some(value) => std::slice::from_ref(value),
                None => &[],
            };
            if let Some(keys) = maps.iter().map(list_keys).find(|keys| keys.iter().any(|key| key.contains(MARKER))) {
                siblings = keys;
            }
        });
        candidates
    }

    /// Completes the marker in `text`.
    fn complete_text(&self, text: &str, role: TextRole) -> Option<Candidates> {
        let start = text.find(MARKER)?;
        let (kind, implicit_locals) = match role {
            TextRole::Code(kind, locals) => (kind, locals),
            TextRole::Reference(Namespace::Variable) => {
                let completions = self.list_declared_names(|kind| kind == DeclarationKind::Input);
                return Some(Candidates { completions, typed_length: start });
            }
            TextRole::Reference(namespace) => {
                return Some(Candidates { completions: self.list_names(&namespace), typed_length: start });
            }
            TextRole::Declaration(_) => return None,
        };
        let head = &text[..start + MARKER.len()];
        let line_end = text[start..].find('\n').map_or(text.len(), |length| start + length);
        let repairs = [&text[..line_end], head, &format!("{head}\""), &format!("{head}'")];
        let mention = repairs.into_iter().find_map(|code| {
            scan_code(code, kind, implicit_locals).mentions.into_iter().find(|mention| mention.name.contains(MARKER))
        })?;
        let mut completions = self.list_names(&mention.namespace);
        if mention.namespace == Namespace::Variable {
            let locals = mention.locals.iter().map(|name| (&**name, "local variable"));
            let variables = locals.chain(BUILTIN_NAMES);
            completions.extend(variables.map(|(name, detail)| Completion::new(CompletionKind::Variable, name, detail)));
            let components = self.list_names(&Namespace::Component).into_iter();
            completions
                .extend(components.map(|component| Completion { label: component.label + "_SECTION", ..component }));
        }
        Some(Candidates { completions, typed_length: mention.name.find(MARKER)? })
    }

    fn list_names(&self, namespace: &Namespace) -> Vec<Completion> {
        let complete_all =
            |kind, names: Vec<String>| names.into_iter().map(|name| Completion::new(kind, name, "")).collect();
        match namespace {
            Namespace::Attribute(path) => complete_all(CompletionKind::Key, self.list_attributes(path)),
            Namespace::Value(path) if path == "variant" => self.list_names(&Namespace::Variant),
            Namespace::Value(path) => complete_all(CompletionKind::Value, self.list_values(path).unwrap_or_default()),
            // The author has yet to type `in tools`.
            Namespace::Literal => self.list_names(&Namespace::Tool),
            _ => self.list_declared_names(|kind| kind.get_namespace() == *namespace),
        }
    }

    fn list_declared_names(&self, is_selected: impl Fn(DeclarationKind) -> bool) -> Vec<Completion> {
        let declarations = self.list_all_occurrences().filter_map(|(_, occurrence)| occurrence.declaration.as_ref());
        let completions = declarations.filter(|declaration| is_selected(declaration.kind)).map(|declaration| {
            let is_component = declaration.kind == DeclarationKind::Component;
            let label =
                if is_component { canonicalize_id(&declaration.spelling) } else { declaration.spelling.clone() };
            Completion::new(CompletionKind::Declared(declaration.kind), label, describe_declaration(declaration))
        });
        completions.collect()
    }

    fn list_attributes(&self, path: &str) -> Vec<String> {
        let split_words = |words: &str| words.split(' ').map(str::to_owned).collect();
        match path {
            "model" => {
                ModelObject::Model.list_attribute_names().into_iter().chain(["at_least"]).map(str::to_owned).collect()
            }
            "provider" => ModelObject::Provider.list_attribute_names().iter().map(ToString::to_string).collect(),
            "tools[]" => TOOL_ATTRIBUTES.iter().map(ToString::to_string).collect(),
            "tools[].parameters[]" => split_words("name required type instruction usage schema"),
            "loop" => split_words("index index0 revindex revindex0 first last length previtem nextitem"),
            "config" => {
                let documents = self.list_files().filter_map(|file| file.document.as_ref());
                documents.filter_map(|document| get_entry(document, "config")).flat_map(list_keys).collect()
            }
            _ => {
                let input = self.merge_declarations(&Symbol::new(Namespace::Variable, path.trim_end_matches("[]")));
                let map = input.as_ref().and_then(|keys| get_entry(keys, "fields").or(get_entry(keys, "default")));
                map.map(list_keys).unwrap_or_default()
            }
        }
    }

    fn list_values(&self, path: &str) -> Option<Vec<String>> {
        let values = if path.starts_with("model.") || path.starts_with("provider.") {
            // The rest of the pack may not load.
            let table = self.list_files().find(|file| file.path == "models.toml").map_or("", |file| &file.source.text);
            let pack = Pack::from_files([("prompts/main.md", ""), ("models.toml", table)]).ok()?;
            Vec::from_iter(list_choices(&pack.0, path)?)
        } else {
            let input = self.merge_declarations(&Symbol::new(Namespace::Variable, path.trim_end_matches("[]")))?;
            get_entry(&input, "choices")?.to_json().as_array()?.clone()
        };
        Some(values.iter().map(format_value).filter(|value| !value.is_empty()).collect())
    }
}

/// Lists the keys or keywords that the pack format allows at `scalar`. `siblings` are the keys beside it.
fn complete_by_schema(kind: FileKind, scalar: &Scalar, siblings: &[String]) -> Vec<Completion> {
    match (scalar.value, scalar.path) {
        (Some(_), [parent @ .., _]) => {
            let keys = list_schema_keys(kind, parent)
                .into_iter()
                .filter(|(key, _)| siblings.iter().all(|sibling| sibling != key));
            keys.map(|(key, description)| Completion::new(CompletionKind::Key, key, description)).collect()
        }
        _ => Vec::from_iter(
            list_schema_values(kind, scalar.path)
                .into_iter()
                .map(|value| Completion::new(CompletionKind::Value, value, "")),
        ),
    }
}
