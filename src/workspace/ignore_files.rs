//! Reads agents' ignore files, in any directory of the repository, into forbidden patterns.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use indexmap::IndexSet;
use serde::Deserialize;

use super::conventions::{CONVENTIONS, matches_wildcard};
use super::files::{
    collapse_whitespace, get_parent, get_relative_path, is_git_directory, join_path, list_directory, read_pattern_text,
};
use super::notes::Notes;
use super::patterns::{rebase_glob, rebase_pattern};
use crate::forbidden::{ForbiddenMatcher, MAX_PATTERN_BYTES, list_default_patterns};
use crate::{Code, Error, Result};

const MAX_PATTERNS: usize = 5_000;
const MAX_INCLUDE_DEPTH: usize = 5;

/// The ignore files under one base directory, loaded on demand. All paths are relative to that directory.
pub(super) struct IgnoreFiles {
    base: PathBuf,
    /// The workspace's path. An ignore file inside the workspace cannot link to a file outside it.
    workspace: String,
    notes: Arc<Notes>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// By index in `CONVENTIONS.ignore_files` and directory, so a parent directory precedes its subdirectories.
    patterns: BTreeMap<(usize, String), Vec<String>>,
    matchers: BTreeMap<String, Arc<ForbiddenMatcher>>,
}

/// `.soulforge/forbidden.json`, or a settings file of Claude Code.
#[derive(Deserialize)]
struct JsonIgnoreFile {
    #[serde(default)]
    patterns: Vec<String>,
    #[serde(default)]
    permissions: Permissions,
}

#[derive(Default, Deserialize)]
struct Permissions {
    #[serde(default)]
    deny: Vec<String>,
}

impl IgnoreFiles {
    pub fn new(base: PathBuf, workspace: String, notes: Arc<Notes>) -> Self {
        Self { base, workspace, notes, state: Mutex::default() }
    }

    /// Whether the defaults or an ignore file in a parent directory of `path` forbid it.
    pub fn is_forbidden(&self, path: &str) -> Result<bool> {
        Ok(self.get_matcher(get_parent(path))?.matches_path(path, false))
    }

    /// Returns the matcher for the entries of `directory`, loading its ignore files and those of its ancestors.
    pub fn get_matcher(&self, directory: &str) -> Result<Arc<ForbiddenMatcher>> {
        if let Some(matcher) = self.lock_state().matchers.get(directory) {
            return Ok(matcher.clone());
        }
        let mut matcher = match directory {
            "" => Arc::new(ForbiddenMatcher::new([])),
            _ => self.get_matcher(get_parent(directory))?,
        };
        // Patterns appear in the prompt, so nothing is loaded from a forbidden directory.
        let is_forbidden = !directory.is_empty() && matcher.matches_path(directory, true);
        let files = if is_forbidden { Vec::new() } else { self.find_ignore_files(directory) };
        if !files.is_empty() {
            // The first pass omits symlinks and `!include`, whose targets its patterns can forbid.
            matcher = self.load_files(directory, &files, None)?;
            matcher = self.load_files(directory, &files, Some(&matcher))?;
        }
        self.lock_state().matchers.insert(directory.to_owned(), matcher.clone());
        Ok(matcher)
    }

    /// Returns the defaults, then the patterns loaded so far, relative to the workspace.
    pub fn list_workspace_patterns(&self) -> Result<Vec<String>> {
        let mut patterns: Vec<String> = list_default_patterns().map(String::from).collect();
        let project_patterns = self.list_patterns(&self.workspace, |_| true);
        // A repeated wildcard is kept, because it also covers the exceptions to the defaults.
        let is_redundant =
            |pattern: &str| !pattern.contains('*') && list_default_patterns().any(|default| default == pattern);
        patterns.extend(project_patterns.into_iter().filter(|pattern| !is_redundant(pattern)));
        if self.is_workspace_forbidden()? {
            patterns.push("*".to_owned());
        }
        Ok(patterns)
    }

    pub fn is_workspace_forbidden(&self) -> Result<bool> {
        Ok(!self.workspace.is_empty() && self.get_matcher(&self.workspace)?.matches_path(&self.workspace, true))
    }

