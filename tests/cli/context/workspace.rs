//! The inputs that `--workspace` and `context` produce.

use insta::assert_snapshot;
use serde_json::{Value as Json, json};

use super::get_column;
use crate::project::{Project, assert_contains, assert_not_contains};

const BUILD: &str = "build --pack builtin --model claude-sonnet-4";
const SKILL: &str = "---\nname: release\ndescription: >\n  Cut a\n  release\n---\n\nTag it, then push.\n";

fn create_shop_project() -> Project {
    let project = Project::new(&[
        ("AGENTS.md", "Prices are {{ cents }}.\n\n====\n{% raw %}\n"),
        ("Cargo.toml", "[package]\nname = \"shop\"\n"),
        (".aiignore", "private/\n"),
        (".claude/skills/release/SKILL.md", SKILL),
        (".promptc/memory/decisions/tax.md", "# Tax is added last\n\nBecause of rounding.\n"),
        ("src/cart.rs", "pub fn total() -> u32 { 0 }\n"),
    ]);
    project.commit_all();
    project
}

#[test]
fn stored_context_builds_the_same_prompt() {
    let project = create_shop_project();
    let flags = "--soul-map=400 --skill release";
    let context = project.run(&format!("context {flags}")).expect_success();
    let direct = project.run(&format!("{BUILD} --format json --workspace {flags}")).expect_success();
    assert_contains(&direct, &["Prices are {{ cents }}.", "{% raw %}", "cargo test", "private/", "Tag it, then push."]);
    assert_contains(&direct, &["Tax is added last", "+pub fn total() -> u32"]);
    assert_eq!(project.run_with_stdin(&format!("{BUILD} --format json --context -"), context).expect_success(), direct);
}

#[test]
fn build_without_flags_does_not_scan() {
    assert_not_contains(
        &create_shop_project().run(BUILD).expect_success(),
        &["{{ cents }}", "private/", "pub fn total"],
    );
}

