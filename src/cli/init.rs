//! `promptc init`.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use promptc::Pack;
use promptc::internal::{list_builtin_files, list_starter_files, write_new_files};

use super::{ExitStatus, streams};

#[derive(clap::Args)]
pub struct Args {
    /// The directory of the new pack
    #[arg(default_value = ".")]
    dir: PathBuf,
    /// Copy the whole built-in pack, not a small starter
    #[arg(long, value_name = "builtin", value_parser = [Pack::BUILTIN])]
    from: Option<String>,
}

impl Args {
    pub fn run(self) -> Result<ExitStatus> {
        let directory = self.dir.display();
        ensure!(
            Pack::find_nearest(&self.dir) != Some(&self.dir),
            "there is already a pack in `{directory}`; nothing was written"
        );
        let files = if self.from.is_some() { list_builtin_files() } else { list_starter_files() };
        write_new_files(&self.dir, &files)?;
        streams::print_note(format_args!(
            "created a pack in `{directory}`; there, try `promptc build --model claude-sonnet-4-5`"
        ));
        Ok(ExitStatus::Success)
    }
}
