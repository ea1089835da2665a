//! `duplicate-tool-name` and `illegal-name`.

use indexmap::IndexMap;

use super::Checker;
use crate::analysis::{Occurrence, ProgramTool};
use crate::pack::{PackContents, ResolvedTool};
use crate::render::make_legal_name;
use crate::{Code, Error, Span};

/// It keeps the number of findings linear in the number of tools.
const MAX_CONFLICTS_PER_TOOL: usize = 4;

pub(super) fn check_tool_names(checker: &mut Checker) {
    let Checker { arena, pack, analysis, .. } = *checker;
    let mut errors = IndexMap::<Error, Vec<Occurrence>>::new();
    for (index, program) in analysis.programs.iter().enumerate() {
        let mut add_error = |error: Error, condition| errors.entry(error).or_default().push((index, condition));
        let mut tools_by_name = foldhash::HashMap::<&str, Vec<&ProgramTool>>::default();
        for tool in &program.tools {
            let earlier_tools = tools_by_name.entry(&tool.form.name).or_default();
            let conflicts =
                earlier_tools.iter().filter(|earlier| arena.intersects(earlier.is_enabled, tool.is_enabled));
            for earlier in conflicts.take(MAX_CONFLICTS_PER_TOOL) {
                let error = make_duplicate_name_error(pack, &earlier.form, &tool.form);
                add_error(error, arena.and(earlier.is_enabled, tool.is_enabled));
            }
            earlier_tools.push(tool);
            for error in list_illegal_names(pack, &tool.form) {
                add_error(error, tool.is_enabled);
            }
        }
    }
    for (error, occurrences) in errors {
        checker.report_occurrences(&occurrences, || error);
    }
}

fn make_duplicate_name_error(pack: &PackContents, first: &ResolvedTool, second: &ResolvedTool) -> Error {
    let first_id = &pack.tools.specs[first.tool].id;
    let second_id = &pack.tools.specs[second.tool].id;
    let message = format!("the tools {first_id} and {second_id} are both enabled as `{}`", second.name);
    Error::new(Code::DuplicateToolName, message)
        .with_span(get_name_span(pack, second))
        .with_help("rename one, or make their conditions exclusive")
}

fn list_illegal_names(pack: &PackContents, form: &ResolvedTool) -> Vec<Error> {
    let mut errors = Vec::new();
    if make_legal_name(&form.name) != *form.name {
        let rule = "letters, digits, `_` and `-`, starting with a letter or `_`";
        errors.push(make_illegal_name_error("tool", &form.name, rule).with_span(get_name_span(pack, form)));
    }
    for name in form.parameters.iter().map(|parameter| &parameter.name) {
        let has_legal_characters = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-.".contains(&byte));
        if !has_legal_characters || !(1..=64).contains(&name.len()) {
            let rule = "letters, digits, `_`, `-` and `.`";
            errors.push(make_illegal_name_error("parameter", name, rule).with_span(name.get_span()));
        }
    }
    errors
}

fn get_name_span(pack: &PackContents, form: &ResolvedTool) -> Span {
    form.name_text.as_ref().map_or_else(|| pack.tools.specs[form.tool].get_span(), |name| name.get_span())
}

fn make_illegal_name_error(noun: &str, name: &str, rule: &str) -> Error {
    Error::new(Code::IllegalName, format!("providers reject the {noun} name `{name}`"))
        .with_help(format!("use 1 to 64 {rule}"))
}
