//! Operations on symbolic text: a sequence of segments, each present under a condition.

use super::lower::split_lines;
use super::{AnalysisArena, Condition, Marker, Origin, Segment, Term, TermId};

/// An edge that depends on more conditions than this is left to a trim marker, which keeps trimming linear.
const MAX_EDGE_CONDITIONS: usize = 24;
const MAX_ALTERNATIVES: usize = 16;

impl AnalysisArena {
    /// Returns the segments of `text`, present under `condition` and computed at `origin`.
    pub(super) fn split_literal(&self, text: &str, condition: Condition, origin: Option<Origin>) -> Vec<Segment> {
        split_lines(self, text).map(|(term, _)| Segment { origin, ..Segment::new(condition, term) }).collect()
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

    /// Returns the conditions under which the text certainly contains more than whitespace, and under which it may.
    pub fn get_visibility(&self, segments: &[Segment]) -> [Condition; 2] {
        let (mut certain, mut possible, mut loop_depth) = (Vec::new(), Vec::new(), 0);
        for segment in segments.iter().filter(|segment| segment.term != TermId::LINE_BREAK) {
            if certain.last() == Some(&segment.condition) && self.is_literal(segment.term) {
                continue;
            }
            let marker = self.get_marker(segment.term);
            if loop_depth == 0 && self.is_visible_literal(segment.term) {
                if segment.condition.is_true() {
                    return [Condition::TRUE; 2];
                }
                certain.push(segment.condition);
            } else if loop_depth == 0
                && !self.is_literal(segment.term)
                && !matches!(marker, Some(Marker::TrimStart | Marker::TrimEnd | Marker::Volatile))
            {
                possible.push(segment.condition);
            }
            loop_depth += i32::from(marker == Some(Marker::LoopStart)) - i32::from(marker == Some(Marker::LoopEnd));
        }
        let certain = self.or_all(certain);
        [certain, self.or(certain, self.or_all(possible))]
    }

    /// Drops the blank lines at both edges and the last line break, as the renderer does to a section.
    pub(super) fn trim_segments(&self, mut segments: Vec<Segment>) -> Vec<Segment> {
        for marker in [Marker::TrimEnd, Marker::TrimStart] {
            // The edge to trim is moved to the front.
            segments.reverse();
            let inexact = self.trim_leading_breaks(&mut segments);
            segments.retain(|segment| !segment.condition.is_false());
            if let Some(first) = segments.first().filter(|_| !inexact.is_false()) {
                let term = self.intern_marker(marker, []);
                segments.insert(0, Segment { condition: inexact, term, is_verbatim: false, ..*first });
            }
        }
        segments
    }

    /// Removes the leading line breaks, and returns the condition under which more may have to be trimmed.
    fn trim_leading_breaks(&self, segments: &mut [Segment]) -> Condition {
        let (mut at_edge, mut inexact, mut condition_count) = (Condition::TRUE, Condition::FALSE, 0);
        let mut removals = Vec::new();
        for (index, segment) in segments.iter().enumerate() {
            let first = self.and(at_edge, segment.condition);
            if first.is_false() {
                continue;
            }
            if segment.term == TermId::LINE_BREAK {
                removals.push((index, first));
                continue;
            }
            let is_exact =
                self.get_literal(segment.term).is_some_and(|text| !text.trim().is_empty() && !text.contains('\r'));
            if !is_exact {
                inexact = self.or(inexact, first);
            }
            at_edge = self.and_not(at_edge, first);
            condition_count += 1;
            if at_edge.is_false() {
                break;
            }
            if condition_count > MAX_EDGE_CONDITIONS {
                return self.get_visibility(segments)[1];
            }
        }
        for (index, removed) in removals {
            segments[index].condition = self.and_not(segments[index].condition, removed);
        }
        inexact
    }

    /// Returns the literals that the text can be under `path`; `None` if it has a residual or too many alternatives.
    pub(super) fn expand_text(&self, segments: &[Segment], path: Condition) -> Option<Vec<(Condition, TermId)>> {
        let mut alternatives = vec![(path, String::new())];
        for segment in segments.iter().filter(|segment| self.intersects(segment.condition, path)) {
            let literal = self.get_literal(segment.term)?;
            for index in 0..alternatives.len() {
                let condition = alternatives[index].0;
                let (present, absent) =
                    (self.and(condition, segment.condition), self.and_not(condition, segment.condition));
                if !present.is_false() {
                    if !absent.is_false() {
                        alternatives.push((absent, alternatives[index].1.clone()));
                    }
                    alternatives[index].0 = present;
                    alternatives[index].1.push_str(&literal);
                }
            }
            if alternatives.len() > MAX_ALTERNATIVES {
                return None;
            }
        }
        Some(alternatives.into_iter().map(|(condition, text)| (condition, self.intern_literal(&text))).collect())
    }

    pub(super) fn intern_text(&self, segments: Vec<Segment>) -> TermId {
        if segments.is_empty() { TermId::EMPTY } else { self.intern_term(Term::Text(segments)) }
    }
}
