//! Renders the items of `messages`.

use std::sync::Arc;

use minijinja::Value;
use minijinja::value::ValueKind;

use super::context::RenderFrame;
use super::{BuildScope, Message, Role};
use crate::pack::MessageItem;
use crate::template::{Expression, Rendered};
use crate::{Code, Error, Result};

/// Creates the error for an `each` whose value has `kind`, and is no list.
pub(crate) fn make_each_error(each: &Expression, kind: ValueKind) -> Error {
    let message = format!("`each` must be a list, but `{}` is a {kind}", each.text);
    Error::new(Code::TemplateError, message).with_span(each.text.get_span())
}

impl BuildScope {
    pub(super) fn append_messages(self: &Arc<Self>, item: &MessageItem, messages: &mut Vec<Message>) -> Result<()> {
        let (rendered, volatile_input) = self.tracker.track_volatile(|| self.render_messages(item));
        let make_message = |(role, Rendered { text, spans })| Message {
            role,
            content: text,
            volatile: volatile_input.is_some(),
            spans,
        };
        messages.extend(rendered?.into_iter().map(make_message));
        Ok(())
    }

    /// Renders one item of `messages`, once for each element of its `each`.
    fn render_messages(self: &Arc<Self>, item: &MessageItem) -> Result<Vec<(Role, Rendered)>> {
        let elements = match &item.each {
            Some(each) => self.list_elements(each)?.into_iter().map(Some).collect(),
            None => vec![None],
        };
        let mut messages = Vec::new();
        for element in elements {
            for (index, (role, template)) in item.list_templates().enumerate() {
                let locals = Vec::from_iter(element.clone().map(|element| ("item", element)));
                let text = self
                    .render_in_frame(template, RenderFrame { locals, ..RenderFrame::default() })?
                    .trim_blank_lines();
                if index == 0 && text.text.is_empty() {
                    break;
                }
                // The engine counts only the output of templates with tags.
                if template.is_plain() {
                    self.count_output(text.text.len())?;
                }
                messages.push((role, text));
            }
        }
        Ok(messages)
    }

    fn list_elements(self: &Arc<Self>, each: &Expression) -> Result<Vec<Value>> {
        const MAX_ELEMENTS: usize = 100_000;
        let list = self.evaluate_expression(each)?;
        let elements: Vec<Value> = match (list.kind(), list.try_iter()) {
            (ValueKind::Seq | ValueKind::Iterable, Ok(elements)) => elements.take(MAX_ELEMENTS + 1).collect(),
            (kind, _) => return Err(make_each_error(each, kind)),
        };
        if elements.len() > MAX_ELEMENTS {
            let message = format!("`each` has more than the limit of {MAX_ELEMENTS} elements");
            return Err(Error::from_limit(message).with_span(each.text.get_span()));
        }
        Ok(elements)
    }
}
