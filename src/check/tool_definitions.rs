//! `missing-description` and `tool-not-described`: an enabled tool that the model is told nothing about.

use std::cell::LazyCell;

use foldhash::HashMap;
use indexmap::IndexMap;

use super::Checker;
use super::words::split_words;
use crate::analysis::{AnalysisArena, Condition, Event, Function, Occurrence, ProgramTool, Segment, Subject, TermId};
use crate::pack::ToolId;
use crate::{Code, Error};

/// Where the sections and messages of one program have each piece of text.
#[derive(Default)]
struct TextIndex {
    words: HashMap<String, Condition>,
    /// The words that are in a tag such as `<name>`, or that a template computes.
    marked_words: HashMap<String, Condition>,
    literals: HashMap<TermId, Condition>,
}

pub(super) fn check_tool_definitions(checker: &mut Checker) {
    let Checker { arena, pack, analysis, visible_segments, .. } = *checker;
    let mut occurrences = IndexMap::<(Code, ToolId, &str), Vec<Occurrence>>::new();
    for (index, program) in analysis.programs.iter().enumerate() {
        let list_segments = || {
            visible_segments[index].iter().filter(|segment| !matches!(program.get_subject(segment), Subject::Tool(_)))
        };
        let definitions = collect_definitions(arena, list_segments());
        let text_index = LazyCell::new(|| TextIndex::new(arena, list_segments()));
        // A prompt that is a message continues a conversation whose system prompt has the definitions.
        let is_exempt = if program.is_message {
            Condition::TRUE
        } else {
            program.events.get(&Event::ToolsFiltered).copied().unwrap_or(Condition::FALSE)
        };
        for tool in &program.tools {
            let mut add_occurrence = |code, condition: Condition| {
                let known = occurrences.entry((code, tool.form.tool, &tool.form.name)).or_default();
                if !condition.is_false() {
                    known.push((index, condition));
                }
            };
            let is_blank = arena.and_not(tool.is_enabled, arena.get_visibility(&tool.description).possible);
            let is_defined = arena.or_all([program.is_native, is_exempt, get_condition(&definitions, &tool.form.name)]);
            let is_undefined = arena.and_not(tool.is_enabled, is_defined);
            // A tool that the prompt defines in its own words needs no description, unless it can be native.
            add_occurrence(Code::MissingDescription, arena.and_not(is_blank, is_undefined));
            if !is_undefined.is_false() {
                add_occurrence(
                    Code::ToolNotDescribed,
                    arena.and_not(is_undefined, text_index.find_definition(arena, tool)),
                );
            }
        }
    }
    for ((code, tool, name), occurrences) in occurrences {
        let (message, help) = match code {
            Code::MissingDescription => (
                format!("the tool `{name}` has no description"),
                "add a `description` that says what the tool does and when to call it",
            ),
            _ => (
                format!("the tool `{name}` is enabled for XML calls, but the prompt does not define it"),
                "put `{{ TOOL_DEFINITIONS }}` in a section, or keep `{{ inherited }}` in the override that replaced it",
            ),
        };
        checker.report_occurrences(&occurrences, || {
            Error::new(code, message).with_span(pack.tools.specs[tool].get_span()).with_help(help)
        });
    }
}

/// Returns, by tool name, where `segments` have the built-in XML definition of that tool.
fn collect_definitions<'s>(
    arena: &AnalysisArena,
    segments: impl Iterator<Item = &'s Segment>,
) -> HashMap<String, Condition> {
    let mut definitions = HashMap::default();
    for segment in segments.filter(|segment| arena.get_function(segment.term) == Some(Function::ToolDefinition)) {
        let name = arena.get_literal(arena.get_term(segment.term).list_operands()[0]).unwrap_or_default();
        add_condition(arena, definitions.entry(name.to_string()).or_insert(Condition::FALSE), segment);
    }
    definitions
}

impl TextIndex {
    fn new<'s>(arena: &AnalysisArena, segments: impl Iterator<Item = &'s Segment>) -> Self {
        let mut index = Self::default();
        for segment in segments {
            add_condition(arena, index.literals.entry(segment.term).or_insert(Condition::FALSE), segment);
            let text = arena.get_literal(segment.term).unwrap_or_default();
            for (start, word) in split_words(&text) {
                add_condition(arena, index.words.entry(word.to_owned()).or_insert(Condition::FALSE), segment);
                if !segment.is_verbatim || text[..start].ends_with(['<', '"']) {
                    add_condition(
                        arena,
                        index.marked_words.entry(word.to_owned()).or_insert(Condition::FALSE),
                        segment,
                    );
                }
            }
        }
        index
    }

    /// Returns where the text has the tool's name, together with its description or with how to call it.
    fn find_definition(&self, arena: &AnalysisArena, tool: &ProgramTool) -> Condition {
        let literals = tool.description.iter().filter(|segment| arena.is_visible_literal(segment.term));
        let has_description = arena.or_all(literals.filter_map(|segment| self.literals.get(&segment.term).copied()));
        let required: Vec<_> =
            tool.form.parameters.iter().filter(|parameter| parameter.required && parameter.when.is_none()).collect();
        let has_usage = match required[..] {
            [] => get_condition(&self.marked_words, &tool.form.name),
            _ => arena.and_all(required.iter().map(|parameter| get_condition(&self.words, &parameter.name))),
        };
        arena.and(get_condition(&self.words, &tool.form.name), arena.or(has_description, has_usage))
    }
}

fn add_condition(arena: &AnalysisArena, condition: &mut Condition, segment: &Segment) {
    *condition = arena.or(*condition, segment.condition);
}

fn get_condition(conditions: &HashMap<String, Condition>, key: &str) -> Condition {
    conditions.get(key).copied().unwrap_or(Condition::FALSE)
}
