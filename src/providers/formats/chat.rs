//! OpenAI Chat Completions and DeepSeek's dialect of it: requests. `chat_response` has the responses.

use std::borrow::Cow;

use serde_json::{Value as Json, json};

use super::{WireFormat, chat_response, gemini, has_typed_parts};
use crate::conversation::{Block, CacheMark, Content, MediaKind, Turn, format_arguments};
use crate::model::{Control, Settings};
use crate::providers::cache::encode_mark;
use crate::providers::json::{append_text, copy_set_keys, get_slot, make_object};
use crate::providers::reasoning::Thinking;
use crate::providers::request::{Draft, encode_role, join_texts};
use crate::providers::response::RawResponse;
use crate::providers::stream::StreamState;
use crate::providers::tools::Declaration;
use crate::{Role, ToolChoice};

pub(super) struct ChatCompletions {
    pub is_deepseek: bool,
}

struct MessageEncoder<'s> {
    settings: &'s Settings,
    is_deepseek: bool,
    /// Whether text is a list of parts even without a breakpoint, so that moving one changes nothing else.
    prefers_lists: bool,
}

/// The keys of a request with which providers control reasoning.
#[derive(Default)]
struct ThinkingFields {
    thinking: Option<Json>,
    reasoning: Option<Json>,
    reasoning_effort: Option<String>,
}

impl WireFormat for ChatCompletions {
    fn encode_request(&self, mut draft: Draft) -> Json {
        let settings = draft.settings;
        let encoder = MessageEncoder { settings, is_deepseek: self.is_deepseek, prefers_lists: draft.has_moving_mark };
        let turns = draft.encode_turns(self.is_deepseek, |turn, messages| encoder.push_turn(turn, messages));
        let role = if settings.developer_role == Some(true) && !self.is_deepseek { "developer" } else { "system" };
        let has_system = !draft.system.is_empty();
        let system =
            has_system.then(|| make_object([("role", role.into()), ("content", encoder.encode_content(draft.system))]));
        let options = draft.options;
        let has_new_limit = settings.max_completion_tokens == Some(true) && !self.is_deepseek;
        let ThinkingFields { thinking, reasoning, reasoning_effort } = self.encode_thinking(options.thinking, settings);
        let tool_choice = options.tool_choice.map(|choice| match choice {
            ToolChoice::Tool(name) => json!({"type": "function", "function": {"name": name}}),
            keyword => json!(keyword),
        });
        let format = draft.output.map(|output| {
            json!({"type": "json_schema", "json_schema": {"name": "output", "schema": output.schema, "strict": output.strict}})
        });
        let json_mode = (self.is_deepseek && draft.is_json_expected).then(|| json!({"type": "json_object"}));
        let has_usage_option = draft.stream && settings.stream_options != Some(false);
        let mut body = make_object([
            ("model", draft.model.into()),
            (if has_new_limit { "max_completion_tokens" } else { "max_tokens" }, options.max_tokens.into()),
            ("temperature", options.temperature.into()),
            ("top_p", options.top_p.into()),
            ("stop", options.stop.into()),
            ("stream", draft.stream.then_some(true).into()),
            ("stream_options", has_usage_option.then(|| json!({"include_usage": true})).into()),
            ("thinking", thinking.into()),
            ("reasoning", reasoning.into()),
            ("reasoning_effort", reasoning_effort.into()),
            ("response_format", format.or(json_mode).into()),
            ("tools", draft.tools),
            ("tool_choice", tool_choice.into()),
            ("parallel_tool_calls", options.parallel_tool_calls.into()),
        ]);
        body["messages"] = system.into_iter().chain(turns).collect();
        body
    }

    fn encode_tools(&self, tools: Vec<Declaration>) -> Json {
        let encode = |Declaration { name, description, schema, strict, .. }| {
            let strict = ("strict", strict.then_some(true).into());
            let function = make_object([("name", name), ("description", description), ("parameters", schema), strict]);
            make_object([("type", "function".into()), ("function", function)])
        };
        tools.into_iter().map(encode).collect()
    }

    fn accepts_raw_message(&self, message: &Json) -> bool {
        let foreign_types =
            ["tool_use", "tool_result", "image", "input_text", "input_image", "output_text", "reasoning"];
        message["role"].is_string() && has_typed_parts(message, &foreign_types)
    }

    fn decode_response(&self, body: &Json) -> Option<RawResponse> {
        chat_response::decode_body(body)
    }

    fn is_stream_event(&self, event: &Json) -> bool {
        event["choices"][0]["delta"].is_object() || event["object"] == "chat.completion.chunk"
    }

    fn apply_event(&self, state: &mut StreamState, event: &Json) {
        chat_response::apply_chunk(state, event);
    }

    fn assemble_body(&self, state: StreamState) -> Json {
        chat_response::assemble_body(state)
    }
}

