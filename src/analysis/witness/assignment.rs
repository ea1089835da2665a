//! Concrete values for the model and the inputs, and the evaluation of terms under them.

use std::collections::BTreeMap;
use std::rc::Rc;
use std::sync::Arc;

use foldhash::HashMap;
use minijinja::Value;
use serde_json::Value as Json;

use crate::analysis::context::Context;
use crate::analysis::{Condition, ModelField, Term, TermId, Variable};
use crate::{Model, Target};

/// Why a term has no value.
#[derive(Clone)]
pub(super) enum NoValue {
    /// The operation that this term applies failed.
    Failed(TermId, Rc<minijinja::Error>),
    /// Only a real build can tell.
    Unknown,
}

#[derive(Clone)]
pub(super) struct InputValue {
    pub json: Json,
    pub value: Value,
    /// Whether the type of a part of it is a guess, because the pack declares none.
    pub is_guessed: bool,
}

pub(super) struct Assignment<'a> {
    context: &'a Context<'a>,
    target: Target,
    model: Option<Rc<Model>>,
    /// The inputs that do not have their default.
    inputs: BTreeMap<Arc<str>, InputValue>,
    items: HashMap<TermId, Value>,
    results: HashMap<TermId, Result<Value, NoValue>>,
}

impl<'a> Assignment<'a> {
    pub fn new(context: &'a Context<'a>, target: Target) -> Self {
        let model = context.resolve_model(&target);
        Self { context, target, model, inputs: BTreeMap::new(), items: HashMap::default(), results: HashMap::default() }
    }

    pub fn get_target(&self) -> &Target {
        &self.target
    }

    pub fn get_inputs(&self) -> &BTreeMap<Arc<str>, InputValue> {
        &self.inputs
    }

    pub fn set_model(&mut self, model: String, provider: Option<String>) {
        (self.target.model, self.target.provider) = (model, provider);
        self.model = self.context.resolve_model(&self.target);
        self.results.clear();
    }

    /// Sets an input, and returns whether its declaration accepts `json`.
    pub fn try_set_input(&mut self, name: &Arc<str>, json: Json, is_guessed: bool) -> bool {
        let value = self.context.find_input(name).and_then(|(_, input)| input.validate_value(json.clone()).ok());
        self.results.clear();
        value.map(|value| self.inputs.insert(name.clone(), InputValue { json, value, is_guessed })).is_some()
    }

    /// Calls `visit` with each combination of elements for the loop `items`, until it returns true.
    pub fn find_binding(&mut self, items: &[TermId], visit: &mut dyn FnMut(&mut Self) -> bool) -> bool {
        const MAX_ELEMENTS: usize = 6;
        let Some((&item, rest)) = items.split_first() else { return visit(self) };
        let list = self.context.arena.get_term(item).list_operands()[0];
        let elements = self.evaluate_term(list).ok().and_then(|list| list.try_iter().ok());
        let elements =
            Vec::from_iter(elements.into_iter().flatten().take(if rest.len() < 3 { MAX_ELEMENTS } else { 1 }));
        if elements.is_empty() {
            return self.find_binding(rest, visit);
        }
        let is_found = elements.into_iter().any(|element| {
            self.items.insert(item, element);
            self.results.clear();
            self.find_binding(rest, visit)
        });
        self.items.remove(&item);
        self.results.clear();
        is_found
    }

    /// Returns the integer that `variable` has.
    pub fn evaluate_variable(&mut self, variable: Variable) -> Result<i64, NoValue> {
        let arena = self.context.arena;
        if let Some((connective, left, right)) = arena.get_formula(variable) {
            return Ok(connective.evaluate(self.evaluate_condition(left)?, self.evaluate_condition(right)?).into());
        }
        let info = arena.get_variable_info(variable).ok_or(NoValue::Unknown)?;
        arena.encode_value(&info, &self.evaluate_term(info.term)?).ok_or(NoValue::Unknown)
    }

    fn evaluate_condition(&mut self, mut condition: Condition) -> Result<bool, NoValue> {
        while let Some(node) = self.context.arena.get_node(condition) {
            // A variable fails only where its guard is false, and then its value does not matter.
            condition = match self.evaluate_variable(node.variable) {
                Err(NoValue::Failed(..)) => node.edges[0].1,
                value => node.get_child(value?),
            };
        }
        Ok(condition.is_true())
    }

    pub fn evaluate_term(&mut self, term: TermId) -> Result<Value, NoValue> {
        if let Some(result) = self.results.get(&term) {
            return result.clone();
        }
        let result = self.compute_value(term);
        self.results.insert(term, result.clone());
        result
    }

    fn compute_value(&mut self, term: TermId) -> Result<Value, NoValue> {
        let arena = self.context.arena;
        match &*arena.get_term(term) {
            Term::Boolean(condition) => self.evaluate_condition(*condition).map(Value::from),
            Term::Input(name, _) => {
                let default = || self.context.find_input(name)?.1.default_value.clone();
                self.inputs.get(name).map(|input| input.value.clone()).or_else(default).ok_or(NoValue::Unknown)
            }
            Term::Model(field) => {
                self.model.as_ref().map(|model| get_model_field(model, *field)).ok_or(NoValue::Unknown)
            }
            Term::Item(..) => self.items.get(&term).cloned().ok_or(NoValue::Unknown),
            Term::Choice(entries) => self.evaluate_present(entries.iter().copied())?.pop().ok_or(NoValue::Unknown),
            Term::List(entries) => self.evaluate_present(entries.iter().copied()).map(Value::from),
            Term::Text(segments) => {
                let parts = self.evaluate_present(segments.iter().map(|segment| segment.get_key()))?;
                Ok(parts.iter().filter_map(Value::as_str).collect::<String>().into())
            }
            Term::Map(entries) => {
                let pairs =
                    entries.iter().map(|&(key, value)| Ok((self.evaluate_term(key)?, self.evaluate_term(value)?)));
                Ok(Value::from_pairs(pairs.collect::<Result<Vec<_>, _>>()?))
            }
            Term::Apply(operator, operands) => {
                let values =
                    operands.iter().map(|&operand| self.evaluate_term(operand)).collect::<Result<Vec<_>, _>>()?;
                arena
                    .operations
                    .apply_operator(operator, &values)
                    .map_err(|error| NoValue::Failed(term, Rc::new(error)))
            }
            Term::Undefined(..) => Ok(Value::UNDEFINED),
            _ => arena.get_constant(term).ok_or(NoValue::Unknown),
        }
    }

    fn evaluate_present(&mut self, entries: impl Iterator<Item = (Condition, TermId)>) -> Result<Vec<Value>, NoValue> {
        let mut values = Vec::new();
        for (condition, term) in entries {
            if self.evaluate_condition(condition)? {
                values.push(self.evaluate_term(term)?);
            }
        }
        Ok(values)
    }
}

fn get_model_field(model: &Model, field: ModelField) -> Value {
    match field {
        ModelField::Id => model.id.as_str().into(),
        ModelField::Name => model.name.as_str().into(),
        ModelField::Line => model.line.clone().into(),
        ModelField::VendorFamily => model.family.clone().into(),
        ModelField::Version => model.version.map(|version| version.to_string()).unwrap_or_default().into(),
        ModelField::FunctionCalling => model.provider.native_tools.into(),
        ModelField::Provider => model.provider.id.clone().into(),
    }
}
