//! Layouts and messages: sections joined by separators, each tagged with the part of the output that it belongs to.

use super::{Evaluator, Event, NO_ORIGIN, Query, Role};
use crate::analysis::program::VolatileRead;
use crate::analysis::{Condition, Marker, Segment, Subject, Term, TermId};
use crate::pack::{Layout, MessageItem, Part, Prose};

impl Evaluator<'_> {
    pub(crate) fn assemble_layout(&mut self, layout: &Layout) -> Vec<Segment> {
        let (arena, separator) = (self.arena, self.variant.map_or("", |variant| &variant.separator));
        let separator = if separator.is_empty() { "\n\n".to_owned() } else { format!("\n\n{separator}\n\n") };
        let separator_segments = arena.split_literal(&separator, Condition::TRUE, None);
        let separator_marker = arena.intern_marker(Marker::Separator, [arena.intern_literal(&separator)]);
        // Where an earlier chunk certainly has text, and where one may.
        let (mut output, mut is_preceded) = (Vec::new(), [Condition::FALSE; 2]);
        for parts in &layout.chunks {
            let (mut chunk, mut breakpoints) = (Vec::new(), Vec::new());
            for part in parts {
                if let Some(inherited) = part.get_inherited_layout() {
                    chunk.extend(self.assemble_layout(inherited));
                    continue;
                }
                let (segments, breakpoint) = match part {
                    Part::Section(component) => self.evaluate_subject(
                        Subject::Section(self.pack.components.get_id(*component).clone()),
                        |this| {
                            let text = this.render_section(*component);
                            this.print_value(text, NO_ORIGIN)
                        },
                    ),
                    Part::Prose(prose) => {
                        self.evaluate_subject(Subject::Section("TEMPLATE".into()), |this| this.render_prose(prose))
                    }
                };
                if chunk.is_empty() {
                    chunk = segments
                } else {
                    chunk.extend(segments)
                }
                breakpoints.extend(breakpoint);
            }
            // A section and an inherited layout are trimmed already.
            if !matches!(&parts[..], [part] if matches!(part, Part::Section(_)) || part.get_inherited_layout().is_some())
            {
                chunk = arena.trim_segments(chunk);
            }
            let is_visible = arena.get_visibility(&chunk);
            let [certain, possible] = [0, 1].map(|index| arena.and(is_preceded[index], is_visible[index]));
            is_preceded = [0, 1].map(|index| arena.or(is_preceded[index], is_visible[index]));
            let separator = separator_segments.iter().map(|&segment| Segment { condition: certain, ..segment });
            let marker = Segment::new(arena.and_not(possible, certain), separator_marker);
            output.extend(self.evaluate_subject(Subject::Separator, |_| separator.chain([marker]).collect()).0);
            for breakpoint in breakpoints {
                let index = chunk.iter().position(|segment| segment.subject >= breakpoint.subject);
                chunk.insert(index.unwrap_or(chunk.len()), breakpoint);
            }
            output.extend(chunk);
        }
        output
    }

    /// Variants share the text of a layout unless it has `inherited` or removed sections.
    fn render_prose(&mut self, prose: &Prose) -> Vec<Segment> {
        match self.context.load_template(&prose.template) {
            Ok(unit) if prose.inherited.is_none() && prose.removed.is_empty() => {
                let text = self.get_query_value(Query::Template(unit.index));
                self.print_value(text, NO_ORIGIN)
            }
            _ => self.render_template(&prose.template, Role { prose: Some(prose.clone()), ..Role::default() }),
        }
    }

    /// Returns the segments that `evaluate` gives, tagged with `subject`, and a marker if it reads a volatile input.
    pub(crate) fn evaluate_subject(
        &mut self,
        subject: Subject,
        evaluate: impl FnOnce(&mut Self) -> Vec<Segment>,
    ) -> (Vec<Segment>, Option<Segment>) {
        let (mut segments, events) = self.capture_events(evaluate);
        let (index, mut is_volatile) = (self.subjects.len() as u32, Condition::FALSE);
        for (event, &condition) in &events {
            if let Event::Volatile(origin, input) = *event {
                self.volatile_reads.push(VolatileRead { subject: subject.clone(), origin, input, condition });
                is_volatile = self.arena.or(is_volatile, condition);
            }
        }
        self.repeat_events(&events);
        self.subjects.push(subject);
        segments.retain(|segment| !segment.condition.is_false());
        segments.iter_mut().for_each(|segment| segment.subject = index);
        let create_marker =
            || Segment { subject: index, ..Segment::new(is_volatile, self.arena.intern_marker(Marker::Volatile, [])) };
        (segments, (!is_volatile.is_false()).then(create_marker))
    }

    /// Renders one item of `messages`, once for each element of its `each`.
    pub(crate) fn render_messages(&mut self, message: &MessageItem) -> Vec<Segment> {
        let Some(each) = &message.each else { return self.render_message_item(message, Vec::new()) };
        let (arena, (list, origin)) = (self.arena, self.evaluate_source(each, Role::default()));
        let list = self.require_defined(list, origin);
        let render = |this: &mut Self, condition, item| {
            let (segments, events) =
                this.capture_events(|this| this.render_message_item(message, vec![("item", item)]));
            this.run_under(condition, |this| this.repeat_events(&events));
            arena.restrict_segments(&segments, condition)
        };
        if let Some(elements) = self.list_elements(list) {
            return elements.into_iter().flat_map(|(condition, item)| render(self, condition, item)).collect();
        }
        let list = self.convert_objects(list);
        let (is_nonempty, item) =
            (self.has_elements(list, origin), arena.intern_typed_term(Term::Item(list, 1), self.get_item_type(list)));
        self.render.loop_depth = 1;
        let body = render(self, is_nonempty, if list == TermId::INVALID { list } else { item });
        self.render.loop_depth = 0;
        let [start, end] = [Marker::LoopStart, Marker::LoopEnd].map(|marker| Segment {
            origin: Some(origin),
            ..Segment::new(is_nonempty, arena.intern_marker(marker, [item]))
        });
        [vec![start], body, vec![end]].concat()
    }

    /// The item is dropped where its first message is empty.
    fn render_message_item(&mut self, message: &MessageItem, locals: Vec<(&'static str, TermId)>) -> Vec<Segment> {
        let (arena, mut segments, mut is_present) = (self.arena, Vec::new(), Condition::TRUE);
        for (position, (role, template)) in message.list_templates().enumerate() {
            let (text, events) = self.capture_events(|this| {
                let output = this.render_template(template, Role { locals: locals.clone(), ..Role::default() });
                arena.trim_segments(output)
            });
            self.run_under(is_present, |this| this.repeat_events(&events));
            if position == 0 {
                is_present = arena.get_visibility(&text)[1];
            }
            let header = arena.create_field(role.get_heading(), &[arena.intern_value(position)]);
            segments.extend(arena.restrict_segments(&[header, text].concat(), is_present));
        }
        segments
    }
}
