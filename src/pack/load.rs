//! The constructors of [`Pack`]. Loading reports every error that does not follow from another.

#[cfg(feature = "fs")]
use std::path::Path;
use std::sync::{Arc, LazyLock};

use super::layers::{LayerHook, collect_error};
use super::{Components, Layer, Layers, Manifest, Names, Pack, PackContents, Prompts, Tools, Variants};

use crate::diagnostic::SourceFile;
use crate::model::{ModelTable, TableFile};
#[cfg(feature = "fs")]
use crate::source::{DirectorySource, Revision, is_pack_file};
use crate::source::{EmbeddedSource, Format, MemorySource, PackSource, decode_pack_file};
use crate::syntax::Document;
use crate::template::{Engine, Template};
use crate::{Error, Result};

impl Pack {
    /// Loads the pack that is compiled into promptc.
    pub fn builtin() -> Result<Self> {
        Self::from_source_lazily(EmbeddedSource)
    }

    /// Loads the pack in `directory`.
    #[cfg(feature = "fs")]
    pub fn open(directory: impl AsRef<Path>) -> Result<Self> {
        Self::from_source(DirectorySource::open(directory)?)
    }

    /// Returns the nearest directory at or above `start` that contains a pack.
    #[cfg(feature = "fs")]
    pub fn find_nearest(start: &Path) -> Option<&Path> {
        DirectorySource::find_nearest_pack(start)
    }

    /// Loads a pack from `(path, contents)` pairs.
    pub fn from_files(files: impl IntoIterator<Item = (impl AsRef<str>, impl Into<Vec<u8>>)>) -> Result<Self> {
        Self::from_source(MemorySource::new(files))
    }

    /// Loads the pack in `source`. Every file is read now, so later edits have no effect on the result.
    pub fn from_source(source: impl PackSource + 'static) -> Result<Self> {
        load_pack(Layer::open(Arc::new(source), String::new())?, &Layer::read_all_files)
    }

    /// Like [`Self::from_source`], but reads each component and prompt on first use. Use it for a single build, or
    /// for a `source` that cannot change.
    pub fn from_source_lazily(source: impl PackSource + 'static) -> Result<Self> {
        load_pack(Layer::open(Arc::new(source), String::new())?, &Ok)
    }

    /// Reloads the pack with `changes`, by display path, in any layer. `None` deletes a file.
    pub(crate) fn with_files(&self, changes: &[(String, Option<String>)]) -> Result<Self> {
        let layers = self.0.layers.get_all();
        load_pack(layers[0].clone(), &|opened| {
            let existing = layers.iter().find(|layer| layer.get_prefix() == opened.get_prefix());
            Ok(existing.cloned().unwrap_or(opened).apply_changes(changes))
        })
    }
}

/// The files of a pack at a git revision. Reading and loading are separate steps, so that a caller can distinguish an
/// invalid revision from an invalid pack.
#[cfg(feature = "fs")]
pub struct StoredPack(Result<Option<Pack>>);

#[cfg(feature = "fs")]
impl StoredPack {
    /// Reads the pack in `directory` at `revision`. Fails if git cannot give its files, or those of a pack that it
    /// extends.
    pub fn read(directory: &Path, revision: &Revision) -> Result<Self> {
        let source = revision.open_source(directory)?;
        if !source.list_paths()?.iter().any(|path| is_pack_file(path)) {
            return Ok(Self(Ok(None)));
        }
        match Pack::from_source(source) {
            Err(error) if error.get_diagnostics().iter().any(|diagnostic| diagnostic.code == crate::Code::Git) => {
                Err(error)
            }
            result => Ok(Self(result.map(Some))),
        }
    }

    /// Returns the pack, or `None` if the revision has no pack files. Fails if the pack is invalid.
    pub fn load(self) -> Result<Option<Pack>> {
        self.0
    }
}

