//! Formats the longest prefix of the ranked entries that fits the token budget.

use std::collections::BTreeMap;
use std::iter::successors;

use super::importance::Usage;
use super::outline::{Kind, Symbol, Visibility};
use super::rank::RankedFile;
use super::selection::{Detail, Entry, order_entries};
use super::tree::format_tree;
use super::{MappedFile, SymbolId};
use crate::tokenizer::TokenCounter;
use crate::{Code, Error, Result};

const FRAME: &str = include_str!("frame.txt").trim_ascii_end();
/// The maximum share of the budget, as a divisor, for the directory tree and for the key dependencies.
const TREE_DIVISOR: usize = 20;
/// The same for the signatures of the most important symbols, without and with a query.
const API_DIVISOR: usize = 6;
const API_DIVISOR_WITH_QUERY: usize = 16;
/// The tree can always use this many tokens, if that is at most a quarter of the budget.
const MIN_TREE_TOKENS: usize = 60;
const MAX_ENTRY_POINTS: usize = 3;
/// Of the most important symbols, the types among the first this many also have a summary.
const API_SUMMARY_COUNT: usize = 3;

/// The ranked content of a map.
pub(super) struct MapContent<'a> {
    pub files: &'a [MappedFile<'a>],
    pub ranked_files: &'a [RankedFile],
    pub usage: &'a Usage<'a>,
    pub directories: &'a [String],
    pub dependencies: Vec<(&'a str, usize)>,
    pub has_query: bool,
}

/// The detail of each shown symbol of a file, by owner and symbol index.
type ShownSymbols = BTreeMap<(Option<usize>, usize), Detail>;

impl MapContent<'_> {
    pub fn render_map(&self, relevances: Vec<(SymbolId, f64)>, budget: usize) -> Result<String> {
        let counter = &mut TokenCounter::default();
        let frame_tokens = counter.count_text(&fill_frame("", ""));
        let Some(available) = budget.checked_sub(frame_tokens) else {
            let message = format!("a Soul Map of {budget} tokens is too small: its frame takes {frame_tokens}");
            return Err(Error::new(Code::Usage, message));
        };
        let section_budget = (available / TREE_DIVISOR).max(MIN_TREE_TOKENS.min(available / 4));
        let tree = format_tree(self.files, self.ranked_files, self.directories, section_budget, counter);
        let dependency_count = find_longest_prefix(self.dependencies.len(), |count| {
            counter.count_text(&self.format_dependencies(count)) <= section_budget
        });
        let dependencies = self.format_dependencies(dependency_count);

        let mut ordered_files: Vec<&RankedFile> = self.ranked_files.iter().collect();
        let mut file_relevances = vec![0.0; self.files.len()];
        for (id, relevance) in &relevances {
            file_relevances[id.file] += relevance;
        }
        let get_sort_key = |ranked: &RankedFile| (self.files[ranked.file].is_focus, file_relevances[ranked.file]);
        ordered_files.sort_by(|a, b| get_sort_key(b).partial_cmp(&get_sort_key(a)).expect("relevance is finite"));
        let mut positions = vec![0; self.files.len()];
        for (position, ranked) in ordered_files.iter().enumerate() {
            positions[ranked.file] = position;
        }
        let format_data = |entries: &[Entry]| self.format_entries(entries, &ordered_files, &positions);

        let api_budget = available / if self.has_query { API_DIVISOR_WITH_QUERY } else { API_DIVISOR };
        let mut entries = self.list_api_entries(api_budget);
        let fits_api_budget = |count| counter.count_text(&format_data(&entries[..count])) <= api_budget;
        entries.truncate(find_longest_prefix(entries.len(), fits_api_budget));
        entries.extend(order_entries(self.files, relevances, available, counter));
        let format_map = |count| fill_frame(&tree, &(dependencies.clone() + &format_data(&entries[..count])));
        Ok(format_map(find_longest_prefix(entries.len(), |count| counter.count_text(&format_map(count)) <= budget)))
    }

    /// Returns the entry points, then the most important symbols.
    fn list_api_entries(&self, budget: usize) -> Vec<Entry> {
        let ranked_files = self.ranked_files.iter().filter(|ranked| !self.files[ranked.file].is_peripheral);
        let mut entries = Vec::new();
        if !self.files.iter().any(|file| file.is_focus) {
            let entry_points = ranked_files.clone().filter_map(|ranked| self.find_entry_point(ranked.file));
            entries.extend(entry_points.take(MAX_ENTRY_POINTS).map(|id| (id, Detail::Signature)));
        }
        let symbols = self.usage.rank_symbols(ranked_files.take(budget / 8));
        for (index, id) in symbols.into_iter().take(budget).enumerate() {
            let is_type = self.files[id.file].outline.symbols[id.symbol].kind == Kind::Type;
            entries.push((id, if is_type && index < API_SUMMARY_COUNT { Detail::Summary } else { Detail::Signature }));
        }
        entries
    }

    fn find_entry_point(&self, file: usize) -> Option<SymbolId> {
        if self.files[file].path.ends_with("build.rs") {
            return None;
        }
        let is_main = |symbol: &Symbol| symbol.name.eq_ignore_ascii_case("main") && symbol.kind != Kind::Type;
        let symbol = self.files[file].outline.symbols.iter().position(is_main)?;
        Some(SymbolId { file, symbol })
    }

    fn format_dependencies(&self, count: usize) -> String {
        let items = self.dependencies[..count].iter().map(|(package, file_count)| format!("{package} ({file_count})"));
        let list = escape_text(&items.collect::<Vec<_>>().join(", "));
        if list.is_empty() { list } else { format!("    Key dependencies: {list}\n") }
    }

    /// Formats `entries` and their owners. `positions` maps a file index to its index in `ordered_files`.
    fn format_entries(&self, entries: &[Entry], ordered_files: &[&RankedFile], positions: &[usize]) -> String {
        let mut shown_files: BTreeMap<usize, ShownSymbols> = BTreeMap::new();
        for &(id, detail) in entries {
            let symbols = &self.files[id.file].outline.symbols;
            let shown = shown_files.entry(positions[id.file]).or_default();
            for index in successors(Some(id.symbol), |&index| symbols[index].owner) {
                // An extension block is never an entry, so it takes the detail of its members.
                let has_own_detail = index == id.symbol || symbols[index].kind == Kind::Extension;
                let current = shown.entry((symbols[index].owner, index)).or_insert(Detail::Name);
                if has_own_detail {
                    *current = detail.max(*current);
                }
            }
        }
        let mut text = String::new();
        for (position, shown) in shown_files {
            let ranked = ordered_files[position];
            let file = &self.files[ranked.file];
            let referrer_count = ranked.referrers.len();
            let suffix = if referrer_count > 1 { format!(" (->{referrer_count})") } else { String::new() };
            text += &format!("    {}:{suffix}\n", escape_text(file.path));
            write_members(&file.outline.symbols, &shown, None, "      ", &mut text);
        }
        text
    }
}

