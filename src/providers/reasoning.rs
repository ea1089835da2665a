//! Maps the requested reasoning level to a setting that the model accepts.

use crate::diagnostic::Caller;
use crate::model::{Control, Settings};
use crate::{Api, Code, Error, Prompt, Reasoning, Result};

/// The token budgets of `minimal`, `low`, `medium` and `high`, unless a rule sets others.
const DEFAULT_BUDGETS: [u32; 4] = [1024, 2048, 6144, 12_288];
/// The minimum budget in the formats where it is part of the output limit.
const MIN_SHARED_BUDGET: u32 = 1024;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Thinking {
    Off,
    Level(Reasoning),
    Budget(u32),
}

/// Returns the request's reasoning setting, if it has one. `limit` is the maximum number of tokens in the reply.
pub(super) fn choose_thinking(
    prompt: &Prompt,
    requested: Option<Reasoning>,
    api: Api,
    settings: &Settings,
    limit: u32,
    notes: &mut Vec<String>,
) -> Result<Option<Thinking>> {
    let model = &prompt.model.id;
    if settings.tools_stop_reasoning == Some(true) && prompt.native.is_native() && !prompt.tools.is_empty() {
        return disable_for_tools(prompt, requested, api, settings, notes).map(Some);
    }
    let Some(requested) = requested else { return Ok(None) };
    let control = settings.reasoning.unwrap_or_default();
    let has_object = matches!(api, Api::OpenaiChat | Api::BedrockConverse) && settings.reasoning_object == Some(true);
    let levels = match (&settings.levels, api, control) {
        (Some(levels), ..) if levels.is_empty() => {
            if requested != Reasoning::Off {
                notes.push(format!("`{model}` does not reason, so no level is sent"));
            }
            return Ok(None);
        }
        (None, ..) if has_object && requested != Reasoning::Off => {
            &[Reasoning::Low, Reasoning::Medium, Reasoning::High]
        }
        (_, Api::AnthropicChat | Api::BedrockConverse, Control::Effort | Control::Switch) if !has_object => &[][..],
        (_, Api::GeminiChat, Control::Adaptive) => &[][..],
        (levels, ..) => levels.as_deref().unwrap_or_default(),
    };
    // The higher level breaks a tie, and `off` never replaces another level.
    let compute_distance = |level: &&Reasoning| {
        let is_unrequested_off = **level == Reasoning::Off && requested != Reasoning::Off;
        (is_unrequested_off, (**level as u8).abs_diff(requested as u8), requested > **level)
    };
    let Some(&level) = levels.iter().min_by_key(compute_distance) else {
        if requested != Reasoning::Off || prompt.find_reasoning_trigger().is_none() {
            notes.push(format!("models.toml has no reasoning setting for `{model}` in {api}, so no level is sent"));
        }
        return Ok(None);
    };
    if level != requested {
        notes
            .push(format!("`{model}` has no reasoning level `{requested}`, so the request has the nearest, `{level}`"));
    }
    let accepts_budget = has_object || matches!(api, Api::AnthropicChat | Api::BedrockConverse | Api::GeminiChat);
    Ok(Some(match level {
        Reasoning::Off => Thinking::Off,
        _ if control != Control::Budget || !accepts_budget => Thinking::Level(level),
        _ => {
            let budget = settings.budgets.unwrap_or(DEFAULT_BUDGETS)[level.min(Reasoning::High) as usize - 1];
            if api == Api::GeminiChat { Thinking::Budget(budget) } else { clamp_budget(budget, limit, notes) }
        }
    }))
}

/// Reduces `budget` so that a quarter of `limit` remains for the reply's text.
fn clamp_budget(budget: u32, limit: u32, notes: &mut Vec<String>) -> Thinking {
    let clamped = budget.min(limit / 4 * 3).max(MIN_SHARED_BUDGET);
    if clamped >= limit {
        notes.push(format!(
            "the limit of {limit} tokens is not above the minimum budget of {clamped}, so reasoning is off"
        ));
        return Thinking::Off;
    }
    if clamped < budget {
        notes.push(format!("the reasoning budget is reduced to {clamped} to fit the limit of {limit} tokens"));
    }
    Thinking::Budget(clamped)
}

fn disable_for_tools(
    prompt: &Prompt,
    requested: Option<Reasoning>,
    api: Api,
    settings: &Settings,
    notes: &mut Vec<String>,
) -> Result<Thinking> {
    let rule = format!("in {api}, `{}` accepts tools only with reasoning off", prompt.model.id);
    let help = match prompt.inputs.caller {
        Caller::Command => "use `--api openai-responses`",
        Caller::Library => "set `api` to `openai-responses`",
    };
    if settings.levels.as_ref().is_some_and(|levels| !levels.contains(&Reasoning::Off)) {
        return Err(Error::new(Code::InvalidRequest, format!("{rule}, and it cannot be turned off")).with_help(help));
    }
    if requested != Some(Reasoning::Off) {
        notes.push(format!("{rule}, so the request turns it off; to have both, {help}"));
    }
    Ok(Thinking::Off)
}

impl Thinking {
    /// Returns OpenAI's name for the level.
    pub fn format_effort(self) -> String {
        if let Self::Level(level) = self { level.to_string() } else { "none".to_owned() }
    }
}
