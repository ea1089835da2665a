//! `tool-not-offered`: text that references a tool where the tool is disabled.

use foldhash::HashMap;
use indexmap::{IndexMap, IndexSet};

use super::Checker;
use crate::analysis::{Condition, Occurrence, Origin, Subject, TermId};
use crate::diagnostic::Fix;
use crate::{Code, Error};

pub(super) fn check_tool_mentions(checker: &mut Checker) {
    let (arena, analysis) = (checker.arena, checker.analysis);
    let names: IndexSet<&str, foldhash::fast::RandomState> =
        checker.pack.tools.specs.iter().flat_map(|spec| spec.list_wire_names()).collect();
    let mut hits_by_literal = HashMap::<TermId, Vec<(usize, u32)>>::default();
    let mut mentions = IndexMap::<(usize, Origin), (Subject, Vec<Occurrence>)>::new();
    // A prompt that lists no tools, such as a summarizer, may discuss those of another.
    for (index, program) in analysis
        .programs
        .iter()
        .enumerate()
        .filter(|it| !names.is_empty() && (&*it.1.prompt == "main" || !it.1.tools.is_empty()))
    {
        let mut is_enabled = vec![Condition::FALSE; names.len()];
        for (name, tool) in program.tools.iter().filter_map(|tool| Some((names.get_index_of(&*tool.form.name)?, tool)))
        {
            is_enabled[name] = arena.or(is_enabled[name], tool.is_enabled);
        }
        for (segment, origin) in checker.texts[index].iter().filter_map(|segment| Some((segment, segment.origin?))) {
            let find_hits = || {
                let text = arena.get_literal(segment.term).unwrap_or_default();
                let references =
                    split_words(&text).filter_map(|(start, word)| Some((names.get_index_of(word)?, start, word)));
                references
                    .filter(|&(_, start, word)| is_reference(&text, start, word))
                    .map(|(name, start, _)| (name, start as u32))
                    .collect()
            };
            for &(name, start) in &*hits_by_literal.entry(segment.term).or_insert_with(find_hits) {
                let condition = arena.and_not(segment.condition, is_enabled[name]);
                if !condition.is_false() {
                    let origin =
                        Origin { offset: origin.offset + if segment.is_verbatim { start } else { 0 }, ..origin };
                    mentions
                        .entry((name, origin))
                        .or_insert_with(|| (program.get_subject(segment).clone(), Vec::new()))
                        .1
                        .push((index, condition));
                }
            }
        }
    }
    for ((name, origin), (subject, occurrences)) in mentions {
        let name = names[name];
        checker.report_occurrences(&occurrences, || {
            Error::new(Code::ToolNotOffered, format!("{subject} references the tool `{name}` where it is disabled"))
                .with_span(arena.get_span(origin))
                .with_help(format!("put it inside `{{% if \"{name}\" in tools %}}`"))
                .with_fixes([Fix::GuardWithTool(name.to_owned())])
        });
    }
}

/// Returns each run of name characters in `text`, with its offset.
pub(super) fn split_words(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let words =
        text.split(|c: char| !c.is_alphanumeric() && !"_-.".contains(c)).map(|word| word.trim_matches(['-', '.']));
    words.filter(|word| !word.is_empty()).map(|word| (word.as_ptr().addr() - text.as_ptr().addr(), word))
}

/// Returns whether `word`, at `start` of `text`, can only mean the tool. A closing tag is reported with its opening.
fn is_reference(text: &str, start: usize, word: &str) -> bool {
    let (before, after) = (&text[..start], &text[start + word.len()..]);
    let is_marked = before.ends_with('`') && after.starts_with(['`', '('])
        || before.ends_with('<') && after.starts_with('>')
        || after
            .trim_start_matches(['"', '\'', '*'])
            .strip_prefix(" tool")
            .is_some_and(|rest| !rest.starts_with(char::is_alphanumeric));
    !before.ends_with("</") && (is_marked || !is_ordinary_word(word))
}

/// Returns whether prose might use `name` without meaning the tool, as with `search` or `follow-up`.
fn is_ordinary_word(name: &str) -> bool {
    let (stem, particle) = name.split_once('-').unwrap_or((name, "up"));
    stem.chars().skip(1).all(char::is_lowercase)
        && ["up", "in", "out", "on", "off", "over", "down", "back"].contains(&particle)
}
