//! The built-in `apply_patch` tool of Responses, whose calls are presented as calls of the pack's function.

use serde_json::{Value as Json, json};

use crate::providers::json::{copy_without_nulls, get_text};
use crate::providers::response::RawResponse;
use crate::tool_calls::ArgumentError;

pub(in crate::providers) const TOOL_NAME: &str = "apply_patch";

/// Adds an `apply_patch_call` item as a call whose `input` is a whole patch.
pub(super) fn decode_call(item: &Json, response: &mut RawResponse) {
    let operation = &item["operation"];
    let path = get_text(&operation["path"]);
    let diff = get_text(&operation["diff"]);
    let action = match get_text(&operation["type"]) {
        "create_file" => "Add",
        "update_file" => "Update",
        "delete_file" => "Delete",
        _ => "",
    };
    let line_break = if diff.is_empty() || diff.ends_with('\n') { "" } else { "\n" };
    let input = format!("*** Begin Patch\n*** {action} File: {path}\n{diff}{line_break}*** End Patch");
    response.push_call(
        &item["call_id"],
        &TOOL_NAME.into(),
        &json!({"input": input}),
        json!({"patch": copy_without_nulls(item)}),
    );
    if action.is_empty() || path.is_empty() || path.contains(['\n', '\r']) {
        response.reject_last_call(&ArgumentError::Malformed("its operation or path is invalid".into()));
    }
}

/// Replays the stored `item`. Its id is valid only if its reasoning is replayed too.
pub(super) fn encode_call(item: &Json, call_id: &str, has_reasoning: bool) -> Json {
    let id = if has_reasoning { item.get("id") } else { None };
    copy_without_nulls(&json!({
        "type": "apply_patch_call", "id": id, "call_id": call_id, "status": "completed", "operation": item["operation"],
    }))
}

pub(super) fn encode_result(call_id: &str, text: &str, is_error: bool) -> Json {
    let status = if is_error { "failed" } else { "completed" };
    json!({"type": "apply_patch_call_output", "call_id": call_id, "status": status, "output": text})
}
