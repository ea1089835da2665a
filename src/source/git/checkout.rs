//! Reads files as a checkout writes them: after `ident`, `working-tree-encoding` and smudge filters.
//!
//! The attributes must be those of the revision, so git works on a temporary index that has its `.gitattributes`.
//! Line endings need no conversion, since decoding normalizes them.

use std::collections::BTreeSet;
use std::fs;
use std::process::Command;

use tempfile::TempDir;

use super::repository::{Entry, Mode, Repository, run_command};
use crate::source::{MAX_PACK_FILE_BYTES, make_read_error, read_at_most};
use crate::{Code, Error, Result};

struct TemporaryIndex<'a> {
    repository: &'a Repository,
    directory: TempDir,
}

/// What the attributes of some files request.
#[derive(Default)]
struct Conversions {
    paths: BTreeSet<String>,
    filters: BTreeSet<String>,
}

/// Lists the paths of the `.gitattributes` files that can apply to `paths`.
pub(super) fn list_attribute_paths<'a>(paths: impl IntoIterator<Item = &'a str>) -> BTreeSet<String> {
    let mut attribute_paths = BTreeSet::from([".gitattributes".to_owned()]);
    for path in paths {
        attribute_paths.extend(path.match_indices('/').map(|(end, _)| format!("{}/.gitattributes", &path[..end])));
    }
    attribute_paths
}

/// Returns the contents of each of `files`. `attribute_files` are the `.gitattributes` of the same revision.
pub(super) fn read_files(
    repository: &Repository,
    files: &[&Entry],
    attribute_files: &[&Entry],
) -> Result<Vec<Vec<u8>>> {
    let mut contents = repository.read_blobs(files)?;
    let directory = TempDir::new()
        .map_err(|error| Error::new(Code::Io, format!("cannot create a temporary directory for git: {error}")))?;
    let index = TemporaryIndex { repository, directory };
    index.add_entries(attribute_files)?;
    let conversions = index.find_conversions(files)?;
    let converted: Vec<&Entry> = files.iter().copied().filter(|file| conversions.paths.contains(&file.path)).collect();
    if converted.is_empty() {
        return Ok(contents);
    }
    index.add_entries(&converted)?;
    index.check_out(&conversions, attribute_files)?;
    for (file, bytes) in files.iter().zip(&mut contents) {
        if conversions.paths.contains(&file.path) {
            *bytes = index.read_file(&file.path)?;
        }
    }
    Ok(contents)
}

impl TemporaryIndex<'_> {
    const OUTPUT_DIRECTORY: &'static str = "files/";

    fn create_command(&self) -> Command {
        let mut command = self.repository.create_command();
        command.env("GIT_INDEX_FILE", self.directory.path().join("index"));
        // A split index would be written to the repository, and a change of any index runs a hook.
        command.args(["-c", "core.splitIndex=false", "-c", "core.sparseCheckout=false"]);
        command.arg("-c").arg(format!("core.hooksPath={}", self.directory.path().join("hooks").display()));
        command
    }

    fn add_entries(&self, entries: &[&Entry]) -> Result<()> {
        if entries.is_empty() {
            return Ok(());
        }
        let records: String = entries.iter().map(|entry| format!("100644 {}\t{}\0", entry.id, entry.path)).collect();
        run_command(self.create_command(), &["update-index", "-z", "--index-info"], &records).map(drop)
    }

    fn find_conversions(&self, files: &[&Entry]) -> Result<Conversions> {
        let regular_files = files.iter().filter(|file| file.mode == Mode::File);
        let paths: String = regular_files.flat_map(|file| [&file.path, "\0"]).collect();
        let arguments = ["check-attr", "--cached", "--stdin", "-z", "filter", "ident", "working-tree-encoding"];
        let output = run_command(self.create_command(), &arguments, &paths)?;
        let output = String::from_utf8_lossy(&output);
        let fields: Vec<&str> = output.split_terminator('\0').collect();
        let mut conversions = Conversions::default();
        for &[path, attribute, value] in fields.as_chunks().0 {
            if value == "unspecified" || value == "unset" {
                continue;
            }
            conversions.paths.insert(path.to_owned());
            if attribute == "filter" {
                conversions.filters.insert(value.to_owned());
            }
        }
        Ok(conversions)
    }

    fn check_out(&self, conversions: &Conversions, attribute_files: &[&Entry]) -> Result<()> {
        let mut command = self.create_command();
        // Git would keep the stored contents after the failure of a filter that is not required.
        for filter in &conversions.filters {
            let is_set = |key| self.repository.run_git(&["config", "--get", &format!("filter.{filter}.{key}")]).is_ok();
            if is_set("smudge") || is_set("process") {
                command.arg("-c").arg(format!("filter.{filter}.required=true"));
            }
        }
        // Filters expect to run in the real working tree, but git falls back to its `.gitattributes` files.
        let is_only_on_disk = |path: &String| {
            attribute_files.iter().all(|file| file.path != *path) && self.repository.top.join(path).exists()
        };
        let output_directory = self.directory.path().join(Self::OUTPUT_DIRECTORY);
        let prefix = if list_attribute_paths(conversions.paths.iter().map(String::as_str)).iter().any(is_only_on_disk) {
            fs::create_dir(&output_directory).map_err(|error| make_read_error(output_directory.display(), &error))?;
            command.arg("--work-tree").arg(&output_directory);
            "--prefix=".to_owned()
        } else {
            format!("--prefix={}", output_directory.display())
        };
        let paths: String = conversions.paths.iter().flat_map(|path| [path, "\0"]).collect();
        run_command(command, &["checkout-index", &prefix, "-z", "--stdin"], &paths).map(drop)
    }

    fn read_file(&self, path: &str) -> Result<Vec<u8>> {
        let file = fs::File::open(self.directory.path().join(Self::OUTPUT_DIRECTORY).join(path));
        read_at_most(path, file.map_err(|error| make_read_error(path, &error))?, MAX_PACK_FILE_BYTES)
    }
}
