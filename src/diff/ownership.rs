//! Finds the hunk that contains the source of an effect.

use std::collections::BTreeMap;
use std::ops::Range;

use foldhash::HashMap;

use super::attribution::EditStep;
use super::comparison::{ERRORS, Effect};
use super::hunks::{Hunk, locate_hunks};
use super::sides::{Side, Sides};
use crate::analysis::{AnalysisArena, Condition, SourcePosition};

/// The lines of a step's hunks, before and after the step.
pub(super) struct HunkLocator<'a> {
    arena: &'a AnalysisArena,
    lines_by_path: Sides<HashMap<&'a str, Vec<HunkLines>>>,
    /// Memoized, because many programs share each position.
    nearest_hunks: Sides<HashMap<SourcePosition, Option<NearestHunk>>>,
}

struct HunkLines {
    index: usize,
    lines: Range<usize>,
}

/// The hunk at or before a position in its file, or else the first one there.
#[derive(Clone, Copy)]
pub(super) struct NearestHunk {
    pub index: usize,
    pub contains_position: bool,
}

impl<'a> HunkLocator<'a> {
    pub fn new(step: &EditStep<'a>, hunks: &'a [Hunk]) -> Self {
        let lines_by_path = step.versions.as_ref().map(|version| {
            let ranges = locate_hunks(hunks, &version.applied);
            let mut lines_by_path = HashMap::<&str, Vec<HunkLines>>::default();
            for &index in &step.hunks {
                lines_by_path
                    .entry(&hunks[index].path)
                    .or_default()
                    .push(HunkLines { index, lines: ranges[index].clone() });
            }
            lines_by_path
        });
        Self { arena: step.get_target().arena, lines_by_path, nearest_hunks: Sides::default() }
    }

    /// Returns `None` if the file of `origin` has no hunk.
    pub fn find_nearest(&mut self, side: Side, origin: Option<SourcePosition>) -> Option<NearestHunk> {
        let origin = origin?;
        *self.nearest_hunks.get_mut(side).entry(origin).or_insert_with(|| {
            let span = self.arena.get_span(origin);
            let hunks = self.lines_by_path.get(side).get(span.get_path())?;
            let line = span.get_line() - 1;
            let hunk = &hunks[hunks.partition_point(|hunk| hunk.lines.start <= line).saturating_sub(1)];
            Some(NearestHunk { index: hunk.index, contains_position: hunk.lines.contains(&line) })
        })
    }
}

/// Gives each effect to the hunk that contains its source. Others go to the nearest hunk in their file, else to that of
/// the effect before them, else to the first.
pub(super) fn assign_effects(step: &EditStep, hunks: &[Hunk]) -> BTreeMap<usize, Vec<Effect>> {
    let arena = step.get_target().arena;
    let effects = &step.comparison.effects;
    let mut locator = HunkLocator::new(step, hunks);
    let mut owners = Vec::new();
    // By program: where an effect that is not incidental occurs.
    let mut text_changes = HashMap::<usize, Vec<Condition>>::default();
    for effect in effects {
        let is_incidental = effect.is_incidental(arena);
        let nearest = locator.find_nearest(effect.side, effect.segment.origin);
        owners.push(nearest.filter(|hunk| hunk.contains_position || !is_incidental).map(|hunk| hunk.index));
        if !is_incidental {
            text_changes.entry(effect.program).or_default().push(effect.segment.condition);
        }
    }
    let explained =
        HashMap::from_iter(text_changes.into_iter().map(|(program, conditions)| (program, arena.or_all(conditions))));
    let mut previous_owner = owners.iter().flatten().next().copied().unwrap_or(step.hunks[0]);
    let mut assigned = BTreeMap::<usize, Vec<Effect>>::new();
    for (mut effect, owner) in effects.iter().cloned().zip(owners) {
        previous_owner = owner.unwrap_or(previous_owner);
        // Whitespace outside every hunk follows from any change of text, which need not be the previous hunk's.
        if owner.is_none()
            && effect.is_incidental(arena)
            && effect.subject != ERRORS
            && let Some(&explained) = explained.get(&effect.program)
        {
            effect.segment.condition = arena.and_not(effect.segment.condition, explained);
        }
        if !effect.segment.condition.is_false() {
            assigned.entry(previous_owner).or_default().push(effect);
        }
    }
    assigned
}
