//! The files of a pack and of the packs that it extends. Each file is read at most once.

use std::sync::{Arc, Mutex, PoisonError};

use serde::de::DeserializeOwned;

use super::manifest::ManifestFile;
use super::{FileKind, PackFile, classify_path};
use crate::diagnostic::SourceFile;
use crate::source::{
    EmbeddedSource, Format, PROMPTS_OUTPUT_MANIFEST, PackSource, check_walk_limits, decode_pack_file, is_pack_file,
    join_path, parse_manifest,
};
use crate::syntax::Document;
use crate::template::Whitespace;
use crate::{Code, Error, Result, Span};

const MAX_LAYERS: usize = 16;
const MAX_SNAPSHOT_BYTES: usize = 256 << 20;

/// The top pack first.
pub(crate) struct Layers(Vec<Layer>);

#[derive(Clone)]
pub(crate) struct Layer {
    source: Arc<dyn PackSource>,
    /// The prefix of this layer's display paths.
    prefix: String,
    /// Sorted by path.
    files: Vec<(String, Arc<FileCache>)>,
    /// Listed by the source, but not pack files.
    ignored_paths: Vec<String>,
    whitespace: Whitespace,
}

/// The decoded file once it has been read. A failed read is not stored.
type FileCache = Mutex<Option<Result<Arc<SourceFile>>>>;

/// Replaces a layer after it is listed and before its manifest is read.
pub(super) type LayerHook<'a> = &'a dyn Fn(Layer) -> Result<Layer>;

impl Layers {
    /// Follows `extends` from `top`. Returns the manifests in layer order; an invalid one is added to `errors`.
    pub(super) fn open(top: Layer, hook: LayerHook, errors: &mut Vec<Error>) -> Result<(Self, Vec<ManifestFile>)> {
        let mut layers = Vec::new();
        let mut manifests = Vec::new();
        let mut next = Some(top);
        while let Some(layer) = next.take() {
            let layer = hook(layer)?;
            let manifest = collect_error(layer.parse_manifest(), errors).unwrap_or_default();
            layers.push(Layer { whitespace: manifest.whitespace.unwrap_or_default(), ..layer });
            if let Some(extends) = &manifest.extends {
                let parent = Self::open_parent(&layers, extends).map_err(|error| error.with_span(extends.get_span()));
                next = collect_error(parent, errors);
            }
            manifests.push(manifest);
        }
        Ok((Self(layers), manifests))
    }

    pub fn open_parent(descendants: &[Layer], extends: &str) -> Result<Layer> {
        let child = &descendants[descendants.len() - 1];
        if extends == EmbeddedSource::NAME {
            return Layer::open(Arc::new(EmbeddedSource), format!("{extends}:"));
        }
        let source = child.source.open_relative(extends)?;
        let mut names: Vec<String> = descendants.iter().map(Layer::get_name).collect();
        if names.contains(&source.get_name()) {
            names.push(source.get_name());
            return Err(Error::from_cycle(Code::InvalidPack, &names));
        }
        if descendants.len() == MAX_LAYERS {
            return Err(Error::from_limit(format!("the `extends` chain has more than {MAX_LAYERS} packs")));
        }
        let directory = join_path(&child.prefix, extends).unwrap_or_else(|| format!("{}{extends}", child.prefix));
        let layer = Layer::open(source.into(), format!("{}/", directory.trim_end_matches('/')))?;
        if layer.files.is_empty() {
            return Err(Error::new(Code::InvalidPack, format!("there is no pack in `{extends}`")));
        }
        Ok(layer)
    }

    pub fn get_all(&self) -> &[Layer] {
        &self.0
    }

    /// Reads `path` from the highest layer that has it.
    pub fn read_topmost_file(&self, path: &str) -> Option<Result<Arc<SourceFile>>> {
        self.0.iter().find(|layer| layer.has_file(path)).map(|layer| layer.read_file(path))
    }

