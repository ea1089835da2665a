//! The source location of each line of a prompt.

use std::ops::Range;

use serde::Serialize;

use crate::render::Detail;
use crate::template::Rendered;
use crate::{Error, Inputs, Pack, Prompt, Result, Target};

const MAX_LINE_COUNT: usize = 1_000_000;

/// A line of `build --format text`.
#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct BlamedLine {
    /// The source file; `None` for text that promptc generates, such as separators.
    pub file: Option<String>,
    /// The 1-based source line. The text of an input is attributed to the tag that printed it.
    pub line: Option<usize>,
    /// The output line.
    pub text: String,
}

/// Builds the prompt `prompt_name` for `target`, and returns each line with its source location.
pub fn blame_prompt(pack: &Pack, prompt_name: &str, target: &Target, inputs: &Inputs) -> Result<Vec<BlamedLine>> {
    let prompt = build_with_spans(pack, prompt_name, target, inputs)?;
    let mut output = Rendered::default();
    for block in prompt.list_text_blocks() {
        output.push_str(&block.prefix);
        output.push(&Rendered { text: block.text.to_owned(), spans: block.spans.to_vec() });
    }
    Ok(blame_lines(&output, 0..output.text.len()))
}

/// Builds the prompt `prompt_name` with its source map. It fails if the prompt has too many lines to list.
pub(super) fn build_with_spans(pack: &Pack, prompt_name: &str, target: &Target, inputs: &Inputs) -> Result<Prompt> {
    let prompt = pack.create_scope(prompt_name, target, inputs, Detail::Spans)?.assemble_prompt()?;
    let line_count: usize = prompt.list_text_blocks().iter().map(|block| block.text.lines().count()).sum();
    if line_count > MAX_LINE_COUNT {
        let message =
            format!("the prompt has {line_count} lines, and source locations are limited to {MAX_LINE_COUNT}");
        return Err(Error::from_limit(message));
    }
    Ok(prompt)
}

/// Returns the lines in `range` of `output`.
pub(super) fn blame_lines(output: &Rendered, range: Range<usize>) -> Vec<BlamedLine> {
    let mut lines = Vec::new();
    let mut start = range.start;
    for text in output.text[range].split('\n') {
        let end = start + text.len() + 1;
        let mut line = BlamedLine { file: None, line: None, text: text.to_owned() };
        if let Some(span) = output.find_span(start, end) {
            let offset = span.template.get_file_offset(span.get_template_offset(start.max(span.output.start)));
            let file = span.template.get_text().get_file();
            line.file = Some(file.path.clone());
            line.line = Some(file.get_line_number(offset));
        }
        lines.push(line);
        start = end;
    }
    lines
}

/// Formats `lines` with `file:line` in a left margin.
pub fn format_blame(lines: &[BlamedLine]) -> String {
    let format_location = |line: &BlamedLine| Some(format!("{}:{}", line.file.as_ref()?, line.line?));
    let locations: Vec<String> = lines.iter().map(|line| format_location(line).unwrap_or_default()).collect();
    let width = locations.iter().map(|location| location.chars().count()).max().unwrap_or(0);
    locations.iter().zip(lines).map(|(location, line)| format!("{location:width$} | {}\n", line.text)).collect()
}