    fn lock_state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Returns the patterns of the selected directories relative to `target`, in the format of [`ForbiddenMatcher`].
    fn list_patterns(&self, target: &str, is_selected: impl Fn(&str) -> bool) -> Vec<String> {
        let mut groups: BTreeMap<usize, Vec<String>> = BTreeMap::new();
        for ((index, directory), patterns) in
            self.lock_state().patterns.iter().filter(|((_, directory), _)| is_selected(directory))
        {
            let rebased = patterns.iter().flat_map(|pattern| rebase_pattern(pattern, directory, target));
            groups.entry(*index).or_default().extend(rebased);
        }
        let mut patterns = Vec::new();
        for (index, group) in groups {
            // The last matching pattern takes precedence, so the last of two duplicates is kept.
            let reversed: IndexSet<String> = group.into_iter().rev().collect();
            if reversed.iter().any(|pattern| pattern.starts_with('!')) {
                patterns.push(format!("# {}", CONVENTIONS.ignore_files[index]));
            }
            patterns.extend(reversed.into_iter().rev());
        }
        patterns
    }

    /// Returns the index in `CONVENTIONS.ignore_files` and the path of each ignore file in `directory`.
    fn find_ignore_files(&self, directory: &str) -> Vec<(usize, String)> {
        let list_entries = |directory: &str| list_directory(&self.base.join(directory)).unwrap_or_default();
        let entries = list_entries(directory);
        let mut files = Vec::new();
        for (index, convention) in CONVENTIONS.ignore_files.iter().enumerate() {
            let (first_name, second_name) = convention.split_once('/').unwrap_or((convention, ""));
            for (name, _) in entries.iter().filter(|(name, _)| name.eq_ignore_ascii_case(first_name)) {
                let path = join_path(directory, name);
                if second_name.is_empty() {
                    files.push((index, path));
                } else {
                    let children =
                        list_entries(&path).into_iter().filter(|(name, _)| name.eq_ignore_ascii_case(second_name));
                    files.extend(children.map(|(name, _)| (index, join_path(&path, &name))));
                }
            }
        }
        files
    }

    /// Stores the patterns of `files`, and returns the matcher for `directory`.
    fn load_files(
        &self,
        directory: &str,
        files: &[(usize, String)],
        target_matcher: Option<&ForbiddenMatcher>,
    ) -> Result<Arc<ForbiddenMatcher>> {
        let defaults = ForbiddenMatcher::new([]);
        let mut loaded: BTreeMap<(usize, String), Vec<String>> = BTreeMap::new();
        for (index, path) in files {
            let patterns = loaded.entry((*index, directory.to_owned())).or_default();
            self.read_patterns(directory, path, target_matcher, 0, patterns)?;
            patterns.retain(|pattern| {
                let negated = pattern.strip_prefix('!').map(|path| path.trim_matches('/'));
                let negates_default = negated.is_some_and(|path| defaults.matches_path(path, true));
                if negates_default {
                    self.notes.record_skip(pattern, "a default pattern cannot be negated");
                }
                !negates_default
            });
        }
        self.lock_state().patterns.extend(loaded);
        check_pattern_count(self.lock_state().patterns.values().map(Vec::len).sum())?;
        let patterns = self.list_patterns("", |ancestor| Path::new(directory).starts_with(ancestor));
        // The comment prevents a leading project pattern from being taken for a default.
        let matcher = ForbiddenMatcher::new(["#"].into_iter().chain(patterns.iter().map(String::as_str)));
        if matcher.exceeds_limit() {
            let reason = format!("are too complex to compile, or one exceeds the limit of {MAX_PATTERN_BYTES} bytes");
            return Err(Error::from_limit(format!("the forbidden patterns {reason}")));
        }
        Ok(Arc::new(matcher))
    }

