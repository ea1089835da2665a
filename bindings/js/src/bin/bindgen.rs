//! Runs wasm-bindgen, which writes `promptc_bg.wasm` and its glue `promptc_bg.js`.

use anyhow::{Result, bail};
use wasm_bindgen_cli_support::Bindgen;

fn main() -> Result<()> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [module_path, output_directory] = arguments.as_slice() else {
        bail!("usage: bindgen MODULE OUTPUT_DIRECTORY");
    };
    let mut bindgen = Bindgen::new();
    bindgen.input_path(module_path).out_name("promptc").remove_name_section(true);
    bindgen.bundler(true)?.generate(output_directory)
}
