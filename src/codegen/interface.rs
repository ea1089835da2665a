//! What a host passes to each prompt of a pack, and what it gets back, in any variant.

use std::sync::Arc;

use indexmap::{IndexMap, IndexSet};
use serde_json::{Value as Json, json};

use super::declarations::Declarations;
use crate::analysis::{Analysis, AnalysisArena};
use crate::pack::{Input, Kind, ResolvedPrompt, ResolvedTool};
use crate::tool_calls::schema::{Field, Primitive, SchemaType, ValueType};
use crate::{Error, Pack, Result};

pub(super) struct Interface {
    pub declarations: Declarations,
    pub prompts: Vec<PromptInterface>,
}

pub(super) struct PromptInterface {
    pub name: Arc<str>,
    pub has_required_inputs: bool,
    /// The indices of names in the declarations.
    pub inputs: usize,
    pub call: usize,
    pub output: Option<usize>,
}

impl Interface {
    pub fn new(pack: &Pack) -> Result<Self> {
        let arena = AnalysisArena::new(&[pack]);
        let analysis = Analysis::new(&arena, pack);
        let variants = Vec::from_iter(analysis.context.get_contents().list_prompt_variants());
        // A prompt that does not compile would have incomplete types.
        let (code, file_errors) = pack.0.list_code();
        let merge_errors = variants.iter().flat_map(|variant| variant.errors.iter().cloned());
        let syntax_errors = code.iter().filter_map(|code| code.compile(&pack.0).err());
        let errors: IndexSet<Error> = file_errors.into_iter().chain(merge_errors).chain(syntax_errors).collect();
        Error::combine(errors)?;

        let mut declarations = Declarations::default();
        let mcp_call = declare_mcp_call(&mut declarations);
        let calls = declare_calls(&mut declarations, &variants)?;
        declarations.is_input = true;
        let (optional, undefaulted): (Vec<_>, Vec<_>) =
            pack.0.manifest.inputs.iter().partition(|input| input.default.is_some());
        let optional = ValueType::Record(optional.into_iter().map(|input| convert_input(input, false)).collect());
        let base = declarations.declare_type("optional inputs", "The inputs that have a default.", optional);

        let mut prompts = Vec::new();
        for group in variants.chunk_by(|left, right| left.prompt == right.prompt) {
            let name = &group[0].prompt;
            let programs = analysis.programs.iter().filter(|program| program.prompt == *name);
            let read_names =
                programs.flat_map(|program| &program.required_inputs).chain(&analysis.routing.required_inputs);
            let is_read = |input: &Input| read_names.clone().any(|name| **name == *input.name);
            let fields = Vec::from_iter(undefaulted.iter().map(|input| convert_input(input, is_read(input))));
            let has_required_inputs = fields.iter().any(|field| field.is_required);
            declarations.is_input = true;
            let inputs = declarations.declare_type(&format!("{name} inputs"), "", ValueType::Record(fields));
            declarations.items.last_mut().expect("a type was declared").base = Some(base);
            declarations.is_input = false;

            let listed = group.iter().flat_map(|variant| &variant.tools).map(|form| calls[&form.name]);
            let all_calls = listed.chain(group.iter().any(|variant| variant.has_mcp_tools).then_some(mcp_call));
            let call = ValueType::from_alternatives(all_calls.map(ValueType::Reference));
            let call = declarations.declare_type(&format!("{name} tool call"), "", call);

            let output = declare_output(&mut declarations, name, group)?;
            prompts.push(PromptInterface { name: name.clone(), has_required_inputs, inputs, call, output });
        }
        Ok(Self { declarations, prompts })
    }
}

fn create_field(name: &str, value_type: ValueType, is_required: bool) -> Field {
    Field { name: name.to_owned(), value_type, is_required, description: String::new() }
}

fn create_call_fields(name: ValueType, server: Primitive, arguments: ValueType) -> Vec<Field> {
    let fields = [
        ("id", ValueType::Primitive(Primitive::String)),
        ("name", name),
        ("server", ValueType::Primitive(server)),
        ("arguments", arguments),
    ];
    fields.map(|(name, value_type)| create_field(name, value_type, true)).into()
}

fn declare_mcp_call(declarations: &mut Declarations) -> usize {
    let arguments = ValueType::Map(ValueType::Any.into());
    let mut fields = create_call_fields(ValueType::Primitive(Primitive::String), Primitive::String, arguments.clone());
    fields.push(create_field("extra", arguments, false));
    declarations.declare_type("mcp call", "A call of an MCP server's tool.", ValueType::Record(fields))
}

