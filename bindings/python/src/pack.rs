//! Loads, builds, checks and compares packs.

use std::collections::BTreeMap;
use std::path::PathBuf;

use promptc::binding::{HostDiff, HostPack};
use pyo3::prelude::*;

use crate::boundary::{KEY_STYLE, WithNotes, run_detached, run_with_notes};
use crate::prompt::Prompt;

#[pyclass(frozen, module = "promptc._native")]
pub struct Pack(HostPack);

#[pyclass(frozen, module = "promptc._native")]
pub struct Diff(HostDiff);

#[pymethods]
impl Pack {
    #[staticmethod]
    fn load_builtin(py: Python) -> PyResult<Self> {
        run_detached(py, || HostPack::load_builtin(KEY_STYLE)).map(Self)
    }

    #[staticmethod]
    fn load_files(py: Python, files: BTreeMap<String, String>) -> PyResult<Self> {
        run_detached(py, || HostPack::load_files(files, KEY_STYLE)).map(Self)
    }

    #[staticmethod]
    fn load_directory(py: Python, directory: PathBuf, revision: Option<&str>) -> PyResult<Self> {
        run_detached(py, || HostPack::load_directory(&directory, revision, KEY_STYLE)).map(Self)
    }

    fn with_inputs(&self, py: Python, inputs: &str) -> PyResult<Self> {
        run_detached(py, || self.0.with_inputs(inputs)).map(Self)
    }

    fn build_prompt(&self, py: Python, options: &str) -> PyResult<WithNotes<Prompt>> {
        let (prompt, notes) = run_with_notes(py, || self.0.build_prompt(options))?;
        Ok((Prompt(prompt), notes))
    }

    fn check_pack(&self, py: Python) -> PyResult<String> {
        run_detached(py, || self.0.check_pack())
    }

    fn diff_pack(&self, py: Python, old: &Self, options: &str, verbose: bool) -> PyResult<WithNotes<Diff>> {
        let (diff, notes) = run_with_notes(py, || self.0.diff_pack(&old.0, options, verbose))?;
        Ok((Diff(diff), notes))
    }
}

#[pymethods]
impl Diff {
    fn has_differences(&self) -> bool {
        self.0.has_differences()
    }

    fn to_json(&self, py: Python) -> PyResult<String> {
        run_detached(py, || self.0.to_json())
    }

    fn to_text(&self, py: Python) -> PyResult<String> {
        run_detached(py, || Ok(self.0.to_text()))
    }

    fn to_markdown(&self, py: Python) -> PyResult<String> {
        run_detached(py, || Ok(self.0.to_markdown()))
    }

    fn to_html(&self, py: Python) -> PyResult<String> {
        run_detached(py, || Ok(self.0.to_html()))
    }
}
