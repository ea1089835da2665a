//! `promptc parse`.

use std::io::{BufRead, BufReader};

use anyhow::{Context, Result};
use promptc::internal::{open_named_file, read_named_bytes};
use promptc::{Api, BuildRequest, Compiler, Reasoning, Reply, Selection, StreamDecoder, StreamEvent};

use super::{ExitStatus, PackArgs, streams};

const BUFFER_BYTES: usize = 1 << 16;

#[derive(clap::Args)]
pub struct Args {
    /// The reply: the model's text, a response body or a stream; `-` is standard input
    #[arg(value_name = "FILE", default_value = "-")]
    reply: String,
    /// Print events as JSON Lines while the reply arrives
    #[arg(long)]
    stream: bool,
    /// The reasoning level of the request; with `off`, the reply cannot start inside reasoning
    #[arg(long, value_name = "LEVEL", ignore_case = true)]
    reasoning: Option<Reasoning>,
    /// The result is always JSON
    #[arg(long, value_parser = ["json"], hide = true)]
    format: Option<String>,
    /// Accepted so that the flags of `build` can be reused; the format is detected from the reply
    #[arg(long, value_enum, hide = true)]
    api: Option<Api>,
    #[command(flatten)]
    selection: Selection,
}

impl Args {
    pub fn run(self, pack: &PackArgs) -> Result<ExitStatus> {
        let mut request = BuildRequest::default();
        request.selection = self.selection;
        request.body.api = self.api;
        request.body.generation.reasoning = self.reasoning;
        let compiler = Compiler::for_command(pack.open_pack()?);
        if self.stream {
            return print_stream(streams::print_notes(compiler.parse_stream(request)?), &self.reply);
        }
        let reply = streams::print_notes(compiler.parse_bytes(request, &read_named_bytes(&self.reply)?)?);
        streams::print_json(&reply)?;
        Ok(get_exit_status(&reply))
    }
}

fn print_stream(mut decoder: StreamDecoder, path: &str) -> Result<ExitStatus> {
    let mut input = BufReader::with_capacity(BUFFER_BYTES, open_named_file(path)?);
    loop {
        let chunk = input.fill_buf().context("cannot read the reply")?;
        if chunk.is_empty() {
            return print_events(&decoder.finish_stream()?);
        }
        let length = chunk.len();
        print_events(&decoder.push_bytes(chunk)?)?;
        input.consume(length);
    }
}

fn print_events(events: &[StreamEvent]) -> Result<ExitStatus> {
    let mut lines = Vec::new();
    for event in events {
        serde_json::to_writer(&mut lines, event)?;
        lines.push(b'\n');
    }
    streams::print_text(lines)?;
    Ok(if let Some(StreamEvent::Done { result }) = events.last() {
        get_exit_status(result)
    } else {
        ExitStatus::Success
    })
}

fn get_exit_status(reply: &Reply) -> ExitStatus {
    if reply.is_success() { ExitStatus::Success } else { ExitStatus::Findings }
}
