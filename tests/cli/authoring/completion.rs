//! Completion, mostly in text that does not parse.

use insta::assert_snapshot;
use serde_json::json;

use super::client::{Client, format_range};
use super::create_pack;

/// Returns, for each `(path, text)`, the range that is replaced and the labels.
fn list_completions(cases: &[(&str, &str)]) -> String {
    let project = create_pack();
    let mut client = Client::new(&project);
    let format_case = |&(path, text): &(&str, &str)| {
        let original = client.get_text(path);
        let items =
            client.request_at_cursor("completion", path, &text.replace('…', &original), json!({}))["result"].take();
        client.set_text(path, &original);
        let labels = Vec::from_iter(items.as_array().unwrap().iter().map(|item| item["label"].as_str().unwrap()));
        let range = items.get(0).map_or("none".to_owned(), |item| format_range(&item["textEdit"]["range"]));
        format!("{text:?}\n  {range} {:.150}", labels.join(" ")).trim_end().to_owned() + "\n"
    };
    cases.iter().map(format_case).collect()
}

#[test]
fn templates_complete_names_attributes_choices_tools_and_includes() {
    let cases = [
        "😀 {{ mo¦",
        "{% if ¦ %}\nIt's {{ mode }}\n{% endif %}",
        "{% if mode == \"¦",
        "{% if mode in ['act', 'p¦'] %}",
        "{% if \"sa¦\" in tools %}",
        "{% if \"¦",
        "{% include \"parts/¦",
        "{% for it in contacts %}{{ it.¦ }}",
        "{% for tool in tools %}{% for p in tool.parameters %}{{ p.¦",
        "{{ model.¦",
        "{{ provider.api == \"¦\" }}",
        "{{ variant != '¦",
        "Plain mo¦ prose {{ mode }}",
        "{# mo¦ #}",
        "---\nwh¦\n---\nText",
    ];
    assert_snapshot!(list_completions(&cases.map(|text| ("components/rules.md", text))), @r#"
    "😀 {{ mo¦"
      0:6-0:8 mode contacts read_only native_tools cwd mcp_servers os shell toolchain instructions conditional_instructions forbidden skills soul_map editor git mem
    "{% if ¦ %}\nIt's {{ mode }}\n{% endif %}"
      0:6-0:6 mode contacts read_only native_tools cwd mcp_servers os shell toolchain instructions conditional_instructions forbidden skills soul_map editor git mem
    "{% if mode == \"¦"
      0:15-0:15 act plan
    "{% if mode in ['act', 'p¦'] %}"
      0:23-0:24 act plan
    "{% if \"sa¦\" in tools %}"
      0:7-0:9 save_note SEARCH search_docs
    "{% if \"¦"
      0:7-0:7 save_note SEARCH search_docs
    "{% include \"parts/¦"
      0:12-0:18 parts/tone.md role.md rules.md
    "{% for it in contacts %}{{ it.¦ }}"
      0:30-0:30 name
    "{% for tool in tools %}{% for p in tool.parameters %}{{ p.¦"
      0:58-0:58 name required type instruction usage schema
    "{{ model.¦"
      0:9-0:9 id name line family version at_least
    "{{ provider.api == \"¦\" }}"
      0:20-0:20 anthropic-chat openai-chat openai-responses gemini-chat r1-chat bedrock-converse
    "{{ variant != '¦"
      0:15-0:15 claude generic
    "Plain mo¦ prose {{ mode }}"
      none
    "{# mo¦ #}"
      none
    "---\nwh¦\n---\nText"
      1:0-1:2 description when priority
    "#);
}

#[test]
fn documents_complete_keys_and_values() {
    assert_snapshot!(list_completions(&[
        ("variants/generic.yaml", "components: [ROLE, R¦\n"),
        ("variants/generic.yaml", "tools:\n  add:\n    - ¦\n"),
        ("variants/generic.yaml", "…ex¦\n"),
        ("variants/generic.yaml", "request:\n  t¦\ntools: []\n"),
        ("variants/claude.yaml", "extends: ¦"),
        ("variants/claude.yaml", "overrides:\n  ¦"),
        ("variants/claude.yaml", "examples: [{model: a, inputs: {mode: ¦}}]"),
        ("variants/claude.yaml", "template: |\n  {{ROLE_SECTION}}\n  {% if mode == \"¦\n"),
        ("tools/search.yaml", "parameters:\n  - name: query\n    ¦\n"),
        ("tools/search.yaml", "parameters:\n  - {name: query, type: ¦}\n"),
        ("tools/search.yaml", "when: not re¦"),
        ("tools/search.yaml", "description: Some prose¦"),
        ("prompts/title.md", "---\nrole: ¦\n---\n"),
        ("promptc.toml", "[inputs.a]\ndefault = 1\nd¦\n"),
        ("promptc.toml", "[de¦"),
        ("promptc.toml", "…[presets.b]\nmode = \"¦\n"),
    ]), @r#"
    "components: [ROLE, R¦\n"
      0:19-0:20 ROLE RULES
    "tools:\n  add:\n    - ¦\n"
      2:6-2:6 save_note SEARCH search_docs
    "…ex¦\n"
      2:0-2:2 description version tags labels extends priority match examples template separator overrides placeholders config messages request output budget
    "request:\n  t¦\ntools: []\n"
      1:2-1:3 temperature top_p max_tokens stop reasoning tool_choice parallel_tool_calls extra
    "extends: ¦"
      0:9-0:9 claude generic
    "overrides:\n  ¦"
      1:2-1:2 ROLE RULES
    "examples: [{model: a, inputs: {mode: ¦}}]"
      0:37-0:37 act plan
    "template: |\n  {{ROLE_SECTION}}\n  {% if mode == \"¦\n"
      2:17-2:17 act plan
    "parameters:\n  - name: query\n    ¦\n"
      2:4-2:4 use required instruction usage verbatim when type enum items schema
    "parameters:\n  - {name: query, type: ¦}\n"
      1:24-1:24 string boolean integer number array object
    "when: not re¦"
      0:10-0:12 mode contacts read_only native_tools cwd mcp_servers os shell toolchain instructions conditional_instructions forbidden skills soul_map editor git mem
    "description: Some prose¦"
      none
    "---\nrole: ¦\n---\n"
      1:6-1:6 system user assistant
    "[inputs.a]\ndefault = 1\nd¦\n"
      2:0-2:1 type description choices examples volatile fields
    "[de¦"
      0:1-0:3 extends native_only whitespace parameters inputs define presets mcp check
    "…[presets.b]\nmode = \"¦\n"
      17:8-17:8 act plan
    "#);
}

#[test]
fn a_half_typed_manifest_keeps_its_names() {
    let project = create_pack();
    let mut client = Client::new(&project);
    client.set_text("promptc.toml", &format!("[inputs.new\n{}", project.read_file("promptc.toml")));
    let response =
        client.request_at_cursor("completion", "components/rules.md", "{% set total = 1 %}{{ ¦ }}", json!({}));
    let items = response["result"].as_array().unwrap().iter();
    let items =
        items.filter(|item| ["mode", "read_only", "total", "ROLE_SECTION"].contains(&item["label"].as_str().unwrap()));
    assert_snapshot!(String::from_iter(items.map(|item| format!("{} {}\n", item["label"], item["detail"]))), @r#"
    "mode" "text input: What the agent may do"
    "read_only" "define: mode == \"plan\""
    "total" "local variable"
    "ROLE_SECTION" "component"
    "#);
}
