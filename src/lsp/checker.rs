//! Runs `check` on a second thread, one pack at a time. Edits during a check are coalesced into the next one.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Sender};

use super::Event;
use crate::check::Finding;
use crate::concurrency::create_thread_builder;
use crate::ide::TextUsage;
use crate::{Code, Compiler, Error, OverlaySource, Pack, Result};

/// The checks of one pack.
#[derive(Default)]
pub(super) struct CheckState {
    /// Shared with the check of the current text, once that has started. An edit sets it.
    is_outdated: Option<Arc<AtomicBool>>,
    /// Whether that check has ended.
    pub is_complete: bool,
    pub findings: Vec<Finding>,
    /// False if `findings` are the errors of a pack that does not load.
    pub is_loaded: bool,
    pub usage: TextUsage,
    /// The structure hash of the index at the start of the last check, and at that of the check that gave `usage`.
    pub started_hash: u64,
    pub usage_hash: u64,
}

pub(super) struct Job {
    pub ticket: Ticket,
    pub source: Result<OverlaySource>,
    /// The display paths of the files whose text usage is needed.
    pub open_paths: Vec<String>,
}

/// Identifies a check in its events.
#[derive(Clone)]
pub(super) struct Ticket {
    pub directory: PathBuf,
    is_outdated: Arc<AtomicBool>,
}

impl CheckState {
    pub fn invalidate(&mut self) {
        if let Some(is_outdated) = self.is_outdated.take() {
            is_outdated.store(true, Ordering::Relaxed);
        }
        self.is_complete = false;
    }

    pub fn needs_check(&self) -> bool {
        self.is_outdated.is_none()
    }

    pub fn create_ticket(&mut self, directory: PathBuf) -> Ticket {
        Ticket { directory, is_outdated: self.is_outdated.insert(Arc::default()).clone() }
    }
}

impl Ticket {
    pub fn is_current(&self) -> bool {
        !self.is_outdated.load(Ordering::Relaxed)
    }
}

/// Starts the thread. For each job it sends [`Event::Findings`], then [`Event::CheckEnded`].
pub(super) fn spawn_checker(events: Sender<Event>) -> std::io::Result<Sender<Job>> {
    let (sender, jobs) = mpsc::channel::<Job>();
    create_thread_builder().spawn(move || {
        for Job { ticket, source, open_paths } in jobs {
            let report = |result| {
                let _ = events.send(Event::Findings(ticket.clone(), result));
                if ticket.is_current() { open_paths.clone() } else { Vec::new() }
            };
            let run_check = || {
                let compiler = Compiler::for_command(Pack::from_source(source?)?);
                Ok(compiler.check_with_usage(report))
            };
            let result = catch_unwind(AssertUnwindSafe(run_check))
                .unwrap_or_else(|_| Err(Error::new(Code::Internal, "the check panicked; this is a bug in promptc")));
            let usage = result.unwrap_or_else(|error| {
                report(Err(error));
                TextUsage::default()
            });
            let _ = events.send(Event::CheckEnded(ticket, usage));
        }
    })?;
    Ok(sender)
}
