//! Splits a model's text into prose, reasoning and calls, and rejects the calls that the model may not have meant.

use std::mem::take;
use std::ops::Range;

use super::arguments::measure_json_value;
use super::dialects::{match_pattern, measure_framing};
use super::reader::{CallReader, CallSyntax, ParsedCalls};
use super::reasoning::{TagPair, TagUsage, classify_tag, list_unquoted_tags, match_closing_tag, match_opening_tag};
use super::tagged::make_uncertain_end_error;
use super::{ArgumentError, RawToolCall, ToolResolver, check_call_count};
use crate::Result;

/// A part of a model's text.
pub(crate) enum Segment {
    Text(Range<usize>),
    Reasoning(Range<usize>),
    Call(TextCall),
}

pub(crate) struct TextCall {
    pub call: RawToolCall,
    /// Empty if another segment contains the call's text.
    pub source: Range<usize>,
    /// Whether it has the syntax that a prompt without native tools describes.
    pub is_xml: bool,
    close: Option<String>,
}

/// An open run of backticks or tildes.
#[derive(Clone, Copy)]
struct CodeDelimiter {
    character: u8,
    length: usize,
    offset: usize,
}

/// A call that stays in the prose.
struct QuotedCall {
    text_call: TextCall,
    /// Whether it is a call if the reply contains nothing else.
    is_runnable_alone: bool,
}

struct Scanner<'a> {
    text: &'a str,
    reader: CallReader<'a>,
    segments: Vec<Segment>,
    /// The index in `segments` of each call, so that rejecting calls does not traverse other segments.
    call_indexes: Vec<usize>,
    call_count: usize,
    quoted_calls: Vec<QuotedCall>,
    prose_start: usize,
    line_start: usize,
    fence: Option<CodeDelimiter>,
    inline_code: Option<CodeDelimiter>,
    /// The end of the JSON value with which the reply starts.
    json_end: usize,
    /// The offset after the last reasoning.
    reasoning_end: usize,
    /// The number of segments up to `reasoning_end`.
    reasoning_segment_count: usize,
    /// The offset of a mention of an opening reasoning tag, if no call or closing tag has followed it.
    opening_mention: Option<usize>,
    /// The error of each later call.
    pending_error: Option<ArgumentError>,
    may_start_in_reasoning: bool,
}

/// `may_start_in_reasoning` is true for a model whose chat template opens the reasoning in the prompt.
pub(crate) fn scan_text(text: &str, resolver: &ToolResolver, may_start_in_reasoning: bool) -> Result<Vec<Segment>> {
    let is_json = ["{ \"", "[ { \""].iter().any(|start| match_pattern(start, text.trim_start()).is_ok());
    let json_end = match is_json.then(|| measure_json_value(text)) {
        Some(Ok(length)) => length,
        Some(Err(ArgumentError::Truncated)) => text.len(),
        _ => 0,
    };
    let mut scanner = Scanner {
        text,
        reader: CallReader::new(text, resolver),
        segments: Vec::new(),
        call_indexes: Vec::new(),
        call_count: 0,
        quoted_calls: Vec::new(),
        prose_start: 0,
        line_start: 0,
        fence: None,
        inline_code: None,
        json_end,
        reasoning_end: 0,
        reasoning_segment_count: 0,
        opening_mention: None,
        pending_error: None,
        may_start_in_reasoning,
    };
    let mut offset = 0;
    while let Some(found) = text.as_bytes()[offset..].iter().position(|byte| b"<[{`~\n=".contains(byte)) {
        offset = scanner.scan_token(offset + found)?;
    }
    Ok(scanner.finish_segments())
}

