//! The children of each node of MiniJinja's AST.

use minijinja::machinery::ast::{Call, CallArg, Expr, Stmt};

/// Lists the direct subexpressions of `expression`.
pub(super) fn list_operands<'t, 's>(expression: &'t Expr<'s>) -> Vec<&'t Expr<'s>> {
    match expression {
        Expr::Var(_) | Expr::Const(_) => Vec::new(),
        Expr::Slice(slice) => {
            [&slice.expr].into_iter().chain(&slice.start).chain(&slice.stop).chain(&slice.step).collect()
        }
        Expr::UnaryOp(operation) => vec![&operation.expr],
        Expr::BinOp(operation) => vec![&operation.left, &operation.right],
        Expr::Compare(chain) => [&chain.expr].into_iter().chain(chain.ops.iter().map(|link| &link.expr)).collect(),
        Expr::IfExpr(branch) => [&branch.test_expr, &branch.true_expr].into_iter().chain(&branch.false_expr).collect(),
        Expr::Filter(filter) => filter.expr.iter().chain(filter.args.iter().map(get_argument_value)).collect(),
        Expr::Test(test) => [&test.expr].into_iter().chain(test.args.iter().map(get_argument_value)).collect(),
        Expr::GetAttr(access) => vec![&access.expr],
        Expr::GetItem(access) => vec![&access.expr, &access.subscript_expr],
        Expr::Call(call) => list_call_operands(call),
        Expr::List(list) => list.items.iter().collect(),
        Expr::Tuple(tuple) => tuple.items.iter().collect(),
        Expr::Map(map) => map.keys.iter().chain(&map.values).collect(),
    }
}

/// The direct children of a statement.
#[derive(Default)]
pub(super) struct Children<'t, 's> {
    /// The expressions that it evaluates.
    pub expressions: Vec<&'t Expr<'s>>,
    /// The names, tuples and attributes that it assigns, and the parameters that it declares.
    pub targets: Vec<&'t Expr<'s>>,
    pub bodies: Vec<&'t [Stmt<'s>]>,
}

pub(super) fn get_children<'t, 's>(statement: &'t Stmt<'s>) -> Children<'t, 's> {
    let mut children = Children::default();
    let Children { expressions, targets, bodies } = &mut children;
    match statement {
        Stmt::EmitRaw(_) | Stmt::Continue(_) | Stmt::Break(_) => {}
        Stmt::Template(template) => bodies.push(&template.children),
        Stmt::EmitExpr(print) => expressions.push(&print.expr),
        Stmt::ForLoop(for_loop) => {
            expressions.push(&for_loop.iter);
            expressions.extend(&for_loop.filter_expr);
            targets.push(&for_loop.target);
            bodies.extend([&for_loop.body[..], &for_loop.else_body]);
        }
        Stmt::IfCond(branch) => {
            expressions.push(&branch.expr);
            bodies.extend([&branch.true_body[..], &branch.false_body]);
        }
        Stmt::WithBlock(block) => {
            for (target, value) in &block.assignments {
                targets.push(target);
                expressions.push(value);
            }
            bodies.push(&block.body);
        }
        Stmt::Set(set) => {
            targets.push(&set.target);
            expressions.push(&set.expr);
        }
        Stmt::SetBlock(block) => {
            targets.push(&block.target);
            expressions.extend(&block.filter);
            bodies.push(&block.body);
        }
        Stmt::AutoEscape(block) => {
            expressions.push(&block.enabled);
            bodies.push(&block.body);
        }
        Stmt::FilterBlock(block) => {
            expressions.push(&block.filter);
            bodies.push(&block.body);
        }
        Stmt::Block(block) => bodies.push(&block.body),
        Stmt::Import(import) => {
            expressions.push(&import.expr);
            targets.push(&import.name);
        }
        Stmt::FromImport(import) => {
            expressions.push(&import.expr);
            targets.extend(import.names.iter().map(|(name, alias)| alias.as_ref().unwrap_or(name)));
        }
        Stmt::Extends(extends) => expressions.push(&extends.name),
        Stmt::Include(include) => expressions.push(&include.name),
        Stmt::Macro(declaration) => {
            expressions.extend(&declaration.defaults);
            targets.extend(&declaration.args);
            bodies.push(&declaration.body);
        }
        Stmt::CallBlock(block) => {
            expressions.extend(list_call_operands(&block.call));
            expressions.extend(&block.macro_decl.defaults);
            targets.extend(&block.macro_decl.args);
            bodies.push(&block.macro_decl.body);
        }
        Stmt::Do(statement) => expressions.extend(list_call_operands(&statement.call)),
    }
    children
}

/// Lists the statements of `body` and all that they contain, in source order.
pub(super) fn list_statements<'t, 's>(body: &'t [Stmt<'s>]) -> Vec<&'t Stmt<'s>> {
    let mut statements = Vec::new();
    let mut pending: Vec<&Stmt> = body.iter().rev().collect();
    while let Some(statement) = pending.pop() {
        statements.push(statement);
        pending.extend(get_children(statement).bodies.into_iter().flatten().rev());
    }
    statements
}

/// Lists the names that assigning to `target` binds.
pub(super) fn list_bound_names<'s>(target: &Expr<'s>) -> Vec<&'s str> {
    match target {
        Expr::Var(variable) => vec![variable.id],
        Expr::List(_) | Expr::Tuple(_) => list_operands(target).into_iter().flat_map(list_bound_names).collect(),
        _ => Vec::new(),
    }
}

pub(super) fn list_call_operands<'t, 's>(call: &'t Call<'s>) -> Vec<&'t Expr<'s>> {
    [&call.expr].into_iter().chain(call.args.iter().map(get_argument_value)).collect()
}

fn get_argument_value<'t, 's>(argument: &'t CallArg<'s>) -> &'t Expr<'s> {
    match argument {
        CallArg::Pos(value) | CallArg::Kwarg(_, value) | CallArg::PosSplat(value) | CallArg::KwargSplat(value) => value,
    }
}
