//! Which of a component's definitions supplies each key. The renderer and the analysis share these rules.

use crate::Result;
use crate::pack::{ComponentFile, ComponentId, PackContents, ResolvedPrompt};
use crate::template::{Expression, Template};

/// The section that a request omits when reasoning is off.
pub(crate) const REASONING_TRIGGER: &str = "REASONING_TRIGGER";

/// The keys of a component that apply to its section as a whole. Each is that of the topmost definition that has it.
#[derive(Default)]
pub(crate) struct SectionKeys<'a> {
    pub when: Option<&'a Expression>,
    pub priority: Option<i64>,
}

impl PackContents {
    /// Fails if a definition above the topmost `when` cannot be parsed.
    pub fn get_section_keys<'a>(
        &'a self,
        variant: &'a ResolvedPrompt,
        component: ComponentId,
    ) -> Result<SectionKeys<'a>> {
        let mut keys = SectionKeys::default();
        for definition in self.list_definitions(variant, component) {
            match definition.get_contents(&self.layers) {
                Ok(ComponentFile { when, priority, description: _, template: _ }) => {
                    keys.when = keys.when.or(when.as_ref());
                    keys.priority = keys.priority.or(*priority);
                }
                Err(error) if keys.when.is_none() => return Err(error),
                Err(_) => {}
            }
        }
        Ok(keys)
    }

    /// Returns the first template from index `depth` of the search order, with the index at which `inherited` continues.
    pub fn find_section_template<'a>(
        &'a self,
        variant: &'a ResolvedPrompt,
        component: ComponentId,
        depth: usize,
    ) -> Result<Option<(&'a Template, usize)>> {
        for (index, definition) in self.list_definitions(variant, component).enumerate().skip(depth) {
            if let Some(template) = &definition.get_contents(&self.layers)?.template {
                return Ok(Some((template, index + 1)));
            }
        }
        Ok(None)
    }
}
