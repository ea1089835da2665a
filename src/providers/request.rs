//! Assembles the contents of a request, which a [`WireFormat`](super::formats::WireFormat) then encodes.

use std::borrow::Cow;
use std::mem::take;
use std::num::NonZeroUsize;

use serde_json::Value as Json;

use super::cache::{MarkedPrompt, mark_last_block, mark_prompt};
use super::fit::{TokenBudget, drop_stale_reasoning, fit_request};
use super::formats::get_format;
use super::json::get_items;
use super::options::{AcceptedOptions, OptionFilter};
use super::output::{OutputFormat, choose_output_format};
use super::tools::declare_tools;
use crate::conversation::{Block, Content, Normalizer, ResultFormatter, Turn};
use crate::diagnostic::Caller;
use crate::model::{Settings, merge_fields};
use crate::render::REASONING_TRIGGER;
use crate::tool_calls::ToolResolver;
use crate::tool_calls::schema::Lowered;
use crate::{Api, Code, Conversation, Error, GenerationOptions, Prompt, Reasoning, Result, Role, count_tokens};

/// The contents of a request besides the prompt.
#[derive(Debug, Clone, Default)]
pub struct RequestOptions<'a> {
    /// The API format; by default the provider's.
    pub api: Option<Api>,
    /// A history in the API's own format, which is copied unchanged.
    pub history: Vec<Json>,
    /// A provider-neutral history, instead of `history`.
    pub conversation: Option<&'a Conversation>,
    /// The user's message, which follows the history.
    pub message: Option<String>,
    /// Options that take precedence over the pack's `request`.
    pub generation: GenerationOptions,
    /// Whether to request a stream.
    pub stream: bool,
    /// The number of input tokens to trim the request to.
    pub max_input_tokens: Option<NonZeroUsize>,
}

/// A request for a provider.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Request {
    /// The body to post.
    pub body: Json,
    /// Each difference from what was requested, with its reason.
    pub notes: Vec<String>,
}

pub(super) struct Draft<'a> {
    pub model: &'a str,
    pub settings: &'a Settings,
    /// The system prompt, split at its breakpoint.
    pub system: Vec<Block<'a>>,
    pub tools: Json,
    pub options: AcceptedOptions,
    pub output: Option<Lowered>,
    /// Whether an instruction asks for a JSON object as the only possible reply.
    pub is_json_expected: bool,
    pub stream: bool,
    /// Whether the last turn has a breakpoint, which the next request moves.
    pub has_moving_mark: bool,
    /// The turns before and after `history`.
    pub prompt_turns: Vec<Turn<'a>>,
    history: Vec<Json>,
    pub turns: Vec<Turn<'a>>,
}

impl Prompt {
    /// Returns the request body that sends this prompt.
    ///
    /// ```
    /// use promptc::{Pack, RequestOptions, Target};
    ///
    /// let pack = Pack::builtin()?;
    /// let prompt = pack.build(&Target::new("gpt-4.1"), &pack.inputs())?;
    /// let request = prompt.request(RequestOptions { message: Some("Read a.rs".into()), ..Default::default() })?;
    /// assert_eq!(request.body["model"], "gpt-4.1");
    ///
    /// let reply = prompt.parse("<read_file><path>a.rs</path></read_file>")?;
    /// assert_eq!(reply.calls[0].arguments["path"], "a.rs");
    /// # Ok::<(), promptc::Error>(())
    /// ```
    pub fn request(&self, options: RequestOptions) -> Result<Request> {
        let api = options.api.unwrap_or(self.model.api);
        let extra = options.generation.clone().merge_over(&self.options).extra.and_then(|mut extra| extra.remove(&api));
        let (mut body, notes) = self.draft_request(options, true, |draft| get_format(api).encode_request(draft))?;
        if let (Json::Object(fields), Some(extra)) = (&mut body, extra) {
            merge_fields(fields, extra);
        }
        Ok(Request { body, notes })
    }

