//! The tree that the evaluator runs: smaller than MiniJinja's AST, owned, and with [`Operator`]s for all operations.

use std::rc::Rc;

use indexmap::IndexSet;

use super::{Argument, Call, Operator, TermId};

/// A lowered template, or an expression as one `Print`. Offsets are those of the text as the pack has it.
#[derive(Default)]
pub(crate) struct Source {
    pub(super) body: Vec<Statement>,
    /// Every name that it reads, and every name that it assigns.
    pub read_names: IndexSet<Rc<str>>,
    pub assigned_names: IndexSet<Rc<str>>,
    /// The files that it includes, imports or extends; `None` where the name is computed.
    pub dependencies: Vec<Option<String>>,
    /// Whether it may read a name that it computes, by calling the filter of guarded names.
    pub(super) has_computed_lookup: bool,
    /// The offset of the first visible character of each literal.
    pub output_offsets: Vec<u32>,
    /// A literal that is equal for two sources only if they are.
    pub(super) syntax_key: TermId,
}

pub(super) enum Statement {
    Text {
        /// Lines and line breaks, with their offsets.
        lines: Vec<(TermId, u32)>,
        /// The offset of the first character that is not blank.
        visible_offset: Option<u32>,
    },
    Print(Expression),
    Evaluate(Expression),
    If {
        test: Expression,
        body: Vec<Statement>,
        else_body: Vec<Statement>,
    },
    For(Box<Loop>),
    With(Vec<Statement>),
    Set(Target, Expression),
    Include {
        name: Expression,
        ignore_missing: bool,
    },
    /// Binds the module to a target, or each of `names` to one.
    Import {
        name: Expression,
        module: Option<Target>,
        names: Vec<(Rc<str>, Target)>,
    },
    Continue,
    Break,
    /// A construct without an exact model, with statements that approximate it.
    Unmodeled {
        construct: &'static str,
        offset: u32,
        approximation: Vec<Statement>,
    },
}

pub(super) struct Loop {
    pub target: Target,
    pub iterable: Expression,
    pub filter: Option<Expression>,
    pub body: Vec<Statement>,
    pub else_body: Vec<Statement>,
}

pub(super) struct Macro {
    pub parameters: Vec<MacroParameter>,
    pub body: Vec<Statement>,
    /// The names that its declaration captures.
    pub free_names: Vec<Rc<str>>,
    pub accepts_caller: bool,
}

pub(super) struct MacroParameter {
    pub name: Rc<str>,
    pub default: Option<Expression>,
}

pub(super) enum Target {
    Name(Rc<str>),
    Attribute(Expression, Rc<str>),
    Tuple(Vec<Target>),
}

#[derive(Clone)]
pub(super) struct Expression {
    pub node: Rc<Node>,
    pub offset: u32,
}

pub(super) enum Node {
    /// A guarded name need not be declared.
    Name {
        name: Rc<str>,
        is_guarded: bool,
    },
    Constant(TermId),
    Not(Expression),
    And(Expression, Expression),
    Or(Expression, Expression),
    If {
        test: Expression,
        value: Expression,
        otherwise: Expression,
    },
    /// The first operand, and each further one with its comparison to the one before it.
    Compare(Expression, Vec<(Comparison, Expression)>),
    Apply(Operator, Vec<Expression>),
    Call {
        callee: Expression,
        arguments: Rc<[Argument]>,
        values: Vec<Expression>,
    },
    MethodCall {
        receiver: Expression,
        call: Call,
        values: Vec<Expression>,
    },
    Capture(Vec<Statement>),
    Macro(Rc<Macro>),
    Unmodeled {
        construct: &'static str,
    },
}

/// Every comparison is `==`, `<` or `in`, so that equivalent spellings give one term.
pub(super) struct Comparison {
    pub operator: Operator,
    pub is_swapped: bool,
    pub is_negated: bool,
}

impl Expression {
    pub fn new(node: Node, offset: u32) -> Self {
        Self { node: Rc::new(node), offset }
    }
}
