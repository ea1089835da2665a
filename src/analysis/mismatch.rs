//! The condition under which two sequences of segments, or two terms, may differ.

use std::collections::BTreeMap;

use super::{AnalysisArena, Condition, Function, Guarded, Operator, Segment, Term, TermId};

/// The positions that a comparison may visit, per segment. Beyond that the remaining ones count as different.
const MAX_POSITIONS_PER_SEGMENT: usize = 40;
/// The same for the steps of the decision diagram.
const MAX_STEPS_PER_SEGMENT: usize = 100;
/// A short sequence has the budget of this many more segments.
const EXTRA_SEGMENTS: usize = 500;

/// A point in one sequence.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Cursor {
    index: usize,
    /// How many bytes of the literal at `index` have been matched.
    offset: usize,
}

/// Ordered by `index_sum` first, so that all ways to a position merge before it is visited.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Position {
    index_sum: usize,
    old: Cursor,
    new: Cursor,
}

/// Walks two sequences for all assignments at once.
struct Walk<'a> {
    arena: &'a AnalysisArena,
    old: &'a [Segment],
    new: &'a [Segment],
    /// The positions to visit, each with the condition under which the sequences are equal up to it.
    pending: BTreeMap<Position, Condition>,
    mismatches: Vec<Condition>,
}

impl AnalysisArena {
    /// Returns a condition outside which the two sequences are provably equal. Literals are compared by their characters.
    pub fn get_mismatch(&self, old: &[Segment], new: &[Segment]) -> Condition {
        let pending = [(Position::default(), Condition::TRUE)].into();
        let mut walk = Walk { arena: self, old, new, pending, mismatches: Vec::new() };
        let segment_count = old.len() + new.len() + EXTRA_SEGMENTS;
        let step_limit = self.get_step_count() + MAX_STEPS_PER_SEGMENT * segment_count;
        for _ in 0..MAX_POSITIONS_PER_SEGMENT * segment_count {
            if self.get_step_count() > step_limit {
                return Condition::TRUE;
            }
            let Some((position, reached)) = walk.pending.pop_first() else { break };
            walk.visit_position(position, reached);
        }
        self.or_all(walk.mismatches.into_iter().chain(walk.pending.into_values()))
    }

    /// Returns a condition outside which the two terms are provably equal.
    pub fn get_term_mismatch(&self, old: TermId, new: TermId) -> Condition {
        if old == new {
            return Condition::FALSE;
        }
        if let Some(&mismatch) = self.term_mismatches.borrow().get(&(old, new)) {
            return mismatch;
        }
        let mismatch = self.compute_term_mismatch(old, new);
        self.term_mismatches.borrow_mut().insert((old, new), mismatch);
        mismatch
    }

    fn compute_term_mismatch(&self, old: TermId, new: TermId) -> Condition {
        let old_term = self.get_term(old);
        let new_term = self.get_term(new);
        let mismatch = match (&*old_term, &*new_term) {
            (Term::Boolean(old), Term::Boolean(new)) => self.xor(*old, *new),
            (Term::Text(old), Term::Text(new)) => self.get_mismatch(old, new),
            (Term::List(old), Term::List(new)) => self.get_mismatch(&self.wrap_elements(old), &self.wrap_elements(new)),
            _ if has_same_head(&old_term, &new_term) => {
                let old_operands = old_term.list_operands();
                let new_operands = new_term.list_operands();
                if old_operands.len() != new_operands.len() {
                    return Condition::TRUE;
                }
                let pairs = old_operands.into_iter().zip(new_operands);
                self.or_all(pairs.map(|(old, new)| self.get_term_mismatch(old, new)))
            }
            _ => Condition::TRUE,
        };
        // A condition on a loop item means nothing outside its loop, which may be inside the term.
        if self.get_loop_depth(mismatch) > 0 { Condition::TRUE } else { mismatch }
    }

