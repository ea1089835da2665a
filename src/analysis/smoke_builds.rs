//! One real build of each distinct program. It finds the errors of constructs that the analysis does not model.

use std::hash::{BuildHasher, Hash, Hasher};

use foldhash::HashSet;

use super::{Analysis, BuildError, Condition, Goal, Program, Subject, Witness};
use crate::concurrency::Job;
use crate::{Code, Error, Prompt, Result};

/// Builds that run on the worker. `T` is what is kept of each prompt.
pub(crate) struct SmokeBuilds<T>(pub Vec<SmokeBuild<T>>);

pub(crate) struct SmokeBuild<T> {
    pub witness: Witness,
    /// Whether the type of a part of its inputs is a guess, which may be the cause of an error.
    is_guessed: bool,
    pub result: Job<Result<T>>,
}

impl<T: Send + Sync + 'static> SmokeBuilds<T> {
    /// Starts the builds of the programs at `indices`.
    pub fn start(analysis: &Analysis, indices: impl Iterator<Item = usize>, keep: fn(Prompt) -> T) -> Self {
        let mut hashes = HashSet::default();
        let is_distinct = |&index: &usize| hashes.insert(hash_output(&analysis.programs[index], hashes.hasher()));
        let start_build = |index| {
            let goal = Goal { attempt_count: 2, ..analysis.create_goal((index, Condition::TRUE), false) };
            let (witness, is_guessed) = analysis.find_witness(&goal, |it| Some((it.witness.clone(), it.is_guessed)))?;
            let (pack, arguments) = (analysis.context.pack.clone(), witness.clone());
            let result = analysis.arena.worker.submit_job(move || arguments.build_prompt(&pack).map(keep));
            Some(SmokeBuild { witness, is_guessed, result })
        };
        Self(indices.filter(is_distinct).filter_map(start_build).collect())
    }

    /// Waits for the builds, and adds their errors to `errors`, except at a line that already has one.
    pub fn add_errors(&self, errors: &mut Vec<BuildError>) -> Result<()> {
        let get_line = |error: &Error| error.span.as_ref().map(|span| (span.get_path().to_owned(), span.get_line()));
        let explained = HashSet::from_iter(errors.iter().map(|it| get_line(&it.error)));
        for SmokeBuild { witness, is_guessed, result } in &self.0 {
            match &**result {
                Err(error) if error.code == Code::LimitExceeded => return Err(error.clone()),
                Err(error) if !is_guessed && !explained.contains(&get_line(error)) => {
                    let (error, witness) = (error.clone(), Some(witness.clone()));
                    errors.push(BuildError { error, occurrences: Vec::new(), is_forced: false, witness });
                }
                _ => {}
            }
        }
        Ok(())
    }
}

fn hash_output(program: &Program, state: &impl BuildHasher) -> u64 {
    let mut hasher = state.build_hasher();
    let runs = program.segments.chunk_by(|left, right| left.subject == right.subject);
    runs.filter(|run| *program.get_subject(&run[0]) != Subject::Placeholders).for_each(|run| run.hash(&mut hasher));
    hasher.finish()
}
