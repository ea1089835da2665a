//! Turns the effects of one edit into changes, each confirmed by a witness.

use foldhash::{HashMap, HashSet};
use indexmap::{IndexMap, IndexSet};

use super::comparison::Effect;
use super::lines::align_lines;
use super::views::{Builds, Difference, View, find_difference};
use super::{Change, Reporter, Row};
use crate::analysis::{Analysis, Condition, Goal, Marker, ModelField, Occurrence, Subject, Term, TermId};

/// The attempts to find a witness, where only literals differ and where a residual does.
const ATTEMPT_COUNTS: [usize; 2] = [12, 60];
/// A change is given up after the search has failed in this many programs.
const MAX_FAILED_SEARCHES: usize = 3;

/// Effects with the same terms, in any programs and subjects.
#[derive(Default)]
struct Group {
    subjects: IndexSet<Subject>,
    /// Each occurrence with the index of its subject.
    occurrences: Vec<(Occurrence, usize)>,
    terms: Vec<TermId>,
}

/// A change whose scope can still grow.
struct Draft {
    change: Change,
    occurrences: Vec<Occurrence>,
}

impl Reporter<'_> {
    /// Returns the confirmed changes. If `is_shared`, other edits differ between the two builds too.
    pub(super) fn confirm_effects(
        &mut self,
        analysis: &Analysis,
        builds: &Builds,
        effects: &[Effect],
        is_shared: bool,
    ) -> Vec<Change> {
        let groups = group_effects(analysis, effects);
        for is_forced in [false, true] {
            let (mut drafts, mut shown) = (Vec::<Draft>::new(), HashMap::<Row, usize>::default());
            for group in &groups {
                let Some((mut change, occurrences)) = self.confirm_group(analysis, builds, group, is_forced, is_shared)
                else {
                    continue;
                };
                let changed = Vec::from_iter(change.rows.iter().filter(|row| !row.is_context()).cloned());
                match changed
                    .iter()
                    .map(|row| shown.get(row).copied())
                    .collect::<Option<Vec<_>>>()
                    .and_then(|it| it.first().copied())
                {
                    Some(index) => drafts[index].occurrences.extend(occurrences),
                    None => {
                        change.rows.retain(|row| row.is_context() || !shown.contains_key(row) || row.is_blank());
                        shown.extend(changed.into_iter().map(|row| (row, drafts.len())));
                        drafts.push(Draft { change, occurrences });
                    }
                }
            }
            if !drafts.is_empty() {
                let finish = |Draft { mut change, occurrences }| {
                    let scope = analysis.describe_scope(&analysis.merge_occurrences(occurrences), is_forced);
                    let condition = [
                        (is_forced).then(|| "--variant is given".to_owned()),
                        Some(scope.condition).filter(|it| !it.is_empty()),
                    ];
                    let (condition, rows) = (
                        Vec::from_iter(condition.into_iter().flatten()).join(" and "),
                        std::mem::take(&mut change.rows),
                    );
                    Change { prompts: scope.prompts, variants: scope.variants, condition, ..change }.with_rows(rows)
                };
                return drafts.into_iter().map(finish).collect();
            }
        }
        Vec::new()
    }

    /// Returns the change that the first witness shows, and the occurrences that have a witness.
    fn confirm_group(
        &mut self,
        analysis: &Analysis,
        builds: &Builds,
        group: &Group,
        is_forced: bool,
        is_shared: bool,
    ) -> Option<(Change, Vec<Occurrence>)> {
        let arena = analysis.arena;
        let varied_terms = Vec::from_iter(group.terms.iter().copied().filter(|&term| !arena.is_literal(term)));
        let has_residual = varied_terms
            .iter()
            .any(|&term| !matches!(arena.get_marker(term), Some(Marker::Field | Marker::ToolDefinition)));
        let literals = Vec::from_iter(
            group
                .terms
                .iter()
                .filter(|&&term| arena.is_visible_literal(term))
                .filter_map(|&term| arena.get_literal(term)),
        );
        let filters_rows = !literals.is_empty() && varied_terms.is_empty();
        let is_own =
            |line: Option<&str>| line.is_some_and(|line| literals.iter().any(|literal| line.contains(literal.trim())));
        let (mut change, mut confirmed, mut failure_count, mut subjects) = (None, Vec::new(), 0, IndexSet::new());
        for &(occurrence, subject) in &group.occurrences {
            let subject = &group.subjects[subject];
            // Some models accept no temperature or no strict schema, so a setting may show only for another model.
            let model = matches!(subject, Subject::Setting(_)).then(|| arena.intern_term(Term::Model(ModelField::Id)));
            let goal = Goal {
                varied_terms: varied_terms.iter().copied().chain(model).collect(),
                attempt_count: ATTEMPT_COUNTS[usize::from(has_residual)],
                ..analysis.create_goal(occurrence, is_forced)
            };
            if goal.condition.is_false() || failure_count == MAX_FAILED_SEARCHES && change.is_none() {
                continue;
            }
            // Once a literal is known to show, a satisfiable condition is evidence enough.
            if change.is_some() && !has_residual && self.tokens.has_row(&analysis.programs[occurrence.0]) {
                confirmed.extend(analysis.solve_goal(&goal).map(|_| occurrence));
                subjects.insert(subject);
                continue;
            }
            let mut failing = None;
            let found = analysis.find_witness(&goal, |candidate| {
                let outcomes = builds.build_both(&candidate.witness);
                let difference = find_difference(&outcomes, Some(subject))?;
                let example = self.find_example(builds, &candidate.witness, difference.view)?;
                let is_relevant =
                    !(is_shared && filters_rows) || difference.texts.iter().any(|text| is_own(Some(text)));
                let found = (candidate.witness.clone(), difference, example);
                if outcomes.iter().any(|outcome| matches!(outcome, Some(Err(_)))) {
                    failing = failing.take().or((!candidate.is_guessed || !has_residual).then_some(found));
                    return None;
                }
                is_relevant.then_some(found)
            });
            let Some((witness, difference, example)) = found.or(failing) else {
                failure_count += 1;
                continue;
            };
            self.count_tokens(&witness);
            confirmed.push(occurrence);
            subjects.insert(subject);
            change.get_or_insert_with(|| {
                let own_rows =
                    filters_rows.then(|| list_rows(&difference.texts, is_own)).filter(|rows| !rows.is_empty());
                (example, own_rows.unwrap_or_else(|| list_rows(&difference.texts, |_| true)), difference)
            });
        }
        let (example, mut rows, difference): (_, Vec<Row>, Difference) = change?;
        if *subjects[0] == Subject::Separator {
            rows = IndexSet::<_>::from_iter(rows).into_iter().collect();
        }
        Some((
            Change {
                kind: difference.view.get_kind(subjects[0]),
                subject: format_subjects(&subjects, &difference),
                example,
                rows,
                ..Change::default()
            },
            confirmed,
        ))
    }
}

