//! Estimates how likely the next task is to involve each symbol, with a log-linear model.
//!
//! `docs/soul-map.md` describes how the weights were fitted.

use rayon::prelude::*;

use super::history::{Commit, sum_commit_weights};
use super::importance::Usage;
use super::outline::{Kind, Symbol};
use super::query::FileMatch;
use super::rank::RankedFile;
use super::{MappedFile, SymbolId};

/// The half-lives of the two churn features, in commits.
const RECENT_HALF_LIFE: f64 = 4.0;
const LONG_HALF_LIFE: f64 = 80.0;
// These weights are not fitted, because the benchmark has no focus, no peripheral code and no values.
const FOCUS_WEIGHT: f64 = 10.0;
const FOCUS_PROXIMITY_WEIGHT: f64 = 5.0;
const PERIPHERAL_WEIGHT: f64 = -6.0;
const USAGE_WEIGHT: f64 = 0.2;
const VALUE_USAGE_WEIGHT: f64 = 1.2;

/// The weights of the logarithmic features that do not depend on the query.
#[derive(Clone, Copy)]
struct Weights {
    symbol_size: f64,
    line_count: f64,
    is_type: f64,
    file_size: f64,
    centrality: f64,
    recent_churn: f64,
    long_churn: f64,
}

const WITH_HISTORY: Weights = Weights {
    symbol_size: 0.4,
    line_count: 0.55,
    is_type: -0.6,
    file_size: -0.55,
    centrality: 0.1,
    recent_churn: 0.4,
    long_churn: 0.25,
};
const WITHOUT_HISTORY: Weights = Weights { file_size: -0.2, centrality: 0.3, ..WITH_HISTORY };
const WITH_QUERY: Weights = Weights {
    symbol_size: 0.5,
    line_count: 0.25,
    is_type: -0.15,
    file_size: -0.65,
    centrality: 0.25,
    recent_churn: 0.15,
    long_churn: 0.0,
};

/// Returns the unnormalized probability of each listed symbol. `matches` is empty without a query.
pub(super) fn estimate_relevance(
    files: &[MappedFile],
    ranked_files: &[RankedFile],
    usage: &Usage,
    commits: &[Commit],
    matches: &[FileMatch],
) -> Vec<(SymbolId, f64)> {
    let weights = match (matches.is_empty(), commits.is_empty()) {
        (false, _) => WITH_QUERY,
        (true, false) => WITH_HISTORY,
        (true, true) => WITHOUT_HISTORY,
    };
    let compute_churn =
        |half_life: f64| sum_commit_weights(commits, files.len(), |age, _| 0.5_f64.powf(age as f64 / half_life));
    let recent_churn = compute_churn(RECENT_HALF_LIFE);
    let long_churn = compute_churn(LONG_HALF_LIFE);
    let score_file = |ranked: &RankedFile| {
        let file = &files[ranked.file];
        let file_match = matches.get(ranked.file);
        let sizes = compute_exclusive_sizes(&file.outline.symbols);
        let file_score = weights.file_size * (sizes.iter().sum::<f64>() + 50.0).ln()
            + weights.centrality * ranked.centrality.ln()
            + weights.recent_churn * (recent_churn[ranked.file] + 0.1).ln()
            + weights.long_churn * (long_churn[ranked.file] + 0.2).ln()
            + FOCUS_WEIGHT * f64::from(file.is_focus)
            + FOCUS_PROXIMITY_WEIGHT * ranked.focus_proximity
            + PERIPHERAL_WEIGHT * f64::from(file.is_peripheral && !file.is_focus);
        let listed_symbols = file.outline.symbols.iter().enumerate().filter(|(index, _)| file.is_listed[*index]);
        let relevances = listed_symbols.map(|(index, symbol)| {
            let id = SymbolId { file: ranked.file, symbol: index };
            let usage_weight = if symbol.kind == Kind::Value { VALUE_USAGE_WEIGHT } else { USAGE_WEIGHT };
            let score = weights.symbol_size * sizes[index].max(1.0).ln()
                + weights.line_count * ((symbol.lines.end() - symbol.lines.start()) as f64).ln_1p()
                + weights.is_type * f64::from(symbol.kind == Kind::Type)
                + usage_weight * usage.get_weight(id).ln_1p()
                + file_match.map_or(0.0, |file_match| score_query_match(file_match, index, symbol.owner));
            (id, (file_score + score).exp())
        });
        relevances.collect::<Vec<_>>()
    };
    ranked_files.par_iter().flat_map_iter(score_file).collect()
}

fn score_query_match(file: &FileMatch, index: usize, owner: Option<usize>) -> f64 {
    let symbol = file.symbols[index];
    let owner_name = owner.map_or(0.0, |owner| file.symbols[owner].exact_name);
    let symbol_score = 0.9 * symbol.exact_name + 1.6 * symbol.name + 3.3 * symbol.body + 1.3 * owner_name;
    symbol_score + 2.3 * file.path + 2.0 * file.content + 1.4 * file.history
}

/// Returns the size of each symbol without its members.
fn compute_exclusive_sizes(symbols: &[Symbol]) -> Vec<f64> {
    let mut sizes: Vec<f64> = symbols.iter().map(|symbol| f64::from(symbol.size)).collect();
    for symbol in symbols.iter().filter(|symbol| symbol.kind != Kind::Type) {
        if let Some(owner) = symbol.owner {
            sizes[owner] = (sizes[owner] - f64::from(symbol.size)).max(0.0);
        }
    }
    sizes
}
