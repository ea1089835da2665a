//! `requirement-broken`: a `[check] require` condition that can be false.

use super::Checker;
use super::limitations::report_limitations;
use crate::analysis::Program;
use crate::{Code, Error, Pack};

pub(super) fn check_requirements(checker: &mut Checker) {
    let analysis = checker.analysis;
    let requirements = &checker.pack.manifest.require;
    if requirements.is_empty() {
        return;
    }
    let mut violations = vec![Vec::new(); requirements.len()];
    for (index, program) in analysis.programs.iter().enumerate() {
        if &*program.prompt != Pack::MAIN_PROMPT {
            continue;
        }
        let results = Program::evaluate_requirements(&analysis.context, checker.pack.get_variant(program.variant));
        for (violations, (is_met, events)) in violations.iter_mut().zip(results) {
            let errors = analysis.list_predicted_errors(&events);
            if errors.is_empty() {
                violations.push((index, checker.arena.not(is_met)));
            }
            for error in errors {
                checker.report_error(error);
            }
            report_limitations(checker, &events);
        }
    }
    for (requirement, violations) in requirements.iter().zip(violations) {
        checker.report_occurrences(&violations, || {
            Error::new(Code::RequirementBroken, format!("the requirement `{}` is false", requirement.text.trim()))
                .with_span(requirement.text.get_span())
                .with_help("fix the variant or the conditions that it reads, or narrow the requirement")
        });
    }
}
