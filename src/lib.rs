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

/// Names an option in a message: as a flag with the command, and otherwise as the key that a library caller passes.
macro_rules! format_option {
    ($name:literal) => {
        if cfg!(feature = "cli") { concat!("`--", $name, "`") } else { concat!("`", $name, "`") }
    };
}

mod analysis;
pub mod check;
mod cleanup;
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

pub use cleanup::skip_cleanup;
pub use concurrency::create_thread_builder;
pub use conversation::*;
pub use diagnostic::{Code, Diagnostic, Error, Fix, Label, Result, Severity, Span};
pub use driver::*;
pub use model::*;
#[cfg(feature = "fs")]
pub use pack::StoredPack;
pub use pack::{
    Catalog, ComponentInfo, FileKind, InputInfo, Kind as InputKind, Pack, PresetInfo, PromptInfo, ToolInfo,
    VariantInfo, list_builtin_files, list_starter_files,
};
pub use providers::*;
pub use render::{Example, Inputs, Message, NativeChoice, Prompt, Role, Route, Section, Tool};
pub use source::*;
pub use syntax::read_json;
pub use tokenizer::count_tokens;
pub use tool_calls::*;

/// Runs the Rust code blocks of the manual as doc tests.
#[cfg(all(doctest, feature = "fs"))]
#[doc = include_str!("../docs/library.md")]
struct LibraryManual;
