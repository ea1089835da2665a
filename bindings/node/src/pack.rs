//! Loads, builds, checks and compares packs.

use napi::bindgen_prelude::{Array, Env, Result};
use napi_derive::napi;
use promptc::binding::{HostDiff, HostPack, decode_json};

use crate::boundary::{Freeable, KEY_STYLE, run_operation, run_with_notes};
use crate::prompt::Prompt;

#[napi]
pub struct Pack {
    pack: Freeable<HostPack>,
}

#[napi]
pub struct Diff {
    diff: HostDiff,
}

fn create_pack(env: Env, load: impl FnOnce() -> promptc::Result<HostPack>) -> Result<Pack> {
    Ok(Pack { pack: Freeable::new(run_operation(env, load)?) })
}

#[napi]
impl Pack {
    #[napi]
    pub fn load_builtin(env: Env) -> Result<Pack> {
        create_pack(env, || HostPack::load_builtin(KEY_STYLE))
    }

    #[napi]
    pub fn load_files(env: Env, files: String) -> Result<Pack> {
        create_pack(env, || HostPack::load_files(decode_json(&files)?, KEY_STYLE))
    }

    #[napi]
    pub fn load_directory(env: Env, directory: String, revision: Option<String>) -> Result<Pack> {
        create_pack(env, || HostPack::load_directory(directory.as_ref(), revision.as_deref(), KEY_STYLE))
    }

    #[napi]
    pub fn with_inputs(&self, env: Env, inputs: String) -> Result<Pack> {
        create_pack(env, || self.pack.get()?.with_inputs(&inputs))
    }

    #[napi]
    pub fn build_prompt(&self, env: Env, options: String, notes: Array) -> Result<Prompt> {
        run_with_notes(env, notes, || self.pack.get()?.build_prompt(&options)).map(Prompt::new)
    }

    #[napi]
    pub fn check_pack(&self, env: Env) -> Result<String> {
        run_operation(env, || self.pack.get()?.check_pack())
    }

    #[napi]
    pub fn diff_pack(&self, env: Env, old: &Pack, options: String, verbose: bool, notes: Array) -> Result<Diff> {
        let diff = run_with_notes(env, notes, || self.pack.get()?.diff_pack(old.pack.get()?, &options, verbose))?;
        Ok(Diff { diff })
    }

    #[napi]
    pub fn free(&mut self) {
        self.pack.free();
    }
}

#[napi]
impl Diff {
    #[napi]
    pub fn has_differences(&self) -> bool {
        self.diff.has_differences()
    }

    #[napi]
    pub fn to_json(&self, env: Env) -> Result<String> {
        run_operation(env, || self.diff.to_json())
    }

    #[napi]
    pub fn to_text(&self, env: Env) -> Result<String> {
        run_operation(env, || Ok(self.diff.to_text()))
    }

    #[napi]
    pub fn to_markdown(&self, env: Env) -> Result<String> {
        run_operation(env, || Ok(self.diff.to_markdown()))
    }

    #[napi]
    pub fn to_html(&self, env: Env) -> Result<String> {
        run_operation(env, || Ok(self.diff.to_html()))
    }
}
