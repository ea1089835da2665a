//! What is known about operators without their operands' values: result types, and whether they can fail.
//!
//! An operation that no rule here covers may fail and may be undefined.

use minijinja::Value;

use super::{AnalysisArena, Arithmetic, Call, Function, Operator, Term, TermId, Type};

/// Filters and methods that return text.
const TEXT_OPERATIONS: &[&str] = &[
    "capitalize",
    "e",
    "escape",
    "escape_tags",
    "format",
    "indent",
    "join",
    "lower",
    "lstrip",
    "replace",
    "rstrip",
    "safe",
    "string",
    "strip",
    "title",
    "tojson",
    "trim",
    "truncate",
    "upper",
    "wordwrap",
];
/// Other operations on text that cannot fail for one text and succeed for another.
const TEXT_QUERIES: &[&str] = &[
    "count",
    "endingwith",
    "endswith",
    "find",
    "length",
    "split",
    "splitlines",
    "startingwith",
    "startswith",
    "wordcount",
];
/// The same for a sequence whose elements are defined.
const SEQUENCE_QUERIES: &[&str] = &["first", "join", "last", "list", "reverse", "sort", "string", "tojson", "unique"];
/// Filters whose result has elements of the operand.
const SELECTING_FILTERS: &[&str] =
    &["list", "reject", "rejectattr", "reverse", "select", "selectattr", "sort", "unique"];
/// Filters that only iterate over their operand, and so cannot tell a lazy sequence from a list.
const ITERATING_FILTERS: &[&str] = &[
    "first",
    "join",
    "length",
    "list",
    "map",
    "max",
    "min",
    "reject",
    "rejectattr",
    "select",
    "selectattr",
    "sort",
    "sum",
    "unique",
];
/// Integer arithmetic fails beyond this many bits.
const MAX_INTEGER_BITS: u32 = 126;

impl Operator {
    pub fn is_length(&self) -> bool {
        self.is_filter(&["length"])
    }

    pub fn is_default(&self) -> bool {
        self.is_filter(&["default"])
    }

    pub fn is_range(&self) -> bool {
        matches!(self, Self::Function(call) if &*call.name == "range")
    }

    /// Returns whether every element of the result is an element of the first operand.
    pub fn preserves_elements(&self) -> bool {
        matches!(self, Self::Slice(_) | Self::Materialize | Self::RequireList) || self.is_filter(SELECTING_FILTERS)
    }

    pub fn only_iterates(&self) -> bool {
        self.is_filter(ITERATING_FILTERS)
    }

    /// Returns false only if each lazy sequence in the result is a part of an operand.
    pub fn may_create_lazy(&self) -> bool {
        let selects = self.is_default() || self.is_filter(&["first", "last"]);
        let is_eager = self.is_filter(&["list", "reject", "rejectattr", "select", "selectattr", "sort"]);
        match self {
            Self::Attribute(_) | Self::GuardedAttribute(_) | Self::Index | Self::Unpack { .. } => false,
            Self::List | Self::Tuple | Self::Map | Self::Materialize | Self::RequireList | Self::Identity => false,
            Self::Method(call) => &*call.name != "get",
            _ => !selects && !is_eager,
        }
    }

    fn is_split(&self) -> bool {
        matches!(self, Self::Method(call) if ["split", "splitlines"].contains(&&*call.name))
    }
}

impl AnalysisArena {
    /// Returns the type of the result, if the operation succeeds.
    pub(super) fn get_result_type(&self, operator: &Operator, operands: &[TermId]) -> Type {
        let types: Vec<Type> = operands.iter().map(|&operand| self.get_type(operand)).collect();
        let subject = types.first().copied().unwrap_or(Type::Unknown);
        match operator {
            Operator::Equal | Operator::Less | Operator::Contains | Operator::Test(_) => Type::Boolean,
            Operator::Concat | Operator::Print | Operator::Stringify => Type::Text,
            Operator::List => Type::List,
            Operator::Map => Type::Map,
            Operator::Tuple | Operator::RequireList => Type::Sequence,
            Operator::Materialize | Operator::Identity => subject,
            Operator::Negate if subject.is_numeric() => subject,
            Operator::Negate => Type::Defined,
            Operator::Arithmetic(arithmetic) => get_arithmetic_type(*arithmetic, &types),
            Operator::Slice(_) if subject == Type::Text => Type::Text,
            Operator::Slice(_) if subject.is_sequence() => Type::Sequence,
            Operator::Slice(_) => Type::Defined,
            Operator::Index if self.is_first_part(operands) => Type::Text,
            Operator::Unpack { .. } => self.get_element_type(operands[0]),
            Operator::Attribute(_) | Operator::GuardedAttribute(_) | Operator::Index => Type::Unknown,
            Operator::Filter(call) => get_filter_type(call, &types),
            Operator::Method(call) if subject == Type::Text && TEXT_OPERATIONS.contains(&&*call.name) => Type::Text,
            Operator::Method(_) if subject == Type::Text && operator.is_split() => Type::Sequence,
            Operator::Method(_) if subject == Type::Text => Type::Defined,
            Operator::Method(_) => Type::Unknown,
            Operator::Function(_) => Type::Defined,
        }
    }

