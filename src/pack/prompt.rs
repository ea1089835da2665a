//! Prompt files: `prompts/NAME.*` and `variants/VARIANT/prompts/NAME.*`. A file is parsed on first use.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::{Arc, OnceLock};

use index_vec::IndexVec;
use schemars::JsonSchema;
use serde::de::value::{MapAccessDeserializer, SeqAccessDeserializer};
use serde::de::{self, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};

use super::component::parse_front_matter;
use super::layers::{Layers, make_duplicate_error};
use super::merge::ListEdit;
use super::schema::ValueRole;
use super::variant::Budget;
use super::{Data, FileKind, MessageItem, Pack, PackFile, PromptId, ResolvedPrompt, VariantId, classify_path};
use crate::source::Format;
use crate::syntax::{Document, Text};
use crate::{Error, GenerationOptions, Result};

/// A prompt. In a text file, these keys are the front matter.
#[derive(Deserialize, JsonSchema, Default)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct PromptFile {
    /// The purpose of the prompt.
    pub description: Option<Text>,
    /// The role of the body; `system` by default. With another role, the body is the last message.
    pub role: Option<BodyRole>,
    /// A list of tools, `inherit`, or {add, remove} on the variant's tools. Only `main` inherits by default.
    #[schemars(extend("x-values" = ValueRole::ToolReference))]
    pub tools: Option<ToolSelection>,
    /// Options of the request.
    #[schemars(extend("x-values" = ValueRole::RequestOptions))]
    pub request: Option<GenerationOptions>,
    /// The JSON Schema of the reply.
    #[schemars(extend("x-values" = ValueRole::JsonSchema))]
    pub output: Option<Data>,
    /// Messages that follow the system prompt.
    pub messages: ListEdit<MessageItem>,
    /// The maximum token count of the system prompt and tools; `check` fails above it.
    pub budget: Option<Budget>,
    /// The body. `{{ inherited }}` is the body of the prompt that it overrides.
    #[schemars(extend("x-values" = ValueRole::Layout))]
    pub template: Option<Text>,
}

#[derive(Debug, Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(crate) enum BodyRole {
    System,
    User,
    Assistant,
}

#[derive(JsonSchema)]
#[schemars(untagged)]
pub(crate) enum ToolSelection {
    Inherit(InheritKeyword),
    List(ListEdit<Text>),
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(crate) enum InheritKeyword {
    Inherit,
}

/// One file that defines a prompt.
pub(crate) struct PromptDefinition {
    pub layer: usize,
    /// The variant that it belongs to; `None` if it is shared.
    pub variant: Option<String>,
    /// The display path.
    pub file: Arc<str>,
    path: String,
    contents: OnceLock<Result<PromptFile>>,
}

pub(crate) struct PromptEntry {
    pub name: Arc<str>,
    pub definitions: Vec<PromptDefinition>,
    /// By variant.
    pub(super) resolved: IndexVec<VariantId, OnceLock<ResolvedPrompt>>,
}

/// `main` first, then the other prompts sorted by name.
pub(crate) struct Prompts(pub IndexVec<PromptId, PromptEntry>);

impl Prompts {
    /// The index of `main`.
    pub const MAIN: PromptId = PromptId::from_raw_unchecked(0);

    pub(super) fn load(layers: &Layers, errors: &mut Vec<Error>) -> Self {
        let mut by_name = BTreeMap::<String, Vec<PromptDefinition>>::new();
        for (index, layer) in layers.get_all().iter().enumerate() {
            for path in layer.list_paths() {
                let Some(PackFile { kind: FileKind::Prompt, variant, name: Some(name), .. }) = classify_path(path)
                else {
                    continue;
                };
                let variant = variant.map(str::to_lowercase);
                let definitions = by_name.entry(name.clone()).or_default();
                if let Some(first) = definitions.iter().find(|other| other.layer == index && other.variant == variant) {
                    errors.push(match layer.read_file(path) {
                        Ok(file) => make_duplicate_error("prompt", &name, &first.file, file.get_span_at(0)),
                        Err(error) => error,
                    });
                    continue;
                }
                let file = layer.get_display_path(path).into();
                let path = path.to_owned();
                definitions.push(PromptDefinition { layer: index, variant, file, path, contents: OnceLock::new() });
            }
        }
        let main = (Pack::MAIN_PROMPT.to_owned(), by_name.remove(Pack::MAIN_PROMPT).unwrap_or_default());
        let make_entry = |(name, definitions): (String, _)| PromptEntry {
            name: name.into(),
            definitions,
            resolved: IndexVec::new(),
        };
        Self([main].into_iter().chain(by_name).map(make_entry).collect())
    }

    pub fn list_definitions(&self) -> impl Iterator<Item = &PromptDefinition> {
        self.0.iter().flat_map(|entry| &entry.definitions)
    }
}

impl PromptDefinition {
    pub fn get_contents(&self, layers: &Layers) -> Result<&PromptFile> {
        self.contents.get_or_init(|| self.parse_file(layers)).as_ref().map_err(Error::clone)
    }

    pub fn read_source_file(&self, layers: &Layers) -> Result<Arc<crate::diagnostic::SourceFile>> {
        layers.get_all()[self.layer].read_file(&self.path)
    }

    fn parse_file(&self, layers: &Layers) -> Result<PromptFile> {
        let file = self.read_source_file(layers)?;
        if let Some(format) = Format::from_path(&self.path) {
            return Document::parse_file(&file, format);
        }
        let (keys, body): (PromptFile, Text) = parse_front_matter(file)?;
        if let Some(template) = keys.template {
            return Err(template.make_error("the template of a text file is the body below its front matter"));
        }
        // An override that has only front matter keeps the inherited body.
        let is_front_matter_only = body.trim().is_empty() && !body.get_file().text.trim().is_empty();
        Ok(PromptFile { template: (!is_front_matter_only).then_some(body), ..keys })
    }
}

impl<'de> Deserialize<'de> for ToolSelection {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct SelectionVisitor;

        impl<'de> Visitor<'de> for SelectionVisitor {
            type Value = ToolSelection;

            fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
                f.write_str("a list, `inherit`, or {add: [...], remove: [...]}")
            }

            fn visit_str<E: de::Error>(self, text: &str) -> Result<ToolSelection, E> {
                InheritKeyword::deserialize(de::value::StrDeserializer::new(text)).map(ToolSelection::Inherit)
            }

            fn visit_seq<A: SeqAccess<'de>>(self, access: A) -> Result<ToolSelection, A::Error> {
                ListEdit::deserialize(SeqAccessDeserializer::new(access)).map(ToolSelection::List)
            }

            fn visit_map<A: MapAccess<'de>>(self, access: A) -> Result<ToolSelection, A::Error> {
                ListEdit::deserialize(MapAccessDeserializer::new(access)).map(ToolSelection::List)
            }
        }

        deserializer.deserialize_any(SelectionVisitor)
    }
}
