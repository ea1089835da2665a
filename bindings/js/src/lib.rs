//! The WebAssembly module of the JavaScript package, which exposes `promptc::binding`. An error is thrown as a string of
//! JSON; anything else that is thrown means that the instance must be discarded.

#![cfg(target_arch = "wasm32")]
#![forbid(unsafe_code)]

mod file_system;
mod pack;
mod prompt;

use promptc::Noted;
use wasm_bindgen::prelude::*;

/// An error, as JavaScript receives it.
pub struct Failure(promptc::Error);

pub type Result<T> = std::result::Result<T, Failure>;

#[wasm_bindgen]
extern "C" {
    /// A JavaScript array that receives the notes of an operation.
    pub type Notes;

    #[wasm_bindgen(method)]
    fn push(this: &Notes, note: &str);
}

impl Notes {
    /// Appends the notes of `result`, and returns its value.
    fn collect_notes<T>(&self, result: Noted<T>) -> T {
        for note in &result.notes {
            self.push(note);
        }
        result.value
    }
}

impl From<promptc::Error> for Failure {
    fn from(error: promptc::Error) -> Self {
        Self(error)
    }
}

impl From<Failure> for JsValue {
    fn from(Failure(error): Failure) -> Self {
        promptc::binding::encode_error(&error).into()
    }
}

/// A panic cannot unwind on this target, and would trap without its message.
#[wasm_bindgen(start)]
fn install_panic_hook() {
    std::panic::set_hook(Box::new(|panic| wasm_bindgen::throw_str(&panic.to_string())));
}

/// Only tests call it, so optimized builds omit it.
#[cfg(debug_assertions)]
#[wasm_bindgen(js_name = triggerPanic)]
pub fn trigger_panic() {
    panic!("triggerPanic was called");
}
