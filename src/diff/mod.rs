//! What an edit does to the compiled prompts, for every model and every input value.
//!
//! Each edit ends in one [`EditState`]. "Equivalent" is a proof from the symbolic analysis, and "changed" is
//! confirmed by two real builds.

mod alignment;
mod attribution;
mod comparison;
mod effects;
mod html;
mod hunks;
mod lines;
mod markdown;
mod models;
mod report;
mod reporter;
mod routing;
mod settings;
mod terminal;
mod tokens;
mod views;

use std::cell::LazyCell;
use std::rc::Rc;
use std::sync::atomic::{AtomicBool, Ordering};

use attribution::{Step, Version, split_step};
pub(crate) use lines::format_unified_diff;
pub use report::{Change, ChangeKind, Diff, Edit, EditState, LineSegment, Row, TokenChange};
use reporter::Reporter;
use views::{Builds, View};

use crate::analysis::{Analysis, AnalysisArena, ErrorSearch, SmokeBuilds};
use crate::cleanup::dispose_value;
use crate::concurrency::run_concurrently;
use crate::{Error, Pack, Prompt, Result};

/// The old side of a diff: a pack, `None` if there was no pack, or the error of loading it.
pub type OldPack = Result<Option<Pack>>;

// As a doc comment, a description here would replace the summary in the command's help.
#[allow(missing_docs)]
#[derive(Debug, Clone, Copy, Default)]
#[cfg_attr(feature = "cli", derive(clap::Args))]
#[non_exhaustive]
pub struct DiffOptions {
    /// Also list the changed lines of each rerouted model's prompt
    #[cfg_attr(feature = "cli", arg(long))]
    pub verbose: bool,
}

/// Compares two packs. It is an error if a branch of `new` fails to build.
///
/// Without an old pack, everything is new. If the old one failed to load, every edit is unproven.
pub fn diff_packs(old: Result<Option<&Pack>, &Error>, new: &Pack, options: DiffOptions) -> Result<Diff> {
    diff_while_loading(|| Ok(old.map(|old| old.cloned()).map_err(Error::clone)), new, options)
}

/// Like [`diff_packs`], but analyzes `new` while `load_old` runs.
pub(crate) fn diff_while_loading(
    load_old: impl FnOnce() -> Result<OldPack> + Send,
    new: &Pack,
    options: DiffOptions,
) -> Result<Diff> {
    let (early_space, is_cancelled) = (AnalysisArena::new(&[new]), AtomicBool::new(false));
    let list_edits = || {
        let old = load_old().inspect_err(|_| is_cancelled.store(true, Ordering::Relaxed))?;
        let old_pack = old.as_ref().ok().and_then(Option::as_ref);
        let (files, hunks) = hunks::list_hunks(old_pack, new);
        // These files declare the values of the arena's variables, which must include those of both packs.
        let declares_values = |path: &String| path.ends_with("promptc.toml") || path.ends_with("models.toml");
        is_cancelled.store(files.is_empty() || files.iter().any(declares_values), Ordering::Relaxed);

        Ok::<_, Error>((old, files, hunks))
    };
    let is_cancelled = || is_cancelled.load(Ordering::Relaxed);
    let (edits, early_analysis) = run_concurrently(list_edits, || Analysis::try_new(&early_space, new, is_cancelled));
    let (old, files, hunks) = edits?;
    if files.is_empty() {
        return Ok(Diff::default());
    }
    let old_pack = old.as_ref().ok().and_then(Option::as_ref);
    let joint_space = LazyCell::new(|| AnalysisArena::new(&Vec::from_iter([new].into_iter().chain(old_pack))));
    let analysis = early_analysis.filter(|_| !is_cancelled()).unwrap_or_else(|| Analysis::new(&joint_space, new));
    let arena = analysis.arena;
    require_valid_syntax(new, &files)?;
    let smoke_builds = SmokeBuilds::start(&analysis, analysis.list_edited_programs(old_pack), |prompt| prompt);
    let mut errors = analysis.list_errors(ErrorSearch::Unconditional)?;
    let old_analysis = old_pack.map(|pack| analysis.analyze_version(pack));
    smoke_builds.add_errors(&mut errors)?;
    let confirmed = errors.into_iter().filter(|error| error.witness.is_some());
    Error::combine(indexmap::IndexSet::<_>::from_iter(confirmed.map(|error| error.error)))?;
    let variants = new.0.variants.get_all().iter().map(|header| header.id.clone()).collect();
    if let Err(error) = &old {
        return Ok(Diff { variants, ..report_unloadable_pack(error) });
    }
    let versions = [
        Version { applied: Default::default(), analysis: old_analysis },
        Version { applied: (0..hunks.len()).collect(), analysis: Some(analysis) },
    ];
    let whole = Step::new(versions.map(Rc::new), (0..hunks.len()).collect());
    let steps = match old_pack {
        Some(old) => split_step(arena, old, &hunks, whole),
        None => vec![whole],
    };
    let builds = Builds::new([old_pack, Some(new)], &arena.worker).with_smoke_builds(smoke_builds);
    let mut reporter = Reporter::new(builds, &hunks, options.verbose);
    steps.iter().for_each(|step| reporter.report_step(step));
    let diff = Diff { files, variants, ..reporter.into_diff() };
    dispose_value(steps);
    dispose_value(early_space);
    Ok(diff)
}

/// Compares two builds. The patch covers their text; tools that only a request carries are among the changes.
pub fn diff_prompts(old: Option<&Prompt>, new: &Prompt) -> Diff {
    let prompts = [old, Some(new)];
    let texts = prompts.map(|prompt| prompt.map(Prompt::to_string).unwrap_or_default());
    let tools = prompts.map(|prompt| {
        prompt.filter(|it| it.native.is_native()).map(|it| View::Tools.format_prompt(it)).unwrap_or_default()
    });
    let changes = [(ChangeKind::Text, "prompt", &texts), (ChangeKind::Tool, "native tools", &tools)]
        .into_iter()
        .flat_map(|(kind, subject, [old, new_text])| {
            let make_change = move |rows| {
                Change { kind, subject: subject.to_owned(), variants: vec![new.variant.clone()], ..Change::default() }
                    .with_rows(rows)
            };
            lines::list_hunks(old, new_text).into_iter().map(make_change)
        });
    let patch = Some(format_unified_diff(&texts[0], &texts[1], "prompt.txt"));
    Diff { changes: changes.collect(), variants: vec![new.variant.clone()], patch, ..Diff::default() }
}

fn require_valid_syntax(pack: &Pack, edited_files: &[String]) -> Result<()> {
    let (code, file_errors) = pack.0.list_code();
    let edited = code.iter().filter(|code| edited_files.binary_search(&code.text.get_file().path).is_ok());
    Error::combine(file_errors.into_iter().chain(edited.filter_map(|code| code.compile(&pack.0).err())))
}

/// An old pack that is broken must not block the commit that fixes it.
fn report_unloadable_pack(error: &Error) -> Diff {
    let (file, line) =
        error.span.as_ref().map_or((String::new(), 1), |span| (span.get_path().to_owned(), span.get_line()));
    let subject = "the old pack does not load, so there is nothing to compare with; the new one does".to_owned();
    let change = Change {
        edit: Some(0),
        kind: ChangeKind::Unproven,
        subject,
        file: Some(file.clone()),
        line: Some(line),
        ..Change::default()
    };
    Diff {
        changes: vec![change.with_rows(vec![Row::new(Some(&format!("error: {}", error.message)), None)])],
        edits: vec![Edit { file, line, state: EditState::Unproven, part_of: None }],
        ..Diff::default()
    }
}
