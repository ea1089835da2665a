//! Where something occurs: in which programs, and under which condition.

use std::collections::BTreeSet;
use std::sync::Arc;

use indexmap::{IndexMap, IndexSet};

use super::{Analysis, Condition, Program};

/// How many variants' conditions are tried as the description of all.
const MAX_SHARED_CANDIDATES: usize = 4;

/// A condition in the program with this index.
pub(crate) type Occurrence = (usize, Condition);

/// Where something occurs, for a reader.
#[derive(Default)]
pub(crate) struct OccurrenceScope {
    pub prompts: Vec<Arc<str>>,
    pub variants: Vec<Arc<str>>,
    /// Empty if it always occurs in those variants.
    pub condition: String,
}

impl Analysis<'_> {
    /// Returns the parts of `occurrences` that need no `--variant`.
    pub fn select_routed(&self, occurrences: &[Occurrence]) -> Vec<Occurrence> {
        let is_routed = |&(program, condition): &Occurrence| self.arena.intersects(condition, self.get_route(program));
        occurrences.iter().copied().filter(is_routed).collect()
    }

    /// Merges the conditions of each program's occurrences.
    pub fn merge_occurrences(&self, mut occurrences: Vec<Occurrence>) -> Vec<Occurrence> {
        occurrences.sort_unstable();
        let mut merged = Vec::new();
        for group in occurrences.chunk_by(|(left, _), (right, _)| left == right) {
            let (program, _) = group[0];
            let condition = self.arena.or_all(group.iter().map(|&(_, condition)| condition));
            if !condition.is_false() {
                merged.push((program, condition));
            }
        }
        merged
    }

    /// Describes `occurrences`, given each program's route unless `is_forced`.
    pub fn describe_scope(&self, occurrences: &[Occurrence], is_forced: bool) -> OccurrenceScope {
        let list_distinct = |get_name: fn(&Program) -> &Arc<str>| {
            let names: BTreeSet<&Arc<str>> =
                occurrences.iter().map(|&(program, _)| get_name(&self.programs[program])).collect();
            names.into_iter().cloned().collect()
        };
        let get_given = |program| if is_forced { Condition::TRUE } else { self.get_route(program) };
        OccurrenceScope {
            prompts: list_distinct(|program| &program.prompt),
            variants: list_distinct(|program| &program.variant_id),
            condition: self
                .describe_shared_condition(occurrences, &get_given)
                .unwrap_or_else(|| self.describe_each_condition(occurrences, &get_given)),
        }
    }

    /// Describes one condition that equals that of each occurrence, where `get_given` of its program is true.
    fn describe_shared_condition(
        &self,
        occurrences: &[Occurrence],
        get_given: &dyn Fn(usize) -> Condition,
    ) -> Option<String> {
        let arena = self.arena;
        // Each candidate, with a program that has it.
        let mut candidates = IndexMap::from([(Condition::TRUE, 0)]);
        for &(program, condition) in occurrences {
            candidates.entry(condition).or_insert(program);
        }
        let is_shared = |&(shared, _): &(Condition, usize)| {
            occurrences.iter().all(|&(program, own)| !arena.intersects(arena.xor(shared, own), get_given(program)))
        };
        let (shared, program) = candidates.into_iter().take(MAX_SHARED_CANDIDATES).find(is_shared)?;
        if shared.is_true() {
            return Some(String::new());
        }
        let given = arena.or_all(occurrences.iter().map(|&(program, _)| get_given(program)));
        Some(self.describe_in_program(shared, given, program))
    }

    fn describe_each_condition(&self, occurrences: &[Occurrence], get_given: &dyn Fn(usize) -> Condition) -> String {
        let mut variants_by_text = IndexMap::<String, IndexSet<&str>>::new();
        for &(program, condition) in occurrences {
            let text = self.describe_in_program(condition, get_given(program), program);
            variants_by_text.entry(text).or_default().insert(&self.programs[program].variant_id);
        }
        if variants_by_text.len() == 1 {
            return variants_by_text.into_keys().collect();
        }
        let mut parts = Vec::new();
        for (text, variants) in variants_by_text {
            let text = if text.is_empty() { "always" } else { &text };
            parts.push(format!("{text} (in {})", Vec::from_iter(variants).join(", ")));
        }
        parts.join("; ")
    }

    fn describe_in_program(&self, condition: Condition, given: Condition, program: usize) -> String {
        let mut named = self.programs[program].named_conditions.clone();
        named.extend(self.context.coverage.borrow().named_conditions.clone());
        self.arena.describe_condition(condition, given, &named)
    }
}
