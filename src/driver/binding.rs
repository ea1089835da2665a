//! The operations of the Python and JavaScript packages. The extension module, the addon and the WebAssembly module
//! only convert arguments and errors. Structured values cross their boundaries as JSON text.

mod decoder;
mod options;
mod pack;
mod prompt;
#[cfg(feature = "soul-map")]
mod review;
#[cfg(feature = "soul-map")]
mod scan;

use std::panic::{AssertUnwindSafe, catch_unwind};

use serde::Serialize;
use serde::de::DeserializeOwned;

pub use super::keys::KeyStyle;
pub use crate::concurrency::STACK_BYTES;
use crate::{Code, Error, Result};
pub use decoder::HostDecoder;
#[cfg(debug_assertions)]
pub use options::encode_option_schemas;
pub use pack::HostPack;
pub use prompt::HostPrompt;
#[cfg(feature = "soul-map")]
pub use review::HostDiff;
#[cfg(feature = "soul-map")]
pub use scan::{build_soul_map, scan_workspace};

/// Parses an argument of the host.
pub fn decode_json<T: DeserializeOwned>(json: &str) -> Result<T> {
    serde_json::from_str(json).map_err(|error| Error::new(Code::Usage, format!("invalid argument: {error}")))
}

/// Serializes a result for the host.
fn encode_json(value: &impl Serialize) -> Result<String> {
    serde_json::to_string(value).map_err(|error| Error::new(Code::Internal, error.to_string()))
}

/// Returns a JSON object with the `text` and the `diagnostics` of `error`.
pub fn encode_error(error: &Error) -> String {
    serde_json::json!({"text": error.to_string(), "diagnostics": error}).to_string()
}

/// Runs `operation`, and converts a panic to an error with the code `internal`.
pub fn catch_panic<T>(operation: impl FnOnce() -> Result<T>) -> Result<T> {
    let payload = match catch_unwind(AssertUnwindSafe(operation)) {
        Ok(result) => return result,
        Err(payload) => payload,
    };
    let message = match payload.downcast_ref::<String>() {
        Some(formatted_message) => formatted_message.as_str(),
        None => payload.downcast_ref::<&str>().copied().unwrap_or("no message"),
    };
    Err(Error::new(Code::Internal, format!("promptc panicked: {message}")))
}
