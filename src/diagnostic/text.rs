//! Prints a diagnostic for a terminal, through annotate-snippets.

use std::fmt;

use annotate_snippets::{Annotation, AnnotationKind, Group, Level, Renderer, Snippet, Title};

use super::{Diagnostic, Severity, Span};

impl Diagnostic {
    /// Formats the diagnostic with its source lines, with ANSI styles if `use_color`.
    pub fn to_text(&self, use_color: bool) -> String {
        self.to_text_with_notes(use_color, &[])
    }

    /// Like [`Self::to_text`], with a `= label: text` line for each of `notes`.
    pub(crate) fn to_text_with_notes(&self, use_color: bool, notes: &[(&str, &str)]) -> String {
        let level = match self.severity {
            Severity::Error => Level::ERROR,
            Severity::Warning => Level::WARNING,
            Severity::Note => Level::NOTE,
        };
        self.render_report(level.primary_title(&self.message).id(self.code.as_str()), use_color, notes)
    }

    fn render_report(&self, title: Title, use_color: bool, notes: &[(&str, &str)]) -> String {
        let primary = self.span.iter().map(make_snippet);
        let group = Group::with_title(title)
            .elements(primary)
            .elements(self.help.iter().map(|help| Level::HELP.message(help)))
            .elements(notes.iter().map(|&(label, text)| Level::NOTE.with_name(label).message(text)));
        if use_color { Renderer::styled() } else { Renderer::plain() }.render(&[group])
    }
}

impl fmt::Display for Diagnostic {
    /// Omits the `error[code]:` prefix, which the caller's own reporting supplies.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.render_report(Level::ERROR.no_name().primary_title(&self.message), false, &[]))
    }
}

/// The snippet holds only the first line of `span`, so its cost does not depend on the size of the file.
fn make_snippet(span: &Span) -> Snippet<'_, Annotation<'_>> {
    let line = span.get_source_line();
    let range = span.get_range();
    let line_start = span.get_file().get_line_range(span.get_line()).start;
    let start = (range.start - line_start).min(line.len());
    let end = (range.end - line_start).min(line.len());
    Snippet::source(line)
        .line_start(span.get_line())
        .path(span.get_path())
        .annotation(AnnotationKind::Primary.span(start..end))
}
