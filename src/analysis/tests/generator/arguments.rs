//! Generates the arguments of a build.

use fastrand::Rng;

use super::inputs::{REQUIRED_INPUT, generate_value};
use super::{BuildArguments, Draw, GeneratedPack};

const MODELS: &[&str] = &[
    "gpt-5",
    "gpt-5.1-codex",
    "gpt-4o",
    "gpt-oss:120b",
    "o3",
    "claude-sonnet-4",
    "claude-opus-4-5",
    "us.anthropic.claude-sonnet-4-5-20250929-v1:0",
    "openrouter/anthropic/claude-sonnet-4",
    "openrouter/openai/gpt-5",
    "gemini-2.5-pro",
    "deepseek-reasoner",
    "glm-4.6",
    "ollama/qwen3",
    "acme-3-large",
    "acme-5",
    "acme-latest",
    "acme-corp/widget",
    "unlisted-model",
];
const PROVIDERS: &[&str] = &["openai", "anthropic", "openrouter", "ollama", "bedrock", "groq"];

pub fn generate_arguments(random: &mut Rng, pack: &GeneratedPack) -> BuildArguments {
    let mut inputs = Vec::new();
    for &name in &pack.inputs {
        if random.draw_percent(if name == REQUIRED_INPUT { 85 } else { 70 }) {
            inputs.push((name.to_owned(), generate_value(random, name)));
        }
    }
    let has_variant = !pack.variants.is_empty() && random.draw_percent(20);
    BuildArguments {
        prompt: random.draw_item(&pack.prompts).to_owned(),
        model: random.draw_item(MODELS).to_owned(),
        provider: random.draw_percent(20).then(|| random.draw_item(PROVIDERS).to_owned()),
        variant: has_variant.then(|| random.draw_item(&pack.variants).to_owned()),
        inputs,
    }
}
