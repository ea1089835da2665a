//! Joins the parts of a layout. It uses their structure, and never searches rendered text.

use std::sync::Arc;

use super::{Scope, Section};
use crate::Result;
use crate::pack::{ComponentId, Layout, Part, ResolvedPrompt};
use crate::template::{Rendered, get_trimmed_range};

const RESERVED_CHUNK_BYTES: usize = 5000;
const MAX_RESERVED_CHUNKS: usize = 20;

/// An assembled layout.
#[derive(Default)]
pub(super) struct AssembledLayout {
    pub text: Rendered,
    pub sections: Vec<Section>,
    /// The length of the prefix before the first part that reads a volatile input, if one does.
    pub stable_len: Option<usize>,
}

impl Scope {
    /// Renders `layout` without the sections of `dropped_components`.
    pub(super) fn assemble_layout(
        self: &Arc<Self>,
        variant: &ResolvedPrompt,
        layout: &Layout,
        dropped_components: &[ComponentId],
    ) -> Result<AssembledLayout> {
        let mut system = AssembledLayout::default();
        // Growing would copy the text.
        system.text.text.reserve(layout.chunks.len().min(MAX_RESERVED_CHUNKS) * RESERVED_CHUNK_BYTES);
        let mut part_ranges = Vec::new();
        for parts in &layout.chunks {
            let mut chunk = Rendered::default();
            for part in
                parts.iter().filter(|part| !matches!(part, Part::Section(it) if dropped_components.contains(it)))
            {
                let start = chunk.text.len();
                // An inherited layout keeps its own sections and its own stable prefix.
                let (nested, is_volatile) = if let Some(inherited) = part.get_inherited_layout() {
                    let nested = self.assemble_layout(variant, inherited, dropped_components)?;
                    chunk.push(&nested.text);
                    (Some(nested), false)
                } else {
                    let (text, volatile_input) = self.tracker.track_volatile(|| self.render_part(part));
                    chunk.append(text?);
                    (None, volatile_input.is_some())
                };
                part_ranges.push((part, start..chunk.text.len(), is_volatile, nested));
            }
            let kept = get_trimmed_range(&chunk.text);
            let previous_end = system.text.text.len();
            if previous_end > 0 && !kept.is_empty() {
                let after_separator = if variant.separator.is_empty() { "" } else { "\n\n" };
                system.text.text.extend(["\n\n", &variant.separator, after_separator]);
            }
            let base = system.text.text.len();
            system.text.push_range(&chunk, kept.clone());
            self.count_output(kept.len())?;
            for (part, range, volatile, nested) in part_ranges.drain(..) {
                let map_offset = |offset: usize| (range.start + offset).clamp(kept.start, kept.end) - kept.start + base;
                let volatile_start = nested.as_ref().map_or(volatile.then_some(0), |nested| nested.stable_len);
                // An empty section ends the prefix too, or the prefix would change when its input is first set.
                if let Some(offset) = volatile_start.filter(|_| system.stable_len.is_none()) {
                    let stable_length = system.text.text[base..map_offset(offset)].trim_end().len();
                    system.stable_len = Some(if stable_length == 0 { previous_end } else { base + stable_length });
                }
                let range = map_offset(0)..map_offset(range.len());
                if let Some(nested) = nested {
                    let shift =
                        |it: Section| Section { range: map_offset(it.range.start)..map_offset(it.range.end), ..it };
                    system.sections.extend(nested.sections.into_iter().map(shift));
                } else if !get_trimmed_range(&system.text.text[range.clone()]).is_empty() {
                    let (id, source) = self.get_part_label(variant, part);
                    system.sections.push(Section {
                        id,
                        source,
                        volatile,
                        priority: self.get_priority(variant, part),
                        range,
                    });
                }
            }
        }
        system.text.text.shrink_to(2 * system.text.text.len());
        Ok(system)
    }

    /// Returns the id of `part` and the path of the file that it is rendered from.
    pub(crate) fn get_part_label(&self, variant: &ResolvedPrompt, part: &Part) -> (Arc<str>, Arc<str>) {
        match part {
            Part::Section(component) => {
                let file = self.get_pack().list_definitions(variant, *component).next().map(|top| top.file.clone());
                (self.get_pack().components.get_id(*component).clone(), file.unwrap_or_default())
            }
            Part::Prose(prose) => ("TEMPLATE".into(), prose.template.get_text().get_file().path.as_str().into()),
        }
    }

    fn get_priority(&self, variant: &ResolvedPrompt, part: &Part) -> Option<i64> {
        let (Part::Section(component), pack) = (part, self.get_pack()) else { return None };
        pack.list_definitions(variant, *component)
            .find_map(|definition| definition.get_contents(&pack.layers).ok()?.priority)
    }
}
