//! Deserializes a [`Node`], to obtain the offset of each string and errors as data.

use std::fmt;
use std::rc::Rc;

use serde::de::value::{SeqDeserializer, StrDeserializer};
use serde::de::{self, DeserializeSeed, Deserializer, IntoDeserializer, MapAccess, Unexpected, Visitor};

use super::context::enter_node;
use super::tree::{Entry, Literal, Node, NodeValue};
use crate::{Code, Error};

pub(super) const QUOTING_HELP: &str =
    "in YAML, put quotes around a value that contains `: ` or starts with `{{`, `{%` or another symbol";

pub(super) struct NodeError {
    pub error: Error,
    pub offset: Option<usize>,
    /// The key of the innermost map entry that contains the error.
    pub key: Option<Rc<Node>>,
    pub kind: NodeErrorKind,
}

#[derive(PartialEq)]
pub(super) enum NodeErrorKind {
    UnknownKey(String),
    DuplicateKey,
    InvalidValue,
    /// It may follow from an entry that was skipped, or recur without end, so it ends the search for errors.
    Other,
}

impl NodeError {
    fn new(kind: NodeErrorKind, error: Error) -> Self {
        Self { error, offset: None, key: None, kind }
    }

    fn with_offset(mut self, node: &Node) -> Self {
        self.offset.get_or_insert(node.offset);
        self
    }
}

impl de::Error for NodeError {
    fn custom<T: fmt::Display>(message: T) -> Self {
        Self::new(NodeErrorKind::Other, Error::new(Code::InvalidFile, message.to_string()))
    }

    fn invalid_type(actual: Unexpected, expected: &dyn de::Expected) -> Self {
        let (actual, help) = match actual {
            Unexpected::Map => ("a map".to_owned(), QUOTING_HELP),
            Unexpected::Seq => ("a list".to_owned(), ""),
            Unexpected::Unit => ("no value".to_owned(), ""),
            other => (format!("{:.80}", other.to_string()), ""),
        };
        let error = Error::new(Code::InvalidFile, format!("expected {expected}, found {actual}"));
        Self::new(NodeErrorKind::InvalidValue, error.with_help(help))
    }

    fn unknown_variant(name: &str, known: &'static [&'static str]) -> Self {
        Self::new(NodeErrorKind::InvalidValue, Error::from_unknown_name(Code::InvalidFile, "value", name, known))
    }

    fn unknown_field(name: &str, known: &'static [&'static str]) -> Self {
        Self::new(
            NodeErrorKind::UnknownKey(name.to_owned()),
            Error::from_unknown_name(Code::InvalidFile, "key", name, known),
        )
    }

    fn missing_field(name: &'static str) -> Self {
        Self::custom(format_args!("missing key `{name}`"))
    }

    fn duplicate_field(name: &'static str) -> Self {
        Self::new(NodeErrorKind::DuplicateKey, Error::new(Code::InvalidFile, format!("duplicate key `{name}`")))
    }
}

impl fmt::Debug for NodeError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(&self.error, f)
    }
}

impl fmt::Display for NodeError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.error.message)
    }
}

impl std::error::Error for NodeError {}

impl Node {
    /// Passes the value to `visitor` by its own type, whatever its tag.
    fn visit_value<'de, V: Visitor<'de>>(&self, visitor: V) -> Result<V::Value, NodeError> {
        let result = self.enter().and_then(|()| match &self.value {
            NodeValue::String(text) => visitor.visit_str(text),
            NodeValue::Literal { value, .. } => visit_literal(*value, visitor),
            NodeValue::List(items) => visitor.visit_seq(SeqDeserializer::new(items.iter().map(|item| &**item))),
            NodeValue::Map(entries) => {
                let mut access = Entries { remaining: entries.iter(), current: None };
                visitor.visit_map(&mut access).map_err(|error| match access.current {
                    Some(Entry { key, .. }) if error.kind == NodeErrorKind::DuplicateKey => {
                        locate_in_entry(error, key, key)
                    }
                    _ => error,
                })
            }
        });
        result.map_err(|error| error.with_offset(self))
    }

    /// Passes a literal to a `visitor` that expects a string or a collection, and may convert it.
    fn visit_unexpected_literal<'de, V: Visitor<'de>>(
        &self,
        value: Literal,
        visitor: V,
    ) -> Result<V::Value, NodeError> {
        self.enter()?;
        let result = visit_literal::<V, serde_json::Error>(value, visitor);
        result.map_err(|error| <NodeError as de::Error>::custom(error).with_offset(self))
    }

    fn enter(&self) -> Result<(), NodeError> {
        enter_node(self.offset, self.get_text().map_or(0, str::len))
    }
}

fn visit_literal<'de, V: Visitor<'de>, E: de::Error>(literal: Literal, visitor: V) -> Result<V::Value, E> {
    match literal {
        Literal::Null => visitor.visit_unit(),
        Literal::Bool(value) => visitor.visit_bool(value),
        Literal::Signed(value) => visitor.visit_i64(value),
        Literal::Unsigned(value) => visitor.visit_u64(value),
        Literal::Float(value) => visitor.visit_f64(value),
    }
}

impl<'de> Deserializer<'de> for &Node {
    type Error = NodeError;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, NodeError> {
        let Some(tag) = &self.unsupported_tag else { return self.visit_value(visitor) };
        let error = Error::new(Code::InvalidFile, format!("the YAML tag `{tag}` is not supported for this value"));
        Err(NodeError::new(NodeErrorKind::InvalidValue, error.with_help(QUOTING_HELP)).with_offset(self))
    }

