//! The description, the parameters and the schema of a tool.

use minijinja::value::Serde;
use serde_json::{Value as Json, json};

use super::{AnalysisQuery, Evaluator, NO_ORIGIN, RenderContext};
use crate::analysis::{Arithmetic, Condition, Field, Function, Guarded, Operator, Segment, TermId};
use crate::pack::{Data, McpCall, Parameter, ResolvedTool, ToolId};
use crate::render::{ToolParameter, check_whole_schema};
use crate::template::Template;

impl Evaluator<'_> {
    /// Returns the map of a tool's `description`, its whole `schema` or none, and its declared `parameters`.
    pub(super) fn get_tool_fields(&mut self, tool: ToolId) -> TermId {
        self.get_query_value(AnalysisQuery::ToolFields(tool))
    }

    /// Returns the entry `key` of `fields`. After a failure `fields` is no map, and stands for each entry.
    fn get_field(&self, fields: TermId, key: &str) -> TermId {
        self.arena.get_map_entry(fields, key).unwrap_or(fields)
    }

    pub(crate) fn get_tool_attribute(&mut self, tool: ToolId, name: &str) -> Option<TermId> {
        let arena = self.arena;
        let form = self.get_form(tool)?;
        Some(match name {
            "id" => arena.intern_literal(&self.pack.tools.specs[tool].id),
            "name" => arena.intern_literal(&form.name),
            "description" => {
                let fields = self.get_tool_fields(tool);
                self.get_field(fields, "description")
            }
            "parameters" => self.list_parameters(form),
            "schema" if form.schema.is_some() => {
                let fields = self.get_tool_fields(tool);
                self.get_field(fields, "schema")
            }
            "schema" => arena.intern_derived(Function::ToolSchema, [self.list_parameters(form)]),
            _ => return None,
        })
    }

    /// Returns `tool.parameters`, whose elements are as [`ToolParameter::to_value`] gives them.
    fn list_parameters(&mut self, form: &ResolvedTool) -> TermId {
        let arena = self.arena;
        let fields = self.get_tool_fields(form.tool);
        let Some(declared) = self.list_elements(self.get_field(fields, "parameters")) else { return fields };
        let convert_parameter = |(is_present, parameter): Guarded| {
            let get_entry = |key| (key, self.get_field(parameter, key));
            let schema = [self.get_field(parameter, "schema"), self.get_field(parameter, "instruction")];
            let entries = ["name", "required", "instruction", "usage", "type"].map(get_entry);
            (
                is_present,
                arena.intern_map(
                    entries.into_iter().chain([("schema", arena.intern_derived(Function::ParameterSchema, schema))]),
                ),
            )
        };
        let declared = arena.intern_list(declared.into_iter().map(convert_parameter).collect());
        if form.schema.is_none() {
            return declared;
        }
        let properties = arena.intern_derived(Function::SchemaParameters, [self.get_field(fields, "schema")]);
        if form.parameters.is_empty() {
            return properties;
        }
        let all = self.create_residual(&Operator::Arithmetic(Arithmetic::Add), vec![properties, declared], NO_ORIGIN);
        self.create_residual(&Operator::from_filter("list"), vec![all], NO_ORIGIN)
    }

    pub(super) fn compute_tool_fields(&mut self, tool: ToolId) -> TermId {
        let arena = self.arena;
        let Some(form) = self.get_form(tool) else { return TermId::INVALID };
        let description = self.render_optional(form.description.as_ref());
        // By name: the condition under which an earlier parameter has it.
        let mut taken_names = foldhash::HashMap::<String, Condition>::default();
        let mut whole_schema = arena.intern_value(());
        if let Some(schema) = &form.schema {
            if let Err(error) = check_whole_schema(self.pack, form, schema) {
                return self.record_error(None, error);
            }
            whole_schema = self.render_schema(schema);
            let properties = ToolParameter::list_properties(&schema.to_json());
            taken_names.extend(properties.iter().map(|property| (property.get_name().to_owned(), Condition::TRUE)));
        }
        let mut parameters = Vec::new();
        for parameter in &form.parameters {
            let is_taken = taken_names.entry(parameter.name.to_string()).or_insert(Condition::FALSE);
            let is_free = arena.not(*is_taken);
            let is_enabled = self
                .run_under(is_free, |this| this.evaluate_condition(parameter.when.as_ref(), RenderContext::default()));
            let is_present = arena.and(is_free, is_enabled);
            *is_taken = arena.or(*is_taken, is_present);
            if !is_present.is_false() {
                parameters.push((
                    is_present,
                    self.run_with_events_under(is_present, |this| this.render_parameter(parameter)),
                ));
            }
        }
        arena.intern_map([
            ("description", description),
            ("schema", whole_schema),
            ("parameters", arena.intern_list(parameters)),
        ])
    }

    fn render_parameter(&mut self, parameter: &Parameter) -> TermId {
        let arena = self.arena;
        // `build_schema` reads `type` and `enum`.
        let Parameter { name, required, instruction, usage, verbatim, schema, items, when: _, r#type: _, r#enum: _ } =
            parameter;
        let declaration = parameter
            .build_schema(|nested| Ok(nested.to_json()))
            .ok()
            .flatten()
            .unwrap_or_else(|| json!({"type": "string"}));
        let schema = match (schema, items, &declaration) {
            (Some(schema), _, _) => self.render_schema(schema),
            (None, Some(items @ (Data::Map(_) | Data::List(_))), Json::Object(keys)) => {
                let items = self.render_schema(items);
                arena.intern_map(keys.iter().map(|(key, value)| {
                    (&**key, if key == "items" { items } else { arena.intern_value(Serde(value)) })
                }))
            }
            _ => arena.intern_value(Serde(&declaration)),
        };
        arena.intern_map([
            ("name", arena.intern_literal(name)),
            ("required", arena.intern_value(*required)),
            ("verbatim", arena.intern_value(*verbatim)),
            ("instruction", self.render_optional(instruction.as_ref())),
            ("usage", self.render_optional(usage.as_ref())),
            ("type", arena.intern_literal(ToolParameter::new(name, Some(declaration)).get_type_name())),
            ("schema", schema),
        ])
    }

    /// Returns the JSON Schema `schema`, whose descriptions are templates.
    pub(crate) fn render_schema(&mut self, schema: &Data) -> TermId {
        let arena = self.arena;
        match schema {
            _ if schema.list_descriptions().is_empty() => arena.intern_value(Serde(schema.to_json())),
            Data::List(items) => {
                arena.intern_list(items.iter().map(|item| (Condition::TRUE, self.render_schema(item))).collect())
            }
            Data::Map(keys) => {
                let mut entries = Vec::new();
                for (key, value) in keys.iter() {
                    entries.push(match (&**key, value) {
                        ("description", Data::Text(template)) => {
                            ("description", self.render_trimmed(template, RenderContext::default()))
                        }
                        (key, value) => (key, self.render_schema(value)),
                    });
                }
                arena.intern_map(entries)
            }
            Data::Scalar(_) | Data::Text(_) => arena.intern_value(Serde(schema.to_json())),
        }
    }

    fn render_optional(&mut self, template: Option<&Template>) -> TermId {
        template.map_or(TermId::EMPTY, |template| self.render_trimmed(template, RenderContext::default()))
    }

    /// Returns the compiled form of a tool: each of its fields, where it is enabled.
    pub(crate) fn get_tool_segments(&mut self, tool: ToolId) -> Vec<Segment> {
        let text = self.get_query_value(AnalysisQuery::ToolSegments(tool));
        self.print_value(text, NO_ORIGIN)
    }

    pub(super) fn compute_tool_segments(&mut self, tool: ToolId) -> TermId {
        let arena = self.arena;
        let is_enabled = self.get_enabled_condition(tool);
        let Some(form) = self.get_form(tool) else { return TermId::EMPTY };
        if is_enabled.is_false() {
            return TermId::EMPTY;
        }
        // The keys that are ignored here are in the fields, or only locate errors.
        let ResolvedTool {
            name,
            native_type,
            calls_mcp,
            description: _,
            parameters: _,
            schema: _,
            when: _,
            tool: _,
            name_text: _,
            variants: _,
        } = &**form;
        let fields = self.run_with_events_under(is_enabled, |this| this.get_tool_fields(tool));
        let mcp_keys = calls_mcp.as_ref().map(|McpCall { server, tool, arguments }| [&**server, tool, arguments]);
        let header = [
            arena.intern_literal(name),
            arena.intern_literal(&format!("{native_type:?} {mcp_keys:?}")),
            self.get_field(fields, "schema"),
        ];
        let mut segments = vec![arena.create_field(Field::Tool, Condition::TRUE, &header)];
        segments.extend(self.print_value(self.get_field(fields, "description"), NO_ORIGIN));
        // Only the XML definition shows a parameter's usage. A template that prints it has that text in its own output.
        let (is_native, _) = self.capture_events(|this| this.get_native_condition(NO_ORIGIN));
        for (is_present, parameter) in self.list_elements(self.get_field(fields, "parameters")).unwrap_or_default() {
            let header = ["name", "required", "verbatim", "schema"].map(|key| self.get_field(parameter, key));
            let instruction = self.print_value(self.get_field(parameter, "instruction"), NO_ORIGIN);
            let usage = self.print_value(self.get_field(parameter, "usage"), NO_ORIGIN);
            let has_usage = arena.and_not(is_present, is_native);
            segments.push(arena.create_field(Field::Parameter, is_present, &header));
            segments.extend(arena.restrict_segments(&instruction, is_present));
            segments.push(arena.create_field(Field::Usage, has_usage, &[]));
            segments.extend(arena.restrict_segments(&usage, has_usage));
        }
        arena.intern_text(arena.restrict_segments(&segments, is_enabled))
    }
}
