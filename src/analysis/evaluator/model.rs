//! `model` and `provider`, as conditions on the model's line, version, name and provider.

use super::Evaluator;
use crate::analysis::{Condition, Encoding, ModelField, Operator, OperatorKind, Origin, Term, TermId};
use crate::{Code, Error, Provider};

impl Evaluator<'_> {
    /// Returns `provider.NAME` if `is_provider`, else `model.NAME`; `None` if there is no such attribute.
    pub(crate) fn get_model_attribute(&mut self, is_provider: bool, name: &str, origin: Origin) -> Option<TermId> {
        let (arena, key) = (self.arena, (is_provider, name.into()));
        if let Some(&value) = self.context.model_attributes.borrow().get(&key) {
            return Some(value);
        }
        let get_field = |field| arena.intern_term(Term::Model(field));
        let select_providers = |predicate: fn(&Provider) -> bool| {
            let is_selected = |id: &str| self.pack.models.list_providers().any(|it| *it.id == *id && predicate(it));
            arena.select_models(ModelField::Provider, is_selected)
        };
        let value = match (is_provider, name) {
            (false, "id") => get_field(ModelField::Id),
            (false, "name") => get_field(ModelField::Name),
            (false, "version") => get_field(ModelField::Version),
            (false, "line") => arena.intern_choice(arena.list_finite_values(get_field(ModelField::Line))),
            (false, "family") => self.compute_family(),
            (true, "id") => arena.intern_choice(arena.list_finite_values(get_field(ModelField::Provider))),
            (true, "api") => {
                let outer = std::mem::replace(&mut self.path, Condition::TRUE);
                let api = self.compute_api(origin);
                self.path = outer;
                api
            }
            (true, "native_tools") => {
                let has_function_calling =
                    arena.is_encoded_within(get_field(ModelField::FunctionCalling), Encoding::Truth, (1, 1));
                arena
                    .intern_boolean(arena.and(select_providers(|provider| provider.native_tools), has_function_calling))
            }
            (true, "local") => arena.intern_boolean(select_providers(|provider| provider.local)),
            (true, "gateway") => arena.intern_boolean(select_providers(|provider| provider.gateway)),
            _ => return None,
        };
        let path = format!("{}.{name}", if is_provider { "provider" } else { "model" });
        let named_conditions = &mut self.context.coverage.borrow_mut().named_conditions;
        match &*arena.get_term(value) {
            Term::Boolean(condition) => _ = named_conditions.insert(path, *condition),
            Term::Choice(entries) if name == "family" || name == "api" => {
                let format_name = |value| format!("{path} = {}", arena.get_literal(value).unwrap_or_default());
                named_conditions.extend(entries.iter().map(|&(condition, value)| (format_name(value), condition)));
            }
            _ => {}
        }
        self.context.model_attributes.borrow_mut().insert(key, value);
        Some(value)
    }

    /// Evaluates `model.at_least(version)`.
    pub(super) fn compare_version(&mut self, version: TermId, origin: Origin) -> TermId {
        let version = self.require_defined(version, origin);
        match self.arena.get_constant(version).map(|value| value.to_string().parse()) {
            Some(Ok(version)) => self.arena.intern_boolean(self.arena.is_version_at_least(Some(version))),
            Some(Err(message)) => self.record_error(Some(origin), Error::new(Code::TemplateError, message)),
            None if version == TermId::INVALID => version,
            None => self.make_opaque(),
        }
    }

    fn compute_family(&self) -> TermId {
        let (arena, lines) = (self.arena, self.pack.models.get_lines());
        let is_unknown = arena.select_models(ModelField::Line, |name| lines.iter().all(|line| *line.name != *name));
        let known = lines.iter().map(|line| {
            (arena.select_models(ModelField::Line, |name| *line.name == *name), arena.intern_literal(&line.family))
        });
        let vendor_families = arena.list_finite_values(arena.intern_term(Term::Model(ModelField::VendorFamily)));
        arena.intern_choice(known.chain([(is_unknown, arena.intern_choice(vendor_families))]))
    }

    fn compute_api(&mut self, origin: Origin) -> TermId {
        let (arena, mut alternatives) = (self.arena, Vec::new());
        let (contains, name) =
            (Operator::new(OperatorKind::Contains, "in", "$0 in $1"), arena.intern_term(Term::Model(ModelField::Name)));
        for (provider, exceptions) in self.pack.models.list_exceptions() {
            let mut remaining = arena.select_models(ModelField::Provider, |id| *provider.id == *id);
            for exception in exceptions {
                let has_line =
                    arena.select_models(ModelField::Line, |line| exception.line.as_deref().is_none_or(|it| it == line));
                let has_name = exception.name.as_ref().map_or(Condition::TRUE, |part| {
                    let result = self.apply_operator(&contains, vec![arena.intern_literal(part), name], origin);
                    self.get_truth(result, origin)
                });
                let matched =
                    arena.and_all([remaining, has_line, has_name, arena.is_version_at_least(exception.since)]);
                alternatives.push((matched, arena.intern_literal(&exception.api.to_string())));
                remaining = arena.and_not(remaining, matched);
            }
            alternatives.push((remaining, arena.intern_literal(&provider.api.to_string())));
        }
        arena.intern_choice(alternatives)
    }
}
