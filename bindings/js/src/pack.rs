//! Loads packs and builds prompts. `check` and `diff` are left out, because they would add a fifth to the code.

use std::sync::Arc;

use promptc::DirectorySource;
use promptc::binding::{HostPack, KeyStyle, decode_json};
use wasm_bindgen::prelude::*;

use crate::file_system::NodeFileSystem;
use crate::prompt::Prompt;
use crate::{Notes, Result};

const KEY_STYLE: KeyStyle = KeyStyle::CamelCase;

#[wasm_bindgen]
pub struct Pack(HostPack);

#[wasm_bindgen]
impl Pack {
    #[wasm_bindgen(js_name = loadBuiltin)]
    pub fn load_builtin() -> Result<Self> {
        Ok(Self(HostPack::load_builtin(KEY_STYLE)?))
    }

    #[wasm_bindgen(js_name = loadFiles)]
    pub fn load_files(files: &str) -> Result<Self> {
        Ok(Self(HostPack::load_files(decode_json(files)?, KEY_STYLE)?))
    }

    #[wasm_bindgen(js_name = loadFromFileSystem)]
    pub fn load_from_file_system(file_system: NodeFileSystem, directory: &str) -> Result<Self> {
        let source = DirectorySource::open_in(Arc::new(file_system), directory.as_ref())?;
        Ok(Self(HostPack::load_source(source, KEY_STYLE)?))
    }

    #[wasm_bindgen(js_name = withInputs)]
    pub fn with_inputs(&self, inputs: &str) -> Result<Self> {
        Ok(Self(self.0.with_inputs(inputs)?))
    }

    #[wasm_bindgen(js_name = buildPrompt)]
    pub fn build_prompt(&self, options: &str, notes: &Notes) -> Result<Prompt> {
        Ok(Prompt(notes.collect_notes(self.0.build_prompt(options)?)))
    }
}
