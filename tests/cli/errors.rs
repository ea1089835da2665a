//! Errors name the file, line and column, show the line, and suggest a fix.

use insta::assert_snapshot;

use crate::project::Project;

const MODE: &str = "[inputs.mode]\ndefault = 'act'\nchoices = ['act', 'plan']\n[inputs.browser]\ndefault = false\n";

#[track_caller]
fn assert_build_error(files: &[(&str, &str)], expected: &[&str]) {
    let project = Project::with_body(MODE, "fine");
    for (path, text) in files {
        project.write_file(path, text);
    }
    project.run("build --model m").expect_error(expected);
}

#[test]
fn an_error_shows_its_line() {
    let run = Project::with_body(MODE, "---\ndescription: x\n---\n  {% if true %}\nUse {{ browsr }} now\n{% endif %}")
        .run("build --model m");
    assert_snapshot!(run.expect_stderr(), @r#"
    error[template-error]: `browsr` is undefined
     --> components/body.md:5:8
      |
    5 | Use {{ browsr }} now
      |        ^^^^^^
      |
      = help: did you mean `browser`?
              to declare it as an input, add to promptc.toml:
              [inputs.browsr]
              default = ""
    "#);
}

#[test]
fn misspelled_names_get_a_suggestion() {
    let variant = "variants/generic.yaml";
    assert_build_error(
        &[(variant, "components: [BODY]\ntols: []")],
        &["unknown key `tols`", "generic.yaml:2:1", "`tools`"],
    );
    assert_build_error(
        &[(variant, "components:\n  - BODY\n  - BOYD")],
        &["unknown component `BOYD`", "generic.yaml:3:5", "`BODY`"],
    );
    assert_build_error(&[(variant, "template: |\n  x\n\n  {{BDY_SECTION}}")], &["generic.yaml:4:5", "`BODY`"]);
    assert_build_error(
        &[(variant, "placeholders: {TONE: a}\ntemplate: >\n  one\n  two {{TOEN}}")],
        &["generic.yaml:4:9", "`TONE`"],
    );
    assert_build_error(
        &[(variant, "tools: [serch]"), ("tools/search.yaml", "")],
        &["unknown tool `serch`", "generic.yaml:1:9", "SEARCH"],
    );
    assert_build_error(&[("variants/a.toml", "priority = 1\nextends = 'generc'")], &["a.toml:2:12", "`generic`"]);
    assert_build_error(&[("variants/a.toml", "\npriorty = 1")], &["a.toml:2:1", "`priority`"]);
    assert_build_error(&[("variants/a.yaml", "match: browser or browsr")], &["a.yaml:1:19", "`browser`"]);
    assert_build_error(
        &[("variants/a.yaml", "match: \"model.famly == 'x'\"")],
        &["`model.famly`", "a.yaml:1:", "`family`"],
    );
    assert_build_error(&[("components/body.md", "---\nwen: browser\n---\nx")], &["body.md:2:1", "`when`"]);
    assert_build_error(
        &[("components/body.md", "\n{% if 'serch' in tools %}x{% endif %}"), ("tools/search.yaml", "")],
        &["body.md:2:8", "SEARCH"],
    );
    assert_build_error(
        &[("components/body.md", "{% include 'bdy.md' %}")],
        &["unknown include `bdy.md`", "body.md:1:", "`body.md`"],
    );
    let includes = ["modes/act.md", "modes/ask.md", "styles/plan.md", "styles/plain.md"];
    let includes = includes.map(|path| format!("components/{path}"));
    let files =
        includes.iter().map(|path| (&**path, "x")).chain([("components/body.md", "{% include 'modes/plan.md' %}")]);
    assert_build_error(&Vec::from_iter(files), &["choices are modes/act.md, modes/ask.md, styles/plan.md\n"]);
    assert_build_error(&[("components/body.md", "{{ mode | uper }}")], &["body.md:1:", "`upper`"]);
    assert_build_error(
        &[("promptc.toml", "[presets.ci]\nnative_tool = true")],
        &["promptc.toml:2:1", "`native_tools`"],
    );
    assert_build_error(&[("tools/t.yaml", "parameters: [{name: a, type: strng}]")], &["t.yaml:1:", "`string`"]);
    assert_build_error(
        &[("tools/t.yaml", "parameters: [{name: path}]\nvariants: {generic: {parameters: {remove: [pth]}}}")],
        &["t.yaml:2:", "`path`"],
    );
}

#[test]
fn invalid_inputs_list_the_choices() {
    let project = Project::with_body(&format!("{MODE}[inputs.who]\ntype = 'text'"), "{{ who }}");
    let run_build = |flags: &str| project.run(&format!("build --model m {flags}"));
    run_build("--set who=a --mode plna").expect_error(&["`plna`", "did you mean `plan`", "act, plan"]);
    run_build("--set brwser").expect_error(&["unknown input `brwser`", "`browser`"]);
    run_build("--set browser=maybe").expect_error(&["true or false"]);
    run_build("--set who").expect_error(&["not boolean"]);
    run_build("").expect_error(&["`who` has no default", "promptc.toml:6:", "--set who="]);
    run_build("--preset ci").expect_error(&["unknown preset `ci`"]);
    run_build("--provider openroutr").expect_error(&["`openrouter`"]);
    run_build("--variant generc").expect_error(&["`generic`"]);
    project
        .run_with_stdin("build --model m --context -", "who: a\nmode: plna")
        .expect_error(&["standard input:2:1", "`plan`"]);
    project.run_with_stdin("build --model m --context -", "who: 1.10").expect_error(&["takes text", "quotes"]);
    project
        .run_with_stdin("build --model m --context -", "{\"who\": \"a\",\n \"who\": \"b\"}")
        .expect_error(&["duplicate key `who`", ":2:"]);
}

#[test]
fn cycles_are_named_in_full() {
    assert_build_error(
        &[("variants/a.yaml", "extends: b"), ("variants/b.yaml", "extends: c"), ("variants/c.yaml", "extends: a")],
        &["a -> b -> c -> a"],
    );
    assert_build_error(
        &[
            ("components/body.md", "{% include 'x/a.md' %}"),
            ("components/x/a.md", "{% include 'x/b.md' %}"),
            ("components/x/b.md", "{% include 'x/a.md' %}"),
        ],
        &["components/x/a.md -> components/x/b.md -> components/x/a.md"],
    );
    assert_build_error(
        &[("components/body.md", "{{A_SECTION}}"), ("components/a.md", "{{BODY_SECTION}}")],
        &["A -> BODY -> A", ".md:1:"],
    );
    assert_build_error(
        &[("promptc.toml", "[define]\na = 'b'\nb = 'not a'"), ("components/body.md", "{{ a }}")],
        &["a -> b -> a", "promptc.toml:"],
    );
    assert_build_error(
        &[("promptc.toml", "extends = 'inner'"), ("inner/promptc.toml", "extends = '..'")],
        &["cycle", "project/inner -> "],
    );
    assert_build_error(
        &[("variants/generic.yaml", "tools: [t]"), ("tools/t.yaml", "when: \"'t' in tools\"")],
        &["cycle: `when` of T"],
    );
}

#[test]
fn duplicates_are_errors() {
    assert_build_error(
        &[("variants/a.yaml", "priority: 1\ntags: []\npriority: 2")],
        &["duplicate key `priority`", "a.yaml:3:1"],
    );
    assert_build_error(&[("variants/a.yaml", "placeholders:\n  A: x\n  A: y")], &["duplicate key `A`", "a.yaml:3:3"]);
    assert_build_error(&[("variants/a.yaml", "config: {deep: {k: 1, k: 2}}")], &["duplicate key `k`", "a.yaml:1:23"]);
    assert_build_error(&[("variants/a.toml", "priority = 1\npriority = 2")], &["duplicate key", "a.toml:2:1"]);
    assert_build_error(&[("variants/a.yaml", ""), ("variants/a.toml", "")], &["variants/a.toml", "variants/a.yaml"]);
    assert_build_error(&[("components/Body.yaml", "template: x")], &["components/Body.yaml", "components/body.md"]);
    assert_build_error(&[("tools/a.yaml", "id: X"), ("tools/a.toml", "id = 'Y'")], &["tools/a.toml", "tools/a.yaml"]);
    assert_build_error(&[("tools/a.yaml", "id: X"), ("tools/b.yaml", "id: x")], &["tools/a.yaml", "tools/b.yaml"]);
    assert_build_error(
        &[("variants/a.yaml", "overrides: {BODY: x}"), ("variants/a/body.md", "y")],
        &["defined twice", "variants/a/body.md"],
    );
    assert_build_error(
        &[("promptc.toml", "[inputs.a]\ndefault = 1\n[define]\na = 'true'")],
        &["already used by an input", "promptc.toml:4:1"],
    );
}

#[test]
fn syntax_errors_have_a_span() {
    assert_build_error(&[("components/body.md", "a\n{% if browser %}\nb")], &["body.md:", "syntax error"]);
    assert_build_error(&[("components/body.md", "---\nwhen: browser\nb")], &["no closing `---`"]);
    assert_build_error(&[("variants/a.yaml", "tags: [a\nb: c")], &["a.yaml:2:"]);
    assert_build_error(&[("variants/a.yaml", "template: {{BODY_SECTION}}")], &["a.yaml:1:", "put quotes"]);
    assert_build_error(&[("variants/a.yaml", "match: '{{ browser }}'")], &["a.yaml:1:", "without `{{ }}`"]);
    assert_build_error(
        &[("components/body.md", "{% include 'x/a.md' %}"), ("components/x/a.md", "---\nwhen: browser\n---\nx")],
        &["x/a.md:2:7", "around the include"],
    );
    assert_build_error(&[("variants/a.yaml", "match: native")], &["a.yaml:1:8", "`native_tools`"]);
}

#[test]
fn nothing_outside_the_pack_is_read() {
    for name in ["../promptc.toml", "x/../../promptc.toml", "/etc/hostname"] {
        assert_build_error(
            &[("components/body.md", &format!("{{% include '{name}' %}}"))],
            &["is outside", "body.md:1:"],
        );
    }
}

#[cfg(unix)]
#[test]
fn links_work_only_inside_the_pack() {
    let project = Project::new(&[
        ("pack/variants/generic.yaml", "components: [A]"),
        ("pack/texts/a.md", "inside"),
        ("secret.md", "secret"),
    ]);
    project.run_shell("cd pack && ln -s texts components").expect_success();
    assert_eq!(project.run("build --model m --pack pack").expect_success(), "inside\n");
    project.run_shell("cd pack && ln -sf ../../secret.md texts/a.md").expect_success();
    project.run("build --model m --pack pack").expect_error(&["components/a.md", "inside its pack"]);
    project.run_shell("cd pack && rm texts/a.md && ln -s . texts/loop").expect_success();
    project.run("build --model m --pack pack").expect_error(&["form a cycle"]);
}

#[test]
fn common_mistakes_name_the_cause_and_the_fix() {
    let get_error = |files: &[(&str, &str)], flags: &str| {
        let project = Project::with_body("", "text");
        for (path, text) in files {
            project.write_file(path, text);
        }
        project.run(&format!("build --model gpt-5 {flags}")).expect_stderr()
    };
    assert_snapshot!(get_error(&[("components/body.md", "---\ndescription: Rôle: who speaks\n---\nx")], ""), @r"
    error[invalid-file]: mapping values are not allowed in this context
     --> components/body.md:2:18
      |
    2 | description: Rôle: who speaks
      |                  ^
      |
      = help: in YAML, put quotes around a value that contains `: ` or starts with `{{`, `{%` or another symbol
    ");
    assert_snapshot!(get_error(&[("promptc.toml", "[inputs.memory]\ndefault = ''")], ""), @r#"
    error[invalid-input]: the input `memory` takes a list, not `""`
     --> promptc.toml:1:9
      |
    1 | [inputs.memory]
      |         ^^^^^^
      |
      = help: `memory` is a built-in input that takes a list; give your own input another name
    "#);
    assert_snapshot!(get_error(&[("tools/t.yaml", "parameters:\n  type: object\n  properties: {}")], ""), @r"
    error[invalid-file]: `parameters` takes a list of parameters, not a JSON Schema
     --> tools/t.yaml:1:1
      |
    1 | parameters:
      | ^^^^^^^^^^
      |
      = help: to give a JSON Schema, rename the key to `schema`
    ");
    assert_snapshot!(get_error(&[("variants/generic.yaml", "tools: [t]"), ("tools/t.json", "{}")], ""), @r"
    error[unknown-tool]: unknown tool `t`
     --> variants/generic.yaml:1:9
      |
    1 | tools: [t]
      |         ^
      |
      = help: `tools/t.json` is ignored: a file in `tools/` needs the extension .yaml, .yml or .toml
    ");
    assert_snapshot!(get_error(&[("variants/generic.yaml", "components: [A]"), ("components/a.txt", "")], ""), @r"
    error[unknown-component]: unknown component `A`
     --> variants/generic.yaml:1:14
      |
    1 | components: [A]
      |              ^
      |
      = help: `components/a.txt` is ignored: a file in `components/` needs the extension .md, .yaml, .yml or .toml
    ");
    assert_snapshot!(get_error(&[], "--set audience=kids"), @r#"
    error[invalid-input]: unknown input `audience`
     |
     = help: to declare it as an input, add to promptc.toml:
             [inputs.audience]
             default = ""
    "#);
    assert_snapshot!(get_error(&[("empty.json", "\n")], "--context empty.json"), @r"
    error[invalid-input]: the context `empty.json` is empty
     |
     = help: check the command that produced it; to set no input, write `{}`
    ");
    assert_snapshot!(get_error(&[("variants/a.yaml", "priority: stop at line 3")], ""), @r#"
    error[invalid-file]: expected an integer, found string "stop at line 3"
     --> variants/a.yaml:1:11
      |
    1 | priority: stop at line 3
      |           ^^^^
    "#);
}

#[test]
fn spans_follow_aliases_and_non_ascii_text() {
    let variant = "description: Größe ✓\nconfig: {a: &list [1, x, 2.5], b: *list}\ncomponents: [BODY, NOPE]";
    assert_build_error(&[("variants/generic.yaml", variant)], &["generic.yaml:3:20"]);
    let variant = "version = 2024-01-01\nconfig.z = [1, 'x']\ntools = ['NOPE']\ndescription = 'é'";
    assert_build_error(&[("variants/a.toml", &format!("{variant}\nmatch = 'true'"))], &["a.toml:3:11"]);
}
