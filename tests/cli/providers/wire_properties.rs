//! Seeded property tests of schema lowering and the reply parsers. They use the library, for the sake of many cases.

use promptc::{Pack, Prompt, Target};
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;
use serde_json::{Map, Value as Json, json};

use super::request::create_small_pack;

/// A model for each dialect, and where its request has the last tool.
const DIALECTS: [(&str, &str, &str); 4] = [
    ("claude-sonnet-5", "/1", "/input_schema"),
    ("gpt-5.2", "/1", "/parameters"),
    ("gemini-3-pro", "/0/functionDeclarations/1", "/parametersJsonSchema"),
    ("bedrock/amazon.nova-pro-v1:0", "/1/toolSpec", "/inputSchema/json"),
];
const KEYS: [&str; 4] = ["a", "b", "c[]", "é f"];
const STRICT_KEYWORDS: &str = "type description enum anyOf $ref $defs properties required additionalProperties items \
    minimum exclusiveMinimum minItems pattern";

pub fn create_config() -> ProptestConfig {
    ProptestConfig { cases: 300, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..ProptestConfig::default() }
}

fn build_prompt(pack: &Pack, model: &str, schema: &Json) -> Prompt {
    let mut inputs = pack.inputs();
    let servers = json!([{"name": "s", "tools": [{"name": "t", "inputSchema": schema}]}]);
    inputs.set("native_tools", true).unwrap().set("mcp_servers", servers).unwrap();
    pack.build(&Target::new(model), &inputs).unwrap()
}

/// Generates arbitrary combinations of keywords, valid or not.
fn generate_schema() -> impl Strategy<Value = Json> {
    let simple = json!([
        ["type", "string"], ["type", "object"], ["type", "array"], ["type", ["integer", "null"]], ["type", "what"],
        ["$ref", "#"], ["$ref", "#/$defs/a"], ["$ref", "#/properties/b"], ["$ref", "other.json"], ["const", null],
        ["enum", [1, "a"]], ["enum", []], ["required", ["a", "c[]"]], ["required", true], ["minimum", 0],
        ["exclusiveMinimum", true], ["minItems", 1], ["pattern", "(?<=a)b"], ["format", "uri"], ["description", ""],
        ["nullable", true], ["additionalProperties", false], ["uniqueItems", true], ["dependencies", {"a": ["b"]}],
    ]);
    let simple = select(simple.as_array().unwrap().clone())
        .prop_map(|pair| (pair[0].as_str().unwrap().to_owned(), pair[1].clone()));
    let schema = |keyword| prop::collection::vec(keyword, 0..4).prop_map(Json::from_iter);
    schema(simple.clone().boxed()).prop_recursive(4, 40, 4, move |inner| {
        let one = select(&["items", "additionalProperties", "not", "if", "then", "propertyNames"][..]);
        let list = select(&["anyOf", "oneOf", "allOf", "items", "prefixItems"][..]);
        let map = select(&["properties", "properties", "$defs", "patternProperties"][..]);
        let nested = prop_oneof![
            (one, inner.clone()),
            (list, prop::collection::vec(inner.clone(), 0..3).prop_map(Json::from)),
            (map, prop::collection::vec((select(&KEYS[..]), inner), 0..4).prop_map(Json::from_iter)),
        ];
        schema(prop_oneof![simple.clone(), nested.prop_map(|(key, value)| (key.to_owned(), value))].boxed())
    })
}

/// Asserts the rules that providers state for every node of a schema.
fn assert_accepted(node: &Json, root: &Json, is_strict: bool) {
    let keys = node.as_object().unwrap();
    let is = |name: &str| node["type"] == name || node["type"].as_array().is_some_and(|all| all.contains(&name.into()));
    assert!(!is("array") || node["items"].is_object());
    assert!(
        ["oneOf", "allOf", "not", "if", "propertyNames", "nullable", "const"]
            .iter()
            .all(|key| !keys.contains_key(*key))
    );
    assert!(node["description"] != "" && node["exclusiveMinimum"] != true && node["pattern"] != "(?<=a)b");
    assert!(
        node["$ref"].as_str().is_none_or(|path| path.starts_with("#/$defs/") && root.pointer(&path[1..]).is_some())
    );
    let names = Vec::from_iter(node["properties"].as_object().into_iter().flat_map(Map::keys).map(|key| json!(key)));
    assert!(node["required"].as_array().is_none_or(|required| required.iter().all(|name| names.contains(name))));
    if is_strict {
        assert!(keys.keys().all(|key| STRICT_KEYWORDS.split_whitespace().any(|allowed| allowed == key)));
        assert!(
            keys.contains_key("type") || keys.contains_key("anyOf") || keys.contains_key("$ref") && keys.len() == 1
        );
        assert!(!is("object") || node["additionalProperties"] == false && node["required"] == json!(names));
    }
    let in_maps = ["properties", "$defs"].into_iter().filter_map(|key| node[key].as_object()).flat_map(Map::values);
    let in_lists = ["anyOf", "prefixItems"].into_iter().filter_map(|key| node[key].as_array()).flatten();
    let alone = [&node["items"], &node["additionalProperties"]].into_iter().filter(|child| child.is_object());
    for child in in_maps.chain(in_lists).chain(alone) {
        assert_accepted(child, root, is_strict);
    }
}

