//! Expressions: names, short-circuit logic and calls.

use std::rc::Rc;

use super::Evaluator;
use crate::analysis::lower::{Expression, Node};
use crate::analysis::{Condition, Object, Operator, OperatorKind, Origin, Term, TermId};

/// A deeper term makes its template opaque, which bounds the recursion over terms.
const MAX_TERM_HEIGHT: u32 = 300;

impl Evaluator<'_> {
    pub(super) fn evaluate_expression(&mut self, expression: &Expression) -> TermId {
        self.evaluate_operand(expression, false)
    }

    /// `is_guarded` tells whether `expression` is the operand of `default` or of a test.
    fn evaluate_operand(&mut self, expression: &Expression, is_guarded: bool) -> TermId {
        self.render.is_guarded = is_guarded;
        if !self.consume_steps(1) {
            return TermId::INVALID;
        }
        let origin = self.get_origin(expression.offset);
        let value = match &*expression.node {
            Node::Name(name) => self.look_up_name(name, origin),
            Node::Constant(value) => *value,
            Node::Not(operand) => self.arena.intern_boolean(self.arena.not(self.evaluate_truth(operand))),
            Node::And(left, right) | Node::Or(left, right) => {
                let left_value = self.evaluate_expression(left);
                let is_true = self.get_truth(left_value, self.get_origin(left.offset));
                let is_decided = if let Node::Or(..) = *expression.node { is_true } else { self.arena.not(is_true) };
                self.evaluate_branches(is_decided, |_| left_value, |this| this.evaluate_expression(right))
            }
            Node::If([test, value, otherwise]) => {
                let is_true = self.evaluate_truth(test);
                self.evaluate_branches(
                    is_true,
                    |this| this.evaluate_expression(value),
                    |this| this.evaluate_expression(otherwise),
                )
            }
            Node::Apply(operator, operands) => {
                let guards = operator.kind == OperatorKind::Test
                    || operator.kind == OperatorKind::Filter && ["default", "d"].contains(&&*operator.name);
                let values = Vec::from_iter(
                    operands
                        .iter()
                        .enumerate()
                        .map(|(index, operand)| self.evaluate_operand(operand, guards && index == 0)),
                );
                self.record_comparison(operator, operands, &values);
                self.render.is_guarded = is_guarded;
                self.apply_operator(operator, values, origin)
            }
            Node::Call(operator, operands, keywords) => {
                let values = Vec::from_iter(operands.iter().map(|operand| self.evaluate_expression(operand)));
                let arguments = Vec::from_iter(keywords.iter().cloned().zip(values[1..].iter().copied()));
                self.map_alternatives(vec![values[0]], |this, callee| {
                    this.call_value(operator, callee[0], &arguments, origin)
                })
            }
            Node::Capture(body) => self.capture_output(body),
            Node::Macro(declaration) => self.declare_macro(declaration, origin),
        };
        if self.arena.get_term_height(value) > MAX_TERM_HEIGHT { self.make_opaque() } else { value }
    }

    /// Returns the condition under which `expression` is true.
    pub(super) fn evaluate_truth(&mut self, expression: &Expression) -> Condition {
        let arena = self.arena;
        match &*expression.node {
            Node::Not(operand) => arena.not(self.evaluate_truth(operand)),
            Node::And(left, right) | Node::Or(left, right) => {
                let (is_or, left) = (matches!(*expression.node, Node::Or(..)), self.evaluate_truth(left));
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
        let values = [self.run_under(condition, evaluate_true), self.run_under(negation, evaluate_false)];
        self.arena.intern_choice([condition, negation].into_iter().zip(values))
    }

    fn call_value(
        &mut self,
        operator: &Rc<Operator>,
        callee: TermId,
        arguments: &[(Option<Rc<str>>, TermId)],
        origin: Origin,
    ) -> TermId {
        let values = Vec::from_iter(arguments.iter().map(|argument| argument.1));
        let is_positional = arguments.iter().all(|argument| argument.0.is_none());
        let method = (operator.kind == OperatorKind::Method).then_some(&*operator.name);
        let Term::Object(object) = *self.arena.get_term(callee) else {
            return self.apply_operator(operator, [&[callee], &values[..]].concat(), origin);
        };
        match (object, method, &values[..]) {
            (Object::Macro(index), None, _) => self.call_macro(index, arguments, origin),
            (Object::Module(_), Some(name), _) => {
                let function = self.apply_operator(&Operator::from_attribute(name), vec![callee], origin);
                let call =
                    Operator::new(OperatorKind::Other, "", operator.pattern.replacen(&format!(".{name}"), "", 1));
                self.map_alternatives(vec![function], |this, function| {
                    this.call_value(&call, function[0], arguments, origin)
                })
            }
            (Object::NamespaceConstructor, None, _)
                if arguments.iter().all(|it| it.0.as_deref().is_some_and(|it| it != "*")) =>
            {
                self.namespaces
                    .push(arguments.iter().filter_map(|(name, value)| Some((name.clone()?, *value))).collect());
                self.arena.intern_term(Term::Object(Object::Namespace(self.namespaces.len() - 1)))
            }
            (Object::Model | Object::Provider, Some("at_least"), &[version]) if is_positional => {
                self.map_alternatives(vec![version], |this, version| this.compare_version(version[0], origin))
            }
            (Object::Loop(index), Some("cycle"), [_, ..]) if is_positional => self.cycle_values(index, &values, origin),
            _ => self.make_opaque(),
        }
    }

    /// Records a comparison of a pack-level name, or of one attribute of it, with a constant.
    fn record_comparison(&mut self, operator: &Operator, operands: &[Expression], values: &[TermId]) {
        let sides: &[usize] = match operator.kind {
            OperatorKind::Equal => &[0, 1],
            OperatorKind::Contains => &[0],
            _ => return,
        };
        for &side in sides {
            let (root, attribute) = match &*operands[side].node {
                Node::Apply(operator, inner) if operator.kind == OperatorKind::Attribute => {
                    (&inner[0], Some(&operator.name))
                }
                _ => (&operands[side], None),
            };
            let Node::Name(name) = &*root.node else { continue };
            let other = &operands[1 - side];
            let constants = match (&*other.node, operator.kind) {
                (Node::Constant(_), OperatorKind::Equal) => vec![(other.offset, values[1 - side])],
                (Node::Apply(list, items), OperatorKind::Contains)
                    if ["[]", "()"].contains(&&*list.name) && list.kind != OperatorKind::Index =>
                {
                    let get_constant = |item: &Expression| match *item.node {
                        Node::Constant(value) => Some((item.offset, value)),
                        _ => None,
                    };
                    items.iter().filter_map(get_constant).collect()
                }
                _ => continue,
            };
            if self.look_up_local(name).0.is_empty() {
                let path = attribute.map_or_else(|| name.clone(), |attribute| format!("{name}.{attribute}").into());
                let comparisons = constants.into_iter().map(|(at, value)| (self.get_origin(at), path.clone(), value));
                self.context.coverage.borrow_mut().comparisons.extend(comparisons);
            }
        }
    }
}