/// Declares the union of the `output` schemas of `variants`, if any has one.
fn declare_output(
    declarations: &mut Declarations,
    prompt_name: &str,
    variants: &[&ResolvedPrompt],
) -> Result<Option<usize>> {
    let mut seen = IndexSet::new();
    let mut schemas = Vec::new();
    for output in variants.iter().filter_map(|variant| variant.output.as_ref()) {
        let schema = output.to_json();
        if seen.insert(schema.clone()) {
            schemas.push(SchemaType::from_json(&schema, false)?);
        }
    }
    if schemas.is_empty() {
        return Ok(None);
    }
    Ok(Some(declarations.declare_schemas(&format!("{prompt_name} output"), "", schemas)))
}

/// Declares the arguments and the call of each tool. Returns the type of a call by wire name.
fn declare_calls(declarations: &mut Declarations, variants: &[&ResolvedPrompt]) -> Result<IndexMap<Arc<str>, usize>> {
    let mut tools = IndexMap::<&Arc<str>, IndexMap<Json, &ResolvedTool>>::new();
    for form in variants.iter().flat_map(|variant| &variant.tools) {
        tools.entry(&form.name).or_default().entry(create_form_schema(form)).or_insert(form);
    }
    let mut calls = IndexMap::new();
    for (name, forms) in tools {
        let mut schemas = Vec::<SchemaType>::new();
        for schema in forms.keys() {
            let schema =
                SchemaType::from_json(schema, true).map_err(|error| error.with_prefix(&format!("`{name}`: ")))?;
            if !schemas.contains(&schema) {
                schemas.push(schema);
            }
        }
        let description = forms[0].description.as_deref().unwrap_or_default();
        let arguments = declarations.declare_schemas(&format!("{name} arguments"), description, schemas);
        let fields =
            create_call_fields(ValueType::Literal((**name).into()), Primitive::Null, ValueType::Reference(arguments));
        calls.insert(name.clone(), declarations.declare_type(&format!("{name} call"), "", ValueType::Record(fields)));
    }
    Ok(calls)
}

/// Returns a schema that accepts the arguments of `form` whichever of its parameters are enabled.
fn create_form_schema(form: &ResolvedTool) -> Json {
    if let Some(schema) = &form.schema {
        return schema.to_json();
    }
    let mut alternatives = IndexMap::<&str, Vec<_>>::new();
    for parameter in form.parameters.iter() {
        alternatives.entry(&parameter.name).or_default().push(parameter);
    }
    let mut properties = serde_json::Map::new();
    let mut required = Vec::new();
    for (name, parameters) in alternatives {
        let schemas = parameters.iter().map(|parameter| {
            let schema = parameter.build_schema(|data| Ok(data.to_json()));
            schema.ok().flatten().unwrap_or_else(|| json!({"type": "string"}))
        });
        let description = parameters[0].instruction.as_deref();
        properties.insert(name.to_owned(), json!({"anyOf": Json::from_iter(schemas), "description": description}));
        if parameters.iter().all(|parameter| parameter.required)
            && parameters.iter().any(|parameter| parameter.when.is_none())
        {
            required.push(name);
        }
    }
    json!({"properties": properties, "required": required})
}

fn convert_input(input: &Input, is_required: bool) -> Field {
    let convert_field = |(name, default): (&crate::syntax::Text, &crate::pack::Data)| {
        create_field(name, Kind::from_value(&default.to_json()).map_or(ValueType::Any, convert_kind), false)
    };
    let item = match (&input.choices[..], input.fields.is_empty()) {
        ([], true) => None,
        ([], false) => Some(ValueType::Record(input.fields.iter().map(convert_field).collect())),
        (choices, _) => Some(ValueType::from_choices(choices)),
    };
    let value_type = match item {
        Some(item) if input.kind == Kind::List => ValueType::List(item.into()),
        item => item.unwrap_or_else(|| convert_kind(input.kind)),
    };
    let description = input.description.as_deref().unwrap_or_default().to_owned();
    Field { description, ..create_field(&input.name, value_type, is_required) }
}

fn convert_kind(kind: Kind) -> ValueType {
    match kind {
        Kind::Text => ValueType::Primitive(Primitive::String),
        Kind::Bool => ValueType::Primitive(Primitive::Boolean),
        Kind::Integer => ValueType::Primitive(Primitive::Integer),
        Kind::Number => ValueType::Primitive(Primitive::Number),
        Kind::List => ValueType::List(ValueType::Any.into()),
        Kind::Map => ValueType::Map(ValueType::Any.into()),
    }
}
