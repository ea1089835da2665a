//! Ranks files by their centrality in the reference graph.

use std::collections::BTreeMap;

use foldhash::HashMap;

use super::MappedFile;
use super::history::CoChangeCounts;
use super::links::{FileLinks, Link};
use super::outline::{Kind, Visibility};

/// PageRank's damping factor. With the usual 0.85, rank accumulates in small helper files.
const DAMPING: f64 = 0.7;
const ITERATION_COUNT: usize = 20;
/// The weight of an edge to a sink, so that a file with one weak edge does not transfer all its rank along it.
const SINK_WEIGHT: f64 = 10.0;
/// Makes two co-changes about equal to one reference to a class.
const CO_CHANGE_WEIGHT: f64 = 4.0;
/// The score factor of tests, examples and generated code.
const PERIPHERAL_FACTOR: f64 = 0.02;
/// The score reduction for each higher-ranked file in the same directory.
const SIBLING_PENALTY: f64 = 0.15;
/// Scores are at most 1 without a bonus, so focus files rank first and their close neighbors second.
const FOCUS_BONUS: f64 = 4.0;
const NEIGHBOR_BONUS: f64 = 2.0;

/// A file and its ranking data.
pub(super) struct RankedFile {
    pub file: usize,
    pub score: f64,
    /// Its PageRank.
    pub centrality: f64,
    /// From 0 to 1, the strength of its edges to and from the focus files.
    pub focus_proximity: f64,
    /// The files that reference it.
    pub referrers: Vec<usize>,
}

/// The weights of a file's outgoing edges, by target file index.
type Edges = BTreeMap<usize, f64>;

/// Returns every file, in descending order of score.
pub(super) fn rank_files(files: &[MappedFile], links: &[FileLinks], co_changes: &CoChangeCounts) -> Vec<RankedFile> {
    let sizes: Vec<f64> = files.iter().map(get_file_size).collect();
    let mut edges = vec![Edges::new(); files.len()];
    let mut referrers = vec![Vec::new(); files.len()];
    for (referrer, links) in links.iter().enumerate() {
        for &Link { file, symbol, weight } in &links.links {
            // A reference to a large class has more weight than one to a small error type.
            let size = symbol.map_or(sizes[file] / 4.0, |symbol| files[file].outline.symbols[symbol].size.into());
            *edges[referrer].entry(file).or_default() += weight * (size + 10.0).powf(0.25);
        }
        for &file in edges[referrer].keys() {
            referrers[file].push(referrer);
        }
    }
    for (&(a, b), &count) in co_changes {
        *edges[a].entry(b).or_default() += CO_CHANGE_WEIGHT * f64::from(count).sqrt();
    }

    let initial_ranks: Vec<f64> =
        files.iter().zip(&sizes).map(|(file, size)| get_edge_weight(file) * (size + 100.0).powf(0.25)).collect();
    let centrality = compute_page_rank(&edges, &initial_ranks);
    // A core file is referenced often, is large, and references many files.
    let get_raw_score = |file: usize| {
        let factor = if files[file].is_peripheral { PERIPHERAL_FACTOR } else { 1.0 };
        factor * centrality[file] * (sizes[file] + 1.0).powf(0.4) * (edges[file].len() as f64 + 2.0).powf(0.25)
    };
    let maximum = (0..files.len()).map(get_raw_score).fold(f64::MIN_POSITIVE, f64::max);
    let proximity = compute_focus_proximity(files, &edges);
    let get_bonus = |file: usize| if files[file].is_focus { FOCUS_BONUS } else { NEIGHBOR_BONUS * proximity[file] };
    let ranked = referrers.into_iter().enumerate().map(|(file, referrers)| RankedFile {
        file,
        score: (get_raw_score(file) / maximum).powf(0.85) + get_bonus(file),
        centrality: centrality[file],
        focus_proximity: proximity[file],
        referrers,
    });
    let mut ranked: Vec<RankedFile> = ranked.collect();
    diversify_directories(files, &mut ranked);
    ranked
}

/// Returns the weight of the references that `file` makes.
pub(super) fn get_edge_weight(file: &MappedFile) -> f64 {
    if file.is_peripheral { 0.5 } else { 1.0 }
}

/// Returns the total size of the top-level declarations of `file`, weighted by visibility.
fn get_file_size(file: &MappedFile) -> f64 {
    let outermost = file.outline.symbols.iter().filter(|symbol| match symbol.kind {
        Kind::Type => true,
        Kind::Value => false,
        _ => symbol.owner.is_none(),
    });
    outermost.map(|symbol| f64::from(symbol.size) * get_visibility_weight(symbol.visibility)).sum()
}

pub(super) fn get_visibility_weight(visibility: Visibility) -> f64 {
    match visibility {
        Visibility::Private => 0.25,
        Visibility::Internal => 0.5,
        Visibility::Public => 1.0,
    }
}

/// Computes PageRank with `initial_ranks` as the personalization vector.
fn compute_page_rank(edges: &[Edges], initial_ranks: &[f64]) -> Vec<f64> {
    let shares = |edges: &Edges| {
        let total = edges.values().sum::<f64>() + SINK_WEIGHT;
        edges.iter().map(|(&to, weight)| (to, DAMPING * weight / total)).collect()
    };
    let shares: Vec<Vec<(usize, f64)>> = edges.iter().map(shares).collect();
    let mut rank = initial_ranks.to_vec();
    for _ in 0..ITERATION_COUNT {
        let mut next = initial_ranks.to_vec();
        for (from, shares) in shares.iter().enumerate() {
            for &(to, share) in shares {
                next[to] += rank[from] * share;
            }
        }
        rank = next;
    }
    rank
}

/// Returns, from 0 to 1, the strength of each file's edges to and from the focus files.
fn compute_focus_proximity(files: &[MappedFile], edges: &[Edges]) -> Vec<f64> {
    let mut weights = vec![0.0; files.len()];
    for (from, edges) in edges.iter().enumerate() {
        for (&to, weight) in edges {
            match (files[from].is_focus, files[to].is_focus) {
                (true, false) => weights[to] += weight * get_edge_weight(&files[to]),
                (false, true) => weights[from] += weight * get_edge_weight(&files[from]) / 2.0,
                _ => {}
            }
        }
    }
    let maximum = weights.iter().copied().fold(f64::MIN_POSITIVE, f64::max);
    weights.into_iter().map(|weight| (weight / maximum).sqrt()).collect()
}

/// Sorts `ranked`, penalizing each file for the higher-ranked files in its directory.
fn diversify_directories(files: &[MappedFile], ranked: &mut [RankedFile]) {
    let sort = |ranked: &mut [RankedFile]| ranked.sort_by(|a, b| b.score.total_cmp(&a.score).then(a.file.cmp(&b.file)));
    sort(ranked);
    let mut sibling_counts: HashMap<&str, f64> = HashMap::default();
    for file in ranked.iter_mut().filter(|file| !files[file.file].is_focus) {
        let sibling_count = sibling_counts.entry(files[file.file].get_directory()).or_default();
        file.score /= 1.0 + SIBLING_PENALTY * *sibling_count;
        *sibling_count += 1.0;
    }
    sort(ranked);
}
