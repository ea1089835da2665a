//! `build --all` and `--batch`, `list`, `init`, `schema` and `completions`.

use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

use serde_json::{Value as Json, json};

use crate::project::{BINARY, Project, assert_contains, assert_not_contains};

fn create_greeter() -> Project {
    Project::with_body("[inputs.who]\ndefault = 'all'\n[presets.p]\nwho = 'preset'", "Hi {{ who }} from {{ model.id }}")
}

#[test]
fn batch_responds_to_each_line_and_continues_after_an_error() {
    let lines = [
        r#"{"id": 1, "model": "a", "inputs": {"who": "Ada"}}"#,
        "not json",
        r#"{"id": "x", "modle": "a"}"#,
        r#"{"id": 3, "inputs": {"who": 7}}"#,
        "",
        r#"{"id": 4, "preset": "p", "format": "json"}"#,
        r#"{"id": 5, "context": "-"}"#,
        r#"{"id": 6, "set": ["who=set"], "inputs": {"who": "inputs"}, "native-tools": false}"#,
    ];
    let output = create_greeter()
        .run_with_stdin("build --batch --model fallback --set who=flag", lines.join("\r\n"))
        .expect_success();
    let responses: Vec<Json> = output.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert_eq!(responses.len(), 7);
    assert_eq!(responses[0], json!({"id": 1, "result": "Hi Ada from a\n"}));
    assert!(responses[1]["id"].is_null() && responses[1]["error"].is_string());
    assert_contains(&responses[2].to_string(), &["\"id\":\"x\"", "did you mean `model`"]);
    assert_contains(&responses[3].to_string(), &["takes text"]);
    assert_eq!(responses[4]["result"]["system"], "Hi preset from fallback");
    assert_contains(&responses[5].to_string(), &["already in use"]);
    assert_eq!(responses[6]["result"], "Hi set from fallback\n");
}

#[test]
fn streams_respond_before_the_input_ends() {
    for (command, line, expected) in
        [(&["build", "--batch"][..], "{\"model\": \"m\"}", "Hi all"), (&["resolve"], "gpt-5", "openai")]
    {
        let project = create_greeter();
        let mut child =
            project.create_command(BINARY).args(command).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let (mut input, mut response) = (child.stdin.take().unwrap(), String::new());
        writeln!(input, "{line}").unwrap();
        BufReader::new(child.stdout.take().unwrap()).read_line(&mut response).unwrap();
        assert_contains(&response, &[expected]);
        drop(input);
        assert!(child.wait().unwrap().success());
    }
}

#[test]
fn a_closed_pipe_ends_quietly() {
    let run = create_greeter().run_shell("yes gpt-5 2>/dev/null | { promptc resolve; echo $? >&2; } | head -n 1");
    assert_eq!(run.stderr, "0\n");
}

#[test]
fn out_dir_replaces_only_its_own_files() {
    let project = create_greeter();
    project.write_file("variants/odd name.yaml", "examples: ['../../escape']");
    project.write_file("out/generic.txt", "mine");
    project.run("build --all --out-dir out").expect_error(&["generic.txt", "did not write it"]);
    assert_eq!(project.run_shell("ls -A out; rm out/generic.txt").expect_success(), "generic.txt\n");
    project.run("build --all --out-dir out").expect_success();
    project.run("build --all --out-dir out --set who=again").expect_success();
    assert_eq!(project.read_file("out/odd_name.txt"), "Hi again from ../../escape\n");
}

#[test]
fn init_writes_nothing_if_a_file_exists() {
    let project = Project::new(&[("components/rules.md", "mine")]);
    project.run("init").expect_error(&["components/rules.md", "already exists"]);
    assert_eq!(project.run_shell("find . -type f").expect_success(), "./components/rules.md\n");
    create_greeter().run("init").expect_error(&["already a pack"]);
}

#[test]
fn init_references_the_schemas() {
    let project = Project::new(&[]);
    project.run("init").expect_success();
    assert_contains(&project.read_file("tools/save_note.yaml"), &["$schema=../.schemas/tool.schema.json"]);
    assert_contains(&project.read_file("promptc.toml"), &["#:schema ./.schemas/promptc.schema.json"]);
    assert_eq!(project.read_file(".schemas/tool.schema.json"), project.run("schema tool").expect_success());
    project.write_file(".schemas/tool.schema.json", "{}");
    project.run("schema --out-dir .schemas").expect_success();

    let schemas = project.run("schema").expect_json();
    assert_eq!(
        schemas["tool"].to_string(),
        serde_json::from_str::<Json>(&project.read_file(".schemas/tool.schema.json")).unwrap().to_string()
    );
    for (kind, key) in [
        ("variant", "match"),
        ("component", "when"),
        ("tool", "parameters"),
        ("promptc", "define"),
        ("models", "lines"),
    ] {
        assert!(schemas[kind]["properties"][key]["description"].is_string(), "{kind}");
        assert_eq!(schemas[kind]["additionalProperties"], false);
    }
}

