//! `promptc build`.

use std::path::PathBuf;

use anyhow::Result;
use promptc::internal::{Batch, BatchResponse, OutputDirectory};
use promptc::{BuildOutput, BuildRequest, Compiler};

use super::watch::{WatchArgs, run_on_changes};
use super::{ExitStatus, PackArgs, streams};

#[derive(clap::Args)]
pub struct Args {
    /// Process JSON Lines from standard input; the other flags are the defaults of each line
    #[arg(long, conflicts_with_all = ["all", "watch"])]
    batch: bool,
    /// Build every prompt of every variant, for --model or else for the variant's first example
    #[arg(long, requires = "out_dir", conflicts_with = "variant")]
    all: bool,
    /// The output directory of --all
    #[arg(long, value_name = "DIR", requires = "all")]
    out_dir: Option<PathBuf>,
    #[command(flatten)]
    watch: WatchArgs,
    #[command(flatten)]
    request: BuildRequest,
}

impl Args {
    pub fn run(self, pack: &PackArgs) -> Result<ExitStatus> {
        if self.watch.is_enabled() {
            let mut scope = pack.create_watch_scope();
            scope.add_request(&self.request);
            scope.output_directory = self.out_dir;
            return run_on_changes(scope);
        }
        if self.batch {
            return run_batch(&streams::print_notes(Batch::new(
                &Compiler::for_command(pack.open_snapshot()?),
                self.request,
            )?));
        }
        let compiler = Compiler::for_command(pack.open_pack()?);
        if let Some(path) = self.out_dir {
            let has_prompt_filter = self.request.selection.target.prompt.is_some();
            let files = streams::print_notes(compiler.build_all(self.request)?);
            let mut directory = OutputDirectory::open(&path)?;
            directory.write_files(&files)?;
            if !has_prompt_filter {
                for name in directory.remove_obsolete_files(&files)? {
                    streams::print_note(format_args!("removed {}", path.join(name).display()));
                }
            }
            let noun = if files.len() == 1 { "file" } else { "files" };
            streams::print_note(format_args!("wrote {} {noun} to {}", files.len(), path.display()));
            return Ok(ExitStatus::Success);
        }
        match streams::print_notes(compiler.build(self.request)?) {
            BuildOutput::Text(text) => streams::print_text(text),
            output => streams::print_json(&output),
        }
    }
}

fn run_batch(batch: &Batch) -> Result<ExitStatus> {
    let mut buffer = Vec::new();
    streams::process_lines(|line, error, output| {
        let response = match error {
            Some(error) => BatchResponse::from_error(line, error),
            None => batch.process_line(line),
        };
        buffer.clear();
        serde_json::to_writer(&mut buffer, &response)?;
        buffer.push(b'\n');
        output.write_all(&buffer)?;
        Ok(output.flush()?)
    })?;
    Ok(ExitStatus::Success)
}
