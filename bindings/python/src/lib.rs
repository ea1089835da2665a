//! The extension module `promptc._native`, which exposes `promptc::binding`. Each operation runs without the GIL.

#![forbid(unsafe_code)]

mod boundary;
mod pack;
mod prompt;

#[pyo3::pymodule(name = "_native")]
mod native {
    use std::path::PathBuf;

    use promptc::binding;
    use pyo3::prelude::*;

    use crate::boundary::{KEY_STYLE, WithNotes, run_with_notes};
    #[pymodule_export]
    use crate::pack::{Diff, Pack};
    #[pymodule_export]
    use crate::prompt::{Prompt, StreamDecoder};

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");

    #[pyfunction]
    fn scan_workspace(py: Python, directory: PathBuf, options: &str) -> PyResult<WithNotes<String>> {
        run_with_notes(py, || binding::scan_workspace(&directory, options, KEY_STYLE))
    }

    #[pyfunction]
    fn build_soul_map(py: Python, directory: PathBuf, options: &str) -> PyResult<WithNotes<String>> {
        run_with_notes(py, || binding::build_soul_map(&directory, options, KEY_STYLE))
    }

    /// Panics with `message`. Only tests call it, so optimized builds omit it.
    #[cfg(debug_assertions)]
    #[pyfunction]
    fn trigger_panic(py: Python, message: &str) -> PyResult<()> {
        crate::boundary::run_detached(py, || panic!("{message}"))
    }

    /// Only tests call it, so optimized builds omit it.
    #[cfg(debug_assertions)]
    #[pyfunction]
    fn encode_option_schemas() -> String {
        binding::encode_option_schemas()
    }
}
