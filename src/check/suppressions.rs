//! Silences findings: `[check] allow`, and a `promptc: allow CODE` comment on the line before.

use ignore::gitignore::{Gitignore, GitignoreBuilder};

use super::Checker;
use crate::pack::PackContents;
use crate::{Code, Diagnostic, Error, Result};

const COMMENT_PREFIX: &str = "promptc: allow ";

/// Each allowed code, with the paths that it is limited to.
pub(super) struct Suppressions(Vec<(Code, Option<Gitignore>)>);

impl Suppressions {
    pub fn new(pack: &PackContents) -> Result<Self> {
        let suppressions = pack.manifest.allow.iter().map(|suppression| {
            let code = Code::from_name(&suppression.code)
                .ok_or_else(|| make_unknown_code_error(&suppression.code).with_span(suppression.code.get_span()))?;
            let paths = suppression.path.as_ref().map(|path| {
                let matcher = GitignoreBuilder::new("")
                    .add_line(None, path.trim_start_matches("./"))
                    .and_then(|builder| builder.build());
                matcher.map_err(|error| {
                    Error::new(Code::InvalidPack, format!("invalid `path`: {error}")).with_span(path.get_span())
                })
            });
            Ok((code, paths.transpose()?))
        });
        suppressions.collect::<Result<_>>().map(Self)
    }

    pub fn is_silenced(&self, diagnostic: &Diagnostic) -> bool {
        let path = diagnostic.span.as_ref().map_or("", |span| span.get_path().trim_start_matches('/'));
        let matches_path = |paths: &Gitignore| paths.matched_path_or_any_parents(path, false).is_ignore();
        let is_allowed =
            self.0.iter().any(|(code, paths)| *code == diagnostic.code && paths.as_ref().is_none_or(matches_path));
        is_allowed
            || diagnostic.span.as_ref().is_some_and(|span| {
                let lines_before =
                    (1..span.get_line()).rev().map(|line| &span.get_file().text[span.get_file().get_line_range(line)]);
                lines_before
                    .map_while(list_allowed_names)
                    .flatten()
                    .any(|name| Code::from_name(name) == Some(diagnostic.code))
            })
    }
}

/// Reports a comment that names an unknown code, since it silences nothing.
pub(super) fn check_comments(checker: &mut Checker) {
    for file in checker.pack.list_files().filter(|file| file.text.contains(COMMENT_PREFIX)) {
        for name in
            file.text.lines().filter_map(list_allowed_names).flatten().filter(|name| Code::from_name(name).is_none())
        {
            let start = name.as_ptr().addr() - file.text.as_ptr().addr();
            checker.report_error(make_unknown_code_error(name).with_span(file.get_span(start..start + name.len())));
        }
    }
}

/// Returns the codes that `line` allows, if it has such a comment in template, YAML or TOML syntax.
fn list_allowed_names(line: &str) -> Option<impl Iterator<Item = &str>> {
    let (before, rest) = line.split_once(COMMENT_PREFIX)?;
    let is_comment = before.trim_end().trim_end_matches(['-', '+']).ends_with("{#") || before.trim() == "#";
    let names = rest.split(['#', ':']).next()?.split([',', ' ']).map(|name| name.trim_matches(['-', '+']));
    is_comment.then(|| names.filter(|name| !name.is_empty()))
}

fn make_unknown_code_error(name: &str) -> Error {
    Error::from_unknown_name(Code::InvalidPack, "code", name, Code::ALL.iter().map(|code| code.as_str()))
}
