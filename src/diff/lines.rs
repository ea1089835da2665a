//! Aligns the lines of two texts, and marks the words that changed.

use std::hash::Hash;

use foldhash::HashSet;
use similar::{Algorithm, DiffOp, DiffTag, TextDiff, capture_diff_slices};

use super::sides::Sides;
use super::{LineSegment, Row};
use crate::diagnostic::is_invisible;

const ALGORITHM: Algorithm = Algorithm::Myers;

/// An old line and a new one, as slices of their texts.
#[derive(Clone, Copy)]
pub(super) struct AlignedLine<'t> {
    pub old: Option<&'t str>,
    pub new: Option<&'t str>,
}

impl AlignedLine<'_> {
    pub fn is_equal(&self) -> bool {
        self.old == self.new
    }

    fn is_blank(&self) -> bool {
        self.old.into_iter().chain(self.new).all(|line| line.trim().is_empty())
    }
}

impl Row {
    pub(super) fn new(old: Option<&str>, new: Option<&str>) -> Self {
        let make_line =
            |line: Option<&str>, changed| line.map(|line| vec![LineSegment { text: line.to_owned(), changed }]);
        match old.zip(new) {
            Some((before, after)) if before != after => mark_words(before, after),
            _ => Self { old: make_line(old, old != new), new: make_line(new, old != new) },
        }
    }

    pub(super) fn is_context(&self) -> bool {
        self.old == self.new
    }

    pub(super) fn is_blank(&self) -> bool {
        self.old.iter().chain(&self.new).flatten().all(|segment| segment.text.trim().is_empty())
    }
}

/// Returns every line of both texts. A reworded line is paired with its old version.
pub(super) fn align_lines<'t>(old: &'t str, new: &'t str) -> Vec<AlignedLine<'t>> {
    let split_lines = |text: &'t str| if text.is_empty() { Vec::new() } else { text.split('\n').collect() };
    let old: Vec<&str> = split_lines(old);
    let new: Vec<&str> = split_lines(new);
    let mut rows = Vec::with_capacity(new.len());
    for (tag, before, after) in diff_slices(&old, &new).iter().map(DiffOp::as_tag_tuple) {
        let before = &old[before];
        let mut after = &new[after];
        if tag == DiffTag::Equal || before.len() == after.len() {
            rows.extend(before.iter().zip(after).map(|(old, new)| AlignedLine { old: Some(old), new: Some(new) }));
            continue;
        }
        let make_added = |line: &&'t str| AlignedLine { old: None, new: Some(*line) };
        for line in before {
            const LOOK_AHEAD: usize = 8;
            let similar_index = after.iter().take(LOOK_AHEAD).position(|other| are_similar(line, other));
            rows.extend(after[..similar_index.unwrap_or(0)].iter().map(make_added));
            rows.push(AlignedLine { old: Some(line), new: similar_index.map(|index| after[index]) });
            after = &after[similar_index.map_or(0, |index| index + 1)..];
        }
        rows.extend(after.iter().map(make_added));
    }
    rows
}

/// Returns each run of changed lines, with a line of context on each side.
pub(super) fn list_hunks(old: &str, new: &str) -> Vec<Vec<Row>> {
    let rows = align_lines(old, new);
    let runs: Vec<&[AlignedLine]> = rows.chunk_by(|a, b| a.is_equal() == b.is_equal()).collect();
    let make_hunk = |index: usize| {
        let before = runs[..index].last().and_then(|run| run.last());
        let after = runs.get(index + 1).map(|run| &run[0]);
        before.into_iter().chain(runs[index]).chain(after).map(|row| Row::new(row.old, row.new)).collect()
    };
    (0..runs.len()).filter(|&index| !runs[index][0].is_equal()).map(make_hunk).collect()
}

/// Returns the changed rows, each run with a line of context.
pub(super) fn list_rows(texts: &Sides<String>) -> Vec<Row> {
    select_rows(texts, |_| true)
}

