//! Differences in data that programs take as given: input declarations, presets, model tables, variants and prompts.

use std::rc::Rc;
use std::sync::Arc;

use indexmap::{IndexMap, IndexSet};
use serde_json::Value as Json;

use super::comparison::Rerouting;
use super::effects::list_rows;
use super::views::{Builds, find_difference};
use super::{Change, ChangeKind, Reporter};
use crate::analysis::{Analysis, Condition, Goal, Occurrence, Program, Term, Type, Witness};
use crate::pack::{Data, Input};

/// How many conditions that depend on an input are searched for a witness, in each program.
const MAX_CONDITIONS: usize = 6;
const ATTEMPT_COUNT: usize = 12;

pub(super) struct Setting {
    pub subject: String,
    pub kind: SettingKind,
    /// The old and the new declaration.
    texts: [String; 2],
}

pub(super) enum SettingKind {
    Input(Arc<str>),
    Preset(String),
    /// A variant or a prompt that only one side has, with the flag that selects it.
    Selectable(&'static str, Arc<str>),
    Models,
}

pub(super) fn compare_settings(old: &Analysis, new: &Analysis, reroutings: &[Rerouting]) -> Vec<Setting> {
    let (packs, mut settings) = ([old, new].map(|side| side.context.get_contents()), Vec::new());
    let mut compare = |subject: String, kind, texts: [String; 2]| {
        settings.extend((texts[0] != texts[1]).then_some(Setting { subject, kind, texts }))
    };
    for name in
        IndexSet::<&str>::from_iter(packs.iter().flat_map(|pack| &pack.manifest.inputs).map(|input| &*input.name))
    {
        let inputs = [old, new].map(|side| side.context.find_input(name).map(|it| it.1));
        // A new input changes nothing until a template reads it.
        if inputs[0].is_some() {
            compare(
                format!("input {name}"),
                SettingKind::Input(name.into()),
                inputs.map(|input| input.map(format_declaration).unwrap_or_default()),
            );
        }
    }
    for name in IndexSet::<_>::from_iter(packs.iter().flat_map(|pack| pack.manifest.presets.keys())) {
        let texts = packs.map(|pack| {
            pack.manifest
                .presets
                .get(name)
                .map(|values| format_sorted(Data::Map(values.clone()).to_json()))
                .unwrap_or_default()
        });
        compare(format!("preset {name}"), SettingKind::Preset(name.to_string()), texts);
    }
    let variants =
        packs.map(|pack| IndexSet::<&Arc<str>>::from_iter(pack.variants.get_all().iter().map(|header| &header.id)));
    for &id in variants[0]
        .symmetric_difference(&variants[1])
        .filter(|&&id| reroutings.iter().all(|it| !it.variants.contains(&Some(id.clone()))))
    {
        compare(
            format!("variant {id}"),
            SettingKind::Selectable("--variant", id.clone()),
            variants.each_ref().map(|ids| ids.get(id).map(|id| id.to_string()).unwrap_or_default()),
        );
    }
    let kept = foldhash::HashSet::from_iter(new.programs.iter().map(|program| (&program.prompt, &program.variant_id)));
    let removed = old
        .programs
        .iter()
        .filter(|it| variants[1].contains(&it.variant_id) && !kept.contains(&(&it.prompt, &it.variant_id)));
    for (prompt, variant) in
        IndexMap::<_, _>::from_iter(removed.rev().map(|program| (&program.prompt, &program.variant_id)))
    {
        compare(
            format!("prompt {prompt} is removed"),
            SettingKind::Selectable("--prompt", prompt.clone()),
            [variant.to_string(), String::new()],
        );
    }
    if packs[0]
        .list_model_files()
        .map(|file| file.text.clone())
        .ne(packs[1].list_model_files().map(|file| file.text.clone()))
    {
        let texts = packs.map(|pack| super::models::format_model_documents(pack.list_model_documents()));
        compare("model table".to_owned(), SettingKind::Models, texts);
    }
    settings
}

/// `volatile` is left out, because its effects are markers in the programs.
fn format_declaration(input: &Input) -> String {
    let default = input.default.as_ref().map_or_else(|| "required".to_owned(), |value| format!("default = {value}"));
    let mut choices = Vec::from_iter(input.choices.iter().map(Json::to_string));
    choices.sort();
    let choices = (!choices.is_empty()).then(|| format!("choices = [{}]", choices.join(", ")));
    let fields = (!input.fields.is_empty()).then(|| format!("fields = {}", Data::Map(input.fields.clone()).to_json()));
    Vec::from_iter(
        [Some(format!("type = {}", serde_json::json!(input.kind))), Some(default), choices, fields]
            .into_iter()
            .flatten(),
    )
    .join("\n")
}

fn format_sorted(mut value: Json) -> String {
    value.sort_all_objects();
    value.to_string()
}

impl Reporter<'_> {
    /// Returns the change of a setting that has a witness.
    pub(super) fn confirm_setting(
        &mut self,
        [old, new]: [&Analysis; 2],
        builds: &Builds,
        setting: &Setting,
    ) -> Option<Change> {
        let mut change = Change { kind: ChangeKind::Input, subject: setting.subject.clone(), ..Change::default() };
        let create_witness =
            |side: &Analysis, program: usize| side.solve_goal(&side.create_goal((program, Condition::TRUE), true));
        let mut witnesses = Vec::new();
        match &setting.kind {
            SettingKind::Models => return None,
            SettingKind::Input(name) => {
                let confirmed = self.find_input_witnesses([old, new], builds, name);
                let scope =
                    new.describe_scope(&Vec::from_iter(confirmed.iter().map(|it| (it.0, Condition::TRUE))), true);
                (change.prompts, change.variants) = (scope.prompts, scope.variants);
                witnesses.extend(confirmed.into_iter().map(|it| it.1));
                if new.context.find_input(name).is_none() {
                    // `--set` of an input that is not declared is an error.
                    let mut witness = old.solve_goal(&old.create_goal((0, Condition::TRUE), true))?;
                    witness.inputs.insert(name.clone(), old.context.find_input(name)?.1.make_sample());
                    change.example = witness.list_flags();
                }
            }
            SettingKind::Preset(name) => {
                let candidates = (0..new.programs.len())
                    .filter_map(|program| new.solve_goal(&new.create_goal((program, Condition::TRUE), false)));
                witnesses.extend(candidates.map(|witness| Witness { preset: Some(name.clone()), ..witness }));
            }
            SettingKind::Selectable(flag, name) => {
                let side = if setting.texts[0].is_empty() { new } else { old };
                let is_selected = |it: &Rc<Program>| {
                    if *flag == "--variant" {
                        it.variant_id == *name
                    } else {
                        it.prompt == *name && *it.variant_id == setting.texts[0]
                    }
                };
                witnesses.extend(
                    side.programs.iter().position(is_selected).and_then(|program| create_witness(side, program)),
                );
                change.kind = ChangeKind::Routing;
            }
        }
        for witness in witnesses {
            let difference = find_difference(&builds.build_both(&witness), None);
            if let Some(example) = difference.and_then(|it| self.find_example(builds, &witness, it.view)) {
                self.count_tokens(&witness);
                if change.example.is_empty() {
                    change.example = example;
                }
            }
        }
        (!change.example.is_empty()).then(|| change.with_rows(list_rows(&setting.texts, |_| true)))
    }

