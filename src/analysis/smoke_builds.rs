//! One real build of each distinct program. It finds the errors of constructs that the analysis does not model.

use std::hash::{BuildHasher, Hash, Hasher};

use foldhash::HashSet;

use super::{Analysis, BuildError, Condition, Goal, Program, Subject};
use crate::{Code, Error, Result};

impl Analysis<'_> {
    /// Builds the programs at `indices`, and adds their errors to `errors`, except at a line that already has one.
    pub fn add_smoke_errors(
        &self,
        indices: impl IntoIterator<Item = usize>,
        errors: &mut Vec<BuildError>,
    ) -> Result<()> {
        let get_line = |error: &Error| error.span.as_ref().map(|span| (span.get_path().to_owned(), span.get_line()));
        let explained: HashSet<_> = errors.iter().map(|found| get_line(&found.error)).collect();
        let mut hashes = HashSet::default();
        for index in indices {
            if !hashes.insert(hash_output(&self.programs[index], hashes.hasher())) {
                continue;
            }
            let goal = Goal { attempt_count: 2, ..self.create_goal((index, Condition::TRUE), false) };
            let found = self.find_witness(&goal, |candidate| Some((candidate.witness.clone(), candidate.is_guessed)));
            let Some((witness, is_guessed)) = found else { continue };
            match witness.build_prompt(&self.context.pack) {
                Err(error) if error.code == Code::LimitExceeded => return Err(error),
                // A guessed type of a part of an input may be the cause of the error.
                Err(error) if !is_guessed && !explained.contains(&get_line(&error)) => {
                    errors.push(BuildError {
                        error,
                        occurrences: Vec::new(),
                        is_forced: false,
                        witness: Some(witness),
                    });
                }
                _ => {}
            }
        }
        Ok(())
    }
}

fn hash_output(program: &Program, state: &impl BuildHasher) -> u64 {
    let mut hasher = state.build_hasher();
    for run in program.segments.chunk_by(|left, right| left.subject == right.subject) {
        if *program.get_subject(&run[0]) != Subject::Placeholders {
            run.hash(&mut hasher);
        }
    }
    hasher.finish()
}
