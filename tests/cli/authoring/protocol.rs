//! The life cycle of the server, and malformed messages.

use insta::assert_snapshot;
use serde_json::json;

use super::client::Client;
use super::create_pack;

#[test]
fn requests_are_refused_before_initialize_and_after_shutdown() {
    let project = create_pack();
    let mut client = Client::spawn_server(&project);
    assert_eq!(client.send_request("textDocument/hover", json!({}))["error"]["code"], -32002);
    assert_eq!(client.send_request("initialize", json!({}))["result"]["serverInfo"]["name"], "promptc");
    assert_eq!(client.send_request("shutdown", json!(null)), json!({"jsonrpc": "2.0", "id": 3, "result": null}));
    assert_eq!(client.send_request("textDocument/hover", json!({}))["error"]["code"], -32600);
    client.send_notification("exit", json!(null));
    assert_eq!(client.server.0.wait().unwrap().code(), Some(0));
}

#[test]
fn the_end_of_input_without_shutdown_is_exit_code_1() {
    let project = create_pack();
    let mut client = Client::new(&project);
    drop(client.server.0.stdin.take());
    assert_eq!(client.server.0.wait().unwrap().code(), Some(1));
}

#[test]
fn malformed_messages_get_errors_and_the_server_continues() {
    let project = create_pack();
    let mut client = Client::new(&project);
    for body in ["{\"id\": ", "[]", "{\"id\": \"a\"}", "{\"id\": 7, \"result\": null}"] {
        client.send_body(body);
    }
    client.send_bytes(b"\xff\xfe garbage\r\n\r\nContent-Length: many\r\n\r\nContent-Length: 99999999999999\r\n\r\n{}");
    client.send_notification("textDocument/didOpen", json!({"textDocument": 1}));
    client.send_notification("unknown/notification", json!({}));
    let errors = [
        client.send_request("unknown/request", json!({})),
        client.send_request("textDocument/hover", json!({"textDocument": {"uri": client.get_uri("promptc.toml")}})),
    ];
    let messages = client
        .backlog
        .iter()
        .chain(&errors)
        .map(|message| format!("{} {}\n", message["id"], message.get("error").unwrap_or(&message["params"])));
    assert_snapshot!(String::from_iter(messages), @r#"
    null {"code":-32700,"message":"invalid JSON: EOF while parsing a value at line 1 column 7"}
    null {"code":-32600,"message":"the message has no method"}
    "a" {"code":-32600,"message":"the message has no method"}
    null {"code":-32600,"message":"the message is larger than the limit of 64 MiB"}
    null {"type":1,"message":"ignored `textDocument/didOpen` with invalid parameters: invalid type: integer `1`, expected struct DocumentIdentifier"}
    2 {"code":-32601,"message":"unknown method `unknown/request`"}
    3 {"code":-32602,"message":"invalid parameters: missing field `position`"}
    "#);
    assert_eq!(client.check_text("components/parts/tone.md", "Fine."), "");
}

#[test]
fn every_request_succeeds_at_every_stage_of_typing() {
    let project = create_pack();
    let mut client = Client::new(&project);
    for (path, text) in [
        (
            "components/role.md",
            "---\nwhen: 'é'\n---\n😀{% for a, b in x.y if \"s\" in tools %}{{ a|f(k=[1]) }}{# c #}{% endfor %}",
        ),
        ("tools/search.yaml", "parameters:\n  - {name: é, usage: \"\\u00e9 {{ mode }}\"}\nwhen: |\n  mode\n"),
        ("promptc.toml", "extends = \"builtin\"\n[inputs]\né.default = 1\n[define]\na = 'mode'\n"),
    ] {
        for (length, _) in text.char_indices() {
            for method in ["completion", "hover", "definition", "references", "implementation"] {
                let response = client.request_at_cursor(method, path, &format!("{}¦", &text[..length]), json!({}));
                assert!(response.get("result").is_some(), "{method} after {:?}: {response}", &text[..length]);
            }
        }
    }
    let position = json!({"line": u32::MAX, "character": u32::MAX});
    let params = json!({"textDocument": {"uri": client.get_uri("promptc.toml")}, "position": position});
    assert_eq!(client.send_request("textDocument/hover", params)["result"], json!(null));
    assert!(!format!("{:?}", client.backlog).contains("panicked"));
}
