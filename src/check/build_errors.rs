//! `template-error` and the other errors that stop a build.

use super::Checker;
use crate::analysis::BuildError;
use crate::{Code, Error, Result};

/// `file_errors` are those of the component and prompt files that cannot be parsed.
pub(super) fn check_builds(checker: &mut Checker, errors: Vec<BuildError>, file_errors: Vec<Error>) -> Result<()> {
    for found in errors {
        let error = add_default_help(found.error);
        let report = match &found.witness {
            Some(witness) => checker.report_witness(error, Vec::new(), witness, &[]),
            None => checker.reports.entry(error).or_default(),
        };
        report.is_forced |= found.is_forced;
        report.occurrences.extend(found.occurrences);
    }
    // A syntax error is a finding even where no build reaches it.
    let syntax_errors = checker.snippets.iter().filter_map(|snippet| snippet.compile(checker.pack).err());
    for error in syntax_errors.chain(file_errors) {
        if error.code == Code::LimitExceeded {
            return Err(error);
        }
        checker.report_error(add_default_help(error));
    }
    Ok(())
}

fn add_default_help(error: Error) -> Error {
    if error.help.is_some() { error } else { error.with_help("fix it, or guard it with a condition") }
}
