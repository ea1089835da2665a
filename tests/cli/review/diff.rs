//! What `diff` reports for an edit, in each format.

use serde_json::{Value as Json, json};

use crate::project::{Project, assert_contains, assert_not_contains};

const MANIFEST: &str = "[inputs]\nbrowser.default = false\nn.default = 0\nticket.default = ''\n\
                        mode = {default = 'act', choices = ['act', 'plan', 'auto']}\n";

fn create_committed_project() -> Project {
    let project = Project::new(&[
        ("promptc.toml", MANIFEST),
        (
            "variants/generic.yaml",
            "components: [ROLE, RULES, USE]\ntools: [look, poke]\nexamples: [gpt-4.1]\n\
             messages: [{user: 'Ticket {{ ticket }}', assistant: Noted.}]",
        ),
        (
            "variants/heir.yaml",
            "match: model.line == 'claude'\nlabels: {use_native_tools: 1}\nexamples: [claude-sonnet-4]",
        ),
        ("variants/heir/rules.md", "{{ inherited }}\n- Heir's rule."),
        ("variants/own.yaml", "match: model.line == 'glm'\nexamples: [glm-5]\noverrides: {RULES: Own rules.}"),
        ("components/role.md", "You help.\n{% if n > 10 %}\nMany.\n{% endif %}\n"),
        (
            "components/rules.md",
            "- Be brief, {{ ticket }}.\n{% if browser and mode == 'plan' %}\n- Browse with care.\n{% endif %}\n",
        ),
        ("components/use.md", "{{ TOOL_DEFINITIONS }}"),
        ("tools/look.yaml", "description: Look at it.\nparameters: [{name: depth, type: integer}]"),
        ("tools/poke.yaml", "description: Poke it."),
    ]);
    project.commit_all();
    project
}

fn list_changes(project: &Project) -> Vec<Json> {
    project.run("diff --format json").expect_json()["changes"].as_array().unwrap().clone()
}

#[track_caller]
fn get_only_change(path: &str, old: &str, new: &str) -> Json {
    let project = create_committed_project();
    project.edit_file(path, old, new);
    let mut changes = list_changes(&project);
    assert_eq!(changes.len(), 1, "{changes:#?}");
    changes.remove(0)
}

