//! Formats a diff for a terminal or a hook's log.

use std::fmt::Write;

use anstyle::{AnsiColor, Style};

use super::lines::escape_invisible;
use super::{Change, Diff, LineSegment, TokenChange};

/// A longer token table is printed in two columns.
const MAX_SINGLE_COLUMN_ROWS: usize = 6;

impl Diff {
    /// Formats the report as text. Without `use_color`, changed words are marked `[-so-]` and `{+so+}`.
    pub fn to_text(&self, use_color: bool) -> String {
        let bold = if use_color { Style::new().bold() } else { Style::new() };
        let dim = if use_color { Style::new().dimmed() } else { Style::new() };
        let mut text = String::new();
        for entry in self.list_entries() {
            let _ = writeln!(text, "{bold}{}{bold:#}  {}", escape_controls(&entry.location), entry.state);
            for change in entry.changes {
                let _ = writeln!(text, "  {bold}{}{bold:#}", escape_controls(&change.subject));
                for line in self.list_scope_lines(change) {
                    let _ = writeln!(text, "    {}", escape_controls(&line));
                }
                for line in change.list_marked_lines(use_color) {
                    let _ = writeln!(text, "    {line}");
                }
                if let Some(command) = change.format_command() {
                    let _ = writeln!(text, "    {dim}$ {}{dim:#}", escape_controls(&command));
                }
            }
            text.push('\n');
        }
        if let Some(line) = self.format_equivalent_edits() {
            let _ = writeln!(text, "{}", escape_controls(&line));
        }
        let _ = writeln!(text, "{bold}{}.{bold:#}", self.format_headline());
        if !self.tokens.is_empty() {
            let _ = writeln!(text, "{}:", TokenChange::format_caption());
        }
        let rows = self.list_token_rows();
        let width = rows.iter().map(|(label, _)| label.chars().count()).max().unwrap_or(0);
        for line in rows.chunks(if rows.len() > MAX_SINGLE_COLUMN_ROWS { 2 } else { 1 }) {
            let cells = line.iter().map(|(label, [before, after, difference])| {
                format!("  {:width$} {before:>6} -> {after:>6} {difference:>6}", escape_controls(label))
            });
            let _ = writeln!(text, "{}", Vec::from_iter(cells).join("  "));
        }
        text
    }
}

impl Change {
    /// Returns the lines, each after `-`, `+` or a space.
    pub(super) fn list_marked_lines(&self, use_color: bool) -> impl Iterator<Item = String> {
        let mark =
            move |line: &Option<Vec<LineSegment>>, sign| line.as_ref().map(|line| mark_line(line, sign, use_color));
        let rows = self.get_printed_rows().iter();
        rows.flat_map(move |row| {
            if row.is_context() { [mark(&row.new, ' '), None] } else { [mark(&row.old, '-'), mark(&row.new, '+')] }
        })
        .flatten()
    }
}

fn mark_line(line: &[LineSegment], sign: char, use_color: bool) -> String {
    let (base, open, close) = match sign {
        '-' => (AnsiColor::Red.on_default(), "[-", "-]"),
        '+' => (AnsiColor::Green.on_default(), "{+", "+}"),
        _ => (Style::new().dimmed(), "", ""),
    };
    let is_partly_changed = line.iter().any(|piece| !piece.changed);
    let pieces = escape_invisible(line).map(|(text, changed)| match (use_color, changed && is_partly_changed) {
        (true, true) => format!("{0}{text}{0:#}", base.invert()),
        (true, false) => format!("{base}{text}{base:#}"),
        (false, true) => format!("{open}{text}{close}"),
        (false, false) => text,
    });
    let sign = if use_color { format!("{base}{sign}{base:#}") } else { sign.to_string() };
    format!("{sign} {}", pieces.collect::<String>())
}

/// Keeps text from the pack from controlling the terminal. A line break stays, since a quoted argument may have one.
fn escape_controls(text: &str) -> String {
    text.replace(|c: char| c.is_control() && c != '\n' && c != '\t', "\u{fffd}")
}
