//! Values that are written as a map, or as a string that is short for one.

use std::fmt;

use serde::Deserializer;
use serde::de::value::MapAccessDeserializer;
use serde::de::{self, MapAccess, Visitor};

use super::Text;

/// Deserializes the map form of a value.
pub(crate) trait FromMap<'de>: Sized {
    fn from_map<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error>;
}

/// Deserializes a string through `from_text`, or a map. `expected` describes both forms.
pub(crate) fn deserialize_text_or_map<'de, D: Deserializer<'de>, T: FromMap<'de>>(
    deserializer: D,
    expected: &'static str,
    from_text: fn(Text) -> T,
) -> Result<T, D::Error> {
    struct ShorthandVisitor<T> {
        expected: &'static str,
        from_text: fn(Text) -> T,
    }

    impl<'de, T: FromMap<'de>> Visitor<'de> for ShorthandVisitor<T> {
        type Value = T;

        fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
            f.write_str(self.expected)
        }

        fn visit_str<E: de::Error>(self, text: &str) -> Result<T, E> {
            Text::from_scalar(text).map(self.from_text)
        }

        fn visit_map<A: MapAccess<'de>>(self, access: A) -> Result<T, A::Error> {
            T::from_map(MapAccessDeserializer::new(access))
        }
    }

    deserializer.deserialize_any(ShorthandVisitor { expected, from_text })
}

/// Widens the JSON Schema of a map to include the string form.
pub(crate) fn allow_string(schema: &mut schemars::Schema) {
    schema.insert("type".into(), serde_json::json!(["string", "object"]));
}
