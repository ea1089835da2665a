//! Finds the segments that one program has and another lacks.

use indexmap::IndexMap;
use similar::DiffTag;

use super::lines::diff_slices;
use crate::analysis::{AnalysisArena, Condition, Segment, TermId};

/// A removed segment is paired with at most this many added ones that have its term.
const MAX_PAIRINGS: usize = 8;

/// Returns the removed and the added segments, each with the condition under which it makes a difference.
/// Both are empty exactly if the sequences are equal for every assignment.
pub(super) fn align_segments(arena: &AnalysisArena, old: &[Segment], new: &[Segment]) -> [Vec<Segment>; 2] {
    let prefix = old.iter().zip(new).take_while(|(left, right)| left == right).count();
    let suffix =
        old[prefix..].iter().rev().zip(new[prefix..].iter().rev()).take_while(|(left, right)| left == right).count();
    let sides = [&old[prefix..old.len() - suffix], &new[prefix..new.len() - suffix]];
    let mismatch = arena.get_mismatch(sides[0], sides[1]);
    if mismatch.is_false() {
        return Default::default();
    }
    let mut is_edited = sides.map(|side| vec![true; side.len()]);
    for (_, old_range, new_range) in
        diff_slices(sides[0], sides[1]).iter().map(|it| it.as_tag_tuple()).filter(|it| it.0 == DiffTag::Equal)
    {
        is_edited[0][old_range].fill(false);
        is_edited[1][new_range].fill(false);
    }
    let gross = [0, 1].map(|side| {
        Vec::from_iter(
            sides[side].iter().zip(&is_edited[side]).map(|(it, &is_edited)| arena.and(it.condition, is_edited.into())),
        )
    });
    let net = cancel_equal_terms(arena, sides, gross.clone());

    // Cancelling is wrong where it changes the order of what is left.
    let [old_rest, new_rest] = [0, 1].map(|side| {
        let rest = sides[side]
            .iter()
            .zip(&net[side])
            .map(|(it, &net)| Segment { condition: arena.and_not(it.condition, net), ..*it });
        Vec::from_iter(rest.filter(|it| it.term != TermId::LINE_BREAK && !it.condition.is_false()))
    });
    let unexplained = arena.and_not(mismatch, arena.or_all(net.iter().flatten().copied()));
    let reordered = arena.or(arena.get_mismatch(&old_rest, &new_rest), unexplained);
    let select_effects = |reordered: Condition, mismatch: Condition| {
        [0, 1].map(|side| {
            let conditions =
                net[side].iter().zip(&gross[side]).map(|(&net, &gross)| arena.or(net, arena.and(gross, reordered)));
            let effects = sides[side]
                .iter()
                .zip(conditions)
                .map(|(it, condition)| Segment { condition: arena.and(condition, mismatch), ..*it });
            Vec::from_iter(effects.filter(|it| !it.condition.is_false()))
        })
    };
    let effects = select_effects(reordered, mismatch);
    // A comparison that ran out of budget must still leave an effect.
    if effects.iter().all(Vec::is_empty) { select_effects(Condition::TRUE, Condition::TRUE) } else { effects }
}

/// Subtracts from the `conditions` of removed and added segments the part under which they are equal.
fn cancel_equal_terms(
    arena: &AnalysisArena,
    sides: [&[Segment]; 2],
    mut conditions: [Vec<Condition>; 2],
) -> [Vec<Condition>; 2] {
    let mut by_term = IndexMap::<TermId, [Vec<usize>; 2]>::new();
    for side in [0, 1] {
        let edited = sides[side].iter().enumerate().filter(|it| !conditions[side][it.0].is_false());
        edited.for_each(|(index, segment)| by_term.entry(segment.term).or_default()[side].push(index));
    }
    let mut cancel = |old: usize, new: usize| {
        let both = arena.and(conditions[0][old], conditions[1][new]);
        let equal = arena.and_not(both, arena.get_term_mismatch(sides[0][old].term, sides[1][new].term));
        (conditions[0][old], conditions[1][new]) =
            (arena.and_not(conditions[0][old], equal), arena.and_not(conditions[1][new], equal));
    };
    let mut residuals = [Vec::new(), Vec::new()];
    for (&term, [removed, added]) in &by_term {
        for (rank, &old) in removed.iter().enumerate() {
            let nearby = added.iter().skip(rank.min(added.len().saturating_sub(1))).take(MAX_PAIRINGS / 2);
            nearby.chain(added.iter().take(MAX_PAIRINGS / 2)).for_each(|&new| cancel(old, new));
        }
        if !arena.is_literal(term) && (removed.is_empty() || added.is_empty()) {
            residuals[0].extend(removed);
            residuals[1].extend(added);
        }
    }
    residuals[0].iter().zip(&residuals[1]).for_each(|(&old, &new)| cancel(old, new));
    conditions
}
