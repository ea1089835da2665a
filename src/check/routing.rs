//! `ambiguous-match`, `missing-example` and `misrouted-example`.

use super::Checker;
use crate::analysis::{Condition, Goal, Witness};
use crate::{Code, Error, Target};

const TIE_ATTEMPT_COUNT: usize = 6;

pub(super) fn check_routing(checker: &mut Checker) {
    check_ties(checker);
    let (pack, variants) = (checker.pack, &checker.pack.variants);
    for (index, header) in variants.get_all().iter_enumerated().filter(|it| variants.is_routable(it.0)) {
        if let Some(matcher) =
            header.matcher.as_ref().filter(|_| header.examples.is_empty() && index != variants.generic)
        {
            let error =
                Error::new(Code::MissingExample, format!("the variant `{}` has a `match` but no example", header.id));
            checker.report_error(
                error
                    .with_span(matcher.text.get_span())
                    .with_help("list a real model id under `examples`, which `snapshot` builds"),
            );
        }
        // An overlay may take over a model that the pack below it gives as an example.
        for example in header.examples.iter().filter(|example| pack.is_top_layer_file(&example.model.get_file().path)) {
            let inputs = example.inputs.iter().map(|(name, value)| ((**name).into(), value.to_json()));
            let mut witness =
                Witness { prompt: "main".into(), target: example.to_target(), preset: None, inputs: inputs.collect() };
            for name in &checker.analysis.routing.required_inputs {
                witness.inputs.extend(
                    checker
                        .analysis
                        .context
                        .find_input(name)
                        .filter(|_| !witness.inputs.contains_key(name))
                        .map(|it| (name.clone(), it.1.make_sample())),
                );
            }
            let declared = example.inputs.iter().try_for_each(|(name, value)| pack.manifest.check_value(name, value));
            match declared.and_then(|()| witness.resolve_route(&checker.analysis.context.pack)) {
                Ok(route) if route.variant != header.id => {
                    let message = format!(
                        "the example `{}` gets the variant `{}`, not `{}`",
                        example.model, route.variant, header.id
                    );
                    let help = "`promptc explain` shows why; fix the `match`, a `priority` or the example";
                    let error =
                        Error::new(Code::MisroutedExample, message).with_span(example.model.get_span()).with_help(help);
                    checker.report_witness(error, Vec::new(), &witness, &["--format", "json"]);
                }
                Err(error) if matches!(error.code, Code::InvalidInput | Code::InvalidModel) => {
                    checker.report_error(error.with_span(example.model.get_span()))
                }
                _ => {}
            }
        }
    }
    for (id, line) in pack.models.list_examples().filter(|(id, _)| pack.is_top_layer_file(&id.get_file().path)) {
        if !pack.models.resolve(&Target::new(&**id)).is_ok_and(|model| *model.line == *line) {
            let error = Error::new(
                Code::MisroutedExample,
                format!("the example `{id}` is not parsed as a model of the line `{line}`"),
            );
            checker.report_error(
                error.with_span(id.get_span()).with_help("give the line a `pattern` that is a word of this id"),
            );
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
            let error = candidate
                .witness
                .resolve_route(&analysis.context.pack)
                .err()
                .filter(|error| error.code == Code::AmbiguousMatch)?;
            Some((error, candidate.witness.clone()))
        });
        if let Some((error, witness)) = found {
            let named = Vec::from_iter(analysis.context.coverage.borrow().named_conditions.clone());
            checker.report_witness(error, Vec::new(), &witness, &[]).condition =
                Some(checker.arena.describe_condition(tie.condition, Condition::TRUE, &named));
        }
    }
}
