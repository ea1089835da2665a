//! Compares the analyses of two packs.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use indexmap::IndexMap;

use super::alignment::{align_segments, list_exclusive_segments, trim_common_segments};
use super::budget::count_nodes;
use super::settings::{Setting, compare_settings};
use super::sides::{Side, Sides};
use crate::analysis::{
    Analysis, AnalysisArena, Block, Condition, Event, Events, Limitation, Marker, Occurrence, Program, Segment,
    Subject, TermId,
};

/// The segments and the steps of the decision diagram that one comparison spends on programs that differ. After that,
/// only programs with at most `MAX_SHORT_EDIT` differing segments are compared.
const MAX_ALIGNMENT_COST: usize = 2_000_000;
const MAX_SHORT_EDIT: usize = 16;
/// A condition of this size is too large to solve or to read, for each of many effects.
const MAX_CONDITION_NODES: usize = 500;
/// The cost of aligning and reporting one segment, in steps.
const SEGMENT_COST: usize = 2;

/// The subject of operations that fail on one side only.
pub(super) const ERRORS: Subject = Subject::Setting("build errors");

/// A segment that one side has and the other lacks, under the segment's condition.
#[derive(Clone)]
pub(super) struct Effect {
    /// The index of the program in the new analysis.
    pub program: usize,
    /// The side that has the segment.
    pub side: Side,
    pub segment: Segment,
    pub subject: Subject,
    /// Set if the segment is the fingerprint of an opaque template.
    pub limitation: Option<Limitation>,
}

/// Models that move from one variant to another. `None` stands for a tie, which is an error.
pub(super) struct Rerouting {
    pub variants: Sides<Option<Arc<str>>>,
    pub condition: Condition,
}

/// Every difference between two compiled packs.
#[derive(Default)]
pub(super) struct Comparison {
    pub effects: Vec<Effect>,
    /// The programs that may differ beyond what their `effects` say.
    pub unaligned: Vec<Occurrence>,
    pub reroutings: Vec<Rerouting>,
    pub settings: Vec<Setting>,
    pub alignment_cost: usize,
}

/// Identifies a difference whatever its condition.
#[derive(PartialEq, Eq, Hash)]
pub(super) enum DifferenceKey {
    Segment(Side, TermId),
    Routing,
    Setting(String),
}

impl Comparison {
    pub fn new(old: Option<&Analysis>, new: &Analysis) -> Self {
        let mut old_programs = HashMap::default();
        let mut old_variants = HashSet::default();
        for program in old.iter().flat_map(|old| &old.programs) {
            old_programs.insert((&program.prompt, &program.variant_id), &**program);
            old_variants.insert(&program.variant_id);
        }
        let mut comparison = Self::default();
        for (index, program) in new.programs.iter().enumerate() {
            // A new variant is a rerouting or a setting, and not a prompt that is all new.
            if old.is_none() || old_variants.contains(&program.variant_id) {
                let old_program = old_programs.get(&(&program.prompt, &program.variant_id)).copied();
                comparison.compare_programs(new.arena, Sides { old: old_program, new: Some(program) }, index);
            }
        }
        if let Some(old) = old {
            let analyses = Sides { old, new };
            comparison.reroutings = compare_routes(analyses);
            comparison.settings = compare_settings(analyses, &comparison.reroutings);
            for effect in compare_failures(new.arena, analyses.map(|side| &side.routing.events), 0) {
                // A `match` is evaluated only without `--variant`, so the witness needs a program that is routed to.
                let is_routed = |&index: &usize| new.arena.intersects(new.get_route(index), effect.segment.condition);
                let program = (0..new.programs.len()).find(is_routed).unwrap_or(0);
                comparison.effects.push(Effect { program, ..effect });
            }
        }
        comparison
    }

    pub fn is_empty(&self) -> bool {
        let Self { effects, unaligned, reroutings, settings, alignment_cost: _ } = self;
        effects.is_empty() && unaligned.is_empty() && reroutings.is_empty() && settings.is_empty()
    }

    /// Returns the differences, except for whitespace and markers that follow from others.
    pub fn collect_keys(&self, arena: &AnalysisArena) -> HashSet<DifferenceKey> {
        let mut keys = HashSet::default();
        for effect in &self.effects {
            if !effect.is_incidental(arena) || effect.segment.term == TermId::INVALID {
                keys.insert(DifferenceKey::Segment(effect.side, effect.segment.term));
            }
        }

        keys.extend(self.reroutings.iter().map(|_| DifferenceKey::Routing));
        keys.extend(self.settings.iter().map(|setting| DifferenceKey::Setting(setting.subject.clone())));
        keys
    }

    fn compare_programs(&mut self, arena: &AnalysisArena, programs: Sides<Option<&Program>>, index: usize) {
        let segments =
            trim_common_segments(programs.map(|program| program.map_or(&[][..], |program| &program.segments)));
        let edited = self.compare_segments(arena, segments, index);
        let list_effects = |side: Side| {
            programs
                .get(side)
                .iter()
                .flat_map(|program| {
                    edited.get(side).iter().map(move |&segment| Effect {
                        program: index,
                        side,
                        segment,
                        subject: program.get_subject(&segment).clone(),
                        limitation: None,
                    })
                })
                .collect::<Vec<_>>()
        };
        self.effects.extend(list_effects(Side::Old));
        if let Some(programs) = programs.transpose() {
            self.effects.extend(compare_failures(arena, programs.map(|program| &program.events), index));
        }
        self.effects.extend(list_effects(Side::New));
    }

