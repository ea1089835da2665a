//! Reads the options of a build and of a request.

use std::sync::LazyLock;

use serde_json::{Map, Value as Json};

use super::{KeyStyle, decode_json};
use crate::driver::batch::RequestLine;
use crate::driver::keys::RequestKeys;
use crate::{BodyOptions, Code, ConversationSource, Error, Result, Selection};

pub(super) fn parse_selection(options: &str, key_style: KeyStyle) -> Result<Selection> {
    static KEYS: LazyLock<RequestKeys> = LazyLock::new(RequestKeys::new::<Selection>);
    KEYS.parse_request(decode_json(options)?, Map::new(), key_style)
}

pub(super) fn parse_body_options(options: &str, key_style: KeyStyle) -> Result<BodyOptions> {
    static KEYS: LazyLock<RequestKeys> = LazyLock::new(RequestKeys::new::<BodyOptions>);
    let line: RequestLine = match decode_json(options) {
        Ok(line) => line,
        // `parse_request` then reports an invalid conversation with the name of its key.
        Err(_) => RequestLine { keys: decode_json(options)?, conversation: None },
    };
    let mut options: BodyOptions = KEYS.parse_request(line.keys.into(), Map::new(), key_style)?;
    options.conversation = line.conversation.or(options.conversation);
    // A string would be opened as a path, and a history often comes from an untrusted client.
    let name = match (&options.conversation, &options.messages) {
        (Some(ConversationSource::Path(_)), _) => "conversation",
        (_, Some(Json::String(_))) => "messages",
        _ => return Ok(options),
    };
    Err(Error::new(Code::Usage, format!("`{name}` must be a list of messages, not a string")))
}

/// Returns the JSON Schemas of the options of a `build` and of a `request`. Tests compare each package's types with them.
#[cfg(debug_assertions)]
pub fn encode_option_schemas() -> String {
    let schemas = serde_json::json!({
        "build": schemars::schema_for!(Selection),
        "request": schemars::schema_for!(BodyOptions),
    });
    schemas.to_string()
}
