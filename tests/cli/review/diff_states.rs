//! Each edit is changed with a witness, unproven, or proved equivalent, whatever else is edited.

use serde_json::Value as Json;

use crate::project::{Project, assert_contains};

const MANIFEST: &str = "[inputs]\na.default = false\nb.default = false\nn.default = 0\nt.default = ''\nfiles.default = []\n\
                        mode = {default = 'x', choices = ['x', 'y', 'z']}\n";

/// Returns a repository whose committed body is `old`, and whose body on disk is `new`.
fn create_edited_project(old: &str, new: &str) -> Project {
    let project = Project::with_body(MANIFEST, old);
    project.commit_all();
    project.write_file("components/body.md", new);
    project
}

/// Returns `file:line state` for each edit, and checks that each witness builds differently on the two sides.
#[track_caller]
fn list_states(project: &Project) -> Vec<String> {
    let diff = project.run("diff --format json").expect_json();
    project.run_shell("rm -rf ../old && git clone -q . ../old").expect_success();
    for change in diff["changes"].as_array().unwrap().iter().filter(|change| change["kind"] != "unproven") {
        let flags = Vec::from_iter(change["example"].as_array().unwrap().iter().map(|flag| flag.as_str().unwrap()));
        let [old, new] = ["../old", "."]
            .map(|pack| project.run_with_arguments(&[&["build", "--pack", pack], &flags[..]].concat(), "").stdout);
        assert_ne!(old, new, "{change}");
    }
    let format_edit = |edit: &Json| {
        format!("{}:{} {}", edit["file"].as_str().unwrap(), edit["line"], edit["state"].as_str().unwrap())
    };
    diff["edits"].as_array().unwrap().iter().map(format_edit).collect()
}

#[test]
fn refactorings_are_proved_equivalent() {
    for (old, new) in [
        ("{% if not (a or b) %}\nX\n{% endif %}\nY", "{% if not b and not a %}\nX\n{% endif %}\nY"),
        ("{% if a %}\nX\n{% else %}\nY {{ t }}\n{% endif %}", "{% if not a %}\nY {{ t }}\n{% else %}\nX\n{% endif %}"),
        ("{% if a %}\nX\nZ\n{% else %}\nY\nZ\n{% endif %}", "{% if a %}\nX\n{% else %}\nY\n{% endif %}\nZ"),
        ("- {{ 'X' if a else 'Y' }} now", "{% if a %}\n- X now\n{% else %}\n- Y now\n{% endif %}"),
        (
            "{% for f in files %}\n- {{ f }}\n\n{{ f | upper }}\n{% endfor %}",
            "{% for g in files %}\n- {{ g }}\n\n{{ g | upper }}\n{% endfor %}",
        ),
        (
            "{% for f in files if f %}{{ f }}{% endfor %}",
            "{% for f in files %}{% if f %}{{ f }}{% endif %}{% endfor %}",
        ),
        (
            "{% for f in files %}{% if a %}{{ f }}{% endif %}{% endfor %}",
            "{% if a %}{% for f in files %}{{ f }}{% endfor %}{% endif %}",
        ),
        ("Hi {{ t | trim }}!", "{% macro greet(x) %}Hi {{ x | trim }}!{% endmacro %}\n{{ greet(t) }}"),
        ("Hi {{ t }} and {{ n }}", "{{ 'Hi ' ~ t ~ ' and ' ~ n }}"),
        ("X\nY", "{% for line in ['X', 'Y'] %}\n{{ line }}\n{% endfor %}"),
        ("{% if n > 10 and mode != 'x' %}X{% endif %}", "{% if mode in ['y', 'z'] and not n <= 10 %}X{% endif %}"),
        ("{% if files | length > 0 and t != '' %}X{% endif %}", "{% if t and files %}X{% endif %}"),
        (
            "{% if model.at_least('4') and model.at_least('3') %}X{% endif %}",
            "{% if model.at_least('4.0') %}X{% endif %}",
        ),
        ("X", "{% if a and not a %}\nUnreachable.\n{% endif %}\nX\n\n"),
    ] {
        assert_eq!(create_edited_project(old, new).run("diff --exit-code").expect_success(), "", "{new}");
    }
}

