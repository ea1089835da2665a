//! `promptc bundle`.

use anyhow::Result;
use promptc::Compiler;

use super::{ExitStatus, PackArgs, streams};

pub fn print_bundle(pack: &PackArgs) -> Result<ExitStatus> {
    pack.require_directory()?;
    streams::print_json(&Compiler::for_command(pack.open_snapshot()?).bundle_pack()?)
}
