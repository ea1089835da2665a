//! The whole result of a build in one form, from a real prompt and from an interpreted program.

use minijinja::Value;
use serde_json::{Map, Value as Json, json};

use crate::analysis::evaluator::Evaluator;
use crate::analysis::interpreter::{Evaluated, Interpreter, OutputPart, join_parts};
use crate::analysis::{
    Analysis, AnalysisArena, Block, Condition, Events, Field, Function, Marker, Program, Segment, Subject, Term, TermId,
};
use crate::pack::{Manifest, Servers};
use crate::render::{PARALLEL_TOOL_CALLS, REASONING_TRIGGER, ToolParameter, format_xml_definition};
use crate::{Prompt, Target, Tool};

const DEFAULT_RESULT_TEXT: &str = "The default text.";

pub fn summarize_prompt(prompt: &Prompt, tool_result: &Json) -> Json {
    let mut dropped = Map::new();
    for (index, section) in prompt.sections.iter().enumerate() {
        if section.priority.is_some() || &*section.id == REASONING_TRIGGER {
            dropped.insert(
                section.id.to_string(),
                json!([section.priority, prompt.drop_sections(&[index]).unwrap().system]),
            );
        }
    }
    let messages = prompt.messages.iter().map(|message| json!([message.role, message.content, message.volatile]));
    let result_text = prompt.render_tool_result(tool_result, DEFAULT_RESULT_TEXT);
    json!({
        "variant": prompt.variant,
        "native": prompt.native.is_native(),
        "system": prompt.system,
        "stable_len": prompt.stable_len,
        "dropped": dropped,
        "messages": Json::from_iter(messages),
        "tools": Json::from_iter(prompt.tools.iter().filter(|tool| tool.get_server().is_none()).map(|tool| json!(tool))),
        "mcp_tools": list_server_tools(&prompt.servers),
        "placeholders": prompt.placeholders,
        "request": prompt.options,
        "output": prompt.output,
        "tool_result": result_text.ok().map(|text| text.unwrap_or(DEFAULT_RESULT_TEXT.into())),
    })
}

fn list_server_tools(servers: &Servers) -> Json {
    servers.0.iter().flat_map(|server| server.tools.iter().map(|tool| json!([server.name, tool.name]))).collect()
}

/// Returns what [`summarize_prompt`] does, from the programs alone; `None` if the build fails.
pub fn interpret_build(
    analysis: &Analysis,
    interpreter: &mut Interpreter,
    prompt: &str,
    target: &Target,
    tool_result: Value,
) -> Evaluated<Option<Json>> {
    if target.variant.is_none() && test_failure(interpreter, &analysis.routing.events)? {
        return Ok(None);
    }
    for program in analysis.programs.iter().filter(|program| &*program.prompt == prompt) {
        let is_selected = match &target.variant {
            Some(variant) => **variant == *program.variant_id,
            None => interpreter.evaluate_condition(analysis.routing.routes[program.variant])?,
        };
        if is_selected {
            return ProgramRun { analysis, arena: analysis.arena, program, interpreter }.summarize_build(tool_result);
        }
    }
    Ok(None)
}

fn test_failure(interpreter: &mut Interpreter, events: &Events) -> Evaluated<bool> {
    let failures = events.iter().filter_map(|(event, &condition)| Some((condition, event.get_failing_term()?)));
    test_any_failure(interpreter, failures)
}

fn test_any_failure(
    interpreter: &mut Interpreter,
    failures: impl Iterator<Item = (Condition, TermId)>,
) -> Evaluated<bool> {
    for (condition, term) in failures {
        if interpreter.test_any_items(&|this| Ok(this.evaluate_condition(condition)? && this.test_failure(term)?))? {
            return Ok(true);
        }
    }
    Ok(false)
}

/// A field marker, with the parts up to the next one.
struct FieldOutput {
    field: Field,
    operands: Vec<TermId>,
    parts: Vec<OutputPart>,
}

struct ProgramRun<'r, 'a> {
    analysis: &'r Analysis<'r>,
    arena: &'r AnalysisArena,
    program: &'r Program,
    interpreter: &'r mut Interpreter<'a>,
}

