//! Inputs, the choice of a variant, and rendering: a pack and a model become a [`Prompt`].

mod assemble;
mod context;
mod definition;
mod dependencies;
mod editor;
mod example;
mod inputs;
mod layout;
mod mcp;
mod memo;
mod message;
mod model_fact;
mod objects;
mod prompt;
mod query;
mod route;
mod scope;
mod section;
mod tokens;
mod tool;

pub use crate::pack::Role;
pub(crate) use definition::format_tool_summary;
pub(crate) use dependencies::Dependency;
pub(crate) use editor::Guard;
pub use example::Example;
pub use inputs::Inputs;
pub(crate) use mcp::{list_mcp_tools, make_legal_name};
pub(crate) use model_fact::ModelFact;
pub use prompt::{Message, Prompt, Section};
pub(crate) use query::Query;
pub use route::{NativeChoice, Route};
pub(crate) use scope::{Detail, Scope};
pub use tool::Tool;
pub(crate) use {assemble::PARALLEL_TOOL_CALLS, context::parse_placeholder, scope::make_variant_dependency_error};
