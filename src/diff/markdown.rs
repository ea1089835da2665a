//! Formats a diff for a pull request comment.

use std::fmt::Write;

use super::{Diff, TokenChange};

impl Diff {
    /// Formats the report as GitHub Markdown. All text from the pack is inside code, so none of it becomes markup.
    pub fn to_markdown(&self) -> String {
        let mut text = format!("### Prompt changes\n\n{}.\n", self.format_headline());
        for entry in self.list_entries() {
            let _ = writeln!(text, "\n#### {}: {}", format_inline_code(&entry.location), entry.state);
            for change in entry.changes {
                let _ = writeln!(text, "\n**{}**\n", format_inline_code(&change.subject));
                for line in self.list_scope_lines(change) {
                    let _ = writeln!(text, "- {}", format_inline_code(&line));
                }
                text += &format_code_block("diff", change.list_marked_lines(false));
                text += &format_code_block("sh", change.format_command());
            }
        }
        if let Some(line) = self.format_equivalent_edits() {
            let _ = writeln!(text, "\n{}", format_inline_code(&line));
        }
        if !self.tokens.is_empty() {
            let _ = writeln!(text, "\n{}:\n", TokenChange::format_caption());
            text.push_str("| variant | before | after | change |\n|---|--:|--:|--:|\n");
        }
        for (label, cells) in self.list_token_rows() {
            let _ = writeln!(text, "| {} | {} |", format_inline_code(&label).replace('|', "\\|"), cells.join(" | "));
        }
        text
    }
}

fn format_code_block(language: &str, lines: impl IntoIterator<Item = String>) -> String {
    let lines: String = lines.into_iter().map(|line| line + "\n").collect();
    let fence = make_fence(&lines, 3);
    if lines.is_empty() { lines } else { format!("\n{fence}{language}\n{lines}{fence}\n") }
}

fn format_inline_code(text: &str) -> String {
    let fence = make_fence(text, 1);
    let padding = if text.contains('`') { " " } else { "" };
    format!("{fence}{padding}{}{padding}{fence}", text.replace(['\n', '\r'], " "))
}

/// Returns at least `min_length` backticks, and more than `text` has in a row.
fn make_fence(text: &str, min_length: usize) -> String {
    "`".repeat(text.split(|c| c != '`').map(|run| run.len() + 1).fold(min_length, usize::max))
}
