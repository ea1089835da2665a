//! Rendered text with an optional source map.

use std::ops::Range;
use std::sync::Arc;

use foldhash::HashMap;

use super::Template;

#[derive(Debug, Clone, Default)]
pub(crate) struct Rendered {
    pub text: String,
    /// Sorted by output offset, and empty unless requested. Text that promptc generates has no span.
    pub spans: Vec<OutputSpan>,
}

#[derive(Debug, Clone)]
pub(crate) struct OutputSpan {
    pub output: Range<usize>,
    pub template: Template,
    /// The template offset of the literal text, or of the tag that produced the output.
    pub offset: usize,
    /// Whether the output is literal template text instead of the value of a tag.
    pub is_literal: bool,
}

impl OutputSpan {
    /// Maps the output `offset` to a template offset.
    pub fn get_template_offset(&self, offset: usize) -> usize {
        self.offset + if self.is_literal { offset - self.output.start } else { 0 }
    }
}

impl From<String> for Rendered {
    fn from(text: String) -> Self {
        Self { text, spans: Vec::new() }
    }
}

impl Rendered {
    pub fn from_plain_template(template: &Template, with_spans: bool) -> Self {
        let make_span =
            || OutputSpan { output: 0..template.len(), template: template.clone(), offset: 0, is_literal: true };
        Self { text: template.to_string(), spans: Vec::from_iter(with_spans.then(make_span)) }
    }

    pub fn push_str(&mut self, text: &str) {
        self.text.push_str(text);
    }

    pub fn push(&mut self, other: &Self) {
        self.push_range(other, 0..other.text.len());
    }

    /// Like [`Self::push`], but copies nothing if this is empty.
    pub fn append(&mut self, other: Self) {
        if self.text.is_empty() { *self = other } else { self.push(&other) }
    }

    pub fn push_range(&mut self, other: &Self, part: Range<usize>) {
        self.spans.extend(other.shift_spans(part.clone(), self.text.len()));
        self.text.push_str(&other.text[part]);
    }

    /// Removes leading and trailing blank lines, and the final line break.
    pub fn trim_blank_lines(mut self) -> Self {
        let kept = get_trimmed_range(&self.text);
        if !self.spans.is_empty() {
            self.spans = self.shift_spans(kept.clone(), 0).collect();
        }
        self.text.truncate(kept.end);
        self.text.drain(..kept.start);
        self
    }

    /// Replaces the span of each tag that printed exactly one of `nested` with the spans of that text, unless that
    /// would give more than `max_span_count` spans.
    pub fn attribute_spans(&mut self, nested: &[Arc<Self>], max_span_count: usize) {
        // Of equal texts, the first is used.
        let by_text: HashMap<&str, &Self> = nested.iter().rev().map(|inner| (&*inner.text, &**inner)).collect();
        let mut spare_count = max_span_count.saturating_sub(self.spans.len());
        for span in std::mem::take(&mut self.spans) {
            let printed = &self.text[span.output.clone()];
            match by_text.get(printed) {
                Some(inner) if !span.is_literal && (1..=spare_count).contains(&inner.spans.len()) => {
                    spare_count -= inner.spans.len();
                    self.spans.extend(inner.shift_spans(0..printed.len(), span.output.start));
                }
                _ => self.spans.push(span),
            }
        }
    }

    /// Attributes the whole text to the start of `template`.
    pub fn collapse_spans(&mut self, template: &Template) {
        self.spans =
            vec![OutputSpan { output: 0..self.text.len(), template: template.clone(), offset: 0, is_literal: false }];
    }

    /// Returns the span that contains `offset`, or else the next one that starts before `limit`.
    pub fn find_span(&self, offset: usize, limit: usize) -> Option<&OutputSpan> {
        self.spans
            .get(self.spans.partition_point(|span| span.output.end <= offset))
            .filter(|span| span.output.start < limit)
    }

    /// Returns the spans within `part`, shifted so that `part` begins at `start`.
    fn shift_spans(&self, part: Range<usize>, start: usize) -> impl Iterator<Item = OutputSpan> {
        self.spans.iter().filter_map(move |span| {
            let from = span.output.start.max(part.start);
            let to = span.output.end.min(part.end);
            (from < to).then(|| OutputSpan {
                output: from - part.start + start..to - part.start + start,
                offset: span.get_template_offset(from),
                ..span.clone()
            })
        })
    }
}

/// Returns the range of `text` without its leading and trailing blank lines, and without its final line break.
pub(crate) fn get_trimmed_range(text: &str) -> Range<usize> {
    let visible_end = text.trim_end().len();
    if visible_end == 0 {
        return 0..0;
    }
    let visible_start = text.len() - text.trim_start().len();
    let start = text[..visible_start].rfind('\n').map_or(0, |line_break| line_break + 1);
    let end = text[visible_end..].find(['\r', '\n']).map_or(text.len(), |length| visible_end + length);
    start..end
}
