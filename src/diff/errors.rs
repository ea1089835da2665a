//! The build errors of the new pack that make a diff fail.

use indexmap::IndexSet;

use super::attribution::EditStep;
use super::comparison::ERRORS;
use super::sides::Side;
use crate::analysis::{Analysis, BuildError, ErrorSearch, Event, TermId};
use crate::{Code, Error, Pack, Result};

/// How many of the operations that only the new pack evaluates are searched for values that make them fail.
const MAX_PROBED_TERMS: usize = 500;

pub(super) fn require_valid_syntax(pack: &Pack, edited_files: &[String]) -> Result<()> {
    let (snippets, mut errors) = pack.0.list_code();
    for snippet in snippets {
        if edited_files.binary_search(&snippet.text.get_file().path).is_ok() {
            errors.extend(snippet.compile(&pack.0).err());
        }
    }
    Error::combine(errors)
}

/// Fails if a branch of the new pack fails whatever the open-ended inputs are.
pub(super) fn require_buildable_branches(new: &Analysis, old: Option<&Pack>) -> Result<()> {
    let mut errors = new.list_errors(ErrorSearch::Unconditional)?;
    new.add_smoke_errors(new.list_edited_programs(old), &mut errors)?;
    errors.retain(|error| error.witness.is_some());
    combine_errors(errors)
}

/// Fails if an operation that `step` adds, or evaluates more often, fails for values that the `old` pack builds with.
pub(super) fn require_no_new_failures(step: &EditStep, old: &Pack) -> Result<()> {
    let added = step.comparison.effects.iter().filter(|effect| effect.side == Side::New && effect.subject == ERRORS);
    let mut terms = IndexSet::<TermId>::from_iter(added.map(|effect| effect.segment.term));
    terms.truncate(MAX_PROBED_TERMS);
    if terms.is_empty() {
        return Ok(());
    }
    let is_added = |event: &Event| matches!(event, Event::Fallible(_, term) if terms.contains(term));
    let mut errors = step.get_target().list_errors_where(ErrorSearch::Exhaustive, &is_added)?;
    errors.retain(|error| match &error.witness {
        Some(witness) if !error.is_forced => {
            witness.build_prompt(old).err().is_none_or(|error| error.code == Code::UnknownPrompt)
        }
        _ => false,
    });
    combine_errors(errors)
}

fn combine_errors(errors: Vec<BuildError>) -> Result<()> {
    Error::combine(IndexSet::<Error>::from_iter(errors.into_iter().map(|error| error.error)))
}
