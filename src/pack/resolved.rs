//! One prompt of one variant, with all inherited keys merged.

use std::sync::Arc;

use index_vec::IndexVec;
use minijinja::Value;
use minijinja::value::Serde;

use super::data::{Data, merge_maps};
use super::layers::collect_error;
use super::layout::{Layout, SECTION_SUFFIX};
use super::merge::{Edit, ListEdit};
use super::output::validate_output_schema;
use super::prompt::{BodyRole, PromptDefinition, PromptFile, ToolSelection};
use super::tool::ResolvedTool;
use super::variant::{Budget, LayerFile, VariantFile};
use super::{ComponentId, MessageItem, PackContents, PromptId, Prompts, Role, ToolId, VariantId};
use crate::diagnostic::SourceFile;
use crate::syntax::{Map, Text};
use crate::template::Template;
use crate::{Code, Error, GenerationOptions, Span};

pub(crate) struct ResolvedPrompt {
    pub index: VariantId,
    pub id: Arc<str>,
    /// The name of the prompt.
    pub prompt: Arc<str>,
    /// The role of the text of `layout`; `None` for the system prompt.
    pub role: Option<Role>,
    pub labels: Map<Data>,
    pub layout: Layout,
    pub separator: Arc<str>,
    /// In the order of the prompt and the request.
    pub tools: Vec<Arc<ResolvedTool>>,
    /// By tool: its form, if this prompt lists it.
    pub forms: IndexVec<ToolId, Option<Arc<ResolvedTool>>>,
    /// Whether the tools of MCP servers are enabled too.
    pub has_mcp_tools: bool,
    /// By component: the indices of the definitions that apply, in search order.
    pub definitions: IndexVec<ComponentId, Vec<usize>>,
    pub placeholders: Map<Template>,
    pub config: Value,
    pub messages: Vec<MessageItem>,
    pub request: GenerationOptions,
    pub output: Option<Data>,
    /// The token count, and its source text. Its span is computed only on request.
    pub budget: Option<(usize, Text)>,
    /// The errors of the merge. Any of them fails a build.
    pub errors: Vec<Error>,
}

struct Merger<'a> {
    pack: &'a PackContents,
    variant: ResolvedPrompt,
    /// `None` until a file sets `tools`.
    tools: Option<Vec<ToolId>>,
    config: Map<Data>,
    /// The last file that sets `output`.
    output_origin: Option<Span>,
}

/// An [`Edit`] whose names have been resolved.
struct ResolvedEdit<Id> {
    add: Vec<Id>,
    remove: Vec<Id>,
    after: Option<Id>,
}

impl ResolvedPrompt {
    pub(super) fn resolve(pack: &PackContents, prompt: PromptId, index: VariantId) -> Self {
        let headers = pack.variants.get_all();
        let chain: Vec<Arc<str>> = headers[index].chain.iter().map(|&index| headers[index].id.clone()).collect();
        let variant = Self {
            index,
            id: chain[0].clone(),
            prompt: pack.prompts.0[prompt].name.clone(),
            separator: "====".into(),
            forms: pack.tools.specs.iter().map(|_| None).collect(),
            has_mcp_tools: true,
            definitions: pack.components.list_ids().map(|id| pack.components.get_search_order(id, &chain)).collect(),
            role: None,
            labels: Map::default(),
            layout: Layout::default(),
            tools: Vec::new(),
            placeholders: Map::default(),
            config: Value::default(),
            messages: Vec::new(),
            request: GenerationOptions::default(),
            output: None,
            budget: None,
            errors: Vec::new(),
        };
        let mut merger = Merger { pack, variant, tools: None, config: Map::default(), output_origin: None };
        if prompt == Prompts::MAIN {
            merger.merge_main_prompt()
        } else {
            merger.merge_named_prompt(prompt)
        }

        let Merger { mut variant, tools, config, output_origin, .. } = merger;
        variant.config = Serde(Data::Map(config).to_json()).into();
        if let (Some(schema), Some(origin)) = (&variant.output, &output_origin) {
            variant.errors.extend(validate_output_schema(schema, origin));
        }
        for tool in tools.unwrap_or_default() {
            if variant.forms[tool].is_none() {
                let form = Arc::new(pack.tools.resolve_form(tool, &chain));
                variant.has_mcp_tools |= form.calls_mcp.is_some();
                variant.forms[tool] = Some(form.clone());
                variant.tools.push(form);
            }
        }
        variant
    }

    /// Returns whether it has the label that allows native tool calls.
    pub fn allows_native(&self) -> bool {
        matches!(self.labels.get("use_native_tools"), Some(Data::Scalar(value)) if *value == 1 || *value == true)
    }
}

impl<'a> Merger<'a> {
    /// Lists the variant files in merge order, each with its distance from this variant in the `extends` chain.
    fn list_variant_files(&self) -> Vec<(usize, &'a LayerFile)> {
        let headers = self.pack.variants.get_all();
        let ancestors = headers[self.variant.index].chain.iter().enumerate().rev();
        ancestors.flat_map(|(rank, &index)| headers[index].files.iter().map(move |file| (rank, file))).collect()
    }

