//! `over-budget`: the largest prompt of a variant has more tokens than its `budget`.
//!
//! Each line is weighted by its tokens, the analysis finds the heaviest assignment, and a real build is counted.

use std::sync::Arc;

use serde_json::Value as Json;

use super::Checker;
use crate::analysis::{Condition, Function, Goal, Marker, Program, Segment, Subject, TermId};
use crate::pack::{Data, Kind, Name};
use crate::tokenizer::TokenCounter;
use crate::{Code, Error};

/// The estimated tokens of the syntax around a tool or a parameter.
const FIELD_TOKENS: u64 = 10;

pub(super) fn check_budgets(checker: &mut Checker) {
    let Checker { arena, analysis, pack, .. } = *checker;
    let mut counter = TokenCounter::default();
    for (index, (program, variant)) in analysis.programs.iter().zip(pack.list_prompt_variants()).enumerate() {
        let Some((budget, budget_text)) = &variant.budget else { continue };
        let goal = Goal {
            initial_inputs: list_largest_examples(checker),
            ..analysis.create_goal((index, Condition::TRUE), false)
        };
        let (_, heaviest) = arena.find_maximum(weigh_segments(checker, program, &goal, &mut counter), goal.condition);
        let count_tokens = |condition| {
            let witness = analysis.solve_goal(&Goal { condition, ..goal.clone() })?;
            let prompt = witness.build_prompt(&analysis.context.pack).ok()?;
            Some((prompt.count_tokens(&mut counter), witness))
        };
        let counts = [heaviest, goal.condition].into_iter().filter_map(count_tokens);
        if let Some((token_count, witness)) = counts.max_by_key(|(token_count, _)| *token_count)
            && token_count > *budget
        {
            let message = format!(
                "the variant `{}` takes up to {token_count} tokens, over its budget of {budget}",
                program.variant_id
            );
            let error = Error::new(Code::OverBudget, message)
                .with_span(budget_text.get_span())
                .with_help("`promptc explain` shows the tokens of each section and tool");
            checker.report_witness(error, vec![(index, heaviest)], &witness, &[]);
        }
    }
}

/// Returns the largest of the examples and the default of each open-ended input that the pack reads.
fn list_largest_examples(checker: &Checker) -> Vec<(Arc<str>, Json)> {
    let read_names = &checker.analysis.context.coverage.borrow().names;
    let mut examples = Vec::new();
    for (index, input) in checker.pack.manifest.inputs.iter().enumerate() {
        if !read_names.contains(&Name::Input(index)) || input.is_finite() || input.kind == Kind::Bool {
            continue;
        }
        let values = input.examples.iter().map(Data::to_json).chain(input.default.clone());
        if let Some(largest) = values.max_by_key(|value| value.to_string().len()) {
            examples.push(((*input.name).into(), largest));
        }
    }
    examples
}

/// Returns the condition and the estimated tokens of each segment that the budget covers.
fn weigh_segments(
    checker: &Checker,
    program: &Program,
    goal: &Goal,
    counter: &mut TokenCounter,
) -> Vec<(Condition, u64)> {
    let Checker { arena, analysis, .. } = *checker;
    let segments = &program.segments;
    let is_definition = |segment: &Segment| arena.get_function(segment.term) == Some(Function::ToolDefinition);
    let has_tools = if segments.iter().any(is_definition) { Condition::TRUE } else { program.is_native };
    let mut weighted = Vec::new();
    let mut separator_tokens = 0;
    for (index, segment) in segments.iter().enumerate() {
        // The fields of a tool stand for its definition.
        if segment.term == TermId::LINE_BREAK || is_definition(segment) {
            continue;
        }
        let tokens = match (arena.get_literal(segment.term), arena.get_marker(segment.term)) {
            (Some(text), _) => {
                // The exact conditions of line breaks and separators involve their neighbors, which would join all groups.
                let line_breaks =
                    segments[index + 1..].iter().take(2).take_while(|next| next.term == TermId::LINE_BREAK);
                counter.count_text(&(text.to_string() + &"\n".repeat(line_breaks.count()))) as u64
            }
            (None, Some(Marker::Field(_))) => FIELD_TOKENS,
            (None, Some(_)) => continue,
            (None, None) => {
                counter.count_text(&analysis.solver.evaluate_text(&analysis.context, goal, segment.term)) as u64
            }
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
