//! Input past a limit gets a clear refusal, in bounded memory and time.

use crate::project::{Project, Run, assert_contains};

fn run_with_memory_limit(project: &Project, command: &str) -> Run {
    project.run_shell(&format!("ulimit -v 1048576 2>/dev/null; ulimit -t 60; promptc {command}"))
}

#[test]
fn unbounded_renders_are_stopped() {
    for body in [
        "{% for a in range(99999) %}{% for b in range(99999) %}{% endfor %}{% endfor %}",
        "{{ 'a' * 10000000000 }}",
        "{% set n = namespace(s='aaaaaaaa') %}{% for a in range(99) %}{% set n.s = n.s ~ n.s %}{% endfor %}",
        "{% for a in range(90) %}{{ 'a' * 1000000 }}{% endfor %}",
        "{% set n = namespace(x=[]) %}{% for a in range(9999) %}{% set n.x = [n.x] %}{% endfor %}{{ n.x }}",
        "{% set n = namespace(x=[1]) %}{% for a in range(60) %}{% set n.x = [n.x, n.x] %}{% endfor %}{{ n.x | tojson }}",
        "{% macro m() %}{{ m() }}{% endmacro %}{{ m() }}",
    ] {
        run_with_memory_limit(&Project::with_body("", body), "build --model m")
            .expect_error(&["limit", "components/body.md:1:"]);
    }
    run_with_memory_limit(&Project::with_body("", "{{ 'a' * 10000000000 }}"), "check").expect_error(&["limit"]);
}

#[test]
fn sections_that_multiply_each_other_are_stopped() {
    let project = Project::with_body("", "{{S0_SECTION}}");
    for index in 0..40 {
        project.write_file(&format!("components/s{index}.md"), format!("{{{{S{}_SECTION}}}}", index + 1).repeat(2));
    }
    project.write_file("components/s40.md", "text");
    for command in ["build --model m", "check", "explain --model m", "explain --model m --blame"] {
        run_with_memory_limit(&project, command).expect_error(&["limit of 64 MiB"]);
    }

    // These 2 million spans are too many to keep, but their text is within the limit.
    project.write_file("components/s21.md", "x");
    let blame = run_with_memory_limit(&project, "explain --model m --blame").expect_success();
    let (location, text) = blame.trim_end().split_once(" | ").unwrap();
    assert_contains(location, &["components/s"]);
    assert_eq!(text.len(), 1 << 21);
}

#[test]
fn blame_refuses_too_many_lines() {
    let project = Project::with_body("", "{{ 'a\\n' * 10000000 }}");
    run_with_memory_limit(&project, "explain --model m --blame").expect_error(&["10000000 lines"]);
}

#[test]
fn check_refuses_the_values_that_build_refuses() {
    for (initial, doubled) in [("cwd", "value ~ value"), ("[cwd]", "[value, value]")] {
        let assignments = format!("{{% set value = {doubled} %}}\n").repeat(40);
        let body = format!("{{% set value = {initial} %}}\n{assignments}{{{{ value | length }}}}");
        run_with_memory_limit(&Project::with_body("", &body), "check").expect_error(&["limit", "components/body.md:"]);
    }
}

#[test]
fn check_ends_on_many_conditional_values() {
    let repeat_for_inputs = |count: usize, text: &str| -> String {
        (0..count).map(|index| text.replace('@', &format!("input{index}"))).collect()
    };
    let allow = "check.allow = ['not-analyzed', 'unused-input']\n";
    let manifest = allow.to_owned() + &repeat_for_inputs(200, "inputs.@.default = ''\n");
    let assignments = repeat_for_inputs(200, "{% set text = (text ~ '@') | trim if @ else text %}");
    let blocks = repeat_for_inputs(40, " + (['<@>' ~ @ | trim] if @ | trim else [])");
    for body in [
        format!("{{% set text = '' %}}{assignments}{{{{ text }}}}"),
        format!("{{% set blocks = []{blocks} %}}{{% if blocks %}}Notes: {{{{ blocks | join(', ') }}}}{{% endif %}}"),
    ] {
        run_with_memory_limit(&Project::with_body(&manifest, &body), "check").expect_success();
    }
}

#[test]
fn explain_visits_each_define_once() {
    let mut manifest = "[define]\nleft40 = 'cwd'\nright40 = 'cwd'\n".to_owned();
    for index in 0..40 {
        let next = index + 1;
        manifest +=
            &format!("left{index} = 'left{next} and right{next}'\nright{index} = 'right{next} and left{next}'\n");
    }
    let project = Project::with_body(&manifest, "---\nwhen: not left0\n---\nx");
    let explanation = run_with_memory_limit(&project, "explain --model m").expect_success();
    assert_contains(&explanation, &["`not left0` is false (cwd = \".\")"]);
}

