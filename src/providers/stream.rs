//! Decodes a reply incrementally. Events are accumulated into the body of a response without streaming, so both
//! give the same reply.

use std::mem::take;

use base64::Engine;
use indexmap::IndexMap;
use serde_json::Value as Json;

use super::formats::{RESPONSE_FORMATS, get_format};
use super::framing::{FrameDecoder, ReplyFrame};
use super::progress::{Delta, Progress, StreamEvent};
use super::response::{RawResponse, find_error_message, make_provider_error};
use crate::tool_calls::ToolResolver;
use crate::{Api, Code, Error, Prompt, Reply, Result};

/// The size limit of a conversation, a response or a stream.
pub const MAX_CONVERSATION_BYTES: usize = 256 << 20;
/// The limit of blocks and calls in one stream.
const MAX_BLOCKS: usize = 10_000;
/// The first keys of response bodies. Invalid JSON that starts with one is an error, not text.
const RESPONSE_KEYS: &[&str] =
    &["id", "model", "object", "type", "content", "choices", "candidates", "output", "metrics"];

/// What a [`WireFormat`](super::formats::WireFormat) accumulates.
#[derive(Default)]
pub(super) struct StreamState {
    pub body: Json,
    /// Content blocks or calls, by the index in their events.
    pub blocks: IndexMap<u64, Json>,
    /// Whether the event that ends the reply has arrived.
    pub is_complete: bool,
    deltas: Vec<(Delta, String)>,
}

/// An incremental decoder of one reply. After an error, it must be discarded.
///
/// ```
/// use promptc::{Pack, StreamEvent, Target};
///
/// let pack = Pack::builtin()?;
/// let mut decoder = pack.build(&Target::new("gpt-4.1"), &pack.inputs())?.parse_stream();
/// let events = decoder.push_bytes(b"data: {\"choices\": [{\"delta\": {\"content\": \"Hi\"}}]}\n\n")?;
/// assert_eq!(events, [StreamEvent::Text { text: "Hi".into() }]);
/// decoder.push_bytes(b"data: [DONE]\n\n")?;
/// assert!(matches!(&decoder.finish_stream()?[..], [StreamEvent::Done { result }] if result.text == "Hi"));
/// # Ok::<(), promptc::Error>(())
/// ```
pub struct StreamDecoder {
    prompt: Prompt,
    frames: FrameDecoder,
    accumulator: Accumulator,
    byte_count: usize,
}

struct Accumulator {
    resolver: ToolResolver,
    api: Option<Api>,
    state: StreamState,
    event_count: usize,
    /// `None` if no one reads the events.
    progress: Option<Progress>,
}

impl Prompt {
    /// Parses the reply to this prompt: the model's text, a response body, or a recorded stream.
    pub fn parse(&self, reply: &str) -> Result<Reply> {
        self.parse_bytes(reply.as_bytes())
    }

    /// Like [`Prompt::parse`], and also accepts Bedrock's binary stream.
    pub fn parse_bytes(&self, reply: &[u8]) -> Result<Reply> {
        check_size(reply.len())?;
        Accumulator::new(self, None).finish_reply(self, FrameDecoder::new(), reply).map(|(reply, _)| reply)
    }

    /// Parses a response body, or a list of stream events.
    pub fn parse_body(&self, body: &Json) -> Result<Reply> {
        let mut accumulator = Accumulator::new(self, None);
        let response = accumulator.decode_json(body)?;
        let make_error = || Error::new(Code::InvalidReply, "the reply is not a response body of a known format");
        self.convert_response(&accumulator.resolver, response.ok_or_else(make_error)?)
    }

    /// Creates a decoder for the streamed reply to this prompt.
    pub fn parse_stream(&self) -> StreamDecoder {
        let accumulator = Accumulator::new(self, Some(Progress::new(self.may_start_in_reasoning())));
        StreamDecoder { prompt: self.clone(), frames: FrameDecoder::new(), accumulator, byte_count: 0 }
    }
}

impl StreamDecoder {
    /// Decodes the next bytes of the response, and returns the events that they complete.
    pub fn push_bytes(&mut self, bytes: &[u8]) -> Result<Vec<StreamEvent>> {
        self.byte_count = check_size(self.byte_count.saturating_add(bytes.len()))?;
        self.frames.push_bytes(bytes, false, &mut |frame| self.accumulator.apply_frame(frame))?;
        Ok(self.accumulator.take_events())
    }

