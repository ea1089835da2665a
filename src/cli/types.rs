//! `promptc types`.

use anyhow::Result;
use promptc::codegen::{Language, generate_types};

use super::{ExitStatus, PackArgs, streams};

#[derive(clap::Args)]
pub struct Args {
    /// The language of the host
    language: Language,
}

impl Args {
    pub fn run(self, pack: &PackArgs) -> Result<ExitStatus> {
        pack.require_directory()?;
        streams::print_text(generate_types(&pack.open_pack()?, self.language)?)
    }
}
