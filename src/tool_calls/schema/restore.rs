//! Converts the arguments of a reply to the keys and types of the original schema, and validates them.

use std::mem::take;

use serde_json::{Map, Value as Json};

use super::Schema;
use super::node::{AdditionalProperties, Node, Types};
use crate::pack::format_value;
use crate::tool_calls::parse_unique_json;

/// Why a value does not match its schema, with the description for the model.
pub(crate) enum Mismatch {
    Missing(String),
    Invalid(String),
}

impl Mismatch {
    pub(crate) fn into_reason(self) -> String {
        match self {
            Self::Missing(keys) => format!("it is missing the required {keys}"),
            Self::Invalid(reason) => reason,
        }
    }
}

type Validated<T = ()> = Result<T, Mismatch>;

impl<'a> Schema<'a> {
    /// Restores aliased keys, removes nulls that represent omitted keys, and converts values that were sent as text.
    /// With `from_text` every value is text, so one that parses as another allowed type gets that type.
    pub(crate) fn restore_arguments(
        &self,
        arguments: Map<String, Json>,
        from_text: bool,
    ) -> Validated<Map<String, Json>> {
        let originals: foldhash::HashMap<_, _> = self.aliases.iter().map(|(key, alias)| (&**alias, *key)).collect();
        let mut restored = Map::new();
        for (key, mut value) in arguments {
            let key = originals.get(&*key).map_or(key, |original| (*original).to_owned());
            if from_text && let Json::String(text) = &value {
                let shapes = self.resolve_property_shapes(&[&self.root], &key);
                let typed =
                    parse_typed_value(text).filter(|typed| !typed.is_string() && matches_any_shape(&shapes, typed));
                let is_left_blank = text.is_empty() && !matches_any_shape(&shapes, &value);
                value = if is_left_blank { Json::Null } else { typed.unwrap_or(value) };
            }
            restored.insert(key, value);
        }
        self.restore_object(&[&self.root], &mut restored, "", 0)?;
        Ok(restored)
    }

    /// Validates `value` against all `shapes` in one linear pass; it must match one.
    fn restore_value(&self, mut shapes: Vec<&Node<'a>>, value: &mut Json, path: &str, depth: usize) -> Validated {
        // JSON nested in strings can exceed the parser's depth limit.
        const MAX_DEPTH: usize = 128;
        if shapes.is_empty() || depth > MAX_DEPTH {
            return Ok(());
        }
        if !matches_any_shape(&shapes, value) {
            let other = match &*value {
                Json::String(text) => parse_typed_value(text),
                Json::Null => None,
                other => Some(other.to_string().into()),
            };
            *value = other
                .filter(|other| matches_any_shape(&shapes, other))
                .ok_or_else(|| make_type_mismatch(&shapes, value, path))?;
        }
        shapes.retain(|shape| matches_shape(shape, value));
        match value {
            Json::Object(map) => self.restore_object(&shapes, map, &format!("{path}."), depth),
            Json::Array(items) => {
                for (index, item) in items.iter_mut().enumerate() {
                    self.restore_value(
                        self.resolve_item_shapes(&shapes, index),
                        item,
                        &format!("{path}[{index}]"),
                        depth + 1,
                    )?;
                }
                Ok(())
            }
            _ => Ok(()),
        }
    }

    pub(super) fn restore_object(
        &self,
        shapes: &[&Node<'a>],
        map: &mut Map<String, Json>,
        path: &str,
        depth: usize,
    ) -> Validated {
        for (key, mut value) in take(map) {
            let inner = self.resolve_property_shapes(shapes, &key);
            if !value.is_null() || matches_any_shape(&inner, &value) {
                self.restore_value(inner, &mut value, &format!("{path}{key}"), depth + 1)?;
                map.insert(key, value);
            }
        }
        let mut missing_keys = Vec::new();
        for shape in shapes {
            match format_missing_keys(shape, map, path) {
                Some(keys) => missing_keys.push(keys),
                None => return Ok(()),
            }
        }
        Err(Mismatch::Missing(missing_keys.join(", or else ")))
    }

    /// Returns the shapes of the item at `index` in an array that has one of `shapes`. An empty list allows any value.
    pub(super) fn resolve_item_shapes<'s>(&'s self, shapes: &[&'s Node<'a>], index: usize) -> Vec<&'s Node<'a>> {
        let nodes: Option<Vec<_>> = shapes.iter().map(|shape| shape.get_item(index)).collect();
        match nodes {
            Some(nodes) => self.resolve_shapes(nodes),
            None => Vec::new(),
        }
    }

    /// Returns the shapes of `key` in an object that has one of `shapes`. An empty list allows any value.
    pub(super) fn resolve_property_shapes<'s>(&'s self, shapes: &[&'s Node<'a>], key: &str) -> Vec<&'s Node<'a>> {
        let mut nodes = Vec::new();
        for shape in shapes {
            match (shape.properties.get(key), &shape.additional_properties) {
                (Some(property), _) => nodes.push(&property.node),
                (None, AdditionalProperties::Allowed(others)) => nodes.push(others),
                _ if shape.is_open() => return Vec::new(),
                _ => {}
            }
        }
        self.resolve_shapes(nodes)
    }
}

fn parse_typed_value(text: &str) -> Option<Json> {
    let word = ["true", "false"].into_iter().find(|word| word.eq_ignore_ascii_case(text));
    parse_unique_json(word.unwrap_or(text)).ok()
}

fn matches_any_shape(shapes: &[&Node], value: &Json) -> bool {
    shapes.is_empty() || shapes.iter().any(|shape| matches_shape(shape, value))
}

pub(super) fn matches_shape(shape: &Node, value: &Json) -> bool {
    let is_equal = |choice: &Json| choice == value || choice.is_number() && choice.as_f64() == value.as_f64();
    shape.types.intersects(Types::from_value(value)) && shape.choices.is_none_or(|choices| choices.iter().any(is_equal))
}

/// Formats the keys that `shape` requires and `map` lacks.
fn format_missing_keys(shape: &Node, map: &Map<String, Json>, path: &str) -> Option<String> {
    let format_absent = |keys: &[&str]| {
        let absent: Vec<String> =
            keys.iter().filter(|key| !map.contains_key(**key)).map(|key| format!("`{path}{key}`")).collect();
        if absent.is_empty() { None } else { Some(absent.join(" and ")) }
    };
    if let Some(absent) = format_absent(&shape.list_required_keys()) {
        return Some(absent);
    }
    for key_sets in &shape.key_sets {
        // It is `None` if `map` has every key of one set.
        let alternatives: Option<Vec<String>> = key_sets.iter().map(|keys| format_absent(keys)).collect();
        if let Some(alternatives) = alternatives {
            return Some(alternatives.join(", or else "));
        }
    }
    None
}

fn make_type_mismatch(shapes: &[&Node], value: &Json, path: &str) -> Mismatch {
    let mut kinds = indexmap::IndexSet::new();
    for shape in shapes {
        match shape.choices {
            Some(choices) => kinds.extend(choices.iter().map(|choice| format!("`{}`", format_value(choice)))),
            None => kinds.extend(shape.types.list_names().map(|name| format!("a JSON {name}"))),
        }
    }
    let kinds = if kinds.is_empty() { "left out".to_owned() } else { Vec::from_iter(kinds).join(" or ") };
    let mut reason = format!("`{path}` must be {kinds}");
    if let Some(text) = value.as_str()
        && text.starts_with(['{', '['])
        && let Err(error) = serde_json::from_str::<Json>(text)
    {
        reason += &format!(" ({error})");
    }
    Mismatch::Invalid(reason)
}
