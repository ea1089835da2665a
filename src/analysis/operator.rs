//! The operations that MiniJinja evaluates on values. An operator has no operands of its own.

use std::rc::Rc;

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) enum Operator {
    Attribute(Rc<str>),
    /// An attribute that is the operand of `default` or of a test, and so need not be declared.
    GuardedAttribute(Rc<str>),
    Index,
    /// The operands are the sequence, then the bounds that are present.
    Slice(SliceBounds),
    Equal,
    Less,
    /// The first operand is in the second.
    Contains,
    Concat,
    Arithmetic(Arithmetic),
    Negate,
    List,
    Tuple,
    /// The operands are keys and values in turn.
    Map,
    /// The operands of these three are the subject, then the arguments.
    Filter(Call),
    Test(Call),
    Method(Call),
    /// A global function. The operands are its arguments.
    Function(Call),
    /// Takes one element of a sequence that is assigned to `count` names.
    Unpack {
        index: usize,
        count: usize,
    },
    /// Formats the operand as `{{ }}` does.
    Print,
    /// Formats the operand as `~` does.
    Stringify,
    /// Converts a lazy sequence of known length to a list, as an assignment does.
    Materialize,
    /// Returns the operand of `each`, and fails unless it is a list.
    RequireList,
    /// Returns the operand. It hides the alternatives of a variable that has too many.
    Identity,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Arithmetic {
    Add,
    Subtract,
    Multiply,
    Divide,
    FloorDivide,
    Remainder,
    Power,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct SliceBounds {
    pub has_start: bool,
    pub has_stop: bool,
    pub has_step: bool,
}

/// The name of a filter, test, method or function, and how each argument is passed.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) struct Call {
    pub name: Rc<str>,
    pub arguments: Rc<[Argument]>,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) enum Argument {
    Positional,
    Keyword(Rc<str>),
    Splat,
    KeywordSplat,
}

impl Operator {
    pub fn from_filter(name: &str) -> Self {
        Self::Filter(Call::new(name, 0))
    }

    pub fn get_call(&self) -> Option<&Call> {
        match self {
            Self::Filter(call) | Self::Test(call) | Self::Method(call) | Self::Function(call) => Some(call),
            _ => None,
        }
    }

    pub fn get_call_name(&self) -> Option<&str> {
        self.get_call().map(|call| &*call.name)
    }

    pub fn get_attribute_name(&self) -> Option<&Rc<str>> {
        match self {
            Self::Attribute(name) | Self::GuardedAttribute(name) => Some(name),
            _ => None,
        }
    }

    pub fn is_filter(&self, names: &[&str]) -> bool {
        matches!(self, Self::Filter(call) if names.contains(&&*call.name))
    }

    /// Formats the operation as a MiniJinja expression. Each of `operands` must be safe to use without parentheses.
    pub fn format_source(&self, operands: &[String]) -> String {
        let subject = operands.first().map_or("", String::as_str);
        let format_binary = |symbol: &str| operands.join(&format!(" {symbol} "));
        match self {
            Self::Attribute(name) | Self::GuardedAttribute(name) => format!("{subject}.{name}"),
            Self::Index => format!("{subject}[{}]", operands[1]),
            Self::Slice(bounds) => format!("{subject}[{}]", bounds.format_source(&operands[1..])),
            Self::Equal => format_binary("=="),
            Self::Less => format_binary("<"),
            Self::Contains => format_binary("in"),
            Self::Concat => format_binary("~"),
            Self::Arithmetic(arithmetic) => format_binary(arithmetic.get_symbol()),
            Self::Negate => format!("-{subject}"),
            Self::List => format!("[{}]", operands.join(", ")),
            Self::Tuple if operands.len() == 1 => format!("({subject},)"),
            Self::Tuple => format!("({})", operands.join(", ")),
            Self::Map => {
                let entries: Vec<String> = operands.chunks(2).map(|entry| entry.join(": ")).collect();
                format!("{{{}}}", entries.join(", "))
            }
            Self::Filter(call) if call.arguments.is_empty() => format!("{subject} | {}", call.name),
            Self::Filter(call) => format!("{subject} | {}", call.format_source(&operands[1..])),
            Self::Test(call) if call.arguments.is_empty() => format!("{subject} is {}", call.name),
            Self::Test(call) => format!("{subject} is {}", call.format_source(&operands[1..])),
            Self::Method(call) => format!("{subject}.{}", call.format_source(&operands[1..])),
            Self::Function(call) => call.format_source(operands),
            Self::Unpack { index, .. } => format!("{subject}[{index}]"),
            Self::Stringify => format!("{subject} ~ \"\""),
            Self::Print | Self::Materialize | Self::RequireList | Self::Identity => subject.to_owned(),
        }
    }
}

impl Arithmetic {
    fn get_symbol(self) -> &'static str {
        match self {
            Self::Add => "+",
            Self::Subtract => "-",
            Self::Multiply => "*",
            Self::Divide => "/",
            Self::FloorDivide => "//",
            Self::Remainder => "%",
            Self::Power => "**",
        }
    }
}

impl SliceBounds {
    fn format_source(self, operands: &[String]) -> String {
        let mut operands = operands.iter().map(String::as_str);
        let mut take_bound = |is_present: bool| if is_present { operands.next().unwrap_or("") } else { "" };
        let start = take_bound(self.has_start);
        let stop = take_bound(self.has_stop);
        if self.has_step { format!("{start}:{stop}:{}", take_bound(true)) } else { format!("{start}:{stop}") }
    }
}

impl Call {
    pub fn new(name: &str, positional_count: usize) -> Self {
        Self { name: name.into(), arguments: vec![Argument::Positional; positional_count].into() }
    }

    pub fn is_positional(&self) -> bool {
        self.arguments.iter().all(|argument| *argument == Argument::Positional)
    }

    /// Returns the index among the arguments of the one called `keyword`.
    pub fn find_keyword(&self, keyword: &str) -> Option<usize> {
        self.arguments.iter().position(|argument| matches!(argument, Argument::Keyword(name) if **name == *keyword))
    }

    fn format_source(&self, values: &[String]) -> String {
        let format_argument = |(argument, value): (&Argument, &String)| match argument {
            Argument::Positional => value.clone(),
            Argument::Keyword(keyword) => format!("{keyword}={value}"),
            Argument::Splat => format!("*{value}"),
            Argument::KeywordSplat => format!("**{value}"),
        };
        let arguments: Vec<String> = self.arguments.iter().zip(values).map(format_argument).collect();
        format!("{}({})", self.name, arguments.join(", "))
    }
}
