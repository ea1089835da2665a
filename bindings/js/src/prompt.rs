//! Encodes the requests of a built prompt, and decodes their replies.

use promptc::binding::{HostDecoder, HostPrompt};
use wasm_bindgen::prelude::*;

use crate::{Notes, Result};

#[wasm_bindgen]
pub struct Prompt(pub(crate) HostPrompt);

#[wasm_bindgen]
pub struct StreamDecoder(HostDecoder);

#[wasm_bindgen]
impl Prompt {
    #[wasm_bindgen(js_name = isReproducible)]
    pub fn is_reproducible(&self) -> bool {
        self.0.is_reproducible()
    }

    #[wasm_bindgen(js_name = getSystem)]
    pub fn get_system(&self) -> JsValue {
        JsValue::from_str(self.0.get_system())
    }

    #[wasm_bindgen(js_name = toText)]
    pub fn to_text(&self) -> String {
        self.0.to_text()
    }

    #[wasm_bindgen(js_name = toJson)]
    pub fn to_json(&self) -> Result<String> {
        Ok(self.0.to_json()?)
    }

    #[wasm_bindgen(js_name = encodeRequest)]
    pub fn encode_request(&self, options: &str, notes: &Notes) -> Result<String> {
        Ok(notes.collect_notes(self.0.encode_request(options)?))
    }

    #[wasm_bindgen(js_name = encodeRequestParts)]
    pub fn encode_request_parts(&self, options: &str, notes: &Notes) -> Result<String> {
        Ok(notes.collect_notes(self.0.encode_request_parts(options)?))
    }

    #[wasm_bindgen(js_name = parseBytes)]
    pub fn parse_bytes(&self, reply: &[u8], reasoning: Option<String>) -> Result<String> {
        Ok(self.0.parse_bytes(reply, reasoning.as_deref())?)
    }

    #[wasm_bindgen(js_name = parseBody)]
    pub fn parse_body(&self, body: &str, reasoning: Option<String>) -> Result<String> {
        Ok(self.0.parse_body(body, reasoning.as_deref())?)
    }

    #[wasm_bindgen(js_name = createDecoder)]
    pub fn create_decoder(&self, reasoning: Option<String>) -> Result<StreamDecoder> {
        Ok(StreamDecoder(self.0.create_decoder(reasoning.as_deref())?))
    }
}

#[wasm_bindgen]
impl StreamDecoder {
    #[wasm_bindgen(js_name = pushBytes)]
    pub fn push_bytes(&mut self, chunk: &[u8]) -> Result<String> {
        Ok(self.0.push_bytes(chunk)?)
    }

    #[wasm_bindgen(js_name = pushEvent)]
    pub fn push_event(&mut self, event: &str) -> Result<String> {
        Ok(self.0.push_event(event)?)
    }

    #[wasm_bindgen(js_name = finishStream)]
    pub fn finish_stream(&mut self) -> Result<String> {
        Ok(self.0.finish_stream()?)
    }
}
