//! Assembles the report: the state and the changes of each edit.

use std::collections::BTreeMap;
use std::rc::Rc;
use std::sync::Arc;

use super::attribution::Step;
use super::comparison::{ERRORS, Effect};
use super::effects::list_rows;
use super::hunks::Hunk;
use super::settings::SettingKind;
use super::tokens::TokenSummary;
use super::views::{Builds, View, find_difference, is_failure};
use super::{Change, ChangeKind, Diff, Edit, EditState};
use crate::analysis::{Analysis, Condition, Witness};

pub(super) struct Reporter<'a> {
    /// Builds with the old and the new pack.
    builds: Rc<Builds<'a>>,
    hunks: &'a [Hunk],
    pub is_verbose: bool,
    edits: Vec<Edit>,
    changes: Vec<Change>,
    pub tokens: TokenSummary<'a>,
}

impl<'a> Reporter<'a> {
    pub fn new(builds: Builds<'a>, hunks: &'a [Hunk], is_verbose: bool) -> Self {
        let edits = hunks.iter().map(|hunk| Edit {
            file: hunk.path.clone(),
            line: hunk.get_line(),
            state: EditState::Equivalent,
            part_of: None,
        });
        let (tokens, builds) = (TokenSummary::new(builds.worker), Rc::new(builds));
        Self { builds, hunks, is_verbose, edits: edits.collect(), changes: Vec::new(), tokens }
    }

    pub fn report_step(&mut self, step: &Step) {
        if step.comparison.is_empty() {
            return;
        }
        let (analysis, hunks) = (step.get_target(), self.hunks);
        let packs = [step.get_base(), Some(analysis)].map(|side| side.map(|side| &side.context.pack));
        let (overall, partial) = (self.builds.clone(), Builds::new(packs, &analysis.arena.worker));
        let builds = if overall.has_packs(packs) { &overall } else { &partial };
        let find_hunk = |is_match: &dyn Fn(&str) -> bool| {
            step.hunks.iter().copied().find(|&index| is_match(&hunks[index].path)).unwrap_or(step.hunks[0])
        };
        let mut results = BTreeMap::<usize, (Vec<Change>, Vec<Effect>)>::new();

        let effects = assign_effects(step, hunks);
        let is_shared = effects.len() > 1;
        for (index, effects) in effects {
            results.insert(index, (self.confirm_effects(analysis, builds, &effects, is_shared), effects));
        }
        for rerouting in &step.comparison.reroutings {
            let index =
                find_hunk(&|path| path.contains("variants/") && crate::source::Format::from_path(path).is_some());
            results.entry(index).or_default().0.extend(self.confirm_rerouting(step, builds, rerouting));
        }
        for (setting, base) in step.comparison.settings.iter().filter_map(|setting| Some((setting, step.get_base()?))) {
            let (file_name, change) = match setting.kind {
                SettingKind::Models => {
                    let edited =
                        step.hunks.iter().map(|&index| &hunks[index]).filter(|hunk| hunk.path.ends_with("models.toml"));
                    (
                        "models.toml",
                        self.confirm_models(
                            analysis,
                            builds,
                            &Vec::from_iter(edited.flat_map(Hunk::get_texts)).join("\n"),
                        ),
                    )
                }
                _ => ("promptc.toml", self.confirm_setting([base, analysis], builds, setting)),
            };
            results.entry(find_hunk(&|path| path.ends_with(file_name))).or_default().0.extend(change);
        }

        let main = results
            .iter()
            .find(|it| !it.1.0.is_empty())
            .or(results.first_key_value())
            .map_or(step.hunks[0], |it| *it.0);
        let parts = Vec::from_iter(step.hunks.iter().copied().filter(|index| !results.contains_key(index)));
        for (index, (changes, effects)) in results {
            self.edits[index].state = if changes.is_empty() { EditState::Unproven } else { EditState::Changed };
            let changes =
                if changes.is_empty() { vec![describe_unproven(analysis, &hunks[index], &effects)] } else { changes };
            for mut change in changes {
                change.overridden = list_overriding_variants(analysis, &hunks[index].path, &change.variants);
                self.changes.push(Change {
                    edit: Some(index),
                    file: Some(hunks[index].path.clone()),
                    line: Some(hunks[index].get_line()),
                    ..change
                });
            }
        }
        for index in parts {
            (self.edits[index].state, self.edits[index].part_of) = (self.edits[main].state, Some(main));
        }
    }

