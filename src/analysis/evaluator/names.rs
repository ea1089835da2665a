//! The names that a pack defines: inputs, defines, placeholders and sections.

use std::rc::Rc;
use std::sync::Arc;

use super::{Evaluator, Event, Fact, NO_ORIGIN, Query, QueryResult, Role};
use crate::analysis::{Condition, Encoding, Object, Origin, Segment, Term, TermId, Type};
use crate::pack::{ComponentId, Kind, Manifest, Name, Names, ResolvedPrompt};
use crate::render::{make_variant_dependency_error, parse_placeholder};
use crate::template::Template;

impl<'a> Evaluator<'a> {
    /// Returns the value of a name that is not a local variable; `None` if it is undefined.
    pub(super) fn look_up_pack_name(&mut self, name: &str, origin: Origin) -> Option<TermId> {
        let arena = self.arena;
        if let Some(&(_, value)) = self.render.role.locals.iter().find(|local| local.0 == name) {
            return Some(value);
        }
        let intern_object = |object| Some(arena.intern_term(Term::Object(object)));
        let Some(info) = self.pack.names.get(name) else {
            return match name {
                "namespace" => intern_object(Object::NamespaceConstructor),
                _ => arena.operations.get_global(name).map(|function| arena.intern_named_value(name, function)),
            };
        };
        self.context.coverage.borrow_mut().names.insert(info);
        match info {
            Name::Input(index) => return Some(self.read_input(index, origin)),
            Name::Define(index) => return Some(self.get_query_value(Query::Define(index))),
            Name::Model => return intern_object(Object::Model),
            Name::Provider => return intern_object(Object::Provider),
            _ => {}
        }
        let fact = match info {
            Name::Variant => Fact::Id,
            Name::Config => Fact::Config,
            Name::Section(component) => Fact::Definitions(component),
            _ => Fact::Exists,
        };
        let Some(variant) = self.read_variant(fact) else {
            return Some(self.record_error(Some(origin), make_variant_dependency_error()));
        };
        match info {
            Name::Variant => Some(arena.intern_literal(&variant.id)),
            Name::Config => Some(self.get_config(variant)),
            Name::Native => Some(arena.intern_boolean(self.is_native(origin))),
            Name::Tools => intern_object(Object::Tools),
            Name::ToolDefinitions => Some(self.get_query_value(Query::ToolDefinitions)),
            Name::Placeholder(index) => self.render_placeholder(index).map(|text| self.convert_placeholder(text)),
            Name::Section(component)
                if self.render.role.prose.as_ref().is_some_and(|it| it.removed.contains(&component)) =>
            {
                Some(TermId::EMPTY)
            }
            Name::Section(component) => {
                (!variant.definitions[component].is_empty()).then(|| self.render_section(component))
            }
            _ => self.render_inherited(variant),
        }
    }

    pub(crate) fn read_input(&mut self, index: usize, origin: Origin) -> TermId {
        let (arena, input) = (self.arena, &self.pack.manifest.inputs[index]);
        if input.volatile {
            self.record_event(Event::Volatile(origin, index));
        }
        if input.default.is_none() {
            self.record_event(Event::RequiredInput(index));
        }
        // Templates see the servers' tools after `[mcp] when`, which the compiled form contains by itself.
        if index == Manifest::MCP_SERVERS && !self.query_stack.contains(&Query::McpFilter) {
            self.evaluate_mcp_filter();
        }
        let term = arena.intern_term(Term::Input((*input.name).into(), Type::from_kind(input.kind)));
        match input.kind {
            Kind::Bool => arena.intern_boolean(arena.is_encoded_within(term, Encoding::Truth, (1, 1))),
            _ if input.is_finite() => {
                let mut choices = self.context.choices.borrow_mut();
                *choices.entry(index).or_insert_with(|| arena.intern_choice(arena.list_finite_values(term)))
            }
            _ => term,
        }
    }

    pub(crate) fn list_required_inputs(&self) -> Vec<Arc<str>> {
        let get_name = |event: &Event| {
            if let Event::RequiredInput(index) = event {
                Some((*self.pack.manifest.inputs[*index].name).into())
            } else {
                None
            }
        };
        self.events.keys().filter_map(get_name).collect()
    }

    /// Returns the condition under which the define called `name` is true; `None` if there is none.
    pub(crate) fn evaluate_named_define(&mut self, name: &str) -> Option<Condition> {
        let Name::Define(index) = self.pack.names.get(name)? else { return None };
        let value = self.get_query_value(Query::Define(index));
        Some(self.get_truth(value, NO_ORIGIN))
    }

    /// Returns the name and the value of each boolean define that has been evaluated, in order of declaration.
    pub(crate) fn list_boolean_defines(&self) -> Vec<(String, Condition)> {
        let get_condition =
            |(query, result): (&Query, &Rc<QueryResult>)| match (query, &*self.arena.get_term(result.value)) {
                (Query::Define(index), Term::Boolean(condition)) => Some((*index, *condition)),
                _ => None,
            };
        let mut defines = Vec::from_iter(self.results.iter().filter_map(get_condition));
        defines.sort_unstable();
        defines
            .into_iter()
            .map(|(index, condition)| (self.pack.manifest.defines.keys()[index].to_string(), condition))
            .collect()
    }

