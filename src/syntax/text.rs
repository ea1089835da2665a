//! A string from a file, with a mapping from its offsets to file offsets.

use std::borrow::Borrow;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::ops::Deref;
use std::sync::{Arc, OnceLock};

use serde::de::{self, Deserialize, DeserializeSeed, Deserializer, Visitor};

use super::context::get_node_position;
use crate::diagnostic::SourceFile;
use crate::{Code, Error, Span};

#[derive(Debug, Clone)]
pub(crate) struct Text(Arc<TextOrigin>);

#[derive(Debug)]
enum TextOrigin {
    /// A suffix of a file, verbatim.
    Suffix { file: Arc<SourceFile>, start: usize },
    /// A scalar of a document. Quoting, indentation and folding shift its offsets.
    Value { value: Box<str>, file: Arc<SourceFile>, start: usize, words: OnceLock<Vec<Word>> },
}

#[derive(Debug, Clone, Copy)]
struct Word {
    value_offset: usize,
    file_offset: usize,
}

impl Text {
    pub fn from_file_suffix(file: Arc<SourceFile>, start: usize) -> Self {
        Self(Arc::new(TextOrigin::Suffix { file, start }))
    }

    /// Creates the text of the scalar that is being deserialized.
    pub fn from_scalar<E: de::Error>(value: &str) -> Result<Self, E> {
        let (file, start) = get_node_position()?;
        Ok(Self(Arc::new(TextOrigin::Value { value: value.into(), file, start, words: OnceLock::new() })))
    }

    pub fn get_file(&self) -> &Arc<SourceFile> {
        match &*self.0 {
            TextOrigin::Suffix { file, .. } | TextOrigin::Value { file, .. } => file,
        }
    }

    /// Maps `offset` in this text to an offset in its file.
    pub fn get_file_offset(&self, offset: usize) -> usize {
        match &*self.0 {
            TextOrigin::Suffix { start, .. } => start + offset,
            TextOrigin::Value { value, file, start, words } => {
                let words = words.get_or_init(|| find_words(value, &file.text, *start));
                let word = words[words.partition_point(|word| word.value_offset <= offset) - 1];
                word.file_offset + offset - word.value_offset
            }
        }
    }

    pub fn get_span_at(&self, offset: usize) -> Span {
        self.get_file().get_span_at(self.get_file_offset(offset))
    }

    pub fn get_span(&self) -> Span {
        self.get_span_at(0)
    }

    pub fn make_error(&self, message: impl Into<String>) -> Error {
        Error::new(Code::InvalidPack, message).with_span(self.get_span())
    }

    /// Creates the error for this name, which is not among `known`.
    pub fn make_unknown_name_error<S: AsRef<str>>(&self, noun: &str, known: impl IntoIterator<Item = S>) -> Error {
        Error::from_unknown_name(Code::InvalidPack, noun, self, known).with_span(self.get_span())
    }
}

/// Locates each word of `value` in `file`, in order, from `start`. Words that contain escapes are skipped.
fn find_words(value: &str, file: &str, start: usize) -> Vec<Word> {
    const MAX_GAP: usize = 200;
    let mut words = vec![Word { value_offset: 0, file_offset: start }];
    let mut cursor = start;
    let mut value_offset = 0;
    let is_separator = |character: char| character.is_whitespace() || "\"'\\".contains(character);
    for segment in value.split_inclusive(is_separator) {
        let word = segment.trim_end_matches(is_separator);
        let window = &file.as_bytes()[cursor.min(file.len())..file.len().min(cursor + word.len() + MAX_GAP)];
        if !word.is_empty()
            && let Some(gap) = memchr::memmem::find(window, word.as_bytes())
        {
            words.push(Word { value_offset, file_offset: cursor + gap });
            cursor += gap + word.len();
        }
        value_offset += segment.len();
    }
    words
}

impl Deref for Text {
    type Target = str;

    fn deref(&self) -> &str {
        match &*self.0 {
            TextOrigin::Suffix { file, start } => &file.text[*start..],
            TextOrigin::Value { value, .. } => value,
        }
    }
}

impl AsRef<str> for Text {
    fn as_ref(&self) -> &str {
        self
    }
}

impl Borrow<str> for Text {
    fn borrow(&self) -> &str {
        self
    }
}

impl PartialEq for Text {
    fn eq(&self, other: &Self) -> bool {
        **self == **other
    }
}

impl Eq for Text {}

impl Hash for Text {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (**self).hash(state);
    }
}

impl fmt::Display for Text {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self)
    }
}

impl<'de> Deserialize<'de> for Text {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        TextSeed { is_duplicate: &|_| false }.deserialize(deserializer)
    }
}

/// Deserializes any scalar as its source text.
pub(super) struct TextSeed<'a> {
    /// Returns whether the text is a key that its map already has, which is an error.
    pub is_duplicate: &'a dyn Fn(&str) -> bool,
}

impl<'de> DeserializeSeed<'de> for TextSeed<'_> {
    type Value = Text;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<Text, D::Error> {
        deserializer.deserialize_str(self)
    }
}

impl Visitor<'_> for TextSeed<'_> {
    type Value = Text;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("text")
    }

    fn visit_str<E: de::Error>(self, value: &str) -> Result<Text, E> {
        if (self.is_duplicate)(value) {
            Err(E::custom(format!("duplicate key `{value}`")))
        } else {
            Text::from_scalar(value)
        }
    }

    fn visit_bool<E: de::Error>(self, value: bool) -> Result<Text, E> {
        self.visit_str(&value.to_string())
    }

    fn visit_i64<E: de::Error>(self, value: i64) -> Result<Text, E> {
        self.visit_str(&value.to_string())
    }

    fn visit_f64<E: de::Error>(self, value: f64) -> Result<Text, E> {
        self.visit_str(&format!("{value:?}"))
    }
}
