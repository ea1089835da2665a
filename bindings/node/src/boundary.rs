//! Converts errors, panics and notes for JavaScript, and lets it free objects.

use napi::bindgen_prelude::{Array, Env, Result, Status};
use promptc::binding::{KeyStyle, STACK_BYTES, catch_panic, encode_error};
use promptc::{Code, Error, Noted};

pub const KEY_STYLE: KeyStyle = KeyStyle::CamelCase;

/// Runs `operation` on a stack of its own, and throws its error or its panic.
pub fn run_operation<T>(env: Env, operation: impl FnOnce() -> promptc::Result<T>) -> Result<T> {
    convert_result(env, catch_panic(|| stacker::grow(STACK_BYTES, operation)))
}

/// Throws the error of `result` as a string of JSON.
pub fn convert_result<T>(env: Env, result: promptc::Result<T>) -> Result<T> {
    match result {
        Ok(value) => Ok(value),
        Err(error) => {
            env.throw(encode_error(&error))?;
            Err(napi::Error::from_status(Status::PendingException))
        }
    }
}

/// Like [`run_operation`], and appends the notes of `operation` to `notes`.
pub fn run_with_notes<T>(
    env: Env,
    mut notes: Array,
    operation: impl FnOnce() -> promptc::Result<Noted<T>>,
) -> Result<T> {
    let result = run_operation(env, operation)?;
    for note in result.notes {
        notes.insert(note)?;
    }
    Ok(result.value)
}

/// A value that JavaScript can free. Node runs finalizers only from its event loop, never during a synchronous loop.
pub struct Freeable<T>(Option<Box<T>>);

impl<T> Freeable<T> {
    pub fn new(value: T) -> Self {
        Self(Some(Box::new(value)))
    }

    pub fn get(&self) -> promptc::Result<&T> {
        self.0.as_deref().ok_or_else(create_freed_error)
    }

    pub fn get_mut(&mut self) -> promptc::Result<&mut T> {
        self.0.as_deref_mut().ok_or_else(create_freed_error)
    }

    pub fn free(&mut self) {
        self.0 = None;
    }
}

fn create_freed_error() -> Error {
    Error::new(Code::Internal, "an object of the addon was used after `free`")
}
