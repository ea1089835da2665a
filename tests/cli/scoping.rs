//! Guarded names, closures and scopes. Each expected output is that of Jinja2.

use crate::project::{Project, Run, assert_contains};

const MANIFEST: &str = "[inputs]\ntone.default = 'input'\noptions.default = {size = 3}\n\
                        user = {default = {name = 'Ada'}, fields = {name = ''}}\n\
                        people = {default = [{name = 'Ada'}, {name = 'Bo'}], fields = {name = ''}}\n";

fn create_project(body: &str) -> Project {
    let project = Project::with_body(MANIFEST, body);
    project.write_file("components/parts/tone.md", "{{ tone -}}");
    project
}

fn build_body(body: &str) -> Run {
    create_project(body).run("build --model gpt-5")
}

#[track_caller]
fn assert_outputs(cases: &[(&str, &str)]) {
    for (body, expected) in cases {
        assert_eq!(build_body(body).expect_success(), format!("{expected}\n"), "{body}");
    }
}

/// Each case is a template, with `@` at the position of its error, and a part of the message.
#[track_caller]
fn assert_located_errors(cases: &[(&str, &str)]) {
    for (marked, message) in cases {
        let (before, _) = marked.split_once('@').unwrap();
        let line_start = before.rfind('\n').map_or(0, |offset| offset + 1);
        let location = format!("body.md:{}:{}\n", before.split('\n').count(), before[line_start..].chars().count() + 1);
        build_body(&marked.replace('@', "")).expect_error(&[&location, message]);
    }
}

#[test]
fn guard_accepts_an_undeclared_operand() {
    assert_outputs(&[
        ("{{ missing | default('a') }}{{ (missing) | d('b') }}{{ 'c' if missing is undefined }}", "abc"),
        ("{{ user.age | default(1) }}{{ user . age | d(2) }}{{ people[0].age | d(3) }}{{ user.name | d }}", "123Ada"),
        ("{{ (missing if tone else user.age) | default('a') }}{{ (tone and missing) | default('b') }}", "ab"),
        ("{{ missing | default(absent | default('a')) }}", "a"),
        ("{{ 2 * missing | d(3) }} {{ options.size | d(1) * 2 }} {{ 2 ** options.size | d(1) }}", "6 6 8"),
        ("{% for item in missing | d(1), user.age | d(2), %}{{ item }}{% endfor %}", "12"),
        ("{% if missing is defined %}{{ missing }}{% endif %}.", "."),
    ]);
}

#[test]
fn guard_applies_only_to_its_own_operand() {
    assert_located_errors(&[
        ("{% if @branch %}\nThe branch is protected.\n{% endif %}", "`branch` is undefined"),
        ("{{ options.extra | default('-') }}\n{% if user.@extra %}A{% endif %}", "`user.extra` is undefined"),
        ("{{ missing | default(1) }}{% if @missing %}A{% endif %}", "`missing` is undefined"),
        ("{{ missing | default('é') ~ @missing }}", "`missing` is undefined"),
        ("{{ user.age | default(1) ~ user.@age }}", "`user.age` is undefined"),
        ("{% if missing is defined %}A{% elif @missing %}B{% endif %}", "`missing` is undefined"),
        ("{{ @missing | upper | default(1) }}", "`missing` is undefined"),
        ("{{ @missing.key | default(1) }}", "`missing` is undefined"),
        ("{{ model.@size | default(1) }}", "`model.size` is undefined"),
    ]);
}

#[test]
fn errors_are_located_in_the_original_source() {
    assert_located_errors(&[
        ("{{ dict(missing=1, other=@missing) }}", "`missing` is undefined"),
        ("{{ user.age | d(1) | @no_filter }}", "no_filter"),
        ("{% macro show() %}{{ @no_function() }}{% endmacro %}{{ show() }}", "unknown function: no_function"),
        ("{% macro box() %}{{ caller() }}{% endmacro %}{% call box() %}{{ @missing }}{% endcall %}", "`missing`"),
        ("{% for item in 'ab' %}\n  {% macro show() %}{% endmacro %}\n{% endfor %}{{ @missing }}", "`missing`"),
    ]);
}

