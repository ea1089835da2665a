//! Generates `models.toml`.

use fastrand::Rng;
use serde_json::{Value, json};

use super::Draw;
use super::formats::{Document, set_key};

const APIS: &[&str] =
    &["anthropic-chat", "openai-chat", "openai-responses", "gemini-chat", "r1-chat", "bedrock-converse"];
const BOOLEAN_SETTINGS: &[&str] = &[
    "function_calling",
    "reasoning_object",
    "tools_stop_reasoning",
    "bound_reasoning",
    "prefilled_reasoning",
    "signed_calls",
    "max_completion_tokens",
    "requires_max_tokens",
    "single_sampler",
    "forced_tool_choice",
    "parallel_tool_calls",
    "developer_role",
    "system_in_input",
    "prefill",
    "cache",
    "explicit_breakpoints",
    "output_with_tools",
    "plain_keys",
    "apply_patch_type",
    "images",
    "documents",
    "result_media",
    "isolated_results",
    "stream_only",
    "stream_field",
    "stream_options",
];
const DIALECTS: &[&str] = &["plain", "strict", "gemini", "flat", "closed"];

pub(super) fn generate_model_table(random: &mut Rng) -> Document {
    let mut table = Document::new();
    let provider = json!({
        "api": random.draw_item(APIS),
        "native_tools": random.bool(),
        "local": random.bool(),
        "gateway": random.bool(),
        "aliases": ["acme-cloud"],
        "id_prefixes": ["acme-corp/"],
        "except": [{"line": "acme", "since": "4", "name": "acme", "api": random.draw_item(APIS)}],
    });
    set_key(&mut table, "providers", json!({"acme": provider}));
    let line = json!({
        "pattern": ["acme"], "family": "acme", "provider": "acme", "assume": {"latest": "6"}, "examples": ["acme-3-large"],
    });
    set_key(&mut table, "lines", json!({"acme": line}));
    if random.bool() {
        set_key(&mut table, "vendors", json!({"acme-corp": "acme"}));
    }
    if random.bool() {
        set_key(&mut table, "fallback", json!({"family": "acme", "provider": "acme"}));
    }
    set_key(&mut table, "requests", Vec::from_iter((0..random.u8(..3)).map(|_| generate_request_rule(random))));
    table
}

fn generate_request_rule(random: &mut Rng) -> Document {
    let selectors = [
        ("line", json!(random.draw_item(&["acme", "gpt", "claude"]))),
        ("since", json!("5")),
        ("name", json!(["sonnet", "gpt"])),
        ("prefix", json!("gpt")),
        ("provider", json!(["acme", "openai"])),
        ("api", json!([random.draw_item(APIS)])),
    ];
    let settings = [
        ("levels", json!(["low", "high"])),
        ("reasoning", json!(random.draw_item(&["effort", "budget", "adaptive", "switch"]))),
        ("budgets", json!([1024, 2048, 4096, 8192])),
        ("max_output", json!(16384)),
        ("sampling", json!(random.draw_item(&["always", "unless_reasoning_set", "reasoning_off", "never"]))),
        ("max_temperature", json!(1.0)),
        ("max_stop_sequences", json!(1)),
        ("schemas", json!(random.draw_item(DIALECTS))),
        ("output_schemas", json!(random.draw_item(DIALECTS))),
        ("max_tools", json!(2)),
        ("max_description", json!(8)),
        ("call_id_length", json!(9)),
        ("anthropic_version", json!("2023-06-01")),
    ];
    let mut rule = Document::new();
    for (key, value) in [random.draw_subset(&selectors, 20), random.draw_subset(&settings, 15)].concat() {
        set_key(&mut rule, key, value);
    }
    for key in random.draw_subset(BOOLEAN_SETTINGS, 12) {
        set_key(&mut rule, key, random.bool());
    }
    // It is the only setting that templates can observe.
    if random.draw_percent(30) {
        set_key(&mut rule, "function_calling", Value::Bool(false));
    }
    rule
}
