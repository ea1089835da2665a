//! One test on a path through a condition, and what it requires of an input.

use serde_json::Value as Json;

use super::Sampler;
use super::inputs::Requirement;
use super::shape::{AccessPath, find_access_path};
use crate::analysis::interpreter::Interpreter;
use crate::analysis::variables::{decode_float, encode_float};
use crate::analysis::{AnalysisArena, Encoding, Interval, Operator, Term, TermId, Variable};

pub(super) struct Constraint {
    pub variable: Variable,
    pub intervals: Vec<Interval>,
}

impl Constraint {
    pub fn accepts_value(&self, value: i64) -> bool {
        self.intervals.iter().any(|&(min, max)| (min..=max).contains(&value))
    }

    /// A variable that only a build can evaluate is assumed to meet it.
    pub fn is_met(&self, interpreter: &mut Interpreter) -> bool {
        match interpreter.evaluate_variable(self.variable) {
            Ok(value) => self.accepts_value(value),
            // A variable fails only where its guard is false, and then it counts as false.
            Err(cause) => !cause.is_failure() || self.accepts_value(0),
        }
    }

    /// Returns an accepted value: at first the one nearest to 0, then other boundaries.
    pub fn pick_value(&self, sampler: &mut Sampler) -> i64 {
        let boundaries = self.intervals.iter().flat_map(|&(min, max)| [0.clamp(min, max), min, max]);
        let mut values = Vec::from_iter(boundaries.filter(|&value| value > i64::MIN && value < i64::MAX));
        values.sort_by_key(|value| value.unsigned_abs());
        let index = if sampler.is_first_try { 0 } else { sampler.random.usize(..values.len().max(1)) };
        values.get(index).copied().unwrap_or(0)
    }

    /// Returns a requirement that is likely to satisfy the constraint. Evaluation decides whether it does.
    pub fn derive_requirement(
        &self,
        arena: &AnalysisArena,
        sampler: &mut Sampler,
    ) -> Option<(AccessPath, Requirement)> {
        let info = arena.get_variable_info(self.variable)?;
        let value = self.pick_value(sampler);
        let get_listed_value =
            || serde_json::to_value(arena.get_constant(*info.values.borrow().get_index(value as usize)?)?).ok();
        let requirement = match (info.encoding, &*arena.get_term(info.term)) {
            (Encoding::Integer, _) => Requirement::Equal(value.into()),
            (Encoding::Float, _) => {
                let candidates = [decode_float(value).round(), decode_float(value).ceil(), decode_float(value).floor()];
                let is_accepted = |number: &f64| self.accepts_value(encode_float(*number));
                Requirement::Equal(Json::from(candidates.into_iter().find(is_accepted).unwrap_or(decode_float(value))))
            }
            (Encoding::Length, _) => Requirement::Length(value as usize),
            (Encoding::Text, _) if self.accepts_value(i64::MAX) => Requirement::Truth(true),
            (Encoding::Text | Encoding::Finite, _) => Requirement::Equal(get_listed_value()?),
            (Encoding::Truth, Term::Apply(operator, operands)) => {
                require_result(arena, operator, operands, value == 1)?
            }
            (Encoding::Truth, _) => Requirement::Truth(value == 1),
            (Encoding::Version, _) => return None,
        };
        Some((find_access_path(arena, info.term)?, requirement))
    }
}

/// Returns a requirement under which the operation is likely to have the truth value `expected`.
pub(super) fn require_result(
    arena: &AnalysisArena,
    operator: &Operator,
    operands: &[TermId],
    expected: bool,
) -> Option<Requirement> {
    let literal = operands.iter().find_map(|&operand| arena.get_literal(operand)).map(|text| text.to_string());
    Some(match (operator, operator.get_call_name().unwrap_or_default(), expected) {
        (Operator::Contains, _, true) => Requirement::Contains(literal?),
        (_, "startswith" | "startingwith", true) => Requirement::Prefix(literal?),
        (_, "endswith" | "endingwith", true) => Requirement::Suffix(literal?),
        (Operator::Test(_), "defined", false) | (Operator::Test(_), "undefined", true) => Requirement::Missing,
        (Operator::Test(_), "none", true) => Requirement::Equal(Json::Null),
        (Operator::Equal, _, true) => Requirement::Equal(serde_json::to_value(arena.get_constant(operands[1])?).ok()?),
        (Operator::Test(_) | Operator::Contains | Operator::Equal | Operator::Less, ..) => return None,
        _ => Requirement::Truth(expected),
    })
}
