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
        let variants = &self.0.variants;
        let sample_inputs = self.create_sample_inputs()?;
        let mut examples = Vec::new();
        for (index, header) in variants.get_all().iter_enumerated() {
            let is_routable = variants.is_routable(index);
            let synthetic = Example {
                variant: header.id.clone(),
                prompts: self.0.list_variant_prompts(index).cloned().collect(),
                target: Target { variant: Some(header.id.to_string()), ..Target::new(&*header.id) },
                inputs: sample_inputs.clone(),
                settings: Vec::new(),
            };
            for declared in &header.examples {
                let mut example = synthetic.clone();
                let forced_variant = (!is_routable).then(|| header.id.to_string());
                example.target = Target { variant: forced_variant, ..declared.to_target() };
                example.inputs.set_all(&declared.inputs)?;
                example.settings =
                    declared.inputs.iter().map(|(name, value)| format!("{name}={}", value.get_name())).collect();
                self.0.models.resolve(&example.target).map_err(|error| error.with_span(declared.model.get_span()))?;
                examples.push(example);
            }
            let is_base = !is_routable && variants.get_all().iter().any(|other| other.chain[1..].contains(&index));
            if header.examples.is_empty() && !is_base {
                examples.push(synthetic);
            }
        }
        Ok(examples)
    }

    /// Returns the default inputs, with a sample value for each input that has no default.
    fn create_sample_inputs(&self) -> Result<Inputs> {
        let mut inputs = self.inputs();
        for (index, input) in self.0.manifest.inputs.iter().enumerate().filter(|(_, input)| input.default.is_none()) {
            let value =
                input.validate_value(input.make_sample()).map_err(|error| error.with_span(input.name.get_span()))?;
            inputs.set_validated(index, value);
        }
        Ok(inputs)
    }
}
