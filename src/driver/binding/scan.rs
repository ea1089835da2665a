//! Scans a workspace.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value as Json};

use super::{KeyStyle, STACK_BYTES, decode_json, encode_json};
use crate::driver::keys::RequestKeys;
use crate::workspace::SoulMap;
use crate::{Code, Error, Noted, Result, ScanOptions};

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
struct SoulMapOptions {
    tokens: Option<usize>,
    focus: Vec<PathBuf>,
    query: Option<String>,
}

/// Returns the JSON of the inputs that come from the project in `directory`.
pub fn scan_workspace(directory: &Path, options: &str, key_style: KeyStyle) -> Result<Noted<String>> {
    static KEYS: LazyLock<RequestKeys> = LazyLock::new(RequestKeys::new::<ScanOptions>);
    let options: ScanOptions = KEYS.parse_request(decode_json(options)?, Map::new(), key_style)?;
    let result = run_in_thread_pool(|| options.scan_workspace(directory))?;
    Ok(Noted { value: encode_json(&result.inputs)?, notes: result.notes })
}

/// Returns the Soul Map of the project in `directory`. The keys of `options` are `tokens`, `focus` and `query`.
pub fn build_soul_map(directory: &Path, options: &str, key_style: KeyStyle) -> Result<Noted<String>> {
    static KEYS: LazyLock<RequestKeys> = LazyLock::new(RequestKeys::new::<SoulMapOptions>);
    let SoulMapOptions { tokens, focus, query } = KEYS.parse_request(decode_json(options)?, Map::new(), key_style)?;
    let soul_map = Some(tokens.unwrap_or(SoulMap::DEFAULT_TOKENS));
    let options = ScanOptions { soul_map, focus, query, ..ScanOptions::default() };
    let result = run_in_thread_pool(|| options.scan_map(directory))?;
    // A project without source files has no map.
    let text = result.inputs.get("soul_map").and_then(Json::as_str).unwrap_or("");
    Ok(Noted { value: text.to_owned(), notes: result.notes })
}

/// Runs `scan` in a thread pool of its own. Rayon's global pool has no threads after `fork`, so a scan in a child
/// process would block forever.
pub(super) fn run_in_thread_pool<T: Send>(scan: impl FnOnce() -> Result<T> + Send) -> Result<T> {
    match rayon::ThreadPoolBuilder::new().stack_size(STACK_BYTES).build() {
        Ok(pool) => pool.install(scan),
        Err(error) => Err(Error::new(Code::Io, format!("cannot start the threads of the scan: {error}"))),
    }
}
