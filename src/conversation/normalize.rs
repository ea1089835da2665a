//! Validates a conversation, and rewrites its names, keys and ids for one model.
//!
//! A turn depends only on its message and earlier ones, so appending a message keeps the cached prefix.

use std::borrow::Cow;
use std::mem::take;

use base64::Engine;
use foldhash::{HashMap, HashSet};
use serde_json::{Map, Value as Json};
use sha2::{Digest, Sha256};

use super::{Block, Content, ConversationMessage, Media, MediaKind, MessageRole, Part, PartContent, ToolResult, Turn};
use crate::model::Settings;
use crate::render::make_legal_name;
use crate::tool_calls::{ToolResolver, read_tool_schema};
use crate::{Api, Code, Error, Model, Result, Role, Tool};

/// The length of a call id that every API accepts.
const MAX_ID_LENGTH: usize = 40;
const GENERATED_ID_LENGTH: usize = 16;

/// Returns the identity within which signatures are valid.
pub(crate) fn format_issuer(model: &Model, api: Api) -> String {
    format!("{}/{}/{}", model.provider.id, if api == Api::R1Chat { Api::OpenaiChat } else { api }, model.line)
}

/// Returns `length` hexadecimal digits, at most 64, that are determined by `seed` and `index`.
pub(crate) fn hash_to_id(seed: &[u8], index: usize, length: usize) -> String {
    let hash = Sha256::new().chain_update(seed).chain_update((index as u64).to_le_bytes()).finalize();
    let mut digits = format!("{hash:x}");
    digits.truncate(length);
    digits
}

/// A call of the latest assistant message.
struct PendingCall<'a> {
    wire_id: Cow<'a, str>,
    wire_name: Cow<'a, str>,
    server: Option<&'a str>,
    index: usize,
}

pub(crate) struct Normalizer<'a, 's> {
    resolver: &'s ToolResolver,
    settings: &'s Settings,
    api: Api,
    issuer: String,
    /// Whether the request declares tools. Otherwise calls are XML text.
    is_native: bool,
    turns: Vec<Turn<'a>>,
    /// The index of the latest assistant message, and its calls that have no result yet.
    caller_index: usize,
    pending_calls: HashMap<&'a str, PendingCall<'a>>,
    results: Vec<(usize, Block<'a>)>,
    used_ids: HashSet<Cow<'a, str>>,
    omitted_media_count: usize,
}

impl<'a, 's> Normalizer<'a, 's> {
    pub fn new(resolver: &'s ToolResolver, model: &Model, api: Api, settings: &'s Settings, is_native: bool) -> Self {
        Self {
            resolver,
            settings,
            api,
            issuer: format_issuer(model, api),
            is_native,
            turns: Vec::new(),
            caller_index: 0,
            pending_calls: HashMap::default(),
            results: Vec::new(),
            used_ids: HashSet::default(),
            omitted_media_count: 0,
        }
    }

    pub fn convert_messages(
        mut self,
        messages: &'a [ConversationMessage],
        notes: &mut Vec<String>,
    ) -> Result<Vec<Turn<'a>>> {
        for (index, message) in messages.iter().enumerate() {
            if message.role != MessageRole::Tool {
                self.finish_results()?;
            }
            if message.role == MessageRole::Assistant {
                self.caller_index = index;
            }
            self.convert_message(message).map_err(|error| error.with_prefix(&format_location(index)))?;
        }
        self.finish_results()?;
        if self.omitted_media_count > 0 {
            notes.push(format!(
                "the model cannot receive {} of the conversation's images and documents in {}, so text stands in for them",
                self.omitted_media_count, self.api
            ));
        }
        Ok(self.turns)
    }

    fn convert_message(&mut self, message: &'a ConversationMessage) -> Result<()> {
        let mut blocks = Vec::with_capacity(message.content.len());
        for part in &message.content {
            let data = part
                .provider_data
                .as_deref()
                .filter(|data| data.get("issuer").is_some_and(|issuer| issuer == &self.issuer));
            let content = match (message.role, &part.content) {
                (MessageRole::Tool, PartContent::ToolResult { id, content, is_error }) => {
                    self.convert_result(id, content, *is_error)?;
                    continue;
                }
                (MessageRole::Tool, _) => {
                    return Err(make_error("a `tool` message can contain only `tool_result` parts"));
                }
                (_, PartContent::ToolResult { .. }) => {
                    return Err(make_error("a `tool_result` part needs the role `tool`"));
                }
                (MessageRole::User, PartContent::Reasoning { .. } | PartContent::ToolCall { .. }) => {
                    return Err(make_error("a `reasoning` or `tool_call` part needs the role `assistant`"));
                }
                (_, PartContent::Text { text }) => match data.and_then(|data| data.get("block")) {
                    Some(block) => Content::Raw(block),
                    None => Content::Text(text.into()),
                },
                // DeepSeek requires the text of earlier reasoning, which has no signature.
                (_, PartContent::Reasoning { .. }) if data.is_none() && self.api != Api::R1Chat => continue,
                (_, PartContent::Reasoning { text }) => Content::Reasoning(text),
                (role, PartContent::Image(media)) => self.convert_media(MediaKind::Image, media, role)?,
                (role, PartContent::Document(media)) => self.convert_media(MediaKind::Document, media, role)?,
                (_, PartContent::ToolCall { .. }) => self.convert_call(part, data.is_some())?,
            };
            let is_xml_call = !self.is_native && matches!(part.content, PartContent::ToolCall { .. });
            let data = if is_xml_call { None } else { data };
            push_block(&mut blocks, Block { content, data, mark: None }, is_xml_call);
        }
        blocks.retain(|block| !matches!(&block.content, Content::Text(text) if text.trim().is_empty()));
        // APIs reject reasoning that nothing follows.
        while blocks.pop_if(|block| matches!(block.content, Content::Reasoning(_))).is_some() {}
        match message.role {
            MessageRole::User if blocks.is_empty() => {
                return Err(make_error("the message is blank, which providers reject"));
            }
            MessageRole::User => self.turns.push(Turn { role: Role::User, blocks }),
            _ if blocks.is_empty() => {}
            _ => self.turns.push(Turn { role: Role::Assistant, blocks }),
        }
        Ok(())
    }

