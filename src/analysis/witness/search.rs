//! One attempt to satisfy a goal: choose a path through its condition, then generate values that follow it.

use std::rc::Rc;
use std::sync::Arc;

use indexmap::{IndexMap, IndexSet};

use super::assignment::Assignment;
use super::constraint::Constraint;
use super::dependencies::{Dependencies, WitnessRoot};
use super::inputs::{Generator, PartRequirement};
use super::models::list_model_candidates;
use super::{Candidate, Goal, Sampler, Solver, Witness};
use crate::Target;
use crate::analysis::context::Context;
use crate::analysis::interpreter::NoValue;
use crate::analysis::{Condition, Encoding, Function, Term, TermId, Variable};
use crate::pack::Kind;

/// How many values are generated for one input before the path is abandoned.
const MAX_TRIES: usize = 24;
const MAX_CONSTRAINTS: usize = 5000;

pub(super) struct Search<'a> {
    solver: &'a Solver,
    context: &'a Context<'a>,
    goal: &'a Goal,
    sampler: &'a mut Sampler,
    assignment: Assignment<'a>,
    constraints: Vec<Constraint>,
}

impl<'a> Search<'a> {
    pub fn new(
        solver: &'a Solver,
        context: &'a Context<'a>,
        goal: &'a Goal,
        sampler: &'a mut Sampler,
        target: Target,
    ) -> Self {
        Self { solver, context, goal, sampler, assignment: Assignment::new(context, target), constraints: Vec::new() }
    }

    /// The roots of `varied` get new values even if they satisfy the path, unless `keeps_defaults`.
    pub fn run_attempt(mut self, varied: &Dependencies, keeps_defaults: bool) -> Option<Candidate> {
        for name in &self.goal.required_inputs {
            self.set_required_input(name);
        }
        for (name, json) in &self.goal.initial_inputs {
            self.assignment.try_set_input(name, json.clone(), false);
        }
        self.add_constraints(self.goal.condition, true);
        self.sampler.set_literals(&self.collect_literals(varied));

        // By root: the indices of the constraints that depend on it.
        let mut constraints_by_root = IndexMap::<WitnessRoot, Vec<usize>>::new();
        let mut items = varied.items.clone();
        let mut varied_roots = varied.roots.clone();
        for (index, constraint) in self.constraints.iter().enumerate() {
            let dependencies = self.solver.get_dependencies(self.context, constraint.variable);
            for root in &dependencies.roots {
                constraints_by_root.entry(root.clone()).or_default().push(index);
            }
            items.extend(&dependencies.items);
            // The roots of a variable that has no value yet are varied at random.
            if self
                .assignment
                .interpreter
                .evaluate_variable(constraint.variable)
                .is_err_and(|cause| !cause.is_failure())
            {
                varied_roots.extend(dependencies.roots.iter().cloned());
            }
        }
        if keeps_defaults {
            varied_roots.clear();
        }
        for root in &varied_roots {
            constraints_by_root.entry(root.clone()).or_default();
        }
        for (root, indices) in &constraints_by_root {
            // With several roots, each keeps its value at times, so that they do not always change together.
            let is_varied = varied_roots.contains(root)
                && (varied_roots.len() == 1 || self.sampler.attempt < 3 || self.sampler.random.usize(..4) > 0);
            if is_varied || !self.satisfies_constraints(indices) {
                match root {
                    WitnessRoot::Model => self.choose_model(indices, is_varied),
                    WitnessRoot::Input(name) => self.choose_input(name, indices),
                }
            }
        }
        self.create_candidate(&Vec::from_iter(items), varied)
    }

