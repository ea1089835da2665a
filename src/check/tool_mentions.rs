//! `tool-not-offered`: text that references a tool where the tool is disabled.

use foldhash::HashMap;
use indexmap::{IndexMap, IndexSet};

use super::words::split_words;
use super::{Checker, locate_offset};
use crate::analysis::{Condition, Occurrence, SourcePosition, Subject, TermId};
use crate::diagnostic::Fix;
use crate::{Code, Error, Pack};

type ToolNames<'a> = IndexSet<&'a str, foldhash::fast::RandomState>;

/// A tool's name in a literal.
struct Reference {
    /// An index into the [`ToolNames`].
    name_index: usize,
    offset: usize,
}

/// A reference that is rendered where its tool is disabled.
struct Mention<'a> {
    subject: &'a Subject,
    occurrences: Vec<Occurrence>,
}

pub(super) fn check_tool_mentions(checker: &mut Checker) {
    let Checker { arena, pack, analysis, visible_segments, .. } = *checker;
    let names: ToolNames = pack.tools.specs.iter().flat_map(|spec| spec.list_wire_names()).collect();
    if names.is_empty() {
        return;
    }
    let mut references_by_literal = HashMap::<TermId, Vec<Reference>>::default();
    let mut mentions = IndexMap::<(&str, SourcePosition), Mention>::new();
    for (index, program) in analysis.programs.iter().enumerate() {
        // A prompt that lists no tools, such as a summarizer, may discuss those of another.
        if &*program.prompt != Pack::MAIN_PROMPT && program.tools.is_empty() {
            continue;
        }
        let mut is_enabled = vec![Condition::FALSE; names.len()];
        for tool in &program.tools {
            if let Some(name_index) = names.get_index_of(&*tool.form.name) {
                is_enabled[name_index] = arena.or(is_enabled[name_index], tool.is_enabled);
            }
        }
        for segment in &visible_segments[index] {
            let references = references_by_literal
                .entry(segment.term)
                .or_insert_with(|| find_references(&arena.get_literal(segment.term).unwrap_or_default(), &names));
            for reference in references {
                let condition = arena.and_not(segment.condition, is_enabled[reference.name_index]);
                if let Some(position) = locate_offset(segment, reference.offset)
                    && !condition.is_false()
                {
                    let mention = mentions
                        .entry((names[reference.name_index], position))
                        .or_insert_with(|| Mention { subject: program.get_subject(segment), occurrences: Vec::new() });
                    mention.occurrences.push((index, condition));
                }
            }
        }
    }
    for ((name, position), Mention { subject, occurrences }) in mentions {
        checker.report_occurrences(&occurrences, || {
            Error::new(Code::ToolNotOffered, format!("{subject} references the tool `{name}` where it is disabled"))
                .with_span(arena.get_span(position))
                .with_help(format!("put it inside `{{% if \"{name}\" in tools %}}`"))
                .with_fixes([Fix::GuardWithTool(name.to_owned())])
        });
    }
}

fn find_references(text: &str, names: &ToolNames) -> Vec<Reference> {
    let to_reference = |(offset, word)| {
        let name_index = names.get_index_of(word)?;
        is_reference(text, offset, word).then_some(Reference { name_index, offset })
    };
    split_words(text).filter_map(to_reference).collect()
}

/// Returns whether `word`, at `start` of `text`, can only mean the tool. A closing tag is reported with its opening.
fn is_reference(text: &str, start: usize, word: &str) -> bool {
    let before = &text[..start];
    let after = &text[start + word.len()..];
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
