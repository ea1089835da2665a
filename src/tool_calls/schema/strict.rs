//! Whether OpenAI's strict mode can express every valid call of a tool.

use foldhash::HashSet;
use serde_json::Value as Json;

use super::Schema;
use super::node::{Node, Types};

const MAX_DEPTH: usize = 10;
const MAX_PROPERTIES: usize = 5000;
const MAX_CHOICES: usize = 1000;
const MAX_CHARACTERS: usize = 120_000;
/// An enum with this many choices is limited to [`MAX_LONG_ENUM_CHARACTERS`].
const LONG_ENUM_CHOICES: usize = 250;
const MAX_LONG_ENUM_CHARACTERS: usize = 15_000;

#[derive(Default)]
struct StrictLimits<'s, 'a> {
    properties: Vec<(&'a str, &'s Node<'a>)>,
    optional: HashSet<&'a str>,
    choices: usize,
    characters: usize,
}

impl Schema<'_> {
    /// Whether Anthropic's structured output can express the schema: strict mode's subset, without recursion.
    pub(crate) fn can_be_closed(&self) -> bool {
        let mut limits = StrictLimits::default();
        let mut nodes = [&self.root].into_iter().chain(self.definitions.values().map(|definition| &definition.node));
        nodes.all(|node| limits.accepts_node(node, 0))
            && self.find_cyclic_definitions(|node| node.list_children().collect()).is_empty()
    }

    pub(super) fn can_be_strict(&self) -> bool {
        let characters = self.definitions.values().map(|definition| definition.name.len()).sum();
        let mut limits = StrictLimits { characters, ..StrictLimits::default() };
        (self.has_no_parameters() || limits.accepts_node(&self.root, 0))
            && self.definitions.values().all(|definition| limits.accepts_node(&definition.node, 1))
            && limits.properties.len() <= MAX_PROPERTIES
            && limits.choices <= MAX_CHOICES
            && limits.characters <= MAX_CHARACTERS
            // Null represents an omitted key, so it cannot also be that key's value.
            && self.resolve_shapes(limits.list_optional_nodes()).iter().all(|shape| !shape.types.intersects(Types::NULL))
    }
}

impl<'s, 'a> StrictLimits<'s, 'a> {
    fn accepts_node(&mut self, node: &'s Node<'a>, depth: usize) -> bool {
        if node.reference.is_some() || !node.any_of.is_empty() {
            return node.any_of.iter().all(|branch| self.accepts_node(branch, depth));
        }
        for (name, property) in &node.properties {
            self.properties.push((name, &property.node));
            if !property.required {
                self.optional.insert(name);
            }
            self.characters += name.len();
        }
        let is_object = node.types.intersects(Types::OBJECT);
        let is_array = node.types.intersects(Types::ARRAY);
        ![Types::ANY, Types::NONE].contains(&node.types)
            && (depth < MAX_DEPTH || !is_object && !is_array)
            && (!is_object || !node.is_open() && node.properties.keys().all(|name| is_literal(name)))
            && (!is_array || node.tuple.is_empty() && node.items.is_some())
            && node.choices.is_none_or(|choices| self.accepts_choices(choices))
            && node.list_children().all(|child| self.accepts_node(child, depth + 1))
    }

    /// The schemas of the keys that are optional in some object.
    fn list_optional_nodes(&self) -> impl Iterator<Item = &'s Node<'a>> {
        self.properties.iter().filter(|(name, _)| self.optional.contains(name)).map(|(_, node)| *node)
    }

    /// Counts one extra choice, for the null of an optional key.
    fn accepts_choices(&mut self, choices: &[Json]) -> bool {
        let length = |choice: &Json| choice.as_str().map_or_else(|| choice.to_string().len() + 2, str::len);
        let characters = choices.iter().map(length).sum::<usize>() + "null".len();
        self.choices += choices.len() + 1;
        self.characters += characters;
        (choices.len() < LONG_ENUM_CHOICES || characters <= MAX_LONG_ENUM_CHARACTERS)
            && choices
                .iter()
                .all(|choice| !choice.is_object() && !choice.is_array() && choice.as_str().is_none_or(is_literal))
    }
}

/// Strict mode rejects a key or a choice that needs JSON escapes.
fn is_literal(text: &str) -> bool {
    !text.contains(|c: char| c == '"' || c == '\\' || c.is_control())
}
