//! Collects what a scan skipped, and why.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Display;
use std::sync::{Mutex, PoisonError};

use super::files::collapse_whitespace;

const MAX_NOTES: usize = 50;
/// More paths than this with the same reason are reported in one note.
const MAX_PATHS_PER_REASON: usize = 8;

/// The skipped paths, by reason.
#[derive(Default)]
pub(super) struct Notes(Mutex<BTreeMap<String, BTreeSet<String>>>);

impl Notes {
    pub fn record_skip(&self, path: &str, reason: impl Display) {
        let mut paths_by_reason = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        paths_by_reason.entry(reason.to_string()).or_default().insert(collapse_whitespace(path));
    }

    pub fn format_lines(&self) -> Vec<String> {
        let mut lines = Vec::new();
        for (reason, paths) in self.0.lock().unwrap_or_else(PoisonError::into_inner).iter() {
            match paths.first() {
                Some(first) if paths.len() > MAX_PATHS_PER_REASON => {
                    lines.push(format!("skipped `{first}` and {} more: {reason}", paths.len() - 1))
                }
                _ => lines.extend(paths.iter().map(|path| format!("skipped `{path}`: {reason}"))),
            }
        }
        lines.sort_unstable();
        if lines.len() > MAX_NOTES {
            let omitted_count = lines.len() - MAX_NOTES;
            lines.truncate(MAX_NOTES);
            lines.push(format!("{omitted_count} more notes are omitted"));
        }
        lines
    }
}
