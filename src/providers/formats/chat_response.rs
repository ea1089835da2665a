//! Responses and streams of Chat Completions, with the variations of the providers that implement it.

use serde_json::{Value as Json, json};

use crate::providers::json::{
    append_item, append_text, copy_set_keys, copy_without_nulls, get_items, get_slot, get_text, make_object,
    make_optional_object,
};
use crate::providers::progress::Delta;
use crate::providers::response::{RawResponse, Stop};
use crate::providers::stream::StreamState;
use crate::{StopReason, Usage};

const REASONING_FIELDS: [&str; 2] = ["reasoning_content", "reasoning"];

pub(super) fn decode_body(body: &Json) -> Option<RawResponse> {
    let choice = &body["choices"][0];
    let message = &choice["message"];
    if !message.is_object() && !choice["finish_reason"].is_string() && body["object"] != "chat.completion" {
        return None;
    }
    let mut response = RawResponse::default();
    let field = REASONING_FIELDS.into_iter().find(|field| !get_text(&message[field]).is_empty());
    let details = get_items(&message["reasoning_details"]);
    if field.is_some() || !details.is_empty() {
        let text = field.map_or("", |field| get_text(&message[field]));
        response.push_reasoning(text, make_object([("field", field.into()), ("details", details.into())]));
    }
    // Mistral sends a list of text and thinking parts.
    for part in get_items(&message["content"]) {
        if part["type"] == "thinking" {
            response.push_reasoning(&join_thinking(part), Json::Null);
        } else {
            response.push_text(get_text(&part["text"]), Json::Null);
        }
    }
    response.push_text(get_text(&message["content"]), Json::Null);
    response.push_text(get_text(&message["refusal"]), Json::Null);
    for call in get_items(&message["tool_calls"]) {
        let data = make_optional_object([("extra_content", call["extra_content"].clone())]);
        match call.get("custom").filter(|custom| custom.is_object()) {
            Some(custom) => response.push_call(&call["id"], &custom["name"], &json!({"input": custom["input"]}), data),
            None => response.push_call(&call["id"], &call["function"]["name"], &call["function"]["arguments"], data),
        }
    }
    if let Some(call) = message.get("function_call").filter(|call| call.is_object()) {
        response.push_call(&Json::Null, &call["name"], &call["arguments"], Json::Null);
    }
    response.stop = match get_text(&choice["finish_reason"]).to_ascii_lowercase().as_str() {
        "error" => Stop::Failed(choice["error"]["message"].as_str().unwrap_or("`finish_reason` is `error`").to_owned()),
        "content_filter" | "sensitive" => StopReason::ContentFilter.into(),
        _ if !get_text(&message["refusal"]).is_empty() => StopReason::Refusal.into(),
        _ if !message.is_object() => StopReason::Other.into(),
        "" | "stop" | "tool_calls" | "function_call" | "end_turn" | "eos" | "eos_token" | "stop_sequence" => {
            StopReason::End.into()
        }
        "length" | "model_length" | "max_tokens" | "model_context_window_exceeded" => StopReason::MaxTokens.into(),
        "malformed_function_call" => Stop::MalformedCall,
        _ => StopReason::Other.into(),
    };
    response.usage = decode_usage(&body["usage"]);
    Some(response)
}

fn decode_usage(usage: &Json) -> Option<Usage> {
    let cached =
        [&usage["prompt_tokens_details"]["cached_tokens"], &usage["prompt_cache_hit_tokens"], &usage["cached_tokens"]];
    let cached = cached.into_iter().find(|count| count.is_u64()).unwrap_or(&Json::Null);
    let mut decoded = Usage::from_counts(&[&usage["prompt_tokens"]], cached, &[&usage["completion_tokens"]])?;
    // Google and xAI count reasoning only in the total.
    let generated = usage["total_tokens"].as_u64().unwrap_or(0).saturating_sub(decoded.input_tokens);
    decoded.output_tokens = decoded.output_tokens.max(generated);
    Some(decoded)
}

fn join_thinking(part: &Json) -> String {
    get_items(&part["thinking"]).iter().map(|item| &item["text"]).chain([&part["thinking"]]).map(get_text).collect()
}

