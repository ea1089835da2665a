//! Renders components, with `when` and `inherited`.

use super::layout::LayoutUse;
use super::{AnalysisQuery, Evaluator, Fact, NO_ORIGIN, RenderContext};
use crate::analysis::{Condition, TermId};
use crate::pack::ComponentId;
use crate::template::Template;

impl Evaluator<'_> {
    /// Returns the text of a component, which is empty where its topmost `when` is false.
    pub(crate) fn render_section(&mut self, component: ComponentId) -> TermId {
        self.get_query_value(AnalysisQuery::Section(component))
    }

    pub(super) fn compute_section(&mut self, component: ComponentId) -> TermId {
        let Some(variant) = self.read_variant(Fact::Definitions(component)) else { return TermId::INVALID };
        let is_present = match self.pack.get_section_keys(variant, component) {
            Ok(keys) => self.evaluate_condition(keys.when, RenderContext::default()),
            Err(error) => return self.record_error(None, error),
        };
        if is_present.is_false() {
            return TermId::EMPTY;
        }
        // The text is evaluated without `when`, so that its blank edges do not depend on that.
        let text = self
            .run_with_events_under(is_present, |this| this.render_definition(component, 0, RenderContext::default()));
        let segments = self.print_value(text, NO_ORIGIN);
        self.arena.intern_text(self.arena.restrict_segments(&segments, is_present))
    }

    /// Returns the value of `inherited`; `None` if it is undefined.
    pub(super) fn render_inherited(&mut self) -> Option<TermId> {
        let context = self.render.context.clone();
        let text = if let Some(layout) = context.prose.as_ref().and_then(|prose| prose.inherited.as_ref()) {
            self.render_unconditionally(|this| this.arena.intern_text(this.assemble_layout(layout, LayoutUse::Value)))
        } else {
            let (component, depth) = context.inherits?;
            if context.default_text.is_some() {
                self.render_unconditionally(|this| this.render_definition(component, depth, context))
            } else if depth < self.read_variant(Fact::Definitions(component))?.definitions[component].len() {
                self.get_query_value(AnalysisQuery::Inherited(component, depth))
            } else {
                return None;
            }
        };
        Some(text)
    }

    /// Runs `render` as a query is run, so that trimming does not depend on the path.
    fn render_unconditionally(&mut self, render: impl FnOnce(&mut Self) -> TermId) -> TermId {
        let (text, events) = self.capture_events(|this| this.run_on_path(Condition::TRUE, render));
        self.repeat_events(&events);
        text
    }

    /// Renders the component `id`, which formats the value `local`. Without one, the result is `default_text`.
    pub(crate) fn render_formatter(&mut self, id: &str, local: (&'static str, TermId), default_text: TermId) -> TermId {
        let context =
            RenderContext { default_text: Some(default_text), locals: vec![local], ..RenderContext::default() };
        self.pack
            .components
            .find_index(id)
            .map_or(default_text, |component| self.render_definition(component, 0, context))
    }

    /// Renders the first definition of `component`, from `depth` on, that has a template.
    pub(super) fn render_definition(&mut self, component: ComponentId, depth: usize, context: RenderContext) -> TermId {
        let Some(variant) = self.read_variant(Fact::Definitions(component)) else { return TermId::INVALID };
        match self.pack.find_section_template(variant, component, depth) {
            Ok(Some((template, next_depth))) => {
                self.render_trimmed(template, RenderContext { inherits: Some((component, next_depth)), ..context })
            }
            Ok(None) => context.default_text.unwrap_or(TermId::EMPTY),
            Err(error) => self.record_error(None, error),
        }
    }

    pub(crate) fn render_trimmed(&mut self, template: &Template, context: RenderContext) -> TermId {
        let segments = self.render_template(template, context);
        self.arena.intern_text(self.arena.trim_segments(segments))
    }
}