#[test]
fn macro_captures_the_names_of_its_declaration() {
    assert_outputs(&[
        ("{% set tone = 'local' %}{% macro show() %}{{ tone[:3] }}{% endmacro %}{{ show() }}", "loc"),
        (
            "{% set tone = 'local' %}{% macro show() %}{% set tone = tone ~ '!' %}{{ tone }}{% endmacro %}{{ show() }}",
            "local!",
        ),
        ("{% set tone = 'local' %}{% macro show() %}{% include 'parts/tone.md' %}{% endmacro %}{{ show() }}", "local"),
        (
            "{% set ns = namespace() %}{% macro store() %}{% set ns.count = 1 %}{% endmacro %}{{ store() }}{{ ns.count }}",
            "1",
        ),
        ("{% macro first() %}{{ second() }}{% endmacro %}{% macro second() %}b{% endmacro %}{{ first() }}", "b"),
        ("{% macro show() %}{{ tone }}{% endmacro %}{% with tone = 'caller' %}{{ show() }}{% endwith %}", "input"),
        (
            "{% macro box() %}[{{ caller() }}]{% endmacro %}\
             {% for path in ['main.rs', 'lib.rs'] %}{% call box() %}{{ path[:3] }}{% endcall %}{% endfor %}",
            "[mai][lib]",
        ),
        (
            "{% for item in 'ab' %}{% macro show() %}{{ item }}{{ loop.index }}{% endmacro %}{{ show() }}{% endfor %}",
            "a1b2",
        ),
    ]);
}

#[test]
fn name_that_a_block_binds_ends_with_the_block() {
    assert_outputs(&[
        ("{% filter upper %}{% set tone = 'inner' %}{{ tone }}{% endfilter %} {{ tone }}", "INNER input"),
        (
            "{% set text %}{% if true %}{% set tone = 'inner' %}{% endif %}{{ tone }}{% endset %}{{ text }} {{ tone }}",
            "inner input",
        ),
        ("{% autoescape false %}{% set tone = 'inner' %}{% endautoescape %}{{ tone }}", "input"),
        ("{% for item in [] %}{% else %}{% set tone = 'inner' %}{{ tone }}{% endfor %} {{ tone }}", "inner input"),
        ("{% if true %}{% set tone = 'inner' %}{% endif %}{{ tone }}", "inner"),
        ("a {% filter upper -%} {% set tone = 'b' -%} {{ tone }} {%- endfilter %} c", "a B c"),
    ]);
}

#[test]
fn loop_knows_the_length_of_any_iterable() {
    assert_outputs(&[
        ("{% for letter in 'ab' %}{{ letter }}{{ loop.length }}{{ ',' if not loop.last }}{% endfor %}", "a2,b2"),
        ("{% for item in {'recursive': [1]}.recursive %}{{ item }}{% endfor %}", "1"),
    ]);
}

#[test]
fn constructs_that_would_differ_from_jinja2_are_refused() {
    assert_located_errors(&[
        ("{% for item in 'ab' %}@{% break %}{% else %}none{% endfor %}", "a loop that has an `else`"),
        ("{% for item in 'ab' %}{% macro show() %}{% endmacro %}@{% continue %}{% endfor %}", "declares a macro"),
        (
            "{% for row in 'ab' %}{% for cell in [] %}{% else %}{% set tone = 1 %}@{% continue %}{% endfor %}{% endfor %}",
            "the `else` of a loop that assigns",
        ),
        ("{% macro show(first, second=@first) %}{% endmacro %}", "cannot read the parameter `first`"),
    ]);
}

#[test]
fn filter_fails_on_an_undeclared_attribute_or_a_scalar_operand() {
    assert_located_errors(&[
        ("{{ people | @sort(attribute='age') }}", "`people.age` is undefined"),
        ("{{ people | @sort(attribute='name, age') }}", "`people.age` is undefined"),
        ("{{ people | @groupby('age') }}", "`people.age` is undefined"),
        ("{{ people | @unique(attribute='age') }}", "`people.age` is undefined"),
        ("{{ people | @min(attribute='age') }}", "`people.age` is undefined"),
        ("{{ people | @max(attribute='age') }}", "`people.age` is undefined"),
        ("{{ people | @map(attribute='age') < people | map(attribute='age') }}", "`people.age` is undefined"),
        ("{{ [] | @chain(0) < [] | chain(0) }}", "not iterable"),
    ]);
}

#[test]
fn blame_locates_the_lines_of_a_rewritten_template() {
    let body = "{% macro box() %}{{ caller() }}{% endmacro %}\n\
                first {{ missing | default(user.age | default(1)) }}\nsecond\n\
                {% for item in [1] * 1 %}\n{% macro unused() %}{% endmacro %}\nthird\n{% endfor %}\n\
                {% call box() %}fourth{% endcall %}\nfifth\n";
    assert_contains(
        &create_project(body).run("explain --model gpt-5 --blame").expect_success(),
        &[":2 | first 1\n", ":3 | second\n", ":6 | third\n", ":8 | fourth\n", ":9 | fifth\n"],
    );
}
