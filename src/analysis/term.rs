//! Symbolic values. Terms are interned, so two values are provably equal if their ids are.
//!
//! The `interpreter` module defines what each term means.

use std::rc::Rc;
use std::sync::Arc;

use minijinja::Value;

use super::constant::Constant;
use super::{Condition, Marker, Operator, Segment, SourcePosition};
use crate::pack::{Input, Kind, ToolId};
use crate::render::ModelObject;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct TermId(pub(super) u32);

#[derive(Debug, PartialEq, Eq, Hash)]
pub(crate) enum Term {
    Literal(Arc<str>),
    /// A concrete value that is neither plain text nor a boolean.
    Constant(Constant),
    Boolean(Condition),
    Input(InputTerm),
    /// A property of the model, such as `model.name`.
    Model(ModelField),
    /// An element of a list, in a loop at the given nesting depth.
    Item(TermId, u32),
    /// Alternatives whose conditions are disjoint.
    Choice(Vec<Guarded>),
    /// A list whose elements are each present under a condition.
    List(Vec<Guarded>),
    /// A map whose keys are distinct literals.
    Map(Vec<(TermId, TermId)>),
    Text(Vec<Segment>),
    /// An operation that MiniJinja evaluates once its operands are known.
    Apply(Operator, Vec<TermId>),
    /// A function that templates have no syntax for.
    Derived(Function, Vec<TermId>),
    /// A segment that is structure, and not text.
    Marker(Marker, Vec<TermId>),
    Object(Object),
    /// The value of a name or key that does not exist, with its source text and the map that lacks it.
    Undefined(Rc<str>, Option<TermId>, SourcePosition),
    /// The result of an operation that failed. It causes no further error.
    Invalid,
    /// A local variable on the paths where it has not been assigned.
    Unbound,
}

/// A term that is present under a condition.
pub(crate) type Guarded = (Condition, TermId);

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) struct InputTerm {
    pub name: Arc<str>,
    pub value_type: Type,
    pub has_fields: bool,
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
    /// Whether the API is Responses. An id can select either OpenAI format wherever the table has one of them.
    UsesResponses,
}

/// A value with behavior, which the evaluator resolves. It is never an operand of a residual.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) enum Object {
    Model(ModelObject),
    Tools,
    Tool(ToolId),
    /// A global function, by name.
    Function(Rc<str>),
    Loop(LoopId),
    Macro(MacroId),
    Module(ModuleId),
    Namespace(NamespaceId),
}

// Indices into the tables of one evaluator.
index_vec::define_index_type! { pub(crate) struct LoopId = u32; }
index_vec::define_index_type! { pub(crate) struct MacroId = u32; }
index_vec::define_index_type! { pub(crate) struct ModuleId = u32; }
index_vec::define_index_type! { pub(crate) struct NamespaceId = u32; }

/// Each variant lists its operands.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Function {
    /// `[item, filter]`: an attribute of `loop`, over open-ended data.
    ItemLoop(LoopAttribute),
    /// `[list, index]`: the same over a [`Term::List`], at the element that has `index` among all, present or not.
    ListLoop(LoopAttribute),
    /// `[item, condition]`: whether the condition is true for some element.
    Any,
    /// `[condition]`: whether the condition is true for some elements of all the loops that it depends on.
    Exists,
    /// `[term]`: whether evaluating the term fails.
    Fails,
    /// `[item, filter, breaks, initial, next, initial, next, ...]`: a loop that has state. Each pair is one namespace
    /// attribute. `breaks` and each `next` are those of one iteration, in terms of [`Self::Carried`].
    Fold,
    /// `[item]`: inside a fold, the value of the attribute with this index when an iteration starts.
    Carried(usize, Type),
    /// `[fold]`: the same for the current element, outside the fold.
    State(usize, Type),
    /// `[fold]`: the value of the attribute with this index after the loop.
    Final(usize, Type),
    /// `[fold]`: whether no iteration before the current one breaks.
    IsRunning,
    /// `[servers, tool, condition]`: `mcp_servers` with only the tools for which the condition is true.
    EnabledServers,
    /// `[text]`: the boolean or the integer that the text of a placeholder spells, or else the text.
    Placeholder,
    /// `[schema, instruction]`: the JSON Schema of a parameter with its description.
    ParameterSchema,
    /// `[parameters]`: the JSON Schema of a tool that declares `parameters`.
    ToolSchema,
    /// `[schema]`: the parameters of a tool that has a whole `schema`.
    SchemaParameters,
    /// `[name, earlier]`: the built-in XML definition of a tool. `earlier` has an element for each enabled tool of the
    /// same name before it.
    ToolDefinition,
    /// `[]`: the `result` that the component `tool_result` formats, and its built-in text.
    ToolResult,
    ToolResultText,
    /// Any operands: an unknown function of them.
    Opaque,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum LoopAttribute {
    First,
    Last,
    Index,
    Index0,
    ReverseIndex,
    ReverseIndex0,
    Length,
    PreviousItem,
    NextItem,
}

