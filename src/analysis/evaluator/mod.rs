//! Evaluates templates symbolically: every branch at once, each under its presence condition.

mod alternatives;
mod attributes;
mod calls;
mod events;
mod expressions;
mod layout;
mod lists;
mod loops;
mod macros;
mod messages;
mod model;
mod names;
mod opaque;
mod operators;
mod output;
mod queries;
mod scope;
mod sections;
mod statements;
mod symbolic_loops;
mod tool_fields;
mod tools;

use std::rc::Rc;

use foldhash::HashMap;
use index_vec::IndexVec;
use indexmap::IndexMap;

use super::context::{Context, Unit};
use super::program::VolatileRead;
use super::syntax::Statement;
use super::term::{LoopId, MacroId, ModuleId, NamespaceId};
use super::{AnalysisArena, Block, Condition, Events, Limitation, Segment, SourcePosition, Subject, TermId};
use crate::pack::{ComponentId, PackContents, Prose, ResolvedPrompt};
use crate::template::{Expression, Template};
pub(super) use layout::LayoutUse;
use loops::LoopState;
use macros::{Closure, ClosureId};
pub(super) use queries::{AnalysisQuery, Dependency, Fact, QueryResult};
use scope::{LocalFrame, Locals};

/// The steps that one template may take, and those of all templates of a pack. A template that exceeds either is opaque.
/// A step is a statement, an expression, a segment of output, a node of the decision diagram, or 32 bytes of text.
const MAX_TEMPLATE_STEPS: usize = 500_000;
const MAX_PACK_STEPS: usize = 10_000_000;
/// How many expressions and blocks may enclose one another, through all templates.
const MAX_RECURSION_DEPTH: usize = 1500;
/// The origin of what promptc evaluates by itself, which raises no error.
pub(super) const NO_ORIGIN: SourcePosition = SourcePosition { source: 0, offset: 0 };

/// What a template sees besides the names of the pack.
#[derive(Default, Clone)]
pub(crate) struct RenderContext {
    /// The component, and the index in its search order at which `inherited` continues.
    inherits: Option<(ComponentId, usize)>,
    /// The part of a layout that is being rendered.
    prose: Option<Prose>,
    /// The text that `inherited` ends in, for a component that formats a value.
    default_text: Option<TermId>,
    locals: Vec<(&'static str, TermId)>,
}

/// The state of one template or expression, with the files that it includes.
struct RenderState {
    context: RenderContext,
    frames: Vec<LocalFrame>,
    output: Vec<Segment>,
    /// The units being evaluated, through includes and macro calls, the innermost last.
    units: Vec<Unit>,
    active_macros: Vec<MacroId>,
    /// The condition under which the innermost loop has been left with `break`.
    broken: Condition,
    /// How many loops over open-ended data enclose the current node.
    loop_depth: u32,
    step_count: usize,
    /// The first cause for which the template is opaque.
    limitation: Option<(SourcePosition, Limitation)>,
}

type Namespace = IndexMap<Rc<str>, TermId>;

pub(crate) struct Evaluator<'a> {
    arena: &'a AnalysisArena,
    context: &'a Context<'a>,
    pack: &'a PackContents,
    /// `None` while the variant is being chosen.
    variant: Option<&'a ResolvedPrompt>,
    /// The condition under which the current node is reached.
    path: Condition,
    render: RenderState,
    /// The part of the cost of the arena that has been counted.
    counted_arena_cost: usize,
    recursion_depth: usize,
    pub events: Events,
    pub subjects: Vec<Subject>,
    pub volatile_reads: Vec<VolatileRead>,
    results: HashMap<AnalysisQuery, Rc<QueryResult>>,
    /// What the innermost query has read, or else the program.
    dependencies: Vec<Dependency>,
    query_stack: Vec<AnalysisQuery>,
    loops: IndexVec<LoopId, LoopState>,
    macros: IndexVec<MacroId, Rc<Closure>>,
    closure_locals: IndexVec<ClosureId, Locals>,
    modules: IndexVec<ModuleId, Locals>,
    namespaces: IndexVec<NamespaceId, Namespace>,
}

/// What running a unit gives.
struct UnitResult<T> {
    value: T,
    output: Vec<Segment>,
    /// If the unit is opaque, the term that stands for it. The value and the output are then approximations.
    fingerprint: Option<TermId>,
}

impl RenderState {
    fn new(loop_depth: u32) -> Self {
        Self {
            context: RenderContext::default(),
            frames: Vec::new(),
            output: Vec::new(),
            units: Vec::new(),
            active_macros: Vec::new(),
            broken: Condition::FALSE,
            loop_depth,
            step_count: 0,
            limitation: None,
        }
    }
}

