//! Anthropic Messages.

use serde_json::{Value as Json, json};

use super::{WireFormat, has_chat_tool_keys, has_typed_parts};
use crate::conversation::{Block, Content, MediaKind};
use crate::providers::cache::encode_mark;
use crate::providers::json::{
    append_text, copy_set_keys, copy_without_nulls, get_items, get_slot, get_text, make_object, make_optional_object,
};
use crate::providers::progress::Delta;
use crate::providers::reasoning::Thinking;
use crate::providers::request::{Draft, encode_role};
use crate::providers::response::{RawResponse, Stop};
use crate::providers::stream::StreamState;
use crate::providers::tools::Declaration;
use crate::{Media, StopReason, ToolChoice, Usage};

pub(super) struct Messages;

impl WireFormat for Messages {
    fn encode_request(&self, mut draft: Draft) -> Json {
        let messages = draft.encode_turns(false, |turn, messages| {
            let content = turn.blocks.into_iter().map(encode_block).collect();
            messages.push(make_object([("role", encode_role(turn.role)), ("content", content)]));
        });
        let Draft { options, settings, .. } = draft;
        let (thinking, effort) = encode_thinking(options.thinking);
        let format = draft.output.map(|output| json!({"type": "json_schema", "schema": output.schema}));
        // Bedrock's InvokeModel selects streaming by the URL.
        let is_streamed = draft.stream && settings.stream_field != Some(false);
        let model_or_version = match &settings.anthropic_version {
            Some(version) => ("anthropic_version", version.clone().into()),
            None => ("model", draft.model.into()),
        };
        let mut body = make_object([
            model_or_version,
            ("max_tokens", options.max_tokens.into()),
            ("temperature", options.temperature.into()),
            ("top_p", options.top_p.into()),
            ("stop_sequences", options.stop.into()),
            ("stream", is_streamed.then_some(true).into()),
            ("thinking", thinking),
            ("output_config", make_optional_object([("effort", effort), ("format", format.into())])),
            ("tools", draft.tools),
            ("tool_choice", encode_tool_choice(options.tool_choice, options.parallel_tool_calls)),
            ("system", draft.system.into_iter().map(encode_block).collect()),
        ]);
        body["messages"] = messages.into();
        body
    }

    fn encode_tools(&self, tools: Vec<Declaration>) -> Json {
        let encode = |tool: Declaration| {
            make_object([("name", tool.name), ("description", tool.description), ("input_schema", tool.schema)])
        };
        tools.into_iter().map(encode).collect()
    }

    fn accepts_raw_message(&self, message: &Json) -> bool {
        let is_neutral_result = |part: &Json| part["type"] == "tool_result" && part.get("tool_use_id").is_none();
        message["role"].is_string()
            && !has_chat_tool_keys(message)
            && has_typed_parts(message, &["image_url", "input_text", "input_image", "output_text", "reasoning"])
            && !get_items(&message["content"]).iter().any(is_neutral_result)
    }

    fn decode_response(&self, body: &Json) -> Option<RawResponse> {
        let blocks =
            body["content"].as_array().filter(|blocks| blocks.iter().all(|block| block["type"].is_string()))?;
        let has_envelope =
            body["type"] == "message" || body.get("stop_reason").is_some() || body["role"] == "assistant";
        let is_known = |block: &Json| ["text", "thinking", "tool_use"].contains(&get_text(&block["type"]));
        if !has_envelope && (body.as_object()?.len() > 1 || !blocks.iter().any(is_known)) {
            return None;
        }
        let mut response = RawResponse::default();
        for block in blocks {
            match get_text(&block["type"]) {
                "text" => response.push_text(get_text(&block["text"]), Json::Null),
                "thinking" => response.push_reasoning(
                    get_text(&block["thinking"]),
                    make_object([("signature", block["signature"].clone())]),
                ),
                "redacted_thinking" => response.push_reasoning("", json!({"redacted": block["data"]})),
                "tool_use" => response.push_call(&block["id"], &block["name"], &block["input"], Json::Null),
                _ => response.push_raw(copy_without_nulls(block)),
            }
        }
        response.stop = match body["stop_reason"].as_str() {
            None | Some("end_turn" | "tool_use" | "stop_sequence") => StopReason::End.into(),
            Some("max_tokens" | "model_context_window_exceeded") => StopReason::MaxTokens.into(),
            Some("refusal") => StopReason::Refusal.into(),
            Some("pause_turn") => StopReason::Paused.into(),
            Some("schema_enforcement_failed") => Stop::MalformedOutput,
            Some(_) => StopReason::Other.into(),
        };
        let usage = &body["usage"];
        let cached = &usage["cache_read_input_tokens"];
        let input = [&usage["input_tokens"], cached, &usage["cache_creation_input_tokens"]];
        response.usage = Usage::from_counts(&input, cached, &[&usage["output_tokens"]]);
        Some(response)
    }

    fn is_stream_event(&self, event: &Json) -> bool {
        event["type"] == "message_start"
    }

