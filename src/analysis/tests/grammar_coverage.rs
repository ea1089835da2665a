//! Checks that the generator emits every construct of templates and every key of the pack format.

use std::collections::BTreeSet;

use fastrand::Rng;
use minijinja::machinery::ast::{BinOpKind, CallArg, CompareOpKind, Expr, Stmt, UnaryOpKind};
use minijinja::machinery::parse;
use serde_json::Value as Json;

use super::generator::{GeneratedPack, generate_pack};
use crate::Pack;
use crate::analysis::allow_list::PURE_METHODS;
use crate::diagnostic::SourceFile;
use crate::pack::{FileKind, classify_path, split_front_matter};
use crate::source::Format;
use crate::syntax::Document;
use crate::template::get_expression_environment;
use crate::template::tags::get_syntax;

/// A search ends at the first seed at which nothing is missing.
const MAX_SEED: u64 = 10_000;

/// Lists the names of the variants of an enum. It does not compile if one is omitted.
macro_rules! list_variants {
    ($enum:ident: $($variant:ident)*) => {{
        let _require_exhaustive = |value: &$enum| match value {
            $($enum::$variant { .. } => {})*
        };
        [$(stringify!($variant)),*]
    }};
}

#[test]
fn generator_emits_every_syntax_node() {
    let statements = list_variants!(Stmt: Template EmitExpr EmitRaw ForLoop IfCond WithBlock Set SetBlock AutoEscape
        FilterBlock Block Import FromImport Extends Include Macro CallBlock Continue Break Do);
    let expressions = list_variants!(Expr: Var Const Slice UnaryOp BinOp Compare IfExpr Filter Test GetAttr GetItem
        Call List Tuple Map);
    let mut fragments = Vec::new();
    for node in statements.iter().chain(&expressions) {
        fragments.push(format!("{node} "));
    }
    for kind in list_variants!(UnaryOpKind: Not Neg) {
        fragments.push(format!("UnaryOp {{ op: {kind},"));
    }
    for kind in list_variants!(BinOpKind: Eq Ne Lt Lte Gt Gte ScAnd ScOr Add Sub Mul Div FloorDiv Rem Pow Concat In) {
        fragments.push(format!("BinOp {{ op: {kind},"));
    }
    for kind in list_variants!(CompareOpKind: Eq Ne Lt Lte Gt Gte In NotIn) {
        fragments.push(format!("CompareOp {{ op: {kind},"));
    }
    for kind in list_variants!(CallArg: Pos Kwarg PosSplat KwargSplat) {
        fragments.push(format!("{kind}("));
    }
    let optional_parts =
        ["recursive: true", "filter_expr: Some", "false_expr: None", "step: Some", "ignore_missing: true"];
    fragments.extend(optional_parts.map(String::from));
    assert_eq!(list_missing_fragments(fragments), Vec::<String>::new());
}

#[test]
fn generator_calls_every_filter_test_function_and_method() {
    let mut fragments = Vec::new();
    for name in list_registered_names("filters") {
        fragments.push(format!("Filter {{ name: {name:?}"));
    }
    for name in list_registered_names("tests") {
        // A test such as `==` has no syntax after `is`, and is only an argument of `select` and its relatives.
        let is_identifier = name.starts_with(char::is_alphabetic);
        fragments.push(if is_identifier {
            format!("Test {{ name: {name:?}")
        } else {
            format!("Pos(Const {{ value: '{name}'")
        });
    }
    for name in list_function_names() {
        fragments.push(format!("Call {{ expr: Var {{ id: {name:?}"));
    }
    for name in PURE_METHODS {
        // It is the last field of `GetAttr`, and the first of every other node that has a name.
        fragments.push(format!("name: {name:?} }}"));
    }
    assert_eq!(list_missing_fragments(fragments), Vec::<String>::new());
}

#[test]
fn generator_sets_every_key_of_the_schemas() {
    let schemas = FileKind::ALL.map(|kind| (kind, kind.get_schema()));
    let mut missing_keys = BTreeSet::new();
    for (kind, schema) in &schemas {
        let root_name = kind.get_name();
        collect_declared_keys(schema, &root_name, &mut missing_keys);
        for (name, definition) in schema["definitions"].as_object().into_iter().flatten() {
            collect_declared_keys(definition, name, &mut missing_keys);
        }
    }
    assert!(missing_keys.contains("Pair.each"), "the layout of the schemas changed: {missing_keys:?}");

    for pack in generate_packs() {
        for file in parse_files(&pack) {
            let (_, root) = schemas.iter().find(|(kind, _)| *kind == file.kind).unwrap();
            let mut walk = SchemaWalk { root, root_name: &file.kind.get_name(), missing_keys: &mut missing_keys };
            walk.visit_value(&file.document, root, walk.root_name);
        }
        if missing_keys.is_empty() {
            break;
        }
    }
    assert_eq!(missing_keys, BTreeSet::new());
}

#[test]
fn generated_packs_load() {
    for pack in generate_packs().take(150) {
        if let Err(error) = Pack::from_files(pack.files.clone()) {
            panic!("{error}\n{:#?}", pack.files);
        }
    }
}

