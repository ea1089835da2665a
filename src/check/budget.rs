//! `over-budget`: the largest prompt of a variant has more tokens than its `budget`.
//!
//! Each line is weighted by its tokens, the analysis finds the heaviest assignment, and a real build is counted.

use std::sync::Arc;

use serde_json::Value as Json;

use super::Checker;
use crate::analysis::{Condition, Goal, Marker, Program, Subject, TermId};
use crate::pack::{Data, Kind, Name};
use crate::tokenizer::TokenCounter;
use crate::{Code, Error};

/// The estimated tokens of the syntax around a tool or a parameter.
const FIELD_TOKENS: u64 = 10;

pub(super) fn check_budgets(checker: &mut Checker) {
    let (arena, analysis, mut counter) = (checker.arena, checker.analysis, TokenCounter::default());
    for (index, (program, variant)) in
        analysis.programs.iter().zip(analysis.context.get_contents().list_prompt_variants()).enumerate()
    {
        let Some((budget, text)) = &variant.budget else { continue };
        let goal = Goal {
            initial_inputs: list_largest_examples(checker),
            ..analysis.create_goal((index, Condition::TRUE), false)
        };
        let (_, condition) = arena.find_maximum(weigh_segments(checker, program, &goal, &mut counter), goal.condition);
        let goals = [condition, goal.condition].map(|condition| Goal { condition, ..goal.clone() });
        let witnesses = goals.iter().filter_map(|goal| analysis.solve_goal(goal));
        let counts = witnesses
            .filter_map(|it| Some((it.build_prompt(&analysis.context.pack).ok()?.count_tokens(&mut counter), it)));
        if let Some((token_count, witness)) = counts.max_by_key(|it| it.0).filter(|it| it.0 > *budget) {
            let message = format!(
                "the variant `{}` takes up to {token_count} tokens, over its budget of {budget}",
                program.variant_id
            );
            let error = Error::new(Code::OverBudget, message)
                .with_span(text.get_span())
                .with_help("`promptc explain` shows the tokens of each section and tool");
            checker.report_witness(error, vec![(index, condition)], &witness, &[]);
        }
    }
}

/// Returns the largest example of each open-ended input that the pack reads, where it is larger than the default.
fn list_largest_examples(checker: &Checker) -> Vec<(Arc<str>, Json)> {
    let names = &checker.analysis.context.coverage.borrow().names;
    let inputs = checker.pack.manifest.inputs.iter().enumerate().filter(|(index, input)| {
        names.contains(&Name::Input(*index)) && !input.is_finite() && input.kind != Kind::Bool
    });
    let largest = inputs.map(|(_, input)| {
        (
            input,
            input.examples.iter().map(Data::to_json).chain(input.default.clone()).max_by_key(|it| it.to_string().len()),
        )
    });
    largest.filter_map(|(input, value)| Some(((*input.name).into(), value?))).collect()
}

fn weigh_segments(
    checker: &Checker,
    program: &Program,
    goal: &Goal,
    counter: &mut TokenCounter,
) -> Vec<(Condition, u64)> {
    let (arena, analysis, segments) = (checker.arena, checker.analysis, &program.segments);
    let definitions = segments.iter().filter(|segment| arena.get_marker(segment.term) == Some(Marker::ToolDefinition));
    let has_tools =
        arena.or(program.is_native, if definitions.count() > 0 { Condition::TRUE } else { Condition::FALSE });
    let (mut weighted, mut separator_tokens) = (Vec::new(), 0);
    for (index, segment) in segments.iter().enumerate() {
        // The exact conditions of line breaks and separators involve their neighbors, which would join all groups.
        let line_breaks =
            segments[index + 1..].iter().take_while(|next| next.term == TermId::LINE_BREAK).take(2).count();
        let tokens = match arena.get_literal(segment.term) {
            _ if segment.term == TermId::LINE_BREAK => continue,
            Some(text) => counter.count_text(&(text.to_string() + &"\n".repeat(line_breaks))) as u64,
            None if arena.get_marker(segment.term) == Some(Marker::Field) => FIELD_TOKENS,
            None if arena.get_marker(segment.term).is_some() => continue,
            None => counter.count_text(&analysis.solver.evaluate_text(&analysis.context, goal, segment.term)) as u64,
        };
        match program.get_subject(segment) {
            Subject::Separator => separator_tokens = tokens,
            Subject::Section(_) => weighted.push((segment.condition, tokens + std::mem::take(&mut separator_tokens))),
            Subject::Tool(_) => weighted.push((arena.and(segment.condition, has_tools), tokens)),
            _ => {}
        }
    }
    weighted
}
