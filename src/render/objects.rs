//! The template objects `model`, `provider` and `tools`. Attributes are evaluated on demand.

use std::fmt;
use std::sync::Arc;

use minijinja::value::{Enumerator, Object, Serde};
use minijinja::{ErrorKind, Value};

use super::context::wrap_lookup_error;
use super::{BuildScope, ModelFact, ModelObject, RenderQuery, ToolParameter};
use crate::pack::{ResolvedTool, ToolId};
use crate::template::{make_strict_lookup_failure, wrap_error};
use crate::{Code, Error, Result};

pub(crate) const TOOL_ATTRIBUTES: &[&str] = &["id", "name", "description", "parameters", "schema"];

/// `model` or `provider`.
#[derive(Debug)]
pub(super) struct ModelAttributes {
    pub scope: Arc<BuildScope>,
    pub object: ModelObject,
}

impl Object for ModelAttributes {
    fn get_value(self: &Arc<Self>, key: &Value) -> Option<Value> {
        self.object.find_fact(key.as_str()?).map(|fact| self.scope.read_model_fact(fact))
    }

    fn get_value_by_str(self: &Arc<Self>, key: &str) -> Option<Value> {
        Some(match self.object.find_fact(key) {
            Some(fact) => self.scope.read_model_fact(fact),
            None => make_attribute_failure(self.object.get_name(), key, &self.object.list_attribute_names()),
        })
    }

    fn enumerate(self: &Arc<Self>) -> Enumerator {
        Enumerator::Values(self.object.list_attribute_names().map(Value::from).into())
    }

    fn call_method(
        self: &Arc<Self>,
        _: &mut minijinja::State,
        method: &str,
        args: &[Value],
    ) -> Result<Value, minijinja::Error> {
        let ("at_least", [version]) = (method, args) else { return Err(ErrorKind::UnknownMethod.into()) };
        Ok(self.scope.read_model_fact(ModelFact::from_minimum_version(version).map_err(wrap_error)?))
    }

    fn render(self: &Arc<Self>, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.scope.read_model_fact(self.object.get_printed_fact()))
    }
}

/// Creates the error for the attribute `key`, which the object `parent` does not have. No guard accepts it.
pub(crate) fn make_unknown_attribute_error(parent: &str, key: &str, known: &[&str]) -> Error {
    Error::new(Code::TemplateError, format!("`{parent}.{key}` is undefined")).with_suggestion(key, known)
}

fn make_attribute_failure(parent: &str, key: &str, known: &[&str]) -> Value {
    make_strict_lookup_failure(key, make_unknown_attribute_error(parent, key, known))
}

/// `tools`. It is a map, so that `"x" in tools` evaluates one condition, but iteration yields tools instead of names.
#[derive(Debug)]
pub(super) struct EnabledTools {
    pub scope: Arc<BuildScope>,
}

impl EnabledTools {
    fn find_tool(&self, name: &str) -> Result<Option<Value>> {
        let tools = &self.scope.get_pack().tools;
        if tools.find_indices(name).is_empty() {
            return Err(Error::from_unknown_name(Code::UnknownTool, "tool", name, tools.list_known_names()));
        }
        for &tool in tools.find_indices(name) {
            if self.scope.is_query_true(RenderQuery::Enabled(tool))? {
                return Ok(Some(Value::from_object(EnabledTool { scope: self.scope.clone(), tool })));
            }
        }
        Ok(None)
    }
}

impl Object for EnabledTools {
    fn get_value(self: &Arc<Self>, key: &Value) -> Option<Value> {
        if key.downcast_object_ref::<EnabledTool>().is_some() {
            return Some(key.clone());
        }
        let name = key.as_str()?;
        self.scope.defer_error(name, self.find_tool(name))?
    }

    fn enumerate(self: &Arc<Self>) -> Enumerator {
        let make_view = |form: Result<&Arc<ResolvedTool>>| {
            Ok(Value::from_object(EnabledTool { scope: self.scope.clone(), tool: form?.tool }))
        };
        let tools = self.scope.list_enabled_forms().and_then(|forms| forms.map(make_view).collect());
        Enumerator::Values(self.scope.defer_error("tools", tools).unwrap_or_default())
    }

    fn is_true(self: &Arc<Self>) -> bool {
        self.scope.defer_error("tools", self.scope.is_query_true(RenderQuery::AnyTool)).unwrap_or(false)
    }
}

/// One of `tools`, or the `tool` of `tool_definition`. It prints as its wire name.
#[derive(Debug)]
pub(super) struct EnabledTool {
    pub scope: Arc<BuildScope>,
    pub tool: ToolId,
}

impl EnabledTool {
    fn get_attribute(&self, key: &str) -> Result<Option<Value>> {
        let Self { scope, tool } = self;
        Ok(Some(match key {
            "id" => scope.get_pack().tools.specs[*tool].id.clone().into(),
            "name" => scope.get_form(*tool)?.name.clone().into(),
            "description" => scope.get_tool(*tool)?.get_description().into(),
            "schema" => Serde(scope.get_tool(*tool)?.get_schema()).into(),
            "parameters" => scope.get_tool(*tool)?.parameters.iter().map(ToolParameter::to_value).collect(),
            _ => return Ok(None),
        }))
    }
}

impl Object for EnabledTool {
    fn get_value(self: &Arc<Self>, key: &Value) -> Option<Value> {
        wrap_lookup_error(self.get_attribute(key.as_str()?))
    }

    fn get_value_by_str(self: &Arc<Self>, key: &str) -> Option<Value> {
        wrap_lookup_error(self.get_attribute(key))
            .or_else(|| Some(make_attribute_failure("tool", key, TOOL_ATTRIBUTES)))
    }

    fn enumerate(self: &Arc<Self>) -> Enumerator {
        Enumerator::Str(TOOL_ATTRIBUTES)
    }

    fn render(self: &Arc<Self>, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.scope.get_form(self.tool).map_err(|_| fmt::Error)?.name)
    }
}
