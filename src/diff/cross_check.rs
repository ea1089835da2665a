//! Tests a proof of equivalence with real builds, on inputs that reach each branch of the edited text.
//!
//! The analysis only chooses the inputs here. Whether two builds are equal is decided without it.

use std::sync::Arc;

use foldhash::HashSet;
use indexmap::{IndexMap, IndexSet};

use super::attribution::EditStep;
use super::builds::{Builds, Evidence, get_prompts};
use super::hunks::Hunk;
use super::lines::list_rows;
use super::ownership::{HunkLocator, NearestHunk};
use super::sides::Side;
use super::unproven::create_unproven_change;
use super::views::find_output_difference;
use super::{Change, Reporter};
use crate::analysis::{Analysis, Condition, Event, Goal, Program, Segment, TermId, Witness};

/// The witnesses that one diff builds, of which each step gets an equal share within these bounds.
const TOTAL_BUILD_LIMIT: usize = 256;
const MIN_STEP_BUILD_LIMIT: usize = 8;
const MAX_STEP_BUILD_LIMIT: usize = 96;
/// The attempts for a branch in edited lines that has a residual, and for any other branch.
const VARIED_ATTEMPT_COUNT: usize = 8;
const ATTEMPT_COUNT: usize = 2;
/// How many programs are built for one condition, and how many of its residuals are varied.
const MAX_PROGRAMS_PER_BRANCH: usize = 16;
const MAX_VARIED_TERMS: usize = 16;
const SUBJECT: &str = "the builds differ, although the compiled forms are equal";

/// How close a segment is to the edit.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Proximity {
    SameLine,
    SameFile,
    /// An edit of a define, a layout or a tool's `when` is the origin of no segment.
    Elsewhere,
}

/// The segments and the events of one side that have the same condition.
struct Branch {
    side: Side,
    condition: Condition,
    proximity: Proximity,
    /// The index of the nearest hunk.
    hunk: usize,
    programs: IndexSet<usize>,
    varied_terms: IndexSet<TermId>,
}

struct CrossCheck<'a> {
    builds: &'a Builds<'a>,
    /// The flags of the witnesses that have been built.
    built: HashSet<Vec<String>>,
    build_limit: usize,
    /// The inputs without a default that a witness has omitted, by condition.
    omitted_inputs: HashSet<(Condition, Arc<str>)>,
}

/// Returns how many witnesses each of `step_count` steps may build.
pub(super) fn get_build_limit(step_count: usize) -> usize {
    (TOTAL_BUILD_LIMIT / step_count.max(1)).clamp(MIN_STEP_BUILD_LIMIT, MAX_STEP_BUILD_LIMIT)
}

impl Reporter<'_> {
    /// Returns the index of a hunk and its change, if a build contradicts the empty comparison of `step`.
    pub(super) fn cross_check_step(
        &mut self,
        step: &EditStep,
        builds: &Builds,
        build_limit: usize,
    ) -> Option<(usize, Change)> {
        let (hunk, evidence) = find_counterexample(step, self.hunks, builds, build_limit)?;
        let outcomes = builds.build_both(&evidence.witness);
        let mut change = match self.find_example(builds, &evidence) {
            Some(example) => {
                self.count_tokens(&evidence.witness);
                Change {
                    kind: evidence.difference.view.get_kind(None),
                    subject: SUBJECT.to_owned(),
                    example,
                    ..Change::default()
                }
            }
            None => create_unproven_change("other edits cancel this one"),
        };
        change.prompts = vec![evidence.witness.prompt.clone()];
        change.variants =
            get_prompts(&outcomes).iter().flatten().take(1).map(|prompt| prompt.variant.clone()).collect();
        Some((hunk, change.with_rows(list_rows(&evidence.difference.texts))))
    }
}

fn find_counterexample(
    step: &EditStep,
    hunks: &[Hunk],
    builds: &Builds,
    build_limit: usize,
) -> Option<(usize, Evidence<'static>)> {
    let analyses = step.get_analyses().transpose()?;
    let branches = list_branches(step, hunks);
    // Each branch is built in its first program before any other that is as close to the edit is in its second.
    let mut tasks =
        Vec::from_iter(branches.iter().flat_map(|branch| {
            branch.programs.iter().enumerate().map(move |(rank, &program)| (branch, rank, program))
        }));
    tasks.sort_by_key(|&(branch, rank, _)| (branch.proximity == Proximity::Elsewhere, rank, branch.proximity));
    let mut check = CrossCheck { builds, built: HashSet::default(), build_limit, omitted_inputs: HashSet::default() };
    // Many goals have the same solution, so their number is limited too.
    for (branch, _, program) in tasks.into_iter().take(4 * build_limit) {
        if let Some(evidence) = check.check_branch(analyses.get(branch.side), branch, program) {
            return Some((branch.hunk, evidence));
        }
    }
    None
}

