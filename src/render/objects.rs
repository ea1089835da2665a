//! The template objects `model`, `provider` and `tools`. Attributes are evaluated on demand.

use std::fmt;
use std::sync::Arc;

use minijinja::value::{Enumerator, Object, Serde};
use minijinja::{ErrorKind, Value, context};

use super::context::wrap_lookup_error;
use super::{ModelFact, Query, Scope};
use crate::pack::{ResolvedTool, ToolId, make_attribute_error};
use crate::template::wrap_error;
use crate::{Code, Error, Result};

/// `model` or `provider`.
#[derive(Debug)]
pub(super) struct ModelAttributes(pub Arc<Scope>, pub &'static [(&'static str, ModelFact)]);

impl Object for ModelAttributes {
    fn get_value(self: &Arc<Self>, key: &Value) -> Option<Value> {
        self.1.iter().find(|(name, _)| key.as_str() == Some(name)).map(|(_, fact)| self.0.read_model_fact(*fact))
    }

    fn get_value_by_str(self: &Arc<Self>, key: &str) -> Option<Value> {
        let parent = if self.1[0].1 == ModelFact::Id { "model" } else { "provider" };
        let fact = self.1.iter().find(|(name, _)| *name == key).map(|(_, fact)| self.0.read_model_fact(*fact));
        fact.or_else(|| Some(make_attribute_error(parent, key, self.1.iter().map(|(name, _)| name))))
    }

    fn enumerate(self: &Arc<Self>) -> Enumerator {
        Enumerator::Values(self.1.iter().map(|(name, _)| Value::from(*name)).collect())
    }

    fn call_method(
        self: &Arc<Self>,
        _: &mut minijinja::State,
        method: &str,
        args: &[Value],
    ) -> Result<Value, minijinja::Error> {
        let ("at_least", [version]) = (method, args) else { return Err(ErrorKind::UnknownMethod.into()) };
        let version = version.as_str().map_or_else(|| version.to_string().parse(), str::parse);
        Ok(self.0.read_model_fact(ModelFact::AtLeast(
            version.map_err(|message| wrap_error(Error::new(Code::TemplateError, message)))?,
        )))
    }

    fn render(self: &Arc<Self>, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.0.read_model_fact(self.1[0].1))
    }
}

/// `tools`. It is a map, so that `"x" in tools` evaluates one condition, but iteration yields tools instead of names.
#[derive(Debug)]
pub(super) struct EnabledTools(pub Arc<Scope>);

impl EnabledTools {
    fn find_tool(&self, name: &str) -> Result<Option<Value>> {
        let tools = &self.0.get_pack().tools;
        if tools.find_indices(name).is_empty() {
            return Err(Error::from_unknown_name(Code::UnknownTool, "tool", name, tools.list_known_names()));
        }
        for &tool in tools.find_indices(name) {
            if self.0.is_query_true(Query::Enabled(tool))? {
                return Ok(Some(Value::from_object(EnabledTool(self.0.clone(), tool))));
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
        self.0.defer_error(name, self.find_tool(name))?
    }

    fn enumerate(self: &Arc<Self>) -> Enumerator {
        let make_view =
            |form: Result<&Arc<ResolvedTool>>| Ok(Value::from_object(EnabledTool(self.0.clone(), form?.tool)));
        let tools = self.0.list_enabled_forms().and_then(|forms| forms.map(make_view).collect());
        Enumerator::Values(self.0.defer_error("tools", tools).unwrap_or_default())
    }

    fn is_true(self: &Arc<Self>) -> bool {
        self.0.defer_error("tools", self.0.is_query_true(Query::AnyTool)).unwrap_or(false)
    }
}

/// One of `tools`, or the `tool` of `tool_definition`. It prints as its wire name.
#[derive(Debug)]
pub(super) struct EnabledTool(pub Arc<Scope>, pub ToolId);

impl EnabledTool {
    const ATTRIBUTES: &[&str] = &["id", "name", "description", "parameters", "schema"];

    fn get_attribute(&self, key: &str) -> Result<Option<Value>> {
        let Self(scope, tool) = self;
        Ok(Some(match key {
            "id" => scope.get_pack().tools.specs[*tool].id.clone().into(),
            "name" => scope.get_form(*tool)?.name.clone().into(),
            "description" => scope.get_tool(*tool)?.get_description().into(),
            "schema" => Serde(scope.get_tool(*tool)?.get_schema()).into(),
            "parameters" => Value::from_iter(scope.get_tool(*tool)?.parameters.iter().map(|parameter| {
                context! {
                    name => parameter.get_name(),
                    required => parameter.required,
                    instruction => parameter.instruction.text.as_str(),
                    usage => parameter.usage.text.as_str(),
                    type => parameter.get_type_name(),
                    schema => Value::from(Serde(parameter.get_full_schema())),
                }
            })),
            _ => return Ok(None),
        }))
    }
}

impl Object for EnabledTool {
    fn get_value(self: &Arc<Self>, key: &Value) -> Option<Value> {
        wrap_lookup_error(self.get_attribute(key.as_str()?))
    }

    fn get_value_by_str(self: &Arc<Self>, key: &str) -> Option<Value> {
        wrap_lookup_error(self.get_attribute(key)).or_else(|| Some(make_attribute_error("tool", key, Self::ATTRIBUTES)))
    }

    fn enumerate(self: &Arc<Self>) -> Enumerator {
        Enumerator::Str(Self::ATTRIBUTES)
    }

    fn render(self: &Arc<Self>, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.get_form(self.1).map_err(|_| fmt::Error)?.name)
    }
}
