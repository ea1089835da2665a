//! Finds the bugs of a pack, on every branch. Each file here is one lint over the symbolic analysis.

mod budget;
mod build_errors;
mod characters;
mod comparisons;
mod discarded_text;
mod finding;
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

use indexmap::IndexMap;

#[cfg(feature = "cli")]
pub(crate) use comparisons::list_choices;
pub use finding::Finding;
use suppressions::Suppressions;

use crate::analysis::{Analysis, AnalysisArena, ErrorSearch, Occurrence, Segment, SmokeBuilds, Witness};
use crate::cleanup::dispose_value;
use crate::pack::{PackContents, Snippet};
use crate::{Error, Pack, Result};

/// How many programs are searched for a witness of one finding.
const MAX_SEARCHED_PROGRAMS: usize = 4;

/// What every lint reads, and where it reports.
struct Checker<'a> {
    arena: &'a AnalysisArena,
    pack: &'a PackContents,
    analysis: &'a Analysis<'a>,
    /// Every template and expression of the pack.
    code: &'a [Snippet],
    /// By program: the segments that a model reads, including those inside residuals.
    texts: &'a [Vec<Segment>],
    /// How many of the context's units the analysis evaluated. Lints load the others.
    evaluated_unit_count: usize,
    reports: IndexMap<Error, Report>,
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

/// Returns every finding that the pack does not silence, in the order of their files.
pub fn check_pack(pack: &Pack) -> Result<Vec<Finding>> {
    let arena = AnalysisArena::new(&[pack]);
    let analysis = prepare_analysis(&arena, pack);
    let findings = check_analysis(&analysis);
    dispose_value(analysis);
    dispose_value(arena);
    findings
}

/// Analyzes `pack`, and meanwhile prepares the builds that confirm findings.
pub(crate) fn prepare_analysis<'a>(arena: &'a AnalysisArena, pack: &Pack) -> Analysis<'a> {
    Analysis::new(arena, pack)
}

pub(crate) fn check_analysis(analysis: &Analysis) -> Result<Vec<Finding>> {
    let (arena, pack) = (analysis.arena, analysis.context.get_contents());
    let (smoke_builds, early_reads) =
        (SmokeBuilds::start(analysis, 0..analysis.programs.len(), drop), volatile::start_builds(analysis));
    let (suppressions, (code, file_errors)) = (Suppressions::new(pack)?, pack.list_code());
    let texts = Vec::from_iter(analysis.programs.iter().map(|program| program.list_visible_segments(arena)));
    let evaluated_unit_count = analysis.context.coverage.borrow().units.len();
    let mut checker =
        Checker { arena, pack, analysis, code: &code, texts: &texts, evaluated_unit_count, reports: IndexMap::new() };
    let mut errors = analysis.list_errors(ErrorSearch::Exhaustive)?;
    // These lints build nothing, and run while the worker does.
    let lints = [
        requirements::check_requirements,
        comparisons::check_comparisons,
        tool_names::check_tool_names,
        tool_forms::check_tool_forms,
        tool_mentions::check_tool_mentions,
        tool_definitions::check_tool_definitions,
        unexpanded_names::check_unexpanded_names,
        discarded_text::check_discarded_text,
        volatile::check_volatile_reads,
        unused::check_unused,
        characters::check_characters,
        suppressions::check_comments,
    ];
    lints.into_iter().for_each(|lint| lint(&mut checker));
    smoke_builds.add_errors(&mut errors)?;
    build_errors::check_builds(&mut checker, errors, file_errors)?;
    routing::check_routing(&mut checker);
    tool_count::check_tool_count(&mut checker);
    budget::check_budgets(&mut checker);
    volatile::check_early_reads(&mut checker, early_reads);
    unreachable_text::check_unreachable_text(&mut checker);

    let mut findings = Vec::new();
    for (error, report) in checker.reports {
        let mut scope = analysis.describe_scope(&analysis.merge_occurrences(report.occurrences), report.is_forced);
        scope.condition = report.condition.unwrap_or(scope.condition);
        let reported = error.get_diagnostics().iter().filter(|diagnostic| !suppressions.is_silenced(diagnostic));
        findings.extend(reported.map(|diagnostic| Finding::new(diagnostic.clone(), &scope, report.flags.clone())));
    }
    findings.sort_by(|left, right| left.diagnostic.span.cmp(&right.diagnostic.span));
    Ok(findings)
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
