//! Finds a model whose build an edit to `models.toml` changes.

use indexmap::IndexSet;
use serde_json::Value as Json;

use super::builds::{Builds, get_prompts};
use super::lines::list_rows;
use super::requests::format_request;
use super::routing::list_example_targets;
use super::sides::Sides;
use super::views::{View, find_difference};
use super::{Change, ChangeKind, Reporter};
use crate::analysis::{Analysis, Condition, Witness};
use crate::{Pack, Reasoning, RequestOptions, Target, Version};

const MAX_WORDS: usize = 24;
/// How many models whose data differs are built.
const MAX_BUILT_MODELS: usize = 30;
const MAX_LISTED_MODELS: usize = 6;

/// Formats the tables without their `examples`, which no build reads.
pub(super) fn format_model_documents(mut documents: Vec<Json>) -> String {
    for lines in documents.iter_mut().filter_map(|document| document.get_mut("lines")?.as_object_mut()) {
        for line in lines.values_mut().filter_map(Json::as_object_mut) {
            line.shift_remove("examples");
        }
    }
    documents.retain(|document| document.as_object().is_none_or(|keys| !keys.is_empty()));
    Json::Array(documents).to_string()
}

impl Reporter<'_> {
    /// Tries the example models, and ids made from the words of `edited_text`, at every provider.
    pub(super) fn confirm_models(&mut self, analysis: &Analysis, builds: &Builds, edited_text: &str) -> Option<Change> {
        let packs = builds.packs.transpose()?;
        let examples =
            IndexSet::from_iter(packs.iter().flat_map(|pack| list_example_targets(pack)).map(|target| target.model));
        let get_facts = |target: &Target| packs.map(|pack| format_facts(pack, target));
        let has_other_facts = |target: &Target| !get_facts(target).is_equal();
        let moved = Vec::from_iter(examples.iter().map(Target::new).filter(has_other_facts));
        let others = generate_targets(packs, &examples, edited_text).into_iter().filter(has_other_facts);
        let base = analysis.solve_goal(&analysis.create_goal((0, Condition::TRUE), true))?;
        for target in moved.iter().cloned().chain(others).take(MAX_BUILT_MODELS) {
            for is_native in [false, true] {
                let mut witness = Witness { target: target.clone(), ..base.clone() };
                if is_native {
                    witness.inputs.insert("native_tools".into(), true.into());
                }
                let Some(flags) = find_output_flags(builds, &witness) else { continue };
                self.count_tokens(&witness);
                let listed = [&target].into_iter().chain(&moved).take(MAX_LISTED_MODELS);
                let models = IndexSet::<&str>::from_iter(listed.map(|target| target.model.as_str()));
                let change = Change {
                    kind: ChangeKind::Routing,
                    subject: format!("model data of {}", Vec::from_iter(models).join(", ")),
                    example: [witness.list_flags(), flags].concat(),
                    ..Change::default()
                };
                return Some(change.with_rows(list_rows(&get_facts(&target))));
            }
        }
        None
    }
}

/// Returns ids made from the words of `edited_text`, and the `examples` at every provider.
fn generate_targets(packs: Sides<&Pack>, examples: &IndexSet<String>, edited_text: &str) -> Vec<Target> {
    let words = edited_text.split(|c: char| !c.is_alphanumeric() && !"-_.".contains(c)).filter(|word| !word.is_empty());
    let words = IndexSet::<&str>::from_iter(words).into_iter().take(MAX_WORDS);
    let (versions, names): (Vec<&str>, Vec<&str>) = words.partition(|word| word.parse::<Version>().is_ok());
    let mut targets = Vec::new();
    for name in &names {
        targets.extend(["", "-1", "/custom", "/gpt-5"].map(|suffix| Target::new(format!("{name}{suffix}"))));
    }
    let providers =
        packs.iter().flat_map(|pack| pack.0.models.list_providers()).map(|provider| provider.id.to_string());
    for provider in IndexSet::<String>::from_iter(providers) {
        targets.extend(examples.iter().map(|model| Target { provider: Some(provider.clone()), ..Target::new(model) }));
    }
    let lines = packs.iter().flat_map(|pack| pack.0.models.get_lines()).flat_map(|line| line.list_pattern_words());
    for line in IndexSet::<String>::from_iter(lines) {
        targets.extend(versions.iter().chain(&names).map(|word| Target::new(format!("{line}-{word}"))));
        targets.extend([Target::new(&line), Target::new(format!("{line}-99"))]);
    }
    for name in &names {
        targets.extend(examples.iter().map(|example| Target::new(format!("{example}-{name}"))));
    }
    targets
}

/// Returns the flags besides those of `witness` under which its builds differ. They include request options that
/// reveal a model's limits and reasoning levels.
fn find_output_flags(builds: &Builds, witness: &Witness) -> Option<Vec<String>> {
    use Reasoning::{High, Low, Max, Medium, Minimal, Off, Xhigh};
    const LARGE_LIMIT: u32 = 10_000_000;
    const TEMPERATURE: f64 = 0.5;
    let outcomes = builds.build_both(witness);
    if let Some(difference) = find_difference(&outcomes, None) {
        return Some(difference.view.list_flags());
    }
    let prompts = get_prompts(&outcomes).transpose()?;
    for level in [None].into_iter().chain([Off, Minimal, Low, Medium, High, Xhigh, Max].map(Some)) {
        let mut options = RequestOptions::default();
        options.generation.max_tokens = LARGE_LIMIT.try_into().ok();
        options.generation.temperature = Some(TEMPERATURE);
        options.generation.reasoning = level;
        if !prompts.map(|prompt| format_request(prompt, options.clone()).ok()).is_equal() {
            let mut flags = View::REQUEST.list_flags();
            flags.extend(["--max-tokens".to_owned(), LARGE_LIMIT.to_string()]);
            flags.extend(["--temperature".to_owned(), TEMPERATURE.to_string()]);
            if let Some(level) = level {
                flags.extend(["--reasoning".to_owned(), level.to_string()]);
            }
            return Some(flags);
        }
    }
    None
}

/// Formats all that the model table says about `target`, a fact per line.
fn format_facts(pack: &Pack, target: &Target) -> String {
    let model = match pack.0.models.resolve(target) {
        Ok(model) => model,
        Err(error) => return format!("error: {}", error.message),
    };
    let version = model.version.map_or_else(String::new, |version| version.to_string());
    let facts = format!(
        "line = {}\nversion = {version}\nfamily = {}\nid in requests = {}\napi = {}",
        model.line, model.family, model.wire_id, model.api
    );
    format!("{facts}\nprovider = {}\n{}", serde_json::json!(model.provider), pack.0.models.format_settings(&model))
}
