//! Gemini generateContent. The URL names the model and selects streaming.

use serde_json::{Value as Json, json};

use super::WireFormat;
use crate::conversation::{Block, Content, MediaKind};
use crate::providers::json::{
    append_text, copy_without_nulls, get_items, get_slot, get_text, make_object, make_optional_object,
};
use crate::providers::progress::Delta;
use crate::providers::reasoning::Thinking;
use crate::providers::request::Draft;
use crate::providers::response::{RawResponse, Stop};
use crate::providers::stream::StreamState;
use crate::providers::tools::Declaration;
use crate::{Media, Role, StopReason, ToolChoice, Usage};

/// The signature of a call that another model made: Base64 of `skip_thought_signature_validator`.
pub(super) const PLACEHOLDER_SIGNATURE: &str = "c2tpcF90aG91Z2h0X3NpZ25hdHVyZV92YWxpZGF0b3I=";

pub(super) struct GenerateContent;

impl WireFormat for GenerateContent {
    fn encode_request(&self, mut draft: Draft) -> Json {
        let requires_signature = draft.settings.signed_calls == Some(true);
        let contents = draft.encode_turns(false, |turn, contents| {
            let mut parts = Vec::from_iter(turn.blocks.into_iter().filter_map(encode_part));
            if requires_signature && let Some(call) = parts.iter_mut().find(|part| part.get("functionCall").is_some()) {
                let signature = get_slot(call, "thoughtSignature");
                *signature = signature.as_str().unwrap_or(PLACEHOLDER_SIGNATURE).into();
            }
            let role = if turn.role == Role::User { "user" } else { "model" };
            contents.push(make_object([("role", role.into()), ("parts", parts.into())]));
        });
        let system = draft.join_system().map(|text| json!({"parts": [{"text": text}]}));
        let options = draft.options;
        let thinking = options.thinking.map(|thinking| match thinking {
            Thinking::Off => json!({"thinkingBudget": 0}),
            Thinking::Budget(tokens) => json!({"thinkingBudget": tokens}),
            Thinking::Level(level) => json!({"thinkingLevel": level.to_string().to_uppercase()}),
        });
        let tool_choice = options.tool_choice.map(|choice| match choice {
            ToolChoice::Auto => json!({"mode": "AUTO"}),
            ToolChoice::None => json!({"mode": "NONE"}),
            ToolChoice::Required => json!({"mode": "ANY"}),
            ToolChoice::Tool(name) => json!({"mode": "ANY", "allowedFunctionNames": [name]}),
        });
        let config = make_optional_object([
            ("maxOutputTokens", options.max_tokens.into()),
            ("temperature", options.temperature.into()),
            ("topP", options.top_p.into()),
            ("stopSequences", options.stop.into()),
            ("thinkingConfig", thinking.into()),
            ("responseMimeType", draft.output.as_ref().map(|_| "application/json").into()),
            ("responseJsonSchema", draft.output.map(|output| output.schema).into()),
        ]);
        let mut body = make_object([
            ("generationConfig", config),
            ("tools", draft.tools),
            ("toolConfig", make_optional_object([("functionCallingConfig", tool_choice.into())])),
            ("systemInstruction", system.into()),
        ]);
        body["contents"] = contents.into();
        body
    }

    /// The older `parameters` cannot express a free-form object, a recursive type or a numeric enum.
    fn encode_tools(&self, tools: Vec<Declaration>) -> Json {
        if tools.is_empty() {
            return json!([]);
        }
        let encode = |tool: Declaration| {
            make_object([("name", tool.name), ("description", tool.description), ("parametersJsonSchema", tool.schema)])
        };
        vec![make_object([("functionDeclarations", tools.into_iter().map(encode).collect())])].into()
    }

    fn accepts_raw_message(&self, message: &Json) -> bool {
        message.get("parts").is_some()
    }

    fn decode_response(&self, body: &Json) -> Option<RawResponse> {
        if !self.is_stream_event(body) {
            return None;
        }
        let mut response = RawResponse::default();
        let candidate = &body["candidates"][0];
        for part in get_items(&candidate["content"]["parts"]) {
            // The SDK saves signatures in the URL-safe alphabet, which the API also accepts.
            let data = make_optional_object([("signature", get_field(part, "thoughtSignature").clone())]);
            let call = get_field(part, "functionCall");
            let media = get_field(part, "inlineData");
            match part["text"].as_str() {
                Some(text) if part["thought"] == true => response.push_reasoning(text, data),
                Some(text) => response.push_text(text, data),
                None if call.is_object() => response.push_call(&call["id"], &call["name"], &call["args"], data),
                None if media.is_null() && data.is_object() && copy_without_nulls(part).as_object()?.len() == 1 => {
                    response.push_text("", data)
                }
                None => response.push_raw(copy_without_nulls(part)),
            }
        }
        let is_blocked = get_field(get_field(body, "promptFeedback"), "blockReason").is_string();
        response.stop = match get_text(get_field(candidate, "finishReason")) {
            _ if is_blocked => StopReason::ContentFilter.into(),
            "STOP" => StopReason::End.into(),
            "MAX_TOKENS" => StopReason::MaxTokens.into(),
            "CONTINUATION" => StopReason::Paused.into(),
            "SAFETY"
            | "RECITATION"
            | "BLOCKLIST"
            | "PROHIBITED_CONTENT"
            | "SPII"
            | "MODEL_ARMOR"
            | "IMAGE_SAFETY"
            | "IMAGE_PROHIBITED_CONTENT"
            | "IMAGE_RECITATION" => StopReason::ContentFilter.into(),
            "MALFORMED_FUNCTION_CALL" | "UNEXPECTED_TOOL_CALL" => Stop::MalformedCall,
            "MALFORMED_RESPONSE" => Stop::MalformedOutput,
            // An absent reason means that the model has not finished.
            _ => StopReason::Other.into(),
        };
        let get_count = |key| get_field(get_field(body, "usageMetadata"), key);
        let output = [get_count("candidatesTokenCount"), get_count("thoughtsTokenCount")];
        response.usage =
            Usage::from_counts(&[get_count("promptTokenCount")], get_count("cachedContentTokenCount"), &output);
        Some(response)
    }

