//! Which variants render each piece of a pack's text, and under which condition.

use foldhash::HashMap;

use super::hover::{escape_markdown, format_code};
use crate::analysis::{Analysis, AnalysisArena, Occurrence, SourcePosition, TermId};
use crate::check::{Finding, check_analysis};
use crate::diagnostic::SourceFile;
use crate::{Compiler, Pack, Result, Span};

/// A Markdown description of each run of text in some files.
#[derive(Default)]
pub(crate) struct TextUsage {
    /// By display path.
    files: HashMap<String, HashMap<RunKey, String>>,
}

/// The position of a run of text, which edits of prose keep.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct RunKey {
    line: usize,
    /// The number of tags that end before the run in its line.
    tag_count: usize,
}

impl Compiler {
    /// Passes the result of [`Self::check`] to `report`. Then describes the text of the files at the display paths that
    /// `report` returns, from the same analysis.
    pub(crate) fn check_with_usage(&self, report: impl FnOnce(Result<Vec<Finding>>) -> Vec<String>) -> TextUsage {
        let arena = AnalysisArena::new(&[self.get_pack()]);
        let analysis = Analysis::new(&arena, self.get_pack());
        let paths = report(check_analysis(&analysis).map(|outcome| outcome.findings));
        if paths.is_empty() { TextUsage::default() } else { TextUsage::new(&analysis, &paths) }
    }
}

impl TextUsage {
    fn new(analysis: &Analysis, paths: &[String]) -> Self {
        let arena = analysis.arena;
        let mut keys = HashMap::<(SourcePosition, TermId), Vec<(usize, RunKey)>>::default();
        let mut runs = HashMap::<(usize, RunKey), Vec<Occurrence>>::default();
        let list_keys = |&(origin, term): &(SourcePosition, TermId)| {
            let template = arena.get_source(origin);
            let Some(text) = arena.get_literal(term).filter(|text| !text.trim().is_empty()) else { return Vec::new() };
            let file = template.get_text().get_file();
            let Some(index) = paths.iter().position(|path| *path == file.path) else { return Vec::new() };
            let start = template.get_file_offset(origin.offset as usize);
            let end = template.get_file_offset(origin.offset as usize + text.len() - 1);
            // One line of a folded YAML scalar is several lines of its file.
            let later_lines =
                (file.get_line_number(start) + 1..=file.get_line_number(end)).map(|line| RunKey { line, tag_count: 0 });
            [get_run_key(file, start)].into_iter().chain(later_lines).map(|key| (index, key)).collect()
        };
        for (index, program) in analysis.programs.iter().enumerate() {
            let segments = program.list_visible_segments(arena).into_iter().filter(|segment| segment.is_verbatim);
            for (segment, origin) in segments.filter_map(|segment| Some((segment, segment.origin?))) {
                for &key in &*keys.entry((origin, segment.term)).or_insert_with_key(list_keys) {
                    runs.entry(key).or_default().push((index, segment.condition));
                }
            }
        }
        let mut usage = Self { files: paths.iter().map(|path| (path.clone(), HashMap::default())).collect() };
        let mut descriptions = HashMap::<Vec<Occurrence>, String>::default();
        for ((path_index, key), occurrences) in runs {
            let entry = descriptions.entry(analysis.merge_occurrences(occurrences));
            let description = entry.or_insert_with_key(|occurrences| describe_occurrences(analysis, occurrences));
            usage.files.entry(paths[path_index].clone()).or_default().insert(key, description.clone());
        }
        usage
    }

    pub fn covers_file(&self, path: &str) -> bool {
        self.files.contains_key(path)
    }

    pub(super) fn find_description(&self, span: &Span) -> Option<&str> {
        Some(self.files.get(span.get_path())?.get(&get_run_key(span.get_file(), span.get_range().start))?)
    }
}

fn get_run_key(file: &SourceFile, offset: usize) -> RunKey {
    let line = file.get_line_number(offset);
    let before = file.text.get(file.get_line_range(line).start..offset).unwrap_or_default();
    let tag_count = ["}}", "%}", "#}"].iter().map(|closer| before.matches(closer).count()).sum();
    RunKey { line, tag_count }
}

fn describe_occurrences(analysis: &Analysis, occurrences: &[Occurrence]) -> String {
    let routed = analysis.select_routed(occurrences);
    let scope = analysis.describe_scope(if routed.is_empty() { occurrences } else { &routed }, routed.is_empty());
    let mut variants = escape_markdown(&scope.variants.join(", "));
    if routed.is_empty() {
        variants += " (only with `--variant`)";
    } else if scope.variants.len() > 1
        && scope.variants.len() == analysis.context.get_contents().variants.get_all().len()
    {
        variants += " (all)";
    }
    let condition = if scope.condition.is_empty() { "always".to_owned() } else { format_code(&scope.condition) };
    let has_other_prompts = scope.prompts.iter().any(|prompt| &**prompt != Pack::MAIN_PROMPT);
    let prompts = has_other_prompts.then(|| format!("**Prompts:** {}\n\n", escape_markdown(&scope.prompts.join(", "))));
    format!("{}**Variants:** {variants}\n\n**When:** {condition}", prompts.unwrap_or_default())
}
