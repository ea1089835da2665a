//! Writes the normal form in a provider's dialect.

use foldhash::HashSet;
use serde_json::{Map, Value as Json, json};

use super::Schema;
use super::keyword::{accepts_enum, accepts_keyword, is_annotation};
use super::node::{AdditionalProperties, Node, Types};
use super::reference::LocationId;
use crate::model::Dialect;

/// A schema that a provider accepts.
pub(crate) struct Lowered {
    pub schema: Json,
    pub strict: bool,
    /// Root keywords that the dialect rejects, for the tool's description.
    pub root_notes: Option<String>,
}

struct Writer<'s, 'a> {
    schema: &'s Schema<'a>,
    dialect: Dialect,
    /// The definitions whose cycle needs an optional property.
    required_cycles: HashSet<LocationId>,
}

/// A partly written node.
#[derive(Default)]
struct OutputNode {
    keys: Map<String, Json>,
    /// The keywords that go in the description, each as `"key": value`.
    notes: Vec<String>,
}

impl<'a> Schema<'a> {
    /// Writes the schema in `dialect`. With `plain_keys`, root keys are replaced by their aliases.
    pub(crate) fn lower_to_dialect(&self, dialect: Dialect, plain_keys: bool) -> Lowered {
        let dialect = if dialect == Dialect::Strict && !self.can_be_strict() { Dialect::Plain } else { dialect };
        let mut writer = Writer { schema: self, dialect, required_cycles: HashSet::default() };
        let mut root = writer.write_keywords(&self.root, false);
        root.keys.entry("properties").or_insert_with(|| json!({}));
        if plain_keys && !self.aliases.is_empty() {
            self.apply_aliases(&mut root.keys);
        }
        if !self.root.descriptions.is_empty() {
            root.insert_keyword("description", self.root.descriptions.join("\n"));
        }
        if !self.definitions.is_empty() {
            if dialect == Dialect::Gemini {
                writer.required_cycles = self.find_cyclic_definitions(get_required_children);
            }
            let definitions = self
                .definitions
                .values()
                .map(|definition| (&definition.name, writer.write_node(&definition.node, false)));
            root.insert_keyword("$defs", Json::from_iter(definitions));
        }
        if dialect == Dialect::Flat {
            root.keys.retain(|key, value| {
                let is_accepted = ["type", "properties", "required"].contains(&&**key);
                if !is_accepted {
                    root.notes.push(format_note(key, value));
                }
                is_accepted
            });
        }
        let notes = format_notes("The JSON Schema of the arguments also has", &root.notes);
        Lowered { schema: root.keys.into(), strict: dialect == Dialect::Strict, root_notes: notes }
    }

    fn apply_aliases(&self, root: &mut Map<String, Json>) {
        let alias = |key: &str| self.aliases.get(key).cloned();
        let Json::Object(properties) = root["properties"].take() else { return };
        let renamed = properties.into_iter().map(|(key, mut property)| {
            let Some(alias) = alias(&key) else { return (key, property) };
            append_description(&mut property, &format!("Stands for {}.", Json::from(key)));
            (alias, property)
        });
        root["properties"] = renamed.collect();
        for name in root.get_mut("required").and_then(Json::as_array_mut).into_iter().flatten() {
            if let Some(alias) = name.as_str().and_then(alias) {
                *name = alias.into();
            }
        }
    }
}

