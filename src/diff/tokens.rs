//! The token summary: the counts of one witness for each prompt and variant.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::TokenChange;
use super::builds::{Builds, get_prompts};
use super::sides::Sides;
use crate::Prompt;
use crate::analysis::{Program, Witness};
use crate::tokenizer::TokenCounter;

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct RowKey {
    prompt: Arc<str>,
    variant: Arc<str>,
    /// `None` unless the model is rerouted.
    old_variant: Option<Arc<str>>,
}

#[derive(Default)]
pub(super) struct TokenSummary {
    rows: BTreeMap<RowKey, TokenChange>,
    counter: TokenCounter,
}

impl TokenSummary {
    pub fn has_row(&self, program: &Program) -> bool {
        let key = RowKey { prompt: program.prompt.clone(), variant: program.variant_id.clone(), old_variant: None };
        self.rows.contains_key(&key)
    }

    /// Adds the builds of `witness`, unless its prompt and variant have a row.
    pub fn add_row(&mut self, builds: &Builds, witness: &Witness) {
        let outcomes = builds.build_both(witness);
        let Sides { old, new: Some(new) } = get_prompts(&outcomes) else { return };
        let old_variant = old.map(|old| old.variant.clone()).filter(|variant| *variant != new.variant);
        let key = RowKey { prompt: witness.prompt.clone(), variant: new.variant.clone(), old_variant };
        self.rows.entry(key).or_insert_with_key(|key| TokenChange {
            prompt: key.prompt.clone(),
            variant: key.variant.clone(),
            old_variant: key.old_variant.clone(),
            before: old.map(|old| count_prompt_tokens(&mut self.counter, old)),
            after: count_prompt_tokens(&mut self.counter, new),
            example: witness.list_flags(),
        });
    }

    pub fn into_rows(self) -> Vec<TokenChange> {
        self.rows.into_values().collect()
    }
}

fn count_prompt_tokens(counter: &mut TokenCounter, prompt: &Prompt) -> usize {
    let message_tokens: usize = prompt.messages.iter().map(|message| counter.count_text(&message.content)).sum();
    prompt.count_tokens(counter) + message_tokens
}
