//! Releases the GIL, and converts errors and panics for Python.

use promptc::binding::{KeyStyle, STACK_BYTES, catch_panic, encode_error};
use promptc::{Error, Noted, Result};
use pyo3::prelude::*;

pub const KEY_STYLE: KeyStyle = KeyStyle::SnakeCase;

/// A result and its notes, which the Python layer issues as warnings.
pub type WithNotes<T> = (T, Vec<String>);

/// Runs `operation` without the GIL and on a stack of its own, and raises an error or a panic as `PromptcError`.
/// PyO3's own `PanicException` derives from `BaseException`, so `except Exception` would not catch it.
pub fn run_detached<T: Send>(py: Python, operation: impl FnOnce() -> Result<T> + Send) -> PyResult<T> {
    let result = py.detach(|| catch_panic(|| stacker::grow(STACK_BYTES, operation)));
    result.map_err(|error| convert_error(py, &error))
}

/// Like [`run_detached`], for an operation that has notes.
pub fn run_with_notes<T: Send>(
    py: Python,
    operation: impl FnOnce() -> Result<Noted<T>> + Send,
) -> PyResult<WithNotes<T>> {
    let result = run_detached(py, operation)?;
    Ok((result.value, result.notes))
}

fn convert_error(py: Python, error: &Error) -> PyErr {
    let module = py.import("promptc._errors");
    match module.and_then(|module| module.call_method1("create_error", (encode_error(error),))) {
        Ok(exception) => PyErr::from_value(exception),
        Err(failure) => failure,
    }
}
