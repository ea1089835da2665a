//! Reduces the generation options to those that the model accepts, with a note for each that it rejects.

use super::reasoning::{Thinking, choose_thinking};
use crate::model::{Sampling, Settings};
use crate::render::make_legal_name;
use crate::{Api, Code, Error, GenerationOptions, Prompt, Result, ToolChoice};

/// The output limit of a request that must have one. It is low enough for a call without streaming.
const DEFAULT_MAX_TOKENS: u32 = 16_384;
const UNKNOWN_MODEL_MAX_TOKENS: u32 = 8192;
/// The lowest `max_output_tokens` that Responses accepts.
const MIN_RESPONSES_TOKENS: u32 = 16;

pub(super) struct AcceptedOptions {
    pub max_tokens: Option<u32>,
    pub thinking: Option<Thinking>,
    pub temperature: Option<f64>,
    pub top_p: Option<f64>,
    pub stop: Option<Vec<String>>,
    /// With the tool's name in the request.
    pub tool_choice: Option<ToolChoice>,
    pub parallel_tool_calls: Option<bool>,
}

pub(super) struct OptionFilter<'a> {
    pub prompt: &'a Prompt,
    pub api: Api,
    pub settings: &'a Settings,
    pub notes: &'a mut Vec<String>,
}

impl OptionFilter<'_> {
    /// `is_parallel_explicit` is false if only the pack set `parallel_tool_calls`, whose prompt then states it.
    pub fn filter_options(
        &mut self,
        options: &GenerationOptions,
        is_parallel_explicit: bool,
    ) -> Result<AcceptedOptions> {
        options.validate().map_err(|message| Error::new(Code::Usage, message))?;
        let Self { prompt, api, settings, .. } = *self;
        let limit = options.max_tokens.and_then(|requested| self.clamp_max_tokens(requested.get()));
        let default_limit = settings.max_output.map_or(UNKNOWN_MODEL_MAX_TOKENS, |max| max.min(DEFAULT_MAX_TOKENS));
        let thinking =
            choose_thinking(prompt, options.reasoning, api, settings, limit.unwrap_or(default_limit), self.notes)?;
        let has_shared_budget = matches!(thinking, Some(Thinking::Budget(_))) && api != Api::GeminiChat;
        let requires_limit =
            api == Api::AnthropicChat || has_shared_budget || settings.requires_max_tokens == Some(true);

        let sampling_error = match (settings.sampling.unwrap_or_default(), thinking) {
            (Sampling::Never, _) => Some("does not accept it"),
            (Sampling::Always, _) | (_, Some(Thinking::Off)) | (Sampling::UnlessReasoningSet, None) => None,
            _ => Some("accepts it only with reasoning off"),
        };
        let temperature_error = match (options.temperature, settings.max_temperature) {
            (Some(value), Some(max)) if value > max => Some(format!("accepts at most {max}")),
            _ => None,
        };
        let temperature =
            self.keep_option("temperature", options.temperature, sampling_error.or(temperature_error.as_deref()));
        let is_second_sampler = temperature.is_some() && settings.single_sampler == Some(true);
        let top_p = self.keep_option(
            "top_p",
            options.top_p,
            sampling_error.or(is_second_sampler.then_some("does not accept it with `temperature`")),
        );

        let stop = options.stop.clone().filter(|sequences| !sequences.is_empty());
        let stop_error = match (&stop, settings.max_stop_sequences) {
            (Some(_), Some(0)) => Some("does not accept it".to_owned()),
            (Some(sequences), Some(max)) if sequences.len() > max => Some(format!("accepts at most {max} sequences")),
            _ => None,
        };
        let stop = self.keep_option("stop", stop, stop_error.as_deref());

        let tool_choice = self.filter_tool_choice(options.tool_choice.clone(), thinking)?;
        let parallel_error =
            self.get_tool_error().or((settings.parallel_tool_calls == Some(false)).then_some("does not accept it"));
        let parallel =
            options.parallel_tool_calls.filter(|is_on| parallel_error.is_none() || is_parallel_explicit && !is_on);
        let parallel_tool_calls = self.keep_option("parallel_tool_calls", parallel, parallel_error);
        let max_tokens = limit.or(requires_limit.then_some(default_limit));
        Ok(AcceptedOptions { max_tokens, thinking, temperature, top_p, stop, tool_choice, parallel_tool_calls })
    }

    /// Returns `value`, unless `error` says why the model rejects it.
    fn keep_option<T>(&mut self, name: &str, value: Option<T>, error: Option<&str>) -> Option<T> {
        if value.is_some()
            && let Some(error) = error
        {
            self.add_omission_note(name, error);
            return None;
        }
        value
    }

    fn add_omission_note(&mut self, name: &str, error: &str) {
        self.notes.push(format!("`{name}` is omitted: in {}, `{}` {error}", self.api, self.prompt.model.id));
    }

    fn clamp_max_tokens(&mut self, requested: u32) -> Option<u32> {
        if self.settings.stream_only == Some(true) {
            self.add_omission_note("max_tokens", "does not accept it");
            return None;
        }
        let min = if self.api == Api::OpenaiResponses { MIN_RESPONSES_TOKENS } else { 1 };
        let limit = requested.min(self.settings.max_output.unwrap_or(requested)).max(min);
        if limit != requested {
            self.notes
                .push(format!("the model does not accept a limit of {requested} tokens, so the request has {limit}"));
        }
        Some(limit)
    }

    fn get_tool_error(&self) -> Option<&'static str> {
        (!self.prompt.native.is_native() || self.prompt.tools.is_empty()).then_some("is given no native tools")
    }

    fn filter_tool_choice(
        &mut self,
        mut choice: Option<ToolChoice>,
        thinking: Option<Thinking>,
    ) -> Result<Option<ToolChoice>> {
        if let Some(ToolChoice::Tool(name)) = &mut choice {
            let names = || self.prompt.tools.iter().map(|tool| tool.name());
            if names().all(|known| known != name) {
                return Err(Error::from_unknown_name(Code::InvalidRequest, "tool", name, names())
                    .with_prefix("`tool_choice`: "));
            }
            *name = make_legal_name(name);
        }
        let is_reasoning = match thinking {
            Some(Thinking::Budget(_)) => self.api != Api::GeminiChat,
            other => self.api == Api::R1Chat && other != Some(Thinking::Off),
        };
        let error = self.get_tool_error().or(match choice {
            Some(ToolChoice::None) if self.api == Api::BedrockConverse => Some("does not accept `none`"),
            None | Some(ToolChoice::Auto | ToolChoice::None) => None,
            _ if self.settings.forced_tool_choice == Some(false) => Some("cannot be forced to call a tool"),
            _ => is_reasoning.then_some("can be forced to call a tool only with reasoning off"),
        });
        Ok(self.keep_option("tool_choice", choice, error))
    }
}
