//! What each string of a pack's documents means, from the annotations of the schema.

use super::document::Scalar;
use super::schema::{find_key_role, find_value_role};
use super::symbol::{DeclarationKind, Namespace};
use crate::FileKind;
use crate::pack::{Components, KeyRole, ValueRole, canonicalize_id};

/// The local variables that promptc provides, each with the list that it is an element of.
pub(super) type ImplicitLocals = &'static [(&'static str, Option<&'static str>)];

pub(super) enum TextRole {
    Code(CodeKind, ImplicitLocals),
    Reference(Namespace),
    Declaration(DeclarationKind),
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum CodeKind {
    Expression,
    Template,
    /// A template that is rendered in chunks.
    Layout,
}

/// Returns the role of `scalar` in a file of `kind` whose name has `stem`.
pub(super) fn get_role(kind: FileKind, stem: &str, scalar: &Scalar) -> Option<TextRole> {
    if scalar.value.is_some() { get_key_role(kind, scalar.path) } else { get_value_role(kind, stem, scalar) }
}

/// Returns the role of the body of a text file.
pub(super) fn get_body_role(kind: FileKind, stem: &str) -> TextRole {
    match kind {
        FileKind::Prompt | FileKind::Variant => TextRole::Code(CodeKind::Layout, &[]),
        _ => TextRole::Code(CodeKind::Template, get_component_locals(stem)),
    }
}

fn get_key_role(kind: FileKind, path: &[&str]) -> Option<TextRole> {
    let (_, map_path) = path.split_last()?;
    Some(match find_key_role(kind, map_path)? {
        KeyRole::ComponentDeclaration => TextRole::Declaration(DeclarationKind::Component),
        KeyRole::DefineDeclaration => TextRole::Declaration(DeclarationKind::Define),
        KeyRole::InputDeclaration => TextRole::Declaration(DeclarationKind::Input),
        KeyRole::ParameterDeclaration => TextRole::Declaration(DeclarationKind::Parameter),
        KeyRole::PlaceholderDeclaration => TextRole::Declaration(DeclarationKind::Placeholder),
        KeyRole::InputReference => TextRole::Reference(Namespace::Variable),
        KeyRole::VariantReference => TextRole::Reference(Namespace::Variant),
    })
}

fn get_value_role(kind: FileKind, stem: &str, scalar: &Scalar) -> Option<TextRole> {
    let (role, owner) = find_value_role(kind, scalar.path)?;
    let key = *scalar.path.last()?;
    let is_tool_choice_keyword = ["auto", "none", "required"].contains(&&**scalar.text);
    Some(match role {
        ValueRole::Expression => TextRole::Code(CodeKind::Expression, &[]),
        ValueRole::McpCondition => TextRole::Code(CodeKind::Expression, &[("tool", None), ("server", None)]),
        ValueRole::Template => TextRole::Code(CodeKind::Template, &[]),
        ValueRole::MessageTemplate => TextRole::Code(CodeKind::Template, &[("item", None)]),
        ValueRole::ComponentTemplate => get_body_role(FileKind::Component, owner.unwrap_or(stem)),
        ValueRole::Layout => TextRole::Code(CodeKind::Layout, &[]),
        ValueRole::JsonSchema if key == "description" => TextRole::Code(CodeKind::Template, &[]),
        ValueRole::RequestOptions if key == "tool_choice" && !is_tool_choice_keyword => {
            TextRole::Reference(Namespace::Tool)
        }
        ValueRole::JsonSchema | ValueRole::RequestOptions => return None,
        ValueRole::InputValue => TextRole::Reference(Namespace::Value(owner?.to_owned())),
        ValueRole::ToolDeclaration => TextRole::Declaration(DeclarationKind::Tool),
        ValueRole::ToolReference => TextRole::Reference(Namespace::Tool),
        ValueRole::ComponentReference => TextRole::Reference(Namespace::Component),
        ValueRole::ParameterReference => TextRole::Reference(Namespace::Parameter),
        ValueRole::VariantReference => TextRole::Reference(Namespace::Variant),
    })
}

fn get_component_locals(id: &str) -> ImplicitLocals {
    match canonicalize_id(id).as_str() {
        Components::TOOL_DEFINITION => &[("tool", Some("tools"))],
        Components::TOOL_RESULT => &[("result", None)],
        _ => &[],
    }
}
