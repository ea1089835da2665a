//! The result of a diff.

use std::fmt;
use std::sync::Arc;

use serde::Serialize;

use crate::Pack;
use crate::analysis::format_build_command;
use crate::tokenizer::ESTIMATE_NOTE;

/// How two packs, or two prompts, differ.
#[derive(Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Diff {
    /// The files that differ.
    pub files: Vec<String>,
    /// Each run of edited lines, with its state.
    pub edits: Vec<Edit>,
    /// The effects of the edits that are not equivalent.
    pub changes: Vec<Change>,
    /// Every variant of the new pack.
    pub variants: Vec<Arc<str>>,
    /// The size of each prompt that changes.
    pub tokens: Vec<TokenChange>,
    /// For two prompts: the unified diff of their text.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub patch: Option<String>,
}

/// A run of adjacent edited lines, or an added or deleted file.
#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct Edit {
    /// The file's path.
    pub file: String,
    /// The first edited line, in the new version of the file.
    pub line: usize,
    /// What the edit does to the builds.
    pub state: EditState,
    /// The index of another edit that this one only works together with, and that lists the changes of both.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub part_of: Option<usize>,
}

/// What an [`Edit`] does to the builds.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum EditState {
    /// Two real builds differ.
    Changed,
    /// The compiled forms differ, and no build that differs was found.
    Unproven,
    /// The compiled forms are equal for every model and every input value.
    Equivalent,
}

/// One effect of an edit, wherever it appears.
#[derive(Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Change {
    /// The index of the edit that causes it; `None` when two prompts are compared.
    pub edit: Option<usize>,
    /// What kind of output changes.
    pub kind: ChangeKind,
    /// What changes, such as `section RULES` or `tool write_to_file is no longer offered`.
    pub subject: String,
    /// The file of the edit.
    pub file: Option<String>,
    /// The line of the edit.
    pub line: Option<usize>,
    /// The prompts whose output changes.
    pub prompts: Vec<Arc<str>>,
    /// The variants whose output changes.
    pub variants: Vec<Arc<str>>,
    /// The variants that override the edited component, and so do not change.
    #[serde(rename = "shielded")]
    pub overridden: Vec<Arc<str>>,
    /// When it appears in those variants, such as `browser and mode = plan`; empty if always.
    pub condition: String,
    /// The witness: the flags of a `promptc build` whose output differs. Empty if the change is unproven.
    pub example: Vec<String>,
    /// The standard input of the witness, if it has `--conversation -`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stdin: Option<String>,
    /// For a routing change: how the rerouted model's prompt differs, in one line.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub summary: Option<String>,
    /// The removed lines.
    pub removed: Vec<String>,
    /// The added lines.
    pub added: Vec<String>,
    /// The lines side by side, with context and with the changed words marked.
    pub rows: Vec<Row>,
}

/// The kind of output that a [`Change`] affects.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum ChangeKind {
    /// A model gets another variant, family, provider or API format.
    Routing,
    /// An input's declaration, or a preset.
    Input,
    /// The order of sections, tools or messages, or their separator.
    Layout,
    /// Text of the system prompt.
    #[default]
    Text,
    /// Whether a tool is enabled, its description or its schema.
    Tool,
    /// A message.
    Message,
    /// A request option, an output schema, a cache breakpoint or a placeholder.
    Request,
    /// A possible difference that has no witness. Its lines are those of the source.
    Unproven,
}

/// An old line beside a new one. Either may be missing; in a line of context they are equal.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize)]
#[non_exhaustive]
pub struct Row {
    /// The old line.
    pub old: Option<Vec<LineSegment>>,
    /// The new line.
    pub new: Option<Vec<LineSegment>>,
}

/// A range of a line.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize)]
#[non_exhaustive]
pub struct LineSegment {
    /// Its text.
    pub text: String,
    /// Whether the other side lacks it.
    pub changed: bool,
}

/// The token count of the system prompt, tools and messages of one witness.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct TokenChange {
    /// The prompt's name.
    pub prompt: Arc<str>,
    /// The variant in the new pack.
    pub variant: Arc<str>,
    /// The variant in the old pack, if the model is rerouted.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub old_variant: Option<Arc<str>>,
    /// o200k tokens before; `None` if the old pack does not build.
    pub before: Option<usize>,
    /// o200k tokens after.
    pub after: usize,
    /// The flags of the `promptc build` that was counted.
    pub example: Vec<String>,
}

/// The changes of one edit, as every format prints them.
pub(super) struct Entry<'a> {
    /// `file:line` of the edit, and of those that are a part of it.
    pub location: String,
    pub state: EditState,
    pub changes: &'a [Change],
}

impl Diff {
    /// Returns whether any build differs or may differ.
    pub fn has_differences(&self) -> bool {
        !self.changes.is_empty()
    }

    /// Returns the label and the cells of each row of the token summary. A prompt other than `main` has one row if its
    /// counts are the same in all variants.
    pub(super) fn list_token_rows(&self) -> Vec<(String, [String; 3])> {
        let list_rows = |changes: &[TokenChange]| {
            let first = &changes[0];
            let is_alike = |other: &TokenChange| {
                other.before == first.before && other.after == first.after && other.old_variant.is_none()
            };
            match changes.len() {
                count @ 2.. if &*first.prompt != Pack::MAIN_PROMPT && changes.iter().all(is_alike) => {
                    vec![(format!("{}: {count} variants", first.prompt), first.format_cells())]
                }
                _ => changes.iter().map(|change| (change.format_label(), change.format_cells())).collect(),
            }
        };
        self.tokens.chunk_by(|left, right| left.prompt == right.prompt).flat_map(list_rows).collect()
    }

