//! Converts a response to a reply: its text, its valid and invalid calls, and the message to append.

use std::mem::take;

use foldhash::HashSet;
use serde::Serialize;
use serde_json::{Map, Value as Json};

use super::json::get_slot;
use super::output::validate_output;
use super::response::{RawContent, RawPart, RawResponse, Stop, make_provider_error};
use crate::conversation::{format_issuer, hash_to_id};
use crate::tool_calls::{
    ArgumentError, RawToolCall, Segment, ToolResolver, check_call_count, parse_unique_json, scan_text,
};
use crate::{Call, CallError, ConversationMessage, MessageRole, Part, PartContent, Prompt, Reasoning, Result};

/// A parsed reply of a model.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Reply {
    /// The text outside reasoning and calls.
    pub text: String,
    /// The calls to run.
    pub calls: Vec<Call>,
    /// The calls that must not be run, and an invalid output.
    pub errors: Vec<CallError>,
    /// Why the model stopped; `None` for bare text.
    pub stop: Option<StopReason>,
    /// The token counts, if the response has them.
    pub usage: Option<Usage>,
    /// The text of the reasoning.
    pub reasoning: String,
    /// The value that matches the prompt's `output` schema.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub output: Option<Json>,
    /// The assistant message to append to the conversation. Each call in it needs a result.
    pub message: ConversationMessage,
}

/// Why a model stopped.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum StopReason {
    /// It finished without calls.
    End,
    /// It finished with calls.
    ToolCalls,
    /// It reached the output limit or the end of the context window.
    MaxTokens,
    /// It refused to answer.
    Refusal,
    /// A filter blocked the prompt or the reply.
    ContentFilter,
    /// The turn is unfinished and can be resumed.
    Paused,
    /// Any other abnormal end.
    Other,
}

/// The token counts of a response.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Usage {
    /// The input tokens, including cached ones.
    pub input_tokens: u64,
    /// The input tokens that were read from the cache.
    pub cached_input_tokens: u64,
    /// The output tokens, including reasoning.
    pub output_tokens: u64,
}

impl Usage {
    /// Sums the counts of `input` and of `output`. It returns `None` if all are absent.
    pub(super) fn from_counts(input: &[&Json], cached: &Json, output: &[&Json]) -> Option<Self> {
        let sum = |counts: &[&Json]| counts.iter().filter_map(|count| count.as_u64()).reduce(u64::saturating_add);
        let input_tokens = sum(input);
        let output_tokens = sum(output);
        if input_tokens.is_none() && output_tokens.is_none() {
            return None;
        }
        Some(Self {
            input_tokens: input_tokens.unwrap_or(0),
            cached_input_tokens: cached.as_u64().unwrap_or(0),
            output_tokens: output_tokens.unwrap_or(0),
        })
    }
}

impl Reply {
    /// Whether the model finished normally and made no error.
    pub fn is_success(&self) -> bool {
        self.errors.is_empty() && matches!(self.stop, None | Some(StopReason::End | StopReason::ToolCalls))
    }
}

impl Prompt {
    /// Whether the reply's text can start inside reasoning that the chat template opened.
    pub(super) fn may_start_in_reasoning(&self) -> bool {
        self.options.reasoning != Some(Reasoning::Off)
            && self.get_settings(self.model.api).prefilled_reasoning == Some(true)
    }

    pub(super) fn convert_response(&self, resolver: &ToolResolver, mut response: RawResponse) -> Result<Reply> {
        let (stop, rejection) = match take(&mut response.stop) {
            Stop::Failed(message) => return Err(make_provider_error(&message)),
            Stop::Unknown => (None, None),
            Stop::Reason(reason @ (StopReason::End | StopReason::MaxTokens)) => (Some(reason), None),
            Stop::Reason(reason) => (Some(reason), Some(ArgumentError::Truncated)),
            malformed => {
                if malformed == Stop::MalformedCall && !response.parts.last().is_some_and(RawPart::is_call) {
                    response.push_call(&Json::Null, &Json::Null, &Json::Null, Json::Null);
                }
                (
                    Some(StopReason::Other),
                    Some(ArgumentError::Malformed("the provider reports that it is invalid".into())),
                )
            }
        };
        let is_truncated = stop == Some(StopReason::MaxTokens);
        if is_truncated {
            response.reject_last_call(&ArgumentError::Truncated);
        }
        let text = self.extract_text_calls(resolver, &mut response, is_truncated)?;
        let call_count = response.parts.iter().filter(|part| part.is_call()).count();
        check_call_count(call_count)?;

        let stop = if stop == Some(StopReason::End) && call_count > 0 { Some(StopReason::ToolCalls) } else { stop };
        let message = ConversationMessage { role: MessageRole::Assistant, content: Vec::new() };
        let mut reply = Reply {
            text,
            calls: Vec::new(),
            errors: Vec::new(),
            stop,
            usage: response.usage,
            reasoning: String::new(),
            output: None,
            message,
        };
        let api = response.api.unwrap_or(self.model.api);
        let issuer = format_issuer(&self.model, api);
        let is_bound = self.get_settings(api).bound_reasoning == Some(true);
        let prompt_hash = std::cell::LazyCell::new(|| self.compute_hash());
        let mut ids = HashSet::default();
        for RawPart { content, mut data } in response.parts {
            let content = match content {
                RawContent::Text(text) => PartContent::Text { text },
                RawContent::Reasoning(text) => {
                    let separator = if reply.reasoning.is_empty() || text.trim().is_empty() { "" } else { "\n\n" };
                    reply.reasoning.extend([separator, text.trim()]);
                    if is_bound && data.is_object() {
                        data["prompt_hash"] = prompt_hash.as_str().into();
                    }
                    PartContent::Reasoning { text }
                }
                RawContent::Call { mut id, mut call } => {
                    if let Some(error) = &rejection {
                        call.reject(error);
                    }
                    if id.is_empty() || ids.contains(&id) {
                        let seed = format!("{}{}", call.name, Json::from(call.arguments.clone().ok()));
                        id = format!("call_{}", hash_to_id(seed.as_bytes(), ids.len(), 12));
                    }
                    ids.insert(id.clone());
                    add_call(&mut reply, resolver, id, call, &mut data)?
                }
            };
            if data.is_object() {
                data["issuer"] = issuer.as_str().into();
            }
            let provider_data = if let Json::Object(data) = data { Some(Box::new(data)) } else { None };
            reply.message.content.push(Part { content, provider_data });
        }
        if call_count == 0
            && reply.is_success()
            && let Some(schema) = &self.output
        {
            match validate_output(schema, &reply.text)? {
                Ok(value) => reply.output = Some(value),
                Err(error) => reply.errors.push(error),
            }
        }
        Ok(reply)
    }

