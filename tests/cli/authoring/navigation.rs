//! Definitions, references, overrides and hover.

use insta::assert_snapshot;
use serde_json::json;

use super::client::{Client, format_range};
use super::create_pack;
use crate::project::Project;

fn list_locations(client: &mut Client, method: &str, cases: &[(&str, &str)]) -> String {
    let format_case = |&(path, excerpt): &(&str, &str)| {
        let response =
            client.request_at_excerpt(method, path, excerpt, json!({"context": {"includeDeclaration": true}}));
        let locations = response["result"].as_array().unwrap().iter();
        let locations = locations
            .map(|location| format!("  {} {}\n", client.get_path(&location["uri"]), format_range(&location["range"])));
        format!("{excerpt}\n{}", String::from_iter(locations))
    };
    cases.iter().map(format_case).collect()
}

fn list_hovers(client: &mut Client, cases: &[(&str, &str)]) -> String {
    let format_case = |&(path, excerpt): &(&str, &str)| {
        let response = client.request_at_excerpt("hover", path, excerpt, json!({}));
        let text = response["result"]["contents"]["value"].as_str().unwrap_or("none");
        format!("{excerpt}\n  {}\n", text.replace("\n\n", "\n").replace('\n', "\n  "))
    };
    cases.iter().map(format_case).collect()
}

