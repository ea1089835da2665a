//! `--watch`: runs a command again after each change to its inputs.

use std::io::{self, IsTerminal};
use std::{env, process};

use anyhow::{Context, Result, ensure};
use promptc::watch::{WatchScope, Watcher};

use super::{ExitStatus, streams};

#[derive(clap::Args)]
pub struct WatchArgs {
    /// Run again whenever the pack or an input file changes
    #[arg(long)]
    watch: bool,
    /// Cancels an earlier --watch
    #[arg(long, hide = true, overrides_with = "watch")]
    no_watch: bool,
}

impl WatchArgs {
    pub fn is_enabled(&self) -> bool {
        self.watch
    }
}

/// Each run is a new process, so it prints and exits exactly as the command does without `--watch`.
pub fn run_on_changes(scope: WatchScope) -> Result<ExitStatus> {
    ensure!(
        scope.files.iter().all(|file| file.as_os_str() != "-"),
        "`--watch` cannot read standard input more than once; name a file instead of `-`"
    );
    let mut command = process::Command::new(env::current_exe().context("cannot find the promptc executable")?);
    // A final `--` has no argument to escape, and would make the flag positional.
    let mut arguments = Vec::from_iter(env::args_os().skip(1));
    arguments.pop_if(|last| last == "--");
    command.args(arguments).arg("--no-watch").stdin(process::Stdio::null());
    let mut watcher = Watcher::new(scope)?;
    loop {
        if io::stdout().is_terminal() && anstream::AutoStream::choice(&io::stdout()) != anstream::ColorChoice::Never {
            streams::print_text("\x1b[2J\x1b[H")?;
        }
        let status = command.status().context("cannot run promptc")?;
        let outcome = status.code().map_or_else(|| status.to_string(), |code| format!("exit code {code}"));
        streams::print_note(format_args!("{outcome}; watching for changes (Ctrl-C to stop)"));
        watcher.wait_for_change()?;
    }
}
