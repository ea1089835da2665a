//! `too-many-tools`: more native tools can be enabled together than an API accepts.

use super::Checker;
use crate::analysis::{Analysis, Goal, ModelField, Witness};
use crate::providers::format_tool_excess;
use crate::{Code, Error, Target};

pub(super) fn check_tool_count(checker: &mut Checker) {
    let Checker { arena, pack, analysis, .. } = *checker;
    let Some(min_limit) = pack.models.get_min_tool_limit() else { return };
    let mut providers: Vec<_> = pack.models.list_providers().collect();
    for (index, program) in analysis.programs.iter().enumerate() {
        if program.tools.len() <= min_limit {
            continue;
        }
        let weighted = program.tools.iter().map(|tool| (tool.is_enabled, 1)).collect();
        let (tool_count, condition) =
            arena.find_maximum(weighted, arena.and(program.is_native, analysis.get_route(index)));
        if tool_count <= min_limit as u64 {
            continue;
        }
        let search_provider = |id: &str| {
            let condition = arena.and(condition, arena.select_models(ModelField::Provider, |other| other == id));
            find_excess(analysis, &analysis.create_goal((index, condition), false), id, tool_count as usize)
        };
        let found =
            providers.iter().enumerate().find_map(|(rank, provider)| Some((rank, search_provider(&provider.id)?)));
        if let Some((rank, (message, witness))) = found {
            // The next variant is likely to exceed the same limit.
            providers[..=rank].rotate_right(1);
            let error = Error::new(Code::TooManyTools, message)
                .with_span(pack.variants.get_all()[program.variant].get_span())
                .with_help("list fewer tools, or make their conditions exclusive");
            checker.report_witness(error, vec![(index, program.is_native)], &witness, &["--format", "tools"]);
        }
    }
}

/// Searches for a model at `provider` that satisfies `goal` and accepts fewer than `tool_count` tools.
fn find_excess(analysis: &Analysis, goal: &Goal, provider: &str, tool_count: usize) -> Option<(String, Witness)> {
    let models = &analysis.context.get_contents().models;
    let witness = analysis.solve_goal(goal)?;
    let examples = models.list_examples().map(|(model, _)| Target {
        model: model.to_string(),
        provider: Some(provider.to_owned()),
        ..witness.target.clone()
    });
    let predict_excess = |target: Target| {
        let model = models.resolve(&target).ok()?;
        let limit = models.get_settings(&model, model.api).max_tools.filter(|&limit| limit < tool_count)?;
        let is_accepted = analysis.solver.accepts_model(&analysis.context, goal.condition, &target);
        is_accepted.then(|| (format_tool_excess(tool_count, model.api, limit), target))
    };
    let (message, target) = [witness.target.clone()].into_iter().chain(examples).find_map(predict_excess)?;
    let witness = Witness { target, ..witness };
    // A build that fails has a finding of its own, which must not hide this one.
    let Ok(prompt) = witness.build_prompt(&analysis.context.pack) else { return Some((message, witness)) };
    let error = prompt.request_tools(None).err().filter(|error| error.code == Code::TooManyTools)?;
    Some((error.message.clone(), witness))
}
