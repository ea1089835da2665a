//! Repeats the search for values that satisfy a goal, until the caller accepts them.

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use serde_json::Value as Json;

use super::assignment::Assignment;
use super::dependencies::{Dependencies, WitnessRoot};
use super::search::Search;
use super::shape::Shapes;
use super::{Sampler, Witness};
use crate::Target;
use crate::analysis::context::Context;
use crate::analysis::interpreter::Interpreter;
use crate::analysis::{Condition, TermId, Variable};

/// How many more attempts a probe gets to satisfy its condition for the first time.
const MAX_PROBE_RETRIES: usize = 8;

/// What to search for.
#[derive(Clone)]
pub(crate) struct Goal {
    pub condition: Condition,
    pub prompt: Arc<str>,
    /// The target to start from. Only its model and provider change.
    pub target: Target,
    /// The inputs without a default that the build reads.
    pub required_inputs: Vec<Arc<str>>,
    /// Values to start from, in place of the defaults.
    pub initial_inputs: Vec<(Arc<str>, Json)>,
    /// Terms whose inputs are varied from the second attempt on.
    pub varied_terms: Vec<TermId>,
    /// A term whose failure is reported. Its inputs are varied too, but keep the keys that templates read.
    pub probe: Option<TermId>,
    pub attempt_count: usize,
}

/// Values that satisfy a goal's condition, as far as that can be told without a build.
pub(crate) struct Candidate {
    pub witness: Witness,
    /// Whether the type of a part of an input is a guess.
    pub is_guessed: bool,
    /// The outcome of the probe's own operation; `None` if only a build can tell.
    pub probe_result: Option<Result<(), Rc<minijinja::Error>>>,
}

#[derive(Default)]
pub(crate) struct Solver {
    pub(super) shapes: RefCell<Shapes>,
    dependencies: RefCell<HashMap<Variable, Rc<Dependencies>>>,
}

impl Solver {
    /// Returns the first result of `accept` for a candidate.
    pub fn find_witness<T>(
        &self,
        context: &Context,
        goal: &Goal,
        mut accept: impl FnMut(&Candidate) -> Option<T>,
    ) -> Option<T> {
        if goal.condition.is_false() {
            return None;
        }
        let varied = Dependencies::from_terms(context.arena, goal.varied_terms.iter().copied().chain(goal.probe));
        // A real model is the most readable, and avoids paths that no id follows, such as a version without a line.
        let target = self.find_example(context, goal).unwrap_or_else(|| goal.target.clone());
        let mut sampler = Sampler::new();
        let mut rejected = Vec::new();
        // The defaults are the likeliest values to fail a probe, so it keeps them until the condition is satisfied.
        let max_retries = if goal.probe.is_some() { MAX_PROBE_RETRIES } else { 0 };
        let mut retry_count = 0;
        for attempt in 0..goal.attempt_count + max_retries {
            let keeps_defaults = rejected.is_empty() && attempt <= max_retries;
            if keeps_defaults {
                retry_count = attempt;
            } else if attempt - retry_count == goal.attempt_count {
                break;
            }
            sampler.attempt = attempt;
            let search = Search::new(self, context, goal, &mut sampler, target.clone());
            if let Some(candidate) = search.run_attempt(&varied, keeps_defaults)
                && !rejected.contains(&candidate.witness)
            {
                if let Some(result) = accept(&candidate) {
                    return Some(result);
                }
                rejected.push(candidate.witness);
            }
            // A condition that no attempt so far has satisfied is probably unsatisfiable.
            if rejected.is_empty() && attempt >= max_retries + goal.attempt_count / 2 {
                break;
            }
        }
        None
    }

    /// Returns the goal's target with the first example model for which some inputs satisfy the condition.
    fn find_example(&self, context: &Context, goal: &Goal) -> Option<Target> {
        let ids = context.get_contents().models.list_examples().map(|(id, _)| id.to_string());
        let examples = ids.map(|model| Target { model, provider: None, ..goal.target.clone() });
        [goal.target.clone()]
            .into_iter()
            .chain(examples)
            .find(|target| self.accepts_model(context, goal.condition, target))
    }

    /// Returns whether some inputs satisfy `condition` for the model of `target`.
    pub fn accepts_model(&self, context: &Context, condition: Condition, target: &Target) -> bool {
        let mut interpreter = Interpreter::new(context, target);
        let mut pending = vec![condition];
        let mut visited = HashSet::default();
        while let Some(condition) = pending.pop() {
            if condition.is_true() {
                return true;
            }
            let Some(node) = context.arena.get_node(condition).filter(|_| visited.insert(condition)) else { continue };
            let is_model_test = self.get_dependencies(context, node.variable).roots.iter().eq([&WitnessRoot::Model]);
            match is_model_test.then(|| interpreter.evaluate_variable(node.variable)) {
                Some(Ok(value)) => pending.push(node.get_child(value)),
                _ => pending.extend(node.list_children()),
            }
        }
        false
    }

    /// Returns the text of `term` under the goal's initial inputs, repeated for each item of the loops around it.
    pub fn evaluate_text(&self, context: &Context, goal: &Goal, term: TermId) -> String {
        let mut assignment = Assignment::new(context, goal.target.clone());
        for (name, json) in &goal.initial_inputs {
            assignment.try_set_input(name, json.clone(), false);
        }
        let items = Vec::from_iter(Dependencies::from_terms(context.arena, [term]).items);
        let mut text = String::new();
        assignment.interpreter.find_binding(&items, &mut |interpreter| {
            text.extend(interpreter.evaluate_term(term).map(|value| value.to_string()));
            false
        });
        text
    }

    /// Returns whether `variable` depends on the input called `name`.
    pub fn reads_input(&self, context: &Context, variable: Variable, name: &str) -> bool {
        self.get_dependencies(context, variable).roots.contains(&WitnessRoot::Input(name.into()))
    }

    /// Returns whether `term` depends on the input called `name`.
    pub fn contains_input(&self, context: &Context, term: TermId, name: &str) -> bool {
        Dependencies::from_terms(context.arena, [term]).roots.contains(&WitnessRoot::Input(name.into()))
    }

    pub(super) fn get_dependencies(&self, context: &Context, variable: Variable) -> Rc<Dependencies> {
        let collect = || {
            let mut dependencies = Dependencies::default();
            dependencies.add_variable(context.arena, variable);
            Rc::new(dependencies)
        };
        self.dependencies.borrow_mut().entry(variable).or_insert_with(collect).clone()
    }
}
