//! Variant files, and the keys that routing needs.

use std::sync::Arc;

use index_vec::IndexVec;
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer};

use super::component::Override;
use super::data::Data;
use super::layers::{Layers, make_duplicate_error};
use super::merge::ListEdit;
use super::schema::{KeyRole, ValueRole};
use super::{FileKind, MessageItem, VariantId};
use crate::diagnostic::SourceFile;
use crate::source::Format;
use crate::syntax::{Document, FromMap, Map, Text, allow_string, deserialize_text_or_map};
use crate::template::{Expression, Template};
use crate::{Code, Error, GenerationOptions, Result, Span, Target};

/// The id of the variant that is selected when no `match` is true.
pub(crate) const GENERIC: &str = "generic";
const DEFAULT_PRIORITY: i64 = 100;
const MAX_CHAIN: usize = 64;

/// The sections and tools for a group of models.
#[derive(Deserialize, JsonSchema, Default)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct VariantFile {
    /// The purpose of the variant.
    pub(super) description: Option<Text>,
    /// A free-form revision identifier.
    pub(super) version: Option<Data>,
    /// Tags for `list --tag`.
    pub(super) tags: ListEdit<Text>,
    /// Numeric labels. `use_native_tools: 1` allows native tool calls.
    pub(super) labels: Map<Data>,
    /// The variant that it inherits from; `generic` by default.
    #[schemars(extend("x-values" = ValueRole::VariantReference))]
    pub(super) extends: Option<Text>,
    /// Among matching variants, the highest priority is selected; 100 by default.
    pub(super) priority: Option<i64>,
    /// The condition under which a model is routed to it.
    #[schemars(extend("x-values" = ValueRole::Expression))]
    pub(super) r#match: Option<Expression>,
    /// Models that must be routed to it. `diff`, `check` and `snapshot` build them.
    pub(super) examples: ListEdit<Example>,
    /// Its sections, in order.
    #[schemars(extend("x-values" = ValueRole::ComponentReference))]
    pub(super) components: Option<ListEdit<Text>>,
    /// Its tools, in order, by id or wire name.
    #[schemars(extend("x-values" = ValueRole::ToolReference))]
    pub(super) tools: ListEdit<Text>,
    /// Its layout as a template, with `{{NAME_SECTION}}` for each component.
    #[schemars(extend("x-values" = ValueRole::Layout))]
    pub(crate) template: Option<Text>,
    /// The line between sections; `====` by default.
    pub(super) separator: Option<Text>,
    /// Its overrides of components.
    #[schemars(extend("x-keys" = KeyRole::ComponentDeclaration))]
    pub(super) overrides: Map<Override>,
    /// Values that any template can print by name.
    #[schemars(extend("x-keys" = KeyRole::PlaceholderDeclaration, "x-values" = ValueRole::Template))]
    pub(crate) placeholders: Map<Template>,
    /// Free-form values, which templates see as `config`.
    pub(super) config: Map<Data>,
    /// Messages that follow the system prompt.
    pub(crate) messages: ListEdit<MessageItem>,
    /// Options of the request of the prompt `main`.
    #[schemars(extend("x-values" = ValueRole::RequestOptions))]
    pub(crate) request: Option<GenerationOptions>,
    /// The JSON Schema of the reply to the prompt `main`.
    #[schemars(extend("x-values" = ValueRole::JsonSchema))]
    pub(crate) output: Option<Data>,
    /// The maximum token count of the system prompt and tools; `check` fails above it.
    pub(super) budget: Option<Budget>,
}

/// A model id, or a model with its provider and inputs.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(remote = "Self", deny_unknown_fields)]
#[schemars(!remote, transform = allow_string)]
pub(crate) struct Example {
    /// The model's id.
    pub model: Text,
    /// The provider, if the id does not determine it.
    pub provider: Option<Text>,
    /// Inputs that differ from their defaults.
    #[serde(default)]
    #[schemars(extend("x-keys" = KeyRole::InputReference, "x-values" = ValueRole::InputValue))]
    pub inputs: Map<Data>,
}

pub(crate) struct LayerFile {
    pub layer: usize,
    pub file: Arc<SourceFile>,
    pub keys: VariantFile,
}

/// The keys of a variant that are not inherited, and its files.
pub(crate) struct VariantHeader {
    pub id: Arc<str>,
    pub description: Option<Text>,
    pub version: Option<Data>,
    pub tags: Vec<Text>,
    pub priority: i64,
    pub matcher: Option<Expression>,
    pub examples: Vec<Example>,
    /// This variant, then its ancestors.
    pub chain: Vec<VariantId>,
    /// Ordered from the lowest layer to the top.
    pub files: Vec<LayerFile>,
}

pub(crate) struct Variants {
    /// Sorted by id.
    headers: IndexVec<VariantId, VariantHeader>,
    /// The variants that have a `match`, by descending priority.
    pub matchers: Vec<VariantId>,
    pub generic: VariantId,
}

