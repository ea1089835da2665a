//! `unexpanded-name`: the output contains `{{NAME}}` for a name that the pack defines.

use std::sync::Arc;

use foldhash::HashMap;
use indexmap::IndexMap;

use super::{Checker, locate_offset};
use crate::analysis::{Occurrence, SourcePosition, Term, TermId};
use crate::{Code, Error};

pub(super) fn check_unexpanded_names(checker: &mut Checker) {
    let mut names_by_term = HashMap::<TermId, Vec<(usize, String)>>::default();
    let mut found = IndexMap::<(SourcePosition, String), Vec<Occurrence>>::new();
    for (index, segments) in checker.visible_segments.iter().enumerate() {
        for segment in segments.iter().filter(|segment| segment.term != TermId::LINE_BREAK) {
            for (offset, name) in names_by_term.entry(segment.term).or_insert_with(|| find_names(checker, segment.term))
            {
                if let Some(position) = locate_offset(segment, *offset) {
                    found.entry((position, name.clone())).or_default().push((index, segment.condition));
                }
            }
        }
    }
    let arena = checker.arena;
    for ((position, name), occurrences) in found {
        checker.report_occurrences(&occurrences, || {
            let message =
                format!("the output contains the literal text `{{{{{name}}}}}`, and `{name}` is a name of this pack");
            let help = "only templates are expanded, not `config`, defaults or `{% raw %}` blocks; \
                        use a placeholder for shared text";
            Error::new(Code::UnexpandedName, message).with_span(arena.get_span(position)).with_help(help)
        });
    }
}

/// Returns each name of the pack that the text of `term` has between double braces, with the offset of the braces.
fn find_names(checker: &Checker, term: TermId) -> Vec<(usize, String)> {
    let Some(text) = checker.arena.get_literal(term).or_else(|| get_input_default(checker, term)) else {
        return Vec::new();
    };
    let mut names = Vec::new();
    for (close_offset, _) in text.match_indices("}}") {
        // Scanning only as far as the previous brace keeps the search linear.
        let Some(brace_offset) = text[..close_offset].rfind(['{', '}']) else { continue };
        let name = text[brace_offset + 1..close_offset].trim();
        if text[..=brace_offset].ends_with("{{") && checker.pack.names.get(name).is_some() {
            names.push((brace_offset - 1, name.to_owned()));
        }
    }
    names
}

/// Returns the default of the text input that `term` prints, which is text of the pack too.
fn get_input_default(checker: &Checker, term: TermId) -> Option<Arc<str>> {
    let operand = *checker.arena.get_term(term).list_operands().first()?;
    let Term::Input(input) = &*checker.arena.get_term(operand) else { return None };
    checker.analysis.context.find_input(&input.name)?.default.as_ref()?.as_str().map(Arc::from)
}
