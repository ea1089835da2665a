//! Tracks what a render reads: volatile inputs for the cached prefix, and every value for `explain`.

use std::sync::{Mutex, MutexGuard, PoisonError};

use super::{ModelFact, RenderQuery};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Dependency {
    Input(usize),
    Model(ModelFact),
    Query(RenderQuery),
}

#[derive(Default)]
pub(crate) struct DependencyTracker {
    /// The first volatile input that the current computation has read.
    volatile_input: Mutex<Option<usize>>,
    /// `None` unless tracing is enabled.
    trace: Option<Mutex<Vec<Dependency>>>,
}

impl DependencyTracker {
    pub(super) fn with_trace() -> Self {
        Self { trace: Some(Mutex::default()), ..Self::default() }
    }

    /// Calls `compute`, and also returns the first volatile input that it read.
    pub fn track_volatile<T>(&self, compute: impl FnOnce() -> T) -> (T, Option<usize>) {
        let outer = lock_mutex(&self.volatile_input).take();
        let result = compute();
        let mut current = lock_mutex(&self.volatile_input);
        let inner = *current;
        *current = outer.or(inner);
        (result, inner)
    }

    /// Calls `look_up`, and forgets its volatile reads if it fails. A macro's declaration looks up names that may never
    /// be used, and what such a lookup read before it failed would depend on the order of evaluation.
    pub(super) fn discard_reads_on_error<T, E>(&self, look_up: impl FnOnce() -> Result<T, E>) -> Result<T, E> {
        let outer = *lock_mutex(&self.volatile_input);
        look_up().inspect_err(|_| *lock_mutex(&self.volatile_input) = outer)
    }

    /// Returns and clears the trace.
    pub fn take_trace(&self) -> Vec<Dependency> {
        self.trace.as_ref().map(|trace| std::mem::take(&mut *lock_mutex(trace))).unwrap_or_default()
    }

    pub(super) fn record_volatile_input(&self, index: usize) {
        lock_mutex(&self.volatile_input).get_or_insert(index);
    }

    pub(super) fn record_dependency(&self, dependency: Dependency) {
        if let Some(trace) = &self.trace {
            lock_mutex(trace).push(dependency);
        }
    }

    /// Calls `compute`, and records `query` instead of what `compute` read.
    pub(super) fn record_query<T>(&self, query: RenderQuery, compute: impl FnOnce() -> T) -> T {
        let Some(trace) = &self.trace else { return compute() };
        let length = lock_mutex(trace).len();
        let result = compute();
        lock_mutex(trace).splice(length.., [Dependency::Query(query)]);
        result
    }
}

pub(super) fn lock_mutex<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
