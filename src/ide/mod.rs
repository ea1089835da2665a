//! What an editor needs to know about a pack: its symbols, completions, descriptions, renames and quick fixes.
//!
//! The index is built from each file alone, so it works while the pack does not load. Paths are display paths, and
//! offsets refer to decoded text, as in a [`Span`].

mod completion;
mod document;
mod file;
mod fixes;
mod hover;
mod layers;
mod navigation;
mod rename;
mod roles;
mod schema;
mod symbol;
mod template;
mod usage;

use std::sync::{Arc, LazyLock};

use foldhash::HashMap;

pub(crate) use completion::CompletionKind;
use file::FileIndex;
pub(crate) use hover::Hover;
pub(crate) use layers::{open_layers, read_extends};
pub(crate) use rename::format_location;
pub(crate) use symbol::DeclarationKind;
use symbol::{Occurrence, Symbol};
pub(crate) use usage::TextUsage;

use crate::diagnostic::SourceFile;
use crate::{PackSource, Result, Span};

/// The symbols of every file of a pack, and of the packs that it extends.
#[derive(Default)]
pub(crate) struct PackIndex {
    /// Each file with the index of its layer, the top layer first.
    files: Vec<(usize, Arc<FileIndex>)>,
}

/// Replaces the text of a span.
#[derive(Debug, Clone)]
pub(crate) struct TextEdit {
    pub span: Span,
    pub text: String,
}

/// Edits of the top layer. The text edits apply first.
#[derive(Debug, Default)]
pub(crate) struct PackEdit {
    pub text_edits: Vec<TextEdit>,
    /// The old and the new path of each file that moves.
    pub moved_files: Vec<(String, String)>,
}

impl PackIndex {
    /// Indexes the pack in `source`. A file whose text is the same in `previous` is not parsed again.
    pub fn new(source: impl PackSource + 'static, previous: &Self) -> Result<Self> {
        static STANDARD_INPUTS: LazyLock<Arc<FileIndex>> = LazyLock::new(|| {
            let file = SourceFile::new("builtin:standard.toml", include_str!("../pack/standard.toml"));
            Arc::new(FileIndex::new("promptc.toml", file))
        });
        let cache = HashMap::from_iter(previous.list_files().map(|file| (&file.source.path, file)));
        let layers = open_layers(source)?;
        let mut files = Vec::new();
        for (index, layer) in layers.iter().enumerate() {
            for path in layer.list_paths() {
                let Ok(source) = layer.read_file(path) else { continue };
                let file = match cache.get(&source.path) {
                    Some(&cached) if cached.source.text == source.text => cached.clone(),
                    _ => Arc::new(FileIndex::new(path, source)),
                };
                files.push((index, file));
            }
        }
        files.push((layers.len(), STANDARD_INPUTS.clone()));
        Ok(Self { files })
    }

    pub fn get_source_file(&self, path: &str) -> Option<&Arc<SourceFile>> {
        Some(&self.find_file(path)?.source)
    }

    /// Lists the display paths of all layers.
    pub fn list_paths(&self) -> impl Iterator<Item = &str> {
        self.list_files().map(|file| file.source.path.as_str())
    }

    fn list_files(&self) -> impl DoubleEndedIterator<Item = &Arc<FileIndex>> {
        self.files.iter().map(|(_, file)| file)
    }

    fn list_top_layer_files(&self) -> impl Iterator<Item = &FileIndex> {
        self.files.iter().take_while(|(layer, _)| *layer == 0).map(|(_, file)| &**file)
    }

    fn find_file(&self, path: &str) -> Option<&FileIndex> {
        Some(self.list_files().find(|file| file.source.path == path)?)
    }

    fn list_all_occurrences(&self) -> impl DoubleEndedIterator<Item = (&FileIndex, &Occurrence)> {
        self.list_files().flat_map(|file| file.occurrences.iter().map(move |occurrence| (&**file, occurrence)))
    }

    fn list_occurrences(&self, symbol: &Symbol) -> impl DoubleEndedIterator<Item = (&FileIndex, &Occurrence)> {
        self.list_all_occurrences().filter(move |(_, occurrence)| occurrence.symbol == *symbol)
    }

    fn list_declarations(&self, symbol: &Symbol) -> impl DoubleEndedIterator<Item = (&FileIndex, &Occurrence)> {
        self.list_occurrences(symbol).filter(|(_, occurrence)| occurrence.declaration.is_some())
    }
}

impl TextEdit {
    /// Returns `text` with `edits`, which are sorted and disjoint, applied.
    fn apply_all<'a>(text: &str, edits: impl DoubleEndedIterator<Item = &'a Self>) -> String {
        let mut text = text.to_owned();
        for edit in edits.rev() {
            text.replace_range(edit.span.get_range(), &edit.text);
        }
        text
    }
}
