//! A map whose keys are declared by `fields`.

use std::sync::Arc;

use minijinja::Value;
use minijinja::value::{Enumerator, Object, Serde, ValueKind};

use crate::template::make_lookup_failure;
use crate::{Code, Error};

/// Unlike a free-form map, it fails on an undeclared attribute, so that a misspelled key is not false in a condition.
#[derive(Debug)]
pub(crate) struct Record {
    /// The name of the input, and its declared keys.
    pub(super) declaration: Arc<(String, Vec<String>)>,
    pub(super) entries: Value,
}

impl Record {
    /// Converts a record, or a list of records, to free-form maps. Any other `value` is returned as it is.
    pub fn convert_to_maps(value: Value) -> Value {
        let first =
            if value.kind() == ValueKind::Seq { value.get_item_by_index(0).unwrap_or_default() } else { value.clone() };
        let json = first.downcast_object_ref::<Self>().and_then(|_| serde_json::to_value(&value).ok());
        json.map_or(value, |json| Serde(json).into())
    }
}

impl Object for Record {
    fn get_value(self: &Arc<Self>, key: &Value) -> Option<Value> {
        self.entries.as_object()?.get_value(key)
    }

    fn get_value_by_str(self: &Arc<Self>, key: &str) -> Option<Value> {
        let (name, fields) = &*self.declaration;
        let value = self.entries.as_object()?.get_value_by_str(key);
        value.or_else(|| (!fields.iter().any(|field| field == key)).then(|| make_attribute_error(name, key, fields)))
    }

    fn enumerate(self: &Arc<Self>) -> Enumerator {
        Enumerator::Values(self.entries.try_iter().into_iter().flatten().collect())
    }
}

/// Returns the value that fails the lookup of the attribute `key`, which `parent` does not have.
pub(crate) fn make_attribute_error(parent: &str, key: &str, known: impl IntoIterator<Item = impl AsRef<str>>) -> Value {
    let error = Error::new(Code::TemplateError, format!("`{parent}.{key}` is undefined"));
    make_lookup_failure(key, error.with_suggestion(key, known))
}
