//! Pairs of templates that the analysis must tell apart, and pairs that it must prove equal.

use serde_json::Value as Json;

use crate::project::Project;

const MANIFEST: &str = r#"
[inputs]
text.default = "a"
other.default = "b"
flag.default = false
n.default = 1
words.default = ["a"]
record.default = {}
customer.type = "text"
pair = {default = {a = 1, b = 2}, choices = [{a = 1, b = 2}]}
ratio = {default = 0.0, choices = [0.0, 1.5]}
[define]
quotient = "1 // (n * n - 10201)"
"#;

/// `variant` has `@` where `old` or `new` goes, as a quoted string.
fn create_packs(variant: &str, old: &str, new: &str) -> Project {
    let project = Project::new(&[]);
    for (directory, template) in [("old", old), ("new", new)] {
        project.write_file(&format!("{directory}/promptc.toml"), MANIFEST);
        project.write_file(
            &format!("{directory}/components/upper.md"),
            "{% for word in words %}{% set _ = word.upper() %}{% endfor %}x",
        );
        project.write_file(
            &format!("{directory}/variants/generic.yaml"),
            variant.replace('@', &Json::from(template).to_string()),
        );
    }
    project
}

/// Asserts that the builds with `flags` differ, and that the compiled forms do too.
#[track_caller]
fn assert_distinguished(project: &Project, flags: &[&str]) {
    let build =
        |pack| project.run_with_arguments(&[&["build", "--model", "gpt-5", "--pack", pack], flags].concat(), "").stdout;
    assert_ne!(build("old"), build("new"));
    let output = project.run("diff --from-pack old --pack new --format json");
    assert!(!output.stdout.contains("\"equivalent\"") && !output.stdout.contains("although"), "{}", output.stdout);
    assert!(output.stdout.contains("\"edits\""), "{}", output.stderr);
}

