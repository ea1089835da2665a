//! Renders the items of `messages`.

use std::sync::Arc;

use minijinja::value::ValueKind;

use super::context::Frame;
use super::{Message, Role, Scope};
use crate::pack::MessageItem;
use crate::template::Rendered;
use crate::{Code, Error, Result};

impl Scope {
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
        const MAX_ELEMENTS: usize = 100_000;
        let elements = match &item.each {
            None => vec![None],
            Some(each) => {
                let list = self.evaluate_expression(each)?;
                let is_list = matches!(list.kind(), ValueKind::Seq | ValueKind::Iterable);
                let elements = list.try_iter().ok().filter(|_| is_list).ok_or_else(|| {
                    let message = format!("`each` must be a list, but `{}` is a {}", each.text, list.kind());
                    Error::new(Code::TemplateError, message).with_span(each.text.get_span())
                })?;
                let elements = Vec::from_iter(elements.take(MAX_ELEMENTS + 1).map(Some));
                if elements.len() > MAX_ELEMENTS {
                    let message = format!("`each` has more than the limit of {MAX_ELEMENTS} elements");
                    return Err(Error::from_limit(message).with_span(each.text.get_span()));
                }
                elements
            }
        };
        let mut messages = Vec::new();
        for element in elements {
            for (position, (role, template)) in item.list_templates().enumerate() {
                let locals = Vec::from_iter(element.clone().map(|element| ("item", element)));
                let text = self.render_in_frame(template, Frame { locals, ..Frame::default() })?.trim_blank_lines();
                if position == 0 && text.text.is_empty() {
                    break;
                }
                // The engine counts only the output of templates with tags.
                self.count_output(if template.is_plain() { text.text.len() } else { 0 })?;
                messages.push((role, text));
            }
        }
        Ok(messages)
    }
}
