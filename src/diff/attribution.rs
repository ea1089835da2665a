//! Attributes differences to hunks, by applying some of the hunks and comparing the pack in between.
//!
//! A set of hunks is split only if each half has a subset of the differences of the whole. That keeps together the
//! hunks of one refactoring, each of which changes or breaks the pack when it is applied alone.

use std::collections::VecDeque;
use std::rc::Rc;

use foldhash::HashSet;

use super::comparison::{Comparison, DifferenceKey};
use super::hunks::{Applied, Hunk, apply_hunks};
use super::ownership::HunkLocator;
use super::sides::Sides;
use crate::Pack;
use crate::analysis::{Analysis, AnalysisArena};

/// The segments of all intermediate packs together, each counted as at least `MIN_PACK_COST`.
const SEGMENT_BUDGET: usize = 600_000;
const MIN_PACK_COST: usize = 2000;
/// A large pack gets this many intermediate packs all the same, unless they exceed `MAX_SEGMENT_COUNT`.
const MIN_PACK_COUNT: usize = 16;
const MAX_SEGMENT_COUNT: usize = 3_000_000;

/// The alignment cost of all comparisons with intermediate packs together.
const ALIGNMENT_BUDGET: usize = 1_000_000;

/// A pack with some of the hunks.
pub(super) struct Version<'a> {
    pub applied: Applied,
    /// `None` if there is no old pack.
    pub analysis: Option<Analysis<'a>>,
}

/// Hunks that are applied together, with the differences that they make.
pub(super) struct EditStep<'a> {
    pub versions: Sides<Rc<Version<'a>>>,
    /// Sorted indices.
    pub hunks: Vec<usize>,
    pub comparison: Comparison,
}

struct Splitter<'a> {
    arena: &'a AnalysisArena,
    old: &'a Pack,
    hunks: &'a [Hunk],
    new: Rc<Version<'a>>,
    remaining_pack_count: usize,
    alignment_cost: usize,
}

/// Splits `whole` into the smallest steps that can be applied one after another.
pub(super) fn split_step<'a>(
    arena: &'a AnalysisArena,
    old: &'a Pack,
    hunks: &'a [Hunk],
    whole: EditStep<'a>,
) -> Vec<EditStep<'a>> {
    let count_segments = |side: &Analysis| side.programs.iter().map(|program| program.segments.len()).sum::<usize>();
    let cost = whole.get_base().map_or(0, count_segments).max(count_segments(whole.get_target())).max(MIN_PACK_COST);
    let remaining_pack_count = (SEGMENT_BUDGET / cost).max(MIN_PACK_COUNT).min(MAX_SEGMENT_COUNT / cost);
    let mut splitter =
        Splitter { arena, old, hunks, new: whole.versions.new.clone(), remaining_pack_count, alignment_cost: 0 };
    let mut pending = VecDeque::from([whole]);
    let mut steps = Vec::new();
    while let Some(step) = pending.pop_front() {
        match splitter.find_halves(&step) {
            Some((first, second)) => pending.extend([first, second]),
            None => steps.push(step),
        }
    }
    steps
}

impl<'a> Splitter<'a> {
    fn find_halves(&mut self, step: &EditStep<'a>) -> Option<(EditStep<'a>, EditStep<'a>)> {
        let all = &step.hunks;
        let hunks = self.hunks;
        // The differences of a program that is not aligned are unknown, so those of a half cannot be compared with them.
        let is_splittable = all.len() > 1 && !step.comparison.is_empty() && step.comparison.unaligned.is_empty();
        if !is_splittable || self.remaining_pack_count == 0 {
            return None;
        }
        let plain = self.list_plain_hunks(step);
        if plain.len() == all.len() {
            return None;
        }
        let files = Vec::from_iter(all.chunk_by(|&left, &right| hunks[left].path == hunks[right].path));
        let halves = [plain, files[..files.len() / 2].concat(), all[..all.len() / 2].to_vec()];
        let singles = files.iter().copied().chain(all.chunks(1)).map(<[usize]>::to_vec);
        let keys = step.comparison.collect_keys(self.arena);
        let mut tried = HashSet::default();
        for subset in halves.into_iter().chain(singles).filter(|subset| !subset.is_empty() && subset.len() < all.len())
        {
            let rest = Vec::from_iter(all.iter().copied().filter(|index| subset.binary_search(index).is_err()));
            for (first, second) in [(&subset, &rest), (&rest, &subset)] {
                if self.remaining_pack_count == 0 {
                    return None;
                }
                if tried.insert(first.clone())
                    && let Some(halves) = self.try_split(step, &keys, first, second)
                {
                    return Some(halves);
                }
            }
        }
        None
    }

