//! Standard streams. Results go to standard output, and everything else to standard error.

use std::fmt::Display;
use std::io::{self, BufRead, BufReader, BufWriter, ErrorKind, Read, Write};

use anstyle::AnsiColor;
use anyhow::{Context, Result};
use encoding_rs_io::DecodeReaderBytesBuilder;
use promptc::{Code, Error, MAX_CONVERSATION_BYTES, Noted};
use serde::Serialize;

use super::ExitStatus;

const BUFFER_BYTES: usize = 1 << 16;

pub fn print_text(bytes: impl AsRef<[u8]>) -> Result<ExitStatus> {
    write_stdout(|stdout| stdout.write_all(bytes.as_ref()))
}

pub fn print_json(value: &impl Serialize) -> Result<ExitStatus> {
    write_stdout(|stdout| {
        let mut buffered = BufWriter::with_capacity(BUFFER_BYTES, stdout);
        serde_json::to_writer_pretty(&mut buffered, value)?;
        writeln!(buffered).and_then(|()| buffered.flush())
    })
}

/// A closed pipe discards the output and is not an error, so the command still determines the exit code.
fn write_stdout(write: impl FnOnce(&mut io::StdoutLock) -> io::Result<()>) -> Result<ExitStatus> {
    let mut stdout = io::stdout().lock();
    match write(&mut stdout).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(ExitStatus::Success),
        result => result.map(|()| ExitStatus::Success).context("cannot write to standard output"),
    }
}

pub fn print_note(text: impl Display) {
    print_labeled(AnsiColor::Cyan, "note", text);
}

/// Prints the notes of `result`, and returns its value.
pub fn print_notes<T>(result: Noted<T>) -> T {
    for note in result.notes {
        print_note(note);
    }
    result.value
}

pub fn print_error(error: &anyhow::Error) {
    match error.downcast_ref::<Error>() {
        Some(error) => {
            for diagnostic in error.get_diagnostics() {
                let _ = writeln!(anstream::stderr(), "{}", diagnostic.to_text(true));
            }
        }
        None => print_labeled(AnsiColor::Red, "error", format_args!("{error:#}")),
    }
}

fn print_labeled(color: AnsiColor, label: &str, text: impl Display) {
    let style = color.on_default().bold();
    // A failure to write to standard error cannot be reported.
    let _ = anstream::stderr().write_all(format!("{style}{label}{style:#}: {text}\n").as_bytes());
}

/// Calls `process` with each non-blank line of standard input, and with an error if the line was truncated at the
/// size limit. Output is flushed before each blocking read. A closed pipe ends the loop.
pub fn process_lines(process: impl FnMut(&[u8], Option<&Error>, &mut dyn Write) -> Result<()>) -> Result<()> {
    let is_closed_pipe = |error: &io::Error| error.kind() == ErrorKind::BrokenPipe;
    match run_line_loop(process) {
        Err(error) if error.downcast_ref().is_some_and(is_closed_pipe) => Ok(()),
        result => result,
    }
}

fn run_line_loop(mut process: impl FnMut(&[u8], Option<&Error>, &mut dyn Write) -> Result<()>) -> Result<()> {
    const MAX_SKIPPED_BYTES: u64 = 256 << 20;
    let stdin = promptc::internal::open_named_file("-")?;
    let decoded = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(stdin);
    let mut input = BufReader::with_capacity(BUFFER_BYTES, decoded);
    let mut output = BufWriter::with_capacity(BUFFER_BYTES, io::stdout().lock());
    let mut line = Vec::new();
    while (&mut input).take(MAX_CONVERSATION_BYTES as u64 + 1).read_until(b'\n', &mut line)? > 0 {
        if line.len() > MAX_CONVERSATION_BYTES {
            let message = format!("a line is longer than the limit of {} MiB", MAX_CONVERSATION_BYTES >> 20);
            let error = Error::new(Code::LimitExceeded, message);
            if !line.ends_with(b"\n")
                && (&mut input).take(MAX_SKIPPED_BYTES).skip_until(b'\n')? as u64 == MAX_SKIPPED_BYTES
            {
                return Err(error.into());
            }
            process(&line, Some(&error), &mut output)?;
        } else if !line.trim_ascii().is_empty() {
            process(line.trim_ascii(), None, &mut output)?;
        }
        line.clear();
        if memchr::memchr(b'\n', input.buffer()).is_none() {
            output.flush()?;
        }
    }
    Ok(output.flush()?)
}
