//! Selects the variant, and native or XML tool calls.

use std::sync::Arc;

use serde::ser::SerializeMap;
use serde::{Serialize, Serializer};

use super::{BuildScope, Detail, Inputs};
use crate::pack::{Manifest, ResolvedPrompt, VariantHeader, VariantId};
use crate::{Code, Error, Model, Pack, Result, Target};

/// The result of routing a model id.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Route {
    /// The parsed model id.
    pub model: Model,
    /// The variant's id.
    pub variant: Arc<str>,
    /// Whether tool calls are native, and why.
    pub native: NativeChoice,
}

/// The three conditions of native tool calls.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct NativeChoice {
    /// The input `native_tools` is true.
    pub asked: bool,
    /// The provider supports them.
    pub provider: bool,
    /// The variant has the label `use_native_tools: 1`.
    pub variant: bool,
}

impl NativeChoice {
    /// `is_requested` is the input `native_tools`, and `is_supported` is `provider.native_tools`.
    pub(crate) fn new(manifest: &Manifest, variant: &ResolvedPrompt, is_requested: bool, is_supported: bool) -> Self {
        Self {
            asked: manifest.native_only || is_requested,
            provider: is_supported,
            variant: manifest.native_only || variant.allows_native(),
        }
    }

    /// Returns whether tool calls are native.
    pub fn is_native(self) -> bool {
        self.asked && self.provider && self.variant
    }
}

/// Fails if the pack is `native_only`, and the provider of `model` has no native tools.
pub(crate) fn check_native_support(manifest: &Manifest, model: &Model) -> Result<()> {
    if !manifest.native_only || model.provider.native_tools {
        return Ok(());
    }
    let message = format!("the provider `{}` has no native tools, but `native_only` is set", model.provider.id);
    Err(Error::new(Code::InvalidModel, message)
        .with_help("use another provider, or set its `native_tools = true` in models.toml"))
}

impl Route {
    /// Returns why tool calls are XML; `None` if they are native.
    pub fn get_xml_reason(&self) -> Option<String> {
        match self.native {
            NativeChoice { asked: false, .. } => Some("the `native_tools` input is off".to_owned()),
            NativeChoice { provider: false, .. } => {
                Some(format!("the provider `{}` does not support native tools for this model", self.model.provider.id))
            }
            NativeChoice { variant: false, .. } => {
                Some(format!("the variant `{}` does not have the label `use_native_tools: 1`", self.variant))
            }
            _ => None,
        }
    }
}

impl std::fmt::Display for Route {
    /// Writes the tab-separated row of `promptc resolve`.
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Self { model, variant, native } = self;
        let calls = if native.is_native() { "native" } else { "xml" };
        write!(f, "{}\t{}\t{}\t{variant}\t{}\t{calls}", model.id, model.provider.id, model.family, model.api)
    }
}

impl Route {
    pub(super) fn serialize_entries<M: SerializeMap>(&self, map: &mut M) -> Result<(), M::Error> {
        map.serialize_entry("model", &self.model.id)?;
        map.serialize_entry("provider", &self.model.provider.id)?;
        map.serialize_entry("family", &self.model.family)?;
        map.serialize_entry("variant", &self.variant)?;
        map.serialize_entry("api", &self.model.api)?;
        map.serialize_entry("native_tools", &self.native.is_native())
    }
}

impl Serialize for Route {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut map = serializer.serialize_map(None)?;
        self.serialize_entries(&mut map)?;
        map.end()
    }
}

impl Pack {
    /// Returns the provider, family and variant of `target`, without rendering.
    pub fn resolve(&self, target: &Target, inputs: &Inputs) -> Result<Route> {
        self.create_scope(Self::MAIN_PROMPT, target, inputs, Detail::Text)?.get_route()
    }

    /// Creates the scope of a build of the prompt called `name`, and selects its variant.
    pub(crate) fn create_scope(
        &self,
        name: &str,
        target: &Target,
        inputs: &Inputs,
        detail: Detail,
    ) -> Result<Arc<BuildScope>> {
        if !Arc::ptr_eq(&self.0, &inputs.pack.0) {
            return Err(Error::new(Code::InvalidInput, "these inputs belong to another pack")
                .with_help("get them from this pack's `inputs()`"));
        }
        let find_variant = |id| {
            self.0.variants.find_index(id).map_err(|error| self.0.layers.add_extension_help(error, "variants", id))
        };
        let forced = target.variant.as_deref().map(find_variant).transpose()?;
        let scope = Arc::new(BuildScope::new(
            self.0.models.resolve(target)?,
            inputs.redact_forbidden_paths(),
            self.0.find_prompt(name)?,
            forced,
            detail,
        ));
        if forced.is_none() {
            let selected = scope.select_variant()?;
            scope.variant.get_or_init(|| selected);
        }
        Ok(scope)
    }
}

impl BuildScope {
    pub(crate) fn select_variant(self: &Arc<Self>) -> Result<VariantId> {
        match self.find_best_matches()?[..] {
            [] => Ok(self.get_pack().variants.generic),
            [only] => Ok(only),
            [first, second, ..] => Err(self.make_ambiguous_match_error(first, second)),
        }
    }

    /// Returns the matching variants that have the highest priority.
    pub(crate) fn find_best_matches(self: &Arc<Self>) -> Result<Vec<VariantId>> {
        let variants = &self.get_pack().variants;
        let mut best = Vec::new();
        let headers = variants.get_all();
        for &index in &variants.matchers {
            if best.first().is_some_and(|&first: &VariantId| headers[first].priority > headers[index].priority) {
                break;
            }
            if self.evaluate_condition(headers[index].matcher.as_ref())? {
                best.push(index);
            }
        }
        Ok(best)
    }

    pub(crate) fn make_ambiguous_match_error(&self, first: VariantId, second: VariantId) -> Error {
        let headers = self.get_pack().variants.get_all();
        let VariantHeader { id: first, priority, .. } = &headers[first];
        let second = &headers[second];
        let span = second.matcher.as_ref().map_or_else(|| second.get_span(), |matcher| matcher.text.get_span());
        let model = &self.model.id;
        Error::new(
            Code::AmbiguousMatch,
            format!("the variants `{first}` and `{}` both match `{model}` at priority {priority}", second.id),
        )
        .with_span(span)
        .with_help("give one a higher `priority`, or narrow a `match`")
    }

    pub(crate) fn get_route(&self) -> Result<Route> {
        let variant = self.get_variant()?;
        let is_requested = self.inputs.get_value(Manifest::NATIVE_TOOLS)?.is_true();
        let native =
            NativeChoice::new(&self.get_pack().manifest, variant, is_requested, self.model.provider.native_tools);
        Ok(Route { model: self.model.clone(), variant: variant.id.clone(), native })
    }
}