/// Groups effects by program, subject and condition, and then merges the groups that have the same terms.
fn group_effects(analysis: &Analysis, effects: &[Effect]) -> Vec<Group> {
    let (arena, mut groups) = (analysis.arena, IndexMap::<Vec<(bool, TermId)>, Group>::new());
    let mut incidental = IndexMap::<Vec<(bool, TermId)>, Group>::new();
    for effects in effects.chunk_by(|left, right| left.program == right.program) {
        let (minor, major): (Vec<&Effect>, Vec<&Effect>) =
            effects.iter().partition(|effect| effect.is_incidental(arena));
        let covered = arena.or_all(major.iter().map(|effect| effect.segment.condition));
        let minor = Vec::from_iter(minor.into_iter().filter(|it| {
            arena.intersects(arena.and_not(it.segment.condition, covered), analysis.get_route(it.program))
                || major.is_empty()
        }));
        // A loop's markers, and a tool's fields, belong with the text around them.
        let is_structural = |effect: &&&Effect| {
            matches!(arena.get_marker(effect.segment.term), Some(Marker::LoopStart | Marker::Opaque))
        };
        let whole_subjects = HashSet::from_iter(major.iter().filter(is_structural).map(|effect| &effect.subject));
        let has_tools = major.iter().any(|effect| matches!(effect.subject, Subject::Tool(_)));
        for (effects, groups, is_minor) in [(&major, &mut groups, false), (&minor, &mut incidental, true)] {
            let mut local = IndexMap::<(&Subject, Option<Condition>), Vec<&Effect>>::new();
            // The XML definition of a tool repeats the tool's own change.
            for &effect in effects
                .iter()
                .filter(|it| !has_tools || arena.get_marker(it.segment.term) != Some(Marker::ToolDefinition))
            {
                let is_whole = is_minor || whole_subjects.contains(&effect.subject);
                local
                    .entry((&effect.subject, (!is_whole).then_some(effect.segment.condition)))
                    .or_default()
                    .push(effect);
            }
            for ((subject, _), effects) in local {
                let group = groups
                    .entry(effects.iter().map(|effect| (effect.is_added, effect.segment.term)).collect())
                    .or_default();
                group.terms = effects.iter().map(|effect| effect.segment.term).collect();
                let condition = arena.or_all(effects.iter().map(|effect| effect.segment.condition));
                let condition = if is_minor { arena.and_not(condition, covered) } else { condition };
                group
                    .occurrences
                    .push(((effects[0].program, condition), group.subjects.insert_full(subject.clone()).0));
            }
        }
    }
    groups.into_values().chain(incidental.into_values()).collect()
}

