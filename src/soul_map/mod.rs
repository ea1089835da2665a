//! The Soul Map: a ranked outline of a project's code within a token budget.
//!
//! Files are parsed into outlines, references are resolved into a graph, symbols are ranked, and the best are
//! rendered. The caller lists and reads the files, so this module applies no access policy.

mod bounded;
mod cache;
mod dependencies;
mod history;
mod import;
mod importance;
mod language;
mod links;
mod outline;
mod parse;
mod preprocess;
mod query;
mod rank;
mod references;
mod relevance;
mod render;
mod role;
mod selection;
mod summary;
mod syntax;
mod terms;
mod tree;

use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering};

use foldhash::{HashMap, HashSet};
use rayon::prelude::*;

use self::cache::{ContentHash, OutlineCache, OutlineTable};
pub(crate) use self::history::LOG_OPTIONS;
use self::importance::Usage;
use self::language::{Family, LANGUAGES, Language};
use self::outline::{Kind, Outline, Visibility};
use self::query::{TaskQuery, TermHits};
use self::render::MapContent;
use crate::Result;
use crate::forbidden::compile_patterns;

/// A project and the options of its map. Paths are relative to `root`.
pub(crate) struct MapRequest<'a> {
    pub root: &'a Path,
    pub files: &'a [String],
    pub directories: &'a [String],
    pub focus_paths: &'a [String],
    pub query: Option<&'a str>,
    pub token_budget: usize,
    pub cache_directory: Option<&'a Path>,
    pub read_file: &'a (dyn Fn(&str) -> Option<String> + Sync),
    /// Receives a path and the reason why it is not mapped.
    pub record_skip: &'a (dyn Fn(&str, &str) + Sync),
    /// Receives the number of completed source files and their total.
    pub report_progress: &'a (dyn Fn(usize, usize) + Sync),
}

struct MappedFile<'a> {
    path: &'a str,
    language: &'static Language,
    outline: &'a Outline,
    term_hits: TermHits,
    /// For each symbol, whether it can be an entry of the map.
    is_listed: Vec<bool>,
    /// Whether it is a test, an example, a benchmark or generated code.
    is_peripheral: bool,
    is_focus: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct SymbolId {
    file: usize,
    symbol: usize,
}

/// A source file that was read.
struct LoadedFile<'a> {
    path: &'a str,
    language_index: usize,
    content_hash: ContentHash,
    term_hits: TermHits,
}

impl MappedFile<'_> {
    fn get_directory(&self) -> &str {
        self.path.rsplit_once('/').map_or("", |(directory, _)| directory)
    }
}

/// Whether the map reads a file called `name`.
pub(crate) fn is_input_file(name: &str) -> bool {
    Language::find_index(name).is_some() || dependencies::is_manifest(name)
}

/// Returns the map. `get_git_log` returns the output of `git log` with [`LOG_OPTIONS`], and is called after parsing.
pub(crate) fn render_map(request: &MapRequest, get_git_log: impl FnOnce() -> String) -> Result<String> {
    let query = request.query.map(TaskQuery::new);
    let (loaded_files, outlines) = load_files(request, query.as_ref());
    let files = create_mapped_files(request, loaded_files, &outlines);
    for file in files.iter().filter(|file| file.outline.exceeds_parser_limits) {
        (request.record_skip)(file.path, "parsing it exceeds the parser's limits");
    }
    for focus in request.focus_paths {
        if !files.iter().any(|file| Path::new(file.path).starts_with(focus) && file.is_listed.contains(&true)) {
            (request.record_skip)(focus, "the Soul Map has no declaration under this focus");
        }
    }
    let file_indexes: HashMap<&str, usize> = files.iter().enumerate().map(|(index, file)| (file.path, index)).collect();
    let git_log = get_git_log();
    let commits = history::parse_commits(&git_log, |path| file_indexes.get(path).copied());
    let links = links::resolve_links(&files);
    let ranked_files = rank::rank_files(&files, &links, &history::count_co_changes(&commits));
    let usage = Usage::new(&files, &links);
    let matches = match query {
        Some(query) if files.iter().any(|file| query.matches_file(file)) => query.match_files(&files, &commits),
        _ => Vec::new(),
    };
    let relevances = relevance::estimate_relevance(&files, &ranked_files, &usage, &commits, &matches);
    let manifests = request.files.iter().filter(|path| path.rsplit('/').next().is_some_and(dependencies::is_manifest));
    let manifest_text: String = manifests.filter_map(|path| (request.read_file)(path)).collect();
    let content = MapContent {
        files: &files,
        ranked_files: &ranked_files,
        usage: &usage,
        directories: request.directories,
        dependencies: dependencies::find_key_dependencies(&files, &links, &manifest_text),
        has_query: !matches.is_empty(),
    };
    content.render_map(relevances, request.token_budget)
}

