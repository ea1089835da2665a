//! Encodes the requests of a built prompt, and decodes their replies.

use std::sync::{Mutex, PoisonError};

use promptc::Result;
use promptc::binding::{HostDecoder, HostPrompt};
use pyo3::prelude::*;

use crate::boundary::{WithNotes, run_detached, run_with_notes};

#[pyclass(frozen, module = "promptc._native")]
pub struct Prompt(pub HostPrompt);

#[pyclass(frozen, module = "promptc._native")]
pub struct StreamDecoder(Mutex<HostDecoder>);

#[pymethods]
impl Prompt {
    fn get_system(&self) -> &str {
        self.0.get_system()
    }

    fn to_text(&self, py: Python) -> PyResult<String> {
        run_detached(py, || Ok(self.0.to_text()))
    }

    fn to_json(&self, py: Python) -> PyResult<String> {
        run_detached(py, || self.0.to_json())
    }

    fn encode_request(&self, py: Python, options: &str) -> PyResult<WithNotes<String>> {
        run_with_notes(py, || self.0.encode_request(options))
    }

    fn parse_bytes(&self, py: Python, reply: &[u8], reasoning: Option<&str>) -> PyResult<String> {
        run_detached(py, || self.0.parse_bytes(reply, reasoning))
    }

    fn parse_body(&self, py: Python, body: &str, reasoning: Option<&str>) -> PyResult<String> {
        run_detached(py, || self.0.parse_body(body, reasoning))
    }

    fn create_decoder(&self, py: Python, reasoning: Option<&str>) -> PyResult<StreamDecoder> {
        run_detached(py, || Ok(StreamDecoder(Mutex::new(self.0.create_decoder(reasoning)?))))
    }
}

impl StreamDecoder {
    /// After a panic, the decoder reports that the stream has failed, so a poisoned lock is harmless.
    fn run_step(&self, py: Python, step: impl FnOnce(&mut HostDecoder) -> Result<String> + Send) -> PyResult<String> {
        run_detached(py, || step(&mut self.0.lock().unwrap_or_else(PoisonError::into_inner)))
    }
}

#[pymethods]
impl StreamDecoder {
    fn push_bytes(&self, py: Python, chunk: &[u8]) -> PyResult<String> {
        self.run_step(py, |decoder| decoder.push_bytes(chunk))
    }

    fn push_event(&self, py: Python, event: &str) -> PyResult<String> {
        self.run_step(py, |decoder| decoder.push_event(event))
    }

    fn finish_stream(&self, py: Python) -> PyResult<String> {
        self.run_step(py, HostDecoder::finish_stream)
    }
}
