//! Values that a build computes once, such as sections and defines. Variants share one if they agree on all it reads.

use std::rc::Rc;
use std::sync::Arc;

use super::{Evaluator, RenderContext, RenderState};
use crate::analysis::{Condition, Event, Events, SourcePosition, TermId, Unit};
use crate::diagnostic::SourceFile;
use crate::pack::{ComponentId, ResolvedPrompt, ToolId, VariantId};
use crate::template::TemplateKey;
use crate::{Code, Error, Result};

const MAX_NESTING: usize = 48;
/// How many of a query's latest results are tested for reuse.
const MAX_REUSE_CANDIDATES: usize = 8;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum AnalysisQuery {
    Define(usize),
    Placeholder(usize),
    Section(ComponentId),
    /// A component, from an index in its search order on.
    Inherited(ComponentId, usize),
    ToolEnabled(ToolId),
    ToolFields(ToolId),
    /// The compiled form of a tool.
    ToolSegments(ToolId),
    ToolList,
    AnyTool,
    ToolDefinitions,
    McpFilter,
    /// The unit with this index, rendered with the default context.
    Template(u32),
}

/// One property of the current variant.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Fact {
    Exists,
    Id,
    Config,
    AllowsNative,
    Placeholder(usize),
    Definitions(ComponentId),
    Form(ToolId),
    ToolOrder,
}

/// The value of a [`Fact`].
#[derive(PartialEq)]
pub(crate) enum FactValue {
    NoVariant,
    Flag(bool),
    Variant(VariantId),
    Config(TermId),
    Template(Option<TemplateKey>),
    Definitions(Vec<usize>),
    /// The variants whose keys the tool has; `None` if it is not listed.
    Form(Option<Vec<Arc<str>>>),
    Tools(Vec<ToolId>),
}

pub(crate) enum Dependency {
    /// A program is reused only in its own variant, so the facts that it reads directly have no value.
    Fact(Fact, Option<FactValue>),
    Include(Arc<SourceFile>),
    /// The syntax key of a template or an expression.
    Source(TermId),
    /// A cycle of queries or an include that does not load, after which the result must not be reused.
    Failure,
    Query(AnalysisQuery, Rc<QueryResult>),
}

/// A query is evaluated unconditionally. Each use repeats its events under that use's own path.
pub(crate) struct QueryResult {
    pub(super) value: TermId,
    events: Events,
    /// What it read, in order.
    pub dependencies: Vec<Dependency>,
}

impl<'a> Evaluator<'a> {
    pub(super) fn get_query_value(&mut self, query: AnalysisQuery) -> TermId {
        let Some(result) = self.load_query(query) else {
            let origin = self.render.units.last().map(|_| self.get_origin(0));
            let error = Error::new(Code::TemplateError, "this depends on itself");
            self.record_event(Event::Failure { origin, error, is_certain: false }.into_hint());
            return self.depend_on_whole_pack(self.get_origin(0), "a name that may depend on itself");
        };
        if self.render.loop_depth == 0 {
            self.repeat_events(&result.events);
        } else {
            self.repeat_closed_events(&result.events);
        }
        self.consume_steps(result.events.len());
        let value = result.value;
        // The queries of a program are in `results`.
        if !self.query_stack.is_empty() {
            self.add_dependency(Dependency::Query(query, result));
        }
        value
    }

