//! The corrections that a diagnostic proposes, as data from which an editor computes text edits.

/// A correction at the span of a [`Diagnostic`](super::Diagnostic).
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Fix {
    /// Replace a misspelled name.
    ReplaceName {
        /// The name as written.
        old: String,
        /// The most similar known name.
        new: String,
    },
    /// Declare an input of this name in `promptc.toml`.
    DeclareInput(String),
    /// Render the text only if the tool of this name is enabled.
    GuardWithTool(String),
}
