//! The format of `models.toml`.

use std::collections::BTreeMap;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::Deserialize;

use super::{Api, Settings, Version};
use crate::syntax::{Map, Text};

/// Providers, model lines and families. A pack's entries take precedence over the built-in ones.
#[derive(Deserialize, JsonSchema, Default)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct TableFile {
    /// The services that host models, by id.
    pub(super) providers: Map<ProviderFile>,
    /// The model lines, by the name that templates see as `model.line`.
    pub(super) lines: Map<LineFile>,
    /// The family of an unknown model whose id starts with this vendor.
    pub(super) vendors: Map<Text>,
    /// The family and provider of an unknown id.
    pub(super) fallback: Fallback,
    /// Request settings. Every matching rule applies, and a later one takes precedence.
    pub(super) requests: Vec<Settings>,
}

#[derive(Deserialize, JsonSchema, Default)]
#[serde(default, deny_unknown_fields)]
pub(super) struct ProviderFile {
    /// Other spellings of its id.
    pub(super) aliases: Option<Vec<String>>,
    /// Prefixes of the model ids that only this provider accepts, such as `arn:aws:bedrock:`.
    pub(super) id_prefixes: Option<Vec<String>>,
    /// Its API format; `openai-chat` by default.
    pub(super) api: Option<Api>,
    /// Models that use another API format. The first matching entry applies.
    pub(super) except: Option<Vec<Exception>>,
    /// Whether it accepts tool definitions in the request.
    pub(super) native_tools: Option<bool>,
    /// Whether it runs on the user's machine.
    pub(super) local: Option<bool>,
    /// Whether it forwards requests to other providers.
    pub(super) gateway: Option<bool>,
}

/// A rule that selects another API format for some of a provider's models.
#[derive(Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Exception {
    /// Only models of this line.
    pub line: Option<String>,
    /// Only this version and later ones.
    #[schemars(with = "Option<String>")]
    pub since: Option<Version>,
    /// Only models whose normalized name contains this text.
    pub name: Option<String>,
    /// The API format of the matching models.
    pub api: Api,
}

#[derive(Deserialize, JsonSchema, Default)]
#[serde(default, deny_unknown_fields)]
pub(super) struct LineFile {
    /// Words that identify the line in a normalized id; by default its name. A leading `^` anchors a word at the start
    /// of the id, and a final `#` requires a digit next. The version is the first number after the word.
    pub(super) pattern: Option<Vec<String>>,
    /// The family, which sets the base style.
    pub(super) family: Option<Arc<str>>,
    /// The vendor's own API, used when the id names no provider.
    pub(super) provider: Option<Text>,
    /// The version of an id that has none, by a substring of its name.
    #[schemars(with = "Option<BTreeMap<String, String>>")]
    pub(super) assume: Option<BTreeMap<String, Version>>,
    /// Real ids, which `diff` and `check` try.
    pub(super) examples: Option<Vec<Text>>,
}

#[derive(Deserialize, JsonSchema, Default)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Fallback {
    /// The family of an unknown model.
    pub(super) family: Option<Arc<str>>,
    /// The provider of a model that has no known vendor.
    pub(super) provider: Option<Text>,
}

impl TableFile {
    pub const PATH: &str = "models.toml";
}
