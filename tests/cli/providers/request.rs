//! Request bodies: each format's shape, reasoning, limits and cache breakpoints.

use serde_json::{Value as Json, json};

use crate::project::{Project, Run, assert_contains};

const MANIFEST: &str = r#"
[inputs.turn]
default = ""
volatile = true
[inputs.map]
default = ""
[define]
is_late = 'turn == "late"'
"#;

const VARIANT: &str = r#"
labels: {use_native_tools: 1}
separator: ""
components: [ROLE, TOOLS, CLOCK]
tools: [ping]
messages:
  - {user: "{{ 'Skills' if map else '' }}", assistant: Sure.}
  - {user: "{{ map }}", assistant: Noted.}
"#;

/// Creates a pack with one tool, whose calls can be native for any model.
pub fn create_small_pack() -> Project {
    Project::new(&[
        ("promptc.toml", MANIFEST),
        ("variants/generic.yaml", VARIANT),
        ("components/role.md", "Be kind."),
        ("components/tools.md", "{{ TOOL_DEFINITIONS }}"),
        ("components/clock.md", "{{ 'It is late.' if is_late else '' }}"),
        ("tools/ping.yaml", "description: Ping a host.\nparameters: [{name: host, required: true}]"),
    ])
}

fn build_request(project: &Project, flags: &str) -> Run {
    project.run(&format!("build --format request --native-tools --message Hi --model {flags}"))
}

#[test]
fn each_format_has_its_own_shape() {
    let project = create_small_pack();
    let schema = json!({"type": "object", "properties": {"host": {"type": "string"}}, "required": ["host"]});
    let mut strict = schema.clone();
    strict["additionalProperties"] = false.into();
    let name = "ping";
    let description = "Ping a host.";
    let chat = json!([{"role": "system", "content": "Be kind."}, {"role": "user", "content": "Hi"}]);
    let expected = json!({
        "claude-sonnet-4-5": {
            "model": "claude-sonnet-4-5",
            "max_tokens": 900,
            "tools": [{"name": name, "description": description, "input_schema": schema}],
            "system": [{"type": "text", "text": "Be kind.", "cache_control": {"type": "ephemeral"}}],
            "messages": [{"role": "user", "content": [{"type": "text", "text": "Hi"}]}],
        },
        "openai/gpt-4.1": {
            "model": "gpt-4.1",
            "max_completion_tokens": 900,
            "tools": [{"type": "function", "function":
                {"name": name, "description": description, "parameters": strict, "strict": true}}],
            "messages": chat,
        },
        "gpt-5.2": {
            "model": "gpt-5.2",
            "max_output_tokens": 900,
            "tools": [{"type": "function", "name": name, "description": description, "parameters": strict, "strict": true}],
            "instructions": "Be kind.",
            "input": [{"role": "user", "content": "Hi"}],
        },
        "gemini-2.5-pro": {
            "generationConfig": {"maxOutputTokens": 900},
            "tools": [{"functionDeclarations": [{"name": name, "description": description, "parametersJsonSchema": schema}]}],
            "systemInstruction": {"parts": [{"text": "Be kind."}]},
            "contents": [{"role": "user", "parts": [{"text": "Hi"}]}],
        },
        "deepseek-v4-pro": {
            "model": "deepseek-v4-pro",
            "max_tokens": 900,
            "tools": [{"type": "function", "function": {"name": name, "description": description, "parameters": schema}}],
            "messages": chat,
        },
        "bedrock/us.anthropic.claude-sonnet-5": {
            "inferenceConfig": {"maxTokens": 900},
            "toolConfig": {"tools": [{"toolSpec": {"name": name, "description": description, "inputSchema": {"json": schema}}}]},
            "system": [{"text": "Be kind."}, {"cachePoint": {"type": "default"}}],
            "messages": [{"role": "user", "content": [{"text": "Hi"}]}],
        },
    });
    for (model, body) in expected.as_object().unwrap() {
        assert_eq!(&build_request(&project, &format!("{model} --max-tokens 900")).expect_json(), body);
        let tools = body.get("tools").unwrap_or(&body["toolConfig"]["tools"]);
        assert_eq!(&project.run(&format!("build --format tools --native-tools -m {model}")).expect_json(), tools);
    }
}

#[test]
fn claude_on_vertex_is_named_in_the_url() {
    let body = build_request(&create_small_pack(), "vertex/claude-sonnet-4-5@20250929").expect_json();
    assert_eq!((body.get("model"), &body["anthropic_version"]), (None, &json!("2026-10-21")));
}

