//! Renders tools.

use std::sync::Arc;

use minijinja::Value;
use minijinja::value::Serde;
use serde::ser::{Serialize, SerializeMap, Serializer};
use serde_json::{Value as Json, json};

use super::memo::MemoKey;
use super::{BuildScope, RenderQuery};
use crate::pack::{self, Data, ResolvedTool, ToolId};
use crate::template::{Rendered, Template};
use crate::{Code, Error, Result};

/// An enabled tool of the pack or of an MCP server.
#[derive(Debug, Default)]
pub struct Tool {
    pub(crate) name: Arc<str>,
    pub(crate) description: Rendered,
    /// Empty for an MCP tool.
    pub(crate) parameters: Vec<Parameter>,
    pub(crate) whole_schema: Option<Arc<Json>>,
    /// `None` for an MCP tool.
    pub(crate) form: Option<Arc<ResolvedTool>>,
    /// For an MCP tool: its server, and its name there.
    pub(crate) mcp: Option<(Arc<str>, String)>,
}

#[derive(Debug)]
pub(crate) struct Parameter {
    name: ParameterName,
    pub required: bool,
    pub instruction: Rendered,
    pub usage: Rendered,
    /// Whether its XML value keeps surrounding whitespace.
    pub is_verbatim: bool,
    /// Without the instruction. `None` for plain text.
    pub schema: Option<Json>,
}

#[derive(Debug)]
enum ParameterName {
    Declared(Arc<pack::Parameter>),
    /// A property of the tool's whole schema.
    Property(String),
}

impl Tool {
    /// Returns the name that the model calls. For an MCP tool it includes the server, and is valid for every provider.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Returns the description.
    pub fn get_description(&self) -> &str {
        &self.description.text
    }

    /// Returns the name of its MCP server, if it has one.
    pub fn get_server(&self) -> Option<&str> {
        self.mcp.as_ref().map(|(server, _)| &**server)
    }

    /// Sets the schema of the whole tool, and makes its properties the parameters.
    pub(crate) fn set_whole_schema(&mut self, schema: Json) {
        self.parameters = Parameter::list_properties(&schema);
        self.whole_schema = Some(Arc::new(schema));
    }

    pub(crate) fn get_native_type(&self) -> Option<pack::NativeType> {
        self.form.as_ref()?.native_type
    }

    /// Returns the JSON Schema of its parameters.
    pub fn get_schema(&self) -> Arc<Json> {
        self.whole_schema.clone().unwrap_or_else(|| {
            let properties: Json =
                self.parameters.iter().map(|parameter| (parameter.get_name(), parameter.get_full_schema())).collect();
            let required: Json =
                self.parameters.iter().filter(|parameter| parameter.required).map(Parameter::get_name).collect();
            Arc::new(Json::from_iter([("type", "object".into()), ("properties", properties), ("required", required)]))
        })
    }
}

impl Serialize for Tool {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut map = serializer.serialize_map(None)?;
        map.serialize_entry("name", self.name())?;
        map.serialize_entry("description", self.get_description())?;
        map.serialize_entry("parameters", &self.get_schema())?;
        if let Some(server) = self.get_server() {
            map.serialize_entry("server", server)?;
        }
        map.end()
    }
}

impl Parameter {
    pub fn get_name(&self) -> &str {
        match &self.name {
            ParameterName::Declared(spec) => &spec.name,
            ParameterName::Property(name) => name,
        }
    }

    pub fn get_spec(&self) -> Option<&pack::Parameter> {
        if let ParameterName::Declared(spec) = &self.name { Some(spec) } else { None }
    }

    pub fn get_type_name(&self) -> &str {
        self.schema.as_ref().map_or("string", |schema| schema["type"].as_str().unwrap_or("any"))
    }

    pub fn get_full_schema(&self) -> Json {
        let mut schema = self.schema.clone().unwrap_or_else(|| json!({"type": "string"}));
        if let Some(keys) = schema.as_object_mut()
            && !self.instruction.text.is_empty()
        {
            keys.insert("description".into(), self.instruction.text.as_str().into());
        }
        schema
    }

    /// Returns what templates see as an element of `tool.parameters`.
    pub fn to_value(&self) -> Value {
        Value::from_pairs([
            ("name", Value::from(self.get_name())),
            ("required", self.required.into()),
            ("instruction", self.instruction.text.as_str().into()),
            ("usage", self.usage.text.as_str().into()),
            ("type", self.get_type_name().into()),
            ("schema", Serde(self.get_full_schema()).into()),
        ])
    }

