//! Reads the call that starts at one offset of a reply, in XML or in any dialect.

use std::cell::Cell;

use serde_json::{Map, Value as Json};

use super::arguments::{measure_json_value, parse_arguments, parse_unique_json};
use super::dialects::{BARE_JSON_OPEN, Body, Captures, Dialect, MatchError, find_dialect, match_pattern};
use super::reasoning::{TagUsage, classify_tag};
use super::resolver::{ToolLookup, ToolResolver, read_tool_schema};
use super::tagged::{ElementReader, ParsedBody};
use super::xml::{Tag, get_tag_name, parse_attributes, parse_tag};
use super::{ArgumentError, RawToolCall};
use crate::{Error, Result};

/// Unclosed tags cause lookahead. It is limited to this multiple of the reply's length, which keeps parsing linear.
const MAX_SCAN_FACTOR: usize = 32;
const MIN_SCAN_BUDGET: usize = 1 << 24;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum CallSyntax {
    /// `<tool>`, which the prompt describes.
    Xml,
    /// A dialect that the model is trained on.
    Dialect,
    /// `{"name", "parameters"}` without delimiters.
    BareJson,
}

/// The calls of one construct; only a JSON list has several.
pub(super) struct ParsedCalls {
    pub calls: Vec<RawToolCall>,
    pub syntax: CallSyntax,
    pub end: usize,
    pub has_uncertain_end: bool,
    /// The closing tag of a call whose values are not escaped.
    pub close: Option<String>,
}

pub(super) struct CallReader<'a> {
    text: &'a str,
    resolver: &'a ToolResolver,
    budget: Cell<usize>,
}

impl<'a> CallReader<'a> {
    pub fn new(text: &'a str, resolver: &'a ToolResolver) -> Self {
        Self { text, resolver, budget: Cell::new(MIN_SCAN_BUDGET.max(text.len().saturating_mul(MAX_SCAN_FACTOR))) }
    }

    pub fn consume_budget(&self, byte_count: usize) -> Result<()> {
        let remaining = self.budget.get().checked_sub(byte_count).ok_or_else(|| {
            Error::from_limit(format!(
                "the reply has so many unclosed tags that parsing exceeds the limit of {MAX_SCAN_FACTOR} passes"
            ))
        })?;
        self.budget.set(remaining);
        Ok(())
    }

    /// Reads the call at `offset`. In code, a tag that names no tool is never a call.
    pub fn read_call(&self, offset: usize, is_line_start: bool, is_in_code: bool) -> Result<Option<ParsedCalls>> {
        let rest = &self.text[offset..];
        let tag = parse_tag(rest, |name| self.resolver.find_tool(name).is_some());
        if let Some(tag) = tag.as_ref().filter(|tag| self.resolver.find_tool(tag.name).is_some()) {
            return self.read_xml_call(offset, tag, is_line_start);
        } else if let Some((dialect, captures)) = find_dialect(rest) {
            return self.read_dialect_call(offset, dialect, &captures);
        } else if rest.starts_with('{') {
            return if is_line_start { self.read_bare_json(offset, is_in_code) } else { Ok(None) };
        }
        match tag {
            Some(tag) if !is_in_code && self.resolver.has_tools() => {
                self.read_unknown_call(offset, &tag, is_line_start)
            }
            Some(_) => Ok(None),
            None => self.read_invalid_tag(offset, is_line_start),
        }
    }

