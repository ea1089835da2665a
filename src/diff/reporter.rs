//! Assembles the report: the state and the changes of each edit.

use std::collections::BTreeMap;
use std::sync::Arc;

use foldhash::HashMap;

use super::attribution::EditStep;
use super::builds::{Builds, Evidence};
use super::cross_check::get_build_limit;
use super::effects::EffectSearch;
use super::hunks::Hunk;
use super::ownership::assign_effects;
use super::requests::get_witness_stdin;
use super::settings::SettingKind;
use super::tokens::TokenSummary;
use super::unproven::describe_unconfirmed;
use super::views::find_difference;
use super::{Change, ChangeKind, Diff, Edit, EditState};
use crate::FileKind;
use crate::analysis::{Analysis, Condition, Limitation, Occurrence, Witness};
use crate::pack::{ComponentId, PackContents};

pub(super) struct Reporter<'a> {
    /// Builds with the old and the new pack.
    builds: &'a Builds<'a>,
    pub hunks: &'a [Hunk],
    pub is_verbose: bool,
    edits: Vec<Edit>,
    changes: Vec<Change>,
    pub tokens: TokenSummary,
    /// Whether the solver found values for each condition, in the current step.
    pub satisfiable_conditions: HashMap<Condition, bool>,
}

/// What the search has found for one hunk.
#[derive(Default)]
pub(super) struct Findings {
    pub changes: Vec<Change>,
    /// Where the builds may differ, although none of `changes` says so.
    pub unconfirmed: Vec<Occurrence>,
    /// Why a template that the hunk changes is opaque.
    pub limitation: Option<Limitation>,
}

impl Findings {
    pub fn from_change(change: Change) -> Self {
        Self { changes: vec![change], ..Self::default() }
    }

    pub fn has_witness(&self) -> bool {
        self.changes.iter().any(|change| change.kind != ChangeKind::Unproven)
    }

    fn append(&mut self, other: Self) {
        self.changes.extend(other.changes);
        self.unconfirmed.extend(other.unconfirmed);
        self.limitation = self.limitation.take().or(other.limitation);
    }
}

impl<'a> Reporter<'a> {
    pub fn new(builds: &'a Builds<'a>, hunks: &'a [Hunk], is_verbose: bool) -> Self {
        let create_edit = |hunk: &Hunk| Edit {
            file: hunk.path.clone(),
            line: hunk.get_line(),
            state: EditState::Unproven,
            part_of: None,
        };
        Self {
            builds,
            hunks,
            is_verbose,
            edits: hunks.iter().map(create_edit).collect(),
            changes: Vec::new(),
            tokens: TokenSummary::default(),
            satisfiable_conditions: HashMap::default(),
        }
    }

    pub fn report_steps(mut self, steps: &[EditStep]) -> Diff {
        let build_limit = get_build_limit(steps.iter().filter(|step| step.comparison.is_empty()).count());
        for step in steps {
            self.satisfiable_conditions.clear();
            let mut partial =
                Builds::new(step.get_analyses().map(|side| Some(&side?.context.pack)), self.builds.budget);
            partial.is_partial = true;
            let builds = if steps.len() == 1 { self.builds } else { &partial };
            if !step.comparison.is_empty() {
                let findings = self.confirm_step(step, builds);
                self.add_findings(step, findings);
            } else if let Some((index, change)) = self.cross_check_step(step, builds, build_limit) {
                self.add_findings(step, BTreeMap::from([(index, Findings::from_change(change))]));
            } else {
                for &index in &step.hunks {
                    self.edits[index].state = EditState::Equivalent;
                }
            }
        }
        self.changes.sort_by_key(|change| change.edit);
        Diff { edits: self.edits, changes: self.changes, tokens: self.tokens.into_rows(), ..Diff::default() }
    }

