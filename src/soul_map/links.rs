//! Resolves each reference to the file that declares it.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use foldhash::HashMap;
use rayon::prelude::*;

use super::MappedFile;
use super::language::{Family, LookupScope, contains_word};
use super::outline::{ImportPath, Kind, NameHash, Reference, SegmentHash, Visibility};

/// The stems of files that represent their directory.
const INDEX_FILE_STEMS: &str = "__init__ index mod lib";
/// Of the declarations of one name, only this many, the nearest in path order, are scored.
const MAX_CANDIDATES: usize = 128;
/// A reference that matches more files than this equally is ignored.
const MAX_TIES: usize = 3;

/// A reference to a symbol in another file, or to the whole file.
pub(super) struct Link {
    pub file: usize,
    pub symbol: Option<usize>,
    pub weight: f64,
}

pub(super) struct FileLinks {
    pub links: Vec<Link>,
    /// For each import path, whether it resolves to a file of the project.
    pub is_import_resolved: Vec<bool>,
}

/// A declaration or a whole file that a reference can mean.
#[derive(Clone, Copy)]
struct Candidate {
    file: usize,
    symbol: Option<usize>,
    is_function: bool,
    is_nested: bool,
}

/// The hashed path of a file.
struct FilePath {
    /// In reverse order, without the name of an index file.
    segments: Vec<SegmentHash>,
    directories: Vec<NameHash>,
    is_peripheral: bool,
}

#[derive(PartialEq, Eq, Hash)]
enum SymbolQuery {
    Definition(NameHash),
    Prototype(NameHash),
    Module(SegmentHash),
}

/// Orders candidates by the likelihood that a reference means them.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct MatchScore {
    /// The path segments that the import names; the last two count twice.
    matched_segments: usize,
    /// The parent directories that the import does not name.
    unmatched_directories: Reverse<usize>,
    /// The parent directories that it has in common with the referrer.
    shared_directories: usize,
}

struct SymbolIndex<'a> {
    files: &'a [MappedFile<'a>],
    paths: Vec<FilePath>,
    candidates: HashMap<(Family, SymbolQuery), Vec<Candidate>>,
}

/// Returns the links of each file.
pub(super) fn resolve_links(files: &[MappedFile]) -> Vec<FileLinks> {
    let index = SymbolIndex::new(files);
    (0..files.len()).into_par_iter().map(|file| index.resolve_file(file)).collect()
}

impl<'a> SymbolIndex<'a> {
    fn new(files: &'a [MappedFile]) -> Self {
        let paths: Vec<FilePath> = files.par_iter().map(hash_file_path).collect();
        let mut candidates: HashMap<_, Vec<Candidate>> = HashMap::default();
        for (file, mapped_file) in files.iter().enumerate() {
            let mut add = |query, symbol: Option<usize>| {
                let list = candidates.entry((mapped_file.language.family, query)).or_default();
                // Overloads count as one.
                if list.last().is_none_or(|last: &Candidate| last.file != file) {
                    let declaration = symbol.map(|symbol| &mapped_file.outline.symbols[symbol]);
                    let is_function =
                        declaration.is_some_and(|symbol| matches!(symbol.kind, Kind::Function | Kind::Prototype));
                    let is_nested = declaration.is_some_and(|symbol| symbol.owner.is_some());
                    list.push(Candidate { file, symbol, is_function, is_nested });
                }
            };
            if let Some(&segment) = paths[file].segments.first() {
                add(SymbolQuery::Module(segment), None);
            }
            for (index, symbol) in mapped_file.outline.symbols.iter().enumerate() {
                match symbol.kind {
                    // In a language that imports names, a nested declaration is referenced through its owner.
                    _ if symbol.owner.is_some() && mapped_file.language.lookup_scope == LookupScope::Named => {}
                    _ if symbol.visibility == Visibility::Private
                        && mapped_file.language.lookup_scope == LookupScope::Project => {}
                    Kind::Type | Kind::Function | Kind::Value => {
                        add(SymbolQuery::Definition(symbol.name_hash), Some(index))
                    }
                    Kind::Prototype => add(SymbolQuery::Prototype(symbol.name_hash), Some(index)),
                    Kind::Extension | Kind::Method => {}
                }
            }
        }
        Self { files, paths, candidates }
    }

