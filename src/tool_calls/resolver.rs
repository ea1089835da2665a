//! Validates a call of any syntax against the tools that a prompt enables, and restores its original names.

use std::sync::Arc;

use foldhash::HashMap;
use serde_json::{Map, Value as Json};

use super::schema::{Mismatch, Schema};
use super::{ArgumentError, Call, CallError, CallErrorKind as Kind, RawToolCall, parse_arguments, xml};
use crate::diagnostic::format_suggestion;
use crate::pack::{McpCall, Servers, format_value};
use crate::render::{list_mcp_tools, make_legal_name};
use crate::{Error, Prompt, Result, Tool};

/// What a tool name in a reply refers to.
pub(super) enum ToolLookup {
    Enabled(Arc<Tool>),
    Disabled,
    /// Tools of several servers, with their qualified names.
    Ambiguous(Vec<String>),
}

pub(crate) struct ToolResolver {
    pack_tools: Vec<Arc<Tool>>,
    mcp_tools: Vec<Arc<Tool>>,
    all_servers: Arc<Servers>,
    enabled_servers: Arc<Servers>,
    names: HashMap<String, ToolLookup>,
    /// The names that the model was given.
    visible_names: Vec<String>,
}

/// Why a call must not be run.
struct Rejection {
    kind: Kind,
    /// The explanation for the model.
    message: String,
}

type Validated<T> = Result<T, Rejection>;

impl ToolResolver {
    pub fn new(prompt: &Prompt) -> Self {
        let pack_tools = Vec::from_iter(prompt.tools.iter().filter(|tool| tool.mcp.is_none()).cloned());
        let mcp_tools = Vec::from_iter(list_mcp_tools(&prompt.servers, &pack_tools).map(Arc::new));
        let is_native = prompt.native.is_native();
        let all_servers = prompt.inputs.get_servers();
        let uses_short_names = !is_native && pack_tools.iter().all(|tool| get_dispatch(tool).is_none());
        let get_short_name = |tool: &Tool| match &tool.mcp {
            Some((_, name)) if uses_short_names => Some(name.clone()),
            _ => None,
        };

        // Each kind of name replaces those before it.
        let mut names = HashMap::default();
        for name in prompt.inputs.pack.0.tools.specs.iter().flat_map(|spec| spec.list_wire_names()) {
            names.insert(name.to_owned(), ToolLookup::Disabled);
            names.insert(make_legal_name(name), ToolLookup::Disabled);
        }
        for tool in list_mcp_tools(&all_servers, &pack_tools) {
            if let Some(name) = get_short_name(&tool) {
                names.insert(name, ToolLookup::Disabled);
            }
            names.insert(tool.name().to_owned(), ToolLookup::Disabled);
        }
        for tool in &mcp_tools {
            let Some(name) = get_short_name(tool) else { continue };
            let lookup = match names.remove(&name) {
                Some(ToolLookup::Enabled(first)) => {
                    ToolLookup::Ambiguous(vec![first.name().into(), tool.name().into()])
                }
                Some(ToolLookup::Ambiguous(earlier)) => {
                    ToolLookup::Ambiguous([earlier, vec![tool.name().into()]].concat())
                }
                _ => ToolLookup::Enabled(tool.clone()),
            };
            names.insert(name, lookup);
        }
        for tool in mcp_tools.iter().chain(&pack_tools) {
            names.insert(tool.name().to_owned(), ToolLookup::Enabled(tool.clone()));
            names.insert(make_legal_name(tool.name()), ToolLookup::Enabled(tool.clone()));
        }
        let listed =
            prompt.tools.iter().map(|tool| if is_native { make_legal_name(tool.name()) } else { tool.name().into() });
        let visible_names = listed.chain(mcp_tools.iter().filter_map(|tool| get_short_name(tool))).collect();
        Self { pack_tools, mcp_tools, all_servers, enabled_servers: prompt.servers.clone(), names, visible_names }
    }

    pub(super) fn find_tool(&self, name: &str) -> Option<&ToolLookup> {
        self.names.get(name)
    }

    pub(super) fn has_tools(&self) -> bool {
        !self.visible_names.is_empty()
    }

