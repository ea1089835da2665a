//! `promptc diff`.

use std::io;
use std::path::PathBuf;

use anstream::{AutoStream, ColorChoice};
use anyhow::{Context, Result, ensure};
use clap::ValueEnum;
use promptc::diff::{ChangeKind, Diff, DiffOptions};
use promptc::watch::GitScope;
use promptc::{Compiler, Noted, Pack, Revision, Selection, StoredPack};

use super::watch::{WatchArgs, run_on_changes};
use super::{ExitStatus, PackArgs, pack, streams};

#[derive(clap::Args)]
pub struct Args {
    /// Compare the staged files, not those on disk
    #[arg(long, alias = "cached")]
    staged: bool,
    /// Compare with a revision, or the two ends of A..B or A...B [default: HEAD]
    #[arg(long, value_name = "REV")]
    rev: Option<String>,
    /// Compare with another pack's directory, or `builtin`; needs no git
    #[arg(long, value_name = "DIR", conflicts_with_all = ["staged", "rev"])]
    from_pack: Option<PathBuf>,
    /// Compare the build of --model with that of this model; needs no git
    #[arg(long, value_name = "ID", conflicts_with_all = ["staged", "rev", "from_pack"])]
    vs_model: Option<String>,
    /// Compare the build of --model with one that also sets this input; needs no git
    #[arg(long, value_name = "NAME[=VALUE]", conflicts_with_all = ["staged", "rev", "from_pack"])]
    vs_set: Vec<String>,
    /// Exit 1 if there is any difference
    #[arg(long)]
    exit_code: bool,
    /// The output format; with --model, text is a unified diff of that one prompt
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    #[command(flatten)]
    watch: WatchArgs,
    #[command(flatten)]
    options: DiffOptions,
    #[command(flatten)]
    selection: Selection,
}

#[derive(Clone, Copy, Default, ValueEnum)]
enum Format {
    #[default]
    #[value(alias = "terminal")]
    Text,
    Json,
    Markdown,
    Html,
}

impl Args {
    pub fn run(self, pack: &PackArgs) -> Result<ExitStatus> {
        let compares_builds = self.vs_model.is_some() || !self.vs_set.is_empty();
        if self.watch.is_enabled() {
            let mut scope = pack.create_watch_scope();
            let git = if self.staged { GitScope::ReferencesAndIndex } else { GitScope::References };
            scope.git = (self.from_pack.is_none() && !compares_builds).then_some(git);
            scope.packs.extend(self.from_pack);
            scope.add_inputs(&self.selection.inputs);
            return run_on_changes(scope);
        }
        let diff = streams::print_notes(if compares_builds {
            Compiler::for_command(pack.open_pack()?).diff_builds(
                self.selection.clone(),
                self.vs_model.as_deref(),
                &self.vs_set,
            )?
        } else {
            self.compare_packs(pack)?
        });
        match (self.format, &diff.patch) {
            (Format::Text, Some(patch)) => {
                if diff.changes.iter().any(|change| change.kind == ChangeKind::Tool) {
                    streams::print_note(
                        "the native tools differ too; they are not in the text, but `--format json` shows them",
                    );
                }
                streams::print_text(patch)?
            }
            (Format::Text, None) if !diff.has_differences() => {
                let equivalent = diff.format_equivalent_edits().map(|edits| format!(". {edits}"));
                streams::print_note(format_args!("no change to any prompt{}", equivalent.unwrap_or_default()));
                ExitStatus::Success
            }
            (Format::Text, None) => {
                streams::print_text(diff.to_text(AutoStream::choice(&io::stdout()) != ColorChoice::Never))?
            }
            (Format::Json, _) => streams::print_json(&diff)?,
            (Format::Markdown, _) => streams::print_text(diff.to_markdown())?,
            (Format::Html, _) => streams::print_text(diff.to_html())?,
        };
        Ok(if diff.has_differences() && self.exit_code { ExitStatus::Findings } else { ExitStatus::Success })
    }

    fn compare_packs(&self, args: &PackArgs) -> Result<Noted<Diff>> {
        if let Some(from) = &self.from_pack {
            ensure!(pack::is_builtin(from) || from.is_dir(), "there is no directory `{}`", from.display());
            let old = if pack::is_builtin(from) { Pack::builtin() } else { Pack::open(from) };
            return Ok(Compiler::for_command(args.open_pack()?).diff(
                old.map(Some),
                self.selection.clone(),
                self.options,
            )?);
        }
        let directory = args.require_directory()?;
        ensure!(
            !pack::is_builtin(&directory),
            "the built-in pack has no history; compare with it by `--from-pack builtin`"
        );
        let (old, new) = Revision::parse_range(&directory, self.rev.as_deref().unwrap_or("HEAD"))?;
        ensure!(!(self.staged && new.is_some()), "`--staged` conflicts with a range, which already has two ends");
        let new = new.unwrap_or(if self.staged { Revision::Index } else { Revision::WorkTree });
        let new = StoredPack::read(&directory, &new)?
            .load()?
            .with_context(|| format!("git has no pack in `{}` on the new side; `git add` it", directory.display()))?;
        let old = StoredPack::read(&directory, &old)?.load();
        Ok(Compiler::for_command(new).diff(old, self.selection.clone(), self.options)?)
    }
}
