//! Bounds the size and depth of the values that templates create.
//!
//! MiniJinja counts no steps while it formats, compares or drops a value, and a value can contain another many times.
//! A value grows beyond the size of its source code only by being repeated with `*`, or by being bound to a name and
//! used again. So each product, and each binding that can grow a value, is wrapped in a call that checks it.

use std::ops::Range;

use minijinja::machinery::{Token, tokenize};
use minijinja::value::{DynObject, Rest, ValueKind};
use minijinja::{Environment, State, Value};

use super::products::find_products;
use super::rewrite::Insertions;
use super::tags::{Tag, TagKind, get_syntax};
use super::wrap_error;
use crate::{Code, Error};

const MAX_DEPTH: usize = 200;
const MAX_ITEMS: usize = 2_000_000;
const MAX_BOUND_LENGTH: usize = 250_000;
/// A string inside a list or a map counts as several items.
const BYTES_PER_ITEM: usize = 32;
const ITEMS_PER_STEP: usize = 16;

/// Checks a value, and converts a lazy sequence of known length to a list.
pub(crate) const BIND_FUNCTION: &str = "__promptc_bind";
/// Like [`BIND_FUNCTION`], for the value of a namespace attribute.
pub(crate) const STORE_FUNCTION: &str = "__promptc_store";
/// Checks the arguments of a macro.
pub(crate) const ARGUMENT_FUNCTION: &str = "__promptc_arguments";
/// Converts the iterable of a loop to one of known length, without which `loop.last` is never true.
pub(crate) const ITERATE_FUNCTION: &str = "__promptc_iterate";

pub(super) fn add_template_checks(tags: &[Tag], insertions: &mut Insertions) {
    for tag in tags {
        match tag.get_keyword() {
            "set" | "with" => wrap_assignments(tag, insertions),
            "for" => wrap_iterable(tag, insertions),
            _ => wrap_loop_recursion(tag, insertions),
        }
        let keyword_count = usize::from(tag.kind == TagKind::Statement);
        wrap_products(tag.tokens.get(keyword_count..).unwrap_or_default(), insertions);
    }
}

pub(super) fn add_expression_checks(code: &str, insertions: &mut Insertions) {
    let tokens = tokenize(code, true, get_syntax()).map_while(Result::ok);
    let tokens: Vec<_> =
        tokens.map(|(token, span)| (token, span.start_offset as usize..span.end_offset as usize)).collect();
    wrap_products(&tokens, insertions);
}

fn wrap_products(tokens: &[(Token, Range<usize>)], insertions: &mut Insertions) {
    for range in find_products(tokens) {
        wrap_in_call(range, BIND_FUNCTION, insertions);
    }
}

fn wrap_in_call(range: Range<usize>, function: &str, insertions: &mut Insertions) {
    insertions.wrap_range(range, &format!(" {function}(("), "))");
}

fn wrap_tokens(tokens: &[(Token, Range<usize>)], function: &str, insertions: &mut Insertions) {
    if let (Some((_, first)), Some((_, last))) = (tokens.first(), tokens.last()) {
        wrap_in_call(first.start..last.end, function, insertions);
    }
}

fn has_container_token(tokens: &[(Token, Range<usize>)]) -> bool {
    tokens.iter().any(|(token, _)| matches!(token, Token::BracketOpen | Token::BraceOpen | Token::Comma | Token::Plus))
}

/// Returns false for an expression that only selects from an existing value.
fn can_grow_value(tokens: &[(Token, Range<usize>)]) -> bool {
    has_container_token(tokens) || tokens.iter().any(|(token, _)| matches!(token, Token::ParenOpen | Token::Pipe))
}

fn wrap_assignments(tag: &Tag, insertions: &mut Insertions) {
    let is_with = tag.get_keyword() == "with";
    let mut value_start = None;
    let mut is_attribute = false;
    for (index, token) in tag.list_top_level_tokens().chain([(tag.tokens.len(), &Token::BlockEnd)]) {
        match (token, value_start) {
            (Token::Dot, None) => is_attribute = true,
            (Token::Assign, None) => value_start = Some(index + 1),
            (Token::Comma, _) if !is_with => {}
            (Token::Comma | Token::BlockEnd, Some(start)) => {
                let value = &tag.tokens[start..index];
                if is_attribute {
                    wrap_tokens(value, STORE_FUNCTION, insertions);
                } else if can_grow_value(value) {
                    wrap_tokens(value, BIND_FUNCTION, insertions);
                }
                value_start = None;
            }
            _ => {}
        }
    }
}

