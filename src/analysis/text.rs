//! Operations on symbolic text: a sequence of segments, each present under a condition.

use super::constant::MAX_FOLDED_BYTES;
use super::{AnalysisArena, Block, Condition, Field, Guarded, Marker, Segment, SourcePosition, Term, TermId};

/// An edge that depends on more conditions than this is left to a trim marker, which keeps trimming linear.
const MAX_EDGE_CONDITIONS: usize = 24;
/// The most constants that a conditional text or list is expanded to.
const MAX_EXPANSIONS: usize = 16;

/// Where a text has more than whitespace.
#[derive(Clone, Copy)]
pub(crate) struct Visibility {
    pub certain: Condition,
    /// It includes `certain`.
    pub possible: Condition,
}

impl AnalysisArena {
    /// Splits `text` into lines and line breaks, each with its offset.
    pub(super) fn split_lines(&self, text: &str) -> impl Iterator<Item = (TermId, u32)> {
        let mut offset = 0;
        text.split_inclusive('\n').flat_map(move |line| {
            let content = line.trim_end_matches('\n');
            let literal = (!content.is_empty()).then(|| (self.intern_literal(content), offset));
            offset += line.len() as u32;
            let line_break = (content.len() < line.len()).then_some((TermId::LINE_BREAK, offset - 1));
            literal.into_iter().chain(line_break)
        })
    }

    /// Returns the segments of `text`, which is computed at `origin`.
    pub(super) fn split_literal(&self, text: &str, origin: Option<SourcePosition>) -> Vec<Segment> {
        self.split_lines(text).map(|(term, _)| Segment { origin, ..Segment::new(Condition::TRUE, term) }).collect()
    }

    pub(super) fn create_field(&self, field: Field, condition: Condition, operands: &[TermId]) -> Segment {
        Segment::new(condition, self.intern_marker(Marker::Field(field), operands))
    }

    /// Returns `body` as a block that is present under `condition`, which must include that of any visible segment.
    pub(super) fn create_block(
        &self,
        block: Block,
        operands: &[TermId],
        condition: Condition,
        origin: Option<SourcePosition>,
        body: Vec<Segment>,
    ) -> Vec<Segment> {
        if condition.is_false() {
            return body;
        }
        let create_end = |marker| Segment { origin, ..Segment::new(condition, self.intern_marker(marker, operands)) };
        [vec![create_end(Marker::Start(block))], body, vec![create_end(Marker::End(block))]].concat()
    }

    /// Returns `segments` with `condition` added to each.
    pub(super) fn restrict_segments(&self, segments: &[Segment], condition: Condition) -> Vec<Segment> {
        let mut restricted = Vec::with_capacity(segments.len());
        for run in segments.chunk_by(|left, right| left.condition == right.condition) {
            let condition = self.and(run[0].condition, condition);
            if !condition.is_false() {
                restricted.extend(run.iter().map(|segment| Segment { condition, ..*segment }));
            }
        }
        restricted
    }

    pub fn get_visibility(&self, segments: &[Segment]) -> Visibility {
        let mut certain = Vec::new();
        let mut possible = Vec::new();
        let mut block_depth = 0;
        for segment in segments.iter().filter(|segment| segment.term != TermId::LINE_BREAK) {
            match self.get_marker(segment.term) {
                Some(Marker::Start(_)) => {
                    if block_depth == 0 {
                        possible.push(segment.condition);
                    }
                    block_depth += 1;
                }
                Some(Marker::End(_)) => block_depth -= 1,
                Some(_) => {}
                None if block_depth > 0 => {}
                None if !self.is_literal(segment.term) => possible.push(segment.condition),
                None if !self.is_visible_literal(segment.term) => {}
                None if segment.condition.is_true() => {
                    return Visibility { certain: Condition::TRUE, possible: Condition::TRUE };
                }
                None => certain.push(segment.condition),
            }
        }
        let certain = self.or_all(certain);
        Visibility { certain, possible: self.or(certain, self.or_all(possible)) }
    }

