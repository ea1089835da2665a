//! The declaration of an input, and the validation of its values.

use std::fmt;
use std::sync::Arc;

use minijinja::Value;
use minijinja::value::Serde;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

use super::data::{Data, merge_maps};
use super::mcp::Servers;
use super::merge::ListEdit;
use super::record::{Record, RecordDeclaration};
use super::schema::ValueRole;
use crate::syntax::{Map, Text};
use crate::{Code, Error, Result};

#[derive(Clone, Deserialize, JsonSchema, Default)]
#[serde(default, deny_unknown_fields)]
pub(super) struct InputFile {
    /// The type. It is inferred from `default` if omitted.
    r#type: Option<Kind>,
    /// The default value. Without one, a prompt that reads the input fails unless it is set.
    #[schemars(extend("x-values" = ValueRole::InputValue))]
    default: Option<Data>,
    /// The meaning of the input.
    description: Option<Text>,
    /// The allowed values.
    choices: ListEdit<Data>,
    /// Sample values for `diff`, `check` and `snapshot`.
    examples: ListEdit<Data>,
    /// Whether the value changes between turns. If so, it is excluded from the cached prefix.
    volatile: Option<bool>,
    /// For a map, or a list of maps: the allowed keys, each with its default value.
    fields: Map<Data>,
}

/// The type of an input.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Kind {
    /// A string.
    #[serde(alias = "string")]
    Text,
    /// A boolean.
    #[serde(alias = "boolean")]
    Bool,
    /// An integer.
    #[serde(alias = "int")]
    Integer,
    /// An integer or a floating-point number.
    #[serde(alias = "float")]
    Number,
    /// A list.
    #[serde(alias = "array")]
    List,
    /// A map with string keys.
    #[serde(alias = "object")]
    Map,
}

pub(crate) struct Input {
    pub name: Text,
    pub kind: Kind,
    pub description: Option<Text>,
    pub default: Option<Json>,
    /// The default as a template value.
    pub default_value: Option<Value>,
    pub choices: Vec<Json>,
    pub examples: Vec<Data>,
    pub volatile: bool,
    pub fields: Map<Data>,
    pub is_server_list: bool,
    /// Whether a pack declares it, although it is a standard input.
    pub is_redeclared: bool,
}

impl Kind {
    pub(crate) fn from_value(value: &Json) -> Option<Self> {
        Some(match value {
            Json::Null => return None,
            Json::Bool(_) => Self::Bool,
            Json::Number(number) if number.is_f64() => Self::Number,
            Json::Number(_) => Self::Integer,
            Json::String(_) => Self::Text,
            Json::Array(_) => Self::List,
            Json::Object(_) => Self::Map,
        })
    }

    /// Returns a non-empty value of this type, for an input without examples.
    fn make_sample(self) -> Json {
        match self {
            Self::Text => "example".into(),
            Self::Bool => true.into(),
            Self::Integer | Self::Number => 1.into(),
            Self::List => Json::from_iter(["example"]),
            Self::Map => Json::from_iter([("example", "example")]),
        }
    }

    fn check_value(self, subject: fmt::Arguments, value: &Json) -> Result<()> {
        let actual = Self::from_value(value);
        if actual == Some(self) || actual == Some(Self::Integer) && self == Self::Number {
            return Ok(());
        }
        let excerpt: String = value.to_string().chars().take(60).collect();
        let error = Error::new(Code::InvalidInput, format!("{subject} takes {self}, not `{excerpt}`"));
        Err(if self == Self::Text {
            error.with_help("put quotes around the value, so that it is read as text")
        } else {
            error
        })
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Text => "text",
            Self::Bool => "true or false",
            Self::Integer => "an integer",
            Self::Number => "a number",
            Self::List => "a list",
            Self::Map => "a map",
        })
    }
}

impl Input {
    /// Merges the declarations of one input. `files` has the lowest layer's first.
    pub(super) fn new(files: Vec<(Text, InputFile)>, is_server_list: bool, is_standard: bool) -> Result<Self> {
        let mut merged = InputFile::default();
        let mut choices = Vec::new();
        let mut examples = Vec::new();
        let is_redeclared = is_standard && files.len() > 1;
        let (name, _) = files.last().expect("an input has a declaration");
        let name = name.clone();
        for (_, file) in files {
            let InputFile {
                r#type,
                default,
                description,
                choices: choice_edit,
                examples: example_edit,
                volatile,
                fields,
            } = file;
            choice_edit.apply_to(&mut choices, "choice", Data::get_name)?;
            example_edit.apply_to(&mut examples, "example", Data::get_name)?;
            merge_maps(&mut merged.fields, &fields);
            let infer_kind = || Kind::from_value(&default.as_ref().or(choices.first())?.to_json());
            merged.r#type = merged.r#type.or(r#type).or_else(infer_kind);
            match (&mut merged.default, default) {
                (Some(lower), Some(upper)) => lower.merge(&upper),
                (lower, upper) => *lower = upper.or(lower.take()),
            }
            merged.description = description.or(merged.description);
            merged.volatile = volatile.or(merged.volatile);
        }
        let mut input = Self {
            kind: merged
                .r#type
                .ok_or_else(|| name.make_error(format!("the input `{name}` needs a `default` or a `type`")))?,
            name,
            description: merged.description,
            default: merged.default.as_ref().map(Data::to_json),
            default_value: None,
            choices: choices.iter().map(Data::to_json).collect(),
            examples,
            volatile: merged.volatile.unwrap_or(false),
            fields: merged.fields,
            is_server_list,
            is_redeclared,
        };
        let default = input.default.clone().map(|default| input.validate_value(default)).transpose();
        input.default_value = default.map_err(|error| error.with_span(input.name.get_span()))?;
        Ok(input)
    }