/// Lists the `filters` or the `tests` of the environment, which exposes them only through `Debug`.
pub(super) fn list_registered_names(field: &str) -> Vec<String> {
    let description = format!("{:?}", get_expression_environment());
    let (_, tail) = description.split_once(&format!(" {field}: [")).expect("the environment has the field");
    let (list, _) = tail.split_once(']').expect("the field is a list");
    let mut names: Vec<String> = serde_json::from_str(&format!("[{list}]")).expect("the list has only strings");
    assert!(!names.is_empty(), "the environment has no {field}");
    names.retain(|name| !is_internal_name(name));
    names
}

pub(super) fn list_function_names() -> Vec<String> {
    let names = get_expression_environment().globals().map(|(name, _)| name.to_owned());
    names.filter(|name| !is_internal_name(name)).collect()
}

/// Returns whether only the renderer's own rewriting inserts `name`.
fn is_internal_name(name: &str) -> bool {
    name.starts_with("__promptc_")
}

fn generate_packs() -> impl Iterator<Item = GeneratedPack> {
    (0..MAX_SEED).map(|seed| generate_pack(&mut Rng::with_seed(seed)))
}

/// Returns those of `fragments` that start no word in the `Debug` output of any generated template's AST.
fn list_missing_fragments(mut fragments: Vec<String>) -> Vec<String> {
    for pack in generate_packs() {
        let mut trees = String::new();
        for file in parse_files(&pack) {
            let mut templates = vec![file.body.as_str()];
            collect_strings(&file.document, &mut templates);
            for template in templates.into_iter().filter(|text| text.contains("{{") || text.contains("{%")) {
                // A string that is an input's value or one side of a separator need not be a template.
                if let Ok(tree) = parse(template, "template", get_syntax()) {
                    trees += &format!(" {tree:?}");
                }
            }
        }
        fragments.retain(|fragment| {
            !trees.match_indices(fragment).any(|(offset, _)| trees[..offset].ends_with([' ', '(', '[']))
        });
        if fragments.is_empty() {
            break;
        }
    }
    fragments
}

fn collect_strings<'a>(value: &'a Json, strings: &mut Vec<&'a str>) {
    let children: Vec<&Json> = match value {
        Json::String(text) => return strings.push(text),
        Json::Array(items) => items.iter().collect(),
        Json::Object(entries) => entries.values().collect(),
        Json::Null | Json::Bool(_) | Json::Number(_) => return,
    };
    for child in children {
        collect_strings(child, strings);
    }
}

struct ParsedFile {
    kind: FileKind,
    /// The whole of a structured file, or else the front matter.
    document: Json,
    /// The text after the front matter.
    body: String,
}

fn parse_files(pack: &GeneratedPack) -> Vec<ParsedFile> {
    let mut files = Vec::new();
    for (path, text) in &pack.files {
        let file = classify_path(path.trim_start_matches("base/")).expect("each generated path has a meaning");
        let (range, body_offset) =
            if file.format.is_some() { (Some(0..text.len()), text.len()) } else { split_front_matter(text) };
        let source = SourceFile::new(path, text.clone());
        let format = file.format.unwrap_or(Format::Yaml);
        let document = range.map_or(Json::Null, |range| Document::parse_range(&source, range, format).unwrap());
        files.push(ParsedFile { kind: file.kind, document, body: text[body_offset..].to_owned() });
    }
    files
}

fn list_subschemas(schema: &Json) -> impl Iterator<Item = &Json> {
    ["allOf", "anyOf", "oneOf"].into_iter().filter_map(|keyword| schema[keyword].as_array()).flatten()
}

/// Adds `owner.key` for each property in `schema`, without following references.
fn collect_declared_keys(schema: &Json, owner: &str, keys: &mut BTreeSet<String>) {
    for (key, property) in schema["properties"].as_object().into_iter().flatten() {
        keys.insert(format!("{owner}.{key}"));
        collect_declared_keys(property, &format!("{owner}.{key}"), keys);
    }
    for subschema in list_subschemas(schema).chain(schema.get("items")).chain(schema.get("additionalProperties")) {
        collect_declared_keys(subschema, owner, keys);
    }
}

/// Walks a document together with its schema, and removes the keys that it sets from `missing_keys`.
struct SchemaWalk<'a> {
    root: &'a Json,
    root_name: &'a str,
    missing_keys: &'a mut BTreeSet<String>,
}

impl SchemaWalk<'_> {
    fn visit_value(&mut self, value: &Json, schema: &Json, owner: &str) {
        let root = self.root;
        match schema["$ref"].as_str().map(|reference| reference.strip_prefix("#/definitions/")) {
            Some(Some(name)) => self.visit_value(value, &root["definitions"][name], name),
            Some(None) => self.visit_value(value, root, self.root_name),
            None => {}
        }
        for subschema in list_subschemas(schema) {
            self.visit_value(value, subschema, owner);
        }
        if let (Some(items), Some(item_schema)) = (value.as_array(), schema.get("items")) {
            for item in items {
                self.visit_value(item, item_schema, owner);
            }
        }
        for (key, entry) in value.as_object().into_iter().flatten() {
            if let Some(property) = schema["properties"].get(key) {
                let qualified_key = format!("{owner}.{key}");
                self.missing_keys.remove(&qualified_key);
                self.visit_value(entry, property, &qualified_key);
            } else if let Some(entry_schema) = schema.get("additionalProperties") {
                self.visit_value(entry, entry_schema, owner);
            }
        }
    }
}
