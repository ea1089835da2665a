//! `unexpanded-name`: the output contains `{{NAME}}` for a name that the pack defines.

use indexmap::IndexMap;

use super::Checker;
use crate::analysis::{Occurrence, Origin, Term, TermId};
use crate::{Code, Error};

pub(super) fn check_unexpanded_names(checker: &mut Checker) {
    let (arena, context) = (checker.arena, &checker.analysis.context);
    let mut found = IndexMap::<(Origin, String), Vec<Occurrence>>::new();
    let mut plain_terms = foldhash::HashSet::default();
    for (index, segments) in checker.texts.iter().enumerate() {
        for (segment, origin) in segments.iter().filter_map(|segment| Some((segment, segment.origin?))) {
            if segment.term == TermId::LINE_BREAK || plain_terms.contains(&segment.term) {
                continue;
            }
            // An input's default is pack text too.
            let get_default = || match &*arena.get_term(*arena.get_term(segment.term).list_operands().first()?) {
                Term::Input(name, _) => context.find_input(name)?.1.default.as_ref()?.as_str().map(Into::into),
                _ => None,
            };
            let Some(text) = arena.get_literal(segment.term).or_else(get_default).filter(|text| text.contains("{{"))
            else {
                plain_terms.insert(segment.term);
                continue;
            };
            for start in memchr::memchr_iter(b'{', text.as_bytes()) {
                let name = text[start..]
                    .strip_prefix("{{")
                    .and_then(|rest| rest.split_once("}}"))
                    .map_or("", |it| it.0.trim());
                if checker.pack.names.get(name).is_some() {
                    let origin =
                        Origin { offset: origin.offset + if segment.is_verbatim { start as u32 } else { 0 }, ..origin };
                    found.entry((origin, name.to_owned())).or_default().push((index, segment.condition));
                }
            }
        }
    }
    for ((origin, name), occurrences) in found {
        checker.report_occurrences(&occurrences, || {
            Error::new(Code::UnexpandedName, format!("the output contains the literal text `{{{{{name}}}}}`, and `{name}` is a name of this pack"))
                .with_span(arena.get_span(origin))
                .with_help("only templates are expanded, not `config`, defaults or `{% raw %}` blocks; use a placeholder for shared text")
        });
    }
}
