//! Normalizes drafts 3 to 2020-12, OpenAPI's dialect and common mistakes.

use std::cell::OnceCell;
use std::slice;

use serde_json::{Map, Value as Json};

use super::keyword::{is_metadata_keyword, is_simple_keyword};
use super::node::{AdditionalProperties, Keyword, Node, Property, Types};
use super::reference::{Document, LocationId, Reference, Target, visit_values};
use crate::{Error, Result};

/// Inlining stops at this depth, at this size of copies, or at this multiple of the schema's size.
const MAX_INLINE_DEPTH: usize = 40;
const MAX_INLINE_SIZE: usize = 1 << 20;
const MAX_INLINE_GROWTH: usize = 6;
const MAX_GROWTH: usize = 20;

pub(super) struct Reader<'a> {
    document: Document<'a>,
    inline: bool,
    /// The stack of targets that are being read.
    ancestors: Vec<LocationId>,
    pub depth: usize,
    size: OnceCell<usize>,
    copied: usize,
}

impl<'a> Reader<'a> {
    pub fn new(root: &'a Json, inline: bool) -> Self {
        Self {
            document: Document::new(root),
            inline,
            ancestors: Vec::new(),
            depth: 0,
            size: OnceCell::new(),
            copied: 0,
        }
    }

    /// Reads the document as the schema of any value.
    pub fn read_document(&mut self) -> Node<'a> {
        self.read_target(self.document.root)
    }

    /// Reads the document as a tool's parameters, which are one object.
    pub fn read_root(&mut self) -> Node<'a> {
        let Target { location, schema } = self.document.root;
        self.ancestors.push(location);
        let root = self.read_node(schema);
        let mut root = self.flatten_union(root);
        self.ancestors.pop();
        if !root.types.intersects(Types::OBJECT) {
            root.notes.extend(schema.get("type").map(|types| ("type", types)));
        }
        if root.choices.take().is_some() {
            for key in ["enum", "const"] {
                if let Some(value) = schema.get(key) {
                    root.notes.push((key, value));
                }
            }
        }
        Node { types: Types::OBJECT, tuple: Vec::new(), items: None, ..root }
    }

    pub fn read_target(&mut self, target: Target<'a>) -> Node<'a> {
        self.count_copy(target.schema);
        self.ancestors.push(target.location);
        let node = self.read_node(target.schema);
        self.ancestors.pop();
        node
    }

    /// Replaces a reference by its target, unless it is recursive or a limit is reached.
    pub fn inline_reference(&mut self, mut node: Node<'a>) -> Node<'a> {
        let may_inline = |reference: &mut Reference| {
            self.depth < MAX_INLINE_DEPTH
                && self.copied < MAX_INLINE_SIZE
                && !self.has_grown(MAX_INLINE_GROWTH)
                && !self.ancestors.contains(&reference.target.location)
        };
        let Some(reference) = node.reference.take_if(may_inline) else { return node };
        self.depth += 1;
        let target = self.read_target(reference.target);
        let target = self.inline_reference(target);
        let node = self.intersect_schemas(node, target);
        self.depth -= 1;
        node
    }

    /// Adds the references in `node` to `found`, with those that its notes mention.
    pub fn collect_references(&self, node: &Node<'a>, found: &mut Vec<Reference<'a>>) {
        found.extend(node.reference);
        for &(key, value) in &node.notes {
            if key == "$ref" {
                found.extend(self.document.resolve_reference(value));
            }
            visit_values(value, &mut |inner| {
                found.extend(inner.get("$ref").and_then(|text| self.document.resolve_reference(text)))
            });
        }
        for child in node.list_children() {
            self.collect_references(child, found);
        }
    }

    pub fn count_copy(&mut self, value: &Json) {
        self.copied += estimate_size(value);
    }

    pub fn check_growth(&self) -> Result<()> {
        if self.has_grown(MAX_GROWTH) {
            return Err(Error::from_limit(format!("its schema expands past the limit of {MAX_GROWTH} times its size")));
        }
        Ok(())
    }

    fn has_grown(&self, times: usize) -> bool {
        const MIN_LIMITED_SIZE: usize = 4096;
        self.copied > MIN_LIMITED_SIZE
            && self.copied > times * self.size.get_or_init(|| estimate_size(self.document.root.schema))
    }

    fn read_node(&mut self, schema: &'a Json) -> Node<'a> {
        let keys = match schema {
            Json::Object(keys) => keys,
            Json::Bool(false) => return Node::from_types(Types::NONE),
            Json::String(name) if let Some(types) = Types::from_name(name) => return Node::from_types(types),
            Json::Bool(true) | Json::Null => return Node::default(),
            other => return Node { notes: vec![("schema", other)], ..Node::default() },
        };
        self.depth += 1;
        let mut node = Node::default();
        let mut parts = Vec::new();
        let mut required: &[Json] = &[];
        for (key, value) in keys {
            match (key.as_str(), value) {
                ("required", Json::Array(names)) => required = names,
                keyword => self.read_keyword(keyword, keys, &mut node, &mut parts),
            }
        }
        for name in required.iter().filter_map(Json::as_str) {
            node.properties.entry(name).or_default().required = true;
        }
        if let Some(choices) = node.choices {
            let chosen = Types::from_union(choices.iter().map(Types::from_value));
            node.types = if node.types.intersects(chosen) { node.types & chosen } else { chosen };
        }
        for part in parts {
            node = self.intersect_schemas(node, part);
        }
        if self.inline {
            node = self.inline_reference(node);
        }
        if keys.get("nullable") == Some(&Json::Bool(true)) {
            node = make_nullable(node);
        }
        self.depth -= 1;
        node
    }

    /// Sets the keyword on `node`, or adds to `parts` a node that a value must also match.
    fn read_keyword(
        &mut self,
        keyword @ (key, value): Keyword<'a>,
        siblings: &'a Map<String, Json>,
        node: &mut Node<'a>,
        parts: &mut Vec<Node<'a>>,
    ) {
        let is_on = |key: &str| siblings.get(key) == Some(&Json::Bool(true));
        match keyword {
            ("type", _) if let Some(types) = read_types(value) => node.types = types,
            ("description", Json::String(text)) => {
                if !text.trim().is_empty() {
                    node.descriptions.push(text);
                }
            }
            ("const", _) => node.choices = Some(slice::from_ref(value)),
            ("enum", Json::Array(choices)) if !choices.is_empty() => node.choices = node.choices.or(Some(choices)),
            ("properties", Json::Object(properties)) => {
                for (name, schema) in properties {
                    let required = schema["required"] == true;
                    node.properties
                        .insert(name, Property { node: self.read_node(schema), required, is_conditional: false });
                }
            }
            ("patternProperties", Json::Object(_)) => {
                node.additional_properties = AdditionalProperties::Allowed(Box::default());
                node.notes.push(keyword);
            }
            ("additionalProperties", _) if siblings.get("patternProperties").is_some_and(Json::is_object) => {
                node.notes.push(keyword);
            }
            ("additionalProperties", Json::Bool(false)) => node.additional_properties = AdditionalProperties::Forbidden,
            ("additionalProperties", Json::Bool(_) | Json::Object(_)) => {
                node.additional_properties = AdditionalProperties::Allowed(self.read_node(value).into());
            }
            ("unevaluatedProperties", Json::Bool(true) | Json::Object(_)) => parts.push(make_opaque_node(keyword)),
            ("prefixItems" | "items", Json::Array(schemas)) => node.tuple = self.read_all(schemas),
            ("additionalItems", _) if !siblings.get("items").is_some_and(Json::is_array) => {}
            ("items" | "additionalItems", _) => node.items = Some(self.read_node(value).into()),
            ("allOf", Json::Array(schemas)) => parts.extend(self.read_all(schemas)),
            ("anyOf" | "oneOf", Json::Array(schemas)) if schemas.len() == 1 => parts.push(self.read_node(&schemas[0])),
            ("anyOf" | "oneOf", Json::Array(schemas)) if !schemas.is_empty() => {
                parts.push(Node { union: Some(keyword), any_of: self.read_all(schemas), ..Node::default() });
            }
            ("$ref" | "$dynamicRef" | "$recursiveRef", _) => match self.document.resolve_reference(value) {
                None => parts.push(make_opaque_node(keyword)),
                reference => parts.push(Node { reference, ..Node::default() }),
            },
            ("if" | "then" | "else" | "dependencies" | "dependentSchemas" | "dependentRequired", _) => {
                parts.push(self.read_condition(keyword));
            }
            ("minimum", Json::Number(_)) if is_on("exclusiveMinimum") => {
                node.keywords.push(("exclusiveMinimum", value))
            }
            ("maximum", Json::Number(_)) if is_on("exclusiveMaximum") => {
                node.keywords.push(("exclusiveMaximum", value))
            }
            ("exclusiveMinimum" | "exclusiveMaximum" | "nullable" | "required", Json::Bool(_)) => {}
            _ if is_simple_keyword(keyword) => node.keywords.push(keyword),
            _ if is_metadata_keyword(key) || value.is_null() => {}
            _ => node.notes.push(keyword),
        }
    }

    fn read_all(&mut self, schemas: &'a [Json]) -> Vec<Node<'a>> {
        schemas.iter().map(|schema| self.read_node(schema)).collect()
    }

    /// Converts a condition to a note. Keys that only the condition names accept any value.
    fn read_condition(&mut self, keyword @ (key, value): Keyword<'a>) -> Node<'a> {
        self.count_copy(value);
        let mut names = Vec::new();
        let mut others = AdditionalProperties::Unspecified;
        let outcomes = match value {
            Json::Object(by_key) if key.starts_with("dep") => {
                names.extend(by_key.keys().map(String::as_str));
                by_key.values().collect()
            }
            _ => vec![value],
        };
        for outcome in outcomes {
            names.extend(outcome.as_array().into_iter().flatten().filter_map(Json::as_str));
            let outcome = self.read_node(outcome);
            let outcome = self.flatten_union(outcome);
            names.extend(outcome.properties.keys());
            if let AdditionalProperties::Allowed(_) = outcome.additional_properties {
                others = AdditionalProperties::Allowed(Box::default());
            }
        }
        let properties = names.into_iter().map(|name| (name, Property { is_conditional: true, ..Property::default() }));
        Node {
            properties: properties.collect(),
            additional_properties: others,
            notes: vec![keyword],
            ..Node::default()
        }
    }
}

/// Returns the node for a constraint that cannot be analyzed, and so may allow any key.
pub(super) fn make_opaque_node(keyword: Keyword) -> Node {
    Node {
        additional_properties: AdditionalProperties::Allowed(Box::default()),
        notes: vec![keyword],
        ..Node::default()
    }
}

fn make_nullable(mut node: Node) -> Node {
    if node.reference.is_none() && node.any_of.is_empty() && node.choices.is_none() {
        return Node { types: node.types | Types::NULL, ..node };
    }
    let descriptions = std::mem::take(&mut node.descriptions);
    let union = node.union;
    Node { descriptions, union, ..Node::from_alternatives(vec![node, Node::from_types(Types::NULL)]) }
}

fn read_types(value: &Json) -> Option<Types> {
    let Some(names) = value.as_array().filter(|names| !names.is_empty()) else {
        return Types::from_name(value.as_str()?);
    };
    let mut types = Types::NONE;
    for name in names {
        types = types | if name.is_null() { Types::NULL } else { Types::from_name(name.as_str()?)? };
    }
    Some(types)
}

/// Estimates the length of `value` as JSON text.
fn estimate_size(value: &Json) -> usize {
    let mut size = 0;
    visit_values(value, &mut |inner| {
        size += 8 + inner.as_str().map_or(0, str::len);
        size += inner.as_object().map_or(0, |map| map.keys().map(String::len).sum());
    });
    size
}
