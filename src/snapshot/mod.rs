//! Golden files: the output of each prompt for each example of each variant.

use std::fmt::{self, Write};
use std::path::Path;

use foldhash::HashSet;
use serde::Serialize;
use sha2::{Digest, Sha256};

use crate::source::{OutputDirectory, sanitize_file_name};
use crate::{Example, GenerationOptions, Pack, Prompt, Result};

const DIRECTORY_NAME: &str = "snapshots";

/// The expected snapshots of a pack, and the directory that holds the stored ones.
pub struct Snapshots {
    directory: OutputDirectory,
    /// `(file name, text)` pairs.
    expected: Vec<(String, String)>,
}

/// A stored snapshot that differs from the expected one.
#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct StaleSnapshot {
    /// Its path in the pack.
    pub file: String,
    /// How it differs.
    pub status: SnapshotStatus,
    /// For a changed file: the unified diff from the stored to the expected text.
    pub diff: String,
}

/// How a [`StaleSnapshot`] differs.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum SnapshotStatus {
    /// Its text differs.
    Changed,
    /// It is not stored.
    Missing,
    /// No example produces it.
    Obsolete,
}

impl Snapshots {
    /// Builds every example of `pack`, whose snapshots are in `snapshots/` under `pack_directory`.
    pub fn new(pack: &Pack, pack_directory: &Path) -> Result<Self> {
        let mut expected = Vec::new();
        let mut used_names = HashSet::default();
        for example in pack.list_examples()? {
            for prompt_name in &example.prompts {
                let name = make_file_name(&example, prompt_name, &used_names);
                let text = format_snapshot(&pack.build_prompt(prompt_name, &example.target, &example.inputs)?);
                if used_names.insert(name.to_lowercase()) {
                    expected.push((name, text));
                }
            }
        }
        Ok(Self { directory: OutputDirectory::open(pack_directory.join(DIRECTORY_NAME))?, expected })
    }

    /// Returns the number of expected files.
    pub fn count_files(&self) -> usize {
        self.expected.len()
    }

    /// Compares the stored snapshots with the expected ones, without writing.
    pub fn find_stale(&self) -> Result<Vec<StaleSnapshot>> {
        let mut stale = Vec::new();
        let get_path = |name: &str| format!("{DIRECTORY_NAME}/{name}");
        let mut report = |name: &str, status, diff| stale.push(StaleSnapshot { file: get_path(name), status, diff });
        for (name, expected) in &self.expected {
            let Some(stored) = self.directory.read_file(name)? else {
                report(name, SnapshotStatus::Missing, String::new());
                continue;
            };
            // Git may have converted the line endings of the stored file.
            let stored = stored.replace("\r\n", "\n");
            let expected = expected.replace("\r\n", "\n");
            if stored != expected {
                let path = get_path(name);
                let diff = similar::TextDiff::from_lines(&stored, &expected);
                let patch = diff.unified_diff().header(&format!("a/{path}"), &format!("b/{path}")).to_string();
                report(name, SnapshotStatus::Changed, patch);
            }
        }
        for name in self.list_obsolete() {
            report(&name, SnapshotStatus::Obsolete, String::new());
        }
        Ok(stale)
    }

    /// Updates the directory, and returns what was stale. Only files that promptc wrote are modified.
    pub fn update_files(mut self) -> Result<Vec<StaleSnapshot>> {
        let stale = self.find_stale()?;
        let obsolete = self.list_obsolete();
        self.directory.write_files(&self.expected)?;
        self.directory.remove_files(&obsolete)?;
        Ok(stale)
    }

    fn list_obsolete(&self) -> Vec<String> {
        let expected: HashSet<&str> = self.expected.iter().map(|(name, _)| name.as_str()).collect();
        self.directory.list_managed_files().filter(|name| !expected.contains(name)).map(str::to_owned).collect()
    }
}

impl fmt::Display for SnapshotStatus {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// Joins the variant, the model, the example's other keys and the prompt. A long or used name ends in a hash.
fn make_file_name(example: &Example, prompt_name: &str, used_names: &HashSet<String>) -> String {
    const MAX_STEM_BYTES: usize = 120;
    let prompt = (prompt_name != Pack::MAIN_PROMPT).then(|| format!("prompt={prompt_name}"));
    let mut words = vec![&*example.variant, &example.target.model];
    words.extend(example.target.provider.as_deref());
    words.extend(example.settings.iter().map(|setting| setting.trim_end_matches("=true")));
    words.extend(prompt.as_deref());
    let stem = sanitize_file_name(&words.join("--").replace('=', "-"));
    if stem.len() <= MAX_STEM_BYTES && !used_names.contains(&format!("{}.txt", stem.to_lowercase())) {
        return stem + ".txt";
    }
    let hash = format!("{:x}", Sha256::digest(words.join("\0")));
    format!("{}--{hash:.8}.txt", &stem[..stem.floor_char_boundary(MAX_STEM_BYTES)])
}

fn format_snapshot(prompt: &Prompt) -> String {
    let model = &prompt.model;
    let calls = if prompt.native.is_native() { "native" } else { "xml" };
    let mut text = format!("model: {}\nprovider: {}\nfamily: {}\n", model.id, model.provider.id, model.family);
    let _ = write!(text, "variant: {}\ntool calls: {calls}\n\n--- system ---\n{}\n", prompt.variant, prompt.system);
    for message in &prompt.messages {
        let _ = write!(text, "\n{}\n{}\n", message.role.get_heading(), message.content);
    }
    if prompt.native.is_native() {
        let _ = writeln!(text, "\n--- tools ---\n{:#}", serde_json::json!(prompt.tools));
    }
    if prompt.options != GenerationOptions::default() {
        let _ = writeln!(text, "\n--- request ---\n{:#}", serde_json::json!(prompt.options));
    }
    if let Some(schema) = &prompt.output {
        let _ = writeln!(text, "\n--- output ---\n{schema:#}");
    }
    text
}