#[test]
fn a_change_appears_once_with_its_edit_variants_and_condition() {
    let project = create_committed_project();
    project.edit_file("components/rules.md", "with care", "with haste");
    insta::assert_snapshot!(project.run("diff").expect_success(), @r#"
    components/rules.md:3  changed
      section RULES
        in generic, heir; overridden in own
        when browser and mode = plan
          - Be brief, .
        - - Browse with [-care-].
        + - Browse with {+haste+}.
        $ promptc build --model gpt-4.1 --set browser --set mode=plan

    1 change in 2 variants.
    Token count of each witness (o200k; an estimate for other vendors' models):
      generic     55 ->     55     +0
      heir        61 ->     61     +0
    "#);
    project.run("diff --exit-code").expect_exit(1);
}

#[test]
fn an_input_in_the_line_does_not_multiply_the_change() {
    assert_eq!(get_only_change("components/rules.md", "brief", "terse")["condition"], "");
    assert_eq!(
        get_only_change("components/role.md", "You help.", "You help.\nWith {{ ticket }} in {{ cwd }}.")["line"],
        2
    );
}

#[test]
fn an_edited_bound_is_described_as_a_range() {
    let change = get_only_change("components/role.md", "n > 10", "n > 20");
    assert_eq!((&change["condition"], &change["removed"]), (&json!("n > 10 and n <= 20"), &json!(["Many."])));
}

#[test]
fn tools_messages_layout_and_inputs_are_compared() {
    for (path, old, new, kind, expected) in [
        ("tools/look.yaml", "Look at", "Stare at", "tool", "Stare at it."),
        ("tools/look.yaml", "integer", "number", "tool", "number"),
        ("tools/poke.yaml", "description", "when: mode != 'plan'\ndescription", "tool", "poke is no longer offered"),
        ("variants/generic.yaml", "look, poke", "poke, look", "tool", "reordered"),
        ("variants/generic.yaml", "Noted.", "Seen.", "message", "Seen."),
        ("variants/generic.yaml", "ROLE, RULES", "RULES, ROLE", "layout", "is reordered"),
        ("variants/own.yaml", "examples", "separator: '----'\nexamples", "layout", "separator"),
        (
            "variants/own.yaml",
            "examples",
            "components: {remove: [RULES]}\nexamples",
            "text",
            "section RULES is removed",
        ),
        ("promptc.toml", "browser.default = false", "browser.default = true", "input", "default = true"),
        ("promptc.toml", "[inputs]", "presets.ci.mode = 'auto'\n[inputs]", "input", "preset ci"),
    ] {
        let change = get_only_change(path, old, new);
        assert_eq!(change["kind"], kind, "{change}");
        assert_contains(&change.to_string(), &[expected]);
    }
}

#[test]
fn a_model_that_gets_another_variant_or_family_is_a_difference() {
    let project = create_committed_project();
    project.write_file("variants/twin.yaml", "match: model.line == 'grok'");
    project.write_file("models.toml", "lines.qwen.family = 'google'");
    insta::assert_snapshot!(project.run("diff --exit-code").expect_exit(1), @r#"
    models.toml:1  changed
      model data of qwen3-coder-plus
          version = 3.0
        - family = [-other-]
        + family = {+google+}
          id in requests = qwen3-coder-plus
        $ promptc build --model qwen3-coder-plus --format json

    variants/twin.yaml:1  changed
      routing from generic to twin: grok-4
        when model.line = grok
        0 lines removed, 0 added
        $ promptc build --model grok-4 --format json

    2 changes in 1 variant.
    Token count of each witness (o200k; an estimate for other vendors' models):
      generic             50 ->     50     +0
      generic => twin     50 ->     50     +0
    "#);
    project.write_file("variants/twin/rules.md", "Twin rules.");
    assert_not_contains(&project.run("diff").expect_success(), &["- - Be brief"]);
    assert_contains(&project.run("diff --verbose").expect_success(), &["prompt of grok-4", "{+Twin rules+}"]);
}

#[test]
fn a_refactoring_is_no_difference() {
    for script in [
        "mkdir components/x && mv components/role.md components/x && echo '{% include \"x/role.md\" %}' > components/role.md",
        "git mv components/role.md components/who.md && sed -i s/ROLE/WHO/ variants/generic.yaml",
        "echo 'id: PEEK' >> tools/x && cat tools/look.yaml >> tools/x && mv tools/x tools/look.yaml",
        "rm tools/poke.yaml && echo 'description = \"Poke it.\"' > tools/poke.toml",
        "sed -i \"s/browser and mode == 'plan'/careful/\" components/rules.md && printf \"[define]\\ncareful = \\\"mode == 'plan' and browser\\\"\" >> promptc.toml",
        r#"sed -i '1s/.*/template: "{{ROLE_SECTION}}\\n====\\n{{RULES_SECTION}}\\n\\n====\\n{{USE_SECTION}}"/' variants/generic.yaml"#,
        "echo '# a comment' >> promptc.toml",
    ] {
        let project = create_committed_project();
        project.run_shell(script).expect_success();
        assert_eq!(project.run("diff --exit-code").expect_success(), "", "{script}");
    }
}

#[test]
fn text_that_moves_between_sections_is_no_difference() {
    let project = Project::new(&[
        ("variants/generic.yaml", "separator: ''\ncomponents: [A, B]"),
        ("components/a.md", "1\n\n2"),
        ("components/b.md", "3"),
    ]);
    project.commit_all();
    project.write_file("components/a.md", "1");
    project.write_file("components/b.md", "2\n\n3");
    project.run("diff --exit-code").expect_success();
}

#[test]
fn an_unproven_edit_shows_its_source_lines() {
    let project = create_committed_project();
    project.edit_file("components/role.md", "n > 10", "n > 10 or n * 2 == 3");
    insta::assert_snapshot!(project.run("diff --exit-code").expect_exit(1), @r#"
    components/role.md:2  unproven
      the compiled forms differ, but no build that differs was found
        in all 3 variants
        when n <= 10 and n * 2 = 3
        - {% if n > 10 %}
        + {% if n > 10 {+or n * 2 == 3 +}%}

    1 change in 3 variants.
    "#);
}

#[test]
fn a_routing_edit_and_an_added_line_fit_on_one_screen() {
    let project = Project::new(&[]);
    project.run("init --from builtin").expect_success();
    project.commit_all();
    project.edit_file("promptc.toml", "at_least(\"3.2\")", "at_least(\"4\")");
    project.write_file("components/rules.md", project.read_file("components/rules.md") + "- Write British English.\n");
    let report = project.run("diff").expect_success();
    assert!(report.lines().count() <= 35, "{report}");
    assert_contains(
        &report,
        &["routing from next-gen to generic: deepseek", "next-gen => generic", "+ - Write British English."],
    );
}

#[test]
fn whitespace_is_made_visible() {
    let project = create_committed_project();
    project.edit_file("components/role.md", "You help.", "You\thelp.  \n");
    assert_contains(&project.run("diff").expect_success(), &["You{+→+}help.{+··+}"]);
    project.write_file("components/role.md", "You help.\n\n\nEnd\u{200b}.");
    assert_contains(&project.run("diff").expect_success(), &["+ ⏎", "<U+200B>"]);
}

#[test]
fn prompt_text_stays_text_in_every_format() {
    let project = create_committed_project();
    project.edit_file("components/role.md", "You help.", "````\n</script><img src=x> @team \u{1b}[2J");
    assert_contains(&project.run("diff --format markdown").expect_success(), &["\n`````diff\n", "\n`````\n"]);
    assert_not_contains(&project.run("diff --format html").expect_success(), &["</script>", "<img"]);
    assert_not_contains(&project.run("diff").expect_success(), &["\u{1b}"]);
    assert_contains(&project.run_shell("CLICOLOR_FORCE=1 promptc diff").expect_success(), &["\u{1b}[32m"]);
}

#[test]
fn the_diff_of_one_model_is_a_patch() {
    let project = create_committed_project();
    let flags = "--model claude-sonnet-4 --set browser --mode plan";
    project.run_shell(&format!("promptc build {flags} > prompt")).expect_success();
    project.edit_file("components/rules.md", "Browse", "Surf");
    project.run_shell(&format!("promptc diff {flags} | patch prompt")).expect_success();
    assert_eq!(project.read_file("prompt"), project.run(&format!("build {flags}")).expect_success());
    assert_eq!(project.run("diff --model glm-5 --exit-code").expect_success(), "");

    project.edit_file("tools/look.yaml", "Look", "Stare");
    assert_contains(
        &project.run("diff --model claude-sonnet-4 --native-tools --exit-code --format json").expect_exit(1),
        &["Stare"],
    );
}

#[test]
fn two_builds_or_two_directories_need_no_git() {
    let project = create_committed_project();
    project.run_shell("rm -rf .git && cp -r . ../old && echo More. >> components/role.md").expect_success();
    assert_contains(
        &project.run("diff --model gpt-4.1 --vs-model glm-5").expect_success(),
        &["\n-- Be brief, .\n+Own rules.\n"],
    );
    assert_contains(&project.run("diff --model gpt-4.1 --vs-set n=11").expect_success(), &["\n+Many.\n"]);
    assert_contains(&project.run("diff --from-pack ../old").expect_success(), &["+ More."]);
    project.run("diff").expect_error(&["not in a git repository", "--from-pack"]);
    project.run("diff --from-pack ../old --set browser").expect_error(&["--model"]);
}

#[test]
fn a_request_option_has_a_witness_although_the_first_example_model_omits_it() {
    let project = Project::new(&[("prompts/main.md", "Help.\n")]);
    project.commit_all();
    project.write_file("prompts/main.md", "---\nrequest: {temperature: 0}\n---\nHelp.\n");
    assert_contains(&project.run("diff").expect_success(), &["prompts/main.md:1  changed", "temperature"]);
}

#[test]
fn a_deleted_variant_is_described_in_the_terms_of_its_match() {
    let project = Project::new(&[
        ("prompts/main.md", "For {{ variant }}.\n"),
        ("variants/v.yaml", "match: model.family == 'claude'"),
    ]);
    project.commit_all();
    assert_contains(
        &project.run_shell("rm variants/v.yaml && promptc diff").expect_success(),
        &["when model.family = claude\n"],
    );
}
