//! The compiled form of one prompt in one variant: everything that a build can output, as one sequence of segments.

use std::fmt;
use std::sync::Arc;

use foldhash::HashSet;
use indexmap::IndexSet;
use serde_json::{Value as Json, json};

use super::context::Context;
use super::evaluator::{Dependency, Evaluator, Events, NO_ORIGIN, Role};
use super::{AnalysisArena, Condition, Marker, Origin, Segment, Term, TermId, Type};
use crate::pack::{ComponentId, Components, Name, PackContents, ResolvedPrompt, ResolvedTool, VariantId};
use crate::render::PARALLEL_TOOL_CALLS;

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
    pub origin: Origin,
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
        let mut evaluator = Evaluator::new(context, Some(variant));
        variant.errors.iter().for_each(|error| _ = evaluator.record_error(None, error.clone()));
        let (is_native, segments) = (evaluator.is_native(NO_ORIGIN), evaluator.assemble_layout(&variant.layout));
        let mut builder =
            Builder { arena: context.arena, pack: context.get_contents(), variant, evaluator, is_native, segments };
        for item in &variant.messages {
            let (segments, breakpoint) =
                builder.evaluator.evaluate_subject(Subject::Messages, |evaluator| evaluator.render_messages(item));
            builder.segments.extend(segments.into_iter().chain(breakpoint));
        }
        let tools = Vec::from_iter(variant.tools.iter().map(|form| builder.add_tool(form)));
        builder.add_placeholders();
        builder.add_settings(&tools);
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
        let (mut segments, mut visited) = (Vec::<Segment>::with_capacity(self.segments.len()), HashSet::default());
        let runs = self.segments.chunk_by(|left, right| left.subject == right.subject);
        runs.filter(|run| *self.get_subject(&run[0]) != Subject::Placeholders).for_each(|run| segments.extend(run));
        let mut pending =
            Vec::from_iter(segments.iter().filter(|it| arena.has_nested_text(it.term)).map(|it| (*it, it.term)));
        while let Some((outer, term)) = pending.pop() {
            match &*arena.get_term(term) {
                _ if !arena.has_nested_text(term) || !visited.insert((outer.condition, term)) => {}
                Term::Text(inner) => {
                    let inner = arena
                        .restrict_segments(inner, outer.condition)
                        .into_iter()
                        .map(|it| Segment { subject: outer.subject, ..it });
                    let inner = Vec::from_iter(inner);
                    pending.extend(inner.iter().filter(|it| !arena.is_literal(it.term)).map(|it| (*it, it.term)));
                    segments.extend(inner);
                }
                term => pending.extend(term.list_operands().into_iter().map(|operand| (outer, operand))),
            }
        }
        segments
    }

    /// Evaluates each `[check] require` condition, and returns it with its events.
    pub fn evaluate_requirements(context: &Context, variant: &ResolvedPrompt) -> Vec<(Condition, Events)> {
        let mut evaluator = Evaluator::new(context, Some(variant));
        let requirements = context.get_contents().manifest.require.iter();
        requirements
            .map(|it| evaluator.capture_events(|evaluator| evaluator.evaluate_condition(Some(it), Role::default())))
            .collect()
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

impl<'a> Builder<'a> {
    fn add_subject(&mut self, subject: Subject, evaluate: impl FnOnce(&mut Evaluator<'a>) -> Vec<Segment>) {
        self.segments.extend(self.evaluator.evaluate_subject(subject, evaluate).0);
    }

    fn add_tool(&mut self, form: &Arc<ResolvedTool>) -> ProgramTool {
        self.add_subject(Subject::Tool(form.name.clone()), |evaluator| evaluator.get_tool_segments(form.tool));
        let (is_enabled, _) = self.evaluator.capture_events(|evaluator| evaluator.is_tool_enabled(form.tool));
        let get_description =
            |evaluator: &mut Evaluator| evaluator.get_tool_attribute(form.tool, "description").unwrap_or_default();
        let description =
            if is_enabled.is_false() { TermId::EMPTY } else { self.evaluator.capture_events(get_description).0 };
        ProgramTool { form: form.clone(), is_enabled, description: self.evaluator.print_value(description, NO_ORIGIN) }
    }

    /// `--format json` prints the placeholders, whether or not a template reads them.
    fn add_placeholders(&mut self) {
        let (arena, names) = (self.arena, &self.pack.names);
        let own = self.variant.placeholders.keys().map(AsRef::as_ref);
        for name in IndexSet::<&str>::from_iter([names.placeholders[0].as_str()].into_iter().chain(own)) {
            let Some(Name::Placeholder(index)) = names.get(name) else { continue };
            self.add_subject(Subject::Placeholders, |evaluator| {
                let text = evaluator.render_placeholder(index).unwrap_or(TermId::EMPTY);
                [
                    arena.create_field("placeholder", &[arena.intern_literal(name)]),
                    evaluator.print_value(text, NO_ORIGIN),
                ]
                .concat()
            });
        }
    }

    fn add_settings(&mut self, tools: &[ProgramTool]) {
        let (arena, pack, variant, is_native) = (self.arena, self.pack, self.variant, self.is_native);
        let create_flag = |name: &str, condition| arena.restrict_segments(&arena.create_field(name, &[]), condition);
        let create_setting =
            |name: &str, value: Json| arena.create_field(name, &[arena.intern_literal(&value.to_string())]);
        let mut has_tools = arena.or_all(tools.iter().map(|tool| tool.is_enabled));
        self.add_subject(Subject::McpTools, |evaluator| {
            let has_mcp_tools = if variant.has_mcp_tools { evaluator.evaluate_mcp_filter() } else { Condition::FALSE };
            has_tools = arena.or(has_tools, arena.eliminate_loop_variables(has_mcp_tools, 1));
            create_flag("mcp", has_mcp_tools)
        });
        self.add_subject(Subject::Setting("native tool calls"), |_| create_flag("native", is_native));
        self.add_subject(Subject::Setting("role"), |_| {
            create_setting("role", json!([variant.role, pack.manifest.native_only]))
        });
        self.add_subject(Subject::Setting("request options"), |evaluator| {
            let reads_define =
                arena.and(is_native, arena.and(has_tools, variant.request.parallel_tool_calls.is_none().into()));
            let is_parallel =
                evaluator.run_under(reads_define, |evaluator| evaluator.evaluate_named_define(PARALLEL_TOOL_CALLS));
            let values = is_parallel.into_iter().flat_map(|it| [("parallel", it), ("sequential", arena.not(it))]);
            let flags = values.flat_map(|(name, condition)| create_flag(name, arena.and(reads_define, condition)));
            create_setting("request", json!(variant.request)).into_iter().chain(flags).collect()
        });
        self.add_subject(Subject::Setting("output schema"), |evaluator| {
            let schema =
                variant.output.as_ref().map(|schema| evaluator.render_schema(schema.to_json().to_string(), [schema]));
            arena.create_field("output", schema.as_slice())
        });
        self.add_subject(Subject::Setting("section priority"), |_| {
            let get_priority = |component: ComponentId| {
                let priority = pack
                    .list_definitions(variant, component)
                    .find_map(|it| it.get_contents(&pack.layers).ok()?.priority)?;
                Some(create_setting("priority", json!([pack.components.get_id(component), priority])))
            };
            variant.layout.list_components().filter_map(get_priority).flatten().collect()
        });
        self.add_subject(Subject::Setting("tool result format"), |evaluator| {
            let [result, default_text] =
                ["result", "default"].map(|name| arena.intern_derived(name, Type::Defined, &[]));
            let text = evaluator.render_styled_text(Components::TOOL_RESULT, ("result", result), default_text);
            arena.create_field("tool result", &[text])
        });
    }
}

impl AnalysisArena {
    /// Returns the marker that starts the field called `name`.
    pub(super) fn create_field(&self, name: &str, operands: &[TermId]) -> Vec<Segment> {
        vec![Segment::new(
            Condition::TRUE,
            self.intern_marker(Marker::Field, [&[self.intern_literal(name)], operands].concat()),
        )]
    }
}
