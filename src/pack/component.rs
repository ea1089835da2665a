//! Shared components and the overrides of variants. A file is parsed on first use.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer};

use super::layers::{Layers, canonicalize_id, make_duplicate_error};
use super::schema::ValueRole;
use super::variant::Variants;
use super::{ComponentId, FileKind, PackFile, classify_path};
use crate::diagnostic::SourceFile;
use crate::source::Format;
use crate::syntax::{Document, FromMap, Text, deserialize_text_or_map};
use crate::template::tags::has_name;
use crate::template::{Expression, Template};
use crate::{Code, Error, Result, Span};

/// A section of the prompt.
#[derive(Debug, Clone, Deserialize, JsonSchema, Default)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct ComponentFile {
    /// The purpose of the component.
    pub description: Option<Text>,
    /// The condition under which the section is included.
    #[schemars(extend("x-values" = ValueRole::Expression))]
    pub when: Option<Expression>,
    /// Allows `--max-input-tokens` to drop the section. The lowest priority is dropped first.
    pub priority: Option<i64>,
    /// The text. `{{ inherited }}` is the text of the component that it overrides.
    #[schemars(extend("x-values" = ValueRole::ComponentTemplate))]
    pub template: Option<Template>,
}

impl ComponentFile {
    /// Returns whether it renders the next definition in the search order.
    pub fn uses_inherited(&self) -> bool {
        self.template.as_ref().is_none_or(|text| has_name(text, "inherited"))
    }
}

/// An entry of a variant's `overrides`: a component, or just its template.
#[derive(Debug, Clone, JsonSchema)]
#[schemars(with = "OverrideSchema")]
pub(crate) struct Override(pub ComponentFile);

#[derive(JsonSchema)]
#[schemars(untagged)]
#[expect(dead_code, reason = "it only describes the file format")]
enum OverrideSchema {
    #[schemars(extend("x-values" = ValueRole::ComponentTemplate))]
    Template(String),
    Component(ComponentFile),
}

/// One definition of a component.
pub(crate) struct Definition {
    pub layer: usize,
    /// The variant that it belongs to; `None` if it is shared.
    pub variant: Option<String>,
    /// The display path of its file.
    pub file: Arc<str>,
    origin: DefinitionOrigin,
}

enum DefinitionOrigin {
    Inline(Text, ComponentFile),
    File(String, OnceLock<Result<ComponentFile>>),
}

/// Every definition of every component, by canonical id.
pub(crate) struct Components(pub IndexMap<Arc<str>, Vec<Definition>, foldhash::fast::RandomState>);

impl Components {
    /// The component that formats the XML definition of one tool.
    pub const TOOL_DEFINITION: &str = "TOOL_DEFINITION";
    /// The component that formats the result of an XML tool call.
    pub const TOOL_RESULT: &str = "TOOL_RESULT";

    pub(super) fn load(layers: &Layers, variants: &Variants, errors: &mut Vec<Error>) -> Self {
        let mut components = Self(IndexMap::default());
        for (index, layer) in layers.get_all().iter().enumerate() {
            for path in layer.list_paths() {
                let Some(PackFile { kind: FileKind::Component, variant, name: Some(name), .. }) = classify_path(path)
                else {
                    continue;
                };
                let definition = Definition {
                    layer: index,
                    variant: variant.map(str::to_lowercase),
                    file: layer.get_display_path(path).into(),
                    origin: DefinitionOrigin::File(path.to_owned(), OnceLock::new()),
                };
                errors.extend(components.add_definition(layers, &name, definition).err());
            }
        }
        for variant in variants.get_all() {
            for file in &variant.files {
                for (id, Override(component)) in file.keys.overrides.iter() {
                    let definition = Definition {
                        layer: file.layer,
                        variant: Some(variant.id.to_string()),
                        file: file.file.path.as_str().into(),
                        origin: DefinitionOrigin::Inline(id.clone(), component.clone()),
                    };
                    errors.extend(components.add_definition(layers, id, definition).err());
                }
            }
        }
        components
    }

    fn add_definition(&mut self, layers: &Layers, id: &str, new: Definition) -> Result<()> {
        let definitions = self.0.entry(canonicalize_id(id).into()).or_default();
        if let Some(old) = definitions.iter().find(|old| old.layer == new.layer && old.variant == new.variant) {
            let error = make_duplicate_error("component", &canonicalize_id(id), &old.file, new.get_span(layers)?);
            return Err(error);
        }
        definitions.push(new);
        Ok(())
    }

    pub fn list_ids(&self) -> impl Iterator<Item = ComponentId> + use<> {
        (0..self.0.len()).map(ComponentId::new)
    }

    pub fn get_definitions(&self, component: ComponentId) -> &[Definition] {
        &self.0[component.index()]
    }