    /// Each event is a response.
    fn is_stream_event(&self, event: &Json) -> bool {
        let candidate = &event["candidates"][0];
        candidate["content"]["parts"].is_array()
            || get_field(candidate, "finishReason").is_string()
            || ["promptFeedback", "usageMetadata"].iter().any(|key| get_field(event, key).is_object())
    }

    fn apply_event(&self, state: &mut StreamState, event: &Json) {
        let candidate = &event["candidates"][0];
        // A request for several candidates interleaves them.
        if candidate["index"].as_u64().is_some_and(|index| index > 0) {
            return;
        }
        for part in get_items(&candidate["content"]["parts"]) {
            state.record_delta(if part["thought"] == true { Delta::Reasoning } else { Delta::Text }, &part["text"]);
            state.record_delta(Delta::CallStart, &get_field(part, "functionCall")["name"]);
            let is_continued = |last: &&mut Json| {
                last["text"].is_string()
                    && (last["thought"] == true) == (part["thought"] == true)
                    && get_field(last, "thoughtSignature").is_null()
            };
            match (part["text"].as_str(), state.blocks.values_mut().next_back().filter(is_continued)) {
                (Some(text), Some(last)) => {
                    append_text(&mut last["text"], text);
                    last["thoughtSignature"] = get_field(part, "thoughtSignature").clone();
                }
                _ => *state.get_block(&state.blocks.len().into()) = part.clone(),
            }
        }
        for (parent, key) in [(candidate, "finishReason"), (event, "usageMetadata"), (event, "promptFeedback")] {
            let value = get_field(parent, key);
            if !value.is_null() {
                *get_slot(&mut state.body, key) = value.clone();
            }
        }
        state.is_complete = state.body["finishReason"].is_string()
            || get_field(&state.body["promptFeedback"], "blockReason").is_string();
    }

    fn assemble_body(&self, mut state: StreamState) -> Json {
        let mut candidate = json!({"finishReason": state.body["finishReason"], "content": {}});
        candidate["content"]["parts"] = state.blocks.into_values().collect();
        *get_slot(&mut state.body, "candidates") = vec![candidate].into();
        state.body
    }
}

/// Returns the value of the camel-case `key`, or of its snake-case form, in which Google's SDK saves responses.
fn get_field<'a>(parent: &'a Json, key: &str) -> &'a Json {
    let is_snake_case =
        |other: &str| other.bytes().filter(|byte| *byte != b'_').eq(key.bytes().map(|byte| byte.to_ascii_lowercase()));
    let mut entries = parent.as_object().into_iter().flatten();
    entries.find(|(other, _)| *other == key || is_snake_case(other)).map_or(&Json::Null, |(_, value)| value)
}

fn encode_part(block: Block) -> Option<Json> {
    let has_signature = block.get_data("signature").is_some_and(|signature| !signature.is_null());
    let signature = ("thoughtSignature", block.get_data("signature").cloned().into());
    Some(match block.content {
        Content::Text(text) => make_object([("text", text.into()), signature]),
        Content::Media(kind, media) => encode_media(kind, media),
        Content::Reasoning(_) if !has_signature => return None,
        Content::Reasoning(text) => make_object([("text", text.into()), ("thought", true.into()), signature]),
        Content::Call { id, name, arguments } => {
            let call = make_object([("id", id.into()), ("name", name.into()), ("args", arguments.into_owned().into())]);
            make_object([("functionCall", call), signature])
        }
        Content::Result(result) => {
            let response = make_object([(if result.is_error { "error" } else { "output" }, result.text.into())]);
            let media = ("parts", result.media.iter().map(|(kind, media)| encode_media(*kind, media)).collect());
            let fields = [("id", result.id.into()), ("name", result.name.into()), ("response", response), media];
            make_object([("functionResponse", make_object(fields))])
        }
        Content::Raw(raw) => raw.clone(),
    })
}

fn encode_media(kind: MediaKind, media: &Media) -> Json {
    match &media.url {
        Some(url) => json!({"fileData": {"mimeType": media.get_media_type(kind), "fileUri": url}}),
        None => json!({"inlineData": {"mimeType": media.get_media_type(kind), "data": media.data}}),
    }
}