#[test]
fn macros_that_capture_too_many_names_are_refused() {
    let body: String =
        (0..600).map(|index| format!("{{% macro show{index}() %}}{{% include 'a.md' %}}{{% endmacro %}}\n")).collect();
    run_with_memory_limit(&Project::with_body("", &body), "build --model m")
        .expect_error(&["limit of 250000 names", "components/body.md:"]);
}

#[test]
fn alias_expansion_is_refused() {
    let nested: String = (1..12).map(|n| format!("  a{n}: &a{n} [{}]\n", format!("*a{},", n - 1).repeat(9))).collect();
    let flat = format!("  a1: &a1 [{}]\n  a2: [{}]\n", "x,".repeat(3000), "*a1,".repeat(3000));
    for aliases in [nested, flat] {
        let project = Project::with_body("", "x");
        project.write_file("variants/big.yaml", format!("config:\n  a0: &a0 [x]\n{aliases}"));
        run_with_memory_limit(&project, "build --model m").expect_error(&["limit", "variants/big.yaml:"]);
    }
}

#[test]
fn deep_nesting_is_refused_in_every_reader() {
    let deep = "[".repeat(100_000);
    for (path, text, flags) in [
        ("variants/deep.yaml", format!("config: {{a: {deep}"), ""),
        ("variants/deep.yaml", format!("config: {{a: {}", "[']',".repeat(100_000)), ""),
        ("variants/deep.yaml", format!("config:\n a:\n  {}x", "- ".repeat(100_000)), ""),
        ("variants/deep.toml", format!("config.a = {deep}"), ""),
        ("variants/deep.toml", format!("match = '{deep}'"), ""),
        ("components/body.md", format!("{{{{ {deep} }}}}"), ""),
        ("components/body.md", format!("{{{{ {}1 }}}}", "1 + ".repeat(100_000)), ""),
        ("components/body.md", "{% if true %}".repeat(100_000), ""),
        ("components/body.md", format!("{{% if false %}}{}{{% endif %}}", "{% elif false %}".repeat(100_000)), ""),
        ("deep.json", format!("{{\"git\": {deep}"), "--context deep.json"),
        ("deep.json", deep.clone(), "--mcp deep.json"),
    ] {
        let project = Project::with_body("", "x");
        project.write_file(path, text);
        run_with_memory_limit(&project, &format!("build --model m {flags}")).expect_error(&[&format!("{path}:")]);
    }
}

#[cfg(unix)]
#[test]
#[cfg_attr(windows, ignore = "it needs Unix devices, FIFOs or resource limits")]
fn infinite_and_binary_files_are_refused() {
    let project = Project::with_body("", "x");
    for flags in ["--context /dev/zero", "--set-file cwd=/dev/zero", "--mcp /dev/zero", "--context - < /dev/zero"] {
        run_with_memory_limit(&project, &format!("build --model m {flags}")).expect_error(&["limit of 16 MiB"]);
    }
    run_with_memory_limit(&project, "build --batch < /dev/zero").expect_error(&["limit of 256 MiB"]);
    project.write_file("image.png", b"\x89PNG\r\n\x1a\n\0\0");
    run_with_memory_limit(&project, "build --model m --set-file cwd=image.png").expect_error(&["not UTF-8 text"]);
    project.write_file("components/body.md", "x".repeat(5 << 20));
    run_with_memory_limit(&project, "build --model m").expect_error(&["limit of 4 MiB"]);
}

#[test]
fn oversized_or_binary_line_fails_only_that_line() {
    let input = [&vec![b'x'; 257 << 20][..], b"\n\xff\xfe\n{\"model\": \"m\"}\n"].concat();
    let out = Project::with_body("", "fine").run_with_stdin("build --batch", input).expect_success();
    assert_eq!(out.lines().count(), 3);
    assert_contains(&out, &["limit of 256 MiB", "not UTF-8", "fine"]);
}

#[test]
fn repeated_nested_lists_are_refused_at_their_location() {
    for expression in [
        "(([range(9999) | list] * n) ~ '') | length",
        "'' ~ n * [range(9999) | list]",
        "([[[1] * n] * n] * n) | string",
        "[[1] * n] * n == [[1] * n] * n",
    ] {
        let project = Project::with_body("[inputs.n]\ndefault = 99999", &format!("a\n{{{{ {expression} }}}}"));
        for command in ["build --model m", "check"] {
            let run = run_with_memory_limit(&project, command);
            assert_contains(&(run.stdout + &run.stderr), &["exceeds the limit", "components/body.md:2:"]);
        }
        let project =
            Project::with_body(&format!("[inputs.n]\ndefault = 99999\n[define]\nd = \"{expression}\""), "{{ d }}");
        run_with_memory_limit(&project, "build --model m").expect_error(&["exceeds the limit", "promptc.toml:4:"]);
    }
}
