//! The result of a build.

use std::fmt;
use std::ops::{Deref, Range};
use std::sync::Arc;

use indexmap::IndexMap;
use serde::Serialize;
use serde::ser::{SerializeMap, Serializer};
use sha2::{Digest, Sha256};

use super::{Inputs, Route, Tool};
use crate::GenerationOptions;
use crate::pack::{ComponentId, PromptId, Role, Servers, VariantId};
use crate::template::OutputSpan;

/// A compiled prompt. It prints as `build --format text` does, and serializes as `--format json` does.
#[derive(Debug, Clone)]
pub struct Prompt {
    /// The name of the prompt, such as `main`.
    pub name: Arc<str>,
    /// The model, the variant, and the choice of native or XML calls; a prompt also dereferences to this.
    pub route: Route,
    /// The system prompt.
    pub system: String,
    /// The length in bytes of the prefix of `system` before the first section that reads a volatile input.
    pub stable_len: usize,
    /// The sections of `system` that are not empty.
    pub sections: Vec<Section>,
    /// The enabled tools. MCP tools are included only if calls are native.
    pub tools: Vec<Arc<Tool>>,
    /// The messages that follow the system prompt.
    pub messages: Vec<Message>,
    /// The variant's placeholders.
    pub placeholders: IndexMap<String, String>,
    /// The merged `request` keys.
    pub options: GenerationOptions,
    /// The JSON Schema of the reply.
    pub output: Option<serde_json::Value>,
    /// The role of the body, if it is the last message instead of the system prompt.
    pub(crate) body_role: Option<Role>,
    pub(crate) prompt_index: PromptId,
    pub(crate) variant_index: VariantId,
    /// The components that [`Self::drop_sections`] has removed.
    pub(crate) dropped_components: Vec<ComponentId>,
    /// The inputs of the build, which also hold the pack.
    pub(crate) inputs: Inputs,
    /// The MCP servers, with only their enabled tools.
    pub(crate) servers: Arc<Servers>,
    /// The source map of `system`, if it was requested.
    pub(crate) spans: Vec<OutputSpan>,
}

/// A section of the system prompt.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Section {
    /// Its component's id, or `TEMPLATE` for prose in the variant's `template`.
    pub id: Arc<str>,
    /// The file that it was rendered from.
    pub source: Arc<str>,
    /// Whether it read a volatile input.
    pub volatile: bool,
    /// The `priority` of its component. A section without one is never dropped to fit a token limit.
    pub priority: Option<i64>,
    /// Its byte range in [`Prompt::system`].
    pub range: Range<usize>,
}

/// A message that the pack defines.
#[derive(Debug, Clone, Serialize)]
pub struct Message {
    /// The author.
    pub role: Role,
    /// The text.
    pub content: String,
    /// Whether its item of `messages` reads a volatile input.
    #[serde(skip)]
    pub volatile: bool,
    #[serde(skip)]
    pub(crate) spans: Vec<OutputSpan>,
}

impl Prompt {
    /// Returns the hexadecimal SHA-256 of the system prompt, the tools, the messages and the output schema.
    pub fn compute_hash(&self) -> String {
        let mut hasher = std::io::BufWriter::new(Sha256::new());
        let contents = (&self.system, &self.tools, &self.messages);
        serde_json::to_writer(&mut hasher, &contents).expect("hashing cannot fail");
        if let Some(schema) = &self.output {
            serde_json::to_writer(&mut hasher, schema).expect("hashing cannot fail");
        }
        format!("{:x}", hasher.into_inner().expect("hashing cannot fail").finalize())
    }
}

impl Deref for Prompt {
    type Target = Route;

    fn deref(&self) -> &Route {
        &self.route
    }
}

/// The system prompt or a message, in the text format.
pub(crate) struct TextBlock<'a> {
    /// The separator and the heading.
    pub prefix: String,
    pub text: &'a str,
    pub spans: &'a [OutputSpan],
}

impl Prompt {
    pub(crate) fn list_text_blocks(&self) -> Vec<TextBlock<'_>> {
        let has_system = self.body_role.is_none() || !self.system.is_empty();
        let is_bare = !has_system && matches!(&self.messages[..], [only] if Some(only.role) == self.body_role);
        let mut blocks = Vec::new();
        if has_system {
            blocks.push(TextBlock { prefix: String::new(), text: &self.system, spans: &self.spans });
        }
        for message in &self.messages {
            let separator = if blocks.is_empty() { "" } else { "\n\n" };
            let prefix = if is_bare { String::new() } else { format!("{separator}{}\n", message.role.get_heading()) };
            blocks.push(TextBlock { prefix, text: &message.content, spans: &message.spans });
        }
        blocks
    }
}

impl fmt::Display for Prompt {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let blocks = self.list_text_blocks();
        for TextBlock { prefix, text, .. } in &blocks {
            write!(f, "{prefix}{text}")?;
        }
        if blocks.is_empty() { Ok(()) } else { writeln!(f) }
    }
}

impl Serialize for Prompt {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        #[derive(Serialize)]
        struct SectionJson<'a> {
            id: &'a str,
            source: &'a str,
            volatile: bool,
            text: &'a str,
        }

        let mut sections = Vec::new();
        for Section { id, source, volatile, range, .. } in &self.sections {
            let text = self.system.get(range.clone()).unwrap_or_default();
            sections.push(SectionJson { id, source, volatile: *volatile, text });
        }
        let mut map = serializer.serialize_map(None)?;
        self.route.serialize_entries(&mut map)?;
        map.serialize_entry("system", &self.system)?;
        map.serialize_entry("sections", &sections)?;
        map.serialize_entry("tools", &self.tools)?;
        map.serialize_entry("messages", &self.messages)?;
        map.serialize_entry("placeholders", &self.placeholders)?;
        map.serialize_entry("prompt", &self.name)?;
        map.serialize_entry("request", &self.options)?;
        map.serialize_entry("output", &self.output)?;
        map.serialize_entry("hash", &self.compute_hash())?;
        map.end()
    }
}