    /// Searches for a witness of each difference of `step`, and returns the results by hunk.
    fn confirm_step(&mut self, step: &EditStep, builds: &Builds) -> BTreeMap<usize, Findings> {
        let analysis = step.get_target();
        let hunks = self.hunks;
        let find_hunk =
            |kind| step.hunks.iter().copied().find(|&index| hunks[index].kind == Some(kind)).unwrap_or(step.hunks[0]);
        let mut findings = BTreeMap::<usize, Findings>::new();
        let effects = assign_effects(step, hunks);
        let has_removed_input = |base: &&Analysis| {
            base.context
                .get_contents()
                .manifest
                .inputs
                .iter()
                .any(|input| analysis.context.find_input(&input.name).is_none())
        };
        let base = step.get_base().filter(has_removed_input);
        let search = EffectSearch { analysis, base, builds, is_shared: effects.len() > 1, is_forced: false };
        for (index, effects) in effects {
            findings.insert(index, self.confirm_effects(search, &effects));
        }
        for rerouting in &step.comparison.reroutings {
            let changes = self.confirm_rerouting(step, builds, rerouting);
            findings.entry(find_hunk(FileKind::Variant)).or_default().changes.extend(changes);
        }
        for setting in &step.comparison.settings {
            let kind = if matches!(setting.kind, SettingKind::Models) { FileKind::Models } else { FileKind::Promptc };
            findings.entry(find_hunk(kind)).or_default().append(self.confirm_setting(step, builds, setting));
        }
        if findings.is_empty() || !step.comparison.unaligned.is_empty() {
            let unconfirmed = analysis.select_routed(&step.comparison.unaligned);
            let unaligned = Findings { changes: Vec::new(), unconfirmed, limitation: Some(Limitation::Budget) };
            findings.entry(step.hunks[0]).or_default().append(unaligned);
        }
        findings
    }

    /// Sets the state of each hunk of `step`. One without `findings`, which is not empty, is a part of another.
    fn add_findings(&mut self, step: &EditStep, findings: BTreeMap<usize, Findings>) {
        let analysis = step.get_target();
        let confirmed = findings.iter().filter(|(_, findings)| findings.has_witness());
        let (&main, _) = confirmed.chain(&findings).next().expect("a step that differs has findings");
        let parts = Vec::from_iter(step.hunks.iter().copied().filter(|index| !findings.contains_key(index)));
        for (index, mut findings) in findings {
            let hunk = &self.hunks[index];
            self.edits[index].state = if findings.has_witness() { EditState::Changed } else { EditState::Unproven };
            if findings.changes.is_empty() || !findings.unconfirmed.is_empty() {
                findings.changes.push(describe_unconfirmed(analysis, self.builds.budget, hunk, &findings));
            }
            let overriding = list_overriding_variants(analysis, &hunk.path);
            for change in findings.changes {
                self.changes.push(Change {
                    edit: Some(index),
                    file: Some(hunk.path.clone()),
                    line: Some(hunk.get_line()),
                    overridden: overriding.iter().filter(|id| !change.variants.contains(id)).cloned().collect(),
                    stdin: get_witness_stdin(&change.example),
                    ..change
                });
            }
        }
        for index in parts {
            self.edits[index].state = self.edits[main].state;
            self.edits[index].part_of = Some(main);
        }
    }

    /// Returns the flags of a build that differs between the real packs, if one does. `evidence` is from the packs of
    /// `step_builds`, and other edits can cancel it.
    pub fn find_example(&self, step_builds: &Builds, evidence: &Evidence) -> Option<Vec<String>> {
        let mut view = evidence.difference.view;
        if step_builds.is_partial {
            let outcomes = self.builds.build_both(&evidence.witness);
            if view.compare_outcomes(&outcomes).is_none() {
                view = find_difference(&outcomes, None)?.view;
            }
        }
        Some([evidence.witness.list_flags(), view.list_flags()].concat())
    }

    /// Adds `witness` to the token summary, unless its prompt and variant are there.
    pub fn count_tokens(&mut self, witness: &Witness) {
        self.tokens.add_row(self.builds, witness);
    }
}

/// Returns the variants that put another definition in front of the component at `path`.
fn list_overriding_variants(analysis: &Analysis, path: &str) -> Vec<Arc<str>> {
    let pack = analysis.context.get_contents();
    let mut ids = Vec::new();
    if let Some(component) = find_component(pack, path) {
        for variant in pack.list_variants() {
            if pack.list_definitions(variant, component).skip(1).any(|definition| *definition.file == *path) {
                ids.push(variant.id.clone());
            }
        }
    }
    ids
}

fn find_component(pack: &PackContents, path: &str) -> Option<ComponentId> {
    let components = &pack.components;
    components.list_ids().find(|&id| components.get_definitions(id).iter().any(|definition| *definition.file == *path))
}
