//! The lowering of schemas that providers reject.

use serde_json::{Value as Json, json};

use super::request::create_small_pack;
use crate::project::{Run, assert_contains};

const CLAUDE: &str = "claude-sonnet-5";
const GPT: &str = "gpt-5.2";
const GEMINI: &str = "gemini-3-pro";

fn build_tools(model: &str, tools: Json) -> Run {
    let flags = format!("build --format tools --native-tools --mcp - -m {model}");
    create_small_pack().run_with_stdin(&flags, json!({"name": "s", "tools": tools}).to_string())
}

/// Returns the declaration of a tool with this schema.
fn declare_tool(model: &str, schema: &Json) -> Json {
    let tools = build_tools(model, json!([{"name": "t", "description": " ", "inputSchema": schema}])).expect_json();
    let tool = &tools[0].get("functionDeclarations").unwrap_or(&tools)[1];
    tool.get("toolSpec").or(tool.get("function")).unwrap_or(tool).clone()
}

fn lower_schema(model: &str, schema: &Json) -> Json {
    let paths = ["/input_schema", "/parameters", "/parametersJsonSchema", "/inputSchema/json"];
    let tool = declare_tool(model, schema);
    paths.iter().find_map(|path| tool.pointer(path)).unwrap().clone()
}

fn wrap_property(property: &Json) -> Json {
    json!({"type": "object", "properties": {"p": property}, "required": ["p"]})
}

#[test]
fn older_drafts_and_mistakes_become_draft_2020() {
    for (given, expected) in [
        (
            json!({"type": "number", "minimum": 1, "exclusiveMinimum": true}),
            json!({"type": "number", "exclusiveMinimum": 1}),
        ),
        (json!({"type": "String", "nullable": true, "description": ""}), json!({"type": ["string", "null"]})),
        (json!({"const": 3}), json!({"type": "integer", "enum": [3]})),
        (json!({"type": "array"}), json!({"type": "array", "items": {}})),
        (json!("string"), json!({"type": "string"})),
        (
            json!({"type": "array", "items": [{"type": "string"}], "additionalItems": false}),
            json!({"type": "array", "prefixItems": [{"type": "string"}], "items": {}, "maxItems": 1}),
        ),
        (
            json!({"allOf": [{"type": "number", "minimum": 1}, {"type": "integer", "maximum": 9}]}),
            json!({"type": "integer", "minimum": 1, "maximum": 9}),
        ),
        (
            json!({"type": "string", "anyOf": [{"format": "date"}, {"maxLength": 0}]}),
            json!({"anyOf": [{"type": "string", "format": "date"}, {"type": "string", "maxLength": 0}]}),
        ),
    ] {
        assert_eq!(lower_schema(CLAUDE, &wrap_property(&given))["properties"]["p"], expected);
    }
}

#[test]
fn a_constraint_that_is_rejected_is_kept_in_the_description() {
    for (model, key, value) in [
        (GPT, "format", json!("uri")),
        (GPT, "pattern", json!("^(?!admin)")),
        (GPT, "default", json!("here")),
        (GEMINI, "contentEncoding", json!("base64")),
        (GEMINI, "enum", json!(["", "a"])),
        (CLAUDE, "not", json!({"const": "x"})),
        (CLAUDE, "minLength", json!("3")),
        (CLAUDE, "$ref", json!("https://example.com/other.json")),
    ] {
        let lowered =
            lower_schema(model, &wrap_property(&json!({"type": "string", "description": "Own.", key: value})));
        let description = format!("Own.\nIts JSON Schema also has {}", json!({key: value}));
        assert_eq!(lowered["properties"]["p"], json!({"type": "string", "description": description}));
    }
}

