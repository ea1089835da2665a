//! Files as people really save them give the same prompt as clean ones.

use crate::project::Project;

const FILES: [(&str, &str); 6] = [
    ("promptc.toml", "[inputs.who]\ndefault = \"\"\"\nZoë\nand Li\"\"\"\n"),
    ("variants/generic.yaml", "template: |\n  {{A_SECTION}}\n\n  ====\n\n  {{TOOL_DEFINITIONS}}\ntools: [t]\n"),
    (
        "components/a.md",
        "---\nwhen: who\n---\n{% if who %}\nHello {{ who }}\n{% endif %}\n{% include 'x/b.md' %}\nend\n",
    ),
    ("components/x/b.md", "one\ntwo\n"),
    ("tools/t.yaml", "description: >\n  Folded\n  text\n"),
    ("context.yaml", "cwd: here\n"),
];

fn build_with_encoding(encode: fn(&str) -> Vec<u8>) -> String {
    let project = Project::new(&[]);
    for (path, text) in FILES {
        project.write_file(path, encode(text));
    }
    project.run("build --model m --context context.yaml --format json").expect_success()
}

#[test]
fn line_endings_and_encodings_do_not_affect_the_output() {
    fn add_bom_and_crlf(text: &str) -> String {
        format!("\u{feff}{}", text.replace('\n', "\r\n"))
    }
    let clean = build_with_encoding(|text| text.into());
    assert!(clean.contains("Hello Zoë\\nand Li\\none\\ntwo\\nend\\n\\n====\\n\\n## t\\nFolded text"), "{clean}");
    assert_eq!(build_with_encoding(|text| text.replace('\n', "\r\n").into()), clean);
    assert_eq!(build_with_encoding(|text| add_bom_and_crlf(text).into()), clean);
    assert_eq!(
        build_with_encoding(|text| add_bom_and_crlf(text).encode_utf16().flat_map(u16::to_le_bytes).collect()),
        clean
    );
    assert_eq!(
        build_with_encoding(|text| add_bom_and_crlf(text).encode_utf16().flat_map(u16::to_be_bytes).collect()),
        clean
    );
    assert_eq!(build_with_encoding(|text| text.trim_end().into()), clean);
}

#[test]
fn another_encoding_is_refused_with_a_span() {
    let project = Project::with_body("", "");
    project.write_file("components/body.md", b"ok\ncaf\xe9");
    project.run("build --model m").expect_error(&["not UTF-8", "components/body.md:2:4"]);
}

#[test]
fn unrelated_files_are_ignored() {
    let project = Project::with_body("", "fine");
    for directory in ["variants", "variants/generic", "components", "tools"] {
        for name in [
            ".DS_Store",
            "._generic.yaml",
            "generic.yaml~",
            "#body.md#",
            "body.md.bak",
            ".body.md.swp",
            "README.md",
            "Thumbs.db",
        ] {
            project.write_file(&format!("{directory}/{name}"), b"\xff\x00: {{ [");
        }
    }
    project.write_file("tools/release.sh", "#!/bin/sh");
    assert_eq!(project.run("build --model m").expect_success(), "fine\n");
    project.run("check").expect_success();
}

#[test]
fn letter_case_and_blank_lines_do_not_matter() {
    let project = Project::new(&[
        ("variants/Generic.YML", "\n\ncomponents: [my-part]\n\n"),
        ("components/My_Part.MD", "\n---  \nwhen: true\n---\n\nfine"),
    ]);
    assert_eq!(project.run("build --model m").expect_success(), "fine\n");
}

#[test]
fn markdown_rules_are_not_front_matter() {
    assert_eq!(
        Project::with_body("", "---\nRead this first.\n---\nx").run("build --model m").expect_success(),
        "---\nRead this first.\n---\nx\n"
    );
}

#[test]
fn null_keys_are_unset_and_an_empty_prompt_is_noted() {
    let project = Project::with_body("", "fine");
    project.write_file("variants/generic.yaml", "components: [BODY]\ntools:\nplaceholders:\nexamples:\ntemplate:\n");
    assert_eq!(project.run("build --model m").expect_success(), "fine\n");
    project.write_file("variants/generic.yaml", "");
    assert!(project.run("build --model m").stderr.contains("the system prompt is empty"));
}

