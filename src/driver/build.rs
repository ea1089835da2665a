//! `build`: a prompt in one of the output formats, or every prompt of every variant as files.

use std::fmt;
use std::sync::LazyLock;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value as Json};

use super::keys::{KeyStyle, RequestKeys};
use super::{BodyOptions, Compiler, Noted, Selection};
use crate::diagnostic::Caller;
use crate::{Code, Error, Pack, Prompt, Result};

pub(super) static BUILD_KEYS: LazyLock<RequestKeys> = LazyLock::new(RequestKeys::new::<BuildRequest>);

/// The arguments of `promptc build`. Its JSON keys are the names of the flags, and `inputs`.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[cfg_attr(feature = "cli", derive(clap::Args))]
#[serde(default)]
#[non_exhaustive]
pub struct BuildRequest {
    /// The output format
    #[cfg_attr(feature = "cli", arg(long, value_enum, default_value_t))]
    pub format: OutputFormat,
    /// The contents of a request body besides the prompt.
    #[serde(flatten)]
    #[cfg_attr(feature = "cli", command(flatten))]
    pub body: BodyOptions,
    /// The model, the prompt and the inputs.
    #[serde(flatten)]
    #[cfg_attr(feature = "cli", command(flatten))]
    pub selection: Selection,
}

/// What `build` returns.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum OutputFormat {
    /// The system prompt, then the messages
    #[default]
    Text,
    /// The system prompt alone
    System,
    /// The prompt by section, with its tools and a hash
    Json,
    /// The tools of the request body
    Tools,
    /// A request body
    Request,
}

/// The result of `build`. It prints as the command does.
#[derive(Debug, Clone, Serialize)]
#[serde(untagged)]
#[non_exhaustive]
pub enum BuildOutput {
    /// For the formats `text` and `system`.
    Text(String),
    /// For the format `json`.
    Prompt(Box<Prompt>),
    /// For the formats `tools` and `request`.
    Json(Json),
}

impl BuildRequest {
    /// Reads a request from a JSON object. Unlike plain deserialization, it rejects unknown keys.
    pub fn from_json(request: Json) -> Result<Self> {
        BUILD_KEYS.parse_request(request, Map::new(), KeyStyle::BatchLine)
    }
}

impl Compiler {
    /// Builds a prompt, and converts it to the requested format.
    pub fn build(&self, BuildRequest { format, body, selection }: BuildRequest) -> Result<Noted<BuildOutput>> {
        let Noted { value: prompt, mut notes } = self.build_for_format(selection, format)?;
        Ok(Noted { value: format_prompt(prompt, format, body, &mut notes)?, notes })
    }

    /// Builds a prompt, with the notes that `build --format json` prints.
    pub fn build_with_notes(&self, selection: Selection) -> Result<Noted<Prompt>> {
        let mut prompt = self.build_for_format(selection, OutputFormat::Json)?;
        add_prompt_notes(&prompt.value, OutputFormat::Json, &mut prompt.notes);
        Ok(prompt)
    }

    fn build_for_format(&self, selection: Selection, format: OutputFormat) -> Result<Noted<Prompt>> {
        let is_routed = selection.target.variant.is_none() && selection.target.route_as.is_none();
        let Noted { value: prompt, mut notes } = self.build_prompt(selection)?;
        if is_routed && prompt.model.line.is_empty() && &*prompt.variant == crate::pack::GENERIC {
            // The model line matters only if it could change the variant or the request body.
            let has_matchers = !self.get_pack().0.variants.matchers.is_empty();
            let advice = match self.get_caller() {
                Caller::Command => "pass --as or --provider",
                Caller::Library => "name its provider or a model to route as",
            };
            if has_matchers || format == OutputFormat::Request {
                notes.push(format!(
                    "the model `{}` is unknown, so it gets the variant `{}` and the API format `{}`; \
                     {advice}, or add it to models.toml",
                    prompt.model.id, prompt.variant, prompt.model.api
                ));
            }
        }
        Ok(Noted { value: prompt, notes })
    }

