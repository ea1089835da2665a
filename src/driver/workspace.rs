//! The options of a workspace scan, as flags and as keys of a `build --batch` line.

use std::path::{Path, PathBuf};

use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer};
use serde_json::Value as Json;

use crate::diagnostic::Caller;
use crate::workspace::{Scan, ScanResult, SoulMap};
use crate::{Inputs, Result};

/// The workspace from which a build takes inputs.
#[derive(Debug, Clone, Default, PartialEq, Deserialize, JsonSchema)]
#[cfg_attr(feature = "cli", derive(clap::Args))]
#[serde(default)]
pub struct WorkspaceOptions {
    /// Fill the inputs from a project: its rules, git status, skills and more [default DIR: .]
    #[cfg_attr(feature = "cli", arg(long, value_name = "DIR", num_args = 0..=1, default_missing_value = "."))]
    #[serde(deserialize_with = "deserialize_directory")]
    pub workspace: Option<PathBuf>,
    /// The optional parts of the scan. Setting any of them implies `workspace`.
    #[cfg_attr(feature = "cli", command(flatten))]
    #[serde(flatten)]
    pub scan: ScanOptions,
}

/// The optional parts of a scan.
#[derive(Debug, Clone, Default, PartialEq, Deserialize, JsonSchema)]
#[cfg_attr(feature = "cli", derive(clap::Args))]
#[serde(default)]
pub struct ScanOptions {
    /// Add the Soul Map, a ranked outline of the project's code [default TOKENS: 2500]
    #[cfg_attr(
        feature = "cli",
        arg(long, value_name = "TOKENS", num_args = 0..=1, require_equals = true, default_missing_value = "2500")
    )]
    #[serde(deserialize_with = "deserialize_token_budget")]
    pub soul_map: Option<usize>,
    /// Rank a file or directory first in the Soul Map, and include the rules that apply to it
    #[cfg_attr(feature = "cli", arg(long, value_name = "PATH"))]
    pub focus: Vec<PathBuf>,
    /// Rank the Soul Map by the words and identifiers of a task description
    #[cfg_attr(feature = "cli", arg(long, value_name = "TEXT", allow_hyphen_values = true))]
    pub query: Option<String>,
    /// Load one of the project's skills
    #[cfg_attr(feature = "cli", arg(long, value_name = "NAME"))]
    pub skill: Vec<String>,
}

impl WorkspaceOptions {
    fn requests_scan(&self) -> bool {
        *self != Self::default()
    }

    pub(super) fn apply_to(&self, inputs: &mut Inputs, notes: &mut Vec<String>) -> Result<()> {
        if self.requests_scan() {
            let directory = self.workspace.as_deref().unwrap_or(Path::new("."));
            let mut result = self.scan.scan_workspace_for(inputs.caller, directory)?;
            notes.append(&mut result.notes);
            result.fill(inputs)?;
        }
        Ok(())
    }

    /// If these options request a scan, takes each unset option from `defaults`.
    pub(super) fn inherit_defaults(&mut self, defaults: &Self) {
        if !self.requests_scan() {
            return;
        }
        let Self { workspace, scan: ScanOptions { soul_map, focus, query, skill } } = defaults.clone();
        self.workspace = self.workspace.take().or(workspace);
        self.scan.soul_map = self.scan.soul_map.or(soul_map);
        self.scan.query = self.scan.query.take().or(query);
        if self.scan.focus.is_empty() {
            self.scan.focus = focus;
        }
        if self.scan.skill.is_empty() {
            self.scan.skill = skill;
        }
    }
}

impl ScanOptions {
    /// Computes every input that comes from the project in `directory`.
    pub fn scan_workspace(&self, directory: &Path) -> Result<ScanResult> {
        self.scan_workspace_for(Caller::Library, directory)
    }

    /// Computes only the `soul_map` input.
    pub fn scan_map(&self, directory: &Path) -> Result<ScanResult> {
        self.scan_map_for(Caller::Library, directory)
    }

    /// Like [`Self::scan_workspace`], with the notes and the progress bar of `caller`.
    #[doc(hidden)]
    pub fn scan_workspace_for(&self, caller: Caller, directory: &Path) -> Result<ScanResult> {
        self.create_scan(directory, &create_progress_reporter(caller)).run_for(caller)
    }

    /// Like [`Self::scan_map`], with the progress bar of `caller`.
    #[doc(hidden)]
    pub fn scan_map_for(&self, caller: Caller, directory: &Path) -> Result<ScanResult> {
        self.create_scan(directory, &create_progress_reporter(caller)).run_map()
    }

    fn create_scan<'a>(&self, directory: &Path, progress: &'a ProgressReporter) -> Scan<'a> {
        // A focus is relative to the workspace, or else to the current directory, as a shell completes it.
        let resolve_focus = |path: &PathBuf| {
            if directory.join(path).exists() {
                path.clone()
            } else {
                dunce::canonicalize(path).unwrap_or_else(|_| path.clone())
            }
        };
        let requests_map = self.soul_map.is_some() || !self.focus.is_empty() || self.query.is_some();
        let soul_map = requests_map.then(|| SoulMap {
            tokens: self.soul_map.unwrap_or(SoulMap::DEFAULT_TOKENS),
            focus: self.focus.iter().map(resolve_focus).collect(),
            query: self.query.clone(),
            ..SoulMap::default()
        });
        Scan { directory: directory.to_owned(), skills: self.skill.clone(), soul_map, progress }
    }
}

/// Receives the number of completed source files and their total.
type ProgressReporter = Box<dyn Fn(usize, usize) + Sync>;

fn create_progress_reporter(caller: Caller) -> ProgressReporter {
    match caller {
        #[cfg(feature = "cli")]
        Caller::Command => create_progress_bar(),
        _ => Box::new(|_, _| {}),
    }
}

/// Returns a callback that draws a progress bar if standard error is a terminal. Dropping it clears the bar.
#[cfg(feature = "cli")]
fn create_progress_bar() -> ProgressReporter {
    const DISPLAY_DELAY: std::time::Duration = std::time::Duration::from_millis(100);
    let bar = indicatif::ProgressBar::no_length().with_finish(indicatif::ProgressFinish::AndClear);
    Box::new(move |completed_count, total_count| {
        if bar.elapsed() >= DISPLAY_DELAY {
            bar.update(|state| {
                state.set_len(total_count as u64);
                state.set_pos(completed_count as u64);
            });
        }
    })
}

fn deserialize_directory<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<PathBuf>, D::Error> {
    deserialize_optional_value(deserializer, ".".into())
}

fn deserialize_token_budget<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<usize>, D::Error> {
    deserialize_optional_value(deserializer, SoulMap::DEFAULT_TOKENS)
}

/// Deserializes the value of a flag whose value is optional. `true` means `default_value`.
fn deserialize_optional_value<'de, D: Deserializer<'de>, T: DeserializeOwned>(
    deserializer: D,
    default_value: T,
) -> Result<Option<T>, D::Error> {
    match Json::deserialize(deserializer)? {
        Json::Bool(is_enabled) => Ok(is_enabled.then_some(default_value)),
        value => serde_json::from_value(value).map_err(serde::de::Error::custom),
    }
}