    /// Drops the blank lines at both edges and the last line break, as the renderer does to a section.
    pub(super) fn trim_segments(&self, mut segments: Vec<Segment>) -> Vec<Segment> {
        for (marker, loop_entry) in
            [(Marker::TrimEnd, Marker::End(Block::Loop)), (Marker::TrimStart, Marker::Start(Block::Loop))]
        {
            // The edge to trim is moved to the front.
            segments.reverse();
            let inexact = self.trim_leading_breaks(&mut segments, loop_entry);
            segments.retain(|segment| !segment.condition.is_false());
            if let Some(first) = segments.first()
                && !inexact.is_false()
            {
                let term = self.intern_marker(marker, []);
                segments.insert(0, Segment { condition: inexact, term, is_verbatim: false, ..*first });
            }
        }
        segments
    }

    /// Removes the leading line breaks, and returns the condition under which more may have to be trimmed.
    fn trim_leading_breaks(&self, segments: &mut [Segment], loop_entry: Marker) -> Condition {
        let mut at_edge = Condition::TRUE;
        let mut inexact = Condition::FALSE;
        let mut condition_count = 0;
        let mut removals = Vec::new();
        for (index, segment) in self.list_edge_candidates(segments, loop_entry) {
            let is_first = self.and(at_edge, segment.condition);
            if is_first.is_false() {
                continue;
            }
            if segment.term == TermId::LINE_BREAK {
                removals.push((index, is_first));
                continue;
            }
            if !self.is_exact_edge(segment.term) {
                inexact = self.or(inexact, is_first);
            }
            at_edge = self.and_not(at_edge, is_first);
            condition_count += 1;
            if at_edge.is_false() {
                break;
            }
            if condition_count > MAX_EDGE_CONDITIONS {
                return self
                    .or_all(self.list_edge_candidates(segments, loop_entry).map(|(_, segment)| segment.condition));
            }
        }
        for (index, removed) in removals {
            segments[index].condition = self.and_not(segments[index].condition, removed);
        }
        inexact
    }

    /// Lists the segments that can be at an edge, with their indices. The marker `loop_entry` stands for a whole loop.
    fn list_edge_candidates<'s>(
        &self,
        segments: &'s [Segment],
        loop_entry: Marker,
    ) -> impl Iterator<Item = (usize, &'s Segment)> {
        let mut loop_depth = 0;
        segments.iter().enumerate().filter(move |(_, segment)| {
            let is_outside = loop_depth == 0;
            match self.get_marker(segment.term) {
                Some(marker) if marker == loop_entry => loop_depth += 1,
                Some(Marker::Start(Block::Loop) | Marker::End(Block::Loop)) => loop_depth -= 1,
                _ => {}
            }
            is_outside && !self.is_anchor(segment.term)
        })
    }

    /// Returns whether `segments` always start with text that trimming does not change.
    pub(super) fn has_exact_start(&self, segments: &[Segment]) -> bool {
        let first = segments.iter().find(|segment| !self.is_anchor(segment.term));
        first.is_some_and(|first| first.condition.is_true() && self.is_exact_edge(first.term))
    }

    fn is_exact_edge(&self, term: TermId) -> bool {
        self.get_literal(term).is_some_and(|text| !text.trim().is_empty() && !text.contains('\r'))
    }

    fn is_anchor(&self, term: TermId) -> bool {
        self.get_marker(term).is_some_and(Marker::is_anchor)
    }

    /// Returns each sequence that the present ones of `parts` can be under `path`; `None` if they are too many or too
    /// large, or if a part is not a constant.
    pub(super) fn expand_parts(
        &self,
        parts: impl Iterator<Item = Guarded>,
        path: Condition,
    ) -> Option<Vec<(Condition, Vec<TermId>)>> {
        let mut expansions = vec![(path, Vec::new())];
        let mut byte_count = 0;
        for (condition, part) in parts.filter(|&(condition, _)| self.intersects(condition, path)) {
            byte_count += self.get_constant(part)?.as_str().map_or(0, str::len);
            let mut without_part = Vec::new();
            for (when, sequence) in &mut expansions {
                let present = self.and(*when, condition);
                if present.is_false() {
                    continue;
                }
                let absent = self.and_not(*when, condition);
                if !absent.is_false() {
                    without_part.push((absent, sequence.clone()));
                }
                *when = present;
                sequence.push(part);
            }
            expansions.extend(without_part);
            if expansions.len() > MAX_EXPANSIONS || byte_count > MAX_FOLDED_BYTES {
                return None;
            }
        }
        Some(expansions)
    }

    pub(super) fn intern_text(&self, segments: Vec<Segment>) -> TermId {
        if segments.is_empty() { TermId::EMPTY } else { self.intern_term(Term::Text(segments)) }
    }
}
