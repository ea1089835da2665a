//! `unrendered-text`: text that no model and no input value reaches.

use foldhash::{HashMap, HashSet};

use super::Checker;
use crate::analysis::Unit;
use crate::pack::SnippetKind;
use crate::template::TemplateKey;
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

#[expect(clippy::mutable_key_type, reason = "the hash of a `TemplateKey` does not read its caches")]
pub(super) fn check_unreachable_text(checker: &mut Checker) {
    let Checker { pack, snippets, analysis, .. } = *checker;
    let context = &analysis.context;
    let causes = checker.reports.keys().filter(|error| CAUSES.contains(&error.code));
    let exempt_paths: HashSet<String> =
        causes.filter_map(|error| Some(error.span.as_ref()?.get_path().to_owned())).collect();
    let mut slices = HashMap::<TemplateKey, Vec<Unit>>::default();
    for unit in &context.coverage.borrow().units[..checker.evaluated_unit_count] {
        slices.entry(TemplateKey::from_text(unit.template.get_text())).or_default().push(unit.clone());
    }
    for snippet in snippets {
        let path = &snippet.text.get_file().path;
        if !pack.is_top_layer_file(path) || exempt_paths.contains(path) {
            continue;
        }
        let units = match &snippet.kind {
            SnippetKind::Template(template) => Vec::from_iter(context.load_template(template)),
            // A layout is rendered in slices, without its separator lines.
            SnippetKind::Layout(_) => slices.remove(&TemplateKey::from_text(&snippet.text)).unwrap_or_default(),
            SnippetKind::Expression(_) => continue,
        };
        for unit in &units {
            check_unit(checker, unit);
        }
    }
}

fn check_unit(checker: &mut Checker, unit: &Unit) {
    let coverage = checker.analysis.context.coverage.borrow();
    let mut offsets = unit.source.output_offsets.clone();
    offsets.retain(|&offset| !coverage.has_literal(&unit.template, offset));
    // One finding is enough for a template of which nothing is rendered.
    if offsets.len() == unit.source.output_offsets.len() {
        offsets.truncate(1);
    }
    for offset in offsets {
        let error = Error::new(Code::UnrenderedText, "unreachable text: no model and no input value renders it")
            .with_span(unit.template.get_span_at(offset as usize))
            .with_help("fix the conditions around it, or delete it");
        checker.report_error(error);
    }
}
