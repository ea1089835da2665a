//! Overlaps jobs on a second thread. Without the feature `fs` there are no threads, and the caller runs every job.

use std::ops::Deref;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Sender};
use std::sync::{Arc, LazyLock, OnceLock};
use std::thread::{Builder, JoinHandle};

const HAS_THREADS: bool = cfg!(feature = "fs");

/// Returns a builder of threads with the stack that the limits on nesting assume.
#[doc(hidden)]
pub fn create_thread_builder() -> Builder {
    Builder::new().stack_size(16 << 20)
}

/// Runs `background` on a second thread during `foreground`, or before it if there are no threads.
pub(crate) fn run_concurrently<B: Send, F>(
    background: impl FnOnce() -> B + Send,
    foreground: impl FnOnce() -> F,
) -> (B, F) {
    if !HAS_THREADS {
        return (background(), foreground());
    }
    std::thread::scope(|scope| {
        let thread = create_thread_builder().spawn_scoped(scope, background);
        let result = foreground();
        let joined = thread.expect("the system starts a thread").join();
        (joined.unwrap_or_else(|panic| std::panic::resume_unwind(panic)), result)
    })
}

/// A thread that computes results before they are needed. It starts with its first job.
#[derive(Default)]
pub(crate) struct Worker(OnceLock<Option<(Sender<Task>, JoinHandle<()>)>>);

type Task = Box<dyn FnOnce() + Send>;

/// Dereferences to its result, which the caller computes unless the worker has started to. Dropping it cancels it.
pub(crate) struct Job<T>(Arc<JobState<T>>);

struct JobState<T> {
    is_started: AtomicBool,
    result: LazyLock<T, Box<dyn FnOnce() -> T + Send>>,
}

impl Worker {
    pub fn submit_job<T: Send + Sync + 'static>(&self, compute: impl FnOnce() -> T + Send + 'static) -> Job<T> {
        let job =
            Job(Arc::new(JobState { is_started: AtomicBool::new(false), result: LazyLock::new(Box::new(compute)) }));
        if HAS_THREADS && let Some((queue, _)) = self.0.get_or_init(Self::spawn_thread) {
            let state = Arc::downgrade(&job.0);
            let _ = queue.send(Box::new(move || {
                if let Some(state) = state.upgrade().filter(|state| !state.is_started.load(Ordering::Relaxed)) {
                    LazyLock::force(&state.result);
                }
            }));
        }
        job
    }

    fn spawn_thread() -> Option<(Sender<Task>, JoinHandle<()>)> {
        let (queue, tasks) = mpsc::channel::<Task>();
        Some((queue, create_thread_builder().spawn(|| tasks.into_iter().for_each(|task| task())).ok()?))
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        if let Some((queue, thread)) = self.0.take().flatten() {
            drop(queue);
            // A job that has panicked panics again for whoever reads its result.
            let _ = thread.join();
        }
    }
}

impl<T> Deref for Job<T> {
    type Target = T;

    fn deref(&self) -> &T {
        self.0.is_started.store(true, Ordering::Relaxed);
        &self.0.result
    }
}
