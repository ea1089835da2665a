//! OpenAI Responses.

use foldhash::HashSet;
use serde_json::{Value as Json, json};

use super::chat::{encode_breakpoint, mark_error};
use super::{WireFormat, apply_patch, has_chat_tool_keys, has_typed_parts};
use crate::conversation::{Block, Content, MediaKind, Turn, format_arguments};
use crate::model::Settings;
use crate::providers::json::{
    copy_set_keys, copy_without_nulls, get_items, get_slot, get_text, make_object, make_optional_object,
};
use crate::providers::progress::Delta;
use crate::providers::request::Draft;
use crate::providers::response::{RawResponse, Stop};
use crate::providers::stream::StreamState;
use crate::providers::tools::Declaration;
use crate::tool_calls::ArgumentError;
use crate::{Role, StopReason, ToolChoice, Usage};

pub(super) struct Responses;

struct ItemEncoder<'s> {
    settings: &'s Settings,
    /// Whether text is a list of parts even without a breakpoint, so that moving one changes nothing else.
    prefers_lists: bool,
    /// The ids of the replayed calls of the built-in `apply_patch`.
    patch_call_ids: HashSet<String>,
}

impl WireFormat for Responses {
    fn encode_request(&self, mut draft: Draft) -> Json {
        let settings = draft.settings;
        let mut encoder =
            ItemEncoder { settings, prefers_lists: draft.has_moving_mark, patch_call_ids: HashSet::default() };
        let mut input = draft.encode_turns(false, |turn, items| encoder.push_turn(turn, items));
        let instructions = if settings.system_in_input == Some(true) { None } else { draft.join_system() };
        if instructions.is_none() && !draft.system.is_empty() {
            input.insert(
                0,
                make_object([("role", "developer".into()), ("content", encoder.encode_content(draft.system))]),
            );
        }
        let options = draft.options;
        let is_stream_only = settings.stream_only == Some(true);
        let tool_choice = options.tool_choice.map(|choice| match choice {
            ToolChoice::Tool(name) => json!({"type": "function", "name": name}),
            keyword => json!(keyword),
        });
        let format = draft.output.map(
            |output| json!({"type": "json_schema", "name": "output", "schema": output.schema, "strict": output.strict}),
        );
        let mut body = make_object([
            ("model", draft.model.into()),
            ("max_output_tokens", options.max_tokens.into()),
            ("temperature", options.temperature.into()),
            ("top_p", options.top_p.into()),
            ("stream", (draft.stream || is_stream_only).then_some(true).into()),
            ("store", is_stream_only.then_some(false).into()),
            ("reasoning", options.thinking.map(|thinking| json!({"effort": thinking.format_effort()})).into()),
            ("text", make_optional_object([("format", format.into())])),
            ("tools", draft.tools),
            ("tool_choice", tool_choice.into()),
            ("parallel_tool_calls", options.parallel_tool_calls.into()),
            ("instructions", instructions.into()),
        ]);
        body["input"] = input.into();
        body
    }

    fn encode_tools(&self, tools: Vec<Declaration>) -> Json {
        let encode = |Declaration { name, description, schema, strict, is_builtin_patch }: Declaration| {
            if is_builtin_patch {
                return json!({"type": "apply_patch"});
            }
            make_object([
                ("type", "function".into()),
                ("name", name),
                ("description", description),
                ("parameters", schema),
                ("strict", strict.into()),
            ])
        };
        tools.into_iter().map(encode).collect()
    }

    fn accepts_raw_message(&self, message: &Json) -> bool {
        !has_chat_tool_keys(message)
            && has_typed_parts(message, &["text", "image", "image_url", "tool_use", "tool_result"])
    }

