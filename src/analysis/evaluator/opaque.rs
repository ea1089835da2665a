//! The fallback for whatever is not on the allow-list: the template becomes an unknown function of all that it can read.

use std::rc::Rc;

use indexmap::{IndexMap, IndexSet};

use super::{Dependency, Evaluator, Fact, NO_ORIGIN};
use crate::analysis::context::Unit;
use crate::analysis::{Condition, Event, Events, Function, Limitation, Object, SourcePosition, Term, TermId};
use crate::pack::ToolId;

/// The global functions that create a value with state.
const STATEFUL_FUNCTIONS: [&str; 3] = ["cycler", "joiner", "namespace"];

impl Evaluator<'_> {
    /// Marks the current template as opaque because of `construct`, and returns a value about which nothing is known.
    pub(super) fn make_opaque(&mut self, origin: SourcePosition, construct: &str) -> TermId {
        let value = self.arena.intern_derived(Function::Opaque, []);
        if !self.path.is_false() {
            self.render.limitation.get_or_insert((origin, Limitation::Construct(construct.into())));
            // It makes `check` build this branch.
            self.record_event(Event::Fallible(origin, value));
        }
        value
    }

    /// Returns a value that any edit of the pack changes. It stands for what depends on the order of a whole build.
    pub(super) fn depend_on_whole_pack(&mut self, origin: SourcePosition, construct: &str) -> TermId {
        self.add_dependency(Dependency::Failure);
        let value = self.arena.intern_derived(Function::Opaque, [self.context.get_pack_fingerprint()]);
        self.record_event(Event::Fallible(origin, value));
        self.make_opaque(origin, construct);
        value
    }

    /// The `value` of an expression outlives its `unit`, and a define is shared by every template of a build.
    pub(super) fn require_stateless(&mut self, value: TermId, unit: &Unit, origin: SourcePosition) {
        if STATEFUL_FUNCTIONS.iter().any(|name| unit.source.read_names.contains(*name)) && self.may_have_state(value) {
            self.depend_on_whole_pack(origin, "a value with state outside a template");
        }
    }

    fn may_have_state(&self, value: TermId) -> bool {
        self.render.limitation.is_some() || self.arena.get_properties(value).has_object
    }

    /// Records the events of an opaque `unit`, given those of its approximation, and returns its fingerprint.
    pub(super) fn seal_opaque_unit(
        &mut self,
        unit: &Unit,
        origin: SourcePosition,
        limitation: Limitation,
        approximate_events: Events,
    ) -> TermId {
        let arena = self.arena;
        let is_cut_off = limitation == Limitation::Budget;
        if is_cut_off {
            self.render.output.clear();
        }
        // What follows is no part of the template's budget.
        self.render.units.clear();
        let (mut operands, names) = self.list_sources(unit);
        let ((), name_events) = self.capture_events(|this| {
            for name in &names {
                operands.push(this.summarize_name(name, origin));
            }
        });
        let fingerprint = arena.intern_derived(Function::Opaque, operands);
        self.record_event(Event::Unmodeled(origin, limitation));
        self.record_event(Event::Fallible(origin, fingerprint));

        let reads_volatile = arena.intern_derived(Function::Opaque, [arena.intern_literal("volatile"), fingerprint]);
        for (event, _) in name_events {
            match event {
                Event::Volatile(..) => self.record_event_under(arena.test_truth(reads_volatile), event),
                Event::Unmodeled(..) | Event::ToolsFiltered => self.record_event(event),
                _ if matches!(event.unwrap_hint(), Event::RequiredInput(_)) => self.record_event(event.into_hint()),
                _ => {}
            }
        }
        for (event, condition) in approximate_events {
            let hint = match event {
                Event::Volatile(..) => continue,
                _ if is_cut_off => continue,
                // Only a build can confirm an error of the approximation.
                Event::Undefined(term) => Event::Fallible(origin, arena.intern_derived(Function::Opaque, [term])),
                Event::Failure { origin, error, .. } => Event::Failure { origin, error, is_certain: false },
                other => other,
            };
            self.record_event_under(condition, hint.into_hint());
        }
        fingerprint
    }

    /// Returns terms for the source of `unit` and of each file that it may load, and the names that those read.
    fn list_sources(&mut self, unit: &Unit) -> (Vec<TermId>, IndexSet<Rc<str>>) {
        let arena = self.arena;
        let mut operands = vec![unit.source.syntax_key];
        let mut units = IndexMap::from([(String::new(), unit.clone())]);
        let mut has_all_includes = false;
        let mut index = 0;
        while let Some((_, current)) = units.get_index(index) {
            let mut names = Vec::new();
            for dependency in &current.source.dependencies {
                match dependency {
                    Some(name) => names.push(name.clone()),
                    None if std::mem::replace(&mut has_all_includes, true) => {}
                    None => names.extend(self.pack.layers.list_includes().map(str::to_owned)),
                }
            }
            for name in names {
                operands.push(arena.intern_literal(&name));
                match self.load_include(&name) {
                    Ok(Some(included)) => operands.push(units.entry(name).or_insert(included).source.syntax_key),
                    Ok(None) => operands.push(TermId::UNBOUND),
                    Err(_) => operands.push(TermId::INVALID),
                }
            }
            index += 1;
        }
        if units.values().any(|unit| unit.source.has_computed_lookup) {
            self.add_dependency(Dependency::Failure);
            operands.push(self.context.get_pack_fingerprint());
        }
        let mut coverage = self.context.coverage.borrow_mut();
        for unit in units.values() {
            for &offset in &unit.source.output_offsets {
                coverage.add_literal(&unit.template, offset);
            }
        }
        (operands, units.values().flat_map(|unit| unit.source.read_names.iter().cloned()).collect())
    }

    /// Returns a term for all that a template can learn or cause through `name`.
    fn summarize_name(&mut self, name: &str, origin: SourcePosition) -> TermId {
        self.summarize_evaluation(|this| {
            let value = this.look_up_pack_name(name, origin).unwrap_or(TermId::UNBOUND);
            this.summarize_objects(value)
        })
    }

    fn summarize_evaluation(&mut self, evaluate: impl FnOnce(&mut Self) -> TermId) -> TermId {
        let (value, events) = self.capture_events(|this| this.run_on_path(Condition::TRUE, evaluate));
        self.repeat_events(&events);
        self.arena.intern_derived(Function::Opaque, [value, self.summarize_events(&events)])
    }

    /// Returns `value` together with terms for its objects that two packs can compare.
    fn summarize_objects(&mut self, value: TermId) -> TermId {
        let arena = self.arena;
        if arena.get_properties(value).has_local_object {
            return self.depend_on_whole_pack(NO_ORIGIN, "a value with state outside a template");
        }
        let mut operands = vec![value];
        let mut parts = IndexSet::from([value]);
        let mut index = 0;
        while let Some(&part) = parts.get_index(index) {
            match &*arena.get_term(part) {
                _ if !arena.get_properties(part).has_object => {}
                Term::Object(Object::Tools) => operands.extend(self.summarize_tools()),
                Term::Object(Object::Tool(tool)) => operands.push(self.summarize_tool(*tool)),
                // Any other object means the same in every pack that has the same model table.
                term => parts.extend(term.list_operands()),
            }
            index += 1;
        }
        arena.intern_derived(Function::Opaque, operands)
    }

    fn summarize_tools(&mut self) -> Vec<TermId> {
        let arena = self.arena;
        self.record_event(Event::ToolsFiltered);
        // A lookup fails for a name that no tool of the pack has, and takes the first enabled tool that has it.
        let mut operands = Vec::new();
        for spec in &self.pack.tools.specs {
            let names = [&*spec.id].into_iter().chain(spec.list_wire_names());
            operands.push(arena.intern_literal(&format!("{:?}", Vec::from_iter(names))));
        }
        for form in self.read_variant(Fact::ToolOrder).into_iter().flat_map(|variant| &variant.tools) {
            operands
                .push(self.summarize_evaluation(|this| arena.intern_boolean(this.get_enabled_condition(form.tool))));
            operands.push(self.summarize_tool(form.tool));
        }
        operands
    }

    fn summarize_tool(&mut self, tool: ToolId) -> TermId {
        self.summarize_evaluation(|this| {
            let [id, name] = ["id", "name"].map(|name| this.get_tool_attribute(tool, name).unwrap_or(TermId::INVALID));
            this.arena.intern_derived(Function::Opaque, [id, name, this.get_tool_fields(tool)])
        })
    }
}
