//! A pack's file formats, loaded and validated.

mod catalog;
mod code;
mod component;
mod data;
mod edits;
mod file_kind;
mod ids;
mod includes;
mod input;
mod layers;
mod layout;
mod load;
mod manifest;
mod mcp;
mod merge;
mod message;
mod names;
mod output;
mod parameter;
mod prompt;
mod record;
mod resolved;
mod schema;
mod starter;
mod tool;
mod variant;

use std::sync::Arc;

pub use catalog::*;
pub(crate) use code::{Snippet, SnippetKind};
#[cfg(any(feature = "cli", test))]
pub(crate) use component::split_front_matter;
pub(crate) use component::{ComponentFile, Components, Definition};
pub(crate) use data::Data;
pub use file_kind::FileKind;
pub(crate) use file_kind::{PackFile, classify_path};
pub(crate) use ids::{ComponentId, PromptId, ToolId, VariantId};
pub use input::Kind;
pub(crate) use input::{Input, format_value};
pub(crate) use layers::{Layer, Layers, canonicalize_id};
pub(crate) use layout::{Layout, Part, Prose};
#[cfg(feature = "fs")]
pub use load::StoredPack;
pub(crate) use manifest::{Manifest, add_declaration_help};
pub(crate) use mcp::{Server, Servers};
pub(crate) use message::MessageItem;
pub use message::Role;
pub(crate) use names::{Name, Names};
pub(crate) use parameter::Parameter;
pub(crate) use prompt::{PromptDefinition, Prompts};
pub(crate) use resolved::ResolvedPrompt;
#[cfg(feature = "cli")]
pub(crate) use schema::{KeyRole, ValueRole};
pub use starter::{list_builtin_files, list_starter_files};
pub(crate) use tool::{McpCall, NativeType, ResolvedTool, Tools};
pub(crate) use variant::{Example, GENERIC, VariantHeader, Variants};

use crate::model::ModelTable;
use crate::source::EmbeddedSource;
use crate::template::Engine;
use crate::{Error, Result};

/// A loaded pack: an immutable snapshot of its files. It is cheap to clone, and threads can share it.
#[derive(Clone)]
pub struct Pack(pub(crate) Arc<PackContents>);

pub(crate) struct PackContents {
    pub layers: Arc<Layers>,
    pub manifest: Manifest,
    pub models: Arc<ModelTable>,
    pub variants: Variants,
    pub components: Components,
    pub prompts: Prompts,
    pub tools: Tools,
    pub names: Names,
    pub engine: Engine,
}

impl Pack {
    /// The name of the built-in pack where a path is expected.
    pub const BUILTIN: &str = EmbeddedSource::NAME;

    /// The name of the default prompt.
    pub const MAIN_PROMPT: &str = "main";
}

impl PackContents {
    /// Lists the prompt names by index: `main`, then the others sorted.
    pub fn list_prompt_names(&self) -> impl Iterator<Item = &Arc<str>> {
        self.prompts.0.iter().map(|entry| &entry.name)
    }

    pub fn find_prompt(&self, name: &str) -> Result<PromptId> {
        let id = canonicalize_id(name);
        let exact = self.list_prompt_names().position(|known| **known == *name);
        exact
            .or_else(|| self.list_prompt_names().position(|known| canonicalize_id(known) == id))
            .map(PromptId::new)
            .ok_or_else(|| {
                let error =
                    Error::from_unknown_name(crate::Code::UnknownPrompt, "prompt", name, self.list_prompt_names());
                self.layers.add_extension_help(error, "prompts", name)
            })
    }

    /// Returns whether `variant` has `prompt`, without reading a prompt file. `main` is missing only if the pack has
    /// other prompts and nothing defines the layout or the messages of `main`.
    pub fn has_prompt(&self, prompt: PromptId, variant: VariantId) -> bool {
        let headers = self.variants.get_all();
        let mut files = headers[variant].chain.iter().flat_map(|&ancestor| &headers[ancestor].files);
        let defines_main =
            |file: &variant::LayerFile| file.keys.has_layout() || !file.keys.messages.edit.add.is_empty();
        prompt == Prompts::MAIN && (self.prompts.0.len() == 1 || files.any(defines_main))
            || !self.list_prompt_definitions(prompt, variant).is_empty()
    }

    /// Lists the names of the prompts that `variant` has.
    pub fn list_variant_prompts(&self, variant: VariantId) -> impl Iterator<Item = &Arc<str>> {
        let entries = self.prompts.0.iter_enumerated().filter(move |(prompt, _)| self.has_prompt(*prompt, variant));
        entries.map(|(_, entry)| &entry.name)
    }

    /// Returns `prompt` as `variant` resolves it. A prompt that the variant does not have is empty.
    pub fn resolve_prompt(&self, prompt: PromptId, variant: VariantId) -> &ResolvedPrompt {
        self.prompts.0[prompt].resolved[variant].get_or_init(|| ResolvedPrompt::resolve(self, prompt, variant))
    }

    /// Returns the `main` prompt of the variant at `index`.
    pub fn get_variant(&self, index: VariantId) -> &ResolvedPrompt {
        self.resolve_prompt(Prompts::MAIN, index)
    }

    /// Lists the indices of each prompt and each variant that has it, `main` first.
    pub fn list_prompt_indices(&self) -> impl Iterator<Item = (PromptId, VariantId)> {
        let variants = self.variants.get_all();
        let pairs =
            self.prompts.0.indices().flat_map(|prompt| variants.indices().map(move |variant| (prompt, variant)));
        pairs.filter(|&(prompt, variant)| self.has_prompt(prompt, variant))
    }

    /// Lists each prompt in each variant that has it, `main` first.
    pub fn list_prompt_variants(&self) -> impl Iterator<Item = &ResolvedPrompt> {
        self.list_prompt_indices().map(|(prompt, variant)| self.resolve_prompt(prompt, variant))
    }

    pub fn list_variants(&self) -> impl Iterator<Item = &ResolvedPrompt> {
        self.variants.get_all().indices().map(|index| self.get_variant(index))
    }

    /// Lists the definitions of `component` that apply in `variant`, in search order.
    pub fn list_definitions<'a>(
        &'a self,
        variant: &'a ResolvedPrompt,
        component: ComponentId,
    ) -> impl Iterator<Item = &'a Definition> {
        variant.definitions[component].iter().map(move |&index| &self.components.get_definitions(component)[index])
    }

    /// Lists the files of `prompt` that apply in `variant`, in search order, each with the distance of its owner in
    /// the `extends` chain. The distance of a shared file is the length of the chain.
    pub fn list_prompt_definitions(&self, prompt: PromptId, variant: VariantId) -> Vec<(usize, &PromptDefinition)> {
        let headers = self.variants.get_all();
        let chain = &headers[variant].chain;
        let get_rank = |definition: &PromptDefinition| match &definition.variant {
            None => Some(chain.len()),
            Some(owner) => chain.iter().position(|&ancestor| *headers[ancestor].id == **owner),
        };
        let definitions = self.prompts.0[prompt].definitions.iter();
        let mut ranked = Vec::from_iter(definitions.filter_map(|definition| Some((get_rank(definition)?, definition))));
        ranked.sort_by_key(|(rank, definition)| (definition.layer, *rank));
        ranked
    }
}