    /// Interleaves the variant files with `prompts/main.*`. A prompt file follows each variant file of a lower layer,
    /// and in its own layer those of its variant and that variant's ancestors. A shared one ranks with `generic`.
    fn merge_main_prompt(&mut self) {
        let mut pending = self.pack.list_prompt_definitions(Prompts::MAIN, self.variant.index);
        let files = self.list_variant_files();
        let (generic_rank, _) = files[0];
        for (position, &(file_rank, file)) in files.iter().enumerate() {
            self.merge_shared_keys(&file.keys);
            self.merge_main_keys(file);
            let precedes_rest = |(rank, definition): &mut (usize, &PromptDefinition)| {
                let key = (definition.layer, generic_rank.min(*rank));
                files[position + 1..].iter().all(|(rank, file)| (file.layer, *rank) < key)
            };
            while let Some((rank, definition)) = pending.pop_if(precedes_rest) {
                let is_sibling = (definition.layer, generic_rank.min(rank)) == (file.layer, file_rank);
                if is_sibling && file.keys.has_layout() {
                    self.check_single_layout(definition, file);
                }
                self.merge_prompt_file(definition, &[]);
            }
        }
    }

    /// Reports a `main` prompt file that would discard the layout of the variant file beside it.
    fn check_single_layout(&mut self, definition: &PromptDefinition, sibling: &LayerFile) {
        let body = definition.get_contents(&self.pack.layers).ok().and_then(|keys| keys.template.as_ref());
        if let Some(body) = body
            && !crate::template::tags::has_name(body, "inherited")
        {
            let error =
                body.make_error(format!("`{}` also defines the layout of the prompt `main`", sibling.file.path));
            let help = "remove its `components` or `template`, or place that layout here with `{{ inherited }}`";
            self.variant.errors.push(error.with_help(help));
        }
    }

    fn merge_named_prompt(&mut self, prompt: PromptId) {
        for (_, file) in self.list_variant_files() {
            self.merge_shared_keys(&file.keys);
        }
        let definitions = self.pack.list_prompt_definitions(prompt, self.variant.index);
        let inherits_tools = definitions.iter().any(|(_, definition)| {
            let tools = definition.get_contents(&self.pack.layers).ok().and_then(|keys| keys.tools.as_ref());
            tools.is_some_and(|tools| !matches!(tools, ToolSelection::List(list) if list.replaces))
        });
        let main_tools = if inherits_tools { self.pack.get_variant(self.variant.index).tools.as_slice() } else { &[] };
        let main_tools = Vec::from_iter(main_tools.iter().map(|form| form.tool));
        self.variant.has_mcp_tools = false;
        for (_, definition) in definitions.iter().rev() {
            self.merge_prompt_file(definition, &main_tools);
        }
    }

    /// Merges the variant keys that apply to every prompt.
    fn merge_shared_keys(&mut self, keys: &VariantFile) {
        let VariantFile {
            labels,
            config,
            placeholders,
            separator,
            // `merge_main_keys` merges these.
            components: _,
            template: _,
            tools: _,
            messages: _,
            request: _,
            output: _,
            budget: _,
            // These become definitions of components.
            overrides: _,
            // These are not inherited, and are in the `VariantHeader`.
            description: _,
            version: _,
            tags: _,
            extends: _,
            priority: _,
            r#match: _,
            examples: _,
        } = keys;
        let variant = &mut self.variant;
        merge_maps(&mut variant.labels, labels);
        merge_maps(&mut self.config, config);
        variant.placeholders.extend(placeholders.iter().map(|(name, value)| (name.clone(), value.clone())));
        if let Some(separator) = separator {
            variant.separator = Arc::from(&**separator);
        }
    }

    fn merge_main_keys(&mut self, LayerFile { file, keys, .. }: &LayerFile) {
        self.merge_request_keys(
            file,
            &keys.messages,
            keys.request.as_ref(),
            keys.output.as_ref(),
            keys.budget.as_ref(),
        );
        self.merge_layout(keys);
        self.merge_tools(&keys.tools, &[]);
    }

    fn merge_prompt_file(&mut self, definition: &PromptDefinition, main_tools: &[ToolId]) {
        let contents = definition.get_contents(&self.pack.layers);
        let contents = contents.and_then(|keys| Ok((keys, definition.read_source_file(&self.pack.layers)?)));
        let Some((keys, file)) = collect_error(contents, &mut self.variant.errors) else { return };
        let PromptFile { role, tools, request, output, messages, budget, template, description: _ } = keys;
        self.merge_request_keys(&file, messages, request.as_ref(), output.as_ref(), budget.as_ref());
        self.variant.role = role.map_or(self.variant.role, |role| match role {
            BodyRole::System => None,
            BodyRole::User => Some(Role::User),
            BodyRole::Assistant => Some(Role::Assistant),
        });
        let is_main = self.variant.prompt == self.pack.prompts.0[Prompts::MAIN].name;
        match tools {
            Some(ToolSelection::List(list)) => {
                let has_mcp_tools = self.variant.has_mcp_tools || self.tools.is_none();
                self.variant.has_mcp_tools = is_main || has_mcp_tools && !list.replaces;
                self.merge_tools(list, main_tools);
            }
            Some(ToolSelection::Inherit(_)) if !is_main => {
                self.tools = Some(main_tools.to_vec());
                self.variant.has_mcp_tools = true;
            }
            _ => {}
        }
        if let Some(template) = template {
            let layout = self.parse_layout(template);
            let inherited = std::mem::replace(&mut self.variant.layout, layout);
            self.variant.layout.set_inherited(inherited);
        }
    }

