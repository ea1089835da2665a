//! Converts tool results to what the target accepts: text for a model without native tools, and separate media.

use std::borrow::Cow;
use std::mem::take;

use serde_json::json;

use super::{Block, Content, ToolResult, Turn};
use crate::tool_calls::xml;
use crate::{Prompt, Result, Role};

pub(crate) struct ResultFormatter<'s> {
    prompt: &'s Prompt,
    is_native: bool,
    /// Whether a native result may contain images and documents.
    accepts_media: bool,
    /// The tags of the pack's `tool_result` component; `None` if it has none.
    template_tags: Option<Vec<String>>,
    /// The tokens that surround the text of a result.
    frame: String,
}

impl<'s> ResultFormatter<'s> {
    pub fn new(prompt: &'s Prompt, is_native: bool, accepts_media: bool) -> Result<Self> {
        let mut formatter = Self { prompt, is_native, accepts_media, template_tags: None, frame: String::new() };
        if is_native {
            return Ok(formatter);
        }
        for is_error in [false, true] {
            let sample = ToolResult {
                id: "id".into(),
                name: "name".into(),
                server: None,
                text: "text".into(),
                media: Vec::new(),
                is_error,
            };
            formatter.frame = xml::format_result(&sample.name, &sample.text, is_error);
            if let Some(text) = formatter.render_template(&sample, &sample.text, &formatter.frame)? {
                formatter.template_tags.get_or_insert_default().extend(xml::list_tag_names(&text));
                formatter.frame = text;
            }
        }
        Ok(formatter)
    }

    /// Returns a sample of the text that surrounds each result.
    pub fn get_frame(&self) -> &str {
        &self.frame
    }

    pub fn convert_turns<'a>(&self, turns: Vec<Turn<'a>>) -> Result<Vec<Turn<'a>>> {
        let mut converted = Vec::with_capacity(turns.len());
        for mut turn in turns {
            let keeps_media = self.is_native && self.accepts_media;
            let mut texts = Vec::new();
            let mut attachments = Vec::<Block>::new();
            for block in &mut turn.blocks {
                let Content::Result(result) = &mut block.content else { break };
                if !result.media.is_empty() && !keeps_media {
                    let label = format!("Attached to the result of {}:", xml::escape_attribute(&result.name));
                    attachments.push(Content::Text(label.into()).into());
                    for (kind, media) in take(&mut result.media) {
                        attachments.push(Content::Media(kind, media).into());
                    }
                }
                if !self.is_native {
                    texts.push(self.format_result(result)?);
                } else if self.prompt.model.provider.local
                    && let Cow::Owned(escaped) = xml::escape_delimiters(&result.text, &[])
                {
                    // A local server tokenizes the special tokens in a native result too.
                    result.text = escaped.into();
                }
            }
            if !texts.is_empty() {
                turn = Turn::from_text(Role::User, texts.join("\n\n"));
                turn.blocks.append(&mut attachments);
            }
            converted.push(turn);
            if !attachments.is_empty() {
                converted.push(Turn { role: Role::User, blocks: attachments });
            }
        }
        Ok(converted)
    }

    fn format_result(&self, result: &ToolResult) -> Result<String> {
        let content = xml::escape_delimiters(&result.text, self.template_tags.as_deref().unwrap_or_default());
        let default = xml::format_result(&xml::escape_attribute(&result.name), &content, result.is_error);
        if self.template_tags.is_some()
            && let Some(text) = self.render_template(result, &content, &default)?
            && !text.trim().is_empty()
        {
            return Ok(text);
        }
        Ok(default)
    }

    fn render_template(&self, result: &ToolResult, content: &str, default: &str) -> Result<Option<String>> {
        let name = xml::escape_attribute(&result.name);
        let server = result.server.map(xml::escape_attribute);
        let id = xml::escape_attribute(&result.id);
        let fields = json!({"name": name, "server": server, "id": id, "content": content, "is_error": result.is_error});
        self.prompt.render_tool_result(&fields, default)
    }
}
