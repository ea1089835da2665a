//! `promptc check`.

use std::path::Path;
use std::{env, io};

use anstream::{AutoStream, ColorChoice};
use anyhow::Result;
use clap::ValueEnum;
use promptc::check::{Finding, check_pack_with_notes};
use promptc::watch::{GitScope, WatchScope};
use promptc::{Code, Error, Pack, Revision, StoredPack};

use super::watch::{WatchArgs, run_on_changes};
use super::{ExitStatus, PackArgs, pack, streams};

#[derive(clap::Args)]
pub struct Args {
    /// Check the staged files, not those on disk
    #[arg(long, alias = "cached")]
    staged: bool,
    /// The output format
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    #[command(flatten)]
    watch: WatchArgs,
}

#[derive(Clone, Copy, Default, PartialEq, ValueEnum)]
enum Format {
    #[default]
    #[value(alias = "terminal")]
    Text,
    Json,
    /// Annotations for GitHub Actions
    Github,
}

impl Args {
    pub fn run(self, args: &PackArgs) -> Result<ExitStatus> {
        let directory = args.require_directory()?;
        if self.watch.is_enabled() {
            let mut scope = WatchScope::new(&directory);
            scope.git = self.staged.then_some(GitScope::ReferencesAndIndex);
            return run_on_changes(scope);
        }
        // A pack that does not load has findings too, in the requested format.
        let (mut findings, notes, failure_status) =
            match self.load_pack(&directory).and_then(|pack| check_pack_with_notes(&pack)) {
                Ok(outcome) => (outcome.findings, outcome.notes, ExitStatus::Findings),
                Err(error) if self.format == Format::Text => return Err(error.into()),
                Err(error) => (Finding::from_error(&error), Vec::new(), ExitStatus::Error),
            };
        if let Some(path) = args.get_flag() {
            for flags in findings.iter_mut().filter_map(|finding| finding.flags.as_mut()) {
                flags.extend(["--pack".to_owned(), path.display().to_string()]);
            }
        }
        match self.format {
            Format::Text => {
                let use_color = AutoStream::choice(&io::stdout()) != ColorChoice::Never;
                let text: String = findings.iter().map(|finding| finding.to_text(use_color) + "\n\n").collect();
                streams::print_text(text)?
            }
            Format::Json => streams::print_json(&findings)?,
            Format::Github => {
                let prefix = get_repository_prefix(&directory).unwrap_or_default();
                let text: String = findings.iter().map(|finding| finding.to_github(&prefix) + "\n").collect();
                streams::print_text(text)?
            }
        };
        for note in notes {
            streams::print_note(note);
        }
        streams::print_note(match findings.len() {
            0 => "no findings".to_owned(),
            1 => "1 finding".to_owned(),
            count => format!("{count} findings"),
        });
        Ok(if findings.is_empty() { ExitStatus::Success } else { failure_status })
    }

    fn load_pack(&self, directory: &Path) -> promptc::Result<Pack> {
        match (pack::is_builtin(directory), self.staged) {
            (true, _) => Pack::builtin(),
            (false, false) => Pack::open(directory),
            (false, true) => StoredPack::read(directory, &Revision::Index)?.load()?.ok_or_else(|| {
                Error::new(Code::Git, format!("no pack is staged in `{}`", directory.display()))
                    .with_help("stage it with `git add`")
            }),
        }
    }
}

/// Returns the path to `directory` with a final `/`, from the repository's root or else from the current directory.
fn get_repository_prefix(directory: &Path) -> Option<String> {
    let directory = dunce::canonicalize(directory).ok()?;
    let current = dunce::canonicalize(env::current_dir().ok()?).ok()?;
    let root = directory.ancestors().find(|ancestor| ancestor.join(".git").exists()).unwrap_or(&current);
    Some(directory.strip_prefix(root).ok()?.iter().map(|name| format!("{}/", name.display())).collect())
}
