//! Edits whose effect is easy to miss: on failures, on requests, and in constructs that the analysis does not model.

use serde_json::{Value as Json, json};

use crate::project::{Project, assert_contains};

const MANIFEST: &str = "[inputs]\na.default = false\nn.default = 0\nrecord.default = {}\ncustomer.type = 'text'\n\
                        items = {default = [], examples = [['x', 'y', 'z']]}\nfiles.default = ['a.txt']\n\
                        clock = {default = '', volatile = true}\n";
const BODY: &str = "components/body.md";
const VARIANT: &str = "variants/generic.yaml";

type Files<'a> = &'a [(&'a str, &'a str)];

/// Returns a project with the packs `old` and `new`. Each has its own files in place of the common ones.
fn create_packs(common: Files, old: Files, new: Files) -> Project {
    let project = Project::new(&[]);
    for (directory, own) in [("old", old), ("new", new)] {
        let defaults = [("promptc.toml", MANIFEST), (VARIANT, "components: [BODY]"), (BODY, "Help.")];
        for (path, text) in defaults.iter().chain(common).chain(own) {
            project.write_file(&format!("{directory}/{path}"), text);
        }
    }
    project
}

fn create_body_edit(old: &str, new: &str) -> Project {
    create_packs(&[], &[(BODY, old)], &[(BODY, new)])
}

fn run_diff(project: &Project) -> Json {
    project.run("diff --from-pack old --pack new --format json").expect_json()
}

/// Asserts that every edit is changed and that each witness reproduces. Returns the changes that have one.
#[track_caller]
fn list_confirmed_changes(project: &Project) -> Vec<Json> {
    let diff = run_diff(project);
    assert!(diff["edits"].as_array().unwrap().iter().all(|edit| edit["state"] == "changed"), "{diff:#}");
    let mut changes = diff["changes"].as_array().unwrap().clone();
    changes.retain(|change| change["kind"] != "unproven");
    assert!(!changes.is_empty(), "{diff:#}");
    for change in &changes {
        let build = |pack| {
            let mut arguments = vec!["build", "--pack", pack];
            arguments.extend(change["example"].as_array().unwrap().iter().map(|flag| flag.as_str().unwrap()));
            project.run_with_arguments(&arguments, change["stdin"].as_str().unwrap_or("")).stdout
        };
        assert_ne!(build("old"), build("new"), "{change:#}");
    }
    changes
}

#[test]
fn edits_of_templates_have_a_witness() {
    for (template, old, new) in [
        ("{{ record.name | default(record.login, true) | default('@') }}", "guest", "visitor"),
        ("{% set comma = joiner('@') %}{% for item in items %}{{ comma() }}{{ item }}{% endfor %}", ",", ";"),
        ("{% set parity = cycler(['odd', '@']) %}{{ parity.next() }}{{ parity.next() }}", "even", "other"),
        ("Hi.{{ '@' if provider.id == 'groq' and provider.api == 'openai-responses' }}", "x", "y"),
        (
            "{% set word = 'local' %}{% macro show() %}{{ (word | default('x'))[:@] }}{% endmacro %}{{ show() }}",
            "2",
            "3",
        ),
        (
            "{% set state = namespace(count=0) %}{% for item in items@{{ item }}{% set state.count = state.count + 1 %}\
             {% endif %}{% endfor %}",
            " %}{% if state.count < 2 %}",
            " if state.count < 2 %}{% if true %}",
        ),
        ("@", "{% for letter in 'ab' %}{{ letter }}{{ ',' if not loop.last }}{% endfor %}", "a,b,"),
    ] {
        list_confirmed_changes(&create_body_edit(&template.replace('@', old), &template.replace('@', new)));
    }
}

#[test]
fn the_witness_omits_an_input_that_one_side_reads_earlier() {
    let lazy = "Help.{{ ' Greet.' if a and customer }}";
    let eager = "Help.{{ ' Greet.' if customer and a }}";
    for (old, new) in [(lazy, eager), (eager, lazy)] {
        let changes = list_confirmed_changes(&create_body_edit(old, new));
        assert_eq!(changes[0]["condition"], "not a");
        assert!(!changes[0]["example"].to_string().contains("customer"), "{}", changes[0]);
    }
}

