//! Encodes the requests of a built prompt, and parses their replies.

use std::borrow::Cow;

use super::options::parse_body_options;
use super::{HostDecoder, KeyStyle, decode_json, encode_json};
use crate::{BodyOptions, Noted, Prompt, Result};

/// A built prompt. In each method, `reasoning` is the level of the request that the reply answers.
pub struct HostPrompt {
    pub(super) prompt: Prompt,
    pub(super) key_style: KeyStyle,
    pub(super) is_reproducible: bool,
}

impl HostPrompt {
    /// Returns whether the build read no file, so that the same options would give the same prompt again.
    pub fn is_reproducible(&self) -> bool {
        self.is_reproducible
    }

    /// Returns the system prompt.
    pub fn get_system(&self) -> &str {
        &self.prompt.system
    }

    /// Returns the result of `build --format text`.
    pub fn to_text(&self) -> String {
        self.prompt.to_string()
    }

    /// Returns the result of `build --format json`.
    pub fn to_json(&self) -> Result<String> {
        encode_json(&self.prompt)
    }

    /// Returns the request body for `options`.
    pub fn encode_request(&self, options: &str) -> Result<Noted<String>> {
        let mut notes = Vec::new();
        let body = parse_body_options(options, self.key_style)?.encode_request(&self.prompt, &mut notes)?;
        Ok(Noted { value: encode_json(&body)?, notes })
    }

    /// Returns the [`RequestParts`](crate::RequestParts) for `options`.
    pub fn encode_request_parts(&self, options: &str) -> Result<Noted<String>> {
        let options = parse_body_options(options, self.key_style)?;
        let parts = options.run_request(self.prompt.inputs.caller, |options| self.prompt.get_request_parts(options))?;
        Ok(Noted { value: encode_json(&parts)?, notes: parts.notes })
    }

    /// Parses a reply in bytes.
    pub fn parse_bytes(&self, reply: &[u8], reasoning: Option<&str>) -> Result<String> {
        encode_json(&self.apply_reasoning(reasoning)?.parse_bytes(reply)?)
    }

    /// Parses the JSON of a response body or of a list of stream events.
    pub fn parse_body(&self, body: &str, reasoning: Option<&str>) -> Result<String> {
        encode_json(&self.apply_reasoning(reasoning)?.parse_body(&decode_json(body)?)?)
    }

    /// Creates the decoder of a streamed reply.
    pub fn create_decoder(&self, reasoning: Option<&str>) -> Result<HostDecoder> {
        Ok(HostDecoder::new(self.apply_reasoning(reasoning)?.parse_stream()))
    }

    /// Returns the prompt with the level `reasoning`, which determines where a reply can start.
    fn apply_reasoning(&self, reasoning: Option<&str>) -> Result<Cow<'_, Prompt>> {
        let mut prompt = Cow::Borrowed(&self.prompt);
        if let Some(level) = reasoning {
            let options = BodyOptions::from_json(serde_json::json!({"reasoning": level}))?;
            prompt.to_mut().options.reasoning = options.generation.reasoning;
        }
        Ok(prompt)
    }
}
