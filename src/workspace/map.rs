//! The options of the Soul Map, and the adapter between a workspace and the `soul_map` module.

use std::env;
use std::path::PathBuf;

use super::files::get_relative_path;
use super::root::WorkspaceRoot;
use super::walk::Listing;
#[cfg(feature = "soul-map")]
use crate::soul_map;
use crate::{Code, Error, Result};

/// The options of the Soul Map.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct SoulMap {
    /// The maximum size of the whole element, in o200k tokens.
    pub tokens: usize,
    /// The files or directories to rank first, absolute or relative to the project. They also select scoped rules.
    pub focus: Vec<PathBuf>,
    /// A description of the task. Declarations that match its words and identifiers rank higher.
    pub query: Option<String>,
    /// The directory that stores parsed files between runs. A directory inside the project is not used.
    pub cache: Option<PathBuf>,
}

impl Default for SoulMap {
    /// Returns the default budget, no focus, no query and the user's cache directory.
    fn default() -> Self {
        let configured = ["XDG_CACHE_HOME", "LOCALAPPDATA"].into_iter().filter_map(env::var_os).map(PathBuf::from);
        let mut candidates = configured.chain(env::home_dir().map(|home| home.join(".cache")));
        let cache = candidates.find(|path| path.is_absolute()).map(|path| path.join("promptc"));
        Self { tokens: Self::DEFAULT_TOKENS, focus: Vec::new(), query: None, cache }
    }
}

impl SoulMap {
    /// The default value of [`Self::tokens`].
    pub const DEFAULT_TOKENS: usize = 2500;

    /// Returns each focus path relative to the workspace.
    pub(super) fn resolve_focus(&self, root: &WorkspaceRoot) -> Result<Vec<String>> {
        let resolve = |focus: &PathBuf| {
            let real_path = dunce::canonicalize(root.path.join(focus)).ok();
            real_path.and_then(|path| get_relative_path(&root.path, &path)).ok_or_else(|| {
                let message = format!("the focus `{}` is not a file or directory in the workspace", focus.display());
                Error::new(Code::Usage, message)
            })
        };
        self.focus.iter().map(resolve).collect()
    }

    #[cfg(feature = "soul-map")]
    pub(super) fn render_map(
        &self,
        root: &WorkspaceRoot,
        listing: &Listing,
        focus_paths: &[String],
        report_progress: &(dyn Fn(usize, usize) + Sync),
    ) -> Result<String> {
        let request = soul_map::MapRequest {
            root: &root.path,
            files: &listing.files,
            directories: &listing.directories,
            focus_paths,
            query: self.query.as_deref().filter(|query| !query.trim().is_empty()),
            token_budget: self.tokens,
            cache_directory: self.cache.as_deref(),
            read_file: &|path| root.read_listed_file(path),
            record_skip: &|path, reason| root.notes.record_skip(path, reason),
            report_progress,
        };
        std::thread::scope(|scope| {
            let run_log = || super::git::run_log(root, &soul_map::LOG_OPTIONS);
            let git_log = root.is_in_repository().then(|| scope.spawn(run_log));
            soul_map::render_map(&request, || match git_log {
                Some(thread) => thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)),
                None => String::new(),
            })
        })
    }

    #[cfg(not(feature = "soul-map"))]
    pub(super) fn render_map(
        &self,
        _: &WorkspaceRoot,
        _: &Listing,
        _: &[String],
        _: &dyn Fn(usize, usize),
    ) -> Result<String> {
        Err(Error::new(Code::Usage, "this promptc was built without the Soul Map")
            .with_help("build it with the default Cargo feature `soul-map`"))
    }
}

/// Whether the Soul Map reads the file at `path`.
#[cfg(feature = "soul-map")]
pub(super) fn is_input_file(path: &str) -> bool {
    soul_map::is_input_file(super::files::get_file_name(path))
}

#[cfg(not(feature = "soul-map"))]
pub(super) fn is_input_file(_: &str) -> bool {
    false
}