    /// Whether an enabled tool of the pack has the parameter `name`.
    pub(super) fn has_parameter(&self, name: &str) -> bool {
        self.pack_tools.iter().flat_map(|tool| &tool.parameters).any(|parameter| parameter.get_name() == name)
    }

    /// Returns the enabled tool that a stored call refers to.
    pub fn find_stored_tool(&self, name: &str, server: Option<&str>) -> Option<&Tool> {
        let found = match server {
            Some(server) => {
                self.mcp_tools.iter().find(|tool| tool.get_server() == Some(server) && get_original_name(tool) == name)
            }
            None => self.pack_tools.iter().find(|tool| tool.name() == name),
        };
        found.map(|tool| &**tool)
    }

    /// Returns the name in the pack or on the server of the tool that the model calls `name`.
    pub fn get_original_name<'a>(&'a self, name: &'a str) -> &'a str {
        self.require_tool(name).map_or(name, get_original_name)
    }

    /// Formats a stored call as the XML that this prompt describes.
    pub fn format_xml_call(
        &self,
        name: &str,
        server: Option<&str>,
        arguments: &Map<String, Json>,
        extra: Option<&Map<String, Json>>,
    ) -> String {
        let tool = self.find_stored_tool(name, server);
        let dispatcher = self.pack_tools.iter().find_map(|tool| Some((tool, get_dispatch(tool)?)));
        if let (Some(server), Some((dispatcher, keys))) = (server, dispatcher) {
            let mut outer = Map::new();
            outer.insert(keys.server.to_string(), server.into());
            outer.insert(keys.tool.to_string(), name.into());
            outer.insert(keys.arguments.to_string(), arguments.clone().into());
            if let Some(extra) = extra {
                outer.extend(extra.clone());
            }
            return xml::format_call(dispatcher.name(), &outer, Some(dispatcher));
        }
        let is_ambiguous = matches!(self.find_tool(name), Some(ToolLookup::Ambiguous(_)));
        let name = match tool {
            Some(tool) if is_ambiguous => tool.name(),
            _ => name,
        };
        xml::format_call(name, arguments, tool)
    }

    /// Validates `call`. The outer error is the pack's, and the inner one the model's.
    pub fn validate_call(&self, id: &str, call: &RawToolCall) -> Result<Result<Call, CallError>> {
        let RawToolCall { name, arguments, is_untyped } = call;
        let arguments = arguments.clone().map_err(|error| format_argument_error(name, error));
        let validated = match arguments.and_then(|arguments| Ok((self.require_tool(name)?, arguments))) {
            Ok((tool, arguments)) => self.validate_arguments(tool, name, arguments, *is_untyped)?,
            Err(error) => Err(error),
        };
        Ok(match validated {
            Ok(call) => Ok(Call { id: id.to_owned(), ..call }),
            Err(Rejection { kind, message }) => {
                Err(CallError { id: Some(id.to_owned()), name: name.clone(), kind, message })
            }
        })
    }

    fn require_tool(&self, name: &str) -> Validated<&Tool> {
        match self.find_tool(name) {
            Some(ToolLookup::Enabled(tool)) => Ok(tool),
            Some(ToolLookup::Disabled) => Err(format_disabled_error(name)),
            Some(ToolLookup::Ambiguous(names)) => {
                let message = format!("Several servers have `{name}`. Call it as `{}`.", names.join("` or `"));
                Err(Rejection { kind: Kind::Unknown, message })
            }
            None => Err(format_unknown_error(&format!("There is no tool named `{name}`"), name, &self.visible_names)),
        }
    }

