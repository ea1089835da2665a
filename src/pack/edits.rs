//! Compares the structure of two versions of a pack, so that an analysis of one can be reused for the other.

use foldhash::HashSet;

use super::PackContents;
use super::manifest::ManifestFile;
use crate::model::TableFile;

impl PackContents {
    /// Returns the display paths of the files whose text differs in `other`. Returns `None` unless both packs have the
    /// same files, manifests and model tables, and the same variants, components, placeholders and tools by index.
    pub fn list_content_edits(&self, other: &Self) -> Option<HashSet<String>> {
        let layers = self.layers.get_all();
        let other_layers = other.layers.get_all();
        let mut edited = HashSet::default();
        for (layer, other_layer) in layers.iter().zip(other_layers) {
            if layer.get_prefix() != other_layer.get_prefix() || layer.list_paths().ne(other_layer.list_paths()) {
                return None;
            }
            for path in layer.list_paths() {
                let files = layer.read_file(path).ok().zip(other_layer.read_file(path).ok());
                if files.is_none_or(|(file, other_file)| file.text != other_file.text) {
                    if [ManifestFile::PATH, TableFile::PATH].contains(&path) {
                        return None;
                    }
                    edited.insert(layer.get_display_path(path));
                }
            }
        }
        let is_same_structure = layers.len() == other_layers.len()
            && self.names.placeholders == other.names.placeholders
            && self.list_indexed_names().eq(other.list_indexed_names());
        is_same_structure.then_some(edited)
    }

    /// Lists the display paths of the files that define variants and prompts.
    pub fn list_definition_paths(&self) -> impl Iterator<Item = &str> {
        let variant_files = self.variants.get_all().iter().flat_map(|header| &header.files);
        let prompt_paths = self.prompts.list_definitions().map(|definition| &*definition.file);
        variant_files.map(|layer_file| &*layer_file.file.path).chain(prompt_paths)
    }

    /// Lists the names and the files of each variant, component and tool.
    fn list_indexed_names(&self) -> impl Iterator<Item = (&str, Vec<&str>)> {
        let variants = self.variants.get_all().iter().map(|header| (&*header.id, Vec::new()));
        let components = self.components.0.iter().map(|(id, definitions)| {
            let sources = definitions
                .iter()
                .flat_map(|definition| [&*definition.file, definition.variant.as_deref().unwrap_or("")]);
            (&**id, sources.collect())
        });
        let tools = self.tools.specs.iter().map(|spec| {
            (&*spec.id, spec.list_wire_names().chain(spec.files.iter().map(|(file, _)| &*file.path)).collect())
        });
        variants.chain(components).chain(tools)
    }
}