    /// Returns the whitespace mode of the layer that contains `display_path`.
    pub(super) fn get_file_whitespace(&self, display_path: &str) -> Whitespace {
        let has_file =
            |layer: &&Layer| display_path.strip_prefix(&layer.prefix).is_some_and(|path| layer.has_file(path));
        self.0.iter().rfind(has_file).map(|layer| layer.whitespace).unwrap_or_default()
    }

    /// Sets the help of `error` if `directory` has a file for `id`, which must then have an unsupported extension.
    pub fn add_extension_help(&self, error: Error, directory: &str, id: &str) -> Error {
        let extensions = match directory {
            "components" => ".md, .yaml, .yml or .toml",
            "prompts" => ".md, .j2, .jinja, .txt, .yaml, .yml or .toml",
            _ => ".yaml, .yml or .toml",
        };
        let is_match = |path: &&str| {
            let name = path.strip_prefix(directory).and_then(|rest| rest.strip_prefix('/'));
            name.and_then(|name| name.split('.').next())
                .is_some_and(|stem| canonicalize_id(stem) == canonicalize_id(id))
        };
        let find_file = |layer: &Layer| {
            let mut paths = layer.list_paths().chain(layer.ignored_paths.iter().map(String::as_str));
            paths.find(is_match).map(|path| layer.get_display_path(path))
        };
        match self.0.iter().find_map(find_file) {
            Some(path) => error
                .with_help(format!("`{path}` is ignored: a file in `{directory}/` needs the extension {extensions}")),
            None => error,
        }
    }
}

impl Layer {
    pub fn open(source: Arc<dyn PackSource>, prefix: String) -> Result<Self> {
        let (mut paths, ignored_paths): (Vec<_>, _) =
            source.list_paths()?.into_iter().partition(|path| is_pack_file(path));
        for path in &paths {
            check_walk_limits(path, paths.len())?;
        }
        paths.sort_unstable();
        paths.dedup();
        let files = paths.into_iter().map(|path| (path, Arc::default())).collect();
        let mut layer = Self { source, prefix, files, ignored_paths, whitespace: Whitespace::default() };
        // `prompts/` can be a pack of its own, or the output directory of `build --all`.
        if layer.has_file("prompts/promptc.toml") {
            layer.files.retain(|(path, _)| !path.starts_with("prompts/"));
        } else if layer.has_file(PROMPTS_OUTPUT_MANIFEST) {
            let manifest = layer.read_file(PROMPTS_OUTPUT_MANIFEST)?;
            let generated = foldhash::HashSet::from_iter(parse_manifest(&manifest.text));
            let is_generated = |path: &str| path.strip_prefix("prompts/").is_some_and(|name| generated.contains(name));
            layer.files.retain(|(path, _)| path != PROMPTS_OUTPUT_MANIFEST && !is_generated(path));
        }
        Ok(layer)
    }

    /// Reads every file now, so that later edits cannot be observed.
    pub(super) fn read_all_files(self) -> Result<Self> {
        let mut errors = Vec::new();
        let mut total_bytes = 0;
        for path in self.list_paths() {
            if let Some(Ok(file)) = collect_error(self.read_cached_file(path), &mut errors) {
                total_bytes += file.text.len();
            }
            if total_bytes > MAX_SNAPSHOT_BYTES {
                let limit = MAX_SNAPSHOT_BYTES >> 20;
                return Err(Error::from_limit(format!("the pack is larger than the limit of {limit} MiB")));
            }
        }
        Error::combine(errors).map(|()| self)
    }

    /// Applies those of `changes` whose display path is in this layer. `None` deletes a file.
    pub(super) fn apply_changes(mut self, changes: &[(String, Option<String>)]) -> Self {
        for (display_path, text) in changes {
            let Some(path) = display_path.strip_prefix(&self.prefix).filter(|path| is_pack_file(path)) else {
                continue;
            };
            let index = match self.find_index(path) {
                Ok(index) => {
                    self.files.remove(index);
                    index
                }
                Err(index) => index,
            };
            if let Some(text) = text {
                let file = decode_pack_file(display_path.clone(), text.clone().into_bytes().into());
                self.files.insert(index, (path.to_owned(), Arc::new(Mutex::new(Some(file)))));
            }
        }
        self
    }

