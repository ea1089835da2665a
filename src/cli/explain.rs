//! `promptc explain`.

use anyhow::Result;
use promptc::explain::format_blame;
use promptc::{Compiler, Selection};

use super::{ExitStatus, Format, PackArgs, streams};

#[derive(clap::Args)]
pub struct Args {
    /// Print the prompt with the source location of each line
    #[arg(long)]
    blame: bool,
    /// The output format
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    #[command(flatten)]
    selection: Selection,
}

impl Args {
    pub fn run(self, pack: &PackArgs) -> Result<ExitStatus> {
        let compiler = Compiler::for_command(pack.open_pack()?);
        if self.blame {
            let lines = streams::print_notes(compiler.blame_prompt(self.selection)?);
            return if self.format == Format::Json {
                streams::print_json(&lines)
            } else {
                streams::print_text(format_blame(&lines))
            };
        }
        let explanation = streams::print_notes(compiler.explain_prompt(self.selection)?);
        if self.format == Format::Json {
            streams::print_json(&explanation)
        } else {
            streams::print_text(explanation.to_string())
        }
    }
}
