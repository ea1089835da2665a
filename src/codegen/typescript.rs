//! Formats an interface as a TypeScript module.

use super::declarations::{Declaration, Declarations};
use super::interface::{Interface, PromptInterface};
use super::{HEADER, is_ascii_identifier, quote_text};
use crate::tool_calls::schema::{Field, Primitive, ValueType};

pub(super) fn format_module(Interface { declarations, prompts }: &Interface) -> String {
    let format_prompt = |PromptInterface { name, inputs, call, output, .. }: &PromptInterface| {
        let inputs = declarations.get_name(*inputs);
        let call = declarations.get_name(*call);
        let output = output.map_or("never", |output| declarations.get_name(output));
        format!("  {}: {{ inputs: {inputs}; call: {call}; output: {output} }};\n", format_key(name))
    };
    format!(
        "// {HEADER}\n\n{}{}export type Prompts = {{\n{}}};\n",
        String::from_iter(declarations.items.iter().map(|declaration| format_declaration(declaration, declarations))),
        format_comment("The type argument of `Pack`: `Pack.open<Prompts>(directory)`.", ""),
        String::from_iter(prompts.iter().map(format_prompt))
    )
}

fn format_declaration(declaration: &Declaration, declarations: &Declarations) -> String {
    let Declaration { name_index, description, base, body, is_input } = declaration;
    let body = match (base.map(|base| declarations.get_name(base)), body) {
        (Some(base), ValueType::Record(fields)) if fields.is_empty() => base.to_owned(),
        (Some(base), _) => format!("{base} & {}", format_type(body, declarations, *is_input)),
        (None, _) => format_type(body, declarations, *is_input),
    };
    format!("{}export type {} = {body};\n\n", format_comment(description, ""), declarations.get_name(*name_index))
}

fn format_type(value_type: &ValueType, declarations: &Declarations, is_input: bool) -> String {
    let format_child = |child| format_type(child, declarations, is_input);
    match value_type {
        ValueType::Any => "any".to_owned(),
        ValueType::Primitive(Primitive::String) => "string".to_owned(),
        ValueType::Primitive(Primitive::Integer | Primitive::Number) => "number".to_owned(),
        ValueType::Primitive(Primitive::Boolean) => "boolean".to_owned(),
        ValueType::Primitive(Primitive::Null) => "null".to_owned(),
        ValueType::Literal(value) => value.to_string(),
        ValueType::List(item) => format!("{}Array<{}>", if is_input { "Readonly" } else { "" }, format_child(item)),
        ValueType::Map(value) => format!("{{ [key: string]: {} }}", format_child(value)),
        ValueType::Record(fields) if fields.is_empty() => "Record<never, never>".to_owned(),
        ValueType::Record(fields) => {
            let format_field = |Field { name, value_type, is_required, description }: &Field| {
                let comment = format_comment(description, "  ");
                let marker = if *is_required { "" } else { "?" };
                format!(
                    "{comment}  {}{marker}: {};\n",
                    format_key(name),
                    format_type(value_type, declarations, is_input)
                )
            };
            format!("{{\n{}}}", String::from_iter(fields.iter().map(format_field)))
        }
        ValueType::Union(members) if members.is_empty() => "never".to_owned(),
        ValueType::Union(members) => Vec::from_iter(members.iter().map(format_child)).join(" | "),
        ValueType::Reference(index) => declarations.get_name(*index).to_owned(),
    }
}

fn format_key(name: &str) -> String {
    if is_ascii_identifier(name) { name.to_owned() } else { quote_text(name) }
}

/// Returns a doc comment, or nothing if `text` is blank. `@` is escaped because it starts a tag or a directive.
fn format_comment(text: &str, indent: &str) -> String {
    let text = text.trim().replace("*/", "*\\/").replace('@', "\\@");
    match &Vec::from_iter(text.lines())[..] {
        [] => String::new(),
        [line] => format!("{indent}/** {line} */\n"),
        lines => {
            let format_line = |line| format!("{}\n", format!("{indent} * {line}").trim_end());
            format!("{indent}/**\n{}{indent} */\n", String::from_iter(lines.iter().map(format_line)))
        }
    }
}
