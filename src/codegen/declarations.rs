//! Named types. Python has no anonymous records, so each record gets a declaration with a unique name.

use indexmap::IndexSet;

use crate::tool_calls::schema::{Field, SchemaType, ValueType};

/// The names that a generated module declares or imports besides its declarations.
const RESERVED_NAMES: &str = "Any Literal Mapping Never NotRequired Pack Prompts ReadonlyArray Record Sequence \
    TypeAlias TypedDict Union Unpack Array Readonly None True False";

/// In its types, a [`ValueType::Reference`] is an index into `names`, and only the root of a `body` can be a record.
#[derive(Default)]
pub(super) struct Declarations {
    names: IndexSet<String>,
    /// Each comes after those that it refers to, unless the reference is recursive.
    pub items: Vec<Declaration>,
    /// Applies to the declarations that are added next.
    pub is_input: bool,
}

pub(super) struct Declaration {
    pub name_index: usize,
    pub description: String,
    /// The record whose fields it also has.
    pub base: Option<usize>,
    pub body: ValueType,
    /// Whether the host passes the value, so that read-only collections are accepted.
    pub is_input: bool,
}

impl Declarations {
    pub fn get_name(&self, index: usize) -> &str {
        &self.names[index]
    }

    /// Declares `value_type` under a name derived from `label`, and returns the index of that name.
    pub fn declare_type(&mut self, label: &str, description: &str, value_type: ValueType) -> usize {
        let name_index = self.reserve_name(label);
        self.define_type(name_index, description, value_type, &[]);
        name_index
    }

    /// Declares the union of `schemas`, and the targets of their references.
    pub fn declare_schemas(&mut self, label: &str, description: &str, schemas: Vec<SchemaType>) -> usize {
        let name_index = self.reserve_name(label);
        let mut alternatives = Vec::new();
        for SchemaType { mut root, definitions } in schemas {
            let indices =
                Vec::from_iter(definitions.iter().map(|(name, _)| self.reserve_name(&format!("{label} {name}"))));
            for (&index, (_, value_type)) in indices.iter().zip(definitions) {
                self.define_type(index, "", value_type, &indices);
            }
            resolve_references(&mut root, &indices);
            alternatives.push(root);
        }
        self.define_type(name_index, description, ValueType::from_alternatives(alternatives), &[]);
        name_index
    }

    /// `indices` maps the references in `body` to names; it is empty if they are names already.
    fn define_type(&mut self, name_index: usize, description: &str, mut body: ValueType, indices: &[usize]) {
        resolve_references(&mut body, indices);
        self.extract_records(&self.names[name_index].clone(), &mut body);
        let description = description.trim().to_owned();
        self.items.push(Declaration { name_index, description, base: None, body, is_input: self.is_input });
    }

    /// Replaces each record below the root of `value_type` with a reference to a new declaration.
    fn extract_records(&mut self, label: &str, value_type: &mut ValueType) {
        for (suffix, child) in list_children(value_type) {
            let label = format!("{label} {suffix}");
            match child {
                ValueType::Record(_) => *child = ValueType::Reference(self.declare_type(&label, "", child.clone())),
                _ => self.extract_records(&label, child),
            }
        }
    }

    fn reserve_name(&mut self, label: &str) -> usize {
        let words = label.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
        let mut stem = String::from_iter(words.map(|word| word[..1].to_ascii_uppercase() + &word[1..]));
        if !stem.starts_with(|c: char| c.is_ascii_alphabetic()) {
            stem.insert_str(0, "Type");
        }
        let mut candidates = std::iter::once(stem.clone()).chain((2..).map(|number| format!("{stem}{number}")));
        let is_free =
            |name: &String| !self.names.contains(name) && RESERVED_NAMES.split(' ').all(|reserved| reserved != name);
        self.names.insert_full(candidates.find(is_free).expect("the candidates are unbounded")).0
    }
}

fn resolve_references(value_type: &mut ValueType, indices: &[usize]) {
    match value_type {
        ValueType::Reference(index) => *index = indices.get(*index).copied().unwrap_or(*index),
        _ => {
            for (_, child) in list_children(value_type) {
                resolve_references(child, indices);
            }
        }
    }
}

/// Lists the types directly inside `value_type`, each with the suffix of its name.
fn list_children(value_type: &mut ValueType) -> Vec<(&str, &mut ValueType)> {
    match value_type {
        ValueType::List(item) => vec![("item", item)],
        ValueType::Map(value) => vec![("value", value)],
        ValueType::Union(members) => members.iter_mut().map(|member| ("", member)).collect(),
        ValueType::Record(fields) => {
            fields.iter_mut().map(|Field { name, value_type, .. }| (&**name, value_type)).collect()
        }
        _ => Vec::new(),
    }
}
