//! Fits the turns of a conversation into a number of tokens.

use std::ops::Range;

use super::{Block, Content, Media, MediaKind, Turn, format_arguments};
use crate::count_tokens;

const ELIDED_RESULT: &str = "(This result was removed to fit the context window.)";
/// Estimates, since providers do not publish these costs.
const TOKENS_PER_TURN: usize = 4;
const TOKENS_PER_CALL: usize = 12;
const TOKENS_PER_IMAGE: usize = 1600;
const DOCUMENT_BYTES_PER_TOKEN: usize = 30;

/// What [`trim_turns`] removed.
#[derive(Default)]
pub(crate) struct TrimOutcome {
    pub token_count: usize,
    pub elided_result_count: usize,
    pub dropped_turn_count: usize,
    /// The index, after trimming, of the first turn that changed or that follows a dropped turn.
    pub first_changed_index: Option<usize>,
}

/// Estimates the tokens of `turn`. `frame_tokens` surround each result.
pub(crate) fn count_turn_tokens(turn: &Turn, frame_tokens: usize) -> usize {
    TOKENS_PER_TURN + turn.blocks.iter().map(|block| count_block_tokens(block, frame_tokens)).sum::<usize>()
}

fn count_block_tokens(block: &Block, frame_tokens: usize) -> usize {
    match &block.content {
        Content::Text(text) => count_tokens(text),
        Content::Reasoning(text) => count_tokens(text),
        Content::Media(kind, media) => count_media_tokens(*kind, media),
        Content::Call { name, arguments, .. } => {
            TOKENS_PER_CALL + count_tokens(name) + count_tokens(&format_arguments(arguments))
        }
        Content::Result(result) => {
            let media_tokens: usize = result.media.iter().map(|(kind, media)| count_media_tokens(*kind, media)).sum();
            TOKENS_PER_CALL + frame_tokens + count_tokens(&result.text) + media_tokens
        }
        Content::Raw(block) => count_tokens(&block.to_string()),
    }
}

fn count_media_tokens(kind: MediaKind, media: &Media) -> usize {
    match (kind, &media.data) {
        (MediaKind::Document, Some(data)) => TOKENS_PER_IMAGE.max(data.len() / DOCUMENT_BYTES_PER_TOKEN),
        _ => TOKENS_PER_IMAGE,
    }
}

/// Elides the oldest results, and then drops the oldest turns but the first, until `turns` fit in `budget`.
/// `token_counts` has the count of each turn. The outcome exceeds `budget` if nothing more can be removed.
pub(crate) fn trim_turns(
    turns: &mut Vec<Turn>,
    mut token_counts: Vec<usize>,
    frame_tokens: usize,
    budget: usize,
) -> TrimOutcome {
    let mut outcome = TrimOutcome { token_count: token_counts.iter().sum(), ..TrimOutcome::default() };
    let droppable = find_droppable_range(turns);
    // The model has not seen the latest results, so they are elided only if nothing else suffices.
    let required_tokens = outcome.token_count - token_counts[droppable.clone()].iter().sum::<usize>();
    let elidable_count = if required_tokens > budget { turns.len() } else { droppable.end };
    let mut elided_indexes = Vec::new();
    for (index, turn) in turns.iter_mut().enumerate().take(elidable_count).filter(|(_, turn)| turn.has_results()) {
        for block in &mut turn.blocks {
            if outcome.token_count <= budget {
                break;
            }
            let elided_tokens = TOKENS_PER_CALL + frame_tokens + count_tokens(ELIDED_RESULT);
            let saved = count_block_tokens(block, frame_tokens).saturating_sub(elided_tokens);
            if saved > 0
                && let Content::Result(result) = &mut block.content
            {
                result.text = ELIDED_RESULT.into();
                result.media.clear();
                token_counts[index] -= saved;
                outcome.token_count -= saved;
                elided_indexes.push(index);
            }
        }
    }
    let mut dropped = droppable.start..droppable.start;
    while dropped.end < droppable.end && (outcome.token_count > budget || turns[dropped.end].has_results()) {
        outcome.token_count -= token_counts[dropped.end];
        dropped.end += 1;
    }
    let first_dropped = (!dropped.is_empty()).then_some(dropped.start);
    outcome.first_changed_index = elided_indexes.first().copied().into_iter().chain(first_dropped).min();
    outcome.elided_result_count = elided_indexes.iter().filter(|&index| !dropped.contains(index)).count();
    outcome.dropped_turn_count = turns.drain(dropped).len();
    outcome
}

/// Returns the turns between the first and the last, without separating a call from its result.
fn find_droppable_range(turns: &[Turn]) -> Range<usize> {
    let start = (1 + usize::from(turns.get(1).is_some_and(Turn::has_results))).min(turns.len());
    let end = turns.len().saturating_sub(1 + usize::from(turns.last().is_some_and(Turn::has_results)));
    start..end.max(start)
}
