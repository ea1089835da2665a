//! Applies an operator to symbolic operands: folds constants, turns comparisons into conditions, or leaves a residual.

use std::rc::Rc;

use minijinja::ErrorKind;

use super::{Evaluator, Event};
use crate::analysis::variables::encode_float;
use crate::analysis::{Condition, Operator, OperatorKind, Origin, Term, TermId, Type};
use crate::template::describe_operation_error;

/// The most combinations of alternatives that an operator is applied to, for complex and for simple conditions.
const MAX_COMBINATIONS: [usize; 2] = [16, 4096];
const MAX_SIMPLE_HEIGHT: u32 = 3;
/// Larger integers are not exact as floats.
const MAX_EXACT_FLOAT: f64 = 9e15;

impl Evaluator<'_> {
    pub(super) fn apply_operator(&mut self, operator: &Rc<Operator>, operands: Vec<TermId>, origin: Origin) -> TermId {
        let arena = self.arena;
        let is_constant = || operands.iter().all(|&operand| arena.get_constant(operand).is_some());
        let are_texts = || operands.iter().all(|&operand| arena.get_type(operand) == Type::Text);
        let are_defined = || operands.iter().all(|&operand| arena.get_type(operand) != Type::Unknown);
        match (operator.kind, &operands[..]) {
            (OperatorKind::Concat, _) => return self.concatenate_values(&operands, origin),
            (OperatorKind::Arithmetic, [_, _]) if are_texts() && &*operator.name == "+" => {
                return self.concatenate_values(&operands, origin);
            }
            (OperatorKind::List, _) if !is_constant() && are_defined() => {
                return arena.intern_term(Term::List(operands.iter().map(|&it| (Condition::TRUE, it)).collect()));
            }
            (OperatorKind::Equal, &[left, right]) => {
                if let Some(condition) =
                    self.find_alternative(left, right).or_else(|| self.find_alternative(right, left))
                {
                    return arena.intern_boolean(condition);
                }
            }
            _ => {}
        }
        self.map_alternatives(operands, |this, operands| this.apply_to_values(operator, operands, origin))
    }

    /// Calls `apply` for each combination of the operands' alternatives, under its condition, and merges the results.
    /// With too many combinations, it is called once with the operands as they are.
    pub(super) fn map_alternatives(
        &mut self,
        operands: Vec<TermId>,
        mut apply: impl FnMut(&mut Self, &[TermId]) -> TermId,
    ) -> TermId {
        let has_alternatives = |&operand: &TermId| {
            matches!(*self.arena.get_term(operand), Term::Choice(_) | Term::Boolean(_) | Term::Text(_))
        };
        if !operands.iter().any(has_alternatives) {
            return apply(self, &operands);
        }
        let lists = Vec::from_iter(operands.iter().map(|&operand| self.list_alternatives(operand)));
        if lists.iter().all(|list| list.len() == 1) {
            return apply(self, &Vec::from_iter(lists.iter().map(|list| list[0].1)));
        }
        let is_simple = lists.iter().flatten().all(|it| self.arena.get_height(it.0) <= MAX_SIMPLE_HEIGHT);
        let count = lists.iter().fold(1_usize, |count, list| count.saturating_mul(list.len()));
        if count > MAX_COMBINATIONS[usize::from(is_simple)] || !self.consume_steps(count) {
            return apply(self, &operands);
        }
        let mut combinations = vec![(Condition::TRUE, Vec::new())];
        for list in lists {
            let extend = |(condition, values): &(Condition, Vec<TermId>)| {
                let get_condition = |when| if list.len() == 1 { *condition } else { self.arena.and(*condition, when) };
                Vec::from_iter(
                    list.iter().map(|&(when, value)| (get_condition(when), [&values[..], &[value]].concat())),
                )
            };
            combinations =
                combinations.iter().flat_map(extend).filter(|it| self.arena.intersects(it.0, self.path)).collect();
        }
        let results =
            combinations.iter().map(|(when, values)| (*when, self.run_under(*when, |this| apply(this, values))));
        let results = Vec::from_iter(results);
        self.arena.intern_choice(results)
    }

    /// Returns the values that `term` can have on the current path.
    fn list_alternatives(&self, term: TermId) -> Vec<(Condition, TermId)> {
        let arena = self.arena;
        let mut alternatives = match &*arena.get_term(term) {
            Term::Choice(entries) => {
                let expand = |&(outer, value): &(Condition, TermId)| match *arena.get_term(value) {
                    Term::Boolean(_) | Term::Text(_) => {
                        let inner = self.list_alternatives(value);
                        inner.into_iter().map(|(when, value)| (arena.and(outer, when), value)).collect()
                    }
                    _ => vec![(outer, value)],
                };
                entries.iter().flat_map(expand).collect()
            }
            Term::Boolean(condition) => {
                vec![(*condition, arena.intern_value(true)), (arena.not(*condition), arena.intern_value(false))]
            }
            Term::Text(segments) => arena.expand_text(segments, self.path).unwrap_or(vec![(Condition::TRUE, term)]),
            _ => return vec![(Condition::TRUE, term)],
        };
        alternatives.retain(|alternative| arena.intersects(alternative.0, self.path));
        alternatives
    }

    /// Returns the condition that a choice among literals equals `literal`.
    fn find_alternative(&self, choice: TermId, literal: TermId) -> Option<Condition> {
        let Term::Choice(entries) = &*self.arena.get_term(choice) else { return None };
        let is_literal = |term| self.arena.is_literal(term);
        (is_literal(literal) && entries.iter().all(|entry| is_literal(entry.1)))
            .then(|| entries.iter().find(|entry| entry.1 == literal).map_or(Condition::FALSE, |entry| entry.0))
    }

    pub(super) fn apply_to_values(&mut self, operator: &Rc<Operator>, operands: &[TermId], origin: Origin) -> TermId {
        if operands.contains(&TermId::INVALID) {
            self.check_operator_exists(operator, operands.len(), origin);
            return TermId::INVALID;
        }
        if let Some(value) = self
            .apply_to_structure(operator, operands, origin)
            .or_else(|| self.apply_predicate(operator, operands, origin))
        {
            return value;
        }
        let operands = Vec::from_iter(operands.iter().map(|&operand| self.convert_objects(operand)));
        let Some(result) = self.arena.fold_operator(operator, &operands) else {
            return self.create_residual(operator, operands, origin);
        };
        let undefined = operands.iter().copied().find(|&it| matches!(*self.arena.get_term(it), Term::Undefined(..)));
        match (result, undefined) {
            (Ok((value, _)), _) if value.is_undefined() => {
                undefined.unwrap_or_else(|| self.create_undefined(operator, &operands, origin))
            }
            (Ok((value, term)), _) => {
                self.consume_steps(value.len().unwrap_or(0) / 16);
                term.unwrap_or_else(|| self.make_opaque())
            }
            (Err(_), Some(undefined)) => self.require_defined(undefined, origin),
            (Err(error), None) => {
                let is_certain = matches!(error.kind(), ErrorKind::UnknownFilter | ErrorKind::UnknownTest);
                self.record_event(Event::Failure(Some(origin), describe_operation_error(&error), is_certain));
                TermId::INVALID
            }
        }
    }

    pub(super) fn create_undefined(&self, operator: &Rc<Operator>, operands: &[TermId], origin: Origin) -> TermId {
        let key = match (operator.kind, operands) {
            (OperatorKind::Attribute, _) => operator.name.clone(),
            (_, &[_, key]) if let Some(key) = self.arena.get_literal(key) => Rc::from(&*key),
            _ => self.arena.format_term(self.arena.intern_term(Term::Apply(operator.clone(), operands.into()))).into(),
        };
        self.arena.intern_term(Term::Undefined(key, operands.first().copied(), origin))
    }

    pub(super) fn create_residual(&mut self, operator: &Rc<Operator>, operands: Vec<TermId>, origin: Origin) -> TermId {
        let (arena, result_type) = (self.arena, self.arena.get_result_type(operator, &operands));
        let term = arena.intern_typed_term(Term::Apply(operator.clone(), operands.clone()), result_type);
        if *arena.totalities.borrow_mut().entry(term).or_insert_with(|| arena.is_total(operator, &operands)) {
            return term;
        }
        if !self.check_operator_exists(operator, operands.len(), origin) {
            return TermId::INVALID;
        }
        self.record_event(Event::Fallible(origin, term));
        term
    }

    /// Records an error for an unknown filter or test, and returns whether it is known.
    fn check_operator_exists(&mut self, operator: &Rc<Operator>, operand_count: usize, origin: Origin) -> bool {
        if !matches!(operator.kind, OperatorKind::Filter | OperatorKind::Test) {
            return true;
        }
        match self.arena.fold_operator(operator, &vec![self.arena.intern_value(()); operand_count]) {
            Some(Err(error)) if matches!(error.kind(), ErrorKind::UnknownFilter | ErrorKind::UnknownTest) => {
                self.record_error(Some(origin), describe_operation_error(&error));
                false
            }
            _ => true,
        }
    }

    /// Evaluates a comparison of an open-ended value with a constant as a condition on one variable.
    fn apply_predicate(&mut self, operator: &Rc<Operator>, operands: &[TermId], origin: Origin) -> Option<TermId> {
        let (arena, &[left, right]) = (self.arena, operands) else { return None };
        let is_open = |term| {
            matches!(
                *arena.get_term(term),
                Term::Input(..) | Term::Model(_) | Term::Item(..) | Term::Apply(..) | Term::Marker(..)
            )
        };
        let (open, constant) = if is_open(left) { (left, right) } else { (right, left) };
        let (value, value_type) = (arena.get_constant(constant).filter(|_| is_open(open))?, arena.get_type(open));
        let condition = match operator.kind {
            OperatorKind::Contains
                if open == left && value.kind() == minijinja::value::ValueKind::Seq && value_type != Type::Unknown =>
            {
                let equal = Operator::new(OperatorKind::Equal, "==", "$0 == $1");
                let tests = Vec::from_iter(self.list_elements(constant)?.into_iter().map(|(_, element)| {
                    let is_equal = self.apply_operator(&equal, vec![open, element], origin);
                    self.get_truth(is_equal, origin)
                }));
                arena.or_all(tests)
            }
            OperatorKind::Equal if arena.is_literal(constant) => {
                self.require_defined(open, origin);
                arena.is_equal_to_literal(open, constant)
            }
            OperatorKind::Equal | OperatorKind::Less if value_type.is_numeric() && value.is_number() => {
                let number = f64::try_from(value).ok().filter(|number| number.abs() < MAX_EXACT_FLOAT)?;
                let (floor, ceiling) = match value_type {
                    Type::Integer => (number.floor() as i64, number.ceil() as i64),
                    _ => (encode_float(number), encode_float(number)),
                };
                let interval = match operator.kind {
                    OperatorKind::Equal => (ceiling, floor),
                    _ if open == left => (i64::MIN, ceiling - 1),
                    _ => (floor + 1, i64::MAX),
                };
                self.arena.is_number_within(open, interval)
            }
            // `a == 1` and `1 == a` are one term.
            OperatorKind::Equal if open == right => {
                return Some(self.create_residual(operator, vec![right, left], origin));
            }
            _ => return None,
        };
        Some(arena.intern_boolean(condition))
    }
}
