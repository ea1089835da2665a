//! Formats a diff as one page that loads no file and runs no script.

use std::sync::Arc;

use minijinja::value::Serde;
use minijinja::{Environment, Value, context};

use super::lines::escape_invisible;
use super::{Change, Diff, LineSegment, TokenChange};

impl Diff {
    /// Formats the report as a page: a grid of edits against variants, then each change side by side.
    pub fn to_html(&self) -> String {
        let convert_line = |line: &Option<Vec<LineSegment>>| {
            line.as_ref().map(|line| Value::from_iter(escape_invisible(line).map(Value::from)))
        };
        let convert_change = |change: &Change| {
            let rows = change.get_printed_rows().iter();
            context! {
                subject => change.subject.as_str(),
                scope => self.list_scope_lines(change),
                rows => Value::from_iter(rows.map(|row| context! { old => convert_line(&row.old), new => convert_line(&row.new), same => row.is_context() })),
                command => change.format_command(),
            }
        };
        let entries = self.list_entries().map(|entry| {
            let collect =
                |get: fn(&Change) -> &[Arc<str>]| Value::from_iter(entry.changes.iter().flat_map(get).cloned());
            context! {
                location => entry.location.as_str(),
                state => entry.state.to_string(),
                changes => Value::from_iter(entry.changes.iter().map(convert_change)),
                always => collect(|change| if change.condition.is_empty() { &change.variants } else { &[] }),
                variants => collect(|change| &change.variants),
                overridden => collect(|change| &change.overridden),
            }
        });
        let page = context! {
            headline => self.format_headline(),
            entries => Value::from_iter(entries),
            equivalent => self.format_equivalent_edits(),
            variants => Value::from(Serde(&self.variants)),
            tokens => Value::from_iter(self.list_token_rows().into_iter().map(Value::from)),
            token_caption => TokenChange::format_caption(),
        };
        // The extension of the name enables HTML escaping.
        Environment::new()
            .render_named_str("page.html", include_str!("page.html"), page)
            .expect("page.html is a valid template")
    }
}
