//! The meaning of terms and conditions: their values for one model and one set of inputs.
//!
//! The search for witnesses uses it, and a property test requires it to agree with real builds.

mod functions;
mod loops;
mod output;

use std::collections::BTreeMap;
use std::rc::Rc;
use std::sync::Arc;

use foldhash::HashMap;
use minijinja::Value;

use super::{Condition, Context, Guarded, ModelField, Term, TermId, Variable};
use crate::{Api, Model, Target};
use loops::Iteration;
#[cfg(test)]
pub(super) use output::{OutputPart, join_parts};

/// The steps that may be taken for one model and one set of inputs. After that, every value is unknown.
const MAX_STEPS: usize = 200_000;
/// The cost of generating and setting an input, in steps.
const INPUT_COST: usize = 10;

/// Why a term has no value.
#[derive(Debug, Clone)]
pub(super) enum NoValue {
    /// The operation that this term applies failed.
    Failed(TermId, Rc<minijinja::Error>),
    /// It follows from another error, or is evaluated off the path on which a build computes it.
    Invalid,
    /// It depends on this loop item, which has no current element.
    Unbound(TermId),
    /// Only a real build can tell.
    Unknown,
}

pub(super) type Evaluated<T> = Result<T, NoValue>;

impl NoValue {
    pub fn is_failure(&self) -> bool {
        matches!(self, Self::Failed(..) | Self::Invalid)
    }
}

#[derive(Default)]
struct Results {
    terms: HashMap<TermId, Evaluated<Value>>,
    variables: HashMap<Variable, Evaluated<i64>>,
}

pub(super) struct Interpreter<'a> {
    context: &'a Context<'a>,
    model: Option<Rc<Model>>,
    /// The inputs that are set.
    inputs: BTreeMap<Arc<str>, Value>,
    /// By item: the current iteration of its loop.
    iterations: HashMap<TermId, Iteration>,
    /// The results that depend on no loop item, and those that do.
    results: Results,
    iteration_results: Results,
    step_count: usize,
}

impl<'a> Interpreter<'a> {
    pub fn new(context: &'a Context<'a>, target: &Target) -> Self {
        Self {
            context,
            model: context.resolve_model(target),
            inputs: BTreeMap::new(),
            iterations: HashMap::default(),
            results: Results::default(),
            iteration_results: Results::default(),
            step_count: 0,
        }
    }

    pub fn set_model(&mut self, target: &Target) {
        self.model = self.context.resolve_model(target);
        self.discard_results();
    }

    pub fn set_input(&mut self, name: Arc<str>, value: Value) {
        self.context.search_step_count.update(|count| count + INPUT_COST);
        self.inputs.insert(name, value);
        self.discard_results();
    }

    /// Gives a value to a term that is a parameter of the program, such as the result of a tool.
    #[cfg(test)]
    pub fn set_parameter(&mut self, term: TermId, value: Value) {
        self.results.terms.retain(|_, result| !matches!(result, Err(NoValue::Unknown)));
        self.results.variables.clear();
        self.results.terms.insert(term, Ok(value));
    }

    fn discard_results(&mut self) {
        self.results = Results::default();
        self.iteration_results = Results::default();
        self.step_count = 0;
    }

    fn consume_steps(&mut self, cost: usize) -> Evaluated<()> {
        self.step_count += cost;
        self.context.search_step_count.update(|count| count + cost);
        if self.step_count > MAX_STEPS { Err(NoValue::Unknown) } else { Ok(()) }
    }

    fn select_results(&mut self, loop_depth: u32) -> &mut Results {
        if loop_depth == 0 { &mut self.results } else { &mut self.iteration_results }
    }

    pub fn evaluate_condition(&mut self, mut condition: Condition) -> Evaluated<bool> {
        while let Some(node) = self.context.arena.get_node(condition) {
            condition = match self.evaluate_variable(node.variable) {
                // Either the build fails, or the guard of the variable is false and its value does not matter.
                Err(cause) if cause.is_failure() => node.get_child(0),
                value => node.get_child(value?),
            };
        }
        Ok(condition.is_true())
    }