/// Returns the changed rows that have a line for which `is_selected` is true, each run with a line of context.
pub(super) fn list_rows([old, new]: &[String; 2], is_selected: impl Fn(Option<&str>) -> bool) -> Vec<Row> {
    let lines = align_lines(old, new);
    let is_blank = |text: Option<&str>| text.is_none_or(|text| text.trim().is_empty());
    let mut is_shown = Vec::new();
    // Blank lines belong to the changed text next to them.
    for run in lines.chunk_by(|left, right| left.is_equal() == right.is_equal()) {
        let is_own =
            Vec::from_iter(run.iter().map(|it| !it.is_equal() && (is_selected(it.old) || is_selected(it.new))));
        let has_own = is_own.contains(&true);
        is_shown.extend(
            run.iter().zip(is_own).map(|(it, is_own)| is_own || has_own && is_blank(it.old) && is_blank(it.new)),
        );
    }
    let is_context = |index: usize| {
        let is_adjacent = is_shown.get(index + 1) == Some(&true) || is_shown.get(index.wrapping_sub(1)) == Some(&true);
        is_adjacent && lines[index].is_equal() && lines[index].new.is_some_and(|line| !line.trim().is_empty())
    };
    (0..lines.len())
        .filter(|&index| is_shown[index] || is_context(index))
        .map(|index| Row::new(lines[index].old, lines[index].new))
        .collect()
}

fn format_subjects(subjects: &IndexSet<&Subject>, Difference { view, texts }: &Difference) -> String {
    let suffix = match (view, texts[0].is_empty(), texts[1].is_empty()) {
        (View::Outline, ..) => " is reordered",
        (View::Subject(Subject::Tool(_)), true, _) => " is now offered",
        (View::Subject(Subject::Tool(_)), _, true) => " is no longer offered",
        (View::Subject(Subject::Section(_)), true, _) => " is added",
        (View::Subject(Subject::Section(_)), _, true) => " is removed",
        (View::Metadata | View::Request, ..) if matches!(subjects[0], Subject::Section(_) | Subject::Messages) => {
            ": cache breakpoint"
        }
        _ => "",
    };
    Vec::from_iter(subjects.iter().map(ToString::to_string)).join(", ") + suffix
}

impl Row {
    fn is_blank(&self) -> bool {
        [&self.old, &self.new].into_iter().flatten().flatten().all(|piece| piece.text.trim().is_empty())
    }
}
