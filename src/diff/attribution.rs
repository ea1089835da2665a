//! Attributes differences to hunks, by applying some of the hunks and comparing the pack in between.
//!
//! A set of hunks is split only if each half has a subset of the differences of the whole. That keeps together the
//! hunks of one refactoring, each of which changes or breaks the pack when it is applied alone.

use std::ops::Range;
use std::rc::Rc;

use foldhash::{HashMap, HashSet};

use super::comparison::{Comparison, Effect};
use super::hunks::{Applied, Hunk, apply_hunks, locate_hunks};
use crate::Pack;
use crate::analysis::{Analysis, AnalysisArena};

/// The segments of all intermediate packs together, each counted as at least `MIN_PACK_COST`.
const SEGMENT_BUDGET: usize = 600_000;
const MIN_PACK_COST: usize = 2000;
const MIN_PACK_COUNT: usize = 16;

/// A pack with some of the hunks.
pub(super) struct Version<'a> {
    pub applied: Applied,
    /// `None` if there is no old pack.
    pub analysis: Option<Analysis<'a>>,
}

/// Hunks that are applied together, with the differences that they make.
pub(super) struct Step<'a> {
    pub versions: [Rc<Version<'a>>; 2],
    pub hunks: Vec<usize>,
    pub comparison: Comparison,
}

struct Splitter<'a> {
    arena: &'a AnalysisArena,
    old: &'a Pack,
    hunks: &'a [Hunk],
    new: Rc<Version<'a>>,
    remaining_pack_count: usize,
}

/// Splits `whole` into the smallest steps that can be applied one after another.
pub(super) fn split_step<'a>(
    arena: &'a AnalysisArena,
    old: &'a Pack,
    hunks: &'a [Hunk],
    whole: Step<'a>,
) -> Vec<Step<'a>> {
    let count_segments = |side: &Analysis| side.programs.iter().map(|program| program.segments.len()).sum::<usize>();
    let cost = whole.get_base().map_or(0, count_segments).max(count_segments(whole.get_target()));
    let mut splitter = Splitter {
        arena,
        old,
        hunks,
        new: whole.versions[1].clone(),
        remaining_pack_count: (SEGMENT_BUDGET / cost.max(MIN_PACK_COST)).max(MIN_PACK_COUNT),
    };
    let (mut pending, mut steps) = (std::collections::VecDeque::from([whole]), Vec::new());
    while let Some(step) = pending.pop_front() {
        match splitter.find_halves(&step) {
            Some(halves) => pending.extend(halves),
            None => steps.push(step),
        }
    }
    steps
}

impl<'a> Splitter<'a> {
    fn find_halves(&mut self, step: &Step<'a>) -> Option<[Step<'a>; 2]> {
        let (all, hunks) = (&step.hunks, self.hunks);
        if all.len() < 2 || step.comparison.is_empty() || self.remaining_pack_count == 0 {
            return None;
        }
        // The effects of plain text are on its own lines, so such hunks need no pack in between.
        let owners = step.locate_owners(hunks);
        let owning = HashSet::from_iter(
            step.comparison.effects.iter().filter_map(|effect| owners.find_owner(self.arena, effect)),
        );
        let plain = Vec::from_iter(
            all.iter().copied().filter(|&index| owning.contains(&index) && hunks[index].is_plain_text()),
        );
        if plain.len() == all.len() {
            return None;
        }
        let files = Vec::from_iter(all.chunk_by(|&left, &right| hunks[left].path == hunks[right].path));
        let halves = [plain, files[..files.len() / 2].concat(), all[..all.len() / 2].to_vec()];
        let singles = files.iter().copied().chain(all.chunks(1)).map(<[usize]>::to_vec);
        let (keys, mut tried) = (HashSet::from_iter(step.comparison.list_keys(self.arena)), HashSet::default());
        for subset in halves.into_iter().chain(singles).filter(|subset| !subset.is_empty() && subset.len() < all.len())
        {
            let rest = Vec::from_iter(all.iter().copied().filter(|index| subset.binary_search(index).is_err()));
            for [first, second] in
                [[&subset, &rest], [&rest, &subset]].into_iter().filter(|order| tried.insert(order[0].clone()))
            {
                if self.remaining_pack_count == 0 {
                    return None;
                }
                let applied = Applied::from_iter(step.versions[0].applied.iter().chain(first).copied());
                let Some(middle) = self.create_version(applied) else { continue };
                let arena = self.arena;
                let create_half = |versions, hunks: &Vec<usize>| {
                    Some(Step::new(versions, hunks.clone()))
                        .filter(|half| half.comparison.list_keys(arena).all(|key| keys.contains(&key)))
                };
                if let Some(first) = create_half([step.versions[0].clone(), middle.clone()], first)
                    && let Some(second) = create_half([middle, step.versions[1].clone()], second)
                    && ![&first, &second].into_iter().any(|half| self.is_latent(half))
                {
                    return Some([first, second]);
                }
            }
        }
        None
    }