    fn read_xml_call(&self, offset: usize, tag: &Tag, is_line_start: bool) -> Result<Option<ParsedCalls>> {
        let start = offset + tag.length;
        let body = self.text[start..].trim_start();
        let open = &self.text[offset..=offset + tag.name.len()];
        let close = format!("</{}>", tag.name);
        let attributes = parse_attributes(tag.attributes);
        if tag.is_empty_element {
            let call = RawToolCall { is_untyped: true, ..RawToolCall::new(tag.name, attributes) };
            return Ok(Some(ParsedCalls::new(vec![call], CallSyntax::Xml, start)));
        }
        let child = body.strip_prefix('<').filter(|child| get_tag_name(child) != Some(tag.name));
        let is_call = body.is_empty()
            || child.is_some()
            || !tag.attributes.is_empty()
            || is_line_start && body.starts_with('{')
            || self.find_close(start, open, &close)?.is_some();
        if !is_call {
            return Ok(None);
        }
        let reader = ElementReader {
            text: self.text,
            call_open: open,
            call_close: &close,
            syntax: None,
            tool: None,
            scanned_bytes: 0,
        };
        let mut parsed = self.read_elements(&reader, tag.name, start, attributes.clone().unwrap_or_default())?;
        if let Err(error) = &attributes {
            for call in &mut parsed.calls {
                call.reject(error);
            }
        }
        Ok(Some(parsed))
    }

    /// Reads a body of elements, or the JSON object that some models write in its place.
    fn read_elements(
        &self,
        template: &ElementReader,
        name: &str,
        start: usize,
        arguments: Map<String, Json>,
    ) -> Result<ParsedCalls> {
        let syntax = if template.syntax.is_some() { CallSyntax::Dialect } else { CallSyntax::Xml };
        if arguments.is_empty() && self.text[start..].trim_start().starts_with('{') {
            let (value, end) = self.read_json(start, template.call_close)?;
            let call = RawToolCall::new(name, value.and_then(|value| parse_arguments(&value)));
            return Ok(ParsedCalls::new(vec![call], syntax, end));
        }
        let tool =
            if let Some(ToolLookup::Enabled(tool)) = self.resolver.find_tool(name) { Some(&**tool) } else { None };
        let original = tool.map(|tool| (tool, tool.get_schema()));
        let schema = original.as_ref().map(|(tool, original)| read_tool_schema(tool, original, false)).transpose()?;
        let mut reader = ElementReader { tool: tool.zip(schema.as_ref()), ..*template };
        let ParsedBody { arguments, end, has_uncertain_end } = reader.read_body(start, arguments);
        self.consume_budget(reader.scanned_bytes + end - start)?;
        let is_untyped = reader.syntax.is_none_or(|syntax| syntax.string_attribute.is_none());
        let calls = vec![RawToolCall { name: name.to_owned(), arguments, is_untyped }];
        Ok(ParsedCalls { calls, syntax, end, has_uncertain_end, close: Some(reader.call_close.to_owned()) })
    }

    fn read_dialect_call(&self, offset: usize, dialect: &Dialect, captures: &Captures) -> Result<Option<ParsedCalls>> {
        let start = offset + captures.length;
        let name = captures.name;
        let body = self.text[start..].trim_start();
        // A tag that the pattern matches without a body is a mention, unless it names a tool.
        let has_body = body.is_empty() || body.starts_with(['{', '[', '<']);
        let is_unreadable = matches!(dialect.body, Body::Unreadable);
        let is_mention = !has_body && !is_unreadable && self.resolver.find_tool(name).is_none();
        let before = &self.text[..offset];
        let is_line_start = before.trim_end_matches([' ', '\t']).chars().next_back().is_none_or(|c| c == '\n');
        if is_mention && !is_line_start || classify_tag(before, &self.text[start..]) == TagUsage::Quoted {
            return Ok(None);
        }
        let (calls, end) = match dialect.body {
            Body::Elements(syntax) if !is_mention => {
                let call_open = dialect.open.split([' ', '{']).next().unwrap_or_default();
                let reader = ElementReader {
                    text: self.text,
                    call_open,
                    call_close: dialect.close,
                    syntax: Some(syntax),
                    tool: None,
                    scanned_bytes: 0,
                };
                return self.read_elements(&reader, name, start, Map::new()).map(Some);
            }
            // `<tool_call>` also encloses calls of other dialects.
            Body::NamedJson if self.starts_tagged_call(body) => (Vec::new(), start),
            Body::NamedJson => {
                let (value, end) = self.read_json(start, dialect.close)?;
                (split_named_calls(value, body), end)
            }
            Body::Json => {
                let (value, end) = self.read_json(start, dialect.close)?;
                (vec![RawToolCall::new(name, value.and_then(|value| parse_arguments(&value)))], end)
            }
            Body::Elements(_) | Body::Unreadable => {
                let (error, end) = self.skip_invalid(start, dialect.close, make_syntax_error())?;
                (vec![RawToolCall::new("", Err(error))], end)
            }
        };
        Ok(Some(ParsedCalls::new(calls, CallSyntax::Dialect, end)))
    }

