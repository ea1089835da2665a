//! Amazon Bedrock Converse. The URL names the model and selects streaming.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::{Value as Json, json};

use super::{WireFormat, anthropic};
use crate::conversation::{Block, Content, MediaKind};
use crate::model::Control;
use crate::providers::cache::encode_mark;
use crate::providers::json::{
    append_item, append_text, copy_set_keys, get_items, get_slot, get_text, make_object, make_optional_object,
};
use crate::providers::progress::Delta;
use crate::providers::request::{Draft, encode_role};
use crate::providers::response::{RawResponse, Stop};
use crate::providers::stream::StreamState;
use crate::providers::tools::Declaration;
use crate::{Media, Role, StopReason, ToolChoice, Usage};

pub(super) struct Converse;

impl WireFormat for Converse {
    fn encode_request(&self, mut draft: Draft) -> Json {
        let mut encoder = BlockEncoder::default();
        let isolates_results = draft.settings.isolated_results == Some(true);
        let mut follows_results = false;
        let messages = draft.encode_turns(true, |turn, messages| {
            // The turn would be merged with the results, beside which some content is rejected.
            let has_document =
                turn.blocks.iter().any(|block| matches!(block.content, Content::Media(MediaKind::Document, _)));
            if follows_results && turn.role == Role::User && (has_document || isolates_results) {
                messages.push(json!({"role": "assistant", "content": [{"text": "I have the results."}]}));
            }
            follows_results = turn.has_results();
            let needs_text = has_document && !turn.blocks.iter().any(|block| matches!(block.content, Content::Text(_)));
            let mut content = Vec::new();
            if needs_text {
                content.push(json!({"text": "(see the attachment)"}));
            }
            for block in turn.blocks {
                encoder.push_block(block, &mut content);
            }
            messages.push(make_object([("role", encode_role(turn.role)), ("content", content.into())]));
        });
        let Draft { options, settings, .. } = draft;
        let model_fields = if settings.reasoning.unwrap_or_default() == Control::Effort {
            options.thinking.map(|thinking| json!({"reasoning": {"effort": thinking.format_effort()}})).into()
        } else {
            let (thinking, effort) = anthropic::encode_thinking(options.thinking);
            make_optional_object([
                ("thinking", thinking),
                ("output_config", make_optional_object([("effort", effort)])),
            ])
        };
        let tool_choice = options.tool_choice.map(|choice| match choice {
            ToolChoice::Required => json!({"any": {}}),
            ToolChoice::Tool(name) => json!({"tool": {"name": name}}),
            _ => json!({"auto": {}}),
        });
        let output = draft.output.map(|output| {
            let structure = json!({"jsonSchema": {"name": "output", "schema": output.schema.to_string()}});
            json!({"textFormat": {"type": "json_schema", "structure": structure}})
        });
        let inference = make_optional_object([
            ("maxTokens", options.max_tokens.into()),
            ("temperature", options.temperature.into()),
            ("topP", options.top_p.into()),
            ("stopSequences", options.stop.into()),
        ]);
        let mut system = Vec::new();
        for block in draft.system {
            encoder.push_block(block, &mut system);
        }
        let mut body = make_object([
            ("inferenceConfig", inference),
            ("additionalModelRequestFields", model_fields),
            ("outputConfig", output.into()),
            ("toolConfig", make_optional_object([("tools", draft.tools), ("toolChoice", tool_choice.into())])),
            ("system", system.into()),
        ]);
        body["messages"] = messages.into();
        body
    }

    fn encode_tools(&self, tools: Vec<Declaration>) -> Json {
        let encode = |tool: Declaration| {
            let schema = make_object([("json", tool.schema)]);
            make_object([(
                "toolSpec",
                make_object([("name", tool.name), ("description", tool.description), ("inputSchema", schema)]),
            )])
        };
        tools.into_iter().map(encode).collect()
    }

    fn accepts_raw_message(&self, message: &Json) -> bool {
        message["content"].as_array().is_some_and(|blocks| blocks.iter().all(|block| block.get("type").is_none()))
    }

    fn decode_response(&self, body: &Json) -> Option<RawResponse> {
        let blocks = &body["output"]["message"]["content"];
        if !blocks.is_array() && !body["stopReason"].is_string() {
            return None;
        }
        let mut response = RawResponse::default();
        for block in get_items(blocks) {
            if let Some(text) = block["text"].as_str() {
                response.push_text(text, Json::Null);
            } else if let Some(cited) = block.get("citationsContent") {
                for item in get_items(&cited["content"]) {
                    response.push_text(get_text(&item["text"]), Json::Null);
                }
            } else if let Some(reasoning) = block.get("reasoningContent") {
                let signature = ("signature", reasoning["reasoningText"]["signature"].clone());
                let data = make_object([signature, ("redacted", reasoning["redactedContent"].clone())]);
                response.push_reasoning(get_text(&reasoning["reasoningText"]["text"]), data);
            } else if let Some(call) = block.get("toolUse").filter(|call| call["type"] != "server_tool_use") {
                response.push_call(&call["toolUseId"], &call["name"], &call["input"], Json::Null);
            } else {
                response.push_raw(block.clone());
            }
        }
        response.stop = match body["stopReason"].as_str() {
            None | Some("end_turn" | "tool_use" | "stop_sequence") => StopReason::End.into(),
            Some("max_tokens" | "model_context_window_exceeded") => StopReason::MaxTokens.into(),
            Some("guardrail_intervened" | "content_filtered") => StopReason::ContentFilter.into(),
            Some("refusal") => StopReason::Refusal.into(),
            Some("malformed_tool_use") => Stop::MalformedCall,
            Some("malformed_model_output") => Stop::MalformedOutput,
            Some(_) => StopReason::Other.into(),
        };
        let usage = &body["usage"];
        let cached = &usage["cacheReadInputTokens"];
        let input = [&usage["inputTokens"], cached, &usage["cacheWriteInputTokens"]];
        response.usage = Usage::from_counts(&input, cached, &[&usage["outputTokens"]]);
        Some(response)
    }

