//! Finds the witnesses of a [`Setting`] that differs.

use std::sync::Arc;

use foldhash::HashMap;
use indexmap::IndexSet;
use serde_json::Value as Json;

use super::attribution::EditStep;
use super::builds::Builds;
use super::lines::list_rows;
use super::reporter::{Findings, Reporter};
use super::settings::{Setting, SettingKind};
use super::sides::Sides;
use super::unproven::create_unproven_change;
use super::{Change, ChangeKind};
use crate::FileKind;
use crate::analysis::{Analysis, Condition, Goal, Occurrence, Term, TermId, Variable, Witness};
use crate::pack::Input;

/// How many conditions that depend on an input are searched for a witness, in each program.
const MAX_CONDITIONS: usize = 6;
const ATTEMPT_COUNT: usize = 12;

/// The search for builds that the declaration of one input changes.
struct InputSearch<'a> {
    analysis: &'a Analysis<'a>,
    builds: &'a Builds<'a>,
    name: &'a Arc<str>,
    term: TermId,
    /// A value that only one declaration accepts.
    rejected_value: Option<Json>,
    /// Whether each condition and term depends on the input. Memoized, because programs share their segments.
    dependent_segments: HashMap<(Condition, TermId), bool>,
}

impl Reporter<'_> {
    /// Returns the change of `setting`, which is unproven if it has no witness.
    pub(super) fn confirm_setting(&mut self, step: &EditStep, builds: &Builds, setting: &Setting) -> Findings {
        let analyses = step.get_analyses().transpose().expect("settings are compared between two packs");
        let new = analyses.new;
        let mut change = Change { kind: ChangeKind::Input, subject: setting.subject.clone(), ..Change::default() };
        let mut unconfirmed = Vec::new();
        match &setting.kind {
            SettingKind::Models => return Findings::from_change(self.confirm_model_table(step, builds, setting)),
            SettingKind::Input(name) => match analyses.map(|side| side.context.find_input(name)) {
                Sides { old: Some(old_input), new: Some(new_input) } => {
                    let search = InputSearch::new(new, builds, name, Sides { old: old_input, new: new_input });
                    unconfirmed = self.confirm_input(search, &mut change);
                }
                Sides { old: Some(input), new: None } => {
                    // `--set` of an input that is not declared is an error.
                    if let Some(mut witness) = solve_program(analyses.old, 0, true) {
                        witness.inputs.insert(name.clone(), input.make_sample());
                        change.example = witness.list_flags();
                    }
                }
                Sides { old: None, .. } => {}
            },
            SettingKind::Preset(name) => {
                for program in 0..new.programs.len() {
                    if allows_search(builds, &change)
                        && let Some(witness) = solve_program(new, program, false)
                    {
                        self.add_witness(builds, &Witness { preset: Some(name.clone()), ..witness }, &mut change);
                    }
                }
            }
            &SettingKind::Program { side, index } => {
                change.kind = ChangeKind::Routing;
                if let Some(witness) = solve_program(analyses.get(side), index, true) {
                    self.add_witness(builds, &witness, &mut change);
                }
            }
        }
        if change.example.is_empty() {
            let scope = new.describe_scope(&std::mem::take(&mut unconfirmed), false);
            change =
                Change { prompts: scope.prompts, variants: scope.variants, ..create_unproven_change(&setting.subject) };
        }
        Findings { unconfirmed, ..Findings::from_change(change.with_rows(list_rows(&setting.texts))) }
    }

    fn confirm_model_table(&mut self, step: &EditStep, builds: &Builds, setting: &Setting) -> Change {
        let hunks =
            step.hunks.iter().map(|&index| &self.hunks[index]).filter(|hunk| hunk.kind == Some(FileKind::Models));
        let texts = Vec::from_iter(hunks.map(|hunk| hunk.get_texts()));
        let edited_text = Vec::from_iter(texts.iter().flat_map(Sides::iter).copied()).join("\n");
        self.confirm_models(step.get_target(), builds, &edited_text).unwrap_or_else(|| {
            let sources = Sides::from_fn(|side| Vec::from_iter(texts.iter().map(|text| *text.get(side))).join("\n"));
            create_unproven_change(&setting.subject).with_rows(list_rows(&sources))
        })
    }

    /// Sets the scope and the example of `change`. Returns the programs that read the input and have no witness.
    fn confirm_input(&mut self, mut search: InputSearch, change: &mut Change) -> Vec<Occurrence> {
        let analysis = search.analysis;
        let builds = search.builds;
        let mut confirmed = Vec::new();
        let mut unconfirmed = Vec::new();
        for program in 0..analysis.programs.len() {
            let conditions = search.list_dependent_conditions(program);
            // Any build shows a value that one side rejects.
            let unconditional =
                (program == 0 || search.is_dependent(analysis.get_route(program))).then_some(Condition::TRUE);
            let mut searched = conditions.iter().copied().take(MAX_CONDITIONS).chain(unconditional);
            if allows_search(builds, change)
                && let Some(witness) = searched.find_map(|condition| search.find_witness((program, condition)))
                && self.add_witness(builds, &witness, change)
            {
                confirmed.push((program, Condition::TRUE));
            } else if !conditions.is_empty() {
                unconfirmed.push((program, Condition::TRUE));
            }
        }
        let scope = analysis.describe_scope(&confirmed, true);
        change.prompts = scope.prompts;
        change.variants = scope.variants;
        analysis.select_routed(&unconfirmed)
    }

    /// Returns whether the builds of `witness` differ. The first that does is the example of `change`.
    fn add_witness(&mut self, builds: &Builds, witness: &Witness, change: &mut Change) -> bool {
        let evidence = builds.find_evidence(witness, None);
        let Some(example) = evidence.and_then(|evidence| self.find_example(builds, &evidence)) else { return false };
        self.count_tokens(witness);
        if change.example.is_empty() {
            change.example = example;
        }
        true
    }
}

