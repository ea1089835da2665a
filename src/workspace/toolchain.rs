//! Detects a project's build tool, and selects its commands from the project's configuration.

use std::collections::HashMap;

use serde::Deserialize;
use serde_json::{Value as Json, json};

use super::conventions::{matches_any_wildcard, matches_wildcard};
use super::root::WorkspaceRoot;
use crate::Result;

const TASKS: [&str; 4] = ["build", "test", "lint", "typecheck"];

/// The contents of `toolchains.toml`.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct ToolchainTable {
    toolchains: Vec<Toolchain>,
    /// By command set and task: the alternatives, each a command followed by its conditions.
    commands: HashMap<String, HashMap<String, Vec<Vec<String>>>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Toolchain {
    name: String,
    markers: Vec<String>,
    commands: Option<String>,
    #[serde(default)]
    runner: String,
}

/// Returns the toolchain and its commands on one line, or empty text if no marker file exists.
pub(super) fn describe_toolchain(root: &WorkspaceRoot) -> Result<String> {
    let table: ToolchainTable = toml::from_str(include_str!("toolchains.toml")).expect("toolchains.toml is valid");
    let file_names: Vec<String> = root.list_entries("").into_iter().map(|(name, _)| name).collect();
    let Some(mut toolchain) = find_toolchain(&table, &file_names) else { return Ok(String::new()) };
    if toolchain.name == "npm" && !file_names.iter().any(|name| name == "package-lock.json") {
        // A package in a monorepo uses the lock file of an ancestor directory.
        let names = root.list_ancestors().into_iter().flat_map(|directory| root.list_entries(&directory));
        let names: Vec<String> = names.map(|(name, _)| name).collect();
        if let Some(inherited) = find_toolchain(&table, &names)
            && inherited.commands == toolchain.commands
        {
            toolchain = inherited;
        }
    }
    let tasks = table.commands.get(toolchain.commands.as_ref().unwrap_or(&toolchain.name));
    let mut descriptions = Vec::new();
    for task in TASKS {
        for alternative in tasks.and_then(|tasks| tasks.get(task)).into_iter().flatten() {
            let mut is_selected = alternative.len() == 1;
            for condition in &alternative[1..] {
                is_selected = is_selected || evaluate_condition(root, &file_names, condition)?;
            }
            if is_selected {
                descriptions.push(format!("{task}: `{}{}`", toolchain.runner, alternative[0]));
                break;
            }
        }
    }
    let name = &toolchain.name;
    Ok(if descriptions.is_empty() { name.clone() } else { format!("{name} ({})", descriptions.join("; ")) })
}

fn find_toolchain<'a>(table: &'a ToolchainTable, file_names: &[String]) -> Option<&'a Toolchain> {
    table
        .toolchains
        .iter()
        .find(|toolchain| file_names.iter().any(|name| matches_any_wildcard(&toolchain.markers, name)))
}

/// Evaluates a condition in the syntax that `toolchains.toml` documents.
fn evaluate_condition(root: &WorkspaceRoot, file_names: &[String], condition: &str) -> Result<bool> {
    let (file_pattern, test) = condition.split_at(condition.find(['#', '~']).unwrap_or(condition.len()));
    for name in file_names.iter().filter(|name| matches_wildcard(file_pattern, name)) {
        let text = root.read_file(name)?.unwrap_or_default();
        let is_true = match test.split_at_checked(1) {
            // `npm init` writes a test script that only fails.
            Some(("#", pointer)) => parse_configuration(name, &text)
                .pointer(pointer)
                .is_some_and(|value| !value.as_str().is_some_and(|script| script.contains("no test specified"))),
            Some((_, word)) => {
                let code_lines = text.lines().filter_map(|line| line.split('#').next());
                let mut words = code_lines.flat_map(|line| line.split(|c: char| !c.is_alphanumeric() && c != '/'));
                words.any(|other| other == word)
            }
            None => true,
        };
        if is_true {
            return Ok(true);
        }
    }
    Ok(false)
}

/// Returns the keys of a JSON, TOML or INI file, or the targets of a Makefile. An invalid file has none.
fn parse_configuration(name: &str, text: &str) -> Json {
    match name.to_lowercase().rsplit_once('.') {
        Some((_, "json")) => serde_json::from_str(text).unwrap_or_default(),
        Some((_, "toml")) => toml::from_str(text).unwrap_or_default(),
        Some(_) => {
            let mut sections = json!({});
            let mut section = "";
            for line in text.lines().map(str::trim) {
                if let Some(header) = line.strip_prefix('[').and_then(|line| line.strip_suffix(']')) {
                    section = header;
                } else if let Some((key, _)) = line.split_once(['=', ':']) {
                    sections[section][key.trim()] = Json::Bool(true);
                }
            }
            sections
        }
        None => {
            let rules =
                text.lines().filter(|line| !line.starts_with(['\t', '#'])).filter_map(|line| line.split_once(':'));
            let rules = rules.filter(|(targets, rest)| !targets.contains('=') && !rest.starts_with('='));
            rules.flat_map(|(targets, _)| targets.split_whitespace()).map(|target| (target, true)).collect()
        }
    }
}