    /// Decodes the next event that an SDK has already parsed, and returns the resulting events.
    pub fn push_event(&mut self, event: &Json) -> Result<Vec<StreamEvent>> {
        self.accumulator.apply_frame(ReplyFrame::DecodedEvent(event))?;
        Ok(self.accumulator.take_events())
    }

    /// Ends the stream, and returns the remaining events. The last is [`StreamEvent::Done`].
    pub fn finish_stream(self) -> Result<Vec<StreamEvent>> {
        let (reply, progress) = self.accumulator.finish_reply(&self.prompt, self.frames, &[])?;
        Ok(progress.expect("a stream decoder records its progress").finish_events(reply))
    }
}

fn check_size(byte_count: usize) -> Result<usize> {
    if byte_count > MAX_CONVERSATION_BYTES {
        return Err(Error::from_limit(format!(
            "the reply is larger than the limit of {} MiB",
            MAX_CONVERSATION_BYTES >> 20
        )));
    }
    Ok(byte_count)
}

impl StreamState {
    pub fn get_block(&mut self, index: &Json) -> &mut Json {
        self.blocks.entry(index.as_u64().unwrap_or(0)).or_default()
    }

    /// Records `text` if it is a string that is not empty.
    pub fn record_delta(&mut self, kind: Delta, text: &Json) {
        if let Some(text) = text.as_str()
            && !text.is_empty()
        {
            self.deltas.push((kind, text.to_owned()));
        }
    }
}

impl Accumulator {
    fn new(prompt: &Prompt, progress: Option<Progress>) -> Self {
        Self { resolver: ToolResolver::new(prompt), api: None, state: StreamState::default(), event_count: 0, progress }
    }

    fn take_events(&mut self) -> Vec<StreamEvent> {
        self.progress.as_mut().map(|progress| take(&mut progress.events)).unwrap_or_default()
    }

    fn apply_frame(&mut self, frame: ReplyFrame) -> Result<()> {
        match frame {
            ReplyFrame::Text(text) => {
                if self.progress.is_some() {
                    self.state.deltas.push((Delta::Text, text.to_owned()));
                }
            }
            ReplyFrame::Event(data) if data.trim().is_empty() => {}
            ReplyFrame::Event(data) if data.trim() == "[DONE]" => {
                self.state.is_complete |= self.api == Some(Api::OpenaiChat)
            }
            ReplyFrame::Event(data) => {
                let event = serde_json::from_str(data).map_err(|error| {
                    let problem =
                        if error.is_eof() { "is truncated".to_owned() } else { format!("is not valid JSON: {error}") };
                    Error::new(Code::InvalidReply, format!("event {} of the stream {problem}", self.event_count + 1))
                })?;
                self.apply_event(&event)?;
            }
            ReplyFrame::DecodedEvent(event) => self.apply_event(event)?,
        }
        for (kind, text) in self.state.deltas.drain(..) {
            if let Some(progress) = &mut self.progress {
                progress.push_delta(kind, &text, &self.resolver);
            }
        }
        Ok(())
    }

    fn apply_event(&mut self, event: &Json) -> Result<()> {
        // Bedrock's InvokeModel wraps each event of the model's own format in Base64.
        if let Some(wrapped) = event["chunk"]["bytes"].as_str() {
            let bytes = base64::prelude::BASE64_STANDARD.decode(wrapped).unwrap_or_else(|_| wrapped.into());
            return self.apply_frame(ReplyFrame::Event(&String::from_utf8_lossy(&bytes)));
        }
        self.event_count += 1;
        if let Some(message) = find_error_message(event) {
            return Err(make_provider_error(&format!("{message} (event {} of the stream)", self.event_count)));
        }
        self.api = self.api.or_else(|| detect_stream_format(event));
        if let Some(api) = self.api {
            get_format(api).apply_event(&mut self.state, event);
        }
        if self.state.blocks.len() > MAX_BLOCKS {
            return Err(Error::from_limit(format!(
                "the stream has more than the limit of {MAX_BLOCKS} content blocks"
            )));
        }
        Ok(())
    }

