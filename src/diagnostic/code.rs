//! The stable identifier of each kind of diagnostic.

use std::fmt;

use serde::{Serialize, Serializer};

macro_rules! define_codes {
    ($($(#[$doc:meta])+ $variant:ident = $name:literal,)+) => {
        /// The kind of a [`Diagnostic`](super::Diagnostic). Users write the names in `[check] allow`, so they never change.
        #[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
        #[non_exhaustive]
        pub enum Code {
            $($(#[$doc])+ $variant,)+
        }

        impl Code {
            /// Every code.
            pub const ALL: &[Self] = &[$(Self::$variant,)+];

            /// Returns the kebab-case name, such as `tool-not-offered`.
            pub fn as_str(self) -> &'static str {
                match self {
                    $(Self::$variant => $name,)+
                }
            }
        }
    };
}

define_codes! {
    /// A file or stream cannot be read or written.
    Io = "io",
    /// A git command failed.
    Git = "git",
    /// Input exceeds a documented limit of size, nesting or steps.
    LimitExceeded = "limit-exceeded",
    /// A flag or request key is missing, invalid or in conflict with another.
    Usage = "usage",
    /// A file is not valid YAML, TOML, JSON or text, or has an unknown or repeated key.
    InvalidFile = "invalid-file",
    /// The declarations of a pack are inconsistent.
    InvalidPack = "invalid-pack",
    /// A model id or a provider is invalid.
    InvalidModel = "invalid-model",
    /// An input is undeclared or unset, or its value does not match its declaration.
    InvalidInput = "invalid-input",
    /// A request body cannot be built for the API.
    InvalidRequest = "invalid-request",
    /// A conversation is malformed.
    InvalidConversation = "invalid-conversation",
    /// A response body or stream is malformed or incomplete.
    InvalidReply = "invalid-reply",
    /// The provider responded with an error.
    ProviderError = "provider-error",
    /// A workspace cannot be scanned safely.
    Workspace = "workspace",
    /// A bug in promptc, such as a panic.
    Internal = "internal",
    /// No file defines the requested prompt.
    UnknownPrompt = "unknown-prompt",
    /// No file defines the requested variant.
    UnknownVariant = "unknown-variant",
    /// A template or condition has a syntax error, or fails for some inputs.
    TemplateError = "template-error",
    /// Template syntax discards text that looks like content.
    DiscardedText = "discarded-text",
    /// The output contains `{{NAME}}` for a known name.
    UnexpandedName = "unexpanded-name",
    /// Text references a tool that is disabled.
    ToolNotOffered = "tool-not-offered",
    /// An enabled XML tool has no definition in the prompt.
    ToolNotDescribed = "tool-not-described",
    /// An enabled tool has an empty description.
    MissingDescription = "missing-description",
    /// More tools are enabled than the API accepts.
    TooManyTools = "too-many-tools",
    /// A `[check] require` condition can be false.
    RequirementBroken = "requirement-broken",
    /// A condition compares with a value that is not among the choices.
    UnknownChoice = "unknown-choice",
    /// No file defines a referenced component.
    UnknownComponent = "unknown-component",
    /// No file defines a referenced tool.
    UnknownTool = "unknown-tool",
    /// A tool form applies to no variant.
    OrphanToolForm = "orphan-tool-form",
    /// A component override applies to no variant.
    OrphanOverride = "orphan-override",
    /// Two tools with one wire name are enabled together.
    DuplicateToolName = "duplicate-tool-name",
    /// A provider rejects a tool or parameter name.
    IllegalName = "illegal-name",
    /// An example routes to another variant or model line.
    MisroutedExample = "misrouted-example",
    /// Two variants with equal priority match together.
    AmbiguousMatch = "ambiguous-match",
    /// A variant has a `match` and no example.
    MissingExample = "missing-example",
    /// Nothing places or includes a component.
    UnusedComponent = "unused-component",
    /// No variant or prompt lists a tool.
    UnusedTool = "unused-tool",
    /// No template or condition reads an input.
    UnusedInput = "unused-input",
    /// Text is unreachable for every model and input.
    UnrenderedText = "unrendered-text",
    /// A prompt can exceed the variant's `budget`.
    OverBudget = "over-budget",
    /// A tool reads a volatile input.
    VolatileTool = "volatile-tool",
    /// A `match` reads a volatile input.
    VolatileMatch = "volatile-match",
    /// An early section reads a volatile input.
    VolatileEarly = "volatile-early",
    /// A file contains a control, zero-width, bidirectional or tag character.
    InvisibleCharacter = "invisible-character",
    /// A template exceeds the step budget of the analysis, so it is not checked.
    NotAnalyzed = "not-analyzed",
}

impl Code {
    /// Returns the code called `name`, ignoring case.
    pub fn from_name(name: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|code| code.as_str().eq_ignore_ascii_case(name))
    }
}

impl fmt::Display for Code {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.as_str())
    }
}

impl Serialize for Code {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.as_str())
    }
}
