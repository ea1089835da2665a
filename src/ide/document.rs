//! YAML and TOML documents that may be incomplete, as untyped trees.

use std::ops::Range;
use std::sync::Arc;

use crate::diagnostic::SourceFile;
use crate::pack::Data;
use crate::source::Format;
use crate::syntax::{Document, Text};

/// The segment of a key path that stands for any element of a list.
pub(super) const ELEMENT: &str = "[]";

/// A string of a document.
pub(super) struct Scalar<'a> {
    /// The keys that lead to it. The path of a key ends with that key.
    pub path: &'a [&'a str],
    pub text: &'a Text,
    /// For a key: its value.
    pub value: Option<&'a Data>,
}

/// Parses `range` of `file`, and returns whether it is valid. If it is not, the result omits the line of the error, or
/// else everything from that line on. Offsets stay the same.
pub(super) fn parse_tolerantly(file: &Arc<SourceFile>, range: Range<usize>, format: Format) -> (Option<Data>, bool) {
    /// A parser often reports an unfinished line at one of the following lines.
    const MAX_SUSPECT_LINES: usize = 4;
    let error = match Document::parse_range(file, range.clone(), format) {
        Ok(document) => return (Some(document), true),
        Err(error) => error,
    };
    let lines = (1..=error.span.as_ref().map_or(0, |span| span.get_line())).rev().map(|line| file.get_line_range(line));
    let lines = lines.filter(|line| range.contains(&line.start) && !line.is_empty()).take(MAX_SUSPECT_LINES);
    let mut omitted_ranges = lines.clone().chain(lines.map(|line| line.start..range.end));
    let document = omitted_ranges.find_map(|omitted| {
        let mut text = file.text.to_string();
        text.replace_range(omitted.clone(), &" ".repeat(omitted.len()));
        Document::parse_range(&SourceFile::new(&file.path, text), range.clone(), format).ok()
    });
    (document, false)
}

/// Calls `visit` with each key and each string value of `document`.
pub(super) fn visit_scalars(document: &Data, visit: &mut dyn FnMut(Scalar)) {
    visit_node(document, &mut Vec::new(), visit);
}

fn visit_node<'a>(node: &'a Data, path: &mut Vec<&'a str>, visit: &mut dyn FnMut(Scalar)) {
    match node {
        Data::Scalar(_) => {}
        Data::Text(template) => visit(Scalar { path, text: template.get_text(), value: None }),
        Data::List(elements) => {
            path.push(ELEMENT);
            for element in elements {
                visit_node(element, path, visit);
            }
            path.pop();
        }
        Data::Map(map) => {
            for (key, value) in map.iter() {
                path.push(key);
                visit(Scalar { path, text: key, value: Some(value) });
                visit_node(value, path, visit);
                path.pop();
            }
        }
    }
}

pub(super) fn get_entry<'a>(node: &'a Data, key: &str) -> Option<&'a Data> {
    if let Data::Map(map) = node { map.get(key) } else { None }
}

pub(super) fn get_text(node: &Data) -> Option<&str> {
    if let Data::Text(text) = node { Some(text) } else { None }
}

pub(super) fn list_keys(node: &Data) -> Vec<String> {
    if let Data::Map(map) = node { map.keys().map(Text::to_string).collect() } else { Vec::new() }
}