    /// Returns the condition under which tool calls are native.
    pub(crate) fn is_native(&mut self, origin: Origin) -> Condition {
        let is_requested = self.read_input(Manifest::NATIVE_TOOLS, origin);
        let is_supported = self.get_model_attribute(true, "native_tools", origin).unwrap_or(TermId::INVALID);
        let is_allowed = self.read_variant(Fact::AllowsNative).is_some_and(ResolvedPrompt::allows_native).into();
        let conditions = [self.get_truth(is_supported, origin), self.get_truth(is_requested, origin), is_allowed];
        if self.pack.manifest.native_only { conditions[0] } else { self.arena.and_all(conditions) }
    }

    /// Returns the text of a placeholder; `None` if the variant has none.
    pub(crate) fn render_placeholder(&mut self, index: usize) -> Option<TermId> {
        Some(self.get_query_value(Query::Placeholder(index))).filter(|&text| text != TermId::UNBOUND)
    }

    pub(super) fn compute_placeholder(&mut self, index: usize) -> TermId {
        let (arena, name) = (self.arena, self.pack.names.placeholders[index].as_str());
        match self.read_variant(Fact::Placeholder(index)).and_then(|variant| variant.placeholders.get(name)) {
            Some(template) => arena.intern_text(self.render_template(template, Role::default())),
            None if index == Names::MODEL_FAMILY => {
                self.read_variant(Fact::Id).map_or(TermId::UNBOUND, |it| arena.intern_literal(&it.id))
            }
            None => TermId::UNBOUND,
        }
    }

    /// A placeholder whose text is a boolean or an integer has that type.
    fn convert_placeholder(&mut self, text: TermId) -> TermId {
        let arena = self.arena;
        let is_prose = |segment: &Segment| {
            let is_scalar = |literal: &str| {
                literal.trim_start_matches('-').bytes().all(|byte| byte.is_ascii_digit())
                    || "truefalse".contains(literal)
            };
            segment.condition.is_true() && arena.get_literal(segment.term).is_some_and(|literal| !is_scalar(&literal))
        };
        if matches!(&*arena.get_term(text), Term::Text(segments) if segments.iter().any(is_prose)) {
            return text;
        }
        self.map_alternatives(vec![text], |_, text| match arena.get_literal(text[0]) {
            Some(literal) => arena.intern_value(parse_placeholder(literal.into())),
            None => arena.intern_derived("placeholder", Type::Defined, text),
        })
    }

    /// Returns the text of a component, which is empty where its topmost `when` is false.
    pub(crate) fn render_section(&mut self, component: ComponentId) -> TermId {
        self.get_query_value(Query::Section(component))
    }

    pub(super) fn compute_section(&mut self, component: ComponentId) -> TermId {
        let (pack, Some(variant)) = (self.pack, self.read_variant(Fact::Definitions(component))) else {
            return TermId::INVALID;
        };
        let mut contents = pack.list_definitions(variant, component).map(|it| it.get_contents(&pack.layers));
        let when = contents.find_map(|contents| contents.ok()?.when.as_ref());
        let is_present = self.evaluate_condition(when, Role::default());
        if is_present.is_false() {
            return TermId::EMPTY;
        }
        // The text is evaluated without `when`, so that its blank edges do not depend on that.
        let (text, events) = self.capture_events(|this| this.render_definition(component, 0, Role::default()));
        self.run_under(is_present, |this| this.repeat_events(&events));
        let segments = self.print_value(text, NO_ORIGIN);
        self.arena.intern_text(self.arena.restrict_segments(&segments, is_present))
    }

    fn render_inherited(&mut self, variant: &'a ResolvedPrompt) -> Option<TermId> {
        let role = self.render.role.clone();
        if let Some(layout) = role.prose.as_ref().and_then(|prose| prose.inherited.as_ref()) {
            let outer = std::mem::replace(&mut self.path, Condition::TRUE);
            let (segments, events) = self.capture_events(|this| this.assemble_layout(layout));
            self.path = outer;
            self.repeat_events(&events);
            return Some(self.arena.intern_text(segments));
        }
        let (component, depth) = role.inherits?;
        if role.default_text.is_some() {
            return Some(self.render_definition(component, depth, role));
        }
        (depth < variant.definitions[component].len()).then(|| self.get_query_value(Query::Inherited(component, depth)))
    }

    /// Renders a component that restyles built-in text. Without such a component, the result is `default_text`.
    pub(crate) fn render_styled_text(
        &mut self,
        id: &str,
        local: (&'static str, TermId),
        default_text: TermId,
    ) -> TermId {
        let role = Role { default_text: Some(default_text), locals: vec![local], ..Role::default() };
        self.pack.components.find_index(id).map_or(default_text, |component| self.render_definition(component, 0, role))
    }

    /// Renders the first definition of `component`, from `depth` on, that has a template.
    pub(super) fn render_definition(&mut self, component: ComponentId, depth: usize, role: Role) -> TermId {
        let (pack, Some(variant)) = (self.pack, self.read_variant(Fact::Definitions(component))) else {
            return TermId::INVALID;
        };
        for (index, definition) in pack.list_definitions(variant, component).enumerate().skip(depth) {
            match definition.get_contents(&pack.layers).map(|contents| contents.template.as_ref()) {
                Ok(None) => {}
                Ok(Some(template)) => {
                    return self.render_trimmed(template, Role { inherits: Some((component, index + 1)), ..role });
                }
                Err(error) => return self.record_error(None, error),
            }
        }
        role.default_text.unwrap_or(TermId::EMPTY)
    }

    pub(crate) fn render_trimmed(&mut self, template: &Template, role: Role) -> TermId {
        let segments = self.render_template(template, role);
        self.arena.intern_text(self.arena.trim_segments(segments))
    }
}
