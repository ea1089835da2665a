//! Quick fixes. After each one, `check` must have no finding.

use insta::assert_snapshot;
use serde_json::json;

use super::client::Client;
use super::create_pack;
use crate::project::Project;

/// Applies the action at the cursor whose title starts with `title`. Returns the text of `result_path`.
fn apply_action(project: &Project, path: &str, text: &str, title: &str, result_path: &str) -> String {
    let mut client = Client::new(project);
    project.write_file(path, text.replace('¦', ""));
    let response = client.request_at_cursor("codeAction", path, text, json!({"context": {"diagnostics": []}}));
    let action = response["result"]
        .as_array()
        .unwrap()
        .iter()
        .find(|action| action["title"].as_str().unwrap().starts_with(title));
    client.apply_edit(&action.unwrap_or_else(|| panic!("no `{title}` for {text:?} in {response}"))["edit"]);
    project.run("check").expect_success();
    project.read_file(result_path)
}

fn apply_to_each(title: &str, cases: &[(&str, &str)]) -> String {
    cases.iter().map(|(path, text)| format!("{:?}\n", apply_action(&create_pack(), path, text, title, path))).collect()
}

const TONE: &str = "components/parts/tone.md";
const TOOL: &str = "tools/search.yaml";

#[test]
fn the_suggested_name_replaces_a_misspelled_one() {
    assert_snapshot!(apply_to_each("Replace with", &[
        (TONE, "😀 mdoe {{ ¦mdoe }}"),
        (TONE, "{% if mode == \"paln\" %}¦paln{% endif %}"),
        (TONE, "{% if \"save_nte\" in tools %}¦x{% endif %}"),
        (TONE, "{{ model.nmae¦ }}"),
        (TONE, "{{ mode | uper¦ }}"),
        (TOOL, "descripton¦: Search.\n"),
        ("variants/generic.yaml", "components: [ROLE, RULS¦]\ntools: [save_note, SEARCH]\n"),
    ]), @r#"
    "😀 mdoe {{ mode }}"
    "{% if mode == \"plan\" %}paln{% endif %}"
    "{% if \"save_note\" in tools %}x{% endif %}"
    "{{ model.name }}"
    "{{ mode | upper }}"
    "description: Search.\n"
    "components: [ROLE, RULES]\ntools: [save_note, SEARCH]\n"
    "#);
}

#[test]
fn an_input_is_declared_with_the_type_of_its_use() {
    let texts = ["{{ ¦ticket }}", "{% if ¦ticket %}x{% endif %}", "{% for it in ¦ticket %}{{ it }}{% endfor %}"];
    let declare_input = |text| {
        let project = Project::new(&[("prompts/main.md", "")]);
        apply_action(&project, "prompts/main.md", text, "Declare the input `ticket`", "promptc.toml")
    };
    assert_snapshot!(texts.map(declare_input).concat(), @r#"
    [inputs.ticket]
    default = ""
    [inputs.ticket]
    default = false
    [inputs.ticket]
    default = []
    "#);
    let manifest = apply_action(&create_pack(), TONE, texts[0], "Declare", "promptc.toml");
    assert!(manifest.ends_with("mode = \"plan\"\n\n[inputs.ticket]\ndefault = \"\"\n"), "{manifest}");
}

#[test]
fn a_mention_is_guarded_in_every_syntax() {
    assert_snapshot!(apply_to_each("Guard with", &[
        (TONE, "First.\r\n  - Use ¦save_note in {{ cwd }}.\r\nLast.\r\n"),
        (TONE, "{% if os %}Use ¦save_note.{% endif %} Always."),
        (TOOL, "description: |\n  Search.\n  Then use ¦save_note.\n"),
        (TOOL, "description: Use ¦save_note first. Then search.\n"),
(TONE, "1. Use ¦save_note. Be brief."),
        (TOOL, "description: \"Search. Then use ¦save_note.\"\n"),
    ]), @r#"
    "First.\r\n{% if \"save_note\" in tools %}\r\n  - Use save_note in {{ cwd }}.\r\n{% endif %}\r\nLast.\r\n"
    "{% if os %}{% if \"save_note\" in tools %}Use save_note.{% endif %}{% endif %} Always."
    "description: |\n  Search.\n  {% if \"save_note\" in tools %}\n  Then use save_note.\n  {% endif %}\n"
    "description: '{% if \"save_note\" in tools %}Use save_note first. {% endif %}Then search.'\n"
    "1. {% if \"save_note\" in tools %}Use save_note. {% endif %}Be brief."
    "description: \"Search.{% if 'save_note' in tools %} Then use save_note.{% endif %}\"\n"
    "#);
}

#[test]
fn a_finding_is_silenced_by_a_comment_or_in_the_manifest() {
    assert_snapshot!(apply_to_each("Silence", &[
        (TONE, "First.\nUse ¦save_note.\n"),
        (TONE, "Use ¦save_note.\n"),
        (TOOL, "description: |\n  Search.\n  Then use ¦save_note.\n"),
        (TOOL, "description: Use ¦save_note.\n"),
    ]), @r##"
    "First.\n{# promptc: allow tool-not-offered #}\nUse save_note.\n"
    "{# promptc: allow tool-not-offered #}\nUse save_note.\n"
    "description: |\n  Search.\n  {# promptc: allow tool-not-offered #}\n  Then use save_note.\n"
    "# promptc: allow tool-not-offered\ndescription: Use save_note.\n"
    "##);
    let silence_file = |manifest: &str| {
        let project = Project::new(&[("prompts/main.md", "Hi"), ("promptc.toml", manifest)]);
        apply_action(&project, "components/spare.md", "¦Spare.", "Silence `unused-component`", "promptc.toml") + "--\n"
    };
    assert_snapshot!(["", "[check]\nrequire = []\n", "[check]\nallow = [\"unused-tool\"]\n"].map(silence_file).concat(), @r#"
    [check]
    allow = [{ code = "unused-component", path = "/components/spare.md" }]
    --
    [check]
    allow = [{ code = "unused-component", path = "/components/spare.md" }]
    require = []
    --
    [check]
    allow = [{ code = "unused-component", path = "/components/spare.md" }, "unused-tool"]
    --
    "#);
}