    fn starts_tagged_call(&self, text: &str) -> bool {
        let name = text.strip_prefix('<').and_then(get_tag_name);
        name.is_some_and(|name| find_dialect(text).is_some() || self.resolver.find_tool(name).is_some())
    }

    fn read_bare_json(&self, offset: usize, is_in_code: bool) -> Result<Option<ParsedCalls>> {
        let rest = &self.text[offset..];
        let Ok(Captures { length, name, .. }) = match_pattern(BARE_JSON_OPEN, rest) else { return Ok(None) };
        let has_arguments = ["arguments", "parameters"].iter().any(|key| rest[length..].starts_with(key));
        let is_whole_reply = !is_in_code && self.text[..offset].trim_end().is_empty() && self.resolver.has_tools();
        if !has_arguments || self.resolver.find_tool(name).is_none() && !is_whole_reply {
            return Ok(None);
        }
        let (value, end) = self.read_json(offset, "")?;
        Ok(Some(ParsedCalls::new(split_named_calls(value, rest), CallSyntax::BareJson, end)))
    }

    /// Reads a JSON value and the pattern `close`, and returns the value and the offset after both.
    fn read_json(&self, start: usize, close: &str) -> Result<(Result<Json, ArgumentError>, usize)> {
        let rest = &self.text[start..];
        let error = match measure_json_value(rest) {
            Ok(length) => {
                self.consume_budget(length)?;
                let after = if close.is_empty() { &rest[length..] } else { rest[length..].trim_start() };
                match match_pattern(close, after) {
                    Ok(captures) => {
                        let end = self.text.len() - after.len() + captures.length;
                        return Ok((parse_unique_json(&rest[..length]), end));
                    }
                    Err(MatchError::Incomplete) => ArgumentError::Truncated,
                    Err(MatchError::Mismatch) => {
                        ArgumentError::Malformed(format!("`{close}` does not follow its JSON"))
                    }
                }
            }
            Err(error) => error,
        };
        let (error, end) = self.skip_invalid(start, close, error)?;
        Ok((Err(error), end))
    }

    /// Returns `error` with the offset after the next `close`, or else with the end of the reply.
    fn skip_invalid(&self, start: usize, close: &str, error: ArgumentError) -> Result<(ArgumentError, usize)> {
        let rest = &self.text[start..];
        let close = close.rsplit(' ').next().unwrap_or(close);
        let found = if close.is_empty() || error == ArgumentError::Truncated { None } else { rest.find(close) };
        let length = found.map_or(rest.len(), |offset| offset + close.len());
        self.consume_budget(length)?;
        Ok((if found.is_some() || close.is_empty() { error } else { ArgumentError::Truncated }, start + length))
    }

    /// Reads an element that names no tool but has the structure of a call.
    fn read_unknown_call(&self, offset: usize, tag: &Tag, is_line_start: bool) -> Result<Option<ParsedCalls>> {
        let start = offset + tag.length;
        let body = self.text[start..].trim_start();
        let open = &self.text[offset..=offset + tag.name.len()];
        let close = format!("</{}>", tag.name);
        let child = parse_tag(body, |_| false).filter(|child| self.resolver.find_tool(child.name).is_none());
        let is_call = if tag.name.contains('_') {
            !self.starts_tagged_call(body) && (child.is_some() || body.starts_with(&close) || tag.is_empty_element)
        } else {
            is_line_start && !tag.is_empty_element && child.is_some_and(|child| self.resolver.has_parameter(child.name))
        };
        if !is_call {
            return Ok(None);
        }
        let end = if tag.is_empty_element {
            start
        } else {
            match self.find_close(start, open, &close)? {
                Some(close_start) if self.text[..close_start].trim_end().ends_with('>') => close_start + close.len(),
                _ => return Ok(None),
            }
        };
        Ok(Some(ParsedCalls::new(vec![RawToolCall::new(tag.name, Ok(Map::new()))], CallSyntax::Xml, end)))
    }

