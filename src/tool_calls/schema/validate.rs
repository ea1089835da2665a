//! Validates a structured output. Unlike arguments, it has no tool that checks its bounds and keys.

use foldhash::HashSet;
use serde_json::Value as Json;

use super::Schema;
use super::node::{AdditionalProperties, Node};
use super::restore::{Mismatch, matches_shape};

impl<'a> Schema<'a> {
    /// Returns `value` with the schema's types, or the reason why it is invalid.
    pub(crate) fn validate_output(&self, mut value: Json) -> Result<Json, String> {
        let object = value.as_object_mut().ok_or("it is not a JSON object")?;
        self.restore_object(&[&self.root], object, "", 0).map_err(Mismatch::into_reason)?;
        self.check_constraints(vec![&self.root], &value, "")?;
        Ok(value)
    }

    /// Checks that `value` satisfies the constraints of one of `shapes`, and likewise for its descendants.
    fn check_constraints(&self, mut shapes: Vec<&Node<'a>>, value: &Json, path: &str) -> Result<(), String> {
        shapes.retain(|shape| matches_shape(shape, value));
        let first_violation = shapes.first().and_then(|shape| find_violation(shape, value));
        shapes.retain(|shape| find_violation(shape, value).is_none());
        if shapes.is_empty() {
            return match first_violation {
                None => Ok(()),
                Some(violation) if path.is_empty() => Err(format!("it {violation}")),
                Some(violation) => Err(format!("`{}` {violation}", path.trim_start_matches('.'))),
            };
        }
        match value {
            Json::Object(object) => {
                for (key, item) in object {
                    self.check_constraints(self.resolve_property_shapes(&shapes, key), item, &format!("{path}.{key}"))?;
                }
            }
            Json::Array(items) => {
                for (index, item) in items.iter().enumerate() {
                    self.check_constraints(
                        self.resolve_item_shapes(&shapes, index),
                        item,
                        &format!("{path}[{index}]"),
                    )?;
                }
            }
            _ => {}
        }
        Ok(())
    }
}

fn find_violation(shape: &Node, value: &Json) -> Option<String> {
    if shape.additional_properties == AdditionalProperties::Forbidden
        && let Some(object) = value.as_object()
        && let Some(key) = object.keys().find(|key| !shape.properties.contains_key(key.as_str()))
    {
        return Some(format!("must not have the key `{key}`"));
    }
    let violated =
        shape.keywords.iter().find(|(keyword, bound)| satisfies_keyword(keyword, bound, value) == Some(false));
    violated.map(|(keyword, bound)| format!("violates `{keyword}: {bound}`"))
}

/// Returns `None` if `keyword` does not apply to `value`, or is not checked.
fn satisfies_keyword(keyword: &str, bound: &Json, value: &Json) -> Option<bool> {
    let actual = match keyword {
        "minimum" | "maximum" | "exclusiveMinimum" | "exclusiveMaximum" => value.as_f64()?,
        "minLength" | "maxLength" => value.as_str()?.chars().count() as f64,
        "minItems" | "maxItems" => value.as_array()?.len() as f64,
        "minProperties" | "maxProperties" => value.as_object()?.len() as f64,
        "uniqueItems" => {
            return value.as_array().map(|items| bound != true || HashSet::from_iter(items).len() == items.len());
        }
        _ => return None,
    };
    Some(match keyword {
        "exclusiveMinimum" => actual > bound.as_f64()?,
        "exclusiveMaximum" => actual < bound.as_f64()?,
        _ if keyword.starts_with("min") => actual >= bound.as_f64()?,
        _ => actual <= bound.as_f64()?,
    })
}
