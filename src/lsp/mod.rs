//! `promptc lsp`: a language server on standard input and output.
//!
//! The main thread owns all state and answers requests from the index. Other threads read messages, run `check` and
//! watch the disk, and send it events.

mod buffer;
mod checker;
mod diagnostics;
mod requests;
mod transport;
mod uri;
mod workspace;

use std::collections::VecDeque;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, Sender};

use lsp_server::{ErrorCode, Message, Notification, Request, RequestId};
use lsp_types::{TextDocumentContentChangeEvent, TextDocumentSyncKind};
use serde::Deserialize;
use serde_json::{Value as Json, json};

use buffer::Buffer;
use checker::{Job, Ticket, spawn_checker};
use diagnostics::Publisher;
use transport::{InvalidMessage, RequestError, read_message, send_response, show_warning};
use workspace::{Workspace, get_document_path};

use crate::Result;
use crate::check::Finding;
use crate::ide::TextUsage;
use crate::watch::{WatchScope, Watcher};

enum Event {
    Message(Message),
    InvalidMessage(InvalidMessage),
    InputClosed,
    Findings(Ticket, Result<Vec<Finding>>),
    CheckEnded(Ticket, TextUsage),
    /// The files of the pack in this directory have changed on disk, or can no longer be watched.
    FilesChanged(PathBuf, Result<()>),
}

#[derive(Clone, Copy, PartialEq)]
enum Phase {
    Uninitialized,
    Running,
    ShutDown,
}

struct Server {
    phase: Phase,
    workspace: Workspace,
    publisher: Publisher,
    /// The client's `workspaceEdit` capabilities.
    edit_capabilities: Json,
    /// The requests that wait for a check.
    deferred_requests: Vec<Request>,
    is_checking: bool,
    events: Sender<Event>,
    jobs: Sender<Job>,
}

#[derive(Deserialize)]
struct DocumentIdentifier {
    uri: String,
    version: Option<i64>,
    text: Option<String>,
}

/// The parameters of `didOpen`, `didChange` and `didClose`.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct DocumentParams {
    text_document: DocumentIdentifier,
    #[serde(default)]
    content_changes: Vec<TextDocumentContentChangeEvent>,
}

/// Serves a client until it exits. Returns whether it requested a shutdown first, as the protocol requires.
pub fn run_server() -> std::io::Result<bool> {
    let (sender, events) = mpsc::channel();
    let mut server = Server {
        phase: Phase::Uninitialized,
        workspace: Workspace::default(),
        publisher: Publisher::default(),
        edit_capabilities: Json::Null,
        deferred_requests: Vec::new(),
        is_checking: false,
        events: sender.clone(),
        jobs: spawn_checker(sender.clone())?,
    };
    std::thread::spawn(move || {
        let mut input = std::io::stdin().lock();
        while let Ok(Some(message)) = read_message(&mut input) {
            let _ = sender.send(message.map_or_else(Event::InvalidMessage, Event::Message));
        }
        let _ = sender.send(Event::InputClosed);
    });
    let mut backlog = VecDeque::new();
    loop {
        // A check starts only when every edit that has arrived is applied.
        let next = backlog.pop_front().or_else(|| events.try_recv().ok()).or_else(|| {
            server.start_check();
            events.recv().ok()
        });
        let Some(event) = next else { break };
        match &event {
            Event::InputClosed => break,
            Event::Message(Message::Notification(Notification { method, .. })) if method == "exit" => break,
            // Every deferred request is answered before this one.
            Event::Message(Message::Request(request)) if request.method == "shutdown" => {
                while server.start_check()
                    && let Ok(event) = events.recv()
                {
                    match event {
                        Event::Message(_) | Event::InvalidMessage(_) | Event::InputClosed => backlog.push_back(event),
                        event => server.handle_event(event),
                    }
                }
            }
            _ => {}
        }
        server.handle_event(event);
    }
    Ok(server.phase == Phase::ShutDown)
}

