//! `promptc bundle`.

use std::collections::BTreeMap;

use insta::assert_snapshot;
use promptc::{BuildRequest, Compiler, Pack};
use serde_json::json;

use crate::project::Project;

/// Returns the paths in the bundle of `pack`, after asserting that it builds the same JSON as `pack`.
fn list_bundled_paths(project: &Project, pack: &str) -> Vec<String> {
    let bundle: BTreeMap<String, String> =
        serde_json::from_value(project.run(&format!("bundle --pack {pack}")).expect_json()).unwrap();
    let request = BuildRequest::from_json(json!({"model": "gpt-5", "format": "json"})).unwrap();
    let output = Compiler::new(Pack::from_files(bundle.clone()).unwrap()).build(request).unwrap().value;
    let expected = project.run(&format!("build --pack {pack} --model gpt-5 --format json")).expect_success();
    assert_eq!(output.to_string(), expected);
    bundle.into_keys().collect()
}

#[test]
fn a_bundle_has_each_extended_directory() {
    let project = Project::new(&[
        ("teams/red/promptc.toml", "extends = '../../shared/./base/'"),
        ("teams/red/components/rules.md", "\u{feff}{{ inherited }}\r\n{% include 'parts/tone.txt' %}"),
        ("shared/base/promptc.toml", "extends = 'core'"),
        ("shared/base/components/parts/tone.txt", "Be brief."),
        ("shared/base/core/promptc.toml", "extends = 'builtin'"),
    ]);
    assert_snapshot!(list_bundled_paths(&project, "teams/red").join("\n"), @r"
    ../../shared/base/components/parts/tone.txt
    ../../shared/base/core/promptc.toml
    ../../shared/base/promptc.toml
    components/rules.md
    promptc.toml
    ");
    project.write_file("absolute/promptc.toml", format!("extends = '{}'", project.get_path("teams/red").display()));
    assert_eq!(list_bundled_paths(&project, "absolute").len(), 6);
    assert!(list_bundled_paths(&project, "builtin").contains(&"variants/generic.yaml".to_owned()));
}

#[test]
fn a_bundle_has_no_file_outside_the_pack_format() {
    let project = Project::with_body("", "Hello");
    project.write_file("variants/generic/body.md", "{{ inherited }}!");
    project.write_file("components/logo.png", b"\x89PNG\0");
    project.run("build --all --out-dir prompts").expect_success();
    let unrelated = ".env notes.md components/.env components/README.md components/body.md~ tools/deploy.sh \
        variants/keys.json variants/notes.md variants/generic/run.py snapshots/generic.txt";
    unrelated.split(' ').for_each(|path| project.write_file(path, "secret"));
    assert_snapshot!(list_bundled_paths(&project, ".").join("\n"), @r"
    components/body.md
    promptc.toml
    variants/generic.yaml
    variants/generic/body.md
    ");
}

#[test]
fn an_unreadable_component_is_an_error() {
    let project = Project::new(&[("promptc.toml", "extends = 'builtin'")]);
    project.write_file("components/rules.md", b"caf\xe9");
    assert_snapshot!(project.run("bundle").expect_stderr(), @r"
    error[io]: `components/rules.md` is not UTF-8 text
     --> components/rules.md:1:4
      |
    1 | caf�
      |    ^
      |
      = help: save it as UTF-8, or as UTF-16 with a byte order mark
    ");
}

#[test]
fn directories_with_the_same_lexical_path_are_an_error() {
    let project = Project::new(&[
        ("top/promptc.toml", "extends = '../base'"),
        ("vendor/middle/promptc.toml", "extends = '../base'"),
        ("vendor/base/prompts/main.md", "Hello"),
    ]);
    project.run_shell("ln -s vendor/middle base").expect_success();
    assert_snapshot!(project.run("bundle --pack top").expect_stderr(), @r"
    error[invalid-pack]: the pack cannot be bundled, because its paths are ambiguous without a disk
     |
     = help: use no symbolic link in `extends`, and no backslash in a file name
    ");
}

#[test]
fn a_directory_without_a_pack_is_an_error() {
    assert_snapshot!(Project::new(&[]).run("bundle").expect_stderr(), @r"error: there is no pack in this directory or above it; name one with `--pack DIR`");
}
