//! Messages on standard input and output.

use std::io::{self, BufRead, Read, Write};

use lsp_server::{ErrorCode, Message, Notification, RequestId, Response, ResponseError};
use serde::Deserialize;
use serde_json::{Value as Json, json};

const MAX_MESSAGE_BYTES: u64 = 64 << 20;
const MAX_HEADER_BYTES: u64 = 4096;

/// The failure of a request.
pub(super) struct RequestError(ResponseError);

/// A body that is not a message. Its `id` can be null, which that of a [`Response`] cannot.
pub(super) struct InvalidMessage {
    id: Json,
    error: RequestError,
}

/// Returns `None` at the end of `input`. Unlike [`Message::read`], it limits the size of a message, and resumes at the
/// next header after a malformed one.
pub(super) fn read_message(input: &mut impl BufRead) -> io::Result<Option<Result<Message, InvalidMessage>>> {
    let Some(length) = read_content_length(input)? else { return Ok(None) };
    if length > MAX_MESSAGE_BYTES {
        let message = format!("the message is larger than the limit of {} MiB", MAX_MESSAGE_BYTES >> 20);
        return Ok(Some(Err(InvalidMessage::new(Json::Null, ErrorCode::InvalidRequest, message))));
    }
    let mut body = Vec::new();
    input.take(length).read_to_end(&mut body)?;
    Ok(Some(match serde_json::from_slice::<Json>(&body) {
        Ok(json) => Message::deserialize(&json).map_err(|_| {
            InvalidMessage::new(json["id"].clone(), ErrorCode::InvalidRequest, "the message has no method")
        }),
        Err(error) => Err(InvalidMessage::new(Json::Null, ErrorCode::ParseError, format!("invalid JSON: {error}"))),
    }))
}

fn read_content_length(input: &mut impl BufRead) -> io::Result<Option<u64>> {
    let mut length = None;
    loop {
        let mut line = Vec::new();
        if input.take(MAX_HEADER_BYTES).read_until(b'\n', &mut line)? == 0 {
            return Ok(None);
        }
        // The unread end of a body can precede a header in its line.
        if let Some((_, value)) = String::from_utf8_lossy(&line).to_lowercase().rsplit_once("content-length:") {
            length = value.trim().parse().ok();
        } else if length.is_some() && line.trim_ascii().is_empty() {
            return Ok(length);
        }
    }
}

pub(super) fn send_response(id: RequestId, result: Result<Json, RequestError>) {
    send_message(Response { id, response_result: result.map_err(|RequestError(error)| error) }.into());
}

pub(super) fn send_notification(method: &str, params: Json) {
    send_message(Notification { method: method.to_owned(), params }.into());
}

pub(super) fn show_warning(message: &str) {
    send_notification("window/showMessage", json!({"type": lsp_types::MessageType::WARNING, "message": message}));
}

fn send_message(message: Message) {
    // If the client is gone, the end of standard input stops the server.
    let _ = message.write(&mut io::stdout().lock());
}

impl InvalidMessage {
    fn new(id: Json, code: ErrorCode, message: impl Into<String>) -> Self {
        Self { id, error: RequestError::new(code, message) }
    }

    pub fn send_response(self) {
        let body = json!({"jsonrpc": "2.0", "id": self.id, "error": self.error.0}).to_string();
        let mut stdout = io::stdout().lock();
        let _ = write!(stdout, "Content-Length: {}\r\n\r\n{body}", body.len()).and_then(|()| stdout.flush());
    }
}

impl RequestError {
    pub fn new(code: ErrorCode, message: impl Into<String>) -> Self {
        Self(ResponseError { code: code as i32, message: message.into(), data: None })
    }
}

impl From<serde_json::Error> for RequestError {
    fn from(error: serde_json::Error) -> Self {
        Self::new(ErrorCode::InvalidParams, format!("invalid parameters: {error}"))
    }
}

impl From<crate::Error> for RequestError {
    fn from(error: crate::Error) -> Self {
        Self::new(ErrorCode::RequestFailed, &error.message)
    }
}
