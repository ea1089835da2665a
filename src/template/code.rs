//! Templates and expressions. Each is compiled on first use.

use std::borrow::Cow;
use std::hash::{Hash, Hasher};
use std::ops::{Deref, Range};
use std::sync::{Arc, OnceLock};

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Deserializer};

use super::tags::LineEdges;
use crate::Span;
use crate::syntax::Text;

/// A range of a [`Text`] that may contain tags.
#[derive(Debug, Clone)]
pub(crate) struct Template(Arc<Slice>);

#[derive(Debug)]
struct Slice {
    whole: Text,
    range: Range<usize>,
    is_plain: bool,
    /// Its name in the pack's engine.
    name: OnceLock<String>,
}

impl Template {
    pub fn new(text: Text) -> Self {
        let range = 0..text.len();
        Self::from_range(text, range)
    }

    pub fn from_range(whole: Text, range: Range<usize>) -> Self {
        let bytes = whole[range.clone()].as_bytes();
        let is_plain =
            !memchr::memchr_iter(b'{', bytes).any(|offset| matches!(bytes.get(offset + 1), Some(b'{' | b'%' | b'#')));
        Self(Arc::new(Slice { whole, range, is_plain, name: OnceLock::new() }))
    }

    /// Returns whether it has no tags, in which case it renders as itself.
    pub fn is_plain(&self) -> bool {
        self.0.is_plain
    }

    /// Returns the string or file body that contains this range.
    pub fn get_text(&self) -> &Text {
        &self.0.whole
    }

    pub fn get_file_offset(&self, offset: usize) -> usize {
        self.0.whole.get_file_offset(self.0.range.start + offset)
    }

    pub fn get_span_at(&self, offset: usize) -> Span {
        self.0.whole.get_span_at(self.0.range.start + offset)
    }

    pub(super) fn get_engine_name(&self) -> &OnceLock<String> {
        &self.0.name
    }

    /// Returns the offset of this range in [`Self::get_text`].
    pub fn get_start(&self) -> usize {
        self.0.range.start
    }

    pub fn get_key(&self) -> TemplateKey {
        TemplateKey { text: self.0.whole.clone(), range: self.0.range.clone() }
    }

    pub(super) fn get_line_edges(&self) -> LineEdges {
        let Slice { whole, range, .. } = &*self.0;
        LineEdges {
            starts_line: range.start == 0 || whole[..range.start].ends_with('\n'),
            ends_line: range.end == whole.len(),
        }
    }
}

/// Identifies a range of one occurrence of a text in a pack. Equal text elsewhere has another key.
#[derive(Debug, Clone)]
pub(crate) struct TemplateKey {
    text: Text,
    range: Range<usize>,
}

impl TemplateKey {
    pub fn from_text(text: &Text) -> Self {
        Self { text: text.clone(), range: 0..text.len() }
    }
}

impl PartialEq for TemplateKey {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq::<str>(&*self.text, &*other.text) && self.range == other.range
    }
}

impl Eq for TemplateKey {}

impl Hash for TemplateKey {
    fn hash<H: Hasher>(&self, state: &mut H) {
        std::ptr::hash::<str, _>(&*self.text, state);
        self.range.hash(state);
    }
}

impl Deref for Template {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0.whole[self.0.range.clone()]
    }
}

/// A `match`, a `when`, a `[define]` or a `require`.
#[derive(Debug, Clone)]
pub(crate) struct Expression {
    pub text: Text,
    pub(super) compiled: Arc<OnceLock<minijinja::Expression<'static, 'static>>>,
}

impl AsRef<str> for Expression {
    fn as_ref(&self) -> &str {
        &self.text
    }
}

impl<'de> Deserialize<'de> for Template {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Text::deserialize(deserializer).map(Self::new)
    }
}

impl<'de> Deserialize<'de> for Expression {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Text::deserialize(deserializer).map(|text| Self { text, compiled: Arc::default() })
    }
}

macro_rules! impl_scalar_schema {
    ($($name:ident),+) => {$(
        impl JsonSchema for $name {
            fn inline_schema() -> bool {
                true
            }

            fn schema_name() -> Cow<'static, str> {
                stringify!($name).into()
            }

            fn json_schema(_: &mut SchemaGenerator) -> Schema {
                json_schema!({"type": ["string", "number", "boolean"]})
            }
        }
    )+};
}

impl_scalar_schema!(Text, Template, Expression);
