//! Joins the parts of a layout. It uses their structure, and never searches rendered text.

use std::ops::Range;
use std::sync::Arc;

use super::{BuildScope, Section};
use crate::Result;
use crate::pack::{ComponentId, Layout, Part, ResolvedPrompt};
use crate::template::{Rendered, get_trimmed_range};

/// An assembled layout.
#[derive(Default)]
pub(super) struct AssembledLayout {
    pub text: Rendered,
    pub sections: Vec<Section>,
    /// The length of the prefix before the first part that reads a volatile input, if one does.
    pub stable_len: Option<usize>,
}

/// A part of a layout, rendered into the text of its chunk.
struct RenderedPart<'a> {
    part: &'a Part,
    /// Its range in the untrimmed chunk.
    range: Range<usize>,
    /// The offset in `range` at which the stable prefix ends, if it ends in this part.
    volatile_offset: Option<usize>,
    /// For an inherited layout: its sections, with ranges relative to `range`.
    inherited_sections: Option<Vec<Section>>,
}

/// Returns the text between two chunks.
pub(crate) fn format_separator(variant: &ResolvedPrompt) -> String {
    if variant.separator.is_empty() { "\n\n".to_owned() } else { format!("\n\n{}\n\n", variant.separator) }
}

impl BuildScope {
    /// Renders `layout` without the sections of `dropped_components`.
    pub(super) fn assemble_layout(
        self: &Arc<Self>,
        variant: &ResolvedPrompt,
        layout: &Layout,
        dropped_components: &[ComponentId],
    ) -> Result<AssembledLayout> {
        let mut assembled = AssembledLayout::default();
        for parts in &layout.chunks {
            let mut chunk = Rendered::default();
            let mut rendered_parts = Vec::new();
            for part in parts {
                if !matches!(part, Part::Section(component) if dropped_components.contains(component)) {
                    rendered_parts.push(self.append_part(variant, part, dropped_components, &mut chunk)?);
                }
            }
            self.append_chunk(variant, &chunk, rendered_parts, &mut assembled)?;
        }
        Ok(assembled)
    }

    fn append_part<'a>(
        self: &Arc<Self>,
        variant: &ResolvedPrompt,
        part: &'a Part,
        dropped_components: &[ComponentId],
        chunk: &mut Rendered,
    ) -> Result<RenderedPart<'a>> {
        let start = chunk.text.len();
        // An inherited layout keeps its own sections and its own stable prefix.
        if let Some(layout) = part.get_inherited_layout() {
            let AssembledLayout { text, sections, stable_len } =
                self.assemble_layout(variant, layout, dropped_components)?;
            chunk.append(text);
            let range = start..chunk.text.len();
            return Ok(RenderedPart { part, range, volatile_offset: stable_len, inherited_sections: Some(sections) });
        }
        let (text, volatile_input) = self.tracker.track_volatile(|| self.render_part(part));
        chunk.append(text?);
        let volatile_offset = volatile_input.is_some().then_some(0);
        Ok(RenderedPart { part, range: start..chunk.text.len(), volatile_offset, inherited_sections: None })
    }

    /// Appends `chunk` without its blank edges, and records the sections of its `parts`.
    fn append_chunk(
        &self,
        variant: &ResolvedPrompt,
        chunk: &Rendered,
        parts: Vec<RenderedPart>,
        assembled: &mut AssembledLayout,
    ) -> Result<()> {
        let AssembledLayout { text: output, sections, stable_len } = assembled;
        let kept = get_trimmed_range(&chunk.text);
        let previous_end = output.text.len();
        if previous_end > 0 && !kept.is_empty() {
            output.push_str(&format_separator(variant));
        }
        let chunk_start = output.text.len();
        output.push_range(chunk, kept.clone());
        self.count_output(kept.len())?;
        for RenderedPart { part, range, volatile_offset, inherited_sections } in parts {
            let map_offset =
                |offset: usize| (range.start + offset).clamp(kept.start, kept.end) - kept.start + chunk_start;
            // An empty section ends the prefix too, or the prefix would change when its input is first set.
            if let (Some(offset), None) = (volatile_offset, *stable_len) {
                let stable_length = output.text[chunk_start..map_offset(offset)].trim_end().len();
                *stable_len = Some(if stable_length == 0 { previous_end } else { chunk_start + stable_length });
            }
            let range = map_offset(0)..map_offset(range.len());
            if let Some(inherited_sections) = inherited_sections {
                for section in inherited_sections {
                    let range = map_offset(section.range.start)..map_offset(section.range.end);
                    sections.push(Section { range, ..section });
                }
            } else if !output.text[range.clone()].trim().is_empty() {
                let (id, source) = self.get_part_label(variant, part);
                let priority = self.get_priority(variant, part);
                sections.push(Section { id, source, volatile: volatile_offset.is_some(), priority, range });
            }
        }
        Ok(())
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
        let Part::Section(component) = part else { return None };
        self.get_pack().get_section_keys(variant, *component).ok()?.priority
    }
}
