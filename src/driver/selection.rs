//! The options that select a model, a prompt and input values. Flags and JSON keys have the same names.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value as Json};

use super::files::{get_display_name, read_named_file};
use crate::diagnostic::Caller;
use crate::{Code, Error, Inputs, Pack, Result, Target};

/// Everything that determines a prompt.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[cfg_attr(feature = "cli", derive(clap::Args))]
#[non_exhaustive]
pub struct Selection {
    /// The model and the prompt.
    #[serde(flatten)]
    #[cfg_attr(feature = "cli", command(flatten))]
    pub target: TargetOptions,
    /// The input values.
    #[serde(flatten)]
    #[cfg_attr(feature = "cli", command(flatten))]
    pub inputs: InputOptions,
}

/// Selects a model and a prompt.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[cfg_attr(feature = "cli", derive(clap::Args), command(next_help_heading = "Model"))]
#[serde(default)]
#[non_exhaustive]
pub struct TargetOptions {
    /// The model id, with an optional provider prefix: `claude-sonnet-4`, `openrouter/openai/gpt-5`
    #[cfg_attr(feature = "cli", arg(short, long, value_name = "ID"))]
    pub model: Option<String>,
    /// The provider (default: the first segment of the id, else the model's vendor)
    #[cfg_attr(feature = "cli", arg(long, value_name = "ID"))]
    pub provider: Option<String>,
    /// Route as this model, when --model is a deployment name or an alias
    #[serde(rename = "as")]
    #[cfg_attr(feature = "cli", arg(long = "as", value_name = "ID"))]
    pub route_as: Option<String>,
    /// Use this variant instead of routing
    #[cfg_attr(feature = "cli", arg(long, value_name = "ID"))]
    pub variant: Option<String>,
    /// The prompt in prompts/ (default: main)
    #[cfg_attr(feature = "cli", arg(long, value_name = "NAME"))]
    pub prompt: Option<String>,
}

/// Sets input values. The fields are in ascending order of precedence.
#[derive(Debug, Clone, Default, PartialEq, Deserialize, JsonSchema)]
#[cfg_attr(feature = "cli", derive(clap::Args), command(next_help_heading = "Inputs (each overrides those above it)"))]
#[serde(default)]
#[non_exhaustive]
pub struct InputOptions {
    /// Apply a preset of the pack
    #[cfg_attr(feature = "cli", arg(long, value_name = "NAME"))]
    pub preset: Vec<String>,
    /// Scan a project
    #[cfg(feature = "fs")]
    #[serde(flatten)]
    #[cfg_attr(feature = "cli", command(flatten))]
    pub workspace: super::WorkspaceOptions,
    /// Read inputs from a JSON, YAML or TOML file; `-` is standard input
    #[cfg_attr(feature = "cli", arg(long, value_name = "FILE"))]
    pub context: Vec<String>,
    /// Values by input name
    #[serde(rename = "inputs")]
    #[cfg_attr(feature = "cli", arg(skip))]
    pub values: Map<String, Json>,
    /// Set an input; without a value, set a boolean input to true
    #[cfg_attr(feature = "cli", arg(long, value_name = "NAME[=VALUE]"))]
    pub set: Vec<String>,
    /// Set an input to the text of a file
    #[cfg_attr(feature = "cli", arg(long, value_name = "NAME=FILE"))]
    pub set_file: Vec<String>,
    /// Add an MCP server from its `tools/list` result
    #[cfg_attr(feature = "cli", arg(long, value_name = "FILE"))]
    pub mcp: Vec<String>,
    /// Short for --set mode=MODE
    #[cfg_attr(feature = "cli", arg(long))]
    pub mode: Option<String>,
    /// Short for --set native_tools
    #[cfg_attr(feature = "cli", arg(long, num_args = 0, default_missing_value = "true"))]
    pub native_tools: Option<bool>,
}

impl TargetOptions {
    /// Returns the name of the selected prompt.
    pub fn get_prompt_name(&self) -> &str {
        self.prompt.as_deref().unwrap_or(Pack::MAIN_PROMPT)
    }

    /// Returns the target for `model` with the other options applied.
    pub fn make_target(&self, model: &str) -> Target {
        let Self { provider, route_as, variant, .. } = self.clone();
        Target { model: model.to_owned(), provider, route_as, variant }
    }

    /// Returns the target. If only `variant` is set, the model is the first example of that variant.
    pub fn resolve_target(&self, pack: &Pack) -> Result<Target> {
        self.resolve_target_for(Caller::Library, pack)
    }

    pub(super) fn resolve_target_for(&self, caller: Caller, pack: &Pack) -> Result<Target> {
        if let Some(model) = &self.model {
            return Ok(self.make_target(model));
        }
        let Some(variant) = &self.variant else {
            let message = match caller {
                Caller::Command => "name a model with `--model ID`",
                Caller::Library => "pass `model` or `variant`",
            };
            return Err(Error::new(Code::Usage, message));
        };
        let example = pack.list_examples()?.into_iter().find(|example| example.variant.eq_ignore_ascii_case(variant));
        let example = example.map_or_else(|| Target::new(variant), |example| example.target);
        Ok(Target { provider: self.provider.clone().or(example.provider), ..self.make_target(&example.model) })
    }
}

impl InputOptions {
    /// Returns whether no option is set.
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    pub(super) fn apply_to(self, inputs: &mut Inputs, notes: &mut Vec<String>) -> Result<()> {
        for name in &self.preset {
            inputs.apply_preset(name)?;
        }
        #[cfg(feature = "fs")]
        self.workspace.apply_to(inputs, notes)?;
        for path in &self.context {
            inputs.apply_context(get_display_name(path), read_named_file(path)?)?;
        }
        for (name, value) in self.values {
            inputs.set(&name, value)?;
        }
        for assignment in &self.set {
            inputs.apply_assignment(assignment)?;
        }
        for assignment in &self.set_file {
            let Some((name, path)) = assignment.split_once('=') else {
                let option = inputs.caller.format_option("set_file");
                return Err(Error::new(Code::Usage, format!("{option} takes NAME=FILE, not `{assignment}`")));
            };
            inputs.set_text(name, &read_named_file(path)?)?;
        }
        for path in &self.mcp {
            inputs.add_mcp_server(path, &read_named_file(path)?)?;
        }
        if !self.mcp.is_empty() {
            notes.extend(inputs.get_servers().list_page_notes());
        }
        if let Some(mode) = &self.mode {
            inputs.set_text("mode", mode)?;
        }
        if let Some(native_tools) = self.native_tools {
            inputs.set("native_tools", native_tools)?;
        }
        Ok(())
    }
}
