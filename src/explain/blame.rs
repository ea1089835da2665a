//! The source location of each line of a prompt.

use std::ops::Range;

use serde::Serialize;

use crate::render::Detail;
use crate::template::Rendered;
use crate::{Inputs, Pack, Result, Target};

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
    let prompt = pack.create_scope(prompt_name, target, inputs, Detail::Spans)?.assemble_prompt()?;
    let mut output = Rendered::default();
    for (prefix, text, spans) in prompt.list_text_blocks() {
        output.push_str(&prefix);
        output.push(&Rendered { text: text.to_owned(), spans: spans.to_vec() });
    }
    Ok(blame_lines(&output, 0..output.text.len()))
}

/// Returns the lines in `range` of `output`.
pub(super) fn blame_lines(output: &Rendered, range: Range<usize>) -> Vec<BlamedLine> {
    let mut start = range.start;
    let blame_line = |text: &str| {
        let location = output.find_span(start, start + text.len() + 1).map(|span| {
            let offset = span.template.get_file_offset(span.get_template_offset(start.max(span.output.start)));
            let file = span.template.get_text().get_file();
            (file.path.clone(), file.get_line_number(offset))
        });
        start += text.len() + 1;
        let (file, line) = location.unzip();
        BlamedLine { file, line, text: text.to_owned() }
    };
    output.text[range].split('\n').map(blame_line).collect()
}

/// Formats `lines` with `file:line` in a left margin.
pub fn format_blame(lines: &[BlamedLine]) -> String {
    let format_location = |line: &BlamedLine| Some(format!("{}:{}", line.file.as_ref()?, line.line?));
    let locations = Vec::from_iter(lines.iter().map(|line| format_location(line).unwrap_or_default()));
    let width = locations.iter().map(|location| location.chars().count()).max().unwrap_or(0);
    locations.iter().zip(lines).map(|(location, line)| format!("{location:width$} | {}\n", line.text)).collect()
}
