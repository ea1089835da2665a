//! `bundle`: a pack as one map from path to text.

use std::collections::BTreeMap;

use foldhash::HashSet;

use super::Compiler;
use crate::pack::{Layer, PackContents};
use crate::source::{Format, get_prompt_name, normalize_path};
use crate::{Code, Error, Pack, Result};

#[derive(PartialEq)]
struct LayerFile {
    layer_index: usize,
    display_path: String,
    text: String,
}

impl Compiler {
    /// Returns the map that [`Pack::from_files`] takes: the files of the pack, and of each directory that it extends.
    pub fn bundle_pack(&self) -> Result<BTreeMap<String, String>> {
        let files = list_layer_files(&self.get_pack().0)?;
        let bundle: BTreeMap<String, String> =
            files.iter().map(|file| (normalize_path(&file.display_path), file.text.clone())).collect();
        // Paths in a bundle are resolved lexically, so symbolic links in `extends` can make two directories collide.
        let reloaded = Pack::from_files(bundle.clone()).and_then(|pack| list_layer_files(&pack.0));
        if reloaded.is_ok_and(|reloaded| reloaded == files) {
            return Ok(bundle);
        }
        Err(Error::new(Code::InvalidPack, "the pack cannot be bundled, because its paths are ambiguous without a disk")
            .with_help("use no symbolic link in `extends`, and no backslash in a file name"))
    }
}

/// Lists each file that a build can read.
fn list_layer_files(pack: &PackContents) -> Result<Vec<LayerFile>> {
    let components = pack.components.0.values().flatten().map(|definition| &*definition.file);
    let prompts = pack.prompts.list_definitions().map(|definition| &*definition.file);
    let definitions = HashSet::from_iter(components.chain(prompts));
    let is_in_directory = |layer: &&Layer| layer.get_prefix().strip_suffix(':') != Some(Pack::BUILTIN);
    let mut files = Vec::new();
    let mut errors = Vec::new();
    for (layer_index, layer) in pack.layers.get_all().iter().filter(is_in_directory).enumerate() {
        for path in layer.list_paths() {
            let display_path = layer.get_display_path(path);
            let is_variant = |name: &str| !name.contains('/') && Format::from_path(name).is_some();
            if !path.strip_prefix("variants/").is_none_or(is_variant) && !definitions.contains(&*display_path) {
                continue;
            }
            match layer.read_file(path) {
                Ok(file) => files.push(LayerFile { layer_index, display_path, text: file.text.to_string() }),
                Err(error) if get_prompt_name(path).is_some() => errors.push(error),
                // A binary file, such as an image in `components/`, cannot be included.
                Err(_) => {}
            }
        }
    }
    Error::combine(errors)?;
    Ok(files)
}
