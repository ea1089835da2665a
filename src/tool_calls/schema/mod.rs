//! A normal form of JSON Schema, from which each provider's dialect is written and against which replies are validated.
//! It accepts every value that the original accepts. Constraints that it cannot express become notes in descriptions.

mod combine;
mod keyword;
mod node;
mod read;
mod reference;
mod restore;
mod strict;
mod validate;
mod value_type;
mod write;

use foldhash::{HashMap, HashSet};
use indexmap::IndexMap;
use serde_json::Value as Json;

use crate::Result;
use crate::render::make_legal_name;
use node::Node;
use read::Reader;
use reference::LocationId;
pub(crate) use restore::Mismatch;
pub(crate) use value_type::{Field, Primitive, SchemaType, ValueType};
pub(crate) use write::{Lowered, append_description};

/// A tool's parameters: an object with no alternatives at its root.
pub(crate) struct Schema<'a> {
    original: &'a Json,
    root: Node<'a>,
    /// Reference targets, by their location in `original`.
    definitions: IndexMap<LocationId, Definition<'a>>,
    /// Replacements for root keys that some providers reject.
    aliases: HashMap<&'a str, String>,
}

struct Definition<'a> {
    name: String,
    node: Node<'a>,
}

impl<'a> Schema<'a> {
    /// Normalizes `original`. With `inline`, non-recursive references are replaced by their targets.
    pub fn from_json(original: &'a Json, inline: bool) -> Result<Self> {
        let mut reader = Reader::new(original, inline);
        let root = reader.read_root();
        let aliases = make_aliases(&root);
        let mut schema = Self { original, root, definitions: IndexMap::new(), aliases };
        let mut pending = Vec::new();
        let mut names = HashSet::default();
        let mut next = 0;
        reader.collect_references(&schema.root, &mut pending);
        while let Some(&reference) = pending.get(next) {
            reader.check_growth()?;
            next += 1;
            if !schema.definitions.contains_key(&reference.target.location) {
                let node = reader.read_target(reference.target);
                reader.collect_references(&node, &mut pending);
                let mut name = reference.make_name();
                while !names.insert(name.clone()) {
                    name = format!("{name}_{next}");
                }
                schema.definitions.insert(reference.target.location, Definition { name, node });
            }
        }
        reader.check_growth()?;
        schema.remove_empty_cycles();
        Ok(schema)
    }

    /// Whether a call may have the argument `key`.
    pub fn accepts_key(&self, key: &str) -> bool {
        self.root.properties.contains_key(key) || self.root.is_open() && !self.has_no_parameters()
    }

    pub fn declares_key(&self, key: &str) -> bool {
        self.root.properties.contains_key(key)
    }

    pub fn has_required_keys(&self) -> bool {
        self.root.properties.values().any(|property| property.required)
    }

    /// Returns the alias of `key`, or `key` if it has none.
    pub fn get_wire_key<'s>(&'s self, key: &'s str) -> &'s str {
        self.aliases.get(key).map_or(key, String::as_str)
    }

    /// Whether the schema has an empty `properties`, which declares a tool without arguments.
    fn has_no_parameters(&self) -> bool {
        self.root.is_bare() && self.original["properties"].is_object()
    }

    /// Removes references by which a definition is its own alternative, on which validators do not terminate.
    fn remove_empty_cycles(&mut self) {
        let looping = self.find_cyclic_definitions(|node| node.any_of.iter().collect());
        for definition in self.definitions.values_mut() {
            convert_references_to_notes(&mut definition.node, &looping);
        }
    }

    /// Returns the definitions that start a cycle, or a very long chain, through references and `step`.
    fn find_cyclic_definitions(&self, step: GetChildren) -> HashSet<LocationId> {
        const MAX_CHAIN_LENGTH: usize = 32;
        let mut looping: HashSet<_> = self.definitions.keys().copied().collect();
        for _ in 0..MAX_CHAIN_LENGTH {
            let before = looping.clone();
            looping.retain(|location| self.definitions[location].node.reaches_any(&before, step));
            if looping.len() == before.len() {
                break;
            }
        }
        looping
    }

    /// Returns the shapes of `nodes`, with references resolved and alternatives expanded.
    fn resolve_shapes<'s>(&'s self, nodes: impl IntoIterator<Item = &'s Node<'a>>) -> Vec<&'s Node<'a>> {
        let mut pending = Vec::from_iter(nodes);
        let mut shapes = Vec::new();
        let mut visited = HashSet::default();
        while let Some(node) = pending.pop() {
            match node.reference {
                Some(reference) => {
                    if visited.insert(reference.target.location) {
                        pending.push(&self.definitions[&reference.target.location].node);
                    }
                }
                None if node.any_of.is_empty() => shapes.push(node),
                None => pending.extend(node.any_of.iter().rev()),
            }
        }
        shapes
    }
}

/// Selects the children that a traversal visits.
type GetChildren = for<'n, 'a> fn(&'n Node<'a>) -> Vec<&'n Node<'a>>;

/// Converts each reference to one of `targets`, in `node` and in its alternatives, to a note.
fn convert_references_to_notes(node: &mut Node, targets: &HashSet<LocationId>) {
    if let Some(reference) = node.reference
        && targets.contains(&reference.target.location)
    {
        node.reference = None;
        node.notes.push(reference.to_keyword());
    }
    for branch in &mut node.any_of {
        convert_references_to_notes(branch, targets);
    }
}

fn make_aliases<'a>(root: &Node<'a>) -> HashMap<&'a str, String> {
    let is_plain = |key: &str| {
        (1..=64).contains(&key.len()) && key.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_.-".contains(&byte))
    };
    let mut aliases = HashMap::default();
    for &key in root.properties.keys().filter(|key| !is_plain(key)) {
        let mut alias = make_legal_name(key);
        while root.properties.contains_key(alias.as_str()) {
            alias = make_legal_name(&format!("{alias}?"));
        }
        aliases.insert(key, alias);
    }
    aliases
}
