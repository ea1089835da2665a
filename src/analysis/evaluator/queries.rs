//! Values that a build computes once, such as sections and defines. Variants share one if they agree on all it reads.

use std::borrow::Cow;
use std::rc::Rc;
use std::sync::Arc;

use super::{Evaluator, Event, Events, Role};
use crate::analysis::{Condition, Origin, TermId, Unit};
use crate::diagnostic::SourceFile;
use crate::pack::{ComponentId, ResolvedPrompt, ToolId};
use crate::{Code, Error, Result};

const MAX_NESTING: usize = 48;
/// How many of a query's latest results are tested for reuse.
const MAX_REUSE_CANDIDATES: usize = 8;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Query {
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
    ToolDefinitions,
    McpFilter,
    /// The unit with this index, rendered without a role.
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

pub(crate) enum Dependency {
    Fact(Fact, Option<(usize, Vec<usize>)>),
    Include(Arc<SourceFile>),
    /// A cycle of queries or an include that does not load, after which the result must not be reused.
    Failure,
    Query(Query, Rc<QueryResult>),
}

/// A query is evaluated unconditionally. Each use repeats its events under that use's own path.
pub(crate) struct QueryResult {
    pub(super) value: TermId,
    events: Events,
    /// What it read, in order.
    pub dependencies: Vec<Dependency>,
}

impl<'a> Evaluator<'a> {
    pub(super) fn get_query_value(&mut self, query: Query) -> TermId {
        let Some(result) = self.load_query(query) else {
            self.add_dependency(Dependency::Failure);
            let error = Error::new(Code::TemplateError, "this depends on itself");
            self.record_event(Event::Failure(self.render.units.last().map(|_| self.get_origin(0)), error, false));
            return self.make_opaque();
        };
        self.repeat_events(&result.events);
        let value = result.value;
        // The queries of a program are in `results`.
        if !self.query_stack.is_empty() {
            self.add_dependency(Dependency::Query(query, result));
        }
        value
    }

    /// Returns the variant to a caller that reads only `fact` of it; `None` while the variant is being chosen.
    pub(super) fn read_variant(&mut self, fact: Fact) -> Option<&'a ResolvedPrompt> {
        // A program is reused only in its own variant, so it needs no key.
        let key = if self.query_stack.is_empty() { None } else { self.get_fact_key(fact) };
        self.add_dependency(Dependency::Fact(fact, key.map(|(number, list)| (number, list.into_owned()))));
        self.variant
    }

    /// Loads the file that `{% include name %}` reads.
    pub(super) fn load_include(&mut self, name: &str) -> Result<Option<Unit>> {
        let unit = self.context.load_include(name);
        match &unit {
            Ok(Some(unit)) => self.add_dependency(Dependency::Include(unit.template.get_text().get_file().clone())),
            Ok(None) => {}
            Err(_) => self.add_dependency(Dependency::Failure),
        }
        unit
    }

    /// Records `dependency`, unless it repeats a recent one.
    fn add_dependency(&mut self, dependency: Dependency) {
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

    /// Returns what this evaluator has read: every query that it has needed, and the rest.
    pub fn take_dependencies(&mut self) -> Vec<Dependency> {
        let queries = self.results.drain().map(|(query, result)| Dependency::Query(query, result));
        self.dependencies.drain(..).chain(queries).collect()
    }

    pub(super) fn get_config(&mut self, variant: &ResolvedPrompt) -> TermId {
        *self
            .context
            .configs
            .borrow_mut()
            .entry(variant.index)
            .or_insert_with(|| self.arena.intern_value(variant.config.clone()))
    }

    /// Returns numbers that are equal for two variants only if `fact` is.
    fn get_fact_key(&mut self, fact: Fact) -> Option<(usize, Cow<'a, [usize]>)> {
        let (variant, arena) = (self.variant?, self.arena);
        let number = match fact {
            Fact::Exists => 0,
            Fact::Id => variant.index.index(),
            Fact::Config => self.get_config(variant).0 as usize,
            Fact::AllowsNative => variant.allows_native().into(),
            Fact::Placeholder(index) => {
                let template = variant.placeholders.get(self.pack.names.placeholders[index].as_str());
                template.map_or(0, |template| template.as_ptr().addr())
            }
            Fact::Definitions(component) => return Some((0, Cow::Borrowed(&variant.definitions[component]))),
            Fact::Form(tool) => {
                let ids = variant.forms[tool].iter().flat_map(|form| &form.variants);
                let ids = ids.map(|id| arena.intern_literal(id).0 as usize).collect();
                return Some((variant.forms[tool].is_some().into(), ids));
            }
            Fact::ToolOrder => return Some((0, variant.tools.iter().map(|form| form.tool.index()).collect())),
        };
        Some((number, Cow::default()))
    }

    /// Returns `None` for a query that depends on itself.
    fn load_query(&mut self, query: Query) -> Option<Rc<QueryResult>> {
        if let Some(result) = self.results.get(&query) {
            return Some(result.clone());
        }
        if self.query_stack.contains(&query) || self.query_stack.len() == MAX_NESTING {
            return None;
        }
        self.query_stack.push(query);
        let context = self.context;
        let get_candidate = |age| Some(context.query_results.borrow().get(&query)?.iter().nth_back(age)?.clone());
        let reused = (0..MAX_REUSE_CANDIDATES)
            .map_while(get_candidate)
            .find(|candidate| candidate.dependencies.iter().all(|it| self.is_unchanged(it)));
        let result = reused.unwrap_or_else(|| {
            let outer = (
                std::mem::replace(&mut self.path, Condition::TRUE),
                std::mem::take(&mut self.render),
                std::mem::take(&mut self.dependencies),
            );
            let (value, events) = self.capture_events(|this| this.compute_query(query));
            let result = Rc::new(QueryResult { value, events, dependencies: std::mem::take(&mut self.dependencies) });
            (self.path, self.render, self.dependencies) = outer;
            // A define may be a namespace, which only this evaluator can resolve.
            if !matches!(query, Query::Define(_)) || !self.has_object(value) {
                self.context.query_results.borrow_mut().entry(query).or_default().push(result.clone());
            }
            result
        });
        self.query_stack.pop();
        self.results.insert(query, result.clone());
        Some(result)
    }

    fn is_unchanged(&mut self, dependency: &Dependency) -> bool {
        match dependency {
            Dependency::Fact(fact, key) => {
                self.get_fact_key(*fact) == key.as_ref().map(|(number, list)| (*number, list.into()))
            }
            Dependency::Include(_) => true,
            Dependency::Failure => false,
            Dependency::Query(query, old) => self
                .load_query(*query)
                .is_some_and(|new| Rc::ptr_eq(&new, old) || (new.value, &new.events) == (old.value, &old.events)),
        }
    }

    fn compute_query(&mut self, query: Query) -> TermId {
        match query {
            Query::Define(index) => self.evaluate_source(&self.pack.manifest.defines[index], Role::default()).0,
            Query::Placeholder(index) => self.compute_placeholder(index),
            Query::Section(component) => self.compute_section(component),
            Query::Inherited(component, depth) => self.render_definition(component, depth, Role::default()),
            Query::ToolEnabled(tool) => self.compute_tool_enabled(tool),
            Query::ToolFields(tool) => self.compute_tool_fields(tool),
            Query::ToolSegments(tool) => self.compute_tool_segments(tool),
            Query::ToolList => self.compute_tool_list(),
            Query::ToolDefinitions => self.compute_tool_definitions(),
            Query::McpFilter => self.compute_mcp_filter(),
            Query::Template(index) => {
                let segments =
                    self.render_template(&self.arena.get_source(Origin { source: index, offset: 0 }), Role::default());
                self.arena.intern_text(segments)
            }
        }
    }
}
