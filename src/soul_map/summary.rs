//! Extracts a one-line summary from a declaration's doc comment.

use std::ops::Range;

use tree_sitter::Node;

use super::syntax::collapse_whitespace;

const MAX_SUMMARY_LENGTH: usize = 80;
/// The maximum size of the attributes and modifiers between a comment and its declaration.
const MAX_GAP_BYTES: usize = 300;
/// A word of this length that mixes letters and digits can be a credential.
const MIN_SECRET_LENGTH: usize = 7;
const CREDENTIAL_WORDS: [&str; 5] = ["password", "passphrase", "secret", "token", "key"];

/// The latest run of adjacent comments.
#[derive(Default)]
pub(super) struct DocComment {
    bytes: Range<usize>,
    first_line: usize,
}

impl DocComment {
    /// Extends the run with `comment`, or starts a new run. A comment that follows code on its line is ignored.
    pub fn append_comment(&mut self, source: &str, comment: Node) {
        let start = comment.start_byte();
        let position = comment.start_position();
        let text_before = source.get(start.saturating_sub(position.column)..start).unwrap_or_default();
        if !text_before.trim_start().is_empty() {
            return;
        }
        if !self.get_gap(source, start).is_some_and(|gap| gap.trim().is_empty()) {
            *self = Self { bytes: start..start, first_line: position.row };
        }
        self.bytes.end = start + source.get(comment.byte_range()).unwrap_or_default().trim_end().len();
    }

    /// Returns the first line of `declaration` including its doc comment, and the comment, which can be empty.
    pub fn attach_to<'a>(self, source: &'a str, declaration: Node) -> (usize, &'a str) {
        match self.get_gap(source, declaration.start_byte()) {
            Some(gap) if !gap.contains([';', '}']) => (self.first_line, &source[self.bytes]),
            _ => (declaration.start_position().row, ""),
        }
    }

    /// Returns the text between the run and `offset`, unless it is long or contains a blank line.
    fn get_gap<'a>(&self, source: &'a str, offset: usize) -> Option<&'a str> {
        let gap = source.get(self.bytes.end..offset)?;
        (!self.bytes.is_empty() && gap.len() <= MAX_GAP_BYTES && !gap.contains("\n\n")).then_some(gap)
    }
}

/// Returns the docstring of a Python `declaration`, without its quotes, or empty text.
pub(super) fn extract_docstring<'a>(source: &'a str, declaration: Node) -> &'a str {
    let find_content = || {
        let string = declaration.child_by_field_name("body")?.named_child(0)?.named_child(0)?;
        let is_docstring = string.kind() == "string" && string.parent()?.kind() == "expression_statement";
        let content = string.named_child(1)?;
        if is_docstring && content.kind() == "string_content" { source.get(content.byte_range()) } else { None }
    };
    find_content().unwrap_or_default()
}

/// Returns the first sentence of `comment`, or empty text if it is not prose or can contain a credential.
pub(super) fn summarize_comment(comment: &str) -> String {
    let is_decoration = |c: char| c.is_whitespace() || "/*#-=".contains(c);
    let lines = comment.lines().map(|line| line.trim_matches(is_decoration));
    let lines = lines.map(|line| line.trim_start_matches("<summary>").trim_end_matches("</summary>").trim());
    let paragraph =
        lines.skip_while(|line| line.is_empty()).take_while(|line| !line.is_empty() && !line.starts_with('@'));
    let paragraph = collapse_whitespace(&paragraph.take(3).collect::<Vec<_>>().join(" "));
    let sentence = paragraph.split(". ").next().unwrap_or_default().trim_end_matches('.');
    let is_prose = sentence.starts_with(char::is_alphabetic) && !sentence.starts_with("Copyright");
    if !is_prose || may_contain_secret(sentence) {
        return String::new();
    }
    match sentence.char_indices().nth(MAX_SUMMARY_LENGTH) {
        Some((end, _)) => format!("{} ...", &sentence[..sentence[..end].rfind(' ').unwrap_or(end)]),
        None => sentence.to_owned(),
    }
}

fn may_contain_secret(sentence: &str) -> bool {
    let is_opaque = |word: &str| {
        word.len() >= MIN_SECRET_LENGTH
            && word.contains(|c: char| c.is_ascii_digit())
            && word.contains(char::is_alphabetic)
    };
    let lowercase = sentence.to_lowercase();
    let states_value = |(start, word): (usize, &str)| {
        let rest = &lowercase[start + word.len()..];
        rest.contains([':', '\'', '`']) || rest.contains(" is ") || rest.contains(" to ") && word.starts_with("pass")
    };
    sentence.contains(['=', '"'])
        || sentence.contains("://")
        || sentence.split(' ').any(is_opaque)
        || CREDENTIAL_WORDS.iter().any(|word| lowercase.match_indices(word).any(states_value))
}