/// Writes the shown members of `owner`. Those with only a name share a line, which continues an unterminated `text`.
fn write_members(symbols: &[Symbol], shown: &ShownSymbols, owner: Option<usize>, indent: &str, text: &mut String) {
    let list_members =
        |owner| shown.range((owner, 0)..=(owner, usize::MAX)).map(|(&(_, index), &detail)| (index, detail));
    let is_name_only =
        |&(index, detail): &(usize, Detail)| detail == Detail::Name && list_members(Some(index)).next().is_none();
    let (name_only, others): (Vec<_>, Vec<_>) = list_members(owner).partition(is_name_only);
    let names: Vec<&str> = name_only.iter().map(|(index, _)| symbols[*index].name.as_str()).collect();
    let names = escape_text(&names.join(" "));
    let continues_line = !text.ends_with('\n');
    if continues_line {
        text.extend([if names.is_empty() { "" } else { " " }, &names, "\n"]);
    }
    for (index, detail) in others {
        let Symbol { name, signature, summary, visibility, .. } = &symbols[index];
        let marker = if *visibility == Visibility::Private { ' ' } else { '+' };
        let line = match detail {
            Detail::Name => format!("{name}:"),
            Detail::Summary if !summary.is_empty() => format!("{marker}{signature} -- {summary}"),
            _ => format!("{marker}{signature}"),
        };
        text.extend([indent, &escape_text(&line), if detail == Detail::Name { "" } else { "\n" }]);
        write_members(symbols, shown, Some(index), &format!("{indent}  "), text);
    }
    if !continues_line && !names.is_empty() {
        text.extend([indent, &names, "\n"]);
    }
}

/// Returns a count from 0 to `length` for which `fits` is true and, unless it is `length`, is false for the next.
fn find_longest_prefix(length: usize, mut fits: impl FnMut(usize) -> bool) -> usize {
    // The initial bound keeps the work proportional to the result instead of `length`.
    let mut low = 0;
    let mut high = length + 1;
    while high - low > 1 {
        let middle = low.midpoint(high).min(low * 4 + 64);
        if fits(middle) {
            low = middle;
        } else {
            high = middle;
        }
    }
    low
}

fn fill_frame(tree: &str, data: &str) -> String {
    let (head, tail) = FRAME.split_once("{data}").expect("frame.txt contains `{data}`");
    [&head.replace("{tree}", tree), data, tail].concat()
}

/// Escapes repository text so that it cannot start a line or close an element of the map.
pub(super) fn escape_text(text: &str) -> String {
    text.replace(|c: char| c.is_control() || matches!(c, '\u{2028}' | '\u{2029}'), "?").replace("</", "<\\/")
}