impl ProgramRun<'_, '_> {
    fn summarize_build(&mut self, tool_result: Value) -> Evaluated<Option<Json>> {
        let is_native = self.interpreter.evaluate_condition(self.program.is_native)?;
        let tools = self.list_tools();
        if let Ok(tools) = &tools {
            self.set_tool_definitions(tools)?;
        }
        if self.analysis.context.get_contents().manifest.native_only && !is_native
            || test_failure(self.interpreter, &self.program.events)?
        {
            return Ok(None);
        }
        let mut summary = json!({
            "variant": self.program.variant_id,
            "native": false,
            "messages": self.list_messages()?,
            "tools": tools?,
            "mcp_tools": self.list_mcp_tools()?,
            "placeholders": {},
            "output": null,
        });
        for FieldOutput { field, operands, parts } in
            self.list_fields(|subject| matches!(subject, Subject::Placeholders | Subject::Setting(_)))?
        {
            match field {
                Field::Placeholder => {
                    summary["placeholders"][self.evaluate_text(operands[0])?] = join_parts(self.arena, &parts).into()
                }
                Field::Native => summary["native"] = true.into(),
                Field::Role => {
                    let settings: Json = self.evaluate_text(operands[0])?.parse().unwrap();
                    self.add_body(&mut summary, &settings[0])?;
                }
                Field::Request => summary["request"] = self.evaluate_text(operands[0])?.parse().unwrap(),
                Field::ParallelCalls(value) => summary["request"][PARALLEL_TOOL_CALLS] = value.into(),
                Field::Output => summary["output"] = self.evaluate_json(operands[0])?,
                Field::ToolResult => {
                    summary["tool_result"] = self.format_tool_result(tool_result.clone(), operands[0], operands[1])?
                }
                _ => panic!("{field:?} is no setting"),
            }
        }
        Ok(Some(summary))
    }

    fn evaluate_text(&mut self, term: TermId) -> Evaluated<String> {
        Ok(self.interpreter.evaluate_term(term)?.to_string())
    }

    fn evaluate_json(&mut self, term: TermId) -> Evaluated<Json> {
        Ok(json!(self.interpreter.evaluate_term(term)?))
    }

    fn select_segments(&self, is_selected: fn(&Subject) -> bool) -> Vec<Segment> {
        self.program.segments.iter().filter(|segment| is_selected(self.program.get_subject(segment))).copied().collect()
    }

    fn get_marker(&self, part: &OutputPart) -> Option<(Marker, Vec<TermId>)> {
        let OutputPart::Marker(term) = part else { return None };
        Some((self.arena.get_marker(*term)?, self.arena.get_term(*term).list_operands()))
    }

    fn find_volatile(&self, parts: &[OutputPart]) -> Option<usize> {
        parts.iter().position(|part| matches!(self.get_marker(part), Some((Marker::Volatile, _))))
    }

    fn list_fields(&mut self, is_selected: fn(&Subject) -> bool) -> Evaluated<Vec<FieldOutput>> {
        let mut fields: Vec<FieldOutput> = Vec::new();
        for part in self.interpreter.list_parts(&self.select_segments(is_selected))? {
            match self.get_marker(&part) {
                Some((Marker::Field(field), operands)) => {
                    fields.push(FieldOutput { field, operands, parts: Vec::new() })
                }
                _ => fields.last_mut().unwrap().parts.push(part),
            }
        }
        Ok(fields)
    }

    fn add_body(&mut self, summary: &mut Json, role: &Json) -> Evaluated<()> {
        let segments = self.select_segments(|subject| matches!(subject, Subject::Section(_) | Subject::Separator));
        let mut parts = self.interpreter.list_parts(&segments)?;
        if !role.is_null() {
            let content = join_parts(self.arena, &parts);
            let message = json!([role, content, self.find_volatile(&parts).is_some()]);
            summary["messages"].as_array_mut().unwrap().extend((!content.is_empty()).then_some(message));
            parts.clear();
        }
        summary["system"] = join_parts(self.arena, &parts).into();
        summary["stable_len"] = self.get_stable_length(&parts).into();
        summary["dropped"] = json!({});
        for (index, part) in parts.iter().enumerate() {
            let Some((Marker::Start(Block::Droppable), operands)) = self.get_marker(part) else { continue };
            let is_inside =
                |part: &&OutputPart| !matches!(self.get_marker(part), Some((Marker::End(Block::Droppable), _)));
            let section: Vec<OutputPart> = parts[index..].iter().take_while(is_inside).cloned().collect();
            if !join_parts(self.arena, &section).is_empty() {
                let rest = join_parts(self.arena, &self.drop_section(&parts, &operands));
                summary["dropped"][self.evaluate_text(operands[0])?] = json!([self.evaluate_json(operands[1])?, rest]);
            }
        }
        Ok(())
    }

    fn drop_section(&self, parts: &[OutputPart], section: &[TermId]) -> Vec<OutputPart> {
        let mut kept = Vec::new();
        let mut is_dropped = false;
        for part in parts {
            match self.get_marker(part) {
                Some((Marker::Start(Block::Droppable), operands)) => is_dropped = operands == section,
                Some((Marker::End(Block::Droppable), _)) => is_dropped = false,
                _ if is_dropped => {}
                _ => kept.push(part.clone()),
            }
        }
        kept
    }

