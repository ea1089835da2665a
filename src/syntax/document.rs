//! Parses YAML, TOML and JSON into typed values: first into a [`Node`], and then from that.

use std::ops::Range;
use std::rc::Rc;
use std::sync::Arc;

use serde::de::DeserializeOwned;

use super::context::DocumentContext;
use super::deserializer::{NodeError, NodeErrorKind, QUOTING_HELP};
use super::json::{convert_json_error, parse_json};
use super::toml::parse_toml;
use super::tree::{MAX_DEPTH, Node, TreeError};
use super::yaml::parse_yaml;
use crate::diagnostic::SourceFile;
use crate::source::{Format, MAX_INPUT_BYTES};
use crate::{Code, Error, Result};

/// A parsed value occupies about 100 bytes, however short its source is.
const MAX_VALUES: usize = 1_000_000;
const MAX_REPORTED_ERRORS: usize = 20;

/// A file, or its front matter.
pub(crate) struct Document<'a> {
    file: &'a Arc<SourceFile>,
    range: Range<usize>,
    format: Format,
}

impl Document<'_> {
    pub fn parse_file<T: DeserializeOwned>(file: &Arc<SourceFile>, format: Format) -> Result<T> {
        Self::parse_range(file, 0..file.text.len(), format)
    }

    pub fn parse_range<T: DeserializeOwned>(file: &Arc<SourceFile>, range: Range<usize>, format: Format) -> Result<T> {
        check_value_count(&file.path, &file.text)?;
        let document = Document { file, range, format };
        let root = document.parse_tree().map_err(|error| document.convert_tree_error(error))?;
        let deserialize = || document.create_context().run(|| T::deserialize(&*root));
        deserialize().map_err(|first| document.collect_errors(first, &|| deserialize().err()))
    }

    fn parse_tree(&self) -> Result<Rc<Node>, TreeError> {
        let text = &self.file.text[self.range.clone()];
        match self.format {
            Format::Yaml => parse_yaml(text),
            Format::Toml => parse_toml(text),
            Format::Json => parse_json(text),
        }
    }

    fn create_context(&self) -> DocumentContext {
        let remaining_bytes = match self.format {
            Format::Yaml => (20 * self.range.len() + 1_000_000).min(4 * MAX_INPUT_BYTES),
            Format::Toml | Format::Json => usize::MAX,
        };
        DocumentContext { file: self.file.clone(), start: self.range.start, node_offset: 0, remaining_bytes }
    }

    fn convert_tree_error(&self, error: TreeError) -> Error {
        match error {
            TreeError::TooDeep { offset } => {
                let error = Error::from_limit(format!("values are nested deeper than the limit of {MAX_DEPTH}"));
                self.locate_error(error, offset)
            }
            TreeError::Syntax { message, offset } => {
                let error = self.locate_error(Error::new(Code::InvalidFile, message), offset);
                let needs_help = self.format == Format::Yaml
                    && error.help.is_none()
                    && error.span.as_ref().is_some_and(|span| needs_quotes(span.get_source_line()));
                if needs_help { error.with_help(QUOTING_HELP) } else { error }
            }
        }
    }

    /// Combines `first` with the errors that `find_next_error` returns as each invalid entry is skipped.
    fn collect_errors(&self, first: NodeError, find_next_error: &dyn Fn() -> Option<NodeError>) -> Error {
        let mut errors = Vec::new();
        let mut next = Some(first);
        while let Some(NodeError { mut error, offset, key, kind }) = next.take() {
            if kind == NodeErrorKind::Other && !errors.is_empty() {
                break;
            }
            if self.format != Format::Yaml && error.help.as_deref() == Some(QUOTING_HELP) {
                error = error.with_help("");
            }
            errors.push(self.locate_error(error, offset.unwrap_or(0)));
            if let Some(key) = key
                && kind != NodeErrorKind::Other
                && errors.len() < MAX_REPORTED_ERRORS
            {
                key.is_skipped.set(true);
                next = find_next_error();
            }
        }
        Error::combine(errors).expect_err("the first error is always collected")
    }

    fn locate_error(&self, error: Error, offset: usize) -> Error {
        error.with_span(self.file.get_span_at(self.range.start + offset))
    }
}

/// Returns whether the value on the YAML `line` is probably text that YAML reads as syntax.
fn needs_quotes(line: &str) -> bool {
    let value = line.split_once(": ").map_or("", |(_, value)| value.trim());
    value.contains(": ") || value.ends_with(':') || value.starts_with(['{', '"', '\'', '*', '@', '`', '%'])
}

/// Parses JSON within promptc's limits. `name` identifies `text` in diagnostics.
pub fn read_json<T: DeserializeOwned>(name: &str, text: &str) -> Result<T> {
    check_value_count(name, text)?;
    serde_json::from_str(text).map_err(|error| {
        let file = SourceFile::new(name, text.to_owned());
        // The tree gives every invalid entry, with suggestions.
        if error.is_data()
            && let Err(errors) = Document::parse_file::<T>(&file, Format::Json)
        {
            return errors;
        }
        let document = Document { file: &file, range: 0..text.len(), format: Format::Json };
        document.convert_tree_error(convert_json_error(&error, text, 0))
    })
}

fn check_value_count(name: &str, text: &str) -> Result<()> {
    if text.len() > MAX_VALUES && memchr::memchr3_iter(b',', b'\n', b'[', text.as_bytes()).count() > MAX_VALUES {
        return Err(Error::from_limit(format!("`{name}` has more than the limit of {MAX_VALUES} values and lines")));
    }
    Ok(())
}