    /// Returns the literals of `varied` and of the constraints.
    fn collect_literals(&self, varied: &Dependencies) -> Dependencies {
        const MAX_EXACT_FLOAT: u64 = 1 << 53;
        let mut literals = Dependencies::default();
        literals.texts.clone_from(&varied.texts);
        literals.numbers.clone_from(&varied.numbers);
        literals.attributes.clone_from(&varied.attributes);
        for constraint in &self.constraints {
            let dependencies = self.solver.get_dependencies(self.context, constraint.variable);
            if self.sampler.attempt > 0 || !dependencies.roots.contains(&WitnessRoot::Model) {
                literals.texts.extend(dependencies.texts.iter().cloned());
                literals.numbers.extend(&dependencies.numbers);
            }
            let info = self.context.arena.get_variable_info(constraint.variable);
            if info.is_some_and(|info| matches!(info.encoding, Encoding::Integer | Encoding::Length)) {
                let boundaries = constraint.intervals.iter().flat_map(|&(min, max)| [min, max]);
                literals
                    .numbers
                    .extend(boundaries.filter(|key| key.unsigned_abs() < MAX_EXACT_FLOAT).map(|key| key as f64));
            }
            literals.attributes.extend_from_slice(&dependencies.attributes);
        }
        literals
    }

    /// Returns the current values, if they satisfy all constraints for some elements of the loop `items`.
    fn create_candidate(mut self, items: &[TermId], varied: &Dependencies) -> Option<Candidate> {
        let mut is_satisfied = false;
        let mut probe_result = None;
        self.assignment.interpreter.find_binding(items, &mut |interpreter| {
            if !self.constraints.iter().all(|constraint| constraint.is_met(interpreter)) {
                return false;
            }
            is_satisfied = true;
            let Some(probe) = self.goal.probe else { return true };
            probe_result = match interpreter.evaluate_term(probe) {
                Err(NoValue::Failed(term, error)) if term == probe => Some(Err(error)),
                Err(NoValue::Unknown | NoValue::Unbound(_)) => None,
                _ => Some(Ok(())),
            };
            matches!(probe_result, Some(Err(_)))
        });
        let mut witness = Witness {
            prompt: self.goal.prompt.clone(),
            target: self.assignment.get_target().clone(),
            inputs: Default::default(),
            preset: None,
        };
        let mut is_guessed = false;
        for (name, value) in self.assignment.get_inputs() {
            if self.context.find_input(name).is_none_or(|input| input.default.as_ref() != Some(&value.json)) {
                witness.inputs.insert(name.clone(), value.json.clone());
            }
            // A guess does not matter to an evaluated probe that does not read it.
            is_guessed |= value.is_guessed
                && (probe_result.is_none() || varied.roots.contains(&WitnessRoot::Input(name.clone())));
        }
        is_satisfied.then_some(Candidate { witness, is_guessed, probe_result })
    }

    /// Adds the tests along a path on which `condition` has the value `expected`, preferring the current values.
    fn add_constraints(&mut self, mut condition: Condition, expected: bool) {
        let arena = self.context.arena;
        let excluded = Condition::from(!expected);
        while let Some(node) = arena.get_node(condition).filter(|_| self.constraints.len() < MAX_CONSTRAINTS) {
            let children: Vec<Condition> = node.list_children().filter(|&child| child != excluded).collect();
            // Later attempts leave the preferred path about twice.
            let deviates =
                self.sampler.attempt > 0 && self.sampler.random.u32(..arena.get_height(condition).max(4)) < 2;
            let current =
                self.assignment.interpreter.evaluate_variable(node.variable).ok().map(|value| node.get_child(value));
            let shortest = children.iter().copied().min_by_key(|&child| arena.get_height(child));
            let preferred = current.filter(|&child| child != excluded).or(shortest);
            condition = if deviates { self.sampler.random.choice(children) } else { preferred }.unwrap_or(excluded);
            self.add_constraint(Constraint {
                variable: node.variable,
                intervals: arena.list_intervals(&node, |child| child == condition),
            });
        }
    }

    /// Adds `constraint`, and those of the conditions that its variable stands for.
    fn add_constraint(&mut self, constraint: Constraint) {
        let mut implied = Vec::new();
        if let Some((connective, left, right)) = self.context.arena.get_formula(constraint.variable) {
            let mut options = vec![(false, false), (true, false), (false, true), (true, true)];
            options.retain(|&(left, right)| constraint.accepts_value(connective.evaluate(left, right).into()));
            let (left_value, right_value) = self.sampler.random.choice(options).unwrap_or_default();
            implied.extend([(left, left_value), (right, right_value)]);
        } else if !constraint.accepts_value(0) {
            implied.extend(self.find_quantified_condition(constraint.variable).map(|condition| (condition, true)));
        }
        self.constraints.push(constraint);
        for (condition, expected) in implied {
            self.add_constraints(condition, expected);
        }
    }