    pub(super) fn list_entries(&self) -> impl Iterator<Item = Entry<'_>> {
        let mut parts = foldhash::HashMap::<usize, Vec<&Edit>>::default();
        for edit in &self.edits {
            if let Some(index) = edit.part_of {
                parts.entry(index).or_default().push(edit);
            }
        }
        self.changes.chunk_by(|left, right| left.edit == right.edit).map(move |changes| {
            let mut edits = Vec::new();
            if let Some(index) = changes[0].edit {
                edits.extend(self.edits.get(index));
                edits.extend(parts.remove(&index).unwrap_or_default());
            }
            let state = edits.first().map_or(EditState::Changed, |edit| edit.state);
            let locations = edits.into_iter().map(Edit::format_location);
            Entry { location: Vec::from_iter(locations).join(", "), state, changes }
        })
    }

    pub(super) fn format_headline(&self) -> String {
        let variants = foldhash::HashSet::from_iter(self.changes.iter().flat_map(|change| &change.variants));
        match (self.changes.len(), variants.len()) {
            (0, _) => "No change to any prompt".to_owned(),
            (change_count, 0) => format_count(change_count, "change"),
            (change_count, variant_count) => {
                format!("{} in {}", format_count(change_count, "change"), format_count(variant_count, "variant"))
            }
        }
    }

    /// Returns the sentence that lists the equivalent edits; `None` if there are none.
    pub fn format_equivalent_edits(&self) -> Option<String> {
        let locations = Vec::from_iter(
            self.edits.iter().filter(|edit| edit.state == EditState::Equivalent).map(Edit::format_location),
        );
        (!locations.is_empty()).then(|| format!("Proved equivalent: {}", locations.join(", ")))
    }

    /// Returns the lines that say where and when `change` appears.
    pub(super) fn list_scope_lines(&self, change: &Change) -> Vec<String> {
        let variants = match change.variants.len() {
            _ if change.kind == ChangeKind::Routing && change.summary.is_some() => None,
            0 => None,
            count if count > 1 && count == self.variants.len() => Some(format!("in all {count} variants")),
            _ => Some(format!("in {}", change.variants.join(", "))),
        };
        let overridden =
            (!change.overridden.is_empty()).then(|| format!("overridden in {}", change.overridden.join(", ")));
        let prompts = change
            .prompts
            .iter()
            .any(|prompt| &**prompt != "main")
            .then(|| format!("prompt {}", change.prompts.join(", ")));
        let reach = Vec::from_iter([prompts, variants, overridden].into_iter().flatten()).join("; ");
        let condition = (!change.condition.is_empty()).then(|| format!("when {}", change.condition));
        [Some(reach).filter(|reach| !reach.is_empty()), condition, change.summary.clone()]
            .into_iter()
            .flatten()
            .collect()
    }
}

impl Edit {
    fn format_location(&self) -> String {
        format!("{}:{}", self.file, self.line)
    }
}

impl fmt::Display for EditState {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

impl Change {
    pub(super) fn with_rows(self, rows: Vec<Row>) -> Self {
        let list_lines = |get_side: fn(&Row) -> &Option<Vec<LineSegment>>| {
            let changed = rows.iter().filter(|row| !row.is_context()).filter_map(|row| get_side(row).as_ref());
            changed.map(|line| line.iter().map(|piece| piece.text.as_str()).collect()).collect()
        };
        Self { removed: list_lines(|row| &row.old), added: list_lines(|row| &row.new), rows, ..self }
    }

    /// Returns the shell command of the witness.
    pub fn format_command(&self) -> Option<String> {
        if self.example.is_empty() {
            return None;
        }
        let command = format_build_command(&self.example);
        Some(match &self.stdin {
            Some(stdin) => format!("echo '{stdin}' | {command}"),
            None => command,
        })
    }

    /// Returns the rows to print. Those of a rerouting only repeat its subject.
    pub(super) fn get_printed_rows(&self) -> &[Row] {
        if self.summary.is_some() { &[] } else { &self.rows }
    }
}

impl TokenChange {
    pub(super) fn format_caption() -> String {
        format!("Token count of each witness ({ESTIMATE_NOTE})")
    }

    fn format_label(&self) -> String {
        let prompt = if &*self.prompt == "main" { String::new() } else { format!("{}: ", self.prompt) };
        format!(
            "{prompt}{}{}",
            self.old_variant.as_ref().map(|old| format!("{old} => ")).unwrap_or_default(),
            self.variant
        )
    }

    /// Returns the counts before and after, and their difference.
    fn format_cells(&self) -> [String; 3] {
        let before = self.before.map_or_else(|| "-".to_owned(), |before| before.to_string());
        [before, self.after.to_string(), format!("{:+}", self.after as i64 - self.before.unwrap_or(0) as i64)]
    }
}

pub(super) fn format_count(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
