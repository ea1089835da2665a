//! YAML, TOML and JSON documents with source spans.

mod context;
mod deserializer;
mod document;
mod json;
mod map;
mod shorthand;
mod text;
mod toml;
mod tree;
mod yaml;

pub(crate) use document::Document;
pub use document::read_json;
pub(crate) use map::Map;
pub(crate) use shorthand::{FromMap, allow_string, deserialize_text_or_map};
pub(crate) use text::Text;

/// A TOML date is a map with this one key.
pub(crate) const TOML_DATETIME_KEY: &str = "$__toml_private_datetime";
