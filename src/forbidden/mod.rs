//! Matches paths against the patterns of files that must never reach a model.

use std::sync::LazyLock;

use ignore::gitignore::{Gitignore, GitignoreBuilder};

/// Patterns that apply to every workspace and pack. Stored `context` output starts with a subsequence of this list, so
/// entries are never reordered.
const DEFAULT_PATTERNS: &str = "\
    .env .env.* *.pem *.key *.p12 *.pfx *.keystore *.jks id_rsa id_ed25519 id_ecdsa id_dsa *.pub credentials.json \
    service-account*.json secrets.json secrets.yaml secrets.yml .npmrc .pypirc .netrc **/.docker/config.json \
    token.json tokens.json **/aws/credentials **/.aws/credentials .htpasswd \
    *.env *.env.{local,prod,production} .env[-_]* .envrc* .flaskenv .dev.vars* .git-credentials .pgpass pgpass.conf \
    .my.cnf _netrc .ssh/ .gnupg/ *.{p8,ppk,kdbx,tfstate,tfvars} .secrets {secrets,credentials}.toml \
    .credentials.json *_credentials.json client_secret*.json kubeconfig **/.kube/config \
    **/{.cargo,.gem}/credentials **/gh/hosts.yml .dockercfg .vault-token .s3cfg .boto .*_history \
    !.env*.{example,sample,template,dist} !{example,sample,template}.env";

/// Suffixes that editors and merge tools append to a copy of a file.
const BACKUP_SUFFIXES: [&str; 9] = ["~", ".bak", ".backup", ".old", ".orig", ".rej", ".save", ".swp", ".tmp"];

pub(crate) const MAX_PATTERN_BYTES: usize = 1_000;

/// Compiled separately from a project's patterns, so that no `!` pattern can negate a default.
static DEFAULT_MATCHER: LazyLock<Gitignore> =
    LazyLock::new(|| compile_patterns(list_default_patterns().chain([".git"])).expect("the defaults are valid"));

/// The default patterns and a project's patterns, in case-insensitive gitignore syntax.
pub(crate) struct ForbiddenMatcher {
    /// One matcher per group. `None` if the patterns exceed a limit, in which case every path is forbidden.
    groups: Option<Vec<Gitignore>>,
}

impl ForbiddenMatcher {
    /// Compiles `patterns`. A `#` comment starts a new group, and a `!` pattern negates only patterns of its group.
    pub fn new<'a>(patterns: impl IntoIterator<Item = &'a str>) -> Self {
        let mut defaults = list_default_patterns();
        let patterns = patterns.into_iter().skip_while(|pattern| defaults.any(|default| default == *pattern));
        let patterns: Vec<&str> = patterns.collect();
        let groups = patterns.split(|pattern| pattern.starts_with('#')).filter(|group| !group.is_empty());
        Self { groups: groups.map(|group| compile_patterns(group.iter().copied())).collect() }
    }

    #[cfg(feature = "fs")]
    pub fn exceeds_limit(&self) -> bool {
        self.groups.is_none()
    }

    /// Whether a pattern matches `path` itself. `path` is relative and `/`-separated.
    pub fn matches_entry(&self, path: &str, is_directory: bool) -> bool {
        let is_match = |matcher: &Gitignore| matcher.matched(path, is_directory).is_ignore();
        is_match(&DEFAULT_MATCHER) || self.groups.as_ref().is_none_or(|groups| groups.iter().any(is_match))
    }

    /// Whether a pattern matches `path`, the file of which it is a backup, or one of its parent directories.
    pub fn matches_path(&self, path: &str, is_directory: bool) -> bool {
        self.matches_entry(path, is_directory)
            || strip_backup_suffix(path).is_some_and(|original| self.matches_entry(original, is_directory))
            || path.match_indices('/').any(|(end, _)| self.matches_entry(&path[..end], true))
    }

    /// Whether `path`, absolute or relative to the project at `cwd`, is forbidden.
    pub fn matches_editor_path(&self, path: &str, cwd: &str) -> bool {
        const MAX_DEPTH: usize = 256;
        let segments = split_path(path);
        segments.len() > MAX_DEPTH
            || match get_project_path(path, cwd) {
                Some(relative_path) => self.matches_path(&relative_path, false),
                // The project's root is unknown, so each parent directory is tried as the root.
                None => (0..segments.len()).any(|start| self.matches_path(&segments[start..].join("/"), false)),
            }
    }
}

