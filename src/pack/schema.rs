//! The JSON Schemas of the pack format, and the annotations that say which strings are code or names.

use schemars::Schema;
use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

use super::manifest::ManifestFile;
use super::prompt::PromptFile;
use super::tool::ToolFile;
use super::variant::VariantFile;
use super::{ComponentFile, FileKind};
use crate::model::TableFile;

/// The annotation `x-values`: what the strings of a field are, including those in its lists and maps.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) enum ValueRole {
    Expression,
    /// An expression that can also read `tool` and `server`.
    McpCondition,
    Template,
    /// A template that can also read `item`.
    MessageTemplate,
    /// The template of the component that the enclosing key, or else the file, names.
    ComponentTemplate,
    /// A template that is rendered in chunks.
    Layout,
    /// A JSON Schema, whose `description` strings are templates.
    JsonSchema,
    /// Request options, whose `tool_choice` can name a tool.
    RequestOptions,
    /// A value of the input that the enclosing key names.
    InputValue,
    ToolDeclaration,
    ToolReference,
    ComponentReference,
    ParameterReference,
    VariantReference,
}

/// The annotation `x-keys`: what the keys of the innermost map of a field are.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) enum KeyRole {
    ComponentDeclaration,
    DefineDeclaration,
    InputDeclaration,
    ParameterDeclaration,
    PlaceholderDeclaration,
    InputReference,
    VariantReference,
}

impl FileKind {
    /// Returns its JSON Schema in draft 7, which has the widest editor support.
    pub fn get_schema(self) -> Json {
        let remove_annotations = RecursiveTransform(|schema: &mut Schema| {
            if let Some(keywords) = schema.as_object_mut() {
                keywords.retain(|keyword, _| !keyword.starts_with("x-"));
            }
        });
        self.generate_schema(SchemaSettings::draft07().with_transform(remove_annotations))
    }

    /// Returns its JSON Schema with `x-values`, `x-keys`, and `x-alias`, which is another name of a field.
    #[cfg(any(feature = "cli", test))]
    pub(crate) fn get_annotated_schema(self) -> Json {
        self.generate_schema(SchemaSettings::draft07())
    }

    /// Returns the file name and text of its JSON Schema.
    pub fn get_schema_file(self) -> (String, String) {
        (format!("{}.schema.json", self.get_name()), format!("{:#}\n", self.get_schema()))
    }

    fn generate_schema(self, settings: SchemaSettings) -> Json {
        let generator = settings.into_generator();
        let schema = match self {
            Self::Variant => generator.into_root_schema_for::<VariantFile>(),
            Self::Component => generator.into_root_schema_for::<ComponentFile>(),
            Self::Prompt => generator.into_root_schema_for::<PromptFile>(),
            Self::Tool => generator.into_root_schema_for::<ToolFile>(),
            Self::Promptc => generator.into_root_schema_for::<ManifestFile>(),
            Self::Models => generator.into_root_schema_for::<TableFile>(),
        };
        schema.to_value()
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use serde_json::json;

    use super::*;
    use crate::Pack;

    /// Builds a document that sets every field of code to a distinct name.
    struct SampleBuilder<'a> {
        root: &'a Json,
        names: &'a mut BTreeSet<String>,
    }

    impl SampleBuilder<'_> {
        fn create_name(&mut self) -> String {
            let name = format!("code_{}", self.names.len());
            self.names.insert(name.clone());
            name
        }

        /// Returns `None` if `schema` has no code.
        fn build_value(&mut self, schema: &Json, inherited_role: Option<ValueRole>) -> Option<Json> {
            use ValueRole::{ComponentTemplate, Expression, Layout, McpCondition, MessageTemplate, Template};
            let role = ValueRole::deserialize(&schema["x-values"]).ok().or(inherited_role);
            if role == Some(ValueRole::JsonSchema) {
                return Some(json!({"description": self.create_name()}));
            }
            if let Some(reference) = schema["$ref"].as_str() {
                return self.build_value(self.root.pointer(&reference[1..])?, role);
            }
            if let Some(alternatives) = schema["allOf"].as_array().or(schema["anyOf"].as_array()) {
                return alternatives.iter().find_map(|alternative| self.build_value(alternative, role));
            }
            if let Some(properties) = schema["properties"].as_object() {
                // A tool cannot have both `parameters` and `schema`, so each is in a form of its own.
                let is_tool = properties.contains_key("variants");
                let mut map = serde_json::Map::new();
                for (key, field) in properties.iter().filter(|(key, _)| *key != "variants") {
                    let Some(value) = self.build_value(field, None) else { continue };
                    if is_tool && key == "schema" {
                        map.insert("variants".into(), json!({"generic": {key: value}}));
                    } else {
                        map.insert(key.clone(), value);
                    }
                }
                if properties.contains_key("use") {
                    map.insert("name".into(), "parameter".into());
                }
                return (!map.is_empty()).then_some(map.into());
            }
            if let Some(item) = schema.get("items") {
                return Some(json!([self.build_value(item, role)?]));
            }
            if let Some(value) = schema.get("additionalProperties") {
                let key = format!("key_{}", self.names.len());
                return Some(json!({key: self.build_value(value, role)?}));
            }
            matches!(role?, Expression | McpCondition | Template | MessageTemplate | ComponentTemplate | Layout)
                .then(|| self.create_name().into())
        }
    }

    #[test]
    fn the_analysis_lists_every_field_that_is_annotated_as_code() {
        let mut names = BTreeSet::new();
        let mut build_document = |kind: FileKind| {
            let root = kind.get_annotated_schema();
            SampleBuilder { root: &root, names: &mut names }.build_value(&root, None).unwrap()
        };
        let manifest = build_document(FileKind::Promptc);
        let shared_parameter = manifest["parameters"].as_object().unwrap().keys().next().unwrap();
        let files = [
            ("promptc.toml", format_toml_entries(&manifest).join("\n")),
            ("variants/generic.yaml", build_document(FileKind::Variant).to_string()),
            ("components/a.yaml", build_document(FileKind::Component).to_string()),
            ("prompts/a.yaml", build_document(FileKind::Prompt).to_string()),
            ("tools/a.yaml", build_document(FileKind::Tool).to_string()),
            ("tools/b.yaml", json!({"parameters": [{"use": shared_parameter}]}).to_string()),
        ];
        let (snippets, errors) = Pack::from_files(files).unwrap().0.list_code();
        assert!(errors.is_empty(), "{errors:?}");
        assert!(names.len() > 25, "{names:?}");
        assert_eq!(BTreeSet::from_iter(snippets.iter().map(|snippet| snippet.text.to_string())), names);
    }

    fn format_toml_entries(table: &Json) -> Vec<String> {
        let format_entry = |(key, value): (&String, &Json)| match value {
            Json::Object(_) => format!("{key} = {{ {} }}", format_toml_entries(value).join(", ")),
            _ => format!("{key} = {value}"),
        };
        table.as_object().unwrap().iter().map(format_entry).collect()
    }
}
