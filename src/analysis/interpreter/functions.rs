//! The meaning of each [`Function`].

use std::sync::Arc;

use minijinja::Value;
use minijinja::value::Serde;
use serde_json::json;

use super::loops::compute_attribute;
use super::{Evaluated, Interpreter, NoValue};
use crate::Tool;
use crate::analysis::{Function, LoopAttribute, Term, TermId};
use crate::pack::{Server, Servers};
use crate::render::{ToolParameter, parse_placeholder};

impl Interpreter<'_> {
    pub(super) fn apply_function(&mut self, function: Function, operands: &[TermId]) -> Evaluated<Value> {
        let test_term = |this: &mut Self, term| Ok(this.evaluate_term(term)?.is_true());
        let get_attribute = |values: &[Value], index: usize| values.get(index).cloned().ok_or(NoValue::Unknown);
        match function {
            Function::ItemLoop(attribute) => self.get_item_attribute(attribute, operands[0], operands[1]),
            Function::ListLoop(attribute) => self.get_list_attribute(attribute, operands[0], operands[1]),
            Function::Any => self.test_any_element(operands[0], &|this| test_term(this, operands[1])).map(Value::from),
            Function::Exists => self.test_any_items(&|this| test_term(this, operands[0])).map(Value::from),
            Function::Fails => self.test_failure(operands[0]).map(Value::from),
            Function::Carried(index, _) => get_attribute(&self.get_iteration(operands[0])?.carried, index),
            Function::State(index, _) => get_attribute(&self.run_fold(operands[0], true)?.values, index),
            Function::Final(index, _) => get_attribute(&self.run_fold(operands[0], false)?.values, index),
            Function::IsRunning => Ok(self.run_fold(operands[0], true)?.is_running.into()),
            Function::EnabledServers => self.filter_servers(operands[0], operands[1], operands[2]),
            Function::Placeholder => self.evaluate_term(operands[0]).map(parse_placeholder),
            Function::ParameterSchema => {
                let mut parameter = ToolParameter::new("", Some(json!(self.evaluate_term(operands[0])?)));
                parameter.instruction = self.evaluate_term(operands[1])?.to_string().into();
                Ok(Serde(parameter.get_full_schema()).into())
            }
            Function::ToolSchema => {
                let mut tool = Tool::default();
                for entry in json!(self.evaluate_term(operands[0])?).as_array().into_iter().flatten() {
                    let name = entry["name"].as_str().unwrap_or_default();
                    let mut parameter = ToolParameter::new(name, Some(entry["schema"].clone()));
                    parameter.required = entry["required"] == true;
                    tool.parameters.push(parameter);
                }
                Ok(Serde(tool.get_schema()).into())
            }
            Function::SchemaParameters => {
                let schema = json!(self.evaluate_term(operands[0])?);
                Ok(ToolParameter::list_properties(&schema).iter().map(ToolParameter::to_value).collect())
            }
            Function::Fold
            | Function::ToolDefinition
            | Function::ToolResult
            | Function::ToolResultText
            | Function::Opaque => Err(NoValue::Unknown),
        }
    }

    fn get_list_attribute(&mut self, attribute: LoopAttribute, list: TermId, index: TermId) -> Evaluated<Value> {
        let Term::List(elements) = &*self.context.arena.get_term(list) else { return Err(NoValue::Invalid) };
        let index = self.evaluate_term(index)?.as_usize().ok_or(NoValue::Invalid)?;
        let present_index = self.evaluate_present(&elements[..index])?.len();
        Ok(compute_attribute(attribute, &self.evaluate_present(elements)?, present_index))
    }

    fn filter_servers(&mut self, servers: TermId, tool_item: TermId, is_enabled: TermId) -> Evaluated<Value> {
        let arena = self.context.arena;
        let tools = arena.get_term(tool_item).list_operands()[0];
        let server_item = arena.get_term(tools).list_operands()[0];
        let servers: Arc<Servers> = self.evaluate_term(servers)?.downcast_object().ok_or(NoValue::Unknown)?;
        let mut filtered = Vec::new();
        for (server, iteration) in servers.0.iter().zip(self.list_iterations(server_item)?) {
            let mut kept = Server::clone(server);
            kept.tools.clear();
            self.run_iteration(server_item, iteration, |this| {
                for (tool, iteration) in server.tools.iter().zip(this.list_iterations(tool_item)?) {
                    if this.run_iteration(tool_item, iteration, |this| this.evaluate_term(is_enabled))?.is_true() {
                        kept.tools.push(tool.clone());
                    }
                }
                Ok(())
            })?;
            filtered.push(Arc::new(kept));
        }
        Ok(Value::from_object(Servers(filtered)))
    }
}