    fn convert_call(&mut self, part: &'a Part, is_own: bool) -> Result<Content<'a>> {
        let PartContent::ToolCall { id, name, server, arguments, extra } = &part.content else {
            unreachable!("the caller matched a call")
        };
        let server = server.as_deref();
        let tool = self.resolver.find_stored_tool(name, server);
        let wire_name: Cow<str> = match (tool, server) {
            _ if !self.is_native => name.into(),
            (Some(tool), _) => make_legal_name(tool.name()).into(),
            (None, Some(server)) => make_legal_name(&format!("{server}__{name}")).into(),
            (None, None) => make_legal_name(name).into(),
        };
        let wire_id = self.assign_id(id, is_own);
        let pending = PendingCall {
            wire_id: wire_id.clone(),
            wire_name: wire_name.clone(),
            server,
            index: self.pending_calls.len(),
        };
        if self.pending_calls.insert(id, pending).is_some() {
            return Err(make_error(format!("two calls have the id `{id}`")));
        }
        if self.is_native {
            return Ok(Content::Call { id: wire_id, name: wire_name, arguments: self.apply_aliases(tool, arguments)? });
        }
        // An invalid call is replayed as it was written, since its error refers to that text.
        let source = part.provider_data.as_ref().and_then(|data| data.get("source")?.as_str());
        Ok(Content::Text(match source {
            Some(source) => source.into(),
            None => self.resolver.format_xml_call(name, server, arguments, extra.as_deref()).into(),
        }))
    }

    /// Returns an id that the target accepts and that no earlier call has.
    fn assign_id(&mut self, id: &'a str, is_own: bool) -> Cow<'a, str> {
        let is_valid = match self.settings.call_id_length {
            Some(length) => id.len() == length && is_plain(id, ""),
            None => is_own && !id.is_empty() || id.len() <= MAX_ID_LENGTH && is_plain(id, "_-"),
        };
        if is_valid && self.used_ids.insert(id.into()) {
            return id.into();
        }
        let length = self.settings.call_id_length.unwrap_or(GENERATED_ID_LENGTH);
        let generated: Cow<str> = hash_to_id(id.as_bytes(), self.used_ids.len(), length).into();
        self.used_ids.insert(generated.clone());
        generated
    }

    fn apply_aliases(
        &self,
        tool: Option<&Tool>,
        arguments: &'a Map<String, Json>,
    ) -> Result<Cow<'a, Map<String, Json>>> {
        let needs_aliases = self.settings.plain_keys == Some(true) && arguments.keys().any(|key| !is_plain(key, "_.-"));
        let tool = match tool {
            Some(tool) if needs_aliases => tool,
            _ => return Ok(Cow::Borrowed(arguments)),
        };
        let original = tool.get_schema();
        let schema = read_tool_schema(tool, &original, false)?;
        Ok(Cow::Owned(
            arguments.iter().map(|(key, value)| (schema.get_wire_key(key).to_owned(), value.clone())).collect(),
        ))
    }

    fn convert_result(&mut self, id: &str, parts: &'a [Part], is_error: bool) -> Result<()> {
        let call = self.pending_calls.remove(id).ok_or_else(|| {
            make_error(format!("the result `{id}` matches no unanswered call of the preceding assistant message"))
        })?;
        let mut text = Cow::Borrowed("");
        let mut media = Vec::new();
        for part in parts {
            let content = match &part.content {
                PartContent::Text { text } => Content::Text(text.into()),
                PartContent::Image(media) => self.convert_media(MediaKind::Image, media, MessageRole::Tool)?,
                PartContent::Document(media) => self.convert_media(MediaKind::Document, media, MessageRole::Tool)?,
                _ => return Err(make_error("a `tool_result` can contain only `text`, `image` and `document` parts")),
            };
            match content {
                Content::Media(kind, item) => media.push((kind, item)),
                Content::Text(more) if text.is_empty() => text = more,
                Content::Text(more) => text.to_mut().extend(["\n", &more]),
                _ => {}
            }
        }
        if text.trim().is_empty() {
            text = if media.is_empty() { "(no output)" } else { "(see the attachment)" }.into();
        }
        let result = ToolResult { id: call.wire_id, name: call.wire_name, server: call.server, text, media, is_error };
        self.results.push((call.index, Content::Result(result).into()));
        Ok(())
    }

    fn finish_results(&mut self) -> Result<()> {
        if let Some((id, _)) = self.pending_calls.iter().min_by_key(|(_, call)| call.index) {
            return Err(make_error(format!("{}the call `{id}` has no result", format_location(self.caller_index)))
                .with_help("follow the message with a `tool` message that has a `tool_result` for each call"));
        }
        if !self.results.is_empty() {
            self.results.sort_by_key(|(index, _)| *index);
            let blocks = self.results.drain(..).map(|(_, block)| block).collect();
            self.turns.push(Turn { role: Role::User, blocks });
        }
        Ok(())
    }

    /// Converts a text document to text, and media that the target cannot receive to a placeholder.
    fn convert_media(&mut self, kind: MediaKind, media: &'a Media, role: MessageRole) -> Result<Content<'a>> {
        let kind_name = kind.get_name();
        let media_type = media.get_media_type(kind);
        if media.data.is_some() == media.url.is_some() || media.data.is_some() && media.media_type.is_none() {
            return Err(make_error(format!("the {kind_name} needs either `data` and `media_type`, or `url`")));
        }

        if media.data.as_deref().is_some_and(|data| !is_base64(data)) {
            return Err(make_error(format!("the `data` of the {kind_name} is not Base64"))
                .with_help("use the standard alphabet, without line breaks or a `data:` prefix"));
        }
        let is_text = kind == MediaKind::Document && (media_type.starts_with("text/") || media_type.ends_with("json"));
        if is_text && let Some(data) = &media.data {
            let text =
                base64::prelude::BASE64_STANDARD.decode(data).ok().and_then(|bytes| String::from_utf8(bytes).ok());
            let text = text.ok_or_else(|| {
                make_error(format!("the `data` of the {media_type} document is not Base64 of UTF-8 text"))
            })?;
            return Ok(Content::Text(match &media.name {
                Some(name) => format!("{name}:\n{text}").into(),
                None => text.into(),
            }));
        }
        let accepts_source = media.url.as_ref().is_none_or(|url| match self.api {
            Api::BedrockConverse => url.starts_with("s3://"),
            Api::OpenaiChat => kind == MediaKind::Image,
            _ => true,
        });
        let accepts_kind = if kind == MediaKind::Image { self.settings.images } else { self.settings.documents };
        if accepts_source
            && accepts_kind != Some(false)
            && (role != MessageRole::Assistant || self.api == Api::GeminiChat)
        {
            return Ok(Content::Media(kind, media));
        }
        self.omitted_media_count += 1;
        let label = match &media.url {
            Some(url) if !url.starts_with("data:") => url,
            _ => media.name.as_deref().unwrap_or(media_type),
        };
        Ok(Content::Text(format!("[{kind_name} not attached: {label}]").into()))
    }
}

/// Appends `block`. An XML call, and blank text with a signature, join the preceding text.
fn push_block<'a>(blocks: &mut Vec<Block<'a>>, block: Block<'a>, is_xml_call: bool) {
    if let (Some(Block { content: Content::Text(text), data, .. }), Content::Text(more)) =
        (blocks.last_mut(), &block.content)
        && (is_xml_call || more.trim().is_empty() || text.trim().is_empty())
    {
        let separator = if text.is_empty() || more.trim().is_empty() { "" } else { "\n\n" };
        *text = (take(text).into_owned() + separator + more).into();
        *data = block.data.or(*data);
    } else {
        blocks.push(block);
    }
}

/// Whether `text` has 1 to 64 ASCII letters, digits and characters of `punctuation`.
fn is_plain(text: &str, punctuation: &str) -> bool {
    (1..=64).contains(&text.len()) && text.chars().all(|c| c.is_ascii_alphanumeric() || punctuation.contains(c))
}

/// Whether `data` is not empty, and has only the characters of standard Base64.
fn is_base64(data: &str) -> bool {
    // Without a branch, the loop is vectorized.
    let mut is_valid = !data.is_empty();
    for byte in data.bytes() {
        is_valid &= byte.is_ascii_alphanumeric() | matches!(byte, b'+' | b'/' | b'=');
    }
    is_valid
}

fn format_location(index: usize) -> String {
    format!("message at index {index}: ")
}

fn make_error(message: impl Into<String>) -> Error {
    Error::new(Code::InvalidConversation, message)
}