pub(crate) fn list_default_patterns() -> impl Iterator<Item = &'static str> {
    DEFAULT_PATTERNS.split(' ')
}

/// Returns the name of the original file if `path` names a backup copy.
pub(crate) fn strip_backup_suffix(path: &str) -> Option<&str> {
    BACKUP_SUFFIXES.iter().find_map(|suffix| {
        let (original, tail) = path.split_at_checked(path.len().checked_sub(suffix.len())?)?;
        tail.eq_ignore_ascii_case(suffix).then_some(original)
    })
}

/// Compiles case-insensitive gitignore patterns. Returns `None` if they exceed a limit.
pub(crate) fn compile_patterns<'a>(patterns: impl IntoIterator<Item = &'a str>) -> Option<Gitignore> {
    let mut builder = GitignoreBuilder::new(".");
    builder.case_insensitive(true).ok()?;
    for pattern in patterns.into_iter().map(normalize_pattern) {
        if pattern.len() > MAX_PATTERN_BYTES {
            return None;
        }
        if builder.add_line(None, &pattern).is_err() {
            // An invalid glob can still be a file name.
            builder.add_line(None, &escape_glob(&pattern)).ok()?;
        }
    }
    builder.build().ok()
}

/// Returns a glob that matches only `text`.
pub(crate) fn escape_glob(text: &str) -> String {
    text.chars().flat_map(|c| "\\*?[]{}".contains(c).then_some('\\').into_iter().chain([c])).collect()
}

/// Converts shell paths such as `./keys` and `config\keys`, which match nothing in git, to gitignore syntax.
pub(crate) fn normalize_pattern(pattern: &str) -> String {
    let is_dot_relative = pattern.starts_with("./") || pattern.starts_with(".\\");
    let mut parts = pattern[usize::from(is_dot_relative)..].split('\\');
    let first_part = parts.next().unwrap_or_default().to_owned();
    let is_escaped = |part: &str| part.starts_with(['#', '!', ' ', '?', '[', ']', '{', '}']);
    parts.fold(first_part, |normalized, part| normalized + if is_escaped(part) { "\\" } else { "/" } + part)
}

/// Returns `path` relative to `cwd`, or `None` if it is not known to be inside `cwd`.
pub(super) fn get_project_path(path: &str, cwd: &str) -> Option<String> {
    let is_absolute = |path: &str| path.starts_with(['/', '\\', '~']) || path.get(1..2) == Some(":");
    let (segments, cwd_segments) = (split_path(path), split_path(cwd));
    if !is_absolute(path) && segments.first() != Some(&"..") {
        return Some(segments.join("/"));
    }
    let (prefix, relative_segments) = segments.split_at_checked(cwd_segments.len())?;
    let is_inside = is_absolute(cwd) && prefix.iter().zip(cwd_segments).all(|(a, b)| a.eq_ignore_ascii_case(b));
    is_inside.then(|| relative_segments.join("/"))
}

/// Splits a Unix or Windows path into segments, resolving `.` and `..` lexically.
pub(crate) fn split_path(path: &str) -> Vec<&str> {
    let mut segments = Vec::new();
    for segment in path.split(['/', '\\']) {
        match segment {
            "" | "." => {}
            ".." if segments.last().is_some_and(|last| *last != "..") => drop(segments.pop()),
            _ => segments.push(segment),
        }
    }
    segments
}
