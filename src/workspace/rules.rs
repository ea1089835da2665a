//! Finds a project's rule files and determines when each applies.

use std::collections::HashSet;
use std::path::Path;

use serde::Serialize;

use super::conventions::{CONVENTIONS, RuleConvention, ScopeSupport, matches_wildcard};
use super::files::{get_file_name, trim_blank_lines};
use super::front_matter::{FrontMatter, extract_title};
use super::imports::find_imports;
use super::patterns::rebase_glob;
use super::root::WorkspaceRoot;
use super::walk::Listing;
use crate::Result;
use crate::diagnostic::Caller;
use crate::forbidden::{compile_patterns, strip_backup_suffix};

const MAX_TOTAL_BYTES: usize = 4 << 20;
/// The `AGENTS.md` files of subdirectories are included up to this total size, and are conditional above it.
const MAX_NESTED_BYTES: usize = 32 << 10;
const MAX_IMPORT_DEPTH: usize = 5;
const MAX_TITLE_LENGTH: usize = 120;
const GLOB_KEYS: [&str; 3] = ["globs", "paths", "applyTo"];

/// An item of the `instructions` or `conditional_instructions` input.
#[derive(Clone, Serialize)]
pub(super) struct Rule {
    path: String,
    text: String,
    /// The directory that the rule governs; empty for the workspace itself.
    #[serde(skip_serializing_if = "String::is_empty")]
    directory: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    description: String,
    /// Relative to the workspace.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    globs: Vec<String>,
    #[serde(skip)]
    is_conditional: bool,
}

enum Activation {
    Always,
    Globs(Vec<String>),
    /// The model reads the rule if its description is relevant.
    OnRequest,
    /// Only the user can select the rule.
    Manual,
}

struct RuleLoader<'a> {
    root: &'a WorkspaceRoot,
    focus_paths: &'a [String],
    listing: &'a Listing,
    caller: Caller,
    rules: Vec<Rule>,
    total_bytes: usize,
}

/// Returns the rules that apply now, and the conditional rules. `listing` contains the files under `focus_paths`.
pub(super) fn scan_rules(
    root: &WorkspaceRoot,
    listing: &Listing,
    focus_paths: &[String],
    caller: Caller,
) -> Result<(Vec<Rule>, Vec<Rule>)> {
    let mut loader = RuleLoader { root, focus_paths, listing, caller, rules: Vec::new(), total_bytes: 0 };
    for directory in root.list_ancestors().iter().chain(&listing.agent_directories) {
        for convention in CONVENTIONS.rules.iter().filter(|convention| convention.nested || !is_subdirectory(directory))
        {
            let paths: Vec<String> =
                convention.paths.iter().flat_map(|pattern| root.find_files(directory, pattern)).collect();
            for path in &paths {
                let inner_path = path[directory.len()..].trim_start_matches('/');
                let is_inside = |prefix: &String| matches_wildcard(&format!("{prefix}*"), inner_path);
                if CONVENTIONS.non_rule_directories.iter().any(is_inside) {
                    continue;
                }
                match get_skip_reason(convention, directory, inner_path, &paths) {
                    Some(reason) => root.notes.record_skip(path, reason),
                    None => loader.load_rule(convention, directory, path)?,
                }
            }
        }
    }
    Ok(loader.partition_rules())
}

