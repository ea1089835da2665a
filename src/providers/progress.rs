//! The events that report the progress of a streamed reply.

use std::mem::take;

use serde::Serialize;

use crate::tool_calls::{Fragment, MarkupFilter, ToolResolver};
use crate::{PartContent, Reply};

/// Progress of a streamed reply.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
#[non_exhaustive]
pub enum StreamEvent {
    /// A fragment of the reply's text.
    Text {
        /// The fragment.
        text: String,
    },
    /// A fragment of the reasoning.
    Reasoning {
        /// The fragment.
        text: String,
    },
    /// The model started a call, which may still turn out to be invalid.
    ToolCallStart {
        /// The tool's name.
        name: String,
    },
    /// The last event, and the only one with calls to run.
    Done {
        /// The whole reply.
        result: Box<Reply>,
    },
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Delta {
    Text,
    Reasoning,
    CallStart,
    /// The separator before the next text or reasoning, if any follows.
    TextBreak,
    ReasoningBreak,
}

/// Converts deltas to events, and records what the events have reported.
pub(super) struct Progress {
    filter: MarkupFilter,
    pub events: Vec<StreamEvent>,
    text: String,
    reasoning: String,
    call_count: usize,
    has_text_break: bool,
    has_reasoning_break: bool,
}

impl Progress {
    pub fn new(may_start_in_reasoning: bool) -> Self {
        Self {
            filter: MarkupFilter::new(may_start_in_reasoning),
            events: Vec::new(),
            text: String::new(),
            reasoning: String::new(),
            call_count: 0,
            has_text_break: false,
            has_reasoning_break: false,
        }
    }

    pub fn push_delta(&mut self, kind: Delta, text: &str, resolver: &ToolResolver) {
        match kind {
            Delta::TextBreak => self.has_text_break = true,
            Delta::ReasoningBreak => self.has_reasoning_break = true,
            Delta::Reasoning => {
                self.filter.record_separate_reasoning();
                self.push_fragment(Fragment::Reasoning(text.to_owned()), resolver);
            }
            Delta::CallStart => {
                self.has_text_break = true;
                self.push_fragment(Fragment::CallStart(text.to_owned()), resolver);
            }
            Delta::Text => {
                let separator = if take(&mut self.has_text_break) { "\n\n" } else { "" };
                for fragment in self.filter.push_text(&[separator, text].concat(), resolver) {
                    self.push_fragment(fragment, resolver);
                }
            }
        }
    }

    fn push_fragment(&mut self, fragment: Fragment, resolver: &ToolResolver) {
        match fragment {
            Fragment::Text(text) => {
                self.text.push_str(&text);
                self.events.push(StreamEvent::Text { text });
            }
            Fragment::Reasoning(text) => {
                let separator = if take(&mut self.has_reasoning_break) { "\n\n" } else { "" };
                let text =
                    if self.reasoning.is_empty() { text.trim_start().to_owned() } else { separator.to_owned() + &text };
                self.reasoning.push_str(&text);
                if !text.is_empty() {
                    self.events.push(StreamEvent::Reasoning { text });
                }
            }
            Fragment::CallStart(name) => {
                self.call_count += 1;
                self.events.push(StreamEvent::ToolCallStart { name: resolver.get_original_name(&name).to_owned() });
            }
        }
    }

    /// Returns the pending events, those for what was withheld, and `Done`.
    pub fn finish_events(mut self, reply: Reply) -> Vec<StreamEvent> {
        if let Some(unsent) = reply.reasoning.strip_prefix(&self.reasoning)
            && !unsent.is_empty()
        {
            self.events.push(StreamEvent::Reasoning { text: unsent.to_owned() });
        }
        // Text that turned out to be reasoning cannot be retracted, and the actual text follows it.
        let unsent = reply.text.strip_prefix(&self.text).unwrap_or(&reply.text);
        if !unsent.is_empty() {
            self.events.push(StreamEvent::Text { text: unsent.to_owned() });
        }
        let names = reply.message.content.iter().filter_map(|part| match &part.content {
            PartContent::ToolCall { name, .. } => Some(name.clone()),
            _ => None,
        });
        self.events.extend(names.skip(self.call_count).map(|name| StreamEvent::ToolCallStart { name }));
        self.events.push(StreamEvent::Done { result: reply.into() });
        self.events
    }
}
