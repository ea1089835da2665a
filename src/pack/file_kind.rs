//! What the path of a file makes it in a pack.

use crate::source::{Format, get_prompt_name};

/// A kind of file in a pack.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[non_exhaustive]
pub enum FileKind {
    /// A file in `variants/`.
    Variant,
    /// A YAML or TOML file in `components/`, or a Markdown one's front matter.
    Component,
    /// A YAML or TOML file in `prompts/`, or the front matter of a text file there.
    Prompt,
    /// A file in `tools/`.
    Tool,
    /// `promptc.toml`.
    #[cfg_attr(feature = "cli", value(alias = "promptc.toml", alias = "pack"))]
    Promptc,
    /// `models.toml`.
    #[cfg_attr(feature = "cli", value(alias = "models.toml"))]
    Models,
}

impl FileKind {
    /// Every kind.
    pub const ALL: [Self; 6] = [Self::Variant, Self::Component, Self::Prompt, Self::Tool, Self::Promptc, Self::Models];

    /// Returns its name on the command line.
    pub fn get_name(self) -> String {
        format!("{self:?}").to_lowercase()
    }
}

/// The meaning of a path in one layer.
pub(crate) struct PackFile<'a> {
    /// A file that only `{% include %}` reads is a component without a `name`.
    pub kind: FileKind,
    /// The format of a structured file; `None` for text with optional front matter.
    pub format: Option<Format>,
    /// The variant in whose directory it is, as written.
    pub variant: Option<&'a str>,
    /// The name of the variant, component, prompt or tool that it defines.
    pub name: Option<String>,
}

/// Returns `None` if the pack format gives the layer-relative `path` no meaning.
pub(crate) fn classify_path(path: &str) -> Option<PackFile<'_>> {
    let segments: Vec<&str> = path.split('/').collect();
    let (&file_name, directories) = segments.split_last()?;
    let (stem, extension) = file_name.rsplit_once('.').unwrap_or((file_name, ""));
    let format = Format::from_path(file_name);
    let is_component_name = format.is_some() || extension.eq_ignore_ascii_case("md");
    let (kind, name) = match directories {
        [] if file_name == "promptc.toml" => (FileKind::Promptc, None),
        [] if file_name == "models.toml" => (FileKind::Models, None),
        ["tools"] if format.is_some() => (FileKind::Tool, Some(stem.to_owned())),
        ["variants"] if format.is_some() => (FileKind::Variant, Some(stem.to_owned())),
        ["prompts"] | ["variants", _, "prompts"] => (FileKind::Prompt, Some(get_prompt_name(file_name)?)),
        ["components"] | ["variants", _] if is_component_name => (FileKind::Component, Some(stem.to_owned())),
        ["components", ..] => {
            return Some(PackFile { kind: FileKind::Component, format: None, variant: None, name: None });
        }
        _ => return None,
    };
    Some(PackFile { kind, format, variant: directories.get(1).copied(), name })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn paths_are_classified() {
        use FileKind::{Component, Models, Prompt, Tool, Variant};
        for (path, expected) in [
            ("models.toml", Some((Models, None, None))),
            ("tools/read.YML", Some((Tool, None, Some("read")))),
            ("variants/gpt.toml", Some((Variant, None, Some("gpt")))),
            ("variants/gpt/rules.md", Some((Component, Some("gpt"), Some("rules")))),
            ("variants/gpt/prompts/Title.md.j2", Some((Prompt, Some("gpt"), Some("title")))),
            ("components/rules.txt", Some((Component, None, None))),
            ("components/prompts/rules.yaml", Some((Component, None, None))),
            ("variants/gpt.md", None),
            ("variants/gpt/notes.txt", None),
            ("variants/gpt/prompts/logo.png", None),
        ] {
            let file = classify_path(path);
            assert_eq!(file.as_ref().map(|file| (file.kind, file.variant, file.name.as_deref())), expected, "{path}");
        }
    }
}
