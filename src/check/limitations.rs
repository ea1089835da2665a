//! `not-analyzed`, and the notes on constructs that the analysis does not model.

use super::Checker;
use crate::analysis::{Event, Events, Limitation};
use crate::template::Template;
use crate::template::tags::{TagKind, scan_tags};
use crate::{Code, Error, Span};

pub(super) fn check_limitations(checker: &mut Checker) {
    let analysis = checker.analysis;
    report_limitations(checker, &analysis.routing.events);
    for program in &analysis.programs {
        report_limitations(checker, &program.events);
    }
}

pub(super) fn report_limitations(checker: &mut Checker, events: &Events) {
    for event in events.keys() {
        let Event::Unmodeled(origin, limitation) = event else { continue };
        match limitation {
            Limitation::Budget => {
                let error = Error::new(Code::NotAnalyzed, format!("this template is not checked: {limitation}"));
                let help =
                    "use fewer iterations or smaller values, or move the expensive part to a component of its own";
                let span = locate_first_tag(&checker.arena.get_source(*origin));
                checker.report_error(error.with_span(span).with_help(help));
            }
            Limitation::Construct(_) => {
                let span = checker.arena.get_span(*origin);
                checker.notes.insert((span, format!("{limitation}, so findings in this template can be missed")));
            }
        }
    }
}

/// Returns the position of the first tag that is not a comment, so that a comment before it can silence the finding.
fn locate_first_tag(template: &Template) -> Span {
    let first_tag = scan_tags(template).find(|tag| tag.kind != TagKind::Comment);
    template.get_span_at(first_tag.map_or(0, |tag| tag.range.start))
}