    /// Returns `None` if the pack does not load, or if the budget is used up.
    fn create_version(&mut self, applied: Applied) -> Option<Rc<Version<'a>>> {
        self.remaining_pack_count = self.remaining_pack_count.checked_sub(1)?;
        let pack = self.old.with_files(&apply_hunks(self.hunks, &applied)).ok()?;
        Some(Rc::new(Version { applied, analysis: self.new.analysis.as_ref().map(|new| new.analyze_version(&pack)) }))
    }

    /// Returns whether `step` has no effect until later hunks are applied, as a new file has until it is included.
    fn is_latent(&mut self, step: &Step<'a>) -> bool {
        if !step.comparison.is_empty() || Rc::ptr_eq(&step.versions[1], &self.new) {
            return false;
        }
        let others =
            self.new.applied.iter().copied().filter(|index| step.hunks.binary_search(index).is_err()).collect();
        self.create_version(others)
            .is_none_or(|version| !Step::new([version, self.new.clone()], Vec::new()).comparison.is_empty())
    }
}

impl<'a> Step<'a> {
    pub fn new(versions: [Rc<Version<'a>>; 2], hunks: Vec<usize>) -> Self {
        let comparison = versions[1].analysis.as_ref().map(|new| Comparison::new(versions[0].analysis.as_ref(), new));
        Self { versions, hunks, comparison: comparison.unwrap_or_default() }
    }

    pub fn get_base(&self) -> Option<&Analysis<'a>> {
        self.versions[0].analysis.as_ref()
    }

    pub fn get_target(&self) -> &Analysis<'a> {
        self.versions[1].analysis.as_ref().expect("only the old pack can be missing")
    }

    pub fn locate_owners<'h>(&self, hunks: &'h [Hunk]) -> Owners<'h> {
        Owners(self.versions.each_ref().map(|version| {
            let (ranges, mut by_path) = (locate_hunks(hunks, &version.applied), HashMap::<&str, Vec<_>>::default());
            self.hunks
                .iter()
                .for_each(|&index| by_path.entry(&hunks[index].path).or_default().push((ranges[index].clone(), index)));
            by_path
        }))
    }
}

/// The lines that a hunk occupies, and its index.
type HunkLines = (Range<usize>, usize);

/// The lines of a step's hunks by file, before and after the step.
pub(super) struct Owners<'h>([HashMap<&'h str, Vec<HunkLines>>; 2]);

impl Owners<'_> {
    /// Returns the hunk that contains the source of `effect`.
    pub fn find_owner(&self, arena: &AnalysisArena, effect: &Effect) -> Option<usize> {
        self.find_nearest(arena, effect).filter(|it| it.1).map(|it| it.0)
    }

    /// Returns the hunk at or before the source of `effect` in its file, and whether it contains that source.
    pub fn find_nearest(&self, arena: &AnalysisArena, effect: &Effect) -> Option<(usize, bool)> {
        let origin = effect.segment.origin?;
        let ranges = self.0[usize::from(effect.is_added)].get(&*arena.get_source(origin).get_text().get_file().path)?;
        let line = arena.get_span(origin).get_line() - 1;
        let (range, index) = &ranges[ranges.partition_point(|it| it.0.start <= line).saturating_sub(1)];
        Some((*index, range.contains(&line)))
    }
}
