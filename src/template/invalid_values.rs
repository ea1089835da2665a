//! Keeps invalid values, which hold the error of a lookup, out of lists. MiniJinja panics when it compares two of them.

use minijinja::value::{Kwargs, Rest, ValueKind, ValueOrKwargs, from_args};
use minijinja::{Environment, Error, State, Value, filters};

use super::errors::{check_lookup, describe_operation_error, wrap_error};

/// Replaces the filters that do not check the values that they look up, or that `chain` yields.
pub(super) fn add_checked_filters(environment: &mut Environment) {
    for (name, filter) in [
        ("groupby", Value::from_function(filters::groupby)),
        ("map", Value::from_function(filters::map)),
        ("max", Value::from_function(filters::max)),
        ("min", Value::from_function(filters::min)),
        ("sort", Value::from_function(filters::sort)),
        ("unique", Value::from_function(filters::unique)),
    ] {
        environment.add_filter(name, move |state: &mut State, arguments: Rest<ValueOrKwargs>| {
            let arguments = arguments.into_values();
            let (positional, keywords): (&[Value], Kwargs) = from_args(&arguments)?;
            let attribute = match positional {
                [_, attribute, ..] if name == "groupby" => Some(attribute.clone()),
                _ => keywords.peek("attribute").ok(),
            };
            if let (Some(list), Some(paths)) = (positional.first(), attribute.as_ref().and_then(Value::as_str)) {
                check_attributes(state, list, paths)?;
            }
            filter.call(state, &arguments)
        });
    }
    environment.add_filter("chain", |state: &State, first: Value, others: Rest<Value>| {
        for operand in [&first].into_iter().chain(others.iter()) {
            operand.try_iter()?;
        }
        filters::chain(state, first, others)
    });
}

/// Fails if the lookup of one of the comma-separated `paths` fails on an element of `list`.
fn check_attributes(state: &State, list: &Value, paths: &str) -> Result<(), Error> {
    for element in list.try_iter().into_iter().flatten() {
        for path in paths.split(',') {
            state.consume_fuel(1)?;
            if let Ok(value) = path.trim().split('.').try_fold(element.clone(), get_path_component)
                && value.kind() == ValueKind::Invalid
            {
                // The attribute is in a string, so the error is located at the filter and not at an identifier.
                check_lookup(value).map_err(|error| wrap_error(describe_operation_error(&error)))?;
            }
        }
    }
    Ok(())
}

fn get_path_component(value: Value, component: &str) -> Result<Value, Error> {
    match component.parse() {
        Ok(index) => value.get_item_by_index(index),
        Err(_) => value.get_attr(component),
    }
}
