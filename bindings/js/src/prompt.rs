//! Encodes the requests of a built prompt, and decodes their replies.

use promptc::binding::{KeyStyle, ReplyDecoder, apply_reasoning, decode_json, encode_json};
use wasm_bindgen::prelude::*;

use crate::{Notes, Result};

#[wasm_bindgen]
pub struct Prompt(pub(crate) promptc::Prompt);

#[wasm_bindgen]
pub struct StreamDecoder(ReplyDecoder);

#[wasm_bindgen]
impl Prompt {
    #[wasm_bindgen(js_name = getSystem)]
    pub fn get_system(&self) -> JsValue {
        JsValue::from_str(&self.0.system)
    }

    #[wasm_bindgen(js_name = toText)]
    pub fn to_text(&self) -> String {
        self.0.to_string()
    }

    #[wasm_bindgen(js_name = toJson)]
    pub fn to_json(&self) -> Result<String> {
        Ok(encode_json(&self.0)?)
    }

    #[wasm_bindgen(js_name = encodeRequest)]
    pub fn encode_request(&self, options: &[u8], notes: &Notes) -> Result<String> {
        Ok(notes.collect_notes(KeyStyle::CamelCase.encode_request(&self.0, options)?))
    }

    #[wasm_bindgen(js_name = encodeRequestParts)]
    pub fn encode_request_parts(&self, options: &[u8], notes: &Notes) -> Result<String> {
        Ok(notes.collect_notes(KeyStyle::CamelCase.encode_request_parts(&self.0, options)?))
    }

    #[wasm_bindgen(js_name = parseBytes)]
    pub fn parse_bytes(&self, reply: &[u8], reasoning: Option<String>) -> Result<String> {
        Ok(encode_json(&apply_reasoning(&self.0, reasoning.as_deref())?.parse_bytes(reply)?)?)
    }

    #[wasm_bindgen(js_name = parseBody)]
    pub fn parse_body(&self, body: &[u8], reasoning: Option<String>) -> Result<String> {
        Ok(encode_json(&apply_reasoning(&self.0, reasoning.as_deref())?.parse_body(&decode_json(body)?)?)?)
    }

    #[wasm_bindgen(js_name = createDecoder)]
    pub fn create_decoder(&self, reasoning: Option<String>) -> Result<StreamDecoder> {
        Ok(StreamDecoder(ReplyDecoder::new(&self.0, reasoning.as_deref())?))
    }
}

#[wasm_bindgen]
impl StreamDecoder {
    #[wasm_bindgen(js_name = pushBytes)]
    pub fn push_bytes(&mut self, chunk: &[u8]) -> Result<String> {
        Ok(self.0.push_bytes(chunk)?)
    }

    #[wasm_bindgen(js_name = pushEvent)]
    pub fn push_event(&mut self, event: &[u8]) -> Result<String> {
        Ok(self.0.push_event(event)?)
    }

    #[wasm_bindgen(js_name = finishStream)]
    pub fn finish_stream(&mut self) -> Result<String> {
        Ok(self.0.finish_stream()?)
    }
}
