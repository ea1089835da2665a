//! Values that are derived from the model, the inputs and the variant.

use std::sync::Arc;

use minijinja::Value;

use super::memo::MemoKey;
use super::{BuildScope, ModelFact, NativeChoice};
use crate::Result;
use crate::pack::{Manifest, ToolId};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum RenderQuery {
    Define(usize),
    Native,
    /// Whether the tool at this index is enabled.
    Enabled(ToolId),
    AnyTool,
    /// `mcp_servers` with only the enabled tools.
    Servers,
}

impl BuildScope {
    pub(crate) fn get_query_value(self: &Arc<Self>, query: RenderQuery) -> Result<Value> {
        let get_value =
            || self.get_or_compute(MemoKey::Query(query), |tables| &mut tables.values, || self.evaluate_query(query));
        self.tracker.record_query(query, get_value)
    }

    pub(super) fn is_query_true(self: &Arc<Self>, query: RenderQuery) -> Result<bool> {
        self.get_query_value(query).map(|value| value.is_true())
    }

    /// Evaluates `query` without memoization, recording each of its dependencies.
    pub(crate) fn evaluate_query(self: &Arc<Self>, query: RenderQuery) -> Result<Value> {
        let manifest = &self.get_pack().manifest;
        match query {
            RenderQuery::Define(index) => self.evaluate_expression(&manifest.defines[index]),
            RenderQuery::Native => {
                let is_requested = self.read_input(Manifest::NATIVE_TOOLS)?.is_true();
                let is_supported = self.read_model_fact(ModelFact::NativeTools).is_true();
                Ok(NativeChoice::new(manifest, self.get_variant()?, is_requested, is_supported).is_native().into())
            }
            RenderQuery::Enabled(tool) => match &self.get_variant()?.forms[tool] {
                Some(form) => self.evaluate_condition(form.when.as_ref()).map(Value::from),
                None => Ok(false.into()),
            },
            RenderQuery::AnyTool => Ok(self.list_enabled_forms()?.next().transpose()?.is_some().into()),
            RenderQuery::Servers => self.filter_servers(),
        }
    }
}