    fn finish_reply(
        mut self,
        prompt: &Prompt,
        mut frames: FrameDecoder,
        last_bytes: &[u8],
    ) -> Result<(Reply, Option<Progress>)> {
        frames.push_bytes(last_bytes, true, &mut |frame| self.apply_frame(frame))?;
        let response = match frames.into_text() {
            Some(text) if self.event_count == 0 => self.decode_text(prompt, &text)?,
            _ => self.finish_events()?,
        };
        Ok((prompt.convert_response(&self.resolver, response)?, self.progress))
    }

    fn finish_events(&mut self) -> Result<RawResponse> {
        let make_error = |message: String| Error::new(Code::InvalidReply, message);
        let api = self.api.ok_or_else(|| {
            make_error(format!("the stream ended after {} events, none of them part of a reply", self.event_count))
        })?;
        if !self.state.is_complete {
            return Err(make_error(format!(
                "the stream ended after event {}, before the reply was complete",
                self.event_count
            )));
        }
        let body = get_format(api).assemble_body(take(&mut self.state));
        if body["error"].is_object()
            && let Some(message) = find_error_message(&body)
        {
            return Err(make_provider_error(&message));
        }
        let response = get_format(api)
            .decode_response(&body)
            .ok_or_else(|| make_error(format!("the stream is not a valid reply in {api}")))?;
        Ok(response.with_api(api))
    }

    /// Decodes a body or a list of events. It returns `None` for other JSON.
    fn decode_json(&mut self, value: &Json) -> Result<Option<RawResponse>> {
        let Some(events) =
            value.as_array().filter(|events| events.iter().any(|event| detect_stream_format(event).is_some()))
        else {
            return RawResponse::from_body(value);
        };
        for event in events {
            self.apply_frame(ReplyFrame::DecodedEvent(event))?;
        }
        self.finish_events().map(Some)
    }

    /// Decodes text that is a body, events as JSON Lines, or else the model's own text, which may also be JSON.
    fn decode_text(&mut self, prompt: &Prompt, text: &str) -> Result<RawResponse> {
        let inner = text.trim_start().trim_start_matches('[').trim_start().strip_prefix('{');
        let Some(first_key) = inner.and_then(|rest| rest.trim_start().strip_prefix('"')?.split('"').next()) else {
            return Ok(RawResponse::from_text(text));
        };
        let mut values = serde_json::Deserializer::from_str(text).into_iter::<Json>();
        let make_error = |error| Error::new(Code::InvalidReply, format!("the response is not valid JSON: {error}"));
        let first = match values.next() {
            Some(Ok(value)) => value,
            Some(Err(error)) if RESPONSE_KEYS.contains(&first_key) => return Err(make_error(error)),
            _ => return Ok(RawResponse::from_text(text)),
        };
        let is_only_value = text[values.byte_offset()..].trim().is_empty();
        if is_only_value && is_possible_output(prompt, &first) {
            return Ok(RawResponse::from_text(text));
        }
        let is_response = RawResponse::from_body(&first).is_ok_and(|response| response.is_some());
        let decoded = if detect_stream_format(&first).is_some() && !(is_only_value && is_response) {
            let events: Vec<Json> =
                [Ok(first)].into_iter().chain(values).collect::<Result<_, _>>().map_err(make_error)?;
            self.decode_json(&events.into())?
        } else if is_response && !is_only_value {
            return Err(Error::new(Code::InvalidReply, "the response body is followed by other text"));
        } else if is_only_value {
            self.decode_json(&first)?
        } else {
            None
        };
        Ok(decoded.unwrap_or_else(|| RawResponse::from_text(text)))
    }
}

fn detect_stream_format(event: &Json) -> Option<Api> {
    RESPONSE_FORMATS.into_iter().find(|api| get_format(*api).is_stream_event(event))
}

/// Whether the prompt's `output` schema declares every key of `value`, which is then no error body. Bedrock's errors
/// have the shape `{"message"}`, so they take precedence there.
fn is_possible_output(prompt: &Prompt, value: &Json) -> bool {
    let Some((schema, keys)) = prompt.output.as_ref().zip(value.as_object()) else { return false };
    prompt.model.api != Api::BedrockConverse
        && !value["error"].is_object()
        && keys.keys().all(|key| schema["properties"].get(key).is_some())
}
