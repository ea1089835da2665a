//! The tags that delimit reasoning in a model's text, and how a delimiter differs from a mention of one.

#[derive(Clone, Copy)]
pub(super) struct TagPair {
    pub open: &'static str,
    pub close: &'static str,
}

/// The tags that a chat template can open in the prompt.
pub(super) const THINK_TAGS: TagPair = TagPair { open: "<think>", close: "</think>" };

const REASONING_TAGS: &[TagPair] = &[
    THINK_TAGS,
    TagPair { open: "<thinking>", close: "</thinking>" },
    TagPair { open: "<seed:think>", close: "</seed:think>" },
    TagPair { open: "[THINK]", close: "[/THINK]" },
    TagPair { open: "<|open|>think<|sep|>", close: "<|close|>think<|sep|>" },
    TagPair { open: "<|channel|>analysis<|message|>", close: HARMONY_END },
];

/// Ends every harmony message, so it implies reasoning only after the opening tag.
const HARMONY_END: &str = "<|end|>";

#[derive(Clone, Copy, PartialEq)]
pub(super) enum TagUsage {
    Delimiter,
    /// Between quotes or backticks.
    Quoted,
    /// Inside a sentence, where it may be a mention or a delimiter.
    InSentence,
}

pub(super) fn starts_with_tag(text: &str, tag: &str) -> bool {
    text.as_bytes().get(..tag.len()).is_some_and(|start| start.eq_ignore_ascii_case(tag.as_bytes()))
}

/// Lists every opening and closing tag.
pub(super) fn list_reasoning_tags() -> impl Iterator<Item = &'static str> {
    REASONING_TAGS.iter().flat_map(|tags| [tags.open, tags.close])
}

/// Returns the pair of tags whose opening tag starts `text`.
pub(super) fn match_opening_tag(text: &str) -> Option<TagPair> {
    REASONING_TAGS.iter().copied().find(|tags| starts_with_tag(text, tags.open))
}

/// Returns the closing tag that starts `text`.
pub(super) fn match_closing_tag(text: &str) -> Option<&'static str> {
    REASONING_TAGS.iter().map(|tags| tags.close).find(|close| *close != HARMONY_END && starts_with_tag(text, close))
}

/// Classifies a tag by the text `before` and `after` it. It reads at most two characters of `after`.
pub(super) fn classify_tag(before: &str, after: &str) -> TagUsage {
    let is_mid_line = || before.trim_end_matches([' ', '\t']).ends_with(|c| c != '\n' && c != '>');
    let continues_sentence = after.starts_with([',', '.', ';', ':', ')', '/', '?'])
        || after.strip_prefix(' ').is_some_and(|word| word.starts_with(char::is_lowercase));
    match before.chars().next_back() {
        Some(quote @ ('`' | '"' | '\'')) if after.starts_with(quote) => TagUsage::Quoted,
        Some(' ' | '(' | '/') if continues_sentence && is_mid_line() => TagUsage::InSentence,
        _ => TagUsage::Delimiter,
    }
}

/// Lists the offset and usage of each unquoted `tag` in `text`, from the offset `start`.
pub(super) fn list_unquoted_tags<'a>(
    text: &'a str,
    start: usize,
    tag: &'a str,
) -> impl Iterator<Item = (usize, TagUsage)> + 'a {
    memchr::memchr_iter(tag.as_bytes()[0], &text.as_bytes()[start..])
        .map(move |offset| start + offset)
        .filter(move |&offset| starts_with_tag(&text[offset..], tag))
        .map(move |offset| (offset, classify_tag(&text[..offset], &text[offset + tag.len()..])))
        .filter(|(_, usage)| *usage != TagUsage::Quoted)
}
