//! The example builds of each variant.

use std::sync::Arc;

use super::Inputs;
use crate::{Pack, Result, Target};

/// A model and inputs that select a variant.
#[derive(Clone)]
#[non_exhaustive]
pub struct Example {
    /// The variant's id.
    pub variant: Arc<str>,
    /// The names of the prompts that the variant has.
    pub prompts: Vec<Arc<str>>,
    /// The model. `variant` is set only if routing cannot select the variant.
    pub target: Target,
    /// The inputs of the example, merged over the defaults.
    pub inputs: Inputs,
    /// The inputs that the example sets, as `name=value`.
    pub(crate) settings: Vec<String>,
}

impl Pack {
    /// Lists the examples of all variants. A variant without examples gets a synthetic one, unless it is only a base.
    pub fn list_examples(&self) -> Result<Vec<Example>> {
        let (variants, mut examples) = (&self.0.variants, Vec::new());
        for (index, head) in variants.get_all().iter_enumerated() {
            let is_reachable = variants.is_routable(index);
            let is_base = !is_reachable && variants.get_all().iter().any(|other| other.chain[1..].contains(&index));

            let mut base_example = Example {
                variant: head.id.clone(),
                prompts: self.0.list_variant_prompts(index).cloned().collect(),
                target: Target { variant: Some(head.id.to_string()), ..Target::new(&*head.id) },
                inputs: self.inputs(),
                settings: Vec::new(),
            };
            for (index, input) in self.0.manifest.inputs.iter().enumerate().filter(|(_, input)| input.default.is_none())
            {
                base_example.inputs.set_validated(
                    index,
                    input
                        .validate_value(input.make_sample())
                        .map_err(|error| error.with_span(input.name.get_span()))?,
                );
            }
            for declared in &head.examples {
                let mut example = base_example.clone();
                example.target =
                    Target { variant: example.target.variant.filter(|_| !is_reachable), ..declared.to_target() };
                example.inputs.set_all(&declared.inputs)?;
                example.settings =
                    declared.inputs.iter().map(|(name, value)| format!("{name}={}", value.get_name())).collect();
                self.0.models.resolve(&example.target).map_err(|error| error.with_span(declared.model.get_span()))?;
                examples.push(example);
            }
            examples.extend((head.examples.is_empty() && !is_base).then_some(base_example));
        }
        Ok(examples)
    }
}
