//! Formats an interface as a Python module.

use foldhash::HashSet;
use serde_json::Value as Json;

use super::declarations::{Declaration, Declarations};
use super::interface::{Interface, PromptInterface};
use super::{HEADER, is_ascii_identifier, quote_text};
use crate::Pack;
use crate::tool_calls::schema::{Field, Primitive, ValueType};

const IMPORTS: &str = "\
# ruff: noqa
# fmt: off
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal, Never, NotRequired, TypeAlias, TypedDict, Union, Unpack, overload

import promptc
";

const KEYWORDS: &str = "False None True and as assert async await break class continue def del elif else except \
    finally for from global if import in is lambda nonlocal not or pass raise return try while with yield";

struct Formatter<'a> {
    declarations: &'a Declarations,
    /// The names that are bound at this point of the module. A reference to any other is quoted.
    bound_names: HashSet<usize>,
    is_input: bool,
}

pub(super) fn format_module(Interface { declarations, prompts }: &Interface) -> String {
    let mut formatter = Formatter { declarations, bound_names: HashSet::default(), is_input: false };
    let mut blocks = vec![format!("# {HEADER}\n{IMPORTS}")];
    for declaration in &declarations.items {
        formatter.is_input = declaration.is_input;
        blocks.push(formatter.format_declaration(declaration));
        formatter.bound_names.insert(declaration.name_index);
    }
    let mut signatures = Vec::from_iter(prompts.iter().map(|prompt| format_signature(prompt, declarations)));
    let ignore = "  # type: ignore[override]\n";
    if let [only] = &mut signatures[..] {
        *only = only.replacen('\n', ignore, 1);
    } else {
        for signature in &mut signatures {
            signature.insert_str(0, "        @overload\n");
        }
        signatures[0] = signatures[0].replacen('\n', ignore, 1);
        signatures.push("        def build(self, model: Any = None, **options: Any) -> Any: ...\n".to_owned());
    }
    let docstring = format_docstring("A pack whose `build` is typed for each prompt.");
    blocks.push(format!("class Pack(promptc.Pack):\n{docstring}\n    if TYPE_CHECKING:\n{}", signatures.join("\n")));
    blocks.join("\n\n")
}

fn format_signature(prompt: &PromptInterface, declarations: &Declarations) -> String {
    let format_default = |is_optional| if is_optional { " = ..." } else { "" };
    let parameters = [
        "self".to_owned(),
        "model: str | None = None".to_owned(),
        "*".to_owned(),
        format!("prompt: Literal[{}]{}", quote_text(&prompt.name), format_default(*prompt.name == *Pack::MAIN_PROMPT)),
        format!("inputs: {}{}", declarations.get_name(prompt.inputs), format_default(!prompt.has_required_inputs)),
        "**options: Unpack[promptc.CommonBuildOptions]".to_owned(),
    ];
    format!(
        "        def build(\n{}        ) -> promptc.Prompt[{}, {}]: ...\n",
        String::from_iter(parameters.map(|parameter| format!("            {parameter},\n"))),
        declarations.get_name(prompt.call),
        prompt.output.map_or("Never", |output| declarations.get_name(output))
    )
}

/// Returns an indented docstring on one line, or nothing if `text` is blank.
fn format_docstring(text: &str) -> String {
    if text.trim().is_empty() { String::new() } else { format!("    \"\"{}\"\"\n", quote_text(text.trim())) }
}

/// Returns whether `name` can be a field in class syntax, which mangles a name that starts with two underscores.
fn is_attribute_name(name: &str) -> bool {
    is_ascii_identifier(name) && !name.starts_with("__") && KEYWORDS.split(' ').all(|keyword| keyword != name)
}

impl Formatter<'_> {
    fn format_declaration(&self, Declaration { name_index, description, base, body, .. }: &Declaration) -> String {
        let name = self.declarations.get_name(*name_index);
        let docstring = format_docstring(description);
        let ValueType::Record(fields) = body else {
            return format!("{name}: TypeAlias = {}\n{}", self.format_type(body), docstring.trim_start());
        };
        let mut bases = Vec::from_iter(base.map(|base| self.declarations.get_name(base).to_owned()));
        // A key that is not an attribute name needs the functional syntax, so it goes into a base class.
        let (attributes, keys): (Vec<_>, Vec<_>) = fields.iter().partition(|field| is_attribute_name(&field.name));
        let mut text = String::new();
        if !keys.is_empty() {
            let format_key =
                |field: &&Field| format!("    {}: {},\n", quote_text(&field.name), self.format_field(field));
            text = format!(
                "_{name} = TypedDict(\"_{name}\", {{\n{}}})\n\n\n",
                String::from_iter(keys.iter().map(format_key))
            );
            bases.push(format!("_{name}"));
        }
        let format_attribute = |field: &&Field| {
            format!("    {}: {}\n{}", field.name, self.format_field(field), format_docstring(&field.description))
        };
        let members = docstring + &String::from_iter(attributes.iter().map(format_attribute));
        let bases = if bases.is_empty() { "TypedDict".to_owned() } else { bases.join(", ") };
        format!("{text}class {name}({bases}):\n{}", if members.is_empty() { "    pass\n" } else { &members })
    }

    fn format_field(&self, field: &Field) -> String {
        let text = self.format_type(&field.value_type);
        if field.is_required { text } else { format!("NotRequired[{text}]") }
    }

    fn format_type(&self, value_type: &ValueType) -> String {
        let (list, map) = if self.is_input { ("Sequence", "Mapping") } else { ("list", "dict") };
        match value_type {
            ValueType::Any | ValueType::Record(_) => "Any".to_owned(),
            ValueType::Primitive(Primitive::String) => "str".to_owned(),
            ValueType::Primitive(Primitive::Integer) => "int".to_owned(),
            ValueType::Primitive(Primitive::Boolean) => "bool".to_owned(),
            ValueType::Primitive(Primitive::Null) => "None".to_owned(),
            ValueType::Primitive(Primitive::Number) => "float".to_owned(),
            ValueType::Literal(_) => self.format_union(std::slice::from_ref(value_type)),
            ValueType::List(item) => format!("{list}[{}]", self.format_type(item)),
            ValueType::Map(value) => format!("{map}[str, {}]", self.format_type(value)),
            ValueType::Union(members) => self.format_union(members),
            ValueType::Reference(index) if self.bound_names.contains(index) => {
                self.declarations.get_name(*index).into()
            }
            ValueType::Reference(index) => quote_text(self.declarations.get_name(*index)),
        }
    }

    fn format_union(&self, members: &[ValueType]) -> String {
        let mut literals = Vec::new();
        let mut others = Vec::new();
        for member in members {
            match member {
                ValueType::Literal(Json::Bool(value)) => {
                    literals.push(if *value { "True" } else { "False" }.to_owned())
                }
                // `Literal` takes no floating-point number.
                ValueType::Literal(value) if value.is_f64() => others.push("float".to_owned()),
                ValueType::Literal(value) => literals.push(value.to_string()),
                other => others.push(self.format_type(other)),
            }
        }
        others.dedup();
        if !literals.is_empty() {
            others.insert(0, format!("Literal[{}]", literals.join(", ")));
        }
        if others.is_empty() {
            "Never".to_owned()
        } else if others.iter().any(|text| text.starts_with('"')) {
            // A quoted name does not support `|`.
            format!("Union[{}]", others.join(", "))
        } else {
            others.join(" | ")
        }
    }
}
