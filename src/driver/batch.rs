//! `build --batch`: one JSON response for each JSON request.

use serde::de::{Deserializer, IgnoredAny, MapAccess, Visitor};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value as Json, json};

use super::build::BUILD_KEYS;
use super::keys::KeyStyle;
use super::{BuildOutput, BuildRequest, Compiler, ConversationSource, Noted, ParseRequest};
use crate::syntax::read_json;
use crate::{Error, Reply, Result};

/// Processes the lines of `build --batch`.
pub struct Batch {
    compiler: Compiler,
    /// The keys that a line inherits. The inputs are in `compiler`.
    default_keys: Map<String, Json>,
    default_conversation: Option<ConversationSource>,
    #[cfg(feature = "fs")]
    default_workspace: super::WorkspaceOptions,
}

/// A line of the batch. Its conversation, which can be large, is deserialized without an intermediate JSON value.
#[derive(Default)]
pub(super) struct RequestLine {
    pub keys: Map<String, Json>,
    pub conversation: Option<ConversationSource>,
}

/// The response to one line. It serializes as `{id, result, notes}` or `{id, error}`.
#[derive(Debug, Serialize)]
pub struct BatchResponse {
    id: Json,
    #[serde(flatten)]
    outcome: Outcome,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    notes: Vec<String>,
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "lowercase")]
enum Outcome {
    Result(BuildOutput),
    #[serde(rename = "result")]
    Reply(Box<Reply>),
    Error(String),
}

impl Batch {
    /// Creates a batch whose lines inherit `defaults`. Its files are read, and its workspace is scanned, only now.
    pub fn new(compiler: &Compiler, defaults: BuildRequest) -> Result<Noted<Self>> {
        let BuildRequest { format, mut body, selection } = defaults;
        body.read_files(compiler.get_caller())?;
        let default_conversation = body.conversation.take();
        let mut default_keys = Map::new();
        for group in [json!({"format": format}), json!(body), json!(selection.target)] {
            if let Json::Object(keys) = group {
                default_keys.extend(keys.into_iter().filter(|(_, value)| !value.is_null()));
            }
        }
        #[cfg(feature = "fs")]
        let default_workspace = selection.inputs.workspace.clone();
        let Noted { value: compiler, notes } = compiler.with_inputs(selection.inputs)?;
        let value = Self {
            compiler,
            default_keys,
            default_conversation,
            #[cfg(feature = "fs")]
            default_workspace,
        };
        Ok(Noted { value, notes })
    }

    /// Processes one line. A failure is part of the response.
    pub fn process_line(&self, line: &[u8]) -> BatchResponse {
        let text = str::from_utf8(line).map_err(|_| Error::new(crate::Code::InvalidFile, "the line is not UTF-8 text"));
        let mut request = match text.and_then(RequestLine::parse_text) {
            Ok(request) => request,
            Err(error) => return BatchResponse::from_error(line, &error),
        };
        let id = request.keys.swap_remove("id").unwrap_or(Json::Null);
        match self.process_request(request) {
            Ok((outcome, notes)) => BatchResponse { id, outcome, notes },
            Err(error) => BatchResponse { id, outcome: Outcome::Error(error.to_string()), notes: Vec::new() },
        }
    }

    fn process_request(&self, RequestLine { mut keys, conversation }: RequestLine) -> Result<(Outcome, Vec<String>)> {
        let reply = keys.swap_remove("reply").unwrap_or(Json::Null);
        let mut request: BuildRequest =
            BUILD_KEYS.parse_request(keys.into(), self.default_keys.clone(), KeyStyle::BatchLine)?;
        request.body.conversation =
            conversation.or(request.body.conversation).or_else(|| self.default_conversation.clone());
        #[cfg(feature = "fs")]
        request.selection.inputs.workspace.inherit_defaults(&self.default_workspace);
        if reply.is_null() {
            return self.compiler.build(request).map(|output| (Outcome::Result(output.value), output.notes));
        }
        let parsed = self.compiler.parse(ParseRequest::new(request, reply))?;
        Ok((Outcome::Reply(Box::new(parsed.value)), parsed.notes))
    }
}

impl BatchResponse {
    /// Creates the response to a `line` that cannot be parsed. It has the line's `id` if that is readable.
    pub fn from_error(line: &[u8], error: &Error) -> Self {
        let mut id = Json::Null;
        // Skipped values are not validated, so a lone surrogate before the `id` does not hide it.
        let _ = serde_json::Deserializer::from_str(&String::from_utf8_lossy(line)).deserialize_map(IdVisitor(&mut id));
        Self { id, outcome: Outcome::Error(error.to_string()), notes: Vec::new() }
    }
}

impl RequestLine {
    /// An invalid conversation stays in `keys`, so that it is reported like any other invalid key.
    fn parse_text(text: &str) -> Result<Self> {
        const NAME: &str = "the line";
        read_json(NAME, text).or_else(|_| read_json(NAME, text).map(|keys| Self { keys, conversation: None }))
    }
}

impl<'de> Deserialize<'de> for RequestLine {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Self::default())
    }
}

impl<'de> Visitor<'de> for RequestLine {
    type Value = Self;

    fn expecting(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut access: A) -> Result<Self, A::Error> {
        while let Some(key) = access.next_key::<String>()? {
            if key == "conversation" {
                self.conversation = access.next_value()?;
            } else {
                self.keys.insert(key, access.next_value()?);
            }
        }
        Ok(self)
    }
}

struct IdVisitor<'a>(&'a mut Json);

impl<'de> Visitor<'de> for IdVisitor<'_> {
    type Value = ();

    fn expecting(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut access: A) -> Result<(), A::Error> {
        while access.next_key::<String>()?.is_some_and(|key| key != "id") {
            access.next_value::<IgnoredAny>()?;
        }
        *self.0 = access.next_value()?;
        Ok(())
    }
}