    fn is_stream_event(&self, event: &Json) -> bool {
        ["messageStart", "contentBlockStart", "contentBlockDelta"].iter().any(|key| event[key].is_object())
    }

    fn apply_event(&self, state: &mut StreamState, event: &Json) {
        if let Some(start) = event.get("contentBlockStart") {
            let call = &start["start"]["toolUse"];
            *state.get_block(&start["contentBlockIndex"]) = start["start"].clone();
            if call["type"] != "server_tool_use" {
                state.record_delta(Delta::CallStart, &call["name"]);
            }
        } else if let Some(event) = event.get("contentBlockDelta") {
            let delta = &event["delta"];
            state.record_delta(Delta::Text, &delta["text"]);
            state.record_delta(Delta::Reasoning, &delta["reasoningContent"]["text"]);
            apply_delta(state.get_block(&event["contentBlockIndex"]), delta);
        } else if let Some(stop) = event.get("messageStop") {
            copy_set_keys(&mut state.body, stop);
            state.is_complete = true;
        } else {
            copy_set_keys(&mut state.body, &event["metadata"]);
        }
    }

    fn assemble_body(&self, mut state: StreamState) -> Json {
        state.blocks.retain(|_, block| block.as_object().is_some_and(|keys| !keys.is_empty()));
        for call in state.blocks.values_mut().filter_map(|block| block.get_mut("toolUse")) {
            if call["type"] == "server_tool_use" {
                call["input"] = serde_json::from_str(get_text(&call["input"])).unwrap_or_else(|_| json!({}));
            }
        }
        let message = make_object([("content", state.blocks.into_values().collect())]);
        *get_slot(&mut state.body, "output") = make_object([("message", message)]);
        state.body
    }
}

fn apply_delta(block: &mut Json, delta: &Json) {
    let reasoning = &delta["reasoningContent"];
    let fragments: [(&Json, &[&str]); 4] = [
        (&delta["text"], &["text"]),
        (&delta["toolUse"]["input"], &["toolUse", "input"]),
        (&reasoning["text"], &["reasoningContent", "reasoningText", "text"]),
        (&reasoning["signature"], &["reasoningContent", "reasoningText", "signature"]),
    ];
    for (fragment, path) in fragments {
        let Some(text) = fragment.as_str() else { continue };
        let mut slot = &mut *block;
        for key in path {
            slot = get_slot(slot, key);
        }
        append_text(slot, text);
    }
    if let Some(more) = reasoning["redactedContent"].as_str() {
        let slot = get_slot(get_slot(block, "reasoningContent"), "redactedContent");
        let bytes = [get_text(slot), more].map(|text| BASE64_STANDARD.decode(text).unwrap_or_default());
        *slot = BASE64_STANDARD.encode(bytes.concat()).into();
    }
    for item in get_items(&delta["toolResult"]) {
        append_item(get_slot(get_slot(block, "toolResult"), "content"), item.clone());
    }
}

#[derive(Default)]
struct BlockEncoder {
    /// Each document needs a unique name of a restricted alphabet.
    document_count: usize,
}

impl BlockEncoder {
    fn push_block(&mut self, block: Block, content: &mut Vec<Json>) {
        let signature = block.get_data("signature").cloned();
        let redacted = block.get_data("redacted");
        content.push(match block.content {
            Content::Text(text) => make_object([("text", text.into())]),
            Content::Media(kind, media) => self.encode_media(kind, media),
            Content::Reasoning(_) if redacted.is_some() => json!({"reasoningContent": {"redactedContent": redacted}}),
            Content::Reasoning(text) => {
                json!({"reasoningContent": {"reasoningText": make_object([("text", text.into()), ("signature", signature.into())])}})
            }
            Content::Call { id, name, arguments } => {
                let input = ("input", arguments.into_owned().into());
                make_object([("toolUse", make_object([("toolUseId", id.into()), ("name", name.into()), input]))])
            }
            Content::Result(result) => {
                let media = result.media.iter().map(|(kind, media)| self.encode_media(*kind, media));
                let content = [make_object([("text", result.text.into())])].into_iter().chain(media).collect();
                let status = ("status", result.is_error.then_some("error").into());
                make_object([("toolResult", make_object([("toolUseId", result.id.into()), ("content", content), status]))])
            }
            Content::Raw(raw) => raw.clone(),
        });
        if block.mark.is_some() {
            content.push(json!({"cachePoint": encode_mark(block.mark, "default")}));
        }
    }

    fn encode_media(&mut self, kind: MediaKind, media: &Media) -> Json {
        let format = match media.get_media_type(kind).rsplit(['/', '.']).next().unwrap_or_default() {
            "jpg" => "jpeg",
            "msword" => "doc",
            "document" => "docx",
            "ms-excel" => "xls",
            "sheet" => "xlsx",
            "plain" => "txt",
            "markdown" => "md",
            subtype => subtype,
        };
        let source = match &media.url {
            Some(uri) => json!({"s3Location": {"uri": uri}}),
            None => json!({"bytes": media.data}),
        };
        let mut name = None;
        if kind == MediaKind::Document {
            self.document_count += 1;
            name = Some(format!("Document {}", self.document_count));
        }
        make_object([(
            kind.get_name(),
            make_object([("format", format.into()), ("name", name.into()), ("source", source)]),
        )])
    }
}
