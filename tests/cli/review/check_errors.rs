//! `check` finds every build error that some model and inputs cause, and nothing else.

use serde_json::Value as Json;

use crate::project::{Project, assert_contains};

const MANIFEST: &str = "check.allow = ['unused-input']\n[inputs]\na.default = false\nn.default = 1\nfiles.default = ['x']\noptions.default = {}\n\
                        people = {default = [], fields = {name = '', away = false}}\nmode = {default = 'x', choices = ['x', 'y']}\n";

fn list_findings(project: &Project) -> Vec<Json> {
    serde_json::from_str(&project.run("check --format json").stdout).unwrap()
}

#[test]
fn each_error_has_a_command_that_fails() {
    for (body, message) in [
        ("{{ 'x' if not a else typo }}", "`typo` is undefined"),
        ("{% macro m() %}{{ typo }}{% endmacro %}{{ m() if n > 7 }}", "`typo` is undefined"),
        ("{{ files[0] }}", "`files[0]` is undefined"),
        ("{{ files[2] if files }}", "`files[2]` is undefined"),
        ("{{ 10 // (n - 5) }}", "unable to calculate"),
        ("{% for p in people %}{{ p.name if p.away else p.nmae }}{% endfor %}", "nmae` is undefined"),
        ("{{ git.branch }}", "`git.branch` is undefined"),
        ("{{ n | uper if 'mini' in model.name }}", "uper"),
        ("{% if a %}{% include mode ~ '.md' ignore missing %}{% include 'nope.md' %}{% endif %}", "unknown include"),
        ("{% if a %}{% set v = 1 %}{% endif %}{{ v }}", "`v` is undefined"),
        ("{% if not a %}{{ typo | default('') }}{% endif %}x{% if typo %}y{% endif %}", "`typo` is undefined"),
        ("x{% if a %}{{ model.size | default('big') }}{% endif %}", "`model.size` is undefined"),
        ("{% if a %}{% filter upper %}{% set v = 1 %}{% endfilter %}{{ v }}{% endif %}", "`v` is undefined"),
        ("{{ typo(1) if a }}", "unknown function"),
    ] {
        let project = Project::with_body(MANIFEST, body);
        let findings = list_findings(&project);
        assert_eq!(findings.len(), 1, "{body}: {findings:#?}");
        assert_eq!(findings[0]["code"], "template-error");
        assert_contains(findings[0]["message"].as_str().unwrap(), &[message]);
        project.run_shell(findings[0]["command"].as_str().unwrap()).expect_exit(2);
    }
}

#[test]
fn guarded_operations_are_not_reported() {
    for body in [
        "{{ files[0] if files }}",
        "{{ files[2] if files | length > 2 }}",
        "{{ 10 // n if n }}",
        "{{ git.branch if git }} {{ git.upstream | default('') }}",
        "{% if typo is defined %}{{ typo }}{% endif %}x",
        "{% if git.upstream | default(none, true) is none %}Local.{% else %}Tracked.{% endif %}",
        "{% if options.name | default(options.login, true) is defined %}Known.{% else %}Anonymous.{% endif %}",
        "{% macro box() %}[{{ caller() }}]{% endmacro %}{% for f in files %}{% call box() %}{{ (f ~ '')[:4] }}{% endcall %}{% endfor %}",
        "{% set text %}Be brief.{% endset %}{{ text | upper }}",
        "{% macro m() %}Be brief.{% endmacro %}{{ m() }}",
        "{% for mode in ['p', 'q'] %}{{ 'P' if mode == 'p' }}{% endfor %}",
        "{% set ns = namespace(away=false) %}{% for p in people %}{% set ns.away = ns.away or p.away %}{% endfor %}{% if ns.away %}Away.{% endif %}",
    ] {
        assert_eq!(list_findings(&Project::with_body(MANIFEST, body)), Vec::<Json>::new(), "{body}");
    }
}

#[test]
fn each_that_is_not_always_a_list_is_reported() {
    let prompt = "template: Hi\nmessages: [{each: files if not a, user: '{{ item }}'}]";
    let project = Project::new(&[("promptc.toml", MANIFEST), ("prompts/main.yaml", prompt)]);
    let findings = list_findings(&project);
    assert_eq!(findings.len(), 1, "{findings:#?}");
    assert_eq!(findings[0]["line"], 2);
    project.run_shell(findings[0]["command"].as_str().unwrap()).expect_error(&["`each` must be a list"]);
}

#[test]
fn example_that_a_native_only_pack_cannot_build_is_reported() {
    for (path, keys) in [("variants/generic.yaml", "components: [BODY]"), ("variants/forced.yaml", "tags: [draft]")] {
        let project = Project::with_body("native_only = true", "Hello.");
        project.write_file(path, format!("{keys}\nexamples: [gpt-5]"));
        project.run("check").expect_success();
        project.edit_file(path, "gpt-5", "inhouse-7b");
        let findings = list_findings(&project);
        assert_eq!(findings.len(), 1, "{findings:#?}");
        assert_eq!(findings[0]["code"], "invalid-model");
        assert_eq!(findings[0]["file"], path);
        assert_eq!(findings[0]["line"], 2);
        project.run_shell(findings[0]["command"].as_str().unwrap()).expect_error(&["has no native tools"]);
    }
}