#[test]
fn alternatives_and_conditions_at_the_root_become_one_object() {
    let branch =
        |kind: &str| json!({"properties": {"by": {"const": kind}, kind: {"type": "string"}}, "required": ["by", kind]});
    let schema =
        json!({"oneOf": [branch("id"), branch("mail")], "if": {"required": ["id"]}, "then": {"required": ["pin"]}});
    let tool = declare_tool(CLAUDE, &schema);
    let by = json!({"anyOf": [{"type": "string", "enum": ["id"]}, {"type": "string", "enum": ["mail"]}]});
    assert_eq!(tool["input_schema"]["properties"]["by"], by);
    assert_eq!(
        Vec::from_iter(tool["input_schema"]["properties"].as_object().unwrap().keys()),
        ["by", "id", "mail", "pin"]
    );
    assert_eq!(tool["input_schema"]["required"], json!(["by"]));
    assert_contains(
        tool["description"].as_str().unwrap(),
        &[&schema["oneOf"].to_string(), r#""then":{"required":["pin"]}"#],
    );
}

#[test]
fn references_resolve_to_root_definitions() {
    let schema = json!({"$ref": "#/definitions/top", "definitions": {
        "top": {"type": "object", "required": ["a", "b", "c"], "properties": {
            "a": {"$ref": "#/definitions/a~1b%20c", "description": "First."},
            "b": {"$ref": "#word"},
            "c": {"$ref": "#/definitions/top/properties/b", "maxLength": 3},
        }},
        "a/b c": {"$anchor": "word", "type": "string"},
        "unused": {},
    }});
    let lowered = lower_schema(GPT, &schema);
    let (name, definition) = lowered["$defs"].as_object().unwrap().iter().next().unwrap();
    let reference = json!({"$ref": format!("#/$defs/{name}")});
    assert_eq!((definition, lowered["$defs"].as_object().unwrap().len()), (&json!({"type": "string"}), 1));
    assert_eq!(
        lowered["properties"],
        json!({"a": {"anyOf": [reference], "description": "First."}, "b": reference, "c": {"type": "string", "maxLength": 3}})
    );
    let flat = lower_schema("bedrock/amazon.nova-pro-v1:0", &schema);
    assert_eq!((flat.get("$defs"), &flat["properties"]["b"]), (None, &json!({"type": "string"})));
}

#[test]
fn a_tool_is_strict_only_if_every_valid_call_can_be_sent() {
    let nested = |levels| (0..levels).fold(json!({"type": "string"}), |inner, _| wrap_property(&inner));
    let optional = |property: Json| json!({"type": "object", "properties": {"p": property}});
    for (schema, is_strict) in [
        (optional(json!({"enum": ["a", "b"]})), true),
        (optional(json!({"$ref": "#"})), true),
        (json!({"type": "object", "properties": {}}), true),
        (nested(10), true),
        (nested(11), false),
        (optional(json!({"type": ["string", "null"]})), false),
        (wrap_property(&json!({"type": ["string", "null"]})), true),
        (wrap_property(&json!({})), false),
        (wrap_property(&json!({"type": "object"})), false),
        (wrap_property(&json!({"enum": Vec::from_iter(0..1001)})), false),
        (json!({"properties": {"p": {"type": "string"}}, "additionalProperties": true}), false),
        (json!({"properties": {"p": {"type": "string"}}, "patternProperties": {"^x": {}}}), false),
    ] {
        assert_eq!(declare_tool(GPT, &schema)["strict"], is_strict, "{schema}");
    }
    assert_eq!(declare_tool("ft:gpt-4.1:acme::x1", &nested(1)).get("strict"), None);
}

#[test]
fn a_cycle_gets_an_optional_property_for_gemini() {
    let sum = json!({"type": "object", "properties": {"left": {"$ref": "#/$defs/term"}}, "required": ["left"]});
    let mut schema = wrap_property(&json!({"$ref": "#/$defs/term"}));
    schema["$defs"] = json!({"term": {"anyOf": [{"type": "number"}, sum]}});
    let lowered = lower_schema(GEMINI, &schema);
    assert_eq!(lowered["required"], json!(["p"]));
    assert_eq!(lowered["$defs"]["term"]["anyOf"][1].get("required"), None);
    assert_contains(&lowered["$defs"].to_string(), &[r#"\"required\":[\"left\"]"#]);
}

#[test]
fn names_are_legal_unique_and_stable() {
    let names = |given: &[&str]| {
        let tools = build_tools(CLAUDE, given.iter().map(|name| json!({"name": name, "inputSchema": {}})).collect())
            .expect_json();
        Vec::from_iter(tools.as_array().unwrap()[1..].iter().map(|tool| tool["name"].as_str().unwrap().to_owned()))
    };
    let all = names(&["a.b", "a/b", "a_b", &"é".repeat(80)]);
    assert_eq!(all[2], "s__a_b");
    assert_eq!(std::collections::HashSet::<&String>::from_iter(&all).len(), 4);
    assert!(all.iter().all(|name| name.len() <= 64 && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')));
    assert_eq!(names(&["a/b"])[0], all[1]);
}

#[test]
fn descriptions_are_never_blank_or_too_long() {
    assert_eq!(declare_tool("bedrock/anthropic.claude-sonnet-5", &json!({})).get("description"), None);
    let text = "word ".repeat(300) + "end";
    let tool = &build_tools("azure/gpt-4.1", json!([{"name": "t", "description": text, "inputSchema": {}}]))
        .expect_json()[1]["function"];
    let head = tool["description"].as_str().unwrap();
    let tail = tool["parameters"]["description"].as_str().unwrap();
    assert!(head.len() <= 1024);
    assert_eq!(format!("{head} {tail}"), text);
}

#[test]
fn exponential_and_cyclic_references_have_bounded_size() {
    let level = |n: usize| {
        let next = json!({"$ref": format!("#/$defs/d{}", (n + 1) % 60), "required": ["a"]});
        (format!("d{n}"), json!({"allOf": [{"properties": {"a": next, "b": next}}, next]}))
    };
    let schema = json!({"$ref": "#/$defs/d0", "$defs": Json::from_iter((0..60).map(level))});
    for model in [GPT, "bedrock/amazon.nova-pro-v1:0"] {
        assert!(declare_tool(model, &schema).to_string().len() < 20 * schema.to_string().len());
    }
    let mut own_alternative = wrap_property(&json!({"$ref": "#/$defs/a"}));
    own_alternative["$defs"] = json!({"a": {"$ref": "#/$defs/a"}});
    assert_eq!(lower_schema(CLAUDE, &own_alternative)["$defs"]["a"].get("$ref"), None);

    let nested = (0..55).fold(json!({"description": "x".repeat(9000)}), |inner, _| wrap_property(&inner));
    let mut schema = json!({"$defs": {"d": nested}});
    let reference = |depth| json!({"$ref": format!("#/$defs/d{}", "/properties/p".repeat(depth))});
    schema["properties"] = (0..55).map(|depth| (depth.to_string(), reference(depth))).collect();
    schema["$defs"]["d"].pointer_mut(&"/properties/p".repeat(55)).unwrap()["title"] = "y".repeat(90_000).into();
    build_tools(CLAUDE, json!([{"name": "t", "inputSchema": schema}]))
        .expect_error(&["`s__t`", "past the limit of 20 times"]);
}

/// Quadratic work on schemas of this size would take minutes.
#[test]
fn wide_schemas_are_lowered_in_linear_time() {
    let choices = Vec::from_iter((0..30_000).map(|n| json!({"type": "integer", "minimum": n})));
    let schema = wrap_property(&json!({"anyOf": choices, "allOf": vec![json!({"type": "number"}); 30_000]}));
    assert_eq!(lower_schema(CLAUDE, &schema)["properties"]["p"]["anyOf"], json!(choices));
    let properties = Json::from_iter((0..4000).map(|n| (n.to_string(), json!({"$ref": "#/$defs/wide"}))));
    assert_eq!(
        declare_tool(GPT, &json!({"properties": properties, "$defs": {"wide": {"anyOf": choices}}}))["strict"],
        true
    );
}
