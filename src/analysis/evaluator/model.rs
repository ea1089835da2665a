//! `model` and `provider`, as conditions on the model's line, version, name and provider.

use super::Evaluator;
use crate::analysis::{Condition, ModelField, Operator, SourcePosition, Term, TermId};
use crate::render::ModelFact;
use crate::{Api, Provider};

impl Evaluator<'_> {
    pub(crate) fn get_model_fact(&mut self, fact: ModelFact, origin: SourcePosition) -> TermId {
        if let Some(&value) = self.context.model_facts.borrow().get(&fact) {
            return value;
        }
        let value = self.run_on_path(Condition::TRUE, |this| this.compute_model_fact(fact, origin));
        self.add_condition_names(fact, value);
        self.context.model_facts.borrow_mut().insert(fact, value);
        value
    }

    fn compute_model_fact(&mut self, fact: ModelFact, origin: SourcePosition) -> TermId {
        let arena = self.arena;
        let get_field = |field| arena.intern_term(Term::Model(field));
        let select_providers = |predicate: fn(&Provider) -> bool| {
            let is_selected =
                |id: &str| self.pack.models.list_providers().any(|provider| *provider.id == *id && predicate(provider));
            arena.select_models(ModelField::Provider, is_selected)
        };
        match fact {
            ModelFact::Id => get_field(ModelField::Id),
            ModelFact::Name => get_field(ModelField::Name),
            ModelFact::Version => get_field(ModelField::Version),
            ModelFact::AtLeast(version) => arena.intern_boolean(arena.test_minimum_version(Some(version))),
            ModelFact::Line => arena.intern_choice(arena.list_finite_values(get_field(ModelField::Line))),
            ModelFact::Family => self.compute_family(),
            ModelFact::Provider => arena.intern_choice(arena.list_finite_values(get_field(ModelField::Provider))),
            ModelFact::Api => self.compute_api(origin),
            ModelFact::NativeTools => {
                let has_function_calling = arena.test_truth(get_field(ModelField::FunctionCalling));
                arena
                    .intern_boolean(arena.and(select_providers(|provider| provider.native_tools), has_function_calling))
            }
            ModelFact::Local => arena.intern_boolean(select_providers(|provider| provider.local)),
            ModelFact::Gateway => arena.intern_boolean(select_providers(|provider| provider.gateway)),
        }
    }

    /// Lets a description use `fact` for the conditions that it is computed from.
    fn add_condition_names(&self, fact: ModelFact, value: TermId) {
        let named_conditions = &mut self.context.coverage.borrow_mut().named_conditions;
        match (&*self.arena.get_term(value), fact) {
            (_, ModelFact::AtLeast(_)) => {}
            (Term::Boolean(condition), _) => _ = named_conditions.insert(fact.format_path(), *condition),
            (Term::Choice(entries), ModelFact::Family | ModelFact::Api) => {
                for &(condition, value) in entries {
                    let value = self.arena.get_literal(value).unwrap_or_default();
                    named_conditions.insert(format!("{} = {value}", fact.format_path()), condition);
                }
            }
            _ => {}
        }
    }

    /// Evaluates `model.at_least(version)`.
    pub(super) fn compare_version(&mut self, version: TermId, origin: SourcePosition) -> TermId {
        let version = self.require_defined(version, origin);
        match self.arena.get_constant(version).map(|version| ModelFact::from_minimum_version(&version)) {
            Some(Ok(fact)) => self.get_model_fact(fact, origin),
            Some(Err(error)) => self.record_error(Some(origin), error),
            None if version == TermId::INVALID => version,
            None => self.make_opaque(origin, "`at_least` of a computed version"),
        }
    }

    fn compute_family(&self) -> TermId {
        let arena = self.arena;
        let lines = self.pack.models.get_lines();
        let mut alternatives = Vec::new();
        for line in lines {
            alternatives.push((
                arena.select_models(ModelField::Line, |name| *line.name == *name),
                arena.intern_literal(&line.family),
            ));
        }
        let is_unknown = arena.select_models(ModelField::Line, |name| lines.iter().all(|line| *line.name != *name));
        let vendor_families = arena.list_finite_values(arena.intern_term(Term::Model(ModelField::VendorFamily)));
        alternatives.push((is_unknown, arena.intern_choice(vendor_families)));
        arena.intern_choice(alternatives)
    }

    fn compute_api(&mut self, origin: SourcePosition) -> TermId {
        let arena = self.arena;
        let name = arena.intern_term(Term::Model(ModelField::Name));
        let mut alternatives = Vec::new();
        for (provider, exceptions) in self.pack.models.list_exceptions() {
            let mut remaining = arena.select_models(ModelField::Provider, |id| *provider.id == *id);
            for exception in exceptions {
                let has_line = arena.select_models(ModelField::Line, |line| {
                    exception.line.as_deref().is_none_or(|expected| expected == line)
                });
                let has_name = exception.name.as_ref().map_or(Condition::TRUE, |part| {
                    let result =
                        self.apply_operator(&Operator::Contains, vec![arena.intern_literal(part), name], origin);
                    self.get_truth(result, origin)
                });
                let matched =
                    arena.and_all([remaining, has_line, has_name, arena.test_minimum_version(exception.since)]);
                alternatives.push((matched, self.get_selectable_api(exception.api)));
                remaining = arena.and_not(remaining, matched);
            }
            alternatives.push((remaining, self.get_selectable_api(provider.api)));
        }
        arena.intern_choice(alternatives)
    }

    /// Returns the APIs that an id can select where the table has `api`.
    fn get_selectable_api(&self, api: Api) -> TermId {
        let arena = self.arena;
        let intern_api = |api: Api| arena.intern_literal(&api.to_string());
        if !matches!(api, Api::OpenaiChat | Api::OpenaiResponses) {
            return intern_api(api);
        }
        let uses_responses = arena.test_truth(arena.intern_term(Term::Model(ModelField::UsesResponses)));
        arena.intern_choice([
            (uses_responses, intern_api(Api::OpenaiResponses)),
            (arena.not(uses_responses), intern_api(Api::OpenaiChat)),
        ])
    }
}
