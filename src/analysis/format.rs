//! Formats terms, and tests of one variable, in template syntax.

use super::variables::{decode_float, decode_version};
use super::{AnalysisArena, Encoding, Interval, ModelField, OperatorKind, Term, TermId, Variable, VariableInfo};

impl AnalysisArena {
    /// Formats `term` as an expression. `files[*]` stands for an item of `files`.
    pub fn format_term(&self, term: TermId) -> String {
        let format_all = |terms: &[TermId]| Vec::from_iter(terms.iter().map(|&it| self.format_term(it))).join(", ");
        match &*self.get_term(term) {
            Term::Input(name, _) => name.to_string(),
            Term::Undefined(name, None, _) => name.to_string(),
            Term::Undefined(key, Some(parent), _) if self.get_constant(*parent).is_none() => {
                format!("{}.{key}", self.format_term(*parent))
            }
            Term::Undefined(key, ..) => key.to_string(),
            Term::Model(ModelField::Provider) => "provider.id".to_owned(),
            Term::Model(ModelField::VendorFamily) => "model.family".to_owned(),
            Term::Model(ModelField::FunctionCalling) => "provider.native_tools".to_owned(),
            Term::Model(field) => format!("model.{field:?}").to_lowercase(),
            Term::Object(object) => format!("{object:?}").split('(').next().unwrap_or_default().to_lowercase(),
            Term::Item(list, _) => format!("{}[*]", self.format_operand(*list)),
            Term::Apply(operator, operands) if operator.kind == OperatorKind::Print => self.format_term(operands[0]),
            Term::Apply(operator, operands) if operator.kind == OperatorKind::Unpack => {
                format!("{}[{}]", self.format_operand(operands[0]), operator.name)
            }
            Term::Apply(operator, operands) => {
                let is_postfix = matches!(
                    operator.kind,
                    OperatorKind::Attribute | OperatorKind::Index | OperatorKind::Slice | OperatorKind::Method
                );
                operator.format_pattern(|index| match &*self.get_term(operands[index]) {
                    Term::Apply(inner, _) if inner.kind == OperatorKind::Filter && !is_postfix => {
                        self.format_term(operands[index])
                    }
                    _ => self.format_operand(operands[index]),
                })
            }
            Term::Marker(_, operands) if let Some(name) = operands.first().and_then(|&it| self.get_literal(it)) => {
                match &*name {
                    name if name.starts_with("loop.") => name.to_owned(),
                    _ => "(a value computed in a loop)".to_owned(),
                }
            }
            Term::List(entries) if entries.iter().all(|it| it.0.is_true()) => {
                format!("[{}]", format_all(&Vec::from_iter(entries.iter().map(|it| it.1))))
            }
            _ => match self.get_constant(term) {
                Some(value) if value.as_object().is_none() || value.len().is_some() => {
                    serde_json::to_string(&value).unwrap_or_default()
                }
                _ => "(a computed value)".to_owned(),
            },
        }
    }

    fn format_operand(&self, term: TermId) -> String {
        use OperatorKind::{Arithmetic, Concat, Contains, Equal, Filter, Less, Test};
        match &*self.get_term(term) {
            Term::Apply(operator, _)
                if matches!(operator.kind, Arithmetic | Concat | Contains | Equal | Filter | Less | Test) =>
            {
                format!("({})", self.format_term(term))
            }
            _ => self.format_term(term),
        }
    }

    /// Formats the test that `variable` is in one of `intervals`, and returns it with the number of values it names.
    pub(super) fn format_test(&self, variable: Variable, intervals: &[Interval]) -> (String, usize) {
        let Some(info) = self.get_variable_info(variable) else {
            return ("(a condition too complex to print)".to_owned(), 1);
        };
        let (name, bounds) = (self.format_term(info.term), self.get_bounds(variable));
        let negate = |name: String| match &*self.get_term(info.term) {
            Term::Apply(operator, operands) if operator.kind == OperatorKind::Contains => {
                format!("{} not in {}", self.format_operand(operands[0]), self.format_term(operands[1]))
            }
            Term::Apply(operator, _) if matches!(operator.kind, OperatorKind::Equal | OperatorKind::Less) => {
                format!("not ({name})")
            }
            _ => format!("not {name}"),
        };
        let list_name = || self.format_term(self.get_term(info.term).list_operands()[0]);
        let text = match (info.encoding, intervals) {
            (Encoding::Truth | Encoding::Text, [(1, max)]) if *max == bounds.1 => name,
            (Encoding::Truth | Encoding::Text, [(0, 0)]) => negate(name),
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
        let [inside, outside] = [true, false].map(|side| {
            Vec::from_iter(
                (0..).zip(&*info.values.borrow()).filter(|it| is_inside(it.0) == side).map(|it| format_value(it.1)),
            )
        });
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

fn format_range(name: &str, encoding: Encoding, (min, max): Interval, bounds: Interval) -> String {
    let format_number =
        |key: i64| if encoding == Encoding::Float { format!("{:?}", decode_float(key)) } else { key.to_string() };
    // `start` is the first key on the upper side of a boundary. The shorter of its two spellings is used.
    let format_boundary = |start: i64, [inclusive, exclusive]: [&str; 2]| {
        let [below, at] = [start - 1, start].map(format_number);
        let is_round = encoding != Encoding::Float && at.ends_with('0') || at.len() < below.len();
        if is_round { format!("{name} {inclusive} {at}") } else { format!("{name} {exclusive} {below}") }
    };
    let format_version = |key: i64| {
        let version = decode_version(key).map(|version| version.to_string()).unwrap_or_default();
        format!("model.at_least(\"{}\")", version.strip_suffix(".0").unwrap_or(&version))
    };
    let (lower, upper) = ((min > bounds.0).then_some(min), (max < bounds.1).then(|| max + 1));
    let tests = match encoding {
        Encoding::Version => [lower.map(format_version), upper.map(|key| format!("not {}", format_version(key)))],
        _ if min == max => [Some(format!("{name} = {}", format_number(min))), None],
        _ => [lower.map(|key| format_boundary(key, [">=", ">"])), upper.map(|key| format_boundary(key, ["<", "<="]))],
    };
    Vec::from_iter(tests.into_iter().flatten()).join(" and ")
}
