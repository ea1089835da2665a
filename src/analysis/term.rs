//! Symbolic values. Terms are interned, so two values are provably equal if their ids are.

use std::hash::{Hash, Hasher};
use std::rc::Rc;
use std::sync::Arc;

use minijinja::Value;

use super::Condition;
use crate::pack::{Kind, ToolId};

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct TermId(pub(super) u32);

#[derive(Debug, PartialEq, Eq, Hash)]
pub(crate) enum Term {
    Literal(Arc<str>),
    /// A concrete value that is neither text nor a boolean.
    Constant(Constant),
    Boolean(Condition),
    /// The value of an input, with the name of its type.
    Input(Arc<str>, Type),
    /// An attribute of the model, such as `model.name`.
    Model(ModelField),
    /// An element of a list, in a loop at the given nesting depth.
    Item(TermId, u32),
    /// Alternatives whose conditions are disjoint.
    Choice(Vec<(Condition, TermId)>),
    /// A list whose elements are each present under a condition.
    List(Vec<(Condition, TermId)>),
    Map(Vec<(TermId, TermId)>),
    Text(Vec<Segment>),
    /// An operation that MiniJinja evaluates once its operands are known.
    Apply(Rc<Operator>, Vec<TermId>),
    /// An operation that only a real build can evaluate.
    Marker(Marker, Vec<TermId>),
    Object(Object),
    /// The value of a name or key that does not exist, with its source text and the map that lacks it.
    Undefined(Rc<str>, Option<TermId>, Origin),
    /// The result of an operation that failed. It causes no further error.
    Invalid,
    /// A local variable on the paths where it has not been assigned.
    Unbound,
}

/// A value with a `key` that distinguishes `1`, `1.0` and `true`, which MiniJinja's equality does not.
#[derive(Debug)]
pub(crate) struct Constant {
    pub value: Value,
    pub key: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum ModelField {
    Id,
    Name,
    Line,
    /// The family of a model of no known line, which its vendor prefix decides.
    VendorFamily,
    Version,
    Provider,
    /// False for a model that cannot call functions, even at a provider with native tools.
    FunctionCalling,
}

/// A value with behavior, which the evaluator resolves. An index refers to the evaluator's own tables.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Object {
    Model,
    Provider,
    Tools,
    Tool(ToolId),
    Loop(usize),
    Macro(usize),
    Module(usize),
    Namespace(usize),
    NamespaceConstructor,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Marker {
    LoopStart,
    LoopEnd,
    Break,
    /// Blank lines are trimmed here, if the adjacent residual produces any.
    TrimStart,
    TrimEnd,
    /// A separator that is present only if residuals around it are not blank.
    Separator,
    /// The section or message reads a volatile input.
    Volatile,
    /// The built-in XML definition of the tool with this wire name.
    ToolDefinition,
    /// The start of a named field of the compiled form, such as a tool's description.
    Field,
    /// A template with a construct that is not modeled, identified by its sources and by the values of its names.
    Opaque,
    /// A value that is a function of the operands, such as `loop.index`. The first operand names the function.
    Derived(Type),
}

/// What is statically known about a value.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Type {
    Text,
    Boolean,
    Integer,
    Number,
    List,
    Map,
    /// A list, or a lazy sequence, whose length may be unknown.
    Sequence,
    /// Any value but an undefined one.
    Defined,
    Unknown,
}

#[derive(Debug, PartialEq, Eq, Hash)]
pub(crate) struct Operator {
    pub kind: OperatorKind,
    /// The attribute, filter, test, method or symbol.
    pub name: Rc<str>,
    /// A MiniJinja expression in which `$0`, `$1` and so on stand for the operands.
    pub pattern: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum OperatorKind {
    Attribute,
    Index,
    Slice,
    Equal,
    Less,
    /// `$0 in $1`.
    Contains,
    Concat,
    Arithmetic,
    Filter,
    Test,
    Method,
    List,
    Map,
    /// Takes one element of a sequence that is assigned to several names.
    Unpack,
    /// Formats the operand as `{{ }}` does.
    Print,
    Other,
}

/// A position in a template or an expression.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Origin {
    /// An index into the sources of the [`AnalysisArena`](super::AnalysisArena).
    pub source: u32,
    pub offset: u32,
}

