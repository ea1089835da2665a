//! Errors and findings as data: a code, a message and a source span.

mod caller;
mod characters;
mod code;
mod fix;
mod span;
mod suggestion;
mod text;

use std::fmt;
use std::ops::Deref;

use serde::Serialize;

pub use caller::Caller;
pub(crate) use characters::is_invisible;
pub use code::Code;
pub use fix::Fix;
pub(crate) use span::SourceFile;
pub use span::Span;
pub(crate) use suggestion::{find_nearest, format_suggestion};

/// The result of a promptc operation.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// One problem in a pack, an input, a request or a reply.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize)]
#[non_exhaustive]
pub struct Diagnostic {
    /// The kind of problem.
    pub code: Code,
    /// Whether it stops the operation.
    pub severity: Severity,
    /// What is wrong.
    pub message: String,
    /// The source of the problem, if it is in a file.
    #[serde(flatten)]
    pub span: Option<Span>,
    /// How to fix it.
    pub help: Option<String>,
    /// The corrections that an editor can apply.
    #[serde(skip)]
    pub fixes: Vec<Fix>,
}

/// The severity of a [`Diagnostic`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Severity {
    /// The operation failed, or the pack has a bug.
    Error,
    /// The operation succeeded, with a result that is probably unintended.
    Warning,
    /// Information about a successful operation.
    Note,
}

/// Why an operation failed: one or more diagnostics. It dereferences to the first.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize)]
pub struct Error(Vec<Diagnostic>);

impl Error {
    /// Creates an error with one diagnostic.
    pub fn new(code: Code, message: impl Into<String>) -> Self {
        Self(vec![Diagnostic {
            code,
            severity: Severity::Error,
            message: message.into(),
            span: None,
            help: None,
            fixes: Vec::new(),
        }])
    }

    /// Creates the error for input that exceeds a documented limit.
    pub(crate) fn from_limit(message: impl Into<String>) -> Self {
        Self::new(Code::LimitExceeded, message)
    }

    /// Creates the error for a dependency `path` whose last name also occurs earlier in it.
    pub(crate) fn from_cycle<S: AsRef<str>>(code: Code, path: &[S]) -> Self {
        let names: Vec<&str> = path.iter().map(AsRef::as_ref).collect();
        let start = names.iter().position(|name| Some(name) == names.last()).unwrap_or(0);
        Self::new(code, format!("cycle: {}", names[start..].join(" -> ")))
    }

    /// Creates the error for a `name` that is not among `candidates`. `noun` is what the names identify.
    pub fn from_unknown_name<S: AsRef<str>>(
        code: Code,
        noun: &str,
        name: &str,
        candidates: impl IntoIterator<Item = S>,
    ) -> Self {
        Self::new(code, format!("unknown {noun} `{name}`")).with_suggestion(name, candidates)
    }

    /// Returns the diagnostics of all `errors` as one error, or `Ok` if there are none.
    pub fn combine(errors: impl IntoIterator<Item = Self>) -> Result<()> {
        let diagnostics: Vec<Diagnostic> = errors.into_iter().flat_map(|error| error.0).collect();
        if diagnostics.is_empty() { Ok(()) } else { Err(Self(diagnostics)) }
    }

    /// Returns every diagnostic; there is at least one.
    pub fn get_diagnostics(&self) -> &[Diagnostic] {
        &self.0
    }

    /// Sets the help of the first diagnostic. Empty text removes it.
    #[must_use]
    pub fn with_help(mut self, help: impl Into<String>) -> Self {
        let help = help.into();
        self.0[0].help = if help.is_empty() { None } else { Some(help) };
        self
    }

    /// Sets the help of the first diagnostic to the `candidates` for the misspelled `name`, and proposes the nearest.
    pub(crate) fn with_suggestion<S: AsRef<str>>(self, name: &str, candidates: impl IntoIterator<Item = S>) -> Self {
        let candidates = Vec::from_iter(candidates);
        let nearest = find_nearest(name, candidates.iter().map(AsRef::as_ref));
        let fix = nearest.map(|new| Fix::ReplaceName { old: name.to_owned(), new: new.to_owned() });
        self.with_help(suggestion::format_candidates(nearest, &candidates)).with_fixes(fix)
    }

    /// Adds `fixes` to the first diagnostic.
    pub(crate) fn with_fixes(mut self, fixes: impl IntoIterator<Item = Fix>) -> Self {
        self.0[0].fixes.extend(fixes);
        self
    }

    /// Sets the span of each diagnostic that has none.
    pub(crate) fn with_span(mut self, span: Span) -> Self {
        for diagnostic in self.0.iter_mut().filter(|diagnostic| diagnostic.span.is_none()) {
            if diagnostic.help.is_none() && span.get_source_line().contains('\u{a0}') {
                diagnostic.help = Some("this line contains a no-break space (U+00A0); replace it with a space".into());
            }
            diagnostic.span = Some(span.clone());
        }
        self
    }

    /// Puts `prefix` before each message.
    pub(crate) fn with_prefix(mut self, prefix: &str) -> Self {
        for diagnostic in &mut self.0 {
            diagnostic.message.insert_str(0, prefix);
        }
        self
    }
}

impl From<Diagnostic> for Error {
    fn from(diagnostic: Diagnostic) -> Self {
        Self(vec![diagnostic])
    }
}

impl Deref for Error {
    type Target = Diagnostic;

    fn deref(&self) -> &Diagnostic {
        &self.0[0]
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let texts: Vec<String> = self.0.iter().map(Diagnostic::to_string).collect();
        f.write_str(&texts.join("\n\n"))
    }
}

impl std::error::Error for Error {}
