//! The named things of a pack, and their occurrences in files.

use std::ops::Range;

use crate::pack::{Data, canonicalize_id};
use crate::source::normalize_path;

/// A set of names that are resolved together.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(super) enum Namespace {
    /// Inputs, defines, placeholders and the names that promptc provides.
    Variable,
    /// Tool ids and wire names.
    Tool,
    Component,
    Include,
    Variant,
    /// Shared tool parameters.
    Parameter,
    /// The keys of the value at this path. `list[]` is an element of `list`.
    Attribute(String),
    /// The values that the variable or attribute at this path can have.
    Value(String),
    /// String literals of unknown meaning.
    Literal,
}

/// A name in its canonical spelling.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(super) struct Symbol {
    pub namespace: Namespace,
    pub name: String,
}

/// What a declaration declares.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum DeclarationKind {
    Input,
    Define,
    Placeholder,
    Tool,
    Component,
    Include,
    Variant,
    Parameter,
}

pub(super) struct Declaration {
    pub kind: DeclarationKind,
    /// The name as written.
    pub spelling: String,
    /// The keys or the text that it declares.
    pub value: Option<Data>,
}

pub(super) struct Occurrence {
    pub symbol: Symbol,
    /// Empty if the name of the file declares the symbol.
    pub range: Range<usize>,
    pub declaration: Option<Declaration>,
    /// Whether the text at `range` may denote something else, such as a local variable.
    pub is_ambiguous: bool,
    /// The local variables in scope.
    pub locals: Vec<String>,
}

impl Symbol {
    pub fn new(namespace: Namespace, name: &str) -> Self {
        let (namespace, name) = match namespace {
            Namespace::Variable if name == "CWD" => (namespace, "cwd".to_owned()),
            Namespace::Variable if let Some(id) = name.strip_suffix("_SECTION") => (Namespace::Component, id.into()),
            Namespace::Tool | Namespace::Component => (namespace, canonicalize_id(name)),
            Namespace::Include => (namespace, normalize_path(name)),
            Namespace::Variant => (namespace, name.to_lowercase()),
            _ => (namespace, name.to_owned()),
        };
        Self { namespace, name }
    }
}

impl DeclarationKind {
    pub(super) fn get_namespace(self) -> Namespace {
        match self {
            Self::Input | Self::Define | Self::Placeholder => Namespace::Variable,
            Self::Tool => Namespace::Tool,
            Self::Component => Namespace::Component,
            Self::Include => Namespace::Include,
            Self::Variant => Namespace::Variant,
            Self::Parameter => Namespace::Parameter,
        }
    }

    pub(super) fn get_noun(self) -> &'static str {
        match self {
            Self::Input => "input",
            Self::Define => "define",
            Self::Placeholder => "placeholder",
            Self::Tool => "tool",
            Self::Component => "component",
            Self::Include => "include",
            Self::Variant => "variant",
            Self::Parameter => "shared parameter",
        }
    }
}

impl Occurrence {
    pub fn new(namespace: Namespace, name: &str, range: Range<usize>) -> Self {
        Self { symbol: Symbol::new(namespace, name), range, declaration: None, is_ambiguous: false, locals: Vec::new() }
    }

    pub fn from_declaration(kind: DeclarationKind, name: &str, range: Range<usize>, value: Option<&Data>) -> Self {
        let declaration = Some(Declaration { kind, spelling: name.to_owned(), value: value.cloned() });
        Self { declaration, ..Self::new(kind.get_namespace(), name, range) }
    }
}
