//! Splits text into words, with their offsets.

/// Returns each run of the characters of tool names in `text`, with its offset.
pub(super) fn split_words(text: &str) -> impl Iterator<Item = (usize, &str)> {
    split_trimmed(text, |character| !character.is_alphanumeric() && !matches!(character, '_' | '-' | '.'), ['-', '.'])
}

/// Splits `text` at separators, and trims `padding` from each part. Returns the non-empty parts with their offsets.
pub(super) fn split_trimmed(
    text: &str,
    is_separator: impl Fn(char) -> bool + Copy,
    padding: [char; 2],
) -> impl Iterator<Item = (usize, &str)> {
    let mut part_end = 0;
    text.split_inclusive(is_separator).filter_map(move |part| {
        part_end += part.len();
        let rest = part.trim_start_matches(padding);
        let word = rest.trim_end_matches(is_separator).trim_end_matches(padding);
        (!word.is_empty()).then_some((part_end - rest.len(), word))
    })
}
