//! `parse`: a model's reply to tool calls.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value as Json;

use super::{BuildRequest, Compiler, Noted};
use crate::{Prompt, Reply, Result, StreamDecoder};

/// The arguments of `promptc parse`.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(default)]
#[non_exhaustive]
pub struct ParseRequest {
    /// The reply: text, a response body, or a list of stream events.
    pub reply: Json,
    /// The request that the reply answers.
    #[serde(flatten)]
    pub build: BuildRequest,
}

impl ParseRequest {
    /// Creates the request to parse `reply`, the response to `build`.
    pub fn new(build: BuildRequest, reply: impl Into<Json>) -> Self {
        Self { reply: reply.into(), build }
    }
}

impl Compiler {
    /// Parses a reply against the tools of the prompt that it answers.
    pub fn parse(&self, request: ParseRequest) -> Result<Noted<Reply>> {
        let Noted { value: prompt, notes } = self.build_prompt_for_reply(request.build)?;
        let value = match request.reply {
            Json::String(text) => prompt.parse(&text)?,
            body => prompt.parse_body(&body)?,
        };
        Ok(Noted { value, notes })
    }

    /// Parses a reply in bytes, which may be a binary stream.
    pub fn parse_bytes(&self, request: BuildRequest, reply: &[u8]) -> Result<Noted<Reply>> {
        let Noted { value: prompt, notes } = self.build_prompt_for_reply(request)?;
        Ok(Noted { value: prompt.parse_bytes(reply)?, notes })
    }

    /// Creates a decoder for the streamed reply to `request`.
    pub fn parse_stream(&self, request: BuildRequest) -> Result<Noted<StreamDecoder>> {
        let Noted { value: prompt, notes } = self.build_prompt_for_reply(request)?;
        Ok(Noted { value: prompt.parse_stream(), notes })
    }

    fn build_prompt_for_reply(&self, request: BuildRequest) -> Result<Noted<Prompt>> {
        let mut prompt = self.build_prompt(request.selection)?;
        prompt.value.options = request.body.generation.merge_over(&prompt.value.options);
        Ok(prompt)
    }
}
