//! `unrendered-text`: text that no model and no input value reaches.

use foldhash::{HashMap, HashSet};

use super::Checker;
use crate::analysis::Unit;
use crate::pack::SnippetKind;
use crate::{Code, Error};

/// Findings that leave text unreachable, so that reporting the text too would repeat them.
const CAUSES: [Code; 8] = [
    Code::TemplateError,
    Code::InvalidPack,
    Code::UnknownChoice,
    Code::UnknownTool,
    Code::OrphanToolForm,
    Code::OrphanOverride,
    Code::UnusedComponent,
    Code::UnusedTool,
];

pub(super) fn check_unreachable_text(checker: &mut Checker) {
    let (pack, context) = (checker.pack, &checker.analysis.context);
    let causes = checker.reports.keys().filter(|error| CAUSES.contains(&error.code));
    let excused =
        HashSet::<String>::from_iter(causes.filter_map(|error| Some(error.span.as_ref()?.get_path().to_owned())));
    let mut slices = HashMap::<_, Vec<Unit>>::default();
    for unit in context.coverage.borrow().units.iter().take(checker.evaluated_unit_count) {
        slices.entry(unit.template.get_text().as_ptr()).or_default().push(unit.clone());
    }
    for code in checker.code.iter().filter(|code| {
        pack.is_top_layer_file(&code.text.get_file().path) && !excused.contains(&code.text.get_file().path)
    }) {
        let units = match &code.kind {
            SnippetKind::Template(template) => Vec::from_iter(context.load_template(template)),
            // A layout is rendered in slices, without its separator lines.
            SnippetKind::Layout(template) => slices.remove(&template.as_ptr()).unwrap_or_default(),
            _ => continue,
        };
        let reached = &context.coverage.borrow().text_addresses;
        let mut unreached = Vec::new();
        for Unit { template, source, .. } in &units {
            let offsets = source.output_offsets.iter().map(|&offset| offset as usize);
            let missed =
                Vec::from_iter(offsets.filter(|offset| !reached.contains(&(template.as_ptr().addr() + offset))));
            // One finding is enough for a template of which nothing is rendered.
            let limit = if missed.len() == source.output_offsets.len() { 1 } else { usize::MAX };
            unreached.extend(missed.into_iter().take(limit).map(|offset| template.get_span_at(offset)));
        }
        for span in unreached {
            let error = Error::new(Code::UnrenderedText, "unreachable text: no model and no input value renders it");
            checker.report_error(error.with_span(span).with_help("fix the conditions around it, or delete it"));
        }
    }
}
