//! Real builds of a witness with two packs.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use foldhash::HashMap;

use super::budget::SearchBudget;
use super::routing::list_example_targets;
use super::sides::Sides;
use super::views::{Difference, View, find_difference};
use crate::analysis::{Subject, Witness};
use crate::{Pack, Prompt, Result, Target};

/// Bounds the memory of the cache, in sections and tools. Each witness counts as at least `MIN_ENTRY_SIZE`.
const MAX_CACHE_SIZE: usize = 40_000;
const MIN_ENTRY_SIZE: usize = 150;
/// How many models that accept cache breakpoints are tried when only the cached prefix differs.
const MAX_CACHING_MODELS: usize = 3;

/// A built prompt or its error; `None` where there is no pack.
pub(super) type Outcome = Option<Result<Prompt>>;

pub(super) struct Builds<'a> {
    pub packs: Sides<Option<&'a Pack>>,
    /// Whether a pack has only some of the edits.
    pub is_partial: bool,
    pub budget: &'a SearchBudget,
    /// By the flags of the witness. Many edits have the same one.
    outcomes: RefCell<HashMap<Vec<String>, Rc<Sides<Outcome>>>>,
    cache_size: Cell<usize>,
}

/// A witness, and how its two builds differ.
pub(super) struct Evidence<'s> {
    pub witness: Witness,
    pub difference: Difference<'s>,
}

impl<'a> Builds<'a> {
    pub fn new(packs: Sides<Option<&'a Pack>>, budget: &'a SearchBudget) -> Self {
        Self { packs, is_partial: false, budget, outcomes: RefCell::default(), cache_size: Cell::new(0) }
    }

    pub fn build_both(&self, witness: &Witness) -> Rc<Sides<Outcome>> {
        let mut cache = self.outcomes.borrow_mut();
        let flags = witness.list_flags();
        if let Some(outcomes) = cache.get(&flags) {
            return outcomes.clone();
        }
        if self.cache_size.get() > MAX_CACHE_SIZE {
            cache.clear();
            self.cache_size.set(0);
        }
        let outcomes = Rc::new(self.packs.map(|pack| {
            let result = witness.build_prompt(pack?);
            self.budget.charge_build(result.as_ref().ok());
            Some(result)
        }));
        let size: usize =
            get_prompts(&outcomes).iter().flatten().map(|prompt| prompt.sections.len() + prompt.tools.len()).sum();
        self.cache_size.set(self.cache_size.get() + size.max(MIN_ENTRY_SIZE));
        cache.insert(flags, outcomes.clone());
        outcomes
    }

    /// Returns how the builds of `witness` differ, preferably in `subject`.
    pub fn find_evidence<'s>(&self, witness: &Witness, subject: Option<&'s Subject>) -> Option<Evidence<'s>> {
        match find_difference(&self.build_both(witness), subject) {
            Some(difference) => Some(Evidence { witness: witness.clone(), difference }),
            None => self.find_cache_evidence(witness),
        }
    }

    /// If the builds of `witness` have different cached prefixes, looks for a model whose request shows that.
    pub fn find_cache_evidence<'s>(&self, witness: &Witness) -> Option<Evidence<'s>> {
        let outcomes = self.build_both(witness);
        let prompts = get_prompts(&outcomes).transpose()?;
        let count_stable_messages =
            |prompt: &Prompt| prompt.messages.iter().take_while(|message| !message.volatile).count();
        if prompts.old.stable_len == prompts.new.stable_len && prompts.map(count_stable_messages).is_equal() {
            return None;
        }
        let pack = self.packs.new?;
        let models = &pack.0.models;
        let accepts_breakpoints = |target: &Target| {
            models.resolve(target).is_ok_and(|model| models.get_settings(&model, model.api).cache == Some(true))
        };
        for target in list_example_targets(pack).filter(accepts_breakpoints).take(MAX_CACHING_MODELS) {
            let mut witness = Witness { target, ..witness.clone() };
            if !witness.resolve_route(pack).is_ok_and(|route| route.variant == prompts.new.variant) {
                witness.target.variant = Some(prompts.new.variant.to_string());
            }
            if let Some(difference) = View::REQUEST.compare_outcomes(&self.build_both(&witness)) {
                return Some(Evidence { witness, difference });
            }
        }
        None
    }
}

/// Returns the prompt of each side that builds.
pub(super) fn get_prompts(outcomes: &Sides<Outcome>) -> Sides<Option<&Prompt>> {
    outcomes.as_ref().map(|outcome| outcome.as_ref()?.as_ref().ok())
}
