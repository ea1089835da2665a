//! `promptc preview`.

use anyhow::Result;
use promptc::preview::PreviewServer;

use super::{ExitStatus, PackArgs, streams};

#[derive(clap::Args)]
pub struct Args {
    /// The port on 127.0.0.1 [default: a free one]
    #[arg(long, value_name = "N")]
    port: Option<u16>,
    /// Do not open the page in a browser
    #[arg(long)]
    no_open: bool,
}

impl Args {
    pub fn run(self, pack: &PackArgs) -> Result<ExitStatus> {
        let server = PreviewServer::bind(&pack.find_directory_or_builtin(), self.port.unwrap_or(0))?;
        let url = server.get_url();
        streams::print_text(format!("{url}\n"))?;
        streams::print_note("serving the preview (Ctrl-C to stop)");
        if !self.no_open
            && let Err(error) = open::that_detached(&url)
        {
            streams::print_note(format_args!("cannot open a browser: {error}"));
        }
        server.serve_requests(|error| streams::print_error(&error.into()))?;
        Ok(ExitStatus::Success)
    }
}