    /// Builds each prompt of each variant, for the requested model or else the variant's first example. Returns
    /// `(file name, text)` pairs: `VARIANT.txt` for `main`, and `VARIANT.PROMPT.txt` for the others.
    pub fn build_all(&self, request: BuildRequest) -> Result<Noted<Vec<(String, String)>>> {
        let BuildRequest { format, mut body, selection: Selection { target: options, inputs } } = request;
        let pack = self.get_pack();
        let only_prompt = options.prompt.as_deref().map(|name| pack.0.find_prompt(name)).transpose()?;
        let Noted { value: inputs, mut notes } = self.resolve_inputs(inputs)?;
        body.read_files(self.get_caller())?;
        let mut examples = pack.list_examples()?;
        examples.dedup_by(|later, first| later.variant == first.variant);
        let mut files = Vec::new();
        let mut stems = foldhash::HashSet::default();
        for example in examples {
            let mut target = options.make_target(options.model.as_ref().unwrap_or(&example.target.model));
            target.variant = Some(example.variant.to_string());
            if options.model.is_none() && options.provider.is_none() {
                target.provider = example.target.provider;
            }
            let inputs = inputs.merge_over(&example.inputs);
            for name in &example.prompts {
                if only_prompt.is_some() && only_prompt != pack.0.find_prompt(name).ok() {
                    continue;
                }
                let suffix = if &**name == Pack::MAIN_PROMPT { String::new() } else { format!(".{name}") };
                let stem = crate::source::sanitize_file_name(&format!("{}{suffix}", example.variant));
                if !stems.insert(stem.clone()) {
                    let message = format!("two variants or prompts have the same output file name, `{stem}`");
                    return Err(Error::new(Code::InvalidPack, message).with_help("rename one of them"));
                }
                let mut file_notes = Vec::new();
                let prompt = pack.build_prompt(name, &target, &inputs)?;
                let output = format_prompt(prompt, format, body.clone(), &mut file_notes)?;
                notes.extend(file_notes.iter().map(|note| format!("{stem}: {note}")));
                let extension = if matches!(output, BuildOutput::Text(_)) { "txt" } else { "json" };
                files.push((format!("{stem}.{extension}"), output.to_string()));
            }
        }
        Ok(Noted { value: files, notes })
    }
}

fn add_prompt_notes(prompt: &Prompt, format: OutputFormat, notes: &mut Vec<String>) {
    if (prompt.native.asked || format == OutputFormat::Tools)
        && let Some(reason) = prompt.get_xml_reason()
    {
        notes.push(format!("tool calls are XML, not native: {reason}"));
    }
    if prompt.system.is_empty() && prompt.messages.is_empty() {
        notes.push(format!("the system prompt is empty: no section of the variant `{}` has text", prompt.variant));
    }
}

fn format_prompt(
    prompt: Prompt,
    format: OutputFormat,
    body: BodyOptions,
    notes: &mut Vec<String>,
) -> Result<BuildOutput> {
    add_prompt_notes(&prompt, format, notes);
    if body.has_request_options() && !matches!(format, OutputFormat::Request | OutputFormat::Tools) {
        notes.push("the flags for a request have no effect without `--format request`".to_owned());
    }
    Ok(match format {
        OutputFormat::Text if prompt.body_role.is_some() || !prompt.messages.is_empty() => {
            BuildOutput::Text(prompt.to_string())
        }
        OutputFormat::Text | OutputFormat::System => BuildOutput::Text(prompt.system + "\n"),
        OutputFormat::Json => BuildOutput::Prompt(Box::new(prompt)),
        OutputFormat::Tools => BuildOutput::Json(body.encode_tools(&prompt)?),
        OutputFormat::Request => BuildOutput::Json(body.encode_request(&prompt, notes)?),
    })
}

impl fmt::Display for BuildOutput {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Text(text) => f.write_str(text),
            json => writeln!(f, "{}", serde_json::to_string_pretty(json).map_err(|_| fmt::Error)?),
        }
    }
}
