//! The request settings of one model at one provider: the `requests` rules of `models.toml`.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Api, Model, Reasoning, Version};
use crate::syntax::Text;

/// A rule: the requests that it matches, and their settings.
#[derive(Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Settings {
    /// Only models of this line.
    #[serde(skip_serializing)]
    pub(super) line: Option<Text>,
    /// Only this version and later ones. A model with no version counts as the newest.
    #[serde(skip_serializing)]
    #[schemars(with = "Option<String>")]
    since: Option<Version>,
    /// Only models whose normalized name contains one of these.
    #[serde(skip_serializing)]
    name: Option<Vec<String>>,
    /// Only ids that start with this.
    #[serde(skip_serializing)]
    prefix: Option<String>,
    /// Only at one of these providers.
    #[serde(skip_serializing)]
    pub(super) provider: Option<Vec<Text>>,
    /// Only in one of these formats.
    #[serde(skip_serializing)]
    api: Option<Vec<Api>>,

    /// The model can call native tools, if its provider supports them; true by default.
    pub function_calling: Option<bool>,
    /// The reasoning levels that the model accepts; empty if it does not reason.
    pub levels: Option<Vec<Reasoning>>,
    /// How a level is sent; `effort` by default.
    pub reasoning: Option<Control>,
    /// The token budgets of `minimal`, `low`, `medium` and `high`.
    pub budgets: Option<[u32; 4]>,
    /// The level is sent in a `reasoning` object, instead of `reasoning_effort`.
    pub reasoning_object: Option<bool>,
    /// Native tools require reasoning to be off.
    pub tools_stop_reasoning: Option<bool>,
    /// Reasoning in the history is valid only after an unchanged prefix.
    pub bound_reasoning: Option<bool>,
    /// The chat template opens the reasoning, so the text can have only its closing tag.
    pub prefilled_reasoning: Option<bool>,
    /// The first call of each assistant message needs a thought signature.
    pub signed_calls: Option<bool>,
    /// The maximum number of tokens in a reply.
    pub max_output: Option<u32>,
    /// Chat Completions takes `max_completion_tokens`, instead of `max_tokens`.
    pub max_completion_tokens: Option<bool>,
    /// The request always has an output limit, because the default is low.
    pub requires_max_tokens: Option<bool>,
    /// When `temperature` and `top_p` are accepted; `always` by default.
    pub sampling: Option<Sampling>,
    /// The maximum `temperature`.
    pub max_temperature: Option<f64>,
    /// `top_p` is rejected together with `temperature`.
    pub single_sampler: Option<bool>,
    /// The maximum number of stop sequences.
    pub max_stop_sequences: Option<usize>,
    /// `tool_choice` can require a call; true by default.
    pub forced_tool_choice: Option<bool>,
    /// The request can forbid parallel calls; true by default.
    pub parallel_tool_calls: Option<bool>,
    /// The system prompt has the role `developer`.
    pub developer_role: Option<bool>,
    /// Responses takes the system prompt as the first message, instead of `instructions`.
    pub system_in_input: Option<bool>,
    /// The history can end with an assistant message; true by default.
    pub prefill: Option<bool>,
    /// The request accepts cache breakpoints.
    pub cache: Option<bool>,
    /// A breakpoint is OpenAI's `prompt_cache_breakpoint`, instead of `cache_control`.
    pub explicit_breakpoints: Option<bool>,
    /// The JSON Schema dialect of tools; `plain` by default.
    pub schemas: Option<Dialect>,
    /// The JSON Schema dialect of structured output. Without it, `output` becomes an instruction.
    pub output_schemas: Option<Dialect>,
    /// Structured output can be combined with native tools; true by default.
    pub output_with_tools: Option<bool>,
    /// A tool's top-level keys may have only letters, digits and `_.-`.
    pub plain_keys: Option<bool>,
    /// The maximum number of tools in a request.
    pub max_tools: Option<usize>,
    /// The maximum number of characters in a tool's description. The rest moves to its schema.
    pub max_description: Option<usize>,
    /// Responses has the built-in tool type `apply_patch`.
    pub apply_patch_type: Option<bool>,
    /// A call id must have exactly this many letters and digits.
    pub call_id_length: Option<usize>,
    /// The model accepts images; true by default.
    pub images: Option<bool>,
    /// The model accepts documents; true by default.
    pub documents: Option<bool>,
    /// A tool result can contain images and documents. Otherwise they follow it in a user message.
    pub result_media: Option<bool>,
    /// A message with tool results can contain nothing else.
    pub isolated_results: Option<bool>,
    /// The request must be streamed and not stored, and has no output limit.
    pub stream_only: Option<bool>,
    /// Anthropic Messages takes `stream` in the body; true by default.
    pub stream_field: Option<bool>,
    /// Chat Completions accepts `stream_options`; true by default.
    pub stream_options: Option<bool>,
    /// Anthropic Messages takes this version in the body, and the model in the URL.
    pub anthropic_version: Option<String>,
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Sampling {
    /// With or without reasoning.
    #[default]
    Always,
    /// Unless the request turns reasoning on.
    UnlessReasoningSet,
    /// Only if the request turns reasoning off.
    ReasoningOff,
    /// Not at all.
    Never,
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Control {
    /// By its name.
    #[default]
    Effort,
    /// As a number of tokens.
    Budget,
    /// By its name, with adaptive thinking.
    Adaptive,
    /// As `thinking.type`, which is on or off.
    Switch,
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Dialect {
    /// Draft 2020-12, with an object at the root.
    #[default]
    Plain,
    /// OpenAI's strict mode for each tool that it can express, else plain.
    Strict,
    /// The keywords that Gemini supports.
    Gemini,
    /// No references, and only `type`, `properties` and `required` at the root.
    Flat,
    /// Closed objects without bounds, for Anthropic's structured output.
    Closed,
}

impl Settings {
    /// Merges the `rules` that match `model` in the format `api`. A later rule takes precedence.
    pub(super) fn from_rules(rules: &[Self], model: &Model, api: Api) -> Self {
        let mut settings = Self::default();
        for rule in rules.iter().rev().filter(|rule| rule.matches_model(model, api)).cloned() {
            fill!(settings, rule: function_calling, levels, reasoning, budgets);
            fill!(settings, rule: reasoning_object, tools_stop_reasoning, bound_reasoning, prefilled_reasoning);
            fill!(settings, rule: signed_calls, max_output, max_completion_tokens, requires_max_tokens);
            fill!(settings, rule: sampling, max_temperature, single_sampler, max_stop_sequences);
            fill!(settings, rule: forced_tool_choice, parallel_tool_calls, developer_role, system_in_input);
            fill!(settings, rule: prefill, cache, explicit_breakpoints, schemas);
            fill!(settings, rule: output_schemas, output_with_tools, plain_keys, max_tools);
            fill!(settings, rule: max_description, apply_patch_type, call_id_length, images);
            fill!(settings, rule: documents, result_media, isolated_results, stream_only);
            fill!(settings, rule: stream_field, stream_options, anthropic_version);
        }
        settings
    }

    /// Whether `rules` allow native tools for `model`. Unlike `from_rules`, it copies nothing.
    pub(super) fn has_function_calling(rules: &[Self], model: &Model) -> bool {
        let rule = rules.iter().rfind(|rule| rule.function_calling.is_some() && rule.matches_model(model, model.api));
        rule.is_none_or(|rule| rule.function_calling == Some(true))
    }

    fn matches_model(&self, model: &Model, api: Api) -> bool {
        let is_host = |id: &str| id.eq_ignore_ascii_case(&model.provider.id);
        self.line.as_deref().is_none_or(|line| line == &*model.line)
            && (self.since <= model.version || model.version.is_none())
            && self.name.as_ref().is_none_or(|parts| parts.iter().any(|part| model.name.contains(part)))
            && self.prefix.as_ref().is_none_or(|prefix| model.wire_id.starts_with(prefix))
            && self.provider.as_ref().is_none_or(|ids| ids.iter().any(|id| is_host(id)))
            && self.api.as_ref().is_none_or(|apis| apis.contains(&api))
    }
}

impl fmt::Display for Settings {
    /// Formats the settings that are set, on one line.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let all = serde_json::to_value(self).map_err(|_| fmt::Error)?;
        let entries = all.as_object().into_iter().flatten().filter(|(_, value)| !value.is_null());
        f.write_str(&Vec::from_iter(entries.map(|(key, value)| format!("{key} = {value}"))).join(", "))
    }
}
