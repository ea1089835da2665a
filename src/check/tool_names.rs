//! `duplicate-tool-name` and `illegal-name`.

use indexmap::IndexMap;

use super::Checker;
use crate::analysis::Occurrence;
use crate::pack::{PackContents, ResolvedTool};
use crate::render::make_legal_name;
use crate::{Code, Error, Span};

pub(super) fn check_tool_names(checker: &mut Checker) {
    let (arena, pack) = (checker.arena, checker.pack);
    let mut errors = IndexMap::<Error, Vec<Occurrence>>::new();
    for (index, program) in checker.analysis.programs.iter().enumerate() {
        let mut by_name = foldhash::HashMap::<&str, Vec<_>>::default();
        for tool in &program.tools {
            let (form, namesakes) = (&tool.form, by_name.entry(&tool.form.name).or_default());
            let mut add_error = |error: Error, condition| errors.entry(error).or_default().push((index, condition));
            for &(other, is_other_enabled) in &*namesakes {
                let [first, second] = [other, form.tool].map(|tool| &pack.tools.specs[tool].id);
                let error = Error::new(
                    Code::DuplicateToolName,
                    format!("the tools {first} and {second} are both enabled as `{}`", form.name),
                );
                let error = error
                    .with_span(get_name_span(pack, form))
                    .with_help("rename one, or make their conditions exclusive");
                add_error(error, arena.and(is_other_enabled, tool.is_enabled));
            }
            namesakes.push((form.tool, tool.is_enabled));
            if make_legal_name(&form.name) != *form.name {
                let rule = "letters, digits, `_` and `-`, starting with a letter or `_`";
                add_error(
                    make_illegal_name_error("tool", &form.name, rule).with_span(get_name_span(pack, form)),
                    tool.is_enabled,
                );
            }
            let is_legal = |name: &str| {
                (1..=64).contains(&name.len()) && name.chars().all(|c| c.is_ascii_alphanumeric() || "_-.".contains(c))
            };
            for name in form.parameters.iter().map(|parameter| &parameter.name).filter(|name| !is_legal(name)) {
                add_error(
                    make_illegal_name_error("parameter", name, "letters, digits, `_`, `-` and `.`")
                        .with_span(name.get_span()),
                    tool.is_enabled,
                );
            }
        }
    }
    errors.into_iter().for_each(|(error, occurrences)| checker.report_occurrences(&occurrences, || error));
}

fn get_name_span(pack: &PackContents, form: &ResolvedTool) -> Span {
    form.name_text.as_ref().map_or_else(|| pack.tools.specs[form.tool].get_span(), |name| name.get_span())
}

fn make_illegal_name_error(noun: &str, name: &str, rule: &str) -> Error {
    Error::new(Code::IllegalName, format!("providers reject the {noun} name `{name}`"))
        .with_help(format!("use 1 to 64 {rule}"))
}
