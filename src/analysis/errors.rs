//! The build errors that some model and inputs cause.

use foldhash::HashSet;
use foldhash::fast::RandomState;
use indexmap::IndexMap;
use indexmap::map::Entry;

use super::{Analysis, Event, Events, Function, Goal, Object, Occurrence, Term, TermId, Witness};
use crate::diagnostic::Fix;
use crate::{Code, Error, Pack, Result};

/// After this many errors, the rest get neither a confirming build nor a suggestion, which cost time per error.
const MAX_DETAILED_ERRORS: usize = 100;
/// How many of the conditions under which a term is evaluated are searched for values that make it fail.
const MAX_PROBED_GOALS: usize = 3;
/// After this many steps of the search, no further operation is probed.
const MAX_SEARCH_STEPS: usize = 5_000_000;

pub(crate) struct BuildError {
    pub error: Error,
    /// Empty for an error in a `match`.
    pub occurrences: Vec<Occurrence>,
    pub is_forced: bool,
    pub witness: Option<Witness>,
}

/// Which errors to search for.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum ErrorSearch {
    /// Those that a branch has whatever the open-ended inputs are.
    Unconditional,
    /// Also those that need particular values of open-ended inputs, or a forced variant.
    Exhaustive,
}

/// The error that an event stands for.
struct Prediction {
    error: Error,
    /// Whether it is reported even if no build shows it.
    is_certain: bool,
}

/// An event of the `match` expressions, or of programs.
#[derive(PartialEq, Eq, Hash)]
struct EventKey<'e> {
    event: &'e Event,
    is_routing: bool,
}

