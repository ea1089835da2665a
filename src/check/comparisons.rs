//! `unknown-choice`: a comparison with a value that a finite input or attribute never has.

use indexmap::IndexSet;
use serde_json::Value as Json;

use super::Checker;
use crate::pack::{Kind, Name, PackContents, format_value};
use crate::{Api, Code, Error};

pub(super) fn check_comparisons(checker: &mut Checker) {
    let Checker { arena, pack, analysis, .. } = *checker;
    let mut choices_by_path = foldhash::HashMap::default();
    for (origin, path, constant) in &analysis.context.coverage.borrow().comparisons {
        let Some(choices) = choices_by_path.entry(path.clone()).or_insert_with(|| list_choices(pack, path)) else {
            continue;
        };
        let value = serde_json::json!(arena.get_constant(*constant));
        let is_choice = choices.contains(&value)
            || value.is_number() && choices.iter().any(|choice| choice.as_f64() == value.as_f64());
        if !is_choice && pack.is_top_layer_file(&arena.get_source(*origin).get_text().get_file().path) {
            let candidates = choices.iter().map(format_value).filter(|choice| !choice.is_empty());
            checker.report_error(
                Error::new(Code::UnknownChoice, format!("`{path}` is never {value}"))
                    .with_suggestion(&format_value(&value), candidates)
                    .with_span(arena.get_span(*origin)),
            );
        }
    }
}

/// Returns every value that `path` can have, if they are known.
pub(crate) fn list_choices(pack: &PackContents, path: &str) -> Option<IndexSet<Json>> {
    Some(match (path, pack.names.get(path)) {
        ("model.family", _) => pack.models.list_families().map(Json::from).collect(),
        ("model.line", _) => pack.models.list_lines().chain([""]).map(Json::from).collect(),
        ("provider.id", _) => pack.models.list_providers().map(|provider| Json::from(&*provider.id)).collect(),
        ("provider.api", _) => Api::ALL.iter().map(|api| api.to_string().into()).collect(),
        ("variant", _) => pack.variants.get_all().iter().map(|header| Json::from(&*header.id)).collect(),
        (_, Some(Name::Input(index))) => match &pack.manifest.inputs[index] {
            input if input.kind == Kind::Bool => [true.into(), false.into()].into(),
            input if input.is_finite() => input.choices.iter().cloned().collect(),
            _ => return None,
        },
        _ => return None,
    })
}
