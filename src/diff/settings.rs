//! Differences in data that programs take as given: input declarations, presets, model tables, variants and prompts.

use std::sync::Arc;

use foldhash::HashSet;
use indexmap::{IndexMap, IndexSet};
use serde_json::Value as Json;

use super::comparison::Rerouting;
use super::models::format_model_documents;
use super::sides::{Side, Sides};
use crate::analysis::Analysis;
use crate::pack::{Data, Input, Manifest};

pub(super) struct Setting {
    pub subject: String,
    pub kind: SettingKind,
    /// The declarations; empty where there is none.
    pub texts: Sides<String>,
}

pub(super) enum SettingKind {
    Input(Arc<str>),
    Preset(String),
    /// A variant or a prompt that only `side` has, with the index of one of its programs there.
    Program {
        side: Side,
        index: usize,
    },
    Models,
}

/// The parts of a manifest that no program contains, as text by name.
struct Declarations<'a> {
    inputs: IndexMap<&'a str, String>,
    presets: IndexMap<&'a str, String>,
}

pub(super) fn compare_settings(analyses: Sides<&Analysis>, reroutings: &[Rerouting]) -> Vec<Setting> {
    let packs = analyses.map(|side| side.context.get_contents());
    let declarations = packs.map(|pack| format_declarations(&pack.manifest));
    let mut settings = Vec::new();
    // A new input changes nothing until a template reads it.
    for &name in declarations.old.inputs.keys() {
        let texts = declarations.as_ref().map(|side| side.inputs.get(name).cloned().unwrap_or_default());
        settings.push(Setting { subject: format!("input {name}"), kind: SettingKind::Input(name.into()), texts });
    }
    for &name in IndexSet::<_>::from_iter(declarations.iter().flat_map(|side| side.presets.keys())) {
        let texts = declarations.as_ref().map(|side| side.presets.get(name).cloned().unwrap_or_default());
        settings.push(Setting { subject: format!("preset {name}"), kind: SettingKind::Preset(name.to_owned()), texts });
    }
    settings.extend(compare_program_lists(analyses, reroutings));
    if !packs.map(|pack| Vec::from_iter(pack.list_model_files().map(|file| file.text.clone()))).is_equal() {
        let texts = packs.map(|pack| format_model_documents(pack.list_model_documents()));
        settings.push(Setting { subject: "model table".to_owned(), kind: SettingKind::Models, texts });
    }
    settings.retain(|setting| !setting.texts.is_equal());
    settings
}

/// Lists the variants that one side lacks and that no rerouting names, and the prompts that a variant loses.
fn compare_program_lists(analyses: Sides<&Analysis>, reroutings: &[Rerouting]) -> Vec<Setting> {
    let variants = analyses.map(|side| HashSet::from_iter(side.programs.iter().map(|program| &program.variant_id)));
    let mut settings = IndexMap::<String, Setting>::new();
    let mut add_setting = |subject: String, side, index, variant: &str| {
        let texts = Sides::from_fn(|own| if own == side { variant.to_owned() } else { String::new() });
        settings.entry(subject.clone()).or_insert(Setting {
            subject,
            kind: SettingKind::Program { side, index },
            texts,
        });
    };
    let rerouted = HashSet::from_iter(reroutings.iter().flat_map(|rerouting| rerouting.variants.iter().flatten()));
    for side in Side::BOTH {
        for (index, program) in analyses.get(side).programs.iter().enumerate() {
            let id = &program.variant_id;
            if !variants.get(side.get_opposite()).contains(id) && !rerouted.contains(id) {
                add_setting(format!("variant {id}"), side, index, id);
            }
        }
    }
    let kept = HashSet::from_iter(analyses.new.programs.iter().map(|program| (&program.prompt, &program.variant_id)));
    for (index, program) in analyses.old.programs.iter().enumerate() {
        if variants.new.contains(&program.variant_id) && !kept.contains(&(&program.prompt, &program.variant_id)) {
            add_setting(format!("prompt {} is removed", program.prompt), Side::Old, index, &program.variant_id);
        }
    }
    settings.into_values().collect()
}

fn format_declarations(manifest: &Manifest) -> Declarations<'_> {
    let Manifest {
        inputs,
        presets,
        // Programs contain the effects of these.
        defines: _,
        mcp_when: _,
        native_only: _,
        parameters: _,
        // These follow from `inputs`.
        input_indices: _,
        standard_inputs: _,
        // Only `check` reads these.
        require: _,
        allow: _,
    } = manifest;
    let mut declarations = Declarations { inputs: IndexMap::new(), presets: IndexMap::new() };
    for input in inputs {
        declarations.inputs.insert(&input.name, format_input(input));
    }
    for (name, values) in presets.iter() {
        // A template sees the order of the keys inside a value, but not that of the inputs.
        let mut entries = Vec::from_iter(values.iter().map(|(name, value)| (name.to_string(), value.to_json())));
        entries.sort_by(|(left, _), (right, _)| left.cmp(right));
        declarations.presets.insert(name, Json::from_iter(entries).to_string());
    }
    declarations
}

fn format_input(input: &Input) -> String {
    let Input {
        kind,
        default,
        choices,
        fields,
        // Its effects are markers in the programs.
        volatile: _,
        // These follow from the name and the default.
        name: _,
        default_value: _,
        is_server_list: _,
        // No build reads these.
        description: _,
        examples: _,
        // It only changes the help of an error.
        is_redeclared: _,
    } = input;
    let mut lines = vec![format!("type = {}", serde_json::json!(kind))];
    lines.push(default.as_ref().map_or_else(|| "required".to_owned(), |value| format!("default = {value}")));
    if !choices.is_empty() {
        let mut choices = Vec::from_iter(choices.iter().map(Json::to_string));
        choices.sort();
        lines.push(format!("choices = [{}]", choices.join(", ")));
    }
    if !fields.is_empty() {
        lines.push(format!("fields = {}", Data::Map(fields.clone()).to_json()));
    }
    lines.join("\n")
}
