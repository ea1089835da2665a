//! Threads with a large stack.

use std::thread::Builder;

/// The stack size that the limits on nesting assume. A host's thread can have much less.
pub const STACK_BYTES: usize = 16 << 20;

/// Returns a builder of threads with a stack of [`STACK_BYTES`].
pub fn create_thread_builder() -> Builder {
    Builder::new().stack_size(STACK_BYTES)
}
