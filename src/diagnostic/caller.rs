//! Who receives a message, which determines how the message names an option.

/// The front end that made a request.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Caller {
    /// A Rust program or one of the packages, which passes options as keys.
    Library,
    /// The `promptc` command, which takes options as flags.
    Command,
}

impl Caller {
    /// Returns the option `key` in backticks, as this caller spells it.
    pub(crate) fn format_option(self, key: &str) -> String {
        match self {
            Self::Library => format!("`{key}`"),
            Self::Command => format!("`--{}`", key.replace('_', "-")),
        }
    }
}
