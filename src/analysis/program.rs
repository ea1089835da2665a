//! The compiled form of one prompt in one variant: everything that a build can output, as one sequence of segments.

use std::fmt;
use std::sync::Arc;

use foldhash::HashSet;
use indexmap::IndexSet;
use serde_json::json;

use super::context::Context;
use super::evaluator::{AnalysisQuery, Dependency, Evaluator, LayoutUse, NO_ORIGIN, RenderContext};
use super::{AnalysisArena, Condition, Event, Events, Field, Function, Marker, Segment, SourcePosition, Term, TermId};
use crate::pack::{Components, Manifest, Name, PackContents, ResolvedPrompt, ResolvedTool, VariantId};
use crate::render::PARALLEL_TOOL_CALLS;

/// Text inside residuals is listed up to this many segments.
const MAX_VISIBLE_SEGMENTS: usize = 1_000_000;

pub(crate) struct Program {
    pub prompt: Arc<str>,
    /// The index and the id of the variant.
    pub variant: VariantId,
    pub variant_id: Arc<str>,
    /// Whether the body is a message, and not the system prompt.
    pub is_message: bool,
    pub segments: Vec<Segment>,
    pub subjects: Vec<Subject>,
    pub events: Events,
    pub tools: Vec<ProgramTool>,
    pub is_native: Condition,
    pub volatile_reads: Vec<VolatileRead>,
    pub required_inputs: Vec<Arc<str>>,
    pub named_conditions: Vec<(String, Condition)>,
    pub(super) dependencies: Vec<Dependency>,
}

/// The part of the output that a segment belongs to.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) enum Subject {
    /// A section, by the id that it has in a built prompt.
    Section(Arc<str>),
    Separator,
    Messages,
    Tool(Arc<str>),
    McpTools,
    Placeholders,
    /// Something that only a request or a parsed reply shows, by its description.
    Setting(&'static str),
}

pub(crate) struct ProgramTool {
    pub form: Arc<ResolvedTool>,
    pub is_enabled: Condition,
    pub description: Vec<Segment>,
}

pub(crate) struct VolatileRead {
    pub subject: Subject,
    pub origin: SourcePosition,
    pub input: usize,
    pub condition: Condition,
}

struct Builder<'a> {
    arena: &'a AnalysisArena,
    pack: &'a PackContents,
    variant: &'a ResolvedPrompt,
    evaluator: Evaluator<'a>,
    is_native: Condition,
    segments: Vec<Segment>,
}

impl Program {
    pub fn new(context: &Context, variant: &ResolvedPrompt) -> Self {
        // Every key that a build reads must be in the segments.
        let ResolvedPrompt {
            layout,
            messages,
            tools,
            errors,
            // The builder reads these.
            role: _,
            has_mcp_tools: _,
            placeholders: _,
            request: _,
            output: _,
            // The evaluator reads these.
            labels: _,
            separator: _,
            forms: _,
            definitions: _,
            config: _,
            // These identify the program.
            index: _,
            id: _,
            prompt: _,
            // Only `check` reads it.
            budget: _,
        } = variant;
        let pack = context.get_contents();
        let mut evaluator = Evaluator::new(context, Some(variant));
        for error in errors {
            evaluator.record_error(None, error.clone());
        }
        let is_native = evaluator.get_native_condition(NO_ORIGIN);
        let mut segments = evaluator.assemble_layout(layout, LayoutUse::Prompt);
        for item in messages {
            segments.extend(evaluator.render_messages(item));
        }
        let mut builder = Builder { arena: context.arena, pack, variant, evaluator, is_native, segments };
        let tools: Vec<ProgramTool> = tools.iter().map(|form| builder.add_tool(form)).collect();
        let has_mcp_tools = builder.add_mcp_tools();
        let has_tools = context.arena.or_all(tools.iter().map(|tool| tool.is_enabled).chain([has_mcp_tools]));
        builder.add_placeholders();
        builder.add_settings(has_tools);
        builder.add_tool_result();
        builder.remove_unread_usages();
        let Builder { mut evaluator, segments, .. } = builder;
        Self {
            prompt: variant.prompt.clone(),
            variant: variant.index,
            variant_id: variant.id.clone(),
            is_message: variant.role.is_some(),
            segments,
            tools,
            is_native,
            required_inputs: evaluator.list_required_inputs(),
            named_conditions: evaluator
                .list_boolean_defines()
                .into_iter()
                .chain([("native".to_owned(), is_native)])
                .collect(),
            dependencies: evaluator.take_dependencies(),
            subjects: evaluator.subjects,
            events: evaluator.events,
            volatile_reads: evaluator.volatile_reads,
        }
    }