impl Analysis<'_> {
    /// Returns the errors that the events of the evaluation predict. An exceeded limit ends the search, as its `Err`.
    pub fn list_errors(&self, search: ErrorSearch) -> Result<Vec<BuildError>> {
        self.list_errors_where(search, &|_| true)
    }

    /// Like [`Self::list_errors`], for the events that satisfy `is_searched`.
    pub fn list_errors_where(
        &self,
        search: ErrorSearch,
        is_searched: &dyn Fn(&Event) -> bool,
    ) -> Result<Vec<BuildError>> {
        let mut errors = Vec::new();
        let mut probes = HashSet::default();
        let mut first_unprobed = None;
        let step_limit = self.context.search_step_count.get() + MAX_SEARCH_STEPS;
        for (EventKey { event, is_routing }, occurrences) in self.group_events(search, is_searched) {
            if let Event::Fallible(origin, _) = event.unwrap_hint()
                && self.context.search_step_count.get() > step_limit
            {
                first_unprobed.get_or_insert(*origin);
                continue;
            }
            // The values that cause an error may be ones for which the variant is chosen only by `--variant`.
            for is_forced in [false, true] {
                let searched = match (is_forced, is_routing) {
                    (false, false) => self.select_routed(&occurrences),
                    (false, true) => occurrences.clone(),
                    (true, false) if search == ErrorSearch::Exhaustive => occurrences.clone(),
                    (true, _) => continue,
                };
                // Memoized, because templates repeat identical operations.
                let probe = match event.unwrap_hint() {
                    Event::Fallible(_, term) => Some((*term, is_forced, searched.clone())),
                    _ => None,
                };
                if searched.is_empty() || probe.as_ref().is_some_and(|probe| probes.contains(probe)) {
                    continue;
                }
                let list_goals = || self.list_goals(&searched, is_forced, is_routing);
                if let Some((error, witness)) =
                    self.confirm_event(event, list_goals, errors.len() < MAX_DETAILED_ERRORS)?
                {
                    let occurrences = if is_routing { Vec::new() } else { searched };
                    errors.push(BuildError { error, occurrences, is_forced, witness });
                    break;
                }
                probes.extend(probe);
            }
        }
        if let Some(origin) = first_unprobed {
            let message = "the search for failing inputs exceeds its step budget, before this operation and later ones";
            let error = Error::new(Code::NotAnalyzed, message).with_span(self.arena.get_span(origin));
            let error = error.with_help("simplify the expressions that read many inputs, or silence this code");
            errors.push(BuildError { error, occurrences: Vec::new(), is_forced: false, witness: None });
        }
        Ok(errors)
    }

    fn group_events(
        &self,
        search: ErrorSearch,
        is_searched: &dyn Fn(&Event) -> bool,
    ) -> IndexMap<EventKey<'_>, Vec<Occurrence>, RandomState> {
        let mut groups = IndexMap::<EventKey, Vec<Occurrence>, RandomState>::default();
        let of_programs = self.programs.iter().enumerate().map(|(index, program)| (index, &program.events, false));
        for (index, events, is_routing) in [(0, &self.routing.events, true)].into_iter().chain(of_programs) {
            for (event, &condition) in events {
                let is_error = match event.unwrap_hint() {
                    Event::Undefined(_) | Event::Failure { .. } => true,
                    Event::Fallible(..) => search == ErrorSearch::Exhaustive,
                    Event::Volatile(..)
                    | Event::RequiredInput(_)
                    | Event::ToolsFiltered
                    | Event::Unmodeled(..)
                    | Event::Hint(_) => false,
                };
                if is_error && is_searched(event) {
                    groups.entry(EventKey { event, is_routing }).or_default().push((index, condition));
                }
            }
        }
        groups
    }

    /// Joins the goals that differ only in their route, so that no single variant's `match` limits the search.
    fn list_goals(&self, occurrences: &[Occurrence], is_forced: bool, is_routing: bool) -> Vec<Goal> {
        let mut merged = IndexMap::<_, Goal>::new();
        for &occurrence in occurrences {
            let mut goal = self.create_goal(occurrence, is_forced || is_routing);
            if is_routing {
                goal.target.variant = None;
            }
            match merged.entry((goal.prompt.clone(), goal.target.variant.clone(), goal.required_inputs.clone())) {
                Entry::Occupied(mut known) => {
                    known.get_mut().condition = self.arena.or(known.get().condition, goal.condition)
                }
                Entry::Vacant(slot) => _ = slot.insert(goal),
            }
        }
        let mut conditions = HashSet::default();
        merged.into_values().filter(|goal| conditions.insert(goal.condition)).take(MAX_PROBED_GOALS).collect()
    }

    /// Returns the errors among `events` without confirming them.
    pub fn list_predicted_errors(&self, events: &Events) -> Vec<Error> {
        events.keys().filter_map(|event| self.predict_error(event, true)).map(|prediction| prediction.error).collect()
    }

    fn confirm_event(
        &self,
        event: &Event,
        list_goals: impl FnOnce() -> Vec<Goal>,
        is_detailed: bool,
    ) -> Result<Option<(Error, Option<Witness>)>> {
        let is_hint = matches!(event, Event::Hint(_));
        let prediction = self.predict_error(event.unwrap_hint(), is_detailed);
        match &prediction {
            Some(Prediction { error, .. }) if error.code == Code::LimitExceeded && !is_hint => {
                return Err(error.clone());
            }
            Some(Prediction { error, is_certain: true }) if !is_detailed => return Ok(Some((error.clone(), None))),
            _ => {}
        }
        for goal in list_goals() {
            let found = match (event.unwrap_hint(), &prediction) {
                (&Event::Fallible(origin, term), _) => self.probe_term(term, goal, Some(origin).filter(|_| !is_hint)),
                (_, Some(prediction)) => self.find_witness(&goal, |candidate| {
                    let choose = |actual| {
                        if is_hint && !prediction.is_certain {
                            actual
                        } else {
                            choose_error(prediction.error.clone(), actual)
                        }
                    };
                    let actual = find_build_error(&self.context.pack, &candidate.witness).transpose()?;
                    Some(actual.map(|actual| (choose(actual), candidate.witness.clone())))
                }),
                _ => None,
            };
            if let Some((error, witness)) = found.transpose()? {
                return Ok(Some((error, Some(witness))));
            }
        }
        Ok(prediction.filter(|prediction| prediction.is_certain).map(|prediction| (prediction.error, None)))
    }

    fn predict_error(&self, event: &Event, is_detailed: bool) -> Option<Prediction> {
        match event {
            Event::Failure { origin, error, is_certain } => {
                let error = match origin {
                    Some(origin) => error.clone().with_span(self.arena.get_span(*origin)),
                    None => error.clone(),
                };
                Some(Prediction { error, is_certain: *is_certain })
            }
            Event::Undefined(term) => self.predict_undefined_error(*term, is_detailed),
            _ => None,
        }
    }

    fn predict_undefined_error(&self, term: TermId, is_detailed: bool) -> Option<Prediction> {
        let arena = self.arena;
        let names = &self.context.get_contents().names;
        let Term::Undefined(name, parent, origin) = &*arena.get_term(term) else { return None };
        let keys = parent.map(|parent| self.list_keys(parent));
        let is_certain = match &keys {
            Some(keys) => !keys.is_empty() && keys.iter().all(|key| **key != **name),
            None => names.get(name).is_none() && !self.context.coverage.borrow().assigned_names.contains(name),
        };
        let mut error = Error::new(Code::TemplateError, format!("`{}` is undefined", arena.format_term(term)));
        if is_detailed {
            let candidates = keys.unwrap_or_else(|| names.list_sorted().into_iter().map(str::to_owned).collect());
            error = error.with_suggestion(name, candidates);
        }
        let declaration = (is_certain && parent.is_none()).then(|| Fix::DeclareInput(name.to_string()));
        Some(Prediction { error: error.with_fixes(declaration).with_span(arena.get_span(*origin)), is_certain })
    }

    /// Returns the keys that `map` can have, if they are declared.
    fn list_keys(&self, map: TermId) -> Vec<String> {
        match &*self.arena.get_term(map) {
            Term::Input(input) => {
                let fields = self.context.find_input(&input.name).into_iter().flat_map(|input| input.fields.keys());
                fields.map(ToString::to_string).collect()
            }
            Term::Item(list, _) => self.list_keys(*list),
            Term::Apply(operator, operands) if operator.preserves_elements() => self.list_keys(operands[0]),
            Term::Derived(Function::EnabledServers, operands) => self.list_keys(operands[0]),
            Term::Object(Object::Model(model)) => {
                model.list_attribute_names().iter().map(ToString::to_string).collect()
            }
            _ => Vec::new(),
        }
    }
}

/// An exceeded limit is the `Err`.
pub(super) fn find_build_error(pack: &Pack, witness: &Witness) -> Result<Option<Error>> {
    match witness.build_prompt(pack) {
        Err(error) if error.code == Code::LimitExceeded => Err(error),
        result => Ok(result.err()),
    }
}

/// A build stops at its first error, which may be another one. The renderer's wording is used if it is this one.
pub(super) fn choose_error(predicted: Error, actual: Error) -> Error {
    let is_same = predicted.span.as_ref().zip(actual.span.as_ref()).is_some_and(|(left, right)| {
        let is_same_line = left.get_path() == right.get_path() && left.get_line() == right.get_line();
        is_same_line && (predicted.message == actual.message || left.get_range().start == right.get_range().start)
    });
    if is_same || predicted.span.is_none() { actual } else { predicted }
}
