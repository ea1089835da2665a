//! Writes a document as YAML, TOML or Markdown.

use serde_json::{Map, Value};

pub(super) type Document = Map<String, Value>;

pub(super) fn set_key(document: &mut Document, key: &str, value: impl Into<Value>) {
    document.insert(key.to_owned(), value.into());
}

/// Writes each value as JSON, which is a subset of YAML 1.2.
pub(super) fn format_yaml(document: &Document) -> String {
    if document.is_empty() {
        return "{}\n".to_owned();
    }
    document.iter().map(|(key, value)| format!("{key}: {value}\n")).collect()
}

/// Writes the key `template` as the body, and the other keys as front matter.
pub(super) fn format_markdown(document: &Document) -> String {
    let mut front_matter = document.clone();
    let template = front_matter.shift_remove("template");
    let body = template.as_ref().and_then(Value::as_str).unwrap_or("");
    if front_matter.is_empty() { body.to_owned() } else { format!("---\n{}---\n{body}", format_yaml(&front_matter)) }
}

/// Writes the entries of each top-level table as dotted keys, one to a line.
pub(super) fn format_toml(document: &Document) -> String {
    let mut text = String::new();
    for (key, value) in document {
        match value {
            Value::Object(table) if !table.is_empty() => {
                for (name, entry) in table {
                    text += &format!("{key}.{name} = {}\n", format_toml_value(entry));
                }
            }
            _ => text += &format!("{key} = {}\n", format_toml_value(value)),
        }
    }
    text
}

fn format_toml_value(value: &Value) -> String {
    match value {
        Value::Array(items) => format!("[{}]", Vec::from_iter(items.iter().map(format_toml_value)).join(", ")),
        Value::Object(table) => {
            let entries = table.iter().map(|(key, entry)| format!("{key} = {}", format_toml_value(entry)));
            format!("{{{}}}", Vec::from_iter(entries).join(", "))
        }
        scalar => scalar.to_string(),
    }
}
