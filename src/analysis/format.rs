//! Formats terms, and tests of one variable, in template syntax.

use super::description::COMPLEX_CONDITION;
use super::variables::{decode_float, decode_version};
use super::{
    AnalysisArena, Encoding, Function, Interval, ModelField, Object, Operator, Term, TermId, Variable, VariableInfo,
};

/// A term of more parts than this is not printed.
const MAX_PRINTED_SIZE: u32 = 200;
const COMPUTED_VALUE: &str = "(a computed value)";

impl AnalysisArena {
    /// Formats `term` as an expression. `files[*]` stands for an item of `files`.
    pub fn format_term(&self, term: TermId) -> String {
        match &*self.get_term(term) {
            Term::Input(input) => input.name.to_string(),
            Term::Undefined(key, Some(parent), _) if self.get_constant(*parent).is_none() => {
                format!("{}.{key}", self.format_term(*parent))
            }
            Term::Undefined(name, ..) => name.to_string(),
            Term::Model(field) => get_field_path(*field).to_owned(),
            Term::Object(object) => get_object_name(object).to_owned(),
            Term::Derived(function, operands) => match function {
                Function::EnabledServers => self.format_term(operands[0]),
                Function::ItemLoop(attribute) | Function::ListLoop(attribute) => {
                    format!("loop.{}", attribute.get_name())
                }
                Function::Any | Function::Carried(..) | Function::State(..) | Function::Final(..) => {
                    "(a value computed in a loop)".to_owned()
                }
                Function::ToolResult => "result".to_owned(),
                _ => COMPUTED_VALUE.to_owned(),
            },
            _ if self.get_properties(term).size > MAX_PRINTED_SIZE => COMPUTED_VALUE.to_owned(),
            Term::Item(list, _) => format!("{}[*]", self.format_operand(*list)),
            Term::Apply(operator, operands) => self.format_operation(operator, operands),
            Term::List(elements) if elements.iter().all(|(condition, _)| condition.is_true()) => {
                let elements: Vec<String> = elements.iter().map(|&(_, element)| self.format_term(element)).collect();
                format!("[{}]", elements.join(", "))
            }
            _ => match self.get_constant(term) {
                Some(value) if value.as_object().is_none() || value.len().is_some() => {
                    serde_json::to_string(&value).unwrap_or_default()
                }
                _ => COMPUTED_VALUE.to_owned(),
            },
        }
    }

    fn format_operation(&self, operator: &Operator, operands: &[TermId]) -> String {
        if is_transparent(operator) {
            return self.format_term(operands[0]);
        }
        let format_operand = |&operand: &TermId| match self.find_operator(operand) {
            // A filter binds more tightly than any infix operator.
            Some(Operator::Filter(_)) if is_infix(operator) => self.format_term(operand),
            _ => self.format_operand(operand),
        };
        operator.format_source(&Vec::from_iter(operands.iter().map(format_operand)))
    }

    fn format_operand(&self, term: TermId) -> String {
        let text = self.format_term(term);
        if self.find_operator(term).as_ref().is_some_and(is_infix) { format!("({text})") } else { text }
    }

    /// Returns the outermost operator of `term` that has a syntax.
    fn find_operator(&self, term: TermId) -> Option<Operator> {
        let Term::Apply(operator, operands) = &*self.get_term(term) else { return None };
        if is_transparent(operator) { self.find_operator(operands[0]) } else { Some(operator.clone()) }
    }

    fn format_negation(&self, term: TermId) -> String {
        match &*self.get_term(term) {
            Term::Apply(Operator::Contains, operands) => {
                format!("{} not in {}", self.format_operand(operands[0]), self.format_term(operands[1]))
            }
            Term::Apply(Operator::Equal | Operator::Less, _) => format!("not ({})", self.format_term(term)),
            _ => format!("not {}", self.format_term(term)),
        }
    }

    /// Formats the test that `variable` is in one of `intervals`, and returns it with the number of values it names.
    pub(super) fn format_test(&self, variable: Variable, intervals: &[Interval]) -> (String, usize) {
        let Some(info) = self.get_variable_info(variable) else {
            return (COMPLEX_CONDITION.to_owned(), 1);
        };
        let name = self.format_term(info.term);
        let bounds = self.get_bounds(variable);
        let list_name = || self.format_term(self.get_term(info.term).list_operands()[0]);
        let text = match (info.encoding, intervals) {
            (Encoding::Truth | Encoding::Text, [(1, max)]) if *max == bounds.1 => name,
            (Encoding::Truth | Encoding::Text, [(0, 0)]) => self.format_negation(info.term),
            (Encoding::Length, [(1, i64::MAX)]) => list_name(),
            (Encoding::Length, [(0, 0)]) => format!("not {}", list_name()),
            (Encoding::Finite | Encoding::Text, _) => return self.format_membership(&name, &info, intervals),
            (Encoding::Integer | Encoding::Length, [(min, below), (above, i64::MAX)])
                if *min == bounds.0 && below + 2 == *above =>
            {
                format!("{name} != {}", below + 1)
            }
            (_, [interval]) => format_range(&name, info.encoding, *interval, bounds),
            _ => {
                let ranges = intervals.iter().map(|&interval| format_range(&name, info.encoding, interval, bounds));
                format!("({})", Vec::from_iter(ranges).join(" or "))
            }
        };
        (text, intervals.len())
    }