    fn decode_response(&self, body: &Json) -> Option<RawResponse> {
        let output = get_items(&body["output"]);
        let is_known = |item: &Json| ["message", "function_call", "reasoning"].contains(&get_text(&item["type"]));
        let has_envelope =
            body["object"] == "response" || body["output"].is_array() && get_text(&body["id"]).starts_with("resp_");
        let has_status = body["output"].is_array()
            && ["incomplete", "queued", "in_progress", "cancelled"].contains(&get_text(&body["status"]));
        if !has_envelope && !has_status && !output.iter().any(|item| is_known(item) || item["call_id"].is_string()) {
            return None;
        }
        let mut response = RawResponse::default();
        let mut has_refusal = false;
        for item in output {
            let parts = get_items(&item["content"]);
            has_refusal |= parts.iter().any(|part| part["type"] == "refusal");
            decode_item(item, &mut response);
        }
        response.stop = match (body["status"].as_str(), body["incomplete_details"]["reason"].as_str()) {
            (Some("failed"), _) => Stop::Failed("`status` is `failed`".to_owned()),
            (None | Some("completed"), _) if has_refusal => StopReason::Refusal.into(),
            (None | Some("completed"), _) => StopReason::End.into(),
            (Some("incomplete"), Some("max_output_tokens" | "max_tokens")) => StopReason::MaxTokens.into(),
            (_, Some("content_filter")) => StopReason::ContentFilter.into(),
            (Some("queued" | "in_progress"), _) => StopReason::Paused.into(),
            _ => StopReason::Other.into(),
        };
        let usage = &body["usage"];
        response.usage = Usage::from_counts(
            &[&usage["input_tokens"]],
            &usage["input_tokens_details"]["cached_tokens"],
            &[&usage["output_tokens"]],
        );
        Some(response)
    }

    fn is_stream_event(&self, event: &Json) -> bool {
        get_text(&event["type"]).starts_with("response.")
    }

    fn apply_event(&self, state: &mut StreamState, event: &Json) {
        let item = &event["item"];
        match get_text(&event["type"]).trim_start_matches("response.") {
            "output_text.delta" | "refusal.delta" => state.record_delta(Delta::Text, &event["delta"]),
            "reasoning_summary_text.delta" | "reasoning_text.delta" => {
                state.record_delta(Delta::Reasoning, &event["delta"])
            }
            "reasoning_summary_part.added" | "output_item.added"
                if item["type"] != "message" && item["call_id"].is_null() =>
            {
                state.record_delta(Delta::ReasoningBreak, &"\n\n".into());
            }
            "output_item.added" if item["type"] == "message" => state.record_delta(Delta::TextBreak, &"\n\n".into()),
            "output_item.added" => state.record_delta(Delta::CallStart, &item["name"]),
            "output_item.done" => *state.get_block(&state.blocks.len().into()) = item.clone(),
            status @ ("completed" | "incomplete" | "failed") => {
                *get_slot(&mut state.body, "status") = status.into();
                copy_set_keys(&mut state.body, &event["response"]);
                state.is_complete = true;
            }
            _ => {}
        }
    }

    /// The Codex backend leaves `output` empty in the final event.
    fn assemble_body(&self, mut state: StreamState) -> Json {
        *get_slot(&mut state.body, "object") = "response".into();
        if get_items(&state.body["output"]).is_empty() {
            state.body["output"] = state.blocks.into_values().collect();
        }
        state.body
    }
}

fn decode_item(item: &Json, response: &mut RawResponse) {
    let list_texts = |key: &str| {
        Vec::from_iter(get_items(&item[key]).iter().flat_map(|part| part["text"].as_str().or(part["refusal"].as_str())))
    };
    match get_text(&item["type"]) {
        "message" => {
            response.start_paragraph();
            let data = make_optional_object([("id", item["id"].clone()), ("phase", item["phase"].clone())]);
            response.push_text(&list_texts("content").concat(), data);
        }
        "reasoning" => {
            let mut echoed = json!({"summary": []});
            copy_set_keys(&mut echoed, item);
            response.push_reasoning(
                &[list_texts("summary"), list_texts("content")].concat().join("\n\n"),
                json!({"item": echoed}),
            );
        }
        "function_call" => {
            response.push_call(
                &item["call_id"],
                &item["name"],
                &item["arguments"],
                make_object([("id", item["id"].clone())]),
            );
        }
        "custom_tool_call" => {
            response.push_call(&item["call_id"], &item["name"], &json!({"input": item["input"]}), Json::Null)
        }
        "apply_patch_call" => apply_patch::decode_call(item, response),
        // The host runs these built-in tools, so each needs a result.
        kind @ ("shell_call" | "local_shell_call" | "computer_call") => {
            response.push_call(&item["call_id"], &kind.trim_end_matches("_call").into(), &item["action"], Json::Null);
        }
        _ => return response.push_raw(copy_without_nulls(item)),
    }
    if item["call_id"].is_string() && item["status"].as_str().is_some_and(|status| status != "completed") {
        response.reject_last_call(&ArgumentError::Truncated);
    }
}