    /// Returns the variant to a caller that reads only `fact` of it; `None` while the variant is being chosen.
    pub(super) fn read_variant(&mut self, fact: Fact) -> Option<&'a ResolvedPrompt> {
        let value = (!self.query_stack.is_empty()).then(|| self.get_fact_value(fact));
        self.add_dependency(Dependency::Fact(fact, value));
        self.variant
    }

    /// Loads the file that `{% include name %}` reads.
    pub(super) fn load_include(&mut self, name: &str) -> Result<Option<Unit>> {
        let unit = self.context.load_include(name);
        match &unit {
            Ok(Some(unit)) => {
                self.add_dependency(Dependency::Include(unit.template.get_text().get_file().clone()));
                self.add_dependency(Dependency::Source(unit.source.syntax_key));
            }
            Ok(None) => {}
            Err(_) => self.add_dependency(Dependency::Failure),
        }
        unit
    }

    /// Records `dependency`, unless it repeats a recent one.
    pub(super) fn add_dependency(&mut self, dependency: Dependency) {
        const MAX_COMPARED: usize = 8;
        let is_repeated = |known: &Dependency| match (known, &dependency) {
            (Dependency::Fact(known, _), Dependency::Fact(new, _)) => known == new,
            (Dependency::Query(known, _), Dependency::Query(new, _)) => known == new,
            _ => false,
        };
        if !self.dependencies.iter().rev().take(MAX_COMPARED).any(is_repeated) {
            self.dependencies.push(dependency);
        }
    }

    /// Returns the sources and the `config` that an evaluated `query` has read, through other queries too.
    pub(crate) fn list_query_sources(&self, query: AnalysisQuery) -> Vec<TermId> {
        let mut sources = Vec::new();
        let mut visited = foldhash::HashSet::default();
        let mut pending = Vec::from_iter(self.results.get(&query));
        while let Some(result) = pending.pop() {
            for dependency in &result.dependencies {
                match dependency {
                    Dependency::Source(term) | Dependency::Fact(_, Some(FactValue::Config(term))) => {
                        sources.push(*term)
                    }
                    Dependency::Query(query, result) if visited.insert(*query) => pending.push(result),
                    _ => {}
                }
            }
        }
        sources
    }

    /// Returns what this evaluator has read: every query that it has needed, and the rest.
    pub fn take_dependencies(&mut self) -> Vec<Dependency> {
        let queries = self.results.drain().map(|(query, result)| Dependency::Query(query, result));
        self.dependencies.drain(..).chain(queries).collect()
    }

    pub(super) fn get_config(&self, variant: &ResolvedPrompt) -> TermId {
        let mut configs = self.context.configs.borrow_mut();
        *configs.entry(variant.index).or_insert_with(|| self.arena.intern_value(variant.config.clone()))
    }

    fn get_fact_value(&self, fact: Fact) -> FactValue {
        let Some(variant) = self.variant else { return FactValue::NoVariant };
        match fact {
            Fact::Exists => FactValue::Flag(true),
            Fact::Id => FactValue::Variant(variant.index),
            Fact::Config => FactValue::Config(self.get_config(variant)),
            Fact::AllowsNative => FactValue::Flag(variant.allows_native()),
            Fact::Placeholder(index) => {
                let template = variant.placeholders.get(self.pack.names.placeholders[index].as_str());
                FactValue::Template(template.map(|template| template.get_key()))
            }
            Fact::Definitions(component) => FactValue::Definitions(variant.definitions[component].clone()),
            Fact::Form(tool) => FactValue::Form(variant.forms[tool].as_ref().map(|form| form.variants.clone())),
            Fact::ToolOrder => FactValue::Tools(variant.tools.iter().map(|form| form.tool).collect()),
        }
    }

    /// Returns `None` for a query that depends on itself.
    fn load_query(&mut self, query: AnalysisQuery) -> Option<Rc<QueryResult>> {
        if let Some(result) = self.results.get(&query) {
            return Some(result.clone());
        }
        if self.query_stack.contains(&query) || self.query_stack.len() == MAX_NESTING {
            return None;
        }
        self.query_stack.push(query);
        let result = self.find_reusable_result(query).unwrap_or_else(|| self.run_query(query));
        self.query_stack.pop();
        self.results.insert(query, result.clone());
        Some(result)
    }

    fn find_reusable_result(&mut self, query: AnalysisQuery) -> Option<Rc<QueryResult>> {
        for age in 0..MAX_REUSE_CANDIDATES {
            let candidate = self.context.query_results.borrow().get(&query)?.iter().nth_back(age)?.clone();
            if candidate.dependencies.iter().all(|dependency| self.is_unchanged(dependency)) {
                return Some(candidate);
            }
        }
        None
    }

    fn is_unchanged(&mut self, dependency: &Dependency) -> bool {
        match dependency {
            Dependency::Fact(fact, value) => Some(self.get_fact_value(*fact)) == *value,
            Dependency::Include(_) | Dependency::Source(_) => true,
            Dependency::Failure => false,
            Dependency::Query(query, old) => self
                .load_query(*query)
                .is_some_and(|new| Rc::ptr_eq(&new, old) || new.value == old.value && new.events == old.events),
        }
    }

    fn run_query(&mut self, query: AnalysisQuery) -> Rc<QueryResult> {
        let outer_render = std::mem::replace(&mut self.render, RenderState::new(0));
        let outer_dependencies = std::mem::take(&mut self.dependencies);
        let (value, events) =
            self.capture_events(|this| this.run_on_path(Condition::TRUE, |this| this.compute_query(query)));
        let dependencies = std::mem::replace(&mut self.dependencies, outer_dependencies);
        self.render = outer_render;
        let result = Rc::new(QueryResult { value, events, dependencies });
        self.context.query_results.borrow_mut().entry(query).or_default().push(result.clone());
        result
    }

    fn compute_query(&mut self, query: AnalysisQuery) -> TermId {
        match query {
            AnalysisQuery::Define(index) => {
                let (value, _) = self.evaluate_source(&self.pack.manifest.defines[index], RenderContext::default());
                value
            }
            AnalysisQuery::Placeholder(index) => self.compute_placeholder(index),
            AnalysisQuery::Section(component) => self.compute_section(component),
            AnalysisQuery::Inherited(component, depth) => {
                self.render_definition(component, depth, RenderContext::default())
            }
            AnalysisQuery::ToolEnabled(tool) => self.compute_tool_enabled(tool),
            AnalysisQuery::ToolFields(tool) => self.compute_tool_fields(tool),
            AnalysisQuery::ToolSegments(tool) => self.compute_tool_segments(tool),
            AnalysisQuery::ToolList => self.compute_tool_list(),
            AnalysisQuery::AnyTool => self.compute_any_tool(),
            AnalysisQuery::ToolDefinitions => self.compute_tool_definitions(),
            AnalysisQuery::McpFilter => self.compute_mcp_filter(),
            AnalysisQuery::Template(source) => {
                let template = self.arena.get_source(SourcePosition { source, offset: 0 });
                let segments = self.render_template(&template, RenderContext::default());
                self.arena.intern_text(segments)
            }
        }
    }
}
