//! Building and reading provider JSON without panics.

use serde_json::{Map, Value as Json};

/// Builds an object without the keys whose value is null or an empty list, which providers reject. Unlike `json!`,
/// it moves the values.
pub(super) fn make_object<const N: usize>(entries: [(&str, Json); N]) -> Json {
    let is_set = |value: &Json| !value.is_null() && value.as_array().is_none_or(|items| !items.is_empty());
    let mut object = Map::with_capacity(entries.iter().filter(|(_, value)| is_set(value)).count());
    for (key, value) in entries.into_iter().filter(|(_, value)| is_set(value)) {
        object.insert(key.to_owned(), value);
    }
    object.into()
}

/// Like [`make_object`], but null if no key remains.
pub(super) fn make_optional_object<const N: usize>(entries: [(&str, Json); N]) -> Json {
    match make_object(entries) {
        Json::Object(keys) if keys.is_empty() => Json::Null,
        object => object,
    }
}

/// Returns the items of a list, and none for any other value.
pub(super) fn get_items(list: &Json) -> &[Json] {
    list.as_array().map_or(&[], Vec::as_slice)
}

/// Returns the content of a string, and `""` for any other value.
pub(super) fn get_text(text: &Json) -> &str {
    text.as_str().unwrap_or_default()
}

/// Returns the value at `key`, first making `parent` an object if it is not one.
pub(super) fn get_slot<'a>(parent: &'a mut Json, key: &str) -> &'a mut Json {
    if !parent.is_object() {
        *parent = Map::new().into();
    }
    &mut parent[key]
}

/// Appends `more` to the string in `slot`, or replaces any other value.
pub(super) fn append_text(slot: &mut Json, more: &str) {
    match slot {
        Json::String(text) => text.push_str(more),
        _ => *slot = more.into(),
    }
}

/// Appends `item` to the list in `slot`, or replaces any other value.
pub(super) fn append_item(slot: &mut Json, item: Json) {
    match slot {
        Json::Array(items) => items.push(item),
        _ => *slot = vec![item].into(),
    }
}

/// Copies each key of `source` that is not null to `target`.
pub(super) fn copy_set_keys(target: &mut Json, source: &Json) {
    for (key, value) in source.as_object().into_iter().flatten().filter(|(_, value)| !value.is_null()) {
        *get_slot(target, key) = value.clone();
    }
}

/// Removes the keys whose value is null, which SDKs add to the objects that they decode.
pub(super) fn copy_without_nulls(source: &Json) -> Json {
    let mut copy = Json::Object(Map::new());
    copy_set_keys(&mut copy, source);
    copy
}
