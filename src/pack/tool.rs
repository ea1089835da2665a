//! Tool specifications, and their resolved form in each variant.

use std::sync::Arc;

use foldhash::HashMap;
use index_vec::IndexVec;
use schemars::JsonSchema;
use serde::Deserialize;

use super::data::Data;
use super::layers::{Layers, canonicalize_id, make_duplicate_error};
use super::merge::{Edit, ListEdit};
use super::parameter::{Parameter, ParameterFile};
use super::schema::{KeyRole, ValueRole};
use super::{FileKind, ToolId};
use crate::diagnostic::SourceFile;
use crate::syntax::{Map, Text};
use crate::template::{Expression, Template};
use crate::{Error, Result, Span};

/// A tool that the model can call.
#[derive(Deserialize, JsonSchema, Default)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct ToolFile {
    /// The id in variants and templates; the file stem by default.
    #[schemars(extend("x-values" = ValueRole::ToolDeclaration))]
    id: Option<Text>,
    /// The name that the model calls; the file stem by default.
    #[schemars(extend("x-values" = ValueRole::ToolDeclaration))]
    pub name: Option<Text>,
    /// The description for the model.
    #[schemars(extend("x-values" = ValueRole::Template))]
    pub description: Option<Template>,
    /// The condition under which the tool is enabled.
    #[schemars(extend("x-values" = ValueRole::Expression))]
    pub when: Option<Expression>,
    /// Its parameters.
    #[serde(rename = "parameters")]
    #[schemars(with = "Option<ListEdit<NamedParameter>>")]
    parameter_files: Option<ListEdit<ParameterFile>>,
    /// `parameter_files` with `use` resolved.
    #[serde(skip)]
    pub parameters: Option<ListEdit<Arc<Parameter>>>,
    /// A complete JSON Schema, instead of `parameters`.
    #[schemars(extend("x-values" = ValueRole::JsonSchema))]
    pub schema: Option<Data>,
    /// Marks the tool through which MCP tools are called, so that `parse` can unwrap its calls.
    calls_mcp: Option<McpCall>,
    /// The API's own tool type that replaces this function where the API has it.
    native_type: Option<NativeType>,
    /// The keys that differ in a variant and its children, by variant.
    #[schemars(extend("x-keys" = KeyRole::VariantReference))]
    pub variants: Map<ToolFile>,
}

/// A tool type that is built into an API.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(crate) enum NativeType {
    ApplyPatch,
}

/// A parameter with `name` or `use`.
#[derive(JsonSchema)]
#[schemars(transform = require_name)]
#[expect(dead_code, reason = "it only describes the file format")]
struct NamedParameter(ParameterFile);

fn require_name(schema: &mut schemars::Schema) {
    *schema = schemars::json_schema!({"allOf": [schema], "anyOf": [{"required": ["name"]}, {"required": ["use"]}]});
}

/// The parameters of a tool that identify an MCP call.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct McpCall {
    /// The parameter that holds the server's name.
    pub server: Text,
    /// The parameter that holds the tool's name.
    pub tool: Text,
    /// The parameter that holds the arguments.
    pub arguments: Text,
}

pub(crate) struct ToolSpec {
    pub id: Arc<str>,
    stem: String,
    /// Ordered from the lowest layer to the top.
    pub files: Vec<(Arc<SourceFile>, ToolFile)>,
}

/// A tool with the keys of one variant merged in.
#[derive(Debug)]
pub(crate) struct ResolvedTool {
    pub tool: ToolId,
    pub name: Arc<str>,
    pub name_text: Option<Text>,
    pub description: Option<Template>,
    pub when: Option<Expression>,
    pub parameters: Vec<Arc<Parameter>>,
    pub schema: Option<Data>,
    pub calls_mcp: Option<McpCall>,
    pub native_type: Option<NativeType>,
    /// The variants whose keys were merged, in merge order.
    pub variants: Vec<Arc<str>>,
}

#[derive(Default)]
pub(crate) struct Tools {
    pub specs: IndexVec<ToolId, ToolSpec>,
    /// By id and by wire name, both verbatim and canonicalized. Two tools may share a wire name in different variants.
    index: HashMap<String, Vec<ToolId>>,
}

