//! Converts a JSON Schema to the static type of the values that it accepts.

use indexmap::IndexMap;
use serde_json::Value as Json;

use super::node::{AdditionalProperties, Node, Types};
use super::read::Reader;
use super::reference::{LocationId, Reference};
use crate::Result;

#[derive(Debug, Clone, PartialEq)]
pub(crate) enum ValueType {
    Any,
    Primitive(Primitive),
    /// A string, a number or a boolean.
    Literal(Json),
    List(Box<ValueType>),
    /// An object with arbitrary keys.
    Map(Box<ValueType>),
    Record(Vec<Field>),
    /// It has no duplicates and no nested unions. An empty one has no values.
    Union(Vec<ValueType>),
    /// An index into [`SchemaType::definitions`].
    Reference(usize),
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Primitive {
    String,
    Integer,
    Number,
    Boolean,
    Null,
}

#[derive(Debug, Clone)]
pub(crate) struct Field {
    pub name: String,
    pub value_type: ValueType,
    pub is_required: bool,
    pub description: String,
}

#[derive(PartialEq)]
pub(crate) struct SchemaType {
    pub root: ValueType,
    /// The name and the type of each reference target.
    pub definitions: Vec<(String, ValueType)>,
}

/// A description does not make a different type.
impl PartialEq for Field {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name && self.value_type == other.value_type && self.is_required == other.is_required
    }
}

impl ValueType {
    pub fn from_alternatives(alternatives: impl IntoIterator<Item = Self>) -> Self {
        let mut members = Vec::new();
        for alternative in alternatives {
            for member in if let Self::Union(inner) = alternative { inner } else { vec![alternative] } {
                if !members.contains(&member) {
                    members.push(member);
                }
            }
        }
        match members.len() {
            _ if members.contains(&Self::Any) => Self::Any,
            1 => members.remove(0),
            _ => Self::Union(members),
        }
    }

    pub fn from_choices(choices: &[Json]) -> Self {
        Self::from_alternatives(choices.iter().map(|choice| match choice {
            Json::Null => Self::Primitive(Primitive::Null),
            Json::Array(_) => Self::List(Self::Any.into()),
            Json::Object(_) => Self::Map(Self::Any.into()),
            scalar => Self::Literal(scalar.clone()),
        }))
    }

    /// Returns whether the type, or one of its alternatives, refers to the definition `index` or to an earlier one.
    fn is_alias_up_to(&self, index: usize) -> bool {
        match self {
            Self::Reference(target) => *target <= index,
            Self::Union(members) => members.iter().any(|member| member.is_alias_up_to(index)),
            _ => false,
        }
    }
}

impl SchemaType {
    /// With `is_arguments`, the root is read as `parse` reads a tool's schema: as one object.
    pub fn from_json(schema: &Json, is_arguments: bool) -> Result<Self> {
        let mut reader = Reader::new(schema, true);
        let mut references = IndexMap::new();
        let root = if is_arguments { reader.read_root() } else { reader.read_document() };
        let root = if is_arguments && root.is_bare() && schema["properties"].is_object() {
            ValueType::Record(Vec::new())
        } else {
            convert_node(&root, &mut references)
        };
        let mut definitions = Vec::new();
        while let Some((_, &reference)) = references.get_index(definitions.len()) {
            let value_type = convert_node(&reader.read_target(reference.target), &mut references);
            reader.check_growth()?;
            // Type checkers reject an alias that is its own alternative.
            let value_type = if value_type.is_alias_up_to(definitions.len()) { ValueType::Any } else { value_type };
            definitions.push((reference.make_name(), value_type));
        }
        Ok(Self { root, definitions })
    }
}

fn convert_node<'a>(node: &Node<'a>, references: &mut IndexMap<LocationId, Reference<'a>>) -> ValueType {
    if let Some(reference) = node.reference {
        let (index, _) = references.insert_full(reference.target.location, reference);
        return ValueType::Reference(index);
    }
    let mut convert = |node: &Node<'a>| convert_node(node, references);
    let types = match node.choices {
        _ if !node.any_of.is_empty() => return ValueType::from_alternatives(node.any_of.iter().map(convert)),
        Some(choices) => return ValueType::from_choices(choices),
        None if node.types != Types::ANY => node.types,
        None if !node.properties.is_empty() => Types::OBJECT,
        None if node.items.is_some() => Types::ARRAY,
        None => return ValueType::Any,
    };
    let mut alternatives = Vec::new();
    if types.intersects(Types::STRING) {
        alternatives.push(ValueType::Primitive(Primitive::String));
    }
    if types.intersects(Types::FRACTION) {
        alternatives.push(ValueType::Primitive(Primitive::Number));
    } else if types.intersects(Types::INTEGER) {
        alternatives.push(ValueType::Primitive(Primitive::Integer));
    }
    if types.intersects(Types::BOOLEAN) {
        alternatives.push(ValueType::Primitive(Primitive::Boolean));
    }
    if types.intersects(Types::OBJECT) {
        alternatives.push(convert_object(node, &mut convert));
    }
    if types.intersects(Types::ARRAY) {
        let rest = node.items.as_deref().map_or(ValueType::Any, &mut convert);
        let item = ValueType::from_alternatives(node.tuple.iter().map(&mut convert).chain([rest]));
        alternatives.push(ValueType::List(item.into()));
    }
    if types.intersects(Types::NULL) {
        alternatives.push(ValueType::Primitive(Primitive::Null));
    }
    ValueType::from_alternatives(alternatives)
}

fn convert_object<'a>(node: &Node<'a>, mut convert: impl FnMut(&Node<'a>) -> ValueType) -> ValueType {
    if node.properties.is_empty() {
        return match &node.additional_properties {
            AdditionalProperties::Allowed(values) => ValueType::Map(convert(values).into()),
            AdditionalProperties::Unspecified => ValueType::Map(ValueType::Any.into()),
            AdditionalProperties::Forbidden => ValueType::Record(Vec::new()),
        };
    }
    let mut fields = Vec::new();
    for (&name, property) in &node.properties {
        fields.push(Field {
            name: name.to_owned(),
            value_type: convert(&property.node),
            is_required: property.required,
            description: property.node.descriptions.join("\n"),
        });
    }
    ValueType::Record(fields)
}
