//! Evaluates one operator on concrete operands, through MiniJinja, so that no filter is implemented twice.

use std::cell::RefCell;
use std::rc::Rc;

use foldhash::HashMap;
use minijinja::value::ValueKind;
use minijinja::{Error, ErrorKind, Expression, Value};

use super::{AnalysisArena, Operator, Term, TermId};
use crate::template::get_expression_environment;
use crate::template::guards::ATTRIBUTE_FILTER;
use crate::template::value_limits::BIND_FUNCTION;

#[derive(Default)]
pub(super) struct Operations {
    /// By operator and operand count.
    compiled: RefCell<HashMap<(Operator, usize), Rc<Expression<'static, 'static>>>>,
    folded: RefCell<HashMap<Operation, FoldResult>>,
}

/// An operator with its operands.
type Operation = (Operator, Vec<TermId>);

type FoldResult = Result<Folded, Rc<Error>>;

/// The result of an operation on constants.
#[derive(Clone)]
pub(super) struct Folded {
    pub value: Value,
    /// `None` if the value is too large.
    pub term: Option<TermId>,
}

impl AnalysisArena {
    /// Applies `operator`; `None` unless each of `operands` is a constant or undefined.
    pub(super) fn fold_operator(&self, operator: &Operator, operands: &[TermId]) -> Option<FoldResult> {
        let get_value = |&operand: &TermId| match *self.get_term(operand) {
            Term::Undefined(..) => Some(Value::UNDEFINED),
            _ => self.get_constant(operand),
        };
        let values = operands.iter().map(get_value).collect::<Option<Vec<_>>>()?;
        let fold = || {
            let value = self.operations.apply_operator(operator, &values)?;
            Ok(Folded { term: self.try_intern_value(value.clone()), value })
        };
        let mut folded = self.operations.folded.borrow_mut();
        Some(folded.entry((operator.clone(), operands.into())).or_insert_with(fold).clone())
    }
}

impl Operations {
    pub fn apply_operator(&self, operator: &Operator, operands: &[Value]) -> Result<Value, Error> {
        match (operator, operands) {
            (Operator::Print, [value]) => print_value(value),
            (&Operator::Unpack { index, count }, [sequence]) => unpack_element(sequence, index, count),
            (Operator::RequireList, [list]) if !matches!(list.kind(), ValueKind::Seq | ValueKind::Iterable) => {
                Err(Error::new(ErrorKind::InvalidOperation, format!("`each` must be a list, not a {}", list.kind())))
            }
            _ => {
                let context = list_operand_names(operands.len()).into_iter().zip(operands.iter().cloned());
                self.compile_operator(operator, operands.len())?.eval(Value::from_pairs(context))
            }
        }
    }

    fn compile_operator(
        &self,
        operator: &Operator,
        operand_count: usize,
    ) -> Result<Rc<Expression<'static, 'static>>, Error> {
        let key = (operator.clone(), operand_count);
        if let Some(expression) = self.compiled.borrow().get(&key) {
            return Ok(expression.clone());
        }
        let source = match operator {
            Operator::GuardedAttribute(name) => format!("_0 | {ATTRIBUTE_FILTER}(\"{name}\")"),
            Operator::Materialize => format!("{BIND_FUNCTION}(_0)"),
            _ => operator.format_source(&list_operand_names(operand_count)),
        };
        let expression = Rc::new(get_expression_environment().compile_expression_owned(source)?);
        self.compiled.borrow_mut().insert(key, expression.clone());
        Ok(expression)
    }
}

fn list_operand_names(count: usize) -> Vec<String> {
    (0..count).map(|index| format!("_{index}")).collect()
}

fn unpack_element(sequence: &Value, index: usize, count: usize) -> Result<Value, Error> {
    let Some(elements) = sequence.as_object().and_then(|object| object.try_iter()) else {
        return Err(Error::new(ErrorKind::CannotUnpack, "value is not iterable"));
    };
    let mut elements: Vec<Value> = elements.take(count + 1).collect();
    if elements.len() != count {
        return Err(Error::new(ErrorKind::CannotUnpack, format!("sequence of wrong length (expected {count})")));
    }
    Ok(elements.swap_remove(index))
}

/// Returns the value of an inline `if` that is false and has no `else`.
pub(super) fn get_omitted_value() -> Value {
    let expression = get_expression_environment().compile_expression("0 if false");
    expression.and_then(|expression| expression.eval(())).expect("the expression is valid")
}

/// Returns whether `value` is that of [`get_omitted_value`]. Unlike any other undefined value, it can be printed.
pub(super) fn is_omitted(value: &Value) -> bool {
    value.is_undefined() && print_value(value).is_ok()
}

fn print_value(value: &Value) -> Result<Value, Error> {
    match value.as_str() {
        Some(text) => Ok(text.into()),
        None => get_expression_environment().render_str("{{ value }}", minijinja::context! { value }).map(Value::from),
    }
}