    fn validate_arguments(
        &self,
        tool: &Tool,
        called_name: &str,
        arguments: Map<String, Json>,
        is_untyped: bool,
    ) -> Result<Validated<Call>> {
        let original = tool.get_schema();
        let mut arguments = match read_tool_schema(tool, &original, false)?.restore_arguments(arguments, is_untyped) {
            Ok(arguments) => arguments,
            Err(mismatch) => return Ok(Err(format_mismatch(called_name, mismatch))),
        };
        let Some(keys) = get_dispatch(tool) else {
            let name = get_original_name(tool).to_owned();
            let server = tool.get_server().map(str::to_owned);
            return Ok(Ok(Call { id: String::new(), name, server, arguments, extra: Map::new() }));
        };
        let mut take_argument = |key: &str| arguments.shift_remove(key).unwrap_or(Json::Null);
        let server = format_value(&take_argument(&keys.server));
        let name = format_value(&take_argument(&keys.tool));
        let inner = take_argument(&keys.arguments);
        let inner = parse_arguments(&inner).map_err(|error| format_argument_error(&name, error));
        match self.require_mcp_tool(&server, &name).and_then(|tool| Ok((tool, inner?))) {
            Ok((tool, inner)) => {
                Ok(self.validate_arguments(tool, &name, inner, false)?.map(|call| Call { extra: arguments, ..call }))
            }
            Err(error) => Ok(Err(error)),
        }
    }

    fn require_mcp_tool(&self, server: &str, name: &str) -> Validated<&Tool> {
        if let Some(tool) = self.find_stored_tool(name, Some(server)) {
            return Ok(tool);
        }
        let enabled = &self.enabled_servers.0;
        Err(match self.all_servers.0.iter().zip(enabled).find(|(all, _)| &*all.name == server) {
            None => format_unknown_error(
                &format!("There is no server named `{server}`"),
                server,
                enabled.iter().map(|server| &server.name),
            ),
            Some((all, _)) if all.tools.iter().any(|tool| tool.name == name) => format_disabled_error(name),
            Some((_, enabled)) => {
                let names = enabled.tools.iter().map(|tool| &tool.name);
                format_unknown_error(&format!("The server `{server}` has no tool named `{name}`"), name, names)
            }
        })
    }
}

pub(crate) fn read_tool_schema<'a>(tool: &Tool, original: &'a Json, inline: bool) -> Result<Schema<'a>> {
    Schema::from_json(original, inline)
        .map_err(|error: Error| error.with_prefix(&format!("the tool `{}`: ", tool.name())))
}

fn get_original_name(tool: &Tool) -> &str {
    tool.mcp.as_ref().map_or(tool.name(), |(_, name)| name)
}

/// Returns the parameters through which `tool` calls MCP tools.
fn get_dispatch(tool: &Tool) -> Option<&McpCall> {
    tool.form.as_ref()?.calls_mcp.as_ref()
}

fn format_disabled_error(name: &str) -> Rejection {
    let message = format!("The tool `{name}` is not available now. Use only the tools that you were given.");
    Rejection { kind: Kind::NotOffered, message }
}

fn format_unknown_error<S: AsRef<str>>(
    problem: &str,
    name: &str,
    candidates: impl IntoIterator<Item = S>,
) -> Rejection {
    let help = format_suggestion(name, candidates);
    let separator = if help.is_empty() { "" } else { "; " };
    let end = if help.ends_with('?') { "" } else { "." };
    Rejection { kind: Kind::Unknown, message: format!("{problem}{separator}{help}{end}") }
}

fn format_argument_error(name: &str, error: ArgumentError) -> Rejection {
    let call = if name.is_empty() { "A tool call".to_owned() } else { format!("The call of `{name}`") };
    let format_reason = |reason: String| format!("{call} was not run: {reason}. Correct it and send it again.");
    let (kind, message) = match error {
        ArgumentError::Truncated => {
            (Kind::CutOff, format!("{call} was cut off before its end, and was not run. Send it again whole."))
        }
        ArgumentError::Quoted => (
            Kind::Quoted,
            format!(
                "{call} was not run, because it is quoted as an example. To run it, send it again outside any code fence, backticks or quotation."
            ),
        ),
        ArgumentError::Malformed(reason) => (Kind::Malformed, format_reason(reason)),
        ArgumentError::Ambiguous(reason) => (Kind::Ambiguous, format_reason(reason)),
    };
    Rejection { kind, message }
}

fn format_mismatch(name: &str, mismatch: Mismatch) -> Rejection {
    let kind = if matches!(mismatch, Mismatch::Missing(_)) { Kind::MissingArgument } else { Kind::InvalidArgument };
    Rejection { kind, ..format_argument_error(name, ArgumentError::Malformed(mismatch.into_reason())) }
}