    fn apply_event(&self, state: &mut StreamState, event: &Json) {
        match get_text(&event["type"]) {
            "message_start" => copy_set_keys(&mut state.body, &event["message"]),
            "content_block_start" => {
                let block = &event["content_block"];
                *state.get_block(&event["index"]) = block.clone();
                state.record_delta(Delta::Text, &block["text"]);
                state.record_delta(Delta::Reasoning, &block["thinking"]);
                if block["type"] == "tool_use" {
                    state.record_delta(Delta::CallStart, &block["name"]);
                }
            }
            "content_block_delta" => {
                let delta = &event["delta"];
                for key in ["text", "thinking", "signature", "partial_json"] {
                    if let Some(text) = delta[key].as_str() {
                        append_text(get_slot(state.get_block(&event["index"]), key), text);
                    }
                }
                state.record_delta(Delta::Text, &delta["text"]);
                state.record_delta(Delta::Reasoning, &delta["thinking"]);
            }
            "message_delta" => {
                copy_set_keys(&mut state.body, &event["delta"]);
                copy_set_keys(get_slot(&mut state.body, "usage"), &event["usage"]);
            }
            "message_stop" => state.is_complete = true,
            _ => {}
        }
    }

    fn assemble_body(&self, mut state: StreamState) -> Json {
        for block in state.blocks.values_mut() {
            let Some(text) = block.as_object_mut().and_then(|keys| keys.shift_remove("partial_json")) else { continue };
            if text == "" {
                continue;
            }
            // The arguments of a call stay text, so that they are validated like those of any other format.
            block["input"] =
                if block["type"] == "tool_use" { text } else { serde_json::from_str(get_text(&text)).unwrap_or(text) };
        }
        *get_slot(&mut state.body, "content") = state.blocks.into_values().collect();
        state.body["type"] = "message".into();
        state.body
    }
}

fn encode_block(block: Block) -> Json {
    let mark = ("cache_control", encode_mark(block.mark, "ephemeral"));
    let signature = block.get_data("signature");
    let redacted = block.get_data("redacted");
    match block.content {
        Content::Text(text) => make_object([("type", "text".into()), ("text", text.into()), mark]),
        Content::Media(kind, media) => {
            make_object([("type", kind.get_name().into()), ("source", encode_source(kind, media)), mark])
        }
        Content::Reasoning(_) if redacted.is_some() => json!({"type": "redacted_thinking", "data": redacted}),
        Content::Reasoning(text) => {
            json!({"type": "thinking", "thinking": text, "signature": signature.unwrap_or(&"".into())})
        }
        Content::Call { id, name, arguments } => make_object([
            ("type", "tool_use".into()),
            ("id", id.into()),
            ("name", name.into()),
            ("input", arguments.into_owned().into()),
            mark,
        ]),
        Content::Result(result) => {
            let media = result.media.iter().map(|&(kind, media)| Content::Media(kind, media));
            let content = if result.media.is_empty() {
                result.text.into()
            } else {
                [Content::Text(result.text)]
                    .into_iter()
                    .chain(media)
                    .map(|content| encode_block(content.into()))
                    .collect()
            };
            let is_error = ("is_error", result.is_error.then_some(true).into());
            make_object([
                ("type", "tool_result".into()),
                ("tool_use_id", result.id.into()),
                ("content", content),
                is_error,
                mark,
            ])
        }
        Content::Raw(raw) => raw.clone(),
    }
}

fn encode_source(kind: MediaKind, media: &Media) -> Json {
    match &media.url {
        Some(url) => json!({"type": "url", "url": url}),
        None => json!({"type": "base64", "media_type": media.get_media_type(kind), "data": media.data}),
    }
}

/// Returns `thinking` and `output_config.effort`.
pub(super) fn encode_thinking(thinking: Option<Thinking>) -> (Json, Json) {
    match thinking {
        None => (Json::Null, Json::Null),
        Some(Thinking::Off) => (json!({"type": "disabled"}), Json::Null),
        Some(Thinking::Budget(tokens)) => (json!({"type": "enabled", "budget_tokens": tokens}), Json::Null),
        Some(Thinking::Level(level)) => (json!({"type": "adaptive"}), json!(level)),
    }
}

fn encode_tool_choice(choice: Option<ToolChoice>, parallel_tool_calls: Option<bool>) -> Json {
    let disable_parallel = ("disable_parallel_tool_use", (parallel_tool_calls == Some(false)).then_some(true).into());
    match choice {
        None if parallel_tool_calls != Some(false) => Json::Null,
        Some(ToolChoice::None) => json!({"type": "none"}),
        Some(ToolChoice::Required) => make_object([("type", "any".into()), disable_parallel]),
        Some(ToolChoice::Tool(name)) => make_object([("type", "tool".into()), ("name", name.into()), disable_parallel]),
        _ => make_object([("type", "auto".into()), disable_parallel]),
    }
}
