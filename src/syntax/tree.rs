//! A document of any format, as a tree with source offsets.

use std::cell::Cell;
use std::fmt;
use std::rc::Rc;

pub(super) const MAX_DEPTH: usize = 128;

pub(super) struct Node {
    pub offset: usize,
    pub value: NodeValue,
    /// A YAML tag that has no meaning for this value.
    pub unsupported_tag: Option<String>,
    /// The number of nested collections, including this one.
    pub height: usize,
    /// Set on a key whose entry has been reported, so that the next pass finds the next error.
    pub is_skipped: Cell<bool>,
}

pub(super) enum NodeValue {
    String(String),
    /// Any other scalar. In YAML it has a `spelling`, which is its value where a string is expected.
    Literal {
        value: Literal,
        spelling: Option<String>,
    },
    List(Vec<Rc<Node>>),
    Map(Vec<Entry>),
}

#[derive(Clone, Copy)]
pub(super) enum Literal {
    Null,
    Bool(bool),
    Signed(i64),
    Unsigned(u64),
    Float(f64),
}

pub(super) struct Entry {
    pub key: Rc<Node>,
    pub value: Rc<Node>,
}

pub(super) enum TreeError {
    Syntax { message: String, offset: usize },
    TooDeep { offset: usize },
}

impl Node {
    pub fn new(offset: usize, value: NodeValue) -> Self {
        let height = match &value {
            NodeValue::String(_) | NodeValue::Literal { .. } => 0,
            NodeValue::List(items) => 1 + items.iter().map(|item| item.height).max().unwrap_or(0),
            NodeValue::Map(entries) => {
                1 + entries.iter().map(|entry| entry.key.height.max(entry.value.height)).max().unwrap_or(0)
            }
        };
        Self { offset, value, unsupported_tag: None, height, is_skipped: Cell::new(false) }
    }

    pub fn is_null(&self) -> bool {
        matches!(self.value, NodeValue::Literal { value: Literal::Null, .. })
    }

    /// Returns whether it is the value of a YAML key that nothing follows.
    pub fn is_omitted(&self) -> bool {
        self.is_null() && self.get_text() == Some("")
    }

    /// Returns its value where a string is expected.
    pub fn get_text(&self) -> Option<&str> {
        match &self.value {
            NodeValue::String(text) => Some(text),
            NodeValue::Literal { spelling, .. } => spelling.as_deref(),
            NodeValue::List(_) | NodeValue::Map(_) => None,
        }
    }
}

impl fmt::Display for Literal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Null => f.write_str("null"),
            Self::Bool(value) => write!(f, "{value}"),
            Self::Signed(value) => write!(f, "{value}"),
            Self::Unsigned(value) => write!(f, "{value}"),
            Self::Float(value) => write!(f, "{value:?}"),
        }
    }
}

impl From<Literal> for NodeValue {
    fn from(value: Literal) -> Self {
        Self::Literal { value, spelling: None }
    }
}