impl<'a> Writer<'_, 'a> {
    /// Writes `node`. With `or_null` it also accepts null, which represents an omitted key.
    fn write_node(&self, node: &Node<'a>, or_null: bool) -> Json {
        let mut written = self.write_keywords(node, or_null);
        let notes = format_notes("Its JSON Schema also has", &written.notes);
        let mut lines = node.descriptions.clone();
        if matches!(node.union, Some(("oneOf", _))) {
            lines.push("Must match exactly one alternative.");
        }
        lines.extend(notes.as_deref());
        if !lines.is_empty() {
            written.insert_keyword("description", lines.join("\n"));
        }
        written.keys.into()
    }

    fn write_keywords(&self, node: &Node<'a>, or_null: bool) -> OutputNode {
        let mut out = OutputNode::default();
        let null = or_null.then(|| json!({"type": "null"}));
        if let Some(reference) = node.reference {
            let path = format!("#/$defs/{}", self.schema.definitions[&reference.target.location].name);
            match self.dialect {
                Dialect::Flat => out.add_note("$ref", &path.into()),
                // Strict mode allows no sibling of `$ref`.
                Dialect::Strict | Dialect::Closed if or_null || node.has_annotations() => {
                    out.insert_keyword("anyOf", Json::from_iter([json!({"$ref": path})].into_iter().chain(null)));
                }
                _ => out.insert_keyword("$ref", path),
            }
        } else if !node.any_of.is_empty() {
            out.insert_keyword(
                "anyOf",
                Json::from_iter(node.any_of.iter().map(|branch| self.write_node(branch, false)).chain(null)),
            );
        } else {
            self.write_shape(node, or_null, &mut out);
        }
        let is_shape = node.reference.is_none() && node.any_of.is_empty();
        for &keyword @ (key, value) in &node.keywords {
            let is_applicable = is_shape || is_annotation(key) && (node.reference.is_none() || key == "default");
            let closes_cycle = key == "minItems" && self.reaches_required_cycle(node);
            if is_applicable && !closes_cycle && accepts_keyword(self.dialect, keyword) && !out.keys.contains_key(key) {
                out.insert_keyword(key, value.clone());
            } else if key != "title" && out.keys.get(key) != Some(value) {
                out.add_note(key, value);
            }
        }
        for (key, value) in &node.notes {
            out.add_note(key, value);
        }
        out
    }

    fn write_shape(&self, node: &Node<'a>, or_null: bool, out: &mut OutputNode) {
        match if or_null { node.types | Types::NULL } else { node.types } {
            Types::ANY => {}
            Types::NONE => out.add_note("not", &json!({})),
            types if types.list_names().count() == 1 => out.insert_keyword("type", types.list_names().next()),
            types => out.insert_keyword("type", Json::from_iter(types.list_names())),
        }
        if let Some(choices) = node.choices {
            let null = (or_null && !choices.contains(&Json::Null)).then_some(Json::Null);
            let all = choices.iter().cloned().chain(null).collect();
            if accepts_enum(self.dialect, choices) {
                out.insert_keyword("enum", all)
            } else {
                out.add_note("enum", &all)
            }
        }
        if node.types.intersects(Types::OBJECT) {
            self.write_object(node, out);
        }
        let has_items = node.items.is_some() || !node.tuple.is_empty();
        if node.types.intersects(Types::ARRAY) && (has_items || node.types != Types::ANY) {
            self.write_array(node, out);
        }
    }

    fn write_object(&self, node: &Node<'a>, out: &mut OutputNode) {
        let is_strict = self.dialect == Dialect::Strict;
        let mut required = Vec::new();
        let mut relaxed = Vec::new();
        for (&name, property) in node.properties.iter().filter(|(_, property)| property.required || is_strict) {
            if self.reaches_required_cycle(&property.node) { relaxed.push(name) } else { required.push(name) }
        }
        if is_strict || !node.properties.is_empty() {
            let mut properties = Map::new();
            for (&name, property) in &node.properties {
                properties.insert(name.to_owned(), self.write_node(&property.node, is_strict && !property.required));
            }
            out.insert_keyword("properties", properties);
        }
        if is_strict || !required.is_empty() {
            out.insert_keyword("required", required);
        }
        if !relaxed.is_empty() {
            out.add_note("required", &relaxed.into());
        }
        match &node.additional_properties {
            AdditionalProperties::Unspecified if !is_strict && self.dialect != Dialect::Closed => {}
            AdditionalProperties::Unspecified | AdditionalProperties::Forbidden => {
                out.insert_keyword("additionalProperties", false)
            }
            AdditionalProperties::Allowed(any) if **any == Node::default() => {
                out.insert_keyword("additionalProperties", true)
            }
            AdditionalProperties::Allowed(others) => {
                out.insert_keyword("additionalProperties", self.write_node(others, false))
            }
        }
    }

    fn write_array(&self, node: &Node<'a>, out: &mut OutputNode) {
        if !node.tuple.is_empty() {
            out.insert_keyword(
                "prefixItems",
                Json::from_iter(node.tuple.iter().map(|item| self.write_node(item, false))),
            );
        }
        let items = node.items.as_deref().filter(|items| items.types != Types::NONE);
        out.insert_keyword("items", items.map_or_else(|| json!({}), |items| self.write_node(items, false)));
        if items.is_none() && node.items.is_some() {
            out.insert_keyword("maxItems", node.tuple.len());
        }
    }

    fn reaches_required_cycle(&self, node: &Node) -> bool {
        !self.required_cycles.is_empty() && node.reaches_any(&self.required_cycles, get_required_children)
    }
}

impl OutputNode {
    fn insert_keyword(&mut self, key: &str, value: impl Into<Json>) {
        self.keys.insert(key.to_owned(), value.into());
    }

    fn add_note(&mut self, key: &str, value: &Json) {
        self.notes.push(format_note(key, value));
    }
}

/// Returns the children that every value of `node` contains. Gemini rejects a cycle through them.
fn get_required_children<'n, 'a>(node: &'n Node<'a>) -> Vec<&'n Node<'a>> {
    if node.any_of.iter().any(|branch| branch.types == Types::NULL) {
        return Vec::new();
    }
    let required = node.properties.values().filter(|property| property.required).map(|property| &property.node);
    let mut children: Vec<_> = required.collect();
    if node.get_keyword("minItems").is_some_and(|min_count| min_count != 0) {
        children.extend(&node.tuple);
        children.extend(node.items.as_deref());
    }
    children.extend(&node.any_of);
    children
}

fn format_note(key: &str, value: &Json) -> String {
    format!("{}:{value}", Json::from(key))
}

fn format_notes(lead: &str, notes: &[String]) -> Option<String> {
    (!notes.is_empty()).then(|| format!("{lead} {{{}}}", notes.join(",")))
}

/// Adds a line to a schema's description.
pub(crate) fn append_description(schema: &mut Json, line: &str) {
    schema["description"] = match schema["description"].as_str() {
        Some(text) => format!("{text}\n{line}").into(),
        None => line.into(),
    };
}
