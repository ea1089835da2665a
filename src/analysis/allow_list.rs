//! The filters, tests, methods and functions that the analysis may treat as functions of their operands.
//!
//! Anything else may have state, fail or be undefined, so it makes its template opaque.

use super::{AnalysisArena, Argument, Call, Operator, TermId};

const PURE_FILTERS: &[&str] = &[
    "abs",
    "attr",
    "batch",
    "bool",
    "capitalize",
    "chain",
    "count",
    "d",
    "default",
    "dictsort",
    "e",
    "escape",
    "escape_tags",
    "filesizeformat",
    "first",
    "float",
    "format",
    "groupby",
    "indent",
    "int",
    "items",
    "join",
    "last",
    "length",
    "lines",
    "list",
    "lower",
    "map",
    "max",
    "min",
    "pluralize",
    "pprint",
    "reject",
    "rejectattr",
    "replace",
    "reverse",
    "round",
    "safe",
    "select",
    "selectattr",
    "slice",
    "sort",
    "split",
    "string",
    "striptags",
    "sum",
    "title",
    "tojson",
    "trim",
    "truncate",
    "unique",
    "upper",
    "wordcount",
    "wordwrap",
    "zip",
];
const PURE_TESTS: &[&str] = &[
    "!=",
    "<",
    "<=",
    "==",
    ">",
    ">=",
    "boolean",
    "defined",
    "divisibleby",
    "endingwith",
    "eq",
    "equalto",
    "escaped",
    "even",
    "false",
    "filter",
    "float",
    "ge",
    "greaterthan",
    "gt",
    "in",
    "int",
    "integer",
    "iterable",
    "le",
    "lessthan",
    "lower",
    "lt",
    "mapping",
    "ne",
    "none",
    "number",
    "odd",
    "safe",
    "sequence",
    "startingwith",
    "string",
    "test",
    "true",
    "undefined",
    "upper",
];
pub(super) const PURE_METHODS: &[&str] = &[
    "capitalize",
    "count",
    "endswith",
    "find",
    "format",
    "get",
    "isalnum",
    "isalpha",
    "isascii",
    "isdigit",
    "islower",
    "isnumeric",
    "isspace",
    "isupper",
    "items",
    "join",
    "keys",
    "lower",
    "lstrip",
    "replace",
    "rfind",
    "rstrip",
    "split",
    "splitlines",
    "startswith",
    "strip",
    "title",
    "upper",
    "values",
];
const PURE_FUNCTIONS: &[&str] = &["dict", "range"];

impl AnalysisArena {
    /// Returns whether the result of the operation depends only on the values of `operands`.
    pub(super) fn is_pure(&self, operator: &Operator, operands: &[TermId]) -> bool {
        match operator {
            Operator::Filter(call) => {
                PURE_FILTERS.contains(&&*call.name) && self.has_pure_callback(call, &operands[1..])
            }
            // It compares the addresses of lists and maps.
            Operator::Test(call) if &*call.name == "sameas" => {
                matches!(operands, [_, other] if self.get_constant(*other).is_some_and(|value| value.as_object().is_none()))
            }
            Operator::Test(call) => is_pure_test(&call.name),
            Operator::Method(call) => PURE_METHODS.contains(&&*call.name),
            Operator::Function(call) => PURE_FUNCTIONS.contains(&&*call.name),
            Operator::Attribute(_)
            | Operator::GuardedAttribute(_)
            | Operator::Index
            | Operator::Slice(_)
            | Operator::Equal
            | Operator::Less
            | Operator::Contains
            | Operator::Concat
            | Operator::Arithmetic(_)
            | Operator::Negate
            | Operator::List
            | Operator::Tuple
            | Operator::Map
            | Operator::Unpack { .. }
            | Operator::Print
            | Operator::Stringify
            | Operator::Materialize
            | Operator::RequireList
            | Operator::Identity => true,
        }
    }

    /// Checks the filter or test that a filter such as `map` calls by name.
    fn has_pure_callback(&self, call: &Call, arguments: &[TermId]) -> bool {
        let (index, is_pure_name): (usize, fn(&str) -> bool) = match &*call.name {
            "map" => (0, is_first_order_filter),
            "select" | "reject" => (0, is_pure_test),
            "selectattr" | "rejectattr" => (1, is_pure_test),
            _ => return true,
        };
        if call.arguments.contains(&Argument::Splat) {
            return false;
        }
        call.arguments.get(index) != Some(&Argument::Positional)
            || self.get_literal(arguments[index]).is_some_and(|name| is_pure_name(&name))
    }
}

pub(super) fn is_first_order_filter(name: &str) -> bool {
    PURE_FILTERS.contains(&name) && !["map", "select", "reject", "selectattr", "rejectattr"].contains(&name)
}

pub(super) fn is_pure_test(name: &str) -> bool {
    PURE_TESTS.contains(&name)
}
