//! Values that depend on a condition: merging two branches, and applying a function to each alternative.

use super::Evaluator;
use crate::analysis::{Condition, Guarded, Segment, Term, TermId};

/// The most combinations of alternatives that a function is applied to.
pub(super) const MAX_COMBINATIONS: usize = 4096;
/// The same if one of their conditions tests more than `MAX_SIMPLE_HEIGHT` variables.
const MAX_COMPLEX_COMBINATIONS: usize = 16;
const MAX_SIMPLE_HEIGHT: u32 = 3;

impl Evaluator<'_> {
    /// Returns the value that is `if_true` under `condition`, and else `if_false`. Where one extends the other, the
    /// result is one text or list with a conditional end, so that appending does not double the alternatives.
    pub(super) fn merge_values(&mut self, condition: Condition, if_true: TermId, if_false: TermId) -> TermId {
        let arena = self.arena;
        if condition.is_true() || if_true == if_false {
            return if_true;
        }
        let negation = arena.not(condition);
        self.extend_value(if_false, if_true, condition)
            .or_else(|| self.extend_value(if_true, if_false, negation))
            .unwrap_or_else(|| arena.intern_choice([(condition, if_true), (negation, if_false)]))
    }

    /// If `longer` starts with `shorter`, returns `shorter` followed by the rest under `condition`.
    fn extend_value(&mut self, shorter: TermId, longer: TermId, condition: Condition) -> Option<TermId> {
        let arena = self.arena;
        if let Term::Text(segments) = &*arena.get_term(longer) {
            let mut prefix: Vec<Segment> = match &*arena.get_term(shorter) {
                Term::Text(prefix) => prefix.clone(),
                Term::Literal(text) => arena.split_literal(text, None),
                _ => return None,
            };
            let rest = segments.strip_prefix(&prefix[..])?;
            // A marker's meaning depends on its neighbors, and a loop could capture an item of `condition`.
            if segments.iter().any(|segment| arena.get_marker(segment.term).is_some()) {
                return None;
            }
            prefix.copy_from_slice(&segments[..segments.len() - rest.len()]);
            prefix.extend(arena.restrict_segments(rest, condition));
            self.consume_steps(prefix.len());
            return Some(arena.intern_text(prefix));
        }
        let mut elements = self.get_list_elements(shorter)?;
        let longer_elements = self.get_list_elements(longer)?;
        let rest = longer_elements.strip_prefix(&elements[..])?;
        elements.extend(rest.iter().map(|&(when, element)| (arena.and(when, condition), element)));
        self.consume_steps(elements.len());
        Some(arena.intern_list(elements))
    }

    /// Calls `apply` for each alternative of `value`, under its condition, and merges the results.
    pub(super) fn map_alternatives(
        &mut self,
        value: TermId,
        mut apply: impl FnMut(&mut Self, TermId) -> TermId,
    ) -> TermId {
        self.map_combinations(vec![value], MAX_COMBINATIONS, |this, values| apply(this, values[0]))
    }

    /// Like [`Self::map_alternatives`], for each combination of the alternatives of `operands`. With more than
    /// `max_count` combinations, `apply` is called once with the operands as they are.
    pub(super) fn map_combinations(
        &mut self,
        operands: Vec<TermId>,
        max_count: usize,
        mut apply: impl FnMut(&mut Self, &[TermId]) -> TermId,
    ) -> TermId {
        let arena = self.arena;
        let lists: Vec<Vec<Guarded>> = operands.iter().map(|&operand| self.list_alternatives(operand)).collect();
        let is_simple = lists.iter().flatten().all(|&(condition, _)| arena.get_height(condition) <= MAX_SIMPLE_HEIGHT);
        let max_count = if is_simple { max_count } else { max_count.min(MAX_COMPLEX_COMBINATIONS) };
        let count = lists.iter().fold(1_usize, |count, list| count.saturating_mul(list.len()));
        if count > max_count || !self.consume_steps(count) {
            return apply(self, &operands);
        }
        let mut combinations = vec![(Condition::TRUE, Vec::new())];
        for list in lists {
            let mut extended = Vec::new();
            for (condition, values) in &combinations {
                for &(when, value) in &list {
                    // The only alternative is certain on the current path.
                    let condition = if list.len() == 1 { *condition } else { arena.and(*condition, when) };
                    if list.len() == 1 || arena.intersects(condition, self.path) {
                        extended.push((condition, [&values[..], &[value]].concat()));
                    }
                }
            }
            combinations = extended;
        }
        let mut results = Vec::new();
        for (condition, values) in combinations {
            results.push((condition, self.run_under(condition, |this| apply(this, &values))));
        }
        if let [(_, only)] = results[..] { only } else { arena.intern_choice(results) }
    }

    /// Returns the values that `term` can have on the current path.
    pub(super) fn list_alternatives(&self, term: TermId) -> Vec<Guarded> {
        let arena = self.arena;
        let mut alternatives = match &*arena.get_term(term) {
            Term::Choice(entries) => {
                let mut alternatives = Vec::new();
                for &(outer, value) in entries.iter().filter(|&&(outer, _)| arena.intersects(outer, self.path)) {
                    let inner = self.list_alternatives(value);
                    let is_certain = inner.len() == 1;
                    alternatives.extend(
                        inner
                            .into_iter()
                            .map(|(when, value)| (if is_certain { outer } else { arena.and(outer, when) }, value)),
                    );
                }
                alternatives
            }
            Term::Boolean(condition) => {
                vec![(*condition, arena.intern_value(true)), (arena.not(*condition), arena.intern_value(false))]
            }
            Term::Text(segments)
                if let Some(texts) =
                    arena.expand_parts(segments.iter().map(|segment| (segment.condition, segment.term)), self.path) =>
            {
                let join_lines = |lines: Vec<TermId>| {
                    lines
                        .into_iter()
                        .filter_map(|line| arena.get_constant(line))
                        .map(|line| line.to_string())
                        .collect::<String>()
                };
                texts
                    .into_iter()
                    .map(|(condition, lines)| (condition, arena.intern_literal(&join_lines(lines))))
                    .collect()
            }
            Term::List(elements) if let Some(lists) = arena.expand_parts(elements.iter().copied(), self.path) => {
                let intern_list = |list: Vec<TermId>| {
                    arena.intern_list(list.into_iter().map(|element| (Condition::TRUE, element)).collect())
                };
                lists.into_iter().map(|(condition, list)| (condition, intern_list(list))).collect()
            }
            _ => return vec![(Condition::TRUE, term)],
        };
        alternatives.retain(|&(condition, _)| arena.intersects(condition, self.path));
        alternatives
    }
}
