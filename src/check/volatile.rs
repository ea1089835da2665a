//! `volatile-match`, `volatile-tool` and `volatile-early`: volatile inputs read where they defeat a provider's cache.

use super::Checker;
use crate::analysis::{Condition, Event, Subject};
use crate::{Code, Error, Prompt};

pub(super) fn check_volatile_reads(checker: &mut Checker) {
    let Checker { arena, pack, analysis, .. } = *checker;
    for (event, &condition) in &analysis.routing.events {
        let Event::Volatile(origin, input) = *event else { continue };
        let occurrences: Vec<_> = (0..analysis.programs.len()).map(|index| (index, condition)).collect();
        checker.report_occurrences(&occurrences, || {
            let name = &pack.manifest.inputs[input].name;
            let message =
                format!("a `match` reads the volatile input `{name}`, so the variant can change between turns");
            Error::new(Code::VolatileMatch, message)
                .with_span(arena.get_span(origin))
                .with_help("route by inputs that are constant during a conversation")
        });
    }
    for (index, program) in analysis.programs.iter().enumerate() {
        for read in &program.volatile_reads {
            if !matches!(read.subject, Subject::Tool(_) | Subject::McpTools) {
                continue;
            }
            checker.report_occurrences(&[(index, read.condition)], || {
                let subject = &read.subject;
                let name = &pack.manifest.inputs[read.input].name;
                let message =
                    format!("{subject} reads the volatile input `{name}`, and tools come first in the cached prefix");
                Error::new(Code::VolatileTool, message)
                    .with_span(arena.get_span(read.origin))
                    .with_help("state what changes in a late section, not in a tool")
            });
        }
    }
}

/// Builds a prompt for each read that can be the first in its system prompt.
pub(super) fn check_early_reads(checker: &mut Checker) {
    let Checker { arena, pack, analysis, .. } = *checker;
    for (index, program) in analysis.programs.iter().enumerate().filter(|(_, program)| !program.is_message) {
        let mut is_cached = Condition::TRUE;
        for read in program.volatile_reads.iter().filter(|read| matches!(read.subject, Subject::Section(_))) {
            let occurrence = (index, arena.and(is_cached, read.condition));
            is_cached = arena.and_not(is_cached, read.condition);
            let Some(witness) = analysis.solve_goal(&analysis.create_goal(occurrence, false)) else { continue };
            if witness.build_prompt(&analysis.context.pack).is_ok_and(|prompt| is_mostly_uncached(&prompt)) {
                let subject = &read.subject;
                let name = &pack.manifest.inputs[read.input].name;
                let message =
                    format!("{subject} reads the volatile input `{name}`, so most of the prompt cannot be cached");
                let error = Error::new(Code::VolatileEarly, message)
                    .with_span(arena.get_span(read.origin))
                    .with_help("read it in a section of its own, near the end");
                checker.report_witness(error, vec![occurrence], &witness, &["--format", "json"]);
            }
        }
    }
}

fn is_mostly_uncached(prompt: &Prompt) -> bool {
    /// A last section of up to this many bytes is as late as it can be.
    const SHORT_SECTION_BYTES: usize = 1000;
    let uncached_length = prompt.system.len() - prompt.stable_len;
    let has_stable_suffix =
        prompt.sections.iter().any(|section| !section.volatile && section.range.start >= prompt.stable_len);
    uncached_length > prompt.stable_len && (has_stable_suffix || uncached_length > SHORT_SECTION_BYTES)
}
