//! `promptc man`.

use anyhow::Result;
use clap::Command;
use clap_mangen::Man;

use super::{ExitStatus, streams};

/// Prints one page, with a section for each subcommand of `command`.
pub fn print_page(command: &Command) -> Result<ExitStatus> {
    let mut page = Vec::new();
    let root = Man::new(command.clone());
    root.render_title(&mut page)?;
    root.render_name_section(&mut page)?;
    root.render_synopsis_section(&mut page)?;
    root.render_options_section(&mut page)?;
    for subcommand in command.get_subcommands().filter(|subcommand| subcommand.get_name() != "help") {
        let manual = Man::new(subcommand.clone());
        let mut sections = Vec::new();
        manual.render_synopsis_section(&mut sections)?;
        manual.render_description_section(&mut sections)?;
        manual.render_options_section(&mut sections)?;
        let subsections = String::from_utf8(sections)?.replace("\n.SH ", "\n.SS ");
        page.extend(format!(".SH \"PROMPTC {}\"\n{subsections}", subcommand.get_name().to_uppercase()).bytes());
    }
    root.render_extra_section(&mut page)?;
    streams::print_text(page)
}
