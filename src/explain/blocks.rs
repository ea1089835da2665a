//! A prompt as a sequence of blocks, each with its token count and the source of its lines.

use std::ops::Range;

use serde::Serialize;

use super::blame::{BlamedLine, blame_lines, build_with_spans};
use crate::template::{Rendered, get_trimmed_range};
use crate::tokenizer::TokenCounter;
use crate::{Inputs, Pack, Result, Role, Target};

/// A section, the separator between two sections, or a message.
#[derive(Debug, Serialize)]
pub(crate) struct Block {
    /// The id and the file of a section.
    id: Option<String>,
    source: Option<String>,
    /// The author of a message.
    role: Option<Role>,
    tokens: usize,
    /// Whether neither it nor an earlier block reads a volatile input.
    is_cached: bool,
    lines: Vec<BlamedLine>,
}

/// Builds the prompt `prompt_name` for `target`, and returns its blocks in order.
pub(crate) fn list_blocks(pack: &Pack, prompt_name: &str, target: &Target, inputs: &Inputs) -> Result<Vec<Block>> {
    let prompt = build_with_spans(pack, prompt_name, target, inputs)?;
    let mut blocks = Vec::new();
    let mut counter = TokenCounter::default();
    let mut create_block = |text: &Rendered, range: Range<usize>, is_cached| {
        let tokens = counter.count_text(&text.text[range.clone()]);
        Block { id: None, source: None, role: None, tokens, is_cached, lines: blame_lines(text, range) }
    };
    let system = Rendered { text: prompt.system.clone(), spans: prompt.spans.clone() };
    let mut end = 0;
    for section in &prompt.sections {
        let is_cached = section.range.start < prompt.stable_len;
        let gap = get_trimmed_range(&system.text[end..section.range.start]);
        if !gap.is_empty() {
            blocks.push(create_block(&system, end + gap.start..end + gap.end, is_cached));
        }
        let block = create_block(&system, section.range.clone(), is_cached);
        blocks.push(Block { id: Some(section.id.to_string()), source: Some(section.source.to_string()), ..block });
        end = section.range.end;
    }
    let mut is_cached = prompt.stable_len == prompt.system.len();
    for message in &prompt.messages {
        is_cached &= !message.volatile;
        let text = Rendered { text: message.content.clone(), spans: message.spans.clone() };
        blocks.push(Block { role: Some(message.role), ..create_block(&text, 0..text.text.len(), is_cached) });
    }
    Ok(blocks)
}
