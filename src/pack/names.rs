//! The names that templates and conditions can use.

use foldhash::HashMap;

use super::ComponentId;
use super::component::Components;
use super::layout::SECTION_SUFFIX;
use super::manifest::Manifest;
use super::variant::Variants;
use crate::syntax::Text;
use crate::{Error, Result};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Name {
    Input(usize),
    Define(usize),
    /// An index into [`Names::placeholders`].
    Placeholder(usize),
    Section(ComponentId),
    Model,
    Provider,
    Variant,
    Config,
    Native,
    Tools,
    ToolDefinitions,
    Inherited,
}

pub(crate) struct Names {
    all: HashMap<String, Name>,
    /// `MODEL_FAMILY`, then the placeholders of all variants.
    pub placeholders: Vec<String>,
}

impl Names {
    /// The index of the placeholder that defaults to the variant's id.
    pub const MODEL_FAMILY: usize = 0;

    pub(super) fn new(
        manifest: &Manifest,
        variants: &Variants,
        components: &Components,
        errors: &mut Vec<Error>,
    ) -> Self {
        let fixed = [
            ("model", Name::Model),
            ("provider", Name::Provider),
            ("variant", Name::Variant),
            ("config", Name::Config),
            ("native", Name::Native),
            ("tools", Name::Tools),
            ("inherited", Name::Inherited),
            ("TOOL_DEFINITIONS", Name::ToolDefinitions),
            ("CWD", Name::Input(Manifest::CWD)),
            ("MODEL_FAMILY", Name::Placeholder(Self::MODEL_FAMILY)),
        ];
        let all = fixed.into_iter().map(|(name, target)| (name.to_owned(), target)).collect();
        let mut names = Self { all, placeholders: vec!["MODEL_FAMILY".to_owned()] };
        for (index, input) in manifest.inputs.iter().enumerate() {
            errors.extend(names.declare_name(&input.name, Name::Input(index)).err());
        }
        for (index, name) in manifest.defines.keys().enumerate() {
            errors.extend(names.declare_name(name, Name::Define(index)).err());
        }
        for name in
            variants.get_all().iter().flat_map(|header| &header.files).flat_map(|file| file.keys.placeholders.keys())
        {
            if !matches!(names.get(name), Some(Name::Placeholder(_))) {
                errors.extend(names.declare_name(name, Name::Placeholder(names.placeholders.len())).err());
                names.placeholders.push(name.to_string());
            }
        }
        for (index, id) in components.list_ids().zip(components.0.keys()) {
            names.all.entry([id, SECTION_SUFFIX].concat()).or_insert(Name::Section(index));
        }
        names
    }

    pub fn get(&self, name: &str) -> Option<Name> {
        self.all.get(name).copied()
    }

    /// Returns whether `name` is defined as anything other than a section.
    pub(super) fn is_declared(&self, name: &str) -> bool {
        !matches!(self.get(name), None | Some(Name::Section(_)))
    }

    /// Lists all names, sorted so that suggestions are deterministic.
    pub fn list_sorted(&self) -> Vec<&str> {
        let mut names: Vec<&str> = self.all.keys().map(String::as_str).collect();
        names.sort_unstable();
        names
    }

    fn declare_name(&mut self, name: &Text, target: Name) -> Result<()> {
        let is_identifier = name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
            && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
        if !is_identifier {
            let error = name.make_error(format!("`{name}` is not a valid identifier"));
            return Err(error.with_help("use letters, digits and `_`, and do not start with a digit"));
        }
        let owner = match self.all.insert(name.to_string(), target) {
            None => return Ok(()),
            Some(Name::Input(_)) => "an input",
            Some(Name::Define(_)) => "a `[define]`",
            Some(_) => "promptc itself",
        };
        Err(name.make_error(format!("the name `{name}` is already used by {owner}")).with_help("choose another name"))
    }
}
