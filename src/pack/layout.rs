//! The layout of a prompt: chunks between separators, each a sequence of sections and prose.

use std::ops::Range;
use std::sync::Arc;

use super::ComponentId;
use super::merge::ListEdit;
use crate::syntax::Text;
use crate::template::Template;
use crate::template::tags::{Tag, has_name, scan_tags};

/// The suffix of a component id in a template.
pub(crate) const SECTION_SUFFIX: &str = "_SECTION";

#[derive(Debug, Clone)]
pub(crate) enum Part {
    Section(ComponentId),
    Prose(Prose),
}

/// A range of a `template` between sections.
#[derive(Debug, Clone)]
pub(crate) struct Prose {
    pub template: Template,
    /// The components that it references inside a block or an expression.
    pub components: Vec<ComponentId>,
    /// The components that a child variant has removed. They render empty.
    pub removed: Vec<ComponentId>,
    /// The layout that `inherited` renders, if this text reads that name and its prompt overrides another.
    pub inherited: Option<Arc<Layout>>,
}

#[derive(Debug, Clone, Default)]
pub(crate) struct Layout {
    pub chunks: Vec<Vec<Part>>,
}

/// Resolves a name such as `RULES_SECTION`, at an offset, to a component index.
pub(super) type Lookup<'a> = &'a mut dyn FnMut(&str, usize) -> Option<ComponentId>;

impl Layout {
    /// Splits `template` at its separator lines and at each top-level `{{NAME_SECTION}}`, so that sections can be
    /// cached and dropped individually.
    pub(super) fn parse(template: &Text, separator: &str, lookup: Lookup) -> Self {
        let tags = scan_tag_depths(template);
        let mut chunks = Vec::new();
        let mut start = 0;
        let mut end = 0;
        for line in template.split_inclusive('\n') {
            let offset = end;
            end += line.len();
            let previous =
                tags.partition_point(|(tag, _)| tag.range.start < offset).checked_sub(1).map(|index| &tags[index]);
            let is_top_level = previous.is_none_or(|(tag, depth)| *depth == 0 && tag.range.end <= offset);
            if is_top_level && !separator.trim().is_empty() && line.trim() == separator.trim() {
                chunks.push(split_parts(template, start..offset, &tags, lookup));
                start = end;
            }
        }
        chunks.push(split_parts(template, start..end, &tags, lookup));
        chunks.retain(|chunk| !chunk.is_empty());
        Self { chunks }
    }

    /// Binds `inherited` in the prose of this layout.
    pub(super) fn set_inherited(&mut self, inherited: Self) {
        let inherited = Arc::new(inherited);
        for part in self.chunks.iter_mut().flatten() {
            if let Part::Prose(prose) = part
                && has_name(&prose.template, "inherited")
            {
                prose.components.extend(inherited.list_components());
                prose.inherited = (!inherited.chunks.is_empty()).then(|| inherited.clone());
            }
        }
    }

    pub fn list_parts(&self) -> impl Iterator<Item = &Part> {
        self.chunks.iter().flatten()
    }

    /// Lists the components that it references, with duplicates.
    pub fn list_components(&self) -> impl Iterator<Item = ComponentId> {
        self.list_parts().flat_map(Part::list_components)
    }

