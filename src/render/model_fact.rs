//! The attributes of `model` and `provider` in templates.

use minijinja::Value;

use crate::{Code, Error, Model, Result, Version};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum ModelFact {
    Id,
    Name,
    Line,
    Family,
    Version,
    AtLeast(Version),
    Provider,
    Api,
    NativeTools,
    Local,
    Gateway,
}

/// A template object whose attributes are facts.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum ModelObject {
    Model,
    Provider,
}

impl ModelObject {
    pub const ALL: [Self; 2] = [Self::Model, Self::Provider];

    pub fn get_name(self) -> &'static str {
        match self {
            Self::Model => "model",
            Self::Provider => "provider",
        }
    }

    pub fn list_attributes(self) -> [(&'static str, ModelFact); 5] {
        match self {
            Self::Model => [
                ("id", ModelFact::Id),
                ("name", ModelFact::Name),
                ("line", ModelFact::Line),
                ("family", ModelFact::Family),
                ("version", ModelFact::Version),
            ],
            Self::Provider => [
                ("id", ModelFact::Provider),
                ("api", ModelFact::Api),
                ("native_tools", ModelFact::NativeTools),
                ("local", ModelFact::Local),
                ("gateway", ModelFact::Gateway),
            ],
        }
    }

    pub fn list_attribute_names(self) -> [&'static str; 5] {
        self.list_attributes().map(|(name, _)| name)
    }

    pub fn find_fact(self, attribute: &str) -> Option<ModelFact> {
        self.list_attributes().into_iter().find(|(name, _)| *name == attribute).map(|(_, fact)| fact)
    }

    /// Returns the fact that the object prints as.
    pub fn get_printed_fact(self) -> ModelFact {
        match self {
            Self::Model => ModelFact::Id,
            Self::Provider => ModelFact::Provider,
        }
    }
}

impl ModelFact {
    /// Returns the fact that `model.at_least(version)` reads.
    pub fn from_minimum_version(version: &Value) -> Result<Self> {
        let version = version.to_string().parse().map_err(|message| Error::new(Code::TemplateError, message))?;
        Ok(Self::AtLeast(version))
    }

    /// Formats the attribute that the fact is, or is computed from, such as `model.name`.
    pub fn format_path(self) -> String {
        let fact = if let Self::AtLeast(_) = self { Self::Version } else { self };
        let find_path = |object: ModelObject| {
            let (name, _) = object.list_attributes().into_iter().find(|(_, other)| *other == fact)?;
            Some(format!("{}.{name}", object.get_name()))
        };
        ModelObject::ALL.into_iter().find_map(find_path).expect("every fact is an attribute")
    }

    pub fn get_value(self, model: &Model) -> Value {
        match self {
            Self::Id => model.id.as_str().into(),
            Self::Name => model.name.as_str().into(),
            Self::Line => (*model.line).into(),
            Self::Family => (*model.family).into(),
            Self::Version => model.version.map(|version| version.to_string()).unwrap_or_default().into(),
            Self::AtLeast(version) => (model.version >= Some(version)).into(),
            Self::Provider => (*model.provider.id).into(),
            Self::Api => model.api.to_string().into(),
            Self::NativeTools => model.provider.native_tools.into(),
            Self::Local => model.provider.local.into(),
            Self::Gateway => model.provider.gateway.into(),
        }
    }
}
