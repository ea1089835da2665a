//! The search for witnesses: choose a path through the condition, then generate values that follow it.

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;

use foldhash::HashMap;
use indexmap::{IndexMap, IndexSet};
use serde_json::Value as Json;

use super::assignment::{Assignment, InputValue, NoValue};
use super::constraint::Constraint;
use super::dependencies::{Dependencies, Root};
use super::inputs::Generator;
use super::models::list_model_candidates;
use super::shape::Shapes;
use super::{Sampler, Witness};
use crate::Target;
use crate::analysis::context::Context;
use crate::analysis::{Condition, TermId, Variable};
use crate::pack::Kind;

/// How many values are generated for one input before the path is abandoned.
const MAX_TRIES: usize = 24;
/// How many more attempts a probe gets to satisfy its condition for the first time.
const MAX_PROBE_RETRIES: usize = 8;
const MAX_CONSTRAINTS: usize = 5000;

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
    shapes: RefCell<Shapes>,
    dependencies: RefCell<HashMap<Variable, Rc<Dependencies>>>,
}

struct Search<'a> {
    solver: &'a Solver,
    context: &'a Context<'a>,
    goal: &'a Goal,
    sampler: Sampler,
    assignment: Assignment<'a>,
    constraints: Vec<Constraint>,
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
        let mut varied = Dependencies::default();
        goal.varied_terms.iter().chain(&goal.probe).for_each(|&term| varied.add_term(context.arena, term));
        // A real model is the most readable, and avoids paths that no id follows, such as a version without a line.
        let target = self.find_example(context, goal).unwrap_or_else(|| goal.target.clone());
        let (mut sampler, mut seen) = (Sampler::new(), Vec::new());
        // The defaults are the likeliest values to fail a probe, so it keeps them until the condition is satisfied.
        let (max_retries, mut retry_count) = (if goal.probe.is_some() { MAX_PROBE_RETRIES } else { 0 }, 0);
        for attempt in 0..goal.attempt_count + max_retries {
            let keeps_defaults = seen.is_empty() && attempt <= max_retries;
            if keeps_defaults {
                retry_count = attempt;
            } else if attempt - retry_count == goal.attempt_count {
                break;
            }
            sampler.attempt = attempt;
            let assignment = Assignment::new(context, target.clone());
            let mut search = Search { solver: self, context, goal, sampler, assignment, constraints: Vec::new() };
            if let Some(candidate) =
                search.run_attempt(&varied, keeps_defaults).filter(|it| !seen.contains(&it.witness))
            {
                if let Some(result) = accept(&candidate) {
                    return Some(result);
                }
                seen.push(candidate.witness);
            }
            sampler = search.sampler;
            // A condition that has been out of reach this long is probably unsatisfiable.
            if seen.is_empty() && attempt >= max_retries + goal.attempt_count / 2 {
                break;
            }
        }
        None
    }

    /// Returns the goal's target with the first example model for which some inputs satisfy the condition.
    fn find_example(&self, context: &Context, goal: &Goal) -> Option<Target> {
        let ids = context.get_contents().models.list_examples().map(|(id, _)| id.to_string());
        let examples = ids.map(|model| Target { model, provider: None, ..goal.target.clone() });
        [goal.target.clone()].into_iter().chain(examples).find(|it| self.accepts_model(context, goal.condition, it))
    }

    /// Returns whether some inputs satisfy `condition` for the model of `target`.
    pub fn accepts_model(&self, context: &Context, condition: Condition, target: &Target) -> bool {
        let (mut assignment, mut pending, mut visited) =
            (Assignment::new(context, target.clone()), vec![condition], IndexSet::<_>::new());
        while let Some(condition) = pending.pop() {
            let Some(node) = context.arena.get_node(condition).filter(|_| visited.insert(condition)) else {
                if condition.is_true() {
                    return true;
                }
                continue;
            };
            let is_model_test = self.get_dependencies(context, node.variable).roots.iter().eq([&Root::Model]);
            match is_model_test.then(|| assignment.evaluate_variable(node.variable)) {
                Some(Ok(value)) => pending.push(node.get_child(value)),
                _ => pending.extend(node.edges.iter().map(|edge| edge.1)),
            }
        }
        false
    }

    /// Returns the text of `term` under the goal's initial inputs, repeated for each item of the loops around it.
    pub fn evaluate_text(&self, context: &Context, goal: &Goal, term: TermId) -> String {
        let (mut assignment, mut text) = (Assignment::new(context, goal.target.clone()), String::new());
        goal.initial_inputs.iter().for_each(|(name, json)| _ = assignment.try_set_input(name, json.clone(), false));
        let mut dependencies = Dependencies::default();
        dependencies.add_term(context.arena, term);
        assignment.find_binding(&Vec::from_iter(dependencies.items), &mut |assignment| {
            text.extend(assignment.evaluate_term(term).map(|value| value.to_string()));
            false
        });
        text
    }

    /// Returns whether `variable` depends on the input called `name`.
    pub fn reads_input(&self, context: &Context, variable: Variable, name: &str) -> bool {
        self.get_dependencies(context, variable).roots.contains(&Root::Input(name.into()))
    }

    /// Returns whether `term` depends on the input called `name`.
    pub fn contains_input(&self, context: &Context, term: TermId, name: &str) -> bool {
        let mut dependencies = Dependencies::default();
        dependencies.add_term(context.arena, term);
        dependencies.roots.contains(&Root::Input(name.into()))
    }

    fn get_dependencies(&self, context: &Context, variable: Variable) -> Rc<Dependencies> {
        let collect = || {
            let mut dependencies = Dependencies::default();
            dependencies.add_variable(context.arena, variable);
            Rc::new(dependencies)
        };
        self.dependencies.borrow_mut().entry(variable).or_insert_with(collect).clone()
    }
}

