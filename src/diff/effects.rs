//! Turns the effects of one edit into changes, each confirmed by a witness.

use std::sync::Arc;

use foldhash::HashMap;
use indexmap::IndexSet;

use super::builds::{Builds, Evidence};
use super::comparison::{ERRORS, Effect};
use super::groups::{EffectGroup, group_effects};
use super::lines::{list_rows, select_rows};
use super::reporter::{Findings, Reporter};
use super::requests::RequestVariation;
use super::views::{Difference, View};
use super::{Change, Row};
use crate::analysis::{
    Analysis, AnalysisArena, Block, Candidate, Field, Function, Goal, Marker, ModelField, Occurrence, Subject, Term,
    TermId, Witness,
};

/// The attempts to find a witness where only literals differ, and where a residual does.
const LITERAL_ATTEMPT_COUNT: usize = 12;
const RESIDUAL_ATTEMPT_COUNT: usize = 60;
/// A group without a witness is given up after the search has failed in this many programs.
const MAX_FAILED_SEARCHES: usize = 3;
/// How many groups of each edit are searched when the budget is low.
const MIN_SEARCHED_GROUPS: usize = 2;
/// How many of a group's inputs without a default are omitted from a candidate, one at a time.
const MAX_OMITTED_INPUTS: usize = 4;

/// The search for the witnesses of one edit.
#[derive(Clone, Copy)]
pub(super) struct EffectSearch<'a> {
    pub analysis: &'a Analysis<'a>,
    /// The old analysis, if it declares an input that the new one lacks. Only its solver can set that input.
    pub base: Option<&'a Analysis<'a>>,
    pub builds: &'a Builds<'a>,
    /// Whether other edits differ between the two builds too.
    pub is_shared: bool,
    /// Whether witnesses have `--variant`.
    pub is_forced: bool,
}

/// The terms of a group, by their role in the search.
struct GroupTerms {
    varied: Vec<TermId>,
    /// Whether the values of inputs decide if the group shows, and not only its condition.
    has_residual: bool,
    /// The visible text of the group; empty unless all of its text is literal.
    literals: Vec<Arc<str>>,
    /// Inputs without a default that one side reads where the other does not.
    required_inputs: Vec<Arc<str>>,
}

/// A change whose scope can still grow.
struct Draft {
    change: Change,
    occurrences: Vec<Occurrence>,
}

/// Evidence from the packs of a step, with the flags that reproduce it with the real packs.
struct Confirmation<'s> {
    evidence: Evidence<'s>,
    example: Vec<String>,
}

