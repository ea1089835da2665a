//! XML tags, and the text of calls and results in the history of a model without native tools.

use std::borrow::Cow;

use serde_json::{Map, Value as Json};

use super::ParsedArguments;
use super::arguments::{insert_unique, make_conflict_error};
use super::reasoning::starts_with_tag;
use crate::Tool;

pub(super) const CDATA_OPEN: &str = "<![CDATA[";
pub(super) const CDATA_CLOSE: &str = "]]>";
pub(super) const MAX_NAME_LENGTH: usize = 128;
const ENTITIES: [(&str, &str); 5] = [("&lt;", "<"), ("&gt;", ">"), ("&quot;", "\""), ("&apos;", "'"), ("&amp;", "&")];

/// Tags that delimit a result or a turn, in promptc's format or in a chat template.
const RESERVED_TAGS: [&str; 7] =
    ["tool_result", "tool_response", "function_results", "start_of_turn", "end_of_turn", "seed:bos", "seed:eos"];
const RESERVED_BRACKETS: [&str; 4] = ["INST]", "TOOL_RESULTS]", "TOOL_CALLS]", "SYSTEM_PROMPT]"];

/// An opening tag.
pub(super) struct Tag<'a> {
    pub name: &'a str,
    pub attributes: &'a str,
    pub length: usize,
    /// Whether it ends with `/>`.
    pub is_empty_element: bool,
}

/// Parses the opening tag at the start of `text`. A name that `is_declared` may contain any character.
pub(super) fn parse_tag<'a>(text: &'a str, is_declared: impl Fn(&str) -> bool) -> Option<Tag<'a>> {
    let inner = text.strip_prefix('<')?;
    let window = &inner[..inner.floor_char_boundary(MAX_NAME_LENGTH + 1)];
    let literal =
        window.split(['>', '<']).next().filter(|name| inner[name.len()..].starts_with('>') && is_declared(name));
    let name = literal.or_else(|| get_tag_name(inner))?;
    let mut rest = &inner[name.len()..];
    while let Some((_, _, after)) = split_attribute(rest) {
        rest = after;
    }
    let attributes = &inner[name.len()..inner.len() - rest.len()];
    let end = rest.trim_start();
    let after = end.strip_prefix('>').or(end.strip_prefix("/>"))?;
    Some(Tag { name, attributes, length: text.len() - after.len(), is_empty_element: end.starts_with('/') })
}

/// Returns the name at the start of `text`.
pub(super) fn get_tag_name(text: &str) -> Option<&str> {
    let window = &text[..text.floor_char_boundary(MAX_NAME_LENGTH)];
    window.split(|c: char| !c.is_alphanumeric() && !"_-.:".contains(c)).next().filter(|name| !name.is_empty())
}

/// Splits ` key="value"` from the start of `text`, and returns the key, the value and the rest.
fn split_attribute(text: &str) -> Option<(&str, &str, &str)> {
    let text = text.strip_prefix(char::is_whitespace)?.trim_start();
    let key = get_tag_name(text)?;
    let quoted = text[key.len()..].trim_start().strip_prefix('=')?.trim_start();
    let quote = quoted.chars().next().filter(|c| ['"', '\''].contains(c))?;
    let (value, rest) = quoted[1..].split_once(quote)?;
    Some((key, value, rest))
}

pub(super) fn parse_attributes(mut text: &str) -> ParsedArguments {
    let mut arguments = Map::new();
    while let Some((key, value, rest)) = split_attribute(text) {
        let mut value = value.to_owned();
        for (entity, character) in ENTITIES {
            value = value.replace(entity, character);
        }
        if !insert_unique(&mut arguments, key, value.into()) {
            return Err(make_conflict_error(key));
        }
        text = rest;
    }
    Ok(arguments)
}

/// Formats a call so that parsing it gives `arguments` again. `tool` is `None` if the tool is not enabled.
pub(crate) fn format_call(name: &str, arguments: &Map<String, Json>, tool: Option<&Tool>) -> String {
    let mut text = format!("<{name}>\n");
    let call_close = format!("</{name}>");
    for (key, value) in arguments {
        let value = value.as_str().map_or_else(|| Cow::Owned(value.to_string()), Cow::Borrowed);
        let mut parameters = tool.into_iter().flat_map(|tool| &tool.parameters);
        let is_verbatim = parameters
            .any(|parameter| parameter.get_name() == key && parameter.get_spec().is_some_and(|spec| spec.verbatim));
        let line_break = if is_verbatim { "\n" } else { "" };
        let close = format!("</{key}>");
        let needs_cdata = value.contains(&format!("<{key}"))
            || value.contains(&close)
            || value.contains(&call_close)
            || value.trim_start().starts_with(CDATA_OPEN)
            || !is_verbatim && value.trim().len() < value.len();
        if needs_cdata {
            let sections = value.replace(CDATA_CLOSE, "]]]]><![CDATA[>");
            text.extend(["<", key, ">", CDATA_OPEN, line_break, &sections, CDATA_CLOSE, &close, "\n"]);
        } else {
            text.extend(["<", key, ">", line_break, &value, &close, "\n"]);
        }
    }
    text + &call_close
}

/// Formats a result whose `name` and `content` are already escaped.
pub(crate) fn format_result(name: &str, content: &str, is_error: bool) -> String {
    format!(
        "<tool_result name=\"{name}\" status=\"{}\">\n{content}\n</tool_result>",
        if is_error { "error" } else { "ok" }
    )
}

pub(crate) fn escape_attribute(text: &str) -> String {
    let mut escaped = text.to_owned();
    for (entity, character) in ENTITIES.iter().rev() {
        escaped = escaped.replace(character, entity);
    }
    escaped.replace(char::is_control, " ")
}

/// Lists the names of the opening and closing tags in `text`.
pub(crate) fn list_tag_names(text: &str) -> Vec<String> {
    text.split('<').skip(1).filter_map(|tag| get_tag_name(tag.trim_start_matches('/'))).map(str::to_owned).collect()
}

/// Escapes the first character of each special token, reserved tag and tag of `other_tags`, so that `text` cannot
/// end a result or a turn. All other text is unchanged.
pub(crate) fn escape_delimiters<'a>(text: &'a str, other_tags: &[String]) -> Cow<'a, str> {
    let mut escaped = String::new();
    let mut copied = 0;
    for offset in memchr::memchr2_iter(b'<', b'[', text.as_bytes()) {
        let is_tag = text.as_bytes()[offset] == b'<';
        let rest = &text[offset + 1..];
        let name = rest.trim_start_matches(|c: char| c == '/' || c.is_whitespace());
        let is_delimiter = if is_tag {
            let is_named = |tag: &str| {
                starts_with_tag(name, tag) && get_tag_name(name).is_some_and(|whole| whole.len() == tag.len())
            };
            let is_token = rest
                .strip_prefix('|')
                .is_some_and(|token| get_tag_name(token).is_some_and(|name| token[name.len()..].starts_with("|>")));
            is_token
                || name.starts_with('｜')
                || RESERVED_TAGS.into_iter().chain(other_tags.iter().map(String::as_str)).any(is_named)
        } else {
            RESERVED_BRACKETS.iter().any(|bracket| name.starts_with(bracket))
        };
        if is_delimiter {
            escaped.extend([&text[copied..offset], if is_tag { "&lt;" } else { "&#91;" }]);
            copied = offset + 1;
        }
    }
    if copied == 0 { text.into() } else { (escaped + &text[copied..]).into() }
}
