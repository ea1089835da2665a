//! Which rule files are found, and when each applies.

use insta::assert_snapshot;
use serde_json::json;

use super::get_column;
use crate::project::Project;

const LIST_RULES: &str = "{% for rule in instructions %}\n{{ rule.path }} [{{ rule.directory }}] {{ rule.text | trim }}\n\
                          {% endfor %}\n{% for rule in conditional_instructions %}\n\
                          ({{ rule.path }} [{{ rule.globs | join(' ') }}] {{ rule.description }})\n{% endfor %}";

/// Creates a repository with `files` and a pack that lists the rules.
fn create_project(files: &[(&str, &str)]) -> Project {
    let project = Project::with_body("", LIST_RULES);
    for (path, text) in files {
        project.write_file(path, text);
    }
    project.run_shell("git init -q").expect_success();
    project
}

/// Returns the listed rules, then the notes.
fn list_rules(project: &Project, flags: &str) -> String {
    let run = project.run(&format!("build -m x {flags}"));
    let notes = run.stderr.clone();
    run.expect_success() + &notes
}

fn create_scoped_project() -> Project {
    create_project(&[
        (".claude/rules/api.md", "---\npaths:\n  - \"src/api/**/*.{ts,tsx}\" # routes\n  - lib/*.ts\n---\n# API\nA"),
        (".clinerules/off.md", "---\npaths: []\n---\nB"),
        (".cursor/rules/always.mdc", "---\nglobs: *.rs\nalwaysApply: True\n---\nC"),
        (
            ".cursor/rules/glob.mdc",
            "---\ndescription: C# style: #1 rule\nglobs: *.cs, tests/**\nalwaysApply: false\n---\nD",
        ),
        (".cursor/rules/manual.mdc", "---\ndescription:\nglobs:\nalwaysApply: false\n---\nE"),
        (".cursor/rules/plain.mdc", "# Releases\nF"),
        (".cursor/rules/request.mdc", "---\ndescription: \"Use for \\\"SQL\\\"\"\nglobs: []\n---\nG"),
        (".github/instructions/all.instructions.md", "---\napplyTo: '**'\n---\nH"),
        (".github/instructions/py.instructions.md", "---\napplyTo: \"**/*.py,**/*.pyi\"\n---\nI"),
        (".windsurf/rules/model.md", "---\ntrigger: model_decision\ndescription: >-\n  Two\n  lines\n---\nJ"),
        ("web/.cursor/rules/css.mdc", "---\nglobs: [\"*.css\"]\n---\nK"),
        ("web/CLAUDE.md", "L"),
        ("src/api/v1/users.ts", "export function list() {}"),
    ])
}

#[test]
fn finds_each_agents_rule_files_in_order() {
    let paths = [
        "SOULFORGE.md",
        "CLAUDE.md",
        ".claude/rules/web/style.md",
        "CLAUDE.local.md",
        "AGENTS.md",
        "GEMINI.md",
        ".clinerules/01-style.md",
        ".clinerules/api/errors.txt",
        ".cursorrules",
        ".windsurfrules",
        ".windsurf/rules/tests.md",
        ".github/copilot-instructions.md",
        "server/AGENTS.md",
    ];
    let other_paths = [".clinerules/workflows/ship.md", ".clinerules/.DS_Store", ".aider.conf.yml", "out/AGENTS.md"];
    let project = Project::new(&[(".gitignore", "out/\n*.local.md\n")]);
    for path in paths.iter().chain(&other_paths) {
        project.write_file(path, format!("Rule of {path}\n"));
    }
    let context = project.run("context").expect_json();
    assert_eq!(get_column(&context["instructions"], "path"), paths);
    assert_eq!(get_column(&context["instructions"], "text"), paths.map(|path| format!("Rule of {path}\n")));
}

