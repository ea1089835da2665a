//! What is known about operators without their operands' values: result types, and whether they can fail.

use std::rc::Rc;

use minijinja::Value;

use super::{AnalysisArena, Operator, OperatorKind, Term, TermId, Type};

/// Filters and methods that return text.
const TEXT_OPERATIONS: [&str; 20] = [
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
const TEXT_QUERIES: [&str; 10] = [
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
/// The same for a sequence.
const SEQUENCE_QUERIES: [&str; 9] = ["first", "join", "last", "list", "reverse", "sort", "string", "tojson", "unique"];
/// Filters whose result has elements of the operand.
const SELECTING_FILTERS: [&str; 8] =
    ["list", "reject", "rejectattr", "reverse", "select", "selectattr", "sort", "unique"];

impl Operator {
    pub fn is_length(&self) -> bool {
        self.kind == OperatorKind::Filter && ["length", "count"].contains(&&*self.name)
    }

    /// Returns whether every element of the result is an element of the first operand.
    pub fn preserves_elements(&self) -> bool {
        self.kind == OperatorKind::Slice
            || self.kind == OperatorKind::Filter && SELECTING_FILTERS.contains(&&*self.name)
    }

    pub fn is_tuple(&self) -> bool {
        self.kind == OperatorKind::Other && &*self.name == "()"
    }

    fn is_split(&self) -> bool {
        self.kind == OperatorKind::Method && ["split", "splitlines"].contains(&&*self.name)
    }
}

impl AnalysisArena {
    /// Returns the type of the result, if the operation succeeds.
    pub(super) fn get_result_type(&self, operator: &Operator, operands: &[TermId]) -> Type {
        let (name, types) = (&*operator.name, Vec::from_iter(operands.iter().map(|&operand| self.get_type(operand))));
        let first = types.first().copied().unwrap_or(Type::Unknown);
        match operator.kind {
            OperatorKind::Equal | OperatorKind::Less | OperatorKind::Contains | OperatorKind::Test => Type::Boolean,
            OperatorKind::Concat | OperatorKind::Print => Type::Text,
            OperatorKind::List => Type::List,
            OperatorKind::Map => Type::Map,
            OperatorKind::Other if operator.is_tuple() => Type::Sequence,
            OperatorKind::Arithmetic if name == "+" && types == [Type::List; 2] => Type::Sequence,
            OperatorKind::Slice if first == Type::Text => Type::Text,
            OperatorKind::Index if self.is_first_part(operands) => Type::Text,
            OperatorKind::Arithmetic if types.iter().all(|&it| it == Type::Integer) && !["/", "**"].contains(&name) => {
                Type::Integer
            }
            OperatorKind::Arithmetic if types.iter().all(|it| it.is_numeric()) => Type::Number,
            OperatorKind::Filter if operator.is_length() || name == "int" => Type::Integer,
            OperatorKind::Filter if name == "list" || name == "sort" => Type::List,
            OperatorKind::Filter if name == "default" && types.last() != Some(&Type::Unknown) => Type::Defined,
            OperatorKind::Filter if TEXT_OPERATIONS.contains(&name) => Type::Text,
            OperatorKind::Method if first == Type::Text && TEXT_OPERATIONS.contains(&name) => Type::Text,
            OperatorKind::Method if first == Type::Text && operator.is_split() => Type::Sequence,
            OperatorKind::Method if first == Type::Text && TEXT_QUERIES.contains(&name) => Type::Defined,
            _ if first.is_sequence()
                && (operator.preserves_elements() || name == "map" && operator.kind == OperatorKind::Filter) =>
            {
                Type::Sequence
            }
            _ if operator.preserves_elements() || operator.kind == OperatorKind::Arithmetic => Type::Defined,
            _ => Type::Unknown,
        }
    }

    /// Returns whether every element of `list` is text.
    pub(super) fn has_text_elements(&self, list: TermId) -> bool {
        match &*self.get_term(list) {
            Term::Apply(operator, operands) if operator.is_split() => self.get_type(operands[0]) == Type::Text,
            Term::Apply(operator, operands) if operator.preserves_elements() => self.has_text_elements(operands[0]),
            Term::Apply(operator, operands) if operator.pattern == "$0 | map($1)" => {
                self.get_literal(operands[1]).is_some_and(|name| &*name == "string")
            }
            _ => false,
        }
    }

    /// Returns whether `operands` index the first part of a text split at a separator, which always exists.
    fn is_first_part(&self, operands: &[TermId]) -> bool {
        let is_split = matches!(&*self.get_term(operands[0]), Term::Apply(operator, inner) if operator.pattern == "$0.split($1)" && self.is_literal(inner[1]));
        is_split
            && self.has_text_elements(operands[0])
            && self.get_constant(operands[1]).is_some_and(|index| index.is_integer() && index.as_i64() == Some(0))
    }

    /// Returns whether the operation succeeds whatever the values of its operands are.
    pub(super) fn is_total(&self, operator: &Rc<Operator>, operands: &[TermId]) -> bool {
        let (name, types) = (&*operator.name, Vec::from_iter(operands.iter().map(|&operand| self.get_type(operand))));
        // With constant arguments, one trial finds a wrong number or type of them.
        let passes_trial = |sample: Value| {
            let operands = [&[self.intern_value(sample)], &operands[1..]].concat();
            self.fold_operator(operator, &operands).is_some_and(|result| result.is_ok())
        };
        let is_text_operation = |name: &str| name != "format" && TEXT_OPERATIONS.contains(&name);
        match (operator.kind, &types[..]) {
            (OperatorKind::Test, [_]) if ["defined", "undefined"].contains(&name) => true,
            (OperatorKind::Filter, [_, _]) if name == "default" => !operator.pattern.contains(['=', '*']),
            _ if types.contains(&Type::Unknown) => false,
            (OperatorKind::Attribute | OperatorKind::Index | OperatorKind::Equal | OperatorKind::Less, _) => true,
            (OperatorKind::Concat | OperatorKind::Print | OperatorKind::List, _) => true,
            (OperatorKind::Other, _) => operator.is_tuple(),
            (OperatorKind::Arithmetic, [Type::List, Type::List]) => name == "+",
            (OperatorKind::Contains, [_, container]) => container.has_length() || container.is_sequence(),
            (OperatorKind::Arithmetic, _) => ["+", "-", "*"].contains(&name) && types.iter().all(|it| it.is_numeric()),
            (OperatorKind::Test, [_]) => ["none", "string", "number", "mapping"].contains(&name),
            (OperatorKind::Filter, [operand]) if operator.is_length() => operand.has_length(),
            (OperatorKind::Filter, [_]) if ["string", "tojson"].contains(&name) => true,
            (_, [Type::Text, ..])
                if operator.kind == OperatorKind::Slice || is_text_operation(name) || TEXT_QUERIES.contains(&name) =>
            {
                passes_trial("some text".into())
            }
            (OperatorKind::Slice | OperatorKind::Filter, [list, ..])
                if list.is_sequence() && !operator.pattern.contains('=') =>
            {
                let argument = operands.get(1).and_then(|&operand| self.get_literal(operand)).unwrap_or_default();
                let accepts_elements = match name {
                    "map" if &*argument == "string" => true,
                    "map" | "select" | "reject" => {
                        self.has_text_elements(operands[0])
                            && (is_text_operation(&argument) || TEXT_QUERIES.contains(&&*argument))
                    }
                    // The trial's element lacks the attribute, which is the case that can fail.
                    "selectattr" | "rejectattr" => operands.len() == 2,
                    _ => operator.kind == OperatorKind::Slice || SEQUENCE_QUERIES.contains(&name),
                };
                accepts_elements && passes_trial(vec!["some text"].into())
            }
            _ => false,
        }
    }
}
