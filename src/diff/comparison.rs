//! Compares the analyses of two packs.

use std::rc::Rc;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use super::alignment::align_segments;
use super::settings::{Setting, compare_settings};
use crate::analysis::{Analysis, AnalysisArena, Condition, Event, Marker, Program, Segment, Subject, TermId};

/// A segment that one side has and the other lacks, under the segment's condition.
#[derive(Clone)]
pub(super) struct Effect {
    /// The index of the program in the new analysis.
    pub program: usize,
    pub is_added: bool,
    pub segment: Segment,
    pub subject: Subject,
}

/// Models that move from one variant to another. `None` stands for a tie, which is an error.
#[derive(Clone)]
pub(super) struct Rerouting {
    pub variants: [Option<Arc<str>>; 2],
    pub condition: Condition,
}

/// Every difference between two compiled packs.
#[derive(Default)]
pub(super) struct Comparison {
    pub effects: Vec<Effect>,
    pub reroutings: Vec<Rerouting>,
    pub settings: Vec<Setting>,
}

/// Identifies a difference whatever its condition.
#[derive(PartialEq, Eq, Hash)]
pub(super) enum DifferenceKey {
    Segment(bool, TermId),
    Routing,
    Setting(String),
}

/// The subject of operations that fail on one side only.
pub(super) const ERRORS: Subject = Subject::Setting("build errors");

impl Comparison {
    pub fn new(old: Option<&Analysis>, new: &Analysis) -> Self {
        let get_key = |program: &Rc<Program>| (program.prompt.clone(), program.variant_id.clone());
        let old_programs: HashMap<_, _> =
            old.iter().flat_map(|old| &old.programs).map(|it| (get_key(it), it)).collect();
        let old_variants = HashSet::from_iter(old_programs.keys().map(|key| &key.1));
        let mut comparison = Self::default();
        for (index, program) in new.programs.iter().enumerate() {
            // A new variant is a rerouting or a setting, and not a prompt that is all new.
            let old_program = old_programs.get(&get_key(program)).copied();
            let is_reused = old_program.is_some_and(|old| Rc::ptr_eq(old, program));
            if !is_reused && (old.is_none() || old_variants.contains(&program.variant_id)) {
                comparison.compare_programs(new.arena, old_program.map(Rc::as_ref), program, index);
            }
        }
        if let Some(old) = old {
            comparison.compare_routes(old, new);
            comparison.settings = compare_settings(old, new, &comparison.reroutings);
            let failures = [old, new].map(|side| list_failures(new.arena, side.routing.events.iter()));
            comparison.compare_failures(new.arena, failures, 0);
        }
        comparison
    }

    pub fn is_empty(&self) -> bool {
        self.effects.is_empty() && self.reroutings.is_empty() && self.settings.is_empty()
    }

    /// Lists the differences, except for whitespace and markers that follow from others.
    pub fn list_keys<'s>(&'s self, arena: &'s AnalysisArena) -> impl Iterator<Item = DifferenceKey> + 's {
        let effects =
            self.effects.iter().filter(|effect| !effect.is_incidental(arena) || effect.segment.term == TermId::INVALID);
        let effects = effects.map(|effect| DifferenceKey::Segment(effect.is_added, effect.segment.term));
        let settings = self.settings.iter().map(|setting| DifferenceKey::Setting(setting.subject.clone()));
        effects.chain(self.reroutings.iter().map(|_| DifferenceKey::Routing)).chain(settings)
    }

    fn compare_programs(&mut self, arena: &AnalysisArena, old: Option<&Program>, new: &Program, program: usize) {
        let [removed, added] = align_segments(arena, old.map_or(&[], |old| &old.segments), &new.segments);
        let make_effect = |side: &Program, is_added, segment| Effect {
            program,
            is_added,
            subject: side.get_subject(&segment).clone(),
            segment,
        };
        if let Some(old) = old {
            self.effects.extend(removed.into_iter().map(|segment| make_effect(old, false, segment)));
            self.compare_failures(arena, [old, new].map(|side| list_failures(arena, side.events.iter())), program);
        }
        self.effects.extend(added.into_iter().map(|segment| make_effect(new, true, segment)));
    }

    /// An operation that can fail must be evaluated under the same condition on both sides, even if nothing prints it.
    fn compare_failures(&mut self, arena: &AnalysisArena, failures: [Failures; 2], program: usize) {
        for side in [0, 1] {
            for (term, segment) in &failures[side] {
                let condition = arena.and_not(
                    segment.condition,
                    failures[1 - side].get(term).map_or(Condition::FALSE, |it| it.condition),
                );
                if !condition.is_false() {
                    self.effects.push(Effect {
                        program,
                        is_added: side == 1,
                        segment: Segment { condition, ..*segment },
                        subject: ERRORS,
                    });
                }
            }
        }
    }

    fn compare_routes(&mut self, old: &Analysis, new: &Analysis) {
        let arena = new.arena;
        let [mut before, mut after] = [old, new].map(|side| {
            let ids = side.context.get_contents().variants.get_all().iter().map(|header| Some(header.id.clone()));
            let tie = arena.or_all(side.routing.ties.iter().map(|tie| tie.condition));
            indexmap::IndexMap::<_, _>::from_iter(ids.zip(side.routing.routes.iter().copied()).chain([(None, tie)]))
        });
        for (id, route) in &mut before {
            if let Some(other) = after.get_mut(id) {
                (*route, *other) = (arena.and_not(*route, *other), arena.and_not(*other, *route));
            }
        }
        after.retain(|_, route| !route.is_false());
        for (from, &lost) in before.iter().filter(|it| !it.1.is_false()) {
            let moves = after.iter().map(|(to, &gained)| Rerouting {
                variants: [from.clone(), to.clone()],
                condition: arena.and(lost, gained),
            });
            self.reroutings.extend(moves.filter(|it| !it.condition.is_false()));
        }
    }
}

impl Effect {
    /// Returns whether the effect usually follows from another: whitespace, a separator, a breakpoint or an error.
    pub fn is_incidental(&self, arena: &AnalysisArena) -> bool {
        let term = self.segment.term;
        matches!(self.subject, Subject::Separator | Subject::Placeholders)
            || self.subject == ERRORS
            || arena.is_literal(term) && !arena.is_visible_literal(term)
            || matches!(
                arena.get_marker(term),
                Some(Marker::TrimStart | Marker::TrimEnd | Marker::Separator | Marker::Volatile)
            )
    }
}

/// By term: where it is evaluated. Certain errors share the invalid term.
type Failures = indexmap::IndexMap<TermId, Segment>;

fn list_failures<'e>(arena: &AnalysisArena, events: impl Iterator<Item = (&'e Event, &'e Condition)>) -> Failures {
    let mut failures = Failures::new();
    for (event, &condition) in events {
        let (origin, term) = match *event {
            Event::Fallible(origin, term) => (Some(origin), term),
            Event::Undefined(_) | Event::Failure(..) => (None, TermId::INVALID),
            Event::Volatile(..) | Event::RequiredInput(_) | Event::ToolsEscaped => continue,
        };
        let segment = failures.entry(term).or_insert(Segment { origin, ..Segment::new(condition, term) });
        segment.condition = arena.or(segment.condition, condition);
    }
    failures
}
