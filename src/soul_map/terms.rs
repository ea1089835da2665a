//! Splits text and identifiers into the stemmed terms that a query matches.

pub(super) fn split_identifiers(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|identifier| !identifier.is_empty())
}

pub(super) fn normalize_name(name: &str) -> String {
    stem_word(&split_identifiers(name).collect::<String>().replace('_', "").to_ascii_lowercase()).to_owned()
}

/// Calls `visit` with the stem of each word in `text`, and of each compound identifier as a whole, in lower case.
pub(super) fn visit_terms(text: &str, visit: &mut impl FnMut(&str)) {
    let mut lowercase = String::new();
    for identifier in split_identifiers(text) {
        lowercase.clear();
        let bytes = identifier.as_bytes();
        let mut word_start = 0;
        for (index, c) in identifier.char_indices() {
            // The boundaries in `parseHTTPHeader` are before `H` and before the last `H`.
            let is_lowercase = |index: usize| bytes.get(index).is_some_and(u8::is_ascii_lowercase);
            let starts_word =
                c.is_ascii_uppercase() && (is_lowercase(index.wrapping_sub(1)) || is_lowercase(index + 1));
            if (c == '_' || starts_word) && word_start < lowercase.len() {
                visit(stem_word(&lowercase[word_start..]));
                word_start = lowercase.len();
            }
            if c != '_' {
                lowercase.push(c.to_ascii_lowercase());
            }
        }
        if word_start < lowercase.len() {
            visit(stem_word(&lowercase[word_start..]));
            if word_start > 0 {
                visit(stem_word(&lowercase));
            }
        }
    }
}

/// Removes an English suffix, so that `parse`, `parser`, `parsed` and `parsing` are equal.
pub(super) fn stem_word(word: &str) -> &str {
    const MIN_STEM_LENGTH: usize = 3;
    const SUFFIXES: [&str; 11] = ["ions", "ings", "ion", "ing", "ies", "ers", "er", "ed", "es", "e", "y"];
    let plural = word.strip_suffix('s').filter(|stem| !stem.ends_with('s'));
    let stems = SUFFIXES.iter().filter_map(|suffix| word.strip_suffix(suffix));
    stems.chain(plural).find(|stem| stem.len() >= MIN_STEM_LENGTH).unwrap_or(word)
}
