//! `promptc map`.

use std::path::PathBuf;

use anyhow::{Context, Result};
use promptc::ScanOptions;
use promptc::internal::Caller;
use promptc::workspace::SoulMap;

use super::{ExitStatus, Format, streams};

#[derive(clap::Args)]
pub struct Args {
    /// The project's directory
    #[arg(value_name = "DIR", default_value = ".")]
    directory: PathBuf,
    /// The maximum size of the map, in tokens
    #[arg(long, visible_alias = "soul-map", default_value_t = SoulMap::DEFAULT_TOKENS)]
    tokens: usize,
    /// Rank a file or directory first
    #[arg(long, value_name = "PATH")]
    focus: Vec<PathBuf>,
    /// Rank by the words and identifiers of a task description
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    query: Option<String>,
    /// The map itself, or JSON that --context takes
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

impl Args {
    pub fn run(self) -> Result<ExitStatus> {
        let options =
            ScanOptions { soul_map: Some(self.tokens), focus: self.focus, query: self.query, skill: Vec::new() };
        let result = options.scan_map_for(Caller::Command, &self.directory)?;
        for note in &result.notes {
            streams::print_note(note);
        }
        let inputs = result.inputs;
        match self.format {
            Format::Text => {
                let map = inputs["soul_map"].as_str().context("the scan returned no `soul_map` text")?;
                streams::print_text(format!("{map}\n"))
            }
            Format::Json => streams::print_json(&inputs),
        }
    }
}