impl Search<'_> {
    fn run_attempt(&mut self, varied: &Dependencies, keeps_defaults: bool) -> Option<Candidate> {
        let (arena, goal) = (self.context.arena, self.goal);
        goal.required_inputs.iter().for_each(|name| self.set_required_input(name));
        goal.initial_inputs
            .iter()
            .for_each(|(name, json)| _ = self.assignment.try_set_input(name, json.clone(), false));
        self.add_constraints(goal.condition, true);

        let mut by_root = IndexMap::<Root, Vec<usize>>::new();
        let (mut literals, mut items) = (Dependencies::default(), varied.items.clone());
        (literals.texts, literals.numbers) = (varied.texts.clone(), varied.numbers.clone());
        literals.attributes.clone_from(&varied.attributes);
        // A variable that only a build can evaluate is varied blindly.
        let mut varied_roots = varied.roots.clone();
        for (index, constraint) in self.constraints.iter().enumerate() {
            let dependencies = self.solver.get_dependencies(self.context, constraint.variable);
            dependencies.roots.iter().for_each(|root| by_root.entry(root.clone()).or_default().push(index));
            if self.sampler.attempt > 0 || !dependencies.roots.contains(&Root::Model) {
                literals.texts.extend(dependencies.texts.iter().cloned());
                literals.numbers.extend(&dependencies.numbers);
            }
            if let Some(info) = arena.get_variable_info(constraint.variable) {
                use crate::analysis::Encoding::{Integer, Length};
                let boundaries = constraint
                    .intervals
                    .iter()
                    .flat_map(|&(min, max)| [min, max])
                    .filter(|it| it.unsigned_abs() < 1 << 53);
                literals
                    .numbers
                    .extend(boundaries.filter(|_| matches!(info.encoding, Integer | Length)).map(|it| it as f64));
            }
            items.extend(&dependencies.items);
            literals.attributes.extend_from_slice(&dependencies.attributes);
            if matches!(self.assignment.evaluate_variable(constraint.variable), Err(NoValue::Unknown)) {
                varied_roots.extend(dependencies.roots.iter().cloned());
            }
        }
        self.sampler.set_literals(&literals);
        if keeps_defaults {
            varied_roots.clear();
        }
        varied_roots.iter().for_each(|root| _ = by_root.entry(root.clone()).or_default());
        for (root, indices) in &by_root {
            // With several roots, each keeps its value at times, so that they do not always change together.
            let is_varied = varied_roots.contains(root)
                && (varied_roots.len() == 1 || self.sampler.attempt < 3 || self.sampler.random.usize(..4) > 0);
            if is_varied || !self.satisfies_constraints(indices) {
                match root {
                    Root::Model => self.choose_model(indices, is_varied),
                    Root::Input(name) => self.choose_input(name, indices),
                }
            }
        }

        let (constraints, mut probe_result) = (&self.constraints, None);
        let mut is_satisfied = false;
        self.assignment.find_binding(&Vec::from_iter(items), &mut |assignment| {
            if !constraints.iter().all(|constraint| is_constraint_met(assignment, constraint)) {
                return false;
            }
            is_satisfied = true;
            let Some(probe) = goal.probe else { return true };
            probe_result = match assignment.evaluate_term(probe) {
                Err(NoValue::Failed(term, error)) if term == probe => Some(Err(error)),
                Err(NoValue::Unknown) => None,
                _ => Some(Ok(())),
            };
            matches!(probe_result, Some(Err(_)))
        });
        let is_default = |name: &str, value: &InputValue| {
            self.context.find_input(name).is_some_and(|it| it.1.default.as_ref() == Some(&value.json))
        };
        let inputs = self.assignment.get_inputs();
        let changed = inputs
            .iter()
            .filter(|(name, value)| !is_default(name, value))
            .map(|(name, value)| (name.clone(), value.json.clone()));
        // A guess does not matter to an evaluated probe that does not read it.
        let is_relevant = |name: &Arc<str>| probe_result.is_none() || varied.roots.contains(&Root::Input(name.clone()));
        let is_guessed = inputs.iter().any(|(name, value)| value.is_guessed && is_relevant(name));
        is_satisfied.then(|| Candidate {
            witness: Witness {
                prompt: goal.prompt.clone(),
                target: self.assignment.get_target().clone(),
                inputs: changed.collect(),
                preset: None,
            },
            is_guessed,
            probe_result,
        })
    }

    /// Adds the tests along a path on which `condition` has the value `expected`, preferring the current values.
    fn add_constraints(&mut self, mut condition: Condition, expected: bool) {
        let (arena, excluded) = (self.context.arena, Condition::from(!expected));
        while let Some(node) = arena.get_node(condition).filter(|_| self.constraints.len() < MAX_CONSTRAINTS) {
            let children = Vec::from_iter(node.edges.iter().map(|edge| edge.1).filter(|&child| child != excluded));
            // Later attempts leave the preferred path about twice.
            let deviates =
                self.sampler.attempt > 0 && self.sampler.random.u32(..arena.get_height(condition).max(4)) < 2;
            let current = self.assignment.evaluate_variable(node.variable).ok().map(|value| node.get_child(value));
            let shortest = children.iter().copied().min_by_key(|&child| arena.get_height(child));
            let preferred = current.filter(|&child| child != excluded).or(shortest);
            condition = if deviates { self.sampler.random.choice(children) } else { preferred }.unwrap_or(excluded);
            let constraint = Constraint {
                variable: node.variable,
                intervals: arena.list_intervals(&node, |child| child == condition),
            };
            if let Some((connective, left, right)) = arena.get_formula(node.variable) {
                let options = [(false, false), (true, false), (false, true), (true, true)];
                let options = Vec::from_iter(
                    options.into_iter().filter(|it| constraint.accepts_value(connective.evaluate(it.0, it.1).into())),
                );
                let (left_value, right_value) = self.sampler.random.choice(options).unwrap_or_default();
                self.constraints.push(constraint);
                self.add_constraints(left, left_value);
                self.add_constraints(right, right_value);
            } else {
                self.constraints.push(constraint);
            }
        }
    }

    fn satisfies_constraints(&mut self, indices: &[usize]) -> bool {
        let constraints = Vec::from_iter(indices.iter().map(|&index| &self.constraints[index]));
        let dependencies =
            Vec::from_iter(constraints.iter().map(|it| self.solver.get_dependencies(self.context, it.variable)));
        let items =
            Vec::from_iter(IndexSet::<TermId>::from_iter(dependencies.iter().flat_map(|it| it.items.iter().copied())));
        self.assignment
            .find_binding(&items, &mut |assignment| constraints.iter().all(|it| is_constraint_met(assignment, it)))
    }

    fn choose_model(&mut self, indices: &[usize], is_varied: bool) {
        let constraints = Vec::from_iter(indices.iter().map(|&index| &self.constraints[index]));
        self.sampler.start_value(!is_varied && self.sampler.attempt == 0);
        for (model, provider) in
            list_model_candidates(self.context, &constraints, &self.goal.target.model, &mut self.sampler)
        {
            self.assignment.set_model(model, provider);
            if self.satisfies_constraints(indices) {
                return;
            }
        }
    }

    fn choose_input(&mut self, name: &Arc<str>, indices: &[usize]) {
        let Some((_, input)) = self.context.find_input(name) else { return };
        // The pack's own examples make the most readable witnesses.
        let examples = input
            .examples
            .iter()
            .skip(self.sampler.attempt.saturating_sub(1))
            .take(if self.sampler.attempt == 0 { usize::MAX } else { 1 });
        for json in examples.map(|example| example.to_json()) {
            if self.assignment.try_set_input(name, json, false) && self.satisfies_constraints(indices) {
                return;
            }
        }
        for try_index in 0..MAX_TRIES {
            self.sampler.start_value(try_index == 0);
            let mut requirements = Vec::new();
            for &index in indices {
                let requirement = self.constraints[index].derive_requirement(self.context.arena, &mut self.sampler);
                let is_kept = try_index == 0 && self.sampler.attempt < 2
                    || input.is_finite()
                    || self.sampler.random.usize(..3) > 0;
                requirements.extend(
                    requirement
                        .filter(|it| it.0.0 == *name && is_kept)
                        .map(|((_, steps), requirement)| (steps, requirement)),
                );
            }
            if self.generate_input(name, requirements) && self.satisfies_constraints(indices) {
                return;
            }
        }
        if self.sampler.attempt == 0 && matches!(input.kind, Kind::Integer | Kind::Number) {
            let mut solutions = self.sampler.list_solutions().into_iter();
            solutions
                .any(|it| self.assignment.try_set_input(name, it.into(), false) && self.satisfies_constraints(indices));
        }
    }

    /// Gives an input without a default its first example, or else a value with every key that templates read.
    fn set_required_input(&mut self, name: &Arc<str>) {
        let Some((_, input)) = self.context.find_input(name) else { return };
        let json = input.make_sample();
        let has_structure = json.is_array() || json.is_object();
        if has_structure && input.examples.is_empty() || !self.assignment.try_set_input(name, json, false) {
            let attempt = std::mem::take(&mut self.sampler.attempt);
            self.sampler.start_value(true);
            self.generate_input(name, Vec::new());
            self.sampler.attempt = attempt;
        }
    }

    /// Sets the input to a generated value, and returns whether its declaration accepts that.
    fn generate_input(
        &mut self,
        name: &Arc<str>,
        requirements: Vec<(Vec<super::shape::Step>, super::inputs::Requirement)>,
    ) -> bool {
        let Some((_, input)) = self.context.find_input(name) else { return false };
        let mut shapes = self.solver.shapes.borrow_mut();
        shapes.scan_terms(self.context.arena);
        let is_probe = self.goal.probe.is_some_and(|probe| self.context.arena.get_marker(probe).is_none());
        let may_omit_keys = self.goal.probe.is_none() && self.sampler.attempt > 2;
        let mut generator = Generator {
            sampler: &mut self.sampler,
            requirements,
            may_omit_keys,
            is_probe,
            is_guessed: false,
            steps: Vec::new(),
        };
        let json = generator.generate_input(input, shapes.by_input.get(name));
        self.assignment.try_set_input(name, json, generator.is_guessed)
    }
}

fn is_constraint_met(assignment: &mut Assignment, constraint: &Constraint) -> bool {
    match assignment.evaluate_variable(constraint.variable) {
        Ok(value) => constraint.accepts_value(value),
        Err(NoValue::Unknown) => true,
        // A variable fails only where its guard is false, and then it counts as false.
        Err(NoValue::Failed(..)) => constraint.accepts_value(0),
    }
}
