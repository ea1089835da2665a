//! Applies an operator to symbolic operands: folds constants, turns comparisons into conditions, or leaves a residual.

use minijinja::ErrorKind;
use minijinja::value::ValueKind;

use super::Evaluator;
use super::alternatives::MAX_COMBINATIONS;
use crate::analysis::operations::{Folded, is_omitted};
use crate::analysis::variables::encode_float;
use crate::analysis::{Arithmetic, Condition, Event, Operator, SourcePosition, Term, TermId, Type};
use crate::template::describe_operation_error;

/// The most combinations of alternatives that each get a residual of their own.
const MAX_RESIDUAL_COMBINATIONS: usize = 8;
/// Larger integers are not exact as floats.
const MAX_EXACT_FLOAT: f64 = 9e15;

impl Evaluator<'_> {
    pub(super) fn apply_operator(
        &mut self,
        operator: &Operator,
        mut operands: Vec<TermId>,
        origin: SourcePosition,
    ) -> TermId {
        if operator.only_iterates() {
            operands[0] = self.strip_laziness(operands[0]);
        }
        if let Some(value) = self.apply_without_alternatives(operator, &operands, origin) {
            return value;
        }
        let max_count =
            if self.leaves_residual(operator, &operands) { MAX_RESIDUAL_COMBINATIONS } else { MAX_COMBINATIONS };
        self.map_combinations(operands, max_count, |this, operands| this.apply_to_values(operator, operands, origin))
    }

    /// Evaluates the operators whose result can keep the alternatives of its operands inside.
    fn apply_without_alternatives(
        &mut self,
        operator: &Operator,
        operands: &[TermId],
        origin: SourcePosition,
    ) -> Option<TermId> {
        let arena = self.arena;
        let are_texts = operands.iter().all(|&operand| arena.get_type(operand) == Type::Text);
        let may_be_safe = |&operand: &TermId| arena.get_properties(operand).contents.has_safe;
        match (operator, operands) {
            // Two safe texts give a safe one.
            (Operator::Concat | Operator::Arithmetic(Arithmetic::Add), _) if operands.iter().all(may_be_safe) => None,
            (Operator::Concat, _) => Some(self.concatenate_values(operands, origin)),
            (Operator::Arithmetic(Arithmetic::Add), _) if are_texts => Some(self.concatenate_values(operands, origin)),
            (Operator::List, _) => {
                Some(arena.intern_list(operands.iter().map(|&element| (Condition::TRUE, element)).collect()))
            }
            (Operator::Map, _) => self.create_map(operands),
            (Operator::Materialize, &[value]) if !self.may_be_lazy(value) => Some(value),
            (Operator::Equal, &[left, right]) => {
                let condition = self.find_alternative(left, right).or_else(|| self.find_alternative(right, left))?;
                Some(arena.intern_boolean(condition))
            }
            _ => self.apply_to_list(operator, operands, origin),
        }
    }

    /// Returns whether every combination of the operands' alternatives gives a residual that decides no condition.
    fn leaves_residual(&self, operator: &Operator, operands: &[TermId]) -> bool {
        let decides = matches!(operator, Operator::Equal | Operator::Less | Operator::Contains | Operator::Index);
        !decides && operands.iter().any(|&operand| self.is_open(operand))
    }

    /// Returns whether `term` is a single value that only a build can compute.
    pub(super) fn is_open(&self, term: TermId) -> bool {
        matches!(
            *self.arena.get_term(term),
            Term::Input(_) | Term::Model(_) | Term::Item(..) | Term::Apply(..) | Term::Derived(..)
        )
    }

    /// Returns a map literal whose keys are distinct literals, unless it is a constant.
    fn create_map(&self, operands: &[TermId]) -> Option<TermId> {
        let arena = self.arena;
        let entries: Vec<(TermId, TermId)> = operands.chunks(2).map(|entry| (entry[0], entry[1])).collect();
        let keys = foldhash::HashSet::from_iter(entries.iter().map(|&(key, _)| key));
        let has_distinct_literals = keys.len() == entries.len() && keys.into_iter().all(|key| arena.is_literal(key));
        let is_constant = operands.iter().all(|&operand| arena.get_constant(operand).is_some());
        (has_distinct_literals && !is_constant).then(|| arena.intern_term(Term::Map(entries)))
    }

    /// Returns the condition that a choice among literals equals `literal`.
    fn find_alternative(&self, choice: TermId, literal: TermId) -> Option<Condition> {
        let Term::Choice(entries) = &*self.arena.get_term(choice) else { return None };
        if !self.arena.is_literal(literal) || !entries.iter().all(|&(_, value)| self.arena.is_literal(value)) {
            return None;
        }
        Some(entries.iter().find(|&&(_, value)| value == literal).map_or(Condition::FALSE, |&(condition, _)| condition))
    }

    /// Applies `operator` to one combination of alternatives.
    pub(super) fn apply_to_values(
        &mut self,
        operator: &Operator,
        operands: &[TermId],
        origin: SourcePosition,
    ) -> TermId {
        let arena = self.arena;
        if !arena.is_pure(operator, operands) {
            return self.apply_unlisted(operator, operands.len(), origin);
        }
        if operands.contains(&TermId::INVALID) {
            return TermId::INVALID;
        }
        if let Some(value) = self
            .apply_to_structure(operator, operands, origin)
            .or_else(|| self.apply_to_list(operator, operands, origin))
            .or_else(|| self.apply_predicate(operator, operands, origin))
        {
            return value;
        }
        let Some(result) = arena.fold_operator(operator, operands) else {
            return self.create_residual(operator, operands.to_vec(), origin);
        };
        let undefined =
            operands.iter().copied().find(|&operand| matches!(*arena.get_term(operand), Term::Undefined(..)));
        match (result, undefined) {
            (Ok(Folded { value, .. }), _) if value.is_undefined() && !is_omitted(&value) => {
                undefined.unwrap_or_else(|| self.create_undefined(operator, operands, origin))
            }
            (Ok(Folded { value, term: Some(term) }), _) => {
                self.consume_steps(value.len().unwrap_or(0) / 16);
                term
            }
            (Ok(Folded { term: None, .. }), _) => self.exhaust_budget(),
            (Err(_), Some(undefined)) => self.require_defined(undefined, origin),
            (Err(error), None) => {
                let error = describe_operation_error(&error);
                self.record_event(Event::Failure { origin: Some(origin), error, is_certain: false });
                TermId::INVALID
            }
        }
    }

    /// An unknown filter or test is an error. Any other operator that is not on the allow-list is opaque.
    fn apply_unlisted(&mut self, operator: &Operator, operand_count: usize, origin: SourcePosition) -> TermId {
        let name = operator.get_call_name().unwrap_or_default();
        if let Operator::Filter(_) | Operator::Test(_) = operator
            && let Some(Err(error)) =
                self.arena.fold_operator(operator, &vec![self.arena.intern_value(()); operand_count])
            && matches!(error.kind(), ErrorKind::UnknownFilter | ErrorKind::UnknownTest)
        {
            return self.record_error(Some(origin), describe_operation_error(&error));
        }
        self.make_opaque(origin, &format!("this use of `{name}`"))
    }

    fn create_undefined(&self, operator: &Operator, operands: &[TermId], origin: SourcePosition) -> TermId {
        let arena = self.arena;
        let key = match (operator.get_attribute_name(), operands) {
            (Some(name), _) => name.clone(),
            (_, &[_, key]) if let Some(key) = arena.get_literal(key) => (*key).into(),
            _ => arena.format_term(arena.intern_term(Term::Apply(operator.clone(), operands.into()))).into(),
        };
        arena.intern_term(Term::Undefined(key, operands.first().copied(), origin))
    }

    pub(super) fn create_residual(
        &mut self,
        operator: &Operator,
        operands: Vec<TermId>,
        origin: SourcePosition,
    ) -> TermId {
        let arena = self.arena;
        if let Some(&operand) = operands.iter().find(|&&operand| arena.get_properties(operand).has_object) {
            return self.make_opaque(origin, &format!("this operation on `{}`", arena.format_term(operand)));
        }
        let operator = match operator {
            Operator::GuardedAttribute(name) if !arena.get_properties(operands[0]).contents.has_record => {
                Operator::Attribute(name.clone())
            }
            _ => operator.clone(),
        };
        let term = arena.intern_term(Term::Apply(operator.clone(), operands.clone()));
        if !*arena.totalities.borrow_mut().entry(term).or_insert_with(|| arena.is_total(&operator, &operands)) {
            self.record_event(Event::Fallible(origin, term));
        }
        term
    }

    /// Evaluates a comparison of an open-ended value with a constant as a condition on one variable.
    fn apply_predicate(&mut self, operator: &Operator, operands: &[TermId], origin: SourcePosition) -> Option<TermId> {
        let arena = self.arena;
        let &[left, right] = operands else { return None };
        // `a == b` and `b == a` are one term.
        if *operator == Operator::Equal && left > right && self.is_open(left) && self.is_open(right) {
            return Some(self.create_residual(operator, vec![right, left], origin));
        }
        let (open, constant) = if self.is_open(left) { (left, right) } else { (right, left) };
        if !self.is_open(open) {
            return None;
        }
        let value = arena.get_constant(constant)?;
        let value_type = arena.get_type(open);
        let condition = match operator {
            Operator::Contains if open == left && value.kind() == ValueKind::Seq && value_type != Type::Unknown => {
                let elements = self.list_elements(constant)?;
                self.test_membership(open, &elements, origin)
            }
            Operator::Equal if arena.is_literal(constant) => {
                self.require_defined(open, origin);
                arena.test_equality(open, constant)
            }
            Operator::Equal | Operator::Less if value_type.is_numeric() && value.is_number() => {
                let number = f64::try_from(value).ok().filter(|number| number.abs() < MAX_EXACT_FLOAT)?;
                let (floor, ceiling) = match value_type {
                    Type::Integer => (number.floor() as i64, number.ceil() as i64),
                    _ => (encode_float(number), encode_float(number)),
                };
                let interval = match operator {
                    Operator::Equal => (ceiling, floor),
                    _ if open == left => (i64::MIN, ceiling - 1),
                    _ => (floor + 1, i64::MAX),
                };
                arena.test_number_range(open, interval)
            }
            // `a == 1` and `1 == a` are one term.
            Operator::Equal if open == right => return Some(self.create_residual(operator, vec![right, left], origin)),
            _ => return None,
        };
        Some(arena.intern_boolean(condition))
    }
}
