//! Finds the segments that one program has and another lacks.

use foldhash::HashSet;
use indexmap::IndexMap;
use similar::{DiffOp, DiffTag};

use super::lines::diff_slices;
use super::sides::{Side, Sides};
use crate::analysis::{AnalysisArena, Condition, Segment, TermId};

/// A removed segment is paired with at most this many added ones that have its term.
const MAX_PAIRINGS: usize = 8;

/// Returns the sequences without their common prefix and suffix.
pub(super) fn trim_common_segments(Sides { old, new }: Sides<&[Segment]>) -> Sides<&[Segment]> {
    let is_equal = |(left, right): &(&Segment, &Segment)| left == right;
    let prefix = old.iter().zip(new).take_while(is_equal).count();
    let suffix = old[prefix..].iter().rev().zip(new[prefix..].iter().rev()).take_while(is_equal).count();
    Sides { old, new }.map(|segments| &segments[prefix..segments.len() - suffix])
}

/// Returns the removed and the added segments, each with the condition under which it makes a difference. The
/// sequences are equal outside `mismatch`.
pub(super) fn align_segments(
    arena: &AnalysisArena,
    segments: Sides<&[Segment]>,
    mismatch: Condition,
) -> Sides<Vec<Segment>> {
    let gross = list_edit_conditions(segments);
    let net = cancel_equal_terms(arena, segments, gross.clone());

    // Cancelling is wrong where it changes the order of what is left.
    let rest = Sides::from_fn(|side| {
        let mut rest = Vec::new();
        for (segment, &edited) in segments.get(side).iter().zip(net.get(side)) {
            let condition = arena.and_not(segment.condition, edited);
            if segment.term != TermId::LINE_BREAK && !condition.is_false() {
                rest.push(Segment { condition, ..*segment });
            }
        }
        rest
    });
    let unexplained = arena.and_not(mismatch, arena.or_all(net.iter().flatten().copied()));
    let reordered = arena.or(arena.get_mismatch(&rest.old, &rest.new), unexplained);
    let select_effects = |reordered: Condition, mismatch: Condition| {
        Sides::from_fn(|side| {
            let mut effects = Vec::new();
            for (index, segment) in segments.get(side).iter().enumerate() {
                let edited = arena.or(net.get(side)[index], arena.and(gross.get(side)[index], reordered));
                let condition = arena.and(edited, mismatch);
                if !condition.is_false() {
                    effects.push(Segment { condition, ..*segment });
                }
            }
            effects
        })
    };
    let effects = select_effects(reordered, mismatch);
    // A comparison that ran out of budget must still leave an effect.
    if effects.iter().all(Vec::is_empty) { select_effects(Condition::TRUE, Condition::TRUE) } else { effects }
}

/// Like [`align_segments`], but ignores line breaks and order, and so may miss a part of the difference.
pub(super) fn list_exclusive_segments(arena: &AnalysisArena, segments: Sides<&[Segment]>) -> Sides<Vec<Segment>> {
    let net = cancel_equal_terms(arena, segments, list_edit_conditions(segments));
    Sides::from_fn(|side| {
        let edited = segments
            .get(side)
            .iter()
            .zip(net.get(side))
            .filter(|(segment, condition)| segment.term != TermId::LINE_BREAK && !condition.is_false());
        edited.map(|(segment, &condition)| Segment { condition, ..*segment }).collect()
    })
}

/// Returns the condition of each segment, or false for those of a longest common subsequence.
fn list_edit_conditions(segments: Sides<&[Segment]>) -> Sides<Vec<Condition>> {
    // Myers' algorithm is quadratic in the number of differences, so it gets only the segments that both sides have.
    let shared_indices = Sides::from_fn(|side| {
        let others = HashSet::from_iter(segments.get(side.get_opposite()).iter());
        let own = segments.get(side);
        Vec::from_iter((0..own.len()).filter(|&index| others.contains(&own[index])))
    });
    let shared =
        Sides::from_fn(|side| Vec::from_iter(shared_indices.get(side).iter().map(|&index| segments.get(side)[index])));
    let mut conditions = segments.map(|segments| Vec::from_iter(segments.iter().map(|segment| segment.condition)));
    for (tag, old_range, new_range) in diff_slices(&shared.old, &shared.new).iter().map(DiffOp::as_tag_tuple) {
        if tag == DiffTag::Equal {
            for (old, new) in old_range.zip(new_range) {
                conditions.old[shared_indices.old[old]] = Condition::FALSE;
                conditions.new[shared_indices.new[new]] = Condition::FALSE;
            }
        }
    }
    conditions
}

/// Subtracts from the `conditions` of removed and added segments the part under which they are equal.
fn cancel_equal_terms(
    arena: &AnalysisArena,
    segments: Sides<&[Segment]>,
    mut conditions: Sides<Vec<Condition>>,
) -> Sides<Vec<Condition>> {
    let mut indices_by_term = IndexMap::<TermId, Sides<Vec<usize>>>::new();
    for side in Side::BOTH {
        for (index, segment) in segments.get(side).iter().enumerate() {
            if !conditions.get(side)[index].is_false() {
                indices_by_term.entry(segment.term).or_default().get_mut(side).push(index);
            }
        }
    }
    let mut cancel_pair = |old: usize, new: usize| {
        let both = arena.and(conditions.old[old], conditions.new[new]);
        let equal = arena.and_not(both, arena.get_term_mismatch(segments.old[old].term, segments.new[new].term));
        conditions.old[old] = arena.and_not(conditions.old[old], equal);
        conditions.new[new] = arena.and_not(conditions.new[new], equal);
    };
    let mut residuals = Sides::<Vec<usize>>::default();
    for (&term, Sides { old: removed, new: added }) in &indices_by_term {
        for (rank, &old) in removed.iter().enumerate() {
            let nearby = added.iter().skip(rank.min(added.len().saturating_sub(1))).take(MAX_PAIRINGS / 2);
            for &new in nearby.chain(added.iter().take(MAX_PAIRINGS / 2)) {
                cancel_pair(old, new);
            }
        }
        if !arena.is_literal(term) && (removed.is_empty() || added.is_empty()) {
            residuals.old.extend(removed);
            residuals.new.extend(added);
        }
    }
    for (&old, &new) in residuals.old.iter().zip(&residuals.new) {
        cancel_pair(old, new);
    }
    conditions
}
