//! Layouts: sections joined by separators, each tagged with the part of the output that it belongs to.

use super::{AnalysisQuery, Evaluator, Fact, NO_ORIGIN, RenderContext};
use crate::analysis::program::VolatileRead;
use crate::analysis::text::Visibility;
use crate::analysis::{Block, Condition, Event, Marker, Segment, Subject, TermId};
use crate::pack::{ComponentId, Layout, Part, Prose};
use crate::render::{REASONING_TRIGGER, format_separator};

/// With more optional chunks than this at the start of a layout, their separators are markers and not conditional text.
const MAX_OPTIONAL_CHUNKS: usize = 6;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum LayoutUse {
    /// Its parts are the sections of the prompt.
    Prompt,
    /// It is the value of `inherited`, which is plain text.
    Value,
}

impl Evaluator<'_> {
    pub(crate) fn assemble_layout(&mut self, layout: &Layout, layout_use: LayoutUse) -> Vec<Segment> {
        let segments = self.join_chunks(layout, layout_use);
        // The trim markers delimit a nested layout, whose first separator depends only on its own text.
        match layout_use {
            LayoutUse::Value if !self.arena.has_exact_start(&segments) => self.arena.trim_segments(segments),
            _ => segments,
        }
    }

    fn join_chunks(&mut self, layout: &Layout, layout_use: LayoutUse) -> Vec<Segment> {
        let arena = self.arena;
        let separator = self.variant.map(format_separator).unwrap_or_default();
        let separator_lines = arena.split_literal(&separator, None);
        let create_marker = |marker, condition| {
            Segment::new(condition, arena.intern_marker(marker, [arena.intern_literal(&separator)]))
        };
        let chunks: Vec<Vec<Segment>> =
            layout.chunks.iter().map(|parts| self.assemble_chunk(parts, layout_use)).collect();
        let visibilities: Vec<Visibility> = chunks.iter().map(|chunk| arena.get_visibility(chunk)).collect();
        let leading = visibilities.iter().take_while(|own| !own.certain.is_true());
        let is_exact = leading.filter(|own| !own.possible.is_false()).count() <= MAX_OPTIONAL_CHUNKS;
        let mut preceding = Visibility { certain: Condition::FALSE, possible: (!is_exact).into() };
        let mut output = Vec::new();
        for (chunk, own) in chunks.into_iter().zip(visibilities) {
            let certain = arena.and(preceding.certain, own.certain);
            let possible = arena.and(preceding.possible, own.possible);
            let volatile_markers =
                chunk.iter().filter(|segment| arena.get_marker(segment.term) == Some(Marker::Volatile));
            let is_volatile = arena.or_all(volatile_markers.map(|segment| segment.condition));
            let mut prefix = vec![create_marker(Marker::ChunkStart, is_volatile)];
            prefix.extend(arena.restrict_segments(&separator_lines, certain));
            prefix.push(create_marker(Marker::Separator, arena.and_not(possible, certain)));
            output.extend(self.tag_segments(Subject::Separator, prefix));
            output.extend(chunk);
            if is_exact || own.certain.is_true() {
                preceding.certain = arena.or(preceding.certain, own.certain);
                preceding.possible = arena.or(preceding.possible, own.possible);
            }
        }
        output
    }

    fn assemble_chunk(&mut self, parts: &[Part], layout_use: LayoutUse) -> Vec<Segment> {
        let arena = self.arena;
        let mut chunk = Vec::new();
        // A section and a layout are trimmed already.
        let mut is_trimmed = parts.len() == 1;
        for part in parts {
            if let Some(inherited) = part.get_inherited_layout() {
                let segments = self.join_chunks(inherited, layout_use);
                chunk.extend(if arena.has_exact_start(&segments) { segments } else { arena.trim_segments(segments) });
                continue;
            }
            let subject = match part {
                Part::Section(component) => Subject::Section(self.pack.components.get_id(*component).clone()),
                Part::Prose(_) => Subject::Section("TEMPLATE".into()),
            };
            let (mut segments, is_volatile) = self.track_volatile(&subject, |this| match part {
                Part::Section(component) => {
                    let text = this.render_section(*component);
                    this.print_value(text, NO_ORIGIN)
                }
                Part::Prose(prose) => this.render_prose(prose),
            });
            is_trimmed &= matches!(part, Part::Section(_));
            if layout_use == LayoutUse::Prompt {
                segments.insert(0, Segment::new(is_volatile, arena.intern_marker(Marker::Volatile, [])));
                if let Part::Section(component) = part
                    && let Some(operands) = self.get_droppable_operands(*component)
                {
                    let is_present = arena.get_visibility(&segments).possible;
                    segments = arena.create_block(Block::Droppable, &operands, is_present, None, segments);
                    is_trimmed = false;
                }
            }
            chunk.extend(self.tag_segments(subject, segments));
        }
        if is_trimmed { chunk } else { arena.trim_segments(chunk) }
    }

    /// Returns the id and the priority of a section that a request can omit.
    fn get_droppable_operands(&mut self, component: ComponentId) -> Option<Vec<TermId>> {
        let variant = self.read_variant(Fact::Definitions(component))?;
        let priority = self.pack.get_section_keys(variant, component).ok()?.priority;
        let id = self.pack.components.get_id(component);
        (priority.is_some() || &**id == REASONING_TRIGGER)
            .then(|| vec![self.arena.intern_literal(id), self.arena.intern_value(priority)])
    }

    /// Variants share the text of a layout unless it has `inherited` or removed sections.
    fn render_prose(&mut self, prose: &Prose) -> Vec<Segment> {
        let Prose { template, inherited, removed, components: _ } = prose;
        match self.context.load_template(template) {
            Ok(unit) if inherited.is_none() && removed.is_empty() => {
                let text = self.get_query_value(AnalysisQuery::Template(unit.index));
                self.print_value(text, NO_ORIGIN)
            }
            _ => {
                self.render_template(template, RenderContext { prose: Some(prose.clone()), ..RenderContext::default() })
            }
        }
    }

    /// Returns the result of `evaluate`, and the condition under which it reads a volatile input for `subject`.
    pub(crate) fn track_volatile<T>(
        &mut self,
        subject: &Subject,
        evaluate: impl FnOnce(&mut Self) -> T,
    ) -> (T, Condition) {
        let (result, events) = self.capture_events(evaluate);
        let mut conditions = Vec::new();
        for (event, &condition) in &events {
            if let Event::Volatile(origin, input) = *event {
                self.volatile_reads.push(VolatileRead { subject: subject.clone(), origin, input, condition });
                conditions.push(condition);
            }
        }
        self.repeat_events(&events);
        (result, self.quantify_items(self.arena.or_all(conditions)))
    }

    /// Returns the `segments` that can be present, as a part of `subject`.
    pub(crate) fn tag_segments(&mut self, subject: Subject, mut segments: Vec<Segment>) -> Vec<Segment> {
        segments.retain(|segment| !segment.condition.is_false());
        for segment in &mut segments {
            segment.subject = self.subjects.len() as u32;
        }
        self.subjects.push(subject);
        segments
    }
}
