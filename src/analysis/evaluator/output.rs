//! Converts values to what a template makes of them: text, a truth value or an error.

use super::{Evaluator, Event};
use crate::analysis::{
    Condition, Encoding, Marker, Object, Operator, OperatorKind, Origin, Segment, Term, TermId, Type,
};

impl Evaluator<'_> {
    /// Returns the segments that `{{ value }}` prints. Their conditions do not include the path.
    pub(crate) fn print_value(&mut self, value: TermId, origin: Origin) -> Vec<Segment> {
        self.convert_to_segments(value, false, origin)
    }

    /// Evaluates `a ~ b`.
    pub(super) fn concatenate_values(&mut self, operands: &[TermId], origin: Origin) -> TermId {
        let segments = operands.iter().flat_map(|&operand| self.convert_to_segments(operand, true, origin)).collect();
        self.arena.intern_text(segments)
    }

    fn convert_to_segments(&mut self, value: TermId, is_concatenated: bool, origin: Origin) -> Vec<Segment> {
        let arena = self.arena;
        let convert_alternatives = |this: &mut Self, alternatives: &[(Condition, TermId)]| {
            let mut segments = Vec::new();
            for &(condition, value) in alternatives {
                if arena.intersects(condition, this.path) {
                    let inner =
                        this.run_under(condition, |this| this.convert_to_segments(value, is_concatenated, origin));
                    segments.extend(arena.restrict_segments(&inner, condition));
                }
            }
            segments
        };
        let text = match &*arena.get_term(value) {
            Term::Literal(text) => return arena.split_literal(text, Condition::TRUE, Some(origin)),
            Term::Text(segments) if !self.has_conflicting_loop(segments) => return segments.clone(),
            Term::Choice(alternatives) => return convert_alternatives(self, alternatives),
            Term::Boolean(condition) if arena.get_constant(value).is_none() => {
                let alternatives =
                    [(*condition, arena.intern_value(true)), (arena.not(*condition), arena.intern_value(false))];
                return convert_alternatives(self, &alternatives);
            }
            Term::Object(object @ (Object::Model | Object::Provider | Object::Tool(_))) => {
                let attribute = Operator::from_attribute(if let Object::Tool(_) = object { "name" } else { "id" });
                let name = self.apply_operator(&attribute, vec![value], origin);
                return self.convert_to_segments(name, is_concatenated, origin);
            }
            // `~` and `{{ }}` format booleans differently.
            _ if is_concatenated && !matches!(arena.get_type(value), Type::Text | Type::Integer) => {
                self.apply_to_values(&Operator::new(OperatorKind::Concat, "~", "$0 ~ \"\""), &[value], origin)
            }
            _ => self.apply_to_values(&Operator::new(OperatorKind::Print, "", "$0"), &[value], origin),
        };
        match arena.get_literal(text) {
            Some(text) => arena.split_literal(&text, Condition::TRUE, Some(origin)),
            None => vec![Segment { origin: Some(origin), ..Segment::new(Condition::TRUE, text) }],
        }
    }

    /// Returns whether `segments` have a loop whose item could be confused with that of an enclosing loop.
    fn has_conflicting_loop(&self, segments: &[Segment]) -> bool {
        let get_depth = |segment: &Segment| match &*self.arena.get_term(segment.term) {
            Term::Marker(Marker::LoopStart, item) if let Term::Item(_, depth) = *self.arena.get_term(item[0]) => {
                Some(depth)
            }
            _ => None,
        };
        self.render.loop_depth > 0 && segments.iter().filter_map(get_depth).any(|depth| depth <= self.render.loop_depth)
    }

    /// Returns the condition under which `value` is true in an `if`.
    pub(super) fn get_truth(&mut self, value: TermId, origin: Origin) -> Condition {
        let arena = self.arena;
        match &*arena.get_term(value) {
            Term::Boolean(condition) => *condition,
            Term::Literal(text) => (!text.is_empty()).into(),
            Term::Constant(constant) => constant.value.is_true().into(),
            Term::Choice(alternatives) => {
                let get_truth = |&(condition, value): &(Condition, TermId)| {
                    arena.and(condition, self.run_under(condition, |this| this.get_truth(value, origin)))
                };
                arena.or_all(Vec::from_iter(alternatives.iter().map(get_truth)))
            }
            Term::List(elements) => arena.or_all(elements.iter().map(|element| element.0)),
            Term::Map(entries) => (!entries.is_empty()).into(),
            Term::Text(segments) => {
                let [certain, possible] = arena.get_visibility(segments);
                let is_plain = segments.iter().all(|segment| arena.is_literal(segment.term));
                let has_literal =
                    arena.or_all(segments.iter().filter(|it| arena.is_literal(it.term)).map(|it| it.condition));
                if is_plain {
                    return has_literal;
                }
                let is_nonempty = arena.not(arena.is_equal_to_literal(value, TermId::EMPTY));
                arena.or(certain, arena.and(arena.or(possible, has_literal), is_nonempty))
            }
            Term::Object(Object::Tools) => {
                let tools = self.list_enabled_tools();
                self.get_truth(tools, origin)
            }
            Term::Object(Object::Model | Object::Provider | Object::Tool(_)) => Condition::TRUE,
            Term::Object(_) => arena.is_encoded_within(self.make_opaque(), Encoding::Truth, (1, 1)),
            Term::Undefined(..) | Term::Unbound => Condition::FALSE,
            // Both branches are evaluated, so that an error in the test hides none in them.
            Term::Invalid => arena.is_encoded_within(value, Encoding::Truth, (1, 1)),
            _ => match arena.get_type(value) {
                Type::Text => arena.not(arena.is_equal_to_literal(value, TermId::EMPTY)),
                Type::Integer | Type::Number => arena.not(arena.is_number_within(value, (0, 0))),
                Type::List | Type::Map => self.has_elements(value, origin),
                _ => arena.is_encoded_within(value, Encoding::Truth, (1, 1)),
            },
        }
    }

    /// Returns the condition that a loop over the open-ended `iterable` runs.
    pub(super) fn has_elements(&mut self, mut iterable: TermId, origin: Origin) -> Condition {
        if iterable == TermId::INVALID {
            return Condition::TRUE;
        }
        let (arena, mut source_has_elements) = (self.arena, Condition::TRUE);
        if let Term::Apply(operator, operands) = &*arena.get_term(iterable)
            && operator.preserves_elements()
            && self.find_list_input(iterable).is_some()
        {
            source_has_elements = self.has_elements(operands[0], origin);
            let is_prefix =
                operator.pattern == "$0[:$1]" && arena.get_constant(operands[1]).and_then(|it| it.as_i64()) > Some(0);
            if is_prefix || ["list", "reverse", "sort", "unique"].contains(&&*operator.name) {
                return source_has_elements;
            }
        }
        if !arena.get_type(iterable).has_length() {
            iterable = self.create_residual(&Operator::from_filter("list"), vec![iterable], origin);
        }
        let length = self.create_residual(&Operator::from_filter("length"), vec![iterable], origin);
        arena.and(source_has_elements, arena.is_number_within(length, (1, i64::MAX)))
    }

    /// Records the error of using `value` where it is undefined, and returns it with those alternatives invalid.
    pub(super) fn require_defined(&mut self, value: TermId, origin: Origin) -> TermId {
        match &*self.arena.get_term(value) {
            Term::Undefined(..) => {
                self.record_event(Event::Undefined(value));
                TermId::INVALID
            }
            Term::Choice(alternatives) if self.arena.get_type(value) == Type::Unknown => {
                let require = |&(when, value): &(Condition, TermId)| {
                    (when, self.run_under(when, |this| this.require_defined(value, origin)))
                };
                let required = Vec::from_iter(alternatives.iter().map(require));
                self.arena.intern_choice(required)
            }
            Term::Apply(..) | Term::Item(..) | Term::Marker(..) if self.arena.get_type(value) == Type::Unknown => {
                self.create_residual(&Operator::new(OperatorKind::Print, "", "$0"), vec![value], origin);
                value
            }
            _ => value,
        }
    }

    /// Returns the condition under which `value` is defined.
    pub(super) fn is_defined(&mut self, value: TermId, origin: Origin) -> Condition {
        let result =
            self.apply_operator(&Operator::new(OperatorKind::Test, "defined", "$0 is defined"), vec![value], origin);
        self.get_truth(result, origin)
    }
}
