//! Bounds the size and depth of the values that templates create.
//!
//! MiniJinja counts no steps while it formats, compares or drops a value, and a value can contain another many times.
//! A value grows beyond the size of its source code only by being repeated with `*`, or by being bound to a name and
//! used again. So each product, and each binding that can grow a value, is wrapped in a call that checks it.

use std::ops::Range;

use minijinja::machinery::{Token, tokenize};
use minijinja::value::ValueKind;
use minijinja::{Environment, State, Value};

use super::products::find_products;
use super::tags::{Tag, TagKind, get_syntax};
use super::wrap_error;
use crate::{Code, Error};

const MAX_DEPTH: usize = 200;
const MAX_ITEMS: usize = 2_000_000;
const MAX_BOUND_LENGTH: usize = 250_000;
const ITEMS_PER_STEP: usize = 16;
const BIND_CALL: &str = "__promptc_bind((";
const STORE_CALL: &str = "__promptc_store((";

/// Text to insert into a template, by ascending offset.
#[derive(Debug, Default)]
pub(super) struct Insertions(Vec<(usize, String)>);

impl Insertions {
    pub fn new(tags: &[Tag]) -> Self {
        let mut insertions = Self::default();
        let macro_names =
            tags.iter().filter(|tag| tag.get_keyword() == "macro").filter_map(|tag| tag.list_names().nth(1));
        let macro_names = foldhash::HashSet::from_iter(macro_names.map(|(name, _)| name));
        for (position, tag) in tags.iter().enumerate() {
            match tag.get_keyword() {
                "set" | "with" => insertions.wrap_assignments(tag),
                "for" => insertions.wrap_iterable(tag),
                "macro" => {
                    let mut body = tags[position + 1..].iter().take_while(|tag| !tag.get_keyword().ends_with("macro"));
                    if body.any(|tag| tag.list_names().any(|(name, _)| macro_names.contains(name))) {
                        insertions.check_parameters(tag);
                    }
                }
                _ if matches!(
                    tag.tokens[..],
                    [(Token::Ident("loop"), _), (Token::ParenOpen, _), .., (Token::ParenClose, _)]
                ) && tag.list_top_level_tokens().count() == 1 =>
                {
                    insertions.wrap_tokens(tag, 2..tag.tokens.len() - 1, BIND_CALL, true);
                }
                _ => {}
            }
            insertions.wrap_products(tag.tokens.get(usize::from(tag.kind == TagKind::Statement)..).unwrap_or_default());
        }
        insertions.0.sort_by_key(|(offset, _)| *offset);
        insertions
    }

    pub fn from_expression(code: &str) -> Self {
        let mut insertions = Self::default();
        if code.contains('*') {
            let tokens = tokenize(code, true, get_syntax()).map_while(Result::ok);
            let tokens = tokens.map(|(token, span)| (token, span.start_offset as usize..span.end_offset as usize));
            insertions.wrap_products(&Vec::from_iter(tokens));
            insertions.0.sort_by_key(|(offset, _)| *offset);
        }
        insertions
    }

    pub fn apply_to(&self, source: String) -> String {
        if self.0.is_empty() {
            return source;
        }
        let (mut result, mut cursor) = (String::new(), 0);
        for (offset, text) in &self.0 {
            result.extend([&source[cursor..*offset], text]);
            cursor = *offset;
        }
        result + &source[cursor..]
    }

    /// Maps an offset in the result of [`Self::apply_to`] to the original source.
    pub fn get_original_offset(&self, mut offset: usize) -> usize {
        for (start, text) in &self.0 {
            if offset <= *start {
                break;
            }
            offset = offset.saturating_sub(text.len()).max(*start);
        }
        offset
    }

    fn wrap_products(&mut self, tokens: &[(Token, Range<usize>)]) {
        find_products(tokens).into_iter().for_each(|range| self.wrap_range(range, BIND_CALL));
    }

    fn wrap_range(&mut self, range: Range<usize>, call: &str) {
        self.0.extend([(range.start, format!(" {call}")), (range.end, "))".to_owned())]);
    }

    fn wrap_assignments(&mut self, tag: &Tag) {
        let is_with = tag.get_keyword() == "with";
        let (mut start, mut is_attribute) = (None, false);
        for (index, token) in tag.list_top_level_tokens().chain([(tag.tokens.len(), &Token::BlockEnd)]) {
            match (token, start) {
                (Token::Dot, None) => is_attribute = true,
                (Token::Assign, None) => start = Some(index + 1),
                (Token::Comma, _) if !is_with => {}
                (Token::Comma | Token::BlockEnd, Some(first)) => {
                    self.wrap_tokens(tag, first..index, if is_attribute { STORE_CALL } else { BIND_CALL }, true);
                    start = None;
                }
                _ => {}
            }
        }
    }

