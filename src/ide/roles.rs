//! What each string of a pack's documents means, by its key path.

use super::document::{ELEMENT, Scalar};
use super::symbol::{DeclarationKind, Namespace};
use crate::FileKind;
use crate::pack::{Components, canonicalize_id};

/// The local variables that promptc provides, each with the list that it is an element of.
pub(super) type ImplicitLocals = &'static [(&'static str, Option<&'static str>)];

pub(super) enum Role {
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

const EXPRESSION: Option<Role> = Some(Role::Code(CodeKind::Expression, &[]));
const TEMPLATE: Option<Role> = Some(Role::Code(CodeKind::Template, &[]));

/// Returns the role of `scalar` in a file of `kind` whose name has `stem`.
pub(super) fn get_role(kind: FileKind, stem: &str, scalar: &Scalar) -> Option<Role> {
    if scalar.value.is_some() { get_key_role(kind, scalar.path) } else { get_value_role(kind, stem, scalar) }
}

/// Returns the role of the body of a text file.
pub(super) fn get_body_role(kind: FileKind, stem: &str) -> Role {
    match kind {
        FileKind::Prompt | FileKind::Variant => Role::Code(CodeKind::Layout, &[]),
        _ => Role::Code(CodeKind::Template, get_component_locals(stem)),
    }
}

fn get_key_role(kind: FileKind, path: &[&str]) -> Option<Role> {
    Some(match (kind, path) {
        (FileKind::Promptc, ["inputs", _]) => Role::Declaration(DeclarationKind::Input),
        (FileKind::Promptc, ["define", _]) => Role::Declaration(DeclarationKind::Define),
        (FileKind::Promptc, ["parameters", _]) => Role::Declaration(DeclarationKind::Parameter),
        (FileKind::Promptc, ["presets", _, _]) => Role::Reference(Namespace::Variable),
        (FileKind::Variant, ["overrides", _]) => Role::Declaration(DeclarationKind::Component),
        (FileKind::Variant, ["placeholders", _]) => Role::Declaration(DeclarationKind::Placeholder),
        (FileKind::Variant, ["examples", list @ ..]) if matches!(enter_list(list)?, ["inputs", _]) => {
            Role::Reference(Namespace::Variable)
        }
        (FileKind::Tool, ["variants", _]) => Role::Reference(Namespace::Variant),
        _ => return None,
    })
}

fn get_value_role(kind: FileKind, stem: &str, scalar: &Scalar) -> Option<Role> {
    use FileKind::{Component, Prompt, Promptc, Tool, Variant};
    let refer_to_value = |input: &str| Some(Role::Reference(Namespace::Value(input.to_owned())));
    match (kind, scalar.path) {
        (Promptc, ["define", _]) => EXPRESSION,
        (Promptc, ["mcp", "when"]) => Some(Role::Code(CodeKind::Expression, &[("tool", None), ("server", None)])),
        (Promptc, ["check", "require", list @ ..]) => enter_list(list).and(EXPRESSION),
        (Promptc, ["parameters", _, path @ ..]) => get_parameter_role(path),
        (Promptc, ["presets", _, input, ..] | ["inputs", input, "default", ..]) => refer_to_value(input),
        (Component, ["when"]) | (Variant, ["match"] | ["overrides", _, "when"]) => EXPRESSION,
        (Component | Prompt | Variant, ["template"]) => Some(get_body_role(kind, stem)),
        (Variant, ["overrides", id] | ["overrides", id, "template"]) => Some(get_body_role(Component, id)),
        (Variant, ["placeholders", _]) | (Prompt | Variant, ["output", .., "description"]) => TEMPLATE,
        (Variant, ["extends"]) => Some(Role::Reference(Namespace::Variant)),
        (Variant, ["components", list @ ..]) => enter_list(list).map(|_| Role::Reference(Namespace::Component)),
        (Variant, ["examples", list @ ..]) if let ["inputs", input, ..] = enter_list(list)? => refer_to_value(input),
        (Prompt | Variant, ["tools", list @ ..]) => enter_list(list).map(|_| Role::Reference(Namespace::Tool)),
        (Prompt | Variant, ["request", "tool_choice"]) if !["auto", "none", "required"].contains(&&**scalar.text) => {
            Some(Role::Reference(Namespace::Tool))
        }
        (Prompt | Variant, ["messages", list @ ..]) => match enter_list(list)? {
            ["each"] => EXPRESSION,
            ["user" | "assistant"] => Some(Role::Code(CodeKind::Template, &[("item", None)])),
            _ => None,
        },
        (Tool, ["variants", _, path @ ..] | path) => match path {
            ["id" | "name"] => Some(Role::Declaration(DeclarationKind::Tool)),
            ["description"] | ["schema", .., "description"] => TEMPLATE,
            ["when"] => EXPRESSION,
            ["parameters", list @ ..] => get_parameter_role(enter_list(list)?),
            _ => None,
        },
        _ => None,
    }
}

fn get_parameter_role(path: &[&str]) -> Option<Role> {
    match path {
        ["use"] => Some(Role::Reference(Namespace::Parameter)),
        ["when"] => EXPRESSION,
        ["instruction" | "description" | "usage"] | ["schema" | "items", .., "description"] => TEMPLATE,
        _ => None,
    }
}

fn get_component_locals(id: &str) -> ImplicitLocals {
    match canonicalize_id(id).as_str() {
        Components::TOOL_DEFINITION => &[("tool", Some("tools"))],
        Components::TOOL_RESULT => &[("result", None)],
        _ => &[],
    }
}

/// Returns the path inside an element of a list, or of a list edit.
fn enter_list<'a>(path: &'a [&'a str]) -> Option<&'a [&'a str]> {
    match path {
        [ELEMENT, rest @ ..] | ["add" | "remove", ELEMENT, rest @ ..] | ["after", rest @ ..] => Some(rest),
        _ => None,
    }
}
