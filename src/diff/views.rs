//! Compares two real builds, through the narrowest view of their output that differs.

use std::collections::BTreeSet;
use std::fmt::Write;

use serde_json::json;

use super::ChangeKind;
use super::builds::{Outcome, get_prompts};
use super::requests::{RequestVariation, list_variations};
use super::sides::Sides;
use crate::analysis::Subject;
use crate::render::format_tool_summary;
use crate::{Code, Prompt, Result};

/// A part of a build's output, as text.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum View<'a> {
    Subject(&'a Subject),
    /// The order of the sections and the tools.
    Outline,
    Text,
    Tools,
    /// The route and the placeholders.
    Metadata,
    /// The ids of the sections that read a volatile input.
    VolatileSections,
    Request(RequestVariation),
    /// The request options and the output schema as declared, which the request of a model may omit.
    Options,
}

/// The old and the new text of a view.
pub(super) struct Difference<'a> {
    pub view: View<'a>,
    pub texts: Sides<String>,
}

/// Returns the first view in which the outcomes differ, starting with that of `subject`.
pub(super) fn find_difference<'a>(outcomes: &Sides<Outcome>, subject: Option<&'a Subject>) -> Option<Difference<'a>> {
    if let Some(subject) = subject
        && let Some(difference) = View::Subject(subject).compare_outcomes(outcomes)
        // Text that only moves between sections has the same output.
        && (!matches!(subject, Subject::Section(_)) || View::Text.compare_outcomes(outcomes).is_some())
    {
        return Some(difference);
    }
    if let Some(difference) = View::Outline.compare_outcomes(outcomes)
        && is_reordered(&difference.texts)
    {
        return Some(difference);
    }
    compare_views(outcomes, &[View::Text, View::Tools, View::Metadata, View::VolatileSections, View::REQUEST])
}

/// Like [`find_difference`], but ignores the ids and the boundaries of sections, as equivalence does.
pub(super) fn find_output_difference(outcomes: &Sides<Outcome>) -> Option<Difference<'static>> {
    compare_views(outcomes, &[View::Text, View::Tools, View::Metadata, View::REQUEST])
}

/// Compares `views`, then the requests under other options, and then the declared options.
fn compare_views<'a>(outcomes: &Sides<Outcome>, views: &[View<'a>]) -> Option<Difference<'a>> {
    if let Some(difference) = views.iter().find_map(|view| view.compare_outcomes(outcomes)) {
        return Some(difference);
    }
    let variations = list_variations(get_prompts(outcomes).transpose()?);
    variations.into_iter().map(View::Request).chain([View::Options]).find_map(|view| view.compare_outcomes(outcomes))
}

fn is_reordered(texts: &Sides<String>) -> bool {
    texts.old.len() == texts.new.len() && texts.as_ref().map(|text| BTreeSet::from_iter(text.lines())).is_equal()
}

impl<'a> View<'a> {
    pub const REQUEST: Self = Self::Request(RequestVariation::Default);

    /// Returns `None` if the texts of this view are equal, or if neither side has one: two errors do not differ.
    pub fn compare_outcomes(self, outcomes: &Sides<Outcome>) -> Option<Difference<'a>> {
        let results = outcomes.as_ref().map(|outcome| self.format_outcome(outcome));
        if !results.iter().any(|result| matches!(result, Some(Ok(_)))) {
            return None;
        }
        let texts = results.map(|result| match result {
            Some(Ok(text)) => text,
            Some(Err(error)) if error.code != Code::UnknownPrompt => format!("error: {}", error.message),
            _ => String::new(),
        });
        (!texts.is_equal()).then_some(Difference { view: self, texts })
    }

    fn format_outcome(self, outcome: &Outcome) -> Option<Result<String>> {
        Some(match outcome.as_ref()? {
            Ok(prompt) => self.format_prompt(prompt),
            Err(error) => Err(error.clone()),
        })
    }

    fn format_prompt(self, prompt: &Prompt) -> Result<String> {
        Ok(match self {
            Self::Subject(subject) => format_subject(prompt, subject),
            Self::Outline => {
                let sections = prompt.sections.iter().map(|section| format!("section {}", section.id));
                join_lines(sections.chain(prompt.tools.iter().map(|tool| format!("tool {}", tool.name()))))
            }
            Self::Text => format_text(prompt),
            Self::Tools => format_tools(prompt),
            Self::Metadata => format_metadata(prompt),
            Self::VolatileSections => {
                let sections = prompt.sections.iter().filter(|section| section.volatile);
                let lines = sections.map(|section| format!("volatile: section {}", section.id));
                join_lines([format_metadata(prompt)].into_iter().chain(lines))
            }
            Self::Request(RequestVariation::Default) => RequestVariation::Default.format_request(prompt)?,
            // These change the text inside a JSON string, so its lines are compared separately.
            Self::Request(variation) => variation.format_request(prompt)?.replace("\\n", "\\n\n"),
            Self::Options => format!("{:#}", json!({"request": prompt.options, "output": prompt.output})),
        })
    }

    /// Returns the flags that make `promptc build` print this view.
    pub fn list_flags(self) -> Vec<String> {
        match self {
            Self::Subject(Subject::Tool(_))
            | Self::Outline
            | Self::Tools
            | Self::Metadata
            | Self::VolatileSections
            | Self::Options => vec!["--format".to_owned(), "json".to_owned()],
            Self::Request(variation) => variation.list_flags(),
            Self::Subject(_) | Self::Text => Vec::new(),
        }
    }

    pub fn get_kind(self, subject: Option<&Subject>) -> ChangeKind {
        match (self, subject) {
            (Self::Metadata | Self::VolatileSections | Self::Request(_) | Self::Options, _) => ChangeKind::Request,
            (Self::Tools, _) | (_, Some(Subject::Tool(_) | Subject::McpTools)) => ChangeKind::Tool,
            (Self::Outline, _) | (_, Some(Subject::Separator)) => ChangeKind::Layout,
            (_, Some(Subject::Messages)) => ChangeKind::Message,
            _ => ChangeKind::Text,
        }
    }
}

pub(super) fn format_text(prompt: &Prompt) -> String {
    prompt.to_string().trim_end_matches('\n').to_owned()
}

pub(super) fn format_tools(prompt: &Prompt) -> String {
    serde_json::to_string_pretty(&prompt.tools).expect("a tool serializes to JSON")
}

fn format_subject(prompt: &Prompt, subject: &Subject) -> String {
    match subject {
        Subject::Section(id) => {
            let sections = prompt.sections.iter().filter(|section| section.id == *id);
            join_lines(sections.map(|section| prompt.system[section.range.clone()].to_owned()))
        }
        Subject::Messages => join_lines(
            prompt.messages.iter().map(|message| format!("{}\n{}", message.role.get_heading(), message.content)),
        ),
        Subject::Tool(name) => {
            let tools = prompt.tools.iter().filter(|tool| tool.name() == &**name);
            join_lines(tools.map(|tool| format_tool_summary(tool).text.trim_end().to_owned()))
        }
        _ => String::new(),
    }
}

fn format_metadata(prompt: &Prompt) -> String {
    let model = &prompt.model;
    let mut text = format!(
        "variant: {}\nprovider: {}\nfamily: {}\napi: {}\nnative tools: {}",
        prompt.variant,
        model.provider.id,
        model.family,
        model.api,
        prompt.native.is_native()
    );
    for (name, value) in &prompt.placeholders {
        let _ = write!(text, "\nplaceholder {name}: {value}");
    }
    text
}

fn join_lines(lines: impl Iterator<Item = String>) -> String {
    Vec::from_iter(lines).join("\n")
}
