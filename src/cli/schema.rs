//! `promptc schema`.

use std::path::PathBuf;

use anyhow::Result;
use promptc::FileKind;
use promptc::internal::OutputDirectory;
use serde_json::Value as Json;

use super::{ExitStatus, streams};

#[derive(clap::Args)]
pub struct Args {
    /// The kind of file [default: all, by name]
    kind: Option<FileKind>,
    /// Write the schemas to this directory, as KIND.schema.json
    #[arg(long, value_name = "DIR")]
    out_dir: Option<PathBuf>,
    /// JSON is the only format
    #[arg(long, value_parser = ["json"], hide = true)]
    format: Option<String>,
}

impl Args {
    pub fn run(self) -> Result<ExitStatus> {
        match (self.out_dir, self.kind) {
            (Some(directory), kind) => {
                let files = match kind {
                    Some(kind) => vec![kind.get_schema_file()],
                    None => FileKind::ALL.map(FileKind::get_schema_file).into(),
                };
                OutputDirectory::open(directory)?.write_files(&files)?;
                Ok(ExitStatus::Success)
            }
            (None, Some(kind)) => streams::print_json(&kind.get_schema()),
            (None, None) => {
                streams::print_json(&Json::from_iter(FileKind::ALL.map(|kind| (kind.get_name(), kind.get_schema()))))
            }
        }
    }
}
