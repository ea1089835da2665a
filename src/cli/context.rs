//! `promptc context`.

use std::path::PathBuf;

use anyhow::Result;
use promptc::ScanOptions;
use promptc::internal::Caller;

use super::{ExitStatus, streams};

#[derive(clap::Args)]
pub struct Args {
    /// The project's directory
    #[arg(value_name = "DIR", default_value = ".")]
    directory: PathBuf,
    #[command(flatten)]
    options: ScanOptions,
    /// JSON is the only format
    #[arg(long, value_parser = ["json"], hide = true)]
    format: Option<String>,
}

impl Args {
    pub fn run(self) -> Result<ExitStatus> {
        let result = self.options.scan_workspace_for(Caller::Command, &self.directory)?;
        for note in &result.notes {
            streams::print_note(note);
        }
        streams::print_json(&result.inputs)
    }
}
