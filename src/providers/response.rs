//! A response as its API format reports it, before calls are extracted from its text and validated.

use serde_json::{Value as Json, json};

use super::formats::{RESPONSE_FORMATS, get_format};
use super::json::get_text;
use crate::pack::format_value;
use crate::tool_calls::{ArgumentError, RawToolCall, parse_arguments};
use crate::{Api, Code, Error, Result, StopReason, Usage};

/// The keys that an error body has besides its message.
const ERROR_KEYS: &[&str] =
    &["type", "__type", "code", "status", "status_code", "request_id", "param", "object", "user_id"];
const ERROR_MESSAGE_KEYS: [&str; 4] = ["error", "message", "Message", "detail"];

#[derive(Default)]
pub(super) struct RawResponse {
    /// The format; `None` for bare text.
    pub api: Option<Api>,
    pub parts: Vec<RawPart>,
    /// The text of all text parts.
    pub text: String,
    pub stop: Stop,
    pub usage: Option<Usage>,
    starts_paragraph: bool,
}

pub(super) struct RawPart {
    pub content: RawContent,
    /// An object of what must be sent back, or null.
    pub data: Json,
}

pub(super) enum RawContent {
    Text(String),
    Reasoning(String),
    Call { id: String, call: RawToolCall },
}

#[derive(Default, PartialEq)]
pub(super) enum Stop {
    /// Bare text has no stop reason.
    #[default]
    Unknown,
    Reason(StopReason),
    /// The provider could not parse a call, and omitted it.
    MalformedCall,
    /// The provider reports that the output as a whole is invalid.
    MalformedOutput,
    /// The provider failed, with this message.
    Failed(String),
}

impl From<StopReason> for Stop {
    fn from(reason: StopReason) -> Self {
        Self::Reason(reason)
    }
}

impl RawResponse {
    pub fn from_text(text: &str) -> Self {
        let mut response = Self::default();
        response.push_text(text, Json::Null);
        response
    }

    /// Decodes a body of any format. It returns `None` if `body` is neither a response nor an error.
    pub fn from_body(body: &Json) -> Result<Option<Self>> {
        let decoded =
            RESPONSE_FORMATS.into_iter().find_map(|api| Some(get_format(api).decode_response(body)?.with_api(api)));
        if let Some(message) = find_error_message(body) {
            return Err(make_provider_error(&message));
        }
        if decoded.is_some()
            && let Some(message) = body["error"].as_str()
        {
            return Err(make_provider_error(message));
        }
        Ok(decoded)
    }

    pub fn with_api(self, api: Api) -> Self {
        Self { api: Some(api), ..self }
    }

    /// Separates the next text from the previous one.
    pub fn start_paragraph(&mut self) {
        self.starts_paragraph = true;
    }

    pub fn push_text(&mut self, text: &str, data: Json) {
        if text.is_empty() && data.is_null() {
            return;
        }
        let is_continuation = !std::mem::take(&mut self.starts_paragraph);
        if !is_continuation && !self.text.is_empty() && !text.is_empty() {
            self.text.push_str("\n\n");
        }
        self.text.push_str(text);
        match self.parts.last_mut() {
            Some(RawPart { content: RawContent::Text(last), data: last_data @ Json::Null }) if is_continuation => {
                last.push_str(text);
                *last_data = data;
            }
            _ => self.parts.push(RawPart { content: RawContent::Text(text.to_owned()), data }),
        }
    }

    pub fn push_reasoning(&mut self, text: &str, data: Json) {
        self.parts.push(RawPart { content: RawContent::Reasoning(text.to_owned()), data });
    }

    /// Adds a native call, whose `arguments` are an object or its JSON text.
    pub fn push_call(&mut self, id: &Json, name: &Json, arguments: &Json, data: Json) {
        let call = RawToolCall::new(get_text(name), parse_arguments(arguments));
        self.parts.push(RawPart { content: RawContent::Call { id: get_text(id).to_owned(), call }, data });
        self.start_paragraph();
    }

    /// Adds a block that only its issuer understands, as a text part without text.
    pub fn push_raw(&mut self, block: Json) {
        let mut data = json!({});
        data["block"] = block;
        self.parts.push(RawPart { content: RawContent::Text(String::new()), data });
    }

    /// Rejects the last part if it is a call.
    pub fn reject_last_call(&mut self, error: &ArgumentError) {
        let is_blank = |part: &&mut RawPart| matches!(&part.content, RawContent::Text(text) if text.trim().is_empty());
        if let Some(RawPart { content: RawContent::Call { call, .. }, .. }) =
            self.parts.iter_mut().rev().find(|part| !is_blank(part))
        {
            call.arguments = Err(error.clone());
        }
    }
}

/// Returns the message of an error body or an error event.
pub(super) fn find_error_message(body: &Json) -> Option<String> {
    // Google puts some errors in a list.
    let body = body.get(0).unwrap_or(body);
    if let Some(message) = body["error"].get("message").filter(|message| !message.is_null()) {
        return Some(format_value(message));
    }
    let keys = body.as_object()?;
    // Bedrock's stream reports an error as an event named after the exception.
    if keys.len() == 1
        && let Some((name, exception)) = keys.iter().next()
        && name.ends_with("Exception")
    {
        return Some(format!("{name}: {}", get_text(&exception["message"])));
    }
    let is_error_key = |key: &String| ERROR_KEYS.contains(&key.as_str()) || ERROR_MESSAGE_KEYS.contains(&key.as_str());
    // A model's own JSON can also have a `message` with a textual `type`, `code` or `status`.
    let is_model_json = body["error"].is_null() && ["type", "code", "status"].iter().any(|key| body[key].is_string());
    let is_error =
        body["type"] == "error" || body["object"] == "error" || keys.keys().all(is_error_key) && !is_model_json;
    if !is_error {
        return None;
    }
    let mut messages = ERROR_MESSAGE_KEYS.iter().map(|key| &body[key]);
    messages.find(|message| !message.is_null() && !message.is_boolean()).map(format_value)
}

pub(super) fn make_provider_error(message: &str) -> Error {
    Error::new(Code::ProviderError, format!("the reply is an error from the provider: {message}"))
}