/// Like [`list_rows`], for the rows that have a line for which `is_selected` is true.
pub(super) fn select_rows(texts: &Sides<String>, is_selected: impl Fn(&str) -> bool) -> Vec<Row> {
    let lines = align_lines(&texts.old, &texts.new);
    let is_own = |line: &AlignedLine| !line.is_equal() && line.old.into_iter().chain(line.new).any(&is_selected);
    let mut is_shown = Vec::new();
    // Blank lines belong to the changed text next to them.
    for run in lines.chunk_by(|left, right| left.is_equal() == right.is_equal()) {
        let has_own = run.iter().any(is_own);
        is_shown.extend(run.iter().map(|line| has_own && (line.is_blank() || is_own(line))));
    }
    let mut rows = Vec::new();
    for (index, line) in lines.iter().enumerate() {
        let is_adjacent = is_shown.get(index + 1) == Some(&true) || index > 0 && is_shown[index - 1];
        if is_shown[index] || is_adjacent && line.is_equal() && !line.is_blank() {
            rows.push(Row::new(line.old, line.new));
        }
    }
    rows
}

/// Formats a diff that `patch` applies.
pub(crate) fn format_unified_diff(old: &str, new: &str, name: &str) -> String {
    // Only `\n` ends a line for `patch`.
    let old = Vec::from_iter(old.split_inclusive('\n'));
    let new = Vec::from_iter(new.split_inclusive('\n'));
    let diff = TextDiff::configure().algorithm(ALGORITHM).newline_terminated(true).diff_slices(&old, &new);
    diff.unified_diff().header(&format!("a/{name}"), &format!("b/{name}")).to_string()
}

pub(super) fn diff_slices<T: Hash + Eq>(old: &[T], new: &[T]) -> Vec<DiffOp> {
    capture_diff_slices(ALGORITHM, old, new)
}

fn are_similar(old: &str, new: &str) -> bool {
    let old = HashSet::from_iter(old.split_whitespace());
    let new = HashSet::from_iter(new.split_whitespace());
    old.intersection(&new).count() * 4 >= old.len() + new.len()
}

/// Splits `line` into runs of letters and digits, runs of whitespace, and single other characters.
fn split_words(line: &str) -> Vec<&str> {
    let classify = |c: char| (c.is_alphanumeric() || c == '_', c.is_whitespace());
    let mut words = Vec::new();
    let mut rest = line;
    while let Some(first) = rest.chars().next() {
        let run = rest.find(|c| classify(c) != classify(first)).unwrap_or(rest.len());
        let (word, after) = rest.split_at(if classify(first) == (false, false) { first.len_utf8() } else { run });
        words.push(word);
        rest = after;
    }
    words
}

fn mark_words(old: &str, new: &str) -> Row {
    let old_words = split_words(old);
    let new_words = split_words(new);
    let operations = diff_slices(&old_words, &new_words);
    let mut before = Vec::new();
    let mut after = Vec::new();
    for (index, (tag, from, to)) in operations.iter().map(DiffOp::as_tag_tuple).enumerate() {
        let from = old_words[from].concat();
        let to = new_words[to].concat();
        // A lone space between two changes reads better as a part of them.
        let changed = tag != DiffTag::Equal || from == " " && 0 < index && index + 1 < operations.len();
        for (line, text) in [(&mut before, from), (&mut after, to)] {
            match line.last_mut() {
                Some(LineSegment { text: last, changed: was }) if *was == changed => last.push_str(&text),
                _ if text.is_empty() => {}
                _ => line.push(LineSegment { text, changed }),
            }
        }
    }
    Row { old: Some(before), new: Some(after) }
}

/// Returns the pieces of `line` with control characters and changed whitespace replaced by visible symbols.
pub(super) fn escape_invisible(line: &[LineSegment]) -> impl Iterator<Item = (String, bool)> {
    line.iter().enumerate().map(|(index, LineSegment { text, changed })| {
        if *changed && line.len() == 1 && text.is_empty() {
            return ("⏎".to_owned(), true);
        }
        let trailing =
            if index + 1 == line.len() || text.trim().is_empty() { text.trim_end().len() } else { text.len() };
        let mut shown = String::new();
        for (at, c) in text.char_indices() {
            match c {
                ' ' if *changed && at >= trailing => shown.push('·'),
                '\t' if *changed => shown.push('→'),
                ' ' | '\t' => shown.push(c),
                _ if is_invisible(c) || c.is_whitespace() && *changed => {
                    shown.push_str(&format!("<U+{:04X}>", u32::from(c)));
                }
                _ => shown.push(c),
            }
        }
        (shown, *changed)
    })
}
