//! Token counts in o200k: exact for OpenAI's models, an estimate for other vendors'.
//!
//! `build.rs` serializes the vocabulary and the split pattern, so the first count builds no table.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::sync::LazyLock;

use foldhash::HashMap;
use regex_automata::dfa::Automaton;
use regex_automata::dfa::dense::DFA;
use regex_automata::util::wire::AlignAs;
use regex_automata::{Anchored, Input};

/// The caption of every printed token count.
pub(crate) const ESTIMATE_NOTE: &str = "o200k; an estimate for other vendors' models";

/// The index, in the split DFA, of the pattern for whitespace that is not a line break.
const WHITESPACE_PATTERN: usize = 1;

static SPLIT_BYTES: &AlignAs<[u8], u32> =
    &AlignAs { _align: [], bytes: *include_bytes!(concat!(env!("OUT_DIR"), "/o200k.dfa")) };

static SPLIT: LazyLock<DFA<&[u32]>> =
    LazyLock::new(|| DFA::from_bytes(&SPLIT_BYTES.bytes).expect("build.rs wrote a valid DFA").0);

/// The first code point of each run of characters that the split pattern treats alike, with their representative byte.
static CHARACTER_RUNS: &[u32] = &include!(concat!(env!("OUT_DIR"), "/o200k.rs"));

/// Maps the bytes of each token to its merge rank.
static RANKS: LazyLock<fst::Map<&[u8]>> = LazyLock::new(|| {
    fst::Map::new(&include_bytes!(concat!(env!("OUT_DIR"), "/o200k.fst"))[..]).expect("build.rs wrote a valid map")
});

/// Returns the number of o200k tokens in `text`.
pub fn count_tokens(text: &str) -> usize {
    TokenCounter::default().count_text(text)
}

/// Counts tokens, memoizing the count of each line and each piece.
#[derive(Default)]
pub(crate) struct TokenCounter {
    line_counts: HashMap<Box<str>, usize>,
    piece_counts: HashMap<Box<str>, usize>,
}

impl TokenCounter {
    pub fn count_text(&mut self, text: &str) -> usize {
        // A piece continues after a line break only with whitespace or `/`.
        let mut token_count = 0;
        let mut start = 0;
        for offset in memchr::memchr_iter(b'\n', text.as_bytes()) {
            let end = offset + 1;
            if text[end..].starts_with(|c: char| !c.is_whitespace() && c != '/') {
                token_count += self.count_line(&text[start..end]);
                start = end;
            }
        }
        token_count + self.count_line(&text[start..])
    }

    fn count_line(&mut self, line: &str) -> usize {
        if let Some(&token_count) = self.line_counts.get(line) {
            return token_count;
        }
        let token_count = self.count_pieces(line);
        self.line_counts.insert(line.into(), token_count);
        token_count
    }

    fn count_pieces(&mut self, mut text: &str) -> usize {
        let representatives = (!text.is_ascii()).then(|| Vec::from_iter(text.chars().map(get_representative)));
        let mut rest = representatives.as_deref().unwrap_or(text.as_bytes());
        let mut token_count = 0;
        while !text.is_empty() {
            let character_count = get_piece_length(rest);
            let byte_count = text.char_indices().nth(character_count).map_or(text.len(), |(offset, _)| offset);
            let piece = &text[..byte_count];
            text = &text[byte_count..];
            rest = &rest[character_count..];
            token_count += match self.piece_counts.get(piece) {
                Some(&count) => count,
                None => *self.piece_counts.entry(piece.into()).or_insert(count_piece(piece.as_bytes())),
            };
        }
        token_count
    }
}

/// Returns a byte that the split pattern treats as it does `character`.
fn get_representative(character: char) -> u8 {
    if character.is_ascii() {
        return character as u8;
    }
    let run_index = CHARACTER_RUNS.partition_point(|run| run >> 8 <= character.into()) - 1;
    CHARACTER_RUNS[run_index] as u8
}

/// Returns the number of characters in the first piece of a text. No token spans two pieces.
fn get_piece_length(representatives: &[u8]) -> usize {
    let found = SPLIT.try_search_fwd(&Input::new(representatives).anchored(Anchored::Yes)).ok().flatten();
    let found = found.expect("the split pattern matches every character");
    // The reference pattern is `\s+(?!\S)`: the last space of a run belongs to the following word.
    let is_space_run = found.pattern().as_usize() == WHITESPACE_PATTERN;
    found.offset() - usize::from(is_space_run && (2..representatives.len()).contains(&found.offset()))
}

/// Merges the adjacent pair of lowest rank until no pair is a token, in O(n log n).
fn count_piece(piece: &[u8]) -> usize {
    const MERGED: usize = usize::MAX;
    if RANKS.contains_key(piece) {
        return 1;
    }
    let make_pair = |start: usize, end: usize| Some(Reverse((RANKS.get(piece.get(start..end)?)?, start, end)));
    // A doubly linked list of tokens, indexed by start offset.
    let mut token_ends: Vec<usize> = (1..=piece.len()).collect();
    let mut previous_starts: Vec<usize> = (0..piece.len()).map(|start| start.saturating_sub(1)).collect();
    let mut pairs: BinaryHeap<_> = (0..piece.len()).filter_map(|start| make_pair(start, start + 2)).collect();
    let mut token_count = piece.len();
    while let Some(Reverse((_, start, end))) = pairs.pop() {
        let middle = token_ends[start];
        if token_ends.get(middle) != Some(&end) {
            continue;
        }
        token_ends[start] = end;
        token_ends[middle] = MERGED;
        token_count -= 1;
        if end < piece.len() {
            previous_starts[end] = start;
            pairs.extend(make_pair(start, token_ends[end]));
        }
        if start > 0 {
            pairs.extend(make_pair(previous_starts[start], end));
        }
    }
    token_count
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::count_tokens;

    const FRAGMENTS: &str =
        "( {1,4}|\n|\r\n|\t|\u{a0}|'[sS]|'ll|[a-z]{1,12}|[A-Z]{1,5}|[0-9]{1,7}|[!-/]{1,4}|\\PC|/| the|={1,90})";

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn counts_equal_the_reference_tokenizer(fragments in prop::collection::vec(FRAGMENTS, 0..60)) {
            let text = fragments.concat();
            prop_assert_eq!(count_tokens(&text), tiktoken_rs::o200k_base_singleton().count_ordinary(&text));
        }
    }

    #[test]
    fn splits_each_class_of_characters_as_the_reference_does() {
        // Uppercase, titlecase, modifier, caseless, lowercase, long s, mark, numbers, spaces, symbol and unassigned.
        let characters = "Éǅʰ中éſ\u{301}٣Ⅷ\u{85}\u{2003}€\u{10ffff}aA1 '\n";
        for first in characters.chars() {
            for second in characters.chars() {
                let text = format!("it'{first}{second}the{second}{first}{first}Word {first}1{second}23");
                assert_eq!(count_tokens(&text), tiktoken_rs::o200k_base_singleton().count_ordinary(&text), "{text:?}");
            }
        }
    }

    #[test]
    fn counts_a_long_word() {
        assert_eq!(count_tokens(&"a".repeat(80_000)), 10_000);
    }
}