impl Tools {
    /// Without `shared_parameters`, only the syntax of the files is checked.
    pub(super) fn load(
        layers: &Layers,
        shared_parameters: Option<&Map<ParameterFile>>,
        errors: &mut Vec<Error>,
    ) -> Self {
        let mut tools = Self::default();
        let error_count = errors.len();
        let files_by_layer: Vec<_> = layers
            .get_all()
            .iter()
            .rev()
            .map(|layer| layer.parse_documents::<ToolFile>(FileKind::Tool, errors))
            .collect();
        for files in files_by_layer {
            let mut seen: HashMap<Arc<str>, Arc<SourceFile>> = HashMap::default();
            let lower_count = tools.specs.len();
            for (stem, file, mut keys) in files {
                let Some(shared) = shared_parameters else { continue };
                let result = keys.resolve_parameters(shared).and_then(|()| keys.check_shape(true));
                errors.extend(result.err().map(|error| error.with_span(file.get_span_at(0))));
                let id = canonicalize_id(keys.id.as_deref().unwrap_or(&stem));
                let stem_id = canonicalize_id(&stem);
                let is_same =
                    |spec: &ToolSpec| *spec.id == *id || keys.id.is_none() && canonicalize_id(&spec.stem) == id;
                let index = tools.specs.position(is_same).filter(|index| *index < lower_count).unwrap_or_else(|| {
                    tools.specs.push(ToolSpec { id: id.as_str().into(), stem: stem.to_owned(), files: Vec::new() })
                });
                let spec = &mut tools.specs[index];
                let same_id = seen.insert(spec.id.clone(), file.clone());
                // The final dot keeps a stem apart from the ids.
                let same_stem = seen.insert(format!("{stem_id}.").into(), file.clone());
                if let Some(first) = same_id.or(same_stem) {
                    errors.push(make_duplicate_error("tool", &spec.id, &first.path, file.get_span_at(0)));
                }
                spec.files.push((file, keys));
            }
        }
        if errors.len() == error_count {
            errors.extend(tools.specs.iter().filter_map(|spec| spec.check_references().err()));
        }
        // An id takes precedence over a wire name.
        let mut names: Vec<(ToolId, &str)> =
            tools.specs.iter_enumerated().map(|(index, spec)| (index, &*spec.id)).collect();
        for (index, spec) in tools.specs.iter_enumerated() {
            names.extend(spec.list_wire_names().map(|name| (index, name)));
        }
        for (index, name) in names {
            for key in [canonicalize_id(name), name.to_owned()] {
                let indices = tools.index.entry(key).or_default();
                if !indices.contains(&index) {
                    indices.push(index);
                }
            }
        }
        tools
    }

    /// Returns the indices of the tools with the id or wire name `name`.
    pub fn find_indices(&self, name: &str) -> &[ToolId] {
        self.index.get(name).or_else(|| self.index.get(&canonicalize_id(name))).map_or(&[], Vec::as_slice)
    }

    pub fn list_known_names(&self) -> impl Iterator<Item = &str> {
        self.specs.iter().flat_map(|spec| [&*spec.id].into_iter().chain(spec.list_wire_names().take(1)))
    }

    /// Returns the form of `tool` for the `extends` chain `chain`.
    pub(super) fn resolve_form(&self, tool: ToolId, chain: &[Arc<str>]) -> ResolvedTool {
        let spec = &self.specs[tool];
        let mut form = ResolvedTool {
            tool,
            name: spec.stem.as_str().into(),
            name_text: None,
            description: None,
            when: None,
            parameters: Vec::new(),
            schema: None,
            calls_mcp: None,
            native_type: None,
            variants: Vec::new(),
        };
        for (_, keys) in &spec.files {
            form.merge(keys);
        }
        for variant in chain.iter().rev() {
            for (_, keys) in spec.list_forms().filter(|(name, _)| name.eq_ignore_ascii_case(variant)) {
                form.merge(keys);
                form.variants.push(variant.clone());
            }
        }
        form.variants.dedup();
        form
    }
}

