//! Derives churn and co-changes from recent commits.

use std::collections::BTreeMap;

/// The `git log` options whose output [`parse_commits`] reads.
pub(crate) const LOG_OPTIONS: [&str; 7] =
    ["-300", "--no-merges", "--no-renames", "--relative", "--name-only", "-z", "--format=%x01%s"];
/// A commit that changes more source files is a mechanical edit, and is ignored.
const MAX_FILES_PER_COMMIT: usize = 20;

/// The number of commits that changed both files of each ordered pair.
pub(super) type CoChangeCounts = BTreeMap<(usize, usize), u32>;

pub(super) struct Commit<'a> {
    pub subject: &'a str,
    /// The indexes of the mapped files that it changed.
    pub files: Vec<usize>,
}

/// Returns the commits of `log` that changed a mapped file, newest first.
pub(super) fn parse_commits<'a>(log: &'a str, find_file: impl Fn(&str) -> Option<usize>) -> Vec<Commit<'a>> {
    let parse_commit = |record: &'a str| {
        let (subject, paths) = record.split_once('\0')?;
        let files: Vec<usize> = paths.split(['\0', '\n']).filter_map(&find_file).collect();
        (1..=MAX_FILES_PER_COMMIT).contains(&files.len()).then_some(Commit { subject, files })
    };
    log.split('\x01').filter_map(parse_commit).collect()
}

/// Returns the pairs of files that changed together more than once.
pub(super) fn count_co_changes(commits: &[Commit]) -> CoChangeCounts {
    let mut counts = BTreeMap::new();
    for Commit { files, .. } in commits {
        for &file in files {
            for &other in files.iter().filter(|&&other| other != file) {
                *counts.entry((file, other)).or_default() += 1;
            }
        }
    }
    counts.retain(|_, count| *count > 1);
    counts
}

/// Returns, for each file, the sum of `get_weight(age, commit)` over the commits that changed it. The weight of a
/// commit is divided by the square root of its file count.
pub(super) fn sum_commit_weights(
    commits: &[Commit],
    file_count: usize,
    get_weight: impl Fn(usize, &Commit) -> f64,
) -> Vec<f64> {
    let mut sums = vec![0.0; file_count];
    for (age, commit) in commits.iter().enumerate() {
        let weight = get_weight(age, commit) / (commit.files.len() as f64).sqrt();
        for &file in &commit.files {
            sums[file] += weight;
        }
    }
    sums
}