    /// Returns the removed and the added `segments`. If they do not cover the difference, `index` is unaligned.
    fn compare_segments(
        &mut self,
        arena: &AnalysisArena,
        segments: Sides<&[Segment]>,
        index: usize,
    ) -> Sides<Vec<Segment>> {
        let mut edited = Sides::<Vec<Segment>>::default();
        if segments.is_equal() {
            return edited;
        }
        let segment_count = segments.old.len() + segments.new.len();
        if self.alignment_cost > MAX_ALIGNMENT_COST && segment_count > MAX_SHORT_EDIT {
            self.unaligned.push((index, Condition::TRUE));
            return edited;
        }
        let initial_step_count = arena.get_step_count();
        let mismatch = arena.get_mismatch(segments.old, segments.new);
        if mismatch.is_false() {
            return edited;
        }
        let is_small = |condition| count_nodes(arena, condition, MAX_CONDITION_NODES) < MAX_CONDITION_NODES;
        let mut is_tractable = is_small(mismatch);
        if is_tractable {
            edited = align_segments(arena, segments, mismatch);
            let conditions = HashSet::from_iter(edited.iter().flatten().map(|segment| segment.condition));
            is_tractable = conditions.into_iter().all(is_small);
        }
        if !is_tractable {
            edited = list_exclusive_segments(arena, segments);
        }
        self.alignment_cost += SEGMENT_COST * segment_count + arena.get_step_count() - initial_step_count;
        if !is_tractable || edited.iter().all(Vec::is_empty) {
            self.unaligned.push((index, Condition::TRUE));
        }
        edited
    }
}

impl Effect {
    /// Returns whether the effect usually follows from another: whitespace, a separator, a breakpoint or an error.
    pub fn is_incidental(&self, arena: &AnalysisArena) -> bool {
        let term = self.segment.term;
        if matches!(self.subject, Subject::Separator | Subject::Placeholders) || self.subject == ERRORS {
            return true;
        }
        match arena.get_marker(term) {
            Some(
                Marker::TrimStart
                | Marker::TrimEnd
                | Marker::Separator
                | Marker::ChunkStart
                | Marker::Volatile
                | Marker::End(_),
            ) => true,
            Some(Marker::Start(_) | Marker::Field(_)) => false,
            None => arena.is_literal(term) && !arena.is_visible_literal(term),
        }
    }

    /// Returns whether the effect starts a block, whose segments make a difference only together.
    pub fn is_structural(&self, arena: &AnalysisArena) -> bool {
        matches!(
            arena.get_marker(self.segment.term),
            Some(Marker::Start(Block::Loop | Block::Opaque | Block::Droppable))
        )
    }
}

/// A term that can fail must be evaluated under the same condition on both sides, even if nothing prints it.
fn compare_failures(arena: &AnalysisArena, events: Sides<&Events>, program: usize) -> Vec<Effect> {
    let mut effects = Vec::new();
    if events.old.iter().eq(events.new) {
        return effects;
    }
    let failures = events.map(|events| list_failures(arena, events));
    for side in Side::BOTH {
        let mut limitations = HashMap::default();
        for event in events.get(side).keys() {
            if let Event::Unmodeled(origin, limitation) = event {
                limitations.insert(*origin, limitation);
            }
        }
        for (term, segment) in failures.get(side) {
            let opposite =
                failures.get(side.get_opposite()).get(term).map_or(Condition::FALSE, |other| other.condition);
            let condition = arena.and_not(segment.condition, opposite);
            if !condition.is_false() {
                let limitation = segment.origin.and_then(|origin| limitations.get(&origin).copied()).cloned();
                effects.push(Effect {
                    program,
                    side,
                    segment: Segment { condition, ..*segment },
                    subject: ERRORS,
                    limitation,
                });
            }
        }
    }
    effects
}

/// Returns where each term that can fail is evaluated. Certain errors share the invalid term.
fn list_failures(arena: &AnalysisArena, events: &Events) -> IndexMap<TermId, Segment> {
    let mut failures = IndexMap::new();
    for (event, &condition) in events {
        let Some(term) = event.get_failing_term() else { continue };
        let origin = if let Event::Fallible(origin, _) = event { Some(*origin) } else { None };
        let segment = failures.entry(term).or_insert(Segment { origin, ..Segment::new(condition, term) });
        segment.condition = arena.or(segment.condition, condition);
    }
    failures
}

fn compare_routes(analyses: Sides<&Analysis>) -> Vec<Rerouting> {
    let arena = analyses.new.arena;
    let routes = analyses.map(|side| {
        let ids = side.context.get_contents().variants.get_all().iter().map(|header| Some(header.id.clone()));
        let tie = arena.or_all(side.routing.ties.iter().map(|tie| tie.condition));
        IndexMap::<_, _>::from_iter(ids.zip(side.routing.routes.iter().copied()).chain([(None, tie)]))
    });
    // The part of each route that the same variant lacks on the other side.
    let exclusive = Sides::from_fn(|side| {
        let mut exclusive = Vec::new();
        for (id, &route) in routes.get(side) {
            let opposite = routes.get(side.get_opposite()).get(id).copied().unwrap_or(Condition::FALSE);
            let condition = arena.and_not(route, opposite);
            if !condition.is_false() {
                exclusive.push((id, condition));
            }
        }
        exclusive
    });
    let mut reroutings = Vec::new();
    for &(from, lost) in &exclusive.old {
        for &(to, gained) in &exclusive.new {
            let condition = arena.and(lost, gained);
            if !condition.is_false() {
                reroutings.push(Rerouting { variants: Sides { old: from.clone(), new: to.clone() }, condition });
            }
        }
    }
    reroutings
}