#[test]
fn list_shows_each_kind_and_filters_by_tag() {
    let project = Project::new(&[]);
    assert_contains(
        &project.run("list").expect_success(),
        &["next-gen", "AGENT_ROLE", "write_to_file", "plan_detail", "openrouter"],
    );
    let local = project.run("list --tag local").expect_success();
    assert_contains(&local, &["xs"]);
    assert_not_contains(&local, &["generic"]);
    assert_eq!(
        project.run("list tools --format json").expect_json().as_array().unwrap().len(),
        std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tools")).unwrap().count()
    );
}

#[test]
fn each_commands_help_opens_with_its_summary() {
    let project = Project::new(&[]);
    let help = project.run("--help").expect_success();
    let rows = help.lines().skip_while(|line| *line != "Commands:").skip(1).map(str::trim);
    let commands = Vec::from_iter(rows.map_while(|row| row.split_once(' ')).filter(|(name, _)| *name != "help"));
    assert!(commands.len() >= 15);
    for (name, summary) in commands {
        assert_eq!(project.run(&format!("{name} --help")).expect_success().lines().next(), Some(summary.trim()));
    }
}

#[test]
fn the_man_page_has_each_command_with_its_flags() {
    let page = Project::new(&[]).run("man").expect_success();
    let sections = Vec::from_iter(page.split("\n.SH "));
    let find_section = |heading: &str| *sections.iter().find(|section| section.starts_with(heading)).unwrap();
    assert_contains(find_section("\"PROMPTC DIFF\""), &["Show how an edit changes", r"\-\-vs\-model"]);
    assert_contains(find_section("\"PROMPTC BUILD\""), &[r"\-\-out\-dir", r"\-\-max\-input\-tokens"]);
}

#[test]
fn completions_include_the_flags_of_subcommands() {
    assert_contains(&Project::new(&[]).run("completions bash").expect_success(), &["--vs-model", "--out-dir"]);
}

#[test]
fn closed_pipe_does_not_change_the_exit_code() {
    let project = Project::with_body("", "{{ nope }}");
    project.write_file("other/prompts/main.md", "text");
    project.write_file("old/prompts/main.md", "old text");
    for arguments in ["check", "snapshot --pack other", "diff --exit-code --pack other --from-pack old"] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let output = project.create_command(BINARY).args(arguments.split(' ')).stdout(writer).output().unwrap();
        assert_eq!(output.status.code(), Some(1), "{arguments}");
        assert_not_contains(&String::from_utf8_lossy(&output.stderr), &["pipe"]);
    }
}

#[test]
fn batch_keeps_the_id_of_an_invalid_line() {
    let lines: &[u8] =
        b"{\"message\": \"\\ud800\", \"id\": 1}\n{\"id\": 2, \"model\": }\n{\"mode\": \"\xff\", \"id\": 3}";
    let output = create_greeter().run_with_stdin("build --batch", lines).expect_success();
    let ids = output.lines().map(|line| serde_json::from_str::<Json>(line).unwrap()["id"].clone());
    assert_eq!(Vec::from_iter(ids), [1, 2, 3]);
}

#[test]
fn batch_does_not_observe_later_edits() {
    let project = create_greeter();
    project.write_file("prompts/other.md", "old");
    let mut command = project.create_command(BINARY);
    let mut child =
        command.args(["build", "--batch", "-m", "gpt-5"]).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let (mut input, mut responses) =
        (child.stdin.take().unwrap(), BufReader::new(child.stdout.take().unwrap()).lines());
    writeln!(input, "{{}}").unwrap();
    responses.next().unwrap().unwrap();
    project.write_file("prompts/other.md", "new");
    writeln!(input, r#"{{"prompt": "other"}}"#).unwrap();
    assert_eq!(responses.next().unwrap().unwrap(), r#"{"id":null,"result":"old\n"}"#);
    drop(input);
    assert!(child.wait().unwrap().success());
}

#[test]
fn build_all_uses_the_provider_and_removes_obsolete_files() {
    let project = Project::with_body("", "{{ provider.id }}");
    project.write_file("variants/extra.yaml", "examples: [gpt-5]");
    project.write_file("variants/generic.yaml", "components: [BODY]\nexamples: [gpt-4.1]");
    project.run("build --all --out-dir out --provider azure").expect_success();
    assert_eq!(project.read_file("out/extra.txt"), "azure\n");
    let script = "rm variants/extra.yaml && promptc build --all --out-dir out && ls out";
    assert_eq!(project.run_shell(script).expect_success(), "generic.txt\n");
}

#[test]
#[cfg_attr(windows, ignore = "it needs Unix devices, FIFOs or resource limits")]
fn failed_write_can_be_retried() {
    let project = Project::new(&[]);
    project.run_shell("trap '' XFSZ; ulimit -f 2; promptc init").expect_error(&["cannot write"]);
    project.run("init").expect_success();
    let name = format!("variants/{}.yaml", "x".repeat(248));
    project.write_file(&name, "");
    project.run("build --all --out-dir out").expect_error(&["cannot write"]);
    project.run_shell(&format!("rm {name} && promptc build --all --out-dir out")).expect_success();
}