    /// Replaces the text parts by the prose, reasoning and calls in them, and returns the prose.
    fn extract_text_calls(
        &self,
        resolver: &ToolResolver,
        response: &mut RawResponse,
        is_truncated: bool,
    ) -> Result<String> {
        let text = take(&mut response.text);
        let is_output = self.output.is_some() && parse_unique_json(&text).is_ok();
        let has_separate_reasoning = response.parts.iter().any(|part| matches!(part.content, RawContent::Reasoning(_)));
        let may_start_in_reasoning = !has_separate_reasoning && self.may_start_in_reasoning();
        let segments = if is_output { Vec::new() } else { scan_text(&text, resolver, may_start_in_reasoning)? };
        if is_output
            || text.trim().is_empty()
            || matches!(&segments[..], [Segment::Text(range)] if range.len() == text.len())
        {
            return Ok(text.trim().to_owned());
        }
        let has_native_calls = response.parts.iter().any(RawPart::is_call);
        let requires_native = self.native.is_native() && response.api.is_some();
        // Truncated text without any reasoning delimiter may be reasoning as a whole.
        let may_be_reasoning =
            may_start_in_reasoning && !segments.iter().any(|segment| matches!(segment, Segment::Reasoning(_)));
        let last_call_index =
            segments.iter().rposition(|segment| matches!(segment, Segment::Call(call) if !call.source.is_empty()));

        let mut prose = Vec::new();
        let mut parts = Vec::new();
        for (index, segment) in segments.into_iter().enumerate() {
            let mut data = Json::Null;
            let content = match segment {
                Segment::Text(range) => {
                    prose.push(text[range.clone()].trim());
                    RawContent::Text(text[range].trim().to_owned())
                }
                Segment::Reasoning(range) => RawContent::Reasoning(text[range].trim().to_owned()),
                Segment::Call(mut found) => {
                    if is_truncated && (may_be_reasoning || Some(index) == last_call_index) {
                        found.call.reject(&ArgumentError::Truncated);
                    } else if requires_native && (found.is_xml || has_native_calls) {
                        found
                            .call
                            .reject(&ArgumentError::Malformed("it is written as text, not as a function call".into()));
                    }
                    *get_slot(&mut data, "source") = text[found.source].into();
                    RawContent::Call { id: String::new(), call: found.call }
                }
            };
            parts.push(RawPart { content, data });
        }
        // The first text part that has data to send back keeps it.
        let is_text = |part: &RawPart| matches!(part.content, RawContent::Text(_)) && part.data.get("block").is_none();
        let position = response.parts.iter().position(is_text).unwrap_or(0);
        let mut data = Json::Null;
        for part in response.parts.extract_if(.., |part| is_text(part)) {
            if data.is_null() {
                data = part.data;
            }
        }
        match parts.iter_mut().find(|part| is_text(part)) {
            Some(part) => part.data = data,
            None if !data.is_null() => parts.insert(0, RawPart { content: RawContent::Text(String::new()), data }),
            None => {}
        }
        response.parts.splice(position..position, parts);
        Ok(prose.join("\n\n"))
    }
}

/// Validates `call`, adds it to the calls or the errors of `reply`, and returns it as a part.
fn add_call(
    reply: &mut Reply,
    resolver: &ToolResolver,
    id: String,
    call: RawToolCall,
    data: &mut Json,
) -> Result<PartContent> {
    Ok(match resolver.validate_call(&id, &call)? {
        Ok(valid) => {
            let Call { name, server, arguments, extra, .. } = valid.clone();
            reply.calls.push(valid);
            // Only an invalid call is replayed from its source.
            if data.get("source").is_some() {
                *data = Json::Null;
            } else if data.is_null() && !id.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(&byte)) {
                // Recording the issuer keeps an id such as Kimi's `functions.name:0` unchanged.
                *data = Map::new().into();
            }
            PartContent::ToolCall { id, name, server, arguments, extra: (!extra.is_empty()).then(|| extra.into()) }
        }
        Err(error) => {
            reply.errors.push(error);
            let name = if call.name.is_empty() { "unknown".to_owned() } else { call.name };
            PartContent::ToolCall { id, name, server: None, arguments: call.arguments.unwrap_or_default(), extra: None }
        }
    })
}

impl RawPart {
    fn is_call(&self) -> bool {
        matches!(self.content, RawContent::Call { .. })
    }
}
