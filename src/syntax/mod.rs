//! YAML, TOML and JSON documents with source spans.

mod deserializer;
mod document;
mod map;
mod shorthand;
mod text;
mod tree;

pub use document::read_json;
pub(crate) use document::{Document, consume_budget};
pub(crate) use map::Map;
pub(crate) use shorthand::{FromMap, allow_string, deserialize_text_or_map};
pub(crate) use text::Text;

/// The TOML deserializer represents a date as a map with this one key.
pub(crate) const TOML_DATETIME_KEY: &str = "$__toml_private_datetime";
