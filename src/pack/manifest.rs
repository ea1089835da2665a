//! `promptc.toml`: inputs, named conditions, presets, and the rules for MCP tools and for `check`.

use std::sync::LazyLock;

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer};

use super::data::{Data, merge_maps};
use super::input::{Input, InputFile};
use super::layers::collect_error;
use super::merge::ListEdit;
use super::parameter::ParameterFile;
use super::schema::{KeyRole, ValueRole};
use crate::diagnostic::Fix;
use crate::source::{Format, decode_pack_file};
use crate::syntax::{Document, FromMap, Map, Text, allow_string, deserialize_text_or_map};
use crate::template::{Expression, Whitespace};
use crate::{Code, Error, Result};

static STANDARD_INPUTS: LazyLock<Map<InputFile>> = LazyLock::new(|| {
    let file = decode_pack_file("builtin:standard.toml".into(), include_bytes!("standard.toml").into());
    let manifest = file.and_then(|file| Document::parse_file::<ManifestFile>(&file, Format::Toml));
    manifest.expect("standard.toml is valid").inputs
});

/// A pack's inputs, named conditions and presets.
#[derive(Deserialize, JsonSchema, Default)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct ManifestFile {
    /// The base pack: `builtin`, or a relative path.
    pub(super) extends: Option<Text>,
    /// The host has no XML parser: calls are native for every variant, and a provider without native tools is an error.
    native_only: Option<bool>,
    /// How templates treat a line that contains only tags. It applies to this pack's own files.
    pub(super) whitespace: Option<Whitespace>,
    /// Tool parameters by name, for `{use: NAME}`.
    #[schemars(extend("x-keys" = KeyRole::ParameterDeclaration))]
    parameters: Map<ParameterFile>,
    /// The inputs of a build, by name.
    #[schemars(extend("x-keys" = KeyRole::InputDeclaration))]
    inputs: Map<InputFile>,
    /// Named expressions, which templates and conditions use like inputs.
    #[schemars(extend("x-keys" = KeyRole::DefineDeclaration, "x-values" = ValueRole::Expression))]
    define: Map<Expression>,
    /// Named sets of input values, for `--preset`.
    #[schemars(extend("x-keys" = KeyRole::InputReference, "x-values" = ValueRole::InputValue))]
    presets: Map<Map<Data>>,
    /// Filters the tools of MCP servers.
    mcp: McpFile,
    /// The configuration of `check`.
    check: CheckFile,
}

#[derive(Deserialize, JsonSchema, Default)]
#[serde(default, deny_unknown_fields)]
struct McpFile {
    /// The condition under which an MCP tool is enabled. It can also read `tool` and `server`.
    #[schemars(extend("x-values" = ValueRole::McpCondition))]
    when: Option<Expression>,
}

#[derive(Deserialize, JsonSchema, Default)]
#[serde(default, deny_unknown_fields)]
struct CheckFile {
    /// Conditions that must be true for every model and input.
    #[schemars(extend("x-values" = ValueRole::Expression))]
    require: ListEdit<Expression>,
    /// Findings that are not reported.
    allow: ListEdit<Suppression>,
}

/// A code, or a code with a path.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(remote = "Self", deny_unknown_fields)]
#[schemars(!remote, rename = "Allowance", transform = allow_string)]
pub(crate) struct Suppression {
    /// The code of the findings.
    pub code: Text,
    /// Limits the entry to the findings in this path.
    pub path: Option<Text>,
}

impl ManifestFile {
    pub const PATH: &str = "promptc.toml";
}

/// The manifests of all layers, merged.
#[derive(Default)]
pub(crate) struct Manifest {
    pub inputs: Vec<Input>,
    pub input_indices: Map<usize>,
    /// The number of standard inputs, which are first in `inputs`.
    pub standard_inputs: usize,
    pub defines: Map<Expression>,
    pub presets: Map<Map<Data>>,
    pub mcp_when: Option<Expression>,
    pub require: Vec<Expression>,
    pub allow: Vec<Suppression>,
    pub native_only: bool,
    pub parameters: Map<ParameterFile>,
}

impl Manifest {
    /// The indices in `standard.toml` of the inputs that the compiler reads.
    pub const NATIVE_TOOLS: usize = 0;
    pub const CWD: usize = 1;
    pub const MCP_SERVERS: usize = 2;

