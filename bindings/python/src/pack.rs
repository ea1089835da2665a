//! Loads, builds, checks and compares packs.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use promptc::binding::{CachedInput, CachingCompiler, KeyStyle, decode_json, encode_json};
use promptc::diff::DiffOptions;
use promptc::{Code, Compiler, Error, Result, Revision, Selection, StoredPack, WorkspaceOptions};
use pyo3::prelude::*;
use pyo3::types::PyDict;
use serde_json::{Map, Value as Json};

use crate::boundary::{WithNotes, convert_error, run_detached, run_in_thread_pool};
use crate::prompt::Prompt;
use crate::values::{convert_value, get_key, is_same_value};

type UnchangedInputs = Vec<Arc<CachedInput>>;

#[pyclass(frozen, module = "promptc._native")]
pub struct Pack(CachingCompiler);

#[pyclass(frozen, module = "promptc._native")]
pub struct Diff(promptc::diff::Diff);

fn load_pack(py: Python, load: impl FnOnce() -> Result<promptc::Pack> + Send) -> PyResult<Pack> {
    run_detached(py, || Ok(Pack(CachingCompiler::new(Compiler::new(load()?)))))
}

/// Passes the selection in `options` to `operation`, in a thread pool if it requests a workspace scan.
fn run_selection<T: Send>(
    options: Map<String, Json>,
    operation: impl FnOnce(Selection) -> Result<T> + Send,
) -> Result<T> {
    let selection = KeyStyle::SnakeCase.parse_selection(options)?;
    if selection.inputs.workspace == WorkspaceOptions::default() {
        return operation(selection);
    }
    run_in_thread_pool(|| operation(selection))
}

/// Converts `options` through the JSON encoder, which accepts more types than [`convert_value`] and reports the others.
fn encode_options(options: &Bound<PyDict>) -> PyResult<Map<String, Json>> {
    let text = options.py().import("promptc._json")?.call_method1("encode_arguments", (options,))?;
    decode_json(text.extract::<&str>()?.as_bytes()).map_err(|error| convert_error(options.py(), &error))
}

impl Pack {
    /// Converts `options`, except the inputs that equal their last value, which it returns separately.
    fn convert_options(&self, options: &Bound<PyDict>) -> Option<(Map<String, Json>, UnchangedInputs)> {
        let (mut converted, mut unchanged) = (Map::new(), Vec::new());
        for (key, value) in options {
            let json = match (get_key(&key)?, value.cast_exact::<PyDict>()) {
                ("inputs", Ok(inputs)) => self.convert_inputs(inputs, &mut unchanged)?,
                _ => convert_value(&value, 0)?,
            };
            converted.insert(get_key(&key)?.to_owned(), json);
        }
        Some((converted, unchanged))
    }

    fn convert_inputs(&self, inputs: &Bound<PyDict>, unchanged: &mut UnchangedInputs) -> Option<Json> {
        let mut converted = Map::new();
        unchanged.reserve(inputs.len());
        for (key, value) in inputs {
            match self.0.find_last_value(get_key(&key)?).filter(|last| is_same_value(&value, last.get_json())) {
                Some(last) => unchanged.push(last),
                None => _ = converted.insert(get_key(&key)?.to_owned(), convert_value(&value, 0)?),
            }
        }
        Some(converted.into())
    }
}

#[pymethods]
impl Pack {
    #[staticmethod]
    fn load_builtin(py: Python) -> PyResult<Self> {
        load_pack(py, promptc::Pack::builtin)
    }

    #[staticmethod]
    fn load_files(py: Python, files: BTreeMap<String, String>) -> PyResult<Self> {
        load_pack(py, || promptc::Pack::from_files(files))
    }

    #[staticmethod]
    fn load_directory(py: Python, directory: PathBuf, revision: Option<&str>) -> PyResult<Self> {
        load_pack(py, || {
            let Some(name) = revision else { return promptc::Pack::open(&directory) };
            let (revision, None) = Revision::parse_range(&directory, name)? else {
                return Err(Error::new(Code::Usage, format!("`revision` must be one commit, not the range `{name}`")));
            };
            let make_error = || Error::new(Code::Git, format!("`{name}` has no pack in `{}`", directory.display()));
            StoredPack::read(&directory, &revision)?.load()?.ok_or_else(make_error)
        })
    }

    fn build_prompt(&self, py: Python, options: &Bound<PyDict>) -> PyResult<WithNotes<Prompt>> {
        let (options, unchanged) = match self.convert_options(options) {
            Some(converted) => converted,
            None => (encode_options(options)?, Vec::new()),
        };
        let prompt =
            run_detached(py, || run_selection(options, |selection| self.0.build_prompt(selection, unchanged)))?;
        Ok((Prompt(prompt.value), prompt.notes))
    }

    fn check_pack(&self, py: Python) -> PyResult<String> {
        run_detached(py, || encode_json(&self.0.get_compiler().check()?))
    }

    fn diff_pack(&self, py: Python, old: &Self, options: &Bound<PyDict>, verbose: bool) -> PyResult<WithNotes<Diff>> {
        let (options, old) = (encode_options(options)?, Ok(Some(old.0.get_compiler().get_pack().clone())));
        let mut diff_options = DiffOptions::default();
        diff_options.verbose = verbose;
        let diff = run_detached(py, || run_selection(options, |it| self.0.get_compiler().diff(old, it, diff_options)))?;
        Ok((Diff(diff.value), diff.notes))
    }
}

#[pymethods]
impl Diff {
    fn has_differences(&self) -> bool {
        self.0.has_differences()
    }

    fn to_json(&self, py: Python) -> PyResult<String> {
        run_detached(py, || encode_json(&self.0))
    }

    fn to_text(&self, py: Python) -> PyResult<String> {
        run_detached(py, || Ok(self.0.patch.clone().unwrap_or_else(|| self.0.to_text(false))))
    }

    fn to_markdown(&self, py: Python) -> PyResult<String> {
        run_detached(py, || Ok(self.0.to_markdown()))
    }

    fn to_html(&self, py: Python) -> PyResult<String> {
        run_detached(py, || Ok(self.0.to_html()))
    }
}
