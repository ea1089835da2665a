//! Loads packs and builds prompts. `check` and `diff` are left out, because they would add a fifth to the code.

use std::collections::BTreeMap;
use std::sync::Arc;

use promptc::binding::{CachingCompiler, KeyStyle, decode_json};
use promptc::{Compiler, DirectorySource, Selection};
use wasm_bindgen::prelude::*;

use crate::file_system::NodeFileSystem;
use crate::prompt::Prompt;
use crate::{Failure, Notes, Result};

const INITIAL_HEAP_BYTES: usize = 2 << 20;

#[wasm_bindgen]
pub struct Pack {
    compiler: CachingCompiler,
    selection: Selection,
}

impl Pack {
    fn new(pack: promptc::Pack) -> Self {
        Self { compiler: CachingCompiler::new(Compiler::new(pack)), selection: Selection::default() }
    }
}

#[wasm_bindgen]
impl Pack {
    #[wasm_bindgen(js_name = loadBuiltin)]
    pub fn load_builtin() -> Result<Self> {
        Ok(Self::new(promptc::Pack::builtin()?))
    }

    #[wasm_bindgen(js_name = loadFiles)]
    pub fn load_files(files: &[u8]) -> Result<Self> {
        Ok(Self::new(promptc::Pack::from_files(decode_json::<BTreeMap<String, String>>(files)?)?))
    }

    #[wasm_bindgen(js_name = loadDirectory)]
    pub fn load_directory(file_system: NodeFileSystem, directory: &str) -> Result<Self> {
        let source = DirectorySource::open_in(Arc::new(file_system), directory.as_ref())?;
        Ok(Self::new(promptc::Pack::from_source(source)?))
    }

    /// Sets the options of later builds.
    #[wasm_bindgen(js_name = storeOptions)]
    pub fn store_options(&mut self, options: &str) -> Result<()> {
        self.selection = KeyStyle::CamelCase.parse_selection(decode_json(options.as_bytes())?)?;
        Ok(())
    }

    /// Returns the index of the input.
    #[wasm_bindgen(js_name = storeInput)]
    pub fn store_input(&self, name: &str, value: &[u8]) -> Result<usize> {
        Ok(self.compiler.store_value(name, decode_json(value)?)?.get_index())
    }

    /// The inputs at `stored_indices` have the value that `store_input` last received.
    #[wasm_bindgen(js_name = buildPrompt)]
    pub fn build_prompt(&self, stored_indices: &[usize], notes: &Notes) -> Result<Prompt> {
        let stored = stored_indices.iter().filter_map(|&index| self.compiler.get_last_value(index)).collect();
        Ok(Prompt(notes.collect_notes(self.compiler.build_prompt(self.selection.clone(), stored)?)))
    }
}

/// Initializes the statics that loading, building and encoding use. The package's build calls it, and stores the
/// resulting memory in the module.
#[wasm_bindgen(js_name = initializeStatics)]
pub fn initialize_statics() {
    let run_build = || {
        let mut pack = Pack::load_files(br#"{"prompts/main.md": "{{ variant }}"}"#)?;
        pack.store_options(r#"{"model": "gpt-5", "prompt": "main"}"#)?;
        let prompt = pack.compiler.build_prompt(pack.selection, Vec::new())?.value;
        Ok(KeyStyle::CamelCase.encode_request(&prompt, b"{}")?)
    };
    run_build().unwrap_or_else(|Failure(error)| panic!("{error}"));
    // Growing the memory is slow, and a page costs nothing until it is written.
    std::hint::black_box(Vec::<u8>::with_capacity(INITIAL_HEAP_BYTES));
}
