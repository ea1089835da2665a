//! One test on a path through a condition, and what it asks of an input.

use serde_json::Value as Json;

use super::Sampler;
use super::inputs::Requirement;
use super::shape::{AccessPath, find_access_path};
use crate::analysis::variables::decode_float;
use crate::analysis::{AnalysisArena, Encoding, Interval, OperatorKind, Term, Variable};

pub(super) struct Constraint {
    pub variable: Variable,
    pub intervals: Vec<Interval>,
}

impl Constraint {
    pub fn accepts_value(&self, value: i64) -> bool {
        self.intervals.iter().any(|&(min, max)| (min..=max).contains(&value))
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
        let (info, value) = (arena.get_variable_info(self.variable)?, self.pick_value(sampler));
        let get_listed_value =
            || serde_json::to_value(arena.get_constant(*info.values.borrow().get_index(value as usize)?)?).ok();
        let requirement = match (info.encoding, &*arena.get_term(info.term)) {
            (Encoding::Integer, _) => Requirement::Equal(value.into()),
            (Encoding::Float, _) => {
                let candidates = [decode_float(value).round(), decode_float(value).ceil(), decode_float(value).floor()];
                let is_accepted = |number: &f64| self.accepts_value(crate::analysis::variables::encode_float(*number));
                Requirement::Equal(Json::from(candidates.into_iter().find(is_accepted).unwrap_or(decode_float(value))))
            }
            (Encoding::Length, _) => Requirement::Length(value as usize),
            (Encoding::Text, _) if self.accepts_value(i64::MAX) => Requirement::Truth(true),
            (Encoding::Text | Encoding::Finite, _) => Requirement::Equal(get_listed_value()?),
            (Encoding::Truth, Term::Apply(operator, operands)) if operator.kind != OperatorKind::Attribute => {
                let literal =
                    operands.iter().find_map(|&operand| arena.get_literal(operand)).map(|text| text.to_string());
                match (operator.kind, &*operator.name, value == 1) {
                    (OperatorKind::Contains, _, true) => Requirement::Contains(literal?),
                    (_, "startswith" | "startingwith", true) => Requirement::Prefix(literal?),
                    (_, "endswith" | "endingwith", true) => Requirement::Suffix(literal?),
                    (OperatorKind::Test, "defined", false) | (OperatorKind::Test, "undefined", true) => {
                        Requirement::Missing
                    }
                    (OperatorKind::Test, "none", true) => Requirement::Equal(Json::Null),
                    (OperatorKind::Equal, _, true) => {
                        Requirement::Equal(serde_json::to_value(arena.get_constant(operands[1])?).ok()?)
                    }
                    (OperatorKind::Index | OperatorKind::Filter | OperatorKind::Method, _, truth) => {
                        Requirement::Truth(truth)
                    }
                    _ => return None,
                }
            }
            (Encoding::Truth, _) => Requirement::Truth(value == 1),
            (Encoding::Version, _) => return None,
        };
        Some((find_access_path(arena, info.term)?, requirement))
    }
}
