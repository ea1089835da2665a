//! The layers of a pack that may not load.

use std::sync::Arc;

use super::document::{get_entry, get_text, parse_tolerantly};
use crate::pack::{Layer, Layers};
use crate::source::Format;
use crate::{PackSource, Result};

/// Returns the layer of `source`, then each that it extends. Unlike loading, it follows `extends` in a manifest that
/// has errors, and stops without an error at a pack that cannot be opened.
pub(crate) fn open_layers(source: impl PackSource + 'static) -> Result<Vec<Layer>> {
    let mut layers = vec![Layer::open(Arc::new(source), String::new())?];
    while let Some(extends) = layers.last().and_then(read_extends)
        && let Ok(parent) = Layers::open_parent(&layers, &extends)
    {
        layers.push(parent);
    }
    Ok(layers)
}

/// Returns the `extends` of the manifest of `layer`.
pub(crate) fn read_extends(layer: &Layer) -> Option<String> {
    let file = layer.read_file("promptc.toml").ok().filter(|file| file.text.contains("extends"))?;
    let (manifest, _) = parse_tolerantly(&file, 0..file.text.len(), Format::Toml);
    get_text(get_entry(manifest.as_ref()?, "extends")?).map(str::to_owned)
}
