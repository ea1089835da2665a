//! Calls whose arguments are elements: `<tool><key>value</key></tool>`, and the dialects of the same structure.
//!
//! Values are not escaped, so a value may contain any tag. A closing tag ends a value only if the call continues
//! after it.

use serde_json::{Map, Value as Json};

use super::arguments::{insert_unique, make_conflict_error, parse_unique_json};
use super::dialects::{ElementSyntax, match_pattern};
use super::reasoning::match_closing_tag;
use super::schema::Schema;
use super::xml::{CDATA_CLOSE, CDATA_OPEN, Tag, parse_tag};
use super::{ArgumentError, ParsedArguments};
use crate::Tool;

/// The result of reading the body of a call.
pub(super) struct ParsedBody {
    pub arguments: ParsedArguments,
    /// The offset after the call.
    pub end: usize,
    /// Whether the text after `end` may still belong to the call.
    pub has_uncertain_end: bool,
}

pub(super) struct ElementReader<'a> {
    pub text: &'a str,
    /// The start of the call's opening tag, by which a nested call is recognized.
    pub call_open: &'a str,
    pub call_close: &'a str,
    /// `None` for XML, where the key is the tag's name.
    pub syntax: Option<ElementSyntax>,
    /// `None` unless the tool is enabled.
    pub tool: Option<(&'a Tool, &'a Schema<'a>)>,
    /// The number of bytes that the reader examined.
    pub scanned_bytes: usize,
}

impl<'a> ElementReader<'a> {
    /// Reads the elements from `offset` to the call's closing tag, adding them to `arguments`.
    pub fn read_body(&mut self, mut offset: usize, mut arguments: Map<String, Json>) -> ParsedBody {
        let text = self.text;
        let start = offset;
        let mut error = None;
        let finish = |arguments, end, has_uncertain_end| ParsedBody { arguments, end, has_uncertain_end };
        while let Some(found) = text[offset..].find(['<', '[']) {
            offset += found;
            let rest = &text[offset..];
            if rest.starts_with(self.call_close) {
                let has_loose_text = arguments.is_empty() && !text[start..offset].trim().is_empty();
                if has_loose_text && self.tool.is_some_and(|(_, schema)| !schema.has_required_keys()) {
                    error.get_or_insert(ArgumentError::Malformed("its body contains no parameter of the tool".into()));
                }
                return finish(error.map_or(Ok(arguments), Err), offset + self.call_close.len(), false);
            } else if match_closing_tag(rest).is_some() {
                return finish(Err(ArgumentError::Truncated), offset, true);
            } else if let Some(key) = self.find_stray_close(rest, &arguments) {
                error.get_or_insert(make_uncertain_end_error(key));
            } else if let Some(tag) = self.parse_opening(rest) {
                let value_start = offset + tag.length;
                if tag.is_empty_element || !self.is_parameter(tag.name) {
                    offset = self.skip_element(&tag, value_start);
                    continue;
                }
                match self.read_value(&tag, value_start) {
                    Ok((value, end)) => {
                        if !insert_unique(&mut arguments, tag.name, value) {
                            error.get_or_insert(make_conflict_error(tag.name));
                        }
                        offset = end;
                        continue;
                    }
                    Err((error, end)) => return finish(Err(error), end, true),
                }
            }
            offset += 1;
        }
        finish(Err(ArgumentError::Truncated), text.len(), true)
    }

