//! The template engine: MiniJinja with promptc's filters, limits and whitespace rules, and errors located in the pack.

mod code;
mod engine;
mod environment;
mod escape;
mod products;
mod rendered;
pub(crate) mod tags;
mod validation;
mod value_limits;
mod wordwrap;

pub(crate) use code::{Expression, Template};
pub(crate) use engine::{
    Engine, TemplateLoader, Whitespace, describe_operation_error, find_quoted_offset, make_lookup_failure, wrap_error,
};
pub(crate) use environment::get_expression_environment;
pub(crate) use rendered::{OutputSpan, Rendered, get_trimmed_range};
