//! The template engine: MiniJinja with promptc's filters, limits and whitespace rules, and errors located in the pack.

mod closures;
mod code;
mod engine;
mod environment;
mod errors;
mod escape;
mod expression;
mod free_names;
pub(crate) mod guards;
mod invalid_values;
mod products;
mod rendered;
mod rewrite;
mod scopes;
mod syntax_tree;
pub(crate) mod tags;
mod validation;
pub(crate) mod value_limits;
mod wordwrap;

pub(crate) use code::{Expression, Template, TemplateKey};
pub(crate) use engine::{Engine, LoadedTemplate, TemplateLoader, Whitespace};
pub(crate) use environment::get_expression_environment;
pub(crate) use errors::{
    describe_operation_error, find_quoted_offset, make_lookup_failure, make_strict_lookup_failure, wrap_error,
};
pub(crate) use free_names::list_free_names;
pub(crate) use rendered::{OutputSpan, Rendered, get_trimmed_range};
pub(crate) use rewrite::PreparedSource;
