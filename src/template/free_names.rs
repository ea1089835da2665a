//! The names that a macro reads from the scope of its declaration.

use indexmap::IndexSet;
use minijinja::machinery::ast::{Expr, Macro, Stmt};

use super::syntax_tree::{get_children, list_bound_names, list_call_operands, list_operands};

/// Lists the names that `declaration` may read before it assigns them.
pub(crate) fn list_free_names<'s>(declaration: &Macro<'s>) -> IndexSet<&'s str> {
    let mut tracker = NameTracker::default();
    tracker.visit_macro(declaration);
    tracker.free_names
}

pub(super) fn list_read_names<'s>(expression: &Expr<'s>) -> IndexSet<&'s str> {
    let mut tracker = NameTracker::default();
    tracker.visit_expression(expression);
    tracker.free_names
}

#[derive(Default)]
struct NameTracker<'s> {
    free_names: IndexSet<&'s str>,
    /// The names that are certainly assigned at the current statement, in the order of their assignment.
    assigned_names: IndexSet<&'s str>,
}

impl<'s> NameTracker<'s> {
    fn visit_macro(&mut self, declaration: &Macro<'s>) {
        for parameter in &declaration.args {
            self.assign_target(parameter);
        }
        for default in &declaration.defaults {
            self.visit_expression(default);
        }
        self.visit_block(&declaration.body);
    }

    /// Runs `visit`, and then forgets the names that it assigned.
    fn visit_in_scope(&mut self, visit: impl FnOnce(&mut Self)) {
        let outer_count = self.assigned_names.len();
        visit(self);
        self.assigned_names.truncate(outer_count);
    }

    fn visit_block(&mut self, body: &[Stmt<'s>]) {
        self.visit_in_scope(|this| {
            for statement in body {
                this.visit_statement(statement);
            }
        });
    }

    fn visit_statement(&mut self, statement: &Stmt<'s>) {
        match statement {
            Stmt::ForLoop(for_loop) => {
                self.visit_expression(&for_loop.iter);
                self.visit_in_scope(|this| {
                    this.assign_target(&for_loop.target);
                    if let Some(filter) = &for_loop.filter_expr {
                        this.visit_expression(filter);
                    }
                    this.assigned_names.insert("loop");
                    this.visit_block(&for_loop.body);
                });
                self.visit_block(&for_loop.else_body);
            }
            Stmt::WithBlock(block) => self.visit_in_scope(|this| {
                for (target, value) in &block.assignments {
                    this.visit_expression(value);
                    this.assign_target(target);
                }
                this.visit_block(&block.body);
            }),
            Stmt::Macro(declaration) => {
                self.assigned_names.insert(declaration.name);
                self.visit_nested_macro(declaration);
            }
            Stmt::CallBlock(block) => {
                for operand in list_call_operands(&block.call) {
                    self.visit_expression(operand);
                }
                self.visit_nested_macro(&block.macro_decl);
            }
            _ => {
                let children = get_children(statement);
                for expression in children.expressions {
                    self.visit_expression(expression);
                }
                for body in children.bodies {
                    self.visit_block(body);
                }
                for target in children.targets {
                    self.assign_target(target);
                }
            }
        }
    }

    fn visit_nested_macro(&mut self, declaration: &Macro<'s>) {
        self.visit_in_scope(|this| {
            this.assigned_names.insert("caller");
            this.visit_macro(declaration);
        });
    }

    fn assign_target(&mut self, target: &Expr<'s>) {
        match target {
            Expr::GetAttr(access) => self.visit_expression(&access.expr),
            Expr::List(_) | Expr::Tuple(_) => {
                for element in list_operands(target) {
                    self.assign_target(element);
                }
            }
            _ => self.assigned_names.extend(list_bound_names(target)),
        }
    }

    fn visit_expression(&mut self, expression: &Expr<'s>) {
        if let Expr::Var(variable) = expression
            && !self.assigned_names.contains(variable.id)
        {
            self.free_names.insert(variable.id);
        }
        for operand in list_operands(expression) {
            self.visit_expression(operand);
        }
    }
}
