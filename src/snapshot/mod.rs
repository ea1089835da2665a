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
        let (mut expected, mut used_names) = (Vec::new(), HashSet::default());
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
            // Git may have converted the line endings of the stored file.
            match self.directory.read_file(name)?.map(|stored| [&stored, expected].map(|it| it.replace("\r\n", "\n"))) {
                None => report(name, SnapshotStatus::Missing, String::new()),
                Some([stored, expected]) if stored != expected => {
                    let (diff, path) = (similar::TextDiff::from_lines(&stored, &expected), get_path(name));
                    let patch = diff.unified_diff().header(&format!("a/{path}"), &format!("b/{path}")).to_string();
                    report(name, SnapshotStatus::Changed, patch);
                }
                Some(_) => {}
            }
        }
        self.list_obsolete().iter().for_each(|name| report(name, SnapshotStatus::Obsolete, String::new()));
        Ok(stale)
    }

    /// Updates the directory, and returns what was stale. Only files that promptc wrote are modified.
    pub fn update_files(mut self) -> Result<Vec<StaleSnapshot>> {
        let (stale, obsolete) = (self.find_stale()?, self.list_obsolete());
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
    let words = [&*example.variant, &example.target.model].into_iter().chain(example.target.provider.as_deref());
    let words = words.chain(example.settings.iter().map(|it| it.trim_end_matches("=true")));
    let words = Vec::from_iter(words.chain(prompt.as_deref()));
    let stem = sanitize_file_name(&words.join("--").replace('=', "-"));
    if stem.len() <= MAX_STEM_BYTES && !used_names.contains(&format!("{}.txt", stem.to_lowercase())) {
        return stem + ".txt";
    }
    let hash = format!("{:x}", Sha256::digest(words.join("\0")));
    format!("{}--{hash:.8}.txt", &stem[..stem.floor_char_boundary(MAX_STEM_BYTES)])
}

fn format_snapshot(prompt: &Prompt) -> String {
    let (model, calls) = (&prompt.model, if prompt.native.is_native() { "native" } else { "xml" });
    let mut text = format!("model: {}\nprovider: {}\nfamily: {}\n", model.id, model.provider.id, model.family);
    let _ = write!(text, "variant: {}\ntool calls: {calls}\n\n--- system ---\n{}\n", prompt.variant, prompt.system);
    for message in &prompt.messages {
        let _ = write!(text, "\n{}\n{}\n", message.role.get_heading(), message.content);
    }
    let json_parts = [
        ("tools", prompt.native.is_native().then(|| serde_json::json!(prompt.tools))),
        ("request", (prompt.options != GenerationOptions::default()).then(|| serde_json::json!(prompt.options))),
        ("output", prompt.output.clone()),
    ];
    for (heading, json) in json_parts {
        let _ = json.map(|json| writeln!(text, "\n--- {heading} ---\n{json:#}"));
    }
    text
}
