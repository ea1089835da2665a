//! A language client that drives the real server.

use std::collections::{BTreeMap, VecDeque};
use std::io::{BufRead, BufReader, Read, Write};
use std::process::Stdio;
use std::sync::mpsc::Receiver;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use serde_json::{Value as Json, json};

use super::{ChildGuard, TIMEOUT, spawn_reader};
use crate::project::{BINARY, Project};

/// Marks the cursor in the text of a test.
pub const CURSOR: char = '¦';

pub struct Client<'a> {
    pub project: &'a Project,
    pub server: ChildGuard,
    messages: Receiver<Json>,
    /// Received, and not yet expected.
    pub backlog: VecDeque<Json>,
    /// The text of each open document.
    documents: BTreeMap<String, String>,
    /// The last request id or document version.
    pub counter: i64,
}

impl<'a> Client<'a> {
    pub fn spawn_server(project: &'a Project) -> Self {
        let mut command = project.create_command(BINARY);
        let mut server = command.arg("lsp").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let mut output = BufReader::new(server.stdout.take().unwrap());
        let messages = spawn_reader(move || {
            let mut header = String::new();
            (0..2).try_for_each(|_| output.read_line(&mut header).map(drop)).ok()?;
            let mut body = vec![0; header.strip_prefix("Content-Length: ")?.trim().parse().unwrap()];
            output.read_exact(&mut body).ok()?;
            Some(serde_json::from_slice(&body).unwrap())
        });
        Self {
            project,
            server: ChildGuard(server),
            messages,
            backlog: VecDeque::new(),
            documents: BTreeMap::new(),
            counter: 0,
        }
    }

    pub fn new(project: &'a Project) -> Self {
        let mut client = Self::spawn_server(project);
        let edits = json!({"documentChanges": true, "resourceOperations": ["create", "rename"]});
        let params = json!({"rootUri": client.get_uri(""), "capabilities": {"workspace": {"workspaceEdit": edits}}});
        client.send_request("initialize", params);
        client.send_notification("initialized", json!({}));
        client
    }