impl ToolSpec {
    /// Lists its wire names in all variants.
    pub fn list_wire_names(&self) -> impl Iterator<Item = &str> {
        let is_unnamed = self.files.iter().all(|(_, keys)| keys.name.is_none());
        let stem = is_unnamed.then_some(self.stem.as_str());
        stem.into_iter().chain(self.list_files_and_forms().filter_map(|keys| keys.name.as_deref()))
    }

    pub fn list_forms(&self) -> impl Iterator<Item = (&Text, &ToolFile)> {
        self.files.iter().flat_map(|(_, keys)| keys.variants.iter())
    }

    /// Lists its files, then their per-variant keys.
    pub fn list_files_and_forms(&self) -> impl Iterator<Item = &ToolFile> {
        self.files.iter().map(|(_, keys)| keys).chain(self.list_forms().map(|(_, keys)| keys))
    }

    pub fn get_span(&self) -> Span {
        let (top_file, _) = &self.files[self.files.len() - 1];
        top_file.get_span_at(0)
    }

    /// Fails if `remove` or `after` names a parameter that no form of the tool has.
    fn check_references(&self) -> Result<()> {
        let edits = || self.list_files_and_forms().filter_map(|keys| keys.parameters.as_ref());
        let known = || edits().flat_map(|list| &list.edit.add).map(|parameter| &parameter.name);
        let unknown = edits().flat_map(ListEdit::list_references).find(|name| known().all(|known| known != *name));
        unknown.map_or(Ok(()), |unknown| Err(unknown.make_unknown_name_error("parameter", known())))
    }
}

impl ToolFile {
    fn resolve_parameters(&mut self, shared: &Map<ParameterFile>) -> Result<()> {
        if let Some(ListEdit { replaces, edit: Edit { add, remove, after } }) = self.parameter_files.take() {
            let add = add.into_iter().map(|file| file.resolve_use(shared).map(Arc::new)).collect::<Result<_>>()?;
            self.parameters = Some(ListEdit { replaces, edit: Edit { add, remove, after } });
        }
        self.variants.values_mut().try_for_each(|form| form.resolve_parameters(shared))
    }

    fn check_shape(&self, is_top: bool) -> Result<()> {
        let parameters = self.parameters.as_ref().map_or(&[][..], |list| &list.edit.add);
        if !is_top && let Some(key) = self.id.as_ref().or(self.variants.keys().next()) {
            return Err(key.make_error("a variant's form of a tool cannot have `id` or `variants`"));
        }
        if let (Some(parameter), Some(_)) = (parameters.first(), &self.schema) {
            return Err(parameter.name.make_error("a tool cannot have both `parameters` and `schema`"));
        }
        for (index, parameter) in parameters.iter().enumerate() {
            // Parameters may share a name if `when` selects between them.
            let is_duplicate = |other: &Arc<Parameter>| other.name == parameter.name && other.when.is_none();
            if parameters[..index].iter().any(is_duplicate) {
                return Err(parameter.name.make_error(format!("duplicate parameter `{}`", parameter.name)));
            }
        }
        self.variants.values().try_for_each(|form| form.check_shape(false))
    }
}

impl ResolvedTool {
    fn merge(&mut self, keys: &ToolFile) {
        // `id` and `variants` select the keys to merge, and `parameter_files` has become `parameters`.
        let ToolFile {
            name,
            description,
            when,
            parameters,
            schema,
            calls_mcp,
            native_type,
            id: _,
            variants: _,
            parameter_files: _,
        } = keys;
        if let Some(name) = name {
            self.name = Arc::from(&**name);
            self.name_text = Some(name.clone());
        }
        self.description = description.clone().or(self.description.take());
        self.when = when.clone().or(self.when.take());
        self.calls_mcp = calls_mcp.clone().or(self.calls_mcp.take());
        self.native_type = native_type.or(self.native_type);
        if let Some(parameters) = parameters {
            parameters.apply_unchecked(&mut self.parameters, |parameter| parameter.name.to_string());
            if parameters.replaces {
                self.schema = None;
            }
        }
        match (&mut self.schema, schema) {
            (Some(schema), Some(upper)) => schema.merge(upper),
            (None, Some(upper)) => {
                self.schema = Some(upper.clone());
                self.parameters.clear();
            }
            (_, None) => {}
        }
    }
}
