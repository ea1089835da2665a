//! The preview server. `tests/python/test_preview.py` tests its page.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::Stdio;

use insta::assert_snapshot;
use serde_json::{Value as Json, json};

use super::{ChildGuard, TIMEOUT, create_pack, save_file};
use crate::project::{BINARY, Project};

struct Preview {
    /// The host and the port.
    address: String,
    _process: ChildGuard,
}

impl Preview {
    fn new(project: &Project) -> Self {
        let mut command = project.create_command(BINARY);
        let mut process =
            command.args(["preview", "--no-open"]).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        let url = BufReader::new(process.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        Self {
            address: url.trim_start_matches("http://").trim_end_matches('/').to_owned(),
            _process: ChildGuard(process),
        }
    }

    /// `HOST` in `head` stands for the server's address.
    fn send_request(&self, head: &str, body: &str) -> TcpStream {
        let mut stream = TcpStream::connect(&self.address).unwrap();
        stream.set_read_timeout(Some(TIMEOUT)).unwrap();
        let head = head.replace("HOST", &self.address);
        write!(stream, "{head}\r\nContent-Length: {}\r\nConnection: close\r\n\r\n{body}", body.len()).unwrap();
        stream
    }

    /// Returns the status code and the body.
    fn fetch_text(&self, head: &str, body: &str) -> (u16, String) {
        let mut response = String::new();
        self.send_request(head, body).read_to_string(&mut response).unwrap();
        (response[9..12].parse().unwrap(), response.split_once("\r\n\r\n").unwrap().1.to_owned())
    }

    fn build_prompt(&self, request: Json) -> Json {
        serde_json::from_str(&self.fetch_text("POST /api/build HTTP/1.1\r\nHost: HOST", &request.to_string()).1)
            .unwrap()
    }
}

#[test]
fn a_build_has_the_bytes_of_the_command_and_the_source_of_each_line() {
    let project = create_pack();
    let request = json!({"model": "claude-sonnet-4", "set": ["mode=plan", "native_tools=true"], "message": "Hi"});
    let build = Preview::new(&project).build_prompt(request)["build"].take();
    let command = "build --model claude-sonnet-4 --mode plan --native-tools";
    assert_eq!(build["text"], project.run(command).expect_success());
    assert_eq!(
        build["request"]["text"],
        project.run(&format!("{command} --format request --message Hi")).expect_success()
    );
    let format_block = |block: &Json| {
        let lines = block["lines"]
            .as_array()
            .unwrap()
            .iter()
            .take(3)
            .map(|line| format!("  {}:{} {}\n", line["file"], line["line"], line["text"]));
        format!("{} {}\n{}", block["id"], block["tokens"], String::from_iter(lines))
    };
    assert_snapshot!(String::from_iter(build["blocks"].as_array().unwrap().iter().map(format_block)), @r###"
    "ROLE" 9
      "components/role.md":1 "You are in plan mode."
      "components/parts/tone.md":1 "Be brief."
    null 1
      null:null "===="
    "RULES" 23
      "components/rules.md":2 "Change nothing."
      null:null "## search_docs"
      "tools/search.yaml":3 "Search in plan mode."
    "###);
}

#[test]
fn a_broken_pack_gives_its_error_beside_the_last_good_build() {
    let project = Project::new(&[("prompts/main.md", "one")]);
    let preview = Preview::new(&project);
    let events = BufReader::new(preview.send_request("GET /api/events HTTP/1.1\r\nHost: HOST", "")).lines();
    let mut revisions = events.map(Result::unwrap).filter(|line| line.starts_with("data:"));
    revisions.next();
    for (path, text, expected_text, has_error) in [
        ("prompts/main.md", "two", "two\n", false),
        ("prompts/main.md", "{% if", "two\n", true),
        ("promptc.toml", "[inputs", "two\n", true),
    ] {
        save_file(&project, path, text);
        revisions.next();
        let response = preview.build_prompt(json!({"model": "gpt-5"}));
        assert_eq!((&response["build"]["text"], response["error"].is_string()), (&json!(expected_text), has_error));
    }
}

#[test]
fn a_foreign_host_or_origin_is_refused() {
    let project = create_pack();
    let preview = Preview::new(&project);
    assert!(preview.address.starts_with("127.0.0.1:"));
    for (headers, expected_status) in [
        ("Host: HOST", 200),
        ("Host: localhost:8000\r\nOrigin: http://localhost:8000", 200),
        ("Host: example.com", 403),
        ("Host: localhost.example.com", 403),
        ("Host: HOST.example.com", 403),
        ("Host: HOST\r\nHost: example.com", 403),
        ("Accept: */*", 403),
        ("Host: HOST\r\nOrigin: http://example.com", 403),
        ("Host: HOST\r\nOrigin: http://127.0.0.1:1", 403),
        ("Host: HOST\r\nOrigin: null", 403),
    ] {
        for target in ["GET /", "GET /api/pack", "GET /api/review", "POST /api/build"] {
            assert_eq!(
                preview.fetch_text(&format!("{target} HTTP/1.1\r\n{headers}"), "{}").0,
                expected_status,
                "{target} {headers}"
            );
        }
    }
    assert_eq!(preview.fetch_text("GET /api/events HTTP/1.1\r\nHost: example.com", "").0, 403);
}

#[test]
fn no_request_reads_or_writes_a_file() {
    let project = create_pack();
    project.write_file("private.json", "{\"cwd\": \"PRIVATE\"}");
    project.commit_all();
    let preview = Preview::new(&project);
    for path in ["/private.json", "/../private.json", "/%2e%2e/private.json", "/promptc.toml", "/api/private.json"] {
        assert_eq!(
            preview.fetch_text(&format!("GET {path} HTTP/1.1\r\nHost: HOST"), ""),
            (404, "not found\n".to_owned())
        );
    }
    for key in ["context", "set_file", "mcp", "messages", "conversation", "workspace", "focus", "pack"] {
        let body = json!({"model": "gpt-5", key: ["private.json"]}).to_string();
        assert_eq!(preview.fetch_text("POST /api/build HTTP/1.1\r\nHost: HOST", &body).0, 400, "{key}");
    }
    let response = preview.build_prompt(json!({"model": "gpt-5", "prompt": "../private.json"}));
    assert_snapshot!(response["error"].as_str().unwrap(), @r#"
    error[unknown-prompt]: unknown prompt `../private.json`
     |
     = help: the choices are main
    "#);
    assert_eq!(preview.fetch_text("PUT /promptc.toml HTTP/1.1\r\nHost: HOST", "x").0, 405);
    assert_eq!(preview.fetch_text("GET /api/review HTTP/1.1\r\nHost: HOST", "").0, 200);
    assert_eq!(project.run_shell("git status --porcelain --ignored").expect_success(), "");
}

#[test]
fn a_port_in_use_is_an_error() {
    let project = create_pack();
    let preview = Preview::new(&project);
    let port = preview.address.rsplit(':').next().unwrap();
    project.run(&format!("preview --no-open --port {port}")).expect_error(&["cannot listen on port", "choose another"]);
}
