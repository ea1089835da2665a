//! The extension module `promptc._native`. Structured values cross the boundary as JSON text, and each operation runs
//! without the GIL.

#![forbid(unsafe_code)]

mod boundary;
mod pack;
mod prompt;
mod values;

#[pyo3::pymodule(name = "_native")]
mod native {
    use std::path::PathBuf;

    use promptc::ScanOptions;
    use promptc::binding::{decode_json, encode_json};
    use pyo3::prelude::*;

    use crate::boundary::{WithNotes, run_detached, run_in_thread_pool};
    #[pymodule_export]
    use crate::pack::{Diff, Pack};
    #[pymodule_export]
    use crate::prompt::{Prompt, StreamDecoder};

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");

    /// Returns the inputs that come from the project in `directory`, or only `soul_map` if `is_map_only`.
    #[pyfunction]
    fn scan_workspace(py: Python, directory: PathBuf, options: &str, is_map_only: bool) -> PyResult<WithNotes<String>> {
        run_detached(py, || {
            let options = ScanOptions::from_json(decode_json(options.as_bytes())?)?;
            let scan = if is_map_only { ScanOptions::scan_map } else { ScanOptions::scan_workspace };
            let result = run_in_thread_pool(|| scan(&options, &directory))?;
            Ok((encode_json(&result.inputs)?, result.notes))
        })
    }

    /// Panics with `message`, so that tests can observe a panic. Release builds omit it.
    #[cfg(debug_assertions)]
    #[pyfunction]
    fn trigger_panic(py: Python, message: &str) -> PyResult<()> {
        run_detached(py, || panic!("{message}"))
    }
}
