//! Stores outlines between runs, keyed by content hash so that no entry can be stale.

use std::collections::HashMap;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::UNIX_EPOCH;
use std::{env, fs};

use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed, xxh3_128_with_seed};

use super::outline::Outline;

pub(super) type ContentHash = u128;
pub(super) type OutlineTable = HashMap<ContentHash, Outline, foldhash::fast::RandomState>;

/// The cache file of one workspace: a checksum, then the outlines.
pub(super) struct OutlineCache {
    path: PathBuf,
    /// Seeds the checksum, so that a file written by another build of promptc fails validation.
    build_id: u64,
}

pub(super) fn hash_content(language: usize, source: &str) -> ContentHash {
    xxh3_128_with_seed(source.as_bytes(), language as u64)
}

impl OutlineCache {
    /// Returns `None` if `directory` is inside the workspace, which is never written to.
    pub fn open(directory: &Path, workspace: &Path) -> Option<Self> {
        let directory = std::path::absolute(directory).ok()?;
        if directory.ancestors().find_map(|existing| dunce::canonicalize(existing).ok())?.starts_with(workspace) {
            return None;
        }
        let executable = fs::metadata(env::current_exe().ok()?).ok()?;
        let build_time = executable.modified().ok()?.duration_since(UNIX_EPOCH).ok()?;
        Some(Self {
            path: directory.join(format!("map-{:016x}", xxh3_64(workspace.as_os_str().as_encoded_bytes()))),
            build_id: xxh3_64(format!("{} {} {build_time:?}", env!("CARGO_PKG_VERSION"), executable.len()).as_bytes()),
        })
    }

    pub fn load_outlines(&self) -> Option<OutlineTable> {
        if !self.path.is_file() {
            return None;
        }
        let bytes = fs::read(&self.path).ok()?;
        let (checksum, body) = bytes.split_first_chunk()?;
        if *checksum != self.compute_checksum(body) {
            return None;
        }
        postcard::from_bytes(body).ok()
    }

    /// Replaces the file atomically, so that a concurrent run reads a complete version.
    pub fn save_outlines(&self, outlines: &OutlineTable) -> Option<()> {
        let body = postcard::to_stdvec(outlines).ok()?;
        let directory = self.path.parent()?;
        fs::create_dir_all(directory).ok()?;
        let mut file = tempfile::NamedTempFile::new_in(directory).ok()?;
        file.write_all(&self.compute_checksum(&body)).ok()?;
        file.write_all(&body).ok()?;
        file.persist(&self.path).ok().map(drop)
    }

    fn compute_checksum(&self, body: &[u8]) -> [u8; 8] {
        xxh3_64_with_seed(body, self.build_id).to_le_bytes()
    }
}
