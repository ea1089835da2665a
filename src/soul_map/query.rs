//! Matches the words and identifiers of a task description against source files.

use std::iter::successors;

use foldhash::HashMap;

use super::MappedFile;
use super::history::{Commit, sum_commit_weights};
use super::terms::{normalize_name, split_identifiers, stem_word, visit_terms};

const MAX_TERMS: usize = 512;
/// The weight of a term that occurs only after the first line of the query.
const BODY_TERM_WEIGHT: f64 = 0.5;
const STOP_WORDS: &str = "a an and are as at be but by can do for from has have if in is it its no not of on or so that \
                          the this to was we when which will with fix feat chore refactor";

/// The line and term index of each match in a file.
pub(super) type TermHits = Vec<(usize, usize)>;

pub(super) struct TaskQuery {
    term_indexes: HashMap<String, usize>,
    term_weights: Vec<f64>,
}

/// The match scores of one symbol, each from 0 to 1 relative to the best match in the project.
#[derive(Clone, Copy, Default)]
pub(super) struct SymbolMatch {
    /// The query contains its whole name.
    pub exact_name: f64,
    pub name: f64,
    pub body: f64,
}

/// The match scores of one file, scaled like [`SymbolMatch`].
#[derive(Default)]
pub(super) struct FileMatch {
    pub path: f64,
    pub content: f64,
    /// The similarity of the query to the subjects of the commits that changed the file.
    pub history: f64,
    pub symbols: Vec<SymbolMatch>,
}

impl TaskQuery {
    pub fn new(text: &str) -> Self {
        let mut query = Self { term_indexes: HashMap::default(), term_weights: Vec::new() };
        for (index, line) in text.trim().lines().enumerate() {
            let mut add_term = |term: &str| {
                let is_stop_word = STOP_WORDS.split_whitespace().any(|word| stem_word(word) == term);
                if !is_stop_word && query.term_weights.len() < MAX_TERMS && !query.term_indexes.contains_key(term) {
                    query.term_indexes.insert(term.to_owned(), query.term_weights.len());
                    query.term_weights.push(if index == 0 { 1.0 } else { BODY_TERM_WEIGHT });
                }
            };
            visit_terms(line, &mut add_term);
            // `read timeout` also matches `readTimeout`.
            let words: Vec<&str> = split_identifiers(line).collect();
            for pair in words.windows(2) {
                add_term(&normalize_name(&pair.concat()));
            }
        }
        query
    }

    pub fn find_hits(&self, text: &str) -> TermHits {
        let mut hits = Vec::new();
        for (line_index, line) in text.lines().enumerate() {
            visit_terms(line, &mut |term| hits.extend(self.term_indexes.get(term).map(|&term| (line_index, term))));
        }
        hits
    }

    /// Whether a term occurs in the text or the path of `file`.
    pub fn matches_file(&self, file: &MappedFile) -> bool {
        !file.term_hits.is_empty() || !self.find_hits(file.path).is_empty()
    }

    /// Scores every file and symbol with BM25, where each symbol is a document.
    pub fn match_files(&self, files: &[MappedFile], commits: &[Commit]) -> Vec<FileMatch> {
        let term_counts: Vec<Vec<TermCount>> = files.iter().map(count_terms).collect();
        let mut frequencies = vec![0.0; self.term_weights.len()];
        for count in term_counts.iter().flatten() {
            frequencies[count.term] += 1.0;
        }
        let symbols = files.iter().flat_map(|file| &file.outline.symbols);
        let symbol_count = symbols.clone().count() as f64 + 1.0;
        let mean_size = (symbols.map(|symbol| f64::from(symbol.size)).sum::<f64>() + 1.0) / symbol_count;
        let compute_weight = |(weight, frequency): (&f64, f64)| weight * (1.0 + symbol_count / (frequency + 2.0)).ln();
        let weights: Vec<f64> = self.term_weights.iter().zip(frequencies).map(compute_weight).collect();
        let sum_weights = |mut terms: Vec<usize>| {
            terms.sort_unstable();
            terms.dedup();
            terms.into_iter().map(|term| weights[term]).sum::<f64>()
        };
        let score_text = |text: &str| sum_weights(self.find_hits(text).into_iter().map(|(_, term)| term).collect());
        let history = sum_commit_weights(commits, files.len(), |_, commit| score_text(commit.subject).powi(2));

        let mut matches = Vec::with_capacity(files.len());
        for ((file, term_counts), history) in files.iter().zip(term_counts).zip(history) {
            let mut symbols = vec![SymbolMatch::default(); file.outline.symbols.len()];
            for counts in term_counts.chunk_by(|a, b| a.symbol == b.symbol) {
                let Some(index) = counts[0].symbol else { continue };
                let symbol = &file.outline.symbols[index];
                let saturation = 1.2 * (0.5 + 0.5 * f64::from(symbol.size) / mean_size);
                symbols[index] = SymbolMatch {
                    exact_name: self.term_indexes.get(&normalize_name(&symbol.name)).map_or(0.0, |&term| weights[term]),
                    name: score_text(&symbol.name),
                    body: counts.iter().map(|hits| weights[hits.term] * hits.count / (hits.count + saturation)).sum(),
                };
            }
            let path = score_text(file.path.rsplit_once('.').map_or(file.path, |(stem, _)| stem));
            let content = sum_weights(term_counts.iter().map(|count| count.term).collect());
            matches.push(FileMatch { path, content, history: history.sqrt(), symbols });
        }
        scale_scores(matches.iter_mut().map(|file| &mut file.path));
        scale_scores(matches.iter_mut().map(|file| &mut file.content));
        scale_scores(matches.iter_mut().map(|file| &mut file.history));
        scale_scores(matches.iter_mut().flat_map(|file| &mut file.symbols).map(|symbol| &mut symbol.exact_name));
        scale_scores(matches.iter_mut().flat_map(|file| &mut file.symbols).map(|symbol| &mut symbol.name));
        scale_scores(matches.iter_mut().flat_map(|file| &mut file.symbols).map(|symbol| &mut symbol.body));
        matches
    }
}

struct TermCount {
    /// `None` for text outside every declaration.
    symbol: Option<usize>,
    term: usize,
    count: f64,
}

/// Attributes each hit of `file` to the innermost symbol that contains it. The result is sorted by symbol.
fn count_terms(file: &MappedFile) -> Vec<TermCount> {
    let symbols = &file.outline.symbols;
    let find_symbol = |line: usize| {
        let preceding = symbols.partition_point(|symbol| *symbol.lines.start() <= line).checked_sub(1);
        successors(preceding, |&index| symbols[index].owner).find(|&index| symbols[index].lines.contains(&line))
    };
    let mut hits: Vec<_> = file.term_hits.iter().map(|&(line, term)| (find_symbol(line), term)).collect();
    hits.sort_unstable();
    let mut counts = Vec::new();
    for group in hits.chunk_by(|a, b| a == b) {
        let (symbol, term) = group[0];
        counts.push(TermCount { symbol, term, count: group.len() as f64 });
    }
    counts
}

/// Divides `scores` by their maximum.
fn scale_scores<'a>(scores: impl Iterator<Item = &'a mut f64>) {
    let scores: Vec<&mut f64> = scores.collect();
    let maximum = scores.iter().fold(f64::MIN_POSITIVE, |maximum, score| maximum.max(**score));
    for score in scores {
        *score /= maximum;
    }
}
