//! Renders sections, placeholders and tool definitions.

use std::sync::Arc;

use minijinja::Value;

use super::context::{Frame, Subject};
use super::memo::Step;
use super::objects::EnabledTool;
use super::{Query, Scope, Tool, definition};
use crate::Result;
use crate::pack::{ComponentFile, ComponentId, Components, Names, Part};
use crate::template::Rendered;

impl Scope {
    pub(crate) fn render_part(self: &Arc<Self>, part: &Part) -> Result<Rendered> {
        match part {
            Part::Section(component) => Ok(self.render_section(*component)?.unwrap_or_default()),
            Part::Prose(prose) => {
                self.render_in_frame(&prose.template, Frame { prose: Some(prose.clone()), ..Frame::default() })
            }
        }
    }

    /// Renders a section that another template references.
    pub(super) fn render_nested_section(self: &Arc<Self>, component: ComponentId) -> Result<Option<Arc<Rendered>>> {
        if self.list_definitions(component)?.next().is_none() {
            return Ok(None);
        }
        self.get_or_render(Step::Section { component, depth: 0 }, || {
            Ok(self.render_section(component)?.unwrap_or_default())
        })
        .map(Some)
    }

    /// Renders the first definition that has a template, from index `depth` of the search order.
    pub(super) fn render_inherited(
        self: &Arc<Self>,
        component: ComponentId,
        depth: usize,
        subject: Option<&Arc<Subject>>,
    ) -> Result<Option<Arc<Rendered>>> {
        if subject.is_some() {
            return Ok(self.render_definition(component, depth, subject)?.map(Arc::new));
        }
        if self.list_definitions(component)?.nth(depth).is_none() {
            return Ok(None);
        }
        let text = || Ok(self.render_definition(component, depth, None)?.unwrap_or_default());
        self.get_or_render(Step::Section { component, depth }, text).map(Some)
    }

    pub(crate) fn render_placeholder(self: &Arc<Self>, index: usize) -> Result<Option<Arc<Rendered>>> {
        let variant = self.get_variant()?;
        match variant.placeholders.get(self.get_pack().names.placeholders[index].as_str()) {
            Some(template) => self.get_or_render(Step::Placeholder(index), || self.render_template(template)).map(Some),
            None if index == Names::MODEL_FAMILY => Ok(Some(Arc::new(self.get_variant()?.id.to_string().into()))),
            None => Ok(None),
        }
    }

    pub(super) fn render_tool_definitions(self: &Arc<Self>) -> Result<Arc<Rendered>> {
        self.get_or_render(Step::ToolDefinitions, || {
            let mut text = Rendered::default();
            if self.is_query_true(Query::Native)? {
                return Ok(text);
            }
            for form in self.list_enabled_forms()? {
                let definition = self.render_tool_definition(&self.get_tool(form?.tool)?)?;
                text.push_str(if text.text.is_empty() || definition.text.is_empty() { "" } else { "\n\n" });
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
                let view = Value::from_object(EnabledTool(self.clone(), form.tool));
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
        Ok(self.render_definition(component, 0, Some(&Arc::new(Subject { local, default_text })))?.unwrap_or_default())
    }

    /// Returns `None` if the topmost `when` of `component` is false.
    fn render_section(self: &Arc<Self>, component: ComponentId) -> Result<Option<Rendered>> {
        let when = self.list_definitions(component)?.find_map(|file| file.map(|file| file.when.as_ref()).transpose());
        if self.evaluate_condition(when.transpose()?)? { self.render_definition(component, 0, None) } else { Ok(None) }
    }

    fn render_definition(
        self: &Arc<Self>,
        component: ComponentId,
        depth: usize,
        subject: Option<&Arc<Subject>>,
    ) -> Result<Option<Rendered>> {
        for (index, file) in self.list_definitions(component)?.enumerate().skip(depth) {
            let Some(template) = &file?.template else { continue };
            let locals = Vec::from_iter(subject.map(|subject| subject.local.clone()));
            let frame =
                Frame { inherits: Some((component, index + 1)), prose: None, subject: subject.cloned(), locals };
            return Ok(Some(self.render_in_frame(template, frame)?.trim_blank_lines()));
        }
        Ok(subject.map(|subject| subject.default_text.clone()))
    }

    fn list_definitions(&self, component: ComponentId) -> Result<impl Iterator<Item = Result<&ComponentFile>>> {
        let (pack, variant) = (self.get_pack(), self.get_variant()?);
        Ok(pack.list_definitions(variant, component).map(|definition| definition.get_contents(&pack.layers)))
    }

    fn get_or_render(&self, step: Step, render: impl FnOnce() -> Result<Rendered>) -> Result<Arc<Rendered>> {
        self.get_or_compute(step, |tables| &mut tables.texts, || render().map(Arc::new))
    }
}
