//! The token summary: the counts of one witness for each prompt and variant, computed on the worker.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, PoisonError};

use super::TokenChange;
use super::views::Outcome;
use crate::Prompt;
use crate::analysis::{Program, Witness};
use crate::concurrency::{Job, Worker};
use crate::tokenizer::TokenCounter;

/// The prompt, the new variant, and the old variant if it is another.
type RowKey = (Arc<str>, Arc<str>, Option<Arc<str>>);

pub(super) struct TokenSummary<'a> {
    rows: BTreeMap<RowKey, Job<TokenChange>>,
    counter: Arc<Mutex<TokenCounter>>,
    worker: &'a Worker,
}

impl<'a> TokenSummary<'a> {
    pub fn new(worker: &'a Worker) -> Self {
        Self { rows: BTreeMap::new(), counter: Arc::default(), worker }
    }

    pub fn has_row(&self, program: &Program) -> bool {
        self.rows.contains_key(&(program.prompt.clone(), program.variant_id.clone(), None))
    }

    /// Adds the `outcomes` of `witness`, unless its prompt and variant have a row.
    pub fn add_row(&mut self, witness: &Witness, outcomes: Arc<[Outcome; 2]>) {
        let [old, Some(new)] = get_prompts(&outcomes) else { return };
        let (prompt, variant) = (witness.prompt.clone(), new.variant.clone());
        let old_variant = old.map(|old| old.variant.clone()).filter(|old| *old != variant);
        let key = (prompt.clone(), variant.clone(), old_variant.clone());
        let (example, counter) = (witness.list_flags(), self.counter.clone());
        let compute_row = move || {
            let counter = &mut *counter.lock().unwrap_or_else(PoisonError::into_inner);
            let mut count = |prompt: &Prompt| {
                prompt.count_tokens(counter)
                    + prompt.messages.iter().map(|it| counter.count_text(&it.content)).sum::<usize>()
            };
            let [before, after] = get_prompts(&outcomes).map(|prompt| prompt.map(&mut count));
            TokenChange { prompt, variant, old_variant, before, after: after.unwrap_or(0), example }
        };
        self.rows.entry(key).or_insert_with(|| self.worker.submit_job(compute_row));
    }

    pub fn list_rows(&self) -> Vec<TokenChange> {
        self.rows.values().map(|row| TokenChange::clone(row)).collect()
    }
}

fn get_prompts(outcomes: &[Outcome; 2]) -> [Option<&Prompt>; 2] {
    outcomes.each_ref().map(|outcome| outcome.as_ref()?.as_ref().ok())
}
