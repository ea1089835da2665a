//! `promptc parse`.

use serde_json::{Value as Json, json};

use crate::project::{Project, Run, assert_contains};

fn run_parse(flags: &str, reply: &str) -> Run {
    let plant = json!({"type": "object", "required": ["row #"], "properties": {
        "row #": {"type": "integer"},
        "seeds": {"type": "array", "items": {"type": "object", "required": ["kind"], "properties": {
            "kind": {"enum": ["bean", "pea"]},
            "depth": {"type": "number"},
        }}},
    }});
    let water = json!({"anyOf": [{"required": ["bed"]}, {"required": ["x", "y"]}]});
    let tools = json!([{"name": "plant.v2", "inputSchema": plant}, {"name": "water", "inputSchema": water}]);
    let project =
        Project::new(&[("farm.json", &tools.to_string()), ("yard.json", r#"[{"name": "water", "inputSchema": {}}]"#)]);
    project.run("init starter").expect_success();
    let pack = if flags.contains("--pack") { "" } else { "--pack builtin" };
    project.run_with_stdin(&format!("parse -m claude-sonnet-5 --mcp farm.json {pack} {flags}"), reply)
}

fn parse_reply(flags: &str, reply: impl ToString) -> Json {
    run_parse(flags, &reply.to_string()).expect_json()
}

/// Asserts that the only call is rejected.
#[track_caller]
fn assert_rejected(flags: &str, reply: impl ToString, kind: &str, expected_text: &[&str]) {
    let reply: Json = run_parse(flags, &reply.to_string()).expect_exit(1).parse().unwrap();
    assert_eq!((&reply["calls"], &reply["errors"][0]["kind"]), (&json!([]), &json!(kind)), "{reply}");
    assert_contains(reply["errors"][0]["message"].as_str().unwrap(), expected_text);
}

#[test]
fn invalid_xml_calls_get_a_message_for_the_model() {
    assert_rejected("", "<reed_file>\n<path>a</path>\n</reed_file>", "unknown", &["did you mean `read_file`?"]);
    assert_rejected(
        "--mode plan",
        "<write_to_file><path>a</path></write_to_file>",
        "not_offered",
        &["`write_to_file`"],
    );
    assert_rejected("", "<write_to_file><path>a</path></write_to_file>", "missing_argument", &["`content`"]);
    assert_rejected("", "<attempt_completion>Done.</attempt_completion>", "missing_argument", &["`result`"]);
    assert_rejected("", "<read_file><path>a</read_file>", "malformed", &["`</path>`"]);
    let wrong = "<read_file><path>a</path><start_line>top</start_line></read_file>";
    assert_rejected("", wrong, "invalid_argument", &["`start_line` must be a JSON integer"]);
}

#[test]
fn calls_through_the_mcp_tool_are_unwrapped_and_checked() {
    let call = |server: &str, tool: &str, arguments: &str| {
        format!(
            "<use_mcp_tool><server_name>{server}</server_name><tool_name>{tool}</tool_name>\
             <arguments>{arguments}</arguments><task_progress>- [ ] Sow</task_progress></use_mcp_tool>"
        )
    };
    assert_eq!(
        list_calls(&parse_reply("--set focus_chain", call("farm", "plant.v2", r#"{"row #": 2}"#))),
        json!([{"name": "plant.v2", "server": "farm", "arguments": {"row #": 2}, "extra": {"task_progress": "- [ ] Sow"}}])
    );
    assert_rejected("", call("barn", "water", "{}"), "unknown", &["no server named `barn`", "farm"]);
    assert_rejected("", call("farm", "waters", "{}"), "unknown", &["did you mean `water`?"]);
    assert_rejected("", call("farm", "water", r#"{"x": 1}"#), "missing_argument", &["`bed`, or else `y`"]);
    assert_rejected(
        "",
        call("farm", "water", "{bed: 1}"),
        "invalid_argument",
        &["`arguments` must be a JSON object (key"],
    );
    assert_rejected(
        "--native-tools --mode plan",
        create_responses("farm__water", &json!({}))[0].clone(),
        "not_offered",
        &[],
    );
}

#[test]
fn without_such_a_tool_an_mcp_tool_is_its_own_tag() {
    let reply =
        parse_reply("--pack starter", r#"<plant.v2><row #>4</row #><seeds>[{"kind": "pea"}]</seeds></plant.v2>"#);
    let arguments = json!({"row #": 4, "seeds": [{"kind": "pea"}]});
    assert_eq!(list_calls(&reply), json!([{"name": "plant.v2", "server": "farm", "arguments": arguments}]));
    let both = "--pack starter --mcp yard.json";
    assert_rejected(both, "<water><bed>1</bed></water>", "unknown", &["`farm__water` or `yard__water`"]);
    assert_eq!(parse_reply(both, "<yard__water></yard__water>")["calls"][0]["server"], "yard");
}

/// Creates a response of each format that says "On it." and makes one call.
fn create_responses(name: &str, arguments: &Json) -> [Json; 5] {
    let text = "On it.";
    let as_text = arguments.to_string();
    [
        json!({"content": [
            {"type": "thinking", "thinking": "Hm."},
            {"type": "text", "text": text},
            {"type": "tool_use", "id": "c1", "name": name, "input": arguments},
        ]}),
        json!({"choices": [{"message": {"content": text, "reasoning_content": "Hm.", "tool_calls": [
            {"id": "c1", "type": "function", "function": {"name": name, "arguments": as_text}},
        ]}}]}),
        json!({"error": null, "output": [
            {"type": "reasoning", "content": [{"type": "reasoning_text", "text": "Hm."}]},
            {"type": "message", "content": [{"type": "output_text", "text": text}]},
            {"type": "function_call", "id": "item", "call_id": "c1", "name": name, "arguments": as_text},
        ]}),
        json!({"candidates": [{"content": {"parts": [
            {"text": "Hm.", "thought": true},
            {"text": text},
            {"functionCall": {"id": "c1", "name": name, "args": arguments}},
        ]}, "finishReason": "STOP"}]}),
        json!({"output": {"message": {"content": [
            {"text": text},
            {"toolUse": {"toolUseId": "c1", "name": name, "input": arguments}},
        ]}}}),
    ]
}

#[test]
fn native_calls_have_their_original_names_and_keys() {
    let project = Project::new(&[("farm.json", r#"[{"name": "plant.v2", "inputSchema": {"required": ["row #"]}}]"#)]);
    let tools = project
        .run("build --pack builtin -m claude-sonnet-5 --native-tools --mcp farm.json --format tools")
        .expect_json();
    let tool = tools.as_array().unwrap().last().unwrap();
    let name = tool["name"].as_str().unwrap();
    let key = tool["input_schema"]["required"][0].as_str().unwrap();
    assert!(name != "plant.v2" && key != "row #");
    let arguments = json!({"row #": 7, "seeds": [{"kind": "pea"}]});
    let calls = json!([{"id": "c1", "name": "plant.v2", "server": "farm", "arguments": arguments}]);
    for body in create_responses(name, &json!({key: 7, "seeds": [{"kind": "pea", "depth": null}]})) {
        let reply = parse_reply("--native-tools", body);
        assert_eq!((&reply["text"], &reply["calls"], &reply["stop"]), (&json!("On it."), &calls, &json!("tool_calls")));
    }
    for (arguments, kind, expected_text) in [
        (json!({key: null}), "missing_argument", "`row #`"),
        (json!({key: 1, "seeds": [{}]}), "missing_argument", "`seeds[0].kind`"),
        (json!({key: 1, "seeds": [{"kind": "oak"}]}), "invalid_argument", "`bean` or `pea`"),
    ] {
        assert_rejected("--native-tools", &create_responses(name, &arguments)[2], kind, &[expected_text]);
    }
}

#[test]
fn a_truncated_native_call_is_never_run() {
    let [mut anthropic, mut chat, mut responses, _, mut bedrock] = create_responses("read_file", &json!({"path": "a"}));
    anthropic["stop_reason"] = "max_tokens".into();
    chat["choices"][0]["message"]["tool_calls"][0]["function"]["arguments"] = r#"{"path": "a"#.into();
    responses["output"][2]["status"] = "incomplete".into();
    bedrock["stopReason"] = "max_tokens".into();
    for body in [anthropic, chat, responses, bedrock] {
        assert_rejected("--native-tools", body, "cut_off", &["`read_file`"]);
    }
    assert_rejected(
        "--native-tools",
        json!({"candidates": [{"finishReason": "MALFORMED_FUNCTION_CALL"}]}),
        "malformed",
        &[],
    );
}

#[test]
fn texts_around_a_native_call_stay_separate() {
    let text = |text: &str| json!({"type": "text", "text": text});
    let call = json!({"type": "tool_use", "name": "read_file", "input": {"path": "a"}});
    let body = json!({"content": [text("One"), text(" line."), call, text("Another.")]});
    assert_eq!(parse_reply("--native-tools", body)["text"], "One line.\n\nAnother.");
}

/// Lists the calls of `reply` without their generated ids.
fn list_calls(reply: &Json) -> Json {
    let mut calls = reply["calls"].clone();
    for call in calls.as_array_mut().unwrap() {
        call.as_object_mut().unwrap().shift_remove("id").unwrap();
    }
    calls
}

#[test]
fn xml_in_a_body_is_an_error_if_calls_are_native() {
    let body = json!({"choices": [{"message": {"content": "<read_file><path>a</path></read_file>"}}]});
    assert_eq!(parse_reply("", &body)["calls"][0]["name"], "read_file");
    assert_rejected("--native-tools", &body, "malformed", &["not as a function call"]);
}

#[test]
fn an_abnormal_stop_rejects_well_formed_calls() {
    for (index, pointer, reason, expected_stop, expected_kind) in [
        (0, "", "refusal", "refusal", "cut_off"),
        (0, "", "pause_turn", "paused", "cut_off"),
        (0, "", "schema_enforcement_failed", "other", "malformed"),
        (1, "/choices/0", "model_length", "max_tokens", "cut_off"),
        (1, "/choices/0", "content_filter", "content_filter", "cut_off"),
        (2, "", "queued", "paused", "cut_off"),
        (3, "/candidates/0", "SAFETY", "content_filter", "cut_off"),
        (3, "/candidates/0", "", "other", "cut_off"),
        (4, "", "guardrail_intervened", "content_filter", "cut_off"),
        (4, "", "malformed_model_output", "other", "malformed"),
    ] {
        let mut body = create_responses("read_file", &json!({"path": "a"}))[index].clone();
        let key = ["stop_reason", "finish_reason", "status", "finishReason", "stopReason"][index];
        body.pointer_mut(pointer).unwrap()[key] = reason.into();
        let reply: Json = run_parse("--native-tools", &body.to_string()).expect_exit(1).parse().unwrap();
        let actual = json!([reply["stop"], reply["calls"], reply["errors"][0]["kind"]]);
        assert_eq!(actual, json!([expected_stop, [], expected_kind]), "{reason}");
    }
}

#[test]
fn provider_errors_and_incomplete_responses_exit_2() {
    let replies = [
        r#"{"type": "error", "error": {"message": "Overloaded"}}"#,
        r#"[{"error": {"code": 400, "message": "Bad key"}}]"#,
        r#"{"message": "Bad model"}"#,
        r#"{"error": "No such model"}"#,
        r#"{"detail": "Not found"}"#,
        r#"{"choices": [{"message": {"content": "Hi"}, "finish_reason": "error"}]}"#,
        r#"{"id": "msg_1", "content": [{"type": "text", "text": "<read_file><path>a</path></read_file>"#,
        "data: {\"choices\": [{\"delta\": {\"content\": \"Hi\"}}]}\n\n",
        "data: {\"choices\": [{\"delta\": {}}]}\n\ndata: {\"choi",
        ": wait\n\ndata:{\"error\": {\"message\": \"Gone\"}}\n\n",
        &"<list_files></list_files>".repeat(1001),
    ];
    insta::assert_snapshot!(replies.map(|reply| {
        let run = run_parse("", reply);
        let message = run.stderr.clone();
        run.expect_exit(2);
        message
    }).concat(), @r#"
    error[provider-error]: the reply is an error from the provider: Overloaded
    error[provider-error]: the reply is an error from the provider: Bad key
    error[provider-error]: the reply is an error from the provider: Bad model
    error[provider-error]: the reply is an error from the provider: No such model
    error[provider-error]: the reply is an error from the provider: Not found
    error[provider-error]: the reply is an error from the provider: `finish_reason` is `error`
    error[invalid-reply]: the response is not valid JSON: EOF while parsing a string at line 1 column 91
    error[invalid-reply]: the stream ended after event 1, before the reply was complete
    error[invalid-reply]: event 2 of the stream is truncated
    error[provider-error]: the reply is an error from the provider: Gone (event 1 of the stream)
    error[limit-exceeded]: the reply has more than the limit of 1000 calls
    "#);
}
