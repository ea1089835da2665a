//! The meaning of segments and their markers.

use std::sync::Arc;

use super::{Evaluated, Interpreter, NoValue};
use crate::analysis::{AnalysisArena, Block, Marker, Segment, TermId};
use crate::template::get_trimmed_range;

/// How many bytes of text cost one step.
const BYTES_PER_STEP: usize = 32;

/// A segment that is present, in one iteration of the loops around it.
#[derive(Debug, Clone)]
pub(crate) enum OutputPart {
    Text(Arc<str>),
    Marker(TermId),
}

/// What waits for the next visible text.
enum Pending {
    /// The whitespace since a trim marker.
    Whitespace(String),
    Separator(Arc<str>),
}

impl Interpreter<'_> {
    pub fn list_parts(&mut self, segments: &[Segment]) -> Evaluated<Vec<OutputPart>> {
        let mut parts = Vec::new();
        self.append_parts(segments, &mut parts)?;
        Ok(parts)
    }

    fn append_parts(&mut self, mut segments: &[Segment], parts: &mut Vec<OutputPart>) -> Evaluated<()> {
        let arena = self.context.arena;
        self.consume_steps(segments.len())?;
        while let Some((segment, rest)) = segments.split_first() {
            segments = rest;
            let marker = arena.get_marker(segment.term);
            if marker == Some(Marker::Start(Block::Loop)) {
                let (body, after) = split_block(arena, rest);
                segments = after;
                if self.evaluate_condition(segment.condition)? {
                    let item = arena.get_term(segment.term).list_operands()[0];
                    for iteration in self.list_iterations(item)? {
                        self.run_iteration(item, iteration, |this| this.append_parts(body, parts))?;
                    }
                }
            } else if self.evaluate_condition(segment.condition)? {
                parts.push(match marker {
                    Some(Marker::Start(Block::Opaque)) => return Err(NoValue::Unknown),
                    Some(_) => OutputPart::Marker(segment.term),
                    None => OutputPart::Text(self.evaluate_text(segment.term)?),
                });
            }
        }
        Ok(())
    }

    fn evaluate_text(&mut self, term: TermId) -> Evaluated<Arc<str>> {
        let text = self.evaluate_term(term)?.to_str().ok_or(NoValue::Invalid)?;
        self.consume_steps(text.len() / BYTES_PER_STEP)?;
        Ok(text)
    }
}

/// Splits the segments after the start of a loop into its body, and those after its end.
fn split_block<'s>(arena: &AnalysisArena, segments: &'s [Segment]) -> (&'s [Segment], &'s [Segment]) {
    let mut depth = 0;
    for (index, segment) in segments.iter().enumerate() {
        match arena.get_marker(segment.term) {
            Some(Marker::Start(Block::Loop)) => depth += 1,
            Some(Marker::End(Block::Loop)) if depth == 0 => return (&segments[..index], &segments[index + 1..]),
            Some(Marker::End(Block::Loop)) => depth -= 1,
            _ => {}
        }
    }
    (segments, &[])
}

/// Returns the text of `parts`, trimmed and separated as their markers say.
pub(crate) fn join_parts(arena: &AnalysisArena, parts: &[OutputPart]) -> String {
    let mut output = String::new();
    let mut pending = Vec::new();
    for part in parts {
        match part {
            OutputPart::Text(text) => match pending.last_mut() {
                None => output.push_str(text),
                Some(Pending::Whitespace(whitespace)) if text.trim().is_empty() => whitespace.push_str(text),
                Some(_) => output.push_str(&resolve_pending(std::mem::take(&mut pending), text)),
            },
            OutputPart::Marker(term) => match arena.get_marker(*term) {
                Some(Marker::TrimStart) => pending.push(Pending::Whitespace(String::new())),
                Some(Marker::TrimEnd) if pending.is_empty() => output.truncate(get_trimmed_range(&output).end),
                Some(Marker::TrimEnd) => {
                    pending.pop();
                    pending.pop_if(|outer| matches!(outer, Pending::Separator(_)));
                }
                Some(Marker::Separator) => {
                    let has_preceding_text = pending.is_empty() && !output.is_empty();
                    let separator = arena.get_literal(arena.get_term(*term).list_operands()[0]);
                    pending.push(Pending::Separator(separator.filter(|_| has_preceding_text).unwrap_or_default()));
                }
                _ => {}
            },
        }
    }
    output
}

/// Returns the visible `text`, preceded by what remains of `pending`.
fn resolve_pending(pending: Vec<Pending>, text: &str) -> String {
    let mut text = text.to_owned();
    for entry in pending.into_iter().rev() {
        match entry {
            Pending::Separator(separator) => text.insert_str(0, &separator),
            Pending::Whitespace(whitespace) => {
                text.insert_str(0, &whitespace);
                text.drain(..get_trimmed_range(&text).start);
            }
        }
    }
    text
}