    fn merge_request_keys(
        &mut self,
        file: &Arc<SourceFile>,
        messages: &ListEdit<MessageItem>,
        request: Option<&GenerationOptions>,
        output: Option<&Data>,
        budget: Option<&Budget>,
    ) {
        let variant = &mut self.variant;
        variant.errors.extend(messages.apply_to(&mut variant.messages, "message", MessageItem::get_name).err());
        if let Some(Budget { token_count, text }) = budget {
            variant.budget = Some((*token_count, text.clone()));
        }
        if let Some(request) = request {
            variant.request = request.clone().merge_over(&variant.request);
        }
        if let Some(output) = output {
            variant.output.get_or_insert(Data::Scalar(serde_json::Value::Null)).merge(output);
            self.output_origin = Some(file.get_span_at(0));
        }
    }

    /// Applies `list` to the tools so far, or to `default_tools` if no file has set any.
    fn merge_tools(&mut self, list: &ListEdit<Text>, default_tools: &[ToolId]) {
        let ResolvedEdit { add, remove, after } = self.resolve_edit(&list.edit, Self::resolve_tool);
        let tools = self.tools.get_or_insert_with(|| default_tools.to_vec());
        if list.replaces {
            *tools = add;
        } else {
            ListEdit::splice_items(tools, &add, &remove, after, |&tool| tool);
        }
    }

    fn parse_layout(&mut self, template: &Text) -> Layout {
        let separator = self.variant.separator.clone();
        Layout::parse(template, &separator, &mut |name, offset| {
            if self.pack.names.is_declared(name) {
                return None;
            }
            let id = name.strip_suffix(SECTION_SUFFIX)?;
            self.resolve_component(id, template, offset)
        })
    }

    fn merge_layout(&mut self, keys: &VariantFile) {
        if let Some(template) = &keys.template {
            self.variant.layout = self.parse_layout(template);
        }
        let Some(list) = &keys.components else { return };
        let ResolvedEdit { add, remove, after } =
            self.resolve_edit(&list.edit, |merger, id| merger.resolve_component(id, id, 0));
        let Some(template) = &keys.template else {
            return self.variant.layout.apply_edit(list.replaces, &add, &remove, after);
        };
        let placed: Vec<ComponentId> = self.variant.layout.list_components().collect();
        let get_id = |component: &ComponentId| self.pack.components.get_id(*component);
        let is_omitted =
            |component: &&ComponentId| remove.contains(component) || list.replaces && !add.contains(component);
        let message = if let Some(component) = add.iter().find(|component| !placed.contains(component)) {
            format!("`components` lists `{}`, but `template` does not place it", get_id(component))
        } else if let Some(component) = placed.iter().find(is_omitted) {
            format!("`components` omits `{}`, but `template` places it", get_id(component))
        } else {
            return;
        };
        self.variant.errors.push(template.make_error(message).with_help("a `template` alone implies its components"));
    }

    fn resolve_edit<Id>(
        &mut self,
        edit: &Edit<Text>,
        resolve_name: fn(&mut Self, &Text) -> Option<Id>,
    ) -> ResolvedEdit<Id> {
        let mut resolve_all = |names: &[Text]| Vec::from_iter(names.iter().filter_map(|name| resolve_name(self, name)));
        ResolvedEdit {
            add: resolve_all(&edit.add),
            remove: resolve_all(&edit.remove),
            after: resolve_all(edit.after.as_slice()).pop(),
        }
    }

    fn resolve_component(&mut self, id: &str, text: &Text, offset: usize) -> Option<ComponentId> {
        let components = &self.pack.components;
        let is_defined = |&component: &ComponentId| !self.variant.definitions[component].is_empty();
        let index = components.find_index(id).filter(is_defined);
        if index.is_none() {
            let known = components.list_ids().filter(is_defined).map(|component| components.get_id(component));
            let mut error = Error::from_unknown_name(Code::UnknownComponent, "component", id, known);
            error = self.pack.layers.add_extension_help(error, "components", id);
            self.variant.errors.push(error.with_span(text.get_span_at(offset)));
        }
        index
    }

    fn resolve_tool(&mut self, name: &Text) -> Option<ToolId> {
        let index = self.pack.tools.find_indices(name).first().copied();
        if index.is_none() {
            let error = Error::from_unknown_name(Code::UnknownTool, "tool", name, self.pack.tools.list_known_names());
            self.variant
                .errors
                .push(self.pack.layers.add_extension_help(error, "tools", name).with_span(name.get_span()));
        }
        index
    }
}