#[test]
fn reasoning_is_what_the_model_accepts_or_the_nearest_with_a_note() {
    let project = create_small_pack();
    let gemini = "/generationConfig/thinkingConfig";
    for (flags, level, path, expected, is_noted) in [
        ("claude-sonnet-4-5", "high", "/thinking", json!({"type": "enabled", "budget_tokens": 12288}), false),
        ("claude-sonnet-4-5 --max-tokens 4000", "high", "/thinking/budget_tokens", json!(3000), true),
        ("claude-sonnet-4-5 --max-tokens 1024", "low", "/thinking/type", json!("disabled"), true),
        ("claude-3-5-haiku-latest", "high", "/thinking", Json::Null, true),
        ("claude-opus-4-7", "medium", "/output_config/effort", json!("medium"), false),
        ("claude-opus-4-7", "off", "/thinking/type", json!("disabled"), false),
        ("claude-fable-5", "off", "/thinking/type", json!("adaptive"), true),
        ("claude-opus-9", "off", "/output_config/effort", json!("low"), true),
        ("claude-haiku-9", "off", "/thinking/type", json!("disabled"), false),
        (
            "bedrock/anthropic.claude-opus-4-6",
            "low",
            "/additionalModelRequestFields/thinking/type",
            json!("adaptive"),
            false,
        ),
        ("bedrock/anthropic.claude-opus-4-5", "high", "/inferenceConfig/maxTokens", json!(16384), false),
        ("bedrock/openai.gpt-oss-120b", "high", "/additionalModelRequestFields", Json::Null, true),
        ("gpt-4.1", "off", "/reasoning_effort", Json::Null, false),
        ("gpt-5", "off", "/reasoning_effort", json!("minimal"), true),
        ("gpt-5.2", "off", "/reasoning/effort", json!("none"), false),
        ("gpt-5.2-codex", "off", "/reasoning/effort", json!("low"), true),
        ("gpt-8", "off", "/reasoning/effort", json!("low"), true),
        ("azure/gpt-5.6", "high", "/reasoning_effort", json!("none"), true),
        ("prod-east --as gpt-5", "low", "/reasoning_effort", json!("low"), false),
        ("gemini-2.5-flash", "off", gemini, json!({"thinkingBudget": 0}), false),
        ("gemini-2.5-pro", "off", gemini, json!({"thinkingBudget": 128}), true),
        ("gemini-3-flash-preview", "off", gemini, json!({"thinkingLevel": "MINIMAL"}), true),
        ("gemini-3-pro-preview", "medium", gemini, json!({"thinkingLevel": "HIGH"}), true),
        ("deepseek-v4-pro", "medium", "/reasoning_effort", json!("high"), true),
        ("deepseek-flash", "off", "/thinking/type", json!("disabled"), false),
        ("openrouter/anthropic/claude-sonnet-4.5", "low", "/reasoning", json!({"max_tokens": 2048}), false),
        ("openrouter/acme/sparrow", "high", "/reasoning", json!({"effort": "high"}), false),
        ("openrouter/acme/sparrow", "off", "/reasoning", Json::Null, true),
        ("groq/sparrow", "high", "/reasoning_effort", Json::Null, true),
    ] {
        let run = build_request(&project, &format!("{flags} --variant generic --reasoning {level}"));
        assert_eq!(run.stderr.starts_with("note: "), is_noted, "{flags} {level}: {}", run.stderr);
        assert_eq!(run.expect_json().pointer(path).unwrap_or(&Json::Null), &expected, "{flags} {level}");
    }
    build_request(&project, "gpt-6-astra --api openai-chat")
        .expect_error(&["cannot be turned off", "--api openai-responses"]);
}

#[test]
fn max_tokens_is_clamped_to_the_model_limit() {
    let project = create_small_pack();
    assert_eq!(build_request(&project, "claude-3-haiku-20240307").expect_json()["max_tokens"], 4096);
    assert_eq!(build_request(&project, "gpt-5.2 --max-tokens 1").expect_json()["max_output_tokens"], 16);
    let run = build_request(&project, "claude-opus-4-1 --max-tokens 50000");
    assert_contains(&run.stderr, &["50000", "32000"]);
    assert_eq!(run.expect_json()["max_tokens"], 32000);
    build_request(&project, "gpt-5 --max-tokens 0").expect_error(&["--max-tokens"]);
}

#[test]
fn request_rules_of_a_pack_take_precedence_and_are_validated() {
    let project = create_small_pack();
    project.write_file("models.toml", "[[requests]]\nprovider = ['groq']\nlevels = ['low']\ndeveloper_role = true");
    let body = build_request(&project, "groq/gpt-oss-20b --reasoning high").expect_json();
    assert_eq!((&body["reasoning_effort"], &body["messages"][0]["role"]), (&json!("low"), &json!("developer")));
    project.edit_file("models.toml", "groq", "grok");
    build_request(&project, "gpt-5").expect_error(&["unknown provider `grok`", "models.toml:2"]);
    // As a pack's own, the built-in rules have their names checked too.
    project.write_file("models.toml", format!("{}# A copy.", include_str!("../../../models.toml")));
    build_request(&project, "gpt-5").expect_success();
}

