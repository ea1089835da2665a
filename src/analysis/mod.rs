//! Symbolic evaluation of a pack: what every build outputs, for all models and inputs at once.
//!
//! A [`Program`] is a sequence of segments, each with a presence [`Condition`]. Equal programs give equal builds.
//! The converse is decided by a [`Witness`]: concrete arguments for which two real builds differ.

mod allow_list;
mod arena;
mod constant;
mod context;
mod description;
mod diagram;
mod errors;
mod evaluator;
mod event;
mod format;
mod interpreter;
mod lower;
mod maximum;
mod mismatch;
mod occurrences;
mod operations;
mod operator;
mod probes;
mod program;
mod properties;
mod routing;
mod segment;
mod signatures;
mod smoke_builds;
mod syntax;
mod term;
#[cfg(test)]
mod tests;
mod text;
mod variables;
mod versions;
mod witness;

use std::rc::Rc;

pub(crate) use arena::AnalysisArena;
pub(crate) use context::{Context, Unit};
pub(crate) use diagram::{Condition, Diagram, Interval, Variable};
pub(crate) use errors::{BuildError, ErrorSearch};
pub(crate) use event::{Event, Events, Limitation};
pub(crate) use occurrences::{Occurrence, OccurrenceScope};
pub(crate) use operator::{Argument, Arithmetic, Call, Operator, SliceBounds};
pub(crate) use program::{Program, ProgramTool, Subject};
pub(crate) use routing::Routing;
pub(crate) use segment::{Block, Field, Marker, Segment, SourcePosition};
pub(crate) use term::{Function, Guarded, LoopAttribute, ModelField, Object, Term, TermId, Type};
pub(crate) use variables::{Encoding, VariableInfo};
pub(crate) use witness::{Candidate, Goal, Solver, Witness, format_build_command};

use crate::{Pack, Target};

/// The programs of every prompt and variant of one pack.
pub(crate) struct Analysis<'a> {
    pub arena: &'a AnalysisArena,
    pub context: Context<'a>,
    pub routing: Routing,
    pub programs: Vec<Rc<Program>>,
    pub solver: Solver,
}

impl<'a> Analysis<'a> {
    pub fn new(arena: &'a AnalysisArena, pack: &Pack) -> Self {
        let context = Context::new(arena, pack);
        let routing = Routing::new(&context);
        let programs = pack.0.list_prompt_variants().map(|variant| Rc::new(Program::new(&context, variant))).collect();
        Self { arena, context, routing, programs, solver: Solver::default() }
    }

    /// Returns the condition under which a build uses the program. A variant without a `match` is always forced.
    pub fn get_route(&self, program: usize) -> Condition {
        let variant = self.programs[program].variant;
        let is_routable = self.context.get_contents().variants.is_routable(variant);
        self.arena
            .and(self.get_support(program), if is_routable { self.routing.routes[variant] } else { Condition::TRUE })
    }

    /// Under `native_only`, a provider without native tools cannot be built for.
    fn get_support(&self, program: usize) -> Condition {
        if self.context.get_contents().manifest.native_only {
            self.programs[program].is_native
        } else {
            Condition::TRUE
        }
    }

    /// Returns the goal of reaching `condition` in `program`, with `--variant` if `is_forced`.
    pub fn create_goal(&self, (index, condition): Occurrence, is_forced: bool) -> Goal {
        const ATTEMPT_COUNT: usize = 8;
        let pack = self.context.get_contents();
        let program = &self.programs[index];
        let mut target = match pack.variants.get_all()[program.variant].examples.first() {
            Some(example) => example.to_target(),
            None => Target::new(pack.models.list_examples().next().map_or("model", |(id, _)| id)),
        };
        target.variant =
            (is_forced || !pack.variants.is_routable(program.variant)).then(|| program.variant_id.to_string());
        let is_used = if is_forced { self.get_support(index) } else { self.get_route(index) };
        Goal {
            condition: self.arena.and(condition, is_used),
            prompt: program.prompt.clone(),
            target,
            required_inputs: [&self.routing.required_inputs[..], &program.required_inputs].concat(),
            initial_inputs: Vec::new(),
            varied_terms: Vec::new(),
            probe: None,
            attempt_count: ATTEMPT_COUNT,
        }
    }

    pub fn find_witness<T>(&self, goal: &Goal, accept: impl FnMut(&Candidate) -> Option<T>) -> Option<T> {
        self.solver.find_witness(&self.context, goal, accept)
    }

    /// Returns any values that satisfy the goal's condition.
    pub fn solve_goal(&self, goal: &Goal) -> Option<Witness> {
        self.find_witness(goal, |candidate| Some(candidate.witness.clone()))
    }
}
