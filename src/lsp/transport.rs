//! JSON-RPC messages with `Content-Length` headers. After a malformed message, reading resumes at the next header.

use std::io::{self, BufRead, Read, Write};

use serde_json::{Value as Json, json};

const MAX_MESSAGE_BYTES: u64 = 64 << 20;
const MAX_HEADER_BYTES: u64 = 4096;

pub(super) enum Message {
    Request(Request),
    Notification {
        method: String,
        params: Json,
    },
    /// A response to a request of the server, which sends none.
    Response,
    Invalid {
        id: Json,
        error: ResponseError,
    },
}

pub(super) struct Request {
    pub id: Json,
    pub method: String,
    pub params: Json,
}

pub(super) struct ResponseError(pub ErrorCode, pub String);

#[derive(Clone, Copy)]
pub(super) enum ErrorCode {
    ParseError = -32700,
    InvalidRequest = -32600,
    MethodNotFound = -32601,
    InvalidParams = -32602,
    InternalError = -32603,
    ServerNotInitialized = -32002,
    RequestCancelled = -32800,
    ContentModified = -32801,
    RequestFailed = -32803,
}

/// Returns `None` at the end of `input`.
pub(super) fn read_message(input: &mut impl BufRead) -> io::Result<Option<Message>> {
    let (mut length, mut line) = (None, Vec::new());
    let length = loop {
        line.clear();
        if input.take(MAX_HEADER_BYTES).read_until(b'\n', &mut line)? == 0 {
            return Ok(None);
        }
        // The unread end of a body can precede a header in its line.
        match String::from_utf8_lossy(&line).to_lowercase().rsplit_once("content-length:") {
            Some((_, value)) => length = value.trim().parse::<u64>().ok(),
            None if let Some(length) = length.filter(|_| line.trim_ascii().is_empty()) => break length,
            None => {}
        }
    };
    let make_invalid = |id, code, message| Ok(Some(Message::Invalid { id, error: ResponseError(code, message) }));
    if length > MAX_MESSAGE_BYTES {
        let message = format!("the message is larger than the limit of {} MiB", MAX_MESSAGE_BYTES >> 20);
        return make_invalid(Json::Null, ErrorCode::InvalidRequest, message);
    }
    let mut body = Vec::new();
    input.take(length).read_to_end(&mut body)?;
    let mut message: Json = match serde_json::from_slice(&body) {
        Ok(message) => message,
        Err(error) => return make_invalid(Json::Null, ErrorCode::ParseError, format!("invalid JSON: {error}")),
    };
    let [id, method, params, result, error] =
        ["id", "method", "params", "result", "error"].map(|key| message.get_mut(key).map(Json::take));
    let params = params.unwrap_or_default();
    Ok(Some(match (id, method) {
        (Some(id), Some(Json::String(method))) => Message::Request(Request { id, method, params }),
        (None, Some(Json::String(method))) => Message::Notification { method, params },
        _ if result.or(error).is_some() => Message::Response,
        (id, _) => {
            return make_invalid(id.unwrap_or_default(), ErrorCode::InvalidRequest, "the message has no method".into());
        }
    }))
}

pub(super) fn send_response(id: &Json, result: Result<Json, ResponseError>) {
    send_message(match result {
        Ok(result) => json!({"jsonrpc": "2.0", "id": id, "result": result}),
        Err(ResponseError(code, message)) => {
            json!({"jsonrpc": "2.0", "id": id, "error": {"code": code as i32, "message": message}})
        }
    });
}

pub(super) fn send_notification(method: &str, params: Json) {
    send_message(json!({"jsonrpc": "2.0", "method": method, "params": params}));
}

pub(super) fn show_warning(message: &str) {
    send_notification("window/showMessage", json!({"type": lsp_types::MessageType::WARNING, "message": message}));
}

fn send_message(message: Json) {
    let (body, mut stdout) = (message.to_string(), io::stdout().lock());
    // If the client is gone, the end of standard input stops the server.
    let _ = stdout.write_all(format!("Content-Length: {}\r\n\r\n{body}", body.len()).as_bytes());
    let _ = stdout.flush();
}

impl From<serde_json::Error> for ResponseError {
    fn from(error: serde_json::Error) -> Self {
        Self(ErrorCode::InvalidParams, format!("invalid parameters: {error}"))
    }
}

impl From<crate::Error> for ResponseError {
    fn from(error: crate::Error) -> Self {
        Self(ErrorCode::RequestFailed, error.message.clone())
    }
}
