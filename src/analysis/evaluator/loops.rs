//! Loops. One over known elements is unrolled; one over open-ended data is evaluated once, for a symbolic item.

use std::cell::OnceCell;
use std::rc::Rc;

use super::Evaluator;
use crate::analysis::lower::Loop;
use crate::analysis::{Condition, Marker, Object, Operator, OperatorKind, Origin, Segment, Term, TermId, Type};

const MAX_UNROLLED_ITEMS: usize = 1000;

/// What `loop` refers to.
#[derive(Clone)]
pub(super) enum LoopState {
    Unrolled(Rc<Elements>, usize),
    /// The item and the loop's filter.
    Symbolic([TermId; 2]),
}

pub(super) struct Elements {
    entries: Vec<(Condition, TermId)>,
    is_unconditional: bool,
    list: OnceCell<TermId>,
    /// For each element, the condition that an earlier one is present; then the same for a later one.
    has_neighbor: [OnceCell<Vec<Condition>>; 2],
}

impl Evaluator<'_> {
    pub(super) fn run_loop(&mut self, statement: &Loop) {
        let origin = self.get_origin(statement.iterable.offset);
        let (iterable, outer_broken) = (self.evaluate_expression(&statement.iterable), self.render.broken);
        let has_iterated = self.map_alternatives(vec![iterable], |this, iterable| {
            let iterable = this.require_defined(iterable[0], origin);
            let has_iterated = match this.list_elements(iterable) {
                Some(elements) => this.run_unrolled_loop(statement, elements, origin),
                None => this.run_symbolic_loop(statement, iterable, origin),
            };
            this.arena.intern_boolean(has_iterated)
        });
        self.render.broken = outer_broken;
        if !statement.else_body.is_empty() {
            let (outer, has_iterated) = (self.path, self.get_truth(has_iterated, origin));
            self.path = self.arena.and_not(outer, has_iterated);
            self.run_body(&statement.else_body);
            self.path = self.arena.or(self.path, self.arena.and(outer, has_iterated));
        }
    }

    /// Returns the elements of `iterable`, each with its presence condition, if they are known.
    pub(super) fn list_elements(&mut self, iterable: TermId) -> Option<Vec<(Condition, TermId)>> {
        match &*self.arena.get_term(iterable) {
            Term::List(elements) => Some(elements.clone()),
            Term::Map(entries) => Some(entries.iter().map(|entry| (Condition::TRUE, entry.0)).collect()),
            Term::Object(Object::Tools) => {
                let tools = self.list_enabled_tools();
                self.list_elements(tools)
            }
            _ => {
                let items =
                    Vec::from_iter(self.arena.get_constant(iterable)?.try_iter().ok()?.take(MAX_UNROLLED_ITEMS + 1));
                let is_known = items.len() <= MAX_UNROLLED_ITEMS && items.iter().all(|item| !item.is_undefined());
                is_known
                    .then(|| items.into_iter().map(|item| (Condition::TRUE, self.arena.intern_value(item))).collect())
            }
        }
    }

    /// Returns the condition that the body ran.
    fn run_unrolled_loop(
        &mut self,
        statement: &Loop,
        mut entries: Vec<(Condition, TermId)>,
        origin: Origin,
    ) -> Condition {
        for (condition, element) in &mut entries {
            let is_kept = self.run_under(*condition, |this| this.evaluate_loop_filter(statement, *element, origin));
            *condition = self.arena.and(*condition, is_kept);
        }
        entries.retain(|entry| self.arena.intersects(entry.0, self.path));
        let is_unconditional = entries.iter().all(|entry| self.arena.implies(self.path, entry.0));
        let elements =
            Rc::new(Elements { entries, is_unconditional, list: OnceCell::new(), has_neighbor: Default::default() });
        let mut broken = Condition::FALSE;
        for (index, &(condition, element)) in elements.entries.iter().enumerate() {
            self.render.broken = Some(broken);
            self.run_under(self.arena.and_not(condition, broken), |this| {
                this.run_iteration(statement, element, LoopState::Unrolled(elements.clone(), index), origin);
            });
            broken = self.render.broken.unwrap_or(broken);
        }
        if statement.else_body.is_empty() {
            Condition::TRUE
        } else {
            self.arena.or_all(elements.entries.iter().map(|it| it.0))
        }
    }

    /// Emits the body once between two markers. Returns the condition that the body ran.
    fn run_symbolic_loop(&mut self, statement: &Loop, iterable: TermId, origin: Origin) -> Condition {
        let (arena, iterable) = (self.arena, self.convert_objects(iterable));
        let (is_nonempty, depth) = (self.has_elements(iterable, origin), self.render.loop_depth + 1);
        let item = match iterable {
            TermId::INVALID => TermId::INVALID,
            _ => arena.intern_typed_term(Term::Item(iterable, depth), self.get_item_type(iterable)),
        };
        let (output_length, namespaces) = (self.render.output.len(), self.namespaces.clone());
        // A namespace attribute that the body assigns has an unknown value when an iteration starts.
        let mut carried: Vec<(usize, Rc<str>, TermId)> = Vec::new();
        (self.render.loop_depth, self.render.broken) = (depth, None);
        let (filter, events) = loop {
            self.render.output.truncate(output_length);
            self.namespaces.clone_from(&namespaces);
            carried.iter().for_each(|(index, name, value)| _ = self.namespaces[*index].insert(name.clone(), *value));
            let result = self.capture_events(|this| {
                this.run_under(is_nonempty, |this| {
                    let filter = this.evaluate_loop_filter(statement, item, origin);
                    let state = LoopState::Symbolic([item, arena.intern_boolean(filter)]);
                    this.run_under(filter, |this| this.run_iteration(statement, item, state, origin));
                    filter
                })
            });
            let carried_count = carried.len();
            for (index, (before, after)) in namespaces.iter().zip(&self.namespaces).enumerate() {
                for (name, value) in after.iter().filter(|(name, value)| before.get(*name) != Some(value)) {
                    if carried.iter().all(|known| (known.0, &known.1) != (index, name)) {
                        let initial = before.get(name).copied().unwrap_or(TermId::UNBOUND);
                        self.render.is_opaque |= self.has_object(*value) || self.has_object(initial);
                        let operands = [item, arena.intern_value(carried.len()), initial];
                        carried.push((index, name.clone(), arena.intern_derived("carried", Type::Defined, &operands)));
                    }
                }
            }
            if carried.len() == carried_count {
                break result;
            }
        };
        self.render.loop_depth = depth - 1;
        self.repeat_events(&events);

        let mut body = self.render.output.split_off(output_length);
        let is_active = arena.and(self.path, is_nonempty);
        let make_segment = |condition, term| Segment { origin: Some(origin), ..Segment::new(condition, term) };
        if !carried.is_empty() {
            let breaks = body.iter().filter(|segment| arena.get_marker(segment.term) == Some(Marker::Break));
            let mut steps = Vec::from_iter(breaks.map(|segment| arena.intern_boolean(segment.condition)));
            steps.extend(carried.iter().flat_map(|(index, name, value)| [*value, self.namespaces[*index][name]]));
            let steps = arena.intern_derived("steps", Type::Defined, &steps);
            for (index, name, value) in carried {
                let initial = namespaces[index].get(&name).copied().unwrap_or(TermId::INVALID);
                let result = arena.intern_derived("result", Type::Defined, &[value, steps]);
                self.namespaces[index]
                    .insert(name, arena.intern_choice([(is_active, result), (arena.not(is_active), initial)]));
            }
            body.extend((!body.is_empty()).then(|| make_segment(is_active, steps)));
        }
        let has_output = arena.eliminate_loop_variables(arena.or_all(body.iter().map(|it| it.condition)), depth);
        let condition = arena.and(is_active, has_output);
        if !condition.is_false() {
            let [start, end] = [Marker::LoopStart, Marker::LoopEnd].map(|marker| arena.intern_marker(marker, [item]));
            self.render.output.push(make_segment(condition, start));
            self.render.output.extend(body);
            self.render.output.push(make_segment(condition, end));
        }
        if filter.is_true() || statement.else_body.is_empty() {
            return is_nonempty;
        }
        let has_match = arena.intern_derived("any", Type::Boolean, &[item, arena.intern_boolean(filter)]);
        arena.and(is_nonempty, self.get_truth(has_match, origin))
    }

    fn evaluate_loop_filter(&mut self, statement: &Loop, element: TermId, origin: Origin) -> Condition {
        let Some(filter) = &statement.filter else { return Condition::TRUE };
        let evaluate = |this: &mut Self| {
            this.assign_target(&statement.target, element, origin);
            this.evaluate_truth(filter)
        };
        self.run_in_frame(evaluate).0
    }

    fn run_iteration(&mut self, statement: &Loop, element: TermId, state: LoopState, origin: Origin) {
        self.loops.push(state);
        let object = self.arena.intern_term(Term::Object(Object::Loop(self.loops.len() - 1)));
        self.run_in_frame(|this| {
            this.assign_local(&"loop".into(), object);
            this.assign_target(&statement.target, element, origin);
            this.run_body(&statement.body);
        });
    }

    /// Returns `loop.NAME`; `None` if there is no such attribute.
    pub(super) fn get_loop_attribute(&mut self, index: usize, name: &str) -> Option<TermId> {
        let arena = self.arena;
        let value_type = match name {
            "depth" | "depth0" => return Some(arena.intern_value(usize::from(name == "depth"))),
            "first" | "last" => Type::Boolean,
            "index" | "index0" | "revindex" | "revindex0" | "length" => Type::Integer,
            "previtem" | "nextitem" => Type::Unknown,
            _ => return None,
        };
        let (elements, position) = match self.loops[index].clone() {
            LoopState::Symbolic(operands) => {
                return Some(arena.intern_derived(&format!("loop.{name}"), value_type, &operands));
            }
            LoopState::Unrolled(elements, position) => (elements, position),
        };
        let count = elements.entries.len();
        Some(match (name, elements.is_unconditional) {
            ("first", true) => arena.intern_value(position == 0),
            ("last", true) => arena.intern_value(position + 1 == count),
            ("index", true) => arena.intern_value(position + 1),
            ("index0", true) => arena.intern_value(position),
            ("revindex", true) => arena.intern_value(count - position),
            ("revindex0", true) => arena.intern_value(count - position - 1),
            ("length", true) => arena.intern_value(count),
            ("first" | "last", false) => {
                let get_index = |distance: usize| if name == "last" { count - 1 - distance } else { distance };
                let has_neighbor = elements.has_neighbor[usize::from(name == "last")].get_or_init(|| {
                    let conditions = (0..count).map(|distance| elements.entries[get_index(distance)].0);
                    conditions
                        .scan(Condition::FALSE, |any, it| Some(std::mem::replace(any, arena.or(*any, it))))
                        .collect()
                });
                arena.intern_boolean(arena.not(has_neighbor[get_index(position)]))
            }
            _ => {
                let list = *elements
                    .list
                    .get_or_init(|| self.convert_objects(arena.intern_term(Term::List(elements.entries.clone()))));
                arena.intern_derived(&format!("loop.{name}"), value_type, &[list, arena.intern_value(position)])
            }
        })
    }

    /// Evaluates `loop.cycle(...)`.
    pub(super) fn cycle_values(&mut self, index: usize, values: &[TermId], origin: Origin) -> TermId {
        let position = self.get_loop_attribute(index, "index0").unwrap_or(TermId::INVALID);
        let remainder = Operator::new(OperatorKind::Arithmetic, "%", "$0 % $1");
        let position = self.apply_operator(&remainder, vec![position, self.arena.intern_value(values.len())], origin);
        let list = self.arena.intern_term(Term::List(values.iter().map(|&value| (Condition::TRUE, value)).collect()));
        self.apply_operator(&Operator::new(OperatorKind::Index, "[]", "$0[$1]"), vec![list, position], origin)
    }
}
