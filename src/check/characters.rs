//! `invisible-character`: characters that a model reads and a reviewer cannot see.

use foldhash::HashSet;

use super::Checker;
use crate::diagnostic::is_invisible;
use crate::pack::Snippet;
use crate::{Code, Error};

pub(super) fn check_characters(checker: &mut Checker) {
    let mut characters = Vec::new();
    for file in checker.pack.list_files() {
        characters.extend(find_invisible(&file.text).map(|(offset, character)| (file.get_span_at(offset), character)));
    }
    // A quoted value can also contain one as an escape.
    for Snippet { text, .. } in checker.snippets {
        characters.extend(find_invisible(text).map(|(offset, character)| (text.get_span_at(offset), character)));
    }
    let mut reported_lines = HashSet::default();
    for (span, character) in characters {
        if reported_lines.insert((span.get_path().to_owned(), span.get_line())) {
            let message = format!("invisible character U+{:04X}", u32::from(character));
            checker.report_error(Error::new(Code::InvisibleCharacter, message).with_span(span).with_help("delete it"));
        }
    }
}

/// Returns the invisible characters of `text`, except those that emoji and some scripts are written with.
fn find_invisible(text: &str) -> impl Iterator<Item = (usize, char)> {
    let is_printable_ascii = |character: char| matches!(character, ' '..='~' | '\n');
    text.char_indices().filter(move |&(offset, character)| {
        !is_printable_ascii(character) && is_invisible(character) && !is_part_of_glyph(text, offset, character)
    })
}

/// Returns whether `character`, at `offset` of `text`, is a joiner between letters or emoji, or a tag of a flag.
fn is_part_of_glyph(text: &str, offset: usize, character: char) -> bool {
    const BLACK_FLAG: char = '\u{1F3F4}';
    const MAX_FLAG_TAGS: usize = 7;
    let is_letter = |neighbor: Option<char>| neighbor.is_some_and(|other| !other.is_ascii() && !is_invisible(other));
    let mut preceding = text[..offset].chars().rev();
    match character {
        '\u{200C}' | '\u{200D}' => is_letter(preceding.next()) && is_letter(text[offset..].chars().nth(1)),
        '\u{E0020}'..='\u{E007F}' => {
            preceding.take(MAX_FLAG_TAGS).find(|&other| !is_invisible(other)) == Some(BLACK_FLAG)
        }
        _ => false,
    }
}