    /// Lists the values inside `intervals`, or those outside if they are fewer.
    fn format_membership(&self, name: &str, info: &VariableInfo, intervals: &[Interval]) -> (String, usize) {
        let is_inside = |index: i64| intervals.iter().any(|&(min, max)| (min..=max).contains(&index));
        let format_value = |&value: &TermId| match self.get_literal(value) {
            Some(text) if !text.is_empty() && text.chars().all(|c| c.is_alphanumeric() || "-_.".contains(c)) => {
                text.to_string()
            }
            _ => self.format_term(value),
        };
        let mut inside = Vec::new();
        let mut outside = Vec::new();
        for (index, value) in (0..).zip(&*info.values.borrow()) {
            if is_inside(index) { inside.push(format_value(value)) } else { outside.push(format_value(value)) }
        }
        let is_negated =
            if info.encoding == Encoding::Text { is_inside(i64::MAX) } else { outside.len() < inside.len() };
        let values = if is_negated { outside } else { inside };
        let text = match (&values[..], is_negated) {
            ([value], false) => format!("{name} = {value}"),
            ([value], true) => format!("{name} != {value}"),
            (_, false) => format!("{name} in [{}]", values.join(", ")),
            (_, true) => format!("{name} not in [{}]", values.join(", ")),
        };
        (text, values.len())
    }
}

fn get_field_path(field: ModelField) -> &'static str {
    match field {
        ModelField::Id => "model.id",
        ModelField::Name => "model.name",
        ModelField::Line => "model.line",
        ModelField::VendorFamily => "model.family",
        ModelField::Version => "model.version",
        ModelField::Provider => "provider.id",
        ModelField::FunctionCalling => "provider.native_tools",
        ModelField::UsesResponses => "(provider.api = openai-responses)",
    }
}

fn get_object_name(object: &Object) -> &str {
    match object {
        Object::Model(model) => model.get_name(),
        Object::Function(name) => name,
        Object::Tools => "tools",
        Object::Tool(_) => "tool",
        Object::Loop(_) => "loop",
        Object::Macro(_) => "macro",
        Object::Module(_) => "module",
        Object::Namespace(_) => "namespace",
    }
}

/// Returns whether `operator` has no syntax of its own.
fn is_transparent(operator: &Operator) -> bool {
    matches!(
        operator,
        Operator::Print | Operator::Stringify | Operator::Materialize | Operator::RequireList | Operator::Identity
    )
}

fn is_infix(operator: &Operator) -> bool {
    use Operator::{Arithmetic, Concat, Contains, Equal, Filter, Less, Negate, Test};
    matches!(operator, Arithmetic(_) | Negate | Concat | Contains | Equal | Filter(_) | Less | Test(_))
}

fn format_range(name: &str, encoding: Encoding, (min, max): Interval, (lowest, highest): Interval) -> String {
    let format_number =
        |key: i64| if encoding == Encoding::Float { format!("{:?}", decode_float(key)) } else { key.to_string() };
    // `start` is the first key on the upper side of a boundary. The shorter of its two spellings is used.
    let format_boundary = |start: i64, at_operator: &str, below_operator: &str| {
        let below = format_number(start - 1);
        let at = format_number(start);
        let is_round = encoding != Encoding::Float && at.ends_with('0') || at.len() < below.len();
        if is_round { format!("{name} {at_operator} {at}") } else { format!("{name} {below_operator} {below}") }
    };
    let format_version = |key: i64| {
        let version = decode_version(key).map(|version| version.to_string()).unwrap_or_default();
        format!("model.at_least(\"{}\")", version.strip_suffix(".0").unwrap_or(&version))
    };
    let is_version = encoding == Encoding::Version;
    if min == max && !is_version {
        return format!("{name} = {}", format_number(min));
    }
    let mut tests = Vec::new();
    if min > lowest {
        tests.push(if is_version { format_version(min) } else { format_boundary(min, ">=", ">") });
    }
    if max < highest {
        tests.push(if is_version {
            format!("not {}", format_version(max + 1))
        } else {
            format_boundary(max + 1, "<", "<=")
        });
    }
    tests.join(" and ")
}
