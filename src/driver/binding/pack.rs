//! Loads packs and builds prompts.

use std::collections::BTreeMap;

use super::options::parse_selection;
use super::{HostPrompt, KeyStyle, decode_json};
use crate::{Compiler, InputOptions, Noted, Pack, PackSource, Result, Selection};

/// A pack whose caller spells options in `key_style`.
pub struct HostPack {
    pub(super) compiler: Compiler,
    pub(super) key_style: KeyStyle,
}

impl HostPack {
    fn new(pack: Pack, key_style: KeyStyle) -> Self {
        Self { compiler: Compiler::new(pack), key_style }
    }

    /// Loads the built-in pack.
    pub fn load_builtin(key_style: KeyStyle) -> Result<Self> {
        Ok(Self::new(Pack::builtin()?, key_style))
    }

    /// Loads a pack from `files`, which maps each relative path to its text.
    pub fn load_files(files: BTreeMap<String, String>, key_style: KeyStyle) -> Result<Self> {
        Ok(Self::new(Pack::from_files(files)?, key_style))
    }

    /// Loads the pack in `source`.
    pub fn load_source(source: impl PackSource + 'static, key_style: KeyStyle) -> Result<Self> {
        Ok(Self::new(Pack::from_source(source)?, key_style))
    }

    /// Loads the pack in `directory`, from the disk or from the git commit `revision`.
    #[cfg(feature = "fs")]
    pub fn load_directory(directory: &std::path::Path, revision: Option<&str>, key_style: KeyStyle) -> Result<Self> {
        use crate::{Code, Error, Revision, StoredPack};

        let Some(name) = revision else {
            return Ok(Self::new(Pack::open(directory)?, key_style));
        };
        let (revision, None) = Revision::parse_range(directory, name)? else {
            return Err(Error::new(Code::Usage, format!("`revision` must be one commit, not the range `{name}`")));
        };
        match StoredPack::read(directory, &revision)?.load()? {
            Some(pack) => Ok(Self::new(pack, key_style)),
            None => Err(Error::new(Code::Git, format!("`{name}` has no pack in `{}`", directory.display()))),
        }
    }

    /// Returns a pack whose builds start from `inputs`, a JSON object of values by input name.
    pub fn with_inputs(&self, inputs: &str) -> Result<Self> {
        let options = InputOptions { values: decode_json(inputs)?, ..InputOptions::default() };
        Ok(Self { compiler: self.compiler.with_inputs(options)?.value, key_style: self.key_style })
    }

    /// Builds the prompt that `options` selects.
    pub fn build_prompt(&self, options: &str) -> Result<Noted<HostPrompt>> {
        let selection = parse_selection(options, self.key_style)?;
        let is_reproducible = !has_file_options(&selection.inputs);
        let Noted { value: prompt, notes } =
            run_selection(selection, |selection| self.compiler.build_with_notes(selection))?;
        Ok(Noted { value: HostPrompt { prompt, key_style: self.key_style, is_reproducible }, notes })
    }
}

fn has_file_options(options: &InputOptions) -> bool {
    #[cfg(feature = "fs")]
    if options.workspace != crate::WorkspaceOptions::default() {
        return true;
    }
    !options.context.is_empty() || !options.set_file.is_empty() || !options.mcp.is_empty()
}

/// Passes `selection` to `operation`, in a thread pool if it requests a workspace scan.
pub(super) fn run_selection<T: Send>(
    selection: Selection,
    operation: impl FnOnce(Selection) -> Result<T> + Send,
) -> Result<T> {
    #[cfg(feature = "soul-map")]
    if selection.inputs.workspace != crate::WorkspaceOptions::default() {
        return super::scan::run_in_thread_pool(|| operation(selection));
    }
    operation(selection)
}
