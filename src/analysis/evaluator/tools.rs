//! `tools`, `TOOL_DEFINITIONS` and `[mcp] when`.

use std::sync::Arc;

use serde_json::json;

use super::{Evaluator, Fact, NO_ORIGIN, Query, Role};
use crate::analysis::{Condition, Marker, Object, Operator, Origin, Segment, Term, TermId, Type};
use crate::pack::{Components, Data, Manifest, Parameter, ResolvedTool, ToolId};
use crate::template::Template;
use crate::{Code, Error};

impl<'a> Evaluator<'a> {
    fn get_form(&mut self, tool: ToolId) -> Option<&'a Arc<ResolvedTool>> {
        self.read_variant(Fact::Form(tool))?.forms[tool].as_ref()
    }

    pub(crate) fn is_tool_enabled(&mut self, tool: ToolId) -> Condition {
        let value = self.get_query_value(Query::ToolEnabled(tool));
        self.get_truth(value, NO_ORIGIN)
    }

    pub(super) fn compute_tool_enabled(&mut self, tool: ToolId) -> TermId {
        let is_enabled = self
            .get_form(tool)
            .map_or(Condition::FALSE, |form| self.evaluate_condition(form.when.as_ref(), Role::default()));
        self.arena.intern_boolean(is_enabled)
    }

    /// Returns the variant's tools as a list, each present where it is enabled.
    pub(super) fn list_enabled_tools(&mut self) -> TermId {
        self.get_query_value(Query::ToolList)
    }

    pub(super) fn compute_tool_list(&mut self) -> TermId {
        let (arena, forms) = (self.arena, self.read_variant(Fact::ToolOrder).map_or(&[][..], |variant| &variant.tools));
        let entries = forms
            .iter()
            .map(|form| (self.is_tool_enabled(form.tool), arena.intern_term(Term::Object(Object::Tool(form.tool)))));
        arena.intern_term(Term::List(entries.filter(|entry| !entry.0.is_false()).collect()))
    }

    /// Evaluates `name in tools`.
    pub(super) fn has_tool(&mut self, name: &str, origin: Origin) -> TermId {
        match self.list_named_tools(name, origin) {
            Some(tools) => self.arena.intern_boolean(self.arena.or_all(tools.iter().map(|tool| tool.0))),
            None => TermId::INVALID,
        }
    }

    /// Evaluates `tools[name]`, which is `undefined` where no such tool is enabled.
    pub(super) fn find_tool(&mut self, name: &str, undefined: TermId, origin: Origin) -> TermId {
        let Some(tools) = self.list_named_tools(name, origin) else { return TermId::INVALID };
        let is_missing = self.arena.not(self.arena.or_all(tools.iter().map(|tool| tool.0)));
        self.arena.intern_choice(tools.into_iter().chain([(is_missing, undefined)]))
    }

    /// Returns each tool called `name`, with the condition that it is the first enabled one.
    fn list_named_tools(&mut self, name: &str, origin: Origin) -> Option<Vec<(Condition, TermId)>> {
        let (arena, tools) = (self.arena, &self.pack.tools);
        if tools.find_indices(name).is_empty() {
            self.record_error(
                Some(origin),
                Error::from_unknown_name(Code::UnknownTool, "tool", name, tools.list_known_names()),
            );
            return None;
        }
        let mut is_missing = Condition::TRUE;
        let entries = tools.find_indices(name).iter().map(|&tool| {
            let is_first = arena.and(is_missing, self.run_under(is_missing, |this| this.is_tool_enabled(tool)));
            is_missing = arena.and_not(is_missing, is_first);
            (is_first, arena.intern_term(Term::Object(Object::Tool(tool))))
        });
        Some(entries.collect())
    }

    pub(crate) fn get_tool_attribute(&mut self, tool: ToolId, name: &str) -> Option<TermId> {
        let form = self.get_form(tool)?;
        match name {
            "id" => Some(self.arena.intern_literal(&self.pack.tools.specs[tool].id)),
            "name" => Some(self.arena.intern_literal(&form.name)),
            _ => {
                let fields = self.get_query_value(Query::ToolFields(tool));
                let is_resolved = matches!(*self.arena.get_term(fields), Term::Map(_));
                if is_resolved { self.arena.get_map_entry(fields, name) } else { Some(fields) }
            }
        }
    }

    /// Returns the map of a tool's `description`, `parameters` and `schema`.
    pub(super) fn compute_tool_fields(&mut self, tool: ToolId) -> TermId {
        let Some(form) = self.get_form(tool) else { return TermId::INVALID };
        let (arena, description) = (self.arena, self.render_optional(form.description.as_ref()));
        if let Some(schema) = &form.schema {
            let schema = self.render_schema(schema.to_json().to_string(), [schema]);
            let parameters = arena.intern_derived("parameters", Type::List, &[schema]);
            return arena.intern_map([("description", description), ("parameters", parameters), ("schema", schema)]);
        }
        let mut entries: Vec<(Condition, TermId)> = Vec::new();
        for (index, parameter) in form.parameters.iter().enumerate() {
            let namesakes = (0..index).filter(|&earlier| form.parameters[earlier].name == parameter.name);
            let is_free = arena.not(arena.or_all(namesakes.map(|earlier| entries[earlier].0)));
            let is_present = arena.and(
                is_free,
                self.run_under(is_free, |this| this.evaluate_condition(parameter.when.as_ref(), Role::default())),
            );
            let (fields, events) = match is_present {
                Condition::FALSE => (TermId::INVALID, Default::default()),
                _ => self.capture_events(|this| this.render_parameter(parameter)),
            };
            self.run_under(is_present, |this| this.repeat_events(&events));
            entries.push((is_present, fields));
        }
        entries.retain(|entry| !entry.0.is_false());
        let parameters = arena.intern_term(Term::List(entries));
        let schema = arena.intern_derived("schema", Type::Map, &[parameters]);
        arena.intern_map([("description", description), ("parameters", parameters), ("schema", schema)])
    }

    fn render_parameter(&mut self, parameter: &Parameter) -> TermId {
        let Parameter { name, required, instruction, usage, verbatim, r#type, r#enum, items, schema, .. } = parameter;
        let is_plain = r#type.is_none() && r#enum.is_none() && items.is_none() && schema.is_none();
        let declaration = json!({
            "type": if is_plain { json!("string") } else { json!(r#type) },
            "enum": r#enum.as_ref().map(|choices| Vec::from_iter(choices.iter().map(Data::to_json))),
            "items": items.as_ref().map(Data::to_json),
            "schema": schema.as_ref().map(Data::to_json),
            "verbatim": verbatim,
        });
        let declaration_term = self.render_schema(declaration.to_string(), schema.iter().chain(items));
        let type_name = match (schema, declaration["type"].as_str()) {
            (None, Some(type_name)) => self.arena.intern_literal(type_name),
            _ => self.arena.intern_derived("type", Type::Text, &[declaration_term]),
        };
        let (instruction, usage) = (self.render_optional(instruction.as_ref()), self.render_optional(usage.as_ref()));
        self.arena.intern_map([
            ("name", self.arena.intern_literal(name)),
            ("required", self.arena.intern_value(*required)),
            ("instruction", instruction),
            ("usage", usage),
            ("type", type_name),
            ("declaration", declaration_term),
            ("schema", self.arena.intern_derived("schema", Type::Map, &[declaration_term, instruction])),
        ])
    }

    /// Returns a term for the JSON `declaration`, in which the descriptions of `schemas` are templates.
    pub(crate) fn render_schema<'d>(
        &mut self,
        declaration: String,
        schemas: impl IntoIterator<Item = &'d Data>,
    ) -> TermId {
        let mut operands = vec![self.arena.intern_literal(&declaration)];
        let descriptions = schemas.into_iter().flat_map(Data::list_descriptions);
        operands.extend(descriptions.map(|template| self.render_trimmed(template, Role::default())));
        self.arena.intern_derived("schema", Type::Map, &operands)
    }

    fn render_optional(&mut self, template: Option<&Template>) -> TermId {
        template.map_or(TermId::EMPTY, |template| self.render_trimmed(template, Role::default()))
    }

    /// Returns the compiled form of a tool: each of its fields, where it is enabled.
    pub(crate) fn get_tool_segments(&mut self, tool: ToolId) -> Vec<Segment> {
        let text = self.get_query_value(Query::ToolSegments(tool));
        self.print_value(text, NO_ORIGIN)
    }

    pub(super) fn compute_tool_segments(&mut self, tool: ToolId) -> TermId {
        let (arena, is_enabled) = (self.arena, self.is_tool_enabled(tool));
        let Some(form) = self.get_form(tool).filter(|_| !is_enabled.is_false()) else { return TermId::EMPTY };
        let is_xml = arena.not(self.is_native(NO_ORIGIN));
        let [description, parameters, schema] = self.run_under(is_enabled, |this| {
            ["description", "parameters", "schema"].map(|name| this.get_tool_attribute(tool, name).unwrap_or_default())
        });
        let (native_type, mcp_keys) = (
            format!("{:?}", form.native_type),
            form.calls_mcp.iter().flat_map(|it| [&*it.server, &it.tool, &it.arguments]),
        );
        let header =
            Vec::from_iter([&*form.name, &native_type].into_iter().chain(mcp_keys).map(|it| arena.intern_literal(it)));
        let mut segments = [arena.create_field("tool", &header), self.print_value(description, NO_ORIGIN)].concat();
        let listed = self.list_elements(parameters);
        segments.extend(listed.is_none().then(|| arena.create_field("schema", &[schema])).into_iter().flatten());
        for (is_present, parameter) in listed.into_iter().flatten() {
            let get_entry = |key| arena.get_map_entry(parameter, key).unwrap_or_default();
            let usage = [arena.create_field("usage", &[]), self.print_value(get_entry("usage"), NO_ORIGIN)].concat();
            let fields = [
                arena.create_field("parameter", &["name", "required", "declaration"].map(get_entry)),
                self.print_value(get_entry("instruction"), NO_ORIGIN),
                arena.restrict_segments(&usage, is_xml),
            ];
            segments.extend(arena.restrict_segments(&fields.concat(), is_present));
        }
        arena.intern_text(arena.restrict_segments(&segments, is_enabled))
    }

    /// The built-in XML form of a tool is a function of the tool's fields, so a marker stands for it.
    pub(super) fn compute_tool_definitions(&mut self) -> TermId {
        let (arena, is_xml) = (self.arena, self.arena.not(self.is_native(NO_ORIGIN)));
        let (mut segments, separator) = (Vec::new(), arena.intern_marker(Marker::Separator, []));
        let tools = self.run_under(is_xml, |this| this.list_enabled_tools());
        for (is_enabled, tool) in self.list_elements(tools).unwrap_or_default() {
            let Term::Object(Object::Tool(index)) = *arena.get_term(tool) else { continue };
            let name = self.get_tool_attribute(index, "name").unwrap_or_default();
            let (text, events) = self.capture_events(|this| {
                this.get_query_value(Query::ToolFields(index));
                let marker = Segment::new(Condition::TRUE, arena.intern_marker(Marker::ToolDefinition, [name]));
                this.render_styled_text(Components::TOOL_DEFINITION, ("tool", tool), arena.intern_text(vec![marker]))
            });
            let is_printed = arena.and(is_xml, is_enabled);
            self.run_under(is_printed, |this| this.repeat_events(&events));
            let definition =
                [vec![Segment::new(Condition::TRUE, separator)], self.print_value(text, NO_ORIGIN)].concat();
            segments.extend(arena.restrict_segments(&definition, is_printed));
        }
        arena.intern_text(segments)
    }

    /// Returns the condition that some MCP server has a tool which `[mcp] when` enables.
    pub(crate) fn evaluate_mcp_filter(&mut self) -> Condition {
        let value = self.get_query_value(Query::McpFilter);
        self.get_truth(value, NO_ORIGIN)
    }

    pub(super) fn compute_mcp_filter(&mut self) -> TermId {
        let (arena, manifest) = (self.arena, &self.pack.manifest);
        let servers = arena.intern_term(Term::Input((*manifest.inputs[Manifest::MCP_SERVERS].name).into(), Type::List));
        let server = arena.intern_typed_term(Term::Item(servers, 1), Type::Defined);
        let tools = self.apply_operator(&Operator::from_attribute("tools"), vec![server], NO_ORIGIN);
        let locals = vec![("server", server), ("tool", arena.intern_typed_term(Term::Item(tools, 2), Type::Defined))];
        let has_tools = arena.and(self.has_elements(servers, NO_ORIGIN), self.has_elements(tools, NO_ORIGIN));
        self.render.loop_depth = 2;
        let is_enabled = self.run_under(has_tools, |this| {
            this.evaluate_condition(manifest.mcp_when.as_ref(), Role { locals, ..Role::default() })
        });
        arena.intern_boolean(arena.and(has_tools, is_enabled))
    }
}
