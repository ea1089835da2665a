//! What an edit does to the compiled prompts, for every model and every input value.
//!
//! Each edit ends in one [`EditState`]. "Equivalent" is a proof from the symbolic analysis that real builds
//! have not contradicted, and "changed" is confirmed by two real builds.

mod alignment;
mod attribution;
mod budget;
mod builds;
mod comparison;
mod cross_check;
mod effects;
mod errors;
mod groups;
mod html;
mod hunks;
mod lines;
mod markdown;
mod models;
mod ownership;
mod report;
mod reporter;
mod requests;
mod routing;
mod setting_witnesses;
mod settings;
mod sides;
mod terminal;
mod tokens;
mod unproven;
mod views;

use std::rc::Rc;

use attribution::{EditStep, Version, split_step};
use budget::SearchBudget;
use builds::Builds;
use hunks::EditedFiles;
pub(crate) use lines::format_unified_diff;
pub use report::{Change, ChangeKind, Diff, Edit, EditState, LineSegment, Row, TokenChange};
use reporter::Reporter;
use sides::Sides;

use crate::analysis::{Analysis, AnalysisArena};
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
    let old_pack = old.ok().flatten();
    let packs = Sides { old: old_pack, new: Some(new) };
    let EditedFiles { paths: files, hunks } = hunks::list_hunks(packs);
    if files.is_empty() {
        return Ok(Diff::default());
    }
    errors::require_valid_syntax(new, &files)?;
    let arena = AnalysisArena::new(&Vec::from_iter([new].into_iter().chain(old_pack)));
    let analysis = Analysis::new(&arena, new);
    errors::require_buildable_branches(&analysis, old_pack)?;
    let variants = new.0.variants.get_all().iter().map(|header| header.id.clone()).collect();
    if let Err(error) = old {
        return Ok(Diff { variants, ..report_unloadable_pack(error) });
    }
    let versions = Sides {
        old: Version { applied: Default::default(), analysis: old_pack.map(|pack| analysis.analyze_version(pack)) },
        new: Version { applied: (0..hunks.len()).collect(), analysis: Some(analysis) },
    };
    let whole = EditStep::new(versions.map(Rc::new), (0..hunks.len()).collect());
    let steps = match old_pack {
        Some(old) => {
            errors::require_no_new_failures(&whole, old)?;
            split_step(&arena, old, &hunks, whole)
        }
        None => vec![whole],
    };
    let budget = SearchBudget::default();
    let builds = Builds::new(packs, &budget);
    let diff = Reporter::new(&builds, &hunks, options.verbose).report_steps(&steps);
    Ok(Diff { files, variants, ..diff })
}

/// Compares two builds. The patch covers their text; tools that only a request carries are among the changes.
pub fn diff_prompts(old: Option<&Prompt>, new: &Prompt) -> Diff {
    let prompts = Sides { old, new: Some(new) };
    let texts = prompts.map(|prompt| prompt.map_or_else(String::new, Prompt::to_string));
    let tools = prompts.map(|prompt| match prompt {
        Some(prompt) if prompt.native.is_native() => views::format_tools(prompt),
        _ => String::new(),
    });
    let variants = vec![new.variant.clone()];
    let mut changes = Vec::new();
    for (kind, subject, texts) in [(ChangeKind::Text, "prompt", &texts), (ChangeKind::Tool, "native tools", &tools)] {
        for rows in lines::list_hunks(&texts.old, &texts.new) {
            let change = Change { kind, subject: subject.to_owned(), variants: variants.clone(), ..Change::default() };
            changes.push(change.with_rows(rows));
        }
    }
    let patch = Some(format_unified_diff(&texts.old, &texts.new, "prompt.txt"));
    Diff { changes, variants, patch, ..Diff::default() }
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
