//! The values of a pack's inputs for one build.

use std::sync::Arc;

use minijinja::Value;
use serde_json::Value as Json;

use super::Guard;
use crate::diagnostic::{Caller, SourceFile};
use crate::pack::{Data, Input, Kind, Manifest, Servers};
use crate::source::Format;
use crate::syntax::{Document, Map};
use crate::{Code, Error, Pack, Result};

/// Values for the inputs of one pack. Each is validated when it is set, and replaces the previous value.
#[derive(Clone)]
pub struct Inputs {
    pub(crate) pack: Pack,
    /// By input index; `None` if unset.
    pub(crate) values: Arc<[Option<Value>]>,
    pub(crate) guard: Option<Guard>,
    /// Determines how the errors and notes of a build name options.
    pub(crate) caller: Caller,
}

impl std::fmt::Debug for Inputs {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Inputs").finish_non_exhaustive()
    }
}

impl Pack {
    /// Returns the default inputs of this pack.
    pub fn inputs(&self) -> Inputs {
        Inputs {
            pack: self.clone(),
            values: self.0.manifest.inputs.iter().map(|_| None).collect(),
            guard: None,
            caller: Caller::Library,
        }
    }
}

impl Inputs {
    /// Returns whether the pack declares the input `name`.
    pub fn has_input(&self, name: &str) -> bool {
        self.get_manifest().input_indices.contains_key(name)
    }

    /// Sets one input.
    pub fn set(&mut self, name: &str, value: impl Into<Json>) -> Result<&mut Self> {
        let index = self.get_manifest().find_input(name)?;
        let value = self.get_manifest().inputs[index].validate_value(value.into())?;
        Ok(self.set_validated(index, value))
    }

    /// Sets one input as `--set` does: verbatim for a text input, else parsed as JSON.
    pub fn set_text(&mut self, name: &str, text: &str) -> Result<&mut Self> {
        let value = self.get_manifest().inputs[self.get_manifest().find_input(name)?].parse_text(text);
        self.set(name, value)
    }

    /// Applies `NAME=VALUE` as `--set` does. `NAME` alone sets a boolean input to true.
    pub fn apply_assignment(&mut self, assignment: &str) -> Result<&mut Self> {
        match assignment.split_once('=') {
            Some((name, text)) => self.set_text(name, text),
            None if self.get_manifest().inputs[self.get_manifest().find_input(assignment)?].kind == Kind::Bool => {
                self.set(assignment, true)
            }
            None => {
                let help = match self.caller {
                    Caller::Command => format!("write `--set {assignment}=VALUE`"),
                    Caller::Library => format!("write `{assignment}=VALUE`"),
                };
                Err(Error::new(Code::InvalidInput, format!("the input `{assignment}` is not boolean")).with_help(help))
            }
        }
    }

    /// Sets the inputs of one of the pack's presets.
    pub fn apply_preset(&mut self, name: &str) -> Result<&mut Self> {
        let pack = self.pack.clone();
        let presets = &pack.0.manifest.presets;
        self.set_all(
            presets
                .get(name)
                .ok_or_else(|| Error::from_unknown_name(Code::InvalidInput, "preset", name, presets.keys()))?,
        )
    }

    /// Sets the inputs in a JSON, YAML or TOML document. The extension of `file_name` selects the format, or else the
    /// first line does.
    pub fn apply_context(&mut self, file_name: &str, text: String) -> Result<&mut Self> {
        if text.trim().is_empty() {
            return Err(Error::new(Code::InvalidInput, format!("the context `{file_name}` is empty"))
                .with_help("check the command that produced it; to set no input, write `{}`"));
        }
        let format = Format::from_path(file_name).unwrap_or_else(|| detect_format(&text));
        let file = SourceFile::new(file_name.to_owned(), text);
        self.set_all(&Document::parse_file(&file, format)?)
    }

    /// Adds an MCP server, from the JSON of its `tools/list` result. Its name is its `name` key, else the stem of
    /// `file_name`; it replaces a server of that name, or continues one whose last page had a `nextCursor`.
    pub fn add_mcp_server(&mut self, file_name: &str, text: &str) -> Result<&mut Self> {
        let servers = self.get_servers().add_listing(file_name, text)?;
        Ok(self.set_validated(Manifest::MCP_SERVERS, Value::from_object(servers)))
    }

    /// Returns these inputs, with the values of `lower` for those that are unset.
    pub fn merge_over(&self, lower: &Self) -> Self {
        let lower = if Arc::ptr_eq(&self.pack.0, &lower.pack.0) { lower } else { &lower.copy_to_pack(&self.pack) };
        let values = self.values.iter().zip(lower.values.iter()).map(|(own, lower)| own.clone().or(lower.clone()));
        Self {
            pack: self.pack.clone(),
            values: values.collect(),
            guard: self.guard.clone().or(lower.guard.clone()),
            caller: self.caller,
        }
    }

    /// Copies these inputs to `pack`, omitting those that it does not declare or accept.
    pub fn copy_to_pack(&self, pack: &Pack) -> Self {
        let mut copy = Self { guard: self.guard.clone(), caller: self.caller, ..pack.inputs() };
        for (input, value) in self.get_manifest().inputs.iter().zip(self.values.iter()) {
            if let Some(value) = value.as_ref().and_then(|value| serde_json::to_value(value).ok()) {
                let _ = copy.set(&input.name, value);
            }
        }
        copy
    }

    pub(crate) fn get_servers(&self) -> Arc<Servers> {
        self.get_value(Manifest::MCP_SERVERS).ok().and_then(Value::downcast_object).unwrap_or_default()
    }

    pub(crate) fn set_validated(&mut self, index: usize, value: Value) -> &mut Self {
        Arc::make_mut(&mut self.values)[index] = Some(value);
        self
    }

    pub(crate) fn get_value(&self, index: usize) -> Result<&Value> {
        let Input { name, default_value, .. } = &self.get_manifest().inputs[index];
        self.values[index].as_ref().or(default_value.as_ref()).ok_or_else(|| {
            Error::new(Code::InvalidInput, format!("the input `{name}` has no default, and was not set"))
                .with_span(name.get_span())
                .with_help(match self.caller {
                    Caller::Command => format!("set it with `--set {name}=VALUE` or `--context`"),
                    Caller::Library => "set it in `inputs`".to_owned(),
                })
        })
    }

    pub(crate) fn set_all(&mut self, values: &Map<Data>) -> Result<&mut Self> {
        for (name, value) in values.iter() {
            self.set(name, value.to_json()).map_err(|error| error.with_span(name.get_span()))?;
        }
        Ok(self)
    }

    fn get_manifest(&self) -> &Manifest {
        &self.pack.0.manifest
    }
}

fn detect_format(text: &str) -> Format {
    let first = text.lines().map(str::trim).find(|line| !line.is_empty() && !line.starts_with('#')).unwrap_or("");
    match first.find(['{', '[', '=', ':']).map(|offset| (offset, first.as_bytes()[offset])) {
        Some((0, b'{')) if first[1..].trim_start().chars().next().is_none_or(|next| matches!(next, '"' | '}')) => {
            Format::Json
        }
        Some((0, b'[') | (_, b'=')) => Format::Toml,
        _ => Format::Yaml,
    }
}