    /// Returns the segments that a model reads, and the text inside their residuals.
    pub fn list_visible_segments(&self, arena: &AnalysisArena) -> Vec<Segment> {
        let mut segments = Vec::with_capacity(self.segments.len());
        for run in self.segments.chunk_by(|left, right| left.subject == right.subject) {
            if *self.get_subject(&run[0]) != Subject::Placeholders {
                segments.extend_from_slice(run);
            }
        }
        let has_text = |term| arena.get_properties(term).has_text;
        // Each term to search, with the segment that contains it.
        let mut pending: Vec<(Segment, TermId)> =
            segments.iter().filter(|segment| has_text(segment.term)).map(|segment| (*segment, segment.term)).collect();
        let mut visited = HashSet::default();
        while let Some((outer, term)) = pending.pop().filter(|_| segments.len() < MAX_VISIBLE_SEGMENTS) {
            if !has_text(term) || !visited.insert((outer.condition, term)) {
                continue;
            }
            match &*arena.get_term(term) {
                Term::Text(inner) => {
                    for segment in arena.restrict_segments(inner, outer.condition) {
                        let segment = Segment { subject: outer.subject, ..segment };
                        segments.push(segment);
                        pending.push((segment, segment.term));
                    }
                }
                // Its operands are all that a template can read, and not what it prints.
                Term::Derived(Function::Opaque, _) => {}
                term => pending.extend(term.list_operands().into_iter().map(|operand| (outer, operand))),
            }
        }
        segments
    }

    /// Evaluates each `[check] require` condition, and returns it with its events.
    pub fn evaluate_requirements(context: &Context, variant: &ResolvedPrompt) -> Vec<(Condition, Events)> {
        let mut evaluator = Evaluator::new(context, Some(variant));
        let mut results = Vec::new();
        for requirement in &context.get_contents().manifest.require {
            results.push(
                evaluator.capture_events(|evaluator| {
                    evaluator.evaluate_condition(Some(requirement), RenderContext::default())
                }),
            );
        }
        results
    }

    pub fn get_subject(&self, segment: &Segment) -> &Subject {
        &self.subjects[segment.subject as usize]
    }
}

impl fmt::Display for Subject {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Section(id) if &**id == "TEMPLATE" => f.write_str("template"),
            Self::Section(id) => write!(f, "section {id}"),
            Self::Separator => f.write_str("separator"),
            Self::Messages => f.write_str("message"),
            Self::Tool(name) => write!(f, "tool {name}"),
            Self::McpTools => f.write_str("MCP tool list"),
            Self::Placeholders => f.write_str("placeholder"),
            Self::Setting(name) => f.write_str(name),
        }
    }
}

