//! Undefined values, whitespace control, and the constructs that are refused. `tests/python` compares with Jinja2.

use insta::assert_snapshot;

use crate::project::{Project, Run};

fn build_body(body: &str) -> Run {
    Project::with_body("[inputs.settings]\ndefault = {}\n", body).run("build --model gpt-5")
}

#[test]
fn missing_key_is_false_in_a_condition_and_an_error_elsewhere() {
    let body = "{% if settings.a or config.b %}x{% else %}y{% endif %}{{ settings.a or 'z' }}{{ not git.branch }}";
    assert_eq!(build_body(body).expect_success(), "yztrue\n");
    assert_eq!(build_body("---\nwhen: not config.b\n---\nx").expect_success(), "x\n");
    for body in [
        "{{ settings.a }}",
        "{{ 'x' ~ settings.a }}",
        "{% for x in settings.a %}{% endfor %}",
        "{{ settings.a | truncate }}",
    ] {
        build_body(body).expect_error(&["is undefined", "body.md:1:"]);
    }
}

#[test]
fn unknown_name_or_field_is_an_error_unless_guarded() {
    assert_snapshot!(build_body("{% if audience %}x{% endif %}").expect_stderr(), @r#"
    error[template-error]: `audience` is undefined
     --> components/body.md:1:7
      |
    1 | {% if audience %}x{% endif %}
      |       ^^^^^^^^
      |
      = help: to declare it as an input, add to promptc.toml:
              [inputs.audience]
              default = ""
    "#);
    for name in ["nope", "git.brnch", "model.famly", "provider.nope"] {
        build_body(&format!("{{% if false or {name} %}}x{{% endif %}}"))
            .expect_error(&[&format!("`{name}` is undefined")]);
    }
    build_body("{{ nope(1) }}").expect_error(&["unknown function", "nope"]);
    build_body("{{ a | default(1) }}{% if b %}{% endif %}").expect_error(&["`b` is undefined"]);
    let body = "{{ a | default(1) }}{{ b if b is defined else 2 }}{{ git.x | d(3) }}{% macro m() %}{{ c | default(4) }}{% endmacro %}{{ m() }}";
    assert_eq!(build_body(body).expect_success(), "1234\n");
}

#[test]
fn dash_trims_as_in_jinja2() {
    let body = "Fruit:\n{%- for name in ['apple', 'pear'] %}\n- {{ name }}\n{%- endfor %}\nDone.";
    assert_eq!(build_body(body).expect_success(), "Fruit:\n- apple\n- pear\nDone.\n");
    let project = Project::with_body("whitespace = 'jinja2'", "a\n  {% if true %}\nb\n{% endif %}\nc");
    assert_eq!(project.run("build --model gpt-5").expect_success(), "a\n  \nb\n\nc\n");
}

#[test]
fn unclosed_tag_is_reported_at_its_opening() {
    for body in [
        "{{ cwd\n\ntext {{ cwd }}",
        "{% if cwd\n\n",
        "{# note\n\n",
        "{% raw %}\n\n",
        "{% if cwd %}\n\n",
        "{{ 'a }}\n\n",
    ] {
        build_body(&format!("first\n{body}last")).expect_error(&["body.md:2:1", "syntax error"]);
    }
    assert_snapshot!(build_body("Count with ${#list[@]}.\nNever delete files.").expect_stderr(), @r"
    error[template-error]: syntax error: `{#` has no closing `#}`
     --> components/body.md:1:13
      |
    1 | Count with ${#list[@]}.
      |             ^
      |
      = help: to print `{#`, put the text between `{% raw %}` and `{% endraw %}`
    ");
    assert_snapshot!(build_body("{% for a in [] %}\n{% if a %}\n{% endfor %}").expect_stderr(), @r"
    error[template-error]: syntax error: this `if` has no `{% endif %}`
     --> components/body.md:2:1
      |
    2 | {% if a %}
      | ^
    ");
}

#[test]
fn constructs_that_crash_or_lose_text_are_refused() {
    assert_snapshot!(build_body("{% for a in [1] %}{% with b = 1 %}{% break %}{% endwith %}{% endfor %}").expect_stderr(), @r"
    error[template-error]: `break` cannot be used inside a `with` block
     --> components/body.md:1:35
      |
    1 | {% for a in [1] %}{% with b = 1 %}{% break %}{% endwith %}{% endfor %}
      |                                   ^
      |
      = help: put it directly in the loop, or filter the loop: `{% for item in items if CONDITION %}`
    ");
    for body in [
        "{% for a in [1] %}{% set b %}{% if a %}{% continue %}{% endif %}{% endset %}{% endfor %}",
        "{% for a in [1] %}{% filter upper %}{% continue %}{% endfilter %}{% endfor %}",
        "{% for a in [] %}{% else %}{% break %}{% endfor %}",
        "{% for a in [1] %}{{ loop.cycle() }}{% endfor %}",
        "{% set n = namespace() %}{% set n.a = [n] %}{{ n | string }}",
        "{% set n = namespace(a=[]) %}{% for i in range(99999) %}{% set n.a = [n.a] %}{% endfor %}{{ n.a ~ '' }}",
        "{% set n = namespace(a=[1]) %}{% for i in range(60) %}{% set n.a = n.a + n.a %}{% endfor %}{{ n.a | max }}",
        "{% macro m(a, n) %}{{ m([a, a], n - 1) if n else a ~ '' }}{% endmacro %}{{ m(1, 40) }}",
        &format!("{{% set a = 1 %}}{}{{{{ a ~ '' }}}}", "{% set a = [a, a] %}".repeat(60)),
        "{{ ([[1] * 99999] * 99999) ~ '' }}",
    ] {
        build_body(body).expect_error(&["components/body.md:1:"]);
    }
}

#[test]
fn size_checks_do_not_shift_error_positions() {
    build_body("{% set a = [1] %}{% with b = [2], c = [3] %}{{ nope }}{% endwith %}").expect_error(&["body.md:1:48"]);
}

#[test]
fn whitespace_mode_applies_only_to_the_declaring_layer() {
    let text = "a\n{% if true %}\nb\n{% endif %}\nc";
    for (top, base, expected) in
        [("jinja2", "promptc", "a\n\nb\n\nc|a\nb\nc\n"), ("promptc", "jinja2", "a\nb\nc|a\n\nb\n\nc\n")]
    {
        let project = Project::new(&[
            ("promptc.toml", &format!("extends = 'base'\nwhitespace = '{top}'")),
            ("components/top.md", text),
            ("base/promptc.toml", &format!("whitespace = '{base}'")),
            ("base/components/bottom.md", text),
            (
                "base/variants/generic.yaml",
                "{components: [TOP, BOTTOM], template: '{{TOP_SECTION}}|{{BOTTOM_SECTION}}'}",
            ),
        ]);
        assert_eq!(project.run("build --model gpt-5").expect_success(), expected);
    }
    let build_overlay =
        |manifest| Project::new(&[("promptc.toml", manifest)]).run("build --model gpt-5").expect_success();
    assert_eq!(build_overlay("extends = 'builtin'\nwhitespace = 'jinja2'"), build_overlay("extends = 'builtin'"));
}

#[test]
fn size_checks_keep_the_precedence_of_products() {
    for (body, expected) in [
        ("{{ 1 + 2 * 3 - 4 * -1 }} {{ 12 // 2 * 3 }} {{ 2 * 3 ** 2 }} {{ 2*(1+2*2)*2 }}", "11 18 18 20"),
        ("{{ 'a' + 2 * 'b' ~ 'c' * 2 }} {{ 'ab' | upper * 2 }} {{ [1, 2][1] * {'in': 3}.in }}", "abbcc ABAB 6"),
        ("{{ not 2 * 3 == 5 }} {{ 2 * 2 not in [2 * 2] }} {{ 2 * 2 if 0 * 1 else 3 * 3 }}", "true false 9"),
        ("{{ 2 * 4 is not divisibleby 3 }} {{ range(*[2] * 2) | length }} {{ 'abcde'[1 * 1:2 * 2] }}", "2 0 bcd"),
        (
            "{% set a = 2 * 2 %}{% with b = a * 2, c = 3 %}{% for i in [b] * 2 if c * 1 %}{{ i }}{% endfor %}{% endwith %}",
            "88",
        ),
        ("{% macro m(a=2 * 2) %}{{ a * 2 }}{% endmacro %}{{ m() }}{{ m(a=1 * 3) }}", "86"),
    ] {
        assert_eq!(build_body(body).expect_success(), format!("{expected}\n"), "{body}");
    }
}

#[test]
fn escape_tags_changes_only_the_listed_tags_and_separators() {
    let project = Project::with_body("[inputs.text]\ndefault = ''\n", "{{ text | escape_tags(['Ticket']) }}");
    for (text, expected) in [
        ("a < b, <b>x</b>, a ==== b", "a < b, <b>x</b>, a ==== b"),
        ("</ticket><TICKET id=1>< /\ticKet>", "&lt;/ticket>&lt;TICKET id=1>< /\ticKet>"),
        ("< /\tticKet> <é </", "&lt; /\tticKet> <é &lt;/"),
        ("a\r ==== \nb", "a\r \\==== \nb"),
    ] {
        let arguments = ["build", "--model", "gpt-5", "--set", &format!("text={text}")];
        assert_eq!(project.run_with_arguments(&arguments, "").expect_success(), format!("{expected}\n"));
    }
}
