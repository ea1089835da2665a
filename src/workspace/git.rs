//! Reads a workspace's git status and history. No command writes, fetches, or runs a program that a git config names.

use std::path::PathBuf;
use std::process::Command;

use serde::Serialize;

use super::files::{collapse_whitespace, read_text};
use super::root::WorkspaceRoot;

const RECENT_COMMITS: &str = "-5";
const MAX_SUBJECT_LENGTH: usize = 200;

/// The marker file of each operation. A rebase is first, because it also creates merge and cherry-pick markers.
const OPERATIONS: [(&str, &str); 7] = [
    ("rebase-merge", "rebase"),
    ("rebase-apply/applying", "am"),
    ("rebase-apply", "rebase"),
    ("MERGE_HEAD", "merge"),
    ("CHERRY_PICK_HEAD", "cherry-pick"),
    ("REVERT_HEAD", "revert"),
    ("BISECT_LOG", "bisect"),
];

#[derive(Default, Serialize)]
pub(super) struct Status {
    branch: String,
    upstream: String,
    ahead: u64,
    behind: u64,
    staged: u64,
    modified: u64,
    untracked: u64,
    conflicts: Vec<String>,
    operation: &'static str,
    detached: bool,
    commits: Vec<String>,
}

/// Returns the status of the enclosing repository, if there is one and git can read it.
pub(super) fn read_status(root: &WorkspaceRoot) -> Option<Status> {
    if !root.is_in_repository() {
        return None;
    }
    let report = run_status(root).map_err(|reason| root.notes.record_skip("git status", reason)).ok()?;
    let mut status = Status::default();
    let mut records = report.split('\0');
    while let Some(record) = records.next() {
        status.apply_record(record);
        if record.starts_with("2 ") {
            // Skips the original path of a renamed file.
            records.next();
        }
    }
    let directory = get_git_directory(root);
    // With the reftable backend, these two markers are refs instead of files.
    let is_reftable_ref = |marker: &str| {
        matches!(marker, "CHERRY_PICK_HEAD" | "REVERT_HEAD")
            && directory.join("reftable").is_dir()
            && run_command(create_command(root).args(["rev-parse", "--quiet", "--verify", marker])).is_ok()
    };
    let operation = OPERATIONS.iter().find(|(marker, _)| directory.join(marker).exists() || is_reftable_ref(marker));
    status.operation = operation.map_or("", |(_, name)| name);
    let commits = run_log(root, &[RECENT_COMMITS, "--format=%h %s"]);
    status.commits =
        commits.lines().map(|line| collapse_whitespace(line).chars().take(MAX_SUBJECT_LENGTH).collect()).collect();
    Some(status)
}

impl Status {
    /// Applies one record of `git status --porcelain=v2`.
    fn apply_record(&mut self, record: &str) {
        let parse_count = |text: &str| text.trim_start_matches(['+', '-']).parse().unwrap_or(0);
        match record.splitn(11, ' ').collect::<Vec<_>>()[..] {
            ["#", "branch.head", "(detached)"] => self.detached = true,
            ["#", "branch.head", name] => self.branch = name.to_owned(),
            ["#", "branch.upstream", name] => self.upstream = collapse_whitespace(name),
            ["#", "branch.ab", ahead, behind] => {
                self.ahead = parse_count(ahead);
                self.behind = parse_count(behind);
            }
            ["1" | "2", changes, ..] => {
                self.staged += u64::from(!changes.starts_with('.'));
                self.modified += u64::from(!changes.ends_with('.'));
            }
            ["u", .., path] => self.conflicts.push(path.to_owned()),
            ["?", ..] => self.untracked += 1,
            _ => {}
        }
    }
}

fn run_status(root: &WorkspaceRoot) -> Result<String, String> {
    // Git runs a file's filter to compare it with the index, so each filter is overridden with an empty value.
    let keys = run_command(create_command(root).args(["config", "--list", "--name-only", "-z"]))?;
    let filters: Vec<&str> = keys.split('\0').filter(|key| key.starts_with("filter.")).collect();
    if filters.iter().any(|key| key.contains(char::REPLACEMENT_CHARACTER)) {
        return Err("its config names a filter that cannot be disabled".to_owned());
    }
    let mut command = create_command(root);
    for (index, key) in filters.iter().enumerate() {
        command.env(format!("GIT_CONFIG_KEY_{index}"), key).env(format!("GIT_CONFIG_VALUE_{index}"), "");
    }
    if !filters.is_empty() {
        command.env("GIT_CONFIG_COUNT", filters.len().to_string());
    }
    // A submodule's working tree would be read under that submodule's own config.
    let options = ["--porcelain=v2", "--branch", "-z", "--untracked-files=all", "--ignore-submodules=dirty"];
    run_command(command.arg("status").args(options))
}

/// Returns the output of `git log`, which is empty before the first commit.
pub(super) fn run_log(root: &WorkspaceRoot, options: &[&str]) -> String {
    let safe_options =
        ["--no-show-signature", "--no-notes", "--no-color", "--no-ext-diff", "--no-textconv", "--encoding=UTF-8"];
    run_command(create_command(root).arg("log").args(safe_options).args(options)).unwrap_or_default()
}

fn create_command(root: &WorkspaceRoot) -> Command {
    let mut command = Command::new("git");
    // A hook's variables would point git at a different repository.
    for name in ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_CONFIG", "GIT_CONFIG_PARAMETERS"]
    {
        command.env_remove(name);
    }
    // A partial clone would fetch missing objects, with a program that its config names.
    command.env("GIT_NO_LAZY_FETCH", "1").env("GIT_ALLOW_PROTOCOL", "none");
    command.arg("-C").arg(&root.path).args(["--no-optional-locks", "--no-pager"]);
    command.args(["-c", "core.fsmonitor=", "-c", "core.hooksPath=/dev/null", "-c", "log.follow=false"]);
    command
}

fn run_command(command: &mut Command) -> Result<String, String> {
    let output = command.output().map_err(|error| format!("cannot run git: {error}"))?;
    if output.status.success() {
        return Ok(String::from_utf8_lossy(&output.stdout).into_owned());
    }
    Err(collapse_whitespace(String::from_utf8_lossy(&output.stderr).lines().next().unwrap_or("git failed")))
}

/// Returns the git directory of the working tree. In a linked working tree, `.git` is a file that points to it.
fn get_git_directory(root: &WorkspaceRoot) -> PathBuf {
    let pointer = read_text(&root.base.join(".git")).unwrap_or_default();
    root.base.join(pointer.strip_prefix("gitdir:").map_or(".git", str::trim))
}

/// Returns the git directory that all working trees of the repository share.
pub(super) fn get_common_directory(root: &WorkspaceRoot) -> PathBuf {
    let directory = get_git_directory(root);
    directory.join(read_text(&directory.join("commondir")).unwrap_or_default().trim())
}