#[test]
fn text_moved_to_an_include_or_a_define_is_equivalent() {
    let project = create_edited_project(
        "A\nB {{ t }}\nC\nD\nWork in {{ cwd }}.\n",
        "A\n{% include 'parts/b.md' %}\nC\nD\n{{ location }}\n",
    );
    project.write_file("components/parts/b.md", "B {{ t }}\n");
    project.write_file("promptc.toml", format!("{MANIFEST}[define]\nlocation = \"'Work in ' ~ cwd ~ '.'\"\n"));
    project.run("diff --exit-code").expect_success();
}

#[test]
fn a_new_file_that_another_edit_includes_is_not_equivalent() {
    let project = create_edited_project("A\n", "A\n{% include 'parts/b.md' %}\n");
    project.write_file("components/parts/b.md", "B\n");
    assert_eq!(list_states(&project), ["components/body.md:2 changed", "components/parts/b.md:1 changed"]);
}

#[test]
fn include_lists_and_tuples_are_modeled() {
    let project = create_edited_project(
        "{{ 'C' if model.family == 'claude' else 'O' }}\nos={{ t }}",
        "{% include ['parts/' ~ model.family ~ '.md', 'parts/other.md'] %}\n\
         {% for key, value in [('os', t)] %}{{ key }}={{ value }}{% endfor %}",
    );
    project.write_file("components/parts/claude.md", "C");
    project.write_file("components/parts/other.md", "O");
    project.run("diff --exit-code").expect_success();
}

#[test]
fn edits_to_open_ended_expressions_have_a_witness() {
    for (old, new) in [
        ("{{ files[:3] }}", "{{ files[:10] }}"),
        ("{{ t[:2000] }}", "{{ t[:1999] }}"),
        ("{{ t | replace('<', '') }}", "{{ t }}"),
        ("{{ n // 1000 }}", "{{ n // 1024 }}"),
        ("{{ 'X' if n * n == 49 }}", "{{ 'X' if n == 7 }}"),
        ("{{ 'X' if n * 2 == 14 }}", "{{ 'X' if n * 2 == 16 }}"),
        ("{{ 'X' if 'a' in t and 'b' in t }}", "{{ 'X' if 'a' in t and 'b' in t and 'c' not in t }}"),
        (
            "{% for f in files %}{{ f.name }}{% endfor %}",
            "{% for f in files | sort(attribute='name') %}{{ f.name }}{% endfor %}",
        ),
        (
            "{{ 'X' if model.line == 'deepseek' and model.at_least('3.2') }}",
            "{{ 'X' if model.line == 'deepseek' and model.at_least('4') }}",
        ),
        ("{{ 'X' if model.name.endswith('nano') }}", ""),
        ("{% autoescape true %}{{ t }}{% endautoescape %}", "{% autoescape false %}{{ t }}{% endautoescape %}"),
        (
            "{% macro m(x) %}{{ x }}{{ m(x - 1) if 0 < x < 9 }}{% endmacro %}{{ m(n) }}",
            "{% macro m(x) %}{{ x }}{{ m(x - 2) if 0 < x < 9 }}{% endmacro %}{{ m(n) }}",
        ),
    ] {
        let project = create_edited_project(old, new);
        assert_eq!(list_states(&project), ["components/body.md:1 changed"], "{new}");
    }
}

