//! Places cache breakpoints: after the stable part of the system prompt, after its stable messages, and at the end
//! of a conversation.

use serde_json::Value as Json;

use super::json::{get_items, make_object};
use crate::conversation::{Block, CacheMark, Content, Turn};
use crate::model::Settings;
use crate::{Prompt, Role};

/// The limit of every API. One is reserved for the end of the history.
const MAX_MARKS: usize = 4;

pub(super) struct MarkedPrompt<'a> {
    pub system: Vec<Block<'a>>,
    pub turns: Vec<Turn<'a>>,
}

pub(super) fn encode_mark(mark: Option<CacheMark>, kind: &str) -> Json {
    mark.map(|mark| make_object([("type", kind.into()), ("ttl", mark.has_long_ttl.then_some("1h").into())])).into()
}

/// Converts the system prompt and the prompt's messages to blocks, with breakpoints if the model accepts them.
pub(super) fn mark_prompt<'a>(
    prompt: &'a Prompt,
    settings: &Settings,
    history: &[Json],
    notes: &mut Vec<String>,
) -> MarkedPrompt<'a> {
    let is_enabled = settings.cache == Some(true);
    let is_explicit = settings.explicit_breakpoints == Some(true);
    let history_marks = Vec::from_iter(history.iter().flat_map(list_marks));
    // A breakpoint with a longer lifetime must not follow one with a shorter lifetime.
    let mark = CacheMark { has_long_ttl: history_marks.iter().any(|mark| mark["ttl"] == "1h") };
    // OpenAI's implicit breakpoint counts toward the limit.
    let limit = if is_enabled { MAX_MARKS - usize::from(is_explicit) } else { 0 };
    let available_count = limit.saturating_sub(history_marks.len().max(1));
    let make_block = |text: &'a str, is_marked: bool| {
        (!text.trim().is_empty())
            .then(|| Block { mark: is_marked.then_some(mark), ..Content::Text(text.into()).into() })
    };
    let mut marked = MarkedPrompt { system: Vec::new(), turns: Vec::new() };
    let (stable, rest) = prompt.system.split_at_checked(prompt.stable_len).unwrap_or(("", ""));
    if !is_enabled || stable.trim().is_empty() {
        marked.system.extend(make_block(&prompt.system, false));
    } else if rest.trim().is_empty() {
        marked.system.extend(make_block(&prompt.system, true));
    } else {
        marked.system.extend(make_block(stable, true));
        marked.system.extend(make_block(rest, false));
    }
    let stable_count = prompt.messages.iter().position(|message| message.volatile).unwrap_or(usize::MAX);
    for (index, message) in prompt.messages.iter().enumerate() {
        let answer = prompt.messages.get(index + 1).filter(|next| next.role == Role::Assistant);
        // OpenAI accepts no breakpoint on an assistant message.
        let ends_pair = match message.role {
            Role::Assistant => !is_explicit,
            _ => answer.is_some_and(|answer| is_explicit || answer.content.trim().is_empty()),
        };
        let block = make_block(&message.content, is_enabled && ends_pair && index < stable_count);
        marked.turns.extend(block.map(|block| Turn { role: message.role, blocks: vec![block] }));
    }
    let blocks = marked.system.iter_mut().chain(marked.turns.iter_mut().flat_map(|turn| &mut turn.blocks));
    let mut has_removed_mark = false;
    for block in blocks.filter(|block| block.mark.is_some()).skip(available_count) {
        block.mark = None;
        has_removed_mark = true;
    }
    if has_removed_mark && history_marks.len() > 1 {
        notes.push(format!(
            "the history has {} cache breakpoints, so the prompt gets only {available_count}",
            history_marks.len()
        ));
    }
    marked
}

/// Puts a breakpoint on the last block of `turns` that accepts one.
pub(super) fn mark_last_block(turns: &mut [Turn], settings: &Settings) {
    let accepts_marks = |turn: &&mut Turn| turn.role == Role::User || settings.explicit_breakpoints != Some(true);
    let mut blocks = turns.iter_mut().rev().filter(accepts_marks).flat_map(|turn| turn.blocks.iter_mut().rev());
    if let Some(block) = blocks.find(|block| !matches!(block.content, Content::Reasoning(_) | Content::Raw(_))) {
        block.mark = Some(CacheMark { has_long_ttl: false });
    }
}

/// Lists the breakpoints in a raw message or block.
fn list_marks(block: &Json) -> Vec<&Json> {
    let mut marks = Vec::new();
    for key in ["cache_control", "cachePoint", "prompt_cache_breakpoint"] {
        if block[key].is_object() {
            marks.push(&block[key]);
        }
    }
    for child in get_items(&block["content"]) {
        marks.extend(list_marks(child));
    }
    marks
}
