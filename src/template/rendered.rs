//! Rendered text with an optional source map.

use std::ops::Range;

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

    /// Replaces the span of each tag that printed exactly one of `nested` with the spans of that text.
    pub fn attribute_spans<'a>(&mut self, nested: impl Iterator<Item = &'a Self> + Clone) {
        for span in std::mem::take(&mut self.spans) {
            let printed = &self.text[span.output.clone()];
            match nested.clone().find(|inner| !span.is_literal && !inner.spans.is_empty() && inner.text == printed) {
                Some(inner) => self.spans.extend(inner.shift_spans(0..printed.len(), span.output.start)),
                None => self.spans.push(span),
            }
        }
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
            let (from, to) = (span.output.start.max(part.start), span.output.end.min(part.end));
            (from < to).then(|| OutputSpan {
                output: from - part.start + start..to - part.start + start,
                offset: span.get_template_offset(from),
                ..span.clone()
            })
        })
    }
}

pub(crate) fn get_trimmed_range(text: &str) -> Range<usize> {
    if let body @ [b'!'..=b'~', .., b'!'..=b'~'] = text.as_bytes().strip_suffix(b"\n").unwrap_or(text.as_bytes()) {
        return 0..body.len();
    }
    let (first, last) = (text.len() - text.trim_start().len(), text.trim_end().len());
    if last == 0 {
        return 0..0;
    }
    text[..first].rfind('\n').map_or(0, |end| end + 1)
        ..text[last..].find(['\r', '\n']).map_or(text.len(), |length| last + length)
}
