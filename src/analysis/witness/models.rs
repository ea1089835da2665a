//! Generates model ids and providers from the constraints on them.

use super::Sampler;
use super::constraint::Constraint;
use super::inputs::Requirement;
use crate::analysis::context::Context;
use crate::analysis::variables::decode_version;
use crate::analysis::{Encoding, ModelField, OperatorKind, Term};

/// What the constraints ask of a model.
#[derive(Default)]
struct Request {
    line: Option<String>,
    version: Option<String>,
    vendor_family: Option<String>,
    provider: Option<String>,
    texts: Vec<Requirement>,
}

/// Returns model ids with their providers, real ones first. `current` is the id to start from.
pub(super) fn list_model_candidates(
    context: &Context,
    constraints: &[&Constraint],
    current: &str,
    sampler: &mut Sampler,
) -> Vec<(String, Option<String>)> {
    let (models, request) = (&context.get_contents().models, read_request(context, constraints, sampler));
    let line = models.get_lines().iter().find(|line| request.line.as_deref() == Some(&*line.name));
    let examples = models.list_examples().filter(|(_, line)| request.line.as_deref().is_none_or(|it| it == *line));
    let mut ids = Vec::from_iter([current.to_owned()].into_iter().chain(examples.map(|(id, _)| id.to_string())));

    let (mut prefix, mut parts, mut suffix) = (None, Vec::new(), None);
    for requirement in &request.texts {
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
    let vendor = models.list_vendors().find(|it| line.is_none() && request.vendor_family.as_deref() == Some(it.1));
    let join_words = |words: &[&[Option<String>]]| {
        let words = [&[prefix.clone()][..], &words.concat(), std::slice::from_ref(&suffix)].concat();
        let id = words.iter().flatten().fold(String::new(), |id, word| {
            match id.is_empty() || id.ends_with(['-', '/']) || word.starts_with('-') {
                true => id + word,
                false => id + "-" + word,
            }
        });
        vendor.map_or_else(|| id.clone(), |vendor| format!("{}/{id}", vendor.0))
    };
    let (parts, version) = (Vec::from_iter(parts.into_iter().map(Some)), std::slice::from_ref(&request.version));
    ids.extend([join_words(&[&parts]), join_words(&[&parts, version])]);
    for word in line.map_or_else(|| vec!["custom".to_owned()], |line| line.list_pattern_words().collect()) {
        // A pattern that needs a digit has one in its word, which the version replaces.
        let numbered =
            request.version.as_ref().and_then(|version| Some(format!("{}{version}", word.strip_suffix('1')?)));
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
    let providers = [None].into_iter().chain(request.provider.map(Some));
    providers.flat_map(|provider| ids.iter().map(move |id| (id.clone(), provider.clone()))).collect()
}

fn read_request(context: &Context, constraints: &[&Constraint], sampler: &mut Sampler) -> Request {
    let (arena, mut request) = (context.arena, Request::default());
    for constraint in constraints {
        let Some(info) = arena.get_variable_info(constraint.variable) else { continue };
        let value = constraint.pick_value(sampler);
        let listed = info
            .values
            .borrow()
            .get_index(value as usize)
            .and_then(|&it| arena.get_literal(it))
            .map(|it| it.to_string());
        match (&*arena.get_term(info.term), info.encoding) {
            (Term::Model(ModelField::Line), _) => request.line = listed,
            (Term::Model(ModelField::Provider), _) => request.provider = listed,
            (Term::Model(ModelField::VendorFamily), _) => request.vendor_family = listed,
            (Term::Model(ModelField::Version), Encoding::Version) => {
                // The upper end of a range below a major version is a minor version that no id has.
                let usable =
                    [value, value & !0xffff, 1 << 16].into_iter().filter(|&key| key >= 1 << 16 && key & 0xffff < 100);
                let version = usable.into_iter().find(|&key| constraint.accepts_value(key)).and_then(decode_version);
                request.version = request.version.or(version.map(|version| version.to_string()));
            }
            (Term::Model(ModelField::Version), _) if !constraint.accepts_value(i64::MAX) => request.version = listed,
            (_, Encoding::Text) if !constraint.accepts_value(i64::MAX) => {
                request.texts.extend(listed.map(|id| Requirement::Equal(id.into())))
            }
            (Term::Apply(operator, operands), Encoding::Truth) if value == 1 => {
                let Some(literal) = operands.iter().find_map(|&operand| arena.get_literal(operand)) else { continue };
                request.texts.push(match (operator.kind, &*operator.name) {
                    (OperatorKind::Method | OperatorKind::Test, "startswith" | "startingwith") => {
                        Requirement::Prefix(literal.to_string())
                    }
                    (OperatorKind::Method | OperatorKind::Test, "endswith" | "endingwith") => {
                        Requirement::Suffix(literal.to_string())
                    }
                    _ => Requirement::Contains(literal.to_string()),
                });
            }
            _ => {}
        }
    }
    request
}