#[test]
fn definitions_are_found_for_every_kind_of_name() {
    let project = create_pack();
    assert_snapshot!(list_locations(&mut Client::new(&project), "definition", &[
        ("components/role.md", "{{ mo¦de"),
        ("components/role.md", "{{ con¦tact."),
        ("components/role.md", "\"parts/¦tone"),
        ("components/rules.md", "read_only¦"),
        ("components/rules.md", "\"¦save_note"),
        ("variants/generic.yaml", "SEA¦RCH"),
        ("variants/generic.yaml", "RU¦LES"),
        ("variants/claude/rules.md", "inher¦ited"),
    ]), @r#"
    {{ mo¦de
      promptc.toml 0:8-0:12
    {{ con¦tact.
    "parts/¦tone
      components/parts/tone.md 0:0-0:0
    read_only¦
      promptc.toml 12:0-12:9
    "¦save_note
      tools/save_note.yaml 0:0-0:0
    SEA¦RCH
      tools/search.yaml 0:4-0:10
    RU¦LES
      components/rules.md 0:0-0:0
      variants/claude/rules.md 0:0-0:0
    inher¦ited
      components/rules.md 0:0-0:0
    "#);
}

#[test]
fn references_span_templates_conditions_presets_and_examples() {
    let project = create_pack();
    project.write_file("prompts/title.toml", "tools = [\"search_docs\"]\ntemplate = \"\"\"\nmode {{ mode }}\"\"\"\n");
    assert_snapshot!(list_locations(&mut Client::new(&project), "references", &[
        ("promptc.toml", "inputs.¦mode"),
        ("promptc.toml", "contacts¦.fields"),
        ("tools/search.yaml", "SEA¦RCH"),
    ]), @r#"
    inputs.¦mode
      components/role.md 0:14-0:18
      promptc.toml 0:8-0:12
      promptc.toml 12:13-12:17
      promptc.toml 15:0-15:4
      prompts/title.toml 2:8-2:12
      tools/search.yaml 2:27-2:31
      variants/claude.yaml 2:38-2:42
    contacts¦.fields
      components/role.md 1:18-1:26
      promptc.toml 5:8-5:16
      promptc.toml 8:8-8:16
    SEA¦RCH
      prompts/title.toml 0:10-0:21
      tools/search.yaml 0:4-0:10
      tools/search.yaml 1:6-1:17
      variants/generic.yaml 1:19-1:25
    "#);
}

#[test]
fn a_component_leads_to_its_overrides() {
    let project = create_pack();
    project.write_file("variants/glm.yaml", "overrides:\n  RULES: Be exact.\n");
    assert_snapshot!(list_locations(&mut Client::new(&project), "implementation", &[
        ("components/rules.md", "Change¦ nothing"),
        ("variants/generic.yaml", "RO¦LE"),
    ]), @r#"
    Change¦ nothing
      variants/claude/rules.md 0:0-0:0
      variants/glm.yaml 1:2-1:7
    RO¦LE
    "#);
}

#[test]
fn hover_describes_names_and_keys() {
    let project = create_pack();
    assert_snapshot!(list_hovers(&mut Client::new(&project), &[
        ("components/role.md", "{{ mo¦de"),
        ("components/rules.md", "read_¦only"),
        ("components/rules.md", "\"save_¦note"),
        ("components/rules.md", "in to¦ols"),
        ("variants/generic.yaml", "RU¦LES"),
        ("variants/claude.yaml", "ma¦tch"),
    ]), @r#"
    {{ mo¦de
      input `mode`: text
      What the agent may do
      - default: `"act"`
      - choices: `["act","plan"]`
    read_¦only
      define `read_only`
      `mode == "plan"`
    "save_¦note
      tool `save_note`
      Save a note.
      - when: `not read_only`
    in to¦ols
      `tools`
      The enabled tools
    RU¦LES
      component `RULES`
      Overridden in claude
    ma¦tch
      The condition under which a model is routed to it.
    "#);
}

#[test]
fn hover_on_text_gives_variants_condition_and_tokens() {
    let project = create_pack();
    let mut client = Client::new(&project);
    client.set_text("components/parts/tone.md", "Be {% if mode == 'act' %}quick{% else %}thorough{% endif %}.");
    assert_snapshot!(list_hovers(&mut client, &[
        ("components/rules.md", "Change¦ nothing"),
        ("variants/claude/rules.md", "Th¦ink"),
        ("tools/save_note.yaml", "Save a¦ note"),
        ("components/parts/tone.md", "qu¦ick"),
        ("components/parts/tone.md", "thor¦ough"),
    ]), @r#"
    Change¦ nothing
      **Variants:** claude, generic (all)
      **When:** `mode = plan`
      **Tokens:** 3 of 9 in this template, counting every branch
    Th¦ink
      **Variants:** claude
      **When:** always
      **Tokens:** 3
    Save a¦ note
      **Variants:** claude, generic (all)
      **When:** `mode = act`
      **Tokens:** 4
    qu¦ick
      **Variants:** claude, generic (all)
      **When:** `mode = act`
      **Tokens:** 1 of 5 in this template, counting every branch
    thor¦ough
      **Variants:** claude, generic (all)
      **When:** `mode = plan`
      **Tokens:** 2 of 5 in this template, counting every branch
    "#);
    // The description follows an edit of the condition, and is absent while the pack does not load.
    client.set_text("components/parts/tone.md", "Be {% if os %}quick{% endif %}.");
    assert_snapshot!(list_hovers(&mut client, &[("components/parts/tone.md", "qu¦ick")]), @r#"
    qu¦ick
      **Variants:** claude, generic (all)
      **When:** `os`
      **Tokens:** 1 of 3 in this template, counting every branch
    "#);
    client.set_text("variants/generic.yaml", "components: [");
    assert_snapshot!(list_hovers(&mut client, &[("components/parts/tone.md", "qu¦ick")]), @r#"
    qu¦ick
      **Tokens:** 1 of 3 in this template, counting every branch
    "#);
}

#[test]
fn hover_covers_every_line_of_a_folded_scalar() {
    let project = create_pack();
    project.write_file("tools/save_note.yaml", "when: not read_only\ndescription: >\n  Save a\n  short note.\n");
    let hover = list_hovers(&mut Client::new(&project), &[("tools/save_note.yaml", "sh¦ort")]);
    assert!(hover.contains("**When:** `mode = act`"), "{hover}");
}

#[test]
fn an_overlay_sees_the_declarations_below_it() {
    let project = Project::new(&[
        ("base/promptc.toml", "[inputs.tone]\ndefault = \"calm\"\ndescription = \"See [this](x) <b>\"\n"),
        ("base/prompts/main.md", "{{ tone }}"),
        ("team/promptc.toml", "extends = \"../base\"\ninputs.tone.default = \"dry\"\n"),
        ("team/prompts/main.md", "{{ inherited }} {{ tone }} {{ CWD }}"),
    ]);
    let mut client = Client::new(&project);
    let path = "team/prompts/main.md";
    assert_snapshot!(list_locations(&mut client, "definition", &[(path, "to¦ne"), (path, "inh¦erited"), (path, "C¦WD")]), @r#"
    to¦ne
      team/promptc.toml 1:7-1:11
      base/promptc.toml 0:8-0:12
    inh¦erited
      base/prompts/main.md 0:0-0:0
    C¦WD
    "#);
    assert_snapshot!(list_hovers(&mut client, &[(path, "to¦ne"), (path, "C¦WD")]), @r#"
    to¦ne
      input `tone`: text
      See \[this](x) \<b>
      - default: `"dry"`
    C¦WD
      input `cwd`: text
      The working directory
      - default: `"."`
    "#);
}
