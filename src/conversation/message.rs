//! The format of a conversation, which hosts store.

use std::fmt;

use serde::de::{self, Deserializer, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value as Json};

/// The newest version of the format. A bare list is version 1.
const FORMAT_VERSION: u64 = 1;

/// A history that can be sent to any model. It deserializes from a list of messages, or `{version, messages}`.
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
#[serde(transparent)]
pub struct Conversation {
    /// The messages, oldest first.
    pub messages: Vec<ConversationMessage>,
}

/// A message of a [`Conversation`].
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, expecting = "an object with `role` and `content`")]
#[non_exhaustive]
pub struct ConversationMessage {
    /// The author.
    pub role: MessageRole,
    /// The parts. In JSON, a string is short for one text part.
    #[serde(deserialize_with = "deserialize_parts")]
    pub content: Vec<Part>,
}

/// The author of a [`ConversationMessage`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum MessageRole {
    /// The user.
    User,
    /// The model.
    Assistant,
    /// The host, with the results of the preceding calls.
    Tool,
}

/// A part of a [`ConversationMessage`].
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "PartFields")]
#[non_exhaustive]
pub struct Part {
    /// The type and its fields.
    #[serde(flatten)]
    pub content: PartContent,
    /// Opaque data, such as a signature, that is sent back only to its issuer.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub provider_data: Option<Box<Map<String, Json>>>,
}

/// The content of a [`Part`].
#[derive(Debug, Clone, PartialEq, Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
#[non_exhaustive]
pub enum PartContent {
    /// Text.
    Text {
        /// The text.
        text: String,
    },
    /// An image.
    Image(Media),
    /// A document, such as a PDF.
    Document(Media),
    /// The model's reasoning.
    Reasoning {
        /// The reasoning or its summary; empty if it is encrypted.
        text: String,
    },
    /// A call of a tool.
    ToolCall {
        /// The id that the result must have.
        id: String,
        /// The tool's name in its pack or on its server.
        name: String,
        /// The MCP server of an MCP tool.
        server: Option<String>,
        /// The arguments.
        arguments: Map<String, Json>,
        /// The other arguments of the tool through which an MCP tool was called.
        #[serde(skip_serializing_if = "Option::is_none")]
        extra: Option<Box<Map<String, Json>>>,
    },
    /// The result of a call.
    ToolResult {
        /// The id of the call.
        id: String,
        /// Text, image and document parts.
        content: Vec<Part>,
        /// Whether the call failed.
        is_error: bool,
    },
}

/// An image or a document. It has either `data` and `media_type`, or `url`.
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
pub struct Media {
    /// The media type, such as `image/png`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub media_type: Option<String>,
    /// The content in Base64.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub data: Option<String>,
    /// The URL of the content.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub url: Option<String>,
    /// The file name.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
}

impl ConversationMessage {
    /// Creates a message.
    pub fn new(role: MessageRole, content: impl IntoIterator<Item = impl Into<Part>>) -> Self {
        Self { role, content: content.into_iter().map(Into::into).collect() }
    }
}

impl From<PartContent> for Part {
    fn from(content: PartContent) -> Self {
        Self { content, provider_data: None }
    }
}

impl From<String> for Part {
    fn from(text: String) -> Self {
        PartContent::Text { text }.into()
    }
}

impl From<&str> for Part {
    fn from(text: &str) -> Self {
        text.to_owned().into()
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum PartType {
    Text,
    Image,
    Document,
    Reasoning,
    ToolCall,
    ToolResult,
}

/// The keys of every type of part. Unlike a tagged enum, it deserializes without buffering.
#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "an object with a `type`")]
struct PartFields {
    r#type: PartType,
    text: Option<String>,
    media_type: Option<String>,
    data: Option<String>,
    url: Option<String>,
    id: Option<String>,
    name: Option<String>,
    server: Option<String>,
    arguments: Option<Map<String, Json>>,
    extra: Option<Box<Map<String, Json>>>,
    #[serde(default, deserialize_with = "deserialize_parts")]
    content: Vec<Part>,
    is_error: Option<bool>,
    provider_data: Option<Box<Map<String, Json>>>,
}

impl TryFrom<PartFields> for Part {
    type Error = String;

    fn try_from(fields: PartFields) -> Result<Self, String> {
        let PartFields { text, media_type, data, url, id, name, server, arguments, extra, content, .. } = fields;
        let require = |value: Option<String>, key: &str| value.ok_or_else(|| format!("the part has no `{key}`"));
        let content = match fields.r#type {
            PartType::ToolResult if text.is_some() => return Err("a `tool_result` has `content`, not `text`".into()),
            PartType::Text => PartContent::Text { text: require(text, "text")? },
            PartType::Image => PartContent::Image(Media { media_type, data, url, name }),
            PartType::Document => PartContent::Document(Media { media_type, data, url, name }),
            PartType::Reasoning => PartContent::Reasoning { text: text.unwrap_or_default() },
            PartType::ToolCall => {
                let id = require(id, "id")?;
                let name = require(name, "name")?;
                PartContent::ToolCall { id, name, server, arguments: arguments.unwrap_or_default(), extra }
            }
            PartType::ToolResult => {
                PartContent::ToolResult { id: require(id, "id")?, content, is_error: fields.is_error.unwrap_or(false) }
            }
        };
        Ok(Self { content, provider_data: fields.provider_data })
    }
}

fn deserialize_parts<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<Part>, D::Error> {
    struct PartsVisitor;

    impl<'de> Visitor<'de> for PartsVisitor {
        type Value = Vec<Part>;

        fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            f.write_str("a string or a list of parts as `content`")
        }

        fn visit_str<E>(self, text: &str) -> Result<Vec<Part>, E> {
            Ok(vec![text.into()])
        }

        fn visit_string<E>(self, text: String) -> Result<Vec<Part>, E> {
            Ok(vec![text.into()])
        }

        fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Vec<Part>, A::Error> {
            let mut parts = Vec::with_capacity(1);
            while let Some(part) = items.next_element()? {
                parts.push(part);
            }
            Ok(parts)
        }
    }

    deserializer.deserialize_any(PartsVisitor)
}

impl<'de> Deserialize<'de> for Conversation {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(ConversationVisitor)
    }
}

struct ConversationVisitor;

impl<'de> Visitor<'de> for ConversationVisitor {
    type Value = Conversation;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a list of messages")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Conversation, A::Error> {
        let mut messages = Vec::new();
        loop {
            let add_index = |error| de::Error::custom(format_args!("message at index {}: {error}", messages.len()));
            let Some(message) = items.next_element().map_err(add_index)? else { return Ok(Conversation { messages }) };
            messages.push(message);
        }
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<Conversation, A::Error> {
        let mut conversation = None;
        while let Some(key) = entries.next_key::<String>()? {
            match key.as_str() {
                "messages" => conversation = Some(entries.next_value()?),
                "version" if entries.next_value::<u64>()? == FORMAT_VERSION => {}
                "version" => {
                    return Err(de::Error::custom(format_args!(
                        "`version` must be {FORMAT_VERSION}; a later one needs a newer promptc"
                    )));
                }
                _ => return Err(de::Error::invalid_type(de::Unexpected::Map, &self)),
            }
        }
        conversation.ok_or_else(|| de::Error::missing_field("messages"))
    }
}