/// A part of the output: a literal without line breaks, one line break, a residual or a marker.
/// Segments compare by condition and term only.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Segment {
    pub condition: Condition,
    pub term: TermId,
    /// `None` for text that promptc adds.
    pub origin: Option<Origin>,
    /// Whether the text is written at `origin`, and not computed by a tag there.
    pub is_verbatim: bool,
    /// An index into the subjects of the [`Program`](super::Program).
    pub subject: u32,
}

impl Term {
    /// Returns the terms that this one is built from.
    pub fn list_operands(&self) -> Vec<TermId> {
        match self {
            Self::Item(list, _) => vec![*list],
            Self::Choice(entries) | Self::List(entries) => entries.iter().map(|entry| entry.1).collect(),
            Self::Map(entries) => entries.iter().flat_map(|&(key, value)| [key, value]).collect(),
            Self::Text(segments) => segments.iter().map(|segment| segment.term).collect(),
            Self::Apply(_, operands) | Self::Marker(_, operands) => operands.clone(),
            _ => Vec::new(),
        }
    }

    /// Returns the conditions that this term contains directly.
    pub fn list_conditions(&self) -> Vec<Condition> {
        match self {
            Self::Boolean(condition) => vec![*condition],
            Self::Choice(entries) | Self::List(entries) => entries.iter().map(|entry| entry.0).collect(),
            Self::Text(segments) => segments.iter().map(|segment| segment.condition).collect(),
            _ => Vec::new(),
        }
    }
}

impl Type {
    pub fn from_kind(kind: Kind) -> Self {
        match kind {
            Kind::Text => Self::Text,
            Kind::Bool => Self::Boolean,
            Kind::Integer => Self::Integer,
            Kind::Number => Self::Number,
            Kind::List => Self::List,
            Kind::Map => Self::Map,
        }
    }

    pub fn is_numeric(self) -> bool {
        matches!(self, Self::Integer | Self::Number)
    }

    pub fn is_sequence(self) -> bool {
        matches!(self, Self::List | Self::Sequence)
    }

    pub fn has_length(self) -> bool {
        matches!(self, Self::Text | Self::List | Self::Map)
    }
}

impl Operator {
    pub fn new(kind: OperatorKind, name: &str, pattern: impl Into<String>) -> Rc<Self> {
        Rc::new(Self { kind, name: name.into(), pattern: pattern.into() })
    }

    pub fn from_attribute(name: &str) -> Rc<Self> {
        Self::new(OperatorKind::Attribute, name, format!("$0.{name}"))
    }

    pub fn from_filter(name: &str) -> Rc<Self> {
        Self::new(OperatorKind::Filter, name, format!("$0 | {name}"))
    }

    /// Replaces each `$N` of the pattern with `format_operand(N)`.
    pub fn format_pattern(&self, format_operand: impl Fn(usize) -> String) -> String {
        let mut parts = self.pattern.split('$');
        let head = parts.next().unwrap_or_default().to_owned();
        parts.fold(head, |text, part| {
            let (digits, rest) = part.split_at(part.bytes().take_while(u8::is_ascii_digit).count());
            text + &format_operand(digits.parse().unwrap_or(0)) + rest
        })
    }
}

impl Segment {
    pub fn new(condition: Condition, term: TermId) -> Self {
        Self { condition, term, origin: None, is_verbatim: false, subject: 0 }
    }

    pub fn get_key(&self) -> (Condition, TermId) {
        (self.condition, self.term)
    }
}

impl PartialEq for Segment {
    fn eq(&self, other: &Self) -> bool {
        self.get_key() == other.get_key()
    }
}

impl Eq for Segment {}

impl Hash for Segment {
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_u64(u64::from(self.condition.get_id()) << 32 | u64::from(self.term.0));
    }
}

impl PartialEq for Constant {
    fn eq(&self, other: &Self) -> bool {
        self.key == other.key
    }
}

impl Eq for Constant {}

impl Hash for Constant {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.key.hash(state);
    }
}
