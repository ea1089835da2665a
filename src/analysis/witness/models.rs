//! Generates model ids and providers from the constraints on them.

use super::Sampler;
use super::constraint::{Constraint, require_result};
use super::inputs::Requirement;
use crate::analysis::context::Context;
use crate::analysis::variables::decode_version;
use crate::analysis::{Encoding, ModelField, Term};

/// What the constraints require of a model.
#[derive(Default)]
struct ModelRequirements {
    line: Option<String>,
    version: Option<String>,
    vendor_family: Option<String>,
    provider: Option<String>,
    /// The part of an id that selects one of the OpenAI formats.
    api: Option<&'static str>,
    texts: Vec<Requirement>,
}

/// Returns model ids with their providers, real ones first. `current` is the id to start from.
pub(super) fn list_model_candidates(
    context: &Context,
    constraints: &[&Constraint],
    current: &str,
    sampler: &mut Sampler,
) -> Vec<(String, Option<String>)> {
    let models = &context.get_contents().models;
    let required = collect_requirements(context, constraints, sampler);
    let line = models.get_lines().iter().find(|line| required.line.as_deref() == Some(&*line.name));
    let examples = models.list_examples().filter(|(_, line)| required.line.as_deref().is_none_or(|name| name == *line));
    let mut ids = Vec::from_iter([current.to_owned()].into_iter().chain(examples.map(|(id, _)| id.to_string())));

    let mut prefix = None;
    let mut parts = Vec::new();
    let mut suffix = None;
    for requirement in &required.texts {
        match requirement {
            Requirement::Equal(id) => ids.extend(id.as_str().map(str::to_owned)),
            Requirement::Prefix(text) => prefix = Some(text.clone()),
            Requirement::Suffix(text) => suffix = Some(text.clone()),
            Requirement::Contains(text) => parts.push(text.clone()),
            _ => {}
        }
    }
    if !sampler.is_first_try {
        parts.extend(sampler.pick_text().filter(|_| sampler.random.bool()));
        sampler.random.shuffle(&mut parts);
    }
    let vendor =
        models.list_vendors().find(|&(_, family)| line.is_none() && required.vendor_family.as_deref() == Some(family));
    let join_words = |words: &[&[Option<String>]]| {
        let words = [&[prefix.clone()][..], &words.concat(), std::slice::from_ref(&suffix)].concat();
        let id = words.iter().flatten().fold(String::new(), |id, word| {
            if id.is_empty() || id.ends_with(['-', '/']) || word.starts_with('-') { id + word } else { id + "-" + word }
        });
        vendor.map_or_else(|| id.clone(), |(vendor, _)| format!("{vendor}/{id}"))
    };
    let parts: Vec<Option<String>> = parts.into_iter().map(Some).collect();
    let version = std::slice::from_ref(&required.version);
    ids.extend([join_words(&[&parts]), join_words(&[&parts, version])]);
    for word in line.map_or_else(|| vec!["custom".to_owned()], |line| line.list_pattern_words().collect()) {
        // A pattern that needs a digit has one in its word, which the version replaces.
        let numbered =
            required.version.as_ref().and_then(|version| Some(format!("{}{version}", word.strip_suffix('1')?)));
        let word = [Some(word)];
        ids.extend([
            join_words(&[&word, version, &parts]),
            join_words(&[&parts, &word, version]),
            join_words(&[&[numbered], &parts]),
        ]);
    }
    ids.push(join_words(&[&[Some(current.to_owned())], &parts]));
    ids.retain(|id| !id.is_empty());
    if !sampler.is_first_try {
        sampler.random.shuffle(&mut ids);
    }
    let mut candidates: Vec<_> = ids.iter().map(|id| (id.clone(), None)).collect();
    if let Some(provider) = &required.provider {
        candidates.extend(ids.iter().map(|id| (id.clone(), Some(provider.clone()))));
    }
    if let Some(api) = required.api {
        let provider = required.provider.as_deref().unwrap_or("openai");
        candidates.extend(ids.iter().map(|id| (format!("{provider}:{api}:{id}"), None)));
    }
    candidates
}

fn collect_requirements(context: &Context, constraints: &[&Constraint], sampler: &mut Sampler) -> ModelRequirements {
    let arena = context.arena;
    let mut required = ModelRequirements::default();
    for constraint in constraints {
        let Some(info) = arena.get_variable_info(constraint.variable) else { continue };
        let value = constraint.pick_value(sampler);
        let listed = info
            .values
            .borrow()
            .get_index(value as usize)
            .and_then(|&term| arena.get_literal(term))
            .map(|text| text.to_string());
        match (&*arena.get_term(info.term), info.encoding) {
            (Term::Model(ModelField::Line), _) => required.line = listed,
            (Term::Model(ModelField::Provider), _) => required.provider = listed,
            (Term::Model(ModelField::VendorFamily), _) => required.vendor_family = listed,
            (Term::Model(ModelField::Version), Encoding::Version) => {
                // The upper end of a range below a major version is a minor version that no id has.
                let usable =
                    [value, value & !0xffff, 1 << 16].into_iter().filter(|&key| key >= 1 << 16 && key & 0xffff < 100);
                let version = usable.into_iter().find(|&key| constraint.accepts_value(key)).and_then(decode_version);
                required.version = required.version.or(version.map(|version| version.to_string()));
            }
            (Term::Model(ModelField::Version), _) if !constraint.accepts_value(i64::MAX) => required.version = listed,
            (_, Encoding::Text) if !constraint.accepts_value(i64::MAX) => {
                required.texts.extend(listed.map(|id| Requirement::Equal(id.into())))
            }
            (Term::Model(ModelField::UsesResponses), _) => {
                required.api = Some(if value == 1 { "responses" } else { "chat" })
            }
            (Term::Apply(operator, operands), Encoding::Truth) if value == 1 => {
                let literal = operands.iter().find_map(|&operand| arena.get_literal(operand));
                required.texts.extend(match require_result(arena, operator, operands, true) {
                    affix @ Some(Requirement::Prefix(_) | Requirement::Suffix(_)) => affix,
                    _ => literal.map(|literal| Requirement::Contains(literal.to_string())),
                });
            }
            _ => {}
        }
    }
    required
}
