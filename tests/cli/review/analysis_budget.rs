//! Packs that build quickly, and whose symbolic values are too large or too deep.

use crate::project::{Project, assert_contains};

const MANIFEST: (&str, &str) = ("promptc.toml", "[inputs]\nn.default = 0\nrecord.default = {}\n");

fn check_template(template: &str) -> String {
    let project =
        Project::new(&[MANIFEST, ("prompts/main.md", &format!("{{{{ n }}}}{{{{ record | length }}}}{template}"))]);
    let output = project.run("check");
    output.stdout + &output.stderr
}

#[test]
fn a_value_with_shared_parts_is_not_walked_as_a_tree() {
    let assignments: String =
        (0..40).map(|index| format!("{{% set v = [v] if record.k{index} else [1, v] %}}")).collect();
    assert_contains(
        &check_template(&format!("{{% set v = [model] %}}{assignments}{{% set state = namespace(a=v) %}}")),
        &["no findings"],
    );
}

#[test]
fn computed_text_counts_against_the_budget() {
    let template = "{% if n == 7 %}{% set large = 'a' * 1000000 %}{% for i in range(1000) %}{{ (large ~ i)[-1] }}{% endfor %}{% endif %}";
    assert_contains(&check_template(template), &["not-analyzed"]);
}

#[test]
fn long_expressions_in_nested_sections_do_not_overflow_the_stack() {
    let project = Project::new(&[("variants/generic.yaml", "components: [S0]"), ("components/s40.md", "End.")]);
    for index in 0..40 {
        project.write_file(
            &format!("components/s{index}.md"),
            format!("{{{{ S{}_SECTION{} }}}}", index + 1, "|trim".repeat(450)),
        );
    }
    assert_contains(&project.run("check").stdout, &["not-analyzed"]);
}

#[test]
fn a_filter_that_reads_an_undeclared_field_is_a_finding() {
    let manifest = "inputs.people = {default = [], fields = {name = ''}}";
    let project =
        Project::new(&[("promptc.toml", manifest), ("prompts/main.md", "{{ people | map(attribute='age') | join }}")]);
    assert_contains(&project.run("check").stdout, &["`people.age` is undefined"]);
}