/// Generates an object's schema and a valid value, from those of its properties.
fn generate_object_case(inner: impl Strategy<Value = (Json, Json)>) -> impl Strategy<Value = (Json, Json)> {
    let properties = prop::collection::btree_map(select(&KEYS[..]), (inner, 0..3), 1..4);
    (properties, 0..5).prop_map(|(properties, form)| {
        let keys_where = |least| properties.iter().filter(move |(_, (_, presence))| *presence >= least);
        let value = keys_where(1).map(|(key, ((_, value), _))| (*key, value.clone())).collect();
        let required = Vec::from_iter(keys_where(2).map(|(key, _)| key));
        let properties = Json::from_iter(keys_where(0).map(|(key, ((schema, _), _))| (*key, schema.clone())));
        let plain = json!({"type": "object", "properties": properties, "required": required});
        let schema = match form {
            0 => json!({"allOf": [{"type": "object", "properties": properties}, {"required": required}]}),
            1 => json!({"oneOf": [{"type": "object", "properties": {"z": {"const": 1}}, "required": ["z"]}, plain]}),
            2 => json!({"allOf": [plain], "if": {"required": ["z"]}, "then": {"required": ["a"]}}),
            _ => plain,
        };
        (schema, value)
    })
}

fn generate_arguments_case() -> impl Strategy<Value = (Json, Json)> {
    let leaves = json!([
        [{"type": "string", "format": "uri"}, "12"], [{"type": "integer", "minimum": 0, "exclusiveMinimum": true}, 3],
        [{"enum": [1, 2.5]}, 2.5], [{"const": "null"}, "null"], [{"type": ["boolean", "null"]}, null],
        [{"type": "string", "nullable": true}, "{}"], [{"$ref": "#/definitions/word"}, "w"], [{}, {"any": [null]}],
        [{"type": "object", "additionalProperties": {"type": "number"}}, {"k": 0.1}],
        [{"type": "array", "items": [{"type": "string"}, {"type": "integer"}]}, ["d", 4]],
    ]);
    let leaves = select(leaves.as_array().unwrap().clone()).prop_map(|case| (case[0].clone(), case[1].clone()));
    generate_object_case(leaves.prop_recursive(3, 12, 3, |inner| {
        prop_oneof![
            generate_object_case(inner.clone()),
            inner
                .clone()
                .prop_map(|(schema, value)| (json!({"type": "array", "items": schema}), json!([value, value]))),
            inner.prop_map(|(schema, value)| (json!({"anyOf": [{"type": "integer"}, schema]}), value)),
        ]
    }))
}

/// Returns what a model that follows `node` sends for `value`; `None` if it cannot be sent.
fn convert_to_wire(node: &Json, root: &Json, is_strict: bool, value: &Json) -> Option<Json> {
    let send = |node: &Json, value: &Json| convert_to_wire(node, root, is_strict, value);
    if let Some(path) = node["$ref"].as_str() {
        return send(root.pointer(&path[1..])?, value);
    }
    if let Some(branches) = node["anyOf"].as_array() {
        return branches.iter().find_map(|branch| send(branch, value));
    }
    let kinds: &[&str] = match value {
        Json::Null => &["null"],
        Json::Bool(_) => &["boolean"],
        Json::Number(number) if number.is_f64() => &["number"],
        Json::Number(_) => &["number", "integer"],
        Json::String(_) => &["string"],
        Json::Array(_) => &["array"],
        Json::Object(_) => &["object"],
    };
    let is_typed = node.get("type").is_none_or(|types| kinds.iter().any(|kind| types.to_string().contains(kind)));
    (is_typed && node != false && node["enum"].as_array().is_none_or(|choices| choices.contains(value)))
        .then_some(())?;
    match value {
        Json::Array(items) => {
            let node_at = |index| node["prefixItems"].get(index).unwrap_or(&node["items"]);
            items.iter().enumerate().map(|(index, item)| send(node_at(index), item)).collect()
        }
        Json::Object(map) => {
            let mut wire = Map::new();
            let properties = || node["properties"].as_object().into_iter().flatten();
            for (key, value) in map {
                let line = format!("Stands for {}.", json!(key));
                let stands_for =
                    |property: &Json| property["description"].as_str().is_some_and(|text| text.ends_with(&line));
                let found = properties().find(|(name, property)| *name == key || stands_for(property));
                let (name, property) = found.unwrap_or((key, &node["additionalProperties"]));
                wire.insert(name.clone(), send(property, value)?);
            }
            for name in node["required"].as_array().into_iter().flatten().filter_map(Json::as_str) {
                if !wire.contains_key(name) {
                    if !is_strict {
                        return None;
                    }
                    wire.insert(name.into(), send(&node["properties"][name], &Json::Null)?);
                }
            }
            Some(wire.into())
        }
        _ => Some(value.clone()),
    }
}