impl Reporter<'_> {
    /// Returns the confirmed changes, and the occurrences that need no `--variant` and have no witness.
    pub(super) fn confirm_effects(&mut self, mut search: EffectSearch, effects: &[Effect]) -> Findings {
        let analysis = search.analysis;
        let arena = analysis.arena;
        let groups = group_effects(analysis, effects);
        let mut drafts = self.confirm_groups(search, &groups);
        if drafts.is_empty() && effects.iter().any(|effect| !effect.is_incidental(arena)) {
            // The effects that were taken to explain the failures have no witness.
            let failures = Vec::from_iter(effects.iter().filter(|effect| effect.subject == ERRORS).cloned());
            drafts = self.confirm_groups(search, &group_effects(analysis, &failures));
        }
        let confirmed = analysis.merge_occurrences(drafts.iter().flat_map(|draft| draft.occurrences.clone()).collect());
        let confirmed = HashMap::from_iter(confirmed);
        let all = groups.iter().flat_map(|group| &group.occurrences).map(|&(occurrence, _)| occurrence);
        let mut unconfirmed = analysis.merge_occurrences(all.collect());
        for (program, condition) in &mut unconfirmed {
            if let Some(&confirmed) = confirmed.get(program) {
                *condition = arena.and_not(*condition, confirmed);
            }
        }
        if drafts.is_empty() {
            search.is_forced = true;
            drafts = self.confirm_groups(search, &groups);
        }
        Findings {
            changes: drafts.into_iter().map(|draft| draft.into_change(search)).collect(),
            unconfirmed: analysis.select_routed(&unconfirmed),
            limitation: effects.iter().find_map(|effect| effect.limitation.clone()),
        }
    }

    /// Returns a draft for each confirmed group that shows a row that no earlier one does.
    fn confirm_groups(&mut self, search: EffectSearch, groups: &[EffectGroup]) -> Vec<Draft> {
        let mut drafts = Vec::<Draft>::new();
        let mut draft_indices = HashMap::<Row, usize>::default();
        for (index, group) in groups.iter().enumerate() {
            if index >= MIN_SEARCHED_GROUPS && !search.builds.budget.allows_further_witness() {
                break;
            }
            let Some(mut draft) = self.confirm_group(search, group) else { continue };
            let changed = Vec::from_iter(draft.change.rows.iter().filter(|row| !row.is_context()).cloned());
            if let Some(first) = changed.first()
                && changed.iter().all(|row| draft_indices.contains_key(row))
            {
                drafts[draft_indices[first]].occurrences.extend(draft.occurrences);
            } else {
                draft.change.rows.retain(|row| row.is_context() || row.is_blank() || !draft_indices.contains_key(row));
                draft_indices.extend(changed.into_iter().map(|row| (row, drafts.len())));
                drafts.push(draft);
            }
        }
        drafts
    }

    /// Returns the change that the first witness shows, and the occurrences that have a witness.
    fn confirm_group(&mut self, search: EffectSearch, group: &EffectGroup) -> Option<Draft> {
        let analysis = search.analysis;
        let budget = search.builds.budget;
        let terms = GroupTerms::new(analysis.arena, group);
        let mut first_confirmation = None;
        let mut occurrences = Vec::new();
        let mut subjects = IndexSet::new();
        let mut failure_count = 0;
        for &(occurrence, subject_index) in &group.occurrences {
            let (program, _) = occurrence;
            let subject = &group.subjects[subject_index];
            let is_first = first_confirmation.is_none();
            if is_first && (failure_count == MAX_FAILED_SEARCHES || !budget.allows_first_witness()) {
                return None;
            }
            let goal = terms.create_goal(search, occurrence, subject);
            if goal.condition.is_false() {
                continue;
            }
            let needs_token_row = !self.tokens.has_row(&analysis.programs[program]);
            let is_confirmed = if is_first || budget.allows_further_witness() && (terms.has_residual || needs_token_row)
            {
                let confirmation = self.find_confirmation(search, &goal, &terms, subject, is_first);
                let is_found = confirmation.is_some();
                if let Some(confirmation) = confirmation {
                    if needs_token_row {
                        self.count_tokens(&confirmation.evidence.witness);
                    }
                    first_confirmation.get_or_insert(confirmation);
                }
                is_found
            } else {
                // Once a literal is known to show, a satisfiable condition is evidence enough.
                !terms.has_residual && self.is_satisfiable(search, &goal)
            };
            if is_confirmed {
                occurrences.push(occurrence);
                subjects.insert(subject);
            } else {
                failure_count += 1;
            }
        }
        let Confirmation { evidence: Evidence { difference, .. }, example } = first_confirmation?;
        let mut rows = select_rows(&difference.texts, |line| terms.contains_literal(line));
        if rows.is_empty() {
            rows = list_rows(&difference.texts);
        }
        if *subjects[0] == Subject::Separator {
            rows = IndexSet::<_>::from_iter(rows).into_iter().collect();
        }
        let kind = difference.view.get_kind(Some(subjects[0]));
        let change =
            Change { kind, subject: format_subjects(&subjects, &difference), example, rows, ..Change::default() };
        Some(Draft { change, occurrences })
    }

    /// Returns whether the solver finds values for `goal`, which is assumed beyond the budget. Memoized, because the
    /// edits of a step share their conditions.
    fn is_satisfiable(&mut self, search: EffectSearch, goal: &Goal) -> bool {
        let budget = search.builds.budget;
        *self.satisfiable_conditions.entry(goal.condition).or_insert_with(|| {
            let mut analyses = [search.analysis].into_iter().chain(search.base);
            !budget.allows_further_witness()
                || analyses.any(|analysis| budget.find_witness(analysis, goal, |_| Some(())).is_some())
        })
    }

    /// Searches for a witness of `goal`. If it `is_printed`, one that shows a request is preferred to declared options.
    fn find_confirmation<'s>(
        &self,
        search: EffectSearch,
        goal: &Goal,
        terms: &GroupTerms,
        subject: &'s Subject,
        is_printed: bool,
    ) -> Option<Confirmation<'s>> {
        let builds = search.builds;
        let confirm_witness = |witness: &Witness| {
            let evidence = builds.find_evidence(witness, Some(subject))?;
            Some(Confirmation { example: self.find_example(builds, &evidence)?, evidence })
        };
        let mut fallback = None;
        let mut accept = |candidate: &Candidate| {
            for name in &terms.required_inputs {
                let mut witness = candidate.witness.clone();
                witness.inputs.remove(name);
                if let Some(confirmation) = confirm_witness(&witness) {
                    return Some(confirmation);
                }
            }
            let confirmation = confirm_witness(&candidate.witness)?;
            let Difference { view, texts } = &confirmation.evidence.difference;
            let has_failure =
                builds.build_both(&candidate.witness).iter().any(|outcome| matches!(outcome, Some(Err(_))));
            if has_failure || is_printed && *view == View::Options {
                // A value of a guessed type may be the cause of a failure.
                if !(has_failure && candidate.is_guessed && terms.has_residual) {
                    fallback.get_or_insert(confirmation);
                }
                return None;
            }
            let is_own =
                !search.is_shared || terms.literals.is_empty() || texts.iter().any(|text| terms.contains_literal(text));
            is_own.then_some(confirmation)
        };
        let mut analyses = [search.analysis].into_iter().chain(search.base);
        let found = analyses.find_map(|analysis| builds.budget.find_witness(analysis, goal, &mut accept));

        found.or(fallback)
    }
}

