//! Renders tools.

use std::sync::Arc;

use serde::ser::{Serialize, SerializeMap, Serializer};
use serde_json::{Value as Json, json};

use super::memo::Step;
use super::{Query, Scope};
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
    name: Name,
    pub required: bool,
    pub instruction: Rendered,
    pub usage: Rendered,
    /// Without the instruction. `None` for plain text.
    pub schema: Option<Json>,
}

#[derive(Debug)]
enum Name {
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

    pub(crate) fn get_native_type(&self) -> Option<pack::NativeType> {
        self.form.as_ref()?.native_type
    }

    /// Returns the JSON Schema of its parameters.
    pub fn get_schema(&self) -> Arc<Json> {
        self.whole_schema.clone().unwrap_or_else(|| {
            let properties: Json = self.parameters.iter().map(|it| (it.get_name(), it.get_full_schema())).collect();
            let required: Json = self.parameters.iter().filter(|it| it.required).map(Parameter::get_name).collect();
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
            Name::Declared(spec) => &spec.name,
            Name::Property(name) => name,
        }
    }

    pub fn get_spec(&self) -> Option<&pack::Parameter> {
        if let Name::Declared(spec) = &self.name { Some(spec) } else { None }
    }

    pub fn get_type_name(&self) -> &str {
        self.schema.as_ref().map_or("string", |schema| schema["type"].as_str().unwrap_or("any"))
    }

    pub fn get_full_schema(&self) -> Json {
        let mut schema = self.schema.clone().unwrap_or_else(|| json!({"type": "string"}));
        if let Some(keys) = schema.as_object_mut().filter(|_| !self.instruction.text.is_empty()) {
            keys.insert("description".into(), self.instruction.text.as_str().into());
        }
        schema
    }

    fn from_property(name: &str, property: &Json, whole: &Json) -> Self {
        let mut schema = property.clone();
        let description = schema.as_object_mut().and_then(|keys| keys.shift_remove("description"));
        Self {
            name: Name::Property(name.to_owned()),
            required: whole["required"].as_array().is_some_and(|names| names.iter().any(|it| it == name)),
            instruction: description.as_ref().and_then(Json::as_str).unwrap_or_default().to_owned().into(),
            usage: Rendered::default(),
            schema: Some(schema),
        }
    }
}

impl Scope {
    /// Lists the forms of the enabled tools in order. Conditions are evaluated lazily.
    pub(crate) fn list_enabled_forms(self: &Arc<Self>) -> Result<impl Iterator<Item = Result<&Arc<ResolvedTool>>>> {
        let listed = self.get_variant()?.tools.iter();
        Ok(listed
            .filter_map(|form| self.is_query_true(Query::Enabled(form.tool)).map(|it| it.then_some(form)).transpose()))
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
            Step::Tool(tool),
            |tables| &mut tables.tools,
            || self.render_tool(self.get_form(tool)?).map(Arc::new),
        )
    }

    fn render_tool(self: &Arc<Self>, form: &Arc<ResolvedTool>) -> Result<Tool> {
        let render_text = |template: &Option<Template>| {
            template.as_ref().map(|it| self.render_template(it).map(Rendered::trim_blank_lines)).transpose()
        };
        let mut tool = Tool { name: form.name.clone(), form: Some(form.clone()), ..Tool::default() };
        tool.description = render_text(&form.description)?.unwrap_or_default();
        if let Some(schema) = &form.schema {
            let whole = self.render_schema(schema)?;
            if !whole.is_object() {
                let span = self.get_pack().tools.specs[form.tool].get_span();
                return Err(Error::new(Code::TemplateError, format!("the `schema` of `{}` must be a map", form.name))
                    .with_span(span));
            }
            let properties = whole["properties"].as_object().into_iter().flatten();
            tool.parameters =
                properties.map(|(name, property)| Parameter::from_property(name, property, &whole)).collect();
            tool.whole_schema = Some(Arc::new(whole));
        }
        for spec in &form.parameters {
            if tool.parameters.iter().all(|existing| existing.get_name() != &*spec.name)
                && self.evaluate_condition(spec.when.as_ref())?
            {
                tool.parameters.push(Parameter {
                    name: Name::Declared(spec.clone()),
                    required: spec.required,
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