    /// Lists the properties of the schema of a whole tool.
    pub fn list_properties(schema: &Json) -> Vec<Self> {
        let properties = schema["properties"].as_object().into_iter().flatten();
        properties.map(|(name, property)| Self::from_property(name, property, schema)).collect()
    }

    /// Creates an optional parameter without a description.
    pub fn new(name: &str, schema: Option<Json>) -> Self {
        Self {
            name: ParameterName::Property(name.to_owned()),
            required: false,
            instruction: Rendered::default(),
            usage: Rendered::default(),
            is_verbatim: false,
            schema,
        }
    }

    fn from_property(name: &str, property: &Json, whole: &Json) -> Self {
        let mut schema = property.clone();
        let description = schema.as_object_mut().and_then(|keys| keys.shift_remove("description"));
        Self {
            required: whole["required"].as_array().is_some_and(|names| names.iter().any(|other| other == name)),
            instruction: description.as_ref().and_then(Json::as_str).unwrap_or_default().to_owned().into(),
            ..Self::new(name, Some(schema))
        }
    }
}

/// Fails unless `schema`, which is that of the whole tool `form`, is a map.
pub(crate) fn check_whole_schema(pack: &pack::PackContents, form: &ResolvedTool, schema: &Data) -> Result<()> {
    if let Data::Map(_) = schema {
        return Ok(());
    }
    let error = Error::new(Code::TemplateError, format!("the `schema` of `{}` must be a map", form.name));
    Err(error.with_span(pack.tools.specs[form.tool].get_span()))
}

impl BuildScope {
    /// Lists the forms of the enabled tools in order. Conditions are evaluated lazily.
    pub(crate) fn list_enabled_forms(self: &Arc<Self>) -> Result<impl Iterator<Item = Result<&Arc<ResolvedTool>>>> {
        let listed = self.get_variant()?.tools.iter();
        Ok(listed.filter_map(|form| {
            self.is_query_true(RenderQuery::Enabled(form.tool)).map(|is_enabled| is_enabled.then_some(form)).transpose()
        }))
    }

    pub(crate) fn get_form(&self, tool: ToolId) -> Result<&Arc<ResolvedTool>> {
        let form = self.get_variant()?.forms[tool].as_ref();
        form.ok_or_else(|| {
            Error::new(
                Code::TemplateError,
                format!("this variant has no tool {}", self.get_pack().tools.specs[tool].id),
            )
        })
    }

    pub(crate) fn get_tool(self: &Arc<Self>, tool: ToolId) -> Result<Arc<Tool>> {
        self.get_or_compute(
            MemoKey::Tool(tool),
            |tables| &mut tables.tools,
            || self.render_tool(self.get_form(tool)?).map(Arc::new),
        )
    }

    fn render_tool(self: &Arc<Self>, form: &Arc<ResolvedTool>) -> Result<Tool> {
        let render_text = |template: &Option<Template>| {
            template.as_ref().map(|template| self.render_template(template).map(Rendered::trim_blank_lines)).transpose()
        };
        let mut tool = Tool { name: form.name.clone(), form: Some(form.clone()), ..Tool::default() };
        tool.description = render_text(&form.description)?.unwrap_or_default();
        if let Some(schema) = &form.schema {
            check_whole_schema(self.get_pack(), form, schema)?;
            tool.set_whole_schema(self.render_schema(schema)?);
        }
        for spec in &form.parameters {
            if tool.parameters.iter().all(|existing| existing.get_name() != &*spec.name)
                && self.evaluate_condition(spec.when.as_ref())?
            {
                tool.parameters.push(Parameter {
                    name: ParameterName::Declared(spec.clone()),
                    required: spec.required,
                    is_verbatim: spec.verbatim,
                    instruction: render_text(&spec.instruction)?.unwrap_or_default(),
                    usage: render_text(&spec.usage)?.unwrap_or_default(),
                    schema: spec.build_schema(|schema| self.render_schema(schema))?,
                });
            }
        }
        Ok(tool)
    }

    /// Converts `schema` to JSON. Its descriptions are rendered as templates.
    pub(super) fn render_schema(self: &Arc<Self>, schema: &Data) -> Result<Json> {
        match schema {
            Data::List(items) => items.iter().map(|item| self.render_schema(item)).collect(),
            Data::Map(keys) => Result::from_iter(keys.iter().map(|(key, value)| match (&**key, value) {
                ("description", Data::Text(template)) => {
                    Ok(("description", self.render_template(template)?.trim_blank_lines().text.into()))
                }
                (key, value) => Ok((key, self.render_schema(value)?)),
            })),
            scalar => Ok(scalar.to_json()),
        }
    }
}
