//! Witnesses: a model and input values that satisfy a condition, so that a real build can confirm a result.

mod assignment;
mod constraint;
mod dependencies;
mod inputs;
mod models;
mod sampler;
mod search;
mod shape;
mod solver;

use std::collections::BTreeMap;
use std::sync::Arc;

use serde_json::Value as Json;

use crate::pack::format_value;
use crate::{Inputs, Pack, Prompt, Result, Route, Target};
use sampler::Sampler;
pub(crate) use solver::{Candidate, Goal, Solver};

/// The arguments of one build.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Witness {
    pub prompt: Arc<str>,
    pub target: Target,
    pub preset: Option<String>,
    pub inputs: BTreeMap<Arc<str>, Json>,
}

impl Witness {
    pub fn build_prompt(&self, pack: &Pack) -> Result<Prompt> {
        pack.build_prompt(&self.prompt, &self.target, &self.create_inputs(pack)?)
    }

    pub fn resolve_route(&self, pack: &Pack) -> Result<Route> {
        pack.resolve(&self.target, &self.create_inputs(pack)?)
    }

    /// Inputs that `pack` does not declare are left out.
    fn create_inputs(&self, pack: &Pack) -> Result<Inputs> {
        let mut inputs = pack.inputs();
        if let Some(preset) = &self.preset {
            inputs.apply_preset(preset)?;
        }
        for (name, value) in &self.inputs {
            if inputs.has_input(name) {
                inputs.set(name, value.clone())?;
            }
        }
        Ok(inputs)
    }

    /// Returns the flags of the `promptc build` that gives the same prompt.
    pub fn list_flags(&self) -> Vec<String> {
        let Target { model, provider, variant, .. } = &self.target;
        let prompt = (&*self.prompt != "main").then(|| self.prompt.to_string());
        let options = [
            ("--model", Some(model)),
            ("--provider", provider.as_ref()),
            ("--variant", variant.as_ref()),
            ("--prompt", prompt.as_ref()),
            ("--preset", self.preset.as_ref()),
        ];
        let options = options.into_iter().filter_map(|(flag, value)| Some([flag.to_owned(), value?.clone()]));
        let settings = self.inputs.iter().map(|(name, value)| match value {
            Json::Bool(true) => ["--set".to_owned(), name.to_string()],
            _ => ["--set".to_owned(), format!("{name}={}", format_value(value))],
        });
        options.chain(settings).flatten().collect()
    }
}

/// Formats `promptc build` with `flags` for a POSIX shell.
pub(crate) fn format_build_command(flags: &[String]) -> String {
    flags.iter().fold("promptc build".to_owned(), |command, flag| command + " " + &quote_argument(flag))
}

/// Quotes one argument for a POSIX shell.
fn quote_argument(argument: &str) -> String {
    let is_plain =
        !argument.is_empty() && argument.chars().all(|c| c.is_ascii_alphanumeric() || "-_./:=@,+".contains(c));
    if is_plain { argument.to_owned() } else { format!("'{}'", argument.replace('\'', r"'\''")) }
}