impl RuleLoader<'_> {
    fn load_rule(&mut self, convention: &RuleConvention, directory: &str, path: &str) -> Result<()> {
        let root = self.root;
        let Some(text) = root.read_file(path)? else { return Ok(()) };
        let (front_matter, body) = match convention.scope {
            ScopeSupport::None => (FrontMatter::default(), &*text),
            _ => FrontMatter::parse(&text),
        };
        let is_focused = self.focus_paths.iter().any(|focus_path| focus_path == path);
        let (globs, is_conditional) = match get_activation(&front_matter, convention.scope) {
            _ if is_focused => (Vec::new(), false),
            Activation::Always if is_subdirectory(directory) => (vec!["/**".to_owned()], true),
            Activation::Always => (Vec::new(), false),
            Activation::Globs(globs) => (globs, true),
            Activation::OnRequest => (Vec::new(), true),
            Activation::Manual => {
                let reason = format!(
                    "it is a manual or disabled rule; {} with its path includes it",
                    self.caller.format_option("focus")
                );
                root.notes.record_skip(path, &reason);
                return Ok(());
            }
        };
        let has_globs = !globs.is_empty();
        let base_directory = root.get_base_path(directory);
        let globs: Vec<String> =
            globs.iter().flat_map(|glob| rebase_glob(glob, &base_directory, &root.prefix)).collect();
        if has_globs && globs.is_empty() {
            root.notes.record_skip(path, "its globs match no path inside the workspace");
            return Ok(());
        }
        let rule = Rule {
            path: path.to_owned(),
            text: body.to_owned(),
            directory: directory.to_owned(),
            description: front_matter.get_text("description").unwrap_or_default(),
            is_conditional: is_conditional && globs != ["*"] && !self.matches_focus(&globs),
            globs,
        };
        self.add_rule(rule, convention.imports, 0, &mut HashSet::from([path.to_owned()]))
    }

    /// Adds `rule`, then the files that it imports, which inherit its scope.
    fn add_rule(
        &mut self,
        mut rule: Rule,
        has_imports: bool,
        depth: usize,
        visited: &mut HashSet<String>,
    ) -> Result<()> {
        let root = self.root;
        if self.total_bytes + rule.text.len() > MAX_TOTAL_BYTES {
            root.notes.record_skip(&rule.path, format!("rule files exceed the limit of {} MiB", MAX_TOTAL_BYTES >> 20));
            return Ok(());
        }
        self.total_bytes += rule.text.len();
        let imports =
            if has_imports { find_imports(root, &rule.path, &rule.directory, &rule.text) } else { Vec::new() };
        let is_only_imports = rule.text.split_whitespace().count() == imports.len();
        rule.text = format!("{}\n", trim_blank_lines(&rule.text));
        if !is_only_imports {
            self.rules.push(rule.clone());
        }
        for path in imports {
            if visited.contains(&path) {
                continue;
            }
            if depth == MAX_IMPORT_DEPTH {
                root.notes.record_skip(&path, format!("its import depth exceeds the limit of {MAX_IMPORT_DEPTH}"));
                continue;
            }
            visited.insert(path.clone());
            if let Some(text) = root.read_file(&path)? {
                let is_markdown = matches_wildcard("*.md*", &path) || !get_file_name(&path).contains('.');
                let text = if is_markdown {
                    let (_, body) = FrontMatter::parse(&text);
                    body.to_owned()
                } else {
                    text
                };
                self.add_rule(Rule { path, text, ..rule.clone() }, is_markdown, depth + 1, visited)?;
            }
        }
        Ok(())
    }

    /// Whether `globs` match a focus path or a file under one.
    fn matches_focus(&self, globs: &[String]) -> bool {
        if globs.is_empty() || self.focus_paths.is_empty() {
            return false;
        }
        let is_focused = |file: &&String| self.focus_paths.iter().any(|focus| Path::new(file).starts_with(focus));
        let mut paths = self.focus_paths.iter().chain(self.listing.files.iter().filter(is_focused));
        compile_patterns(globs.iter().map(String::as_str))
            .is_some_and(|matcher| paths.any(|path| matcher.matched_path_or_any_parents(path, false).is_ignore()))
    }

    /// Splits the rules into unconditional and conditional ones, keeping the first of each set of duplicates.
    fn partition_rules(mut self) -> (Vec<Rule>, Vec<Rule>) {
        let is_nested_agents_file = |rule: &Rule| {
            is_subdirectory(&rule.directory)
                && matches_wildcard("AGENTS*.md", &rule.path.replace(&format!("{}/", rule.directory), ""))
        };
        let nested = self.rules.iter().filter(|rule| is_nested_agents_file(rule));
        let nested_texts: HashSet<&String> = nested.map(|rule| &rule.text).collect();
        let includes_nested = nested_texts.iter().map(|text| text.len()).sum::<usize>() <= MAX_NESTED_BYTES;
        for rule in &mut self.rules {
            rule.is_conditional &= !(includes_nested && is_nested_agents_file(rule));
            if rule.is_conditional && rule.description.is_empty() {
                rule.description = extract_title(&rule.text, MAX_TITLE_LENGTH).unwrap_or_default();
            }
        }
        self.rules.sort_by_key(|rule| rule.is_conditional);
        let mut seen = HashSet::new();
        self.rules.retain(|rule| {
            let text = rule.text.trim().to_owned();
            let is_duplicate_of_global = seen.contains(&(text.clone(), Vec::new(), false));
            let is_duplicate = is_duplicate_of_global || seen.contains(&(text.clone(), rule.globs.clone(), false));
            !is_duplicate && seen.insert((text, rule.globs.clone(), rule.is_conditional))
        });
        self.rules.into_iter().partition(|rule| !rule.is_conditional)
    }
}

