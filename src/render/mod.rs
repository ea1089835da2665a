//! Inputs, the choice of a variant, and rendering: a pack and a model become a [`Prompt`].

mod assemble;
mod component;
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
pub(crate) use component::REASONING_TRIGGER;
pub(crate) use definition::format_tool_summary;
#[cfg(test)]
pub(crate) use definition::format_xml_definition;
pub(crate) use dependencies::Dependency;
pub(crate) use editor::Guard;
pub use example::Example;
pub use inputs::Inputs;
pub(crate) use layout::format_separator;
pub(crate) use mcp::{list_mcp_tools, make_legal_name};
pub(crate) use message::make_each_error;
pub(crate) use model_fact::{ModelFact, ModelObject};
pub(crate) use objects::{TOOL_ATTRIBUTES, make_unknown_attribute_error};
pub use prompt::{Message, Prompt, Section};
pub(crate) use query::RenderQuery;
pub(crate) use route::check_native_support;
pub use route::{NativeChoice, Route};
pub(crate) use scope::{BuildScope, Detail};
pub use tool::Tool;
pub(crate) use tool::{Parameter as ToolParameter, check_whole_schema};
pub(crate) use {assemble::PARALLEL_TOOL_CALLS, context::parse_placeholder, scope::make_variant_dependency_error};
