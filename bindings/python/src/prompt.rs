//! Encodes the requests of a built prompt, and decodes their replies.

use std::sync::{Mutex, PoisonError};

use promptc::Result;
use promptc::binding::{KeyStyle, ReplyDecoder, apply_reasoning, decode_json, encode_json};
use pyo3::prelude::*;

use crate::boundary::{WithNotes, run_detached};

#[pyclass(frozen, module = "promptc._native")]
pub struct Prompt(pub promptc::Prompt);

#[pyclass(frozen, module = "promptc._native")]
pub struct StreamDecoder(Mutex<ReplyDecoder>);

#[pymethods]
impl Prompt {
    fn get_system(&self) -> &str {
        &self.0.system
    }

    fn to_text(&self, py: Python) -> PyResult<String> {
        run_detached(py, || Ok(self.0.to_string()))
    }

    fn to_json(&self, py: Python) -> PyResult<String> {
        run_detached(py, || encode_json(&self.0))
    }

    fn encode_request(&self, py: Python, options: &str) -> PyResult<WithNotes<String>> {
        let body = run_detached(py, || KeyStyle::SnakeCase.encode_request(&self.0, options.as_bytes()))?;
        Ok((body.value, body.notes))
    }

    fn parse_bytes(&self, py: Python, reply: &[u8], reasoning: Option<&str>) -> PyResult<String> {
        run_detached(py, || encode_json(&apply_reasoning(&self.0, reasoning)?.parse_bytes(reply)?))
    }

    fn parse_body(&self, py: Python, body: &str, reasoning: Option<&str>) -> PyResult<String> {
        run_detached(py, || {
            encode_json(&apply_reasoning(&self.0, reasoning)?.parse_body(&decode_json(body.as_bytes())?)?)
        })
    }

    fn create_decoder(&self, py: Python, reasoning: Option<&str>) -> PyResult<StreamDecoder> {
        run_detached(py, || Ok(StreamDecoder(Mutex::new(ReplyDecoder::new(&self.0, reasoning)?))))
    }
}

impl StreamDecoder {
    /// After a panic, the decoder reports that the stream has failed, so a poisoned lock is harmless.
    fn run_step(&self, py: Python, step: impl FnOnce(&mut ReplyDecoder) -> Result<String> + Send) -> PyResult<String> {
        run_detached(py, || step(&mut self.0.lock().unwrap_or_else(PoisonError::into_inner)))
    }
}

#[pymethods]
impl StreamDecoder {
    fn push_bytes(&self, py: Python, chunk: &[u8]) -> PyResult<String> {
        self.run_step(py, |decoder| decoder.push_bytes(chunk))
    }

    fn push_event(&self, py: Python, event: &str) -> PyResult<String> {
        self.run_step(py, |decoder| decoder.push_event(event.as_bytes()))
    }

    fn finish_stream(&self, py: Python) -> PyResult<String> {
        self.run_step(py, ReplyDecoder::finish_stream)
    }
}
