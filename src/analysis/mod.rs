//! Symbolic evaluation of a pack: what every build outputs, for all models and inputs at once.
//!
//! A [`Program`] is a sequence of segments, each with a presence [`Condition`]. Equal programs give equal builds.
//! The converse is decided by a [`Witness`]: concrete arguments for which two real builds differ.

mod arena;
mod context;
mod description;
mod diagram;
mod errors;
mod evaluator;
mod format;
mod lower;
mod maximum;
mod mismatch;
mod operations;
mod program;
mod routing;
mod signatures;
mod smoke_builds;
mod term;
mod text;
mod variables;
mod versions;
mod witness;

use std::rc::Rc;
use std::sync::Arc;

use indexmap::IndexSet;

pub(crate) use arena::AnalysisArena;
pub(crate) use context::{Context, Unit};
pub(crate) use diagram::{Condition, Diagram, Interval, Variable};
pub(crate) use errors::{BuildError, ErrorSearch};
pub(crate) use evaluator::{Event, Events};
pub(crate) use program::{Program, ProgramTool, Subject, VolatileRead};
pub(crate) use routing::Routing;
pub(crate) use smoke_builds::SmokeBuilds;
pub(crate) use term::{
    Constant, Marker, ModelField, Object, Operator, OperatorKind, Origin, Segment, Term, TermId, Type,
};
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

/// A condition in the program with this index.
pub(crate) type Occurrence = (usize, Condition);

/// Where something occurs, for a reader.
#[derive(Default)]
pub(crate) struct Scope {
    pub prompts: Vec<Arc<str>>,
    pub variants: Vec<Arc<str>>,
    /// Empty if it always occurs in those variants.
    pub condition: String,
}

impl<'a> Analysis<'a> {
    pub fn new(arena: &'a AnalysisArena, pack: &Pack) -> Self {
        Self::try_new(arena, pack, || false).expect("nothing cancels the analysis")
    }

    /// Returns `None` as soon as `is_cancelled` returns true.
    pub fn try_new(arena: &'a AnalysisArena, pack: &Pack, is_cancelled: impl Fn() -> bool) -> Option<Self> {
        let context = Context::new(arena, pack);
        let routing = Routing::new(&context);
        let create_program = |variant| (!is_cancelled()).then(|| Rc::new(Program::new(&context, variant)));
        let programs = pack.0.list_prompt_variants().map(create_program).collect::<Option<_>>()?;
        Some(Self { arena, context, routing, programs, solver: Solver::default() })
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

    /// Returns the parts of `occurrences` that need no `--variant`.
    pub fn select_routed(&self, occurrences: &[Occurrence]) -> Vec<Occurrence> {
        occurrences
            .iter()
            .copied()
            .filter(|&(program, condition)| self.arena.intersects(condition, self.get_route(program)))
            .collect()
    }

    /// Returns the goal of reaching `condition` in `program`, with `--variant` if `is_forced`.
    pub fn create_goal(&self, (index, condition): Occurrence, is_forced: bool) -> Goal {
        const ATTEMPT_COUNT: usize = 8;
        let (pack, program) = (self.context.get_contents(), &self.programs[index]);
        let example = pack.variants.get_all()[program.variant].examples.first().map(|example| example.to_target());
        let mut target =
            example.unwrap_or_else(|| Target::new(pack.models.list_examples().next().map_or("model", |it| it.0)));
        target.variant =
            (is_forced || !pack.variants.is_routable(program.variant)).then(|| program.variant_id.to_string());
        Goal {
            condition: self
                .arena
                .and(condition, if is_forced { self.get_support(index) } else { self.get_route(index) }),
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

    /// Describes `occurrences`, given each program's route unless `is_forced`.
    pub fn describe_scope(&self, occurrences: &[Occurrence], is_forced: bool) -> Scope {
        /// How many variants' conditions are tried as the description of all.
        const MAX_SHARED_CANDIDATES: usize = 4;
        let arena = self.arena;
        let get_given = |program| if is_forced { Condition::TRUE } else { self.get_route(program) };
        let describe = |condition: Condition, given: Condition, program: usize| {
            let mut named = self.programs[program].named_conditions.clone();
            named.extend(self.context.coverage.borrow().named_conditions.clone());
            arena.describe_condition(condition, given, &named)
        };
        let is_shared = |shared: Condition| {
            occurrences.iter().all(|&(program, own)| !arena.intersects(arena.xor(shared, own), get_given(program)))
        };
        let candidates =
            IndexSet::<Condition>::from_iter([Condition::TRUE].into_iter().chain(occurrences.iter().map(|it| it.1)));
        let condition = match candidates.into_iter().take(MAX_SHARED_CANDIDATES).find(|&candidate| is_shared(candidate))
        {
            Some(Condition::TRUE) => String::new(),
            Some(shared) => {
                let program = occurrences.iter().find(|it| it.1 == shared).map_or(0, |it| it.0);
                describe(shared, arena.or_all(occurrences.iter().map(|it| get_given(it.0))), program)
            }
            None => {
                let mut variants_by_text = indexmap::IndexMap::<String, IndexSet<&str>>::new();
                for &(program, condition) in occurrences {
                    let text = describe(condition, get_given(program), program);
                    variants_by_text.entry(text).or_default().insert(&self.programs[program].variant_id);
                }
                let is_uniform = variants_by_text.len() == 1;
                let parts = variants_by_text.into_iter().map(|(text, variants)| match is_uniform {
                    true => text,
                    false => format!(
                        "{} (in {})",
                        if text.is_empty() { "always" } else { &text },
                        Vec::from_iter(variants).join(", ")
                    ),
                });
                Vec::from_iter(parts).join("; ")
            }
        };
        let list_distinct = |get: fn(&Program) -> &Arc<str>| {
            let mut names = Vec::from_iter(occurrences.iter().map(|it| get(&self.programs[it.0]).clone()));
            names.sort();
            names.dedup();
            names
        };
        Scope {
            prompts: list_distinct(|program| &program.prompt),
            variants: list_distinct(|program| &program.variant_id),
            condition,
        }
    }

    /// Merges the conditions of each program's occurrences.
    pub fn merge_occurrences(&self, mut occurrences: Vec<Occurrence>) -> Vec<Occurrence> {
        occurrences.sort_unstable();
        let groups = occurrences.chunk_by(|left, right| left.0 == right.0);
        groups
            .map(|group| (group[0].0, self.arena.or_all(group.iter().map(|it| it.1))))
            .filter(|it| !it.1.is_false())
            .collect()
    }
}