impl ChatCompletions {
    fn encode_thinking(&self, thinking: Option<Thinking>, settings: &Settings) -> ThinkingFields {
        let mut fields = ThinkingFields::default();
        let Some(thinking) = thinking else { return fields };
        let switch = json!({"type": if thinking == Thinking::Off { "disabled" } else { "enabled" }});
        let has_object = settings.reasoning_object == Some(true);
        match thinking {
            _ if self.is_deepseek => {
                fields.thinking = Some(switch);
                if thinking != Thinking::Off {
                    fields.reasoning_effort = Some(thinking.format_effort());
                }
            }
            Thinking::Off if has_object => fields.reasoning = Some(json!({"enabled": false})),
            Thinking::Budget(tokens) => fields.reasoning = Some(json!({"max_tokens": tokens})),
            Thinking::Level(level) if has_object => fields.reasoning = Some(json!({"effort": level})),
            _ if settings.reasoning == Some(Control::Switch) => fields.thinking = Some(switch),
            _ => fields.reasoning_effort = Some(thinking.format_effort()),
        }
        fields
    }
}

impl MessageEncoder<'_> {
    fn push_turn(&self, turn: Turn, messages: &mut Vec<Json>) {
        if turn.role == Role::Assistant {
            return messages.push(self.encode_assistant_message(turn.blocks));
        } else if !turn.has_results() {
            return messages
                .push(make_object([("role", encode_role(turn.role)), ("content", self.encode_content(turn.blocks))]));
        }
        for block in turn.blocks {
            let Content::Result(result) = block.content else { continue };
            let text = Block { content: Content::Text(mark_error(result.text, result.is_error)), ..block };
            let content = self.encode_content(vec![text]);
            messages.push(make_object([
                ("role", "tool".into()),
                ("tool_call_id", result.id.into()),
                ("content", content),
            ]));
        }
    }

    fn encode_assistant_message(&self, blocks: Vec<Block>) -> Json {
        let mut texts = Vec::new();
        let mut calls = Vec::new();
        let mut reasoning = Json::Null;
        for block in blocks {
            match &block.content {
                Content::Call { id, name, arguments } => {
                    let arguments = format_arguments(arguments);
                    let function = make_object([("name", (**name).into()), ("arguments", arguments.into())]);
                    let needs_signature = calls.is_empty() && self.settings.signed_calls == Some(true);
                    let placeholder = || {
                        needs_signature.then(|| json!({"google": {"thought_signature": gemini::PLACEHOLDER_SIGNATURE}}))
                    };
                    let extra = ("extra_content", block.get_data("extra_content").cloned().or_else(placeholder).into());
                    calls.push(make_object([
                        ("id", (**id).into()),
                        ("type", "function".into()),
                        ("function", function),
                        extra,
                    ]));
                }
                Content::Reasoning(text) if self.is_deepseek => {
                    append_text(get_slot(&mut reasoning, "reasoning_content"), text)
                }
                Content::Reasoning(text) => {
                    match (block.get_data("details"), block.get_data("field").and_then(Json::as_str)) {
                        (Some(details), _) => *get_slot(&mut reasoning, "reasoning_details") = details.clone(),
                        (None, Some(field @ ("reasoning_content" | "reasoning"))) => {
                            append_text(get_slot(&mut reasoning, field), text)
                        }
                        _ => {}
                    }
                }
                Content::Text(_) => texts.push(block),
                _ => {}
            }
        }
        if self.is_deepseek && !calls.is_empty() {
            append_text(get_slot(&mut reasoning, "reasoning_content"), "");
        }
        let content = if texts.is_empty() { Json::Null } else { self.encode_content(texts) };
        let mut message =
            make_object([("role", "assistant".into()), ("content", content), ("tool_calls", calls.into())]);
        copy_set_keys(&mut message, &reasoning);
        message
    }

    /// Encodes text as a string, which every provider accepts, unless media or a breakpoint need parts.
    fn encode_content(&self, blocks: Vec<Block>) -> Json {
        let is_plain = |block: &Block| block.mark.is_none() && matches!(block.content, Content::Text(_));
        if self.is_deepseek || !self.prefers_lists && blocks.iter().all(is_plain) {
            return join_texts(&blocks).into();
        }
        let encode = |block: Block| {
            let mark = encode_breakpoint(block.mark, self.settings);
            Some(match block.content {
                Content::Text(text) => make_object([("type", "text".into()), ("text", text.into()), mark]),
                Content::Media(kind @ MediaKind::Image, media) => make_object([
                    ("type", "image_url".into()),
                    ("image_url", make_object([("url", media.format_url(kind).into())])),
                    mark,
                ]),
                Content::Media(kind, media) => {
                    let name = ("filename", media.name.as_deref().unwrap_or("document.pdf").into());
                    make_object([
                        ("type", "file".into()),
                        ("file", make_object([name, ("file_data", media.format_url(kind).into())])),
                        mark,
                    ])
                }
                _ => return None,
            })
        };
        blocks.into_iter().filter_map(encode).collect()
    }
}

/// Returns the key and value of a breakpoint on a content part.
pub(super) fn encode_breakpoint(mark: Option<CacheMark>, settings: &Settings) -> (&'static str, Json) {
    if settings.explicit_breakpoints == Some(true) {
        ("prompt_cache_breakpoint", mark.map(|_| json!({"mode": "explicit"})).into())
    } else {
        ("cache_control", encode_mark(mark, "ephemeral"))
    }
}

/// States a failure in the text, since OpenAI's formats have no field for it.
pub(super) fn mark_error(text: Cow<str>, is_error: bool) -> Cow<str> {
    if is_error { format!("Error: {text}").into() } else { text }
}
