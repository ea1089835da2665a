//! Compares two real builds, through the narrowest view of their output that differs.

use std::cell::RefCell;
use std::fmt::Write;
use std::sync::Arc;

use foldhash::HashMap;

use super::ChangeKind;
use crate::analysis::{SmokeBuilds, Subject, Witness};
use crate::concurrency::{Job, Worker};
use crate::render::format_tool_summary;
use crate::{Pack, Prompt, RequestOptions, Result};

/// The user message of the requests that are compared.
const MESSAGE: &str = "Hello";

/// A built prompt or its error; `None` where there is no pack.
pub(super) type Outcome = Option<Result<Prompt>>;

/// Builds witnesses with two packs, each witness once.
pub(super) struct Builds<'a> {
    pub packs: [Option<&'a Pack>; 2],
    outcomes: RefCell<HashMap<Vec<String>, Arc<[Outcome; 2]>>>,
    /// The builds with the new pack that have been started already, by their flags.
    started: HashMap<Vec<String>, Job<Result<Prompt>>>,
    pub worker: &'a Worker,
}

/// A part of a build's output, as text.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum View<'a> {
    Subject(&'a Subject),
    Outline,
    Text,
    Tools,
    /// The fields of `--format json` besides text and tools.
    Metadata,
    Request,
}

/// The old and the new text of a view.
pub(super) struct Difference<'a> {
    pub view: View<'a>,
    pub texts: [String; 2],
}

impl<'a> Builds<'a> {
    pub fn new(packs: [Option<&'a Pack>; 2], worker: &'a Worker) -> Self {
        Self { packs, outcomes: RefCell::default(), started: HashMap::default(), worker }
    }

    pub fn with_smoke_builds(self, builds: SmokeBuilds<Prompt>) -> Self {
        Self { started: builds.0.into_iter().map(|it| (it.witness.list_flags(), it.result)).collect(), ..self }
    }

    pub fn has_packs(&self, packs: [Option<&Pack>; 2]) -> bool {
        let get_address = |pack: Option<&Pack>| pack.map(|pack| Arc::as_ptr(&pack.0));
        self.packs.map(get_address) == packs.map(get_address)
    }

    pub fn build_both(&self, witness: &Witness) -> Arc<[Outcome; 2]> {
        const MAX_CACHED: usize = 256;
        let mut outcomes = self.outcomes.borrow_mut();
        if outcomes.len() == MAX_CACHED {
            outcomes.clear();
        }
        let build = |flags: &Vec<String>| {
            let build_side = |side: usize| self.packs[side].map(|pack| witness.build_prompt(pack));
            if let Some(new) = self.started.get(flags) {
                return Arc::new([build_side(0), Some(Result::clone(new))]);
            }
            let (old_pack, old_witness) = (self.packs[0].cloned(), witness.clone());
            let old = self.worker.submit_job(move || old_pack.map(|pack| old_witness.build_prompt(&pack)));
            let new = build_side(1);
            Arc::new([Option::clone(&old), new])
        };
        outcomes.entry(witness.list_flags()).or_insert_with_key(build).clone()
    }
}

/// Returns the first view in which the outcomes differ, starting with that of `subject`. Two errors do not differ.
pub(super) fn find_difference<'a>(outcomes: &[Outcome; 2], subject: Option<&'a Subject>) -> Option<Difference<'a>> {
    if outcomes.iter().all(is_failure) {
        return None;
    }
    let views = subject.map(View::Subject).into_iter().chain([
        View::Outline,
        View::Text,
        View::Tools,
        View::Metadata,
        View::Request,
    ]);
    let differences =
        views.map(|view| Difference { view, texts: outcomes.each_ref().map(|outcome| view.format_outcome(outcome)) });
    differences.into_iter().find(|difference| match difference.view {
        View::Outline => is_reordered(&difference.texts),
        _ => difference.texts[0] != difference.texts[1],
    })
}

pub(super) fn is_failure(outcome: &Outcome) -> bool {
    !matches!(outcome, Some(Ok(_)))
}

