//! The names that a pack defines: inputs, defines, placeholders and sections.

use std::sync::Arc;

use super::{AnalysisQuery, Evaluator, Fact, NO_ORIGIN, RenderContext};
use crate::analysis::{Condition, Event, Function, Object, Segment, SourcePosition, Term, TermId};
use crate::pack::{Kind, Manifest, Name, Names, ResolvedPrompt};
use crate::render::{ModelFact, ModelObject, NativeChoice, make_variant_dependency_error, parse_placeholder};
use crate::template::get_expression_environment;

impl<'a> Evaluator<'a> {
    /// Returns the value of a name that is not a local variable; `None` if it is undefined.
    pub(super) fn look_up_pack_name(&mut self, name: &str, origin: SourcePosition) -> Option<TermId> {
        if let Some(&(_, value)) = self.render.context.locals.iter().find(|(local, _)| *local == name) {
            return Some(value);
        }
        let value = self.pack.names.get(name).and_then(|declared| self.evaluate_name(declared, origin));
        value.or_else(|| {
            let is_global = get_expression_environment().globals().any(|(global, _)| global == name);
            is_global.then(|| self.intern_object(Object::Function(name.into())))
        })
    }

    fn evaluate_name(&mut self, name: Name, origin: SourcePosition) -> Option<TermId> {
        let arena = self.arena;
        self.context.coverage.borrow_mut().names.insert(name);
        let mut with_variant =
            |fact, evaluate: &dyn Fn(&mut Self, &'a ResolvedPrompt) -> Option<TermId>| match self.read_variant(fact) {
                Some(variant) => evaluate(self, variant),
                None => Some(self.record_error(Some(origin), make_variant_dependency_error())),
            };
        match name {
            Name::Variant => with_variant(Fact::Id, &|_, variant| Some(arena.intern_literal(&variant.id))),
            Name::Config => with_variant(Fact::Config, &|this, variant| Some(this.get_config(variant))),
            Name::Native => {
                with_variant(Fact::Exists, &|this, _| Some(arena.intern_boolean(this.get_native_condition(origin))))
            }
            Name::ToolDefinitions => {
                with_variant(Fact::Exists, &|this, _| Some(this.get_query_value(AnalysisQuery::ToolDefinitions)))
            }
            Name::Placeholder(index) => with_variant(Fact::Exists, &|this, _| {
                this.render_placeholder(index).map(|text| this.convert_placeholder(text))
            }),
            Name::Section(component) => with_variant(Fact::Definitions(component), &|this, variant| {
                if this.render.context.prose.as_ref().is_some_and(|prose| prose.removed.contains(&component)) {
                    return Some(TermId::EMPTY);
                }
                (!variant.definitions[component].is_empty()).then(|| this.render_section(component))
            }),
            Name::Inherited => self.render_inherited(),
            Name::Tools => Some(self.intern_object(Object::Tools)),
            Name::Model => Some(self.intern_object(Object::Model(ModelObject::Model))),
            Name::Provider => Some(self.intern_object(Object::Model(ModelObject::Provider))),
            Name::Input(Manifest::MCP_SERVERS) => Some(self.read_enabled_servers(origin)),
            Name::Input(index) => Some(self.read_input(index, origin)),
            Name::Define(index) => Some(self.get_query_value(AnalysisQuery::Define(index))),
        }
    }

    pub(super) fn intern_object(&self, object: Object) -> TermId {
        self.arena.intern_term(Term::Object(object))
    }

    pub(crate) fn read_input(&mut self, index: usize, origin: SourcePosition) -> TermId {
        let arena = self.arena;
        let input = &self.pack.manifest.inputs[index];
        let term = arena.intern_term(Term::from_input(input));
        if input.volatile {
            self.record_event(Event::Volatile(origin, index));
        }
        if input.default.is_none() {
            self.record_event(Event::RequiredInput(term));
        }
        match input.kind {
            Kind::Bool => arena.intern_boolean(arena.test_truth(term)),
            _ if input.is_finite() => {
                let mut choices = self.context.choices.borrow_mut();
                *choices.entry(index).or_insert_with(|| arena.intern_choice(arena.list_finite_values(term)))
            }
            _ => term,
        }
    }

