//! `promptc list`.

use anyhow::Result;
use clap::ValueEnum;
use serde_json::Value as Json;

use super::{ExitStatus, Format, PackArgs, streams};

#[derive(clap::Args)]
pub struct Args {
    /// The kind of item to list [default: all]
    kind: Option<Kind>,
    /// Only the variants with this tag
    #[arg(long)]
    tag: Vec<String>,
    /// The output format
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Kind {
    Prompts,
    Variants,
    Components,
    Tools,
    Inputs,
    Presets,
    Providers,
}

impl Kind {
    /// Returns the key of these items in the JSON of the catalog.
    fn get_key(self) -> &'static str {
        match self {
            Self::Prompts => "prompts",
            Self::Variants => "variants",
            Self::Components => "components",
            Self::Tools => "tools",
            Self::Inputs => "inputs",
            Self::Presets => "presets",
            Self::Providers => "providers",
        }
    }

    fn list_columns(self) -> &'static [&'static str] {
        match self {
            Self::Prompts => &["name", "source", "description"],
            Self::Variants => &["id", "priority", "tags", "description"],
            Self::Components => &["id", "source", "description"],
            Self::Tools => &["id", "name", "when"],
            Self::Inputs => &["name", "type", "default", "description", "choices"],
            Self::Presets => &["name", "inputs"],
            Self::Providers => &["id", "api", "native_tools", "local", "gateway"],
        }
    }
}

impl Args {
    pub fn run(self, pack: &PackArgs) -> Result<ExitStatus> {
        let mut catalog = pack.open_pack()?.get_catalog()?;
        catalog.variants.retain(|variant| self.tag.iter().all(|tag| variant.tags.contains(tag)));
        let catalog = serde_json::to_value(catalog)?;
        let kind = if self.kind.is_none() && !self.tag.is_empty() { Some(Kind::Variants) } else { self.kind };
        match (self.format, kind) {
            (Format::Json, Some(kind)) => streams::print_json(&catalog[kind.get_key()]),
            (Format::Json, None) => streams::print_json(&catalog),
            (Format::Text, Some(kind)) => streams::print_text(format_table(&catalog, kind, "")),
            (Format::Text, None) => {
                let mut sections = Vec::new();
                for &kind in Kind::value_variants() {
                    sections.push(format!("{}:\n{}", kind.get_key(), format_table(&catalog, kind, "  ")));
                }
                streams::print_text(sections.join("\n"))
            }
        }
    }
}

fn format_table(catalog: &Json, kind: Kind, indent: &str) -> String {
    const MAX_COLUMN_WIDTH: usize = 40;
    let columns = kind.list_columns();
    let mut rows = Vec::new();
    let mut widths = vec![0; columns.len()];
    for item in catalog[kind.get_key()].as_array().into_iter().flatten() {
        let row: Vec<String> = columns.iter().map(|key| format_cell(key, &item[key])).collect();
        for (width, cell) in widths.iter_mut().zip(&row) {
            *width = cell.chars().count().clamp(*width, MAX_COLUMN_WIDTH);
        }
        rows.push(row);
    }
    let mut table = String::new();
    for row in rows {
        let cells: String = row.iter().zip(&widths).map(|(cell, width)| format!("{cell:width$}  ")).collect();
        table += &format!("{indent}{}\n", cells.trim_end());
    }
    table
}

fn format_cell(key: &str, value: &Json) -> String {
    match value {
        Json::Null => String::new(),
        _ if key == "default" => value.to_string(),
        Json::Bool(is_true) => if *is_true { key } else { "-" }.to_owned(),
        Json::String(text) => text.split_whitespace().collect::<Vec<_>>().join(" "),
        Json::Array(items) => items.iter().map(|item| format_cell(key, item)).collect::<Vec<_>>().join(","),
        _ => value.to_string(),
    }
}
