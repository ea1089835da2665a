//! Indexes the notes that a project keeps for its agents.

use serde::Serialize;

use super::conventions::CONVENTIONS;
use super::front_matter::{FrontMatter, extract_title};
use super::root::WorkspaceRoot;
use crate::Result;

const MAX_ENTRIES: usize = 200;
const MAX_TITLE_LENGTH: usize = 80;

/// An item of the `memory` input.
#[derive(Serialize)]
pub(super) struct MemoryEntry {
    title: String,
    path: String,
    category: String,
}

pub(super) fn scan_memory(root: &WorkspaceRoot) -> Result<Vec<MemoryEntry>> {
    let mut entries = Vec::new();
    for directory in &CONVENTIONS.memory {
        for path in root.find_files("", &format!("{directory}/**/*.md")) {
            if entries.len() == MAX_ENTRIES {
                root.notes.record_skip(&path, format!("the memory index exceeds the limit of {MAX_ENTRIES} notes"));
                continue;
            }
            let Some(text) = root.read_file(&path)? else { continue };
            let (front_matter, body) = FrontMatter::parse(&text);
            let title = extract_title(front_matter.get_text("title").as_deref().unwrap_or(body), MAX_TITLE_LENGTH);
            let subdirectory = path[directory.len() + 1..].split_once('/').map_or("", |(name, _)| name);
            let category = front_matter.get_text("category").unwrap_or_else(|| subdirectory.to_owned());
            if let Some(title) = title {
                entries.push(MemoryEntry { title, path, category });
            }
        }
    }
    Ok(entries)
}
