//! `tools`, `TOOL_DEFINITIONS` and `[mcp] when`.

use std::sync::Arc;

use super::{AnalysisQuery, Evaluator, Fact, NO_ORIGIN, RenderContext};
use crate::analysis::{Condition, Function, Guarded, Marker, Object, Operator, Segment, SourcePosition, Term, TermId};
use crate::pack::{Components, Manifest, ResolvedTool, ToolId};
use crate::render::make_variant_dependency_error;
use crate::{Code, Error};

impl<'a> Evaluator<'a> {
    pub(super) fn get_form(&mut self, tool: ToolId) -> Option<&'a Arc<ResolvedTool>> {
        self.read_variant(Fact::Form(tool))?.forms[tool].as_ref()
    }

    /// Returns the tools that the variant lists.
    fn list_forms(&mut self) -> &'a [Arc<ResolvedTool>] {
        match self.read_variant(Fact::ToolOrder) {
            Some(variant) => &variant.tools,
            None => &[],
        }
    }

    /// Records the error of a `match` that reads `tools`, and returns whether a variant has been chosen.
    fn require_variant(&mut self, origin: SourcePosition) -> bool {
        let has_variant = self.read_variant(Fact::Exists).is_some();
        if !has_variant {
            self.record_error(Some(origin), make_variant_dependency_error());
        }
        has_variant
    }

    pub(crate) fn get_enabled_condition(&mut self, tool: ToolId) -> Condition {
        let value = self.get_query_value(AnalysisQuery::ToolEnabled(tool));
        self.get_truth(value, NO_ORIGIN)
    }

    pub(super) fn compute_tool_enabled(&mut self, tool: ToolId) -> TermId {
        let is_enabled = match self.get_form(tool) {
            Some(form) => self.evaluate_condition(form.when.as_ref(), RenderContext::default()),
            None => Condition::FALSE,
        };
        self.arena.intern_boolean(is_enabled)
    }

    /// Returns the variant's tools as a list, each present where it is enabled.
    pub(super) fn list_enabled_tools(&mut self) -> TermId {
        self.require_variant(self.get_origin(0));
        self.get_query_value(AnalysisQuery::ToolList)
    }

    pub(super) fn compute_tool_list(&mut self) -> TermId {
        let mut elements = Vec::new();
        for form in self.list_forms() {
            elements.push((self.get_enabled_condition(form.tool), self.intern_object(Object::Tool(form.tool))));
        }
        self.arena.intern_list(elements)
    }

    /// Returns the condition under which `tools` is true.
    pub(super) fn test_any_tool(&mut self, origin: SourcePosition) -> Condition {
        self.require_variant(origin);
        let value = self.get_query_value(AnalysisQuery::AnyTool);
        self.get_truth(value, origin)
    }

    pub(super) fn compute_any_tool(&mut self) -> TermId {
        let tools: Vec<ToolId> = self.list_forms().iter().map(|form| form.tool).collect();
        let first_enabled = self.find_first_enabled(&tools);
        self.arena.intern_boolean(self.arena.or_all(first_enabled.into_iter().map(|(condition, _)| condition)))
    }

    /// Evaluates `name in tools`.
    pub(super) fn test_tool(&mut self, name: &str, origin: SourcePosition) -> TermId {
        match self.list_named_tools(name, origin) {
            Some(tools) => {
                self.arena.intern_boolean(self.arena.or_all(tools.into_iter().map(|(condition, _)| condition)))
            }
            None => TermId::INVALID,
        }
    }

    /// Evaluates `tools[name]`, which is `undefined` where no such tool is enabled.
    pub(super) fn find_tool(&mut self, name: &str, undefined: TermId, origin: SourcePosition) -> TermId {
        let Some(mut tools) = self.list_named_tools(name, origin) else { return TermId::INVALID };
        let is_found = self.arena.or_all(tools.iter().map(|&(condition, _)| condition));
        tools.push((self.arena.not(is_found), undefined));
        self.arena.intern_choice(tools)
    }

    /// Returns `None` after an error.
    fn list_named_tools(&mut self, name: &str, origin: SourcePosition) -> Option<Vec<Guarded>> {
        let tools = &self.pack.tools;
        if tools.find_indices(name).is_empty() {
            self.record_error(
                Some(origin),
                Error::from_unknown_name(Code::UnknownTool, "tool", name, tools.list_known_names()),
            );
            return None;
        }
        self.require_variant(origin).then(|| self.find_first_enabled(tools.find_indices(name)))
    }

    /// Returns each of `tools` with the condition that it is the first enabled one. Later conditions are not evaluated.
    fn find_first_enabled(&mut self, tools: &[ToolId]) -> Vec<Guarded> {
        let arena = self.arena;
        let mut alternatives = Vec::new();
        let mut is_missing = Condition::TRUE;
        for &tool in tools {
            if is_missing.is_false() {
                break;
            }
            let is_enabled = self.run_under(is_missing, |this| this.get_enabled_condition(tool));
            alternatives.push((arena.and(is_missing, is_enabled), self.intern_object(Object::Tool(tool))));
            is_missing = arena.and_not(is_missing, is_enabled);
        }
        alternatives
    }

    pub(crate) fn has_read_tool_definitions(&self) -> bool {
        self.results.contains_key(&AnalysisQuery::ToolDefinitions)
    }

    /// The built-in XML form of a tool is a function of the tool's fields, which the program has elsewhere.
    pub(super) fn compute_tool_definitions(&mut self) -> TermId {
        let arena = self.arena;
        let is_xml = arena.not(self.get_native_condition(NO_ORIGIN));
        let separator = arena.intern_marker(Marker::Separator, [arena.intern_literal("\n\n")]);
        // By name: the condition of each earlier tool that has it.
        let mut namesakes = foldhash::HashMap::<&str, Vec<Guarded>>::default();
        let mut segments = vec![Segment::new(is_xml, arena.intern_marker(Marker::TrimStart, []))];
        for form in self.list_forms() {
            let form = self.get_form(form.tool).unwrap_or(form);
            let is_printed = arena.and(is_xml, self.run_under(is_xml, |this| this.get_enabled_condition(form.tool)));
            if is_printed.is_false() {
                continue;
            }
            let earlier = namesakes.entry(&form.name).or_default();
            let earlier_list = arena.intern_list(earlier.clone());
            earlier.push((is_printed, TermId::EMPTY));
            let text = self.run_with_events_under(is_printed, |this| {
                this.get_tool_fields(form.tool);
                let default_text =
                    arena.intern_derived(Function::ToolDefinition, [arena.intern_literal(&form.name), earlier_list]);
                let default_text = arena.intern_text(vec![Segment::new(Condition::TRUE, default_text)]);
                let tool = this.intern_object(Object::Tool(form.tool));
                this.render_formatter(Components::TOOL_DEFINITION, ("tool", tool), default_text)
            });
            let definition = self.print_value(text, NO_ORIGIN);
            segments.push(Segment::new(arena.and(is_printed, arena.get_visibility(&definition).possible), separator));
            segments.extend(arena.restrict_segments(&definition, is_printed));
        }
        segments.push(Segment::new(is_xml, arena.intern_marker(Marker::TrimEnd, [])));
        segments.retain(|segment| !segment.condition.is_false());
        arena.intern_text(segments)
    }

    /// Returns `mcp_servers` as templates see it: without the tools that `[mcp] when` disables.
    pub(super) fn read_enabled_servers(&mut self, origin: SourcePosition) -> TermId {
        let arena = self.arena;
        let servers = self.read_input(Manifest::MCP_SERVERS, origin);
        if self.pack.manifest.mcp_when.is_none() {
            return servers;
        }
        let is_enabled = self.get_query_value(AnalysisQuery::McpFilter);
        let (_, tool) = self.get_mcp_items(servers);
        arena.intern_derived(Function::EnabledServers, [servers, tool, is_enabled])
    }

    /// Returns the condition, over a server and one of its tools, that `[mcp] when` enables that tool.
    pub(crate) fn evaluate_mcp_filter(&mut self) -> Condition {
        let value = self.get_query_value(AnalysisQuery::McpFilter);
        self.get_truth(value, NO_ORIGIN)
    }

    /// Returns the items of a loop over `servers`, and of a loop in it over each server's tools.
    pub(crate) fn get_mcp_items(&mut self, servers: TermId) -> (TermId, TermId) {
        let server = self.arena.intern_term(Term::Item(servers, 1));
        let tools = self.run_on_path(Condition::TRUE, |this| {
            this.apply_operator(&Operator::Attribute("tools".into()), vec![server], NO_ORIGIN)
        });
        (server, self.arena.intern_term(Term::Item(tools, 2)))
    }

    pub(super) fn compute_mcp_filter(&mut self) -> TermId {
        let arena = self.arena;
        let manifest = &self.pack.manifest;
        let servers = arena.intern_term(Term::from_input(&manifest.inputs[Manifest::MCP_SERVERS]));
        let (server, tool) = self.get_mcp_items(servers);
        let tools = arena.get_term(tool).list_operands()[0];
        let has_tools = arena.and(self.test_nonempty(servers, NO_ORIGIN), self.test_nonempty(tools, NO_ORIGIN));
        self.render.loop_depth = 2;
        let context = RenderContext { locals: vec![("server", server), ("tool", tool)], ..RenderContext::default() };
        let is_enabled = self.run_under(has_tools, |this| this.evaluate_condition(manifest.mcp_when.as_ref(), context));
        arena.intern_boolean(arena.and(has_tools, is_enabled))
    }
}