    fn wrap_iterable(&mut self, tag: &Tag) {
        let mut tokens = tag.list_top_level_tokens().skip_while(|(_, token)| !matches!(token, Token::Ident("in")));
        let Some((keyword_index, _)) = tokens.next() else { return };
        let end = tokens.find(|(_, token)| matches!(token, Token::Ident("if" | "recursive"))).map(|(index, _)| index);
        self.wrap_tokens(tag, keyword_index + 1..end.unwrap_or(tag.tokens.len()), BIND_CALL, false);
    }

    /// Wraps the expression at the token `indices` in `call`, unless it only selects from an existing value.
    fn wrap_tokens(&mut self, tag: &Tag, indices: Range<usize>, call: &str, includes_calls: bool) {
        let tokens = &tag.tokens[indices];
        let can_grow = tokens.iter().any(|(token, _)| match token {
            Token::BracketOpen | Token::BraceOpen | Token::Comma | Token::Plus => true,
            Token::ParenOpen | Token::Pipe => includes_calls,
            _ => call == STORE_CALL,
        });
        if let (true, Some((_, first)), Some((_, last))) = (can_grow, tokens.first(), tokens.last()) {
            self.wrap_range(first.start..last.end, call);
        }
    }

    fn check_parameters(&mut self, tag: &Tag) {
        let parameters = tag.tokens.windows(2).filter_map(|pair| match pair {
            [(Token::ParenOpen | Token::Comma, _), (Token::Ident(name), _)] => Some(format!("{name} | default,")),
            _ => None,
        });
        let statement = format!(" %}}{{% do {BIND_CALL}[{}]))", String::from_iter(parameters));
        self.0.extend(tag.tokens.last().map(|(_, last)| (last.end, statement)));
    }
}

pub(super) fn add_check_functions(environment: &mut Environment) {
    environment.add_function("__promptc_bind", |state: &State, value: Value| check_binding(state, value, true));
    environment.add_function("__promptc_store", |state: &State, value: Value| check_binding(state, value, false));
}

fn check_binding(state: &State, value: Value, allows_namespace: bool) -> Result<Value, minijinja::Error> {
    if matches!(value.kind(), ValueKind::Seq | ValueKind::Iterable) && value.len() > Some(MAX_BOUND_LENGTH) {
        return Err(wrap_error(Error::from_limit(format!(
            "this list exceeds the limit of {MAX_BOUND_LENGTH} elements"
        ))));
    }
    let mut walker = Walker { item_count: 0, allows_namespace };
    walker.visit_value(&value, 0).map_err(wrap_error)?;
    state.consume_fuel((walker.item_count / ITEMS_PER_STEP) as u64)?;
    // A lazy sequence hides the depth of the sequences that it wraps.
    let is_lazy = value.kind() == ValueKind::Iterable && value.len().is_some();
    Ok(if is_lazy { value.try_iter()?.collect() } else { value })
}

/// Fails if `value` is too large or too deep to format.
pub(super) fn check_value_size(value: &Value) -> Result<(), minijinja::Error> {
    let mut walker = Walker { item_count: 0, allows_namespace: true };
    walker.visit_value(value, 0).map_err(wrap_error)
}

struct Walker {
    item_count: usize,
    allows_namespace: bool,
}

impl Walker {
    fn visit_value(&mut self, value: &Value, depth: usize) -> Result<(), Error> {
        self.item_count += 1 + if depth == 0 { 0 } else { value.as_str().map_or(0, |text| text.len() / 32) };
        if depth > MAX_DEPTH || self.item_count > MAX_ITEMS {
            return Err(Error::from_limit(format!(
                "this value exceeds the limit of {MAX_DEPTH} levels or {MAX_ITEMS} items"
            )));
        }
        // promptc's own objects are bounded, and reading their attributes would render tools.
        let type_name = value.as_object().map(|object| object.type_name());
        let Some(type_name) = type_name.filter(|name| !name.starts_with("promptc") && value.len().is_some()) else {
            return Ok(());
        };
        if !self.allows_namespace && type_name.ends_with("::Namespace") {
            return Err(Error::new(Code::TemplateError, "a namespace cannot be stored in a namespace")
                .with_help("store its attributes instead"));
        }
        for item in value.try_iter().into_iter().flatten() {
            if value.kind() == ValueKind::Map {
                self.visit_value(&value.get_item(&item).unwrap_or_default(), depth + 1)?;
            }
            self.visit_value(&item, depth + 1)?;
        }
        Ok(())
    }
}