    /// Applies a `components` list whose names have been resolved.
    pub(super) fn apply_edit(
        &mut self,
        replaces: bool,
        add: &[ComponentId],
        remove: &[ComponentId],
        after: Option<ComponentId>,
    ) {
        if replaces {
            self.chunks = add.iter().map(|&component| vec![Part::Section(component)]).collect();
            return;
        }
        let contains_component = |chunk: &Vec<Part>, target| {
            chunk.iter().flat_map(Part::list_components).any(|component| component == target)
        };
        let before = after.and_then(|after| self.chunks.iter().position(|chunk| contains_component(chunk, after)));
        let offset = before.map_or(self.chunks.len(), |index| index + 1);
        for chunk in &mut self.chunks {
            chunk.retain_mut(|part| match part {
                Part::Section(component) => !remove.contains(component),
                Part::Prose(prose) => {
                    prose.removed.extend(prose.components.extract_if(.., |component| remove.contains(component)));
                    if let Some(inherited) = &mut prose.inherited {
                        Arc::make_mut(inherited).apply_edit(false, &[], remove, None);
                    }
                    true
                }
            });
        }
        let mut new = Vec::new();
        ListEdit::splice_items(&mut new, add, &[], None, |&component| component);
        new.retain(|&component| !self.chunks.iter().any(|chunk| contains_component(chunk, component)));
        self.chunks.splice(offset..offset, new.into_iter().map(|component| vec![Part::Section(component)]));
        self.chunks.retain(|chunk| !chunk.is_empty());
    }
}

impl Part {
    /// Returns the inherited layout if this part is exactly `{{ inherited }}`.
    pub fn get_inherited_layout(&self) -> Option<&Layout> {
        let Self::Prose(prose) = self else { return None };
        if is_plain_reference(&prose.template, "inherited") { prose.inherited.as_deref() } else { None }
    }

    fn list_components(&self) -> impl Iterator<Item = ComponentId> {
        match self {
            Self::Section(component) => std::slice::from_ref(component),
            Self::Prose(prose) => &prose.components,
        }
        .iter()
        .copied()
    }
}

/// Returns each tag with the number of blocks that are open after it.
fn scan_tag_depths<'a>(template: &'a str) -> Vec<(Tag<'a>, usize)> {
    let mut depth = 0_usize;
    let add_depth = |tag: Tag<'a>| {
        depth =
            (depth + usize::from(tag.opens_block())).saturating_sub(usize::from(tag.get_keyword().starts_with("end")));
        (tag, depth)
    };
    scan_tags(template).map(add_depth).collect()
}

fn split_parts(template: &Text, chunk: Range<usize>, tags: &[(Tag, usize)], lookup: Lookup) -> Vec<Part> {
    let find_tag_index = |offset| tags.partition_point(|(tag, _)| tag.range.start < offset);
    let tags = &tags[find_tag_index(chunk.start)..find_tag_index(chunk.end)];
    // A name that the chunk defines must stay in scope after a section.
    let is_divisible = !tags.iter().any(|(tag, _)| ["set", "macro", "import", "from"].contains(&tag.get_keyword()));
    let mut parts = Vec::new();
    let mut components = Vec::new();
    let mut start = chunk.start;
    let make_prose = |range: Range<usize>, components| {
        let is_edge = range.start == chunk.start || range.end == chunk.end;
        let text = &template[range.clone()];
        // Blank lines at the start and end of a chunk are trimmed anyway.
        let is_blank = text.is_empty() || is_edge && text.bytes().all(|byte| byte == b'\n');
        let template = Template::from_range(template.clone(), range);
        (!is_blank).then_some(Part::Prose(Prose { template, components, removed: Vec::new(), inherited: None }))
    };
    for (tag, depth) in tags {
        for (name, offset) in
            tag.list_names().filter(|(name, _)| name.ends_with(SECTION_SUFFIX) || *name == "inherited")
        {
            let component = lookup(name, offset);
            if component.is_none() && name != "inherited" {
                continue;
            }
            if is_plain_reference(&template[tag.range.clone()], name) && is_divisible && *depth == 0 {
                parts.extend(make_prose(start..tag.range.start, std::mem::take(&mut components)));
                parts.extend(component.map(Part::Section).or_else(|| make_prose(tag.range.clone(), Vec::new())));
                start = tag.range.end;
            } else {
                components.extend(component);
            }
        }
    }
    parts.extend(make_prose(start..chunk.end, components));
    parts
}

/// Returns whether `text` is exactly `{{ name }}`.
fn is_plain_reference(text: &str, name: &str) -> bool {
    text.strip_prefix("{{").and_then(|rest| rest.strip_suffix("}}")).is_some_and(|code| code.trim_matches(' ') == name)
}
