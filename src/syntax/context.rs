//! The document that this thread is deserializing. Serde has no other way to give a value its source position.

use std::cell::RefCell;
use std::sync::Arc;

use serde::de;

use crate::diagnostic::SourceFile;

pub(super) struct DocumentContext {
    pub file: Arc<SourceFile>,
    /// The offset of the document in `file`.
    pub start: usize,
    /// The offset in the document of the node that was visited last.
    pub node_offset: usize,
    /// The bytes that may still be visited. It bounds the expansion of YAML aliases.
    pub remaining_bytes: usize,
}

thread_local! {
    static CONTEXT: RefCell<Option<DocumentContext>> = const { RefCell::new(None) };
}

impl DocumentContext {
    /// Calls `deserialize` with this as the current context.
    pub fn run<T>(self, deserialize: impl FnOnce() -> T) -> T {
        let outer = CONTEXT.replace(Some(self));
        let result = deserialize();
        CONTEXT.set(outer);
        result
    }
}

/// Records a visit of the node at `offset`, whose text has `byte_count` bytes.
pub(super) fn enter_node<E: de::Error>(offset: usize, byte_count: usize) -> Result<(), E> {
    const BYTES_PER_NODE: usize = 24;
    with_context(|context| {
        context.node_offset = offset;
        let remaining = context.remaining_bytes.checked_sub(byte_count + BYTES_PER_NODE);
        context.remaining_bytes =
            remaining.ok_or_else(|| E::custom("aliases expand this file past the limit of 20 times its size"))?;
        Ok(())
    })
}

/// Returns the file and the file offset of the node that was visited last.
pub(super) fn get_node_position<E: de::Error>() -> Result<(Arc<SourceFile>, usize), E> {
    with_context(|context| Ok((context.file.clone(), context.start + context.node_offset)))
}

fn with_context<T, E: de::Error>(update: impl FnOnce(&mut DocumentContext) -> Result<T, E>) -> Result<T, E> {
    CONTEXT.with_borrow_mut(|context| update(context.as_mut().ok_or_else(|| E::custom("no document is being parsed"))?))
}