    pub fn get_name(&self) -> String {
        self.source.get_name()
    }

    pub fn get_prefix(&self) -> &str {
        &self.prefix
    }

    /// Lists the pack files, sorted.
    pub fn list_paths(&self) -> impl Iterator<Item = &str> {
        self.files.iter().map(|(path, _)| path.as_str())
    }

    pub fn has_file(&self, path: &str) -> bool {
        self.find_index(path).is_ok()
    }

    /// Returns the path that diagnostics show for `path`.
    pub fn get_display_path(&self, path: &str) -> String {
        [&self.prefix, path].concat()
    }

    pub fn read_file(&self, path: &str) -> Result<Arc<SourceFile>> {
        self.read_cached_file(path)?
    }

    /// The outer error is an I/O failure, which may be transient. The inner one depends only on the contents.
    fn read_cached_file(&self, path: &str) -> Result<Result<Arc<SourceFile>>> {
        let index =
            self.find_index(path).map_err(|_| Error::new(Code::Io, format!("the pack has no file `{path}`")))?;
        let (_, cache) = &self.files[index];
        let mut cache = cache.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(file) = &*cache {
            return Ok(file.clone());
        }
        let bytes = match self.source.read_file(path) {
            Err(error) if error.code != Code::LimitExceeded => return Err(error),
            bytes => bytes,
        };
        Ok(cache.insert(bytes.and_then(|bytes| decode_pack_file(self.get_display_path(path), bytes))).clone())
    }

    fn find_index(&self, path: &str) -> Result<usize, usize> {
        self.files.binary_search_by_key(&path, |(path, _)| path)
    }

    /// Parses each file of `kind`. Returns the name, the file and the document of the valid ones, and adds the other
    /// ones to `errors`.
    pub(super) fn parse_documents<T: DeserializeOwned>(
        &self,
        kind: FileKind,
        errors: &mut Vec<Error>,
    ) -> Vec<(String, Arc<SourceFile>, T)> {
        let mut documents = Vec::new();
        for path in self.list_paths() {
            if let Some(PackFile { kind: actual, format: Some(format), name: Some(name), .. }) = classify_path(path)
                && actual == kind
                && let Some(file) = collect_error(self.read_file(path), errors)
                && let Some(document) = collect_error(Document::parse_file(&file, format), errors)
            {
                documents.push((name, file, document));
            }
        }
        documents
    }

    /// Returns the default manifest if the layer has none.
    fn parse_manifest(&self) -> Result<ManifestFile> {
        if !self.has_file(ManifestFile::PATH) {
            return Ok(ManifestFile::default());
        }
        Document::parse_file(&self.read_file(ManifestFile::PATH)?, Format::Toml)
    }
}

/// Returns the value of `result`, or adds its error to `errors`.
pub(super) fn collect_error<T>(result: Result<T>, errors: &mut Vec<Error>) -> Option<T> {
    result.map_err(|error| errors.push(error)).ok()
}

/// Creates the error for two files of one layer that define the same `id`. `noun` is what they define.
pub(super) fn make_duplicate_error(noun: &str, id: &str, first_path: &str, second: Span) -> Error {
    let message = format!("the {noun} `{id}` is defined twice: in `{first_path}` and in `{}`", second.get_path());
    Error::new(Code::InvalidPack, message).with_span(second).with_help("remove one of the definitions")
}

/// Normalizes a component or tool id for comparison: case is ignored, and `-` equals `_`.
pub(crate) fn canonicalize_id(id: &str) -> String {
    id.chars().map(|c| if c == '-' { '_' } else { c.to_ascii_uppercase() }).collect()
}
