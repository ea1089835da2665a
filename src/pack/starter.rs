//! The files that `init` writes.

use super::{FileKind, PackFile, classify_path};
use crate::source::{EmbeddedSource, Format, format_manifest};

macro_rules! starter {
    ($($path:literal),+ $(,)?) => {
        [$(($path, include_str!(concat!("starter/", $path)))),+]
    };
}

/// Returns the path and text of each file of the starter pack.
pub fn list_starter_files() -> Vec<(String, String)> {
    let files = starter![
        "promptc.toml",
        "variants/generic.yaml",
        "variants/claude.yaml",
        "variants/claude/rules.md",
        "components/role.md",
        "components/rules.md",
        "components/tool_use.md",
        "prompts/triage.md",
        "tools/search_docs.yaml",
        "tools/save_note.yaml",
    ];
    add_schemas(files.into_iter().map(|(path, text)| (path, text.to_owned())))
}

/// Returns the path and text of each file of the built-in pack.
pub fn list_builtin_files() -> Vec<(String, String)> {
    add_schemas(EmbeddedSource::list_files().map(|(path, bytes)| (path, String::from_utf8_lossy(bytes).into_owned())))
}

/// Adds the JSON Schemas, and to each document a comment that references its schema.
fn add_schemas(files: impl Iterator<Item = (&'static str, String)>) -> Vec<(String, String)> {
    const SCHEMA_DIRECTORY: &str = ".schemas";
    let mut output = Vec::new();
    for (path, text) in files {
        let root = "../".repeat(path.matches('/').count());
        let comment = match classify_path(path) {
            Some(PackFile { kind, format: Some(format), .. }) => {
                let schema = format!("{root}{SCHEMA_DIRECTORY}/{}.schema.json", kind.get_name());
                match format {
                    Format::Toml => format!("#:schema ./{schema}\n"),
                    _ => format!("# yaml-language-server: $schema={schema}\n"),
                }
            }
            _ => String::new(),
        };
        output.push((path.to_owned(), comment + &text));
    }
    let schemas = FileKind::ALL.map(FileKind::get_schema_file);
    // The output manifest allows `promptc schema --out-dir` to replace them after an upgrade.
    let manifest = format_manifest(schemas.iter().map(|(name, _)| name.as_str()));
    for (name, text) in schemas.into_iter().chain([manifest]) {
        output.push((format!("{SCHEMA_DIRECTORY}/{name}"), text));
    }
    output
}