fn wrap_iterable(tag: &Tag, insertions: &mut Insertions) {
    let iterable = &tag.tokens[tag.find_iterable().unwrap_or_default()];
    wrap_tokens(iterable, ITERATE_FUNCTION, insertions);
    if has_container_token(iterable) {
        wrap_tokens(iterable, BIND_FUNCTION, insertions);
    }
}

/// Wraps the argument of `{{ loop(argument) }}`.
fn wrap_loop_recursion(tag: &Tag, insertions: &mut Insertions) {
    if let [(Token::Ident("loop"), _), (Token::ParenOpen, _), argument @ .., (Token::ParenClose, _)] = &tag.tokens[..]
        && tag.list_top_level_tokens().count() == 1
        && can_grow_value(argument)
    {
        wrap_tokens(argument, BIND_FUNCTION, insertions);
    }
}

pub(super) fn add_check_functions(environment: &mut Environment) {
    environment.add_function(BIND_FUNCTION, |state: &State, value: Value| check_binding(state, value, true));
    environment.add_function(STORE_FUNCTION, |state: &State, value: Value| check_binding(state, value, false));
    environment.add_function(ARGUMENT_FUNCTION, |state: &State, arguments: Rest<Value>| {
        check_binding(state, arguments.iter().cloned().collect(), true)
    });
    environment.add_function(ITERATE_FUNCTION, collect_iterable);
}

fn collect_iterable(state: &State, value: Value) -> Result<Value, minijinja::Error> {
    let is_unsized = value.kind() == ValueKind::String || value.kind() == ValueKind::Iterable && value.len().is_none();
    if !is_unsized {
        return Ok(value);
    }
    let mut elements = Vec::new();
    for element in value.try_iter()? {
        state.consume_fuel(1)?;
        elements.push(element);
    }
    Ok(elements.into())
}

fn check_binding(state: &State, value: Value, allows_namespace: bool) -> Result<Value, minijinja::Error> {
    if matches!(value.kind(), ValueKind::Seq | ValueKind::Iterable) && value.len() > Some(MAX_BOUND_LENGTH) {
        return Err(wrap_error(Error::from_limit(format!(
            "this list exceeds the limit of {MAX_BOUND_LENGTH} elements"
        ))));
    }
    let mut counter = SizeCounter { item_count: 0, allows_namespace };
    counter.visit_value(&value, 0).map_err(wrap_error)?;
    state.consume_fuel((counter.item_count / ITEMS_PER_STEP) as u64)?;
    // A lazy sequence hides the depth of the sequences that it wraps.
    let is_lazy = value.kind() == ValueKind::Iterable && value.len().is_some();
    Ok(if is_lazy { value.try_iter()?.collect() } else { value })
}

/// Fails if `value` is too large or too deep to format.
pub(super) fn check_value_size(value: &Value) -> Result<(), minijinja::Error> {
    let mut counter = SizeCounter { item_count: 0, allows_namespace: true };
    counter.visit_value(value, 0).map_err(wrap_error)
}

struct SizeCounter {
    item_count: usize,
    allows_namespace: bool,
}

impl SizeCounter {
    fn visit_value(&mut self, value: &Value, depth: usize) -> Result<(), Error> {
        self.item_count += 1;
        if depth > 0 {
            self.item_count += value.as_str().map_or(0, |text| text.len() / BYTES_PER_ITEM);
        }
        if depth > MAX_DEPTH || self.item_count > MAX_ITEMS {
            return Err(Error::from_limit(format!(
                "this value exceeds the limit of {MAX_DEPTH} levels or {MAX_ITEMS} items"
            )));
        }
        if value.as_object().is_none_or(is_build_object) || value.len().is_none() {
            return Ok(());
        }
        if !self.allows_namespace && is_namespace(value) {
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

/// Returns whether `object` is one of promptc's own. Those are bounded, and reading their attributes would render tools.
/// Their types belong to higher layers, so they are recognized by their crate.
fn is_build_object(object: &DynObject) -> bool {
    object.type_name().starts_with(concat!(env!("CARGO_CRATE_NAME"), "::"))
}

/// MiniJinja's type of a namespace is private, so `value` is compared with an instance of it.
fn is_namespace(value: &Value) -> bool {
    fn get_type_name(value: &Value) -> Option<&'static str> {
        value.as_object().map(DynObject::type_name)
    }
    value.kind() == ValueKind::Map
        && minijinja::functions::namespace(None)
            .is_ok_and(|namespace| get_type_name(&namespace) == get_type_name(value))
}