    pub fn into_diff(mut self) -> Diff {
        self.changes.sort_by_key(|change| change.edit);
        Diff { edits: self.edits, changes: self.changes, tokens: self.tokens.list_rows(), ..Diff::default() }
    }

    /// Returns the flags of a build of `witness` that differs between the real packs, if one does. `view` differs
    /// between the packs of `step_builds`, but other edits can cancel that.
    pub fn find_example(&self, step_builds: &Builds, witness: &Witness, mut view: View) -> Option<Vec<String>> {
        if !self.builds.has_packs(step_builds.packs) {
            let outcomes = self.builds.build_both(witness);
            if view.format_outcome(&outcomes[0]) == view.format_outcome(&outcomes[1]) || outcomes.iter().all(is_failure)
            {
                view = find_difference(&outcomes, None)?.view;
            }
        }
        Some([witness.list_flags(), view.list_flags()].concat())
    }

    /// Adds `witness` to the token summary, unless its prompt and variant are there.
    pub fn count_tokens(&mut self, witness: &Witness) {
        self.tokens.add_row(witness, self.builds.build_both(witness));
    }
}

/// Gives each effect to the hunk that contains its source. Others go to the hunk of the effect before them, else to
/// the nearest one in their file, else to the first.
fn assign_effects(step: &Step, hunks: &[Hunk]) -> BTreeMap<usize, Vec<Effect>> {
    let (arena, effects) = (step.get_target().arena, &step.comparison.effects);
    if let [only] = step.hunks[..] {
        return BTreeMap::from_iter((!effects.is_empty()).then(|| (only, effects.clone())));
    }
    let owners = step.locate_owners(hunks);
    let nearest = Vec::from_iter(
        effects
            .iter()
            .map(|effect| owners.find_nearest(arena, effect).filter(|it| it.1 || !effect.is_incidental(arena))),
    );
    let mut previous = nearest.iter().flatten().next().map_or(step.hunks[0], |it| it.0);
    let mut assigned = BTreeMap::<usize, Vec<Effect>>::new();
    let mut has_text_change = foldhash::HashMap::<usize, Condition>::default();
    for effect in effects.iter().filter(|effect| !effect.is_incidental(arena)) {
        let condition = has_text_change.entry(effect.program).or_insert(Condition::FALSE);
        *condition = arena.or(*condition, effect.segment.condition);
    }
    for (mut effect, nearest) in effects.iter().cloned().zip(nearest) {
        previous = nearest.map_or(previous, |it| it.0);
        // Whitespace outside every hunk follows from any change of text, which need not be the previous hunk's.
        if nearest.is_none() && effect.is_incidental(arena) && effect.subject != ERRORS {
            let explained = has_text_change.get(&effect.program).copied().unwrap_or(Condition::FALSE);
            effect.segment.condition = arena.and_not(effect.segment.condition, explained);
        }
        if !effect.segment.condition.is_false() {
            assigned.entry(previous).or_default().push(effect);
        }
    }
    assigned
}

fn describe_unproven(analysis: &Analysis, hunk: &Hunk, effects: &[Effect]) -> Change {
    let occurrences =
        analysis.merge_occurrences(effects.iter().map(|effect| (effect.program, effect.segment.condition)).collect());
    let scope = analysis.describe_scope(&analysis.select_routed(&occurrences), false);
    let subject = "the compiled forms differ, but no build that differs was found".to_owned();
    let change = Change {
        kind: ChangeKind::Unproven,
        subject,
        prompts: scope.prompts,
        variants: scope.variants,
        condition: scope.condition,
        ..Change::default()
    };
    change.with_rows(list_rows(&hunk.get_texts().map(str::to_owned), |_| true))
}

/// Returns the variants, besides the `changed` ones, that put another definition in front of the component at `path`.
fn list_overriding_variants(analysis: &Analysis, path: &str, changed: &[Arc<str>]) -> Vec<Arc<str>> {
    let pack = analysis.context.get_contents();
    let Some(component) =
        pack.components.list_ids().find(|&id| pack.components.get_definitions(id).iter().any(|it| *it.file == *path))
    else {
        return Vec::new();
    };
    let is_overridden = |variant: &&crate::pack::ResolvedPrompt| {
        pack.list_definitions(variant, component).skip(1).any(|it| *it.file == *path)
    };
    pack.list_variants()
        .filter(is_overridden)
        .map(|variant| variant.id.clone())
        .filter(|id| !changed.contains(id))
        .collect()
}
