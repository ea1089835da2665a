//! Resolution of model ids to a provider, family and variant.

use crate::project::{Project, assert_contains};

/// Each row of `table` has a model id, then the expected values in the `columns` of the output of `resolve`.
#[track_caller]
fn assert_routes(flags: &str, columns: &[usize], table: &str) {
    let rows: Vec<Vec<&str>> = table.trim().lines().map(|row| row.split_whitespace().collect()).collect();
    let ids: String = rows.iter().map(|row| format!("{}\r\n\n", row[0])).collect();
    let output =
        Project::new(&[]).run_with_stdin(&format!("resolve {flags}"), format!("\u{feff}{ids}")).expect_success();
    let select_columns =
        |line| [0].iter().chain(columns).map(|&column| str::split(line, '\t').nth(column).unwrap()).collect::<Vec<_>>();
    assert_eq!(output.lines().map(select_columns).collect::<Vec<_>>(), rows);
}

#[test]
fn ids_are_normalized_and_versions_compared_as_numbers() {
    assert_routes("", &[2, 3], "
        claude-3-7-sonnet-20250219                        claude generic
        claude-35-sonnet                                  claude generic
        anthropic.claude-v2:1                             claude generic
        claude-newtier-10                                 claude next-gen
        eu.anthropic.claude-haiku-4-5-20251001-v1:0       claude next-gen
        arn:aws:bedrock:us-east-1:123456789012:inference-profile/us.anthropic.claude-opus-4-1-20250805-v1:0 claude next-gen
        anthropic--claude-4.5-opus                        claude next-gen
        claude-opus-4@20250514                            claude next-gen
        sonnet[1m]                                        claude next-gen
        ft:gpt-4o-2024-08-06:acme::claude-5               openai generic
        gpt-35-turbo                                      openai generic
        gpt-4-1106-preview                                openai generic
        chatgpt-4o-latest                                 openai generic
        o4-mini                                           openai generic
        marco-o1                                          other  generic
        GPT-5-2025-08-07                                  openai gpt-5
        gpt-7                                             openai gpt-5
        gpt-5.3-chat-latest                               openai next-gen
        gpt-oss:120b                                      openai next-gen
        grok-3-mini                                       openai generic
        grok-4-0709                                       openai next-gen
        gemini-2.0-flash-lite-preview-02-05               google generic
        gemini-exp-1206                                   google generic
        projects/p/locations/us/publishers/google/models/gemini-2.5-pro google next-gen
        deepseek-v3-250324                                other  generic
        deepseek.v3.2                                     other  next-gen
        deepseek-v3p2                                     other  next-gen
        DeepSeek-V3.2-Speciale                            other  generic
        deepseek-reasoner                                 other  next-gen
        deepseek-llm-67b-chat                             other  generic
        kimi-k2-0905                                      other  next-gen
        kimi-dev-72b                                      other  generic
        glm-4-32b                                         other  generic
        coding-glm-4-6                                    other  glm
        glm-5v                                            other  glm
        hermes-3-llama-3.1-405b                           other  generic
        Hermes-4.3-36B                                    other  hermes
        labs-devstral-small-2512                          other  devstral
        arcee-ai/trinity-large                            other  trinity
        anthropic/secret                                  claude generic
        openrouter/x-ai/secret                            openai generic
        google/secret                                     google generic
    ");
}

#[test]
fn native_calls_require_the_input_and_the_provider() {
    assert_routes(
        "--native-tools",
        &[3, 5],
        "
        gpt-5-mini                 native-gpt-5    native
        gpt-5.10                   native-gpt-5-1  native
        gpt-5.1-chat               next-gen        native
        groq/openai/gpt-oss-20b    native-gpt-5    native
        gemini-3-flash             gemini-3        native
        gemini-2.5-pro             native-next-gen native
        vscode-lm/gemini-3-flash   next-gen        xml
        vscode-lm/gpt-4.1          generic         xml
        gpt-4.1                    generic         native
        o1-mini                    generic         xml
        ollama/qwen3-coder:30b     generic         native
        lmstudio/devstral-small    devstral        native
        ollama/gpt-oss:20b         native-gpt-5    native
        o3                         generic         native
        qwen3-coder-plus           generic         native
        glm-5                      glm             native
        devstral-medium-2507       devstral        native
        openrouter/hermes-4-70b    hermes          native
        openrouter/trinity-mini    trinity         native
    ",
    );
    assert_routes("--set compact", &[3], "ollama/gpt-oss:20b xs \n gpt-oss-20b next-gen");
}

#[test]
fn the_provider_is_the_first_segment_or_the_vendor() {
    assert_routes(
        "",
        &[1, 4],
        "
        openrouter/anthropic/claude-sonnet-4  openrouter         openai-chat
        vercel_gateway/gpt-5.2                vercel-ai-gateway  openai-chat
        vertex/claude-sonnet-4                vertex             anthropic-chat
        vertex/gemini-3-pro                   vertex             gemini-chat
        claude-sonnet-4                       anthropic          anthropic-chat
        gpt-5                                 openai             openai-chat
        gpt-5-codex                           openai             openai-responses
        gpt-5.1                               openai             openai-responses
        deepseek-chat                         deepseek           r1-chat
        acme/model                            unknown            openai-chat
    ",
    );
    assert_routes("--provider openrouter", &[1], "anthropic/claude-sonnet-4 openrouter");
}

#[test]
fn an_alias_routes_as_another_model() {
    let routes = Project::new(&[]).run("resolve --model azure/prod-east --as gpt-5 --format json").expect_json();
    assert_contains(
        &routes[0].to_string(),
        &["\"model\":\"azure/prod-east\"", "\"provider\":\"azure\"", "\"variant\":\"gpt-5\""],
    );
}

#[test]
fn a_pack_adds_a_provider_a_line_and_a_family() {
    let project = Project::new(&[
        ("promptc.toml", "extends = 'builtin'"),
        ("models.toml", "providers.acme = {native_tools = true}\n[lines.rocket]\nfamily = 'acme'\nprovider = 'acme'"),
    ]);
    assert_eq!(project.run("resolve rocket-2").expect_success(), "rocket-2\tacme\tacme\tgeneric\topenai-chat\txml\n");
    assert_eq!(
        project.run("build --model rocket-2").expect_success(),
        project.run("build --model unknown-model").expect_success()
    );
    project.write_file("components/families/acme.md", "Speak like a rocket.");
    assert_contains(&project.run("build --model rocket-2").expect_success(), &["Speak like a rocket."]);
}

#[test]
fn a_copy_of_the_model_table_has_the_effect_of_the_builtin_one() {
    let table = include_str!("../../../models.toml");
    let build_requests = |table: Option<String>| {
        let project = Project::with_body("", "Hello");
        table.inspect(|table| project.write_file("models.toml", table));
        ["claude-sonnet-4", "claude-2", "gpt-5", "o1-mini", "gemini-3-pro", "ollama/gemma3"].map(|model| {
            let flags = format!("--model {model} --native-tools --format request --message Hi --max-tokens 99");
            project.run(&format!("build {flags}")).expect_success()
        })
    };
    // Only the last one is parsed as TOML.
    let expected = build_requests(None);
    assert_eq!(build_requests(Some(format!("#:schema models.schema.json\n{table}"))), expected);
    assert_eq!(build_requests(Some(format!("{table}\n# A comment.\n"))), expected);
}

#[test]
fn a_key_before_a_copy_of_the_model_table_is_read() {
    let project = Project::with_body("", "Hello");
    project.write_file("models.toml", format!("# A comment.\nvendor = 1\n{}", include_str!("../../../models.toml")));
    project.run("build --model m").expect_error(&["models.toml:2:1", "unknown key `vendor`"]);
}