    /// Passes the contents of the request to `encode`, and returns its result with the notes. Unless `is_complete`,
    /// the caller appends more turns.
    pub(super) fn draft_request<T>(
        &self,
        options: RequestOptions,
        is_complete: bool,
        encode: impl FnOnce(Draft) -> T,
    ) -> Result<(T, Vec<String>)> {
        let api = options.api.unwrap_or(self.model.api);
        let settings = self.get_settings(api);
        validate_history(&options, api, self.inputs.caller)?;
        let RequestOptions { history, conversation, message, generation, stream, max_input_tokens, .. } = options;
        let mut notes = Vec::new();
        let tools = declare_tools(self, api, &settings)?;
        let is_parallel_explicit = generation.parallel_tool_calls.is_some();
        let generation = generation.merge_over(&self.options);
        let mut filter = OptionFilter { prompt: self, api, settings: &settings, notes: &mut notes };
        let options = filter.filter_options(&generation, is_parallel_explicit)?;
        let (output, instruction) =
            match self.output.as_ref().map(|schema| choose_output_format(self, schema, &settings)).transpose()? {
                Some(OutputFormat::Structured(lowered)) => (Some(lowered), None),
                Some(OutputFormat::Instruction(text)) => (None, Some(text)),
                None => (None, None),
            };

        // Some APIs reject native calls in the history of a request that declares no tools.
        let is_native = !get_items(&tools).is_empty();
        let mut turns = Vec::new();
        let mut results = None;
        if let Some(Conversation { messages }) = conversation {
            let resolver = ToolResolver::new(self);
            turns = Normalizer::new(&resolver, &self.model, api, &settings, is_native)
                .convert_messages(messages, &mut notes)?;
            results = Some(ResultFormatter::new(self, is_native, settings.result_media == Some(true))?);
        }
        turns.extend(message.map(|text| Turn::from_text(Role::User, text)));

        let unfitted = self.remove_reasoning_trigger(generation.reasoning)?;
        let mut prompt = Cow::Borrowed(&*unfitted);
        let mut first_changed_index = None;
        if let Some(limit) = max_input_tokens {
            let fixed =
                history.iter().chain([&tools]).chain(output.as_ref().map(|output| &output.schema)).map(Json::to_string);
            let fixed_tokens: usize = fixed.chain(instruction.clone()).map(|text| count_tokens(&text)).sum();
            let result_frame = results.as_ref().map_or("", ResultFormatter::get_frame);
            let budget = TokenBudget { limit: limit.get(), fixed_tokens, result_frame };
            (prompt, first_changed_index) = fit_request(&unfitted, &mut turns, &budget, &mut notes)?;
        }
        if settings.bound_reasoning == Some(true) {
            drop_stale_reasoning(self, &mut turns, first_changed_index, &mut notes);
        }
        if let Some(results) = results {
            turns = results.convert_turns(turns)?;
        }

        let MarkedPrompt { mut system, turns: mut prompt_turns } =
            mark_prompt(&prompt, &settings, &history, &mut notes);
        let is_json_expected = instruction.is_some()
            && self.tools.is_empty()
            && self.output.as_ref().is_some_and(|schema| schema["type"] == "object");
        system.extend(instruction.map(|text| Block::from(Content::Text(text.into()))));
        let has_moving_mark = conversation.is_some() && settings.cache == Some(true);
        if has_moving_mark {
            mark_last_block(&mut turns, &settings);
        }
        // The body of a prompt with a `role` is the last message.
        let has_body_message =
            prompt.body_role.is_some() && prompt.messages.last().is_some_and(|last| !last.content.trim().is_empty());
        if has_body_message && let Some(mut body_turn) = prompt_turns.pop() {
            for block in &mut body_turn.blocks {
                block.mark = None;
            }
            turns.push(body_turn);
        }
        if history.is_empty() {
            insert_first_user_turn(&mut prompt_turns, &turns);
            if is_complete {
                notes.extend(check_last_turn(&prompt_turns, &turns, &settings, self.inputs.caller));
            }
        }
        let draft = Draft {
            model: &self.model.wire_id,
            settings: &settings,
            system,
            tools,
            options,
            output,
            is_json_expected,
            stream,
            has_moving_mark,
            prompt_turns,
            history,
            turns,
        };
        Ok((encode(draft), notes))
    }

    /// Returns the request body's list of tools, which is empty unless calls are native.
    pub fn request_tools(&self, api: Option<Api>) -> Result<Json> {
        let api = api.unwrap_or(self.model.api);
        declare_tools(self, api, &self.get_settings(api))
    }

    /// Drops the section that asks the model to reason, if `reasoning` is off.
    fn remove_reasoning_trigger(&self, reasoning: Option<Reasoning>) -> Result<Cow<'_, Self>> {
        if reasoning == Some(Reasoning::Off)
            && let Some(index) = self.find_reasoning_trigger()
        {
            return Ok(Cow::Owned(self.drop_sections(&[index])?));
        }
        Ok(Cow::Borrowed(self))
    }

    pub(super) fn find_reasoning_trigger(&self) -> Option<usize> {
        self.sections.iter().position(|section| &*section.id == REASONING_TRIGGER)
    }

    pub(super) fn get_settings(&self, api: Api) -> Settings {
        self.inputs.pack.0.models.get_settings(&self.model, api)
    }
}

