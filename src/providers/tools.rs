//! The declarations of the enabled tools in a request.

use foldhash::HashSet;
use serde_json::Value as Json;

use super::formats::{apply_patch, get_format};
use crate::model::{Dialect, Settings};
use crate::render::make_legal_name;
use crate::tool_calls::read_tool_schema;
use crate::tool_calls::schema::{Lowered, append_description};
use crate::{Api, Code, Error, Prompt, Result, Tool};

/// A tool in the form that a provider accepts.
pub(super) struct Declaration {
    pub name: Json,
    /// Null rather than blank.
    pub description: Json,
    pub schema: Json,
    pub strict: bool,
    /// Whether the API's built-in `apply_patch` replaces the declaration.
    pub is_builtin_patch: bool,
}

/// Returns the body's list of tools.
pub(super) fn declare_tools(prompt: &Prompt, api: Api, settings: &Settings) -> Result<Json> {
    if let Some(reason) = prompt.get_xml_reason() {
        check_described(prompt, &reason)?;
        return Ok(Json::Array(Vec::new()));
    }
    if let Some(limit) = settings.max_tools.filter(|limit| prompt.tools.len() > *limit) {
        let mcp_count = prompt.tools.iter().filter(|tool| tool.mcp.is_some()).count();
        return Err(Error::new(Code::TooManyTools, format_tool_excess(prompt.tools.len(), api, limit)).with_help(
            format!("{mcp_count} are MCP tools: connect fewer servers, or narrow `[mcp] when` in promptc.toml"),
        ));
    }
    let mut names = HashSet::default();
    if let Some(duplicate) = prompt.tools.iter().find(|tool| !names.insert(tool.name())) {
        return Err(Error::new(
            Code::InvalidRequest,
            format!("two of the offered tools are named `{}`", duplicate.name()),
        ));
    }
    let tools = prompt.tools.iter().map(|tool| make_declaration(tool, settings)).collect::<Result<_>>()?;
    Ok(get_format(api).encode_tools(tools))
}

pub(crate) fn format_tool_excess(tool_count: usize, api: Api, limit: usize) -> String {
    format!("too many tools: {tool_count} are offered, and the limit for {api} is {limit}")
}

pub(super) fn make_declaration(tool: &Tool, settings: &Settings) -> Result<Declaration> {
    let original = tool.get_schema();
    let dialect = settings.schemas.unwrap_or_default();
    let normalized = read_tool_schema(tool, &original, dialect == Dialect::Flat)?;
    let Lowered { mut schema, strict, root_notes } =
        normalized.lower_to_dialect(dialect, settings.plain_keys == Some(true));
    let mut lines = Vec::new();
    if !tool.get_description().trim().is_empty() {
        lines.push(tool.get_description());
    }
    lines.extend(root_notes.as_deref());
    let mut description = lines.join("\n");
    if let Some((end, _)) = settings.max_description.and_then(|limit| description.char_indices().nth(limit)) {
        let end = description[..end].rfind(char::is_whitespace).filter(|offset| *offset > end / 2).unwrap_or(end);
        append_description(&mut schema, description.split_off(end).trim_start());
    }
    let description = if description.is_empty() { Json::Null } else { description.into() };
    let is_patch_tool = tool.get_native_type().is_some() && tool.name() == apply_patch::TOOL_NAME;
    let is_builtin_patch = is_patch_tool && settings.apply_patch_type == Some(true);
    Ok(Declaration { name: make_legal_name(tool.name()).into(), description, schema, strict, is_builtin_patch })
}

/// Tools are mostly described in order, so each search starts at the previous match.
struct WrappingSearch<'a> {
    texts: Vec<&'a str>,
    text_index: usize,
    offset: usize,
}

impl WrappingSearch<'_> {
    /// Moves to an occurrence of `name`, and returns whether there is one.
    fn advance_to(&mut self, name: &str) -> bool {
        if let Some(distance) = self.texts[self.text_index][self.offset..].find(name) {
            self.offset += distance;
            return true;
        }
        for text_index in (self.text_index..self.texts.len()).chain(0..self.text_index) {
            if let Some(offset) = self.texts[text_index].find(name) {
                self.text_index = text_index;
                self.offset = offset;
                return true;
            }
        }
        false
    }
}

/// Checks that the prompt names each XML tool, since nothing else declares it.
fn check_described(prompt: &Prompt, xml_reason: &str) -> Result<()> {
    let mcp_names = prompt.servers.0.iter().flat_map(|server| &server.tools).map(|tool| &*tool.name);
    let mut texts = vec![prompt.system.as_str()];
    texts.extend(prompt.messages.iter().map(|message| message.content.as_str()));
    let mut search = WrappingSearch { texts, text_index: 0, offset: 0 };
    let mut names = prompt.tools.iter().map(|tool| tool.name()).chain(mcp_names);
    let Some(name) = names.find(|name| !search.advance_to(name)) else { return Ok(()) };
    let placeholder = if prompt.tools.iter().any(|tool| tool.name() == name) {
        "`{{ TOOL_DEFINITIONS }}`"
    } else {
        "a loop over `mcp_servers`"
    };
    Err(Error::new(
        Code::InvalidRequest,
        format!("the tool `{name}` is offered, but would appear nowhere in the request"),
    )
    .with_help(format!("put {placeholder} in a component, or make calls native; they are XML because {xml_reason}")))
}