#[test]
fn front_matter_determines_when_a_rule_applies() {
    assert_snapshot!(list_rules(&create_scoped_project(), "--workspace"), @r#"
    .cursor/rules/always.mdc [] C
    .github/instructions/all.instructions.md [] H
    (.claude/rules/api.md [src/api/**/*.{ts,tsx} lib/*.ts] API)
    (.cursor/rules/glob.mdc [*.cs tests/**] C# style: #1 rule)
    (.cursor/rules/plain.mdc [] Releases)
    (.cursor/rules/request.mdc [] Use for "SQL")
    (.windsurf/rules/model.md [] Two lines)
    (.github/instructions/py.instructions.md [**/*.py **/*.pyi] I)
    (web/CLAUDE.md [/web/**] L)
    (web/.cursor/rules/css.mdc [/web/**/*.css] K)
    note: skipped `.clinerules/off.md`: it is a manual or disabled rule; `--focus` with its path includes it
    note: skipped `.cursor/rules/manual.mdc`: it is a manual or disabled rule; `--focus` with its path includes it
    "#);
}

#[test]
fn editor_file_activates_matching_rules_in_a_stored_context() {
    let project = create_scoped_project();
    let mut context = project.run("context").expect_json();
    let cwd = context["cwd"].as_str().unwrap().to_owned();
    let cases = [
        ("src/api/v1/users.ts", ".claude/rules/api.md"),
        (&format!("file://{cwd}/a%20b/Main.cs#L3"), ".cursor/rules/glob.mdc"),
        (r"tools\gen.pyi", ".github/instructions/py.instructions.md"),
        (&format!("{cwd}/web/ui/a.css"), "web/CLAUDE.md web/.cursor/rules/css.mdc"),
        ("a.css", ""),
        ("/elsewhere/a.cs", ""),
    ];
    for (file, expected) in cases {
        context["editor"] = json!({"file": file});
        let output = project.run_with_stdin("build -m x --context -", context.to_string()).expect_success();
        let included = output
            .lines()
            .filter(|line| line.contains(" [") && !line.starts_with('('))
            .filter_map(|line| line.split(' ').next());
        assert_eq!(included.skip(2).collect::<Vec<_>>().join(" "), expected, "{file}");
        assert_eq!(output.matches(" [").count(), 10, "{output}");
    }
}

#[test]
#[cfg(feature = "soul-map")]
fn focus_activates_matching_and_named_rules() {
    let context = create_scoped_project().run("context --focus src --focus .cursor/rules/manual.mdc").expect_json();
    assert_eq!(get_column(&context["instructions"], "text"), ["# API\nA\n", "C\n", "E\n", "H\n"]);
}

#[test]
fn rules_above_and_below_the_workspace_name_their_directory() {
    let project = create_project(&[
        ("../AGENTS.md", "Outside the repository"),
        ("AGENTS.md", "Root @guide.md"),
        ("guide.md", "Guide"),
        (".claude/rules/db.md", "---\npaths: apps/*/db/**\n---\nDatabase"),
        (".claude/rules/other.md", "---\npaths: libs/**\n---\nOther"),
        ("apps/AGENTS.md", "Replaced"),
        ("apps/AGENTS.override.md", "Apps"),
        ("apps/web/ui/AGENTS.md", "UI"),
        ("apps/web/ui/CLAUDE.md", "@AGENTS.md\n"),
        ("apps/web/models/gemini.md", "A manual page"),
        ("apps/api/AGENTS.md", "Sibling"),
    ]);
    assert_snapshot!(list_rules(&project, "--workspace apps/web"), @r"
    ../../AGENTS.md [../..] Root @guide.md
    ../../guide.md [../..] Guide
    ../AGENTS.override.md [..] Apps
    ui/AGENTS.md [ui] UI
    (../../.claude/rules/db.md [/db/**] Database)
    note: skipped `../../.claude/rules/other.md`: its globs match no path inside the workspace
    note: skipped `../AGENTS.md`: `AGENTS.override.md` replaces it
    note: skipped `models/gemini.md`: a rule file in this directory needs an upper-case name
    ");
}

#[test]
fn large_nested_rules_are_conditional() {
    let project = create_project(&[("a/AGENTS.md", &format!("# A\n{}", "word ".repeat(8000))), ("b/AGENTS.md", "# B")]);
    assert_snapshot!(list_rules(&project, "--workspace"), @r"
    (a/AGENTS.md [/a/**] A)
    (b/AGENTS.md [/b/**] B)
    ");
}

#[test]
fn imports_stay_inside_the_workspace_and_skip_forbidden_files() {
    let text = "See @docs/a.md, (@docs/my\\ notes.md) and a@b.md. Use @scope/package.\n\
                `@code.md`\n```\n@code.md\n```\n@.env @../outside.md @~/.claude/mine.md @gone.md @.hidden/deep/x.md";
    let project = create_project(&[
        ("CLAUDE.md", text),
        ("docs/a.md", "A @../CLAUDE.md @1.md"),
        ("docs/my notes.md", "Notes"),
        ("code.md", "Code"),
        (".env", "SECRET"),
        ("../outside.md", "SECRET"),
        (".hidden/deep/.aiignore", "x.md"),
        (".hidden/deep/x.md", "SECRET"),
    ]);
    for index in 1..7 {
        project.write_file(&format!("docs/{index}.md"), format!("Level @{}.md", index + 1));
    }
    assert_snapshot!(list_rules(&project, "--workspace"), @r"
    CLAUDE.md [] See @docs/a.md, (@docs/my\ notes.md) and a@b.md. Use @scope/package.
    `@code.md`
    ```
    @code.md
    ```
    @.env @../outside.md @~/.claude/mine.md @gone.md @.hidden/deep/x.md
    docs/a.md [] A @../CLAUDE.md @1.md
    docs/1.md [] Level @2.md
    docs/2.md [] Level @3.md
    docs/3.md [] Level @4.md
    docs/4.md [] Level @5.md
    docs/my notes.md [] Notes
    note: skipped `../outside.md`: `CLAUDE.md` imports it, but it is not a file inside the workspace
    note: skipped `.env`: it is forbidden
    note: skipped `.hidden/deep/x.md`: it is forbidden
    note: skipped `docs/5.md`: its import depth exceeds the limit of 5
    note: skipped `gone.md`: `CLAUDE.md` imports it, but it is not a file inside the workspace
    note: skipped `~/.claude/mine.md`: `CLAUDE.md` imports it, but it is not a file inside the workspace
    ");
}

#[test]
fn skipped_files_get_notes() {
    let project = create_project(&[
        (".clinerules/a.md.bak", "Old"),
        (".clinerules/b.orig.md", "Old"),
        (".clinerules/c.md~", "Old"),
        (".cursor/rules/notes.txt", "Notes"),
        ("AGENTS.md", "Current"),
    ]);
    for index in 0..20 {
        project.write_file(&format!(".cursor/rules/{index}.mdc"), "---\nglobs:\n---\nManual");
    }
    assert_snapshot!(list_rules(&project, "--workspace"), @r"
    AGENTS.md [] Current
    note: skipped `.clinerules/a.md.bak`: it is a backup file
    note: skipped `.clinerules/b.orig.md`: it is a backup file
    note: skipped `.clinerules/c.md~`: it is a backup file
    note: skipped `.cursor/rules/0.mdc` and 19 more: it is a manual or disabled rule; `--focus` with its path includes it
    note: skipped `.cursor/rules/notes.txt`: a rule file in this directory must end in `.mdc` or `.md`
    ");
}

#[test]
fn duplicate_text_is_included_once() {
    let project = Project::new(&[("AGENTS.md", "Be brief.\n"), (".clinerules", "Be brief."), (".windsurfrules", "\n")]);
    project.run_shell("ln -s AGENTS.md CLAUDE.md").expect_success();
    let run = project.run("context");
    assert_eq!(run.stderr, "");
    assert_eq!(run.expect_json()["instructions"], json!([{"path": "CLAUDE.md", "text": "Be brief.\n"}]));
}

#[test]
fn directory_symlinks_are_followed_without_cycles() {
    let project = Project::new(&[("docs/rules/style.md", "Be brief."), ("skills/release/SKILL.md", "Tag it.")]);
    let script = "ln -s docs/rules .clinerules; ln -s . docs/rules/again; mkdir .claude; ln -s ../skills .claude";
    project.run_shell(script).expect_success();
    let context = project.run("context").expect_json();
    assert_eq!(get_column(&context["instructions"], "path"), [".clinerules/style.md"]);
    assert_eq!(get_column(&context["skills"], "name"), ["release"]);
}
