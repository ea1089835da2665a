//! Expressions: names, comparisons and short-circuit logic.

use super::Evaluator;
use crate::analysis::syntax::{Comparison, Expression, Node};
use crate::analysis::{Condition, Operator, SourcePosition, TermId};

/// A deeper or larger term makes its template opaque, which bounds every recursion over terms.
const MAX_TERM_HEIGHT: u32 = 400;
const MAX_TERM_SIZE: u32 = 200_000;

impl Evaluator<'_> {
    pub(super) fn evaluate_expression(&mut self, expression: &Expression) -> TermId {
        if self.consume_steps(1) { self.run_nested(|this| this.compute_value(expression)) } else { TermId::INVALID }
    }

    fn compute_value(&mut self, expression: &Expression) -> TermId {
        let arena = self.arena;
        let origin = self.get_origin(expression.offset);
        let value = match &*expression.node {
            Node::Name { name, is_guarded } => self.look_up_name(name, *is_guarded, origin),
            Node::Constant(value) => *value,
            Node::Not(operand) => arena.intern_boolean(arena.not(self.evaluate_truth(operand))),
            Node::And(left, right) | Node::Or(left, right) => {
                let left_value = self.evaluate_expression(left);
                let is_true = self.get_truth(left_value, self.get_origin(left.offset));
                let is_decided = if let Node::Or(..) = *expression.node { is_true } else { arena.not(is_true) };
                self.evaluate_branches(is_decided, |_| left_value, |this| this.evaluate_expression(right))
            }
            Node::If { test, value, otherwise } => {
                let is_true = self.evaluate_truth(test);
                self.evaluate_branches(
                    is_true,
                    |this| this.evaluate_expression(value),
                    |this| this.evaluate_expression(otherwise),
                )
            }
            Node::Compare(first, links) => arena.intern_boolean(self.evaluate_comparisons(first, links, origin)),
            Node::Apply(operator, operands) => {
                let values = self.evaluate_all(operands);
                self.apply_operator(operator, values, origin)
            }
            Node::Call { callee, arguments, values } => {
                let callee = self.evaluate_expression(callee);
                let values = self.evaluate_all(values);
                self.map_alternatives(callee, |this, callee| this.call_value(callee, arguments, &values, origin))
            }
            Node::MethodCall { receiver, call, values } => {
                let receiver = self.evaluate_expression(receiver);
                let values = self.evaluate_all(values);
                self.call_method(receiver, call, &values, origin)
            }
            Node::Capture(body) => self.capture_output(body),
            Node::Macro(declaration) => self.declare_macro(declaration, origin),
            Node::Unmodeled { construct } => self.make_opaque(origin, construct),
        };
        let properties = arena.get_properties(value);
        if properties.height > MAX_TERM_HEIGHT || properties.size > MAX_TERM_SIZE {
            return self.exhaust_budget();
        }
        value
    }

    fn evaluate_all(&mut self, expressions: &[Expression]) -> Vec<TermId> {
        expressions.iter().map(|expression| self.evaluate_expression(expression)).collect()
    }

    /// Returns the condition under which `expression` is true.
    pub(super) fn evaluate_truth(&mut self, expression: &Expression) -> Condition {
        let arena = self.arena;
        match &*expression.node {
            Node::Not(operand) => arena.not(self.run_nested(|this| this.evaluate_truth(operand))),
            Node::And(left, right) | Node::Or(left, right) => {
                let is_or = matches!(*expression.node, Node::Or(..));
                let left = self.run_nested(|this| this.evaluate_truth(left));
                let needs_right = if is_or { arena.not(left) } else { left };
                if !arena.intersects(needs_right, self.path) {
                    return left;
                }
                let right = self.run_under(needs_right, |this| this.evaluate_truth(right));
                if is_or { arena.or(left, right) } else { arena.and(left, right) }
            }
            _ => {
                let value = self.evaluate_expression(expression);
                self.get_truth(value, self.get_origin(expression.offset))
            }
        }
    }

    /// Evaluates a chain such as `a < b < c`, which stops at the first comparison that is false.
    fn evaluate_comparisons(
        &mut self,
        first: &Expression,
        links: &[(Comparison, Expression)],
        origin: SourcePosition,
    ) -> Condition {
        let arena = self.arena;
        let mut left = first;
        let mut left_value = self.evaluate_expression(first);
        let mut is_true = Condition::TRUE;
        for (comparison, right) in links {
            if !arena.intersects(is_true, self.path) {
                break;
            }
            let holds = self.run_under(is_true, |this| {
                let right_value = this.evaluate_expression(right);
                this.record_comparison(&comparison.operator, left, right);
                let operands =
                    if comparison.is_swapped { vec![right_value, left_value] } else { vec![left_value, right_value] };
                left_value = right_value;
                let result = this.apply_operator(&comparison.operator, operands, origin);
                this.get_truth(result, origin)
            });
            is_true = if comparison.is_negated { arena.and_not(is_true, holds) } else { arena.and(is_true, holds) };
            left = right;
        }
        is_true
    }

    /// Evaluates each branch that the path can reach, and merges their values.
    pub(super) fn evaluate_branches(
        &mut self,
        condition: Condition,
        evaluate_true: impl FnOnce(&mut Self) -> TermId,
        evaluate_false: impl FnOnce(&mut Self) -> TermId,
    ) -> TermId {
        let negation = self.arena.not(condition);
        if !self.arena.intersects(negation, self.path) {
            return evaluate_true(self);
        }
        if !self.arena.intersects(condition, self.path) {
            return evaluate_false(self);
        }
        let if_true = self.run_under(condition, evaluate_true);
        let if_false = self.run_under(negation, evaluate_false);
        self.merge_values(condition, if_true, if_false)
    }

    /// Records a comparison of a name of the pack, or of one attribute of it, with constants.
    fn record_comparison(&self, operator: &Operator, left: &Expression, right: &Expression) {
        match (operator, &*right.node) {
            (Operator::Equal, _) => {
                self.record_compared_constant(left, right);
                self.record_compared_constant(right, left);
            }
            (Operator::Contains, Node::Apply(Operator::List | Operator::Tuple, elements)) => {
                for element in elements {
                    self.record_compared_constant(left, element);
                }
            }
            _ => {}
        }
    }

    fn record_compared_constant(&self, subject: &Expression, constant: &Expression) {
        let (root, attribute) = match &*subject.node {
            Node::Apply(Operator::Attribute(attribute), operands) => (&operands[0], Some(attribute)),
            _ => (subject, None),
        };
        if let (Node::Name { name, .. }, Node::Constant(value)) = (&*root.node, &*constant.node)
            && self.look_up_local(name).alternatives.is_empty()
        {
            let path = attribute.map_or_else(|| name.clone(), |attribute| format!("{name}.{attribute}").into());
            self.context.coverage.borrow_mut().comparisons.insert((self.get_origin(constant.offset), path, *value));
        }
    }
}
