//! Loops and `loop`. A loop over known elements is unrolled.

use std::cell::OnceCell;
use std::rc::Rc;

use super::Evaluator;
use crate::analysis::syntax::Loop;
use crate::analysis::term::LoopId;
use crate::analysis::{
    Arithmetic, Condition, Function, Guarded, LoopAttribute, Object, Operator, SourcePosition, Term, TermId,
};

/// The most alternatives of an iterable that each get a loop of their own.
const MAX_ITERABLE_ALTERNATIVES: usize = 64;

/// What `loop` refers to.
#[derive(Clone)]
pub(super) enum LoopState {
    Unrolled { elements: Rc<Elements>, index: usize },
    Symbolic { item: TermId, filter: TermId },
}

pub(super) struct Elements {
    entries: Vec<Guarded>,
    is_unconditional: bool,
    /// For each element, the condition that an earlier one is present, and that a later one is.
    has_previous: OnceCell<Vec<Condition>>,
    has_next: OnceCell<Vec<Condition>>,
    /// The conditions of the elements, as a list.
    presences: OnceCell<TermId>,
}

impl Evaluator<'_> {
    pub(super) fn run_loop(&mut self, statement: &Loop) {
        let origin = self.get_origin(statement.iterable.offset);
        let iterable = self.evaluate_expression(&statement.iterable);
        let iterable = self.strip_laziness(iterable);
        let outer_broken = self.render.broken;
        let run_alternative = |this: &mut Self, iterable: &[TermId]| {
            let iterable = this.require_defined(this.strip_laziness(iterable[0]), origin);
            let has_iterated = match this.list_elements(iterable) {
                Some(elements) => this.run_unrolled_loop(statement, elements, origin),
                None => this.run_symbolic_loop(statement, iterable, origin),
            };
            this.arena.intern_boolean(has_iterated)
        };
        let has_iterated = match *self.arena.get_term(iterable) {
            Term::List(_) => run_alternative(self, &[iterable]),
            _ => self.map_combinations(vec![iterable], MAX_ITERABLE_ALTERNATIVES, run_alternative),
        };
        self.render.broken = outer_broken;
        if !statement.else_body.is_empty() {
            let has_iterated = self.get_truth(has_iterated, origin);
            self.run_branches(has_iterated, &[], &statement.else_body);
        }
    }

    /// Returns the condition that the body ran, if the loop has an `else`.
    fn run_unrolled_loop(&mut self, statement: &Loop, mut entries: Vec<Guarded>, origin: SourcePosition) -> Condition {
        let arena = self.arena;
        for (condition, element) in &mut entries {
            let is_kept = self.run_under(*condition, |this| this.evaluate_loop_filter(statement, *element, origin));
            *condition = arena.and(*condition, is_kept);
        }
        entries.retain(|&(condition, _)| arena.intersects(condition, self.path));
        let elements = Rc::new(Elements {
            is_unconditional: entries.iter().all(|&(condition, _)| arena.implies(self.path, condition)),
            entries,
            has_previous: OnceCell::new(),
            has_next: OnceCell::new(),
            presences: OnceCell::new(),
        });
        self.render.broken = Condition::FALSE;
        for (index, &(condition, element)) in elements.entries.iter().enumerate() {
            let state = LoopState::Unrolled { elements: elements.clone(), index };
            self.run_under(arena.and_not(condition, self.render.broken), |this| {
                this.run_iteration(statement, element, state, origin)
            });
        }
        if statement.else_body.is_empty() {
            return Condition::TRUE;
        }
        arena.or_all(elements.entries.iter().map(|&(condition, _)| condition))
    }

    /// MiniJinja evaluates the filter for all elements before the first iteration.
    pub(super) fn evaluate_loop_filter(
        &mut self,
        statement: &Loop,
        element: TermId,
        origin: SourcePosition,
    ) -> Condition {
        let Some(filter) = &statement.filter else { return Condition::TRUE };
        let (is_kept, _) = self.run_in_frame(|this| {
            this.assign_target(&statement.target, element, origin);
            this.evaluate_truth(filter)
        });
        is_kept
    }

    pub(super) fn run_iteration(
        &mut self,
        statement: &Loop,
        element: TermId,
        state: LoopState,
        origin: SourcePosition,
    ) {
        if self.path.is_false() || !self.consume_steps(1) {
            return;
        }
        let id = self.loops.push(state);
        self.run_in_frame(|this| {
            this.assign_local(&"loop".into(), this.intern_object(Object::Loop(id)));
            this.assign_target(&statement.target, element, origin);
            this.run_body(&statement.body);
        });
    }

    /// Returns `loop.NAME`; `None` if it is undefined.
    pub(super) fn get_loop_attribute(&mut self, id: LoopId, name: &str, origin: SourcePosition) -> Option<TermId> {
        let arena = self.arena;
        let attribute = match name {
            "depth" => return Some(arena.intern_value(1)),
            "depth0" => return Some(arena.intern_value(0)),
            _ => LoopAttribute::from_name(name)?,
        };
        let (elements, index) = match self.loops[id].clone() {
            LoopState::Symbolic { item, filter } => {
                return Some(arena.intern_derived(Function::ItemLoop(attribute), [item, filter]));
            }
            LoopState::Unrolled { elements, index } => (elements, index),
        };
        let entries = &elements.entries;
        if elements.is_unconditional {
            let get_element = |index: Option<usize>| index.map(|index| entries[index]).map(|(_, element)| element);
            return attribute.compute_value(index, entries.len(), |value| Some(arena.intern_value(value)), get_element);
        }
        let list = match attribute {
            LoopAttribute::First => {
                let has_previous = elements.has_previous.get_or_init(|| self.accumulate_presence(entries.iter()));
                return Some(arena.intern_boolean(arena.not(has_previous[index])));
            }
            LoopAttribute::Last => {
                let has_next = elements.has_next.get_or_init(|| self.accumulate_presence(entries.iter().rev()));
                return Some(arena.intern_boolean(arena.not(has_next[entries.len() - 1 - index])));
            }
            LoopAttribute::PreviousItem | LoopAttribute::NextItem => {
                self.consume_steps(entries.len());
                arena.intern_term(Term::List(entries.clone()))
            }
            _ => *elements.presences.get_or_init(|| {
                arena
                    .intern_term(Term::List(entries.iter().map(|&(condition, _)| (condition, TermId::EMPTY)).collect()))
            }),
        };
        if arena.get_properties(list).has_object {
            return Some(self.make_opaque(origin, &format!("`loop.{name}` of conditional tools")));
        }
        Some(arena.intern_derived(Function::ListLoop(attribute), [list, arena.intern_value(index)]))
    }

    /// Returns, for each of `entries`, the condition that one before it is present.
    fn accumulate_presence<'e>(&self, entries: impl Iterator<Item = &'e Guarded>) -> Vec<Condition> {
        let mut conditions = Vec::new();
        let mut has_any = Condition::FALSE;
        for &(is_present, _) in entries {
            conditions.push(has_any);
            has_any = self.arena.or(has_any, is_present);
        }
        conditions
    }

    /// Evaluates `loop.cycle(...)`.
    pub(super) fn cycle_values(&mut self, id: LoopId, values: &[TermId], origin: SourcePosition) -> TermId {
        let index = self.get_loop_attribute(id, "index0", origin).unwrap_or(TermId::INVALID);
        let count = self.arena.intern_value(values.len());
        let index = self.apply_operator(&Operator::Arithmetic(Arithmetic::Remainder), vec![index, count], origin);
        let list = self.apply_operator(&Operator::List, values.to_vec(), origin);
        self.apply_operator(&Operator::Index, vec![list, index], origin)
    }
}