#[test]
fn differences_that_only_a_request_shows_have_a_witness() {
    let sections = [(VARIANT, "components: [EXTRA, BODY]\nseparator: ''")];
    let tools = [
        (VARIANT, "components: [ROLE, BODY]\ntools: [push]"),
        ("components/role.md", "Use push."),
        (BODY, "{{ tools | map(attribute='description') | join }}"),
    ];
    let cases: [(Files, Files, Files, &str); 7] = [
        (
            &sections,
            &[("components/extra.md", "---\npriority: 1\n---\nBackground."), (BODY, "Keep files.\n\nBe brief.")],
            &[("components/extra.md", "---\npriority: 1\n---\nBackground.\n\nKeep files."), (BODY, "Be brief.")],
            "--max-input-tokens",
        ),
        (
            &[sections[0], (BODY, "---\npriority: 2\n---\nBe brief.")],
            &[("components/extra.md", "---\npriority: 1\n---\nBackground.")],
            &[("components/extra.md", "---\npriority: 3\n---\nBackground.")],
            "--max-input-tokens",
        ),
        (
            &[("components/reasoning_trigger.md", "Think."), ("components/think.md", "Think.")],
            &[(VARIANT, "components: [REASONING_TRIGGER, BODY]")],
            &[(VARIANT, "components: [THINK, BODY]")],
            "--reasoning",
        ),
        (
            &[],
            &[("components/tool_result.md", "Result: {{ result.content }}")],
            &[("components/tool_result.md", "Output: {{ result.content }}")],
            "--conversation",
        ),
        (
            &[],
            &[(
                VARIANT,
                "components: [BODY]\nexamples: [grok-4]\nmessages: [{user: Q, assistant: A}, {user: '{{ \"\" if clock }}'}]",
            )],
            &[(
                VARIANT,
                "components: [BODY]\nexamples: [grok-4]\nmessages: [{user: 'Q{{ \"\" if clock }}', assistant: A}]",
            )],
            "request",
        ),
        (
            &tools,
            &[("tools/push.yaml", "description: Push.")],
            &[("tools/push.yaml", "description: Push.{{ '' if clock }}")],
            "--format",
        ),
        (
            &[],
            &[(BODY, "{% macro show() %}{% set clock = 1 %}{{ clock }}{% endmacro %}Help.")],
            &[(BODY, "{% macro show() %}{{ clock }}{% endmacro %}Help.{{ show()[:0] }}")],
            "--format",
        ),
    ];
    for (common, old, new, expected_flag) in cases {
        let changes = list_confirmed_changes(&create_packs(common, old, new));
        assert_contains(&changes[0]["example"].to_string(), &[expected_flag]);
    }
}

#[test]
fn the_printed_command_supplies_its_conversation() {
    let path = "components/tool_result.md";
    let project = create_packs(&[], &[(path, "Old {{ result.content }}")], &[(path, "New {{ result.content }}")]);
    let report = project.run("diff --from-pack old --pack new").expect_success();
    let command = report.lines().find_map(|line| line.trim_start().strip_prefix("$ ")).unwrap();
    assert_contains(&project.run_shell(&format!("{command} --pack new")).expect_success(), &["New Done"]);
}

#[test]
fn the_key_order_inside_a_preset_value_matters_and_that_of_its_inputs_does_not() {
    let create_preset_edit = |old: &str, new: &str| {
        let old = format!("{MANIFEST}[presets]\np = {old}");
        let new = format!("{MANIFEST}[presets]\np = {new}");
        create_packs(&[(BODY, "{{ record | list | join }}")], &[("promptc.toml", &old)], &[("promptc.toml", &new)])
    };
    list_confirmed_changes(&create_preset_edit("{record = {x = 1, y = 2}}", "{record = {y = 2, x = 1}}"));
    assert_eq!(run_diff(&create_preset_edit("{a = true, n = 1}", "{n = 1, a = true}"))["changes"], json!([]));
}

