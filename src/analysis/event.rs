//! What evaluation does besides producing output.

use std::fmt;
use std::rc::Rc;

use indexmap::IndexMap;

use super::{Condition, SourcePosition, TermId};
use crate::Error;

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) enum Event {
    /// An undefined value is used. The term is its [`Term::Undefined`](super::Term::Undefined).
    Undefined(TermId),
    /// An error that does not depend on open-ended values.
    Failure {
        origin: Option<SourcePosition>,
        error: Error,
        /// Whether it is reported even if no build that shows it is found.
        is_certain: bool,
    },
    /// A term that fails for some values of its operands is evaluated.
    Fallible(SourcePosition, TermId),
    /// An input that has no default is read. The term is its [`Term::Input`](super::Term::Input).
    RequiredInput(TermId),
    /// The volatile input with this index is read.
    Volatile(SourcePosition, usize),
    /// `tools` is passed to a filter, so the text that describes a tool cannot be recognized.
    ToolsFiltered,
    /// The template is opaque.
    Unmodeled(SourcePosition, Limitation),
    /// An event that may not occur in a build. It guides the search for errors, and is no part of a proof.
    Hint(Rc<Event>),
}

/// Each event, with the condition under which it occurs. An event occurs if its condition is true for some elements of
/// the loops that it depends on.
pub(crate) type Events = IndexMap<Event, Condition, foldhash::fast::RandomState>;

/// Why a template is opaque.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) enum Limitation {
    /// A construct that is not on the allow-list, by its description.
    Construct(Rc<str>),
    /// It takes too many steps, or builds too large a value.
    Budget,
}

impl Event {
    /// Returns the term whose evaluation fails the build, if it fails. The invalid term always does.
    pub fn get_failing_term(&self) -> Option<TermId> {
        match self {
            Self::Undefined(_) | Self::Failure { .. } => Some(TermId::INVALID),
            Self::Fallible(_, term) | Self::RequiredInput(term) => Some(*term),
            Self::Volatile(..) | Self::ToolsFiltered | Self::Unmodeled(..) | Self::Hint(_) => None,
        }
    }

    pub fn unwrap_hint(&self) -> &Self {
        if let Self::Hint(event) = self { event } else { self }
    }

    /// Wraps a failure in a hint. Any other event is returned as it is.
    pub fn into_hint(self) -> Self {
        if self.get_failing_term().is_some() { Self::Hint(Rc::new(self)) } else { self }
    }
}

impl fmt::Display for Limitation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Construct(description) => write!(f, "{description} is not modeled"),
            Self::Budget => f.write_str("the analysis exceeds its step budget"),
        }
    }
}
