//! Parses YAML into a [`Node`].

use std::borrow::Cow;
use std::ops::Range;
use std::rc::Rc;

use foldhash::HashMap;
use granit_parser::{ErrorKind, Event, Marker, Parser, ScalarStyle, ScanError, StructureStyle, Tag};

use super::tree::{Entry, Literal, MAX_DEPTH, Node, NodeValue, TreeError};

/// The total size of the texts that are parsed again for one document.
const MAX_REPARSED_BYTES: usize = 32 << 20;

/// A list or a map whose end has not been read yet.
struct OpenCollection {
    offset: usize,
    anchor_id: usize,
    unsupported_tag: Option<String>,
    /// In a map, keys and values alternate.
    children: Vec<Rc<Node>>,
}

enum ParseError {
    Scan(ScanError),
    Tree(TreeError),
}

/// Parses one document. An alias shares the node of its anchor.
///
/// Like libyaml, it accepts tabs as indentation inside brackets, and a comment directly after a quote or a bracket.
/// The parser does not, so each is replaced by spaces, which keeps all offsets.
pub(super) fn parse_yaml(text: &str) -> Result<Rc<Node>, TreeError> {
    let mut text = Cow::Borrowed(text);
    let mut tab_errors = Vec::new();
    let mut reparsed_bytes = 0;
    loop {
        let mut flow_ranges = Vec::new();
        let result = match parse_events(&text, &mut flow_ranges) {
            Err(ParseError::Scan(error)) => {
                reparsed_bytes += text.len();
                if reparsed_bytes <= MAX_REPARSED_BYTES
                    && let Some(range) = find_ignorable_range(&error, &text)
                {
                    text.to_mut().replace_range(range.clone(), &" ".repeat(range.len()));
                    if matches!(error.kind(), ErrorKind::TabInBlockIndentation) {
                        tab_errors.push(error);
                    }
                    continue;
                }
                Err(convert_error(&error, &text))
            }
            Err(ParseError::Tree(error)) => Err(error),
            Ok(root) => Ok(root),
        };
        let is_in_brackets = |offset| flow_ranges.iter().any(|range| range.contains(&offset));
        return match tab_errors.iter().find(|error| !is_in_brackets(get_byte_offset(error.marker(), &text))) {
            Some(error) => Err(convert_error(error, &text)),
            None => result,
        };
    }
}

/// Returns the indentation or the comment of `text` that causes `error`.
fn find_ignorable_range(error: &ScanError, text: &str) -> Option<Range<usize>> {
    let offset = get_byte_offset(error.marker(), text);
    let (before, after) = text.split_at_checked(offset)?;
    match error.kind() {
        ErrorKind::TabInBlockIndentation => {
            let range =
                before.trim_end_matches([' ', '\t']).len()..text.len() - after.trim_start_matches([' ', '\t']).len();
            text[range.clone()].contains('\t').then_some(range)
        }
        ErrorKind::CommentNotSeparated if after.starts_with('#') => {
            Some(offset..offset + after.find('\n').unwrap_or(after.len()))
        }
        _ => None,
    }
}

/// Builds the tree of `text`, and adds the range of each outermost pair of brackets to `flow_ranges`.
fn parse_events(text: &str, flow_ranges: &mut Vec<Range<usize>>) -> Result<Rc<Node>, ParseError> {
    // These options give the values of libyaml and PyYAML where they differ from the specification.
    let options = granit_parser::options! {
        bom_inside_document_as_content: true,
        block_scalar_eof_without_line_feed: true,
        block_scalar_indent_at_least_one: true,
    };
    let mut open_collections: Vec<OpenCollection> = Vec::new();
    let mut anchors = HashMap::<usize, Rc<Node>>::default();
    let mut root = None;
    for result in Parser::new_from_str_with_options(text, options) {
        let (event, span) = result.map_err(ParseError::Scan)?;
        let offset = get_byte_offset(&span.start, text);
        let (node, anchor_id) = match event {
            Event::DocumentStart { .. } if root.is_some() => {
                let message = "deserializing from YAML containing more than one document is not supported".to_owned();
                return Err(ParseError::Tree(TreeError::Syntax { message, offset }));
            }
            Event::Scalar { value, style, anchor_id, tag, .. } => {
                (Rc::new(convert_scalar(offset, value.into_owned(), style, tag.as_deref())), anchor_id)
            }
            Event::SequenceStart { style, anchor_id, tag, .. } | Event::MappingStart { style, anchor_id, tag, .. } => {
                if open_collections.len() == MAX_DEPTH {
                    return Err(ParseError::Tree(TreeError::TooDeep { offset }));
                }
                if style == StructureStyle::Flow && flow_ranges.last().is_none_or(|range| range.end <= offset) {
                    flow_ranges.push(offset..usize::MAX);
                }
                let unsupported_tag = tag.as_deref().and_then(get_local_tag);
                open_collections.push(OpenCollection { offset, anchor_id, unsupported_tag, children: Vec::new() });
                continue;
            }
            Event::SequenceEnd { .. } | Event::MappingEnd { .. } => {
                let end = offset;
                let OpenCollection { offset, anchor_id, unsupported_tag, children } =
                    open_collections.pop().expect("the parser ends only a collection that it has started");
                if let Some(range) = flow_ranges.last_mut()
                    && range.start == offset
                {
                    range.end = end + 1;
                }
                let value = match event {
                    Event::MappingEnd { .. } => NodeValue::Map(pair_entries(children)),
                    _ => NodeValue::List(children),
                };
                (Rc::new(Node { unsupported_tag, ..Node::new(offset, value) }), anchor_id)
            }
            Event::Alias { anchor_id, .. } => match anchors.get(&anchor_id) {
                Some(node) if open_collections.len() + node.height <= MAX_DEPTH => (node.clone(), anchor_id),
                // An anchor that is not complete yet contains this alias.
                _ => return Err(ParseError::Tree(TreeError::TooDeep { offset })),
            },
            _ => continue,
        };
        // The id 0 means that the node has no anchor.
        if anchor_id != 0 {
            anchors.insert(anchor_id, node.clone());
        }
        match open_collections.last_mut() {
            Some(parent) => parent.children.push(node),
            None => root = Some(node),
        }
    }
    let omitted = NodeValue::Literal { value: Literal::Null, spelling: Some(String::new()) };
    Ok(root.unwrap_or_else(|| Rc::new(Node::new(0, omitted))))
}