impl GroupTerms {
    fn new(arena: &AnalysisArena, group: &EffectGroup) -> Self {
        let mut terms =
            Self { varied: Vec::new(), has_residual: false, literals: Vec::new(), required_inputs: Vec::new() };
        let has_text = group.terms.iter().any(|&term| arena.is_visible_literal(term));
        for &term in &group.terms {
            match &*arena.get_term(term) {
                Term::Literal(text) if text.trim().is_empty() => continue,
                Term::Literal(text) => {
                    terms.literals.push(text.clone());
                    continue;
                }
                // The section is present under the same condition as its text.
                Term::Marker(Marker::Start(Block::Droppable), _) if has_text => continue,
                Term::Marker(Marker::Field(Field::ToolResult), _) => terms.has_residual = true,
                Term::Marker(Marker::Field(_), _) | Term::Derived(Function::ToolDefinition, _) => {}
                Term::Input(input) if group.subjects.contains(&ERRORS) => {
                    terms.required_inputs.push(input.name.clone());
                    terms.has_residual = true;
                }
                _ => terms.has_residual = true,
            }
            terms.varied.push(term);
        }
        if !terms.varied.is_empty() {
            terms.literals.clear();
        }
        terms.required_inputs.truncate(MAX_OMITTED_INPUTS);
        terms
    }

    fn contains_literal(&self, text: &str) -> bool {
        self.literals.iter().any(|literal| text.contains(literal.trim()))
    }

    fn create_goal(&self, search: EffectSearch, occurrence: Occurrence, subject: &Subject) -> Goal {
        let mut goal = search.analysis.create_goal(occurrence, search.is_forced);
        goal.attempt_count = if self.has_residual { RESIDUAL_ATTEMPT_COUNT } else { LITERAL_ATTEMPT_COUNT };
        goal.varied_terms.clone_from(&self.varied);
        // Some models accept no temperature or no strict schema, so a setting may show only for another model.
        if matches!(subject, Subject::Setting(_)) {
            goal.varied_terms.push(search.analysis.arena.intern_term(Term::Model(ModelField::Id)));
        }
        goal
    }
}

impl Draft {
    fn into_change(mut self, EffectSearch { analysis, is_forced, .. }: EffectSearch) -> Change {
        let scope = analysis.describe_scope(&analysis.merge_occurrences(self.occurrences), is_forced);
        let condition = match (is_forced, scope.condition.is_empty()) {
            (false, _) => scope.condition,
            (true, true) => "--variant is given".to_owned(),
            (true, false) => format!("--variant is given and {}", scope.condition),
        };
        let rows = std::mem::take(&mut self.change.rows);
        Change { prompts: scope.prompts, variants: scope.variants, condition, ..self.change }.with_rows(rows)
    }
}

fn format_subjects(subjects: &IndexSet<&Subject>, Difference { view, texts }: &Difference) -> String {
    let has_breakpoint = matches!(subjects[0], Subject::Section(_) | Subject::Messages);
    let suffix = match view {
        View::Outline => " is reordered",
        View::Subject(Subject::Tool(_)) if texts.old.is_empty() => " is now offered",
        View::Subject(Subject::Tool(_)) if texts.new.is_empty() => " is no longer offered",
        View::Subject(Subject::Section(_)) if texts.old.is_empty() => " is added",
        View::Subject(Subject::Section(_)) if texts.new.is_empty() => " is removed",
        View::Request(RequestVariation::TokenLimit(_)) => ": under a token limit",
        View::Request(RequestVariation::ReasoningOff) => ": with reasoning off",
        View::VolatileSections | View::Request(RequestVariation::Default) if has_breakpoint => ": cache breakpoint",
        _ => "",
    };
    Vec::from_iter(subjects.iter().map(ToString::to_string)).join(", ") + suffix
}