impl Scanner<'_> {
    /// Processes the construct at `offset`, and returns the offset after it.
    fn scan_token(&mut self, offset: usize) -> Result<usize> {
        let rest = &self.text[offset..];
        if rest.starts_with('\n') {
            if self.inline_code.is_some() && self.text[self.line_start..offset].trim().is_empty() {
                self.inline_code = None;
            }
            self.line_start = offset + 1;
            return Ok(offset + 1);
        } else if rest.starts_with(['`', '~']) {
            return Ok(self.scan_code_delimiter(offset));
        } else if rest.starts_with('=') {
            // Harmony's `to=` is the only construct that starts with a letter.
            if self.text[self.prose_start.min(offset)..offset].ends_with("to")
                && let Some(end) = self.scan_call(offset - "to".len())?
            {
                return Ok(end);
            }
            return Ok(offset + 1);
        } else if let Some(tags) = match_opening_tag(rest) {
            return self.scan_opening_tag(offset, tags);
        } else if let Some(close) = match_closing_tag(rest) {
            return self.scan_closing_tag(offset..offset + close.len());
        } else if let Some(end) = self.scan_call(offset)? {
            return Ok(end);
        }
        self.check_stray_close(offset);
        if let Some(length) = measure_framing(rest)
            && !self.is_in_code(offset)
            && classify_tag(&self.text[..offset], &rest[length..]) == TagUsage::Delimiter
        {
            return Ok(self.end_prose(offset..offset + length));
        }
        Ok(offset + 1)
    }

    fn scan_code_delimiter(&mut self, offset: usize) -> usize {
        let character = self.text.as_bytes()[offset];
        let length = self.text.as_bytes()[offset..].iter().take_while(|byte| **byte == character).count();
        let delimiter = CodeDelimiter { character, length, offset };
        let rest = &self.text[offset + length..];
        let next = || memchr::memchr2(character, b'\n', rest.as_bytes()).unwrap_or(rest.len());
        let is_last_on_line = || rest.as_bytes().get(next()) != Some(&character);
        match (self.fence, self.inline_code) {
            (Some(open), _) => {
                let closes = open.character == character && length >= open.length;
                if closes && is_last_on_line() && rest[..next()].trim().is_empty() {
                    self.fence = None;
                }
            }
            (_, Some(open)) if open.character == character && open.length == length => self.inline_code = None,
            _ if length >= 3 && is_last_on_line() => {
                self.fence = Some(delimiter);
                self.inline_code = None;
            }
            (_, None) if character == b'`' => self.inline_code = Some(delimiter),
            _ => {}
        }
        offset + length
    }

    fn is_in_code(&self, offset: usize) -> bool {
        self.fence.is_some()
            || self.inline_code.is_some_and(|open| open.offset >= self.line_start)
            || offset < self.json_end
    }

    fn scan_opening_tag(&mut self, offset: usize, TagPair { open, close }: TagPair) -> Result<usize> {
        let start = offset + open.len();
        if self.is_in_code(offset) || classify_tag(&self.text[..offset], &self.text[start..]) != TagUsage::Delimiter {
            self.opening_mention = Some(offset);
            return Ok(start);
        }
        let delimiter = list_unquoted_tags(self.text, start, close).find(|(_, usage)| *usage == TagUsage::Delimiter);
        self.reader.consume_budget(delimiter.map_or(self.text.len(), |(end, _)| end) - start)?;
        let error = make_reasoning_error();
        let Some((end, usage)) = delimiter.or_else(|| list_unquoted_tags(self.text, start, close).next()) else {
            self.end_prose(offset..self.text.len());
            self.segments.push(Segment::Reasoning(start..self.text.len()));
            self.report_calls_in_reasoning(start, &error)?;
            return Ok(self.text.len());
        };
        if self.may_be_in_prefilled_reasoning() {
            self.reject_calls_from(0, &error);
        }
        if usage == TagUsage::InSentence {
            self.pending_error = Some(error);
        }
        Ok(self.push_reasoning(offset..end + close.len(), start..end))
    }

    /// Reports the calls in reasoning that is never closed, since the model may have omitted the closing tag.
    fn report_calls_in_reasoning(&mut self, mut offset: usize, error: &ArgumentError) -> Result<()> {
        while let Some(found) = self.text[offset..].find(['<', '[']) {
            offset += found;
            let Some(parsed) = self.reader.read_call(offset, false, true)? else {
                offset += 1;
                continue;
            };
            offset = parsed.end;
            for mut text_call in self.split_calls(parsed, 0..0)? {
                text_call.call.arguments = Err(error.clone());
                self.segments.push(Segment::Call(text_call));
            }
        }
        Ok(())
    }

    /// Processes a closing tag without an opening tag, which the chat template puts in the prompt.
    fn scan_closing_tag(&mut self, tag: Range<usize>) -> Result<usize> {
        let before = &self.text[..tag.start];
        let after = &self.text[tag.end..];
        let is_in_closed_code = self.is_in_code(tag.start) && {
            let code = if self.fence.is_some() { after } else { after.split('\n').next().unwrap_or(after) };
            let found = code.find(['`', '~']);
            self.reader.consume_budget(if self.fence.is_some() { found.unwrap_or(code.len()) } else { code.len() })?;
            found.is_some()
        };
        let usage = if tag.start < self.json_end { TagUsage::Quoted } else { classify_tag(before, after) };
        let is_mention_of_pair = self.opening_mention.take().is_some() && !self.may_be_in_prefilled_reasoning();
        if usage == TagUsage::Delimiter && !is_in_closed_code {
            // After earlier reasoning, either closing tag may be the delimiter, so the calls between them are errors.
            let start = self.reasoning_end;
            let segment_count = self.reasoning_segment_count;
            let discarded = self.segments.split_off(segment_count);
            self.call_indexes.retain(|index| *index < segment_count);
            for segment in discarded {
                if start > 0
                    && let Segment::Call(mut text_call) = segment
                {
                    text_call.call.reject(&make_reasoning_error());
                    self.segments.push(Segment::Call(TextCall { source: 0..0, ..text_call }));
                }
            }
            self.quoted_calls.retain(|quoted| quoted.text_call.source.start < start);
            self.prose_start = start;
            self.pending_error = None;
            return Ok(self.push_reasoning(start..tag.end, start..tag.start));
        }
        if usage != TagUsage::Quoted && !is_mention_of_pair {
            self.reject_calls_from(self.reasoning_segment_count, &make_reasoning_error());
        }
        Ok(tag.end)
    }

    /// Whether the text so far may be reasoning, in which an opening tag is only a mention.
    fn may_be_in_prefilled_reasoning(&self) -> bool {
        self.may_start_in_reasoning && self.reasoning_end == 0
    }

    fn push_reasoning(&mut self, with_tags: Range<usize>, content: Range<usize>) -> usize {
        let end = self.end_prose(with_tags);
        self.segments.push(Segment::Reasoning(content));
        self.reasoning_end = end;
        self.reasoning_segment_count = self.segments.len();
        self.fence = None;
        self.inline_code = None;
        end
    }

    fn scan_call(&mut self, offset: usize) -> Result<Option<usize>> {
        let line = &self.text[self.line_start.min(offset)..offset];
        let is_line_start = line.trim_end().is_empty();
        let Some(parsed) = self.reader.read_call(offset, is_line_start, self.is_in_code(offset))? else {
            return Ok(None);
        };
        let ParsedCalls { end, has_uncertain_end, .. } = parsed;
        let is_bare = parsed.syntax == CallSyntax::BareJson;
        let ends_in_code =
            self.inline_code.is_some() && self.text[end..].lines().next().is_some_and(|rest| rest.contains('`'));
        let is_in_code = self.is_in_code(offset);
        let is_quoted = is_bare || is_in_code || ends_in_code || line.trim_start().starts_with("> ");
        let is_after_mention = self
            .opening_mention
            .take()
            .is_some_and(|mention| mention >= self.line_start && !self.text[..mention].ends_with(['`', '"', '\'']));
        let error = self.pending_error.clone().or(is_after_mention.then(make_reasoning_error));
        let mut calls = self.split_calls(parsed, offset..end)?;
        if let Some(error) = &error {
            for text_call in &mut calls {
                text_call.call.reject(error);
            }
        }
        if is_quoted {
            let is_runnable_alone = is_bare || self.fence.is_some();
            let is_complete = calls.iter().all(|text_call| text_call.call.arguments.is_ok());
            self.quoted_calls.extend(calls.into_iter().map(|text_call| QuotedCall { text_call, is_runnable_alone }));
            // An incomplete call in inline code is a mention, so it must not hide the calls that follow.
            let is_mention = !is_complete && is_in_code && self.fence.is_none() && offset >= self.json_end;
            let closes_on_line = || self.text[offset..].split('\n').next().is_some_and(|line| line.contains('`'));
            return Ok(Some(if is_mention && closes_on_line() { offset + "to=".len() } else { end }.min(end)));
        }
        self.end_prose(offset..end);
        self.call_indexes.extend(self.segments.len()..self.segments.len() + calls.len());
        self.segments.extend(calls.into_iter().map(Segment::Call));
        if has_uncertain_end {
            self.pending_error =
                Some(ArgumentError::Ambiguous("it may be part of an earlier call that has no clear end".into()));
        }
        Ok(Some(end))
    }

    fn split_calls(&mut self, parsed: ParsedCalls, mut source: Range<usize>) -> Result<Vec<TextCall>> {
        self.call_count += parsed.calls.len();
        check_call_count(self.call_count)?;
        let is_xml = parsed.syntax == CallSyntax::Xml;
        let mut calls = Vec::new();
        for call in parsed.calls {
            // The first call has the source text of all.
            calls.push(TextCall { call, source: take(&mut source), is_xml, close: parsed.close.clone() });
        }
        Ok(calls)
    }

    /// If a value's and a call's closing tags occur at `offset`, an earlier call may extend to here.
    fn check_stray_close(&mut self, offset: usize) {
        let before = self.text[self.prose_start.min(offset)..offset].trim_end();
        let rest = &self.text[offset..];
        if !before.ends_with('>') || !rest.starts_with("</") && !rest.starts_with("<|close|>") {
            return;
        }
        let earlier = self.call_indexes.iter().find_map(|&index| match &self.segments[index] {
            Segment::Call(TextCall { call, close: Some(close), .. }) if rest.starts_with(close) => {
                Some((index, make_uncertain_end_error(&call.name)))
            }
            _ => None,
        });
        if let Some((index, error)) = earlier {
            self.reject_calls_from(index, &error);
        }
    }

    fn reject_calls_from(&mut self, first_index: usize, error: &ArgumentError) {
        for index in self.call_indexes.split_off(self.call_indexes.partition_point(|index| *index < first_index)) {
            if let Segment::Call(text_call) = &mut self.segments[index] {
                text_call.call.reject(error);
            }
        }
    }

    /// Ends the prose before `markup`, and returns the offset after `markup`.
    fn end_prose(&mut self, markup: Range<usize>) -> usize {
        if !self.text[self.prose_start..markup.start].trim().is_empty() {
            self.segments.push(Segment::Text(self.prose_start..markup.start));
        }
        self.prose_start = markup.end;
        self.line_start = markup.end;
        markup.end
    }

    fn finish_segments(mut self) -> Vec<Segment> {
        let is_only_reasoning = self.segments.iter().all(|segment| matches!(segment, Segment::Reasoning(_)));
        if let [QuotedCall { text_call: quoted, is_runnable_alone: true }] = &self.quoted_calls[..]
            && is_only_reasoning
            && self.prose_start <= quoted.source.start
            && is_fence_markup(&self.text[self.prose_start..quoted.source.start])
            && is_fence_markup(&self.text[quoted.source.end..])
        {
            self.segments.push(Segment::Call(self.quoted_calls.remove(0).text_call));
            return self.segments;
        }
        self.end_prose(self.text.len()..self.text.len());
        for QuotedCall { mut text_call, .. } in self.quoted_calls {
            text_call.call.arguments = Err(ArgumentError::Quoted);
            self.segments.push(Segment::Call(TextCall { source: 0..0, ..text_call }));
        }
        self.segments
    }
}

/// Whether `text` contains only a fence's delimiter and the tokens that enclose a call.
fn is_fence_markup(text: &str) -> bool {
    let is_markup = |word: &str| {
        word.starts_with("```")
            || word.starts_with("~~~")
            || word == "<tool_call>"
            || measure_framing(word) == Some(word.len())
    };
    text.split_whitespace().all(is_markup)
}

fn make_reasoning_error() -> ArgumentError {
    ArgumentError::Ambiguous("it may be part of your reasoning; close the reasoning before you write a call".to_owned())
}
