//! Diagnostics, their positions, and the assignment of documents to packs.

use insta::assert_snapshot;
use serde_json::{Value as Json, json};

use super::client::Client;
use super::{create_pack, save_file};
use crate::project::Project;

const TONE: &str = "components/parts/tone.md";

fn has_diagnostics(params: &Json) -> bool {
    params["diagnostics"] != json!([])
}

#[test]
fn an_unsaved_buffer_is_checked_until_it_is_closed() {
    let project = create_pack();
    let mut client = Client::new(&project);
    let version = client.set_text(TONE, "Use save_note.");
    let message = client.wait_for_message(|message| message["params"]["version"] == version);
    assert_snapshot!(format!("{:#}", message["params"]["diagnostics"]), @r#"
    [
      {
        "range": {
          "start": {
            "line": 0,
            "character": 4
          },
          "end": {
            "line": 0,
            "character": 13
          }
        },
        "severity": 1,
        "code": "tool-not-offered",
        "source": "promptc",
        "message": "section ROLE references the tool `save_note` where it is disabled\nhelp: put it inside `{% if \"save_note\" in tools %}`\nvariants: claude, generic\nwhen: mode = plan\nsee: promptc build --model claude-sonnet-4 --set mode=plan --format json"
      }
    ]
    "#);
    client.send_notification("textDocument/didClose", json!({"textDocument": {"uri": client.get_uri(TONE)}}));
    assert_eq!(client.wait_for_diagnostics(TONE, |params| params.get("version").is_none()), "");
}

#[test]
fn positions_count_utf16_units_with_a_bom_and_crlf() {
    let project = Project::new(&[("my päck #1/prompts/main.md", "")]);
    let mut client = Client::new(&project);
    let path = "my päck #1/prompts/main.md";
    assert_snapshot!(client.check_text(path, "\u{feff}😀 {{ cdw }}\r\né😀😀 {{ shel }}\r\n"), @r#"
    0:7-0:10 template-error: `cdw` is undefined
    1:9-1:13 template-error: `shel` is undefined
    "#);
    let replace_range = |line, start, end, text| json!({"range": {"start": {"line": line, "character": start}, "end": {"line": line, "character": end}}, "text": text});
    let changes = [replace_range(0, 7, 10, "cwd"), replace_range(1, 1, 3, "\r\n")];
    let document = json!({"uri": client.get_uri(path), "version": 100});
    client.send_notification("textDocument/didChange", json!({"textDocument": document, "contentChanges": changes}));
    assert_snapshot!(client.wait_for_diagnostics(path, |params| params["version"] == 100), @"2:6-2:10 template-error: `shel` is undefined");
}

#[test]
fn an_edit_updates_the_diagnostics_of_other_files() {
    let project = create_pack();
    let mut client = Client::new(&project);
    let manifest = project.read_file("promptc.toml");
    client.set_text("promptc.toml", &manifest.replace("read_only", "is_planning"));
    assert_snapshot!(client.wait_for_diagnostics("tools/save_note.yaml", |_| true), @"1:10-1:19 template-error: `read_only` is undefined");
    client.set_text("promptc.toml", &manifest);
    assert_eq!(client.wait_for_diagnostics("tools/save_note.yaml", |_| true), "");
    assert_snapshot!(client.check_text("promptc.toml", "[inputs.mode\n"), @"0:12-0:12 invalid-file: unclosed table, expected `]`");
}

#[test]
fn a_change_on_disk_is_checked() {
    let project = create_pack();
    let mut client = Client::new(&project);
    assert_eq!(client.check_text(TONE, "Be brief."), "");
    save_file(&project, "variants/claude/prompts/title.md", "{{ missing }}");
    assert_snapshot!(client.wait_for_diagnostics("variants/claude/prompts/title.md", has_diagnostics), @"0:3-0:10 template-error: `missing` is undefined");
}

#[test]
fn a_burst_of_edits_gets_far_fewer_checks() {
    let project = create_pack();
    let mut client = Client::new(&project);
    client.check_text(TONE, "");
    let uri = client.get_uri(TONE);
    let format_change = |version: i64| {
        let params = json!({"textDocument": {"uri": uri, "version": version}, "contentChanges": [{"text": "{{ x }}"}]});
        let body = json!({"method": "textDocument/didChange", "params": params}).to_string();
        format!("Content-Length: {}\r\n\r\n{body}", body.len())
    };
    client.send_bytes(String::from_iter((100..=300).map(format_change)));
    assert_snapshot!(client.wait_for_diagnostics(TONE, |params| params["version"] == 300), @"0:3-0:4 template-error: `x` is undefined");
    assert!(client.backlog.len() < 100, "{} checks were published", client.backlog.len());
}

#[test]
fn files_outside_a_pack_get_no_message() {
    let project = Project::new(&[("pack/prompts/main.md", "Hi"), ("pack/notes.md", "")]);
    let mut client = Client::new(&project);
    for path in ["components/a.md", "pack/notes.md", "pack/components/README.md", "pack/tools/run.py"] {
        assert_eq!(client.request_at_cursor("completion", path, "{{ ¦broken", json!({}))["result"], json!(null));
    }
    client.send_notification("textDocument/didOpen", json!({"textDocument": {"uri": "untitled:1", "text": "{{"}}));
    client.send_request("shutdown", json!(null));
    assert_eq!(client.backlog, [json!(null); 0]);
}

#[test]
fn packs_are_separate_unless_one_extends_the_other() {
    let project = Project::new(&[
        ("base/promptc.toml", "[inputs.tone]\ndefault = \"calm\"\n"),
        ("base/prompts/main.md", "{{ tone }}"),
        ("team/promptc.toml", "extends = \"../base\"\n"),
        ("team/variants/glm.yaml", ""),
        ("team/variants/glm/prompts/main.md", "{{ inherited }} {{ tone }}"),
        ("other/prompts/main.md", ""),
    ]);
    let mut client = Client::new(&project);
    let overlay = "team/variants/glm/prompts/main.md";
    assert_eq!(client.check_text(overlay, &project.read_file(overlay)), "");
    assert_snapshot!(client.check_text("other/prompts/main.md", "{{ tone }}"), @"0:3-0:7 template-error: `tone` is undefined");
    client.set_text("base/promptc.toml", "");
    assert_snapshot!(client.wait_for_diagnostics(overlay, has_diagnostics), @"0:19-0:23 template-error: `tone` is undefined");
}