    fn parse_opening(&self, text: &'a str) -> Option<Tag<'a>> {
        let Some(syntax) = self.syntax else { return parse_tag(text, |name| self.is_declared(name)) };
        let captures = match_pattern(syntax.open, text).ok()?;
        Some(Tag {
            name: captures.name,
            attributes: captures.attributes,
            length: captures.length,
            is_empty_element: false,
        })
    }

    fn is_declared(&self, key: &str) -> bool {
        self.tool.is_some_and(|(_, schema)| schema.declares_key(key))
    }

    fn is_parameter(&self, key: &str) -> bool {
        self.syntax.is_some() || self.tool.is_none_or(|(_, schema)| schema.accepts_key(key))
    }

    fn format_close(&self, key: &str) -> String {
        self.syntax.map_or_else(|| format!("</{key}>"), |syntax| syntax.close.to_owned())
    }

    /// Returns the key of an earlier argument whose closing tag starts `text`.
    fn find_stray_close<'m>(&self, text: &'m str, arguments: &'m Map<String, Json>) -> Option<&'m str> {
        match self.syntax {
            Some(syntax) if text.starts_with(syntax.close) => arguments.keys().next_back().map(String::as_str),
            Some(_) => None,
            None => text.strip_prefix("</")?.split(['>', '<']).next().filter(|key| arguments.contains_key(*key)),
        }
    }

    /// Returns the offset after an element that is no parameter, or after its opening tag if it is not closed.
    fn skip_element(&mut self, tag: &Tag, value_start: usize) -> usize {
        let rest = if tag.is_empty_element { "" } else { &self.text[value_start..] };
        let body = rest.split(self.call_close).next().unwrap_or(rest);
        let close = self.format_close(tag.name);
        self.scanned_bytes += body.len();
        value_start + body.find(&close).map_or(0, |offset| offset + close.len())
    }

    /// Returns the value and the offset after its closing tag, or an error and the probable end of the call.
    fn read_value(&mut self, tag: &Tag, start: usize) -> Result<(Json, usize), (ArgumentError, usize)> {
        let close = self.format_close(tag.name);
        let parameter =
            self.tool.and_then(|(tool, _)| tool.parameters.iter().find(|parameter| parameter.get_name() == tag.name));
        let is_verbatim = parameter.and_then(|parameter| parameter.get_spec()).map(|spec| spec.verbatim);
        if let Some((value, end)) = self.read_cdata(start, &close) {
            return Ok((if is_verbatim == Some(true) { strip_first_line_break(&value) } else { &value }.into(), end));
        }
        let end = self.find_value_end(tag.name, &close, start, is_verbatim == Some(true))?;
        let raw = &self.text[start..end];
        let value = match (self.syntax, is_verbatim) {
            (None, Some(true)) => strip_first_line_break(raw),
            (None, _) | (_, Some(false)) => raw.trim(),
            (Some(syntax), _) if syntax.has_line_breaks => {
                let value = strip_first_line_break(raw);
                value.strip_suffix("\r\n").or(value.strip_suffix('\n')).unwrap_or(value)
            }
            _ => raw,
        };
        let string_attribute = self.syntax.and_then(|syntax| syntax.string_attribute);
        let is_json = string_attribute.is_some_and(|attribute| !tag.attributes.contains(attribute));
        let typed = if is_json { parse_unique_json(value).ok() } else { None };
        Ok((typed.unwrap_or_else(|| value.into()), end + close.len()))
    }

    /// Reads a value that consists only of adjacent CDATA sections.
    fn read_cdata(&mut self, start: usize, close: &str) -> Option<(String, usize)> {
        let mut rest = self.text[start..].trim_start().strip_prefix(CDATA_OPEN)?;
        let mut value = String::new();
        loop {
            let length = rest.find(CDATA_CLOSE);
            self.scanned_bytes += length.unwrap_or(rest.len());
            value.push_str(&rest[..length?]);
            rest = &rest[length? + CDATA_CLOSE.len()..];
            match rest.strip_prefix(CDATA_OPEN) {
                Some(next_section) => rest = next_section,
                None => return Some((value, self.text.len() - rest.trim_start().strip_prefix(close)?.len())),
            }
        }
    }

    /// Returns the offset of the closing tag of the value that begins at `start`.
    fn find_value_end(
        &mut self,
        key: &str,
        close: &str,
        start: usize,
        is_verbatim: bool,
    ) -> Result<usize, (ArgumentError, usize)> {
        let text = self.text;
        // The nested elements of the same name, and the nested calls of the same tool, that are open.
        let mut element_depth = 0_usize;
        let mut call_depth = 0_usize;
        let mut has_nested_call = false;
        let mut has_stray_close = false;
        // The end of the value if a nested element turns out to have no closing tag.
        let mut unbalanced_end = None;
        let mut call_end = None;
        let mut is_ambiguous = false;
        for offset in memchr::memchr_iter(b'<', &text.as_bytes()[start..]).map(|offset| start + offset) {
            let rest = &text[offset..];
            if let Some(after) = rest.strip_prefix(close) {
                let ends_call = after.trim_start().starts_with(self.call_close);
                let is_end = ends_call || self.continues_call(after, is_verbatim);
                let is_outermost = element_depth == 0 || ends_call && !has_nested_call && self.syntax.is_none();
                if is_end && is_outermost {
                    self.scanned_bytes += offset - start;
                    return if is_ambiguous { Err((make_uncertain_end_error(key), offset)) } else { Ok(offset) };
                }
                has_stray_close |= element_depth == 0;
                element_depth = element_depth.saturating_sub(1);
                if is_end && call_depth == 0 && self.syntax.is_none() {
                    unbalanced_end.get_or_insert(offset);
                }
            } else if rest.starts_with(self.call_close) {
                if call_depth == 0 {
                    if !is_ambiguous && let Some(end) = unbalanced_end {
                        self.scanned_bytes += offset - start;
                        return Ok(end);
                    }
                    call_end.get_or_insert(offset + self.call_close.len());
                }
                call_depth = call_depth.saturating_sub(1);
                has_nested_call &= call_depth > 0;
            } else if rest.strip_prefix(self.call_open).is_some_and(|after| self.opens_body(after)) {
                call_depth += 1;
            } else if self
                .parse_opening(rest)
                .is_some_and(|tag| !tag.is_empty_element && (tag.name == key || self.syntax.is_some()))
            {
                element_depth += 1;
                has_nested_call |= call_depth > 0;
                is_ambiguous |= has_stray_close;
            }
        }
        self.scanned_bytes += text.len() - start;
        Err(match call_end {
            Some(end) => (ArgumentError::Malformed(format!("the value of `{key}` does not end with `{close}`")), end),
            None => (ArgumentError::Truncated, text.len()),
        })
    }

    /// Whether `text`, which follows `call_open`, is the rest of an opening tag and the start of a body.
    fn opens_body(&self, text: &str) -> bool {
        self.syntax.is_some() || text.strip_prefix('>').is_some_and(|body| body.trim_start().starts_with('<'))
    }

    /// Whether `text`, which follows a closing tag, continues the call.
    fn continues_call(&self, text: &'a str, is_verbatim: bool) -> bool {
        let (gap, next) = text.split_at(text.find('<').unwrap_or(text.len()));
        let opening = self.parse_opening(next);
        if gap.trim().is_empty() && opening.is_some() {
            return true;
        }
        let is_parameter = opening.is_some_and(|tag| self.syntax.is_some() || self.is_declared(tag.name));
        !is_verbatim && (is_parameter || next.starts_with(self.call_close) || match_closing_tag(next).is_some())
    }
}

pub(super) fn make_uncertain_end_error(name: &str) -> ArgumentError {
    ArgumentError::Ambiguous(format!(
        "the closing tag of `{name}` occurs again, so the end of the value is ambiguous; wrap a value that contains \
         such a tag in `{CDATA_OPEN}` and `{CDATA_CLOSE}`, and do not repeat the tag after the call"
    ))
}

fn strip_first_line_break(text: &str) -> &str {
    text.strip_prefix("\r\n").or(text.strip_prefix('\n')).unwrap_or(text)
}
