//! A prompt's `output` schema: as the API's structured output or as an instruction, and validation of the reply.

use std::borrow::Cow;

use serde_json::{Value as Json, json};

use crate::model::{Dialect, Settings};
use crate::tool_calls::schema::{Lowered, Schema, append_description};
use crate::tool_calls::{ArgumentError, parse_unique_json};
use crate::{CallError, CallErrorKind, Prompt, Result};

/// APIs require an object at the root, so any other value is the property of this name.
const WRAPPER_KEY: &str = "value";

pub(super) enum OutputFormat {
    Structured(Lowered),
    /// Text to append to the system prompt.
    Instruction(String),
}

pub(super) fn choose_output_format(prompt: &Prompt, schema: &Json, settings: &Settings) -> Result<OutputFormat> {
    // A constrained reply cannot contain an XML call.
    let allows_tools =
        prompt.tools.is_empty() || prompt.native.is_native() && settings.output_with_tools != Some(false);
    if allows_tools && let Some(dialect) = settings.output_schemas {
        let root = wrap_schema(schema);
        let normalized = read_schema(&root, dialect == Dialect::Flat)?;
        if dialect != Dialect::Closed || normalized.can_be_closed() {
            let mut lowered = normalized.lower_to_dialect(dialect, false);
            if let Some(notes) = &lowered.root_notes {
                append_description(&mut lowered.schema, notes);
            }
            return Ok(OutputFormat::Structured(lowered));
        }
    }
    let subject = if prompt.tools.is_empty() { "Your reply" } else { "Your final reply, which calls no tool," };
    Ok(OutputFormat::Instruction(format!(
        "{subject} must be only one JSON value that matches this JSON Schema:\n{schema}"
    )))
}

/// Parses and validates the reply's `text`. The outer error is the pack's, and the inner one the model's.
pub(super) fn validate_output(schema: &Json, text: &str) -> Result<Result<Json, CallError>> {
    let root = wrap_schema(schema);
    let normalized = read_schema(&root, false)?;
    let is_wrapped = matches!(root, Cow::Owned(_));
    let validated = match parse_unique_json(strip_code_fence(text).unwrap_or(text)) {
        Ok(value) if is_wrapped => {
            let has_wrapper = value.as_object().is_some_and(|keys| keys.len() == 1 && keys.contains_key(WRAPPER_KEY));
            let wrapped = if has_wrapper { value } else { json!({WRAPPER_KEY: value}) };
            normalized.validate_output(wrapped).map(|mut wrapped| wrapped[WRAPPER_KEY].take())
        }
        Ok(value) => normalized.validate_output(value),
        Err(ArgumentError::Malformed(reason) | ArgumentError::Ambiguous(reason)) => Err(reason),
        Err(_) => Err("it is not complete JSON".to_owned()),
    };
    Ok(validated.map_err(|reason| CallError {
        id: None,
        name: String::new(),
        kind: CallErrorKind::InvalidOutput,
        message: format!("The reply does not match the output schema: {reason}. Send only the corrected JSON."),
    }))
}

fn strip_code_fence(text: &str) -> Option<&str> {
    let (_language, body) = text.strip_prefix("```")?.split_once('\n')?;
    body.strip_suffix("```")
}

fn read_schema(root: &Json, inline: bool) -> Result<Schema<'_>> {
    Schema::from_json(root, inline).map_err(|error| error.with_prefix("`output`: "))
}

fn wrap_schema(schema: &Json) -> Cow<'_, Json> {
    if schema["type"] == "object" || schema["type"].is_null() && schema["properties"].is_object() {
        return Cow::Borrowed(schema);
    }
    let mut inner = schema.clone();
    relocate_references(&mut inner);
    Cow::Owned(json!({"type": "object", "properties": {WRAPPER_KEY: inner}, "required": [WRAPPER_KEY]}))
}

/// Makes each pointer in `schema` relative to the wrapper.
fn relocate_references(schema: &mut Json) {
    match schema {
        Json::Array(items) => {
            for item in items {
                relocate_references(item);
            }
        }
        Json::Object(keys) => {
            for (key, value) in keys {
                match value {
                    Json::String(uri) if key == "$ref" && (uri == "#" || uri.starts_with("#/")) => {
                        uri.insert_str(1, &format!("/properties/{WRAPPER_KEY}"))
                    }
                    _ => relocate_references(value),
                }
            }
        }
        _ => {}
    }
}
