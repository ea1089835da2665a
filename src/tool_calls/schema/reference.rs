//! Resolves a `$ref` within its own document.

use std::borrow::Cow;
use std::cell::{OnceCell, RefCell};

use foldhash::HashMap;
use percent_encoding::percent_decode_str;
use serde_json::Value as Json;

use super::node::Keyword;
use crate::render::make_legal_name;

/// Identifies a value in a [`Document`], however a reference spells its URI.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct LocationId(usize);

/// A schema in a [`Document`].
#[derive(Clone, Copy)]
pub(super) struct Target<'a> {
    pub location: LocationId,
    pub schema: &'a Json,
}

#[derive(Clone, Copy)]
pub(super) struct Reference<'a> {
    text: &'a Json,
    pub target: Target<'a>,
}

pub(super) struct Document<'a> {
    pub root: Target<'a>,
    /// The schemas that have an id, and by `#name` those with an anchor.
    named: OnceCell<HashMap<String, Target<'a>>>,
    /// The locations besides the root that have an id so far, by their parent and their key or index in it.
    locations: RefCell<HashMap<(LocationId, Cow<'a, str>), LocationId>>,
}

impl<'a> Reference<'a> {
    /// Returns a name for the target that needs no escapes in a JSON pointer.
    pub fn make_name(&self) -> String {
        let last = self.text.as_str().and_then(|text| text.rsplit(['/', '#']).next());
        make_legal_name(last.filter(|last| !last.is_empty()).unwrap_or("root"))
    }

    pub fn to_keyword(self) -> Keyword<'a> {
        ("$ref", self.text)
    }
}

impl PartialEq for Reference<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.target.location == other.target.location
    }
}

impl<'a> Document<'a> {
    pub fn new(root: &'a Json) -> Self {
        let root = Target { location: LocationId(0), schema: root };
        Self { root, named: OnceCell::new(), locations: RefCell::default() }
    }

    pub fn resolve_reference(&self, text: &'a Json) -> Option<Reference<'a>> {
        let uri = text.as_str()?;
        let (base, fragment) = uri.split_once('#').unwrap_or((uri, ""));
        let fragment = percent_decode_str(fragment).decode_utf8_lossy();
        let target = if fragment.is_empty() || fragment.starts_with('/') {
            let base = if base.is_empty() { self.root } else { self.find_named_schema(base)? };
            self.follow_pointer(base, &fragment)?
        } else {
            self.find_named_schema(&format!("#{fragment}"))?
        };
        (target.schema.is_object() || target.schema.is_boolean()).then_some(Reference { text, target })
    }

    /// Evaluates the JSON `pointer` from `base`.
    fn follow_pointer(&self, base: Target<'a>, pointer: &str) -> Option<Target<'a>> {
        let schema = base.schema.pointer(pointer)?;
        let mut location = base.location;
        for token in pointer.split('/').skip(1) {
            location = self.intern_location(location, token.replace("~1", "/").replace("~0", "~").into());
        }
        Some(Target { location, schema })
    }

    fn intern_location(&self, parent: LocationId, key: Cow<'a, str>) -> LocationId {
        let mut locations = self.locations.borrow_mut();
        let next_id = LocationId(locations.len() + 1);
        *locations.entry((parent, key)).or_insert(next_id)
    }

    fn find_named_schema(&self, name: &str) -> Option<Target<'a>> {
        let named = self.named.get_or_init(|| {
            let mut named = HashMap::default();
            self.collect_named_schemas(self.root, &mut named);
            named
        });
        named.get(name).copied()
    }

    /// Adds the names in `target` and its descendants to `named`. The first schema with a name keeps it.
    fn collect_named_schemas(&self, target: Target<'a>, named: &mut HashMap<String, Target<'a>>) {
        for (key, prefix) in [("$id", ""), ("id", ""), ("$anchor", "#"), ("$dynamicAnchor", "#")] {
            if let Some(name) = target.schema[key].as_str() {
                named.entry(format!("{prefix}{}", name.trim_end_matches('#'))).or_insert(target);
            }
        }
        let mut visit_child = |key: Cow<'a, str>, schema: &'a Json| {
            if schema.is_object() || schema.is_array() {
                let location = self.intern_location(target.location, key);
                self.collect_named_schemas(Target { location, schema }, named);
            }
        };
        match target.schema {
            Json::Array(items) => {
                for (index, item) in items.iter().enumerate() {
                    visit_child(index.to_string().into(), item);
                }
            }
            Json::Object(keys) => {
                for (key, value) in keys {
                    visit_child(key.into(), value);
                }
            }
            _ => {}
        }
    }
}

/// Visits `value` and its descendants.
pub(super) fn visit_values<'a>(value: &'a Json, visit: &mut impl FnMut(&'a Json)) {
    visit(value);
    match value {
        Json::Array(items) => {
            for item in items {
                visit_values(item, visit);
            }
        }
        Json::Object(map) => {
            for item in map.values() {
                visit_values(item, visit);
            }
        }
        _ => {}
    }
}