    pub(super) fn get_element_type(&self, list: TermId) -> Type {
        if self.has_text_elements(list) {
            Type::Text
        } else if self.get_properties(list).contents.is_irregular {
            Type::Unknown
        } else {
            Type::Defined
        }
    }

    fn has_text_elements(&self, list: TermId) -> bool {
        let Term::Apply(operator, operands) = &*self.get_term(list) else { return false };
        match (operator, &operands[..]) {
            _ if operator.is_split() => self.get_type(operands[0]) == Type::Text,
            _ if operator.preserves_elements() => self.has_text_elements(operands[0]),
            (Operator::Filter(call), &[_, name]) if *call == Call::new("map", 1) => {
                self.get_literal(name).as_deref() == Some("string")
            }
            _ => false,
        }
    }

    /// Returns whether `operands` index the first part of a text split at a separator, which always exists.
    fn is_first_part(&self, operands: &[TermId]) -> bool {
        let Term::Apply(Operator::Method(call), split_operands) = &*self.get_term(operands[0]) else { return false };
        *call == Call::new("split", 1)
            && self.get_type(split_operands[0]) == Type::Text
            && self.is_literal(split_operands[1])
            && operands[1] == self.intern_value(0)
    }

    /// Returns whether the operation succeeds whatever the values of its operands are, within the limits of a build.
    pub(super) fn is_total(&self, operator: &Operator, operands: &[TermId]) -> bool {
        let types: Vec<Type> = operands.iter().map(|&operand| self.get_type(operand)).collect();
        let contents = operands.first().map(|&subject| self.get_properties(subject).contents).unwrap_or_default();
        match (operator, &types[..]) {
            (Operator::List | Operator::Tuple | Operator::Materialize | Operator::Identity, _) => true,
            (Operator::Test(call), [_]) if ["defined", "undefined"].contains(&&*call.name) => true,
            (Operator::Filter(call), [_] | [_, _]) if operator.is_default() => call.is_positional(),
            _ if types.contains(&Type::Unknown) => false,
            (Operator::Attribute(_), [subject]) => !contents.has_record || subject.is_sequence(),
            (Operator::GuardedAttribute(_) | Operator::Index | Operator::Equal | Operator::Less, _) => true,
            (Operator::Concat | Operator::Print | Operator::Stringify, _) => true,
            (Operator::RequireList, [subject]) => subject.is_sequence(),
            (Operator::Contains, [_, container]) => container.has_length() || container.is_sequence(),
            (Operator::Arithmetic(Arithmetic::Add), [Type::List, Type::List]) => true,
            (Operator::Arithmetic(_) | Operator::Negate, _) => self.cannot_overflow(operator, operands),
            (Operator::Test(call), [_]) => ["none", "string", "number", "mapping"].contains(&&*call.name),
            (Operator::Filter(_), [subject]) if operator.is_length() => subject.has_length(),
            (Operator::Filter(_), [_]) if operator.is_filter(&["string"]) => true,
            (Operator::Filter(_), [_]) if operator.is_filter(&["tojson"]) => !contents.is_irregular,
            (Operator::Filter(_), [subject]) if operator.is_filter(&["list"]) => subject.is_sequence(),
            (_, [Type::Text, ..]) => {
                let accepts_text =
                    matches!(operator, Operator::Slice(_)) || operator.get_call_name().is_some_and(accepts_any_text);
                // `startswith` reads its prefixes only up to the first that matches.
                accepts_text
                    && ["some text", ""].into_iter().all(|sample| self.passes_trial(operator, operands, sample.into()))
            }
            (_, [subject, ..]) if subject.is_sequence() => {
                self.accepts_elements(operator, operands)
                    && self.passes_trial(operator, operands, vec!["some text"].into())
            }
            _ => false,
        }
    }