    /// Lists the hunks of plain text that have an effect. It is on their own lines, so they need no pack in between.
    fn list_plain_hunks(&self, step: &EditStep<'a>) -> Vec<usize> {
        let mut locator = HunkLocator::new(step, self.hunks);
        let nearest = step
            .comparison
            .effects
            .iter()
            .filter_map(|effect| locator.find_nearest(effect.side, effect.segment.origin));
        let owners = HashSet::from_iter(nearest.filter(|hunk| hunk.contains_position).map(|hunk| hunk.index));
        step.hunks
            .iter()
            .copied()
            .filter(|&index| owners.contains(&index) && self.hunks[index].is_plain_text())
            .collect()
    }

    /// Returns the steps that apply the hunks `first` and then `second`, if their differences are among `keys`.
    fn try_split(
        &mut self,
        step: &EditStep<'a>,
        keys: &HashSet<DifferenceKey>,
        first: &[usize],
        second: &[usize],
    ) -> Option<(EditStep<'a>, EditStep<'a>)> {
        let middle = self.create_version(step.versions.old.applied.iter().chain(first).copied().collect())?;
        let mut create_half = |versions, hunks: &[usize]| {
            let half = self.create_step(versions, hunks.to_vec());
            let is_subset =
                half.comparison.unaligned.is_empty() && half.comparison.collect_keys(self.arena).is_subset(keys);
            is_subset.then_some(half)
        };
        let first = create_half(Sides { old: step.versions.old.clone(), new: middle.clone() }, first)?;
        let second = create_half(Sides { old: middle, new: step.versions.new.clone() }, second)?;
        let loses_difference = first.comparison.is_empty() && second.comparison.is_empty();
        if loses_difference || self.is_latent(&first) || self.is_latent(&second) {
            return None;
        }
        Some((first, second))
    }

    fn create_step(&mut self, versions: Sides<Rc<Version<'a>>>, hunks: Vec<usize>) -> EditStep<'a> {
        let step = EditStep::new(versions, hunks);
        self.alignment_cost += step.comparison.alignment_cost;
        if self.alignment_cost > ALIGNMENT_BUDGET {
            self.remaining_pack_count = 0;
        }
        step
    }

    /// Returns `None` if the pack does not load, if it has a new invalid definition, or if the budget is used up.
    fn create_version(&mut self, applied: Applied) -> Option<Rc<Version<'a>>> {
        self.remaining_pack_count = self.remaining_pack_count.checked_sub(1)?;
        let pack = self.old.with_files(&apply_hunks(self.hunks, &applied)).ok()?;
        let has_invalid_definition =
            |pack: &Pack| pack.0.list_prompt_variants().any(|prompt| !prompt.errors.is_empty());
        if has_invalid_definition(&pack) && !has_invalid_definition(self.old) {
            return None;
        }
        Some(Rc::new(Version { applied, analysis: self.new.analysis.as_ref().map(|new| new.analyze_version(&pack)) }))
    }

    /// Returns whether `step` has no effect until later hunks are applied, as a new file has until it is included.
    fn is_latent(&mut self, step: &EditStep<'a>) -> bool {
        if !step.comparison.is_empty() || step.versions.new.applied.len() == self.hunks.len() {
            return false;
        }
        let others =
            self.new.applied.iter().copied().filter(|index| step.hunks.binary_search(index).is_err()).collect();
        let Some(old) = self.create_version(others) else { return true };
        !self.create_step(Sides { old, new: self.new.clone() }, Vec::new()).comparison.is_empty()
    }
}

impl<'a> EditStep<'a> {
    pub fn new(versions: Sides<Rc<Version<'a>>>, hunks: Vec<usize>) -> Self {
        let mut step = Self { versions, hunks, comparison: Comparison::default() };
        step.comparison = Comparison::new(step.get_base(), step.get_target());
        step
    }

    pub fn get_base(&self) -> Option<&Analysis<'a>> {
        self.versions.old.analysis.as_ref()
    }

    pub fn get_target(&self) -> &Analysis<'a> {
        self.versions.new.analysis.as_ref().expect("only the old pack can be missing")
    }

    pub fn get_analyses(&self) -> Sides<Option<&Analysis<'a>>> {
        self.versions.as_ref().map(|version| version.analysis.as_ref())
    }
}