/// Lists the texts that a breakpoint follows.
fn list_marked_texts(value: &Json) -> Vec<&str> {
    match value {
        Json::Object(keys) if keys.contains_key("cache_control") => vec![value["text"].as_str().unwrap()],
        Json::Object(keys) => keys.values().flat_map(list_marked_texts).collect(),
        Json::Array(items) if items.get(1).is_some_and(|item| item.get("cachePoint").is_some()) => {
            vec![items[0]["text"].as_str().unwrap()]
        }
        Json::Array(items) => items.iter().flat_map(list_marked_texts).collect(),
        _ => Vec::new(),
    }
}

#[test]
fn breakpoints_follow_the_stable_prefix_and_each_pair() {
    let project = create_small_pack();
    let body = |model: &str| build_request(&project, &format!("{model} --set map=Map --set turn=late")).expect_json();
    for model in ["claude-sonnet-5", "bedrock/anthropic.claude-sonnet-5", "openrouter/anthropic/claude-sonnet-5"] {
        assert_eq!(list_marked_texts(&body(model)), ["Be kind.", "Sure.", "Noted."], "{model}");
    }
    assert_eq!(body("claude-sonnet-5")["system"][1], json!({"type": "text", "text": "\n\nIt is late."}));
    for model in ["bedrock/anthropic.claude-3-haiku", "openrouter/openai/gpt-5", "requesty/claude-sonnet-5"] {
        assert_eq!(list_marked_texts(&body(model)), [""; 0], "{model}");
    }
    project.edit_file("variants/generic.yaml", "'Skills' if map else ''", "turn");
    assert_eq!(list_marked_texts(&body("claude-sonnet-5")), ["Be kind."]);
    project.edit_file("variants/generic.yaml", "ROLE, TOOLS, CLOCK", "CLOCK, ROLE");
    assert_eq!(body("claude-sonnet-5")["system"], json!([{"type": "text", "text": "It is late.\n\nBe kind."}]));
}

#[test]
fn a_new_branch_or_map_does_not_change_the_cached_prefix() {
    let project = Project::new(&[]);
    let body = |branch: &str, map: &str| {
        let inputs = json!({"git": {"branch": branch}, "editor": {"file": branch, "line": 3}, "soul_map": map});
        let flags = "build --pack builtin -m claude-sonnet-5 --native-tools --format request --context -";
        project.run_with_stdin(flags, inputs.to_string()).expect_json()
    };
    let first = body("main", "a.rs");
    let moved = body("fix", "a.rs");
    let remapped = body("main", "b.rs");
    assert_eq!((&first["tools"], &first["system"][0]), (&moved["tools"], &moved["system"][0]));
    assert_ne!(first["system"][1], moved["system"][1]);
    assert_eq!(first["system"], remapped["system"]);
    assert_ne!(first["messages"], remapped["messages"]);
}

#[test]
fn a_history_is_appended_unchanged_and_keeps_its_breakpoints() {
    let project = create_small_pack();
    let mark = json!({"type": "ephemeral", "ttl": "1h"});
    let turn = |role: &str| json!({"role": role, "content": [{"type": "text", "text": role, "cache_control": mark}]});
    let history = json!([turn("user"), turn("assistant")]);
    project.write_file("history.json", format!("\u{feff}{history:#}").replace('\n', "\r\n"));
    let run = build_request(&project, "claude-sonnet-5 --set map=Map --messages history.json");
    assert_contains(&run.stderr, &["the history has 2 cache breakpoints"]);
    let body = run.expect_json();
    assert_eq!(body["messages"].as_array().unwrap()[4..6], history.as_array().unwrap()[..]);
    assert_eq!(list_marked_texts(&body), ["Be kind.", "Sure.", "user", "assistant"]);
    assert_eq!(body["system"][0]["cache_control"], mark);
}

#[test]
fn roles_alternate_where_they_must_and_no_turn_is_blank() {
    let project = create_small_pack();
    project.edit_file("variants/generic.yaml", "Noted.", "''");
    let body = build_request(&project, "deepseek-flash --set map=Map").expect_json();
    assert_eq!(body["messages"][3], json!({"role": "user", "content": "Map\n\nHi"}));
    let body = build_request(&project, "bedrock/meta.llama3-70b --set map=Map").expect_json();
    assert_eq!(body["messages"][2]["content"], json!([{"text": "Map"}, {"text": "Hi"}]));
}