    /// Returns the integer that `variable` has.
    pub fn evaluate_variable(&mut self, variable: Variable) -> Evaluated<i64> {
        let loop_depth = self.context.arena.get_variable_loop_depth(variable);
        if let Some(result) = self.select_results(loop_depth).variables.get(&variable) {
            return result.clone();
        }
        let result = self.compute_variable(variable);
        self.select_results(loop_depth).variables.insert(variable, result.clone());
        result
    }

    fn compute_variable(&mut self, variable: Variable) -> Evaluated<i64> {
        let arena = self.context.arena;
        if let Some((connective, left, right)) = arena.get_formula(variable) {
            return Ok(connective.evaluate(self.evaluate_condition(left)?, self.evaluate_condition(right)?).into());
        }
        let info = arena.get_variable_info(variable).ok_or(NoValue::Unknown)?;
        arena.encode_value(&info, &self.evaluate_term(info.term)?).ok_or(NoValue::Invalid)
    }

    pub fn evaluate_term(&mut self, term: TermId) -> Evaluated<Value> {
        let loop_depth = self.context.arena.get_properties(term).loop_depth;
        if let Some(result) = self.select_results(loop_depth).terms.get(&term) {
            return result.clone();
        }
        self.consume_steps(1)?;
        let result = self.compute_term(term);
        self.select_results(loop_depth).terms.insert(term, result.clone());
        result
    }

    fn compute_term(&mut self, term: TermId) -> Evaluated<Value> {
        let arena = self.context.arena;
        match &*arena.get_term(term) {
            Term::Literal(text) => Ok(text.clone().into()),
            Term::Constant(constant) => Ok(constant.value.clone()),
            Term::Boolean(condition) => self.evaluate_condition(*condition).map(Value::from),
            Term::Input(input) => {
                let get_default = || self.context.find_input(&input.name)?.default_value.clone();
                self.inputs.get(&input.name).cloned().or_else(get_default).ok_or(NoValue::Invalid)
            }
            Term::Model(field) => {
                self.model.as_ref().map(|model| get_model_field(model, *field)).ok_or(NoValue::Unknown)
            }
            Term::Item(..) => self.get_iteration(term).map(|iteration| iteration.get_element()),
            Term::Choice(alternatives) => {
                for &(condition, value) in alternatives {
                    if self.evaluate_condition(condition)? {
                        return self.evaluate_term(value);
                    }
                }
                Err(NoValue::Invalid)
            }
            Term::List(elements) => self.evaluate_present(elements).map(Value::from),
            Term::Map(entries) => {
                let mut pairs = Vec::new();
                for &(key, value) in entries {
                    pairs.push((self.evaluate_term(key)?, self.evaluate_term(value)?));
                }
                Ok(Value::from_pairs(pairs))
            }
            Term::Text(segments) => Ok(output::join_parts(arena, &self.list_parts(segments)?).into()),
            Term::Apply(operator, operands) => {
                let values = self.evaluate_all(operands)?;
                let result = arena.operations.apply_operator(operator, &values);
                result.map_err(|error| NoValue::Failed(term, Rc::new(error)))
            }
            Term::Derived(function, operands) => self.apply_function(*function, operands),
            Term::Undefined(..) => Ok(Value::UNDEFINED),
            Term::Invalid | Term::Unbound => Err(NoValue::Invalid),
            Term::Marker(..) | Term::Object(_) => Err(NoValue::Unknown),
        }
    }

    fn evaluate_all(&mut self, terms: &[TermId]) -> Evaluated<Vec<Value>> {
        terms.iter().map(|&term| self.evaluate_term(term)).collect()
    }

    fn evaluate_present(&mut self, elements: &[Guarded]) -> Evaluated<Vec<Value>> {
        self.consume_steps(elements.len())?;
        let mut values = Vec::new();
        for &(condition, term) in elements {
            if self.evaluate_condition(condition)? {
                values.push(self.evaluate_term(term)?);
            }
        }
        Ok(values)
    }

    /// Returns whether evaluating `term` fails.
    pub fn test_failure(&mut self, term: TermId) -> Evaluated<bool> {
        match self.evaluate_term(term) {
            Ok(_) => Ok(false),
            Err(cause) if cause.is_failure() => Ok(true),
            Err(cause) => Err(cause),
        }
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
        ModelField::UsesResponses => (model.api == Api::OpenaiResponses).into(),
    }
}
