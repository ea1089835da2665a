//! Describes the possible differences that have no witness.

use super::budget::SearchBudget;
use super::hunks::Hunk;
use super::lines::list_rows;
use super::reporter::Findings;
use super::{Change, ChangeKind};
use crate::analysis::Analysis;

const NO_WITNESS: &str = "no build that differs was found";

/// Returns the change for a rerouting or a setting, described by `subject`, that has no witness.
pub(super) fn create_unproven_change(subject: &str) -> Change {
    Change { kind: ChangeKind::Unproven, subject: format!("{subject}: {NO_WITNESS}"), ..Change::default() }
}

/// Returns the change for the unconfirmed occurrences of `hunk`, with its source lines.
pub(super) fn describe_unconfirmed(
    analysis: &Analysis,
    budget: &SearchBudget,
    hunk: &Hunk,
    findings: &Findings,
) -> Change {
    let scope = analysis.describe_scope(&analysis.merge_occurrences(findings.unconfirmed.clone()), false);
    let other = if findings.has_witness() { " elsewhere too" } else { "" };
    let mut subject = format!("the compiled forms differ{other}, but {NO_WITNESS}");
    if let Some(limitation) = &findings.limitation {
        subject += &format!(": {limitation}");
    } else if !budget.allows_further_witness() {
        subject += ": the search exceeds its budget";
    }
    let change = Change {
        kind: ChangeKind::Unproven,
        subject,
        prompts: scope.prompts,
        variants: scope.variants,
        condition: scope.condition,
        ..Change::default()
    };
    change.with_rows(list_rows(&hunk.get_texts().map(str::to_owned)))
}