/// Lists the branches of the programs that `step` may change, on both sides.
fn list_branches(step: &EditStep, hunks: &[Hunk]) -> Vec<Branch> {
    let analyses = step.get_analyses();
    let mut locator = HunkLocator::new(step, hunks);
    let mut branches = IndexMap::<(Side, Condition), Branch, foldhash::fast::RandomState>::default();
    for side in Side::BOTH {
        let Some(analysis) = analyses.get(side) else { continue };
        let other_pack = analyses.get(side.get_opposite()).map(|other| &other.context.pack);
        let mut indices = Vec::from_iter(analysis.list_edited_programs(other_pack));
        if indices.is_empty() {
            // The record of dependencies is a part of the proof too.
            indices.extend(0..analysis.programs.len());
        }
        for index in indices {
            for segment in list_evaluated_segments(&analysis.programs[index]) {
                let (proximity, hunk) = match locator.find_nearest(side, segment.origin) {
                    Some(NearestHunk { index, contains_position: true }) => (Proximity::SameLine, index),
                    Some(NearestHunk { index, contains_position: false }) => (Proximity::SameFile, index),
                    None => (Proximity::Elsewhere, step.hunks[0]),
                };
                let condition = segment.condition;
                let create_branch = || Branch {
                    side,
                    condition,
                    proximity,
                    hunk,
                    programs: IndexSet::new(),
                    varied_terms: IndexSet::new(),
                };
                let branch = branches.entry((side, condition)).or_insert_with(create_branch);
                if proximity < branch.proximity {
                    *branch = create_branch();
                }
                if proximity == branch.proximity {
                    if branch.programs.len() < MAX_PROGRAMS_PER_BRANCH {
                        branch.programs.insert(index);
                    }
                    if branch.varied_terms.len() < MAX_VARIED_TERMS && !analysis.arena.is_literal(segment.term) {
                        branch.varied_terms.insert(segment.term);
                    }
                }
            }
        }
    }
    branches.into_values().collect()
}

/// Lists the segments of `program`, and one for each event that can fail it.
fn list_evaluated_segments(program: &Program) -> impl Iterator<Item = Segment> {
    let events = program.events.iter().filter_map(|(event, &condition)| {
        let event = event.unwrap_hint();
        let origin = match *event {
            Event::Fallible(origin, _) => Some(origin),
            Event::Failure { origin, .. } => origin,
            _ => None,
        };
        Some(Segment { origin, ..Segment::new(condition, event.get_failing_term()?) })
    });
    program.segments.iter().copied().chain(events)
}

impl CrossCheck<'_> {
    /// Builds `program` where the condition of `branch` is true, and where it is false.
    fn check_branch(&mut self, analysis: &Analysis, branch: &Branch, program: usize) -> Option<Evidence<'static>> {
        let arena = analysis.arena;
        for condition in [branch.condition, arena.not(branch.condition)] {
            if self.built.len() >= self.build_limit {
                return None;
            }
            let is_forced = !arena.intersects(condition, analysis.get_route(program));
            let mut goal =
                Goal { attempt_count: ATTEMPT_COUNT, ..analysis.create_goal((program, condition), is_forced) };
            if condition == branch.condition && !branch.varied_terms.is_empty() {
                goal.varied_terms.extend(&branch.varied_terms);
                if branch.proximity == Proximity::SameLine {
                    goal.attempt_count = VARIED_ATTEMPT_COUNT;
                }
            }
            let found = self.builds.budget.find_witness(analysis, &goal, |candidate| {
                if let Some(evidence) = self.compare_builds(candidate.witness.clone()) {
                    return Some(evidence);
                }
                goal.required_inputs.iter().find_map(|name| {
                    if !self.omitted_inputs.insert((condition, name.clone())) {
                        return None;
                    }
                    let mut witness = candidate.witness.clone();
                    witness.inputs.remove(name);
                    self.compare_builds(witness)
                })
            });
            if found.is_some() {
                return found;
            }
        }
        None
    }

    /// Returns how the builds of `witness` differ, unless it has been built or the limit is reached.
    fn compare_builds(&mut self, witness: Witness) -> Option<Evidence<'static>> {
        if self.built.len() >= self.build_limit || !self.built.insert(witness.list_flags()) {
            return None;
        }
        match find_output_difference(&self.builds.build_both(&witness)) {
            Some(difference) => Some(Evidence { witness, difference }),
            None => self.builds.find_cache_evidence(&witness),
        }
    }
}