#[test]
fn no_edit_hides_behind_another() {
    let old =
        "{% if a %}\nX\n{% else %}\nY\n{% endif %}\n1\nHello\n2\n{{ t | upper | lower }}\n3\n{{ 'P' if n > 5 }}\n";
    let new = "{% if not a %}\nY\n{% else %}\nX\n{% endif %}\n1\nHowdy\n2\n{{ t | upper | lower | lower }}\n3\n{{ 'P' if n > 6 }}\n";
    let mut states = list_states(&create_edited_project(old, new));
    let others = states.split_off(states.len() - 3);
    assert!(states.iter().all(|state| state.ends_with("equivalent")), "{states:?}");
    assert_eq!(
        others,
        ["components/body.md:7 changed", "components/body.md:9 unproven", "components/body.md:11 changed"]
    );
}

#[test]
fn edits_that_need_each_other_are_one_entry() {
    let project = create_edited_project("X\n", "X\n{{ 'Y' if c }}\n");
    project.write_file("promptc.toml", format!("{MANIFEST}[define]\nc = 'a and b'\n"));
    assert_eq!(list_states(&project), ["components/body.md:2 changed", "promptc.toml:8 changed"]);
    project.commit_all();
    project.edit_file("promptc.toml", "a and b", "a or b");
    assert_eq!(list_states(&project), ["promptc.toml:9 changed"]);
}

#[test]
fn edits_outside_templates_have_a_witness() {
    for (path, old, new) in [
        ("promptc.toml", "[mcp]\nwhen = 'not a'\n", ""),
        ("promptc.toml", "[mcp]\nwhen = 'tool.name != \"x\"'\n", "[mcp]\nwhen = 'tool.name != \"y\"'\n"),
        ("promptc.toml", "c.default = 1\n", ""),
        ("promptc.toml", "c = {default = 1, choices = [1, 2]}\n", "c = {default = 1, choices = [1]}\n"),
        ("promptc.toml", "[inputs.cwd]\ndefault = '/a'\n", "[inputs.cwd]\ndefault = '/b'\n"),
        ("promptc.toml", "[inputs.cwd]\nvolatile = false\n", "[inputs.cwd]\nvolatile = true\n"),
        ("promptc.toml", "[presets.p]\na = true\n", "[presets.p]\na = false\n"),
        ("models.toml", "[lines.acme]\nfamily = 'google'\n", "[lines.acme]\nfamily = 'claude'\n"),
        (
            "models.toml",
            "[[requests]]\nline = 'claude'\nmax_output = 20000\n",
            "[[requests]]\nline = 'claude'\nmax_output = 30000\n",
        ),
        ("models.toml", "[providers.groq]\nnative_tools = true\n", "[providers.groq]\nnative_tools = false\n"),
        (
            "prompts/title.md",
            "---\nrequest: {max_tokens: 40}\n---\nName it.",
            "---\nrequest: {max_tokens: 50}\n---\nName it.",
        ),
        ("prompts/title.md", "---\nrole: system\n---\nName it.", "---\nrole: user\n---\nName it."),
        (
            "prompts/title.md",
            "---\noutput: {type: object, required: []}\n---\nName it.",
            "---\noutput: {type: object, properties: {x: {type: string}}}\n---\nName it.",
        ),
        (
            "prompts/title.md",
            "---\nmessages: [{each: files, user: '{{ item }}'}]\n---\nX",
            "---\nmessages: [{each: 'files[:2]', user: '{{ item }}'}]\n---\nX",
        ),
    ] {
        let project = Project::with_body(MANIFEST, "Hello.\n{{ 'A' if a }} {{ cwd }}\n");
        project.write_file("variants/generic.yaml", "components: [BODY]\nlabels: {use_native_tools: 1}\n");
        let prefix = if path == "promptc.toml" { MANIFEST } else { "" };
        project.write_file(path, format!("{prefix}{old}"));
        project.commit_all();
        project.write_file(path, format!("{prefix}{new}"));
        let states = list_states(&project);
        assert!(
            matches!(&states[..], [state] if state.starts_with(path) && state.ends_with("changed")),
            "{old} => {states:?}"
        );
    }
}