#[test]
fn a_no_break_space_is_named() {
    Project::with_body("[define]\na\u{a0}= 'true'", "x")
        .run("build --model m")
        .expect_error(&["promptc.toml:2:", "no-break space"]);
}

#[test]
fn prompt_files_accept_a_bom_crlf_and_any_letter_case() {
    for name in ["Title.MD", "title.j2", "title.md.jinja", "title.TXT"] {
        let project =
            Project::new(&[(&format!("prompts/{name}"), "\u{feff}\r\n---\r\nrole: user\r\n---\r\na\r\nb\r\n")]);
        assert_eq!(project.run("build --model gpt-5 --prompt title --pack .").expect_success(), "a\nb\n");
    }
}

/// Valid for libyaml and PyYAML, although the YAML specification requires more whitespace.
const UNDER_INDENTED_YAML: [&str; 6] = [
    "config:\n  k: [\n\ta,\n\t{\n\t\tb: 'c'\n\t}\n  ]\n",
    "config: {k: 'a'}# A comment.\n",
    "config:\n  k: [\n    \"a\"\n  ]\n",
    "config: {\nk: [a,\nb]\n}\n",
    "config:\n  k: \"a\nb\"\n",
    "config:\n  k: 'a\n\tb'\n",
];

#[test]
fn errors_after_under_indented_yaml_have_their_span() {
    for head in UNDER_INDENTED_YAML {
        let project = Project::with_body("", "fine");
        let line = head.lines().count() + 101;
        let prefix = format!("{head}{}", "# A comment.\n".repeat(100));
        project.write_file("variants/a.yaml", format!("{prefix}match: modle.line == 'gpt'\n"));
        project.run("build --model m").expect_error(&["`modle`", &format!("a.yaml:{line}:8")]);
        project.write_file("variants/a.yaml", format!("{prefix}tols: []\n"));
        project.run("build --model m").expect_error(&["unknown key `tols`", &format!("a.yaml:{line}:1"), "`tools`"]);
    }
}

#[test]
fn yaml_scalars_have_their_core_schema_values() {
    let project = Project::with_body("", "{{ config | tojson }} {{ VERSION }}");
    let variant = "components: [BODY]\nplaceholders: {VERSION: 4.10}\nconfig:\n  \
        a: [no, 007, 0x10, 4.10, ~, True, '1', !!str 2, !!float 3, 18446744073709551615]\n  b:\n  c: |\n    end";
    project.write_file("variants/generic.yaml", variant);
    let output = project.run("build --model m").expect_success();
    let (config, version) = output.trim_end().rsplit_once(' ').unwrap();
    let items = serde_json::json!(["no", "007", 16, 4.1, null, true, "1", "2", 3.0, u64::MAX]);
    let expected = serde_json::json!({"a": items, "b": null, "c": "end"});
    assert_eq!(serde_json::from_str::<serde_json::Value>(config).unwrap(), expected);
    assert_eq!(version, "4.10");
}

#[test]
fn unsupported_yaml_is_refused_with_a_span() {
    let project = Project::with_body("", "fine");
    let mut aliases = "config:\n  a0: &a0 [x]\n".to_owned();
    for level in 1..40 {
        aliases += &format!("  a{level}: &a{level} [*a{0}, *a{0}]\n", level - 1);
    }
    for (variant, expected) in [
        ("config: {a: !include b.yaml}", ["`!include`", "a.yaml:1:"]),
        ("priority: 1\n---\npriority: 2", ["more than one document", "a.yaml:2:1"]),
        ("config:\n  a: [b]\n\t\tc: d", ["tab", "a.yaml:3:"]),
        ("config: &a {b: *a}", ["nested deeper", "a.yaml:1:16"]),
        (
            &aliases.replace("config:", "request:\n extra:\n  openai-chat:").replace("  a", "   a"),
            ["aliases expand", "a.yaml:"],
        ),
    ] {
        project.write_file("variants/a.yaml", variant);
        project.run("build --model m").expect_error(&expected);
    }
}
