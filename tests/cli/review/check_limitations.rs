//! `check` says what it could not analyze.

use serde_json::Value as Json;

use crate::project::{Project, assert_contains};

/// It builds, but its 490,000 iterations exceed the step budget of the analysis.
const EXPENSIVE_BODY: &str = "{% for row in range(700) %}{% for cell in range(700) %}{% endfor %}{% endfor %}Done.";
const RECURSIVE_BODY: &str = "Steps:\n{% for step in [cwd] recursive %}{{ step }}{% endfor %}";

#[test]
fn template_over_the_step_budget_is_a_finding() {
    let project = Project::with_body("", EXPENSIVE_BODY);
    assert_eq!(project.run("build --model gpt-5").expect_success(), "Done.\n");
    let findings: Vec<Json> = serde_json::from_str(&project.run("check --format json").expect_exit(1)).unwrap();
    assert_eq!(findings.len(), 1, "{findings:#?}");
    assert_eq!(findings[0]["code"], "not-analyzed");
    assert_eq!(findings[0]["file"], "components/body.md");
    assert_eq!(findings[0]["line"], 1);
}

#[test]
fn not_analyzed_can_be_silenced() {
    let commented_body = format!("{{# promptc: allow not-analyzed #}}\n{EXPENSIVE_BODY}");
    for (manifest, body) in [("check.allow = ['not-analyzed']", EXPENSIVE_BODY), ("", &commented_body)] {
        assert_eq!(Project::with_body(manifest, body).run("check").expect_success(), "");
    }
}

#[test]
fn unmodeled_construct_is_one_note_and_no_finding() {
    let project = Project::with_body("", RECURSIVE_BODY);
    project.write_file("variants/other.yaml", "match: model.line == 'gpt'\nexamples: [gpt-5]");
    let run = project.run("check --format json");
    assert_eq!(
        run.stderr,
        "note: components/body.md:2: a recursive loop is not modeled, so findings in this template can be missed\n\
         note: no findings\n"
    );
    assert_eq!(run.expect_json(), serde_json::json!([]));
}

#[test]
fn error_beside_an_unmodeled_construct_is_reported() {
    let project = Project::with_body("inputs.a.default = false", &format!("{RECURSIVE_BODY}\n{{{{ typo if a }}}}"));
    assert_contains(&project.run("check").expect_exit(1), &["`typo` is undefined", "body.md:3:4"]);
}
