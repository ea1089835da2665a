//! `promptc resolve`.

use std::io::Write;

use anyhow::{Context, Result};
use promptc::{Compiler, Selection};

use super::{ExitStatus, Format, PackArgs, streams};

#[derive(clap::Args)]
pub struct Args {
    /// Model ids [default: one per line from standard input]
    #[arg(value_name = "ID")]
    ids: Vec<String>,
    /// Tab-separated id, provider, family, variant, api and `native` or `xml`; or a JSON array
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    #[command(flatten)]
    selection: Selection,
}

impl Args {
    pub fn run(self, pack: &PackArgs) -> Result<ExitStatus> {
        let pack = pack.open_pack()?;
        let options = self.selection.target;
        let inputs = streams::print_notes(Compiler::for_command(pack.clone()).resolve_inputs(self.selection.inputs)?);
        let mut routes = Vec::new();
        let mut resolve_id = |id: &str, output: &mut dyn Write| {
            let route = pack.resolve(&options.make_target(id), &inputs)?;
            match self.format {
                Format::Text => writeln!(output, "{route}")?,
                Format::Json => routes.push(route),
            }
            anyhow::Ok(())
        };
        if self.ids.is_empty() && options.model.is_none() {
            streams::process_lines(|line, error, output| match error {
                Some(error) => Err(error.clone().into()),
                None => resolve_id(str::from_utf8(line).context("a line is not UTF-8 text")?, output),
            })?;
        } else {
            let mut text = Vec::new();
            for id in options.model.iter().chain(&self.ids) {
                resolve_id(id, &mut text)?;
            }
            streams::print_text(text)?;
        }
        if self.format == Format::Json { streams::print_json(&routes) } else { Ok(ExitStatus::Success) }
    }
}
