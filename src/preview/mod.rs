//! `promptc preview`: an HTTP server for one page and its data.
//!
//! It reads only the pack and its git history. A request holds values, never a path.

mod state;
mod views;

use std::io::{self, Read, Write};
use std::net::{Ipv4Addr, TcpListener};
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use tiny_http::{Header, Method, Request, Response, Server};

use state::State;

use crate::watch::{GitScope, WatchScope, Watcher};
use crate::{Code, Error, MAX_INPUT_BYTES, Result};

const JAVASCRIPT: &str = "text/javascript";
/// The path, media type and text of each file of the page.
const ASSETS: [(&str, &str, &str); 9] = [
    ("/", "text/html", include_str!("page/index.html")),
    ("/icon.svg", "image/svg+xml", include_str!("page/icon.svg")),
    ("/style.css", "text/css", include_str!("page/style.css")),
    ("/main.js", JAVASCRIPT, include_str!("page/main.js")),
    ("/dom.js", JAVASCRIPT, include_str!("page/dom.js")),
    ("/form.js", JAVASCRIPT, include_str!("page/form.js")),
    ("/prompt.js", JAVASCRIPT, include_str!("page/prompt.js")),
    ("/review.js", JAVASCRIPT, include_str!("page/review.js")),
    ("/state.js", JAVASCRIPT, include_str!("page/state.js")),
];
const SECURITY_HEADERS: [(&str, &str); 5] = [
    ("Content-Security-Policy", "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"),
    ("Cross-Origin-Resource-Policy", "same-origin"),
    ("X-Content-Type-Options", "nosniff"),
    ("Referrer-Policy", "same-origin"),
    ("Cache-Control", "no-store"),
];

/// The preview of one pack, bound to the loopback interface.
pub struct PreviewServer {
    server: Server,
    port: u16,
    state: Arc<State>,
    watcher: Watcher,
}

struct Reply {
    status: u16,
    media_type: &'static str,
    body: String,
}

impl PreviewServer {
    /// Binds `port`, or a free one if it is 0, for the pack in `directory`. The pack need not load.
    pub fn bind(directory: &Path, port: u16) -> Result<Self> {
        let make_error = |error: &dyn std::fmt::Display| {
            Error::new(Code::Io, format!("cannot listen on port {port}: {error}"))
                .with_help("choose another with `--port`")
        };
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).map_err(|error| make_error(&error))?;
        let port = listener.local_addr().map_err(|error| make_error(&error))?.port();
        let server = Server::from_listener(listener, None).map_err(|error| make_error(&error))?;
        let watcher = Watcher::new(WatchScope { git: Some(GitScope::References), ..WatchScope::new(directory) })?;
        Ok(Self { server, port, state: Arc::new(State::new(directory)?), watcher })
    }

    /// Returns the address of the page.
    pub fn get_url(&self) -> String {
        format!("http://{}:{}/", Ipv4Addr::LOCALHOST, self.port)
    }

    /// Serves until the process ends. Calls `report_error` if the pack can no longer be watched.
    pub fn serve_requests(self, report_error: fn(Error)) -> io::Result<()> {
        let state = self.state.clone();
        let _guard =
            self.watcher.spawn_thread(move |result| result.map_or_else(report_error, |()| state.reload_pack()));
        loop {
            let request = self.server.recv()?;
            let state = self.state.clone();
            // If no thread can start, dropping the request answers it with an error.
            let _ = crate::concurrency::create_thread_builder().spawn(move || handle_request(request, &state));
        }
    }
}

fn handle_request(mut request: Request, state: &State) -> io::Result<()> {
    let path = request.url().split('?').next().unwrap_or_default().to_owned();
    let make_json_reply =
        |value: &serde_json::Value| Reply { status: 200, media_type: "application/json", body: value.to_string() };
    let Reply { status, media_type, body } = match (request.method(), path.as_str()) {
        _ if !is_same_origin(&request) => make_error_reply(403, "the Host or Origin is not that of this server"),
        (Method::Get, "/api/events") => return stream_revisions(request.into_writer(), state),
        (Method::Get, "/api/pack") => make_json_reply(&views::describe_pack(state)),
        (Method::Get, "/api/review") => make_json_reply(state.get_snapshot().get_review()),
        (Method::Post, "/api/build") => match read_build_request(&mut request) {
            Ok(build) => make_json_reply(&views::build_prompt(state, &build)),
            Err(reply) => reply,
        },
        (Method::Get | Method::Head, _) => match ASSETS.iter().find(|(asset_path, ..)| *asset_path == path) {
            Some(&(_, media_type, text)) => Reply { status: 200, media_type, body: text.to_owned() },
            None => make_error_reply(404, "not found"),
        },
        _ => make_error_reply(405, "method not allowed"),
    };
    let content_type = format!("{media_type}; charset=utf-8");
    let headers = SECURITY_HEADERS.into_iter().chain([("Content-Type", &*content_type)]);
    let headers = headers.filter_map(|(name, value)| Header::from_bytes(name, value).ok()).collect();
    let response = Response::new(status.into(), headers, body.as_bytes(), Some(body.len()), None);
    request.respond(response.with_chunked_threshold(usize::MAX))
}

/// A loopback `Host` excludes DNS rebinding. Its port is not checked, since a forwarded port can differ.
fn is_same_origin(request: &Request) -> bool {
    let list_values = |name| {
        let headers = request.headers().iter().filter(|header| header.field.equiv(name));
        Vec::from_iter(headers.map(|header| header.value.as_str()))
    };
    let [host] = list_values("Host")[..] else { return false };
    let name = host.rsplit_once(':').filter(|(_, port)| port.parse::<u16>().is_ok()).map_or(host, |(name, _)| name);
    ["127.0.0.1", "localhost", "[::1]"].iter().any(|loopback| name.eq_ignore_ascii_case(loopback))
        && list_values("Origin").iter().all(|origin| origin.strip_prefix("http://") == Some(host))
}

fn read_build_request(request: &mut Request) -> Result<views::PageRequest, Reply> {
    let mut body = Vec::new();
    let result = request.as_reader().take(MAX_INPUT_BYTES as u64 + 1).read_to_end(&mut body);
    result.map_err(|error| make_error_reply(400, error))?;
    if body.len() > MAX_INPUT_BYTES {
        return Err(make_error_reply(
            413,
            format!("the request is larger than the limit of {} MiB", MAX_INPUT_BYTES >> 20),
        ));
    }
    serde_json::from_slice(&body).map_err(|error| make_error_reply(400, error))
}

fn make_error_reply(status: u16, message: impl std::fmt::Display) -> Reply {
    Reply { status, media_type: "text/plain", body: format!("{message}\n") }
}

/// Sends the revision of the pack as server-sent events, until the client disconnects.
fn stream_revisions(mut stream: impl Write, state: &State) -> io::Result<()> {
    /// Only a write detects that the client is gone.
    const HEARTBEAT_INTERVAL: Duration = Duration::from_secs(15);
    write!(stream, "HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\nConnection: close\r\n")?;
    for (name, value) in SECURITY_HEADERS {
        write!(stream, "{name}: {value}\r\n")?;
    }
    write!(stream, "\r\nretry: 500\n\n")?;
    let mut sent_revision = None;
    loop {
        let revision = state.wait_for_revision(sent_revision, HEARTBEAT_INTERVAL);
        if sent_revision.replace(revision) == Some(revision) {
            write!(stream, ":\n\n")?
        } else {
            write!(stream, "data: {revision}\n\n")?
        }
        stream.flush()?;
    }
}
