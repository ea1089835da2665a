//! Bounds the work of finding witnesses. It is counted and not timed, so a report is reproducible.

use std::cell::Cell;

use foldhash::HashSet;

use crate::Prompt;
use crate::analysis::{Analysis, AnalysisArena, Candidate, Condition, Goal};

/// One unit is about a microsecond of an optimized build.
const MAX_COST: usize = 6_000_000;
const MAX_SEARCH_COST: usize = 60_000;
const MIN_ATTEMPT_COUNT: usize = 2;
const ATTEMPT_COST: usize = 30;
/// The further cost of an attempt for each node of its condition.
const NODE_COST: usize = 20;
const BUILD_COST: usize = 50;
/// The cost of each section, tool and message of a build.
const PART_COST: usize = 10;
const BYTES_PER_UNIT: usize = 100;

#[derive(Default)]
pub(super) struct SearchBudget {
    spent: Cell<usize>,
}

impl SearchBudget {
    /// Returns whether a change that has no witness yet may be searched.
    pub fn allows_first_witness(&self) -> bool {
        self.spent.get() < MAX_COST
    }

    /// Returns whether a change that has a witness may be searched in other programs. Those searches stop earlier,
    /// so that they leave a part of the budget to later edits.
    pub fn allows_further_witness(&self) -> bool {
        self.spent.get() < MAX_COST / 3
    }

    /// Like [`Analysis::find_witness`], but charges the search, and gives a large condition fewer attempts.
    pub fn find_witness<T>(
        &self,
        analysis: &Analysis,
        goal: &Goal,
        accept: impl FnMut(&Candidate) -> Option<T>,
    ) -> Option<T> {
        let attempt_cost =
            ATTEMPT_COST + NODE_COST * count_nodes(analysis.arena, goal.condition, MAX_SEARCH_COST / NODE_COST);
        let attempt_count = goal.attempt_count.min((MAX_SEARCH_COST / attempt_cost).max(MIN_ATTEMPT_COUNT));
        let found = analysis.find_witness(&Goal { attempt_count, ..goal.clone() }, accept);
        self.charge_cost(attempt_cost * if found.is_some() { 1 } else { attempt_count });
        found
    }

    /// Charges a build; `prompt` is `None` if it failed.
    pub fn charge_build(&self, prompt: Option<&Prompt>) {
        self.charge_cost(BUILD_COST);
        if let Some(prompt) = prompt {
            let part_count = prompt.sections.len() + prompt.tools.len() + prompt.messages.len();
            self.charge_cost(PART_COST * part_count + prompt.system.len() / BYTES_PER_UNIT);
        }
    }

    fn charge_cost(&self, cost: usize) {
        self.spent.set(self.spent.get() + cost);
    }
}

/// Counts the nodes of `condition`, including those of its formulas, up to `limit`.
pub(super) fn count_nodes(arena: &AnalysisArena, condition: Condition, limit: usize) -> usize {
    let mut visited = HashSet::default();
    let mut pending = vec![condition];
    while visited.len() < limit
        && let Some(condition) = pending.pop()
    {
        if let Some(node) = arena.get_node(condition)
            && visited.insert(condition)
        {
            pending.extend(node.list_children());
            if let Some((_, left, right)) = arena.get_formula(node.variable) {
                pending.extend([left, right]);
            }
        }
    }
    visited.len()
}
