//! The normal form of a schema.

use std::ops::{BitAnd, BitOr};

use foldhash::HashSet;
use foldhash::fast::RandomState;
use indexmap::IndexMap;
use serde_json::Value as Json;

use super::GetChildren;
use super::reference::{LocationId, Reference};

/// A keyword of the original schema, and its value there.
pub(super) type Keyword<'a> = (&'a str, &'a Json);

/// A reference, a union or a shape. The default accepts any value.
#[derive(Default, PartialEq)]
pub(super) struct Node<'a> {
    pub reference: Option<Reference<'a>>,
    pub any_of: Vec<Node<'a>>,
    /// The original keyword of `any_of`.
    pub union: Option<Keyword<'a>>,

    pub types: Types,
    pub choices: Option<&'a [Json]>,
    pub properties: IndexMap<&'a str, Property<'a>, RandomState>,
    pub additional_properties: AdditionalProperties<'a>,
    /// The required keys of merged alternatives. An object must have one set of each list.
    pub key_sets: Vec<Vec<Vec<&'a str>>>,
    pub tuple: Vec<Node<'a>>,
    /// The items that follow `tuple`.
    pub items: Option<Box<Node<'a>>>,

    pub descriptions: Vec<&'a str>,
    /// Valid keywords without subschemas, which a dialect may copy.
    pub keywords: Vec<Keyword<'a>>,
    /// Keywords that can only be stated in the description.
    pub notes: Vec<Keyword<'a>>,
}

#[derive(Default, PartialEq)]
pub(super) struct Property<'a> {
    pub node: Node<'a>,
    pub required: bool,
    /// Only some alternative or condition declares it, so `node` must not narrow another declaration.
    pub is_conditional: bool,
}

/// The constraint on keys that `properties` does not list.
#[derive(Default, PartialEq)]
pub(super) enum AdditionalProperties<'a> {
    #[default]
    Unspecified,
    Forbidden,
    Allowed(Box<Node<'a>>),
}

/// A set of JSON types.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Types(u8);

impl<'a> Node<'a> {
    pub fn from_types(types: Types) -> Self {
        Self { types, ..Self::default() }
    }

    pub fn from_alternatives(mut nodes: Vec<Self>) -> Self {
        if nodes.len() == 1 { nodes.remove(0) } else { Self { any_of: nodes, ..Self::default() } }
    }

    /// Whether the node constrains the content of a value.
    pub fn has_shape(&self) -> bool {
        self.choices.is_some()
            || !self.properties.is_empty()
            || self.additional_properties != AdditionalProperties::Unspecified
            || !self.tuple.is_empty()
            || self.items.is_some()
    }

    pub fn has_annotations(&self) -> bool {
        !(self.descriptions.is_empty() && self.keywords.is_empty() && self.notes.is_empty())
    }

    /// Whether the node has only types and annotations.
    pub fn is_bare(&self) -> bool {
        !self.has_shape() && self.reference.is_none() && self.any_of.is_empty()
    }

    /// Whether unlisted keys are expected. A non-empty `properties` is complete unless more keys are allowed
    /// explicitly.
    pub fn is_open(&self) -> bool {
        match self.additional_properties {
            AdditionalProperties::Unspecified => self.properties.is_empty(),
            AdditionalProperties::Forbidden => false,
            AdditionalProperties::Allowed(_) => true,
        }
    }

    pub fn list_required_keys(&self) -> Vec<&'a str> {
        self.properties.iter().filter(|(_, property)| property.required).map(|(key, _)| *key).collect()
    }

    /// Returns the schema of the item at `index` of an array.
    pub fn get_item(&self, index: usize) -> Option<&Self> {
        self.tuple.get(index).or(self.items.as_deref())
    }

    pub fn list_children(&self) -> impl Iterator<Item = &Self> {
        let others =
            if let AdditionalProperties::Allowed(node) = &self.additional_properties { Some(&**node) } else { None };
        let properties = self.properties.values().map(|property| &property.node);
        properties.chain(others).chain(&self.tuple).chain(self.items.as_deref()).chain(&self.any_of)
    }

    /// Whether a traversal by `step` reaches a reference to one of `targets`.
    pub fn reaches_any(&self, targets: &HashSet<LocationId>, step: GetChildren) -> bool {
        self.reference.is_some_and(|reference| targets.contains(&reference.target.location))
            || step(self).iter().any(|next| next.reaches_any(targets, step))
    }

    pub fn get_keyword(&self, name: &str) -> Option<&'a Json> {
        self.keywords.iter().find(|(key, _)| *key == name).map(|(_, value)| *value)
    }
}

impl Types {
    pub const NONE: Self = Self(0);
    pub const STRING: Self = Self(1);
    pub const INTEGER: Self = Self(2);
    pub const FRACTION: Self = Self(4);
    pub const NUMBER: Self = Self(2 | 4);
    pub const BOOLEAN: Self = Self(8);
    pub const OBJECT: Self = Self(16);
    pub const ARRAY: Self = Self(32);
    pub const NULL: Self = Self(64);
    pub const ANY: Self = Self(127);

    /// Parses a type name. Schema generators also emit the names of programming languages.
    pub fn from_name(name: &str) -> Option<Self> {
        Some(match name {
            "string" | "str" | "text" => Self::STRING,
            "integer" | "int" | "long" => Self::INTEGER,
            "number" | "float" | "double" => Self::NUMBER,
            "boolean" | "bool" => Self::BOOLEAN,
            "object" | "dict" | "map" => Self::OBJECT,
            "array" | "list" => Self::ARRAY,
            "null" => Self::NULL,
            "any" => Self::ANY,
            _ if name.contains(|c: char| c.is_ascii_uppercase()) => return Self::from_name(&name.to_ascii_lowercase()),
            _ => return None,
        })
    }

    pub fn from_value(value: &Json) -> Self {
        match value {
            Json::String(_) => Self::STRING,
            Json::Number(number) if number.as_f64().is_some_and(|number| number.fract() == 0.0) => Self::INTEGER,
            Json::Number(_) => Self::FRACTION,
            Json::Bool(_) => Self::BOOLEAN,
            Json::Object(_) => Self::OBJECT,
            Json::Array(_) => Self::ARRAY,
            Json::Null => Self::NULL,
        }
    }

    pub fn from_union(all: impl IntoIterator<Item = Self>) -> Self {
        all.into_iter().fold(Self::NONE, BitOr::bitor)
    }

    pub fn intersects(self, other: Self) -> bool {
        self & other != Self::NONE
    }

    pub fn list_names(self) -> impl Iterator<Item = &'static str> {
        let all = [
            (Self::STRING, "string"),
            (Self::NUMBER, if self.intersects(Self::FRACTION) { "number" } else { "integer" }),
            (Self::BOOLEAN, "boolean"),
            (Self::OBJECT, "object"),
            (Self::ARRAY, "array"),
            (Self::NULL, "null"),
        ];
        all.into_iter().filter(move |(types, _)| self.intersects(*types)).map(|(_, name)| name)
    }
}

impl Default for Types {
    fn default() -> Self {
        Self::ANY
    }
}

impl BitAnd for Types {
    type Output = Self;

    fn bitand(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }
}

impl BitOr for Types {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}
