//! Arguments in JSON, in which a key with two different values is an error.

use std::cell::Cell;
use std::fmt;

use serde::de::{self, DeserializeSeed, Deserializer, MapAccess, SeqAccess, Visitor};
use serde_json::{Map, Value as Json};

use super::{ArgumentError, ParsedArguments};

/// Converts an object, or its JSON text, to arguments.
pub(crate) fn parse_arguments(arguments: &Json) -> ParsedArguments {
    match arguments {
        Json::Object(map) => Ok(map.clone()),
        Json::Null => Ok(Map::new()),
        Json::String(text) if text.trim().is_empty() => Ok(Map::new()),
        Json::String(text) => parse_arguments(&parse_unique_json(text)?),
        _ => Err(ArgumentError::Malformed("its arguments are not a JSON object".to_owned())),
    }
}

/// Parses `text`, which must be exactly one JSON value.
pub(crate) fn parse_unique_json(text: &str) -> Result<Json, ArgumentError> {
    let conflicting_key = Cell::new(None);
    let mut deserializer = serde_json::Deserializer::from_str(text);
    let value =
        UniqueKeys(&conflicting_key).deserialize(&mut deserializer).map_err(|error| convert_json_error(&error))?;
    deserializer.end().map_err(|error| convert_json_error(&error))?;
    match conflicting_key.take() {
        Some(key) => Err(make_conflict_error(&key)),
        None => Ok(value),
    }
}

/// Returns the length of the JSON value at the start of `text`.
pub(super) fn measure_json_value(text: &str) -> Result<usize, ArgumentError> {
    let mut values = serde_json::Deserializer::from_str(text).into_iter::<de::IgnoredAny>();
    values.next().ok_or(ArgumentError::Truncated)?.map_err(|error| convert_json_error(&error))?;
    Ok(values.byte_offset())
}

/// Inserts an argument, and returns `false` if `key` already had a different value.
pub(super) fn insert_unique(arguments: &mut Map<String, Json>, key: &str, value: Json) -> bool {
    arguments.insert(key.to_owned(), value).is_none_or(|previous| previous == arguments[key])
}

pub(super) fn make_conflict_error(key: &str) -> ArgumentError {
    ArgumentError::Ambiguous(format!("`{key}` is given twice, with different values"))
}

fn convert_json_error(error: &serde_json::Error) -> ArgumentError {
    if error.is_eof() {
        ArgumentError::Truncated
    } else {
        ArgumentError::Malformed(format!("its JSON is invalid ({error})"))
    }
}

/// Deserializes JSON, and records a key that has two different values.
#[derive(Clone, Copy)]
struct UniqueKeys<'a>(&'a Cell<Option<String>>);

impl<'de> DeserializeSeed<'de> for UniqueKeys<'_> {
    type Value = Json;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<Json, D::Error> {
        deserializer.deserialize_any(self)
    }
}

macro_rules! visit_scalars {
    ($($method:ident: $scalar:ty),+) => {
        $(fn $method<E>(self, value: $scalar) -> Result<Json, E> {
            Ok(value.into())
        })+
    };
}

impl<'de> Visitor<'de> for UniqueKeys<'_> {
    type Value = Json;

    visit_scalars!(visit_bool: bool, visit_i64: i64, visit_u64: u64, visit_f64: f64, visit_str: &str);

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a JSON value")
    }

    fn visit_unit<E>(self) -> Result<Json, E> {
        Ok(Json::Null)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Json, A::Error> {
        let mut values = Vec::new();
        while let Some(value) = items.next_element_seed(self)? {
            values.push(value);
        }
        Ok(values.into())
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<Json, A::Error> {
        let mut map = Map::new();
        while let Some(key) = entries.next_key::<String>()? {
            if !insert_unique(&mut map, &key, entries.next_value_seed(self)?) {
                self.0.set(Some(key));
            }
        }
        Ok(map.into())
    }
}
