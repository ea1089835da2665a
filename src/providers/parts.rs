//! The contents of a request in no API's format, for a framework that encodes requests itself.

use serde::Serialize;
use serde_json::{Value as Json, json};

use super::reasoning::Thinking;
use super::request::{Draft, RequestOptions};
use super::tools::{Declaration, make_declaration};
use crate::conversation::{Block, Content, Turn};
use crate::render::list_mcp_tools;
use crate::{GenerationOptions, Prompt, Reasoning, Result, Role};

/// What [`Prompt::request`] would encode.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct RequestParts {
    /// The system prompt, split at its breakpoint.
    pub system: Vec<TextBlock>,
    /// The messages of the pack that precede the history.
    pub leading: Vec<TextBlock>,
    /// The text of the conversation, which includes XML calls and their results, then a body that has a `role`.
    pub trailing: Vec<TextBlock>,
    /// The enabled tools, including those of MCP servers, whether calls are native or XML.
    pub tools: Vec<ToolPart>,
    /// The options that the model accepts.
    pub options: GenerationOptions,
    /// The `schema` of the API's structured output, and whether it is `strict`.
    pub output: Option<Json>,
    /// The kind of cache breakpoint that the model accepts: `none`, `cache_control` or `explicit`.
    pub breakpoints: &'static str,
    /// Each difference from what was requested, with its reason.
    #[serde(skip)]
    pub notes: Vec<String>,
}

/// Text of a request.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct TextBlock {
    /// `system`, `user` or `assistant`.
    pub role: &'static str,
    /// The text.
    pub text: String,
    /// Whether a cache breakpoint follows it.
    pub has_breakpoint: bool,
}

/// A tool in the form that the provider accepts.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct ToolPart {
    /// Its name in the prompt.
    pub name: String,
    /// Its name in a request.
    pub wire_name: Json,
    /// For an MCP tool: its server, and its name there.
    pub mcp: Option<(String, String)>,
    /// Its description, or null.
    pub description: Json,
    /// Its parameters, in the provider's dialect of JSON Schema.
    pub schema: Json,
    /// Whether `schema` is valid in strict mode.
    pub strict: bool,
}

impl Prompt {
    /// Returns the contents of the request for `options`. The caller adds the user's turn.
    pub fn get_request_parts(&self, options: RequestOptions) -> Result<RequestParts> {
        let generation = options.generation.clone().merge_over(&self.options);
        let (parts, mut notes) =
            self.draft_request(options, false, |draft| self.split_draft(draft, generation.reasoning))?;
        if generation.extra.is_some() {
            notes.push("`extra` is omitted: it applies only to a request body".to_owned());
        }
        Ok(RequestParts { notes, ..parts? })
    }

    fn split_draft(&self, draft: Draft, requested_reasoning: Option<Reasoning>) -> Result<RequestParts> {
        let Draft { settings, system, options, output, prompt_turns, turns, .. } = draft;
        let pack_tools = Vec::from_iter(self.tools.iter().filter(|tool| tool.mcp.is_none()).cloned());
        let mcp_tools = Vec::from_iter(list_mcp_tools(&self.servers, &pack_tools));
        let mut tools = Vec::new();
        for tool in pack_tools.iter().map(AsRef::as_ref).chain(&mcp_tools) {
            let Declaration { name: wire_name, description, schema, strict, .. } = make_declaration(tool, settings)?;
            let mcp = tool.mcp.as_ref().map(|(server, name)| (server.to_string(), name.clone()));
            tools.push(ToolPart { name: tool.name().to_owned(), wire_name, mcp, description, schema, strict });
        }
        let reasoning = options.thinking.and_then(|thinking| match thinking {
            Thinking::Off => Some(Reasoning::Off),
            Thinking::Level(level) => Some(level),
            Thinking::Budget(_) => requested_reasoning,
        });
        Ok(RequestParts {
            system: convert_blocks("system", system).collect(),
            leading: convert_turns(prompt_turns),
            trailing: convert_turns(turns),
            tools,
            options: GenerationOptions {
                temperature: options.temperature,
                top_p: options.top_p,
                max_tokens: options.max_tokens.and_then(|limit| limit.try_into().ok()),
                stop: options.stop,
                reasoning,
                tool_choice: options.tool_choice,
                parallel_tool_calls: options.parallel_tool_calls,
                extra: None,
            },
            output: output.map(|output| json!({"schema": output.schema, "strict": output.strict})),
            breakpoints: match (settings.cache, settings.explicit_breakpoints) {
                (Some(true), Some(true)) => "explicit",
                (Some(true), _) => "cache_control",
                _ => "none",
            },
            notes: Vec::new(),
        })
    }
}

fn convert_turns(turns: Vec<Turn>) -> Vec<TextBlock> {
    let get_role = |turn: &Turn| if turn.role == Role::User { "user" } else { "assistant" };
    turns.into_iter().flat_map(|turn| convert_blocks(get_role(&turn), turn.blocks)).collect()
}

fn convert_blocks(role: &'static str, blocks: Vec<Block>) -> impl Iterator<Item = TextBlock> {
    blocks.into_iter().filter_map(move |block| match block.content {
        Content::Text(text) => Some(TextBlock { role, text: text.into_owned(), has_breakpoint: block.mark.is_some() }),
        _ => None,
    })
}
