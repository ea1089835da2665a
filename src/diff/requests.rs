//! Request options that reveal a difference between two prompts whose default requests are equal.

use std::num::NonZeroUsize;

use super::sides::Sides;
use crate::pack::Components;
use crate::render::REASONING_TRIGGER;
use crate::{Conversation, Prompt, Reasoning, RequestOptions, Result, count_tokens};

/// The user message of the requests that are compared.
const MESSAGE: &str = "Hello";
/// A history with a successful and a failed tool call. It has no character that is special in single quotes.
const CONVERSATION: &str = concat!(
    r#"[{"role":"user","content":"Hello"},{"role":"assistant","content":["#,
    r#"{"type":"tool_call","id":"c1","name":"example","arguments":{}},"#,
    r#"{"type":"tool_call","id":"c2","name":"example","arguments":{}}]},{"role":"tool","content":["#,
    r#"{"type":"tool_result","id":"c1","content":"Done"},"#,
    r#"{"type":"tool_result","id":"c2","content":"Failed","is_error":true}]}]"#,
);
const CONVERSATION_FLAGS: [&str; 2] = ["--conversation", "-"];
/// The prompt is compared after each of this many dropped sections, and after the last one.
const MAX_DROP_STEPS: usize = 16;
const MAX_TOKEN_LIMIT: usize = 1 << 24;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum RequestVariation {
    Default,
    ReasoningOff,
    /// `--max-input-tokens`.
    TokenLimit(usize),
    /// A history whose results the component `tool_result` formats.
    ToolResults,
}

impl RequestVariation {
    pub fn format_request(self, prompt: &Prompt) -> Result<String> {
        let conversation: Conversation;
        let mut options = RequestOptions::default();
        match self {
            Self::Default => {}
            Self::ReasoningOff => options.generation.reasoning = Some(Reasoning::Off),
            Self::TokenLimit(limit) => options.max_input_tokens = NonZeroUsize::new(limit),
            Self::ToolResults => {
                conversation = serde_json::from_str(CONVERSATION).expect("CONVERSATION is a valid conversation");
                options.conversation = Some(&conversation);
            }
        }
        format_request(prompt, options)
    }

    pub fn list_flags(self) -> Vec<String> {
        let mut flags = Vec::from(["--format", "request", "--message", MESSAGE].map(String::from));
        match self {
            Self::Default => {}
            Self::ReasoningOff => flags.extend(["--reasoning", "off"].map(String::from)),
            Self::TokenLimit(limit) => flags.extend(["--max-input-tokens".to_owned(), limit.to_string()]),
            Self::ToolResults => flags.extend(CONVERSATION_FLAGS.map(String::from)),
        }
        flags
    }
}

/// Returns the standard input that `promptc build` needs with `flags`.
pub(super) fn get_witness_stdin(flags: &[String]) -> Option<String> {
    flags.ends_with(&CONVERSATION_FLAGS.map(String::from)).then(|| CONVERSATION.to_owned())
}

/// Formats the request body of `prompt`.
pub(super) fn format_request(prompt: &Prompt, mut options: RequestOptions) -> Result<String> {
    options.message = Some(MESSAGE.to_owned());
    Ok(format!("{:#}", prompt.request(options)?.body))
}

/// Lists the variations besides the default under which the requests of `prompts` may differ.
pub(super) fn list_variations(prompts: Sides<&Prompt>) -> Vec<RequestVariation> {
    let mut variations = Vec::new();
    if prompts.iter().any(|prompt| find_reasoning_trigger(prompt).is_some()) {
        variations.push(RequestVariation::ReasoningOff);
    }
    if prompts.iter().any(|prompt| prompt.inputs.pack.0.components.find_index(Components::TOOL_RESULT).is_some()) {
        variations.push(RequestVariation::ToolResults);
    }
    variations.extend(list_token_limits(prompts).into_iter().map(RequestVariation::TokenLimit));
    variations
}

fn find_reasoning_trigger(prompt: &Prompt) -> Option<usize> {
    prompt.sections.iter().position(|section| &*section.id == REASONING_TRIGGER)
}

/// The system prompt after some sections are dropped.
#[derive(PartialEq)]
struct TrimmedSystem {
    text: String,
    stable_length: usize,
}

/// Returns the limits at which a side drops a section, largest first; none if both sides are trimmed alike.
fn list_token_limits(prompts: Sides<&Prompt>) -> Vec<usize> {
    let systems = prompts.map(list_trimmed_systems);
    if systems.is_equal() {
        return Vec::new();
    }
    let (Some(smallest_limit), Some(shortest)) = (find_smallest_limit(prompts.new), systems.new.last()) else {
        return Vec::new();
    };
    let fixed_tokens = smallest_limit.saturating_sub(count_tokens(&shortest.text));
    let mut limits = Vec::from_iter(systems.iter().flatten().map(|system| fixed_tokens + count_tokens(&system.text)));
    // One token less makes a side drop its next section.
    limits.extend(limits.clone().into_iter().filter(|&limit| limit > 1).map(|limit| limit - 1));
    limits.sort_unstable_by_key(|&limit| std::cmp::Reverse(limit));
    limits.dedup();
    limits
}

/// Lists the system prompts that a falling token limit produces, starting with the untrimmed one.
fn list_trimmed_systems(prompt: &Prompt) -> Vec<TrimmedSystem> {
    let mut order =
        Vec::from_iter((0..prompt.sections.len()).rev().filter(|&index| prompt.sections[index].priority.is_some()));
    order.sort_by_key(|&index| prompt.sections[index].priority);
    let trigger = if prompt.options.reasoning == Some(Reasoning::Off) { find_reasoning_trigger(prompt) } else { None };
    let mut systems = Vec::new();
    for count in (0..order.len().min(MAX_DROP_STEPS)).chain([order.len()]) {
        let dropped = Vec::from_iter(order[..count].iter().copied().chain(trigger));
        if dropped.is_empty() {
            systems.push(TrimmedSystem { text: prompt.system.clone(), stable_length: prompt.stable_len });
        } else if let Ok(trimmed) = prompt.drop_sections(&dropped) {
            systems.push(TrimmedSystem { text: trimmed.system, stable_length: trimmed.stable_len });
        }
    }
    systems
}

/// Returns the smallest `--max-input-tokens` that the request of `prompt` fits, by bisection.
fn find_smallest_limit(prompt: &Prompt) -> Option<usize> {
    let is_sufficient = |limit| RequestVariation::TokenLimit(limit).format_request(prompt).is_ok();
    let mut insufficient: usize = 0;
    let mut sufficient = MAX_TOKEN_LIMIT;
    while sufficient - insufficient > 1 {
        let middle = insufficient.midpoint(sufficient);
        if is_sufficient(middle) {
            sufficient = middle;
        } else {
            insufficient = middle;
        }
    }
    (sufficient < MAX_TOKEN_LIMIT).then_some(sufficient)
}
