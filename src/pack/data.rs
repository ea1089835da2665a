//! Free-form values: an input's default, a variant's `config`, a tool's `schema`.

use std::borrow::Cow;
use std::fmt;

use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::de::{self, Deserialize, Deserializer, MapAccess, SeqAccess, Visitor};
use serde_json::Value as Json;

use super::merge::ListEdit;
use crate::syntax::{Map, TOML_DATETIME_KEY, Text};
use crate::template::Template;

/// A JSON value whose strings have source positions. A duplicate key is an error.
#[derive(Debug, Clone)]
pub(crate) enum Data {
    Scalar(Json),
    Text(Template),
    List(Vec<Data>),
    Map(Map<Data>),
}

impl Data {
    pub fn to_json(&self) -> Json {
        match self {
            Self::Scalar(value) => value.clone(),
            Self::Text(text) => Json::from(&**text),
            Self::List(items) => items.iter().map(Self::to_json).collect(),
            Self::Map(map) => map.iter().map(|(key, value)| (&**key, value.to_json())).collect(),
        }
    }

    /// Merges `upper` into this value by the merge rule.
    pub fn merge(&mut self, upper: &Self) {
        match (&mut *self, upper) {
            (Self::Map(map), Self::Map(upper)) => merge_maps(map, upper),
            (Self::List(items), Self::Map(edit)) if is_list_edit(edit) => {
                let get_list =
                    |key| if let Some(Self::List(items)) = edit.get(key) { items.clone() } else { Vec::new() };
                let remove: Vec<String> = get_list("remove").iter().map(Self::get_name).collect();
                let after = edit.get("after").map(Self::get_name);
                ListEdit::splice_items(items, &get_list("add"), &remove, after, Self::get_name);
            }
            _ => *self = upper.clone(),
        }
    }

    /// Lists the `description` strings of a JSON Schema, which are templates.
    pub fn list_descriptions(&self) -> Vec<&Template> {
        match self {
            Self::List(items) => items.iter().flat_map(Self::list_descriptions).collect(),
            Self::Map(map) => Vec::from_iter(map.iter().flat_map(|(key, value)| match (&**key, value) {
                ("description", Self::Text(text)) => vec![text],
                _ => value.list_descriptions(),
            })),
            _ => Vec::new(),
        }
    }

    /// Returns the name by which a list edit refers to this item.
    pub fn get_name(&self) -> String {
        match self {
            Self::Text(text) => text.to_string(),
            Self::Map(map) if map.contains_key("name") => map["name"].get_name(),
            _ => self.to_json().to_string(),
        }
    }
}

pub(super) fn merge_maps(map: &mut Map<Data>, upper: &Map<Data>) {
    for (key, value) in upper.iter() {
        map.entry(key.clone()).and_modify(|lower| lower.merge(value)).or_insert_with(|| value.clone());
    }
}

fn is_list_edit(map: &Map<Data>) -> bool {
    !map.is_empty() && map.keys().all(|key| ["add", "remove", "after"].contains(&&**key))
}

impl<'de> Deserialize<'de> for Data {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(DataVisitor)
    }
}

struct DataVisitor;

impl<'de> Visitor<'de> for DataVisitor {
    type Value = Data;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("text, a number, true, false, a list or a map")
    }

    fn visit_unit<E>(self) -> Result<Data, E> {
        Ok(Data::Scalar(Json::Null))
    }

    fn visit_bool<E>(self, value: bool) -> Result<Data, E> {
        Ok(Data::Scalar(value.into()))
    }

    fn visit_i64<E>(self, value: i64) -> Result<Data, E> {
        Ok(Data::Scalar(value.into()))
    }

    fn visit_u64<E>(self, value: u64) -> Result<Data, E> {
        Ok(Data::Scalar(value.into()))
    }

    fn visit_f64<E>(self, value: f64) -> Result<Data, E> {
        Ok(Data::Scalar(value.into()))
    }

    fn visit_str<E: de::Error>(self, value: &str) -> Result<Data, E> {
        Text::from_scalar(value).map(Template::new).map(Data::Text)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, access: A) -> Result<Data, A::Error> {
        Vec::deserialize(de::value::SeqAccessDeserializer::new(access)).map(Data::List)
    }

    fn visit_map<A: MapAccess<'de>>(self, access: A) -> Result<Data, A::Error> {
        let map = Map::<Data>::from_access(access)?;
        Ok(map.get(TOML_DATETIME_KEY).cloned().unwrap_or(Data::Map(map)))
    }
}

impl JsonSchema for Data {
    fn inline_schema() -> bool {
        true
    }

    fn schema_name() -> Cow<'static, str> {
        "Data".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        true.into()
    }
}

impl<T: JsonSchema> JsonSchema for Map<T> {
    fn inline_schema() -> bool {
        true
    }

    fn schema_name() -> Cow<'static, str> {
        format!("MapOf{}", T::schema_name()).into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        std::collections::BTreeMap::<String, T>::json_schema(generator)
    }
}