fn pair_entries(children: Vec<Rc<Node>>) -> Vec<Entry> {
    let mut entries = Vec::with_capacity(children.len() / 2);
    let mut children = children.into_iter();
    while let (Some(key), Some(value)) = (children.next(), children.next()) {
        entries.push(Entry { key, value });
    }
    entries
}

fn convert_scalar(offset: usize, mut text: String, style: ScalarStyle, tag: Option<&Tag>) -> Node {
    if style.is_omitted() {
        text.clear();
    }
    let mut unsupported_tag = tag.and_then(get_local_tag);
    let literal = match tag {
        None if matches!(style, ScalarStyle::Plain { .. }) => parse_literal(&text),
        None => None,
        Some(tag) => match (tag.core_suffix(), parse_literal(&text)) {
            (Some("null"), literal @ Some(Literal::Null))
            | (Some("bool"), literal @ Some(Literal::Bool(_)))
            | (Some("int"), literal @ Some(Literal::Signed(_) | Literal::Unsigned(_)))
            | (Some("float"), literal @ Some(Literal::Float(_))) => literal,
            (Some("float"), _) if let Ok(number) = text.parse() => Some(Literal::Float(number)),
            (Some("null" | "bool" | "int" | "float"), _) => {
                unsupported_tag = Some(tag.original());
                None
            }
            _ => None,
        },
    };
    let value = match literal {
        Some(value) => NodeValue::Literal { value, spelling: Some(text) },
        None => NodeValue::String(text),
    };
    Node { unsupported_tag, ..Node::new(offset, value) }
}

/// Returns the value of an unquoted scalar, unless it is a string. `no` and `007` are strings.
fn parse_literal(text: &str) -> Option<Literal> {
    match text {
        "" | "~" | "null" | "Null" | "NULL" => Some(Literal::Null),
        "true" | "True" | "TRUE" => Some(Literal::Bool(true)),
        "false" | "False" | "FALSE" => Some(Literal::Bool(false)),
        _ if text.starts_with(|first: char| first.is_ascii_digit() || "+-.".contains(first)) => {
            let number: serde_yaml::Number = text.parse().ok()?;
            let integer = number.as_i64().map(Literal::Signed).or(number.as_u64().map(Literal::Unsigned));
            integer.or(number.as_f64().map(Literal::Float))
        }
        _ => None,
    }
}

/// Returns `tag` as written if an application would have to define it, as with `!include`.
fn get_local_tag(tag: &Tag) -> Option<String> {
    let (handle, suffix) = tag.parts();
    (handle.starts_with('!') || handle.is_empty() && suffix.starts_with('!')).then(|| tag.original())
}

fn convert_error(error: &ScanError, text: &str) -> TreeError {
    let offset = get_byte_offset(error.marker(), text);
    match error.kind() {
        ErrorKind::RecursionLimitExceeded => TreeError::TooDeep { offset },
        kind => TreeError::Syntax { message: kind.to_string(), offset },
    }
}

fn get_byte_offset(marker: &Marker, text: &str) -> usize {
    let count_bytes = || text.chars().take(marker.index()).map(char::len_utf8).sum();
    marker.byte_offset().unwrap_or_else(count_bytes)
}
