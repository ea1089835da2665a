//! Splits the bytes of a reply into stream events or text, for any framing and any chunk boundaries.

use std::mem::take;
use std::num::NonZeroUsize;

use aws_smithy_eventstream::frame::{DecodedFrame, MessageFrameDecoder};
use encoding_rs::{Decoder, DecoderResult, UTF_8};
use serde_json::{Value as Json, json};
use sse_core::{SseDecoder, SseEvent};

use crate::{Code, Error, Result};

/// The starts of the lines that can precede the first `data` line of server-sent events.
const SSE_PREAMBLE: [&str; 4] = [":", "event:", "id:", "retry:"];
const SSE_DATA_STARTS: [&str; 3] = ["data:{", "data: {", "data: [DONE]"];
const JSON_STARTS: [&str; 5] = ["{", "[{", "[ ", "[\n", "[\r"];

pub(super) enum ReplyFrame<'a> {
    /// The JSON text of an event.
    Event(&'a str),
    DecodedEvent(&'a Json),
    /// A fragment of bare text.
    Text(&'a str),
}

enum Framing {
    /// The first `examined` bytes of the buffer are lines of an SSE preamble; `searched` bytes have no further line.
    Undetermined {
        examined: usize,
        searched: usize,
    },
    ServerSentEvents(Box<SseDecoder>),
    /// AWS event stream.
    Binary(MessageFrameDecoder, Vec<u8>),
    /// Text that starts like JSON, which is interpreted when it is complete.
    Json,
    Text,
}

pub(super) struct FrameDecoder {
    framing: Framing,
    text_decoder: Decoder,
    /// The text so far, unless it is a stream of events.
    buffer: String,
    has_bytes: bool,
}

impl FrameDecoder {
    pub fn new() -> Self {
        let framing = Framing::Undetermined { examined: 0, searched: 0 };
        Self { framing, text_decoder: UTF_8.new_decoder(), buffer: String::new(), has_bytes: false }
    }

    pub fn push_bytes(
        &mut self,
        bytes: &[u8],
        is_last: bool,
        consume: &mut dyn FnMut(ReplyFrame) -> Result<()>,
    ) -> Result<()> {
        // A binary frame starts with its length as 32 bits, and is smaller than 16 MiB.
        if !self.has_bytes && bytes.first() == Some(&0) {
            self.framing = Framing::Binary(MessageFrameDecoder::new_with_size_limits(), Vec::new());
        }
        self.has_bytes |= !bytes.is_empty();
        if let Framing::Binary(decoder, pending) = &mut self.framing {
            pending.extend_from_slice(bytes);
            return decode_binary_frames(decoder, pending, consume);
        }
        let mut start = self.buffer.len();
        let mut decoded = String::with_capacity(
            self.text_decoder.max_utf8_buffer_length_without_replacement(bytes.len()).unwrap_or(0),
        );
        let (result, _) = self.text_decoder.decode_to_string_without_replacement(bytes, &mut decoded, is_last);
        if result != DecoderResult::InputEmpty {
            return Err(Error::new(Code::InvalidReply, "the reply is not valid UTF-8, or ends inside a character"));
        }
        self.buffer.push_str(&decoded);
        if let Framing::Undetermined { examined, searched } = self.framing {
            self.framing = detect_framing(&self.buffer, examined, searched);
            start = 0;
        }
        match &mut self.framing {
            Framing::ServerSentEvents(decoder) => {
                // A recording may lack the blank line that dispatches its last event.
                let text = take(&mut self.buffer) + if is_last { "\n\n" } else { "" };
                let mut rest = text.as_bytes();
                while let Some(event) = decoder.next(&mut rest) {
                    if let Ok(SseEvent::Message(event)) = event {
                        consume(ReplyFrame::Event(&event.data))?;
                    }
                }
                Ok(())
            }
            Framing::Text => consume(ReplyFrame::Text(&self.buffer[start..])),
            _ => Ok(()),
        }
    }

    /// Returns the whole text, or `None` if the reply is a stream of events.
    pub fn into_text(self) -> Option<String> {
        let is_event_start =
            || self.buffer.starts_with("event:") || self.buffer.starts_with(": ") && self.buffer.ends_with('\n');
        match self.framing {
            Framing::ServerSentEvents(_) | Framing::Binary(..) => None,
            Framing::Undetermined { .. } if is_event_start() || self.buffer.trim_end().ends_with("data:") => None,
            _ => Some(self.buffer),
        }
    }
}

fn detect_framing(text: &str, mut examined: usize, mut searched: usize) -> Framing {
    let mut has_preamble = examined > 0 && !text[..examined].trim_end().is_empty();
    loop {
        let line = text[examined..].trim_start();
        examined = text.len() - line.len();
        if SSE_PREAMBLE.iter().any(|start| line.starts_with(start)) {
            searched = searched.max(examined);
            let Some(length) = text[searched..].find(['\n', '\r']) else {
                return Framing::Undetermined { examined, searched: text.len() };
            };
            examined = searched + length;
            has_preamble = true;
            continue;
        }

        return if SSE_DATA_STARTS.iter().any(|start| line.starts_with(start)) {
            Framing::ServerSentEvents(SseDecoder::with_limit(NonZeroUsize::MAX).into())
        } else if !has_preamble && JSON_STARTS.iter().any(|start| line.starts_with(start)) {
            Framing::Json
        } else if SSE_DATA_STARTS.iter().chain(&JSON_STARTS).chain(&SSE_PREAMBLE).any(|start| start.starts_with(line)) {
            Framing::Undetermined { examined, searched }
        } else {
            Framing::Text
        };
    }
}

/// Converts each complete frame to `{EVENT_TYPE: PAYLOAD}`, the form in which AWS SDKs yield events.
fn decode_binary_frames(
    decoder: &mut MessageFrameDecoder,
    pending: &mut Vec<u8>,
    consume: &mut dyn FnMut(ReplyFrame) -> Result<()>,
) -> Result<()> {
    let make_error = |error: &dyn std::fmt::Display| {
        Error::new(Code::InvalidReply, format!("a frame of the stream is invalid: {error}"))
    };
    let mut rest = &pending[..];
    while let DecodedFrame::Complete(message) = decoder.decode_frame(&mut rest).map_err(|error| make_error(&error))? {
        let get_header = |name: &str| {
            let header = message.headers().iter().find(|header| header.name().as_str() == name)?;
            Some(header.value().as_string().ok()?.as_str())
        };
        let event = match get_header(":event-type").or(get_header(":exception-type")) {
            Some(name) => {
                let payload: Json = serde_json::from_slice(message.payload()).map_err(|error| make_error(&error))?;
                Json::from_iter([(name, payload)])
            }
            None => json!({"error": {"message": get_header(":error-message").unwrap_or("a frame has no event type")}}),
        };
        consume(ReplyFrame::DecodedEvent(&event))?;
    }
    pending.drain(..pending.len() - rest.len());
    Ok(())
}
