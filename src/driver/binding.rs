//! What the Python and JavaScript packages share. Structured values cross their boundaries as JSON text.

use std::borrow::Cow;
use std::sync::{Arc, LazyLock, Mutex, MutexGuard, PoisonError};

use minijinja::Value;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value as Json};

use super::batch::RequestLine;
pub use super::keys::KeyStyle;
use super::keys::RequestKeys;
use super::{BodyOptions, Compiler, ConversationSource, Noted, Selection};
use crate::{Code, Error, Prompt, Result, StreamDecoder, StreamEvent};

/// Parses an argument of the host.
pub fn decode_json<T: DeserializeOwned>(json: &[u8]) -> Result<T> {
    serde_json::from_slice(json).map_err(|error| Error::new(Code::Usage, format!("invalid argument: {error}")))
}

/// Serializes a result for the host.
pub fn encode_json(value: &impl Serialize) -> Result<String> {
    serde_json::to_string(value).map_err(|error| Error::new(Code::Internal, error.to_string()))
}

impl KeyStyle {
    /// Reads the options of a build.
    pub fn parse_selection(self, options: Map<String, Json>) -> Result<Selection> {
        static KEYS: LazyLock<RequestKeys> = LazyLock::new(RequestKeys::new::<Selection>);
        let (mut options, mut selection) = (options, Selection::default());
        // Most builds have only these two keys, and deserialization would copy the inputs twice.
        let values = options.get_mut("inputs").filter(|inputs| inputs.is_object()).map(Json::take);
        let model = options.get_mut("model").filter(|model| model.is_string()).map(Json::take);
        if !options.values().all(Json::is_null) {
            selection = KEYS.parse_request(options.into(), Map::new(), self)?;
        }
        if let Some(Json::Object(values)) = values {
            selection.inputs.values = values;
        }
        if let Some(Json::String(model)) = model {
            selection.target.model = Some(model);
        }
        Ok(selection)
    }

    /// Returns the request body of `prompt` for `options`.
    pub fn encode_request(self, prompt: &Prompt, options: &[u8]) -> Result<Noted<String>> {
        let mut notes = Vec::new();
        let body = self.parse_body_options(options)?.encode_request(prompt, &mut notes)?;
        Ok(Noted { value: encode_json(&body)?, notes })
    }

    /// Returns the [`RequestParts`](crate::RequestParts) of `prompt` for `options`.
    pub fn encode_request_parts(self, prompt: &Prompt, options: &[u8]) -> Result<Noted<String>> {
        let mut parts = self.parse_body_options(options)?.run_request(|options| prompt.get_request_parts(options))?;
        Ok(Noted { notes: std::mem::take(&mut parts.notes), value: encode_json(&parts)? })
    }

    fn parse_body_options(self, options: &[u8]) -> Result<BodyOptions> {
        static KEYS: LazyLock<RequestKeys> = LazyLock::new(RequestKeys::new::<BodyOptions>);
        let parse_untyped = |_| decode_json(options).map(|keys| RequestLine { keys, conversation: None });
        let RequestLine { keys, conversation } = decode_json(options).or_else(parse_untyped)?;
        let mut options: BodyOptions = KEYS.parse_request(keys.into(), Map::new(), self)?;
        options.conversation = conversation.or(options.conversation);
        // A string would be opened as a path, and a history often comes from an untrusted client.
        let name = match (&options.conversation, &options.messages) {
            (Some(ConversationSource::Path(_)), _) => "conversation",
            (_, Some(Json::String(_))) => "messages",
            _ => return Ok(options),
        };
        Err(Error::new(Code::Usage, format!("`{name}` must be a list of messages, not a string")))
    }
}

/// Returns `prompt` with the `reasoning` level of its request, which determines where a reply can start.
pub fn apply_reasoning<'a>(prompt: &'a Prompt, reasoning: Option<&str>) -> Result<Cow<'a, Prompt>> {
    let mut prompt = Cow::Borrowed(prompt);
    if let Some(level) = reasoning {
        let options = BodyOptions::from_json(serde_json::json!({"reasoning": level}))?;
        prompt.to_mut().options.reasoning = options.generation.reasoning;
    }
    Ok(prompt)
}

