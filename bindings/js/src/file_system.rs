//! Node's file system, through the callbacks of `lib/file-system.ts`.

use std::io::{self, Cursor, Read};
use std::path::{Path, PathBuf};

use promptc::{EntryKind, FileSystem};
use wasm_bindgen::prelude::*;

#[wasm_bindgen]
extern "C" {
    pub type NodeFileSystem;

    /// Each method throws a string: the reason of the failure.
    #[wasm_bindgen(method, catch, js_name = resolvePath)]
    fn call_resolve_path(this: &NodeFileSystem, path: &str) -> Result<String, JsValue>;

    #[wasm_bindgen(method, catch, js_name = getKind)]
    fn call_get_kind(this: &NodeFileSystem, path: &str) -> Result<String, JsValue>;

    #[wasm_bindgen(method, catch, js_name = listDirectory)]
    fn call_list_directory(this: &NodeFileSystem, path: &str) -> Result<String, JsValue>;

    #[wasm_bindgen(method, catch, js_name = readFile)]
    fn call_read_file(this: &NodeFileSystem, path: &str, max_bytes: usize) -> Result<Vec<u8>, JsValue>;
}

fn convert_error(reason: JsValue) -> io::Error {
    io::Error::other(reason.as_string().unwrap_or_else(|| "the call stack is exhausted".to_owned()))
}

impl FileSystem for NodeFileSystem {
    fn resolve_path(&self, path: &Path) -> io::Result<PathBuf> {
        self.call_resolve_path(&path.to_string_lossy()).map(PathBuf::from).map_err(convert_error)
    }

    fn get_kind(&self, path: &Path) -> io::Result<Option<EntryKind>> {
        Ok(serde_json::from_str(&self.call_get_kind(&path.to_string_lossy()).map_err(convert_error)?)?)
    }

    fn list_directory(&self, path: &Path) -> io::Result<Vec<(String, EntryKind)>> {
        Ok(serde_json::from_str(&self.call_list_directory(&path.to_string_lossy()).map_err(convert_error)?)?)
    }

    fn open_file(&self, path: &Path, max_bytes: usize) -> io::Result<Box<dyn Read>> {
        Ok(Box::new(Cursor::new(self.call_read_file(&path.to_string_lossy(), max_bytes).map_err(convert_error)?)))
    }
}
