//! Checks and compares packs.

use super::options::parse_selection;
use super::pack::run_selection;
use super::{HostPack, encode_json};
use crate::diff::{Diff, DiffOptions};
use crate::{Noted, Result};

/// The differences between two packs.
pub struct HostDiff(Diff);

impl HostPack {
    /// Returns the result of `check --format json`.
    pub fn check_pack(&self) -> Result<String> {
        encode_json(&self.compiler.check()?)
    }

    /// Compares `old` with this pack: for every model and input, or for the one build that `options` selects.
    pub fn diff_pack(&self, old: &Self, options: &str, verbose: bool) -> Result<Noted<HostDiff>> {
        let selection = parse_selection(options, self.key_style)?;
        let old_pack = Ok(Some(old.compiler.get_pack().clone()));
        let diff_options = DiffOptions { verbose, ..DiffOptions::default() };
        let diff = run_selection(selection, |selection| self.compiler.diff(old_pack, selection, diff_options))?;
        Ok(Noted { value: HostDiff(diff.value), notes: diff.notes })
    }
}

impl HostDiff {
    /// Returns whether any build differs or may differ.
    pub fn has_differences(&self) -> bool {
        self.0.has_differences()
    }

    /// Returns the report of `diff --format json`.
    pub fn to_json(&self) -> Result<String> {
        encode_json(&self.0)
    }

    /// Returns the report as text, or a unified diff if one build was selected.
    pub fn to_text(&self) -> String {
        match &self.0.patch {
            Some(patch) => patch.clone(),
            None => self.0.to_text(false),
        }
    }

    /// Returns the report as GitHub Markdown.
    pub fn to_markdown(&self) -> String {
        self.0.to_markdown()
    }

    /// Returns the report as an HTML page.
    pub fn to_html(&self) -> String {
        self.0.to_html()
    }
}
