//! The contents of a pack, for `promptc list`.

use std::sync::Arc;

use serde::Serialize;
use serde_json::Value as Json;

use super::{Data, Kind, Pack, Prompts};
use crate::syntax::Text;
use crate::template::Expression;
use crate::{Provider, Result};

macro_rules! define_entries {
    ($($(#[$doc:meta])+ $name:ident { $($(#[$field_doc:meta])+ $field:ident: $type:ty,)+ })+) => {$(
        $(#[$doc])+
        #[derive(Debug, Clone, Serialize)]
        #[non_exhaustive]
        pub struct $name {
            $($(#[$field_doc])+ pub $field: $type,)+
        }
    )+};
}

define_entries! {
    /// The contents of a pack. It serializes as `promptc list --format json` does.
    Catalog {
        /// `main` first, then sorted by name.
        prompts: Vec<PromptInfo>,
        /// Sorted by id.
        variants: Vec<VariantInfo>,
        /// The components.
        components: Vec<ComponentInfo>,
        /// The tools.
        tools: Vec<ToolInfo>,
        /// The standard inputs, then those of the pack.
        inputs: Vec<InputInfo>,
        /// The presets.
        presets: Vec<PresetInfo>,
        /// The providers of `models.toml`.
        providers: Vec<Provider>,
    }
    /// A prompt of a [`Catalog`].
    PromptInfo {
        /// The name for `--prompt`.
        name: Arc<str>,
        /// Its `description`.
        description: Option<String>,
        /// The path of its shared file. `None` if only variants define it.
        source: Option<Arc<str>>,
        /// The variants that have their own file for it.
        overridden_by: Vec<String>,
    }
    /// A variant of a [`Catalog`].
    VariantInfo {
        /// Its id.
        id: Arc<str>,
        /// Its `description`.
        description: Option<String>,
        /// Its `version`.
        version: Option<Json>,
        /// Its `tags`.
        tags: Vec<String>,
        /// Its `labels`, including inherited ones.
        labels: Json,
        /// The id of its parent.
        extends: Option<Arc<str>>,
        /// Its `priority`, if it has a `match`.
        priority: Option<i64>,
        /// Its `match`.
        r#match: Option<String>,
    }
    /// A component of a [`Catalog`].
    ComponentInfo {
        /// Its canonical id.
        id: Arc<str>,
        /// Its `description`.
        description: Option<String>,
        /// The path of its shared definition, or else of its first override.
        source: Arc<str>,
        /// The variants that override it.
        overridden_by: Vec<String>,
    }
    /// A tool of a [`Catalog`].
    ToolInfo {
        /// Its canonical id.
        id: Arc<str>,
        /// Its wire name.
        name: Arc<str>,
        /// Its `when`.
        when: Option<String>,
        /// The variants that have their own form of it.
        forms: Vec<String>,
    }
    /// An input of a [`Catalog`].
    InputInfo {
        /// Its name.
        name: String,
        /// Its type.
        r#type: Kind,
        /// `None` if it is required.
        default: Option<Json>,
        /// The allowed values; empty if any value is allowed.
        choices: Vec<Json>,
        /// Whether it is excluded from the cached prefix.
        volatile: bool,
        /// Its `description`.
        description: Option<String>,
    }
    /// A preset of a [`Catalog`].
    PresetInfo {
        /// Its name.
        name: String,
        /// The values that it sets.
        inputs: Json,
    }
}

impl Pack {
    /// Lists the contents of the pack.
    pub fn get_catalog(&self) -> Result<Catalog> {
        let pack = &*self.0;
        let headers = pack.variants.get_all();
        let copy_text = |text: &Option<Text>| text.as_ref().map(Text::to_string);
        let copy_code = |code: &Option<Expression>| code.as_ref().map(|code| code.text.to_string());
        let mut prompts = Vec::new();
        for (prompt, entry) in pack.prompts.0.iter_enumerated() {
            if prompt == Prompts::MAIN && !headers.indices().any(|variant| pack.has_prompt(prompt, variant)) {
                continue;
            }
            let shared = entry.definitions.iter().find(|definition| definition.variant.is_none());
            let description = match shared.or(entry.definitions.first()) {
                Some(definition) => copy_text(&definition.get_contents(&pack.layers)?.description),
                None => None,
            };
            prompts.push(PromptInfo {
                name: entry.name.clone(),
                description,
                source: shared.map(|definition| definition.file.clone()),
                overridden_by: entry.definitions.iter().filter_map(|definition| definition.variant.clone()).collect(),
            });
        }
        let variants = headers.iter_enumerated().map(|(index, header)| VariantInfo {
            id: header.id.clone(),
            description: copy_text(&header.description),
            version: header.version.as_ref().map(Data::to_json),
            tags: header.tags.iter().map(Text::to_string).collect(),
            labels: Data::Map(pack.get_variant(index).labels.clone()).to_json(),
            extends: header.chain.get(1).map(|&parent| headers[parent].id.clone()),
            priority: header.matcher.is_some().then_some(header.priority),
            r#match: copy_code(&header.matcher),
        });
        let components = pack.components.0.iter().map(|(id, definitions)| {
            let shared = definitions.iter().find(|definition| definition.variant.is_none()).unwrap_or(&definitions[0]);
            Ok(ComponentInfo {
                id: id.clone(),
                description: copy_text(&shared.get_contents(&pack.layers)?.description),
                source: shared.file.clone(),
                overridden_by: definitions.iter().filter_map(|definition| definition.variant.clone()).collect(),
            })
        });
        let tools = pack.tools.specs.iter_enumerated().map(|(index, spec)| {
            let form = pack.tools.resolve_form(index, &[]);
            let forms = spec.list_forms().map(|(variant, _)| variant.to_string()).collect();
            ToolInfo { id: spec.id.clone(), name: form.name, when: copy_code(&form.when), forms }
        });
        let inputs = pack.manifest.inputs.iter().map(|input| InputInfo {
            name: input.name.to_string(),
            r#type: input.kind,
            default: input.default.clone(),
            choices: input.choices.clone(),
            volatile: input.volatile,
            description: copy_text(&input.description),
        });
        let presets = pack.manifest.presets.iter();
        Ok(Catalog {
            prompts,
            variants: variants.collect(),
            components: components.collect::<Result<_>>()?,
            tools: tools.collect(),
            inputs: inputs.collect(),
            presets: presets
                .map(|(name, values)| PresetInfo {
                    name: name.to_string(),
                    inputs: Data::Map(values.clone()).to_json(),
                })
                .collect(),
            providers: pack.models.list_providers().map(|provider| Provider::clone(provider)).collect(),
        })
    }
}
