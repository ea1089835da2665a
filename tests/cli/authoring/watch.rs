//! `--watch`.

use std::fs;
use std::io::{BufRead, BufReader};
use std::sync::mpsc::Receiver;
use std::time::Duration;

use super::{ChildGuard, TIMEOUT, save_file, spawn_reader};
use crate::project::Project;

struct Watch {
    /// The output of each run, on both streams.
    runs: Receiver<String>,
    _process: ChildGuard,
}

impl Watch {
    fn new(project: &Project, arguments: &str) -> Self {
        let (reader, writer) = std::io::pipe().unwrap();
        let mut command = project.create_command("sh");
        command.args(["-c", &format!("exec promptc {arguments}")]).stdout(writer.try_clone().unwrap()).stderr(writer);
        let mut lines = BufReader::new(reader).lines();
        let runs = spawn_reader(move || {
            let mut output = String::new();
            while !output.ends_with("(Ctrl-C to stop)\n") {
                output += &(lines.next()?.ok()? + "\n");
            }
            Some(output)
        });
        Self { runs, _process: ChildGuard(command.spawn().unwrap()) }
    }

    /// Skips runs until one prints `expected`, since a change in several steps can cause several.
    #[track_caller]
    fn wait_for_output(&self, expected: &str) {
        let mut skipped = Vec::new();
        while !skipped.last().is_some_and(|output: &String| output.contains(expected)) {
            skipped.push(self.runs.recv_timeout(TIMEOUT).unwrap_or_else(|_| panic!("no `{expected}` in {skipped:?}")));
        }
    }

    /// A slow machine can only make this pass.
    #[track_caller]
    fn assert_idle(&self) {
        assert_eq!(self.runs.recv_timeout(Duration::from_millis(500)).ok(), None);
    }
}

#[test]
fn build_reruns_on_writes_renames_new_directories_and_errors() {
    let project = Project::new(&[("prompts/main.md", "one")]);
    let watch = Watch::new(&project, "build --model gpt-5 --watch");
    assert_eq!(watch.runs.recv().unwrap(), "one\nnote: exit code 0; watching for changes (Ctrl-C to stop)\n");
    project.write_file("prompts/main.md", "two");
    watch.wait_for_output("two\n");
    save_file(&project, "prompts/main.md", "{% include 'a/b.md' %}");
    watch.wait_for_output("exit code 2");
    for text in ["three", "four"] {
        save_file(&project, "components/a/b.md", text);
        watch.wait_for_output(text);
        fs::remove_dir_all(project.get_path("components")).unwrap();
        watch.wait_for_output("unknown include");
    }
}

#[test]
fn a_retargeted_link_to_the_pack_is_a_change() {
    let project = Project::new(&[("v1/prompts/main.md", "one"), ("v2/prompts/main.md", "two")]);
    project.run_shell("ln -s v1 current").expect_success();
    project.commit_all();
    let watch = Watch::new(&project, "diff --pack current --watch");
    watch.wait_for_output("no change");
    project.run_shell("ln -sfn v2 current").expect_success();
    watch.wait_for_output("+ two");
}

#[test]
fn extended_packs_and_named_files_are_watched() {
    let project = Project::new(&[("team/promptc.toml", "extends = \"../deep/base\""), ("os.txt", "Linux")]);
    let watch =
        Watch::new(&project, "build --pack team --watch -m gpt-5 --set-file os=os.txt --context data/values.json");
    watch.wait_for_output("exit code 2");
    save_file(&project, "deep/base/prompts/main.md", "{{ os }} {{ shell }}");
    watch.wait_for_output("data/values.json");
    save_file(&project, "data/values.json", "{\"shell\": \"zsh\"}");
    watch.wait_for_output("Linux zsh");
    save_file(&project, "os.txt", "Plan 9");
    watch.wait_for_output("Plan 9 zsh");
    save_file(&project, "deep/base/prompts/main.md", "{{ shell }}!");
    watch.wait_for_output("zsh!");
}

#[test]
fn a_workspace_is_watched() {
    let project = Project::new(&[("prompts/main.md", "Rules: {{ instructions | map(attribute='text') | join }}")]);
    let watch = Watch::new(&project, "build -m gpt-5 --workspace --watch");
    watch.wait_for_output("Rules:");
    save_file(&project, "AGENTS.md", "Use tabs.");
    watch.wait_for_output("Rules: Use tabs.");
}

#[test]
fn outputs_reads_and_unrelated_files_cause_no_run() {
    for arguments in ["build --all --out-dir prompts --watch", "build -m gpt-5 --watch > prompts/output.md"] {
        let project = Project::with_body("", "one");
        project.write_file("prompts/title.md", "A title");
        let watch = Watch::new(&project, arguments);
        watch.wait_for_output("exit code 0");
        project.read_file("components/body.md");
        for path in ["notes.md", "components/.body.md.swp", "components/body.md~"] {
            project.write_file(path, "");
        }
        watch.assert_idle();
        save_file(&project, "components/body.md", "two");
        watch.wait_for_output("exit code 0");
        watch.assert_idle();
    }
}

#[test]
fn check_and_diff_follow_edits_and_commits() {
    let project = Project::new(&[("prompts/main.md", "one")]);
    project.commit_all();
    let check = Watch::new(&project, "check --watch");
    let diff = Watch::new(&project, "diff --watch");
    check.wait_for_output("no findings");
    diff.wait_for_output("no change");
    save_file(&project, "prompts/main.md", "two\u{200b}");
    check.wait_for_output("invisible-character");
    diff.wait_for_output("prompts/main.md:1");
    project.commit_all();
    diff.wait_for_output("no change");
}

#[test]
fn standard_input_cannot_be_watched() {
    let project = Project::new(&[("prompts/main.md", "one")]);
    assert_eq!(
        project.run("build -m gpt-5 --context - --watch").expect_stderr(),
        "error: `--watch` cannot read standard input more than once; name a file instead of `-`\n"
    );
}
