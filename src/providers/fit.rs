//! Fits a request into `max_input_tokens`, and removes reasoning that a changed prefix invalidates.

use std::borrow::Cow;
use std::cell::LazyCell;

use crate::conversation::{Content, Turn, count_turn_tokens, trim_turns};
use crate::{Code, Error, Prompt, Result, count_tokens};

pub(super) struct TokenBudget<'s> {
    pub limit: usize,
    /// The tokens that cannot be removed besides the prompt's: tools, output schema and raw history.
    pub fixed_tokens: usize,
    /// The text that surrounds each tool result.
    pub result_frame: &'s str,
}

/// Returns the prompt without the sections that were dropped, and the index of the first turn whose prefix changed.
pub(super) fn fit_request<'a>(
    prompt: &'a Prompt,
    turns: &mut Vec<Turn>,
    budget: &TokenBudget,
    notes: &mut Vec<String>,
) -> Result<(Cow<'a, Prompt>, Option<usize>)> {
    let limit = budget.limit;
    let frame_tokens = count_tokens(budget.result_frame);
    let turn_tokens = Vec::from_iter(turns.iter().map(|turn| count_turn_tokens(turn, frame_tokens)));
    let messages = prompt.messages.iter().map(|message| Turn::from_text(message.role, &*message.content));
    let fixed_tokens = budget.fixed_tokens + messages.map(|turn| count_turn_tokens(&turn, 0)).sum::<usize>();
    let system_limit = limit.checked_sub(fixed_tokens + turn_tokens.iter().sum::<usize>());

    let mut droppable = Vec::new();
    for (index, section) in prompt.sections.iter().enumerate() {
        if let Some(priority) = section.priority {
            droppable.push((priority, index));
        }
    }
    // Of two sections with equal priority, the later is dropped first, which keeps more of the cached prefix.
    droppable.sort_by_key(|&(priority, index)| (priority, std::cmp::Reverse(index)));
    let mut fitted = Cow::Borrowed(prompt);
    let mut dropped = Vec::new();
    let mut system_tokens = count_tokens(&prompt.system);
    for (_, index) in droppable {
        if system_limit.is_some_and(|limit| system_tokens <= limit) {
            break;
        }
        dropped.push(index);
        fitted = Cow::Owned(prompt.drop_sections(&dropped)?);
        system_tokens = count_tokens(&fitted.system);
    }

    let outcome = trim_turns(turns, turn_tokens, frame_tokens, limit.saturating_sub(fixed_tokens + system_tokens));
    let required_tokens = fixed_tokens + system_tokens + outcome.token_count;
    if required_tokens > limit {
        let message = format!(
            "the request needs about {required_tokens} input tokens after trimming, and `max_input_tokens` is {limit}"
        );
        return Err(
            Error::new(Code::InvalidRequest, message).with_help("raise the limit, or give more sections a `priority`")
        );
    }
    let mut add_note = |action: String| notes.push(format!("{action} to fit {limit} input tokens"));
    for &index in &dropped {
        add_note(format!("dropped the section {}", prompt.sections[index].id));
    }
    if outcome.elided_result_count > 0 {
        add_note(format!("elided {} of the oldest tool results", outcome.elided_result_count));
    }
    if outcome.dropped_turn_count > 0 {
        add_note(format!("dropped {} of the oldest turns", outcome.dropped_turn_count));
    }
    Ok((fitted, if dropped.is_empty() { outcome.first_changed_index } else { Some(0) }))
}

/// Removes the reasoning that was generated for another prompt, or at or after the turn `first_changed_index`.
pub(super) fn drop_stale_reasoning(
    prompt: &Prompt,
    turns: &mut [Turn],
    first_changed_index: Option<usize>,
    notes: &mut Vec<String>,
) {
    let prompt_hash = LazyCell::new(|| prompt.compute_hash());
    let mut dropped_count = 0;
    for (index, turn) in turns.iter_mut().enumerate() {
        turn.blocks.retain(|block| {
            let is_stale = matches!(block.content, Content::Reasoning(_))
                && (first_changed_index.is_some_and(|first| first <= index)
                    || block.get_data("prompt_hash").is_some_and(|hash| hash != &*prompt_hash));
            dropped_count += usize::from(is_stale);
            !is_stale
        });
    }
    if dropped_count > 0 {
        notes.push(format!(
            "dropped {dropped_count} of the conversation's reasoning blocks: `{}` binds them to a prefix that has changed",
            prompt.model.id
        ));
    }
}