    /// Appends the patterns of `path` to `patterns`. Without `target_matcher`, symlinks and `!include` are skipped.
    fn read_patterns(
        &self,
        directory: &str,
        path: &str,
        target_matcher: Option<&ForbiddenMatcher>,
        depth: usize,
        patterns: &mut Vec<String>,
    ) -> Result<()> {
        let make_error = |reason: &dyn Display| make_ignore_file_error(path, reason);
        let real_path = dunce::canonicalize(self.base.join(path)).map_err(|error| make_error(&error))?;
        let boundary = if Path::new(directory).starts_with(&self.workspace) { &self.workspace } else { "" };
        let target = get_relative_path(&self.base, &real_path).filter(|target| Path::new(target).starts_with(boundary));
        // A settings file can be a symlink to anywhere, because only its `Read` rules are printed.
        if !is_settings_file(path) && (target.as_deref() != Some(path) || depth > 0) {
            let target = target.ok_or_else(|| make_error(&"it resolves outside the workspace"))?;
            let Some(matcher) = target_matcher else { return Ok(()) };
            if matcher.matches_path(&target, false) || real_path.ancestors().any(is_git_directory) {
                return Err(make_error(&"it resolves to a forbidden file"));
            }
        }
        let text = read_pattern_text(&real_path).map_err(|error| make_error(&error))?;
        let lines = if path.to_lowercase().ends_with(".json") && !text.trim().is_empty() {
            self.parse_json_patterns(directory, path, &text)
        } else {
            text.lines().map(|line| line.trim().to_owned()).collect()
        };
        for line in lines.into_iter().filter(|line| !line.is_empty() && !line.starts_with('#')) {
            match line.strip_prefix("!include ") {
                Some(_) if target_matcher.is_none() => {}
                Some(_) if depth == MAX_INCLUDE_DEPTH => {
                    return Err(make_error(&format!("`!include` exceeds the limit of {MAX_INCLUDE_DEPTH} levels")));
                }
                Some(included) => {
                    let included = join_path(directory, included.trim());
                    self.read_patterns(directory, &included, target_matcher, depth + 1, patterns)?;
                    // Each include counts toward the limit, which bounds the number of files read.
                    patterns.push(String::new());
                }
                None => patterns.push(line),
            }
            check_pattern_count(patterns.len())?;
        }
        if depth == 0 {
            patterns.retain(|pattern| !pattern.is_empty());
        }
        Ok(())
    }

    fn parse_json_patterns(&self, directory: &str, path: &str, text: &str) -> Vec<String> {
        let is_settings = is_settings_file(path);
        let strings = match serde_json::from_str::<JsonIgnoreFile>(text) {
            Ok(file) if is_settings => file.permissions.deny,
            Ok(file) if !file.patterns.is_empty() => file.patterns,
            result => {
                // A syntax error must not expose the files that the list was written to exclude.
                if let Err(error) = result {
                    self.notes
                        .record_skip(path, format!("it is invalid ({error}); its strings still apply as patterns"));
                }
                text.split('"').skip(1).step_by(2).filter(|string| *string != "patterns").map(String::from).collect()
            }
        };
        let strings = strings.iter().map(|string| collapse_whitespace(string));
        if is_settings {
            strings.filter_map(|rule| self.convert_read_rule(directory, &rule)).collect()
        } else {
            strings.collect()
        }
    }

    /// Converts Claude Code's `Read(PATH)` to a pattern relative to `directory`. `//` starts an absolute path.
    fn convert_read_rule(&self, directory: &str, rule: &str) -> Option<String> {
        let path = rule.strip_prefix("Read(")?.strip_suffix(')')?;
        let absolute_path = match (path.strip_prefix("//"), path.strip_prefix("~/")) {
            (Some(tail), _) => format!("/{tail}"),
            (_, Some(tail)) => format!("{}/{tail}", std::env::home_dir()?.display()),
            _ => return Some(path.to_owned()),
        };
        let target = self.base.join(directory);
        rebase_glob(&absolute_path, "", target.to_str()?.trim_matches('/')).into_iter().next()
    }
}

pub(super) fn make_ignore_file_error(path: &str, reason: &dyn Display) -> Error {
    Error::new(Code::Workspace, format!("cannot read the ignore file `{}`: {reason}", collapse_whitespace(path)))
        .with_help("the files that it excludes could reach the prompt; make it a UTF-8 file inside the workspace")
}

fn is_settings_file(path: &str) -> bool {
    matches_wildcard("*.claude/settings*.json", path)
}

fn check_pattern_count(count: usize) -> Result<()> {
    if count > MAX_PATTERNS {
        return Err(Error::from_limit(format!("the workspace exceeds the limit of {MAX_PATTERNS} forbidden patterns")));
    }
    Ok(())
}
