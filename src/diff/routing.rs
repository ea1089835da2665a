//! Reports the models that move from one variant to another.

use indexmap::IndexSet;

use super::attribution::EditStep;
use super::builds::{Builds, Outcome, get_prompts};
use super::comparison::Rerouting;
use super::lines::{align_lines, list_rows};
use super::report::format_count;
use super::sides::{Side, Sides};
use super::unproven::create_unproven_change;
use super::views::format_text;
use super::{Change, ChangeKind, Reporter, Row};
use crate::analysis::{Condition, Goal};
use crate::{Pack, Prompt, Target};

const MAX_LISTED_MODELS: usize = 6;
const ATTEMPT_COUNT: usize = 24;

impl Reporter<'_> {
    /// Returns the change of a rerouting, followed by its text if it has a witness and the report is verbose.
    pub(super) fn confirm_rerouting(&mut self, step: &EditStep, builds: &Builds, rerouting: &Rerouting) -> Vec<Change> {
        let analysis = step.get_target();
        let Rerouting { variants, condition } = rerouting;
        let find_program = |side| {
            analysis.programs.iter().position(|program| Some(&program.variant_id) == variants.get(side).as_ref())
        };
        let program = find_program(Side::New).or(find_program(Side::Old)).unwrap_or(0);
        let mut goal = Goal { attempt_count: ATTEMPT_COUNT, ..analysis.create_goal((program, *condition), true) };
        goal.target.variant = None;
        let targets = builds.packs.iter().flatten().flat_map(|pack| list_example_targets(pack));
        let moved = Vec::from_iter(
            targets.filter(|target| analysis.solver.accepts_model(&analysis.context, *condition, target)),
        );
        goal.target = moved.first().cloned().unwrap_or(goal.target);
        let mut found = None;
        if builds.budget.allows_first_witness() {
            found = builds.budget.find_witness(analysis, &goal, |candidate| {
                let outcomes = builds.build_both(&candidate.witness);
                let prompts = get_prompts(&outcomes);
                let is_routed =
                    |side| prompts.get(side).is_none_or(|prompt| Some(&prompt.variant) == variants.get(side).as_ref());
                if !Side::BOTH.into_iter().all(is_routed) {
                    return None;
                }
                let evidence = builds.find_evidence(&candidate.witness, None)?;
                Some((self.find_example(builds, &evidence)?, evidence))
            });
        }

        let names = variants.as_ref().map(|id| id.as_deref().unwrap_or("a tie between two matches"));
        let subject = format!("routing from {} to {}", names.old, names.new);
        let variants = Vec::from_iter(variants.new.clone());
        let condition = describe_route(step, *condition);
        let Some((example, evidence)) = found else {
            return vec![Change { variants, condition, ..create_unproven_change(&subject) }];
        };
        let witness = &evidence.witness;
        self.count_tokens(witness);
        let change = Change {
            kind: ChangeKind::Routing,
            subject: format!("{subject}: {}", format_models(moved.iter().chain([&witness.target]))),
            variants: variants.clone(),
            condition,
            example: example.clone(),
            summary: Some(summarize_outcomes(&builds.build_both(witness))),
            ..Change::default()
        };
        let mut changes = vec![change.with_rows(vec![Row::new(Some(names.old), Some(names.new))])];
        if self.is_verbose {
            let change = Change {
                subject: format!("prompt of {}", witness.target.model),
                variants,
                example,
                ..Change::default()
            };
            changes.push(change.with_rows(list_rows(&evidence.difference.texts)));
        }
        changes
    }
}

/// Returns the example models of the pack's variants and model lines.
pub(super) fn list_example_targets(pack: &Pack) -> impl Iterator<Item = Target> {
    let of_variants =
        pack.0.variants.get_all().iter().flat_map(|header| &header.examples).map(|example| example.to_target());
    of_variants.chain(pack.0.models.list_examples().map(|(id, _)| Target::new(&**id)))
}

fn describe_route(step: &EditStep, condition: Condition) -> String {
    let analysis = step.get_target();
    let sides = [analysis].into_iter().chain(step.get_base());
    let mut named = Vec::from_iter(sides.flat_map(|side| side.context.coverage.borrow().named_conditions.clone()));
    // The name of a define that the edit changes would be ambiguous.
    let old_defines = step.get_base().map_or(&[][..], |base| &base.routing.named_conditions);
    named.extend(analysis.routing.named_conditions.iter().filter(|define| old_defines.contains(define)).cloned());
    analysis.arena.describe_condition(condition, Condition::TRUE, &named)
}

fn format_models<'t>(targets: impl Iterator<Item = &'t Target>) -> String {
    let models = IndexSet::<&str>::from_iter(targets.map(|target| target.model.as_str()));
    let listed = Vec::from_iter(models.iter().take(MAX_LISTED_MODELS).copied()).join(", ");
    if models.len() > MAX_LISTED_MODELS {
        format!("{listed} and {} more", models.len() - MAX_LISTED_MODELS)
    } else {
        listed
    }
}

fn summarize_outcomes(outcomes: &Sides<Outcome>) -> String {
    let (old, new) = match get_prompts(outcomes) {
        Sides { old: Some(old), new: Some(new) } => (old, new),
        Sides { new: None, .. } => return "the build now fails".to_owned(),
        Sides { old: None, .. } => return "the build no longer fails".to_owned(),
    };
    let texts = Sides { old, new }.map(format_text);
    let mut lines = align_lines(&texts.old, &texts.new);
    lines.retain(|line| !line.is_equal());
    let removed_count = lines.iter().filter_map(|line| line.old).count();
    let added_count = lines.iter().filter_map(|line| line.new).count();
    let tools = format_missing_tools('-', old, new) + &format_missing_tools('+', new, old);
    let calls = match (old.native.is_native(), new.native.is_native()) {
        (true, false) => "; calls become XML",
        (false, true) => "; calls become native",
        _ => "",
    };
    let tools_label = if tools.is_empty() { "" } else { "; tools" };
    format!("{} removed, {added_count} added{tools_label}{tools}{calls}", format_count(removed_count, "line"))
}

/// Formats the tools that `own` has and `other` lacks, each after a space and `sign`.
fn format_missing_tools(sign: char, own: &Prompt, other: &Prompt) -> String {
    let missing = own.tools.iter().filter(|tool| other.tools.iter().all(|other_tool| other_tool.name() != tool.name()));
    missing.map(|tool| format!(" {sign}{}", tool.name())).collect()
}