    pub(crate) fn list_required_inputs(&self) -> Vec<Arc<str>> {
        let mut names = Vec::new();
        for event in self.events.keys() {
            if let Event::RequiredInput(term) = event.unwrap_hint()
                && let Term::Input(input) = &*self.arena.get_term(*term)
                && !names.contains(&input.name)
            {
                names.push(input.name.clone());
            }
        }
        names
    }

    /// Returns the condition under which the define called `name` is true; `None` if there is none.
    pub(crate) fn evaluate_named_define(&mut self, name: &str) -> Option<Condition> {
        let Name::Define(index) = self.pack.names.get(name)? else { return None };
        let value = self.get_query_value(AnalysisQuery::Define(index));
        Some(self.get_truth(value, NO_ORIGIN))
    }

    /// Returns the name and the value of each boolean define that has been evaluated, in order of declaration.
    pub(crate) fn list_boolean_defines(&self) -> Vec<(String, Condition)> {
        let mut defines = Vec::new();
        for (index, name) in self.pack.manifest.defines.keys().enumerate() {
            if let Some(result) = self.results.get(&AnalysisQuery::Define(index))
                && let Term::Boolean(condition) = *self.arena.get_term(result.value)
            {
                defines.push((name.to_string(), condition));
            }
        }
        defines
    }

    /// Returns the condition under which tool calls are native, from the truth table of [`NativeChoice`].
    pub(crate) fn get_native_condition(&mut self, origin: SourcePosition) -> Condition {
        let arena = self.arena;
        let Some(variant) = self.read_variant(Fact::AllowsNative) else { return Condition::FALSE };
        let requested = self.read_input(Manifest::NATIVE_TOOLS, origin);
        let requested = self.get_truth(requested, origin);
        let supported = self.get_model_fact(ModelFact::NativeTools, origin);
        let supported = self.get_truth(supported, origin);
        let mut rows = Vec::new();
        for (is_requested, requested) in [(true, requested), (false, arena.not(requested))] {
            for (is_supported, supported) in [(true, supported), (false, arena.not(supported))] {
                if NativeChoice::new(&self.pack.manifest, variant, is_requested, is_supported).is_native() {
                    rows.push(arena.and(requested, supported));
                }
            }
        }
        arena.or_all(rows)
    }

    /// Returns the text of a placeholder; `None` if the variant has none.
    pub(crate) fn render_placeholder(&mut self, index: usize) -> Option<TermId> {
        Some(self.get_query_value(AnalysisQuery::Placeholder(index))).filter(|&text| text != TermId::UNBOUND)
    }

    pub(super) fn compute_placeholder(&mut self, index: usize) -> TermId {
        let arena = self.arena;
        let name = self.pack.names.placeholders[index].as_str();
        match self.read_variant(Fact::Placeholder(index)).and_then(|variant| variant.placeholders.get(name)) {
            Some(template) => arena.intern_text(self.render_template(template, RenderContext::default())),
            None if index == Names::MODEL_FAMILY => {
                self.read_variant(Fact::Id).map_or(TermId::UNBOUND, |variant| arena.intern_literal(&variant.id))
            }
            None => TermId::UNBOUND,
        }
    }

    /// A placeholder whose text is a boolean or an integer has that type.
    fn convert_placeholder(&mut self, text: TermId) -> TermId {
        let arena = self.arena;
        let may_be_in_scalar = |literal: &str| {
            literal.bytes().all(|byte| byte.is_ascii_digit() || byte == b'-')
                || "true".contains(literal)
                || "false".contains(literal)
        };
        let is_prose = |segment: &Segment| {
            arena.get_literal(segment.term).is_some_and(|literal| !may_be_in_scalar(literal.trim()))
        };
        if let Term::Text(segments) = &*arena.get_term(text) {
            let prose: Vec<Segment> = segments
                .iter()
                .filter(|segment| !arena.is_literal(segment.term) || is_prose(segment))
                .copied()
                .collect();
            if arena.get_visibility(&prose).certain.is_true() {
                return text;
            }
        }
        self.map_alternatives(text, |_, text| match arena.get_literal(text) {
            Some(literal) => arena.intern_value(parse_placeholder(literal.into())),
            None => arena.intern_derived(Function::Placeholder, [text]),
        })
    }
}