fn allows_search(builds: &Builds, change: &Change) -> bool {
    if change.example.is_empty() {
        builds.budget.allows_first_witness()
    } else {
        builds.budget.allows_further_witness()
    }
}

/// Returns any arguments that build the program at `index`.
fn solve_program(analysis: &Analysis, index: usize, is_forced: bool) -> Option<Witness> {
    analysis.solve_goal(&analysis.create_goal((index, Condition::TRUE), is_forced))
}

impl<'a> InputSearch<'a> {
    fn new(analysis: &'a Analysis<'a>, builds: &'a Builds<'a>, name: &'a Arc<str>, inputs: Sides<&Input>) -> Self {
        let values = inputs.iter().flat_map(|input| input.choices.iter().cloned().chain([input.make_sample()]));
        let rejected_value = values
            .flat_map(|value| [Json::Array(vec![value.clone()]), value])
            .find(|value| !inputs.map(|input| input.validate_value(value.clone()).is_ok()).is_equal());
        let term = analysis.arena.intern_term(Term::from_input(inputs.new));
        Self { analysis, builds, name, term, rejected_value, dependent_segments: HashMap::default() }
    }

    fn reads_input(&self, variable: Variable) -> bool {
        self.analysis.solver.reads_input(&self.analysis.context, variable, self.name)
    }

    fn is_dependent(&self, condition: Condition) -> bool {
        self.analysis.arena.list_variables(condition).into_iter().any(|variable| self.reads_input(variable))
    }

    /// Lists the conditions of the segments of `program` whose presence or text depends on the input.
    fn list_dependent_conditions(&mut self, program: usize) -> IndexSet<Condition> {
        let analysis = self.analysis;
        let mut conditions = IndexSet::new();
        for segment in &analysis.programs[program].segments {
            let key = (segment.condition, segment.term);
            let is_dependent = self.dependent_segments.get(&key).copied().unwrap_or_else(|| {
                self.is_dependent(segment.condition)
                    || analysis.solver.contains_input(&analysis.context, segment.term, self.name)
            });
            self.dependent_segments.insert(key, is_dependent);
            if is_dependent {
                conditions.insert(segment.condition);
            }
        }
        conditions
    }

    /// Searches the other inputs for `occurrence`, with this one unset, varied, and set to the rejected value.
    fn find_witness(&self, occurrence: Occurrence) -> Option<Witness> {
        let mut goal = Goal {
            varied_terms: vec![self.term],
            attempt_count: ATTEMPT_COUNT,
            ..self.analysis.create_goal(occurrence, false)
        };
        goal.condition = self.analysis.arena.eliminate_variables(goal.condition, |variable| self.reads_input(variable));
        self.builds.budget.find_witness(self.analysis, &goal, |candidate| {
            let mut witness = candidate.witness.clone();
            let varied_value = witness.inputs.remove(self.name);
            let mut values = varied_value.into_iter().chain(self.rejected_value.clone());
            while self.builds.find_evidence(&witness, None).is_none() {
                witness.inputs.insert(self.name.clone(), values.next()?);
            }
            Some(witness)
        })
    }
}