/// Reads every source file, and parses those that are not cached.
fn load_files<'a>(request: &MapRequest<'a>, query: Option<&TaskQuery>) -> (Vec<LoadedFile<'a>>, OutlineTable) {
    let cache = request.cache_directory.and_then(|directory| OutlineCache::open(directory, request.root));
    let mut outlines = cache.as_ref().and_then(OutlineCache::load_outlines).unwrap_or_default();
    // A timeout can be transient, so these files are parsed again.
    outlines.retain(|_, outline| !outline.exceeds_parser_limits);
    let paths: Vec<_> = request.files.iter().filter_map(|path| Some((&**path, Language::find_index(path)?))).collect();
    let MapRequest { read_file, report_progress, .. } = *request;
    let load_file = |&(path, language_index): &(&'a str, usize)| {
        let text = read_file(path)?;
        let content_hash = cache::hash_content(language_index, &text);
        let term_hits = query.map(|query| query.find_hits(&text)).unwrap_or_default();
        let outline = (!outlines.contains_key(&content_hash)).then(|| parse::extract_outline(language_index, &text));
        Some((LoadedFile { path, language_index, content_hash, term_hits }, outline))
    };
    let completed_count = AtomicUsize::new(0);
    let load_and_report = |entry| {
        let result = load_file(entry);
        report_progress(completed_count.fetch_add(1, Ordering::Relaxed) + 1, paths.len());
        result
    };
    let results: Vec<(LoadedFile, Option<Outline>)> =
        paths.par_iter().with_max_len(4).filter_map(load_and_report).collect();

    let mut files = Vec::new();
    let mut has_new_outlines = false;
    for (file, outline) in results {
        if let Some(outline) = outline {
            outlines.insert(file.content_hash, outline);
            has_new_outlines = true;
        }
        files.push(file);
    }
    let total_count = outlines.len();
    let used_hashes: HashSet<ContentHash> = files.iter().map(|file| file.content_hash).collect();
    outlines.retain(|hash, _| used_hashes.contains(hash));
    if (has_new_outlines || outlines.len() < total_count)
        && let Some(cache) = cache
    {
        // The map does not depend on the cache, so a write failure is ignored.
        cache.save_outlines(&outlines);
    }
    (files, outlines)
}

fn create_mapped_files<'a>(
    request: &MapRequest,
    loaded_files: Vec<LoadedFile<'a>>,
    outlines: &'a OutlineTable,
) -> Vec<MappedFile<'a>> {
    let peripheral = compile_patterns(include_str!("peripheral.txt").lines()).expect("peripheral.txt is valid");
    let focus_paths = request.focus_paths;
    let create_file = |LoadedFile { path, language_index, content_hash, term_hits }| {
        let outline: &Outline = &outlines[&content_hash];
        // The first of a set of overloads represents all of them.
        let mut seen_names = HashSet::default();
        let is_listed = outline.symbols.iter().map(|symbol| match symbol.kind {
            Kind::Extension => false,
            Kind::Value if symbol.visibility == Visibility::Private || symbol.name.starts_with("__") => false,
            // A Go method has no owner, and only its signature names its type.
            Kind::Method if symbol.owner.is_none() => true,
            _ => !symbol.name.is_empty() && seen_names.insert((symbol.owner, symbol.name_hash)),
        });
        MappedFile {
            path,
            language: &LANGUAGES[language_index],
            outline,
            term_hits,
            is_listed: is_listed.collect(),
            is_peripheral: outline.is_generated || peripheral.matched_path_or_any_parents(path, false).is_ignore(),
            is_focus: focus_paths.iter().any(|focus| Path::new(path).starts_with(focus)),
        }
    };
    let mut files: Vec<MappedFile> = loaded_files.into_par_iter().map(create_file).collect();
    unlist_build_variants(&mut files);
    files
}

/// Lists a declaration once if several files of a Go package have it, which only build constraints permit.
fn unlist_build_variants(files: &mut [MappedFile]) {
    let mut seen = HashSet::default();
    let mut go_files: Vec<&mut MappedFile> =
        files.iter_mut().filter(|file| file.language.family == Family::Go).collect();
    go_files.sort_by_key(|file| (!file.is_focus, file.is_peripheral, std::cmp::Reverse(file.outline.symbols.len())));
    for file in go_files {
        let directory = Path::new(file.path).parent();
        for (symbol, is_listed) in file.outline.symbols.iter().zip(&mut file.is_listed) {
            let key = if symbol.kind == Kind::Method { &symbol.signature } else { &symbol.name };
            *is_listed &= symbol.owner.is_some() || seen.insert((directory, key));
        }
    }
}