impl Variants {
    /// If `errors` grows, the result is incomplete. With `has_prompts`, `generic` is optional.
    pub(super) fn load(layers: &Layers, has_prompts: bool, checks_references: bool, errors: &mut Vec<Error>) -> Self {
        let mut files = std::collections::BTreeMap::<String, Vec<LayerFile>>::new();
        let error_count = errors.len();
        for (layer, pack) in layers.get_all().iter().enumerate().rev() {
            for (stem, file, keys) in pack.parse_documents(FileKind::Variant, errors) {
                let same_id = files.entry(stem.to_lowercase()).or_default();
                match same_id.last().filter(|first| first.layer == layer) {
                    Some(first) => {
                        errors.push(make_duplicate_error("variant", &stem, &first.file.path, file.get_span_at(0)))
                    }
                    None => same_id.push(LayerFile { layer, file, keys }),
                }
            }
        }
        let checks_references = checks_references && errors.len() == error_count;
        if !files.contains_key(GENERIC) {
            if checks_references && !has_prompts {
                let name = layers.get_all()[0].get_name();
                let message = format!("the pack in `{name}` has no `prompts/main.md` and no `variants/generic.yaml`");
                let help = "add one, or set `extends = \"builtin\"` in promptc.toml; `promptc init` creates a pack";
                errors.push(layers.add_extension_help(
                    Error::new(Code::InvalidPack, message).with_help(help),
                    "variants",
                    GENERIC,
                ));
            }
            let file = SourceFile::new("<default variant>", "labels: {use_native_tools: 1}\n");
            let keys = Document::parse_file(&file, Format::Yaml).expect("the default variant is valid");
            files.insert(GENERIC.to_owned(), vec![LayerFile { layer: layers.get_all().len() - 1, file, keys }]);
        }
        let generic = VariantId::new(files.keys().take_while(|id| *id != GENERIC).count());
        let headers = files.into_iter().map(|(id, files)| VariantHeader::new(&id, files, errors)).collect();
        let mut variants = Self { headers, matchers: Vec::new(), generic };
        if checks_references {
            for index in variants.headers.indices() {
                match variants.resolve_chain(index) {
                    Ok(chain) => variants.headers[index].chain = chain,
                    Err(error) if errors.contains(&error) => {}
                    Err(error) => errors.push(error),
                }
            }
        }
        variants.matchers =
            variants.headers.indices().filter(|&index| variants.headers[index].matcher.is_some()).collect();
        variants.matchers.sort_by_key(|&index| std::cmp::Reverse(variants.headers[index].priority));
        variants
    }

    pub fn get_all(&self) -> &IndexVec<VariantId, VariantHeader> {
        &self.headers
    }

    pub fn find_index(&self, id: &str) -> Result<VariantId> {
        let index = self.headers.binary_search_by_key(&id.to_lowercase().as_str(), |header| &header.id);
        index.map_err(|_| {
            Error::from_unknown_name(Code::UnknownVariant, "variant", id, self.headers.iter().map(|header| &header.id))
        })
    }

    /// Returns whether routing can select the variant at `index`.
    pub fn is_routable(&self, index: VariantId) -> bool {
        self.headers[index].matcher.is_some() || index == self.generic
    }

    fn resolve_chain(&self, start: VariantId) -> Result<Vec<VariantId>> {
        let mut chain = vec![start];
        let mut last_extends = None;
        loop {
            let current = chain[chain.len() - 1];
            let extends = self.headers[current].files.iter().rev().find_map(|file| file.keys.extends.as_ref());
            let parent = match extends {
                Some(id) => self.find_index(id).map_err(|error| error.with_span(id.get_span()))?,
                None if current == self.generic => return Ok(chain),
                None => self.generic,
            };
            last_extends = extends.or(last_extends);
            let is_cycle = chain.contains(&parent);
            chain.push(parent);
            let error = if is_cycle {
                let ids: Vec<_> = chain.iter().map(|&index| &self.headers[index].id).collect();
                Error::from_cycle(Code::InvalidPack, &ids)
            } else if chain.len() > MAX_CHAIN {
                Error::from_limit(format!("more than {MAX_CHAIN} variants extend one another"))
            } else {
                continue;
            };
            return Err(error.with_span(last_extends.map_or_else(|| self.headers[start].get_span(), Text::get_span)));
        }
    }
}

impl VariantHeader {
    fn new(id: &str, files: Vec<LayerFile>, errors: &mut Vec<Error>) -> Self {
        let mut tags = Vec::new();
        let mut examples = Vec::new();
        for LayerFile { keys, .. } in &files {
            errors.extend(keys.tags.apply_to(&mut tags, "tag", Text::to_string).err());
            errors.extend(keys.examples.apply_to(&mut examples, "example", |example| example.model.to_string()).err());
        }
        let list_keys_from_top = || files.iter().rev().map(|file| &file.keys);
        Self {
            id: id.into(),
            description: list_keys_from_top().find_map(|keys| keys.description.clone()),
            version: list_keys_from_top().find_map(|keys| keys.version.clone()),
            tags,
            priority: list_keys_from_top().find_map(|keys| keys.priority).unwrap_or(DEFAULT_PRIORITY),
            matcher: list_keys_from_top().find_map(|keys| keys.r#match.clone()),
            examples,
            chain: Vec::new(),
            files,
        }
    }

    pub fn get_span(&self) -> Span {
        self.files[self.files.len() - 1].file.get_span_at(0)
    }
}

impl VariantFile {
    pub(super) fn has_layout(&self) -> bool {
        self.template.is_some() || self.components.is_some()
    }
}

impl Example {
    pub fn to_target(&self) -> Target {
        Target { provider: self.provider.as_ref().map(Text::to_string), ..Target::new(&*self.model) }
    }
}

impl<'de> Deserialize<'de> for Example {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let from_model = |model| Self { model, provider: None, inputs: Map::default() };
        deserialize_text_or_map(deserializer, "a model id, or a map with `model`, `provider` and `inputs`", from_model)
    }
}

impl<'de> FromMap<'de> for Example {
    fn from_map<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Self::deserialize(deserializer)
    }
}

/// The value of `budget`, with its source position.
#[derive(Debug, Clone, JsonSchema)]
#[schemars(with = "usize", inline)]
pub(crate) struct Budget {
    pub token_count: usize,
    pub text: Text,
}

impl<'de> Deserialize<'de> for Budget {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let token_count = usize::deserialize(deserializer)?;
        Ok(Self { token_count, text: Text::from_scalar(&token_count.to_string())? })
    }
}