fn is_reordered([old, new]: &[String; 2]) -> bool {
    let sort_lines = |text| Vec::from_iter(std::collections::BTreeSet::from_iter(str::lines(text)));
    old != new && old.len() == new.len() && sort_lines(old) == sort_lines(new)
}

impl View<'_> {
    pub fn format_outcome(self, outcome: &Outcome) -> String {
        match outcome {
            Some(Ok(prompt)) => self.format_prompt(prompt),
            Some(Err(error)) if error.code != crate::Code::UnknownPrompt => format!("error: {}", error.message),
            _ => String::new(),
        }
    }

    pub fn format_prompt(self, prompt: &Prompt) -> String {
        let join_lines = |lines: &mut dyn Iterator<Item = String>| Vec::from_iter(lines).join("\n");
        match self {
            Self::Subject(Subject::Section(id)) => join_lines(
                &mut prompt
                    .sections
                    .iter()
                    .filter(|section| section.id == *id)
                    .map(|section| prompt.system[section.range.clone()].to_owned()),
            ),
            Self::Subject(Subject::Messages) => {
                join_lines(&mut prompt.messages.iter().map(|it| format!("{}\n{}", it.role.get_heading(), it.content)))
            }
            Self::Subject(Subject::Tool(name)) => join_lines(
                &mut prompt
                    .tools
                    .iter()
                    .filter(|tool| tool.name() == &**name)
                    .map(|tool| format_tool_summary(tool).text.trim_end().to_owned()),
            ),
            Self::Subject(_) => String::new(),
            Self::Outline => {
                let sections = prompt.sections.iter().map(|section| format!("section {}", section.id));
                join_lines(&mut sections.chain(prompt.tools.iter().map(|tool| format!("tool {}", tool.name()))))
            }
            Self::Text => prompt.to_string().trim_end_matches('\n').to_owned(),
            Self::Tools => serde_json::to_string_pretty(&prompt.tools).unwrap_or_default(),
            Self::Metadata => {
                let model = &prompt.model;
                let mut text = format!(
                    "variant: {}\nprovider: {}\nfamily: {}\napi: {}",
                    prompt.variant, model.provider.id, model.family, model.api
                );
                let _ = write!(text, "\nnative tools: {}", prompt.native.is_native());
                prompt.placeholders.iter().for_each(|(name, value)| _ = write!(text, "\nplaceholder {name}: {value}"));
                prompt
                    .sections
                    .iter()
                    .filter(|it| it.volatile)
                    .for_each(|section| _ = write!(text, "\nvolatile: section {}", section.id));
                text
            }
            Self::Request => format_request(prompt, RequestOptions::default()),
        }
    }

    /// Returns the flags that make `promptc build` print this view.
    pub fn list_flags(self) -> Vec<String> {
        let flags: &[&str] = match self {
            Self::Subject(Subject::Tool(_)) | Self::Outline | Self::Tools | Self::Metadata => &["--format", "json"],
            Self::Request => &["--format", "request", "--message", MESSAGE],
            _ => &[],
        };
        flags.iter().map(|flag| flag.to_string()).collect()
    }

    pub fn get_kind(self, subject: &Subject) -> ChangeKind {
        match (self, subject) {
            (Self::Metadata | Self::Request, _) => ChangeKind::Request,
            (Self::Tools, _) | (_, Subject::Tool(_) | Subject::McpTools) => ChangeKind::Tool,
            (Self::Outline, _) | (_, Subject::Separator) => ChangeKind::Layout,
            (_, Subject::Messages) => ChangeKind::Message,
            _ => ChangeKind::Text,
        }
    }
}

/// Formats the request body of `prompt`, or its error.
pub(super) fn format_request(prompt: &Prompt, mut options: RequestOptions) -> String {
    options.message = Some(MESSAGE.to_owned());
    prompt
        .request(options)
        .map_or_else(|error| format!("error: {}", error.message), |request| format!("{:#}", request.body))
}
