//! Formats the directory tree of the map.

use std::collections::BTreeMap;
use std::iter::successors;

use foldhash::{HashMap, HashSet};

use super::MappedFile;
use super::rank::RankedFile;
use super::render::escape_text;
use crate::tokenizer::TokenCounter;

/// Formats two levels of `directories` in at most `budget` tokens, preferring those of the highest-ranked files. A
/// chain such as `main/java/com/acme` is one level.
pub(super) fn format_tree(
    files: &[MappedFile],
    ranked_files: &[RankedFile],
    directories: &[String],
    budget: usize,
    counter: &mut TokenCounter,
) -> String {
    let mut children: HashMap<&str, Vec<&str>> = HashMap::default();
    for directory in directories {
        children.entry(directory.rsplit_once('/').map_or("", |(parent, _)| parent)).or_default().push(directory);
    }
    let source_directories: HashSet<&str> = files.iter().map(MappedFile::get_directory).collect();
    let get_only_child = |directory: &&str| match children.get(directory).map(Vec::as_slice) {
        Some([child]) if !source_directories.contains(directory) => Some(*child),
        _ => None,
    };
    let list_children = |parent: &str| -> Vec<&str> {
        let chains = children.get(parent).into_iter().flatten().map(|&child| successors(Some(child), get_only_child));
        chains.filter_map(Iterator::last).collect()
    };
    let mut best_ranks: HashMap<&str, usize> = HashMap::default();
    for (rank, ranked) in ranked_files.iter().enumerate() {
        let path = files[ranked.file].path;
        for (end, _) in path.match_indices('/') {
            best_ranks.entry(&path[..end]).or_insert(rank);
        }
    }
    let mut rows: Vec<(&str, Option<&str>)> = Vec::new();
    for parent in list_children("") {
        rows.push((parent, None));
        rows.extend(list_children(parent).into_iter().map(|child| (parent, Some(child))));
    }
    let get_rank = |directory: &str| best_ranks.get(directory).copied().unwrap_or(usize::MAX);
    rows.sort_by_key(|&(parent, child)| (child.is_some(), get_rank(child.unwrap_or(parent))));

    let format_overflow = |row_count: usize| format!("    ... ({row_count} more)\n");
    let mut token_count = counter.count_text(&format_overflow(rows.len()));
    if token_count > budget {
        return String::new();
    }
    let mut lines = BTreeMap::new();
    for &(parent, child) in &rows {
        let (indent, name) = child.map_or(("", parent), |child| ("|   ", &child[parent.len() + 1..]));
        let line = format!("    {indent}+-- {}\n", escape_text(&format!("{name}/")));
        token_count += counter.count_text(&line);
        if token_count > budget {
            break;
        }
        lines.insert((parent, child), line);
    }
    let omitted_count = rows.len() - lines.len();
    let mut tree: String = lines.into_values().collect();
    if omitted_count > 0 {
        tree += &format_overflow(omitted_count);
    }
    tree
}