impl ItemEncoder<'_> {
    fn push_turn(&mut self, turn: Turn, items: &mut Vec<Json>) {
        if turn.role == Role::User && !turn.has_results() {
            return items.push(make_object([("role", "user".into()), ("content", self.encode_content(turn.blocks))]));
        }
        // An item's id is valid only together with the reasoning that preceded it, and the reverse.
        let mut has_reasoning = false;
        for block in turn.blocks {
            let item_id = match block.get_data("id") {
                Some(id) if has_reasoning => id.clone(),
                _ => Json::Null,
            };
            let phase = ("phase", block.get_data("phase").cloned().into());
            let reasoning = block.get_data("item");
            let patch = block.get_data("patch");
            has_reasoning |= reasoning.is_some();
            items.extend(match block.content {
                Content::Text(text) if item_id.is_null() => Some(make_object([
                    ("type", "message".into()),
                    ("role", "assistant".into()),
                    ("content", text.into()),
                    phase,
                ])),
                Content::Text(text) => {
                    let content = json!([{"type": "output_text", "text": text, "annotations": []}]);
                    Some(make_object([
                        ("type", "message".into()),
                        ("id", item_id),
                        ("role", "assistant".into()),
                        ("status", "completed".into()),
                        ("content", content),
                        phase,
                    ]))
                }
                Content::Reasoning(_) => reasoning.cloned(),
                Content::Call { id, .. } if let Some(item) = patch => {
                    self.patch_call_ids.insert(id.to_string());
                    Some(apply_patch::encode_call(item, &id, has_reasoning))
                }
                Content::Result(result) if self.patch_call_ids.contains(&*result.id) => {
                    Some(apply_patch::encode_result(&result.id, &result.text, result.is_error))
                }
                Content::Call { id, name, arguments } => {
                    let arguments = ("arguments", format_arguments(&arguments).into());
                    Some(make_object([
                        ("type", "function_call".into()),
                        ("id", item_id),
                        ("call_id", id.into()),
                        ("name", name.into()),
                        arguments,
                    ]))
                }
                Content::Result(result) => {
                    let text = Content::Text(mark_error(result.text, result.is_error));
                    let media = result.media.into_iter().map(|(kind, media)| Content::Media(kind, media));
                    let mut parts = Vec::from_iter([text].into_iter().chain(media).map(Block::from));
                    if let Some(last) = parts.last_mut() {
                        last.mark = block.mark;
                    }
                    Some(make_object([
                        ("type", "function_call_output".into()),
                        ("call_id", result.id.into()),
                        ("output", self.encode_content(parts)),
                    ]))
                }
                Content::Raw(raw) => Some(raw.clone()),
                Content::Media(..) => None,
            });
        }
    }

    fn encode_content(&self, mut blocks: Vec<Block>) -> Json {
        if !self.prefers_lists
            && let [Block { content: Content::Text(text), mark: None, .. }] = &mut blocks[..]
        {
            return std::mem::take(text).into();
        }
        let encode = |block: Block| {
            let mark = encode_breakpoint(block.mark, self.settings);
            Some(match block.content {
                Content::Text(text) => make_object([("type", "input_text".into()), ("text", text.into()), mark]),
                Content::Media(kind @ MediaKind::Image, media) => make_object([
                    ("type", "input_image".into()),
                    ("image_url", media.format_url(kind).into()),
                    ("detail", "auto".into()),
                    mark,
                ]),
                Content::Media(kind, media) => {
                    let name = media.url.is_none().then(|| media.name.as_deref().unwrap_or("document.pdf"));
                    let source = (if name.is_some() { "file_data" } else { "file_url" }, media.format_url(kind).into());
                    make_object([("type", "input_file".into()), ("filename", name.into()), source, mark])
                }
                _ => return None,
            })
        };
        blocks.into_iter().filter_map(encode).collect()
    }
}
