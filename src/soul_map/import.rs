//! Parses an import of any language into path segments, which are matched against file paths.

use super::language::{LookupScope, contains_word};
use super::outline::{ImportPath, SegmentHash};

const KEYWORDS: &str = "import from use using as pub in export static global const let var type function require";
pub(super) const RELATIVE_ROOTS: &str = "crate super self";
/// Bounds the work of matching one import against one path.
pub(super) const MAX_SEGMENTS: usize = 64;

pub(super) struct Import<'a> {
    /// The segments of the imported path.
    pub path: Vec<&'a str>,
    /// The names that it binds.
    pub names: Vec<&'a str>,
    is_relative: bool,
    /// Whether it is an npm package with a scope.
    is_scoped: bool,
    pub is_glob: bool,
}

impl<'a> Import<'a> {
    pub fn parse(text: &'a str) -> Self {
        let split_words = |text: &'a str| {
            text.split(|c: char| !c.is_alphanumeric() && !"_$".contains(c)).filter(|word| !word.is_empty())
        };
        let mut quoted = text.splitn(3, ['"', '\'', '`', '<', '>']);
        let before = quoted.next().unwrap_or_default();
        let module = quoted.next();
        let after = quoted.next();
        let names = split_words(before)
            .chain(split_words(after.unwrap_or_default()))
            .filter(|word| !contains_word(KEYWORDS, word));
        let mut names: Vec<&str> = names.collect();
        let is_glob = before.trim_end_matches([';', '}', ',', ' ', '\n']).ends_with('*');
        if let Some(module) = module {
            let path: Vec<&str> =
                module.split(['/', ':', '@']).filter(|part| part.contains(char::is_alphanumeric)).collect();
            // Go binds the last path segment that is not a major version.
            let is_version = |part: &str| part.strip_prefix('v').is_some_and(|number| number.parse::<u8>().is_ok());
            if before.is_empty() {
                names.extend(path.iter().rfind(|part| !is_version(part)));
            }
            return Self {
                path,
                names,
                is_relative: module.starts_with(['.', '~']) || module.starts_with("@/"),
                is_scoped: module.starts_with('@'),
                is_glob,
            };
        }
        let mut tokens = before.split_whitespace();
        let module = tokens
            .find(|token| split_words(token).next().is_none_or(|word| !contains_word(KEYWORDS, word)))
            .unwrap_or_default();
        let path: Vec<&str> = split_words(module).collect();
        let is_relative =
            module.starts_with('.') || path.first().is_some_and(|root| contains_word(RELATIVE_ROOTS, root));
        // Only Python's `import a.b` binds the first path segment; `from a.b import c` binds no segment.
        let unbound_count = if text.starts_with("from") { path.len() } else { path.len().saturating_sub(1) };
        if !text.starts_with("import") || text.ends_with(';') {
            let start = names.iter().position(|name| Some(name) == path.first()).unwrap_or(0);
            names.drain(..names.len().min(start + unbound_count));
        }
        Self { path, names, is_relative, is_scoped: false, is_glob }
    }

    pub fn create_path(&self) -> ImportPath {
        let segments =
            self.path.iter().chain(&self.names).take(MAX_SEGMENTS).map(|word| SegmentHash::new(word)).collect();
        let module = self.path.last().map(|module| SegmentHash::new(module));
        let lookup_scope = if self.is_relative { LookupScope::Project } else { LookupScope::Named };
        let package = if self.is_relative { String::new() } else { self.format_package() };
        ImportPath { segments, module, lookup_scope, package }
    }

    /// Returns the leading segments that identify a package, such as `serde`, `@babel/core` or `github.com/a/b`.
    fn format_package(&self) -> String {
        let root = self.path.first().copied().unwrap_or_default();
        let (segment_count, separator) = match root {
            _ if self.is_scoped => (2, "/"),
            _ if root.contains('.') => (3, "/"),
            "com" | "org" | "net" | "io" => (3, "."),
            _ if root.starts_with(char::is_uppercase) => (2, "."),
            _ => (1, ""),
        };
        let name = self.path[..segment_count.min(self.path.len())].join(separator);
        if self.is_scoped { format!("@{name}") } else { name }
    }
}
