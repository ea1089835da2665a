//! Looks up key paths in the JSON Schemas of the pack format.

use std::sync::OnceLock;

use serde::Deserialize;
use serde_json::Value as Json;

use super::document::ELEMENT;
use crate::FileKind;
use crate::pack::{KeyRole, ValueRole};

/// One of the alternative schemas at a key path, with the annotations that apply to it.
#[derive(Clone, Copy)]
struct SchemaMatch<'a> {
    schema: &'static Json,
    value_role: Option<ValueRole>,
    key_role: Option<KeyRole>,
    /// The last key of the path that the author chose, such as the name of an input.
    owner: Option<&'a str>,
}

/// Lists the keys that the map at `path` can have, each with its description.
pub(super) fn list_schema_keys(kind: FileKind, path: &[&str]) -> Vec<(&'static str, &'static str)> {
    let properties = list_matches(kind, path).into_iter().filter_map(|found| found.schema["properties"].as_object());
    properties.flatten().map(|(key, schema)| (&**key, schema["description"].as_str().unwrap_or(""))).collect()
}

/// Lists the keywords that the value at `path` can be.
pub(super) fn list_schema_values(kind: FileKind, path: &[&str]) -> Vec<&'static str> {
    let mut values = Vec::new();
    for SchemaMatch { schema, .. } in list_matches(kind, path) {
        values.extend(schema["enum"].as_array().into_iter().flatten().filter_map(Json::as_str));
        values.extend(schema["const"].as_str());
    }
    values
}

/// Returns the role of a string at `path`, and the last key of `path` that the author chose.
pub(super) fn find_value_role<'a>(kind: FileKind, path: &[&'a str]) -> Option<(ValueRole, Option<&'a str>)> {
    let mut matches = list_matches(kind, path).into_iter().filter(|found| found.is_free_form() || found.accepts_text());
    matches.find_map(|found| Some((found.value_role?, found.owner)))
}

/// Returns the role of the keys of the map at `path`.
pub(super) fn find_key_role(kind: FileKind, path: &[&str]) -> Option<KeyRole> {
    let is_innermost_map = |schema| get_map_values(schema).is_some_and(|values| get_map_values(values).is_none());
    list_matches(kind, path).into_iter().filter(|found| is_innermost_map(found.schema)).find_map(|found| found.key_role)
}

fn list_matches<'a>(kind: FileKind, path: &[&'a str]) -> Vec<SchemaMatch<'a>> {
    static SCHEMAS: [OnceLock<Json>; FileKind::ALL.len()] = [const { OnceLock::new() }; _];
    let root = SCHEMAS[kind as usize].get_or_init(|| kind.get_annotated_schema());
    let mut matches = Vec::new();
    SchemaMatch { schema: root, value_role: None, key_role: None, owner: None }.expand(root, &mut matches);
    for key in path {
        for parent in std::mem::take(&mut matches) {
            match parent.find_child(key) {
                Some(child) => child.expand(root, &mut matches),
                None if parent.is_free_form() => matches.push(parent),
                None => {}
            }
        }
    }
    matches
}

impl<'a> SchemaMatch<'a> {
    fn find_child(self, key: &'a str) -> Option<Self> {
        if key == ELEMENT {
            return Some(Self { schema: self.schema.get("items")?, ..self });
        }
        let mut fields = self.schema["properties"].as_object().into_iter().flatten();
        match fields.find(|(name, field)| *name == key || field["x-alias"] == key) {
            Some((_, schema)) => Some(Self { schema, key_role: None, ..self }),
            None => Some(Self { schema: get_map_values(self.schema)?, owner: Some(key), ..self }),
        }
    }

    /// Adds this schema, and those that it references or combines, to `matches`.
    fn expand(mut self, root: &'static Json, matches: &mut Vec<Self>) {
        let schema = self.schema;
        if let Some(role) = schema.get("x-values") {
            self.value_role = Some(ValueRole::deserialize(role).expect("`x-values` is a `ValueRole`"));
        }
        if let Some(role) = schema.get("x-keys") {
            self.key_role = Some(KeyRole::deserialize(role).expect("`x-keys` is a `KeyRole`"));
        }
        matches.push(self);
        let referenced = schema["$ref"].as_str().and_then(|reference| root.pointer(reference.strip_prefix('#')?));
        let combined = ["anyOf", "oneOf", "allOf"].into_iter().filter_map(|keyword| schema[keyword].as_array());
        for schema in referenced.into_iter().chain(combined.flatten()) {
            Self { schema, ..self }.expand(root, matches);
        }
    }

    /// Returns whether its role applies at any depth below it.
    fn is_free_form(&self) -> bool {
        matches!(self.value_role, Some(ValueRole::JsonSchema | ValueRole::InputValue))
            && get_map_values(self.schema).is_none()
    }

    /// Returns whether it accepts strings other than fixed keywords.
    fn accepts_text(&self) -> bool {
        let types = &self.schema["type"];
        let accepts_string =
            types == "string" || types.as_array().is_some_and(|types| types.contains(&"string".into()));
        accepts_string && self.schema.get("enum").is_none() && self.schema.get("const").is_none()
    }
}

/// Returns the schema of the values of a map whose keys the author chooses.
fn get_map_values(schema: &'static Json) -> Option<&'static Json> {
    schema.get("additionalProperties").filter(|values| **values != false)
}