    /// The wrapper keeps adjacent literals from being compared as one text.
    fn wrap_elements(&self, elements: &[Guarded]) -> Vec<Segment> {
        let wrap = |element| self.intern_term(Term::Apply(Operator::Identity, vec![element]));
        elements.iter().map(|&(condition, element)| Segment::new(condition, wrap(element))).collect()
    }
}

/// Returns whether two terms are equal if their operands are.
fn has_same_head(old: &Term, new: &Term) -> bool {
    match (old, new) {
        (Term::Map(_), Term::Map(_)) => true,
        (Term::Apply(old, _), Term::Apply(new, _)) => old == new,
        // Its index counts the elements that are absent too.
        (Term::Derived(Function::ListLoop(_), _), _) => false,
        (Term::Derived(old, _), Term::Derived(new, _)) => old == new,
        (Term::Marker(old, _), Term::Marker(new, _)) => old == new,
        _ => false,
    }
}

impl Cursor {
    fn skip_segment(self) -> Self {
        Self { index: self.index + 1, offset: 0 }
    }

    fn skip_bytes(self, count: usize) -> Self {
        Self { offset: self.offset + count, ..self }
    }

    /// Returns where the segment at this cursor is present. The end of a sequence always is, and so is a literal that
    /// has been matched in part.
    fn get_presence(self, segments: &[Segment]) -> Condition {
        match segments.get(self.index) {
            Some(segment) if self.offset == 0 => segment.condition,
            _ => Condition::TRUE,
        }
    }
}

impl Walk<'_> {
    fn add_position(&mut self, old: Cursor, new: Cursor, condition: Condition) {
        if !condition.is_false() {
            let reached =
                self.pending.entry(Position { index_sum: old.index + new.index, old, new }).or_insert(condition);
            *reached = self.arena.or(*reached, condition);
        }
    }

    fn visit_position(&mut self, Position { old, new, .. }: Position, reached: Condition) {
        let arena = self.arena;
        match (self.old.get(old.index), self.new.get(new.index)) {
            (None, None) => return,
            (Some(left), Some(right)) if left == right && old.offset == 0 && new.offset == 0 => {
                return self.add_position(old.skip_segment(), new.skip_segment(), reached);
            }
            _ => {}
        }
        let old_presence = old.get_presence(self.old);
        let new_presence = new.get_presence(self.new);
        let has_old = arena.and(reached, old_presence);
        let lacks_old = arena.and_not(reached, old_presence);
        self.add_position(old.skip_segment(), new.skip_segment(), arena.and_not(lacks_old, new_presence));
        self.add_position(old.skip_segment(), new, arena.and(lacks_old, new_presence));
        self.add_position(old, new.skip_segment(), arena.and_not(has_old, new_presence));
        let has_both = arena.and(has_old, new_presence);
        if !has_both.is_false() {
            self.compare_segments(old, new, has_both);
        }
    }

    fn compare_segments(&mut self, old: Cursor, new: Cursor, has_both: Condition) {
        let arena = self.arena;
        let (Some(left), Some(right)) = (self.old.get(old.index), self.new.get(new.index)) else {
            return self.mismatches.push(has_both);
        };
        let (Some(left), Some(right)) = (arena.get_literal(left.term), arena.get_literal(right.term)) else {
            let mismatch = arena.get_term_mismatch(left.term, right.term);
            self.mismatches.push(arena.and(has_both, mismatch));
            return self.add_position(old.skip_segment(), new.skip_segment(), arena.and_not(has_both, mismatch));
        };
        let left = &left.as_bytes()[old.offset..];
        let right = &right.as_bytes()[new.offset..];
        if left == right {
            self.add_position(old.skip_segment(), new.skip_segment(), has_both);
        } else if right.starts_with(left) {
            self.add_position(old.skip_segment(), new.skip_bytes(left.len()), has_both);
        } else if left.starts_with(right) {
            self.add_position(old.skip_bytes(right.len()), new.skip_segment(), has_both);
        } else {
            self.mismatches.push(has_both);
        }
    }
}
