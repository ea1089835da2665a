//! The build errors that some model and inputs cause.

use foldhash::fast::RandomState;
use indexmap::IndexMap;

use super::{
    Analysis, Candidate, Condition, Event, Events, Goal, Object, Occurrence, Operator, OperatorKind, Origin, Term,
    TermId, Type, Witness,
};
use crate::diagnostic::Fix;
use crate::render::ModelFact;
use crate::template::describe_operation_error;
use crate::{Code, Error, Pack, Result};

/// After this many errors, the rest get neither a confirming build nor a suggestion, which cost time per error.
const MAX_DETAILED_ERRORS: usize = 100;
/// How many of the conditions under which a term is evaluated are searched for values that make it fail.
const MAX_PROBED_GOALS: usize = 3;
/// The attempts to make a term fail: any term, and one that needs only keys to exist.
const PROBE_ATTEMPT_COUNTS: [usize; 2] = [14, 3];
const ZERO_DIVISOR_ATTEMPT_COUNT: usize = 60;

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

impl Analysis<'_> {
    /// Returns the errors that the events of the evaluation predict. An exceeded limit ends the search, as its `Err`.
    pub fn list_errors(&self, search: ErrorSearch) -> Result<Vec<BuildError>> {
        let mut groups = IndexMap::<(&Event, bool), Vec<Occurrence>, RandomState>::default();
        let sources = self.programs.iter().enumerate().map(|(index, program)| (index, &program.events, false));
        for (index, events, is_routing) in [(0, &self.routing.events, true)].into_iter().chain(sources) {
            let is_searched = |event: &Event| match event {
                Event::Undefined(_) | Event::Failure(..) => true,
                Event::Fallible(..) => search == ErrorSearch::Exhaustive,
                Event::Volatile(..) | Event::RequiredInput(_) | Event::ToolsEscaped => false,
            };
            for (event, &condition) in events.iter().filter(|(event, _)| is_searched(event)) {
                groups.entry((event, is_routing)).or_default().push((index, condition));
            }
        }
        let (mut errors, mut passed_probes) = (Vec::new(), foldhash::HashSet::default());
        for ((event, is_routing), occurrences) in groups {
            let routed = if is_routing { occurrences.clone() } else { self.select_routed(&occurrences) };
            // The values that cause an error may be ones for which the variant is chosen only by `--variant`.
            let forced = if is_routing || search == ErrorSearch::Unconditional { Vec::new() } else { occurrences };
            for (is_forced, searched) in [(false, routed), (true, forced)].into_iter().filter(|it| !it.1.is_empty()) {
                let create_goal = |&occurrence: &Occurrence| {
                    let mut goal = self.create_goal(occurrence, is_forced || is_routing);
                    goal.target.variant.take_if(|_| is_routing);
                    goal
                };
                // The same operation often stands in many places.
                let probe = match event {
                    Event::Fallible(_, term) => Some((*term, is_forced, searched.clone())),
                    _ => None,
                };
                if probe.as_ref().is_some_and(|probe| passed_probes.contains(probe)) {
                    continue;
                }
                let goals = || self.merge_goals(searched.iter().map(create_goal));
                if let Some((error, witness)) = self.confirm_event(event, goals, errors.len() < MAX_DETAILED_ERRORS)? {
                    let occurrences = if is_routing { Vec::new() } else { searched };
                    errors.push(BuildError { error, occurrences, is_forced, witness });
                    break;
                }
                passed_probes.extend(probe);
            }
        }
        Ok(errors)
    }

    /// Joins the goals that differ only in their route, so that no single variant's `match` limits the search.
    fn merge_goals(&self, goals: impl Iterator<Item = Goal>) -> Vec<Goal> {
        let mut merged = IndexMap::<_, Goal>::new();
        for goal in goals {
            let key = (goal.prompt.clone(), goal.target.variant.clone(), goal.required_inputs.clone());
            let condition = goal.condition;
            merged.entry(key).and_modify(|it| it.condition = self.arena.or(it.condition, condition)).or_insert(goal);
        }
        let mut conditions = foldhash::HashSet::default();
        merged.into_values().filter(|goal| conditions.insert(goal.condition)).take(MAX_PROBED_GOALS).collect()
    }

    /// Returns the errors among `events` without confirming them.
    pub fn list_predicted_errors(&self, events: &Events) -> Vec<Error> {
        events.keys().filter_map(|event| self.make_error(event, true).map(|it| it.0)).collect()
    }

    fn confirm_event(
        &self,
        event: &Event,
        list_goals: impl FnOnce() -> Vec<Goal>,
        is_detailed: bool,
    ) -> Result<Option<(Error, Option<Witness>)>> {
        let predicted = self.make_error(event, is_detailed);
        match &predicted {
            Some((error, _)) if error.code == Code::LimitExceeded => return Err(error.clone()),
            Some((error, true)) if !is_detailed => return Ok(Some((error.clone(), None))),
            _ => {}
        }
        for goal in list_goals() {
            let found = match (event, &predicted) {
                (&Event::Fallible(origin, term), _) => {
                    self.list_probe_goals(term, goal).into_iter().find_map(|goal| self.probe_term(origin, term, &goal))
                }
                (_, Some((predicted, _))) => self.find_witness(&goal, |candidate| {
                    let result = find_build_error(&self.context.pack, &candidate.witness).transpose()?;
                    Some(result.map(|actual| (choose_error(predicted.clone(), actual), candidate.witness.clone())))
                }),
                _ => None,
            };
            if let Some((error, witness)) = found.transpose()? {
                return Ok(Some((error, Some(witness))));
            }
        }
        Ok(predicted.filter(|it| it.1).map(|it| (it.0, None)))
    }

    /// Returns the goals of making `term` fail within `goal`. That of a division starts with a divisor of zero.
    fn list_probe_goals(&self, term: TermId, goal: Goal) -> [Goal; 2] {
        let arena = self.arena;
        let has_zero_divisor = match &*arena.get_term(term) {
            Term::Apply(operator, operands)
                if let ("/" | "//" | "%", &[_, divisor]) = (&*operator.name, &operands[..])
                    && arena.get_type(divisor) == Type::Integer
                    && arena.get_constant(divisor).is_none() =>
            {
                arena.is_number_within(divisor, (0, 0))
            }
            _ => Condition::FALSE,
        };
        let attempt_count = PROBE_ATTEMPT_COUNTS[usize::from(self.needs_only_keys(term))];
        let goal = Goal { probe: Some(term), attempt_count, ..goal };
        let condition = arena.and(goal.condition, has_zero_divisor);
        [Goal { condition, attempt_count: ZERO_DIVISOR_ATTEMPT_COUNT, ..goal.clone() }, goal]
    }

    /// Searches for inputs that make `term` fail. A value of a guessed type counts only if another such value works.
    fn probe_term(&self, origin: Origin, term: TermId, goal: &Goal) -> Option<Result<(Error, Witness)>> {
        let (mut has_succeeded, mut guessed_failure) = (false, None);
        let found = self.find_witness(goal, |Candidate { witness, is_guessed, probe_result }| {
            let predicted = match probe_result {
                Some(Ok(())) => {
                    has_succeeded |= is_guessed;
                    return None;
                }
                Some(Err(error)) => Some(self.make_operation_error(origin, term, error)),
                None => None,
            };
            let result = find_build_error(&self.context.pack, witness).transpose()?;
            let result = result.map(|actual| {
                (predicted.into_iter().fold(actual, |actual, it| choose_error(it, actual)), witness.clone())
            });
            if *is_guessed && result.is_ok() {
                guessed_failure = guessed_failure.take().or(probe_result.is_some().then_some(result));
                return None;
            }
            Some(result)
        });
        found.or(guessed_failure.filter(|_| has_succeeded))
    }

    /// Returns whether `term` only reads and prints keys of inputs and loop items. Generated values have every such key.
    fn needs_only_keys(&self, term: TermId) -> bool {
        let is_reading = |operator: &Operator| {
            matches!(operator.kind, OperatorKind::Attribute | OperatorKind::Print)
                || ["$0 | string", "$0 | default($1)", "$0 | map(attribute=$1)"].contains(&&*operator.pattern)
        };
        match &*self.arena.get_term(term) {
            Term::Apply(operator, operands) => {
                is_reading(operator) && operands.iter().all(|&it| self.needs_only_keys(it))
            }
            Term::Input(..) | Term::Item(..) => true,
            _ => self.arena.get_constant(term).is_some(),
        }
    }

    /// Returns the error of `event`, and whether it is certain without a build.
    fn make_error(&self, event: &Event, is_detailed: bool) -> Option<(Error, bool)> {
        let arena = self.arena;
        match event {
            Event::Failure(origin, error, is_certain) => Some((
                origin.iter().fold(error.clone(), |error, &origin| error.with_span(arena.get_span(origin))),
                *is_certain,
            )),
            Event::Undefined(term) => {
                let Term::Undefined(name, parent, origin) = &*arena.get_term(*term) else { return None };
                let error = Error::new(Code::TemplateError, format!("`{}` is undefined", arena.format_term(*term)));
                let keys = parent.map(|parent| self.list_keys(parent));
                let is_certain = keys.as_ref().map_or_else(
                    || self.context.get_contents().names.get(name).is_none() && !self.is_assigned_anywhere(name),
                    |keys| !keys.is_empty() && keys.iter().all(|key| **key != **name),
                );
                let list_names =
                    || self.context.get_contents().names.list_sorted().into_iter().map(str::to_owned).collect();
                let error =
                    if is_detailed { error.with_suggestion(name, keys.unwrap_or_else(list_names)) } else { error };
                let declaration = (is_certain && parent.is_none()).then(|| Fix::DeclareInput(name.to_string()));
                Some((error.with_fixes(declaration).with_span(arena.get_span(*origin)), is_certain))
            }
            _ => None,
        }
    }

    fn is_assigned_anywhere(&self, name: &str) -> bool {
        self.context.coverage.borrow().assigned_names.contains(name)
    }

    /// Returns the keys that `map` can have, if they are declared.
    fn list_keys(&self, map: TermId) -> Vec<String> {
        let list_fields = |name: &str| {
            self.context
                .find_input(name)
                .into_iter()
                .flat_map(|it| it.1.fields.keys())
                .map(ToString::to_string)
                .collect()
        };
        match &*self.arena.get_term(map) {
            Term::Input(name, _) => list_fields(name),
            Term::Item(list, _) => self.list_keys(*list),
            Term::Apply(operator, operands) if operator.preserves_elements() => self.list_keys(operands[0]),
            Term::Object(Object::Model) => ModelFact::OF_MODEL.map(|(name, _)| name.to_owned()).into(),
            Term::Object(Object::Provider) => ModelFact::OF_PROVIDER.map(|(name, _)| name.to_owned()).into(),
            _ => Vec::new(),
        }
    }

    fn make_operation_error(&self, origin: Origin, term: TermId, error: &minijinja::Error) -> Error {
        let operands = self.arena.get_term(term).list_operands();
        let undefined = operands.into_iter().find(|&operand| self.arena.get_type(operand) == Type::Unknown);
        let error = match undefined.filter(|_| error.kind() == minijinja::ErrorKind::UndefinedError) {
            Some(operand) => {
                Error::new(Code::TemplateError, format!("`{}` is undefined", self.arena.format_term(operand)))
            }
            None => describe_operation_error(error),
        };
        error.with_span(self.arena.get_span(origin))
    }
}

fn find_build_error(pack: &Pack, witness: &Witness) -> Result<Option<Error>> {
    match witness.build_prompt(pack) {
        Err(error) if error.code == Code::LimitExceeded => Err(error),
        result => Ok(result.err()),
    }
}

/// A build stops at its first error, which may be another one. The renderer's wording is used if it is this one.
fn choose_error(predicted: Error, actual: Error) -> Error {
    let is_same = predicted.span.as_ref().zip(actual.span.as_ref()).is_some_and(|(left, right)| {
        let is_same_line = (left.get_path(), left.get_line()) == (right.get_path(), right.get_line());
        is_same_line && (predicted.message == actual.message || left.get_range().start == right.get_range().start)
    });
    if is_same || predicted.span.is_none() { actual } else { predicted }
}
