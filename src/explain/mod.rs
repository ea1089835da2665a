//! Reports how a prompt was routed and assembled, with the token count of each part.

mod blame;
#[cfg(feature = "cli")]
mod blocks;
mod condition;
mod items;
mod text;

use std::sync::Arc;

use serde::Serialize;

use crate::pack::{Layout, ResolvedPrompt};
use crate::render::{BuildScope, Detail};
use crate::tokenizer::TokenCounter;
use crate::{Api, Inputs, Model, NativeChoice, Pack, Prompt, Result, Target, Version};
pub use blame::{BlamedLine, blame_prompt, format_blame};
#[cfg(feature = "cli")]
pub(crate) use blocks::list_blocks;
use items::ItemBuilder;

/// The report of one build. It prints and serializes as `promptc explain` does.
#[derive(Debug, Serialize)]
pub struct Explanation {
    model: ModelSummary,
    prompt: Arc<str>,
    variant: Arc<str>,
    extends: Vec<Arc<str>>,
    candidates: Vec<Candidate>,
    native_tools: bool,
    native: NativeChoice,
    native_reason: String,
    sections: Vec<Item>,
    rules: Vec<RuleFile>,
    tools: Vec<Item>,
    messages: Vec<Item>,
    tokens: usize,
    cached_tokens: usize,
    /// The section that ends the cached prefix, and the volatile input that it reads.
    cache_ends_before: Option<(Arc<str>, String)>,
}

#[derive(Debug, Serialize)]
struct ModelSummary {
    id: String,
    sent_as: String,
    name: String,
    line: Arc<str>,
    version: Option<Version>,
    family: Arc<str>,
    provider: Arc<str>,
    provider_reason: &'static str,
    api: Api,
}

#[derive(Debug, Serialize)]
struct Candidate {
    variant: Arc<str>,
    priority: Option<i64>,
    chosen: bool,
    reason: String,
}

/// A section, a tool or a message.
#[derive(Debug, Serialize)]
struct Item {
    id: String,
    source: String,
    /// The fallback that supplied it.
    origin: String,
    tokens: usize,
    /// Why it is not in the prompt.
    absent: Option<String>,
}

/// An item of the input `instructions`.
#[derive(Debug, Serialize)]
struct RuleFile {
    path: String,
    tokens: usize,
}

/// Builds the prompt `prompt_name` for `target`, and reports how it was routed and assembled.
pub fn explain_prompt(pack: &Pack, prompt_name: &str, target: &Target, inputs: &Inputs) -> Result<Explanation> {
    let scope = pack.create_scope(prompt_name, target, inputs, Detail::Text)?;
    let prompt = scope.assemble_prompt()?;
    let variant = scope.get_variant()?;
    let mut builder = ItemBuilder { scope: &scope, variant, prompt: &prompt, counter: TokenCounter::default() };
    let model = &prompt.model;
    let headers = pack.0.variants.get_all();
    let stable_prefix = Prompt { system: prompt.system[..prompt.stable_len].to_owned(), ..prompt.clone() };
    let native_reason = if pack.0.manifest.native_only {
        "the pack sets `native_only`"
    } else {
        "the input, the provider and the variant all allow it"
    };
    Ok(Explanation {
        model: ModelSummary {
            id: model.id.clone(),
            sent_as: model.wire_id.clone(),
            name: model.name.clone(),
            line: model.line.clone(),
            version: model.version,
            family: model.family.clone(),
            provider: model.provider.id.clone(),
            provider_reason: get_provider_reason(pack, target, model)?,
            api: model.api,
        },
        prompt: prompt.name.clone(),
        variant: variant.id.clone(),
        extends: headers[variant.index].chain[1..].iter().map(|&parent| headers[parent].id.clone()).collect(),
        candidates: builder.list_candidates(target.variant.is_some()),
        native_tools: prompt.native.is_native(),
        native: prompt.native,
        native_reason: prompt.get_xml_reason().unwrap_or_else(|| native_reason.to_owned()),
        sections: builder.list_sections(&variant.layout)?,
        rules: builder.list_rules()?,
        tools: builder.list_tools()?,
        messages: builder.list_messages(),
        tokens: prompt.count_tokens(&mut builder.counter),
        cached_tokens: stable_prefix.count_tokens(&mut builder.counter),
        cache_ends_before: if variant.role.is_none() {
            find_volatile_part(&scope, variant, &variant.layout)
        } else {
            None
        },
    })
}

fn get_provider_reason(pack: &Pack, target: &Target, model: &Model) -> Result<&'static str> {
    let resolve_id = |id: &str| pack.0.models.resolve(&Target::new(id));
    let alias = target.route_as.as_deref().map(resolve_id).transpose()?;
    Ok(if target.provider.is_some() {
        "named by --provider"
    } else if model.wire_id != model.id {
        "named by the id's first segment"
    } else if alias.is_some_and(|alias| alias.wire_id != alias.id && alias.provider == model.provider) {
        "named by the first segment of --as"
    } else if model.provider.id == resolve_id("?")?.provider.id {
        "the fallback, as nothing names one"
    } else {
        "the vendor's own API"
    })
}

/// Returns the id of the first part of `layout` that reads a volatile input, and the name of that input.
fn find_volatile_part(
    scope: &Arc<BuildScope>,
    variant: &ResolvedPrompt,
    layout: &Layout,
) -> Option<(Arc<str>, String)> {
    layout.list_parts().find_map(|part| {
        if let Some(inherited) = part.get_inherited_layout() {
            return find_volatile_part(scope, variant, inherited);
        }
        let (_, volatile_input) = scope.tracker.track_volatile(|| scope.render_part(part));
        let input = &scope.get_pack().manifest.inputs[volatile_input?];
        let (id, _) = scope.get_part_label(variant, part);
        Some((id, input.name.to_string()))
    })
}
