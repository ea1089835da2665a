//! Keywords without subschemas, and the dialects that accept them.

use serde_json::Value as Json;

use super::node::Keyword;
use crate::model::Dialect;

/// Whether the keyword is in draft 2020-12, with a value that every validator accepts.
pub(super) fn is_simple_keyword((key, value): Keyword) -> bool {
    match key {
        "minimum" | "maximum" | "exclusiveMinimum" | "exclusiveMaximum" => value.is_number(),
        "multipleOf" => value.as_f64().is_some_and(|step| step > 0.0),
        "minLength" | "maxLength" | "minItems" | "maxItems" | "minProperties" | "maxProperties" => value.is_u64(),
        "uniqueItems" | "deprecated" | "readOnly" | "writeOnly" => value.is_boolean(),
        "title" | "format" | "contentEncoding" | "contentMediaType" => value.is_string(),
        "pattern" => value.as_str().is_some_and(is_portable_pattern),
        "examples" => value.is_array(),
        _ => key == "default",
    }
}

/// Whether `key` is irrelevant to the model.
pub(super) fn is_metadata_keyword(key: &str) -> bool {
    key.starts_with('$') || key.starts_with("x-") || matches!(key, "definitions" | "id" | "components")
}

/// Whether `key` describes a value without constraining it.
pub(super) fn is_annotation(key: &str) -> bool {
    matches!(key, "title" | "default" | "examples" | "deprecated" | "readOnly" | "writeOnly")
}

pub(super) fn accepts_keyword(dialect: Dialect, (key, value): Keyword) -> bool {
    let is_format = |formats: &[&str]| formats.iter().any(|format| value == format);
    match (dialect, key) {
        (Dialect::Closed, "minItems") => value == 0 || value == 1,
        (Dialect::Closed, _) if key != "format" => key == "title",
        (Dialect::Plain | Dialect::Flat, _)
        | (_, "title" | "pattern" | "minimum" | "maximum" | "minLength" | "maxLength" | "minItems" | "maxItems")
        | (Dialect::Strict, "exclusiveMinimum" | "exclusiveMaximum" | "multipleOf")
        | (Dialect::Gemini, "default") => true,
        (Dialect::Strict | Dialect::Closed, "format") => {
            is_format(&["date-time", "time", "date", "duration", "email", "hostname", "ipv4", "ipv6", "uuid"])
        }
        (Dialect::Gemini, "format") => is_format(&["date-time"]),
        _ => false,
    }
}

pub(super) fn accepts_enum(dialect: Dialect, choices: &[Json]) -> bool {
    let is_word = |choice: &Json| choice.as_str().is_some_and(|word| !word.is_empty());
    dialect != Dialect::Gemini || choices.iter().all(is_word) || choices.iter().all(Json::is_number)
}

/// Whether every regex engine supports `pattern`: no lookaround, back reference, flag or Unicode class.
fn is_portable_pattern(pattern: &str) -> bool {
    let mut rest = pattern.chars();
    let mut group_depth = 0;
    let mut in_class = false;
    while let Some(c) = rest.next() {
        match c {
            '\\' if rest.next().is_none_or(|c| c.is_alphanumeric() && !"dDwWsSbnrtfvx".contains(c)) => return false,
            '(' if rest.as_str().starts_with('?') && !rest.as_str().starts_with("?:") => return false,
            '[' => in_class = true,
            ']' => in_class = false,
            '(' if !in_class => group_depth += 1,
            ')' if !in_class && group_depth == 0 => return false,
            ')' if !in_class => group_depth -= 1,
            _ => {}
        }
    }
    group_depth == 0 && !in_class && !pattern.starts_with(['*', '+', '?'])
}