    fn deserialize_str<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, NodeError> {
        match (self.get_text(), &self.value) {
            (Some(text), _) => {
                self.enter().and_then(|()| visitor.visit_str(text)).map_err(|error| error.with_offset(self))
            }
            (None, NodeValue::Literal { value, .. }) => self.visit_unexpected_literal(*value, visitor),
            (None, _) => self.visit_value(visitor),
        }
    }

    fn deserialize_string<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, NodeError> {
        self.deserialize_str(visitor)
    }

    fn deserialize_identifier<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, NodeError> {
        self.deserialize_str(visitor)
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, NodeError> {
        if self.is_null() { visitor.visit_none() } else { visitor.visit_some(self) }
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, NodeError> {
        match &self.value {
            _ if self.is_omitted() => visitor.visit_seq(SeqDeserializer::new(std::iter::empty::<&Node>())),
            NodeValue::Literal { value: Literal::Null, .. } => self.visit_unexpected_literal(Literal::Null, visitor),
            _ => self.visit_value(visitor),
        }
    }

    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, NodeError> {
        let actual = match &self.value {
            _ if self.is_omitted() => return visitor.visit_map(Entries { remaining: [].iter(), current: None }),
            NodeValue::Map(_) => return self.visit_value(visitor),
            NodeValue::Literal { value: Literal::Null, .. } => {
                return self.visit_unexpected_literal(Literal::Null, visitor);
            }
            NodeValue::List(_) => return Err(de::Error::invalid_type(Unexpected::Seq, &"a map")),
            NodeValue::String(text) | NodeValue::Literal { spelling: Some(text), .. } => text.clone(),
            NodeValue::Literal { value, spelling: None } => value.to_string(),
        };
        Err(de::Error::invalid_type(Unexpected::Str(&actual), &"a map"))
    }

    fn deserialize_struct<V: Visitor<'de>>(self, _: &str, _: &[&str], visitor: V) -> Result<V::Value, NodeError> {
        self.deserialize_map(visitor)
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(self, _: &str, visitor: V) -> Result<V::Value, NodeError> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_enum<V: Visitor<'de>>(self, _: &str, _: &[&str], visitor: V) -> Result<V::Value, NodeError> {
        let name = match &self.value {
            NodeValue::String(text) | NodeValue::Literal { spelling: Some(text), .. } => text.clone(),
            NodeValue::Literal { value, spelling: None } => value.to_string(),
            _ => return Err(de::Error::custom("expected a name, found a list or a map")),
        };
        visitor.visit_enum(StrDeserializer::new(&name)).map_err(|error: NodeError| error.with_offset(self))
    }

    fn deserialize_ignored_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, NodeError> {
        visitor.visit_unit()
    }

    fn deserialize_i64<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, NodeError> {
        match &self.value {
            NodeValue::String(text) => Err(de::Error::invalid_type(Unexpected::Str(text), &"an integer")),
            _ => self.deserialize_any(visitor),
        }
    }

    fn deserialize_u32<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, NodeError> {
        self.deserialize_i64(visitor)
    }

    fn deserialize_u64<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, NodeError> {
        self.deserialize_i64(visitor)
    }

    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 i128 u8 u16 u128 f32 f64 char bytes byte_buf unit unit_struct tuple tuple_struct
    }
}

impl<'de> IntoDeserializer<'de, NodeError> for &Node {
    type Deserializer = Self;

    fn into_deserializer(self) -> Self {
        self
    }
}

struct Entries<'a> {
    remaining: std::slice::Iter<'a, Entry>,
    current: Option<&'a Entry>,
}

impl<'de> MapAccess<'de> for Entries<'_> {
    type Error = NodeError;

    fn next_key_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>, NodeError> {
        self.current = self.remaining.find(|entry| !entry.key.is_skipped.get());
        let Some(Entry { key, value }) = self.current else { return Ok(None) };
        seed.deserialize(&**key).map(Some).map_err(|mut error| {
            if matches!(&error.kind, NodeErrorKind::UnknownKey(name) if name.contains(' ')) && value.is_null() {
                error.error = error.error.with_help("inside `{...}`, put quotes around a value that contains a comma");
            }
            locate_in_entry(error, key, key)
        })
    }

    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value, NodeError> {
        let Entry { key, value } =
            self.current.ok_or_else(|| de::Error::custom("a value was requested before its key"))?;
        seed.deserialize(&**value).map_err(|mut error| {
            if key.get_text() == Some("parameters") && is_json_schema_keyword_error(&error, value) {
                let cause = Error::new(Code::InvalidFile, "`parameters` takes a list of parameters, not a JSON Schema");
                error = NodeError::new(
                    NodeErrorKind::InvalidValue,
                    cause.with_help("to give a JSON Schema, rename the key to `schema`"),
                );
                return locate_in_entry(error, key, key);
            }
            locate_in_entry(error, key, value)
        })
    }
}

/// Returns whether `error` is about a key of `map` itself that is unknown there, but a keyword of JSON Schema.
fn is_json_schema_keyword_error(error: &NodeError, map: &Node) -> bool {
    let (NodeErrorKind::UnknownKey(name), Some(key), NodeValue::Map(entries)) = (&error.kind, &error.key, &map.value)
    else {
        return false;
    };
    ["type", "properties", "required", "$schema"].contains(&name.as_str())
        && entries.iter().any(|entry| entry.key.offset == key.offset)
}

fn locate_in_entry(mut error: NodeError, key: &Rc<Node>, location: &Node) -> NodeError {
    error.key.get_or_insert_with(|| key.clone());
    error.with_offset(location)
}
