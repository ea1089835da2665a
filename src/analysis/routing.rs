//! The condition under which each variant is chosen.

use std::sync::Arc;

use index_vec::IndexVec;

use super::Condition;
use super::context::Context;
use super::evaluator::{Evaluator, Events, Role};
use crate::pack::VariantId;

pub(crate) struct Routing {
    /// By variant: where it is chosen without `--variant`.
    pub routes: IndexVec<VariantId, Condition>,
    pub ties: Vec<Tie>,
    /// What the `match` expressions do besides choosing.
    pub events: Events,
    pub required_inputs: Vec<Arc<str>>,
    /// The boolean defines that the `match` expressions read.
    pub named_conditions: Vec<(String, Condition)>,
}

/// A variant whose `match` is true together with an earlier one of the same priority.
pub(crate) struct Tie {
    pub variant: VariantId,
    pub condition: Condition,
}

impl Routing {
    pub fn new(context: &Context) -> Self {
        let (arena, variants) = (context.arena, &context.get_contents().variants);
        let (headers, mut evaluator) = (variants.get_all(), Evaluator::new(context, None));
        let (mut routes, mut ties) = (IndexVec::from_vec(vec![Condition::FALSE; headers.len()]), Vec::new());
        let mut is_unmatched = Condition::TRUE;
        for group in variants.matchers.chunk_by(|&left, &right| headers[left].priority == headers[right].priority) {
            let (mut has_match, mut has_tie) = (Condition::FALSE, Condition::FALSE);
            for &variant in group {
                let evaluate = |evaluator: &mut Evaluator| {
                    evaluator.evaluate_condition(headers[variant].matcher.as_ref(), Role::default())
                };
                let (is_match, events) = evaluator.capture_events(evaluate);
                evaluator.run_under(is_unmatched, |evaluator| evaluator.repeat_events(&events));
                routes[variant] = arena.and(is_unmatched, is_match);
                let condition = arena.and(has_match, routes[variant]);
                ties.extend((!condition.is_false()).then_some(Tie { variant, condition }));
                (has_match, has_tie) = (arena.or(has_match, is_match), arena.or(has_tie, condition));
            }
            group.iter().for_each(|&variant| routes[variant] = arena.and_not(routes[variant], has_tie));
            is_unmatched = arena.and_not(is_unmatched, has_match);
        }
        routes[variants.generic] = arena.or(routes[variants.generic], is_unmatched);
        let (required_inputs, named_conditions) = (evaluator.list_required_inputs(), evaluator.list_boolean_defines());
        Self { routes, ties, required_inputs, named_conditions, events: evaluator.events }
    }
}
