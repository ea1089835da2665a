//! Ranks the symbols that best describe a project's API. The map shows their signatures.

use foldhash::HashMap;

use super::links::FileLinks;
use super::outline::{Kind, NameHash, Symbol};
use super::rank::{RankedFile, get_edge_weight, get_visibility_weight};
use super::{MappedFile, SymbolId};

/// How often other files reference each symbol.
pub(super) struct Usage<'a> {
    files: &'a [MappedFile<'a>],
    /// By file and symbol.
    reference_weights: Vec<Vec<f64>>,
    methods: HashMap<NameHash, MethodUsage>,
}

/// Types are not inferred, so all methods with one name share its callers.
#[derive(Default)]
struct MethodUsage {
    declaration_count: f64,
    caller_weight: f64,
}

impl<'a> Usage<'a> {
    pub fn new(files: &'a [MappedFile], links: &[FileLinks]) -> Self {
        let mut reference_weights: Vec<_> = files.iter().map(|file| vec![0.0; file.outline.symbols.len()]).collect();
        let mut methods: HashMap<NameHash, MethodUsage> = HashMap::default();
        for symbol in files.iter().flat_map(|file| &file.outline.symbols).filter(|symbol| symbol.kind == Kind::Method) {
            methods.entry(symbol.name_hash).or_default().declaration_count += 1.0;
        }
        for (referrer, FileLinks { links, .. }) in files.iter().zip(links) {
            for link in links {
                if let Some(symbol) = link.symbol {
                    reference_weights[link.file][symbol] += link.weight.sqrt() * get_edge_weight(referrer);
                }
            }
            for name in &referrer.outline.calls {
                methods.entry(*name).and_modify(|method| method.caller_weight += get_edge_weight(referrer));
            }
        }
        Self { files, reference_weights, methods }
    }

    /// Returns the weighted number of files that reference the symbol, or for a method its share of the callers.
    pub fn get_weight(&self, id: SymbolId) -> f64 {
        let symbol = &self.files[id.file].outline.symbols[id.symbol];
        match self.methods.get(&symbol.name_hash) {
            Some(method) if symbol.kind == Kind::Method => method.caller_weight / method.declaration_count,
            _ => self.reference_weights[id.file][id.symbol],
        }
    }

    /// Returns the symbols of `ranked_files` in descending order of importance.
    pub fn rank_symbols<'b>(&self, ranked_files: impl Iterator<Item = &'b RankedFile>) -> Vec<SymbolId> {
        let mut scored = Vec::new();
        for ranked in ranked_files {
            let mut scores: Vec<(usize, f64)> = self.score_symbols(ranked).into_iter().enumerate().collect();
            scores.retain(|(symbol, _)| self.files[ranked.file].is_listed[*symbol]);
            scores.sort_by(|(_, left), (_, right)| right.total_cmp(left));
            let Some(&(_, best_score)) = scores.first() else { continue };
            // Each further symbol of a file counts less, so that no file takes the whole budget.
            for (index, (symbol, score)) in scores.iter().enumerate() {
                let score = ranked.score * (score / best_score).sqrt() / (index as f64 / 3.0 + 1.0).powf(1.3);
                scored.push((score, SymbolId { file: ranked.file, symbol: *symbol }));
            }
        }
        scored.sort_by(|(left, _), (right, _)| right.total_cmp(left));
        scored.into_iter().map(|(_, id)| id).collect()
    }

    fn score_symbols(&self, ranked: &RankedFile) -> Vec<f64> {
        let file = &self.files[ranked.file];
        let normalize = |name: &str| name.replace(['_', '-'], "").to_lowercase();
        let stem = file.path.rsplit('/').next().and_then(|name| name.split('.').next()).unwrap_or_default();
        let topic = normalize(stem.trim_end_matches('s'));
        let mut scores: Vec<f64> = Vec::with_capacity(file.outline.symbols.len());
        for (symbol, reference_weight) in file.outline.symbols.iter().zip(&self.reference_weights[ranked.file]) {
            let size_weight = (f64::from(symbol.size) + 5.0).powf(0.25) * get_visibility_weight(symbol.visibility);
            scores.push(match (symbol.kind, symbol.owner) {
                // A method scores less than its type.
                (Kind::Method, Some(owner)) => {
                    let share = self.estimate_callers(ranked, symbol) * size_weight;
                    scores[owner] * share / (share + 4.0)
                }
                (Kind::Method, None) => size_weight * self.estimate_callers(ranked, symbol),
                (kind, _) => {
                    // `Widget` in widgets.py and `HttpRequest` in request.py are the topics of their files.
                    let topic_weight = if normalize(&symbol.name).ends_with(&topic) { 2.0 } else { 1.0 };
                    let kind_weight = if kind == Kind::Type { 1.5 } else { 1.0 };
                    let local_weight = 0.5 + 0.5 * f64::from(symbol.local_reference_count).sqrt();
                    topic_weight * kind_weight * size_weight * (reference_weight + local_weight)
                }
            });
        }
        scores
    }

    /// Estimates the number of files that call `method`, mainly from the referrers of its file that name it.
    fn estimate_callers(&self, ranked: &RankedFile, method: &Symbol) -> f64 {
        let MethodUsage { declaration_count, caller_weight } = &self.methods[&method.name_hash];
        let referrers = ranked.referrers.iter().map(|&referrer| &self.files[referrer]);
        let callers = referrers.filter(|file| file.outline.calls.binary_search(&method.name_hash).is_ok());
        let direct_weight: f64 = callers.map(get_edge_weight).sum();
        0.3 + direct_weight / declaration_count.sqrt() + 0.5 * (caller_weight / declaration_count).sqrt()
    }
}