/// A [`StreamDecoder`] that returns its events as JSON, and refuses data after its end or an error.
pub struct ReplyDecoder(Option<StreamDecoder>);

impl ReplyDecoder {
    /// Creates the decoder of a reply to `prompt`. See [`apply_reasoning`].
    pub fn new(prompt: &Prompt, reasoning: Option<&str>) -> Result<Self> {
        Ok(Self(Some(apply_reasoning(prompt, reasoning)?.parse_stream())))
    }

    /// Decodes the next bytes of the response.
    pub fn push_bytes(&mut self, chunk: &[u8]) -> Result<String> {
        self.run_step(|decoder| decoder.push_bytes(chunk))
    }

    /// Decodes the JSON of the next event that an SDK has parsed.
    pub fn push_event(&mut self, event: &[u8]) -> Result<String> {
        self.run_step(|decoder| decoder.push_event(&decode_json(event)?))
    }

    /// Ends the stream.
    pub fn finish_stream(&mut self) -> Result<String> {
        encode_json(&self.take_decoder()?.finish_stream()?)
    }

    fn run_step(&mut self, step: impl FnOnce(&mut StreamDecoder) -> Result<Vec<StreamEvent>>) -> Result<String> {
        let mut decoder = self.take_decoder()?;
        let events = step(&mut decoder)?;
        self.0 = Some(decoder);
        encode_json(&events)
    }

    fn take_decoder(&mut self) -> Result<StreamDecoder> {
        self.0.take().ok_or_else(|| Error::new(Code::Usage, "the stream has already ended or failed"))
    }
}

/// A [`Compiler`] that remembers the last value of each input. An agent passes mostly the same values, such
/// as its MCP servers, on every turn, and comparing them costs far less than converting and validating them.
pub struct CachingCompiler {
    compiler: Compiler,
    /// By input index.
    last_values: Mutex<Vec<Option<Arc<CachedInput>>>>,
}

/// A value of an input, with its validated form.
#[derive(Debug, PartialEq)]
pub struct CachedInput {
    json: Json,
    pub(super) index: usize,
    pub(super) value: Value,
}

impl CachedInput {
    /// Returns the index of the input.
    pub fn get_index(&self) -> usize {
        self.index
    }

    /// Returns the value as the host passed it.
    pub fn get_json(&self) -> &Json {
        &self.json
    }
}

impl CachingCompiler {
    /// Creates one with an empty cache.
    pub fn new(compiler: Compiler) -> Self {
        Self { last_values: Mutex::new(vec![None; compiler.get_pack().0.manifest.inputs.len()]), compiler }
    }

    /// Returns the compiler.
    pub fn get_compiler(&self) -> &Compiler {
        &self.compiler
    }

    /// Returns the value that the input `name` last had.
    pub fn find_last_value(&self, name: &str) -> Option<Arc<CachedInput>> {
        self.get_last_value(*self.compiler.get_pack().0.manifest.input_indices.get(name)?)
    }

    /// Returns the value that the input at `index` last had.
    pub fn get_last_value(&self, index: usize) -> Option<Arc<CachedInput>> {
        self.lock_values().get(index)?.clone()
    }

    /// Validates `json`, and makes it the last value of the input `name`.
    pub fn store_value(&self, name: &str, json: Json) -> Result<Arc<CachedInput>> {
        let manifest = &self.compiler.get_pack().0.manifest;
        let index = manifest.find_input(name)?;
        let input = Arc::new(CachedInput { value: manifest.inputs[index].validate_value(json.clone())?, json, index });
        self.lock_values()[index] = Some(input.clone());
        Ok(input)
    }

    /// Builds `selection`, whose `inputs` omit those in `unchanged`. They must come from this compiler.
    pub fn build_prompt(&self, mut selection: Selection, unchanged: Vec<Arc<CachedInput>>) -> Result<Noted<Prompt>> {
        let inputs = &mut selection.inputs;
        inputs.cached_values = unchanged;
        for (name, json) in std::mem::take(&mut inputs.values) {
            inputs.cached_values.push(self.store_value(&name, json)?);
        }
        self.compiler.build_with_notes(selection)
    }

    fn lock_values(&self) -> MutexGuard<'_, Vec<Option<Arc<CachedInput>>>> {
        self.last_values.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