    /// Merges `files`, which has the top pack's first. Invalid declarations are added to `errors` and omitted.
    pub(super) fn new(files: Vec<ManifestFile>, errors: &mut Vec<Error>) -> Self {
        let standard = ManifestFile { inputs: STANDARD_INPUTS.clone(), ..ManifestFile::default() };
        let mut manifest = Self { standard_inputs: standard.inputs.len(), ..Self::default() };
        let mut declarations = Map::<Vec<(Text, InputFile)>>::default();
        for file in [standard].into_iter().chain(files.into_iter().rev()) {
            // `extends` and `whitespace` apply to one layer, and are read when it is loaded.
            let ManifestFile {
                inputs,
                define,
                presets,
                parameters,
                native_only,
                mcp,
                check,
                extends: _,
                whitespace: _,
            } = file;
            let McpFile { when: mcp_when } = mcp;
            let CheckFile { require, allow } = check;
            for (name, input) in inputs.into_entries() {
                declarations.entry(name.clone()).or_default().push((name, input));
            }
            manifest.defines.extend(define.into_entries());
            for (name, values) in presets.into_entries() {
                merge_maps(manifest.presets.entry(name).or_default(), &values);
            }
            for (id, parameter) in parameters.into_entries() {
                errors.extend(parameter.add_to_shared(id, &mut manifest.parameters).err());
            }
            manifest.native_only = native_only.unwrap_or(manifest.native_only);
            manifest.mcp_when = mcp_when.or(manifest.mcp_when);
            errors.extend(
                require.apply_to(&mut manifest.require, "requirement", |condition| condition.text.to_string()).err(),
            );
            errors.extend(allow.apply_to(&mut manifest.allow, "allowed code", Suppression::get_name).err());
        }
        let error_count = errors.len();
        for (index, (_, files)) in declarations.into_entries().enumerate() {
            let input = Input::new(files, index == Self::MCP_SERVERS, index < manifest.standard_inputs);
            manifest.inputs.extend(collect_error(input, errors));
        }
        manifest.input_indices.extend(manifest.inputs.iter().map(|input| input.name.clone()).zip(0..));
        if errors.len() == error_count {
            let values = manifest.presets.values().flat_map(|values| values.iter());
            errors.extend(values.filter_map(|(name, value)| manifest.check_value(name, value).err()));
            if manifest.native_only {
                // A `match` that reads `native_tools` then selects the variants for native calls.
                let input = &mut manifest.inputs[Self::NATIVE_TOOLS];
                input.default = Some(true.into());
                input.default_value = Some(true.into());
            }
        }
        manifest
    }

    pub fn find_input(&self, name: &str) -> Result<usize> {
        self.input_indices.get(name).copied().ok_or_else(|| {
            let error = Error::new(Code::InvalidInput, format!("unknown input `{name}`"));
            add_declaration_help(error, name, self.inputs.iter().map(|input| &*input.name))
        })
    }

    /// Validates `value`, from a pack file, against the declaration of the input `name`.
    pub fn check_value(&self, name: &Text, value: &Data) -> Result<()> {
        let result = self.find_input(name).and_then(|index| self.inputs[index].validate_value(value.to_json()));
        result.map(drop).map_err(|error| error.with_span(name.get_span()))
    }
}

/// Sets the help and the fixes for the undeclared `name`: a similar name among `known`, and the lines that would declare it.
pub(crate) fn add_declaration_help<'a>(error: Error, name: &str, known: impl Iterator<Item = &'a str>) -> Error {
    let error = error.with_suggestion(name, known);
    let suggestion = match &error.help {
        Some(help) if !error.fixes.is_empty() => format!("{help}\n"),
        _ => String::new(),
    };
    let help = format!("{suggestion}to declare it as an input, add to promptc.toml:\n[inputs.{name}]\ndefault = \"\"");
    error.with_help(help).with_fixes([Fix::DeclareInput(name.to_owned())])
}

impl Suppression {
    fn get_name(&self) -> String {
        self.path.as_ref().map_or_else(|| self.code.to_string(), |path| format!("{} {path}", self.code))
    }
}

impl<'de> Deserialize<'de> for Suppression {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let from_code = |code| Self { code, path: None };
        deserialize_text_or_map(deserializer, "a code, or a map with `code` and `path`", from_code)
    }
}

impl<'de> FromMap<'de> for Suppression {
    fn from_map<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Self::deserialize(deserializer)
    }
}