    fn resolve_file(&self, referrer: usize) -> FileLinks {
        let outline = self.files[referrer].outline;
        let mut counts: BTreeMap<(usize, Option<usize>), f64> = BTreeMap::new();
        let mut is_import_resolved = vec![false; outline.import_paths.len()];
        let mut add = |path_index: usize, best: Vec<Candidate>, count: f64| {
            is_import_resolved[path_index] |= !best.is_empty();
            if best.len() > MAX_TIES {
                return;
            }
            for &Candidate { file, symbol, .. } in &best {
                // A reference to an instance is also a reference to its type.
                let instance_type = symbol.and_then(|symbol| self.files[file].outline.symbols[symbol].instance_of);
                for symbol in [symbol].into_iter().chain(instance_type.map(Some)) {
                    *counts.entry((file, symbol)).or_default() += count / best.len() as f64;
                }
            }
        };
        for (path_index, import_path) in outline.import_paths.iter().enumerate() {
            if let Some(module) = import_path.module {
                let best = self.find_best_candidates(referrer, SymbolQuery::Module(module), import_path, None);
                add(path_index, best, 1.0);
            }
        }
        for reference in &outline.references {
            for query in [SymbolQuery::Definition(reference.name), SymbolQuery::Prototype(reference.name)] {
                let import_path = &outline.import_paths[reference.import_path];
                let best = self.find_best_candidates(referrer, query, import_path, Some(reference));
                add(reference.import_path, best, f64::from(reference.count));
            }
        }
        let links = counts.into_iter().map(|((file, symbol), count)| Link { file, symbol, weight: count.sqrt() });
        FileLinks { links: links.collect(), is_import_resolved }
    }

    /// Returns the candidates with the highest score.
    fn find_best_candidates(
        &self,
        referrer: usize,
        query: SymbolQuery,
        import_path: &ImportPath,
        reference: Option<&Reference>,
    ) -> Vec<Candidate> {
        let Some(all) = self.candidates.get(&(self.files[referrer].language.family, query)) else { return Vec::new() };
        let middle = all.partition_point(|candidate| candidate.file < referrer);
        let nearest = all.iter().skip(middle.saturating_sub(MAX_CANDIDATES / 2)).take(MAX_CANDIDATES);
        let mut best = Vec::new();
        let mut best_score = None;
        for candidate in nearest {
            let score = self.score_candidate(referrer, *candidate, import_path, reference);
            if score > best_score {
                best.clear();
                best_score = score;
            }
            if score.is_some() && score == best_score {
                best.push(*candidate);
            }
        }
        best
    }

    /// Returns `None` if `candidate` is out of scope.
    fn score_candidate(
        &self,
        referrer: usize,
        candidate: Candidate,
        import_path: &ImportPath,
        reference: Option<&Reference>,
    ) -> Option<MatchScore> {
        if candidate.file == referrer
            || candidate.is_function && reference.is_some_and(|reference| !reference.may_be_function)
        {
            return None;
        }
        let from = &self.paths[referrer];
        let to = &self.paths[candidate.file];
        let path = &to.segments;
        let is_named = |segment: &SegmentHash| {
            import_path.segments.contains(segment)
                || reference.is_some_and(|reference| reference.qualifier_hash == *segment)
        };
        let count_matches = || path.iter().chain(path.iter().take(2)).filter(|segment| is_named(segment)).count();
        let shared_directories = from.directories.iter().zip(&to.directories).take_while(|(a, b)| a == b).count();
        let is_same_directory = shared_directories == from.directories.len().max(to.directories.len());
        let is_in_scope = match (import_path.lookup_scope, reference) {
            (_, Some(reference)) if reference.requires_qualifier => {
                path.iter().take(2).any(|segment| *segment == reference.qualifier_hash)
            }
            (LookupScope::Project, _) => !candidate.is_nested || count_matches() > 0,
            (LookupScope::Directory, _) if is_same_directory => !candidate.is_nested,
            (LookupScope::Directory | LookupScope::Named, _) => {
                matches_import_path(import_path, path, reference.is_some())
            }
        };
        if !is_in_scope {
            return None;
        }
        let matched_segments = count_matches();
        // Primary code references tests and examples only through an explicit import.
        if to.is_peripheral && !from.is_peripheral && matched_segments < 4 && !is_same_directory {
            return None;
        }
        let unmatched_directories =
            path.iter().rev().skip(shared_directories).rev().skip(1).filter(|segment| !is_named(segment)).count();
        Some(MatchScore { matched_segments, unmatched_directories: Reverse(unmatched_directories), shared_directories })
    }
}

/// Whether an absolute import can refer to `path` instead of an external package.
fn matches_import_path(import_path: &ImportPath, path: &[SegmentHash], is_symbol_lookup: bool) -> bool {
    let is_named = |index: usize| path.get(index).is_some_and(|segment| import_path.segments.contains(segment));
    match import_path.module {
        // Any parent directory can re-export the name.
        Some(module) if is_symbol_lookup => path.contains(&module) || is_named(0) && is_named(1),
        Some(_) => path.len() == 1 || is_named(1),
        None => is_named(0) || is_named(1),
    }
}

fn hash_file_path(&MappedFile { path, is_peripheral, .. }: &MappedFile) -> FilePath {
    let name = path.rsplit('/').next().unwrap_or(path);
    let is_index_file = name.split_once('.').is_some_and(|(stem, _)| contains_word(INDEX_FILE_STEMS, stem));
    FilePath {
        segments: path.rsplit('/').skip(usize::from(is_index_file)).map(SegmentHash::new).collect(),
        directories: Vec::from_iter(path.split('/').take(path.matches('/').count()).map(NameHash::new)),
        is_peripheral,
    }
}
