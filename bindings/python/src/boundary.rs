//! Releases the GIL, and converts values, errors and panics for Python.

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind};

use promptc::binding::encode_json;
use promptc::{Code, Error, Result};
use pyo3::prelude::*;

/// A result and its notes, which the Python layer issues as warnings.
pub type WithNotes<T> = (T, Vec<String>);

/// Runs `operation` without the GIL, and raises an error or a panic as `PromptcError`. PyO3's own `PanicException`
/// derives from `BaseException`, so `except Exception` would not catch it.
pub fn run_detached<T: Send>(py: Python, operation: impl FnOnce() -> Result<T> + Send) -> PyResult<T> {
    let result =
        py.detach(|| catch_unwind(AssertUnwindSafe(operation)).unwrap_or_else(|panic| Err(convert_panic(&*panic))));
    result.map_err(|error| convert_error(py, &error))
}

pub fn convert_error(py: Python, error: &Error) -> PyErr {
    let arguments = (error.to_string(), encode_json(error).unwrap_or_default());
    let exception = py.import("promptc._errors").and_then(|module| module.call_method1("create_error", arguments));
    exception.map_or_else(|failure| failure, PyErr::from_value)
}

/// Runs `scan` in a thread pool of its own. Rayon's global pool has no threads after `fork`, so a scan in a child
/// process would block forever.
pub fn run_in_thread_pool<T: Send>(scan: impl FnOnce() -> Result<T> + Send) -> Result<T> {
    let pool = rayon::ThreadPoolBuilder::new().build();
    pool.map_err(|error| Error::new(Code::Io, format!("cannot start the threads of the scan: {error}")))?.install(scan)
}

fn convert_panic(payload: &(dyn Any + Send)) -> Error {
    let message = payload.downcast_ref::<String>().map(String::as_str).or_else(|| payload.downcast_ref().copied());
    Error::new(Code::Internal, format!("promptc panicked: {}", message.unwrap_or("no message")))
}