    /// Returns a witness for each program in which the declaration of the input `name` makes a difference.
    fn find_input_witnesses(
        &self,
        [old, new]: [&Analysis; 2],
        builds: &Builds,
        name: &Arc<str>,
    ) -> Vec<(usize, Witness)> {
        let Some(inputs) =
            old.context.find_input(name).zip(new.context.find_input(name)).map(|(old, new)| [old.1, new.1])
        else {
            return Vec::new();
        };
        let arena = new.arena;
        let term = arena.intern_term(Term::Input(name.clone(), Type::from_kind(inputs[1].kind)));
        let reads_input = |variable| new.solver.reads_input(&new.context, variable, name);
        // A value that only one declaration accepts, if there is one.
        let values = inputs.iter().flat_map(|input| input.choices.iter().cloned().chain([input.make_sample()]));
        let values = values.flat_map(|value| [Json::Array(vec![value.clone()]), value]);
        let rejected = values
            .into_iter()
            .find(|value| inputs.iter().filter(|input| input.validate_value(value.clone()).is_ok()).count() == 1);
        let search = |(program, condition): Occurrence| {
            let mut goal = new.create_goal((program, Condition::TRUE), false);
            let condition = arena.eliminate_variables(arena.and(goal.condition, condition), reads_input);
            goal = Goal { condition, varied_terms: vec![term], attempt_count: ATTEMPT_COUNT, ..goal };
            new.find_witness(&goal, |candidate| {
                let given = candidate.witness.inputs.get(name).cloned();
                [None, given, rejected.clone()].into_iter().find_map(|value| {
                    let mut witness = candidate.witness.clone();
                    witness.inputs.remove(name);
                    witness.inputs.extend(value.map(|value| (name.clone(), value)));
                    find_difference(&builds.build_both(&witness), None).map(|_| (program, witness))
                })
            })
        };
        let search_program = |(index, program): (usize, &Rc<Program>)| {
            let dependent = program.segments.iter().filter(|segment| {
                arena.list_variables(segment.condition).into_iter().any(reads_input)
                    || !arena.is_literal(segment.term) && new.solver.contains_input(&new.context, segment.term, name)
            });
            let conditions = IndexSet::<_>::from_iter(dependent.map(|segment| segment.condition));
            let is_routed_by_input = arena.list_variables(new.get_route(index)).into_iter().any(reads_input);
            let unconditional = (is_routed_by_input || index == 0).then_some(Condition::TRUE);
            conditions
                .into_iter()
                .take(MAX_CONDITIONS)
                .chain(unconditional)
                .find_map(|condition| search((index, condition)))
        };
        new.programs.iter().enumerate().filter_map(search_program).collect()
    }
}