    /// Returns the condition of which `variable` says that some loop item satisfies it.
    fn find_quantified_condition(&self, variable: Variable) -> Option<Condition> {
        let arena = self.context.arena;
        let term = arena.get_term(arena.get_variable_info(variable)?.term);
        let Term::Derived(Function::Any | Function::Exists, operands) = &*term else { return None };
        arena.get_term(*operands.last()?).list_conditions().pop()
    }

    fn satisfies_constraints(&mut self, indices: &[usize]) -> bool {
        let constraints: Vec<&Constraint> = indices.iter().map(|&index| &self.constraints[index]).collect();
        let dependencies: Vec<Rc<Dependencies>> = constraints
            .iter()
            .map(|constraint| self.solver.get_dependencies(self.context, constraint.variable))
            .collect();
        let items: IndexSet<TermId> =
            dependencies.iter().flat_map(|dependencies| &dependencies.items).copied().collect();
        self.assignment.interpreter.find_binding(&Vec::from_iter(items), &mut |interpreter| {
            constraints.iter().all(|constraint| constraint.is_met(interpreter))
        })
    }

    fn choose_model(&mut self, indices: &[usize], is_varied: bool) {
        let constraints: Vec<&Constraint> = indices.iter().map(|&index| &self.constraints[index]).collect();
        self.sampler.start_value(!is_varied && self.sampler.attempt == 0);
        for (model, provider) in
            list_model_candidates(self.context, &constraints, &self.goal.target.model, self.sampler)
        {
            self.assignment.set_model(model, provider);
            if self.satisfies_constraints(indices) {
                return;
            }
        }
    }

    fn choose_input(&mut self, name: &Arc<str>, indices: &[usize]) {
        let Some(input) = self.context.find_input(name) else { return };
        let attempt = self.sampler.attempt;
        // The pack's own examples make the most readable witnesses.
        let examples =
            if attempt == 0 { &input.examples } else { input.examples.get(attempt - 1..attempt).unwrap_or_default() };
        for example in examples {
            if self.assignment.try_set_input(name, example.to_json(), false) && self.satisfies_constraints(indices) {
                return;
            }
        }
        for try_index in 0..MAX_TRIES {
            self.sampler.start_value(try_index == 0);
            let mut requirements = Vec::new();
            for &index in indices {
                let derived = self.constraints[index].derive_requirement(self.context.arena, self.sampler);
                let is_kept = try_index == 0 && attempt < 2 || input.is_finite() || self.sampler.random.usize(..3) > 0;
                if let Some(((root, steps), requirement)) = derived
                    && root == *name
                    && is_kept
                {
                    requirements.push(PartRequirement { steps, requirement });
                }
            }
            if self.generate_input(name, requirements) && self.satisfies_constraints(indices) {
                return;
            }
        }
        if attempt == 0 && matches!(input.kind, Kind::Integer | Kind::Number) {
            for number in self.sampler.list_solutions() {
                if self.assignment.try_set_input(name, number.into(), false) && self.satisfies_constraints(indices) {
                    return;
                }
            }
        }
    }

    /// Gives an input without a default its first example, or else a value with every key that templates read.
    fn set_required_input(&mut self, name: &Arc<str>) {
        let Some(input) = self.context.find_input(name) else { return };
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
    fn generate_input(&mut self, name: &Arc<str>, requirements: Vec<PartRequirement>) -> bool {
        let arena = self.context.arena;
        let Some(input) = self.context.find_input(name) else { return false };
        let mut shapes = self.solver.shapes.borrow_mut();
        shapes.scan_terms(arena);
        let mut generator = Generator {
            input,
            may_omit_keys: self.goal.probe.is_none() && self.sampler.attempt > 2,
            is_probe: self.goal.probe.is_some_and(|probe| arena.get_function(probe) != Some(Function::Opaque)),
            sampler: self.sampler,
            requirements,
            is_guessed: false,
            steps: Vec::new(),
        };
        let json = generator.generate_input(shapes.by_input.get(name));
        self.assignment.try_set_input(name, json, generator.is_guessed)
    }
}
