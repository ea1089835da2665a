//! No content of a forbidden file reaches any output.

use insta::assert_snapshot;
use serde_json::{Value as Json, json};

use super::get_column;
use crate::project::{Project, assert_contains, assert_not_contains};

const SECRET_CODE: &str = "def SECRET(): pass\n";

/// Returns the standard error and standard output of a full scan.
fn capture_scan_output(project: &Project, directory: &str) -> String {
    let run = project.run(&format!("context {directory} --soul-map"));
    run.stderr.clone() + &run.expect_success()
}

fn list_project_patterns(project: &Project, directory: &str) -> Vec<String> {
    let patterns: Vec<String> =
        serde_json::from_value(project.run(&format!("context {directory}")).expect_json()["forbidden"].take()).unwrap();
    assert_eq!(patterns[0], ".env");
    patterns.into_iter().skip_while(|pattern| pattern != "!{example,sample,template}.env").skip(1).collect()
}

#[test]
fn project_patterns_follow_the_defaults() {
    let project = Project::new(&[
        (".clineignore", "# ours\nprivate/\n!include more.txt\n.env\n"),
        ("more.txt", "*.dump\n"),
        (".aiignore", "*.sqlite  \n!demo.sqlite\n"),
        (".soulforge/forbidden.json", r#"{"patterns": ["keys.py", "private/"]}"#),
    ]);
    assert_eq!(
        list_project_patterns(&project, "."),
        ["private/", "*.dump", "# .aiignore", "*.sqlite", "!demo.sqlite", "keys.py", "private/"]
    );
}

#[test]
fn forbidden_file_is_neither_read_nor_mapped() {
    let project = Project::new(&[
        (".aiignore", "vault/\n!vault/deep/b.py\nCLAUDE.md\n**/skills/hidden\nodd{.py\n*.draft.md\n"),
        ("Vault/deep/b.py", SECRET_CODE),
        ("odd{.py", SECRET_CODE),
        ("CLAUDE.md", "SECRET"),
        (".clinerules/server.KEY", "SECRET"),
        (".claude/skills/hidden/SKILL.md", "---\ndescription: SECRET\n---\n"),
        (".promptc/memory/a.draft.md", "# SECRET"),
        ("open.py", "def shown(): pass\n"),
    ]);
    let output = capture_scan_output(&project, ".");
    assert_contains(&output, &["+def shown()"]);
    assert_not_contains(&output, &["SECRET", "Vault"]);
}

#[test]
fn git_directory_is_forbidden_under_any_name() {
    let project = Project::new(&[]);
    project
        .run_shell(
            "git init -q --separate-git-dir store && git config user.name SECRET && ln -s store/config AGENTS.md",
        )
        .expect_success();
    project.write_file("store/hooks/a.py", SECRET_CODE);
    assert_not_contains(&capture_scan_output(&project, "."), &["SECRET"]);
}

#[test]
fn default_pattern_cannot_be_negated() {
    let project = Project::new(&[
        (".aiignore", "!.env\n!*\n!.clinerules/*\n"),
        (".env", "SECRET"),
        (".clinerules/a.pem", "SECRET"),
    ]);
    project.run_shell("ln -s .env AGENTS.md").expect_success();
    let output = capture_scan_output(&project, ".");
    assert_not_contains(&output, &["SECRET", "\"!.env\""]);
    assert_contains(&output, &["skipped `!.env`: a default pattern cannot be negated"]);
}

#[test]
fn shell_path_is_accepted_as_a_pattern() {
    let project = Project::new(&[(".aiignore", "./a.py\n.\\b\\\nc\\d\\*.py\n\\#e.py\n")]);
    for path in ["a.py", "b/a.py", "c/d/a.py", "#e.py"] {
        project.write_file(path, SECRET_CODE);
    }
    project.write_file("c/a.py", "def shown(): pass\n");
    let output = capture_scan_output(&project, ".");
    assert_contains(&output, &["+def shown()"]);
    assert_not_contains(&output, &["SECRET"]);
}

#[test]
fn invalid_json_list_still_excludes_its_files() {
    let project =
        Project::new(&[(".soulforge/forbidden.json", r#"{"patterns": ["keys.py",]}"#), ("keys.py", SECRET_CODE)]);
    let output = capture_scan_output(&project, ".");
    assert_not_contains(&output, &["SECRET"]);
    assert_contains(&output, &["`.soulforge/forbidden.json`: it is invalid"]);
}

#[test]
fn subdirectory_inherits_ancestor_patterns() {
    let project = Project::new(&[
        (".aiignore", "*.dump\napps/*/keys.py\n/top.py\n**/web/db/\nclosed/\nother/a.py\n"),
        ("apps/web/keys.py", SECRET_CODE),
        ("apps/web/db/a.py", SECRET_CODE),
        ("closed/inner/a.py", SECRET_CODE),
    ]);
    project.commit_all();
    assert_eq!(list_project_patterns(&project, "apps/web"), ["*.dump", "/keys.py", "**/web/db/", "/db/", "closed/"]);
    assert_not_contains(
        &(capture_scan_output(&project, "apps/web") + &capture_scan_output(&project, "closed/inner")),
        &["SECRET"],
    );
}

#[test]
fn patterns_over_the_limit_are_rejected() {
    let patterns: String = (0..6000).map(|n| format!("a{n}\n")).collect();
    Project::new(&[(".aiignore", &patterns)]).run("context").expect_error(&["limit of 5000 forbidden patterns"]);
    Project::new(&[(".aiignore", &"{".repeat(100_000))]).run("context").expect_error(&["limit of 1000 bytes"]);
    let nested = format!("{}a{}", "{a,".repeat(240), "}".repeat(240));
    Project::new(&[(".gitignore", &format!("{nested}\n{}", nested.repeat(500)))]).run("map").expect_success();
}

#[test]
fn ignore_file_that_matches_itself_still_applies() {
    let project = Project::new(&[(".aiignore", ".*\n"), (".clineignore", "a.py\n"), ("AGENTS.md", "Be brief.")]);
    assert_eq!(list_project_patterns(&project, "."), ["a.py", ".*"]);
    assert_eq!(get_column(&project.run("context").expect_json()["instructions"], "path"), ["AGENTS.md"]);
}

fn is_selection_shown(file: &str, mut context: Json) -> bool {
    context["editor"] = json!({"file": file, "selection": "SELECTED"});
    let project = Project::with_body("", "{{ editor.file }} {{ editor.selection }}");
    let prompt = project.run_with_stdin("build -m x --context -", context.to_string()).expect_success();
    assert_contains(&prompt, &[file]);
    prompt.contains("SELECTED")
}

#[test]
fn selection_from_a_forbidden_file_is_redacted() {
    let secret_files = [
        ".env",
        "./api/.ENV.local",
        "/home/a/.aws/credentials",
        r"C:\shop\tls\server.pem",
        "file:///srv/shop/%2Eenv",
        "src/../.git/config",
        "../other/id_rsa",
        "deploy/prod.env",
        "prod.env.bak",
        ".envrc",
        ".env.example.local",
        "~/.git-credentials",
        ".pgpass",
        ".ssh/deploy",
        "git:/w/.env.git?%7B%22ref%22%3A%22~%22%7D",
        "FILE:///w/.env#L3",
        "file:///c%3A/shop/.npmrc",
        "vscode-remote://ssh-remote+box/w/server.key",
        "HEAD:.pgpass",
        "api/.netrc:12:3",
        "c#/.env",
    ];
    for file in secret_files {
        assert!(!is_selection_shown(file, json!({"forbidden": ["!*"]})), "{file}");
    }
    let shop = json!({"cwd": "/srv/db/shop", "forbidden": ["/config/prod.yml", "db/"]});
    for file in [
        "config/prod.yml",
        "/srv/db/shop/Config/prod.yml",
        "a/db/x.sql",
        "/mnt/shop/config/prod.yml",
        "git://host/srv/db/shop/config/prod.yml?x",
    ] {
        assert!(!is_selection_shown(file, shop.clone()), "{file}");
    }
    for file in [
        "src/env.rs",
        "/srv/db/shop/src/a.rs",
        "web/config/prod.yml",
        ".env.example",
        ".env.local.sample",
        "vite.env.d.ts",
        "file:///srv/db/shop/a.rs",
    ] {
        assert!(is_selection_shown(file, shop.clone()), "{file}");
    }
}

#[test]
fn template_cannot_read_a_redacted_selection() {
    let project = Project::with_body("", "{{ editor }} {{ editor.line }}");
    project.write_file(".aiignore", "private/\n");
    project.write_file(".env", "");
    project.run_shell("ln -s .env notes.txt").expect_success();
    for (file, flags) in [(".env", ""), ("private/a.md", "--workspace"), ("notes.txt", "--workspace")] {
        let context = json!({"forbidden": [], "editor": {"file": file, "line": 7, "selection": "SELECTED"}});
        let prompt =
            project.run_with_stdin(&format!("build -m x --context - {flags}"), context.to_string()).expect_success();
        assert_contains(&prompt, &[file, " 7"]);
        assert_not_contains(&prompt, &["SELECTED"]);
    }
}

#[test]
fn symlink_cannot_reach_a_forbidden_or_external_file() {
    let project = Project::new(&[
        (".env", SECRET_CODE),
        ("private/notes.md", "SECRET"),
        ("../outside/a.py", SECRET_CODE),
        (".clineignore", "private/\n"),
    ]);
    project.commit_all();
    let script = "git config user.name SECRET; ln -s .env CLAUDE.md; ln -s .env a.py; ln -s private .clinerules; \
                  ln -s .git/config AGENTS.md; ln -s ../outside/a.py SOULFORGE.md; ln -s ../outside lib; \
                  ln -s ../outside/a.py b.py; ln -s .git memory-bank";
    project.run_shell(script).expect_success();
    let run = project.run("context --soul-map");
    assert_snapshot!(run.stderr, @r"
    note: skipped `.clinerules/notes.md`: it is forbidden
    note: skipped `AGENTS.md`: it resolves into a git directory
    note: skipped `CLAUDE.md`: it is forbidden
    note: skipped `SOULFORGE.md`: it resolves outside the workspace
    note: skipped `b.py`: it resolves outside the workspace
    note: skipped `lib`: it resolves outside the workspace
    note: skipped `memory-bank`: it resolves into a git directory
    ");
    assert_not_contains(&run.expect_success(), &["SECRET"]);
}

#[test]
#[cfg_attr(windows, ignore = "it needs Unix devices, FIFOs or resource limits")]
fn unreadable_ignore_file_is_an_error() {
    let scripts = [
        "echo a > ../shared; ln -s ../shared .aiignore",
        "mkdir api; ln -s gone api/.cursorignore",
        r"printf 'a/\r\nb\0/\0\r\0\n\0' > .aiignore",
        r"printf '\377\376a\0\n\0dumps\n' > .aiignore",
        r"printf 'priv\351/\n' > .geminiignore",
        r"printf 'a\0' > .gitignore",
        "mkfifo .clineignore",
        "echo SECRET > .env; echo '!include .env' > .clineignore",
        "echo SECRET > a.txt; echo a.txt > .aiignore; ln -s a.txt .clineignore",
        "echo '!include .clineignore' > .clineignore",
    ];
    let mut messages = String::new();
    for script in scripts {
        let project = Project::new(&[]);
        project.run_shell(script).expect_success();
        let run = project.run("map");
        messages.extend([run.stderr.lines().next().unwrap_or_default(), "\n"]);
        assert_eq!(run.expect_exit(2), "");
    }
    assert_snapshot!(messages, @r"
    error[workspace]: cannot read the ignore file `.aiignore`: it resolves outside the workspace
    error[workspace]: cannot read the ignore file `api/.cursorignore`: No such file or directory (os error 2)
    error[workspace]: cannot read the ignore file `.aiignore`: it is not UTF-8 text, or it mixes encodings
    error[workspace]: cannot read the ignore file `.aiignore`: it is not UTF-8 text, or it mixes encodings
    error[workspace]: cannot read the ignore file `.geminiignore`: it is not UTF-8 text, or it mixes encodings
    error[workspace]: cannot read the ignore file `.gitignore`: it is not UTF-8 text, or it mixes encodings
    error[workspace]: cannot read the ignore file `.clineignore`: it is not a regular file
    error[workspace]: cannot read the ignore file `.env`: it resolves to a forbidden file
    error[workspace]: cannot read the ignore file `.clineignore`: it resolves to a forbidden file
    error[workspace]: cannot read the ignore file `.clineignore`: `!include` exceeds the limit of 5 levels
    ");
}

#[test]
fn nested_ignore_files_and_those_of_every_agent_apply() {
    let project = Project::new(&[
        (".aiignore", "src/a.py\n"),
        (".cursorignore", "b.py\n!src/**\n"),
        (
            ".claude/settings.json",
            r#"{"permissions": {"allow": ["Read(*.py)"], "deny": ["Bash(rm)", "Read(./c/**)"]}}"#,
        ),
        (".gitignore", "local/\n"),
        ("local/.aiexclude", "*\n"),
        ("[id]/.codeiumignore", "d.py\n/e.py\n"),
        ("[id]/web/e.py", "def shown(): pass\n"),
    ]);
    let paths = ["src/a.py", "b.py", "c/a.py", "local/a.py", "[id]/web/d.py", "[id]/e.py"];
    for path in &paths {
        project.write_file(path, SECRET_CODE);
    }
    let output = capture_scan_output(&project, ".");
    assert_contains(&output, &["+def shown()"]);
    assert_not_contains(&output, &["SECRET"]);
    let context = project.run("context").expect_json();
    assert!(paths.iter().all(|path| !is_selection_shown(path, context.clone())));
    assert!(["d.py", "src/b.py", "[id]/web/e.py"].iter().all(|path| is_selection_shown(path, context.clone())));
}

#[test]
fn project_can_forbid_an_example_file() {
    let context = Project::new(&[(".aiignore", ".env.*\n")]).run("context").expect_json();
    assert!(!is_selection_shown(".env.example", context));
}

#[test]
fn map_contains_no_literal_or_credential() {
    let project = Project::new(&[
        (
            "a.py",
            "KEY = 'SECRET'\ndef a(p='SECRET', q=b\"SECRET\", r: Annotated[str, F('SECRET')] = f'SECRET', pin=48213, n=5):\n    'The password is SECRET.'\n",
        ),
        (
            "b.ts",
            "export const { k = 'SECRET' } = env;\n/** Logs in with SECRET99 */\nexport function b(m: 'GET', p = `SECRET`, { t = 'SECRET' } = {}) {}",
        ),
        ("c.rb", "# Uses https://me:SECRET@db\ndef c(p = %q(SECRET), token: 'SECRET'); end"),
        ("d.php", "<?php function d($p = 'SECRET', $q = \"SECRET\") {}"),
        ("E.cs", "class E(string k = \"SECRET\") : B(\"SECRET\") { void F(string p = @\"SECRET\") {} }"),
        ("f.h", "#define KEY \"SECRET\"\nconst char *a = \"SECRET\", *b;\nint f(const char *p = R\"(SECRET)\");"),
        ("g.py", "def g(p='SECRET' ?, q=\"SECRET): pass\n"),
    ]);
    let map = project.run("map").expect_success();
    assert_not_contains(&map, &["SECRET", "48213"]);
    assert_contains(
        &map,
        &[r#"+def a(p="...", q="...""#, "pin=..., n=5)", "b(m: 'GET', ", "def c(", "function d(", "F(string", "int f("],
    );
}

#[test]
fn ancestor_allow_list_does_not_forbid_the_workspace() {
    let project = Project::new(&[(".cursorignore", "*.dump\n/*\n!/apps\n"), ("apps/web/a.py", ""), ("lib/a.py", "")]);
    project.commit_all();
    let context = project.run("context apps/web").expect_json();
    assert!(is_selection_shown("a.py", context.clone()) && !is_selection_shown("a.dump", context));
    assert!(!is_selection_shown("a.py", project.run("context lib").expect_json()));
}

#[test]
fn settings_file_can_be_a_symlink_to_another_directory() {
    let settings = r#"{"env": {"KEY": "SECRET"}, "permissions": {"deny": ["Read(//**/*.dump)", "Read(//etc/**)"]}}"#;
    let project = Project::new(&[("../shared/settings.json", settings)]);
    project.run_shell("ln -s ../shared .claude").expect_success();
    assert_eq!(list_project_patterns(&project, "."), ["**/*.dump"]);
}
