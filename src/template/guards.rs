//! Guarded lookups: a name or an attribute may be undeclared where it is the operand of `default` or of a test.
//!
//! Any other lookup of an undeclared name fails. A lookup cannot tell where it occurs, so each guarded one is rewritten
//! to a filter.

use minijinja::machinery::ast::{BinOpKind, Expr};
use minijinja::{Environment, Error, State, Value};

use super::errors::{check_lookup, is_guardable_failure};
use super::rewrite::Insertions;
use super::syntax_tree::list_operands;

/// `name` becomes `("name" | NAME_FILTER)`.
pub(crate) const NAME_FILTER: &str = "__promptc_name";
/// `value.name` becomes `value | ATTRIBUTE_FILTER("name")`.
pub(crate) const ATTRIBUTE_FILTER: &str = "__promptc_attribute";

/// Rewrites the guarded lookups in `expression`, which was parsed from `source`.
pub(super) fn add_guards(source: &str, expression: &Expr, insertions: &mut Insertions) {
    match expression {
        Expr::Test(test) => guard_operand(source, &test.expr, insertions),
        Expr::Filter(filter) if let ("default" | "d", Some(operand)) = (filter.name, &filter.expr) => {
            guard_operand(source, operand, insertions);
        }
        _ => {}
    }
    for operand in list_operands(expression) {
        add_guards(source, operand, insertions);
    }
}

fn guard_operand(source: &str, operand: &Expr, insertions: &mut Insertions) {
    let end = operand.span().end_offset as usize;
    match operand {
        Expr::Var(variable) => {
            insertions.wrap_range(end - variable.id.len()..end, "(\"", &format!("\"|{NAME_FILTER})"));
        }
        Expr::GetAttr(access) => {
            let start = end - access.name.len();
            insertions.replace_dot(source[..start].trim_end().len() - 1);
            insertions.wrap_range(start..end, &format!("{ATTRIBUTE_FILTER}(\""), "\")");
        }
        Expr::IfExpr(branch) => {
            guard_operand(source, &branch.true_expr, insertions);
            if let Some(otherwise) = &branch.false_expr {
                guard_operand(source, otherwise, insertions);
            }
        }
        Expr::BinOp(operation) if matches!(operation.op, BinOpKind::ScAnd | BinOpKind::ScOr) => {
            guard_operand(source, &operation.right, insertions);
        }
        _ => {}
    }
}

pub(super) fn add_guard_filters(environment: &mut Environment) {
    environment
        .add_filter(NAME_FILTER, |state: &State, name: &str| recover_lookup(state.lookup(name).unwrap_or_default()));
    environment.add_filter(ATTRIBUTE_FILTER, |value: &Value, name: &str| recover_lookup(value.get_attr(name)?));
}

/// Converts the result of a lookup: to undefined if the name is undeclared, and to its error if it failed otherwise.
fn recover_lookup(result: Value) -> Result<Value, Error> {
    match check_lookup(result) {
        Err(error) if is_guardable_failure(&error) => Ok(Value::UNDEFINED),
        result => result,
    }
}
