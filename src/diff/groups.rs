//! Groups the effects that one witness shows together.

use foldhash::HashSet;
use indexmap::{IndexMap, IndexSet};

use super::comparison::Effect;
use super::sides::Side;
use crate::analysis::{Analysis, AnalysisArena, Condition, Function, Occurrence, Subject, TermId};

/// Effects with the same terms, in any programs and subjects.
#[derive(Default)]
pub(super) struct EffectGroup {
    pub subjects: IndexSet<Subject>,
    /// Each occurrence with the index of its subject.
    pub occurrences: Vec<(Occurrence, usize)>,
    pub terms: Vec<TermId>,
}

type GroupTable = IndexMap<Vec<(Side, TermId)>, EffectGroup>;

/// Groups effects by program, subject and condition, and then merges the groups that have the same terms. Incidental
/// effects come last, and only where no other effect explains them.
pub(super) fn group_effects(analysis: &Analysis, effects: &[Effect]) -> Vec<EffectGroup> {
    let arena = analysis.arena;
    let mut major_groups = GroupTable::new();
    let mut incidental_groups = GroupTable::new();
    for effects in effects.chunk_by(|left, right| left.program == right.program) {
        let (incidental, mut major): (Vec<&Effect>, Vec<&Effect>) =
            effects.iter().partition(|effect| effect.is_incidental(arena));
        let explained = arena.or_all(major.iter().map(|effect| effect.segment.condition));
        // The XML definition of a tool repeats the tool's own change.
        if major.iter().any(|effect| matches!(effect.subject, Subject::Tool(_))) {
            major.retain(|effect| arena.get_function(effect.segment.term) != Some(Function::ToolDefinition));
        }
        // The start of a block belongs with the text around it.
        let whole_subjects =
            HashSet::from_iter(major.iter().filter(|effect| effect.is_structural(arena)).map(|effect| &effect.subject));
        let mut major_parts = IndexMap::<(&Subject, Option<Condition>), Vec<&Effect>>::new();
        for &effect in &major {
            let condition = (!whole_subjects.contains(&effect.subject)).then_some(effect.segment.condition);
            major_parts.entry((&effect.subject, condition)).or_default().push(effect);
        }
        for part in major_parts.values() {
            add_occurrence(arena, &mut major_groups, part, Condition::FALSE);
        }
        let unexplained = arena.and_not(analysis.get_route(effects[0].program), explained);
        let mut incidental_parts = IndexMap::<&Subject, Vec<&Effect>>::new();
        for effect in incidental {
            if major.is_empty() || arena.intersects(effect.segment.condition, unexplained) {
                incidental_parts.entry(&effect.subject).or_default().push(effect);
            }
        }
        for part in incidental_parts.values() {
            add_occurrence(arena, &mut incidental_groups, part, explained);
        }
    }
    major_groups.into_values().chain(incidental_groups.into_values()).collect()
}

/// Adds `effects`, which have the same program and subject, where `excluded` is false.
fn add_occurrence(arena: &AnalysisArena, groups: &mut GroupTable, effects: &[&Effect], excluded: Condition) {
    let key = effects.iter().map(|effect| (effect.side, effect.segment.term)).collect();
    let group = groups.entry(key).or_insert_with(|| EffectGroup {
        terms: effects.iter().map(|effect| effect.segment.term).collect(),
        ..EffectGroup::default()
    });
    let condition = arena.and_not(arena.or_all(effects.iter().map(|effect| effect.segment.condition)), excluded);
    let (subject_index, _) = group.subjects.insert_full(effects[0].subject.clone());
    group.occurrences.push(((effects[0].program, condition), subject_index));
}
