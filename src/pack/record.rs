//! A map whose keys are declared by `fields`.

use std::sync::Arc;

use minijinja::Value;
use minijinja::value::{Enumerator, Object};

use crate::template::make_lookup_failure;
use crate::{Code, Error};

/// Unlike a free-form map, it fails on an undeclared attribute, so that a misspelled key is not false in a condition.
#[derive(Debug)]
pub(super) struct Record {
    pub declaration: Arc<RecordDeclaration>,
    pub entries: Value,
}

#[derive(Debug)]
pub(super) struct RecordDeclaration {
    pub input_name: String,
    pub fields: Vec<String>,
}

impl Object for Record {
    fn get_value(self: &Arc<Self>, key: &Value) -> Option<Value> {
        self.entries.as_object()?.get_value(key)
    }

    fn get_value_by_str(self: &Arc<Self>, key: &str) -> Option<Value> {
        let RecordDeclaration { input_name, fields } = &*self.declaration;
        match self.entries.as_object()?.get_value_by_str(key) {
            None if !fields.iter().any(|field| field == key) => Some(make_attribute_failure(input_name, key, fields)),
            value => value,
        }
    }

    fn enumerate(self: &Arc<Self>) -> Enumerator {
        Enumerator::Values(self.entries.try_iter().into_iter().flatten().collect())
    }
}

/// Returns the value that fails the lookup of the attribute `key`, which `parent` does not have.
fn make_attribute_failure(parent: &str, key: &str, known: &[String]) -> Value {
    let error = Error::new(Code::TemplateError, format!("`{parent}.{key}` is undefined"));
    make_lookup_failure(key, error.with_suggestion(key, known))
}
