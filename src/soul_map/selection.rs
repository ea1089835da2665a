//! Orders the entries of the map by relevance per token.

use foldhash::HashMap;

use super::{MappedFile, SymbolId};
use crate::tokenizer::TokenCounter;

/// The tokens of a file's header and line breaks, in addition to its path.
const HEADER_TOKENS: usize = 9;
/// The priority of a symbol's signature and summary relative to that of its name.
const SIGNATURE_PRIORITY: f64 = 0.01;
const SUMMARY_PRIORITY: f64 = 0.002;

/// How much of a symbol the map shows. Each level includes the previous ones.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Detail {
    Name,
    Signature,
    Summary,
}

pub(super) type Entry = (SymbolId, Detail);

struct Candidate {
    id: SymbolId,
    relevance: f64,
    /// The tokens of its name.
    cost: f64,
}

struct PrioritizedEntry {
    id: SymbolId,
    detail: Detail,
    priority: f64,
    /// Its index among the candidates of its file, which breaks ties.
    rank_in_file: usize,
}

/// Returns the entries that can fit in `budget` tokens, in descending order of priority.
pub(super) fn order_entries(
    files: &[MappedFile],
    mut relevances: Vec<(SymbolId, f64)>,
    budget: usize,
    counter: &mut TokenCounter,
) -> Vec<Entry> {
    // Each name takes at least one token.
    if relevances.len() > budget {
        relevances.select_nth_unstable_by(budget, |(left_id, left), (right_id, right)| {
            right.total_cmp(left).then(left_id.cmp(right_id))
        });
        relevances.truncate(budget);
    }
    let mut candidates_by_file: HashMap<usize, Vec<Candidate>> = HashMap::default();
    for (id, relevance) in relevances {
        let token_count = counter.count_text(&format!(" {}", files[id.file].outline.symbols[id.symbol].name));
        candidates_by_file.entry(id.file).or_default().push(Candidate {
            id,
            relevance,
            cost: token_count as f64 + 0.5,
        });
    }
    let mut entries = Vec::new();
    for (file, mut candidates) in candidates_by_file {
        candidates.sort_by(|a, b| (b.relevance / b.cost).total_cmp(&(a.relevance / a.cost)).then(a.id.cmp(&b.id)));
        // The first symbols of a file share the cost of its header, which caps their priority.
        let mut max_priority = 0.0_f64;
        let mut relevance_sum = 0.0;
        let mut cost_sum = (counter.count_text(files[file].path) + HEADER_TOKENS) as f64;
        for candidate in &candidates {
            relevance_sum += candidate.relevance;
            cost_sum += candidate.cost;
            max_priority = max_priority.max(relevance_sum / cost_sum);
        }
        for (rank_in_file, Candidate { id, relevance, cost }) in candidates.into_iter().enumerate() {
            let levels =
                [(Detail::Name, 1.0), (Detail::Signature, SIGNATURE_PRIORITY), (Detail::Summary, SUMMARY_PRIORITY)];
            for (detail, factor) in levels {
                let priority = max_priority.min(factor * relevance / cost);
                entries.push(PrioritizedEntry { id, detail, priority, rank_in_file });
            }
        }
    }
    let get_tie_breaker = |entry: &PrioritizedEntry| (entry.id.file, entry.detail, entry.rank_in_file);
    entries.sort_by(|a, b| b.priority.total_cmp(&a.priority).then(get_tie_breaker(a).cmp(&get_tie_breaker(b))));
    entries.into_iter().map(|entry| (entry.id, entry.detail)).collect()
}
