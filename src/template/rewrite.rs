//! Turns a template into the source that MiniJinja compiles. The analysis reads the same source, so whitespace rules,
//! guards, closures, scopes and checks of size are each decided once.

use std::borrow::Cow;
use std::ops::Range;

use minijinja::machinery::ast::Stmt;
use minijinja::machinery::{Token, parse, parse_expr};

use super::closures::add_closures;
use super::guards::add_guards;
use super::scopes::add_scopes;
use super::syntax_tree::{get_children, list_statements};
use super::tags::{Tag, absorb_tag_lines, get_syntax, scan_template};
use super::validation::{check_expression, check_template};
use super::value_limits::{add_expression_checks, add_template_checks};
use super::{Template, Whitespace};
use crate::Result;

/// A rewritten template or expression.
#[derive(Debug)]
pub(crate) struct PreparedSource {
    pub text: String,
    /// In source order.
    insertions: Vec<AppliedInsertion>,
}

#[derive(Debug)]
struct AppliedInsertion {
    original_offset: usize,
    /// Its range in the rewritten text.
    range: Range<usize>,
}

/// Pending changes to a source. Texts at the same offset keep the order in which they were added.
#[derive(Default)]
pub(super) struct Insertions {
    texts: Vec<(usize, String)>,
    /// The offsets at which `.` becomes `|`.
    dot_offsets: Vec<usize>,
}

impl PreparedSource {
    /// Fails for the constructs that promptc refuses. Syntax errors are left for the compiler to report.
    pub(super) fn from_template(template: &Template, whitespace: Whitespace, is_include: bool) -> Result<Self> {
        let text = match whitespace {
            Whitespace::Jinja2 if is_include => template.strip_suffix('\n').unwrap_or(template),
            Whitespace::Promptc if is_include && !template.is_empty() && !template.ends_with('\n') => {
                &format!("{}\n", &**template)
            }
            _ => template,
        };
        let (tags, stop_offset) = scan_template(text);
        check_template(text, &tags, stop_offset).map_err(|error| error.locate_in(template))?;
        let mut insertions = Insertions::default();
        let parsed_text = join_iterable_tuples(text, &tags);
        if let Ok(Stmt::Template(tree)) = parse(&parsed_text, "", get_syntax()) {
            let statements = list_statements(&tree.children);
            add_template_checks(&tags, &mut insertions);
            add_closures(&statements, &tags, &mut insertions).map_err(|error| error.locate_in(template))?;
            add_scopes(&tags, &mut insertions).map_err(|error| error.locate_in(template))?;
            for expression in statements.into_iter().flat_map(|statement| get_children(statement).expressions) {
                add_guards(text, expression, &mut insertions);
            }
        }
        Ok(insertions.apply_to(match whitespace {
            Whitespace::Promptc if stop_offset.is_none() => absorb_tag_lines(text, &tags, template.get_line_edges()),
            _ => text.to_owned(),
        }))
    }

    pub(super) fn from_expression(code: &str) -> Result<Self> {
        check_expression(code)?;
        let mut insertions = Insertions::default();
        if let Ok(tree) = parse_expr(code) {
            add_expression_checks(code, &mut insertions);
            add_guards(code, &tree, &mut insertions);
        }
        Ok(insertions.apply_to(code.to_owned()))
    }

    /// Returns whether the identifier at `original_offset` is a guarded lookup, which has become a string.
    pub(super) fn is_guarded(&self, original_offset: usize) -> bool {
        let end_index = self.insertions.partition_point(|insertion| insertion.original_offset <= original_offset);
        self.insertions[..end_index].last().is_some_and(|insertion| {
            insertion.original_offset == original_offset && self.text[insertion.range.clone()].ends_with('"')
        })
    }

    /// Maps an offset in `text` to the original source.
    pub fn get_original_offset(&self, offset: usize) -> usize {
        let preceding_count = self.insertions.partition_point(|insertion| insertion.range.start < offset);
        match self.insertions[..preceding_count].last() {
            Some(insertion) => insertion.original_offset + offset.saturating_sub(insertion.range.end),
            None => offset,
        }
    }
}

/// Returns `text` with `~` for the commas of `{% for x in a, b %}`, so that it parses to the same operands at the same
/// offsets. MiniJinja accepts such a tuple only in the rewritten source, where the iterable is in parentheses.
fn join_iterable_tuples<'s>(text: &'s str, tags: &[Tag]) -> Cow<'s, str> {
    let mut joined = Cow::Borrowed(text);
    for tag in tags {
        let Some(iterable) = tag.find_iterable() else { continue };
        for (index, token) in tag.list_top_level_tokens() {
            if matches!(token, Token::Comma) && iterable.contains(&index) {
                let (_, range) = &tag.tokens[index];
                joined.to_mut().replace_range(range.clone(), if index + 1 == iterable.end { " " } else { "~" });
            }
        }
    }
    joined
}

impl Insertions {
    pub fn wrap_range(&mut self, range: Range<usize>, prefix: &str, suffix: &str) {
        self.texts.push((range.start, prefix.to_owned()));
        self.texts.push((range.end, suffix.to_owned()));
    }

    pub fn replace_dot(&mut self, offset: usize) {
        self.dot_offsets.push(offset);
    }

    /// Adds `statement` before that of `tag`, inside its delimiters, so that whitespace control is unaffected.
    pub fn prepend_statement(&mut self, tag: &Tag, statement: &str) {
        self.texts.extend(tag.tokens.first().map(|(_, range)| (range.start, format!("{statement} %}}{{% "))));
    }

    /// Like [`Self::prepend_statement`], after the statement of `tag`.
    pub fn append_statement(&mut self, tag: &Tag, statement: &str) {
        self.texts.extend(tag.tokens.last().map(|(_, range)| (range.end, format!(" %}}{{% {statement}"))));
    }

    fn apply_to(mut self, mut source: String) -> PreparedSource {
        for offset in self.dot_offsets {
            source.replace_range(offset..=offset, "|");
        }
        self.texts.sort_by_key(|(offset, _)| *offset);
        let mut prepared = PreparedSource { text: String::with_capacity(source.len()), insertions: Vec::new() };
        let mut copied_length = 0;
        for (original_offset, inserted) in self.texts {
            prepared.text.push_str(&source[copied_length..original_offset]);
            copied_length = original_offset;
            let start = prepared.text.len();
            prepared.text.push_str(&inserted);
            prepared.insertions.push(AppliedInsertion { original_offset, range: start..prepared.text.len() });
        }
        prepared.text.push_str(&source[copied_length..]);
        prepared
    }
}
