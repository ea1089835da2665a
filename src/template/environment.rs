//! The MiniJinja environment: its limits, filters, methods and formatter.

use std::sync::LazyLock;

use minijinja::value::{Kwargs, Rest, ValueKind, ValueOrKwargs, from_args};
use minijinja::{AutoEscape, Environment, Error, ErrorKind, Output, State, UndefinedBehavior, Value};
use minijinja_contrib::{filters, pycompat};
use serde::Serialize;

use super::escape::escape_tags;
use super::guards::add_guard_filters;
use super::invalid_values::add_checked_filters;
use super::tags::{get_syntax, split_identifiers};
use super::value_limits::{add_check_functions, check_value_size};
use super::wordwrap::wrap_text;

/// About one step for each instruction, and one for each 64 bytes of text.
pub(super) const MAX_STEPS: u64 = 3_000_000;

/// Returns the environment of conditions. It has the filters, tests, methods and formatter that templates have.
pub(crate) fn get_expression_environment() -> &'static Environment<'static> {
    static ENVIRONMENT: LazyLock<Environment<'static>> = LazyLock::new(create_environment);
    &ENVIRONMENT
}

fn create_environment() -> Environment<'static> {
    let mut environment = Environment::new();
    environment.set_syntax(get_syntax());
    environment.set_auto_escape_callback(|_| AutoEscape::None);
    // A missing map key is false in a condition. Unknown names and undeclared fields fail when they are looked up.
    environment.set_undefined_behavior(UndefinedBehavior::SemiStrict);
    environment.set_auto_reload(false);
    environment.set_debug(true);
    environment.set_fuel(Some(MAX_STEPS));
    environment.set_formatter(print_value);
    environment.set_unknown_method_callback(pycompat::unknown_method_callback);
    minijinja_contrib::add_to_environment(&mut environment);
    environment.add_filter("tojson", format_json);
    environment.add_filter("default", apply_default);
    environment.add_filter("d", apply_default);
    environment.add_filter("truncate", |state: &mut State, value: &Value, arguments: Rest<ValueOrKwargs>| {
        filters::truncate(
            state,
            require_defined(value)?,
            bind_arguments(arguments, &["length", "killwords", "end", "leeway"])?,
        )
    });
    environment.add_filter("wordwrap", |value: &Value, arguments: Rest<ValueOrKwargs>| {
        let parameters = ["width", "break_long_words", "wrapstring", "break_on_hyphens"];
        check_value_size(require_defined(value)?)?;
        wrap_text(&value.to_string(), bind_arguments(arguments, &parameters)?)
    });
    environment.add_filter("wordcount", |text: &str| split_identifiers(text).count());
    environment.add_filter("escape_tags", |text: &str, tags: Vec<String>| escape_tags(text, &tags));
    add_check_functions(&mut environment);
    add_checked_filters(&mut environment);
    add_guard_filters(&mut environment);
    // `debug()` would print the engine's state into a prompt.
    environment.remove_global("debug");
    environment
}

fn require_defined(value: &Value) -> Result<&Value, Error> {
    if value.is_undefined() { Err(ErrorKind::UndefinedError.into()) } else { Ok(value) }
}

/// Names the positional `arguments` after `parameters`. Jinja2 accepts both forms, and minijinja-contrib only keywords.
fn bind_arguments(arguments: Rest<ValueOrKwargs>, parameters: &[&str]) -> Result<Kwargs, Error> {
    let arguments = arguments.into_values();
    let (positional, keywords): (&[Value], Kwargs) = from_args(&arguments)?;
    if positional.len() > parameters.len() {
        return Err(ErrorKind::TooManyArguments.into());
    }
    let named = keywords.args().map(|name| (name, keywords.peek(name).unwrap_or_default()));
    // `truncate` adds its integer arguments without a check for overflow.
    let clamp = |value: Value| if value.as_usize() > Some(i32::MAX as usize) { i32::MAX.into() } else { value };
    let arguments = parameters.iter().copied().zip(positional.iter().cloned()).chain(named);
    Ok(arguments.map(|(name, value)| (name, clamp(value))).collect())
}

/// Replaces MiniJinja's `default`, which has no keyword arguments.
fn apply_default(value: &Value, arguments: Rest<ValueOrKwargs>) -> Result<Value, Error> {
    let arguments = arguments.into_values();
    let (positional, keywords): (&[Value], Kwargs) = from_args(&arguments)?;
    let get_argument = |index: usize, name| keywords.get(name).ok().or_else(|| positional.get(index).cloned());
    let fallback: Option<Value> = get_argument(0, "default_value");
    let replaces_false = get_argument(1, "boolean").is_some_and(|boolean| boolean.is_true());
    keywords.assert_all_used()?;
    if positional.len() > 2 {
        return Err(ErrorKind::TooManyArguments.into());
    }
    let is_replaced = value.is_undefined() || replaces_false && !value.is_true();
    Ok(if is_replaced { fallback.unwrap_or_else(|| "".into()) } else { value.clone() })
}

fn print_value(output: &mut Output, state: &mut State, value: &Value) -> Result<(), Error> {
    match value.kind() {
        ValueKind::String if *state.auto_escape() == AutoEscape::None => {
            Ok(output.write_str(value.as_str().unwrap_or_default())?)
        }
        // YAML and TOML spelling, instead of Python's `True` and `False`.
        ValueKind::Bool => Ok(output.write_str(if value.is_true() { "true" } else { "false" })?),
        _ => check_value_size(value).and_then(|()| minijinja::escape_formatter(output, state, value)),
    }
}

/// Replaces MiniJinja's `tojson`, which escapes `<`, `>`, `&` and `'` for HTML.
fn format_json(value: &Value, indent: Option<usize>, options: Kwargs) -> Result<String, Error> {
    const MAX_INDENT: usize = 16;
    check_value_size(require_defined(value)?)?;
    let mut bytes = Vec::new();
    let result = match options.get::<Option<usize>>("indent")?.or(indent) {
        None => serde_json::to_writer(&mut bytes, value),
        Some(indent) => {
            let formatter =
                serde_json::ser::PrettyFormatter::with_indent(&[b' '; MAX_INDENT][..indent.min(MAX_INDENT)]);
            value.serialize(&mut serde_json::Serializer::with_formatter(&mut bytes, formatter))
        }
    };
    options.assert_all_used()?;
    result.map_err(|error| Error::new(ErrorKind::InvalidOperation, error.to_string()))?;
    Ok(String::from_utf8(bytes).expect("JSON is UTF-8"))
}
