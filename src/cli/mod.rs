//! Arguments, printing and exit codes. Each command has a file.

mod build;
mod bundle;
mod check;
mod context;
mod diff;
mod explain;
mod init;
mod list;
mod lsp;
mod man;
mod map;
mod pack;
mod parse;
mod preview;
mod resolve;
mod schema;
mod snapshot;
mod streams;
mod types;
mod watch;

use std::process::ExitCode;

use anyhow::Result;
use clap::{CommandFactory, Parser, Subcommand, ValueEnum};

use pack::PackArgs;

/// A compiler for agent prompts: build, diff and check them for every model
#[derive(Parser)]
#[command(name = "promptc", version, after_help = "Exit codes: 0 success; 1 findings or differences; 2 error.")]
struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    pack: PackArgs,
}

#[derive(Subcommand)]
#[command(defer = true)]
enum Command {
    /// Print the prompt or request body for a model
    Build(Box<build::Args>),
    /// Parse a model's reply into tool calls
    Parse(parse::Args),
    /// Show the provider, family and variant of model ids
    Resolve(resolve::Args),
    /// Scan a project, and print the inputs as JSON for --context
    Context(context::Args),
    /// Print the Soul Map, a ranked outline of a project's code
    Map(map::Args),
    /// Show how an edit changes the compiled prompts, for every model and input
    Diff(Box<diff::Args>),
    /// Find every error in the pack, on every branch
    Check(check::Args),
    /// Compare each variant's examples with the golden files in snapshots/
    Snapshot(snapshot::Args),
    /// Show how a prompt is routed and assembled, with token counts
    Explain(explain::Args),
    /// List the pack's prompts, variants, components, tools, inputs, presets and providers
    List(list::Args),
    /// Serve a page that shows the compiled prompts, and updates on each save
    Preview(preview::Args),
    /// Run the language server on standard input and output
    Lsp(lsp::Args),
    /// Create a pack
    Init(init::Args),
    /// Print the JSON Schemas of a pack's files, for editors
    Schema(schema::Args),
    /// Print the pack as one JSON map from path to text, for the Python and JavaScript packages
    Bundle,
    /// Print the types of the pack's inputs, tool calls and outputs
    Types(types::Args),
    /// Print a shell's completion script
    Completions { shell: clap_complete::Shell },
    /// Print the man page
    Man,
}

/// The exit code of a command.
#[derive(Clone, Copy, PartialEq)]
enum ExitStatus {
    Success = 0,
    Findings = 1,
    Error = 2,
}

/// The formats of a command that prints only text or JSON.
#[derive(Clone, Copy, Default, PartialEq, ValueEnum)]
enum Format {
    #[default]
    #[value(alias = "terminal")]
    Text,
    Json,
}

pub fn main() -> ExitCode {
    let status = run_command(parse_arguments()).unwrap_or_else(|error| {
        streams::print_error(&error);
        ExitStatus::Error
    });
    ExitCode::from(status as u8)
}

/// Only help shows what [`build_full_command`] adds, so that is built only when parsing does not succeed.
fn parse_arguments() -> Cli {
    Cli::try_parse().unwrap_or_else(|error| build_full_command().try_get_matches().err().unwrap_or(error).exit())
}

/// Builds the deferred arguments. They replace the summary of a subcommand with the doc comment of a flattened struct,
/// so the summaries are restored.
fn build_full_command() -> clap::Command {
    let original = Cli::command();
    let mut command = Cli::command();
    command.build();
    command.mut_subcommands(|subcommand| {
        match original.find_subcommand(subcommand.get_name()).and_then(clap::Command::get_about) {
            Some(summary) => subcommand.about(summary.clone()).long_about(None),
            None => subcommand,
        }
    })
}

fn run_command(Cli { command, pack }: Cli) -> Result<ExitStatus> {
    match command {
        Command::Build(args) => args.run(&pack),
        Command::Parse(args) => args.run(&pack),
        Command::Resolve(args) => args.run(&pack),
        Command::Context(args) => args.run(),
        Command::Map(args) => args.run(),
        Command::Diff(args) => args.run(&pack),
        Command::Check(args) => args.run(&pack),
        Command::Snapshot(args) => args.run(&pack),
        Command::Explain(args) => args.run(&pack),
        Command::List(args) => args.run(&pack),
        Command::Preview(args) => args.run(&pack),
        Command::Lsp(args) => args.run(),
        Command::Init(args) => args.run(),
        Command::Schema(args) => args.run(),
        Command::Bundle => bundle::print_bundle(&pack),
        Command::Types(args) => args.run(&pack),
        Command::Man => man::print_page(&build_full_command()),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "promptc", &mut script);
            streams::print_text(script)
        }
    }
}
