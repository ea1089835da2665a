//! The files that `{% include %}` reads.

use super::component::{ComponentFile, split_front_matter};
use super::layers::Layers;
use crate::source::{Format, join_path};
use crate::syntax::{Document, Text};
use crate::template::{Template, TemplateLoader, Whitespace};
use crate::{Code, Error, Result};

impl Layers {
    /// Lists the names that `{% include %}` accepts.
    pub fn list_includes(&self) -> impl Iterator<Item = &str> {
        self.get_all().iter().flat_map(|layer| layer.list_paths()).filter_map(|path| path.strip_prefix("components/"))
    }
}

impl TemplateLoader for Layers {
    fn read_include(&self, name: &str) -> Result<Option<Template>> {
        let path = join_path("", name).ok_or_else(|| {
            Error::new(Code::TemplateError, format!("the include `{name}` is outside `components/`"))
                .with_help("include paths are relative to `components/`, and cannot leave it")
        })?;
        let Some(file) = self.read_topmost_file(&format!("components/{path}")).transpose()? else {
            return Ok(None);
        };
        let (front_matter, body_start) = split_front_matter(&file.text);
        let keys = front_matter.map(|range| Document::parse_range::<ComponentFile>(&file, range, Format::Yaml));
        if let Some(when) = keys.and_then(|keys| keys.ok()?.when) {
            let error = when.text.make_error("an included file cannot have a `when`");
            return Err(error.with_help("put `{% if %}` around the include"));
        }
        Ok(Some(Template::new(Text::from_file_suffix(file, body_start))))
    }

    fn get_whitespace(&self, display_path: &str) -> Whitespace {
        self.get_file_whitespace(display_path)
    }

    /// If the directory of `name` exists, it suggests only from that directory and from the files of the same name.
    fn make_unknown_include_error(&self, name: &str) -> Error {
        fn split_path(path: &str) -> (&str, &str) {
            path.rsplit_once('/').unwrap_or(("", path))
        }
        let (directory, file_name) = split_path(name);
        let is_in_directory = |path: &str| matches!(split_path(path), (other, _) if other == directory);
        let has_directory = !directory.is_empty() && self.list_includes().any(is_in_directory);
        let is_related =
            |path: &str| is_in_directory(path) || matches!(split_path(path), (_, other) if other == file_name);
        let candidates = self.list_includes().filter(|path| !has_directory || is_related(path));
        Error::from_unknown_name(Code::TemplateError, "include", name, candidates)
    }
}