#[test]
fn conditions_are_minimal_and_in_the_terms_of_the_pack() {
    for (condition, expected) in [
        ("a and (b or not b) and t", "a and t"),
        ("a or b", "a or b"),
        ("provider.id == 'openrouter'", "provider.id = openrouter"),
        ("provider.gateway and not a", "provider.gateway and not a"),
        ("mode != 'x' and (a or n > 3)", "mode != x and (a or n > 3)"),
        (
            "model.family == 'claude' and not model.at_least('4.5')",
            "model.family = claude and not model.at_least(\"4.5\")",
        ),
        ("files | length > 2 and 'x' in t", "files | length > 2 and \"x\" in t"),
    ] {
        let project =
            create_edited_project(&format!("{{{{ 'X' if {condition} }}}}."), &format!("{{{{ 'Y' if {condition} }}}}."));
        let diff = project.run("diff --format json").expect_json();
        let sort_terms = |text: &str| std::collections::BTreeSet::from_iter(text.split(" and ").map(str::to_owned));
        assert_eq!(sort_terms(diff["changes"][0]["condition"].as_str().unwrap()), sort_terms(expected));
    }
}

#[test]
fn a_change_that_only_a_forced_variant_shows_is_reported() {
    let project = create_edited_project("X", "X{{ 'Y' if variant == 'other' and not a }}");
    project.write_file("variants/other.yaml", "match: a\n");
    project.run_shell("git add variants && git commit -qm other").expect_success();
    assert_contains(
        &project.run("diff --exit-code").expect_exit(1),
        &["when --variant is given and not a", "--variant other"],
    );
}

/// The old side reuses results of the new one. Here the variants share the result of `body`, from different files.
#[test]
fn an_edit_that_makes_two_variants_equal_is_reported() {
    let files = [
        ("variants/generic.yaml", "components: [body]\ntools: [look]\n"),
        ("variants/other.yaml", "match: model.line == 'claude'\nexamples: [claude-sonnet-4]\n"),
        ("variants/other/part.md", "{% include 'own/text.md' %}"),
        ("components/body.md", "{{ PART_SECTION }}\n{% from 'own/macro.md' import greet %}{{ greet() }}"),
        ("components/part.md", "same"),
        ("components/own/text.md", "same"),
        ("components/own/macro.md", "{% macro greet() %}same{% endmacro %}"),
        ("components/own/title.md", "same"),
        ("components/own/tool.md", "same"),
        ("prompts/title.md", "same {% include 'own/title.md' %}"),
        ("tools/look.yaml", "description: same {% include 'own/tool.md' %}\n"),
    ];
    for (path, text) in files.iter().filter(|(_, text)| text.contains("same")) {
        let project = Project::new(&files);
        project.write_file(path, text.replace("same", "different"));
        project.commit_all();
        project.write_file(path, text);
        assert_eq!(list_states(&project), [format!("{path}:1 changed")]);
    }
}

#[test]
fn a_conjunction_of_alternatives_is_not_expanded() {
    let project = create_edited_project("X", "X{% if (a or b) and (t or files) and n > 2 %}Y{% endif %}");
    let diff = project.run("diff --format json").expect_json();
    assert_eq!(diff["changes"][0]["condition"], "n > 2 and (a or b) and (t or files)");
}

#[test]
fn a_line_appended_after_a_branch_is_not_listed_under_another_edit() {
    let old = "One\n{% if a %}\nTwo\n{% endif %}\nThree\n{% if b %}\nFour\n{% endif %}\n";
    let project = create_edited_project(old, &(old.replace("Two", "2") + "Five\n"));
    let diff = project.run("diff --format json").expect_json();
    let changes =
        diff["changes"].as_array().unwrap().iter().map(|change| format!("{} {}", change["line"], change["condition"]));
    assert_eq!(Vec::from_iter(changes), ["3 \"a\"", "9 \"\""]);
}
