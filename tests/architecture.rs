//! Imports between the modules of `src/` point to lower layers, and form no cycle.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

/// From the lowest layer to the highest.
const LAYERS: &[&[&str]] = &[
    &["diagnostic", "concurrency"],
    &["source"],
    &["syntax", "tokenizer", "forbidden"],
    &["template"],
    &["pack", "model"],
    &["render"],
    &["conversation", "tool_calls"],
    &["providers"],
    &["workspace", "soul_map"],
    &["analysis"],
    &["diff", "check", "explain", "snapshot", "codegen"],
    &["driver", "ide"],
    &["watch"],
    &["cli", "lsp", "preview"],
];

/// The modules that each module imports.
type ImportGraph = BTreeMap<String, BTreeSet<String>>;

fn list_entries(directory: &Path) -> Vec<PathBuf> {
    fs::read_dir(directory).unwrap().map(|entry| entry.unwrap().path()).collect()
}

/// Returns the Rust code under `path`, without comment lines.
fn read_code(path: &Path) -> String {
    if path.is_dir() {
        return list_entries(path).iter().map(|entry| read_code(entry)).collect();
    }
    let text =
        if path.extension().is_some_and(|it| it == "rs") { fs::read_to_string(path).unwrap() } else { String::new() };
    text.split_inclusive('\n').filter(|line| !line.trim_start().starts_with("//")).collect()
}

fn get_first_identifier(code: &str) -> &str {
    code.trim_start().split(|c: char| !c.is_alphanumeric() && c != '_').next().unwrap()
}

/// Lists the first segment of each path that follows `crate::`, including those in a `{...}` group.
fn list_imported_names(code: &str) -> Vec<&str> {
    let mut names = Vec::new();
    for rest in code.split("crate::").skip(1) {
        names.push(get_first_identifier(rest));
        let mut depth = 0;
        for (offset, character) in rest.char_indices() {
            depth += i32::from(character == '{') - i32::from(character == '}');
            match (depth, character) {
                (..=0, _) => break,
                (1, '{' | ',') => names.push(get_first_identifier(&rest[offset + 1..])),
                _ => {}
            }
        }
    }
    names
}

fn build_import_graph() -> ImportGraph {
    let directories =
        list_entries(&Path::new(env!("CARGO_MANIFEST_DIR")).join("src")).into_iter().filter(|it| it.is_dir());
    let modules =
        BTreeMap::from_iter(directories.map(|it| (it.file_name().unwrap().display().to_string(), read_code(&it))));
    // The crate root re-exports public items, so an imported item is attributed to the module that defines it.
    let mut owners = BTreeMap::new();
    for (module, code) in &modules {
        let definitions = code.lines().filter_map(|line| line.strip_prefix("pub ")?.split_once(' '));
        owners.extend(
            definitions
                .filter(|(keyword, _)| !["use", "mod"].contains(keyword))
                .map(|(_, rest)| (get_first_identifier(rest), module)),
        );
    }
    owners.extend(modules.keys().map(|module| (module.as_str(), module)));
    let list_imports = |module: &String, code| {
        let imports = list_imported_names(code).into_iter().filter_map(|name| owners.get(name).copied());
        imports.filter(|import| *import != module).cloned().collect()
    };
    modules.iter().map(|(module, code)| (module.clone(), list_imports(module, code))).collect()
}

#[test]
fn imports_point_to_lower_layers() {
    let get_layer = |module: &str| {
        LAYERS.iter().position(|layer| layer.contains(&module)).unwrap_or_else(|| panic!("`{module}` is in no layer"))
    };
    let graph = build_import_graph();
    assert!(graph["render"].contains("pack") && graph["render"].contains("diagnostic"));
    let edges = graph.iter().flat_map(|(module, imports)| imports.iter().map(move |import| (module, import)));
    assert_eq!(Vec::from_iter(edges.filter(|(module, import)| get_layer(import) > get_layer(module))), []);
}

#[test]
fn imports_form_no_cycle() {
    let mut graph = build_import_graph();
    while let Some((leaf, _)) = graph.iter().find(|(_, imports)| imports.iter().all(|it| !graph.contains_key(it))) {
        graph.remove(&leaf.clone());
    }
    assert_eq!(graph, ImportGraph::new());
}