#[test]
fn bad_turns_are_rejected_and_a_missing_one_is_noted() {
    let project = create_small_pack();
    let flags = "build -m gpt-5 --format request";
    project.run_with_stdin(&format!("{flags} --messages -"), "{}").expect_error(&["JSON list"]);
    project.run_with_stdin(&format!("{flags} --messages -"), "[{}, 2]").expect_error(&["message at index 1"]);
    project.run_with_stdin(&format!("{flags} --messages -"), "[{").expect_error(&["standard input:1"]);
    project.run(&format!("{flags} --message=")).expect_error(&["blank"]);
    assert_contains(&project.run(flags).stderr, &["lacks the user's turn"]);
    assert_contains(&project.run("build -m gpt-5 --reasoning low").stderr, &["--format request"]);
}

#[test]
fn tools_that_would_appear_nowhere_are_an_error() {
    let project = create_small_pack();
    let run = build_request(&project, "claude-code/qwen3");
    assert_contains(&run.stderr, &["`claude-code` does not support native tools"]);
    assert_eq!(run.expect_json().get("tools"), None);
    project.write_file("farm.json", r#"{"tools": [{"name": "plough", "inputSchema": {}}]}"#);
    build_request(&project, "claude-code/qwen3 --mcp farm.json").expect_error(&["`plough`", "nowhere", "mcp_servers"]);
    project.write_file("components/tools.md", "");
    build_request(&project, "claude-code/qwen3").expect_error(&["`ping`", "nowhere", "TOOL_DEFINITIONS"]);
    build_request(&project, "gpt-5").expect_success();
}

#[test]
fn too_many_tools_are_an_error() {
    let project = create_small_pack();
    let server = |count| json!({"tools": Vec::from_iter((0..count).map(|n| json!({"name": format!("t{n}"), "inputSchema": {}})))});
    project.write_file("big.json", server(127).to_string());
    assert_eq!(build_request(&project, "gpt-5 --mcp big.json").expect_json()["tools"].as_array().unwrap().len(), 128);
    project.write_file("big.json", server(512).to_string());
    build_request(&project, "gpt-5 --mcp big.json").expect_error(&["513", "128"]);
    build_request(&project, "gemini-3-pro --mcp big.json").expect_error(&["513", "512"]);
}

#[test]
fn a_batch_line_takes_the_request_flags_and_replies() {
    let history = json!([{"role": "user", "content": "Hi"}]);
    let lines = [
        json!({"id": 1, "format": "request", "messages": history, "max-tokens": 50, "reasoning": "off"}),
        json!({"id": 2, "reply": "<ping><host>a</host></ping>"}),
        json!({"id": 3, "reply": {"content": [{"type": "tool_use", "name": "pong", "input": {}}]}}),
        json!({"id": 4, "reply": {"weather": "fine"}}),
    ];
    let out = create_small_pack()
        .run_with_stdin("build --batch -m gpt-5", lines.map(|line| format!("{line}\n")).concat())
        .expect_success();
    let responses = Vec::from_iter(out.lines().map(|line| line.parse::<Json>().unwrap()));
    assert_eq!(responses[0]["result"]["messages"][1], history[0]);
    assert_eq!(responses[0]["result"]["max_completion_tokens"], 50);
    assert_contains(responses[0]["notes"][0].as_str().unwrap(), &["`minimal`"]);
    assert_eq!(responses[1]["result"]["calls"][0]["arguments"], json!({"host": "a"}));
    assert_eq!(responses[2]["result"]["errors"][0]["kind"], "unknown");
    assert_contains(responses[3]["error"].as_str().unwrap(), &["not a response body"]);
}

#[test]
fn batch_line_replaces_the_default_conversation() {
    let project = create_small_pack();
    project.write_file("history.json", r#"[{"role": "user", "content": "Default"}]"#);
    let lines = [
        json!({"conversation": [{"role": "user", "content": "Inline"}]}),
        json!({"conversation": null}),
        json!({"conversation": [{"role": "robot"}], "id": 3}),
    ];
    let command = "build --batch -m gpt-5 --format request --conversation history.json";
    let output = project.run_with_stdin(command, lines.map(|line| format!("{line}\n")).concat()).expect_success();
    let responses = Vec::from_iter(output.lines().map(|line| line.parse::<Json>().unwrap()));
    assert_eq!(responses[0]["result"]["messages"][1]["content"], "Inline");
    assert_eq!(responses[1]["result"]["messages"][1]["content"], "Default");
    let error = "invalid `conversation`: message at index 0: unknown variant `robot`, expected one of `user`, `assistant`, `tool`";
    assert_eq!(responses[2], json!({"id": 3, "error": error}));
}