impl<'a> Evaluator<'a> {
    pub fn new(context: &'a Context<'a>, variant: Option<&'a ResolvedPrompt>) -> Self {
        Self {
            arena: context.arena,
            context,
            pack: context.get_contents(),
            variant,
            path: Condition::TRUE,
            render: RenderState::new(0),
            counted_arena_cost: context.arena.get_total_cost(),
            recursion_depth: 0,
            events: Events::default(),
            subjects: Vec::new(),
            volatile_reads: Vec::new(),
            dependencies: Vec::new(),
            results: HashMap::default(),
            query_stack: Vec::new(),
            loops: IndexVec::new(),
            macros: IndexVec::new(),
            closure_locals: IndexVec::new(),
            modules: IndexVec::new(),
            namespaces: IndexVec::new(),
        }
    }

    /// Runs `evaluate` with `condition` added to the path.
    pub fn run_under<T>(&mut self, condition: Condition, evaluate: impl FnOnce(&mut Self) -> T) -> T {
        self.run_on_path(self.arena.and(self.path, condition), evaluate)
    }

    fn run_nested<T>(&mut self, evaluate: impl FnOnce(&mut Self) -> T) -> T {
        self.recursion_depth += 1;
        let result = evaluate(self);
        self.recursion_depth -= 1;
        result
    }

    fn run_on_path<T>(&mut self, path: Condition, evaluate: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.path, path);
        let result = evaluate(self);
        self.path = outer;
        result
    }

    /// Returns the output of `template`, under the current path.
    pub fn render_template(&mut self, template: &Template, context: RenderContext) -> Vec<Segment> {
        let unit = match self.context.load_template(template) {
            Ok(unit) => unit,
            Err(error) => return vec![Segment::new(self.path, self.record_error(None, error))],
        };
        let result = self.run_unit(&unit, context, |this| this.run_body(&unit.source.body));
        let Some(fingerprint) = result.fingerprint else { return result.output };
        let origin = SourcePosition { source: unit.index, offset: 0 };
        self.arena.create_block(Block::Opaque, &[fingerprint], self.path, Some(origin), result.output)
    }

    /// Returns the condition under which a `when` or a `match` is true. One that is absent is always true.
    pub fn evaluate_condition(&mut self, expression: Option<&Expression>, context: RenderContext) -> Condition {
        let Some(expression) = expression else { return Condition::TRUE };
        let (value, origin) = self.evaluate_source(expression, context);
        self.get_truth(value, origin)
    }

    fn evaluate_source(&mut self, expression: &Expression, context: RenderContext) -> (TermId, SourcePosition) {
        let unit = match self.context.load_expression(expression) {
            Ok(unit) => unit,
            Err(error) => return (self.record_error(None, error), NO_ORIGIN),
        };
        let origin = SourcePosition { source: unit.index, offset: 0 };
        let result = self.run_unit(&unit, context, |this| {
            let [Statement::Print(expression)] = &unit.source.body[..] else { return TermId::INVALID };
            let value = this.evaluate_expression(expression);
            this.require_stateless(value, &unit, origin);
            value
        });
        (result.fingerprint.unwrap_or(result.value), origin)
    }

    fn run_unit<T>(
        &mut self,
        unit: &Unit,
        context: RenderContext,
        evaluate: impl FnOnce(&mut Self) -> T,
    ) -> UnitResult<T> {
        self.add_dependency(Dependency::Source(unit.source.syntax_key));
        let render = RenderState {
            context,
            frames: vec![LocalFrame::new(self.path)],
            units: vec![unit.clone()],
            ..RenderState::new(self.render.loop_depth)
        };
        let outer = std::mem::replace(&mut self.render, render);
        // Work outside any template counts for none.
        if outer.units.is_empty() {
            self.counted_arena_cost = self.arena.get_total_cost();
        }
        let (value, events) = self.capture_events(|this| this.run_on_path(this.path, evaluate));
        let fingerprint = match self.render.limitation.clone() {
            None => {
                self.repeat_events(&events);
                None
            }
            Some((origin, limitation)) => Some(self.seal_opaque_unit(unit, origin, limitation, events)),
        };
        UnitResult { value, output: std::mem::replace(&mut self.render, outer).output, fingerprint }
    }

    fn get_origin(&self, offset: u32) -> SourcePosition {
        SourcePosition { source: self.render.units.last().map_or(0, |unit| unit.index), offset }
    }

    /// Ends the evaluation of the current template, because a value is too large.
    fn exhaust_budget(&mut self) -> TermId {
        self.render.step_count = MAX_TEMPLATE_STEPS;
        self.consume_steps(1);
        TermId::INVALID
    }

    /// Counts `cost` steps, and returns whether evaluation may go on.
    fn consume_steps(&mut self, cost: usize) -> bool {
        let Some(unit) = self.render.units.first() else { return true };
        let arena_cost = self.arena.get_total_cost();
        let cost = cost + arena_cost - std::mem::replace(&mut self.counted_arena_cost, arena_cost);
        self.render.step_count += cost;
        self.context.step_count.update(|count| count + cost);
        let is_within_budget = self.recursion_depth <= MAX_RECURSION_DEPTH
            && self.render.step_count <= MAX_TEMPLATE_STEPS
            && self.context.step_count.get() <= MAX_PACK_STEPS;
        if !is_within_budget {
            self.render.limitation = Some((SourcePosition { source: unit.index, offset: 0 }, Limitation::Budget));
        }
        is_within_budget
    }
}