impl Server {
    fn handle_event(&mut self, event: Event) {
        match event {
            Event::Message(Message::Request(request)) => self.handle_request(request),
            Event::Message(Message::Notification(Notification { method, params })) if self.phase == Phase::Running => {
                if let Err(error) = self.handle_notification(&method, params) {
                    let message = format!("ignored `{method}` with invalid parameters: {error}");
                    transport::send_notification(
                        "window/logMessage",
                        json!({"type": lsp_types::MessageType::ERROR, "message": message}),
                    );
                }
            }
            Event::InvalidMessage(message) => message.send_response(),
            Event::Message(_) | Event::InputClosed => {}
            Event::Findings(ticket, result) => {
                if ticket.is_current()
                    && let Some(pack) = self.workspace.packs.get_mut(&ticket.directory)
                {
                    pack.check.is_loaded = result.is_ok();
                    pack.check.findings = result.unwrap_or_else(|error| Finding::from_error(&error));
                    self.publisher.publish_pack(&self.workspace, &ticket.directory);
                }
            }
            Event::CheckEnded(ticket, usage) => {
                self.is_checking = false;
                if ticket.is_current()
                    && let Some(pack) = self.workspace.packs.get_mut(&ticket.directory)
                {
                    pack.check.is_complete = true;
                    pack.check.usage = usage;
                    pack.check.usage_hash = pack.check.started_hash;
                }
                for request in std::mem::take(&mut self.deferred_requests) {
                    self.handle_request(request);
                }
            }
            Event::FilesChanged(_, Err(error)) => show_warning(&error.message),
            Event::FilesChanged(directory, Ok(())) => {
                if let Some(pack) = self.workspace.packs.get_mut(&directory) {
                    pack.check.invalidate();
                }
                self.assign_documents();
            }
        }
    }

    fn handle_request(&mut self, request: Request) {
        let make_error = |code, message: &str| Err(RequestError::new(code, message));
        let outcome = match (self.phase, request.method.as_str()) {
            (Phase::Uninitialized, "initialize") => Ok(Some(self.initialize_server(&request.params))),
            (Phase::Uninitialized, _) => make_error(ErrorCode::ServerNotInitialized, "the server is not initialized"),
            (Phase::ShutDown, _) => make_error(ErrorCode::InvalidRequest, "the server has shut down"),
            (_, "initialize") => make_error(ErrorCode::InvalidRequest, "the server is already initialized"),
            (_, "shutdown") => {
                self.phase = Phase::ShutDown;
                Ok(Some(Json::Null))
            }
            (_, method) => catch_unwind(AssertUnwindSafe(|| {
                requests::handle_request(&mut self.workspace, &self.edit_capabilities, method, &request.params)
            }))
            .unwrap_or_else(|_| make_error(ErrorCode::InternalError, "the request panicked; this is a bug in promptc")),
        };
        match outcome.transpose() {
            Some(result) => send_response(request.id, result),
            None => self.deferred_requests.push(request),
        }
    }

    fn initialize_server(&mut self, params: &Json) -> Json {
        self.phase = Phase::Running;
        self.edit_capabilities = params["capabilities"]["workspace"]["workspaceEdit"].clone();
        self.workspace.roots = list_folders(&params["workspaceFolders"]);
        self.workspace.roots.extend(params["rootUri"].as_str().and_then(uri::parse_uri));
        self.workspace.roots.dedup();
        json!({
            "serverInfo": {"name": "promptc", "version": env!("CARGO_PKG_VERSION")},
            "capabilities": {
                "positionEncoding": "utf-16",
                "textDocumentSync": {"openClose": true, "change": TextDocumentSyncKind::INCREMENTAL, "save": true},
                "completionProvider": {"triggerCharacters": ["{", ".", "\"", "'", "[", "/"]},
                "hoverProvider": true,
                "definitionProvider": true,
                "implementationProvider": true,
                "referencesProvider": true,
                "renameProvider": {"prepareProvider": true},
                "codeActionProvider": {"codeActionKinds": ["quickfix"]},
                "workspace": {"workspaceFolders": {"supported": true, "changeNotifications": true}},
            },
        })
    }

