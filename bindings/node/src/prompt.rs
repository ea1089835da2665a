//! Encodes the requests of a built prompt, and decodes their replies.

use napi::bindgen_prelude::{Array, Env, Result};
use napi_derive::napi;
use promptc::binding::{HostDecoder, HostPrompt};

use crate::boundary::{Freeable, convert_result, run_operation, run_with_notes};

#[napi]
pub struct Prompt {
    prompt: Freeable<HostPrompt>,
}

#[napi]
pub struct StreamDecoder {
    decoder: Freeable<HostDecoder>,
}

impl Prompt {
    pub(crate) fn new(prompt: HostPrompt) -> Self {
        Self { prompt: Freeable::new(prompt) }
    }
}

#[napi]
impl Prompt {
    #[napi]
    pub fn is_reproducible(&self) -> bool {
        self.prompt.get().is_ok_and(HostPrompt::is_reproducible)
    }

    #[napi]
    pub fn get_system(&self, env: Env) -> Result<&str> {
        convert_result(env, self.prompt.get().map(HostPrompt::get_system))
    }

    #[napi]
    pub fn to_text(&self, env: Env) -> Result<String> {
        run_operation(env, || Ok(self.prompt.get()?.to_text()))
    }

    #[napi]
    pub fn to_json(&self, env: Env) -> Result<String> {
        run_operation(env, || self.prompt.get()?.to_json())
    }

    #[napi]
    pub fn encode_request(&self, env: Env, options: String, notes: Array) -> Result<String> {
        run_with_notes(env, notes, || self.prompt.get()?.encode_request(&options))
    }

    #[napi]
    pub fn encode_request_parts(&self, env: Env, options: String, notes: Array) -> Result<String> {
        run_with_notes(env, notes, || self.prompt.get()?.encode_request_parts(&options))
    }

    #[napi]
    pub fn parse_bytes(&self, env: Env, reply: &[u8], reasoning: Option<String>) -> Result<String> {
        run_operation(env, || self.prompt.get()?.parse_bytes(reply, reasoning.as_deref()))
    }

    #[napi]
    pub fn parse_body(&self, env: Env, body: String, reasoning: Option<String>) -> Result<String> {
        run_operation(env, || self.prompt.get()?.parse_body(&body, reasoning.as_deref()))
    }

    #[napi]
    pub fn create_decoder(&self, env: Env, reasoning: Option<String>) -> Result<StreamDecoder> {
        let decoder = run_operation(env, || self.prompt.get()?.create_decoder(reasoning.as_deref()))?;
        Ok(StreamDecoder { decoder: Freeable::new(decoder) })
    }

    #[napi]
    pub fn free(&mut self) {
        self.prompt.free();
    }
}

#[napi]
impl StreamDecoder {
    #[napi]
    pub fn push_bytes(&mut self, env: Env, chunk: &[u8]) -> Result<String> {
        run_operation(env, || self.decoder.get_mut()?.push_bytes(chunk))
    }

    #[napi]
    pub fn push_event(&mut self, env: Env, event: String) -> Result<String> {
        run_operation(env, || self.decoder.get_mut()?.push_event(&event))
    }

    #[napi]
    pub fn finish_stream(&mut self, env: Env) -> Result<String> {
        run_operation(env, || self.decoder.get_mut()?.finish_stream())
    }

    #[napi]
    pub fn free(&mut self) {
        self.decoder.free();
    }
}
