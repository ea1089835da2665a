//! Waits for changes to the files that a command reads.
//!
//! It watches directories instead of files, since many editors save by renaming a new file over the old one.

mod paths;

use std::path::PathBuf;
use std::sync::mpsc::{self, Receiver, Sender};
use std::time::{Duration, Instant};

use notify::event::ModifyKind;
use notify::{Config, Event, EventKind, EventKindMask, RecommendedWatcher, RecursiveMode, Watcher as _};

use paths::Listing;
pub(crate) use paths::resolve_path;
pub use paths::{GitScope, WatchScope};

use crate::{Code, Error, Result};

/// One save is several events. They end after this long without another.
const DEBOUNCE_INTERVAL: Duration = Duration::from_millis(25);
const MAX_DEBOUNCE_DURATION: Duration = Duration::from_millis(250);

/// Reports the changes in a [`WatchScope`], from its creation on.
pub struct Watcher {
    scope: WatchScope,
    listing: Listing,
    backend: Option<RecommendedWatcher>,
    sender: Sender<Signal>,
    receiver: Receiver<Signal>,
}

/// Ends the thread of [`Watcher::spawn_thread`] when it is dropped.
pub(crate) struct WatchGuard(Sender<Signal>);

enum Signal {
    Event(Event),
    Stop,
}

impl Watcher {
    /// Starts watching `scope`, whose paths need not exist.
    pub fn new(scope: WatchScope) -> Result<Self> {
        let (sender, receiver) = mpsc::channel();
        let mut watcher = Self { listing: scope.list_paths(), scope, backend: None, sender, receiver };
        watcher.watch_directories().map(|()| watcher)
    }

    /// Blocks until a file is written, created or removed. Returns false if the watcher is stopped instead.
    pub fn wait_for_change(&mut self) -> Result<bool> {
        loop {
            let Some(events) = self.receive_events() else { return Ok(false) };
            let previous = std::mem::replace(&mut self.listing, self.scope.list_paths());
            self.watch_directories()?;
            let affects_file = |event: &Event| {
                // Windows reports a change of a directory's entries as a change of its data.
                let is_move = !matches!(event.kind, EventKind::Modify(kind) if !matches!(kind, ModifyKind::Name(_)));
                let affects_path =
                    |path: &PathBuf| previous.files.contains(path) || is_move && previous.has_file_under(path);
                event.need_rescan() || event.paths.iter().any(affects_path)
            };
            if previous.files != self.listing.files || events.iter().any(affects_file) {
                return Ok(true);
            }
        }
    }

    /// Calls `on_change` on a new thread after each change, and once with the error if watching fails.
    pub(crate) fn spawn_thread(mut self, mut on_change: impl FnMut(Result<()>) + Send + 'static) -> WatchGuard {
        let guard = WatchGuard(self.sender.clone());
        std::thread::spawn(move || {
            loop {
                match self.wait_for_change() {
                    Ok(true) => on_change(Ok(())),
                    Ok(false) => return,
                    Err(error) => return on_change(Err(error)),
                }
            }
        });
        guard
    }

    /// Returns the next burst of events that can affect the listing, or `None` if the watcher is stopped.
    fn receive_events(&self) -> Option<Vec<Event>> {
        let mut events = Vec::new();
        let mut burst_start = None;
        let mut deadline: Option<Instant> = None;
        loop {
            let signal = match deadline.map(|deadline| deadline.checked_duration_since(Instant::now())) {
                None => self.receiver.recv().ok(),
                Some(timeout) => timeout.and_then(|timeout| self.receiver.recv_timeout(timeout).ok()),
            };
            match signal {
                None => return Some(events),
                Some(Signal::Stop) => return None,
                Some(Signal::Event(event)) => {
                    if event.need_rescan() || event.paths.iter().any(|path| self.listing.depends_on(path)) {
                        let now = Instant::now();
                        let latest_deadline = *burst_start.get_or_insert(now) + MAX_DEBOUNCE_DURATION;
                        deadline = Some(latest_deadline.min(now + DEBOUNCE_INTERVAL));
                        events.push(event);
                    }
                }
            }
        }
    }

    /// Replaces the backend, because a directory that has been replaced keeps its path and loses its watch.
    fn watch_directories(&mut self) -> Result<()> {
        let convert_error = |error| Error::new(Code::Io, format!("cannot watch for changes: {error}"));
        loop {
            let sender = self.sender.clone();
            let forward_event = move |event: notify::Result<Event>| {
                if let Ok(event) = event {
                    let _ = sender.send(Signal::Event(event));
                }
            };
            let config = Config::default().with_event_kinds(EventKindMask::CORE);
            let mut backend = RecommendedWatcher::new(forward_event, config).map_err(convert_error)?;
            let directories = self.listing.list_watched_directories();
            for directory in &directories {
                // A directory that is gone or unreadable has no files to read either.
                if let Err(error) = backend.watch(directory, RecursiveMode::NonRecursive)
                    && directory.read_dir().is_ok()
                {
                    return Err(convert_error(error));
                }
            }
            self.backend = Some(backend);
            // No event reports what was created before its directory was watched.
            self.listing = self.scope.list_paths();
            if self.listing.list_watched_directories().is_subset(&directories) {
                return Ok(());
            }
        }
    }
}

impl Drop for WatchGuard {
    fn drop(&mut self) {
        let _ = self.0.send(Signal::Stop);
    }
}
