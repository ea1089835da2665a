//! Evaluates templates symbolically: every branch at once, each under its presence condition.

mod attributes;
mod expressions;
mod layout;
mod loops;
mod model;
mod names;
mod opaque;
mod operators;
mod output;
mod queries;
mod scope;
mod statements;
mod tools;

use std::rc::Rc;

use foldhash::{HashMap, HashSet};
use indexmap::IndexMap;

use super::context::{Context, Unit};
use super::lower::Statement;
use super::program::VolatileRead;
use super::{AnalysisArena, Condition, Origin, Segment, Subject, TermId};
use crate::Error;
use crate::pack::{ComponentId, PackContents, Prose, ResolvedPrompt};
use crate::template::{Expression, Template};
use loops::LoopState;
pub(super) use queries::{Dependency, Fact, Query, QueryResult};
use scope::{Closure, Frame, Locals};

/// The steps that one template may take. A longer evaluation is cut off, and the template becomes opaque.
const MAX_STEPS: usize = 1_000_000;
/// The origin of what promptc evaluates by itself, which raises no error.
pub(super) const NO_ORIGIN: Origin = Origin { source: 0, offset: 0 };

/// Something that evaluation does besides producing output.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) enum Event {
    /// An undefined value is used. The term is its [`Term::Undefined`](super::Term::Undefined).
    Undefined(TermId),
    /// An error that does not depend on open-ended values, and whether it is certain without a build that shows it.
    Failure(Option<Origin>, Error, bool),
    /// A term that fails for some values of its operands is evaluated.
    Fallible(Origin, TermId),
    /// The volatile input with this index is read.
    Volatile(Origin, usize),
    /// The input with this index, which has no default, is read.
    RequiredInput(usize),
    /// `tools` is passed to a filter, so its uses cannot be followed.
    ToolsEscaped,
}

/// Each event, with the condition under which it occurs.
pub(crate) type Events = IndexMap<Event, Condition, foldhash::fast::RandomState>;

/// The role in which a template is rendered.
#[derive(Default, Clone)]
pub(crate) struct Role {
    /// The component, and the index in its search order at which `inherited` continues.
    inherits: Option<(ComponentId, usize)>,
    /// The part of a layout that is being rendered.
    prose: Option<Prose>,
    /// The text that `inherited` ends in, for a component that restyles built-in text.
    default_text: Option<TermId>,
    locals: Vec<(&'static str, TermId)>,
}

/// The state of one template or expression, with the files that it includes.
#[derive(Default)]
struct Render {
    role: Role,
    frames: Vec<Frame>,
    output: Vec<Segment>,
    /// The units being evaluated, through includes and macro calls, the innermost last.
    units: Vec<Unit>,
    active_macros: Vec<usize>,
    /// The condition under which the innermost loop has been left with `break`; `None` unless it is unrolled.
    broken: Option<Condition>,
    loop_depth: u32,
    step_count: usize,
    is_opaque: bool,
    /// Whether the name or attribute being looked up is the operand of `default` or of a test.
    is_guarded: bool,
    /// The unknown names that have been such an operand, which later lookups accept too. `.` stands for attributes.
    guarded_names: HashSet<Rc<str>>,
}

pub(crate) struct Evaluator<'a> {
    arena: &'a AnalysisArena,
    context: &'a Context<'a>,
    pack: &'a PackContents,
    /// `None` while the variant is being chosen.
    variant: Option<&'a ResolvedPrompt>,
    /// The condition under which the current node is reached.
    path: Condition,
    render: Render,
    pub events: Events,
    pub subjects: Vec<Subject>,
    pub volatile_reads: Vec<VolatileRead>,
    results: HashMap<Query, Rc<QueryResult>>,
    /// What the innermost query has read, or else the program.
    dependencies: Vec<Dependency>,
    query_stack: Vec<Query>,
    loops: Vec<LoopState>,
    macros: Vec<Rc<Closure>>,
    closure_locals: Vec<Locals>,
    modules: Vec<Locals>,
    namespaces: Vec<IndexMap<Rc<str>, TermId>>,
}

impl<'a> Evaluator<'a> {
    pub fn new(context: &'a Context<'a>, variant: Option<&'a ResolvedPrompt>) -> Self {
        Self {
            arena: context.arena,
            context,
            pack: context.get_contents(),
            variant,
            path: Condition::TRUE,
            render: Render::default(),
            events: Events::default(),
            subjects: Vec::new(),
            volatile_reads: Vec::new(),
            dependencies: Vec::new(),
            results: HashMap::default(),
            query_stack: Vec::new(),
            loops: Vec::new(),
            macros: Vec::new(),
            closure_locals: Vec::new(),
            modules: Vec::new(),
            namespaces: Vec::new(),
        }
    }