    /// Returns a valid, non-empty value.
    pub fn make_sample(&self) -> Json {
        let make_field_sample =
            |default: &Data| Kind::from_value(&default.to_json()).map_or(Json::Null, Kind::make_sample);
        let record = || self.fields.iter().map(|(key, default)| (&**key, make_field_sample(default))).collect::<Json>();
        let item = self.choices.first().cloned().or_else(|| (!self.fields.is_empty()).then(record));
        match (self.examples.first(), item) {
            (Some(example), _) => example.to_json(),
            (None, Some(item)) if self.kind == Kind::List => Json::Array(vec![item]),
            (None, item) => item.unwrap_or_else(|| self.kind.make_sample()),
        }
    }

    /// Returns whether it is a boolean, or each of its valid values is exactly one of its `choices`.
    pub fn is_finite(&self) -> bool {
        match self.kind {
            Kind::Bool => true,
            Kind::Text | Kind::Integer => !self.choices.is_empty(),
            // `-0.0` is accepted as the choice `0.0`, and a map as a choice that has its keys in another order.
            Kind::Number => !self.choices.is_empty() && !self.choices.contains(&0.0.into()),
            Kind::List | Kind::Map => false,
        }
    }

    /// Parses the value of `--set NAME=TEXT`: verbatim for a text input, else as JSON.
    pub fn parse_text(&self, text: &str) -> Json {
        let is_any = |words: [&str; 4]| words.iter().any(|word| word.eq_ignore_ascii_case(text.trim()));
        match self.kind {
            Kind::Text => text.into(),
            Kind::Bool if is_any(["true", "yes", "on", "1"]) => true.into(),
            Kind::Bool if is_any(["false", "no", "off", "0"]) => false.into(),
            Kind::Integer if let Ok(number) = text.trim().parse::<i64>() => number.into(),
            _ => serde_json::from_str(text).unwrap_or_else(|_| text.into()),
        }
    }

    /// Validates `value`, and converts it to a template value.
    pub fn validate_value(&self, value: Json) -> Result<Value> {
        self.convert_value(value).map_err(|error| {
            if !self.is_redeclared || !self.choices.is_empty() {
                return error;
            }
            let Self { name, kind, .. } = self;
            error.with_help(format!("`{name}` is a built-in input that takes {kind}; give your own input another name"))
        })
    }

    fn convert_value(&self, mut value: Json) -> Result<Value> {
        self.kind.check_value(format_args!("the input `{}`", self.name), &value)?;
        if !self.choices.is_empty() {
            // The choices of a list apply to its items.
            let items = value.as_array().map_or(std::slice::from_ref(&value), Vec::as_slice);
            if let Some(unknown) = items.iter().find(|item| !self.choices.contains(item)).map(format_value) {
                return Err(Error::new(
                    Code::InvalidInput,
                    format!("`{unknown}` is not a choice of the input `{}`", self.name),
                )
                .with_suggestion(&unknown, self.choices.iter().map(format_value)));
            }
        }
        match &mut value {
            _ if self.is_server_list => return Servers::from_json(value).map(Value::from_object),
            _ if self.fields.is_empty() => {}
            Json::Array(items) => items.iter_mut().try_for_each(|item| self.fill_fields(item))?,
            // An empty map gets no defaults, so that it evaluates to false.
            Json::Object(map) if map.is_empty() => {}
            record => self.fill_fields(record)?,
        }
        if !self.fields.is_empty() {
            let fields = self.fields.keys().map(Text::to_string).collect();
            let declaration = Arc::new(RecordDeclaration { input_name: self.name.to_string(), fields });
            let make_record = |entries: Json| {
                Value::from_object(Record { declaration: declaration.clone(), entries: Serde(entries).into() })
            };
            return Ok(if let Json::Array(items) = value {
                items.into_iter().map(make_record).collect()
            } else {
                make_record(value)
            });
        }
        Ok(match value {
            Json::String(text) => text.into(),
            Json::Bool(boolean) => boolean.into(),
            other => Serde(other).into(),
        })
    }

    fn fill_fields(&self, record: &mut Json) -> Result<()> {
        let name = &self.name;
        let Json::Object(record) = record else {
            let keys: Vec<&str> = self.fields.keys().map(AsRef::as_ref).collect();
            return Err(Error::new(
                Code::InvalidInput,
                format!("each item of `{name}` must be a map of {}", keys.join(", ")),
            ));
        };
        if let Some(unknown) = record.keys().find(|key| !self.fields.contains_key(key.as_str())) {
            return Err(Error::new(Code::InvalidInput, format!("`{name}` has no key `{unknown}`"))
                .with_suggestion(unknown, self.fields.keys()));
        }
        for (key, default) in self.fields.iter() {
            let value = record.entry(&**key).or_insert(Json::Null);
            let default = default.to_json();
            match Kind::from_value(&default) {
                Some(kind) if !value.is_null() => kind.check_value(format_args!("`{name}.{key}`"), value)?,
                _ if value.is_null() => *value = default,
                _ => {}
            }
        }
        Ok(())
    }
}

/// Formats `value` in the syntax of `--set`.
pub(crate) fn format_value(value: &Json) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}