    pub fn find_index(&self, id: &str) -> Option<ComponentId> {
        self.0.get_index_of(id).or_else(|| self.0.get_index_of(canonicalize_id(id).as_str())).map(ComponentId::new)
    }

    pub fn get_id(&self, component: ComponentId) -> &Arc<str> {
        let (id, _) = self.0.get_index(component.index()).expect("component indices come from `find_index`");
        id
    }

    /// Returns the indices of the definitions of `component` in search order, for the `extends` chain `chain`.
    pub(super) fn get_search_order(&self, component: ComponentId, chain: &[Arc<str>]) -> Vec<usize> {
        let get_rank = |definition: &Definition| match &definition.variant {
            None => Some(chain.len()),
            Some(owner) => chain.iter().position(|variant| **variant == **owner),
        };
        let definitions = self.get_definitions(component);
        let mut indices =
            Vec::from_iter((0..definitions.len()).filter(|&index| get_rank(&definitions[index]).is_some()));
        indices.sort_by_key(|&index| (definitions[index].layer, get_rank(&definitions[index])));
        indices
    }
}

impl Definition {
    pub fn get_contents(&self, layers: &Layers) -> Result<&ComponentFile> {
        match &self.origin {
            DefinitionOrigin::Inline(_, component) => Ok(component),
            DefinitionOrigin::File(_, component) => {
                component.get_or_init(|| parse_component(self.read_source_file(layers)?)).as_ref().map_err(Error::clone)
            }
        }
    }

    pub fn get_span(&self, layers: &Layers) -> Result<Span> {
        match &self.origin {
            DefinitionOrigin::Inline(id, _) => Ok(id.get_span()),
            DefinitionOrigin::File(..) => Ok(self.read_source_file(layers)?.get_span_at(0)),
        }
    }

    fn read_source_file(&self, layers: &Layers) -> Result<Arc<SourceFile>> {
        match &self.origin {
            DefinitionOrigin::Inline(id, _) => Ok(id.get_file().clone()),
            DefinitionOrigin::File(path, _) => layers.get_all()[self.layer].read_file(path),
        }
    }
}

fn parse_component(file: Arc<SourceFile>) -> Result<ComponentFile> {
    if let Some(format) = Format::from_path(&file.path) {
        return Document::parse_file(&file, format);
    }
    let (keys, body): (ComponentFile, Text) = parse_front_matter(file)?;
    match &keys.template {
        Some(template) => {
            Err(template.get_text().make_error("the template of a text file is the body below its front matter"))
        }
        None => Ok(ComponentFile { template: Some(Template::new(body)), ..keys }),
    }
}

/// Returns the keys in the front matter of `file`, and its body.
pub(super) fn parse_front_matter<T: DeserializeOwned + Default>(file: Arc<SourceFile>) -> Result<(T, Text)> {
    let (front_matter, body_start) = split_front_matter(&file.text);
    if front_matter.as_ref().is_some_and(|range| range.end == body_start) {
        let error = Error::new(Code::InvalidFile, "the front matter has no closing `---` line");
        return Err(error.with_span(file.get_span_at(0)));
    }
    let keys = front_matter.map(|range| Document::parse_range(&file, range, Format::Yaml)).transpose()?;
    Ok((keys.unwrap_or_default(), Text::from_file_suffix(file, body_start)))
}

/// Returns the range of the YAML between two `---` lines at the top of `text`, if any, and the offset of the body.
pub(crate) fn split_front_matter(text: &str) -> (Option<Range<usize>>, usize) {
    let mut end = 0;
    let lines = text.split_inclusive('\n').map(|line| {
        end += line.len();
        (line.trim_end(), end - line.len()..end)
    });
    let mut lines = lines.filter(|(line, _)| !line.is_empty());
    let Some(("---", opening)) = lines.next() else { return (None, 0) };
    // Text between two horizontal rules is front matter only if it starts with a key.
    let is_key = |line: &str| line.split_once(':').is_some_and(|(key, _)| !key.trim().contains(' '));
    let mut content = lines.skip_while(|(line, _)| line.starts_with('#')).peekable();
    let is_yaml = content.peek().is_some_and(|(line, _)| *line == "---" || is_key(line));
    if !is_yaml {
        return (None, 0);
    }
    match content.find(|(line, _)| *line == "---") {
        Some((_, closing)) => (Some(opening.end..closing.start), closing.end),
        None => (Some(opening.end..text.len()), text.len()),
    }
}

impl<'de> Deserialize<'de> for Override {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let from_template = |text| Self(ComponentFile { template: Some(Template::new(text)), ..Default::default() });
        deserialize_text_or_map(deserializer, "a template, or a map with `template` and `when`", from_template)
    }
}

impl<'de> FromMap<'de> for Override {
    fn from_map<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        ComponentFile::deserialize(deserializer).map(Self)
    }
}