impl Builder<'_> {
    fn add_segments(&mut self, subject: Subject, segments: Vec<Segment>) {
        self.segments.extend(self.evaluator.tag_segments(subject, segments));
    }

    fn add_setting(&mut self, name: &'static str, field: Field, condition: Condition, operands: &[TermId]) {
        self.add_segments(Subject::Setting(name), vec![self.arena.create_field(field, condition, operands)]);
    }

    fn add_tool(&mut self, form: &Arc<ResolvedTool>) -> ProgramTool {
        let subject = Subject::Tool(form.name.clone());
        let (segments, _) = self.evaluator.track_volatile(&subject, |evaluator| evaluator.get_tool_segments(form.tool));
        self.add_segments(subject, segments);
        // The events of both values have been recorded for the segments.
        let (tool, _) = self.evaluator.capture_events(|evaluator| {
            let is_enabled = evaluator.get_enabled_condition(form.tool);
            let description =
                if is_enabled.is_false() { None } else { evaluator.get_tool_attribute(form.tool, "description") };
            let description = evaluator.print_value(description.unwrap_or(TermId::EMPTY), NO_ORIGIN);
            ProgramTool { form: form.clone(), is_enabled, description }
        });
        tool
    }

    /// Returns the condition under which the prompt has an MCP tool.
    fn add_mcp_tools(&mut self) -> Condition {
        if !self.variant.has_mcp_tools {
            return Condition::FALSE;
        }
        let (is_enabled, _) = self.evaluator.track_volatile(&Subject::McpTools, |evaluator| {
            evaluator.read_input(Manifest::MCP_SERVERS, NO_ORIGIN);
            evaluator.evaluate_mcp_filter()
        });
        self.add_segments(Subject::McpTools, vec![self.arena.create_field(Field::McpTool, is_enabled, &[])]);
        self.evaluator.quantify_items(is_enabled)
    }

    /// `--format json` prints the placeholders, whether or not a template reads them.
    fn add_placeholders(&mut self) {
        let names = &self.pack.names;
        let own_names = self.variant.placeholders.keys().map(AsRef::as_ref);
        for name in IndexSet::<&str>::from_iter([names.placeholders[0].as_str()].into_iter().chain(own_names)) {
            let Some(Name::Placeholder(index)) = names.get(name) else { continue };
            let (text, events) = self.evaluator.capture_events(|evaluator| evaluator.render_placeholder(index));
            let is_present = self.arena.not(self.record_placeholder_events(index, events));
            let mut segments =
                vec![self.arena.create_field(Field::Placeholder, Condition::TRUE, &[self.arena.intern_literal(name)])];
            segments.extend(self.evaluator.print_value(text.unwrap_or(TermId::EMPTY), NO_ORIGIN));
            self.add_segments(Subject::Placeholders, self.arena.restrict_segments(&segments, is_present));
        }
    }

    /// A placeholder whose first failure is an unset input is omitted. Returns the condition that it reads one.
    fn record_placeholder_events(&mut self, index: usize, events: Events) -> Condition {
        let arena = self.arena;
        if !events.keys().any(|event| matches!(event.unwrap_hint(), Event::RequiredInput(_))) {
            self.evaluator.repeat_events(&events);
            return Condition::FALSE;
        }
        // Which of two failures comes first is an unknown function of the sources.
        let mut operands = self.evaluator.list_query_sources(AnalysisQuery::Placeholder(index));
        operands.push(self.evaluator.summarize_events(&events));
        let unknown_order = Event::Fallible(NO_ORIGIN, arena.intern_derived(Function::Opaque, operands));
        // A hint stands for a read that is among the other failures, and cannot be told from them.
        if events.keys().any(|event| matches!(event, Event::Hint(read) if matches!(**read, Event::RequiredInput(_)))) {
            self.evaluator.record_hints(events);
            self.evaluator.record_event(unknown_order);
            return Condition::FALSE;
        }
        let (reads, others): (Events, Events) =
            events.into_iter().partition(|(event, _)| matches!(event, Event::RequiredInput(_)));
        let is_unset = self.evaluator.get_failure_condition(&reads);
        let has_both = arena.and(is_unset, self.evaluator.get_failure_condition(&others));
        self.evaluator.record_hints(reads);
        self.evaluator.run_under(arena.not(is_unset), |evaluator| evaluator.repeat_events(&others));
        self.evaluator.record_event_under(has_both, unknown_order);
        is_unset
    }

    fn add_settings(&mut self, has_tools: Condition) {
        let arena = self.arena;
        let variant = self.variant;
        self.add_setting("native tool calls", Field::Native, self.is_native, &[]);
        let role = json!([variant.role, self.pack.manifest.native_only]);
        self.add_setting("role", Field::Role, Condition::TRUE, &[arena.intern_literal(&role.to_string())]);
        let options = arena.intern_literal(&json!(variant.request).to_string());
        self.add_setting("request options", Field::Request, Condition::TRUE, &[options]);

        let reads_define =
            arena.and_all([self.is_native, has_tools, variant.request.parallel_tool_calls.is_none().into()]);
        let define =
            self.evaluator.run_under(reads_define, |evaluator| evaluator.evaluate_named_define(PARALLEL_TOOL_CALLS));
        if let Some(is_parallel) = define {
            self.add_setting("request options", Field::ParallelCalls(true), arena.and(reads_define, is_parallel), &[]);
            self.add_setting(
                "request options",
                Field::ParallelCalls(false),
                arena.and_not(reads_define, is_parallel),
                &[],
            );
        }
        if let Some(schema) = &variant.output {
            let schema = self.evaluator.render_schema(schema);
            self.add_setting("output schema", Field::Output, Condition::TRUE, &[schema]);
        }
    }

    /// Only `TOOL_DEFINITIONS` reads the segments of a parameter's usage.
    fn remove_unread_usages(&mut self) {
        if self.evaluator.has_read_tool_definitions() {
            return;
        }
        let mut usage_subject = None;
        self.segments.retain(|segment| {
            if let Some(Marker::Field(field)) = self.arena.get_marker(segment.term) {
                usage_subject = (field == Field::Usage).then_some(segment.subject);
            }
            usage_subject != Some(segment.subject)
        });
    }

    /// Only a request with a tool's result renders that component, so its failures are no part of a build.
    fn add_tool_result(&mut self) {
        let arena = self.arena;
        let result = arena.intern_derived(Function::ToolResult, []);
        let default_text =
            arena.intern_text(vec![Segment::new(Condition::TRUE, arena.intern_derived(Function::ToolResultText, []))]);
        let (text, events) = self.evaluator.capture_events(|evaluator| {
            evaluator.render_formatter(Components::TOOL_RESULT, ("result", result), default_text)
        });
        let operands = [text, self.evaluator.summarize_events(&events)];
        self.add_setting("tool result format", Field::ToolResult, Condition::TRUE, &operands);
        self.evaluator.record_hints(events);
    }
}
