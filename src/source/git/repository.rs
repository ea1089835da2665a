//! Runs git in one repository. No command writes to the repository.

use std::io::Write;
use std::path::{MAIN_SEPARATOR, Path, PathBuf};
use std::process::{Command, Stdio};

use foldhash::HashSet;

use super::Revision;
use crate::{Code, Error, Result};

/// The ids of the empty blob and of the empty tree, with SHA-1 and with SHA-256.
const EMPTY_OBJECTS: [(&str, &str); 2] = [
    ("e69de29bb2d1d6434b8b29ae775ad8c2e48c5391", "4b825dc642cb6eb9a060e54bf8d69288fbee4904"),
    (
        "473a0f4c3be8a93681a267e3b1e9a7dcda1185436fe141f7749120a303721813",
        "6ef19b41225c5369f1c104d45d8d85efa9b057b53b14b4b9b939dd74decc5321",
    ),
];

#[derive(Clone)]
pub(super) struct Repository {
    /// The root of the working tree, without symbolic links.
    pub top: PathBuf,
    /// Whether the current directory is in another repository, to which git's environment variables refer.
    is_foreign: bool,
}

/// An entry of a tree or of the index.
#[derive(Clone)]
pub(super) struct Entry {
    /// Relative to the top of the repository.
    pub path: String,
    pub mode: Mode,
    /// The id of a blob, or of a submodule's commit.
    pub id: String,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Mode {
    File,
    Symlink,
    Submodule,
}

impl Repository {
    /// Returns the innermost repository that contains `directory`, which has no symbolic links.
    pub fn find(directory: &Path) -> Option<Self> {
        let top = find_top(directory)?.to_owned();
        let is_foreign = find_current_top().is_some_and(|current_top| current_top != top);
        Some(Self { top, is_foreign })
    }

    /// Returns the repository of the current directory if this one is its submodule, at any depth.
    pub fn find_current_superproject(&self) -> Result<Option<Self>> {
        if !self.is_foreign {
            return Ok(None);
        }
        let Some(parent) = self.top.parent().and_then(Self::find) else { return Ok(None) };
        if !parent.has_path(&Revision::Index, &self.top)? {
            return Ok(None);
        }
        if parent.is_foreign { parent.find_current_superproject() } else { Ok(Some(parent)) }
    }

    /// Returns whether `revision` has an entry at or below the absolute `path`.
    pub fn has_path(&self, revision: &Revision, path: &Path) -> Result<bool> {
        let Some(path) = self.get_relative_path(path) else { return Ok(false) };
        Ok(!self.list_entries(revision, &[path])?.is_empty())
    }

    /// Returns `path` as git spells it, or `None` if it is outside the working tree.
    pub fn get_relative_path(&self, path: &Path) -> Option<String> {
        Some(path.strip_prefix(&self.top).ok()?.to_string_lossy().replace(MAIN_SEPARATOR, "/"))
    }

    /// Lists the entries of `revision` at and below `paths`.
    pub fn list_entries(&self, revision: &Revision, paths: &[String]) -> Result<Vec<Entry>> {
        let pathspecs: Vec<String> = paths.iter().map(|path| format!("./{path}")).collect();
        let mut arguments = match revision {
            Revision::Commit(name) => vec!["ls-tree", "-r", "-z", "--end-of-options", name],
            _ => vec!["ls-files", "--stage", "-z", "--"],
        };
        arguments.extend(pathspecs.iter().map(String::as_str));
        let listing = match self.run_git(&arguments) {
            Err(_) if *revision == Revision::Commit("HEAD".into()) && self.is_unborn() => Vec::new(),
            listing => listing?,
        };
        let mut entries = Vec::new();
        for record in String::from_utf8_lossy(&listing).split_terminator('\0') {
            entries.push(parse_entry(record, revision)?);
        }
        if *revision == Revision::Index {
            self.remove_intents_to_add(&mut entries, &pathspecs)?;
        }
        Ok(entries)
    }

    /// Removes the entries of `git add -N`, which the index lists as empty files and a commit omits.
    fn remove_intents_to_add(&self, entries: &mut Vec<Entry>, pathspecs: &[String]) -> Result<()> {
        let is_listed = |(empty_blob, _): &(&str, &str)| entries.iter().any(|entry| entry.id == *empty_blob);
        let Some((empty_blob, empty_tree)) = EMPTY_OBJECTS.into_iter().find(is_listed) else { return Ok(()) };
        let mut arguments =
            vec!["diff-index", "--cached", "--ita-invisible-in-index", "--name-only", "-z", empty_tree, "--"];
        arguments.extend(pathspecs.iter().map(String::as_str));
        let output = self.run_git(&arguments)?;
        let output = String::from_utf8_lossy(&output);
        let staged_paths: HashSet<&str> = output.split_terminator('\0').collect();
        entries.retain(|entry| entry.id != empty_blob || staged_paths.contains(entry.path.as_str()));
        Ok(())
    }