fn is_subdirectory(directory: &str) -> bool {
    !directory.is_empty() && !directory.starts_with("..")
}

/// Returns why the agent would not load `inner_path`, one of `sibling_paths` in `directory`.
fn get_skip_reason(
    convention: &RuleConvention,
    directory: &str,
    inner_path: &str,
    sibling_paths: &[String],
) -> Option<String> {
    let name = get_file_name(inner_path);
    let stem = name.rsplit_once('.').map_or(name, |(stem, _)| stem);
    let has_extension = |extension: &String| matches_wildcard(&format!("*.{extension}"), name);
    let is_override = |path: &String| get_file_name(path).eq_ignore_ascii_case("AGENTS.override.md");
    // `docs/agents.md` and `models/gemini.md` are pages about agents, not rule files for them.
    let is_documentation = is_subdirectory(directory)
        && name == inner_path
        && !name.starts_with(|c: char| c.is_ascii_uppercase())
        && (!name.starts_with("agents") || directory.split('/').any(|segment| matches_wildcard("doc*", segment)));
    if strip_backup_suffix(name).or(strip_backup_suffix(stem)).is_some() || name.starts_with('#') {
        Some("it is a backup file".to_owned())
    } else if !convention.extensions.is_empty() && !convention.extensions.iter().any(has_extension) {
        Some(format!("a rule file in this directory must end in `.{}`", convention.extensions.join("` or `.")))
    } else if name.eq_ignore_ascii_case("AGENTS.md") && sibling_paths.iter().any(is_override) {
        Some("`AGENTS.override.md` replaces it".to_owned())
    } else {
        is_documentation.then(|| "a rule file in this directory needs an upper-case name".to_owned())
    }
}

fn get_activation(front_matter: &FrontMatter, scope: ScopeSupport) -> Activation {
    let globs: Vec<String> = GLOB_KEYS.iter().flat_map(|key| front_matter.get_globs(key)).collect();
    let matches_all = globs.iter().any(|glob| matches!(&**glob, "*" | "**" | "**/*"))
        && !globs.iter().any(|glob| glob.starts_with('!'));
    let always_apply = front_matter.get_bool("alwaysApply");
    match front_matter.get_keyword("trigger").as_deref() {
        Some("always_on") => Activation::Always,
        Some("model_decision") => Activation::OnRequest,
        Some("manual") => Activation::Manual,
        _ if always_apply == Some(true) || matches_all => Activation::Always,
        _ if !globs.is_empty() => Activation::Globs(globs),
        // An empty list disables a rule in Cline.
        _ if front_matter.get_keyword("paths").is_some_and(|paths| paths.replace(' ', "") == "[]") => {
            Activation::Manual
        }
        _ if scope != ScopeSupport::Required && always_apply.is_none() => Activation::Always,
        _ if front_matter.is_empty() || front_matter.get_text("description").is_some() => Activation::OnRequest,
        _ => Activation::Manual,
    }
}
