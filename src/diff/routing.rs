//! Reports the models that move from one variant to another.

use indexmap::IndexSet;

use super::attribution::Step;
use super::comparison::Rerouting;
use super::effects::list_rows;
use super::lines::align_lines;
use super::report::format_count;
use super::views::{Builds, Outcome, View, find_difference};
use super::{Change, ChangeKind, Reporter, Row};
use crate::analysis::Goal;
use crate::{Prompt, Target};

const MAX_LISTED_MODELS: usize = 6;
const ATTEMPT_COUNT: usize = 24;

impl Reporter<'_> {
    /// Returns the change of a rerouting that has a witness, followed by its text if the report is verbose.
    pub(super) fn confirm_rerouting(&mut self, step: &Step, builds: &Builds, rerouting: &Rerouting) -> Vec<Change> {
        let analysis = step.get_target();
        let Rerouting { variants, condition } = rerouting;
        let find_program =
            |id| analysis.programs.iter().position(|program| Some(&program.variant_id) == Option::as_ref(id));
        let program = find_program(&variants[1]).or(find_program(&variants[0])).unwrap_or(0);
        let mut goal = Goal { attempt_count: ATTEMPT_COUNT, ..analysis.create_goal((program, *condition), true) };
        goal.target.variant = None;
        let targets = builds.packs.iter().flatten().flat_map(|pack| list_example_targets(pack));
        let moved = Vec::from_iter(
            targets.filter(|target| analysis.solver.accepts_model(&analysis.context, *condition, target)),
        );
        goal.target = moved.first().cloned().unwrap_or(goal.target);
        let found = analysis.find_witness(&goal, |candidate| {
            let outcomes = builds.build_both(&candidate.witness);
            let is_routed = |side: usize| match &outcomes[side] {
                Some(Ok(prompt)) => Some(&prompt.variant) == variants[side].as_ref(),
                _ => true,
            };
            let view = find_difference(&outcomes, None).filter(|_| is_routed(0) && is_routed(1))?.view;
            Some((candidate.witness.clone(), outcomes, view, self.find_example(builds, &candidate.witness, view)?))
        });
        let Some((witness, outcomes, view, example)) = found else { return Vec::new() };
        self.count_tokens(&witness);

        let models =
            IndexSet::<&str>::from_iter(moved.iter().chain([&witness.target]).map(|target| target.model.as_str()));
        let mut listed = Vec::from_iter(models.iter().take(MAX_LISTED_MODELS).copied()).join(", ");
        listed.extend(
            (models.len() > MAX_LISTED_MODELS).then(|| format!(" and {} more", models.len() - MAX_LISTED_MODELS)),
        );
        let [from, to] = variants.each_ref().map(|id| id.as_deref().unwrap_or("a tie between two matches"));
        let sides = [analysis].into_iter().chain(step.get_base());
        let mut named = Vec::from_iter(sides.flat_map(|side| side.context.coverage.borrow().named_conditions.clone()));
        // The name of a define that the edit changes would be ambiguous.
        let old_defines = step.get_base().map_or(&[][..], |base| &base.routing.named_conditions);
        named.extend(analysis.routing.named_conditions.iter().filter(|define| old_defines.contains(define)).cloned());
        let change = Change {
            kind: ChangeKind::Routing,
            subject: format!("routing from {from} to {to}: {listed}"),
            variants: variants[1].iter().cloned().collect(),
            condition: analysis.arena.describe_condition(*condition, true.into(), &named),
            example,
            summary: Some(summarize_outcomes(&outcomes)),
            ..Change::default()
        };
        let expanded = self.is_verbose.then(|| {
            let rows = list_rows(&outcomes.each_ref().map(|outcome| view.format_outcome(outcome)), |_| true);
            let subject = format!("prompt of {}", witness.target.model);
            Change { subject, variants: change.variants.clone(), example: change.example.clone(), ..Change::default() }
                .with_rows(rows)
        });
        [change.with_rows(vec![Row::new(Some(from), Some(to))])].into_iter().chain(expanded).collect()
    }
}

/// Returns the example models of the pack's variants and model lines.
pub(super) fn list_example_targets(pack: &crate::Pack) -> impl Iterator<Item = Target> {
    let of_variants =
        pack.0.variants.get_all().iter().flat_map(|header| &header.examples).map(|example| example.to_target());
    of_variants.chain(pack.0.models.list_examples().map(|(id, _)| Target::new(&**id)))
}

fn summarize_outcomes(outcomes: &[Outcome; 2]) -> String {
    let [Some(Ok(old)), Some(Ok(new))] = outcomes else {
        return if matches!(outcomes[1], Some(Err(_))) { "the build now fails" } else { "the build no longer fails" }
            .to_owned();
    };
    let [old_text, new_text] = [old, new].map(|prompt| View::Text.format_prompt(prompt));
    let lines = align_lines(&old_text, &new_text);
    let changed = || lines.iter().filter(|line| !line.is_equal());
    let (removed_count, added_count) =
        (changed().filter_map(|line| line.old).count(), changed().filter_map(|line| line.new).count());
    let list_tools = |sign: char, own: &Prompt, other: &Prompt| {
        let missing = own.tools.iter().filter(|tool| other.tools.iter().all(|it| it.name() != tool.name()));
        String::from_iter(missing.map(|tool| format!(" {sign}{}", tool.name())))
    };
    let tools = list_tools('-', old, new) + &list_tools('+', new, old);
    let calls = match (old.native.is_native(), new.native.is_native()) {
        (true, false) => "; calls become XML",
        (false, true) => "; calls become native",
        _ => "",
    };
    format!(
        "{} removed, {added_count} added{}{tools}{calls}",
        format_count(removed_count, "line"),
        if tools.is_empty() { "" } else { "; tools" }
    )
}
