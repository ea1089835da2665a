//! Values that are derived from the model, the inputs and the variant.

use std::sync::Arc;

use minijinja::Value;

use super::memo::Step;
use super::{ModelFact, Scope};
use crate::Result;
use crate::pack::{Manifest, ToolId};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Query {
    Define(usize),
    Native,
    /// Whether the tool at this index is enabled.
    Enabled(ToolId),
    AnyTool,
    /// `mcp_servers` with only the enabled tools.
    Servers,
}

impl Scope {
    pub(crate) fn get_query_value(self: &Arc<Self>, query: Query) -> Result<Value> {
        let get_value =
            || self.get_or_compute(Step::Query(query), |tables| &mut tables.values, || self.evaluate_query(query));
        self.tracker.record_query(query, get_value)
    }

    pub(super) fn is_query_true(self: &Arc<Self>, query: Query) -> Result<bool> {
        self.get_query_value(query).map(|value| value.is_true())
    }

    /// Evaluates `query` without memoization, recording each of its dependencies.
    pub(crate) fn evaluate_query(self: &Arc<Self>, query: Query) -> Result<Value> {
        let manifest = &self.get_pack().manifest;
        match query {
            Query::Define(index) => self.evaluate_expression(&manifest.defines[index]),
            Query::Native => {
                let allows_native = self.get_variant()?.allows_native();
                let is_requested =
                    manifest.native_only || self.read_input(Manifest::NATIVE_TOOLS)?.is_true() && allows_native;
                Ok((is_requested && self.read_model_fact(ModelFact::NativeTools).is_true()).into())
            }
            Query::Enabled(tool) => match &self.get_variant()?.forms[tool] {
                Some(form) => self.evaluate_condition(form.when.as_ref()).map(Value::from),
                None => Ok(false.into()),
            },
            Query::AnyTool => Ok(self.list_enabled_forms()?.next().transpose()?.is_some().into()),
            Query::Servers => self.filter_servers(),
        }
    }
}