fn load_pack(top: Layer, hook: LayerHook) -> Result<Pack> {
    let mut errors = Vec::new();
    let (layers, manifests) = Layers::open(top, hook, &mut errors)?;
    // After an invalid manifest, a layer or a shared parameter may be missing, so references are not checked.
    let checks_references = errors.is_empty();
    let layers = Arc::new(layers);
    let manifest = Manifest::new(manifests, &mut errors);
    let mut prompts = Prompts::load(&layers, &mut errors);
    let has_prompts = prompts.list_definitions().next().is_some();
    let variants = Variants::load(&layers, has_prompts, checks_references, &mut errors);
    let components = Components::load(&layers, &variants, &mut errors);
    let tools = Tools::load(&layers, checks_references.then_some(&manifest.parameters), &mut errors);
    let names = Names::new(&manifest, &variants, &components, &mut errors);
    let models = collect_error(load_models(&layers), &mut errors);
    let engine = Engine::new(layers.clone());
    let models = match models {
        Some(models) if errors.is_empty() => models,
        _ => return Err(add_deferred_errors(errors, &layers, &components, &prompts, &engine)),
    };
    for entry in &mut prompts.0 {
        entry.resolved.raw.resize_with(variants.get_all().len(), Default::default);
    }
    Ok(Pack(Arc::new(PackContents { layers, manifest, models, variants, components, prompts, tools, names, engine })))
}

/// Combines `errors` with those of the files that a successful load defers to their first use.
fn add_deferred_errors(
    mut errors: Vec<Error>,
    layers: &Layers,
    components: &Components,
    prompts: &Prompts,
    engine: &Engine,
) -> Error {
    for definition in components.0.values().flatten() {
        if let Some(keys) = collect_error(definition.get_contents(layers), &mut errors)
            && let Some(template) = &keys.template
        {
            errors.extend(engine.compile_template(template).err());
        }
    }
    for definition in prompts.list_definitions() {
        if let Some(keys) = collect_error(definition.get_contents(layers), &mut errors)
            && let Some(text) = &keys.template
        {
            errors.extend(engine.compile_template(&Template::new(text.clone())).err());
        }
    }
    Error::combine(errors).expect_err("an error was collected")
}

impl PackContents {
    /// Lists the `models.toml` of each layer, top first.
    pub fn list_model_files(&self) -> impl Iterator<Item = Arc<SourceFile>> {
        self.layers.get_all().iter().filter_map(|layer| layer.read_file(TableFile::PATH).ok())
    }

    /// Returns the `models.toml` of each layer as JSON, top first, without the built-in table or a copy of it.
    pub fn list_model_documents(&self) -> Vec<serde_json::Value> {
        let mut files = Vec::from_iter(self.list_model_files());
        files.pop_if(|lowest| is_builtin_table(lowest));
        let parse_file = |file| Document::parse_file::<super::Data>(file, Format::Toml).ok();
        files.iter().filter_map(parse_file).map(|document| document.to_json()).collect()
    }
}

/// Returns whether `file` is the built-in `models.toml`, after any comment lines such as the one that `init` adds.
fn is_builtin_table(file: &SourceFile) -> bool {
    let builtin = EmbeddedSource.read_file(TableFile::PATH).expect("the built-in pack has a model table");
    let header = file.text.as_bytes().strip_suffix(&*builtin);
    let is_comment = |line: &[u8]| line.starts_with(b"#") && line.ends_with(b"\n");
    header.is_some_and(|header| header.split_inclusive(|&byte| byte == b'\n').all(is_comment))
}

fn load_models(layers: &Layers) -> Result<Arc<ModelTable>> {
    const PATH: &str = TableFile::PATH;
    /// The table of each pack that has no `models.toml`.
    static BUILTIN_TABLE: LazyLock<Result<Arc<ModelTable>>> = LazyLock::new(|| merge_model_files(Vec::new()));
    let files = layers.get_all().iter().filter(|layer| layer.has_file(PATH)).map(|layer| layer.read_file(PATH));
    let files = files.collect::<Result<Vec<_>>>()?;
    if files.is_empty() { BUILTIN_TABLE.clone() } else { merge_model_files(files) }
}

/// Merges `files`, which has the top pack's first, over the built-in table.
fn merge_model_files(mut files: Vec<Arc<SourceFile>>) -> Result<Arc<ModelTable>> {
    const PATH: &str = TableFile::PATH;
    let read_builtin = || decode_pack_file(format!("{}:{PATH}", Pack::BUILTIN), EmbeddedSource.read_file(PATH)?);
    let lowest = files.pop_if(|lowest| is_builtin_table(lowest)).map_or_else(read_builtin, Ok)?;
    files.push(lowest);
    let tables = files.iter().map(|file| Document::parse_file(file, Format::Toml));
    ModelTable::new(tables.collect::<Result<_>>()?).map(Arc::new)
}
