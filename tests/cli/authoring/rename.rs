//! Rename is complete and exact, or refuses.

use insta::assert_snapshot;
use serde_json::json;

use super::client::Client;
use super::create_pack;
use crate::project::Project;

/// Commits `project`, renames, and returns the lines that the rename added.
fn rename_symbol(client: &mut Client, path: &str, excerpt: &str, new_name: &str) -> String {
    client.project.commit_all();
    let response = client.request_at_excerpt("rename", path, excerpt, json!({"newName": new_name}));
    assert_eq!(response.get("error"), None);
    client.apply_edit(&response["result"]);
    client.project.run("check").expect_success();
    client.project.run_shell("git add -A && git diff --cached -U0 | grep -E '^(\\+|rename to)'").expect_success()
}

#[test]
fn a_renamed_define_is_proved_equivalent() {
    let project = create_pack();
    project.write_file(
        "components/parts/tone.md",
        "read_only is prose. {# read_only #} {{ 'read_only' }} {% raw %}{ read_only }{% endraw %}\n\
         {% for read_only in [read_only, 1] if read_only %}{{ read_only }}{% else %}{{ read_only }}{% endfor %}\n\
         {% with read_only = not read_only %}{{ read_only }}{% endwith %}\n\
         {% macro show(read_only) %}{{ read_only }}{% endmacro %}{{ show(read_only=read_only) }}\n\
         {{ {'read_only': read_only}.read_only }}\n",
    );
    let added = rename_symbol(&mut Client::new(&project), "promptc.toml", "read_¦only", "is_planning");
    assert_snapshot!(added, @r#"
    +++ b/components/parts/tone.md
    +{% for read_only in [is_planning, 1] if read_only %}{{ read_only }}{% else %}{{ is_planning }}{% endfor %}
    +{% with read_only = not is_planning %}{{ read_only }}{% endwith %}
    +{% macro show(read_only) %}{{ read_only }}{% endmacro %}{{ show(read_only=is_planning) }}
    +{{ {'read_only': is_planning}.read_only }}
    +++ b/components/rules.md
    +{% if is_planning %}
    +++ b/promptc.toml
    +is_planning = 'mode == "plan"'
    +++ b/tools/save_note.yaml
    +when: not is_planning
    "#);
    project.run("diff --exit-code").expect_success();
}

#[test]
fn defines_of_the_builtin_pack_are_renamed_to_equivalent_ones() {
    let project = Project::new(&[]);
    project.run("init --from builtin").expect_success();
    project.commit_all();
    let mut client = Client::new(&project);
    let manifest = project.read_file("promptc.toml");
    let lines =
        manifest.lines().skip_while(|line| *line != "[define]").skip(1).take_while(|line| !line.starts_with('['));
    let names = lines.filter_map(|line| Some(line.split_once(" = ")?.0)).filter(|name| !name.contains(' '));
    let names = Vec::from_iter(names.filter(|name| *name != "parallel_tool_calls").take(2));
    assert_eq!(names.len(), 2);
    for name in names {
        let params = json!({"newName": format!("renamed_{name}")});
        let response = client.request_at_excerpt("rename", "promptc.toml", &format!("\n¦{name} = "), params);
        assert_eq!(response.get("error"), None);
        client.apply_edit(&response["result"]);
    }
    project.run("diff --exit-code").expect_success();
}

#[test]
fn an_input_is_renamed_in_every_key() {
    let project = create_pack();
    let mut client = Client::new(&project);
    assert_snapshot!(rename_symbol(&mut client, "components/role.md", "{{ ¦mode", "stage"), @r#"
    +++ b/components/role.md
    +You are in {{ stage }} mode.
    +++ b/promptc.toml
    +[inputs.stage]
    +read_only = 'stage == "plan"'
    +stage = "plan"
    +++ b/tools/search.yaml
    +description: "Search in {{ stage }} mode."
    +++ b/variants/claude.yaml
    +  - {model: claude-sonnet-4, inputs: {stage: plan}}
    "#);
    assert_snapshot!(rename_symbol(&mut client, "components/role.md", "in ¦contacts", "people"), @r#"
    +++ b/components/role.md
    +{% for contact in people %}
    +++ b/promptc.toml
    +[inputs.people]
    +[inputs.people.fields]
    "#);
}

#[test]
fn a_tool_is_renamed_with_its_file_and_prose_is_only_reported() {
    let project = create_pack();
    project.write_file(
        "components/parts/tone.md",
        "{% for it in tools if it.id == 'SAVE_NOTE' %}{{ tools.save_note }}{% endfor %}",
    );
    let mut client = Client::new(&project);
    assert_snapshot!(rename_symbol(&mut client, "variants/generic.yaml", "save_¦note", "remember"), @r#"
    +++ b/components/parts/tone.md
    +{% for it in tools if it.id == 'REMEMBER' %}{{ tools.remember }}{% endfor %}
    +++ b/components/rules.md
    +{% if "remember" in tools %}
    rename to tools/remember.yaml
    +++ b/variants/generic.yaml
    +tools: [remember, SEARCH]
    "#);
    let warning = client.wait_for_message(|message| message["method"] == "window/showMessage");
    assert_eq!(warning["params"]["message"], "Prose still has the old name of the tool: components/rules.md:5");
    // The id and the wire name are renamed separately.
    assert_snapshot!(rename_symbol(&mut client, "variants/generic.yaml", "SEA¦RCH", "LOOKUP"), @r#"
    +++ b/tools/search.yaml
    +id: LOOKUP
    +++ b/variants/generic.yaml
    +tools: [remember, LOOKUP]
    "#);
}

#[test]
fn an_inexact_rename_is_refused() {
    let refuse_rename = |(text, new_name): (&str, &str)| {
        let project = create_pack();
        project.write_file("components/parts/inner.md", "{{ mode }}");
        let response = Client::new(&project).request_at_cursor(
            "rename",
            "components/parts/tone.md",
            text,
            json!({"newName": new_name}),
        );
        format!("{}\n", response["error"]["message"].as_str().unwrap_or_else(|| panic!("{text}: {response}")))
    };
    let messages = [
        ("{{ ¦mode }}", "read_only"),
        ("{{ ¦mode }}", "provider"),
        ("{{ ¦mode }}", "true"),
        ("{{ ¦mode }}", "two words"),
        ("{{ ¦cwd }}", "directory"),
        ("{{ ¦missing }}", "other"),
        ("{% include 'parts/¦inner.md' %}", "other"),
        ("{% for it in [1] %}{{ ¦mode }}{% endfor %}", "it"),
        ("{% if ¦mode %}{% set mode = 1 %}{% endif %}{{ mode }}", "stage"),
        ("{% for mode in [¦mode] %}{% include 'parts/inner.md' %}{% endfor %}", "stage"),
        ("{{ ¦mode }} {{ 'unclosed", "stage"),
        ("{% set name = 'save_note' %}{{ name in tools }}{{ '¦save_note' in tools }}", "remember"),
        ("{{ ('save' ~ '_note') in tools }}{{ '¦save_note' in tools }}", "remember"),
    ];
    assert_snapshot!(messages.map(refuse_rename).concat(), @r#"
    cannot rename: `read_only` is already used in promptc.toml:13
    cannot rename: the renamed pack would have an error: the name `provider` is already used by promptc itself
    cannot rename: `true` is a reserved name
    cannot rename: `two words` is not a valid identifier
    cannot rename: `cwd` is a standard input
    cannot rename: the pack does not declare `missing`
    cannot rename: only inputs, defines, placeholders and tools can be renamed
    cannot rename: a local variable `it` would hide it in components/parts/tone.md:1
    cannot rename: the name may denote a local variable in components/parts/tone.md:1
    cannot rename: a local variable of the old or new name crosses the include in components/parts/tone.md:1
    cannot rename: components/parts/tone.md has a syntax error
    cannot rename: a string may or may not denote the tool in components/parts/tone.md:1
    cannot rename: the renamed pack would have an error: unknown tool `save_note`
    "#);
}

#[test]
fn a_file_that_cannot_be_decoded_blocks_a_rename() {
    let project = create_pack();
    project.write_file("variants/claude/rules.md", b"caf\xe9 {{ mode }}");
    let response =
        Client::new(&project).request_at_excerpt("rename", "promptc.toml", "¦mode", json!({"newName": "stage"}));
    assert_eq!(response["error"]["message"], "cannot rename: `variants/claude/rules.md` is not UTF-8 text");
}

#[test]
fn a_name_that_two_packs_share_is_not_renamed() {
    let project = Project::new(&[
        ("base/promptc.toml", "[inputs.tone]\ndefault = \"calm\"\n"),
        ("base/prompts/main.md", "{{ tone }}"),
        ("team/promptc.toml", "extends = \"../base\"\n"),
        ("team/prompts/title.md", "{{ tone }}"),
    ]);
    let refuse_rename = |path| {
        let response = Client::new(&project).request_at_excerpt("rename", path, "to¦ne", json!({"newName": "style"}));
        format!("{}\n", response["error"]["message"].as_str().unwrap())
    };
    assert_snapshot!(["team/prompts/title.md", "base/prompts/main.md"].map(refuse_rename).concat(), @r#"
    cannot rename: `tone` belongs to a pack that this one extends, in ../base/prompts/main.md
    cannot rename: the pack in ../team extends this one, and has the name in prompts/title.md:1
    "#);
}

#[test]
fn a_name_after_under_indented_yaml_is_renamed() {
    let project = create_pack();
    let padding = "# A comment.\n".repeat(100);
    project.write_file("variants/a.yaml", format!("config:\n  k: [\n    a\n  ]\n{padding}match: read_only\n"));
    project.commit_all();
    let mut client = Client::new(&project);
    let response = client.request_at_excerpt("rename", "promptc.toml", "read_¦only", json!({"newName": "is_planning"}));
    client.apply_edit(&response["result"]);
    assert!(project.read_file("variants/a.yaml").ends_with("match: is_planning\n"));
}