/// What is statically known about a value, unless computing it fails.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Type {
    Text,
    Boolean,
    Integer,
    Number,
    List,
    Map,
    /// A list, a tuple, or a lazy sequence, whose length may be unknown.
    Sequence,
    /// Any value but an undefined one.
    Defined,
    Unknown,
}

impl Term {
    pub fn from_input(input: &Input) -> Self {
        let value_type = Type::from_kind(input.kind);
        Self::Input(InputTerm { name: (*input.name).into(), value_type, has_fields: !input.fields.is_empty() })
    }

    /// Returns the terms that this one is built from.
    pub fn list_operands(&self) -> Vec<TermId> {
        match self {
            Self::Item(list, _) => vec![*list],
            Self::Choice(entries) | Self::List(entries) => entries.iter().map(|&(_, term)| term).collect(),
            Self::Map(entries) => entries.iter().flat_map(|&(key, value)| [key, value]).collect(),
            Self::Text(segments) => segments.iter().map(|segment| segment.term).collect(),
            Self::Apply(_, operands) | Self::Derived(_, operands) | Self::Marker(_, operands) => operands.clone(),
            Self::Literal(_)
            | Self::Constant(_)
            | Self::Boolean(_)
            | Self::Input(_)
            | Self::Model(_)
            | Self::Object(_)
            | Self::Undefined(..)
            | Self::Invalid
            | Self::Unbound => Vec::new(),
        }
    }

    /// Returns the conditions that this term contains directly.
    pub fn list_conditions(&self) -> Vec<Condition> {
        match self {
            Self::Boolean(condition) => vec![*condition],
            Self::Choice(entries) | Self::List(entries) => entries.iter().map(|&(condition, _)| condition).collect(),
            Self::Text(segments) => segments.iter().map(|segment| segment.condition).collect(),
            _ => Vec::new(),
        }
    }
}

impl LoopAttribute {
    const NAMES: [(&str, Self); 9] = [
        ("first", Self::First),
        ("last", Self::Last),
        ("index", Self::Index),
        ("index0", Self::Index0),
        ("revindex", Self::ReverseIndex),
        ("revindex0", Self::ReverseIndex0),
        ("length", Self::Length),
        ("previtem", Self::PreviousItem),
        ("nextitem", Self::NextItem),
    ];

    pub fn from_name(name: &str) -> Option<Self> {
        Self::NAMES.into_iter().find(|(known, _)| *known == name).map(|(_, attribute)| attribute)
    }

    pub fn get_name(self) -> &'static str {
        Self::NAMES.into_iter().find(|(_, attribute)| *attribute == self).map_or("", |(name, _)| name)
    }

    /// Returns its value at `index` of `length` elements. `get_element` returns the element at an index.
    pub fn compute_value<T>(
        self,
        index: usize,
        length: usize,
        convert: impl FnOnce(Value) -> T,
        get_element: impl FnOnce(Option<usize>) -> T,
    ) -> T {
        match self {
            Self::First => convert((index == 0).into()),
            Self::Last => convert((index + 1 == length).into()),
            Self::Index => convert((index + 1).into()),
            Self::Index0 => convert(index.into()),
            Self::ReverseIndex => convert(length.saturating_sub(index).into()),
            Self::ReverseIndex0 => convert(length.saturating_sub(index + 1).into()),
            Self::Length => convert(length.into()),
            Self::PreviousItem => get_element(index.checked_sub(1)),
            Self::NextItem => get_element(Some(index + 1).filter(|next| *next < length)),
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

    /// Returns the narrowest type that includes both.
    pub fn join(self, other: Self) -> Self {
        if self == other {
            self
        } else if self == Self::Unknown || other == Self::Unknown {
            Self::Unknown
        } else if self.is_numeric() && other.is_numeric() {
            Self::Number
        } else if self.is_sequence() && other.is_sequence() {
            Self::Sequence
        } else {
            Self::Defined
        }
    }

    pub fn is_numeric(self) -> bool {
        matches!(self, Self::Integer | Self::Number)
    }

    pub fn is_scalar(self) -> bool {
        matches!(self, Self::Text | Self::Boolean | Self::Integer | Self::Number)
    }

    pub fn is_sequence(self) -> bool {
        matches!(self, Self::List | Self::Sequence)
    }

    pub fn has_length(self) -> bool {
        matches!(self, Self::Text | Self::List | Self::Map)
    }
}