    fn get_stable_length(&self, parts: &[OutputPart]) -> usize {
        let Some(volatile_index) = self.find_volatile(parts) else { return join_parts(self.arena, parts).len() };
        let mut prefix = join_parts(self.arena, &parts[..volatile_index]);
        for index in (0..volatile_index).rev() {
            let Some((Marker::ChunkStart, operands)) = self.get_marker(&parts[index]) else { continue };
            let previous_end = join_parts(self.arena, &parts[..index]).len().min(prefix.len());
            let chunk = &prefix[previous_end..];
            let chunk = chunk.strip_prefix(&*self.arena.get_literal(operands[0]).unwrap()).unwrap_or(chunk);
            prefix.truncate(if chunk.trim().is_empty() { previous_end } else { prefix.trim_end().len() });
        }
        prefix.len()
    }

    fn list_messages(&mut self) -> Evaluated<Vec<Json>> {
        let mut messages = Vec::new();
        let mut is_omitted = false;
        for FieldOutput { field, parts, .. } in self.list_fields(|subject| *subject == Subject::Messages)? {
            let Field::Message { role, is_first } = field else { panic!("{field:?} is no message") };
            let content = join_parts(self.arena, &parts);
            if is_first {
                is_omitted = content.is_empty();
            }
            if !is_omitted {
                messages.push(json!([role, content, self.find_volatile(&parts).is_some()]));
            }
        }
        Ok(messages)
    }

    fn list_tools(&mut self) -> Evaluated<Vec<Tool>> {
        let mut tools: Vec<Tool> = Vec::new();
        for FieldOutput { field, operands, parts } in self.list_fields(|subject| matches!(subject, Subject::Tool(_)))? {
            let text = join_parts(self.arena, &parts).into();
            match field {
                Field::Tool => {
                    let mut tool =
                        Tool { name: self.evaluate_text(operands[0])?.into(), description: text, ..Tool::default() };
                    match self.evaluate_json(operands[2])? {
                        Json::Null => {}
                        schema => tool.set_whole_schema(schema),
                    }
                    tools.push(tool);
                }
                Field::Parameter => {
                    let mut parameter =
                        ToolParameter::new(&self.evaluate_text(operands[0])?, Some(self.evaluate_json(operands[3])?));
                    parameter.required = self.evaluate_json(operands[1])? == true;
                    parameter.is_verbatim = self.evaluate_json(operands[2])? == true;
                    parameter.instruction = text;
                    tools.last_mut().unwrap().parameters.push(parameter);
                }
                Field::Usage => tools.last_mut().unwrap().parameters.last_mut().unwrap().usage = text,
                _ => panic!("{field:?} is no part of a tool"),
            }
        }
        Ok(tools)
    }

    fn set_tool_definitions(&mut self, enabled_tools: &[Tool]) -> Evaluated<()> {
        for term in (0..self.arena.get_term_count()).map(TermId) {
            let Term::Derived(Function::ToolDefinition, operands) = &*self.arena.get_term(term) else { continue };
            let name = self.evaluate_text(operands[0])?;
            let rank = self.interpreter.evaluate_term(operands[1])?.len().unwrap();
            if let Some(tool) = enabled_tools.iter().filter(|tool| tool.name() == name).nth(rank) {
                self.interpreter.set_parameter(term, format_xml_definition(tool).text.into());
            }
        }
        Ok(())
    }

    fn list_mcp_tools(&mut self) -> Evaluated<Json> {
        let [segment] = self.select_segments(|subject| *subject == Subject::McpTools)[..] else { return Ok(json!([])) };
        let context = &self.analysis.context;
        let servers =
            self.arena.intern_term(Term::from_input(&context.get_contents().manifest.inputs[Manifest::MCP_SERVERS]));
        let (_, tool) = Evaluator::new(context, None).get_mcp_items(servers);
        let enabled = self
            .arena
            .intern_derived(Function::EnabledServers, [servers, tool, self.arena.intern_boolean(segment.condition)]);
        Ok(list_server_tools(&self.interpreter.evaluate_term(enabled)?.downcast_object().unwrap()))
    }

    fn format_tool_result(&mut self, result: Value, text: TermId, events: TermId) -> Evaluated<Json> {
        self.interpreter.set_parameter(self.arena.intern_derived(Function::ToolResult, []), result);
        self.interpreter
            .set_parameter(self.arena.intern_derived(Function::ToolResultText, []), DEFAULT_RESULT_TEXT.into());
        let Term::List(events) = &*self.arena.get_term(events) else { panic!("the events are no list") };
        let failures = events.iter().copied().filter(|&(_, term)| self.arena.get_marker(term).is_none());
        if test_any_failure(self.interpreter, failures)? { Ok(Json::Null) } else { self.evaluate_json(text) }
    }
}
