//! Tool parameters, and the shared ones of `[parameters]` in `promptc.toml`.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value as Json, json};

use super::Data;
use super::schema::ValueRole;
use crate::syntax::{Map, Text};
use crate::template::{Expression, Template};
use crate::{Code, Error, Result};

/// A parameter of a tool.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct ParameterFile {
    /// A parameter of `[parameters]` in promptc.toml. The other keys override its keys.
    #[schemars(extend("x-values" = ValueRole::ParameterReference))]
    r#use: Option<Text>,
    /// The name in a call.
    name: Option<Text>,
    /// Whether a call must include it.
    required: Option<bool>,
    /// Its description for the model.
    #[serde(alias = "description")]
    #[schemars(extend("x-values" = ValueRole::Template, "x-alias" = "description"))]
    instruction: Option<Template>,
    /// Its value in the XML example.
    #[schemars(extend("x-values" = ValueRole::Template))]
    usage: Option<Template>,
    /// Whether its XML value keeps surrounding whitespace.
    verbatim: Option<bool>,
    /// The condition under which it is enabled.
    #[schemars(extend("x-values" = ValueRole::Expression))]
    when: Option<Expression>,
    /// Its JSON type; `string` by default.
    r#type: Option<JsonType>,
    /// The allowed values.
    r#enum: Option<Vec<Data>>,
    /// The JSON Schema of a list's items, or the name of their type.
    #[schemars(extend("x-values" = ValueRole::JsonSchema))]
    items: Option<Data>,
    /// Its complete JSON Schema.
    #[schemars(extend("x-values" = ValueRole::JsonSchema))]
    schema: Option<Data>,
}

/// A [`ParameterFile`] with `use` resolved.
#[derive(Debug)]
pub(crate) struct Parameter {
    pub name: Text,
    pub required: bool,
    pub instruction: Option<Template>,
    pub usage: Option<Template>,
    pub verbatim: bool,
    pub when: Option<Expression>,
    pub r#type: Option<JsonType>,
    pub r#enum: Option<Vec<Data>>,
    pub items: Option<Data>,
    pub schema: Option<Data>,
}

#[derive(Debug, Clone, Copy, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(crate) enum JsonType {
    #[serde(alias = "text")]
    String,
    #[serde(alias = "bool")]
    Boolean,
    #[serde(alias = "int")]
    Integer,
    Number,
    #[serde(alias = "list")]
    Array,
    #[serde(alias = "map")]
    Object,
}

impl Parameter {
    /// Returns its JSON Schema without the instruction, or `None` for plain text. `convert` converts a nested schema.
    pub fn build_schema(&self, convert: impl Fn(&Data) -> Result<Json>) -> Result<Option<Json>> {
        if let Some(schema) = &self.schema {
            return convert(schema).map(Some);
        }
        let choices: Option<Json> = self.r#enum.as_ref().map(|choices| choices.iter().map(Data::to_json).collect());
        let kind = match (self.r#type, &self.items, choices.as_ref().map(|choices| &choices[0])) {
            (Some(kind), ..) => json!(kind),
            (None, Some(_), _) => json!("array"),
            (None, None, Some(Json::Bool(_))) => json!("boolean"),
            (None, None, Some(Json::Number(_))) => json!("number"),
            (None, None, Some(_)) => json!("string"),
            (None, None, None) => return Ok(None),
        };
        let items = match &self.items {
            Some(Data::Text(kind)) => Some(json!({"type": &**kind})),
            Some(items) => Some(convert(items)?),
            None => (kind == "array").then(|| json!({"type": "string"})),
        };
        let keys = [("type", Some(kind)), ("enum", choices), ("items", items)];
        Ok(Some(keys.into_iter().filter_map(|(key, value)| Some((key, value?))).collect()))
    }
}

impl ParameterFile {
    /// Adds the shared parameter `id` to `shared`, over the definition of a lower layer.
    pub(super) fn add_to_shared(mut self, id: Text, shared: &mut Map<Self>) -> Result<()> {
        if let Some(name) = self.r#use {
            return Err(name.make_error("a shared parameter cannot have `use`"));
        }
        self.inherit_keys(shared.get(&id).cloned().unwrap_or_default());
        self.name.get_or_insert_with(|| id.clone());
        shared.insert(id, self);
        Ok(())
    }

    pub(super) fn resolve_use(mut self, shared: &Map<Self>) -> Result<Parameter> {
        if let Some(id) = self.r#use.take() {
            let base = shared.get(&id).ok_or_else(|| id.make_unknown_name_error("shared parameter", shared.keys()))?;
            self.inherit_keys(base.clone());
        }
        let Self { name, required, instruction, usage, verbatim, when, r#type, r#enum, items, schema, r#use: _ } = self;
        let name = name.ok_or_else(|| {
            let error = Error::new(Code::InvalidFile, "a parameter needs `name` or `use`");
            instruction.iter().chain(&usage).fold(error, |error, text| error.with_span(text.get_span_at(0)))
        })?;
        let required = required.unwrap_or(false);
        let verbatim = verbatim.unwrap_or(false);
        Ok(Parameter { name, required, instruction, usage, verbatim, when, r#type, r#enum, items, schema })
    }

    fn inherit_keys(&mut self, base: Self) {
        let Self { name, required, instruction, usage, verbatim, when, r#type, r#enum, items, schema, r#use: _ } = base;
        let overrides_type = self.r#type.is_some() || self.r#enum.is_some() || self.items.is_some();
        match (&mut self.schema, schema) {
            (Some(overrides), Some(mut schema)) => {
                schema.merge(overrides);
                *overrides = schema;
            }
            (None, schema) if !overrides_type => self.schema = schema,
            _ => {}
        }
        self.name = self.name.take().or(name);
        self.required = self.required.or(required);
        self.instruction = self.instruction.take().or(instruction);
        self.usage = self.usage.take().or(usage);
        self.verbatim = self.verbatim.or(verbatim);
        self.when = self.when.take().or(when);
        self.r#type = self.r#type.or(r#type);
        self.r#enum = self.r#enum.take().or(r#enum);
        self.items = self.items.take().or(items);
    }
}