#[cfg(test)]
mod tests {
    use std::rc::Rc;

    use crate::Pack;
    use crate::analysis::{Analysis, AnalysisArena};
    use crate::diff::attribution::{EditStep, Version};
    use crate::diff::budget::SearchBudget;
    use crate::diff::builds::Builds;
    use crate::diff::comparison::Comparison;
    use crate::diff::hunks::list_hunks;
    use crate::diff::sides::Sides;
    use crate::diff::{Diff, EditState, Reporter};

    const MANIFEST: &str = "[inputs]\na.default = false\nb.default = false\nn.default = 0\nfiles.default = []\n\
                            user.type = 'text'\nticket = {default = '', volatile = true}\n";

    /// Reports an edit of `path` as if the analysis had found no difference.
    fn report_without_comparison(path: &str, texts: Sides<&str>) -> Diff {
        let packs = texts.map(|text| {
            let mut files = std::collections::BTreeMap::from([
                ("promptc.toml", MANIFEST),
                ("variants/generic.yaml", "components: [ROLE, BODY]"),
                ("components/role.md", "Help."),
                ("components/body.md", "Text."),
            ]);
            files.insert(path, text);
            Pack::from_files(files).unwrap()
        });
        let hunks = list_hunks(packs.as_ref().map(Some)).hunks;
        let arena = AnalysisArena::new(&[&packs.old, &packs.new]);
        let versions = Sides {
            old: Version { applied: Default::default(), analysis: Some(Analysis::new(&arena, &packs.old)) },
            new: Version { applied: (0..hunks.len()).collect(), analysis: Some(Analysis::new(&arena, &packs.new)) },
        };
        let step = EditStep {
            versions: versions.map(Rc::new),
            hunks: (0..hunks.len()).collect(),
            comparison: Comparison::default(),
        };
        let budget = SearchBudget::default();
        let builds = Builds::new(packs.as_ref().map(Some), &budget);
        Reporter::new(&builds, &hunks, false).report_steps(&[step])
    }

    #[test]
    fn a_difference_that_the_comparison_misses_is_reported() {
        let body = "components/body.md";
        let variant = "variants/generic.yaml";
        for (path, old, new, expected_flag) in [
            (body, "{{ 'X' if a and b and n > 7 }}", "{{ 'Y' if a and b and n > 7 }}", "n="),
            (body, "{{ 'X' if not a }}", "X", "a"),
            (body, "X", "X{{ 'Y' if model.family == 'google' }}", "gemini"),
            (body, "{{ files | join('-') }}", "{{ files | join('+') }}", "files="),
            (body, "{{ 'X' if a and user }}", "{{ 'X' if user and a }}", "--model"),
            (body, "X", "X{{ '' if ticket }}", "request"),
            (body, "X", "---\npriority: 1\n---\nX", "--max-input-tokens"),
            (variant, "template: X\nrequest: {max_tokens: 5}", "template: X\nrequest: {max_tokens: 6}", "request"),
        ] {
            let diff = report_without_comparison(path, Sides { old, new });
            assert_eq!(diff.edits[0].state, EditState::Changed, "{new}");
            let example = &diff.changes[0].example;
            assert!(example.iter().any(|flag| flag.starts_with(expected_flag)), "{new}: {example:?}");
        }
    }

    #[test]
    fn equal_builds_and_two_failures_are_equivalent() {
        for (old, new) in [
            ("{{ 'X' if a and b }}{{ ticket }}", "{{ 'X' if b and a }}{{ ticket }}"),
            ("{{ 1 // n }}{{ user }}", "{% set name = user %}{{ 1 // n }}{{ name }}"),
        ] {
            let diff = report_without_comparison("components/body.md", Sides { old, new });
            assert_eq!(diff.edits[0].state, EditState::Equivalent, "{new}");
        }
    }
}
