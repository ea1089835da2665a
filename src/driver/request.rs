//! The options of `build --format request`.

use std::fmt;
use std::num::NonZeroUsize;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::de::value::{MapAccessDeserializer, SeqAccessDeserializer};
use serde::de::{Deserializer, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

use super::files::{get_display_name, read_named_bytes};
use crate::diagnostic::Caller;
use crate::{Api, Code, Conversation, Error, GenerationOptions, Prompt, RequestOptions, Result, Span};

/// The contents of a request body besides the prompt.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[cfg_attr(feature = "cli", derive(clap::Args), command(next_help_heading = "Request"))]
#[serde(default)]
#[non_exhaustive]
pub struct BodyOptions {
    /// The API format (default: the provider's)
    #[cfg_attr(feature = "cli", arg(long, value_enum))]
    pub api: Option<Api>,
    /// Append a history: a JSON list in the API's own format; `-` is standard input
    #[cfg_attr(feature = "cli", arg(long, value_name = "FILE", value_parser = |path: &str| Ok::<_, Error>(Json::from(path))))]
    pub messages: Option<Json>,
    /// Append a user message
    #[cfg_attr(feature = "cli", arg(long, value_name = "TEXT", allow_hyphen_values = true))]
    pub message: Option<String>,
    /// Append a provider-neutral history: a JSON list of messages; `-` is standard input
    #[cfg_attr(feature = "cli", arg(long, value_name = "FILE", conflicts_with = "messages"))]
    #[cfg_attr(feature = "cli", arg(value_parser = |path: &str| Ok::<_, Error>(ConversationSource::Path(path.into()))))]
    #[schemars(with = "Option<Json>")]
    pub conversation: Option<ConversationSource>,
    /// Request a stream, with token counts
    #[cfg_attr(feature = "cli", arg(long))]
    pub stream: bool,
    /// Drop optional sections, old tool results and old turns until the input fits in N tokens
    #[cfg_attr(feature = "cli", arg(long, value_name = "N"))]
    pub max_input_tokens: Option<NonZeroUsize>,
    /// Options that take precedence over the pack's `request`.
    #[serde(flatten)]
    #[cfg_attr(feature = "cli", command(flatten))]
    pub generation: GenerationOptions,
}

/// A conversation, or the file that contains it. In JSON, a string is a path.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[serde(untagged)]
#[non_exhaustive]
pub enum ConversationSource {
    /// The path of a JSON file.
    Path(String),
    /// The conversation itself.
    Inline(Arc<Conversation>),
}

impl BodyOptions {
    /// Returns whether an option is set that only a request body uses.
    pub(super) fn has_request_options(&self) -> bool {
        *self != Self { api: self.api, ..Self::default() }
    }

    /// Replaces each path with the contents of its file, so that the options can be used repeatedly.
    pub(super) fn read_files(&mut self, caller: Caller) -> Result<()> {
        if let Some(Json::String(path)) = &self.messages {
            self.messages = Some(read_history_file(path)?);
        }
        if let Some(ConversationSource::Path(path)) = &self.conversation {
            self.conversation = Some(ConversationSource::Inline(read_history_file(path)?));
        }
        if self.messages.as_ref().is_some_and(|messages| !messages.is_array()) {
            return Err(Error::new(
                Code::Usage,
                format!("{} must be a JSON list of messages", caller.format_option("messages")),
            ));
        }
        Ok(())
    }

    pub(super) fn encode_tools(self, prompt: &Prompt) -> Result<Json> {
        prompt.request_tools(self.api)
    }

    /// Returns the request body for `prompt`, and appends its notes to `notes`.
    pub fn encode_request(self, prompt: &Prompt, notes: &mut Vec<String>) -> Result<Json> {
        let request = self.run_request(prompt.inputs.caller, |options| prompt.request(options))?;
        notes.extend(request.notes);
        Ok(request.body)
    }

    /// Reads the files that the options name, and passes the options to `encode`.
    pub(super) fn run_request<T>(
        mut self,
        caller: Caller,
        encode: impl FnOnce(RequestOptions) -> Result<T>,
    ) -> Result<T> {
        self.read_files(caller)?;
        let Self { api, messages, message, conversation, stream, max_input_tokens, generation } = self;
        let history = if let Some(Json::Array(history)) = messages { history } else { Vec::new() };
        let conversation = match &conversation {
            Some(ConversationSource::Inline(conversation)) => Some(&**conversation),
            _ => None,
        };
        encode(RequestOptions { api, history, conversation, message, generation, stream, max_input_tokens })
    }
}

/// Reads a JSON file of up to [`crate::MAX_CONVERSATION_BYTES`], which is more than other inputs may have.
fn read_history_file<T: for<'de> Deserialize<'de>>(path: &str) -> Result<T> {
    let name = get_display_name(path);
    let bytes = read_named_bytes(path)?;
    let (text, _, has_errors) = encoding_rs::UTF_8.decode(&bytes);
    if has_errors {
        return Err(Error::new(Code::InvalidFile, format!("`{name}` is not UTF-8 text")));
    }
    serde_json::from_str(&text).map_err(|error| {
        let location = format!(" at line {} column {}", error.line(), error.column());
        let line_start: usize = text.split_inclusive('\n').take(error.line().saturating_sub(1)).map(str::len).sum();
        let offset = text.floor_char_boundary(line_start + error.column().saturating_sub(1));
        Error::new(Code::InvalidConversation, error.to_string().replace(&location, ""))
            .with_span(Span::from_text(name, &text, offset))
    })
}

impl<'de> Deserialize<'de> for ConversationSource {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(SourceVisitor)
    }
}

/// Unlike an untagged enum, it keeps the error that names the invalid message.
struct SourceVisitor;

impl<'de> Visitor<'de> for SourceVisitor {
    type Value = ConversationSource;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a list of messages or a path")
    }

    fn visit_str<E>(self, path: &str) -> Result<Self::Value, E> {
        Ok(ConversationSource::Path(path.to_owned()))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, items: A) -> Result<Self::Value, A::Error> {
        Arc::deserialize(SeqAccessDeserializer::new(items)).map(ConversationSource::Inline)
    }

    fn visit_map<A: MapAccess<'de>>(self, entries: A) -> Result<Self::Value, A::Error> {
        Arc::deserialize(MapAccessDeserializer::new(entries)).map(ConversationSource::Inline)
    }
}