fn validate_history(options: &RequestOptions, api: Api, caller: Caller) -> Result<()> {
    let make_error = |message: String| Error::new(Code::InvalidRequest, message);
    let conversation = caller.format_option("conversation");
    let messages = caller.format_option("messages");
    if options.message.as_ref().is_some_and(|text| text.trim().is_empty()) {
        return Err(make_error("the user's message is blank, which providers reject".into()));
    } else if options.conversation.is_some() && !options.history.is_empty() {
        return Err(Error::new(Code::Usage, format!("{conversation} and {messages} cannot be used together")));
    } else if let Some(index) = options.history.iter().position(|message| !message.is_object()) {
        return Err(make_error(format!("message at index {index} of the history is not an object")));
    } else if let Some(index) = options.history.iter().position(|message| !get_format(api).accepts_raw_message(message))
    {
        return Err(make_error(format!("message at index {index} of the history is not in the format {api}"))
            .with_help(format!(
                "{messages} copies messages unchanged; {conversation} converts a provider-neutral history"
            )));
    }
    Ok(())
}

/// Makes the first turn the user's, as most APIs require.
fn insert_first_user_turn(prompt_turns: &mut Vec<Turn>, turns: &[Turn]) {
    if prompt_turns.first().or(turns.first()).is_some_and(|turn| turn.role == Role::Assistant) {
        prompt_turns.insert(0, Turn::from_text(Role::User, "(start of the conversation)"));
    }
}

/// Returns a note if the last turn should be the user's, and is not.
fn check_last_turn(prompt_turns: &[Turn], turns: &[Turn], settings: &Settings, caller: Caller) -> Option<String> {
    match (prompt_turns.last(), turns.last()) {
        (_, Some(last)) if last.role == Role::User || settings.prefill != Some(false) => None,
        (Some(last), None) if last.role == Role::User => None,
        (_, Some(_)) => Some(
            "the conversation ends with an assistant message, which this model accepts only to resume a paused turn"
                .into(),
        ),
        (_, None) => {
            let message = caller.format_option("message");
            let conversation = caller.format_option("conversation");
            Some(format!("the request lacks the user's turn: give {message} or {conversation}, or append one"))
        }
    }
}

pub(super) fn encode_role(role: Role) -> Json {
    if role == Role::User { "user" } else { "assistant" }.into()
}

impl<'a> Draft<'a> {
    /// Encodes the prompt's turns, the raw history and the conversation. `encode` appends the messages of one turn.
    /// With `must_alternate`, adjacent messages of one role are merged, except within the raw history.
    pub fn encode_turns(
        &mut self,
        must_alternate: bool,
        mut encode: impl FnMut(Turn<'a>, &mut Vec<Json>),
    ) -> Vec<Json> {
        let mut messages = Vec::with_capacity(self.prompt_turns.len() + self.history.len() + self.turns.len());
        for turn in self.prompt_turns.drain(..) {
            encode(turn, &mut messages);
        }
        let inner_history = messages.len() + 1..messages.len() + self.history.len();
        messages.append(&mut self.history);
        for turn in self.turns.drain(..) {
            encode(turn, &mut messages);
        }
        let mut index = 0;
        messages.dedup_by(|next, last| {
            index += 1;
            must_alternate && !inner_history.contains(&index) && merge_messages(last, next)
        });
        messages
    }

    /// Returns the system prompt as one text, unless it is blank.
    pub fn join_system(&self) -> Option<String> {
        let text = join_texts(&self.system);
        if text.is_empty() { None } else { Some(text) }
    }
}

/// Joins the text blocks among `blocks` as paragraphs.
pub(super) fn join_texts(blocks: &[Block]) -> String {
    let mut texts = Vec::new();
    for block in blocks {
        if let Content::Text(text) = &block.content {
            texts.push(&**text);
        }
    }
    texts.join("\n\n")
}

/// Moves the content of `next` to `last` if both have the same role, and returns whether it did.
fn merge_messages(last: &mut Json, next: &mut Json) -> bool {
    if last["role"] != next["role"] || last["role"] == "tool" {
        return false;
    }
    match (last.get_mut("content"), next.get_mut("content")) {
        (Some(Json::String(text)), Some(Json::String(more))) => text.extend(["\n\n", more]),
        (Some(Json::Array(blocks)), Some(Json::Array(more))) => blocks.append(more),
        (_, None) => {}
        _ => return false,
    }
    if let (Json::Object(keys), Json::Object(more)) = (last, next) {
        keys.extend(take(more).into_iter().filter(|(key, _)| key != "content"));
    }
    true
}
