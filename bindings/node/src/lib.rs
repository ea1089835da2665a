//! The Node addon of the JavaScript package, which exposes `promptc::binding`. `bindings/js/lib/native.d.ts` declares
//! its exports.

// The code that `#[napi]` generates allows the lint, which `forbid` would reject.
#![deny(unsafe_code)]

mod boundary;
pub mod pack;
pub mod prompt;

use napi::bindgen_prelude::{Array, Env, Result};
use napi_derive::napi;
use promptc::binding;

use crate::boundary::{KEY_STYLE, run_with_notes};

#[napi]
pub fn scan_workspace(env: Env, directory: String, options: String, notes: Array) -> Result<String> {
    run_with_notes(env, notes, || binding::scan_workspace(directory.as_ref(), &options, KEY_STYLE))
}

#[napi]
pub fn build_soul_map(env: Env, directory: String, options: String, notes: Array) -> Result<String> {
    run_with_notes(env, notes, || binding::build_soul_map(directory.as_ref(), &options, KEY_STYLE))
}

/// Only tests call these functions, so optimized builds omit them.
#[cfg(debug_assertions)]
pub mod testing {
    use napi::bindgen_prelude::{Env, Result};
    use napi_derive::napi;

    #[napi]
    pub fn trigger_panic(env: Env) -> Result<()> {
        crate::boundary::run_operation(env, || panic!("triggerPanic was called"))
    }

    #[napi]
    pub fn encode_option_schemas() -> String {
        promptc::binding::encode_option_schemas()
    }
}