    pub fn get_uri(&self, path: &str) -> String {
        const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'_').remove(b'-');
        format!("file://{}", utf8_percent_encode(self.project.get_path(path).to_str().unwrap(), ESCAPED))
    }

    pub fn get_path(&self, uri: &Json) -> String {
        let path = uri.as_str().unwrap().strip_prefix(&self.get_uri("")).unwrap();
        percent_decode_str(path).decode_utf8().unwrap().into_owned()
    }

    pub fn send_bytes(&mut self, bytes: impl AsRef<[u8]>) {
        self.server.0.stdin.as_mut().unwrap().write_all(bytes.as_ref()).unwrap();
    }

    pub fn send_body(&mut self, body: &str) {
        self.send_bytes(format!("Content-Length: {}\r\n\r\n{body}", body.len()));
    }

    pub fn send_notification(&mut self, method: &str, params: Json) {
        self.send_body(&json!({"jsonrpc": "2.0", "method": method, "params": params}).to_string());
    }

    /// Returns the whole response.
    pub fn send_request(&mut self, method: &str, params: Json) -> Json {
        self.counter += 1;
        let id = self.counter;
        self.send_body(&json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params}).to_string());
        self.wait_for_message(|message| message["id"] == id)
    }

    pub fn wait_for_message(&mut self, is_expected: impl Fn(&Json) -> bool) -> Json {
        loop {
            if let Some(index) = self.backlog.iter().position(&is_expected) {
                return self.backlog.remove(index).unwrap();
            }
            let message = self.messages.recv_timeout(TIMEOUT);
            self.backlog.push_back(message.unwrap_or_else(|error| panic!("{error}; received {:?}", self.backlog)));
        }
    }

    /// Opens the document at `path`, or replaces its text. Returns its version.
    pub fn set_text(&mut self, path: &str, text: &str) -> i64 {
        self.counter += 1;
        let document = json!({"uri": self.get_uri(path), "version": self.counter, "text": text});
        let is_open = self.documents.insert(path.to_owned(), text.to_owned()).is_some();
        let method = if is_open { "textDocument/didChange" } else { "textDocument/didOpen" };
        self.send_notification(method, json!({"textDocument": document, "contentChanges": [{"text": text}]}));
        self.counter
    }

    pub fn get_text(&self, path: &str) -> String {
        let read_file = || std::fs::read_to_string(self.project.get_path(path)).unwrap_or_default();
        self.documents.get(path).cloned().unwrap_or_else(read_file)
    }

    /// Sets the text of a document, and returns its diagnostics.
    pub fn check_text(&mut self, path: &str, text: &str) -> String {
        let version = self.set_text(path, text);
        self.wait_for_diagnostics(path, |params| params["version"] == version)
    }

    /// Returns a line for each diagnostic, with the first line of its message.
    pub fn wait_for_diagnostics(&mut self, path: &str, is_expected: impl Fn(&Json) -> bool) -> String {
        let uri = self.get_uri(path);
        let message =
            self.wait_for_message(|message| message["params"]["uri"] == uri && is_expected(&message["params"]));
        let format_diagnostic = |diagnostic: &Json| {
            let message = diagnostic["message"].as_str().unwrap().lines().next().unwrap();
            format!("{} {}: {message}\n", format_range(&diagnostic["range"]), diagnostic["code"].as_str().unwrap())
        };
        message["params"]["diagnostics"].as_array().unwrap().iter().map(format_diagnostic).collect()
    }

    /// Sets the text of a document, and sends `textDocument/METHOD` at its [`CURSOR`].
    pub fn request_at_cursor(&mut self, method: &str, path: &str, text: &str, mut params: Json) -> Json {
        let (before, after) = text.split_once(CURSOR).unwrap();
        self.set_text(path, &[before, after].concat());
        let character = before.rsplit('\n').next().unwrap().encode_utf16().count();
        params["position"] = json!({"line": before.matches('\n').count(), "character": character});
        params["range"] = json!({"start": params["position"], "end": params["position"]});
        params["textDocument"] = json!({"uri": self.get_uri(path)});
        self.send_request(&format!("textDocument/{method}"), params)
    }

    /// Sends `textDocument/METHOD` at the [`CURSOR`] of `excerpt`, which is a part of the file at `path`.
    pub fn request_at_excerpt(&mut self, method: &str, path: &str, excerpt: &str, params: Json) -> Json {
        let text = self.get_text(path).replacen(&excerpt.replace(CURSOR, ""), excerpt, 1);
        self.request_at_cursor(method, path, &text, params)
    }

    /// Applies a `WorkspaceEdit`, and saves each file that it changes.
    pub fn apply_edit(&mut self, edit: &Json) {
        let changes = edit["changes"].as_object().into_iter().flatten();
        let changes = changes.map(|(uri, edits)| json!({"textDocument": {"uri": uri}, "edits": edits}));
        for change in changes.chain(edit["documentChanges"].as_array().cloned().unwrap_or_default()) {
            match change["kind"].as_str() {
                Some("create") => self.project.write_file(&self.get_path(&change["uri"]), ""),
                Some(_) => {
                    let [old, new] =
                        ["oldUri", "newUri"].map(|key| self.project.get_path(&self.get_path(&change[key])));
                    std::fs::rename(old, new).unwrap();
                    self.documents.remove(&self.get_path(&change["oldUri"]));
                    self.send_notification("textDocument/didClose", json!({"textDocument": {"uri": change["oldUri"]}}));
                }
                None => {
                    let path = self.get_path(&change["textDocument"]["uri"]);
                    let mut text = self.get_text(&path);
                    for edit in change["edits"].as_array().unwrap().iter().rev() {
                        let [start, end] = ["start", "end"].map(|key| get_offset(&text, &edit["range"][key]));
                        text.replace_range(start..end, edit["newText"].as_str().unwrap());
                    }
                    self.project.write_file(&path, &text);
                    self.set_text(&path, &text);
                }
            }
        }
    }
}

pub fn format_range(range: &Json) -> String {
    let [start, end] = ["start", "end"].map(|key| format!("{}:{}", range[key]["line"], range[key]["character"]));
    format!("{start}-{end}")
}

fn get_offset(text: &str, position: &Json) -> usize {
    let [line, character] = ["line", "character"].map(|key| position[key].as_u64().unwrap() as usize);
    let start: usize = text.split_inclusive('\n').take(line).map(str::len).sum();
    start + String::from_utf16(&Vec::from_iter(text[start..].encode_utf16().take(character))).unwrap().len()
}
