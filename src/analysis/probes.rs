//! Searches for inputs that make one operation fail.

use super::errors::{choose_error, find_build_error};
use super::{Analysis, Arithmetic, Candidate, Condition, Goal, Operator, SourcePosition, Term, TermId, Type, Witness};
use crate::template::describe_operation_error;
use crate::{Code, Error, Result};

/// The cost of a real build, in steps of a search.
const BUILD_COST: usize = 500;
const ATTEMPT_COUNT: usize = 14;
/// For a term that needs only keys to exist.
const KEY_ATTEMPT_COUNT: usize = 3;
const ZERO_DIVISOR_ATTEMPT_COUNT: usize = 60;

impl Analysis<'_> {
    /// Returns an error of a build within `goal` for which `term` fails. With an `origin`, it is that of `term` even
    /// if the build stops at another.
    pub(super) fn probe_term(
        &self,
        term: TermId,
        goal: Goal,
        origin: Option<SourcePosition>,
    ) -> Option<Result<(Error, Witness)>> {
        let attempt_count = if self.needs_only_keys(term) { KEY_ATTEMPT_COUNT } else { ATTEMPT_COUNT };
        let goal = Goal { probe: Some(term), attempt_count, ..goal };
        let condition = self.arena.and(goal.condition, self.test_zero_divisor(term));
        let zero_divisor_goal = Goal { condition, attempt_count: ZERO_DIVISOR_ATTEMPT_COUNT, ..goal.clone() };
        self.find_failure(term, &zero_divisor_goal, origin).or_else(|| self.find_failure(term, &goal, origin))
    }

    fn test_zero_divisor(&self, term: TermId) -> Condition {
        use Arithmetic::{Divide, FloorDivide, Remainder};
        let arena = self.arena;
        match &*arena.get_term(term) {
            Term::Apply(Operator::Arithmetic(Divide | FloorDivide | Remainder), operands)
                if arena.get_type(operands[1]) == Type::Integer && arena.get_constant(operands[1]).is_none() =>
            {
                arena.test_number_range(operands[1], (0, 0))
            }
            _ => Condition::FALSE,
        }
    }

    /// A value of a guessed type counts only if another such value works.
    fn find_failure(
        &self,
        term: TermId,
        goal: &Goal,
        origin: Option<SourcePosition>,
    ) -> Option<Result<(Error, Witness)>> {
        let mut has_succeeded = false;
        let mut guessed_failure = None;
        let found = self.find_witness(goal, |Candidate { witness, is_guessed, probe_result }| {
            if let Some(Ok(())) = probe_result {
                has_succeeded |= is_guessed;
                return None;
            }
            self.context.search_step_count.update(|count| count + BUILD_COST);
            let mut error = match find_build_error(&self.context.pack, witness) {
                Ok(error) => error?,
                Err(limit_error) => return Some(Err(limit_error)),
            };
            if let (Some(Err(cause)), Some(origin)) = (probe_result, origin) {
                error = choose_error(self.make_operation_error(origin, term, cause), error);
            }
            if !is_guessed {
                return Some(Ok((error, witness.clone())));
            }
            if probe_result.is_some() {
                guessed_failure.get_or_insert(Ok((error, witness.clone())));
            }
            None
        });
        found.or(guessed_failure.filter(|_| has_succeeded))
    }

    /// Returns whether `term` only reads and prints keys of inputs and loop items. Generated values have every such key.
    fn needs_only_keys(&self, term: TermId) -> bool {
        let is_reading = |operator: &Operator| match operator {
            Operator::Attribute(_) | Operator::GuardedAttribute(_) | Operator::Print | Operator::Stringify => true,
            Operator::Filter(call) if &*call.name == "map" => call.find_keyword("attribute").is_some(),
            _ => operator.is_default() || operator.is_filter(&["string"]),
        };
        match &*self.arena.get_term(term) {
            Term::Apply(operator, operands) => {
                is_reading(operator) && operands.iter().all(|&operand| self.needs_only_keys(operand))
            }
            Term::Input(_) | Term::Item(..) => true,
            _ => self.arena.get_constant(term).is_some(),
        }
    }

    fn make_operation_error(&self, origin: SourcePosition, term: TermId, error: &minijinja::Error) -> Error {
        let operands = self.arena.get_term(term).list_operands();
        let undefined = operands.into_iter().find(|&operand| self.arena.get_type(operand) == Type::Unknown);
        let error = match undefined.filter(|_| error.kind() == minijinja::ErrorKind::UndefinedError) {
            Some(operand) => {
                Error::new(Code::TemplateError, format!("`{}` is undefined", self.arena.format_term(operand)))
            }
            None => describe_operation_error(error),
        };
        error.with_span(self.arena.get_span(origin))
    }
}