    fn is_unborn(&self) -> bool {
        self.run_git(&["symbolic-ref", "HEAD"]).is_ok() && self.run_git(&["rev-parse", "--verify", "HEAD"]).is_err()
    }

    /// Returns whether a checkout creates symbolic links, instead of files that contain their targets.
    pub fn supports_symlinks(&self) -> Result<bool> {
        let value = self.run_git(&["config", "--type=bool", "--default=true", "--get", "core.symlinks"])?;
        Ok(value.starts_with(b"true"))
    }

    /// Returns the contents of each of `entries` as git stores them.
    pub fn read_blobs(&self, entries: &[&Entry]) -> Result<Vec<Vec<u8>>> {
        if entries.is_empty() {
            return Ok(Vec::new());
        }
        let request: String = entries.iter().flat_map(|entry| [&entry.id, "\n"]).collect();
        let output = run_command(self.create_command(), &["cat-file", "--batch", "--buffer"], &request)?;
        let mut rest = output.as_slice();
        let mut blobs = Vec::new();
        for Entry { path, id, .. } in entries {
            let blob = take_blob(&mut rest);
            blobs.push(blob.ok_or_else(|| Error::new(Code::Git, format!("git has no object {id} for `{path}`")))?);
        }
        Ok(blobs)
    }

    pub fn run_git(&self, arguments: &[&str]) -> Result<Vec<u8>> {
        run_command(self.create_command(), arguments, "")
    }

    /// Returns `git` with the options that precede a subcommand.
    pub fn create_command(&self) -> Command {
        let mut command = Command::new("git");
        command.arg("-C").arg(&self.top);
        command.args(["-c", "core.fsmonitor=false", "--no-optional-locks", "--literal-pathspecs"]);
        // Git sets GIT_DIR for a hook in a linked worktree, which would override `-C`. GIT_INDEX_FILE must be
        // inherited: under `commit -a` it names the index that is being committed.
        command.env_remove("GIT_DIR").env_remove("GIT_WORK_TREE");
        if self.is_foreign {
            command.env_remove("GIT_INDEX_FILE");
        }
        command
    }
}

fn find_top(directory: &Path) -> Option<&Path> {
    directory.ancestors().find(|ancestor| ancestor.join(".git").exists())
}

fn find_current_top() -> Option<PathBuf> {
    find_top(&dunce::canonicalize(".").ok()?).map(Path::to_owned)
}

/// Parses a record of `ls-tree` for a commit, or of `ls-files --stage` for the index.
fn parse_entry(record: &str, revision: &Revision) -> Result<Entry> {
    let (fields, path) = record
        .split_once('\t')
        .ok_or_else(|| Error::new(Code::Git, format!("git listed an invalid entry: {record}")))?;
    let fields: Vec<&str> = fields.split(' ').collect();
    let ((Revision::Commit(_), &[mode, _, id]) | (_, &[mode, id, "0"])) = (revision, fields.as_slice()) else {
        let error = Error::new(Code::Git, format!("`{path}` has a merge conflict"));
        return Err(error.with_help("resolve the conflict and stage the file"));
    };
    let mode = match mode {
        "120000" => Mode::Symlink,
        "160000" => Mode::Submodule,
        _ => Mode::File,
    };
    Ok(Entry { path: path.to_owned(), mode, id: id.to_owned() })
}

/// Removes one object from the `output` of `cat-file --batch`. Returns `None` for a missing object.
fn take_blob(output: &mut &[u8]) -> Option<Vec<u8>> {
    let (header, body) = output.split_at(memchr::memchr(b'\n', output)? + 1);
    let size: usize = str::from_utf8(header).ok()?.trim_end().rsplit(' ').next()?.parse().ok()?;
    *output = body.get(size + 1..)?;
    Some(body[..size].to_vec())
}

/// Runs `git` with a subcommand and its `arguments`, and returns its standard output.
pub(super) fn run_command(mut git: Command, arguments: &[&str], input: &str) -> Result<Vec<u8>> {
    let convert_error = |error| Error::new(Code::Git, format!("cannot run git: {error}"));
    git.args(arguments).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = git.spawn().map_err(convert_error)?;
    let mut stdin = child.stdin.take().expect("stdin is piped");
    let output = std::thread::scope(|threads| {
        threads.spawn(move || stdin.write_all(input.as_bytes()));
        child.wait_with_output().map_err(convert_error)
    })?;
    if output.status.success() {
        return Ok(output.stdout);
    }
    let reason = String::from_utf8_lossy(&output.stderr);
    let reason = reason.trim().trim_start_matches("fatal: ");
    Err(Error::new(Code::Git, format!("`git {}` failed: {reason}", arguments[0])))
}
