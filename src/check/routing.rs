//! `ambiguous-match`, `missing-example`, `misrouted-example`, and examples that cannot be built.

use super::Checker;
use crate::analysis::{Condition, Goal, Witness};
use crate::pack::{Example, VariantHeader};
use crate::render::check_native_support;
use crate::{Code, Error, Pack, Target};

const TIE_ATTEMPT_COUNT: usize = 6;

pub(super) fn check_routing(checker: &mut Checker) {
    check_ties(checker);
    let pack = checker.pack;
    for (variant, header) in pack.variants.get_all().iter_enumerated() {
        if !pack.variants.is_routable(variant) {
            continue;
        }
        if let Some(matcher) = &header.matcher
            && header.examples.is_empty()
            && variant != pack.variants.generic
        {
            let message = format!("the variant `{}` has a `match` but no example", header.id);
            let error = Error::new(Code::MissingExample, message)
                .with_span(matcher.text.get_span())
                .with_help("list a real model id under `examples`, which `snapshot` builds");
            checker.report_error(error);
        }
        // An overlay may reroute a model that the pack below it gives as an example.
        for example in header.examples.iter().filter(|example| pack.is_top_layer_file(&example.model.get_file().path)) {
            check_example_route(checker, header, example);
        }
    }
    check_native_examples(checker);
    check_line_examples(checker);
}

fn check_example_route(checker: &mut Checker, header: &VariantHeader, example: &Example) {
    let Checker { pack, analysis, .. } = *checker;
    let inputs = example.inputs.iter().map(|(name, value)| ((**name).into(), value.to_json()));
    let mut witness = Witness {
        prompt: Pack::MAIN_PROMPT.into(),
        target: example.to_target(),
        preset: None,
        inputs: inputs.collect(),
    };
    for name in &analysis.routing.required_inputs {
        if let Some(input) = analysis.context.find_input(name) {
            witness.inputs.entry(name.clone()).or_insert_with(|| input.make_sample());
        }
    }
    let validation = example.inputs.iter().try_for_each(|(name, value)| pack.manifest.check_value(name, value));
    match validation.and_then(|()| witness.resolve_route(&analysis.context.pack)) {
        Ok(route) if route.variant != header.id => {
            let message =
                format!("the example `{}` gets the variant `{}`, not `{}`", example.model, route.variant, header.id);
            let error = Error::new(Code::MisroutedExample, message)
                .with_span(example.model.get_span())
                .with_help("`promptc explain` shows why; fix the `match`, a `priority` or the example");
            checker.report_witness(error, Vec::new(), &witness, &["--format", "json"]);
        }
        Err(error) if matches!(error.code, Code::InvalidInput | Code::InvalidModel) => {
            checker.report_error(error.with_span(example.model.get_span()));
        }
        _ => {}
    }
}

/// Reports each example, of any variant and layer, that `snapshot` cannot build because of `native_only`.
fn check_native_examples(checker: &mut Checker) {
    let pack = checker.pack;
    for example in pack.variants.get_all().iter().flat_map(|header| &header.examples) {
        let target = example.to_target();
        if let Ok(model) = pack.models.resolve(&target)
            && let Err(error) = check_native_support(&pack.manifest, &model)
        {
            let witness =
                Witness { prompt: Pack::MAIN_PROMPT.into(), target, preset: None, inputs: Default::default() };
            checker.report_witness(error.with_span(example.model.get_span()), Vec::new(), &witness, &[]);
        }
    }
}

fn check_line_examples(checker: &mut Checker) {
    let pack = checker.pack;
    for (id, line) in pack.models.list_examples().filter(|(id, _)| pack.is_top_layer_file(&id.get_file().path)) {
        if !pack.models.resolve(&Target::new(&**id)).is_ok_and(|model| *model.line == *line) {
            let message = format!("the example `{id}` is not parsed as a model of the line `{line}`");
            let error = Error::new(Code::MisroutedExample, message)
                .with_span(id.get_span())
                .with_help("give the line a `pattern` that is a word of this id");
            checker.report_error(error);
        }
    }
}

fn check_ties(checker: &mut Checker) {
    let analysis = checker.analysis;
    for tie in &analysis.routing.ties {
        let program = analysis.programs.iter().position(|program| program.variant == tie.variant).unwrap_or(0);
        let mut goal =
            Goal { attempt_count: TIE_ATTEMPT_COUNT, ..analysis.create_goal((program, tie.condition), true) };
        goal.target.variant = None;
        let found = analysis.find_witness(&goal, |candidate| {
            let error = candidate.witness.resolve_route(&analysis.context.pack).err()?;
            (error.code == Code::AmbiguousMatch).then(|| (error, candidate.witness.clone()))
        });
        if let Some((error, witness)) = found {
            let named_conditions = Vec::from_iter(analysis.context.coverage.borrow().named_conditions.clone());
            let condition = checker.arena.describe_condition(tie.condition, Condition::TRUE, &named_conditions);
            checker.report_witness(error, Vec::new(), &witness, &[]).condition = Some(condition);
        }
    }
}