    /// Reads an opening tag of a tool that is truncated or has invalid attributes.
    fn read_invalid_tag(&self, offset: usize, is_line_start: bool) -> Result<Option<ParsedCalls>> {
        let name = self.text[offset..].strip_prefix('<').and_then(get_tag_name);
        let Some(name) = name.filter(|name| self.resolver.find_tool(name).is_some()) else { return Ok(None) };
        let start = offset + 1 + name.len();
        let attribute = self.text[start..].split(['<', '>', '\n']).next().unwrap_or_default();
        if !is_line_start && !attribute.contains('=') && start < self.text.len() {
            return Ok(None);
        }
        let error = ArgumentError::Malformed("its opening tag is invalid".to_owned());
        let close = if attribute.ends_with('/') { "/>".to_owned() } else { format!("</{name}>") };
        let (error, end) = self.skip_invalid(start, &close, error)?;
        let parsed = ParsedCalls::new(vec![RawToolCall::new(name, Err(error))], CallSyntax::Xml, end);
        Ok(Some(ParsedCalls { has_uncertain_end: true, ..parsed }))
    }

    /// Returns the offset of the first `close` after `start`, unless `open` occurs before it.
    fn find_close(&self, start: usize, open: &str, close: &str) -> Result<Option<usize>> {
        let rest = &self.text[start..];
        let mut offsets = memchr::memchr_iter(b'<', rest.as_bytes());
        let found = offsets.find(|&offset| rest[offset..].starts_with(close) || rest[offset..].starts_with(open));
        self.consume_budget(found.unwrap_or(rest.len()))?;
        Ok(found.filter(|&offset| rest[offset..].starts_with(close)).map(|offset| start + offset))
    }
}

impl ParsedCalls {
    fn new(calls: Vec<RawToolCall>, syntax: CallSyntax, end: usize) -> Self {
        Self { calls, syntax, end, has_uncertain_end: false, close: None }
    }
}

const ARGUMENT_KEYS: [&str; 4] = ["arguments", "parameters", "args", "input"];

/// Converts `{"name", "arguments"}`, or a list of these, to calls. `source` is the JSON text.
fn split_named_calls(value: Result<Json, ArgumentError>, source: &str) -> Vec<RawToolCall> {
    let convert = |call: &Json| {
        let call = call.get("function").filter(|function| function.is_object()).unwrap_or(call);
        let keys = call.as_object().into_iter().flat_map(Map::keys);
        let mut other_keys = keys.filter(|key| !["name", "id", "type"].contains(&key.as_str()));
        let arguments = match (call["name"].is_string(), other_keys.next(), other_keys.next()) {
            (true, None, _) => Ok(Map::new()),
            (true, Some(key), None) if ARGUMENT_KEYS.contains(&key.as_str()) => parse_arguments(&call[key]),
            _ => Err(ArgumentError::Malformed("its JSON must have only the keys `name` and `arguments`".to_owned())),
        };
        RawToolCall::new(call["name"].as_str().unwrap_or_default(), arguments)
    };
    match value {
        Ok(Json::Array(calls)) => calls.iter().map(convert).collect(),
        Ok(call) => vec![convert(&call)],
        Err(error) => {
            let name = match_pattern("{ \"name\" : \"{n}\"", source.trim_start_matches('[')).unwrap_or_default().name;
            vec![RawToolCall::new(name, Err(error))]
        }
    }
}

fn make_syntax_error() -> ArgumentError {
    ArgumentError::Malformed("its syntax is invalid".to_owned())
}
