//! The open documents and their packs. Every path here has its directory resolved, so that it identifies one file.

use std::collections::BTreeMap;
use std::path::{Component, Path, PathBuf};

use lsp_types::{Position, Range};

use super::buffer::{Buffer, get_offset, get_position};
use super::checker::CheckState;
use super::uri::{format_uri, parse_uri};
use crate::ide::PackIndex;
use crate::source::is_pack_file;
use crate::watch::{WatchGuard, resolve_path};
use crate::{DirectorySource, OverlaySource, Pack, Result, Span};

#[derive(Default)]
pub(super) struct Workspace {
    pub buffers: BTreeMap<PathBuf, Buffer>,
    /// The packs that have an open document, by directory.
    pub packs: BTreeMap<PathBuf, OpenPack>,
    /// The client's workspace folders.
    pub roots: Vec<PathBuf>,
}

#[derive(Default)]
pub(super) struct OpenPack {
    /// The directory as the client spells it, which can differ by symbolic links.
    pub client_directory: PathBuf,
    /// The display path of each open document that belongs to this pack.
    pub documents: BTreeMap<PathBuf, String>,
    pub index: PackIndex,
    pub check: CheckState,
    pub watch_guard: Option<WatchGuard>,
}

impl Workspace {
    /// Assigns each open document to its pack. Returns the packs that no longer have one.
    pub fn assign_documents(&mut self) -> Vec<(PathBuf, OpenPack)> {
        for pack in self.packs.values_mut() {
            pack.documents.clear();
        }
        let mut unassigned = Vec::new();
        for (path, buffer) in &self.buffers {
            let Some((directory, display_path)) = find_pack(path) else {
                unassigned.push(path);
                continue;
            };
            let client_path = parse_uri(&buffer.uri).unwrap_or_default();
            let client_directory =
                client_path.ancestors().find(|ancestor| resolve_path(ancestor) == directory).unwrap_or(directory);
            let pack = self.packs.entry(directory.to_owned()).or_default();
            pack.client_directory = client_directory.to_owned();
            pack.documents.insert(path.clone(), display_path);
        }
        // A pack that is only extended need not have a manifest, a `generic` or a `main`.
        for path in unassigned {
            for (directory, pack) in self.packs.iter_mut().filter(|(_, pack)| !pack.documents.is_empty()) {
                if let Some(display_path) = pack.find_display_path(directory, path).map(str::to_owned) {
                    pack.documents.insert(path.clone(), display_path);
                }
            }
        }
        self.packs.extract_if(.., |_, pack| pack.documents.is_empty()).collect()
    }

    /// Returns the files of the pack in `directory`, with the open documents in place of those on disk.
    pub fn create_source(&self, directory: &Path) -> Result<OverlaySource> {
        let changes = self.buffers.iter().map(|(path, buffer)| (get_relative_path(directory, path), buffer));
        let changes = changes.map(|(path, buffer)| (path, Some(buffer.file.text.as_bytes())));
        Ok(OverlaySource::new(DirectorySource::open(directory)?, changes))
    }

    /// Brings the index of the pack in `directory` up to date. If the pack cannot be listed, its check reports why.
    pub fn refresh_index(&mut self, directory: &Path) {
        if let Ok(source) = self.create_source(directory)
            && let Some(pack) = self.packs.get_mut(directory)
            && let Ok(index) = PackIndex::new(source, &pack.index)
        {
            pack.index = index;
        }
    }

    /// Returns the directory of the pack that the open document at `path` belongs to, and its display path.
    pub fn find_document(&self, path: &Path) -> Option<(PathBuf, String)> {
        self.packs.iter().find_map(|(directory, pack)| Some((directory.clone(), pack.documents.get(path)?.clone())))
    }

