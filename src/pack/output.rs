//! Validates the JSON Schema under `output`.

use serde_json::Value as Json;

use super::Data;
use crate::Error;
use crate::syntax::{Map, Text};

const TYPES: [&str; 7] = ["object", "array", "string", "integer", "number", "boolean", "null"];
const SCHEMA_KEYWORDS: &str = "items additionalProperties not if then else contains propertyNames additionalItems \
    unevaluatedItems unevaluatedProperties contentSchema";
const SCHEMA_MAP_KEYWORDS: &str = "properties $defs definitions patternProperties dependentSchemas";
const SCHEMA_LIST_KEYWORDS: &str = "anyOf oneOf allOf prefixItems";
const NUMBER_KEYWORDS: &str = "minimum maximum exclusiveMinimum exclusiveMaximum multipleOf minLength maxLength \
    minItems maxItems minContains maxContains minProperties maxProperties";
const OTHER_KEYWORDS: &str = "type required enum const title description default examples format pattern uniqueItems \
    nullable deprecated readOnly writeOnly dependencies dependentRequired propertyOrdering contentEncoding \
    contentMediaType discriminator $ref $schema $id $anchor $comment";

/// Returns the errors of `schema`. `origin` locates an error that has no key of its own.
pub(super) fn validate_output_schema(schema: &Data, origin: &crate::Span) -> Vec<Error> {
    let mut validator = Validator { root: schema.to_json(), errors: Vec::new() };
    match schema {
        Data::Map(keywords) => validator.check_keywords(keywords),
        other => {
            let span = if let Data::Text(text) = other { text.get_span_at(0) } else { origin.clone() };
            let error = Error::new(crate::Code::InvalidPack, "`output` must be a JSON Schema, which is a map");
            validator.errors.push(error.with_span(span).with_help("for example: {type: object, properties: {...}}"));
        }
    }
    validator.errors
}

struct Validator {
    root: Json,
    errors: Vec<Error>,
}

impl Validator {
    fn check_schema(&mut self, key: &Text, schema: &Data) {
        match schema {
            Data::Map(keywords) => self.check_keywords(keywords),
            Data::Scalar(Json::Bool(_)) => {}
            _ => self.add_type_error(key, "a JSON Schema, such as {type: string}"),
        }
    }

    fn check_keywords(&mut self, keywords: &Map<Data>) {
        for (key, value) in keywords.iter() {
            let is_in = |group: &str| group.split(' ').any(|keyword| keyword == &**key);
            match (&**key, value) {
                ("type", Data::List(names)) => {
                    for name in names {
                        self.check_type(key, name);
                    }
                }
                ("type", name) => self.check_type(key, name),
                ("required", Data::List(names)) => self.check_required(key, names, keywords),
                ("required", _) => self.add_type_error(key, "a list of property names"),
                ("enum", Data::List(values)) if !values.is_empty() => {}
                ("enum", _) => self.add_type_error(key, "a non-empty list"),
                ("$ref", Data::Text(target)) => self.check_reference(target.get_text()),
                (name, Data::List(schemas)) if name == "items" || is_in(SCHEMA_LIST_KEYWORDS) => {
                    for schema in schemas {
                        self.check_schema(key, schema);
                    }
                }
                (_, Data::Map(schemas)) if is_in(SCHEMA_MAP_KEYWORDS) => {
                    for (name, schema) in schemas.iter() {
                        self.check_schema(name, schema);
                    }
                }
                (_, Data::Scalar(Json::Number(_))) if is_in(NUMBER_KEYWORDS) => {}
                _ if is_in(SCHEMA_KEYWORDS) => self.check_schema(key, value),
                _ if is_in(SCHEMA_LIST_KEYWORDS) => self.add_type_error(key, "a list of JSON Schemas"),
                _ if is_in(SCHEMA_MAP_KEYWORDS) => self.add_type_error(key, "a map from names to JSON Schemas"),
                _ if is_in(NUMBER_KEYWORDS) => self.add_type_error(key, "a number"),
                _ if is_in(OTHER_KEYWORDS) || key.starts_with("x-") => {}
                _ => {
                    let groups =
                        [OTHER_KEYWORDS, SCHEMA_MAP_KEYWORDS, SCHEMA_KEYWORDS, SCHEMA_LIST_KEYWORDS, NUMBER_KEYWORDS];
                    let known = groups.into_iter().flat_map(|group| group.split(' '));
                    self.errors.push(key.make_unknown_name_error("JSON Schema keyword", known));
                }
            }
        }
    }

    fn check_type(&mut self, key: &Text, name: &Data) {
        match name {
            Data::Text(name) if TYPES.contains(&&**name) => {}
            Data::Text(name) => self.errors.push(name.get_text().make_unknown_name_error("type", TYPES)),
            _ => self.add_type_error(key, "a type name or a list of them; in YAML, write \"null\" in quotes"),
        }
    }

    fn check_required(&mut self, key: &Text, names: &[Data], keywords: &Map<Data>) {
        let has_other_sources = ["allOf", "anyOf", "oneOf", "$ref", "patternProperties"]
            .iter()
            .any(|keyword| keywords.contains_key(*keyword));
        for name in names {
            match (name, keywords.get("properties")) {
                (Data::Text(name), Some(Data::Map(known))) if !has_other_sources && !known.contains_key(&**name) => {
                    self.errors.push(name.get_text().make_unknown_name_error("property", known.keys()));
                }
                (Data::Text(_), _) => {}
                _ => self.add_type_error(key, "a list of property names"),
            }
        }
    }

    fn check_reference(&mut self, target: &Text) {
        let pointer =
            target.strip_prefix('#').map(|fragment| percent_encoding::percent_decode_str(fragment).decode_utf8_lossy());
        if pointer.is_some_and(|pointer| self.root.pointer(&pointer).is_some()) {
            return;
        }
        let list_targets = |group| {
            self.root[group].as_object().into_iter().flatten().map(move |(name, _)| format!("#/{group}/{name}"))
        };
        let error =
            target.make_unknown_name_error("reference", list_targets("$defs").chain(list_targets("definitions")));
        self.errors.push(error);
    }

    fn add_type_error(&mut self, key: &Text, expected: &str) {
        self.errors.push(key.make_error(format!("in `output`, `{key}` must be {expected}")));
    }
}
