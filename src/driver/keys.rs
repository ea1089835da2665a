//! Reads a request from a JSON object. The accepted keys come from the JSON Schema of the request type.

use std::sync::LazyLock;

use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value as Json};

use crate::{Code, Error, Result};

/// How a caller spells the keys of a request. The spelling of a batch line is accepted too.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum KeyStyle {
    /// `max_tokens` or `max-tokens`, and `as`.
    BatchLine,
    /// `max_tokens` and `route_as`.
    SnakeCase,
    /// `maxTokens` and `routeAs`.
    CamelCase,
}

pub(super) struct RequestKeys(Vec<RequestKey>);

struct RequestKey {
    batch_name: String,
    snake_case_name: String,
    camel_case_name: String,
    is_list: bool,
}

impl RequestKey {
    fn new(name: &str, is_list: bool) -> Self {
        // `as` is a keyword in Python.
        let snake_case = if name == "as" { "route_as" } else { name };
        let mut camel_case_name = String::new();
        for word in snake_case.split('_') {
            if camel_case_name.is_empty() {
                camel_case_name.push_str(word);
            } else {
                camel_case_name.push_str(&word[..1].to_ascii_uppercase());
                camel_case_name.push_str(&word[1..]);
            }
        }
        Self { batch_name: name.to_owned(), snake_case_name: snake_case.to_owned(), camel_case_name, is_list }
    }

    fn get_name(&self, style: KeyStyle) -> &str {
        match style {
            KeyStyle::BatchLine => &self.batch_name,
            KeyStyle::SnakeCase => &self.snake_case_name,
            KeyStyle::CamelCase => &self.camel_case_name,
        }
    }
}

impl RequestKeys {
    pub fn new<T: JsonSchema>() -> Self {
        let schema = schemars::schema_for!(T).to_value();
        let properties = schema["properties"].as_object().into_iter().flatten();
        Self(properties.map(|(name, property)| RequestKey::new(name, property["type"] == "array")).collect())
    }

    /// Reads `request` over `defaults`. `-` in a key equals `_`, null is unset, and a list of one item may be bare.
    pub fn parse_request<T: DeserializeOwned>(
        &self,
        request: Json,
        mut defaults: Map<String, Json>,
        style: KeyStyle,
    ) -> Result<T> {
        let Json::Object(request) = request else { return Err(Error::new(Code::Usage, "a request must be an object")) };
        let mut given_keys = Vec::new();
        for (name, value) in request.into_iter().filter(|(_, value)| !value.is_null()) {
            let name = name.replace('-', "_");
            let is_match = |key: &&RequestKey| key.get_name(style) == name || key.batch_name == name;
            let Some(key) = self.0.iter().find(is_match) else {
                let known_names = self.0.iter().map(|key| key.get_name(style));
                return Err(Error::from_unknown_name(Code::Usage, "key", &name, known_names));
            };
            let value = if key.is_list && !value.is_array() { Json::Array(vec![value]) } else { value };
            defaults.insert(key.batch_name.clone(), value);
            given_keys.push(key);
        }
        let merged = Json::from(defaults);
        T::deserialize(&merged).map_err(|error| {
            // serde does not name the key of a flattened field, so each is retried alone.
            let retry_key = |key: &RequestKey| {
                let name = &key.batch_name;
                let error = T::deserialize(Json::from_iter([(name, merged[name].clone())])).err()?;
                Some(format!("invalid `{}`: {error}", key.get_name(style)))
            };
            let message = given_keys.into_iter().find_map(retry_key);
            Error::new(Code::Usage, message.unwrap_or_else(|| format!("invalid request: {error}")))
        })
    }
}

macro_rules! define_from_json {
    ($($options:ty),+) => {$(
        impl $options {
            /// Reads the options from a JSON object. Unlike plain deserialization, it rejects unknown keys.
            pub fn from_json(options: Json) -> Result<Self> {
                static KEYS: LazyLock<RequestKeys> = LazyLock::new(RequestKeys::new::<$options>);
                KEYS.parse_request(options, Map::new(), KeyStyle::BatchLine)
            }
        }
    )+};
}

define_from_json!(super::Selection, super::BodyOptions);
#[cfg(feature = "fs")]
define_from_json!(super::ScanOptions);
