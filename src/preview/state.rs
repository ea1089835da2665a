//! The current version of the pack, and the last one that built.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::Duration;

use serde_json::Value as Json;

use super::views::review_pack;
use crate::{Compiler, DirectorySource, Pack, Result};

pub(super) struct State {
    versions: Mutex<Versions>,
    reloaded: Condvar,
}

struct Versions {
    current: Arc<Snapshot>,
    last_good: Option<Compiler>,
}

/// The pack after one save.
pub(super) struct Snapshot {
    pub revision: u64,
    /// `None` for the built-in pack.
    pub directory: Option<PathBuf>,
    pub compiler: Result<Compiler>,
    review: OnceLock<Json>,
}

impl State {
    /// Fails only if `directory` does not exist.
    pub fn new(directory: &Path) -> Result<Self> {
        let directory = Some(directory).filter(|directory| directory.as_os_str() != Pack::BUILTIN);
        directory.map(DirectorySource::open).transpose()?;
        // Symbolic links stay unresolved, since their targets can change.
        let directory = directory.map(|path| std::path::absolute(path).unwrap_or_else(|_| path.to_owned()));
        let current = Snapshot::load(0, directory);
        let last_good = current.compiler.clone().ok();
        Ok(Self { versions: Mutex::new(Versions { current, last_good }), reloaded: Condvar::new() })
    }

    pub fn reload_pack(&self) {
        let previous = self.get_snapshot();
        let snapshot = Snapshot::load(previous.revision + 1, previous.directory.clone());
        self.lock_versions().current = snapshot;
        self.reloaded.notify_all();
    }

    pub fn get_snapshot(&self) -> Arc<Snapshot> {
        self.lock_versions().current.clone()
    }

    pub fn get_last_good(&self) -> Option<Compiler> {
        self.lock_versions().last_good.clone()
    }

    pub fn set_last_good(&self, compiler: &Compiler) {
        self.lock_versions().last_good = Some(compiler.clone());
    }

    /// Returns the current revision as soon as it is not `known`, or after `timeout`.
    pub fn wait_for_revision(&self, known: Option<u64>, timeout: Duration) -> u64 {
        let is_known = |versions: &mut Versions| Some(versions.current.revision) == known;
        let result = self.reloaded.wait_timeout_while(self.lock_versions(), timeout, is_known);
        let (versions, _) = result.unwrap_or_else(PoisonError::into_inner);
        versions.current.revision
    }

    fn lock_versions(&self) -> MutexGuard<'_, Versions> {
        self.versions.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Snapshot {
    fn load(revision: u64, directory: Option<PathBuf>) -> Arc<Self> {
        let compiler = directory.as_ref().map_or_else(Pack::builtin, Pack::open).map(Compiler::for_command);
        Arc::new(Self { revision, directory, compiler, review: OnceLock::new() })
    }

    /// Returns the findings and the diff, which are computed on first use.
    pub fn get_review(&self) -> &Json {
        self.review.get_or_init(|| review_pack(self))
    }
}
