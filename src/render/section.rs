//! Renders sections, placeholders and tool definitions.

use std::sync::Arc;

use minijinja::Value;

use super::context::{FormattedValue, RenderFrame};
use super::memo::MemoKey;
use super::objects::EnabledTool;
use super::{BuildScope, RenderQuery, Tool, definition};
use crate::Result;
use crate::pack::{ComponentId, Components, Names, Part};
use crate::template::Rendered;

impl BuildScope {
    pub(crate) fn render_part(self: &Arc<Self>, part: &Part) -> Result<Rendered> {
        match part {
            Part::Section(component) => Ok(self.render_section(*component)?.unwrap_or_default()),
            Part::Prose(prose) => self
                .render_in_frame(&prose.template, RenderFrame { prose: Some(prose.clone()), ..RenderFrame::default() }),
        }
    }

    /// Renders a section that another template references.
    pub(super) fn render_nested_section(self: &Arc<Self>, component: ComponentId) -> Result<Option<Arc<Rendered>>> {
        if self.get_variant()?.definitions[component].is_empty() {
            return Ok(None);
        }
        self.get_or_render(MemoKey::Section { component, depth: 0 }, || {
            Ok(self.render_section(component)?.unwrap_or_default())
        })
        .map(Some)
    }

    /// Renders the first definition that has a template, from index `depth` of the search order.
    pub(super) fn render_inherited(
        self: &Arc<Self>,
        component: ComponentId,
        depth: usize,
        formatted: Option<&Arc<FormattedValue>>,
    ) -> Result<Option<Arc<Rendered>>> {
        if formatted.is_some() {
            return Ok(self.render_definition(component, depth, formatted)?.map(Arc::new));
        }
        if depth >= self.get_variant()?.definitions[component].len() {
            return Ok(None);
        }
        let text = || Ok(self.render_definition(component, depth, None)?.unwrap_or_default());
        self.get_or_render(MemoKey::Section { component, depth }, text).map(Some)
    }

    pub(crate) fn render_placeholder(self: &Arc<Self>, index: usize) -> Result<Option<Arc<Rendered>>> {
        let variant = self.get_variant()?;
        match variant.placeholders.get(self.get_pack().names.placeholders[index].as_str()) {
            Some(template) => {
                self.get_or_render(MemoKey::Placeholder(index), || self.render_template(template)).map(Some)
            }
            None if index == Names::MODEL_FAMILY => Ok(Some(Arc::new(self.get_variant()?.id.to_string().into()))),
            None => Ok(None),
        }
    }

    pub(super) fn render_tool_definitions(self: &Arc<Self>) -> Result<Arc<Rendered>> {
        self.get_or_render(MemoKey::ToolDefinitions, || {
            let mut text = Rendered::default();
            if self.is_query_true(RenderQuery::Native)? {
                return Ok(text);
            }
            for form in self.list_enabled_forms()? {
                let definition = self.render_tool_definition(&self.get_tool(form?.tool)?)?;
                if !text.text.is_empty() && !definition.text.is_empty() {
                    text.push_str("\n\n");
                }
                text.push(&definition);
            }
            Ok(text)
        })
    }

    /// Renders the XML definition of `tool`.
    pub(crate) fn render_tool_definition(self: &Arc<Self>, tool: &Arc<Tool>) -> Result<Rendered> {
        let default_text = definition::format_xml_definition(tool);
        match (self.get_pack().components.find_index(Components::TOOL_DEFINITION), &tool.form) {
            (Some(component), Some(form)) => {
                let view = Value::from_object(EnabledTool { scope: self.clone(), tool: form.tool });
                self.render_formatter(component, ("tool", view), default_text)
            }
            _ => Ok(default_text),
        }
    }

    /// Renders a `component` that formats the value `local`. Its last `inherited` is `default_text`.
    pub(super) fn render_formatter(
        self: &Arc<Self>,
        component: ComponentId,
        local: (&'static str, Value),
        default_text: Rendered,
    ) -> Result<Rendered> {
        Ok(self
            .render_definition(component, 0, Some(&Arc::new(FormattedValue { local, default_text })))?
            .unwrap_or_default())
    }

    /// Returns `None` if the topmost `when` of `component` is false.
    fn render_section(self: &Arc<Self>, component: ComponentId) -> Result<Option<Rendered>> {
        let keys = self.get_pack().get_section_keys(self.get_variant()?, component)?;
        if self.evaluate_condition(keys.when)? { self.render_definition(component, 0, None) } else { Ok(None) }
    }

    fn render_definition(
        self: &Arc<Self>,
        component: ComponentId,
        depth: usize,
        formatted: Option<&Arc<FormattedValue>>,
    ) -> Result<Option<Rendered>> {
        let Some((template, next_depth)) =
            self.get_pack().find_section_template(self.get_variant()?, component, depth)?
        else {
            return Ok(formatted.map(|formatted| formatted.default_text.clone()));
        };
        let frame = RenderFrame {
            inherits: Some((component, next_depth)),
            prose: None,
            formatted: formatted.cloned(),
            locals: Vec::from_iter(formatted.map(|formatted| formatted.local.clone())),
        };
        Ok(Some(self.render_in_frame(template, frame)?.trim_blank_lines()))
    }

    fn get_or_render(&self, key: MemoKey, render: impl FnOnce() -> Result<Rendered>) -> Result<Arc<Rendered>> {
        self.get_or_compute(key, |tables| &mut tables.texts, || render().map(Arc::new))
    }
}