#[test]
fn any_schema_is_lowered_to_one_that_is_accepted() {
    let project = create_small_pack();
    let pack = Pack::open(project.get_path("")).unwrap();
    proptest!(create_config(), |(schema in generate_schema())| {
        for (model, to_tool, to_schema) in DIALECTS {
            let tools = build_prompt(&pack, model, &schema).request_tools(None).unwrap();
            let tool = tools.pointer(to_tool).unwrap();
            let root = tool.pointer(to_schema).unwrap();
            assert!(root["type"] == "object" && root["properties"].is_object());
            assert!(["anyOf", "enum", "$ref"].iter().all(|key| root.get(key).is_none()));
            assert_accepted(root, root, tool["strict"] == true);
        }
    });
}

#[test]
fn arguments_round_trip_through_each_dialect() {
    let project = create_small_pack();
    let pack = Pack::open(project.get_path("")).unwrap();
    let strict_cases = std::cell::Cell::new(0);
    proptest!(create_config(), |((mut schema, arguments) in generate_arguments_case())| {
        schema["definitions"] = json!({"word": {"type": "string"}});
        for (model, to_tool, to_schema) in DIALECTS {
            let prompt = build_prompt(&pack, model, &schema);
            let tools = prompt.request_tools(None).unwrap();
            let tool = tools.pointer(to_tool).unwrap();
            let root = tool.pointer(to_schema).unwrap();
            let is_strict = tool["strict"] == true;
            strict_cases.set(strict_cases.get() + usize::from(is_strict));
            let wire = convert_to_wire(root, root, is_strict, &arguments).expect("valid arguments can be sent");
            let body = json!({"content": [{"type": "tool_use", "name": tool["name"], "input": wire}]});
            let reply = prompt.parse_body(&body).unwrap();
            assert_eq!(json!(reply.calls.first().map(|call| &call.arguments)), arguments, "{:?}", reply.errors);
        }
    });
    assert!(strict_cases.get() > 20);
}

const PIECES: [&str; 16] = [
    "<write_to_file>",
    "</write_to_file>",
    "<content>",
    "</content>",
    "<path>",
    "</path>",
    "<read_file>",
    "</read_file>",
    "<think>",
    "</think>",
    "<a_b>",
    "</a_b>",
    "<",
    "é>",
    "\n",
    "```",
];

fn build_xml_prompt() -> Prompt {
    let pack = Pack::builtin().unwrap();
    pack.build(&Target::new("gpt-4.1"), &pack.inputs()).unwrap()
}

#[test]
fn parsed_values_are_substrings_of_any_tag_sequence() {
    let prompt = build_xml_prompt();
    proptest!(create_config(), |(pieces in prop::collection::vec(select(&PIECES[..]), 0..40))| {
        let text = pieces.concat();
        let calls = prompt.parse(&text).unwrap().calls;
        assert!(calls.iter().flat_map(|call| call.arguments.values()).all(|value| text.contains(value.as_str().unwrap())));
    });
}

/// Quadratic work on a text of this size would not end in any test run.
#[test]
fn long_repeats_of_tags_are_read_in_linear_time() {
    let prompt = build_xml_prompt();
    proptest!(ProptestConfig { cases: 6, ..create_config() }, |(pieces in prop::collection::vec(select(&PIECES[..]), 1..4))| {
        let value = pieces.concat().repeat(100_000 / pieces.len());
        let reply = prompt.parse(&format!("<write_to_file><path>a</path><content>{value}</content></write_to_file>"));
        match reply {
            Ok(reply) => assert!(reply.calls.len() + reply.errors.len() > 0),
            Err(error) => assert_eq!(error.code, promptc::Code::LimitExceeded),
        }
    });
}
