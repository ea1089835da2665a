//! Looks up key paths in the JSON Schemas of the pack format.

use std::sync::OnceLock;

use serde_json::Value as Json;

use super::document::ELEMENT;
use crate::FileKind;

/// Lists the keys that the map at `path` can have, each with its description.
pub(super) fn list_schema_keys(kind: FileKind, path: &[&str]) -> Vec<(&'static str, &'static str)> {
    let properties = list_schemas(kind, path).into_iter().filter_map(|schema| schema["properties"].as_object());
    properties.flatten().map(|(key, schema)| (&**key, schema["description"].as_str().unwrap_or_default())).collect()
}

/// Lists the keywords that the value at `path` can be.
pub(super) fn list_schema_values(kind: FileKind, path: &[&str]) -> Vec<&'static str> {
    let list_values = |schema: &'static Json| schema["enum"].as_array().into_iter().flatten().chain([&schema["const"]]);
    list_schemas(kind, path).into_iter().flat_map(list_values).filter_map(Json::as_str).collect()
}

/// Lists the alternative schemas of the value at `path`.
fn list_schemas(kind: FileKind, path: &[&str]) -> Vec<&'static Json> {
    static SCHEMAS: [OnceLock<Json>; FileKind::ALL.len()] = [const { OnceLock::new() }; _];
    let root = SCHEMAS[kind as usize].get_or_init(|| kind.get_schema());
    path.iter().fold(expand_schema(root, root), |schemas, &key| {
        let children = schemas.into_iter().filter_map(|schema| match key {
            ELEMENT => schema.get("items"),
            _ => schema["properties"].get(key).or(schema.get("additionalProperties")),
        });
        children.flat_map(|child| expand_schema(root, child)).collect()
    })
}

/// Lists `schema` and the schemas that it references or combines.
fn expand_schema(root: &'static Json, schema: &'static Json) -> Vec<&'static Json> {
    let referenced = schema["$ref"].as_str().and_then(|reference| root.pointer(reference.strip_prefix('#')?));
    let combined = ["anyOf", "oneOf", "allOf"].into_iter().filter_map(|keyword| schema[keyword].as_array()).flatten();
    let nested = referenced.into_iter().chain(combined).flat_map(|nested| expand_schema(root, nested));
    [schema].into_iter().chain(nested).collect()
}
