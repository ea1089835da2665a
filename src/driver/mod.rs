//! [`Compiler`] and its requests: input precedence and output formats, shared by every front end.

mod batch;
pub mod binding;
mod build;
mod bundle;
mod files;
mod keys;
mod parse;
mod request;
mod review;
mod selection;
#[cfg(feature = "fs")]
mod workspace;

pub use batch::{Batch, BatchResponse};
pub use build::{BuildOutput, BuildRequest, OutputFormat};
pub use files::{open_named_file, read_named_bytes};
pub use parse::ParseRequest;
pub use request::{BodyOptions, ConversationSource};
pub use selection::{InputOptions, Selection, TargetOptions};
#[cfg(feature = "fs")]
pub use workspace::{ScanOptions, WorkspaceOptions};

use crate::diagnostic::Caller;
use crate::explain::{self, BlamedLine, Explanation};
use crate::{Inputs, Pack, Prompt, Result, Route};

/// Runs promptc's commands on one pack. It is cheap to clone, and threads can share it.
///
/// ```
/// use promptc::{BuildRequest, Compiler, Pack};
///
/// let compiler = Compiler::new(Pack::from_files([("prompts/main.md", "Work in {{ cwd }}.")])?);
/// let request = BuildRequest::from_json(serde_json::json!({"model": "gpt-5", "inputs": {"cwd": "/srv"}}))?;
/// assert_eq!(compiler.build(request)?.value.to_string(), "Work in /srv.\n");
/// # Ok::<(), promptc::Error>(())
/// ```
#[derive(Debug, Clone)]
pub struct Compiler {
    /// The inputs that each request starts from. They also hold the pack.
    base_inputs: Inputs,
}

/// A result with its notes, which the command line prints to standard error.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Noted<T> {
    /// The result.
    pub value: T,
    /// Where the result differs from what the request specified, and why.
    pub notes: Vec<String>,
}

impl Compiler {
    /// Creates a compiler whose requests start from the default inputs of `pack`.
    pub fn new(pack: Pack) -> Self {
        Self { base_inputs: pack.inputs() }
    }

    /// Like [`Self::new`], but errors and notes name options as the command's flags.
    #[doc(hidden)]
    pub fn for_command(pack: Pack) -> Self {
        Self { base_inputs: Inputs { caller: Caller::Command, ..pack.inputs() } }
    }

    fn get_caller(&self) -> Caller {
        self.base_inputs.caller
    }

    /// Returns the pack.
    pub fn get_pack(&self) -> &Pack {
        &self.base_inputs.pack
    }

    /// Returns a compiler whose requests start from the inputs that `options` sets.
    pub fn with_inputs(&self, options: InputOptions) -> Result<Noted<Self>> {
        let Noted { value: base_inputs, notes } = self.resolve_inputs(options)?;
        Ok(Noted { value: Self { base_inputs }, notes })
    }

    /// Applies `options` over this compiler's inputs, in order of precedence.
    pub fn resolve_inputs(&self, options: InputOptions) -> Result<Noted<Inputs>> {
        let mut inputs = self.base_inputs.clone();
        let mut notes = Vec::new();
        options.apply_to(&mut inputs, &mut notes)?;
        Ok(Noted { value: inputs, notes })
    }

    /// Builds the prompt that `selection` identifies.
    pub fn build_prompt(&self, selection: Selection) -> Result<Noted<Prompt>> {
        self.run_selection(selection, Pack::build_prompt)
    }

    /// Routes the model of `selection`, without rendering.
    pub fn resolve_route(&self, selection: Selection) -> Result<Noted<Route>> {
        self.run_selection(selection, |pack, _, target, inputs| pack.resolve(target, inputs))
    }

    /// Reports how the prompt of `selection` is routed and assembled, with token counts.
    pub fn explain_prompt(&self, selection: Selection) -> Result<Noted<Explanation>> {
        self.run_selection(selection, explain::explain_prompt)
    }

    /// Returns each line of the prompt of `selection` with its source location.
    pub fn blame_prompt(&self, selection: Selection) -> Result<Noted<Vec<BlamedLine>>> {
        self.run_selection(selection, explain::blame_prompt)
    }

    fn run_selection<T>(
        &self,
        Selection { target: options, inputs }: Selection,
        operation: impl FnOnce(&Pack, &str, &crate::Target, &Inputs) -> Result<T>,
    ) -> Result<Noted<T>> {
        let target = options.resolve_target_for(self.get_caller(), self.get_pack())?;
        let Noted { value: inputs, notes } = self.resolve_inputs(inputs)?;
        Ok(Noted { value: operation(self.get_pack(), options.get_prompt_name(), &target, &inputs)?, notes })
    }
}