#[test]
fn values_that_only_look_equal_are_distinguished() {
    let index_template = |first: u32, last: u32| {
        format!(
            "{{% for i in [1, 2, 3] if i == 2 or n * n == [{first}, 0, {last}][i - 1] %}}{{{{ loop.index if i == 2 }}}}{{% endfor %}}"
        )
    };
    let cases = [
        ("{{ pair | tojson }}", r#"{"a":1,"b":2}"#, r#"pair={"b":2,"a":1}"#),
        ("{{ ratio }}", "{{ '1.5' if ratio else '0.0' }}", "ratio=-0.0"),
        (
            "{% set group = ([{'a': 1}] | groupby('a'))[0] %}{{ (group if flag else group | list).grouper | default('no') }}",
            "no",
            "flag",
        ),
        (
            "{{ ((text | safe) ~ (other | safe)) | e }}",
            "{% set both %}{{ text | safe }}{{ other | safe }}{% endset %}{{ both | e }}",
            "text=<",
        ),
        ("{{ 'nan' | float < 0 }}{{ '-nan' | float < 0 }}", "falsefalse", "flag"),
        ("{% set _ = text.startswith(['some', 1]) %}a", "a", "text=z"),
        ("{{ text | int('a') is string }}", "false", "flag"),
        (&index_template(10201, 10404), &index_template(10404, 10201), "n=101"),
    ];
    for (old, new, assignment) in cases {
        assert_distinguished(&create_packs("template: @", old, new), &["--set", assignment]);
    }
}

#[test]
fn the_item_of_a_section_is_not_that_of_the_message_which_reads_it() {
    let variant = "template: Hi.\nmessages: [{each: words, user: \"{{ 'U' if item == 'u' }}\", assistant: @}]";
    let project = create_packs(variant, "{{ UPPER_SECTION }}", "{% set _ = item.upper() %}x");
    assert_distinguished(&project, &["--set", r#"words=["u",1]"#]);
}

#[test]
fn the_order_of_the_failures_of_an_unread_placeholder_counts() {
    let old = "{% set _ = quotient %}{% set _ = customer %}";
    let new =
        format!("{{% if not flag %}}{old}{{% else %}}{{% set _ = customer %}}{{% set _ = quotient %}}{{% endif %}}");
    assert_distinguished(
        &create_packs("template: Hi.\nplaceholders: {UNREAD: @}", old, &new),
        &["--set", "flag", "--set", "n=101"],
    );
}

#[test]
fn an_opaque_placeholder_fails_for_an_unset_input_only_where_it_is_read() {
    let variant = "template: @\nplaceholders: {NAME: '{% autoescape false %}{{ customer }}{% endautoescape %}'}";
    assert_distinguished(&create_packs(variant, "Hi.{% set _ = NAME %}", "Hi."), &[]);
}

#[test]
fn an_activated_rule_has_the_fields_of_its_new_input() {
    let project = Project::new(&[
        (
            "promptc.toml",
            "inputs.instructions.fields = {title = 'Rule'}\ninputs.conditional_instructions.fields = {note = ''}",
        ),
        (
            "prompts/main.md",
            "{% for rule in instructions %}{{ rule.title }} {{ rule.note | default('none') }}{% endfor %}",
        ),
    ]);
    let rules = r#"conditional_instructions=[{"path":"a.md","globs":["*.css"]}]"#;
    let arguments = ["build", "--model", "gpt-5", "--set", r#"editor={"file":"a.css"}"#, "--set", rules];
    assert_eq!(project.run_with_arguments(&arguments, "").stdout, "Rule none\n");
}

#[test]
fn the_fields_of_mcp_servers_are_not_assumed() {
    let template = "{% for server in mcp_servers %}{{ server.extra | default('none') }}{% endfor %}";
    let project =
        create_packs("template: @", template, "{% for server in mcp_servers %}{{ server.extra }}{% endfor %}");
    for directory in ["old", "new"] {
        project.write_file(&format!("{directory}/promptc.toml"), "inputs.mcp_servers.fields = {extra = ''}");
    }
    let output = project.run("diff --from-pack old --pack new --format json");
    assert!(!output.stdout.contains("\"equivalent\"") && !output.stdout.contains("although"), "{}", output.stdout);
}

#[test]
fn a_macro_that_outlives_its_iteration_is_not_assumed_unchanged() {
    let template = "{% set state = namespace() %}{% for i in [1, 2] %}{% macro show() %}{{ 'TEXT' if i == 1 }}{% endmacro %}\
                    {% if loop.first %}{% set state.first = show %}{% endif %}{% endfor %}{% set call_first = state.first %}{{ call_first() }}";
    assert_distinguished(&create_packs("template: @", template, &template.replace("TEXT", "OTHER")), &[]);
}

#[test]
fn a_parameter_that_is_added_to_a_whole_schema_counts() {
    let project = create_packs("template: @\ntools: [search]", "{{ TOOL_DEFINITIONS }}", "{{ TOOL_DEFINITIONS }}");
    for (directory, instruction) in [("old", "A count."), ("new", "A maximum.")] {
        let form = format!("{{generic: {{parameters: {{add: [{{name: limit, instruction: {instruction}}}]}}}}}}");
        let tool = format!("description: Finds text.\nschema: {{type: object, properties: {{}}}}\nvariants: {form}");
        project.write_file(&format!("{directory}/tools/search.yaml"), tool);
    }
    assert_distinguished(&project, &[]);
}

#[test]
fn a_name_that_a_template_computes_counts_as_read() {
    let template = "{{ ['quotient'] | map('__promptc' ~ '_name') | list if n * n == 10404 }}";
    let project = create_packs("template: @", template, template);
    project.write_file("new/promptc.toml", MANIFEST.replace("1 //", "999 //"));
    assert_distinguished(&project, &["--set", "n=102"]);
}

#[test]
fn other_spellings_are_equivalent() {
    let nested_calls = "{% macro box() %}[{{ caller() }}]{% endmacro %}{% call box() %}{% call box() %}{{ text }}{% endcall %}{% endcall %}";
    for (old, new) in [
        ("{{ text == other }}", "{{ other == text }}"),
        ("{{ words | count }}{{ record.a | d('x') }}", "{{ words | length }}{{ record.a | default('x') }}"),
        ("{{ 1 if record['a'] }}", "{{ 1 if record.a }}"),
        ("{{ text | default('x', true) }}", "{{ text or 'x' }}"),
        ("{{ model | string }}", "{{ model }}"),
        (nested_calls, "[[{{ text }}]]"),
    ] {
        let diff =
            create_packs("template: @", old, new).run("diff --from-pack old --pack new --format json").expect_json();
        assert_eq!(diff["edits"][0]["state"], "equivalent", "{old}");
    }
}
