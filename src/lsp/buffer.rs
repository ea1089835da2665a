//! The text of an open document, and positions in UTF-16 code units.

use std::sync::Arc;

use lsp_types::{Position, TextDocumentContentChangeEvent};

use crate::diagnostic::SourceFile;

pub(super) struct Buffer {
    /// As the client spells it.
    pub uri: String,
    pub version: i64,
    /// The client's text, with `\n` as its line breaks. That changes no position.
    pub file: Arc<SourceFile>,
    pub uses_crlf: bool,
}

impl Buffer {
    pub fn new(uri: String, version: i64, text: &str) -> Self {
        Self { uri, version, file: SourceFile::new("", normalize_line_breaks(text)), uses_crlf: text.contains("\r\n") }
    }

    pub fn apply_change(&mut self, change: &TextDocumentContentChangeEvent) {
        let Some(range) = change.range else {
            *self = Self::new(std::mem::take(&mut self.uri), self.version, &change.text);
            return;
        };
        let start = get_offset(&self.file, range.start);
        let end = get_offset(&self.file, range.end).max(start);
        let mut text = self.file.text.to_string();
        text.replace_range(start..end, &normalize_line_breaks(&change.text));
        self.file = SourceFile::new("", text);
    }

    /// Returns the width of a byte order mark in `line`. The client counts it, and decoding removes it.
    pub fn get_bom_width(&self, line: u32) -> u32 {
        u32::from(line == 0 && self.file.text.starts_with('\u{feff}'))
    }
}

/// A position past the end of its line is that end, and one inside a surrogate pair is the start of the pair.
pub(super) fn get_offset(file: &SourceFile, position: Position) -> usize {
    let line = file.get_line_range((position.line as usize).saturating_add(1));
    let mut width = 0;
    let is_past_position = |character: char| {
        width += character.len_utf16();
        width > position.character as usize
    };
    file.text[line.clone()].find(is_past_position).map_or(line.end, |offset| line.start + offset)
}

pub(super) fn get_position(file: &SourceFile, offset: usize) -> Position {
    let line = file.get_line_number(offset);
    Position::new(line as u32 - 1, file.text[file.get_line_range(line).start..offset].encode_utf16().count() as u32)
}

fn normalize_line_breaks(text: &str) -> String {
    text.replace("\r\n", "\n").replace('\r', "\n")
}
