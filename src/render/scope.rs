//! The state of one build: its model, inputs, prompt and variant.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, OnceLock};

use minijinja::Value;

use super::context::DeferredError;
use super::dependencies::DependencyTracker;
use super::memo::{MemoKey, MemoTable, MemoTables, Memos};
use super::{Dependency, Inputs, ModelFact};
use crate::pack::{PackContents, PromptId, ResolvedPrompt, VariantId};
use crate::template::{Rendered, Template};
use crate::{Code, Error, Model, Result};

const MAX_OUTPUT_BYTES: usize = 64 << 20;
/// Beyond this many spans in one build, the source map gets coarser.
const MAX_SPAN_COUNT: usize = 1_000_000;

/// What a render produces.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Detail {
    Text,
    /// The text and its source map.
    Spans,
}

pub(crate) struct BuildScope {
    pub model: Model,
    pub inputs: Inputs,
    pub tracker: DependencyTracker,
    pub(super) detail: Detail,
    /// The index of the prompt.
    pub(super) prompt: PromptId,
    /// The index of the variant; unset during routing.
    pub(super) variant: OnceLock<VariantId>,
    pub(super) deferred_error: Mutex<Option<DeferredError>>,
    memos: Memos,
    output_bytes: AtomicUsize,
    span_count: AtomicUsize,
}

impl std::fmt::Debug for BuildScope {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.model.id)
    }
}

impl BuildScope {
    /// `inputs` must have been passed through [`Inputs::redact_forbidden_paths`].
    pub(super) fn new(
        model: Model,
        inputs: Inputs,
        prompt: PromptId,
        variant: Option<VariantId>,
        detail: Detail,
    ) -> Self {
        Self {
            model,
            inputs,
            tracker: DependencyTracker::default(),
            detail,
            prompt,
            variant: variant.map_or_else(OnceLock::new, OnceLock::from),
            deferred_error: Mutex::default(),
            memos: Memos::default(),
            output_bytes: AtomicUsize::new(0),
            span_count: AtomicUsize::new(0),
        }
    }

    /// Returns a scope for the same build that has no memoized values and traces its dependencies.
    pub fn create_tracing_scope(&self) -> Arc<Self> {
        let scope =
            Self::new(self.model.clone(), self.inputs.clone(), self.prompt, self.variant.get().copied(), self.detail);
        Arc::new(Self { tracker: DependencyTracker::with_trace(), ..scope })
    }

    pub fn get_pack(&self) -> &PackContents {
        &self.inputs.pack.0
    }

    /// Returns the prompt as the selected variant resolves it.
    pub fn get_variant(&self) -> Result<&ResolvedPrompt> {
        let variant = self.variant.get().ok_or_else(make_variant_dependency_error)?;
        Ok(self.get_pack().resolve_prompt(self.prompt, *variant))
    }

    pub(super) fn read_input(&self, index: usize) -> Result<Value> {
        self.tracker.record_dependency(Dependency::Input(index));
        if self.get_pack().manifest.inputs[index].volatile {
            self.tracker.record_volatile_input(index);
        }
        self.inputs.get_value(index).cloned()
    }

    pub(super) fn read_model_fact(&self, fact: ModelFact) -> Value {
        self.tracker.record_dependency(Dependency::Model(fact));
        fact.get_value(&self.model)
    }

    pub(super) fn get_or_compute<T: Clone>(
        &self,
        key: MemoKey,
        select_table: fn(&mut MemoTables) -> &mut MemoTable<T>,
        compute: impl FnOnce() -> Result<T>,
    ) -> Result<T> {
        self.memos.get_or_compute(self.get_pack(), &self.tracker, key, select_table, compute)
    }

    /// Maps the parts of `rendered` that are one of `nested` to their own sources, within the span limit of a build.
    pub(super) fn resolve_spans(&self, rendered: &mut Rendered, template: &Template, nested: &[Arc<Rendered>]) {
        let available_count = MAX_SPAN_COUNT.saturating_sub(self.span_count.load(Ordering::Relaxed));
        if rendered.spans.len() > available_count {
            rendered.collapse_spans(template);
        } else if !nested.is_empty() {
            rendered.attribute_spans(nested, available_count);
        }
        self.span_count.fetch_add(rendered.spans.len(), Ordering::Relaxed);
    }

    /// Adds `byte_count` to the rendered output of this build, and fails above the limit.
    pub(super) fn count_output(&self, byte_count: usize) -> Result<()> {
        if self.output_bytes.fetch_add(byte_count, Ordering::Relaxed) + byte_count > MAX_OUTPUT_BYTES {
            return Err(Error::from_limit(format!(
                "the output is larger than the limit of {} MiB",
                MAX_OUTPUT_BYTES >> 20
            )));
        }
        Ok(())
    }
}

/// Creates the error for a `match` that reads a value which depends on the variant.
pub(crate) fn make_variant_dependency_error() -> Error {
    let message = "a `match` selects the variant, so it cannot read a value that depends on the variant";
    Error::new(Code::TemplateError, message)
        .with_help("it can read `model`, `provider` and the inputs, such as `native_tools`")
}