    /// Indexes each pack that extends the one in `directory`, and is open or in a workspace folder.
    pub fn list_overlays(&self, directory: &Path) -> Vec<(String, PackIndex)> {
        let entries = self.roots.iter().flat_map(ignore::Walk::new).flatten();
        let manifests = entries.filter(|entry| entry.file_name() == "promptc.toml");
        let on_disk = manifests.filter_map(|manifest| Some(resolve_path(manifest.path().parent()?)));
        let candidates = std::collections::BTreeSet::from_iter(on_disk.chain(self.packs.keys().cloned()));
        let index_overlay = |candidate: PathBuf| {
            let layers = crate::ide::open_layers(self.create_source(&candidate).ok()?).ok()?;
            layers[1..].iter().find(|layer| resolve_path(&candidate.join(layer.get_prefix())) == directory)?;
            let index = PackIndex::new(self.create_source(&candidate).ok()?, &PackIndex::default()).ok()?;
            Some((get_relative_path(directory, &candidate), index))
        };
        candidates.into_iter().filter_map(index_overlay).collect()
    }

    pub fn get_uri(&self, path: &Path) -> String {
        let get_client_path = |(directory, pack): (&PathBuf, &OpenPack)| {
            Some(pack.client_directory.join(path.strip_prefix(directory).ok()?))
        };
        let format_path = || format_uri(self.packs.iter().rev().find_map(get_client_path).as_deref().unwrap_or(path));
        self.buffers.get(path).map_or_else(format_path, |buffer| buffer.uri.clone())
    }

    /// Returns the range of `span`, which is in the file at `path`, as the client counts it.
    pub fn get_range(&self, path: &Path, span: &Span) -> Range {
        let convert_offset = |offset| {
            let Position { line, character } = get_position(span.get_file(), offset);
            Position::new(line, character + self.buffers.get(path).map_or(0, |buffer| buffer.get_bom_width(line)))
        };
        Range { start: convert_offset(span.get_range().start), end: convert_offset(span.get_range().end) }
    }

    /// Returns the offset of `position` in the decoded text of the open document at `path`.
    pub fn get_offset(&self, path: &Path, position: Position) -> usize {
        let Some(buffer) = self.buffers.get(path) else { return 0 };
        get_offset(&buffer.file, position).saturating_sub(buffer.get_bom_width(0) as usize * '\u{feff}'.len_utf8())
    }
}

impl OpenPack {
    /// Returns the display path of the file at `path`, if a layer of this pack, which is in `directory`, has it.
    pub fn find_display_path(&self, directory: &Path, path: &Path) -> Option<&str> {
        let name = path.file_name()?.to_str()?;
        self.index
            .list_paths()
            .find(|candidate| candidate.ends_with(name) && get_file_path(directory, candidate).as_deref() == Some(path))
    }
}

/// Returns the path that identifies the document at `uri`.
pub(super) fn get_document_path(uri: &str) -> Option<PathBuf> {
    resolve_parent(&parse_uri(uri)?)
}

/// Returns the file of the pack in `directory` that has `display_path`. Built-in files have none.
pub(super) fn get_file_path(directory: &Path, display_path: &str) -> Option<PathBuf> {
    let is_builtin = display_path.starts_with("builtin:") || display_path.starts_with('<');
    if is_builtin { None } else { resolve_parent(&directory.join(display_path)) }
}

fn resolve_parent(path: &Path) -> Option<PathBuf> {
    Some(resolve_path(path.parent()?).join(path.file_name()?))
}

/// Returns the directory of the pack that reads the file at `path`, and the path inside that pack.
fn find_pack(path: &Path) -> Option<(&Path, String)> {
    let directories =
        std::iter::successors(Pack::find_nearest(path.parent()?), |inner| Pack::find_nearest(inner.parent()?));
    let mut found = None;
    for directory in directories {
        let relative_path = get_relative_path(directory, path);
        // `variants/NAME/` with a `prompts/main.md` looks like a pack itself.
        if is_pack_file(&relative_path) && (found.is_none() || relative_path.starts_with("variants/")) {
            found = Some((directory, relative_path));
        }
    }
    found
}

/// Returns the path from `directory` to `path`, with `/` as the separator.
fn get_relative_path(directory: &Path, path: &Path) -> String {
    let common_count = directory.components().zip(path.components()).take_while(|(left, right)| left == right).count();
    let ascent = directory.components().skip(common_count).map(|_| Component::ParentDir);
    let components = ascent.chain(path.components().skip(common_count));
    Vec::from_iter(components.map(|component| component.as_os_str().to_string_lossy())).join("/")
}