pub(super) fn apply_chunk(state: &mut StreamState, chunk: &Json) {
    if let Some(usage) = [&chunk["usage"], &chunk["x_groq"]["usage"]].into_iter().find(|usage| usage.is_object()) {
        *get_slot(&mut state.body, "usage") = usage.clone();
    }
    let is_first = |choice: &&Json| choice["index"].as_u64().is_none_or(|index| index == 0);
    let Some(choice) = get_items(&chunk["choices"]).iter().find(is_first) else { return };
    let delta = &choice["delta"];
    if let Some(field) = REASONING_FIELDS.into_iter().find(|field| !get_text(&delta[field]).is_empty()) {
        append_field(state, Delta::Reasoning, field, &delta[field]);
    }
    for part in get_items(&delta["content"]) {
        if part["type"] == "thinking" {
            append_field(state, Delta::Reasoning, "thinking", &join_thinking(part).into());
        } else {
            append_field(state, Delta::Text, "content", &part["text"]);
        }
    }
    append_field(state, Delta::Text, "content", &delta["content"]);
    append_field(state, Delta::Text, "refusal", &delta["refusal"]);
    for detail in get_items(&delta["reasoning_details"]) {
        merge_detail(get_slot(get_slot(&mut state.body, "message"), "reasoning_details"), detail);
    }
    for call in get_items(&delta["tool_calls"]) {
        apply_call_delta(state, call);
    }
    if delta["function_call"].is_object() {
        apply_call_delta(state, &json!({"index": 0, "function": delta["function_call"]}));
    }
    // A later chunk must not replace the reason that reports a truncation.
    let is_final = ["length", "content_filter", "error"].contains(&get_text(&state.body["finish_reason"]));
    if !get_text(&choice["finish_reason"]).is_empty() && !is_final {
        copy_set_keys(&mut state.body, &json!({"finish_reason": choice["finish_reason"], "error": choice["error"]}));
        state.is_complete = true;
    }
}

fn append_field(state: &mut StreamState, kind: Delta, field: &str, text: &Json) {
    if let Some(more) = text.as_str().filter(|text| !text.is_empty()) {
        append_text(get_slot(get_slot(&mut state.body, "message"), field), more);
        state.record_delta(kind, text);
    }
}

/// Joins the fragments of OpenRouter's `reasoning_details`. Encrypted entries stay separate.
fn merge_detail(details: &mut Json, detail: &Json) {
    let is_same = |last: &&mut Json| {
        last["type"] == detail["type"] && last["index"] == detail["index"] && detail["data"].is_null()
    };
    let Some(last) = details.as_array_mut().and_then(|details| details.last_mut()).filter(is_same) else {
        return append_item(details, copy_without_nulls(detail));
    };
    for (key, value) in detail.as_object().into_iter().flatten().filter(|(_, value)| !value.is_null() && *value != "") {
        match value.as_str() {
            Some(text) if key == "text" || key == "summary" => append_text(get_slot(last, key), text),
            _ => *get_slot(last, key) = value.clone(),
        }
    }
}

/// Some providers omit `index`, or use 0 for every call, so a new id or a second name also starts a call.
fn apply_call_delta(state: &mut StreamState, delta: &Json) {
    let id = get_text(&delta["id"]);
    let name = get_text(&delta["function"]["name"]);
    let arguments = &delta["function"]["arguments"];
    let latest =
        state.blocks.iter().rev().find(|(_, call)| delta["index"].is_null() || call["index"] == delta["index"]);
    let continued = latest.filter(|(_, call)| {
        let known_id = get_text(&call["id"]);
        let function = &call["function"];
        let has_other_id = !id.is_empty() && !known_id.is_empty() && id != known_id;
        let is_whole = || serde_json::from_str::<serde::de::IgnoredAny>(get_text(&function["arguments"])).is_ok();
        let starts_new_arguments = || get_text(arguments).starts_with('{') && is_whole();
        name.is_empty()
            || function["name"].is_null()
            || !has_other_id && !starts_new_arguments() && function["name"] == name
    });
    let call = state.get_block(&continued.map_or(state.blocks.len() as u64, |(key, _)| *key).into());
    let is_new_name = !name.is_empty() && call["function"]["name"].is_null();
    if call["id"].is_null() {
        copy_set_keys(call, &json!({"index": delta["index"], "id": Some(id).filter(|id| !id.is_empty())}));
    }
    if delta["extra_content"].is_object() {
        call["extra_content"] = delta["extra_content"].clone();
    }
    let function = get_slot(call, "function");
    match arguments {
        Json::Object(_) => *get_slot(function, "arguments") = arguments.clone(),
        Json::String(text) => append_text(get_slot(function, "arguments"), text),
        _ => {}
    }
    if is_new_name {
        *get_slot(function, "name") = name.into();
        state.record_delta(Delta::CallStart, &delta["function"]["name"]);
    }
}

pub(super) fn assemble_body(mut state: StreamState) -> Json {
    let mut message = get_slot(&mut state.body, "message").take();
    *get_slot(&mut message, "tool_calls") = state.blocks.into_values().collect();
    if message["thinking"].is_string() {
        message["content"] =
            json!([{"type": "thinking", "thinking": message["thinking"]}, {"text": message["content"]}]);
    }
    let usage = state.body["usage"].take();
    state.body["message"] = message;
    make_object([("choices", vec![state.body].into()), ("usage", usage)])
}
