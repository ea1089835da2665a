//! The default XML definition of a tool. The component `tool_definition` overrides it.

use serde_json::Value as Json;

use super::Tool;
use crate::pack::format_value;
use crate::template::Rendered;

/// Formats the name, the description and the parameters of `tool`, one per line.
pub(crate) fn format_tool_summary(tool: &Tool) -> Rendered {
    let mut text = Rendered::default();
    text.text.extend(["## ", tool.name(), "\n"]);
    if !tool.get_description().is_empty() {
        text.push(&tool.description);
        text.push_str("\n");
    }
    for parameter in &tool.parameters {
        text.text.extend(["- ", parameter.get_name(), if parameter.required { " (required" } else { " (optional" }]);
        if let Some(schema) = &parameter.schema {
            text.push_str(&describe_type(schema));
        }
        text.push_str(if parameter.instruction.text.is_empty() { ")" } else { "): " });
        text.push(&parameter.instruction);
        text.push_str("\n");
    }
    // Keywords that the parameter list cannot express, such as `$defs` and `anyOf`.
    const LISTED_KEYWORDS: [&str; 5] = ["type", "properties", "required", "additionalProperties", "$schema"];
    for (key, value) in tool.whole_schema.iter().filter_map(|schema| schema.as_object()).flatten() {
        if !LISTED_KEYWORDS.contains(&key.as_str()) {
            text.push_str(&format!("Its schema also has \"{key}\": {value}\n"));
        }
    }
    text
}

/// Formats the summary of `tool`, followed by an example call.
pub(crate) fn format_xml_definition(tool: &Tool) -> Rendered {
    let mut text = format_tool_summary(tool);
    text.text.extend(["<", tool.name(), ">\n"]);
    for parameter in tool.parameters.iter().filter(|parameter| parameter.required || !parameter.usage.text.is_empty()) {
        let line_break = if parameter.is_verbatim { "\n" } else { "" };
        text.text.extend(["<", parameter.get_name(), ">", line_break]);
        text.push(&parameter.usage);
        let placeholder = if parameter.usage.text.is_empty() { "..." } else { "" };
        text.text.extend([placeholder, line_break, "</", parameter.get_name(), ">\n"]);
    }
    text.text.extend(["</", tool.name(), ">"]);
    text
}

/// Returns the clause that follows `required` or `optional`. It is empty for plain text.
fn describe_type(schema: &Json) -> String {
    let key_count = schema.as_object().map_or(0, serde_json::Map::len);
    match (schema["type"].as_str(), schema["enum"].as_array(), key_count) {
        (Some("string"), _, 1) => String::new(),
        (Some("boolean"), _, 1) => ", true or false".to_owned(),
        (Some("object"), _, 1) => ", JSON object".to_owned(),
        (Some(kind), _, 1) => format!(", {kind}"),
        (Some(_), Some(choices), 2) => {
            format!(", one of {}", choices.iter().map(format_value).collect::<Vec<_>>().join(", "))
        }
        (Some("array"), _, 2) if schema["items"] == serde_json::json!({"type": "string"}) => {
            ", JSON array of strings".to_owned()
        }
        _ => format!(", with the JSON Schema {schema}"),
    }
}
