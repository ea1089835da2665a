//! Parses JSON into a [`Node`].

use std::fmt;
use std::rc::Rc;

use serde::de::{Deserializer as _, MapAccess, Visitor};
use serde_json::value::RawValue;
use serde_json::{Deserializer, Value as Json};

use super::tree::{Entry, Literal, MAX_DEPTH, Node, NodeValue, TreeError};

pub(super) fn parse_json(text: &str) -> Result<Rc<Node>, TreeError> {
    let root = serde_json::from_str(text).map_err(|error| {
        // The scan for a raw value has less specific messages than the parser.
        convert_json_error(&serde_json::from_str::<Json>(text).err().unwrap_or(error), text, 0)
    })?;
    convert_value(root, text, 0)
}

/// Converts `raw`, which is a slice of `document` inside `depth` collections.
fn convert_value(raw: &RawValue, document: &str, depth: usize) -> Result<Rc<Node>, TreeError> {
    let text = raw.get();
    let offset = text.as_ptr().addr() - document.as_ptr().addr();
    let convert_error = |error| convert_json_error(&error, text, offset);
    let convert_child = |child| convert_value(child, document, depth + 1);
    let value = match text.as_bytes().first() {
        Some(b'[' | b'{') if depth == MAX_DEPTH => return Err(TreeError::TooDeep { offset }),
        Some(b'[') => {
            let items: Vec<&RawValue> = serde_json::from_str(text).map_err(convert_error)?;
            NodeValue::List(items.into_iter().map(convert_child).collect::<Result<_, _>>()?)
        }
        Some(b'{') => {
            let mut entries = Vec::new();
            for (key, value) in Deserializer::from_str(text).deserialize_map(EntryVisitor).map_err(convert_error)? {
                entries.push(Entry { key: convert_child(key)?, value: convert_child(value)? });
            }
            NodeValue::Map(entries)
        }
        _ => match serde_json::from_str(text).map_err(convert_error)? {
            Json::String(text) => NodeValue::String(text),
            Json::Bool(value) => Literal::Bool(value).into(),
            Json::Number(number) if let Some(value) = number.as_i64() => Literal::Signed(value).into(),
            Json::Number(number) if let Some(value) = number.as_u64() => Literal::Unsigned(value).into(),
            Json::Number(number) if let Some(value) = number.as_f64() => Literal::Float(value).into(),
            _ => Literal::Null.into(),
        },
    };
    Ok(Rc::new(Node::new(offset, value)))
}

/// Converts an error in `text`, which is at the offset `start` of its document.
pub(super) fn convert_json_error(error: &serde_json::Error, text: &str, start: usize) -> TreeError {
    let line_start: usize = text.split_inclusive('\n').take(error.line().saturating_sub(1)).map(str::len).sum();
    let message = error.to_string();
    // The span shows the position.
    let position = format!(" at line {} column {}", error.line(), error.column());
    TreeError::Syntax {
        message: message.strip_suffix(&position).unwrap_or(&message).to_owned(),
        offset: start + line_start + error.column().saturating_sub(1),
    }
}

/// Lists the keys and values of an object, including duplicate keys.
struct EntryVisitor;

impl<'de> Visitor<'de> for EntryVisitor {
    type Value = Vec<(&'de RawValue, &'de RawValue)>;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut access: A) -> Result<Self::Value, A::Error> {
        let mut entries = Vec::new();
        while let Some(entry) = access.next_entry()? {
            entries.push(entry);
        }
        Ok(entries)
    }
}
