//! Reads a project on disk into the standard inputs.
//!
//! ```no_run
//! use promptc::workspace::{Scan, SoulMap};
//! use promptc::{Pack, Target};
//!
//! let pack = Pack::builtin()?;
//! let mut inputs = pack.inputs();
//! Scan { soul_map: Some(SoulMap::default()), ..Scan::new(".") }.run()?.fill(&mut inputs)?;
//! println!("{}", pack.build(&Target::new("claude-sonnet-4"), &inputs)?);
//! # Ok::<(), promptc::Error>(())
//! ```

mod conventions;
mod files;
mod front_matter;
mod git;
mod ignore_files;
mod imports;
mod map;
mod memory;
mod notes;
mod patterns;
mod root;
mod rules;
mod skills;
mod toolchain;
mod walk;

use std::env;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde_json::{Map, Value as Json, json};

pub use self::map::SoulMap;
use self::root::WorkspaceRoot;
use self::walk::Listing;
use crate::diagnostic::Caller;
use crate::render::Guard;
use crate::{Inputs, Result};

/// The options of a workspace scan.
#[derive(Clone)]
pub struct Scan<'a> {
    /// The project's directory.
    pub directory: PathBuf,
    /// The names of the skills to load. Other skills are only listed.
    pub skills: Vec<String>,
    /// The options of the Soul Map, or `None` to omit it.
    pub soul_map: Option<SoulMap>,
    /// Receives the number of completed source files and their total, on any thread.
    pub progress: &'a (dyn Fn(usize, usize) + Sync),
}

/// The result of a [`Scan`].
#[derive(Clone)]
pub struct ScanResult {
    /// The value of each input, by name.
    pub inputs: Map<String, Json>,
    /// What was skipped and why, one line each.
    pub notes: Vec<String>,
    guard: Guard,
}

impl Scan<'_> {
    /// Creates a scan of `directory` that loads no skill and has no Soul Map.
    pub fn new(directory: impl Into<PathBuf>) -> Self {
        Self { directory: directory.into(), skills: Vec::new(), soul_map: None, progress: &|_, _| {} }
    }

    /// Computes every input that comes from a project.
    pub fn run(&self) -> Result<ScanResult> {
        self.run_for(Caller::Library)
    }

    /// Like [`Self::run`], with notes that name options as `caller` does.
    pub(crate) fn run_for(&self, caller: Caller) -> Result<ScanResult> {
        self.run_with(self.soul_map.as_ref(), |root, listing, focus_paths| {
            let shell = ["SHELL", "COMSPEC"].into_iter().find_map(|name| env::var(name).ok());
            let (instructions, conditional_instructions) = rules::scan_rules(root, listing, focus_paths, caller)?;
            Ok(vec![
                ("cwd", json!(root.path.to_string_lossy())),
                ("os", json!(env::consts::OS)),
                ("shell", json!(shell.unwrap_or_default())),
                ("toolchain", json!(toolchain::describe_toolchain(root)?)),
                ("instructions", json!(instructions)),
                ("conditional_instructions", json!(conditional_instructions)),
                ("skills", json!(skills::scan_skills(root, listing, &self.skills, caller)?)),
                ("git", git::read_status(root).map_or(json!({}), |status| json!(status))),
                ("memory", json!(memory::scan_memory(root)?)),
                // Last, because reading a file can load further ignore files.
                ("forbidden", json!(root.ignore_files.list_workspace_patterns()?)),
            ])
        })
    }

    /// Computes only `soul_map`.
    pub fn run_map(&self) -> Result<ScanResult> {
        self.run_with(Some(&self.soul_map.clone().unwrap_or_default()), |_, _, _| Ok(Vec::new()))
    }

    /// Lists the workspace, then computes the inputs of `scan_inputs` and the map.
    fn run_with(
        &self,
        map_options: Option<&SoulMap>,
        scan_inputs: impl FnOnce(&WorkspaceRoot, &Listing, &[String]) -> Result<Vec<(&'static str, Json)>>,
    ) -> Result<ScanResult> {
        let root = WorkspaceRoot::open(&self.directory)?;
        let focus_paths = match map_options {
            Some(options) => options.resolve_focus(&root)?,
            None => Vec::new(),
        };
        let is_focused = |path: &str| focus_paths.iter().any(|focus| Path::new(path).starts_with(focus));
        let is_selected = |path: &str| map_options.is_some() && (map::is_input_file(path) || is_focused(path));
        let listing = walk::walk_workspace(&root, &is_selected)?;
        let mut inputs = scan_inputs(&root, &listing, &focus_paths)?;
        if let Some(options) = map_options {
            inputs.push(("soul_map", options.render_map(&root, &listing, &focus_paths, self.progress)?.into()));
        }
        Ok(ScanResult {
            inputs: inputs.into_iter().map(|(name, value)| (name.to_owned(), value)).collect(),
            notes: root.notes.format_lines(),
            guard: Arc::new(move |file| root.is_editor_file_forbidden(file)),
        })
    }
}

impl ScanResult {
    /// Sets the scanned inputs. The project's forbidden files then stay out of `editor.selection`, even if `forbidden`
    /// is set again.
    pub fn fill(self, inputs: &mut Inputs) -> Result<()> {
        inputs.guard = Some(self.guard);
        for (name, value) in self.inputs {
            inputs.set(&name, value)?;
        }
        Ok(())
    }
}