    /// Runs `evaluate` with `condition` added to the path.
    pub fn run_under<T>(&mut self, condition: Condition, evaluate: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.path;
        self.path = self.arena.and(outer, condition);
        let result = evaluate(self);
        self.path = outer;
        result
    }

    /// Runs `evaluate`, and returns its events without recording them.
    pub fn capture_events<T>(&mut self, evaluate: impl FnOnce(&mut Self) -> T) -> (T, Events) {
        let outer = std::mem::take(&mut self.events);
        let result = evaluate(self);
        (result, std::mem::replace(&mut self.events, outer))
    }

    /// Records `events` under the current path.
    pub fn repeat_events(&mut self, events: &Events) {
        for (event, &condition) in events {
            self.run_under(condition, |this| this.record_event(event.clone()));
        }
    }

    pub fn record_event(&mut self, event: Event) {
        if !self.path.is_false() {
            let condition = self.events.entry(event).or_insert(Condition::FALSE);
            *condition = self.arena.or(*condition, self.path);
        }
    }

    /// Records an error that every build on the current path has.
    pub fn record_error(&mut self, origin: Option<Origin>, error: Error) -> TermId {
        self.record_event(Event::Failure(origin, error, true));
        TermId::INVALID
    }

    /// Returns the output of `template`, under the current path.
    pub fn render_template(&mut self, template: &Template, role: Role) -> Vec<Segment> {
        match self.context.load_template(template) {
            Ok(unit) => {
                let (_, mut output, fingerprint) = self.run_unit(&unit, role, |this| this.run_body(&unit.source.body));
                let origin = Some(Origin { source: unit.index, offset: 0 });
                output.extend(fingerprint.map(|term| Segment { origin, ..Segment::new(self.path, term) }));
                output
            }
            Err(error) => vec![Segment::new(self.path, self.record_error(None, error))],
        }
    }

    /// Returns the condition under which a `when` or a `match` is true. One that is absent is always true.
    pub fn evaluate_condition(&mut self, expression: Option<&Expression>, role: Role) -> Condition {
        let Some(expression) = expression else { return Condition::TRUE };
        let (value, origin) = self.evaluate_source(expression, role);
        self.get_truth(value, origin)
    }

    fn evaluate_source(&mut self, expression: &Expression, role: Role) -> (TermId, Origin) {
        let unit = match self.context.load_expression(expression) {
            Ok(unit) => unit,
            Err(error) => return (self.record_error(None, error), NO_ORIGIN),
        };
        let origin = Origin { source: unit.index, offset: 0 };
        let (value, _, fingerprint) = self.run_unit(&unit, role, |this| match &unit.source.body[..] {
            [Statement::Print(expression)] => this.evaluate_expression(expression),
            _ => TermId::INVALID,
        });
        (fingerprint.unwrap_or(value), origin)
    }

    /// Returns the result of `evaluate`, the output, and the unit's fingerprint if it is opaque.
    fn run_unit<T>(
        &mut self,
        unit: &Unit,
        role: Role,
        evaluate: impl FnOnce(&mut Self) -> T,
    ) -> (T, Vec<Segment>, Option<TermId>) {
        let (frames, units) = (vec![Frame::new(self.path)], vec![unit.clone()]);
        let render = Render { role, frames, units, loop_depth: self.render.loop_depth, ..Render::default() };
        let outer = std::mem::replace(&mut self.render, render);
        let (result, mut events) = self.capture_events(evaluate);
        let fingerprint = self.render.is_opaque.then(|| self.compute_fingerprint(unit, &mut events));
        self.repeat_events(&events);
        (result, std::mem::replace(&mut self.render, outer).output, fingerprint)
    }

    fn get_origin(&self, offset: u32) -> Origin {
        Origin { source: self.render.units.last().map_or(0, |unit| unit.index), offset }
    }

    /// Counts `cost` steps, and returns whether evaluation may go on.
    fn consume_steps(&mut self, cost: usize) -> bool {
        self.render.step_count += cost;
        self.render.is_opaque |= self.render.step_count > MAX_STEPS;
        self.render.step_count <= MAX_STEPS
    }
}
