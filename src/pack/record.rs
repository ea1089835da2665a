//! A map whose keys are declared by `fields`.

use std::sync::Arc;

use minijinja::Value;
use minijinja::value::{Enumerator, Object, Serde, ValueKind};

use crate::template::make_lookup_failure;
use crate::{Code, Error};

/// Unlike a free-form map, it fails on an undeclared attribute, so that a misspelled key is not false in a condition.
#[derive(Debug)]
pub(crate) struct Record {
    pub(super) declaration: Arc<RecordDeclaration>,
    pub(super) entries: Value,
}

#[derive(Debug)]
pub(super) struct RecordDeclaration {
    pub input_name: String,
    pub fields: Vec<String>,
}

impl Record {
    /// Converts a record, or a list of records, to free-form maps. Any other `value` is returned as it is.
    pub fn convert_to_maps(value: Value) -> Value {
        let first =
            if value.kind() == ValueKind::Seq { value.get_item_by_index(0).unwrap_or_default() } else { value.clone() };
        if first.downcast_object_ref::<Self>().is_some()
            && let Ok(json) = serde_json::to_value(&value)
        {
            return Serde(json).into();
        }
        value
    }
}

impl Object for Record {
    fn get_value(self: &Arc<Self>, key: &Value) -> Option<Value> {
        self.entries.as_object()?.get_value(key)
    }

    fn get_value_by_str(self: &Arc<Self>, key: &str) -> Option<Value> {
        let RecordDeclaration { input_name, fields } = &*self.declaration;
        match self.entries.as_object()?.get_value_by_str(key) {
            None if !fields.iter().any(|field| field == key) => Some(make_attribute_error(input_name, key, fields)),
            value => value,
        }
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
