//! The source edits between two packs, and the packs that have only some of them.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::sync::Arc;

use similar::{DiffOp, DiffTag};

use super::lines::diff_slices;
use super::sides::{Side, Sides};
use crate::diagnostic::SourceFile;
use crate::pack::classify_path;
use crate::{FileKind, Pack};

pub(super) struct EditedFiles {
    /// The sorted paths of the files that differ.
    pub paths: Vec<String>,
    /// In the order of their paths and lines. Not empty unless `paths` is.
    pub hunks: Vec<Hunk>,
}

/// A run of edited lines.
pub(super) struct Hunk {
    pub path: String,
    pub kind: Option<FileKind>,
    /// Whether the file is YAML or TOML, and not a template.
    is_structured: bool,
    /// `None` where the file does not exist or is not readable.
    files: Sides<Option<Arc<SourceFile>>>,
    /// 0-based line indices.
    ranges: Sides<Range<usize>>,
}

/// The indices of the hunks that a pack has, relative to the old pack.
pub(super) type Applied = BTreeSet<usize>;

#[derive(Default)]
struct FileVersions {
    /// The path within its layer.
    layer_path: String,
    exists: Sides<bool>,
    files: Sides<Option<Arc<SourceFile>>>,
}

pub(super) fn list_hunks(packs: Sides<Option<&Pack>>) -> EditedFiles {
    let mut versions = BTreeMap::<String, FileVersions>::new();
    for side in Side::BOTH {
        for layer in packs.get(side).iter().flat_map(|pack| pack.0.layers.get_all()) {
            for path in layer.list_paths() {
                let file = versions.entry(layer.get_display_path(path)).or_default();
                path.clone_into(&mut file.layer_path);
                *file.exists.get_mut(side) = true;
                *file.files.get_mut(side) = layer.read_file(path).ok();
            }
        }
    }
    versions.retain(|_, file| !file.exists.is_equal() || !file.get_texts().is_equal());
    let paths = versions.keys().cloned().collect();
    // A file that only moves to another layer is no edit by itself; the `extends` that moves it is.
    let moved = list_moved_paths(&versions);
    if moved.len() < versions.len() {
        versions.retain(|path, _| !moved.contains(path));
    }
    let mut hunks = Vec::new();
    for (path, file) in versions {
        let class = classify_path(&file.layer_path);
        let kind = class.as_ref().map(|class| class.kind);
        let is_structured = class.is_some_and(|class| class.format.is_some());
        for ranges in file.list_edited_ranges() {
            hunks.push(Hunk { path: path.clone(), kind, is_structured, files: file.files.clone(), ranges });
        }
    }
    EditedFiles { paths, hunks }
}

/// Lists both paths of each file that moves unchanged between the top layer and a lower one.
fn list_moved_paths(versions: &BTreeMap<String, FileVersions>) -> BTreeSet<String> {
    let mut moved = BTreeSet::new();
    for (path, lower) in versions {
        let is_manifest = classify_path(&lower.layer_path).is_some_and(|class| class.kind == FileKind::Promptc);
        if is_manifest || lower.exists.is_equal() || *path == lower.layer_path || moved.contains(&lower.layer_path) {
            continue;
        }
        let Sides { old, new } = lower.get_texts();
        if versions.get(&lower.layer_path).is_some_and(|top| top.get_texts() == Sides { old: new, new: old }) {
            moved.extend([path.clone(), lower.layer_path.clone()]);
        }
    }
    moved
}

impl FileVersions {
    fn get_texts(&self) -> Sides<Option<&str>> {
        self.files.as_ref().map(|file| file.as_ref().map(|file| &*file.text))
    }

    fn list_edited_ranges(&self) -> Vec<Sides<Range<usize>>> {
        let lines = self.files.as_ref().map(|file| split_lines(file.as_deref()));
        if self.files.iter().any(Option::is_none) {
            return vec![lines.map(|lines| 0..lines.len())];
        }
        let is_equal = |operation: &DiffOp| operation.tag() == DiffTag::Equal;
        let mut edited = Vec::new();
        let mut ranges = Sides { old: 0..0, new: 0..0 };
        for run in diff_slices(&lines.old, &lines.new).chunk_by(|left, right| is_equal(left) == is_equal(right)) {
            ranges = ranges.map(|range| range.end..range.end);
            for operation in run {
                ranges.old.end += operation.old_range().len();
                ranges.new.end += operation.new_range().len();
            }
            if !is_equal(&run[0]) {
                edited.push(ranges.clone());
            }
        }
        edited
    }
}

/// Returns the files of the pack that has the `applied` hunks, as changes to the old pack.
pub(super) fn apply_hunks(hunks: &[Hunk], applied: &Applied) -> Vec<(String, Option<String>)> {
    let selected = Vec::from_iter(applied.iter().map(|&index| &hunks[index]));
    let mut changes = Vec::new();
    for file_hunks in selected.chunk_by(|left, right| left.path == right.path) {
        let Hunk { path, files, .. } = file_hunks[0];
        let lines = files.as_ref().map(|file| split_lines(file.as_deref()));
        let mut text = String::new();
        let mut cursor = 0;
        for Hunk { ranges, .. } in file_hunks {
            text += &lines.old[cursor..ranges.old.start].concat();
            text += &lines.new[ranges.new.clone()].concat();
            cursor = ranges.old.end;
        }
        text += &lines.old[cursor..].concat();
        changes.push((path.clone(), files.new.is_some().then_some(text)));
    }
    changes
}

/// Returns the line range of every hunk in the pack that has the `applied` ones.
pub(super) fn locate_hunks(hunks: &[Hunk], applied: &Applied) -> Vec<Range<usize>> {
    let mut located = Vec::new();
    let mut shift = 0;
    for (index, Hunk { path, ranges, .. }) in hunks.iter().enumerate() {
        if index > 0 && hunks[index - 1].path != *path {
            shift = 0;
        }
        let start = ranges.old.start.saturating_add_signed(shift);
        let length = if applied.contains(&index) { ranges.new.len() } else { ranges.old.len() };
        shift += length as isize - ranges.old.len() as isize;
        located.push(start..start + length);
    }
    located
}

impl Hunk {
    /// Returns the 1-based line that a report shows.
    pub fn get_line(&self) -> usize {
        self.ranges.new.start + 1
    }

    /// Returns the edited lines.
    pub fn get_texts(&self) -> Sides<&str> {
        Sides::from_fn(|side| match (self.files.get(side), self.ranges.get(side)) {
            (Some(file), lines) if !lines.is_empty() => {
                &file.text[file.get_line_range(lines.start + 1).start..file.get_line_range(lines.end).end]
            }
            _ => "",
        })
    }

    /// Returns whether only the text around the tags of a template differs, so that the effects are on its own lines.
    pub fn is_plain_text(&self) -> bool {
        let texts = self.get_texts();
        let has_same_tags = texts.map(list_tags).is_equal() && texts.map(|text| text.matches('}').count()).is_equal();
        has_same_tags && !self.is_structured && self.files.iter().all(Option::is_some)
    }
}

/// Lists the text between each `{` and the next `}`; `None` if another `{` or the end comes first.
fn list_tags(text: &str) -> Vec<Option<&str>> {
    text.split('{').skip(1).map(|rest| rest.split_once('}').map(|(tag, _)| tag)).collect()
}

fn split_lines(file: Option<&SourceFile>) -> Vec<&str> {
    file.map_or_else(Vec::new, |file| file.text.split_inclusive('\n').collect())
}
