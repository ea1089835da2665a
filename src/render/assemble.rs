//! Assembles sections, tools and messages into a [`Prompt`].

use std::sync::Arc;

use indexmap::IndexMap;
use minijinja::value::Serde;
use serde_json::Value as Json;

use super::layout::AssembledLayout;
use super::route::check_native_support;
use super::{BuildScope, Detail, Inputs, Message, Prompt, RenderQuery, list_mcp_tools};
use crate::pack::{Components, Name, Names, ResolvedPrompt, Servers};
use crate::template::Rendered;
use crate::{Code, Error, GenerationOptions, Pack, Result, Target};

/// The `[define]` that supplies the request option of the same name when `request` does not set it.
pub(crate) const PARALLEL_TOOL_CALLS: &str = "parallel_tool_calls";

impl Pack {
    /// Builds the prompt `main`. The same pack, target and inputs always give the same bytes.
    pub fn build(&self, target: &Target, inputs: &Inputs) -> Result<Prompt> {
        self.build_prompt(Self::MAIN_PROMPT, target, inputs)
    }

    /// Like [`Self::build`], for the prompt called `name`.
    pub fn build_prompt(&self, name: &str, target: &Target, inputs: &Inputs) -> Result<Prompt> {
        self.create_scope(name, target, inputs, Detail::Text)?.assemble_prompt()
    }
}

impl Prompt {
    /// Returns this prompt without the components of the sections at `indices`.
    pub(crate) fn drop_sections(&self, indices: &[usize]) -> Result<Self> {
        let scope = self.create_scope();
        let mut dropped_components = self.dropped_components.clone();
        let ids = indices.iter().filter_map(|&index| Some(&self.sections.get(index)?.id));
        dropped_components.extend(ids.filter_map(|id| scope.get_pack().components.find_index(id)));
        let variant = scope.get_variant()?;
        if variant.role.is_some() {
            return Ok(self.clone());
        }
        let AssembledLayout { text, sections, stable_len } =
            scope.assemble_layout(variant, &variant.layout, &dropped_components)?;
        let stable_len = stable_len.unwrap_or(text.text.len());
        Ok(Self { system: text.text, spans: text.spans, sections, stable_len, dropped_components, ..self.clone() })
    }

    /// Renders the component `tool_result`, which sees `result`, and `default_text` as `inherited`. Returns `None`
    /// if the pack has no such component.
    pub(crate) fn render_tool_result(&self, result: &Json, default_text: &str) -> Result<Option<String>> {
        let Some(component) = self.inputs.pack.0.components.find_index(Components::TOOL_RESULT) else {
            return Ok(None);
        };
        let default_text = Rendered::from(default_text.to_owned());
        let text = self.create_scope().render_formatter(component, ("result", Serde(result).into()), default_text)?;
        Ok(Some(text.text))
    }

    fn create_scope(&self) -> Arc<BuildScope> {
        let variant = Some(self.variant_index);
        Arc::new(BuildScope::new(self.model.clone(), self.inputs.clone(), self.prompt_index, variant, Detail::Text))
    }
}

impl BuildScope {
    pub(crate) fn assemble_prompt(self: &Arc<Self>) -> Result<Prompt> {
        let route = self.get_route()?;
        let variant = self.get_variant()?;
        self.check_prompt(variant)?;

        let (body, volatile_input) =
            self.tracker.track_volatile(|| self.assemble_layout(variant, &variant.layout, &[]));
        let mut system = body?;
        let mut messages = Vec::new();
        for item in &variant.messages {
            self.append_messages(item, &mut messages)?;
        }
        if let Some(role) = variant.role {
            let Rendered { text: content, spans } = std::mem::take(&mut system).text;
            if !content.is_empty() {
                messages.push(Message { role, content, volatile: volatile_input.is_some(), spans });
            }
        }

        let mut tools = self.list_enabled_forms()?.map(|form| self.get_tool(form?.tool)).collect::<Result<Vec<_>>>()?;
        let servers: Arc<Servers> = if variant.has_mcp_tools {
            self.get_query_value(RenderQuery::Servers)?.downcast_object().unwrap_or_default()
        } else {
            Arc::default()
        };
        if route.native.is_native() {
            let mcp_tools: Vec<_> = list_mcp_tools(&servers, &tools).map(Arc::new).collect();
            tools.extend(mcp_tools);
        }
        Ok(Prompt {
            name: variant.prompt.clone(),
            options: self.resolve_options(variant, route.native.is_native() && !tools.is_empty())?,
            route,
            stable_len: system.stable_len.unwrap_or(system.text.text.len()),
            system: system.text.text,
            spans: system.text.spans,
            sections: system.sections,
            tools,
            messages,
            placeholders: self.render_placeholders(variant)?,
            output: variant.output.as_ref().map(|schema| self.render_schema(schema)).transpose()?,
            body_role: variant.role,
            prompt_index: self.prompt,
            variant_index: variant.index,
            dropped_components: Vec::new(),
            inputs: self.inputs.clone(),
            servers,
        })
    }

    /// Fails if the prompt cannot be built for this variant and provider, whatever the inputs are.
    fn check_prompt(&self, variant: &ResolvedPrompt) -> Result<()> {
        let pack = self.get_pack();
        if !pack.has_prompt(self.prompt, variant.index) {
            let names = pack.list_variant_prompts(variant.index).cloned().collect::<Vec<_>>().join(", ");
            let ResolvedPrompt { id, prompt, .. } = variant;
            return Err(Error::new(Code::UnknownPrompt, format!("the variant `{id}` has no prompt `{prompt}`"))
                .with_help(format!(
                    "add `prompts/{prompt}.md`, or select another with {}: {names}",
                    self.inputs.caller.format_option("prompt")
                )));
        }
        Error::combine(variant.errors.iter().cloned())?;
        check_native_support(&pack.manifest, &self.model)
    }

    fn resolve_options(
        self: &Arc<Self>,
        variant: &ResolvedPrompt,
        has_native_tools: bool,
    ) -> Result<GenerationOptions> {
        let mut options = variant.request.clone();
        if let Some(Name::Define(index)) = self.get_pack().names.get(PARALLEL_TOOL_CALLS)
            && has_native_tools
            && options.parallel_tool_calls.is_none()
        {
            options.parallel_tool_calls = Some(self.is_query_true(RenderQuery::Define(index))?);
        }
        Ok(options)
    }

    fn render_placeholders(self: &Arc<Self>, variant: &ResolvedPrompt) -> Result<IndexMap<String, String>> {
        let names = &self.get_pack().names;
        let mut placeholders = IndexMap::new();
        let model_family = names.placeholders[Names::MODEL_FAMILY].as_str();
        for name in [model_family].into_iter().chain(variant.placeholders.keys().map(AsRef::as_ref)) {
            let Some(Name::Placeholder(index)) = names.get(name) else { continue };
            match self.render_placeholder(index) {
                // The prompt has rendered, so it does not read this placeholder or its unset input.
                Err(error) if error.code == Code::InvalidInput => {}
                value => placeholders.extend(value?.map(|value| (name.to_owned(), value.text.clone()))),
            }
        }
        Ok(placeholders)
    }
}
