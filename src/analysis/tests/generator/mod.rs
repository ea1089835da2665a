//! A seeded generator of small packs, and of the arguments of their builds.

mod arguments;
mod bindings;
mod expressions;
mod formats;
mod grammar;
mod inputs;
mod manifest;
mod models;
mod pack;
mod prompts;
mod statements;
mod tools;
mod variants;

pub use arguments::generate_arguments;
pub use pack::generate_pack;

#[derive(Debug, Clone)]
pub struct GeneratedPack {
    /// The path and text of each file. An overlay has its base pack under `base/`.
    pub files: Vec<(String, String)>,
    inputs: Vec<inputs::InputName>,
    prompts: Vec<&'static str>,
    variants: Vec<&'static str>,
}

#[derive(Debug, Clone)]
pub struct BuildArguments {
    pub prompt: String,
    pub model: String,
    pub provider: Option<String>,
    pub variant: Option<String>,
    pub inputs: Vec<(String, serde_json::Value)>,
}

/// Shorthands for random draws.
trait Draw {
    fn draw_percent(&mut self, percentage: u8) -> bool;
    fn draw_item<T: Clone>(&mut self, items: &[T]) -> T;
    /// Keeps each of `items` with a probability of `percentage`.
    fn draw_subset<T: Clone>(&mut self, items: &[T], percentage: u8) -> Vec<T>;
}

impl Draw for fastrand::Rng {
    fn draw_percent(&mut self, percentage: u8) -> bool {
        self.u8(..100) < percentage
    }

    fn draw_item<T: Clone>(&mut self, items: &[T]) -> T {
        // The sequence of `usize` draws depends on the pointer width.
        items[self.u32(..items.len() as u32) as usize].clone()
    }

    fn draw_subset<T: Clone>(&mut self, items: &[T], percentage: u8) -> Vec<T> {
        items.iter().filter(|_| self.draw_percent(percentage)).cloned().collect()
    }
}
