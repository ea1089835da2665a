//! The items of `messages`.

use minijinja::value::ValueKind;

use super::{Evaluator, NO_ORIGIN, RenderContext};
use crate::analysis::{
    Block, Condition, Field, Marker, Operator, Segment, SourcePosition, Subject, Term, TermId, Type,
};
use crate::pack::MessageItem;
use crate::render::make_each_error;
use crate::template::Expression;

impl Evaluator<'_> {
    /// Renders `message` once for each element of its `each`.
    pub(crate) fn render_messages(&mut self, message: &MessageItem) -> Vec<Segment> {
        let arena = self.arena;
        let MessageItem { each, name: _, user: _, assistant: _ } = message;
        let (segments, is_volatile) = self.track_volatile(&Subject::Messages, |this| match each {
            Some(each) => this.render_each(message, each),
            None => this.render_message_item(message, None),
        });
        let mut marked = Vec::new();
        for segment in segments {
            marked.push(segment);
            if let Some(Marker::Field(_)) = arena.get_marker(segment.term) {
                marked.push(Segment::new(
                    arena.and(segment.condition, is_volatile),
                    arena.intern_marker(Marker::Volatile, []),
                ));
            }
        }
        self.tag_segments(Subject::Messages, marked)
    }

    fn render_each(&mut self, message: &MessageItem, each: &Expression) -> Vec<Segment> {
        let arena = self.arena;
        let (list, origin) = self.evaluate_source(each, RenderContext::default());
        let alternatives = match &*arena.get_term(list) {
            Term::Choice(alternatives) => alternatives.clone(),
            _ => vec![(Condition::TRUE, list)],
        };
        let mut segments = Vec::new();
        for (condition, list) in alternatives {
            let rendered = self.run_with_events_under(condition, |this| {
                let list = this.require_list(list, each, origin);
                this.render_elements(message, this.strip_laziness(list), origin)
            });
            segments.extend(arena.restrict_segments(&rendered, condition));
        }
        segments
    }

    /// Records the failure of an `each` whose `value` is no list.
    fn require_list(&mut self, value: TermId, each: &Expression, origin: SourcePosition) -> TermId {
        let arena = self.arena;
        let value = self.require_defined(value, origin);
        if value == TermId::INVALID || arena.get_type(value).is_sequence() {
            return value;
        }
        let kind = match (arena.get_constant(value), arena.get_type(value)) {
            (Some(constant), _) => constant.kind(),
            (None, Type::Text) => ValueKind::String,
            (None, Type::Boolean) => ValueKind::Bool,
            (None, Type::Integer | Type::Number) => ValueKind::Number,
            (None, value_type) if value_type == Type::Map || arena.get_properties(value).has_object => ValueKind::Map,
            (None, _) => {
                self.create_residual(&Operator::RequireList, vec![value], origin);
                return value;
            }
        };
        self.record_error(None, make_each_error(each, kind))
    }

    fn render_elements(&mut self, message: &MessageItem, list: TermId, origin: SourcePosition) -> Vec<Segment> {
        let arena = self.arena;
        let render_element = |this: &mut Self, condition, element| {
            let segments =
                this.run_with_events_under(condition, |this| this.render_message_item(message, Some(element)));
            arena.restrict_segments(&segments, condition)
        };
        if let Some(elements) = self.list_elements(list) {
            return elements
                .into_iter()
                .flat_map(|(condition, element)| render_element(self, condition, element))
                .collect();
        }
        let is_nonempty = self.test_nonempty(list, origin);
        let item = if list == TermId::INVALID { list } else { arena.intern_term(Term::Item(list, 1)) };
        self.render.loop_depth = 1;
        let body = render_element(self, is_nonempty, item);
        self.render.loop_depth = 0;
        arena.create_block(Block::Loop, &[item], is_nonempty, Some(origin), body)
    }

    /// The item is omitted where its first message is empty.
    fn render_message_item(&mut self, message: &MessageItem, element: Option<TermId>) -> Vec<Segment> {
        let arena = self.arena;
        let context = RenderContext {
            locals: Vec::from_iter(element.map(|element| ("item", element))),
            ..RenderContext::default()
        };
        let mut segments = Vec::new();
        let mut first_text: Option<Vec<Segment>> = None;
        for (role, template) in message.list_templates() {
            let (text, events) =
                self.capture_events(|this| arena.trim_segments(this.render_template(template, context.clone())));
            let is_rendered = match &first_text {
                Some(first) if !events.is_empty() => self.get_truth(arena.intern_text(first.clone()), NO_ORIGIN),
                _ => Condition::TRUE,
            };
            self.run_under(is_rendered, |this| this.repeat_events(&events));
            let header =
                arena.create_field(Field::Message { role, is_first: first_text.is_none() }, Condition::TRUE, &[]);
            let is_present = arena.get_visibility(first_text.get_or_insert_with(|| text.clone())).possible;
            segments.extend(arena.restrict_segments(&[vec![header], text].concat(), is_present));
        }
        segments
    }
}
