//! The rows of an explanation: candidate variants, sections, tools, rule files and messages.

use std::sync::Arc;

use super::condition::describe_condition;
use super::{Candidate, Item, RuleFile};
use crate::pack::{ComponentId, Layout, Part, Prose, ResolvedPrompt, ToolId, VariantId};
use crate::render::BuildScope;
use crate::template::{Expression, Rendered};
use crate::tokenizer::TokenCounter;
use crate::{Pack, Prompt, Result};

pub(super) struct ItemBuilder<'a> {
    pub scope: &'a Arc<BuildScope>,
    pub variant: &'a ResolvedPrompt,
    pub prompt: &'a Prompt,
    pub counter: TokenCounter,
}

impl ItemBuilder<'_> {
    pub fn list_candidates(&self, is_forced: bool) -> Vec<Candidate> {
        let variants = &self.scope.get_pack().variants;
        let without_match = variants.get_all().indices().filter(|index| !variants.matchers.contains(index));
        let make_candidate = |index: VariantId| {
            let header = &variants.get_all()[index];
            let chosen = index == self.variant.index;
            let reason = match header.matcher.as_ref().map(|matcher| describe_condition(self.scope, matcher)) {
                _ if chosen && is_forced => "named by --variant".to_owned(),
                Some((true, reason)) if chosen => reason,
                Some((true, reason)) if is_forced => format!("overridden by --variant, though {reason}"),
                Some((true, reason)) => format!("outranked by {}, though {reason}", self.variant.id),
                Some((false, reason)) if !chosen => reason,
                _ if chosen => "the fallback, as no `match` is true".to_owned(),
                _ if index == variants.generic => "the fallback, which was not needed".to_owned(),
                _ => "it has no `match`".to_owned(),
            };
            Candidate {
                variant: header.id.clone(),
                priority: header.matcher.is_some().then_some(header.priority),
                chosen,
                reason,
            }
        };
        variants.matchers.iter().copied().chain(without_match).map(make_candidate).collect()
    }

    pub fn list_sections(&mut self, layout: &Layout) -> Result<Vec<Item>> {
        let mut items = Vec::new();
        for part in layout.list_parts() {
            match (part, part.get_inherited_layout()) {
                (_, Some(inherited)) => items.extend(self.list_sections(inherited)?),
                (Part::Section(component), _) => {
                    let text = self.scope.render_part(part)?.text;
                    items.push(self.describe_component(*component, &text)?);
                }
                (Part::Prose(prose), _) => items.extend(self.describe_prose(prose, &self.scope.render_part(part)?)?),
            }
        }
        Ok(items)
    }

    fn describe_component(&mut self, component: ComponentId, text: &str) -> Result<Item> {
        let pack = self.scope.get_pack();
        let (id, source) = self.scope.get_part_label(self.variant, &Part::Section(component));
        let mut origins = Vec::new();
        for definition in pack.list_definitions(self.variant, component) {
            let owner =
                definition.variant.as_ref().map_or_else(|| "shared".to_owned(), |id| format!("override of {id}"));
            origins.push(if origins.is_empty() { owner } else { format!("inherits {}", definition.file) });
            if !definition.get_contents(&pack.layers)?.uses_inherited() {
                break;
            }
        }
        let when = pack.get_section_keys(self.variant, component)?.when;
        let absent = text
            .is_empty()
            .then(|| self.describe_false_condition(when).unwrap_or_else(|| "it renders empty".to_owned()));
        Ok(Item { origin: origins.join(", "), absent, ..self.make_item(&id, &source, text) })
    }

    /// Returns a row for each component that `prose` places, and for each Markdown heading of the rest of `rendered`.
    fn describe_prose(&mut self, prose: &Prose, rendered: &Rendered) -> Result<Vec<Item>> {
        let mut component_items = Vec::new();
        let mut remainder = rendered.text.clone();
        for &component in indexmap::IndexSet::<&ComponentId>::from_iter(&prose.components) {
            // A section in a branch that was not taken may fail to render.
            let text = self.scope.render_part(&Part::Section(component)).unwrap_or_default().text;
            if text.is_empty() || remainder.contains(&text) {
                remainder = remainder.replacen(&text, "", 1);
                component_items.push(self.describe_component(component, &text)?);
            }
        }
        let source = &prose.template.get_text().get_file().path;
        let mut items = Vec::new();
        for (id, text) in split_at_headings(&remainder) {
            if !text.trim().is_empty() {
                items.push(self.make_item(&id, source, text));
            }
        }
        items.extend(component_items);
        Ok(items)
    }

    pub fn list_tools(&mut self) -> Result<Vec<Item>> {
        let variant = self.variant;
        let unlisted = self.scope.get_pack().tools.specs.indices().filter(|&tool| variant.forms[tool].is_none());
        let mut items = Vec::new();
        for tool in variant.tools.iter().map(|form| form.tool).chain(unlisted) {
            items.push(self.describe_tool(tool)?);
        }
        items.extend(self.list_mcp_tools());
        Ok(items)
    }

    fn describe_tool(&mut self, tool: ToolId) -> Result<Item> {
        let spec = &self.scope.get_pack().tools.specs[tool];
        let mut item =
            self.make_item(spec.list_wire_names().next().unwrap_or_default(), spec.get_span().get_path(), "");
        match &self.variant.forms[tool] {
            None if &*self.variant.prompt == Pack::MAIN_PROMPT => {
                item.absent = Some(format!("the variant {} does not list it", self.variant.id));
            }
            None => item.absent = Some(format!("the prompt {} does not list it", self.variant.prompt)),
            Some(form) => {
                item.id = form.name.to_string();
                item.origin =
                    form.variants.last().map_or_else(|| "generic form".to_owned(), |id| format!("form of {id}"));
                item.absent = self.describe_false_condition(form.when.as_ref());
            }
        }
        if item.absent.is_none() {
            let tool = self.scope.get_tool(tool)?;
            item.tokens = if self.prompt.native.is_native() {
                tool.count_native_tokens(&mut self.counter)
            } else {
                self.counter.count_text(&self.scope.render_tool_definition(&tool)?.text)
            };
        }
        Ok(item)
    }

    fn list_mcp_tools(&mut self) -> Vec<Item> {
        let mut items = Vec::new();
        for (server, filtered) in self.scope.inputs.get_servers().0.iter().zip(&self.prompt.servers.0) {
            let enabled_names: foldhash::HashSet<_> = filtered.tools.iter().map(|tool| &tool.name).collect();
            let source = format!("MCP server {}", server.name);
            for tool in &server.tools {
                items.push(if enabled_names.contains(&tool.name) {
                    self.make_item(&tool.name, &source, &format!("{} {} {}", tool.name, tool.description, tool.schema))
                } else {
                    let absent = Some("`[mcp] when` is false for it".to_owned());
                    Item { absent, ..self.make_item(&tool.name, &source, "") }
                });
            }
        }
        items
    }

    /// Lists the items of the input `instructions`, as templates see it.
    pub fn list_rules(&mut self) -> Result<Vec<RuleFile>> {
        let rules = self.scope.inputs.get_value(self.scope.get_pack().manifest.find_input("instructions")?)?;
        let describe_rule = |rule: minijinja::Value| {
            let [path, text] = ["path", "text"].map(|key| rule.get_attr(key).unwrap_or_default().to_string());
            RuleFile { path, tokens: self.counter.count_text(&text) }
        };
        Ok(rules.try_iter().into_iter().flatten().map(describe_rule).collect())
    }

    pub fn list_messages(&mut self) -> Vec<Item> {
        let messages = &self.prompt.messages;
        let describe_message = |message: &crate::Message| {
            let excerpt = format!("{:.40}", message.content.lines().next().unwrap_or_default());
            self.make_item(message.role.get_heading().trim_matches(['-', ' ']), &excerpt, &message.content)
        };
        messages.iter().map(describe_message).collect()
    }

    fn make_item(&mut self, id: &str, source: &str, text: &str) -> Item {
        let tokens = self.counter.count_text(text);
        Item { id: id.to_owned(), source: source.to_owned(), origin: String::new(), tokens, absent: None }
    }

    fn describe_false_condition(&self, when: Option<&Expression>) -> Option<String> {
        let (is_true, description) = describe_condition(self.scope, when?);
        (!is_true).then_some(description)
    }
}

/// Splits `text` before each Markdown heading outside a code fence. Returns each part with its id.
fn split_at_headings(text: &str) -> Vec<(String, &str)> {
    let mut parts = Vec::new();
    let mut id = "TEMPLATE".to_owned();
    let mut part_start = 0;
    let mut line_start = 0;
    let mut is_in_fence = false;
    for line in text.split_inclusive('\n') {
        is_in_fence ^= line.starts_with("```");
        if !is_in_fence
            && line.starts_with('#')
            && let Some(heading) = line.trim_start_matches('#').strip_prefix(' ')
        {
            parts.push((id, &text[part_start..line_start]));
            id = format!("TEMPLATE: {:.32}", heading.trim());
            part_start = line_start;
        }
        line_start += line.len();
    }
    parts.push((id, &text[part_start..]));
    parts
}
