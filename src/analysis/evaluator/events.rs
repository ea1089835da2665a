//! Records events under the path, and turns them into conditions and terms.

use std::collections::BTreeMap;

use super::Evaluator;
use crate::Error;
use crate::analysis::{Condition, Event, Events, Function, Marker, SourcePosition, Term, TermId};

impl Evaluator<'_> {
    /// Runs `evaluate`, and returns its events without recording them.
    pub fn capture_events<T>(&mut self, evaluate: impl FnOnce(&mut Self) -> T) -> (T, Events) {
        let outer = std::mem::take(&mut self.events);
        let result = evaluate(self);
        (result, std::mem::replace(&mut self.events, outer))
    }

    /// Runs `evaluate` on the current path, and records its events only where `condition` is true too. Unlike with
    /// [`Self::run_under`], the result does not depend on `condition`.
    pub fn run_with_events_under<T>(&mut self, condition: Condition, evaluate: impl FnOnce(&mut Self) -> T) -> T {
        let (result, events) = self.capture_events(evaluate);
        self.run_under(condition, |this| this.repeat_events(&events));
        result
    }

    /// Records `events` under the current path.
    pub fn repeat_events(&mut self, events: &Events) {
        for (event, &condition) in events {
            self.record_event_under(condition, event.clone());
        }
    }

    /// Like [`Self::repeat_events`], for events whose loop items must not be confused with those of the current loops.
    pub fn repeat_closed_events(&mut self, events: &Events) {
        let arena = self.arena;
        for (event, &condition) in events {
            match event.get_failing_term() {
                Some(term) if arena.get_loop_depth(condition) > 0 || arena.get_properties(term).loop_depth > 0 => {
                    let fails = self.get_failure_condition([(event, &condition)]);
                    self.record_event_under(fails, Event::Fallible(self.get_origin(0), TermId::INVALID));
                    self.record_event_under(condition, event.clone().into_hint());
                }
                None if matches!(event, Event::Volatile(..)) => {
                    self.record_event_under(self.quantify_items(condition), event.clone())
                }
                _ => self.record_event_under(condition, event.clone()),
            }
        }
    }

    /// Records `events`, each failure among them as a hint.
    pub fn record_hints(&mut self, events: Events) {
        for (event, condition) in events {
            self.record_event_under(condition, event.into_hint());
        }
    }

    pub fn record_event(&mut self, event: Event) {
        self.record_event_under(Condition::TRUE, event);
    }

    pub fn record_event_under(&mut self, condition: Condition, event: Event) {
        let condition = self.arena.and(self.path, condition);
        if !condition.is_false() {
            let known = self.events.entry(event).or_insert(Condition::FALSE);
            *known = self.arena.or(*known, condition);
        }
    }

    /// Records an error that every build on the current path has.
    pub fn record_error(&mut self, origin: Option<SourcePosition>, error: Error) -> TermId {
        self.record_event(Event::Failure { origin, error, is_certain: true });
        TermId::INVALID
    }

    /// Returns the condition that `condition` is true for some elements of the loops that it depends on.
    pub fn quantify_items(&self, condition: Condition) -> Condition {
        let arena = self.arena;
        if arena.get_loop_depth(condition) == 0 {
            return condition;
        }
        let exists = arena.test_truth(arena.intern_derived(Function::Exists, [arena.intern_boolean(condition)]));
        // The weaker condition is what a reader and the search for a witness can use.
        arena.and(arena.eliminate_loop_variables(condition, 1), exists)
    }

    /// Returns the condition under which one of `events` fails. They must not come from inside a loop that is still open.
    pub fn get_failure_condition<'e>(&self, events: impl IntoIterator<Item = (&'e Event, &'e Condition)>) -> Condition {
        let arena = self.arena;
        let mut failures = Vec::new();
        for (event, &condition) in events {
            let fails = match event.get_failing_term() {
                None => continue,
                Some(TermId::INVALID) => Condition::TRUE,
                Some(term) => arena.test_truth(arena.intern_derived(Function::Fails, [term])),
            };
            failures.push(self.quantify_items(arena.and(condition, fails)));
        }
        arena.or_all(failures)
    }

    /// Returns a term that is equal for two sets of events only if they have the same failures and volatile reads.
    pub fn summarize_events(&self, events: &Events) -> TermId {
        let arena = self.arena;
        let mut conditions = BTreeMap::<TermId, Condition>::new();
        for (event, &condition) in events {
            let key = match event {
                Event::Volatile(..) => Some(arena.intern_marker(Marker::Volatile, [])),
                _ => event.get_failing_term(),
            };
            if let Some(key) = key {
                let known = conditions.entry(key).or_insert(Condition::FALSE);
                *known = arena.or(*known, condition);
            }
        }
        arena.intern_term(Term::List(conditions.into_iter().map(|(key, condition)| (condition, key)).collect()))
    }
}
