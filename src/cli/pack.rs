//! Locates and opens the pack.

use std::env;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use promptc::watch::WatchScope;
use promptc::{DirectorySource, Pack};

use super::streams;

#[derive(clap::Args)]
pub struct PackArgs {
    /// The pack's directory, or `builtin` [default: $PROMPTC_PACK, else the nearest pack at or above this directory]
    #[arg(long, global = true, value_name = "DIR", display_order = 100)]
    pack: Option<PathBuf>,
}

impl PackArgs {
    /// Opens the pack for a single operation, which reads only the files that it needs.
    pub fn open_pack(&self) -> Result<Pack> {
        open_pack(&self.find_directory_or_builtin())
    }

    /// Opens the pack for a long-lived process, which must not observe later edits.
    pub fn open_snapshot(&self) -> Result<Pack> {
        let path = self.find_directory_or_builtin();
        Ok(if is_builtin(&path) { Pack::builtin()? } else { Pack::open(path)? })
    }

    /// Returns the pack's directory, for commands that must fail outside a pack.
    pub fn require_directory(&self) -> Result<PathBuf> {
        self.find_directory().context("there is no pack in this directory or above it; name one with `--pack DIR`")
    }

    /// Returns the scope of the pack, or else of the current directory, in which a pack can appear.
    pub fn create_watch_scope(&self) -> WatchScope {
        WatchScope::new(&self.find_directory().unwrap_or_else(|| ".".into()))
    }

    /// Returns the value of `--pack`.
    pub fn get_flag(&self) -> Option<&Path> {
        self.pack.as_deref()
    }

    pub fn find_directory_or_builtin(&self) -> PathBuf {
        self.find_directory().unwrap_or_else(|| {
            streams::print_note("no pack here, so the built-in one is used (`--pack builtin` silences this)");
            Pack::BUILTIN.into()
        })
    }

    fn find_directory(&self) -> Option<PathBuf> {
        let read_environment = || env::var_os("PROMPTC_PACK").filter(|value| !value.is_empty()).map(PathBuf::from);
        let find_nearest = || Pack::find_nearest(&env::current_dir().ok()?).map(Path::to_owned);
        self.pack.clone().or_else(read_environment).or_else(find_nearest)
    }
}

pub fn is_builtin(path: &Path) -> bool {
    path.as_os_str() == Pack::BUILTIN
}

pub fn open_pack(path: &Path) -> Result<Pack> {
    if is_builtin(path) {
        return Ok(Pack::builtin()?);
    }
    Ok(Pack::from_source_lazily(DirectorySource::open(path)?)?)
}
