//! Evaluates one operator on concrete operands, through MiniJinja, so that no filter is implemented twice.

use std::cell::RefCell;
use std::rc::Rc;

use foldhash::HashMap;
use minijinja::value::ValueKind;
use minijinja::{Environment, Error, Expression, Value};

use super::{AnalysisArena, Operator, OperatorKind, Term, TermId};
use crate::template::get_expression_environment;

pub(super) struct Operations {
    environment: &'static Environment<'static>,
    compiled: RefCell<HashMap<Rc<Operator>, Rc<Expression<'static, 'static>>>>,
    folded: RefCell<HashMap<Operation, Folded>>,
}

/// An operator with its operands.
type Operation = (Rc<Operator>, Vec<TermId>);

/// The result of an operation on constants, with its term unless it is too large.
type Folded = Result<(Value, Option<TermId>), Rc<Error>>;

impl AnalysisArena {
    /// Applies `operator`; `None` unless each of `operands` is a constant or undefined.
    pub(super) fn fold_operator(&self, operator: &Rc<Operator>, operands: &[TermId]) -> Option<Folded> {
        let get_value = |&operand: &TermId| match *self.get_term(operand) {
            Term::Undefined(..) => Some(Value::UNDEFINED),
            _ => self.get_constant(operand),
        };
        let values = operands.iter().map(get_value).collect::<Option<Vec<_>>>()?;
        let fold = || {
            let value = self.operations.apply_operator(operator, &values)?;
            Ok((value.clone(), self.try_intern_value(value)))
        };
        let mut folded = self.operations.folded.borrow_mut();
        Some(folded.entry((operator.clone(), operands.into())).or_insert_with(fold).clone())
    }
}

impl Operations {
    pub fn new() -> Self {
        Self { environment: get_expression_environment(), compiled: RefCell::default(), folded: RefCell::default() }
    }

    pub fn apply_operator(&self, operator: &Rc<Operator>, operands: &[Value]) -> Result<Value, Error> {
        let format_name = |index: usize| format!("_{index}");
        let context =
            || Value::from_pairs(operands.iter().enumerate().map(|(index, it)| (format_name(index), it.clone())));
        match (operator.kind, operands) {
            (OperatorKind::Print, [text]) if text.as_str().is_some() => return Ok(text.clone()),
            (OperatorKind::Print, _) => return self.environment.render_str("{{ _0 }}", context()).map(Value::from),
            (OperatorKind::Attribute, [map]) if map.kind() == ValueKind::Map => return map.get_attr(&operator.name),
            (OperatorKind::Equal, [left, right]) if left.as_str().is_some() && right.as_str().is_some() => {
                return Ok(Value::from(left == right));
            }
            (OperatorKind::Contains, [part, text]) if let Some((part, text)) = part.as_str().zip(text.as_str()) => {
                return Ok(Value::from(text.contains(part)));
            }
            _ => {}
        }
        let cached = self.compiled.borrow().get(operator).cloned();
        let expression = match cached {
            Some(expression) => expression,
            None => {
                let expression = self.environment.compile_expression_owned(operator.format_pattern(format_name))?;
                self.compiled.borrow_mut().entry(operator.clone()).or_insert(Rc::new(expression)).clone()
            }
        };
        expression.eval(context())
    }

    /// Returns a global function, such as `range`.
    pub fn get_global(&self, name: &str) -> Option<Value> {
        self.environment.globals().find(|global| global.0 == name).map(|global| global.1)
    }

    /// Returns the value of an inline `if` that is false and has no `else`.
    pub fn get_omitted_value(&self) -> Value {
        self.apply_operator(&Operator::new(OperatorKind::Other, "if", "0 if false"), &[]).unwrap_or_default()
    }
}
