//! `volatile-match`, `volatile-tool` and `volatile-early`: volatile inputs read where they defeat a provider's cache.

use std::fmt::Display;

use super::Checker;
use crate::analysis::{Analysis, Condition, Event, Occurrence, Origin, Subject, VolatileRead, Witness};
use crate::concurrency::Job;
use crate::{Code, Error, Prompt};

/// A read that ends the cached prefix of a system prompt.
pub(super) struct FirstRead<'a> {
    read: &'a VolatileRead,
    occurrence: Occurrence,
    /// Its witness, if that build is mostly uncached.
    witness: Job<Option<Witness>>,
}

pub(super) fn check_volatile_reads(checker: &mut Checker) {
    let analysis = checker.analysis;
    for (event, &condition) in &analysis.routing.events {
        let Event::Volatile(origin, input) = *event else { continue };
        let texts =
            ["so the variant can change between turns", "route by inputs that are constant during a conversation"];
        let occurrences = Vec::from_iter((0..analysis.programs.len()).map(|index| (index, condition)));
        checker.report_occurrences(&occurrences, || {
            make_error(analysis, Code::VolatileMatch, &"a `match`", (origin, input), texts)
        });
    }
    for (index, program) in analysis.programs.iter().enumerate() {
        for read in
            program.volatile_reads.iter().filter(|it| matches!(it.subject, Subject::Tool(_) | Subject::McpTools))
        {
            let texts =
                ["and tools come first in the cached prefix", "state what changes in a late section, not in a tool"];
            checker.report_occurrences(&[(index, read.condition)], || {
                make_error(analysis, Code::VolatileTool, &read.subject, (read.origin, read.input), texts)
            });
        }
    }
}

/// Starts a build for each read that can be the first in its system prompt.
pub(super) fn start_builds<'a>(analysis: &'a Analysis) -> Vec<FirstRead<'a>> {
    let (arena, mut first_reads) = (analysis.arena, Vec::new());
    for (index, program) in analysis.programs.iter().enumerate().filter(|it| !it.1.is_message) {
        let mut is_cached = Condition::TRUE;
        for read in program.volatile_reads.iter().filter(|read| matches!(read.subject, Subject::Section(_))) {
            let occurrence = (index, arena.and(is_cached, read.condition));
            is_cached = arena.and_not(is_cached, read.condition);
            let Some(witness) = analysis.solve_goal(&analysis.create_goal(occurrence, false)) else { continue };
            let pack = analysis.context.pack.clone();
            let build = move || witness.build_prompt(&pack).is_ok_and(|it| is_mostly_uncached(&it)).then_some(witness);
            first_reads.push(FirstRead { read, occurrence, witness: arena.worker.submit_job(build) });
        }
    }
    first_reads
}

pub(super) fn check_early_reads(checker: &mut Checker, first_reads: Vec<FirstRead>) {
    for FirstRead { read, occurrence, witness } in first_reads {
        let Some(witness) = &*witness else { continue };
        let texts = ["so most of the prompt cannot be cached", "read it in a section of its own, near the end"];
        let error = make_error(checker.analysis, Code::VolatileEarly, &read.subject, (read.origin, read.input), texts);
        checker.report_witness(error, vec![occurrence], witness, &["--format", "json"]);
    }
}

fn make_error(
    analysis: &Analysis,
    code: Code,
    reader: &dyn Display,
    (origin, input): (Origin, usize),
    [effect, help]: [&str; 2],
) -> Error {
    let name = &analysis.context.get_contents().manifest.inputs[input].name;
    Error::new(code, format!("{reader} reads the volatile input `{name}`, {effect}"))
        .with_span(analysis.arena.get_span(origin))
        .with_help(help)
}

fn is_mostly_uncached(prompt: &Prompt) -> bool {
    /// A last section of up to this many bytes is as late as it can be.
    const SHORT_SECTION_BYTES: usize = 1000;
    let uncached_length = prompt.system.len() - prompt.stable_len;
    let has_stable_suffix =
        prompt.sections.iter().any(|section| !section.volatile && section.range.start >= prompt.stable_len);
    uncached_length > prompt.stable_len && (has_stable_suffix || uncached_length > SHORT_SECTION_BYTES)
}