#[test]
fn an_edit_that_breaks_the_build_for_some_values_is_an_error() {
    for (old, new) in [
        ("Read.", "Read {{ files[0] }}."),
        ("Read.", "Read {{ files | first }}."),
        ("{% if files %}{{ files[0] }}{% endif %}", "{{ files[0] }}"),
        ("X", "{% set unused = 1 // (n - 5) %}X"),
        ("{{ other | default('') if not a }}X", "{{ other | default('') if not a }}X{{ 'Y' if a and other }}"),
        ("X", "X{% if a %}{{ model.size | default('') }}{% endif %}"),
    ] {
        create_body_edit(old, new).run("diff --from-pack old --pack new").expect_error(&["components/body.md:1"]);
    }
}

#[test]
fn a_failure_that_the_old_pack_has_too_is_no_error() {
    for (old, new) in [
        ("Read {{ files[0] }}.", "Open {{ files[0] }}."),
        ("{{ files[0] }}", "{{ files | first }}!"),
        ("{{ files[0] }}", "{{ files[0] if files else 'none' }}"),
    ] {
        list_confirmed_changes(&create_body_edit(old, new));
    }
}

#[test]
fn a_variant_without_a_witness_is_listed_as_unproven() {
    let common = [
        (VARIANT, "components: [BODY]\nconfig: {always: false}"),
        ("variants/acme.yaml", "match: \"'acme' in model.name\"\nexamples: [acme-1]\nconfig: {always: true}"),
    ];
    let template = "Help.\n{% if config.always or n * n == 2 %}@{% endif %}";
    let project =
        create_packs(&common, &[(BODY, &template.replace('@', "Old."))], &[(BODY, &template.replace('@', "New."))]);
    let diff = run_diff(&project);
    let summarize = |change: &Json| json!([change["kind"], change["variants"], change["condition"]]);
    assert_eq!(
        Json::from_iter(diff["changes"].as_array().unwrap().iter().map(summarize)),
        json!([["text", ["acme"], ""], ["unproven", ["generic"], "n * n = 2"]])
    );
    assert_eq!(diff["edits"][0]["state"], "changed");
}

#[test]
fn a_rerouting_or_a_setting_without_a_witness_is_listed_as_unproven() {
    let rerouted = [("variants/rare.yaml", "match: n * n == 2")];
    let manifest = MANIFEST.replace("a.default = false", "a.default = true");
    for (new, expected) in [
        (rerouted[0], "routing from generic to rare: no build that differs was found"),
        (("promptc.toml", &manifest), "input a: no build that differs was found"),
    ] {
        let project = create_packs(&[], &[], &[new, (BODY, "Assist.")]);
        assert_contains(&project.run("diff --from-pack old --pack new").expect_success(), &[expected, "Assist"]);
    }
}

#[test]
fn an_unproven_edit_names_the_construct_that_is_not_modeled() {
    let template = "{% autoescape true %}{{ '@' if n * n == 2 }}{% endautoescape %}.";
    let diff = run_diff(&create_body_edit(&template.replace('@', "x"), &template.replace('@', "y")));
    assert_eq!(diff["edits"][0]["state"], "unproven");
    assert_contains(diff["changes"][0]["subject"].as_str().unwrap(), &["autoescape", "is not modeled"]);
}

#[test]
fn a_request_option_is_listed_for_a_variant_whose_example_omits_it() {
    let common = [("variants/other.yaml", "match: model.name == 'gpt-5'\nexamples: [gpt-5]")];
    let project = create_packs(&common, &[], &[(VARIANT, "components: [BODY]\nrequest: {top_p: 0.5}")]);
    assert_eq!(list_confirmed_changes(&project)[0]["variants"], json!(["generic", "other"]));
}

#[test]
fn an_added_file_that_is_not_utf8_is_an_edit() {
    let project = create_packs(&[("variants/other.yaml", "match: a")], &[], &[]);
    project.write_file("new/variants/other/body.md", b"\xff");
    project.run("diff --from-pack old --pack new").expect_error(&["variants/other/body.md"]);
}

#[test]
fn a_branch_on_a_removed_input_has_a_witness() {
    let manifest = format!("{MANIFEST}legacy.default = false\n");
    let old = [("promptc.toml", &*manifest), (BODY, "Help.{{ ' Rule.' if legacy }}")];
    let project = create_packs(&[], &old, &[(BODY, "Help.{{ ' Rule.' if a }}")]);
    assert_eq!(Json::from(list_confirmed_changes(&project)), run_diff(&project)["changes"]);
}