    /// Returns whether an operation on a sequence cannot fail for one sequence of such elements and succeed for another.
    fn accepts_elements(&self, operator: &Operator, operands: &[TermId]) -> bool {
        let call = match operator {
            Operator::Slice(_) => return true,
            Operator::Filter(call) if call.is_positional() => call,
            _ => return false,
        };
        let element_type = self.get_element_type(operands[0]);
        let argument = operands.get(1).and_then(|&operand| self.get_literal(operand));
        match (&*call.name, argument.as_deref()) {
            _ if element_type == Type::Unknown => false,
            ("map", Some("string")) => true,
            ("map" | "select" | "reject", Some(name)) => element_type == Type::Text && accepts_any_text(name),
            // A longer path fails where its first key is missing.
            ("selectattr" | "rejectattr", Some(path)) => operands.len() == 2 && !path.contains('.'),
            // A second argument is a path.
            (name, _) => SEQUENCE_QUERIES.contains(&name) && operands.len() <= 2,
        }
    }

    /// With constant arguments, one trial on `sample` finds a wrong number or type of them.
    fn passes_trial(&self, operator: &Operator, operands: &[TermId], sample: Value) -> bool {
        let operands = [&[self.intern_value(sample)], &operands[1..]].concat();
        self.fold_operator(operator, &operands).is_some_and(|result| result.is_ok())
    }

    fn cannot_overflow(&self, operator: &Operator, operands: &[TermId]) -> bool {
        const MAX_DEPTH: usize = 8;
        self.get_result_bits(operator, operands, MAX_DEPTH).is_some_and(|bits| bits <= MAX_INTEGER_BITS)
    }

    /// Returns a bound on the magnitude of an integer result; `None` if none is known, or the operation can fail otherwise.
    fn get_result_bits(&self, operator: &Operator, operands: &[TermId], depth: usize) -> Option<u32> {
        let depth = depth.checked_sub(1)?;
        match (operator, operands) {
            (Operator::Negate, &[operand]) => self.get_bits(operand, depth),
            (Operator::Arithmetic(Arithmetic::Add | Arithmetic::Subtract), &[left, right]) => {
                Some(self.get_bits(left, depth)?.max(self.get_bits(right, depth)?) + 1)
            }
            (Operator::Arithmetic(Arithmetic::Multiply), &[left, right]) => {
                Some(self.get_bits(left, depth)? + self.get_bits(right, depth)?)
            }
            _ => None,
        }
    }

    fn get_bits(&self, term: TermId, depth: usize) -> Option<u32> {
        if !self.get_type(term).is_numeric() {
            return None;
        }
        match &*self.get_term(term) {
            Term::Constant(constant) if !constant.value.is_integer() => Some(0),
            Term::Constant(constant) => Some(u64::BITS - constant.value.as_i64()?.unsigned_abs().leading_zeros()),
            Term::Input(_) | Term::Derived(Function::ItemLoop(_) | Function::ListLoop(_), _) => Some(u64::BITS),
            // An attribute has a numeric type only if it is a declared field of an input.
            Term::Apply(operator, _) if operator.is_length() || operator.get_attribute_name().is_some() => {
                Some(u64::BITS)
            }
            Term::Apply(operator, operands) => self.get_result_bits(operator, operands, depth),
            _ => None,
        }
    }
}

fn accepts_any_text(name: &str) -> bool {
    name != "format" && TEXT_OPERATIONS.contains(&name) || TEXT_QUERIES.contains(&name)
}

fn get_arithmetic_type(arithmetic: Arithmetic, types: &[Type]) -> Type {
    match (arithmetic, types) {
        (Arithmetic::Add, [left, right]) if left.is_sequence() && right.is_sequence() => Type::Sequence,
        (Arithmetic::Divide | Arithmetic::Power, [Type::Integer, Type::Integer]) => Type::Number,
        (_, [Type::Integer, Type::Integer]) => Type::Integer,
        (_, [left, right]) if left.is_numeric() && right.is_numeric() => Type::Number,
        _ => Type::Defined,
    }
}

/// `types` are those of the subject and the arguments.
fn get_filter_type(call: &Call, types: &[Type]) -> Type {
    let subject = types[0];
    match &*call.name {
        "length" => Type::Integer,
        // Its first argument is a default.
        "int" if types[1..].iter().all(|&argument| argument == Type::Integer) && call.is_positional() => Type::Integer,
        "list" | "sort" => Type::List,
        "default" if call.is_positional() && types.get(1) != Some(&Type::Unknown) => Type::Defined,
        name if TEXT_OPERATIONS.contains(&name) => Type::Text,
        name if subject.is_sequence() && (name == "map" || SELECTING_FILTERS.contains(&name)) => Type::Sequence,
        name if subject != Type::Unknown && SELECTING_FILTERS.contains(&name) => Type::Defined,
        _ => Type::Unknown,
    }
}
