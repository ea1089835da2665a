//! Passes promptc's errors through MiniJinja, and converts MiniJinja's own.

use std::error::Error as _;
use std::ops::Range;

use minijinja::machinery::Token;
use minijinja::{ErrorKind, Value};

use super::PreparedSource;
use super::environment::MAX_STEPS;
use super::tags::split_identifiers;
use crate::{Code, Error};

const COMMON_FILTERS: &str = "capitalize default dictsort escape_tags first format groupby indent int items join last length list \
    lower map max min reject rejectattr replace reverse round select selectattr sort split string sum title tojson \
    trim truncate unique upper wordcount wordwrap";

/// Creates the error for an undefined name or attribute path, such as `config.tone`.
pub(crate) type UndefinedErrorFactory<'a> = &'a dyn Fn(&str) -> Error;

/// The failed lookup of an identifier.
#[derive(Debug)]
struct LookupError {
    identifier: String,
    error: Error,
    /// Whether `default` or a test makes the identifier undefined instead.
    is_guardable: bool,
}

impl std::fmt::Display for LookupError {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.error.fmt(f)
    }
}

impl std::error::Error for LookupError {}

/// Wraps `error` so that it passes through MiniJinja unchanged.
pub(crate) fn wrap_error(error: Error) -> minijinja::Error {
    minijinja::Error::from(ErrorKind::InvalidOperation).with_source(error)
}

/// Returns the value that fails the lookup of the name or attribute `identifier` with `error`, unless it is guarded.
pub(crate) fn make_lookup_failure(identifier: &str, error: Error) -> Value {
    make_invalid_value(LookupError { identifier: identifier.to_owned(), error, is_guardable: true })
}

/// Like [`make_lookup_failure`], but a guarded lookup fails too.
pub(crate) fn make_strict_lookup_failure(identifier: &str, error: Error) -> Value {
    make_invalid_value(LookupError { identifier: identifier.to_owned(), error, is_guardable: false })
}

fn make_invalid_value(error: LookupError) -> Value {
    minijinja::Error::from(ErrorKind::InvalidOperation).with_source(error).into()
}

/// Returns the error that an invalid value holds, which MiniJinja exposes only through iteration.
pub(super) fn check_lookup(result: Value) -> Result<Value, minijinja::Error> {
    Value::from(vec![result]).try_iter()?.checked().next().unwrap_or(Ok(Value::UNDEFINED))
}

fn get_lookup_error(error: &minijinja::Error) -> Option<&LookupError> {
    error.source()?.downcast_ref()
}

pub(super) fn is_guardable_failure(error: &minijinja::Error) -> bool {
    get_lookup_error(error).is_some_and(|lookup| lookup.is_guardable)
}

/// Returns the error of a failed lookup, with the offset of its identifier among `tokens`. MiniJinja locates such a
/// failure only at a nearby expression.
pub(super) fn locate_lookup_failure<'s>(
    error: &minijinja::Error,
    tokens: impl Iterator<Item = (Token<'s>, Range<usize>)>,
    source: &PreparedSource,
) -> Option<(Error, usize)> {
    let LookupError { identifier, error, is_guardable } = get_lookup_error(error)?;
    let mut tokens = tokens.peekable();
    while let Some((token, range)) = tokens.next() {
        let is_target = matches!(tokens.peek(), Some((Token::Assign, _)));
        let is_guarded = *is_guardable && source.is_guarded(range.start);
        if matches!(token, Token::Ident(name) if name == identifier) && !is_target && !is_guarded {
            return Some((error.clone(), range.start));
        }
    }
    None
}

pub(crate) fn find_quoted_offset(code: &str, word: &str) -> Option<usize> {
    code.match_indices(word).map(|(offset, _)| offset).find(|&offset| code[..offset].ends_with(['"', '\'']))
}

pub(super) fn make_undefined_error(name: &str) -> Error {
    Error::new(Code::TemplateError, format!("`{name}` is undefined"))
}

/// Converts the failure of one operator, filter or test. The result has no span.
pub(crate) fn describe_operation_error(error: &minijinja::Error) -> Error {
    describe_error(error, "", &make_undefined_error)
}

/// `code` is the source from the position of `error` on.
pub(super) fn describe_error(
    error: &minijinja::Error,
    code: &str,
    make_undefined_error: UndefinedErrorFactory,
) -> Error {
    if let Some(wrapped) = error.source().and_then(|source| source.downcast_ref::<Error>()) {
        return wrapped.clone();
    }
    if let Some(lookup) = get_lookup_error(error) {
        return lookup.error.clone();
    }
    match (error.kind(), error.detail()) {
        // MiniJinja exposes the origin of an undefined value only in its detail text.
        (ErrorKind::UndefinedError, detail) => {
            let expression = error.range().and_then(|range| code.get(..range.len()));
            make_undefined_error(detail.and_then(|text| text.split('`').nth(1)).or(expression).unwrap_or_default())
        }
        (ErrorKind::OutOfFuel, _) => Error::from_limit(format!("rendering exceeded the limit of {MAX_STEPS} steps"))
            .with_help("look for a loop with too many iterations, or for text that grows too large"),
        (ErrorKind::UnknownFilter, Some(detail)) => {
            let name = split_identifiers(code).next().or_else(|| split_identifiers(detail).nth(1)).unwrap_or_default();
            Error::new(Code::TemplateError, detail).with_suggestion(name, COMMON_FILTERS.split(' '))
        }
        // The lookup of an undeclared name gives an invalid value, which MiniJinja calls without checking it.
        (ErrorKind::InvalidOperation, Some(detail))
            if detail.ends_with("invalid value is not callable")
                && let Some(name) = split_identifiers(code).next() =>
        {
            Error::new(Code::TemplateError, format!("unknown function: {name} is unknown"))
        }
        (kind, Some(detail)) => Error::new(Code::TemplateError, format!("{kind}: {detail}")),
        (kind, None) => Error::new(Code::TemplateError, kind.to_string()),
    }
}