#[test]
fn one_error_hides_no_other() {
    let project =
        Project::with_body(MANIFEST, "{{ first }}\n{% if second %}\n{{ third }}\n{% endif %}\n{{ files[0] }}\n");
    let lines = Vec::from_iter(list_findings(&project).iter().map(|finding| finding["line"].as_u64().unwrap()));
    assert_eq!(lines, [1, 2, 3, 5]);
}

#[test]
fn an_error_under_a_forced_variant_is_reported() {
    let project = Project::with_body(MANIFEST, "x");
    project.write_file(
        "variants/v.yaml",
        "match: a\nexamples: [{model: m, inputs: {a: true}}]\noverrides: {BODY: \"{{ 1 if a else typo }}\"}\n",
    );
    insta::assert_snapshot!(project.run("check").expect_exit(1), @r#"
    error[template-error]: `typo` is undefined
     --> variants/v.yaml:3:35
      |
    3 | overrides: {BODY: "{{ 1 if a else typo }}"}
      |                                   ^^^^
      |
      = help: to declare it as an input, add to promptc.toml:
              [inputs.typo]
              default = ""
      = variants: v
      = when: not a
      = see: promptc build --model m --variant v
    "#);
}

#[test]
fn a_tie_that_no_example_has_is_reported() {
    let project = Project::with_body("", "x");
    project.write_file("variants/a.yaml", "match: model.line == 'gemini'\nexamples: [gemini-2.5-pro]\n");
    project.write_file("variants/b.yaml", "match: \"'lite' in model.name\"\nexamples: [nova-lite]\n");
    let findings = list_findings(&project);
    assert_eq!(findings[0]["code"], "ambiguous-match");
    project.run_shell(findings[0]["command"].as_str().unwrap()).expect_error(&["both match"]);
}

#[test]
fn more_tools_than_an_api_accepts_are_reported() {
    let project = Project::with_body("inputs.a.default = false", "{{ TOOL_DEFINITIONS }}");
    let names = Vec::from_iter((0..140).map(|index| format!("tool_{index}")));
    project.write_file(
        "variants/generic.yaml",
        format!("components: [BODY]\nlabels: {{use_native_tools: 1}}\ntools: {names:?}\n"),
    );
    let write_tools = |get_condition: fn(usize) -> &'static str| {
        for (index, name) in names.iter().enumerate() {
            project
                .write_file(&format!("tools/{name}.yaml"), format!("description: D\nwhen: {}", get_condition(index)));
        }
    };
    write_tools(|index| if index % 2 == 0 { "a" } else { "not a" });
    project.run("check").expect_success();
    write_tools(|_| "a");
    let findings = list_findings(&project);
    assert_eq!((findings.len(), &findings[0]["code"]), (1, &"too-many-tools".into()));
    project.run_shell(findings[0]["command"].as_str().unwrap()).expect_exit(2);

    project.write_file("components/body.md", "{{ TOOL_DEFINITIONS }}{{ misspelled }}");
    let with_error = list_findings(&project);
    assert_eq!((with_error.len(), &with_error[0]["code"]), (2, &"template-error".into()));
    assert_eq!(with_error[1]["message"], findings[0]["message"]);
}

#[test]
fn a_pack_that_does_not_load_has_findings_in_every_format() {
    let project = Project::new(&[("variants/generic.yaml", "componets: [A]\n"), ("tools/t.yaml", "descripton: D\n")]);
    let findings: Vec<Json> = serde_json::from_str(&project.run("check --format json").expect_exit(2)).unwrap();
    assert_eq!(
        Vec::from_iter(findings.iter().map(|finding| finding["file"].as_str().unwrap())),
        ["variants/generic.yaml", "tools/t.yaml"]
    );
    assert_contains(
        &project.run("check --format github").expect_exit(2),
        &["::error file=tools/t.yaml,line=1,col=1,title=invalid-file::"],
    );
}

#[test]
fn a_finding_is_silenced_by_a_comment_or_by_path() {
    let project = Project::with_body("", "{# promptc: allow template-error #}\n{{ first }}\n{{ second }}\n");
    assert_eq!(Vec::from_iter(list_findings(&project).iter().map(|finding| finding["line"].clone())), [3]);
    project.write_file("promptc.toml", "check.allow = [{code = 'template-error', path = 'tools/'}]");
    project.run("check").expect_exit(1);
    project.edit_file("promptc.toml", "tools/", "components/*.md");
    project.run("check").expect_success();
    project.edit_file("components/body.md", "template-error", "template-eror");
    assert_contains(
        &project.run("check").expect_exit(1),
        &["unknown code `template-eror`", "did you mean `template-error`"],
    );
}

#[test]
fn an_error_under_a_condition_on_a_free_form_map_is_reported() {
    let project = Project::with_body("inputs.options.default = {}", "{{ 1 + cwd if 'key' in options }}");
    assert_contains(&project.run("check").expect_exit(1), &["unsupported types number and string"]);
}

#[test]
fn an_error_in_a_variant_without_examples_is_reported() {
    let project = Project::with_body("check.allow = ['missing-example']\ninputs.files.default = []", "{{ files }}");
    let variant = "match: model.at_least('4') and model.family == 'openai'\noverrides: {BODY: '{{ files[0].name }}'}";
    project.write_file("variants/v.yaml", variant);
    assert_contains(&project.run("check").expect_exit(1), &["`files[0]` is undefined", "variants: v"]);
}
