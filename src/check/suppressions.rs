//! Silences findings: `[check] allow`, and a `promptc: allow CODE` comment on the line before.

use ignore::gitignore::{Gitignore, GitignoreBuilder};

use super::Checker;
use super::words::split_trimmed;
use crate::pack::PackContents;
use crate::syntax::Text;
use crate::{Code, Diagnostic, Error, Result, Span};

const COMMENT_PREFIX: &str = "promptc: allow ";

/// The entries of `[check] allow`.
pub(super) struct Suppressions {
    rules: Vec<SuppressionRule>,
}

struct SuppressionRule {
    code: Code,
    /// `None` for the whole pack.
    paths: Option<Gitignore>,
}

impl Suppressions {
    pub fn new(pack: &PackContents) -> Result<Self> {
        let mut rules = Vec::new();
        for suppression in &pack.manifest.allow {
            let code = Code::from_name(&suppression.code)
                .ok_or_else(|| make_unknown_code_error(&suppression.code).with_span(suppression.code.get_span()))?;
            rules.push(SuppressionRule { code, paths: suppression.path.as_ref().map(compile_pattern).transpose()? });
        }
        Ok(Self { rules })
    }

    pub fn is_silenced(&self, diagnostic: &Diagnostic) -> bool {
        let path = diagnostic.span.as_ref().map_or("", |span| span.get_path().trim_start_matches('/'));
        let matches_path = |paths: &Gitignore| paths.matched_path_or_any_parents(path, false).is_ignore();
        self.rules.iter().any(|rule| rule.code == diagnostic.code && rule.paths.as_ref().is_none_or(matches_path))
            || diagnostic.span.as_ref().is_some_and(|span| is_allowed_by_comment(span, diagnostic.code))
    }
}

fn compile_pattern(path: &Text) -> Result<Gitignore> {
    let mut builder = GitignoreBuilder::new("");
    let matcher = builder.add_line(None, path.trim_start_matches("./")).and_then(|builder| builder.build());
    matcher
        .map_err(|error| Error::new(Code::InvalidPack, format!("invalid `path`: {error}")).with_span(path.get_span()))
}

/// Returns whether one of the comments on the lines directly before `span` allows `code`. There can be one for
/// each code.
fn is_allowed_by_comment(span: &Span, code: Code) -> bool {
    let file = span.get_file();
    let preceding_lines =
        (1..span.get_line()).rev().take(Code::ALL.len()).map(|line| &file.text[file.get_line_range(line)]);
    preceding_lines.map_while(list_allowed_names).flatten().any(|(_, name)| Code::from_name(name) == Some(code))
}

/// Reports a comment that names an unknown code, since it silences nothing.
pub(super) fn check_comments(checker: &mut Checker) {
    for file in checker.pack.list_files().filter(|file| file.text.contains(COMMENT_PREFIX)) {
        let mut line_start = 0;
        for line in file.text.split_inclusive('\n') {
            for (offset, name) in list_allowed_names(line.trim_end_matches(['\r', '\n'])).into_iter().flatten() {
                if Code::from_name(name).is_none() {
                    let start = line_start + offset;
                    checker.report_error(
                        make_unknown_code_error(name).with_span(file.get_span(start..start + name.len())),
                    );
                }
            }
            line_start += line.len();
        }
    }
}

/// Returns the codes that `line` allows, each with its offset, if it has such a comment in template, YAML or TOML syntax.
fn list_allowed_names(line: &str) -> Option<impl Iterator<Item = (usize, &str)>> {
    let (before, rest) = line.split_once(COMMENT_PREFIX)?;
    let is_comment = before.trim_end().trim_end_matches(['-', '+']).ends_with("{#") || before.trim() == "#";
    let names_start = line.len() - rest.len();
    let names = split_trimmed(rest.split(['#', ':']).next()?, |character| ", ".contains(character), ['-', '+']);
    is_comment.then(|| names.map(move |(offset, name)| (names_start + offset, name)))
}

fn make_unknown_code_error(name: &str) -> Error {
    Error::from_unknown_name(Code::InvalidPack, "code", name, Code::ALL.iter().map(|code| code.as_str()))
}
