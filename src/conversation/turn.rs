//! A conversation as one model receives it, which each API format encodes.

use std::borrow::Cow;

use serde_json::{Map, Value as Json};

use super::Media;
use crate::Role;

pub(crate) struct Turn<'a> {
    pub role: Role,
    /// Not empty. The results of calls are the only blocks of their turn, in the order of the calls.
    pub blocks: Vec<Block<'a>>,
}

pub(crate) struct Block<'a> {
    pub content: Content<'a>,
    /// The part's `provider_data`, if the target issued it.
    pub data: Option<&'a Map<String, Json>>,
    /// A cache breakpoint after the block.
    pub mark: Option<CacheMark>,
}

pub(crate) enum Content<'a> {
    /// Not blank.
    Text(Cow<'a, str>),
    Media(MediaKind, &'a Media),
    Reasoning(&'a str),
    Call {
        id: Cow<'a, str>,
        name: Cow<'a, str>,
        arguments: Cow<'a, Map<String, Json>>,
    },
    Result(ToolResult<'a>),
    /// A block in the target's own format, such as a call that the provider ran.
    Raw(&'a Json),
}

pub(crate) struct ToolResult<'a> {
    pub id: Cow<'a, str>,
    pub name: Cow<'a, str>,
    pub server: Option<&'a str>,
    /// Not blank.
    pub text: Cow<'a, str>,
    pub media: Vec<(MediaKind, &'a Media)>,
    pub is_error: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum MediaKind {
    Image,
    Document,
}

#[derive(Clone, Copy)]
pub(crate) struct CacheMark {
    pub has_long_ttl: bool,
}

impl<'a> Turn<'a> {
    pub fn from_text(role: Role, text: impl Into<Cow<'a, str>>) -> Self {
        Self { role, blocks: vec![Content::Text(text.into()).into()] }
    }

    pub fn has_results(&self) -> bool {
        matches!(self.blocks.first(), Some(Block { content: Content::Result(_), .. }))
    }
}

impl<'a> Block<'a> {
    pub fn get_data(&self, key: &str) -> Option<&'a Json> {
        self.data?.get(key)
    }
}

impl<'a> From<Content<'a>> for Block<'a> {
    fn from(content: Content<'a>) -> Self {
        Self { content, data: None, mark: None }
    }
}

/// Returns the JSON text of a call's `arguments`.
pub(crate) fn format_arguments(arguments: &Map<String, Json>) -> String {
    serde_json::to_string(arguments).expect("a JSON object serializes")
}

impl MediaKind {
    pub fn get_name(self) -> &'static str {
        if self == Self::Image { "image" } else { "document" }
    }
}

impl Media {
    /// Returns `media_type`, or else the type that the URL's extension implies.
    pub(crate) fn get_media_type(&self, kind: MediaKind) -> &str {
        let extension =
            || self.url.as_deref()?.split(['?', '#']).next()?.rsplit('.').next().map(str::to_ascii_lowercase);
        self.media_type.as_deref().unwrap_or_else(|| match (kind, extension().as_deref()) {
            (MediaKind::Document, _) => "application/pdf",
            (_, Some("png")) => "image/png",
            (_, Some("gif")) => "image/gif",
            (_, Some("webp")) => "image/webp",
            _ => "image/jpeg",
        })
    }

    /// Returns the URL, or else the content as a `data:` URL.
    pub(crate) fn format_url(&self, kind: MediaKind) -> String {
        match &self.url {
            Some(url) => url.clone(),
            None => format!("data:{};base64,{}", self.get_media_type(kind), self.data.as_deref().unwrap_or_default()),
        }
    }
}
