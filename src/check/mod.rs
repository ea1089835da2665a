//! Finds the bugs of a pack, on every branch. Each file here is one lint over the symbolic analysis.

mod budget;
mod build_errors;
mod characters;
mod comparisons;
mod discarded_text;
mod finding;
mod limitations;
mod requirements;
mod routing;
mod suppressions;
mod tool_count;
mod tool_definitions;
mod tool_forms;
mod tool_mentions;
mod tool_names;
mod unexpanded_names;
mod unreachable_text;
mod unused;
mod volatile;
mod words;

use std::collections::BTreeSet;

use indexmap::IndexMap;

#[cfg(feature = "cli")]
pub(crate) use comparisons::list_choices;
pub use finding::Finding;
use suppressions::Suppressions;

use crate::analysis::{Analysis, AnalysisArena, ErrorSearch, Occurrence, Segment, SourcePosition, Witness};
use crate::pack::{PackContents, Snippet};
use crate::{Error, Pack, Result, Span};

/// How many programs are searched for a witness of one finding.
const MAX_SEARCHED_PROGRAMS: usize = 4;

/// What every lint reads, and where it reports.
struct Checker<'a> {
    arena: &'a AnalysisArena,
    pack: &'a PackContents,
    analysis: &'a Analysis<'a>,
    /// Every template and expression of the pack.
    snippets: &'a [Snippet],
    /// By program: the segments that a model reads, including those inside residuals.
    visible_segments: &'a [Vec<Segment>],
    /// How many of the context's units the analysis evaluated. Lints load the others.
    evaluated_unit_count: usize,
    reports: IndexMap<Error, Report>,
    /// The constructs that are not modeled, by position.
    notes: BTreeSet<(Span, String)>,
}

#[derive(Default)]
struct Report {
    /// Empty for a bug of the pack as a whole.
    occurrences: Vec<Occurrence>,
    is_forced: bool,
    /// The condition, where it is not that of the occurrences.
    condition: Option<String>,
    /// The flags of a build that shows it.
    flags: Option<Vec<String>>,
}

/// The result of a check.
#[derive(Debug)]
#[non_exhaustive]
pub struct CheckOutcome {
    /// The findings that the pack does not silence, in the order of their files.
    pub findings: Vec<Finding>,
    /// A line for each template that the analysis only approximates, with the construct that causes that.
    pub notes: Vec<String>,
}

/// Returns every finding that the pack does not silence, in the order of their files.
pub fn check_pack(pack: &Pack) -> Result<Vec<Finding>> {
    check_pack_with_notes(pack).map(|outcome| outcome.findings)
}

/// Like [`check_pack`], and also lists the constructs that the analysis does not model.
pub fn check_pack_with_notes(pack: &Pack) -> Result<CheckOutcome> {
    let arena = AnalysisArena::new(&[pack]);
    check_analysis(&Analysis::new(&arena, pack))
}

pub(crate) fn check_analysis(analysis: &Analysis) -> Result<CheckOutcome> {
    let arena = analysis.arena;
    let pack = analysis.context.get_contents();
    let suppressions = Suppressions::new(pack)?;
    let (snippets, file_errors) = pack.list_code();
    let visible_segments: Vec<_> =
        analysis.programs.iter().map(|program| program.list_visible_segments(arena)).collect();
    let mut checker = Checker {
        arena,
        pack,
        analysis,
        snippets: &snippets,
        visible_segments: &visible_segments,
        evaluated_unit_count: analysis.context.coverage.borrow().units.len(),
        reports: IndexMap::new(),
        notes: BTreeSet::new(),
    };
    // These come first, because an exceeded limit ends the check.
    let mut errors = analysis.list_errors(ErrorSearch::Exhaustive)?;
    analysis.add_smoke_errors(0..analysis.programs.len(), &mut errors)?;

    requirements::check_requirements(&mut checker);
    comparisons::check_comparisons(&mut checker);
    tool_names::check_tool_names(&mut checker);
    tool_forms::check_tool_forms(&mut checker);
    tool_mentions::check_tool_mentions(&mut checker);
    tool_definitions::check_tool_definitions(&mut checker);
    unexpanded_names::check_unexpanded_names(&mut checker);
    discarded_text::check_discarded_text(&mut checker);
    volatile::check_volatile_reads(&mut checker);
    unused::check_unused(&mut checker);
    characters::check_characters(&mut checker);
    suppressions::check_comments(&mut checker);
    build_errors::check_builds(&mut checker, errors, file_errors)?;
    routing::check_routing(&mut checker);
    tool_count::check_tool_count(&mut checker);
    budget::check_budgets(&mut checker);
    volatile::check_early_reads(&mut checker);
    limitations::check_limitations(&mut checker);
    // It reads the findings of the other lints.
    unreachable_text::check_unreachable_text(&mut checker);

    let mut findings = Vec::new();
    for (error, report) in checker.reports {
        let mut scope = analysis.describe_scope(&analysis.merge_occurrences(report.occurrences), report.is_forced);
        scope.condition = report.condition.unwrap_or(scope.condition);
        let reported = error.get_diagnostics().iter().filter(|diagnostic| !suppressions.is_silenced(diagnostic));
        findings.extend(reported.map(|diagnostic| Finding::new(diagnostic.clone(), &scope, report.flags.clone())));
    }
    findings.sort_by(|left, right| left.diagnostic.span.cmp(&right.diagnostic.span));
    let format_note = |(span, note): (Span, String)| format!("{}:{}: {note}", span.get_path(), span.get_line());
    Ok(CheckOutcome { findings, notes: checker.notes.into_iter().map(format_note).collect() })
}

/// Returns the position of the byte at `offset` of the text of `segment`. For computed text, that is its tag.
fn locate_offset(segment: &Segment, offset: usize) -> Option<SourcePosition> {
    let mut position = segment.origin?;
    if segment.is_verbatim {
        position.offset += offset as u32;
    }
    Some(position)
}

impl Checker<'_> {
    /// Reports a bug of the pack as a whole.
    fn report_error(&mut self, error: Error) {
        self.reports.entry(error).or_default();
    }

    /// Reports a bug that `occurrences` have, if some model and inputs reach one without `--variant`.
    fn report_occurrences(&mut self, occurrences: &[Occurrence], make_error: impl FnOnce() -> Error) {
        let routed = self.analysis.select_routed(occurrences);
        let solve = |&occurrence| self.analysis.solve_goal(&self.analysis.create_goal(occurrence, false));
        if let Some(witness) = routed.iter().take(MAX_SEARCHED_PROGRAMS).find_map(solve) {
            self.report_witness(make_error(), routed, &witness, &["--format", "json"]);
        }
    }

    /// Reports a bug that the build of `witness`, with `extra_flags`, shows.
    fn report_witness(
        &mut self,
        error: Error,
        occurrences: Vec<Occurrence>,
        witness: &Witness,
        extra_flags: &[&str],
    ) -> &mut Report {
        let report = self.reports.entry(error).or_default();
        report.occurrences.extend(occurrences);
        report.flags.get_or_insert_with(|| {
            witness.list_flags().into_iter().chain(extra_flags.iter().map(|flag| flag.to_string())).collect()
        });
        report
    }
}
