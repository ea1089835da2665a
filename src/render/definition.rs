//! The default XML definition of a tool. The component `tool_definition` overrides it.

use std::fmt::Write;

use serde_json::Value as Json;

use super::Tool;
use crate::pack::format_value;
use crate::template::Rendered;

/// Formats the name, the description and the parameters of `tool`, one per line.
pub(crate) fn format_tool_summary(tool: &Tool) -> Rendered {
    let mut text = Rendered::from(String::with_capacity(1024));
    text.text.extend(["## ", tool.name(), "\n"]);
    if !tool.get_description().is_empty() {
        text.push(&tool.description);
        text.push_str("\n");
    }
    for parameter in &tool.parameters {
        text.text.extend(["- ", parameter.get_name(), if parameter.required { " (required" } else { " (optional" }]);
        parameter.schema.iter().for_each(|schema| describe_type(&mut text.text, schema));
        text.push_str(if parameter.instruction.text.is_empty() { ")" } else { "): " });
        text.push(&parameter.instruction);
        text.push_str("\n");
    }
    // Keywords that the parameter list cannot express, such as `$defs` and `anyOf`.
    let is_listed =
        |key: &String| ["type", "properties", "required", "additionalProperties", "$schema"].contains(&&**key);
    let rest =
        tool.whole_schema.iter().filter_map(|schema| schema.as_object()).flatten().filter(|(key, _)| !is_listed(key));
    rest.for_each(|(key, value)| _ = writeln!(text.text, "Its schema also has \"{key}\": {value}"));
    text
}

/// Formats the summary of `tool`, followed by an example call.
pub(super) fn format_xml_definition(tool: &Tool) -> Rendered {
    let mut text = format_tool_summary(tool);
    text.text.extend(["<", tool.name(), ">\n"]);
    for parameter in tool.parameters.iter().filter(|it| it.required || !it.usage.text.is_empty()) {
        let line_break = if parameter.get_spec().is_some_and(|spec| spec.verbatim) { "\n" } else { "" };
        text.text.extend(["<", parameter.get_name(), ">", line_break]);
        text.push(&parameter.usage);
        let placeholder = if parameter.usage.text.is_empty() { "..." } else { "" };
        text.text.extend([placeholder, line_break, "</", parameter.get_name(), ">\n"]);
    }
    text.text.extend(["</", tool.name(), ">"]);
    text
}

fn describe_type(text: &mut String, schema: &Json) {
    let key_count = schema.as_object().map_or(0, serde_json::Map::len);
    let _ = match (schema["type"].as_str(), schema["enum"].as_array(), key_count) {
        (Some("string"), _, 1) => Ok(()),
        (Some("boolean"), _, 1) => write!(text, ", true or false"),
        (Some("object"), _, 1) => write!(text, ", JSON object"),
        (Some(kind), _, 1) => write!(text, ", {kind}"),
        (Some(_), Some(choices), 2) => {
            write!(text, ", one of {}", Vec::from_iter(choices.iter().map(format_value)).join(", "))
        }
        (Some("array"), _, 2) if schema["items"] == serde_json::json!({"type": "string"}) => {
            write!(text, ", JSON array of strings")
        }
        _ => write!(text, ", with the JSON Schema {schema}"),
    };
}