    fn handle_notification(&mut self, method: &str, params: Json) -> serde_json::Result<()> {
        match method {
            "textDocument/didOpen" | "textDocument/didChange" | "textDocument/didClose" => {
                self.synchronize_document(method, serde_json::from_value(params)?);
            }
            // A save can turn a directory into a pack.
            "textDocument/didSave" => self.assign_documents(),
            "workspace/didChangeWatchedFiles" => {
                for pack in self.workspace.packs.values_mut() {
                    pack.check.invalidate();
                }
                self.assign_documents();
            }
            "workspace/didChangeWorkspaceFolders" => {
                let removed = list_folders(&params["event"]["removed"]);
                self.workspace.roots.retain(|root| !removed.contains(root));
                self.workspace.roots.extend(list_folders(&params["event"]["added"]));
            }
            "$/cancelRequest" => {
                let id = RequestId::deserialize(&params["id"])?;
                for request in self.deferred_requests.extract_if(.., |request| request.id == id) {
                    send_response(request.id, Err(RequestError::new(ErrorCode::RequestCanceled, "cancelled")));
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn synchronize_document(
        &mut self,
        method: &str,
        DocumentParams { text_document, content_changes }: DocumentParams,
    ) {
        let DocumentIdentifier { uri, version, text } = text_document;
        let Some(path) = get_document_path(&uri) else { return };
        for request in self.deferred_requests.extract_if(.., |request| request.params["textDocument"]["uri"] == uri) {
            send_response(request.id, Err(RequestError::new(ErrorCode::ContentModified, "the document changed")));
        }
        self.invalidate_packs(&path);
        if method == "textDocument/didChange" {
            if let Some(buffer) = self.workspace.buffers.get_mut(&path) {
                buffer.version = version.unwrap_or(buffer.version);
                for change in &content_changes {
                    buffer.apply_change(change);
                }
            }
            return;
        }
        match text {
            Some(text) if method == "textDocument/didOpen" => {
                self.workspace.buffers.insert(path.clone(), Buffer::new(uri, version.unwrap_or(0), &text))
            }
            _ => self.workspace.buffers.remove(&path),
        };
        self.assign_documents();
        self.invalidate_packs(&path);
    }

    /// Schedules a check of each pack that reads the file at `path`.
    fn invalidate_packs(&mut self, path: &Path) {
        for (directory, pack) in &mut self.workspace.packs {
            if pack.documents.contains_key(path) || pack.find_display_path(directory, path).is_some() {
                pack.check.invalidate();
            }
        }
    }

    /// Updates the set of open packs: clears the diagnostics of those that close, and watches the new ones.
    fn assign_documents(&mut self) {
        for (directory, mut pack) in self.workspace.assign_documents() {
            pack.check.invalidate();
            self.publisher.publish_pack(&self.workspace, &directory);
        }
        for (directory, pack) in self.workspace.packs.iter_mut().filter(|(_, pack)| pack.watch_guard.is_none()) {
            let events = self.events.clone();
            let event_directory = directory.clone();
            let send_event = move |result| _ = events.send(Event::FilesChanged(event_directory.clone(), result));
            match Watcher::new(WatchScope::new(directory)) {
                Ok(watcher) => pack.watch_guard = Some(watcher.spawn_thread(send_event)),
                Err(error) => show_warning(&error.message),
            }
        }
    }

    /// Starts a check if a pack needs one and none is running. Returns whether one is running now.
    fn start_check(&mut self) -> bool {
        if self.is_checking || self.phase != Phase::Running {
            return self.is_checking;
        }
        let Some((directory, pack)) = self.workspace.packs.iter_mut().find(|(_, pack)| pack.check.needs_check()) else {
            return false;
        };
        let directory = directory.clone();
        let open_paths = pack.documents.values().cloned().collect();
        let ticket = pack.check.create_ticket(directory.clone());
        self.is_checking =
            self.jobs.send(Job { ticket, source: self.workspace.create_source(&directory), open_paths }).is_ok();
        self.workspace.refresh_index(&directory);
        self.workspace.packs.entry(directory).and_modify(|pack| pack.check.started_hash = pack.index.hash_structure());
        self.is_checking
    }
}

fn list_folders(folders: &Json) -> Vec<PathBuf> {
    folders.as_array().into_iter().flatten().filter_map(|folder| uri::parse_uri(folder["uri"].as_str()?)).collect()
}