#[test]
fn scan_overrides_presets_but_not_context_or_set() {
    let project = Project::with_body("[presets.ci]\nos = 'preset'\n", "{{ os }} {{ shell }} {{ toolchain }}");
    project.write_file("more.json", r#"{"shell": "context"}"#);
    let prompt =
        project.run("build -m x --set toolchain=set --context more.json --workspace --preset ci").expect_success();
    assert_eq!(prompt, format!("{} context set\n", std::env::consts::OS));
}

#[test]
fn batch_line_accepts_the_scan_options() {
    let project = Project::with_body("", "{{ instructions | map(attribute='text') | join | trim }}|{{ soul_map }}");
    project.write_file("a/AGENTS.md", "first");
    project.write_file("a/cart.py", "def total(): pass\n");
    project.write_file("b/AGENTS.md", "second");
    let lines = [
        json!({}),
        json!({"workspace": "b"}),
        json!({"soul_map": true, "focus": "cart.py"}),
        json!({"soul-map": 5}),
        json!({"workspace": true, "soul_map": false}),
    ];
    let responses = project
        .run_with_stdin("build -m x --batch --workspace a", lines.map(|line| format!("{line}\n")).concat())
        .expect_success();
    let responses: Vec<Json> = responses.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert_eq!(
        [&responses[0]["result"], &responses[1]["result"], &responses[4]["result"]],
        ["first|\n", "second|\n", "first\nsecond|\n"]
    );
    assert_contains(responses[2]["result"].as_str().unwrap(), &["first|<soul_map>", "+def total()"]);
    assert_contains(responses[3]["error"].as_str().unwrap(), &["5 tokens is too small"]);
}

#[test]
fn encoding_and_line_endings_do_not_change_the_result() {
    let files = [
        ("CLAUDE.md", "Say café.\nBe brief.\n"),
        (".aiignore", "# ours\n\nprivate/\n*.sqlite\n"),
        (".soulforge/forbidden.json", "{\n\"patterns\": [\"*.dump\"]\n}\n"),
        (".claude/skills/release/SKILL.md", SKILL),
        (".promptc/memory/tax.md", "---\ncategory: decision\n---\n# Tax\n"),
        ("package.json", "{\"scripts\": {\n\"test\" : \"jest\"}}\n"),
        (".gitignore", "old.py\n"),
        ("old.py", "def old(): pass\n"),
        ("cart.py", "class Cart:\n    def add(self,\n            item):\n        pass\n"),
    ];
    let project = Project::new(&files);
    let scan = || project.run("context --skill release --soul-map").expect_json();
    let expected = scan();
    let encoders: [fn(&str) -> Vec<u8>; 5] = [
        |text| text.trim_end().into(),
        |text| format!("\n{text}  \n\n").into(),
        |text| text.replace('\n', "\r\n").into(),
        |text| format!("\u{feff}{text}").into(),
        |text| format!("\u{feff}{}", text.replace('\n', "\r\n")).encode_utf16().flat_map(u16::to_le_bytes).collect(),
    ];
    for encode in encoders {
        for (path, text) in &files {
            project.write_file(path, encode(text));
        }
        assert_eq!(scan(), expected);
    }
}

#[test]
fn file_names_are_case_insensitive() {
    let project =
        Project::new(&[("claude.md", "Be brief."), (".Claude/Skills/release/skill.md", SKILL), ("makefile", "")]);
    let context = project.run("context --skill RELEASE").expect_json();
    assert_eq!(get_column(&context["instructions"], "path"), ["claude.md"]);
    assert_eq!(get_column(&context["skills"], "text"), ["Tag it, then push."]);
    assert_eq!(context["toolchain"], "make (build: `make`)");
}

#[test]
fn toolchain_commands_follow_the_project_configuration() {
    let scripts = ("package.json", r#"{"scripts": {"test": "vitest", "lint": "eslint ."}}"#);
    let cases: [(&[(&str, &str)], &str); 13] = [
        (&[scripts, ("pnpm-lock.yaml", "")], "pnpm (test: `pnpm run test`; lint: `pnpm run lint`)"),
        (&[("package.json", "{}")], "npm"),
        (&[("uv.lock", ""), ("pyproject.toml", "[tool.ruff]"), scripts], "uv (lint: `uv run ruff check`)"),
        (&[("Makefile", "test:\n\t./check\n")], "make (build: `make`; test: `make test`)"),
        (&[("Shop.sln", "")], "dotnet (build: `dotnet build`; test: `dotnet test`)"),
        (
            &[("Cargo.toml", "[workspace]")],
            "cargo (build: `cargo build --workspace`; test: `cargo test --workspace`; lint: `cargo clippy --workspace`)",
        ),
        (
            &[("Cargo.toml", "[package]\nedition.workspace = true")],
            "cargo (build: `cargo build`; test: `cargo test`; lint: `cargo clippy`)",
        ),
        (&[("pyproject.toml", "# no ruff\n[tool.mypy]\nfiles = ['src']")], "pip (typecheck: `mypy`)"),
        (&[("setup.py", ""), ("mypy.ini", "[mypy]\npackages = shop")], "pip (typecheck: `mypy`)"),
        (&[("pyproject.toml", "[tool.mypy]\nstrict = true\n[tool.other]\nfiles = []")], "pip (typecheck: `mypy .`)"),
        (&[("package.json", r#"{"scripts": {"test": "echo no test specified"}, "build": {}}"#)], "npm"),
        (&[("Makefile", "lint := x\ncheck all: x\n")], "make (build: `make`; test: `make check`)"),
        (&[], ""),
    ];
    for (files, expected) in cases {
        assert_eq!(Project::new(files).run("context").expect_json()["toolchain"], expected);
    }
}

#[test]
fn memory_lists_titles_and_categories() {
    let project = Project::new(&[
        (".promptc/memory/a.md", "---\ntitle: Prices are in cents\ncategory: fact\n---\n# Other\nBODY"),
        (".promptc/memory/decisions/b.md", "\n## Tax is added last\nBODY"),
        ("memory-bank/c.md", &"long ".repeat(100)),
    ]);
    let memory = &project.run("context").expect_json()["memory"];
    assert_eq!(get_column(memory, "title"), ["Prices are in cents", "Tax is added last", &"long ".repeat(16)]);
    assert_eq!(get_column(memory, "category"), ["fact", "decisions", ""]);
    assert_eq!(memory[1]["path"], ".promptc/memory/decisions/b.md");
}

#[test]
#[cfg_attr(windows, ignore = "it needs Unix devices, FIFOs or resource limits")]
fn unreadable_file_is_skipped_with_a_note() {
    let project = Project::new(&[("AGENTS.md", "Be brief."), ("SOULFORGE.md", &"x".repeat(2 << 20))]);
    project.write_file("CLAUDE.md", b"\x89PNG\0\0");
    project.write_file(".promptc/memory/deep.md", format!("---\ntitle: {}\n---\n", "[".repeat(100_000)));
    project.run_shell("mkfifo .cursorrules; ln -s gone .windsurfrules").expect_success();
    let run = project.run("context --soul-map");
    assert_snapshot!(run.stderr, @r"
    note: skipped `.cursorrules`: it is not a regular file
    note: skipped `.windsurfrules`: No such file or directory (os error 2)
    note: skipped `CLAUDE.md`: it is not text
    note: skipped `SOULFORGE.md`: it exceeds the limit of 1 MiB
    ");
    assert_eq!(get_column(&run.expect_json()["instructions"], "path"), ["AGENTS.md"]);
}

#[test]
fn workspace_must_be_a_project_directory() {
    let project = create_shop_project();
    project.run("context gone").expect_error(&["cannot read `gone`"]);
    project.run("context AGENTS.md").expect_error(&["is not a directory"]);
    project.run("map .git/hooks").expect_error(&["is inside a git directory"]);
}

#[test]
fn context_stored_by_version_0_1_still_builds() {
    let context = json!({
        "instructions": [{"path": "AGENTS.md", "text": "Count in cents.\n"}],
        "skills": [{"name": "release", "description": "Cut a release", "text": "Tag it."}],
        "forbidden": [".env", ".env.*", "*.pem", ".htpasswd", "private/"],
        "editor": {"file": ".env.example", "selection": "PORT=3000"},
    });
    let prompt = Project::new(&[]).run_with_stdin(&format!("{BUILD} --context -"), context.to_string());
    assert_contains(&prompt.expect_success(), &["Count in cents.", "Tag it.", "private/", "PORT=3000"]);
}
