//! `promptc lsp`.

use anyhow::Result;

use super::ExitStatus;

#[derive(clap::Args)]
pub struct Args {
    /// Has no effect; some clients pass it
    #[arg(long, hide = true)]
    stdio: bool,
}

impl Args {
    pub fn run(self) -> Result<ExitStatus> {
        // The protocol specifies exit code 1 for an exit without a shutdown request.
        Ok(if promptc::lsp::run_server()? { ExitStatus::Success } else { ExitStatus::Findings })
    }
}
