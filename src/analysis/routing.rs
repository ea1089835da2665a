//! The condition under which each variant is chosen.

use std::sync::Arc;

use index_vec::IndexVec;

use super::context::Context;
use super::evaluator::{Evaluator, RenderContext};
use super::{Condition, Events};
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
        let arena = context.arena;
        let variants = &context.get_contents().variants;
        let headers = variants.get_all();
        let mut evaluator = Evaluator::new(context, None);
        let mut routes = IndexVec::from_vec(vec![Condition::FALSE; headers.len()]);
        let mut ties = Vec::new();
        let mut is_unmatched = Condition::TRUE;
        for group in variants.matchers.chunk_by(|&left, &right| headers[left].priority == headers[right].priority) {
            let mut has_match = Condition::FALSE;
            let mut has_tie = Condition::FALSE;
            for &variant in group {
                let is_match = evaluator.run_with_events_under(is_unmatched, |evaluator| {
                    evaluator.evaluate_condition(headers[variant].matcher.as_ref(), RenderContext::default())
                });
                routes[variant] = arena.and(is_unmatched, is_match);
                let condition = arena.and(has_match, routes[variant]);
                if !condition.is_false() {
                    ties.push(Tie { variant, condition });
                }
                has_match = arena.or(has_match, is_match);
                has_tie = arena.or(has_tie, condition);
            }
            for &variant in group {
                routes[variant] = arena.and_not(routes[variant], has_tie);
            }
            is_unmatched = arena.and_not(is_unmatched, has_match);
        }
        routes[variants.generic] = arena.or(routes[variants.generic], is_unmatched);
        Self {
            routes,
            ties,
            required_inputs: evaluator.list_required_inputs(),
            named_conditions: evaluator.list_boolean_defines(),
            events: evaluator.events,
        }
    }
}
