//! The condition under which two sequences of segments, or two terms, differ.

use std::collections::BTreeMap;

use super::{AnalysisArena, Condition, Segment, Term, TermId};

/// The states that a comparison may visit, per segment. Beyond that the remaining ones count as different.
const MAX_STATES_PER_SEGMENT: usize = 40;

/// An index into each sequence, and how many bytes of the literal at each index have been matched.
type Position = (usize, usize, [usize; 2]);

impl AnalysisArena {
    /// Walks both sequences for all assignments at once, comparing literals by their characters.
    pub fn get_mismatch(&self, old: &[Segment], new: &[Segment]) -> Condition {
        // Keyed by the sum of the indices, so that all ways to a position merge before it is visited.
        let mut states: BTreeMap<Position, Condition> = [((0, 0, [0; 2]), Condition::TRUE)].into();
        let (mut mismatches, mut budget) = (Vec::new(), MAX_STATES_PER_SEGMENT * (old.len() + new.len() + 100));
        while let Some(((sum, old_index, offsets), state)) = states.pop_first() {
            let mut advance = |steps: [usize; 2], offsets, condition: Condition| {
                if !condition.is_false() {
                    let entry =
                        states.entry((sum + steps[0] + steps[1], old_index + steps[0], offsets)).or_insert(condition);
                    *entry = self.or(*entry, condition);
                }
            };
            let segments = [old.get(old_index), new.get(sum - old_index)];
            budget = budget.saturating_sub(1);
            if segments == [None, None] {
                continue;
            } else if budget == 0 {
                mismatches.push(state);
                continue;
            } else if offsets == [0; 2] && segments[0] == segments[1] {
                advance([1, 1], offsets, state);
                continue;
            }
            // The end of a sequence is a segment that is always present and equals no other.
            let [is_old_present, is_new_present] =
                segments.map(|it| self.and(state, it.map_or(Condition::TRUE, |it| it.condition)));
            if is_old_present.is_false() || is_new_present.is_false() {
                advance([is_old_present.is_false().into(), is_new_present.is_false().into()], offsets, state);
                continue;
            }
            let both = self.and(is_old_present, is_new_present);
            advance([1, 1], offsets, self.and_not(self.and_not(state, is_old_present), is_new_present));
            advance([1, 0], offsets, self.and_not(is_new_present, both));
            advance([0, 1], offsets, self.and_not(is_old_present, both));
            let [Some(left), Some(right)] = segments.map(|segment| segment.map(|segment| segment.term)) else {
                mismatches.push(both);
                continue;
            };
            let Some((left, right)) = self.get_literal(left).zip(self.get_literal(right)) else {
                let difference = self.and(both, self.get_term_mismatch(left, right));
                mismatches.push(difference);
                advance([1, 1], [0; 2], self.and_not(both, difference));
                continue;
            };
            let (left, right) = (&left.as_bytes()[offsets[0]..], &right.as_bytes()[offsets[1]..]);
            match () {
                () if left == right => advance([1, 1], [0; 2], both),
                () if right.starts_with(left) => advance([1, 0], [0, offsets[1] + left.len()], both),
                () if left.starts_with(right) => advance([0, 1], [offsets[0] + right.len(), 0], both),
                () => mismatches.push(both),
            }
        }
        self.or_all(mismatches)
    }

    /// Returns a condition outside which the two terms are provably equal.
    pub fn get_term_mismatch(&self, old: TermId, new: TermId) -> Condition {
        if old == new {
            return Condition::FALSE;
        }
        if let Some(&mismatch) = self.term_mismatches.borrow().get(&(old, new)) {
            return mismatch;
        }
        let compare_operands = |left: &[TermId], right: &[TermId]| match left.len() == right.len() {
            true => self.or_all(Vec::from_iter(
                left.iter().zip(right).map(|(&left, &right)| self.get_term_mismatch(left, right)),
            )),
            false => Condition::TRUE,
        };
        let to_segments = |entries: &[(Condition, TermId)]| {
            // The wrapper keeps adjacent literals from being compared as one text.
            let wrap = |&(condition, term): &(Condition, TermId)| {
                Segment::new(condition, self.intern_marker(super::Marker::Field, [term]))
            };
            Vec::from_iter(entries.iter().map(wrap))
        };
        let mismatch = match (&*self.get_term(old), &*self.get_term(new)) {
            // A condition on a loop item means nothing outside its loop.
            _ if self.get_term_loop_depth(old).max(self.get_term_loop_depth(new)) > 0 => Condition::TRUE,
            (Term::Boolean(left), Term::Boolean(right)) => self.xor(*left, *right),
            (Term::Text(left), Term::Text(right)) => self.get_mismatch(left, right),
            (Term::List(left), Term::List(right)) => self.get_mismatch(&to_segments(left), &to_segments(right)),
            (Term::Apply(left, left_operands), Term::Apply(right, right_operands)) if left == right => {
                compare_operands(left_operands, right_operands)
            }
            (Term::Marker(left, left_operands), Term::Marker(right, right_operands)) if left == right => {
                compare_operands(left_operands, right_operands)
            }
            _ => Condition::TRUE,
        };
        *self.term_mismatches.borrow_mut().entry((old, new)).or_insert(mismatch)
    }
}
