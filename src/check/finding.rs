//! A finding, and its text, JSON and GitHub formats.

use std::fmt::Write;
use std::sync::Arc;

use serde::ser::{Serialize, Serializer};

use crate::analysis::{OccurrenceScope, format_build_command};
use crate::source::join_path;
use crate::{Code, Diagnostic, Error, Pack, Severity, Span};

/// A bug in a pack.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Finding {
    /// Its code, message, span and help.
    pub diagnostic: Diagnostic,
    /// The prompts that have it; empty for a bug of the pack as a whole.
    pub prompts: Vec<Arc<str>>,
    /// The variants that have it; empty for a bug of the pack as a whole.
    pub variants: Vec<Arc<str>>,
    /// When they have it; empty if always.
    pub condition: String,
    /// The flags of a `promptc build` that shows it, if one does.
    pub flags: Option<Vec<String>>,
}

impl Finding {
    pub(super) fn new(diagnostic: Diagnostic, scope: &OccurrenceScope, flags: Option<Vec<String>>) -> Self {
        Self {
            diagnostic,
            prompts: scope.prompts.clone(),
            variants: scope.variants.clone(),
            condition: scope.condition.clone(),
            flags,
        }
    }

    /// Converts each diagnostic of an error that keeps the pack from loading.
    pub fn from_error(error: &Error) -> Vec<Self> {
        error.get_diagnostics().iter().cloned().map(Self::from).collect()
    }

    /// Returns the shell command that shows the finding.
    pub fn format_command(&self) -> Option<String> {
        self.flags.as_deref().map(format_build_command)
    }

    /// Formats the finding with its source line, with ANSI styles if `use_color`.
    pub fn to_text(&self, use_color: bool) -> String {
        let notes = self.list_notes();
        let notes: Vec<_> = notes.iter().map(|(label, text)| (*label, text.as_str())).collect();
        self.diagnostic.to_text_with_notes(use_color, &notes)
    }

    /// Formats a GitHub Actions annotation. `directory` leads from the repository's root to the pack, and ends in `/`.
    pub fn to_github(&self, directory: &str) -> String {
        let escape_data = |text: &str| text.replace('%', "%25").replace('\r', "%0D").replace('\n', "%0A");
        let Diagnostic { code, span, .. } = &self.diagnostic;
        let mut line = String::from("::error ");
        if let Some(span) = span {
            let path =
                join_path(directory, span.get_path()).unwrap_or_else(|| format!("{directory}{}", span.get_path()));
            let path = escape_data(&path).replace(':', "%3A").replace(',', "%2C");
            let _ = write!(line, "file={path},line={},col={},", span.get_line(), span.get_column());
        }
        format!("{line}title={code}::{}", escape_data(&self.format_message()))
    }

    /// Formats the message, with a line for the help and for each note.
    pub(crate) fn format_message(&self) -> String {
        let notes = self.diagnostic.help.iter().map(|help| ("help", help.clone())).chain(self.list_notes());
        notes.fold(self.diagnostic.message.clone(), |text, (label, note)| format!("{text}\n{label}: {note}"))
    }

    fn list_notes(&self) -> Vec<(&'static str, String)> {
        let is_main_only = self.prompts.iter().all(|prompt| &**prompt == Pack::MAIN_PROMPT);
        let prompts = if is_main_only { String::new() } else { self.prompts.join(", ") };
        let notes = [
            ("prompts", prompts),
            ("variants", self.variants.join(", ")),
            ("when", self.condition.clone()),
            ("see", self.format_command().unwrap_or_default()),
        ];
        notes.into_iter().filter(|(_, text)| !text.is_empty()).collect()
    }
}

impl From<Diagnostic> for Finding {
    /// Converts an error that keeps the pack from loading.
    fn from(diagnostic: Diagnostic) -> Self {
        Self::new(diagnostic, &OccurrenceScope::default(), None)
    }
}

impl Serialize for Finding {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        #[derive(serde::Serialize)]
        struct Record<'a> {
            code: Code,
            severity: Severity,
            message: &'a str,
            #[serde(flatten)]
            span: &'a Option<Span>,
            prompts: &'a [Arc<str>],
            variants: &'a [Arc<str>],
            condition: &'a str,
            hint: &'a str,
            command: Option<String>,
            example: &'a Option<Vec<String>>,
        }

        let Self {
            diagnostic: Diagnostic { code, severity, message, span, help, .. },
            prompts,
            variants,
            condition,
            flags,
        } = self;
        Record {
            code: *code,
            severity: *severity,
            message,
            span,
            prompts,
            variants,
            condition,
            hint: help.as_deref().unwrap_or_default(),
            command: self.format_command(),
            example: flags,
        }
        .serialize(serializer)
    }
}
