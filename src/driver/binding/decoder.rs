//! Decodes a streamed reply.

use super::{decode_json, encode_json};
use crate::{Code, Error, Result, StreamDecoder, StreamEvent};

/// A [`StreamDecoder`] that returns its events as JSON, and refuses data after its end, an error or a panic.
pub struct HostDecoder(Option<StreamDecoder>);

impl HostDecoder {
    pub(super) fn new(decoder: StreamDecoder) -> Self {
        Self(Some(decoder))
    }

    /// Decodes the next bytes of the response.
    pub fn push_bytes(&mut self, chunk: &[u8]) -> Result<String> {
        self.run_step(|decoder| decoder.push_bytes(chunk))
    }

    /// Decodes the JSON of the next event that an SDK has parsed.
    pub fn push_event(&mut self, event: &str) -> Result<String> {
        self.run_step(|decoder| decoder.push_event(&decode_json(event)?))
    }

    /// Ends the stream.
    pub fn finish_stream(&mut self) -> Result<String> {
        encode_json(&self.take_decoder()?.finish_stream()?)
    }

    fn run_step(&mut self, step: impl FnOnce(&mut StreamDecoder) -> Result<Vec<StreamEvent>>) -> Result<String> {
        let mut decoder = self.take_decoder()?;
        let events = step(&mut decoder)?;
        self.0 = Some(decoder);
        encode_json(&events)
    }

    fn take_decoder(&mut self) -> Result<StreamDecoder> {
        self.0.take().ok_or_else(|| Error::new(Code::Usage, "the stream has already ended or failed"))
    }
}
