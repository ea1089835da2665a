//! Converts values to what a template makes of them: text, a truth value or an error.

use super::Evaluator;
use crate::analysis::{
    Block, Call, Condition, Event, Function, Guarded, Marker, Object, Operator, Segment, SliceBounds, SourcePosition,
    Term, TermId, Type,
};

/// Once a pack's layouts and tools have copied this many segments, each further text is one residual.
const MAX_COPIED_SEGMENTS: usize = 6_000_000;

impl Evaluator<'_> {
    /// Returns the segments that `{{ value }}` prints. Their conditions do not include the path.
    pub(crate) fn print_value(&mut self, value: TermId, origin: SourcePosition) -> Vec<Segment> {
        self.convert_to_segments(value, &Operator::Print, origin)
    }

    /// Evaluates `a ~ b`.
    pub(super) fn concatenate_values(&mut self, operands: &[TermId], origin: SourcePosition) -> TermId {
        let segments = operands
            .iter()
            .flat_map(|&operand| self.convert_to_segments(operand, &Operator::Stringify, origin))
            .collect();
        self.arena.intern_text(segments)
    }

    /// `format` is [`Operator::Print`] or [`Operator::Stringify`], which differ on booleans.
    fn convert_to_segments(&mut self, value: TermId, format: &Operator, origin: SourcePosition) -> Vec<Segment> {
        let arena = self.arena;
        let text = match &*arena.get_term(value) {
            Term::Literal(_) => value,
            Term::Text(segments) if !self.has_conflicting_loop(segments) && self.reserve_segments(segments.len()) => {
                return if self.consume_steps(segments.len()) { segments.clone() } else { Vec::new() };
            }
            Term::Choice(alternatives) => return self.convert_alternatives(alternatives, format, origin),
            Term::Boolean(_) if arena.get_constant(value).is_none() => {
                return self.convert_alternatives(&self.list_alternatives(value), format, origin);
            }
            Term::Object(Object::Model(object)) => {
                let fact = self.get_model_fact(object.get_printed_fact(), origin);
                return self.convert_to_segments(fact, format, origin);
            }
            Term::Object(Object::Tool(tool)) => self.get_tool_attribute(*tool, "name").unwrap_or(TermId::INVALID),
            _ if matches!(arena.get_type(value), Type::Text | Type::Integer) => {
                self.apply_to_values(&Operator::Print, &[value], origin)
            }
            _ => self.apply_to_values(format, &[value], origin),
        };
        let segments = match arena.get_literal(text) {
            Some(text) => arena.split_literal(&text, Some(origin)),
            None => vec![Segment { origin: Some(origin), ..Segment::new(Condition::TRUE, text) }],
        };
        self.consume_steps(segments.len());
        segments
    }

    fn convert_alternatives(
        &mut self,
        alternatives: &[Guarded],
        format: &Operator,
        origin: SourcePosition,
    ) -> Vec<Segment> {
        let mut segments = Vec::new();
        for &(condition, value) in alternatives {
            if self.arena.intersects(condition, self.path) {
                let inner = self.run_under(condition, |this| this.convert_to_segments(value, format, origin));
                segments.extend(self.arena.restrict_segments(&inner, condition));
            }
        }
        segments
    }

    /// Returns whether `count` segments may be copied. In a template, the step budget limits that instead.
    fn reserve_segments(&self, count: usize) -> bool {
        if !self.render.units.is_empty() {
            return true;
        }
        self.context.copied_segment_count.update(|total| total + count);
        self.context.copied_segment_count.get() <= MAX_COPIED_SEGMENTS
    }

    /// Returns whether `segments` have a loop whose item could be confused with that of an enclosing loop.
    fn has_conflicting_loop(&self, segments: &[Segment]) -> bool {
        let is_conflicting = |segment: &Segment| match &*self.arena.get_term(segment.term) {
            Term::Marker(Marker::Start(Block::Loop), operands) => {
                matches!(*self.arena.get_term(operands[0]), Term::Item(_, depth) if depth <= self.render.loop_depth)
            }
            _ => false,
        };
        self.render.loop_depth > 0 && segments.iter().any(is_conflicting)
    }

    /// Returns the condition under which `value` is true in an `if`.
    pub(crate) fn get_truth(&mut self, value: TermId, origin: SourcePosition) -> Condition {
        let arena = self.arena;
        match &*arena.get_term(value) {
            Term::Boolean(condition) => *condition,
            Term::Literal(text) => (!text.is_empty()).into(),
            Term::Constant(constant) => constant.value.is_true().into(),
            Term::Choice(alternatives) => {
                let mut truths = Vec::new();
                for &(condition, value) in alternatives {
                    truths.push(arena.and(condition, self.run_under(condition, |this| this.get_truth(value, origin))));
                }
                arena.or_all(truths)
            }
            Term::List(elements) => arena.or_all(elements.iter().map(|&(condition, _)| condition)),
            Term::Map(entries) => (!entries.is_empty()).into(),
            Term::Text(segments) => self.test_text_nonempty(value, segments),
            Term::Object(Object::Tools) => self.test_any_tool(origin),
            Term::Object(Object::Model(_) | Object::Tool(_) | Object::Macro(_)) => Condition::TRUE,
            Term::Object(Object::Function(_) | Object::Loop(_) | Object::Module(_) | Object::Namespace(_)) => {
                arena.test_truth(self.make_opaque(origin, "this value in a condition"))
            }
            Term::Undefined(..) | Term::Unbound => Condition::FALSE,
            // Both branches are evaluated, so that an error in the test hides none in them.
            Term::Invalid => arena.test_truth(value),
            _ if self.strip_laziness(value) != value => self.get_truth(self.strip_laziness(value), origin),
            Term::Input(_)
            | Term::Model(_)
            | Term::Item(..)
            | Term::Apply(..)
            | Term::Derived(..)
            | Term::Marker(..) => match arena.get_type(value) {
                Type::Text => arena.not(arena.test_equality(value, TermId::EMPTY)),
                Type::Integer | Type::Number => arena.not(arena.test_number_range(value, (0, 0))),
                Type::List | Type::Map => self.test_nonempty(value, origin),
                Type::Boolean | Type::Sequence | Type::Defined | Type::Unknown => arena.test_truth(value),
            },
        }
    }

    fn test_text_nonempty(&self, text: TermId, segments: &[Segment]) -> Condition {
        let arena = self.arena;
        let literals: Vec<&Segment> = segments.iter().filter(|segment| arena.is_literal(segment.term)).collect();
        let has_literal = arena.or_all(literals.iter().map(|segment| segment.condition));
        if literals.len() == segments.len() {
            return has_literal;
        }
        let visibility = arena.get_visibility(segments);
        let is_nonempty = arena.not(arena.test_equality(text, TermId::EMPTY));
        arena.or(visibility.certain, arena.and(arena.or(visibility.possible, has_literal), is_nonempty))
    }

    /// Returns the condition that a loop over the open-ended `iterable` runs.
    pub(super) fn test_nonempty(&mut self, mut iterable: TermId, origin: SourcePosition) -> Condition {
        const PREFIX: Operator = Operator::Slice(SliceBounds { has_start: false, has_stop: true, has_step: false });
        let arena = self.arena;
        let mut is_source_nonempty = Condition::TRUE;
        match &*arena.get_term(iterable) {
            Term::Invalid => return Condition::TRUE,
            Term::Derived(Function::EnabledServers, operands) => return self.test_nonempty(operands[0], origin),
            Term::Apply(operator, operands)
                if operator.preserves_elements() && self.find_list_input(iterable).is_some() =>
            {
                is_source_nonempty = self.test_nonempty(operands[0], origin);
                let is_prefix =
                    *operator == PREFIX && arena.get_constant(operands[1]).and_then(|stop| stop.as_i64()) > Some(0);
                if is_prefix
                    || operator.is_filter(&["list", "reverse", "sort", "unique"])
                    || *operator == Operator::Materialize
                {
                    return is_source_nonempty;
                }
            }
            _ => {}
        }
        if !arena.get_type(iterable).has_length() {
            iterable = self.create_residual(&Operator::from_filter("list"), vec![iterable], origin);
        }
        let length = self.create_residual(&Operator::from_filter("length"), vec![iterable], origin);
        arena.and(is_source_nonempty, arena.test_number_range(length, (1, i64::MAX)))
    }

    /// Records the error of using `value` where it is undefined, and returns it with those alternatives invalid.
    pub(super) fn require_defined(&mut self, value: TermId, origin: SourcePosition) -> TermId {
        if self.arena.get_type(value) != Type::Unknown {
            return value;
        }
        match &*self.arena.get_term(value) {
            Term::Undefined(..) => {
                self.record_event(Event::Undefined(value));
                TermId::INVALID
            }
            Term::Choice(alternatives) => {
                let mut required = Vec::new();
                for &(condition, value) in alternatives {
                    required.push((condition, self.run_under(condition, |this| this.require_defined(value, origin))));
                }
                self.arena.intern_choice(required)
            }
            _ if self.is_open(value) => {
                self.create_residual(&Operator::Print, vec![value], origin);
                value
            }
            _ => value,
        }
    }

    pub(super) fn get_defined_condition(&mut self, value: TermId, origin: SourcePosition) -> Condition {
        let result = self.apply_operator(&Operator::Test(Call::new("defined", 0)), vec![value], origin);
        self.get_truth(result, origin)
    }
}
