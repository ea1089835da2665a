//! The API formats. Each is one implementation of [`WireFormat`].

mod anthropic;
pub(super) mod apply_patch;
mod bedrock;
mod chat;
mod chat_response;
mod gemini;
mod responses;

use serde_json::Value as Json;

use super::json::get_items;
use super::request::Draft;
use super::response::RawResponse;
use super::stream::StreamState;
use super::tools::Declaration;
use crate::Api;

pub(super) trait WireFormat: Sync {
    fn encode_request(&self, draft: Draft) -> Json;

    /// Encodes the body's list of tools.
    fn encode_tools(&self, tools: Vec<Declaration>) -> Json;

    /// Whether a message of `--messages` can be in this format.
    fn accepts_raw_message(&self, message: &Json) -> bool;

    /// Returns `None` if `body` is not a response in this format.
    fn decode_response(&self, body: &Json) -> Option<RawResponse>;

    /// Whether `event` identifies a stream in this format.
    fn is_stream_event(&self, event: &Json) -> bool;

    /// Accumulates `event` in `state`, and records its deltas.
    fn apply_event(&self, state: &mut StreamState, event: &Json);

    /// Assembles the body that the provider would have sent without streaming.
    fn assemble_body(&self, state: StreamState) -> Json;
}

/// The formats in which a response can be, in the order of detection. DeepSeek's responses are those of Chat.
pub(super) const RESPONSE_FORMATS: [Api; 5] =
    [Api::OpenaiChat, Api::OpenaiResponses, Api::GeminiChat, Api::BedrockConverse, Api::AnthropicChat];

pub(super) fn get_format(api: Api) -> &'static dyn WireFormat {
    match api {
        Api::AnthropicChat => &anthropic::Messages,
        Api::OpenaiChat => &chat::ChatCompletions { is_deepseek: false },
        Api::R1Chat => &chat::ChatCompletions { is_deepseek: true },
        Api::OpenaiResponses => &responses::Responses,
        Api::GeminiChat => &gemini::GenerateContent,
        Api::BedrockConverse => &bedrock::Converse,
    }
}

/// Whether `message` has no Gemini `parts`, and each part of its content has a `type` outside `foreign_types`.
fn has_typed_parts(message: &Json, foreign_types: &[&str]) -> bool {
    let is_accepted =
        |part: &Json| part["type"].as_str().is_some_and(|kind| kind != "tool_call" && !foreign_types.contains(&kind));
    message.get("parts").is_none() && get_items(&message["content"]).iter().all(is_accepted)
}

/// Whether `message` has the keys of Chat's calls or results.
fn has_chat_tool_keys(message: &Json) -> bool {
    message["role"] == "tool" || message.get("tool_calls").is_some()
}
