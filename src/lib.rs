//! A compiler for agent prompts: a pack of plain files, a model id and some inputs go in, and the exact prompt or
//! request body comes out.
//!
//! ```
//! use promptc::{Pack, Target};
//!
//! let pack = Pack::builtin()?;
//! let mut inputs = pack.inputs();
//! inputs.set("mode", "plan")?;
//! let prompt = pack.build(&Target::new("claude-sonnet-4"), &inputs)?;
//! assert_eq!(&*prompt.variant, "next-gen");
//! assert!(prompt.tools.iter().all(|tool| tool.name() != "write_to_file"));
//! # Ok::<(), promptc::Error>(())
//! ```

#![forbid(unsafe_code)]
#![warn(missing_docs)]

/// Copies from `$other` each listed optional field that is `None` in `$this`.
macro_rules! fill {
    ($this:expr, $other:ident: $($key:ident),+) => {
        $($this.$key = $this.$key.take().or($other.$key);)+
    };
}

mod analysis;
pub mod check;
pub mod codegen;
mod concurrency;
mod conversation;
mod diagnostic;
pub mod diff;
mod driver;
pub mod explain;
mod forbidden;
#[cfg(feature = "cli")]
mod ide;
#[cfg(feature = "cli")]
#[doc(hidden)]
pub mod lsp;
mod model;
mod pack;
#[cfg(feature = "cli")]
#[doc(hidden)]
pub mod preview;
mod providers;
mod render;
#[cfg(feature = "fs")]
pub mod snapshot;
#[cfg(feature = "soul-map")]
mod soul_map;
mod source;
mod syntax;
mod template;
mod tokenizer;
mod tool_calls;
#[cfg(feature = "cli")]
#[doc(hidden)]
pub mod watch;
#[cfg(feature = "fs")]
pub mod workspace;

pub use conversation::{Conversation, ConversationMessage, Media, MessageRole, Part, PartContent};
pub use diagnostic::{Code, Diagnostic, Error, Fix, Result, Severity, Span};
#[doc(hidden)]
pub use driver::binding;
pub use driver::{
    BodyOptions, BuildOutput, BuildRequest, Compiler, ConversationSource, InputOptions, Noted, OutputFormat,
    ParseRequest, Selection, TargetOptions,
};
#[cfg(feature = "fs")]
pub use driver::{ScanOptions, WorkspaceOptions};
pub use model::{Api, ExtraFields, GenerationOptions, Model, Provider, Reasoning, Target, ToolChoice, Version};
#[cfg(feature = "fs")]
pub use pack::StoredPack;
pub use pack::{
    Catalog, ComponentInfo, FileKind, InputInfo, Kind as InputKind, Pack, PresetInfo, PromptInfo, ToolInfo, VariantInfo,
};
pub use providers::{
    MAX_CONVERSATION_BYTES, Reply, Request, RequestOptions, RequestParts, StopReason, StreamDecoder, StreamEvent,
    TextBlock, ToolPart, Usage,
};
pub use render::{Example, Inputs, Message, NativeChoice, Prompt, Role, Route, Section, Tool};
#[cfg(feature = "fs")]
pub use source::Revision;
pub use source::{
    DirectorySource, EmbeddedSource, EntryKind, FileSystem, MAX_INPUT_BYTES, MemorySource, OverlaySource, PackSource,
};
pub use tokenizer::count_tokens;
pub use tool_calls::{Call, CallError, CallErrorKind};

/// What only the `promptc` binary needs. It can change in any release.
#[doc(hidden)]
pub mod internal {
    pub use crate::concurrency::create_thread_builder;
    pub use crate::diagnostic::Caller;
    pub use crate::driver::{Batch, BatchResponse, open_named_file, read_named_bytes};
    pub use crate::pack::{list_builtin_files, list_starter_files};
    #[cfg(feature = "fs")]
    pub use crate::source::{OutputDirectory, write_new_files};
}

/// Runs the Rust code blocks of the manual as doc tests.
#[cfg(all(doctest, feature = "fs"))]
#[doc = include_str!("../docs/library.md")]
struct LibraryManual;
