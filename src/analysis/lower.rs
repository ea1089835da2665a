//! Lowers MiniJinja's AST of a [`PreparedSource`]. No match here has a wildcard arm, so a new construct does not compile
//! until it is classified.

use std::rc::Rc;

use minijinja::machinery::Span;
use minijinja::machinery::ast::{self, BinOpKind, CallArg, CompareOpKind, Expr, Stmt, UnaryOpKind};

use super::allow_list::is_first_order_filter;
use super::syntax::{Comparison, Expression, Loop, Macro, MacroParameter, Node, Source, Statement, Target};
use super::{AnalysisArena, Argument, Arithmetic, Call, Operator, SliceBounds, TermId};
use crate::template::guards::{ATTRIBUTE_FILTER, NAME_FILTER};
use crate::template::value_limits::{ARGUMENT_FUNCTION, BIND_FUNCTION, ITERATE_FUNCTION, STORE_FUNCTION};
use crate::template::{PreparedSource, list_free_names};

struct Lowerer<'a> {
    arena: &'a AnalysisArena,
    prepared: &'a PreparedSource,
    source: Source,
    /// The value that a filter without an operand applies to.
    filter_operand: Option<Expression>,
}

pub(super) fn lower_template(arena: &AnalysisArena, prepared: &PreparedSource, template: &Stmt) -> Source {
    let mut lowerer = Lowerer::new(arena, prepared);
    let statements = if let Stmt::Template(template) = template { &template.children[..] } else { &[] };
    Source { body: lowerer.lower_body(statements), ..lowerer.source }
}

pub(super) fn lower_expression(arena: &AnalysisArena, prepared: &PreparedSource, expression: &Expr) -> Source {
    let mut lowerer = Lowerer::new(arena, prepared);
    Source { body: vec![Statement::Print(lowerer.lower_expression(expression))], ..lowerer.source }
}

impl<'a> Lowerer<'a> {
    fn new(arena: &'a AnalysisArena, prepared: &'a PreparedSource) -> Self {
        let source = Source { syntax_key: arena.intern_literal(&prepared.text), ..Source::default() };
        Self { arena, prepared, source, filter_operand: None }
    }

    fn get_offset(&self, span: Span) -> u32 {
        self.prepared.get_original_offset(span.start_offset as usize) as u32
    }

    fn lower_body(&mut self, statements: &[Stmt]) -> Vec<Statement> {
        statements.iter().map(|statement| self.lower_statement(statement)).collect()
    }

    fn lower_statement(&mut self, statement: &Stmt) -> Statement {
        match statement {
            Stmt::EmitRaw(raw) => self.lower_text(raw.raw, self.get_offset(raw.span())),
            Stmt::EmitExpr(print) => Statement::Print(self.lower_expression(&print.expr)),
            Stmt::IfCond(branch) => Statement::If {
                test: self.lower_expression(&branch.expr),
                body: self.lower_body(&branch.true_body),
                else_body: self.lower_body(&branch.false_body),
            },
            Stmt::ForLoop(for_loop) => {
                let lowered = Statement::For(Box::new(Loop {
                    target: self.lower_target(&for_loop.target),
                    iterable: self.lower_expression(&for_loop.iter),
                    filter: for_loop.filter_expr.as_ref().map(|filter| self.lower_expression(filter)),
                    body: self.lower_body(&for_loop.body),
                    else_body: self.lower_body(&for_loop.else_body),
                }));
                if for_loop.recursive {
                    self.wrap_unmodeled("a recursive loop", for_loop.span(), vec![lowered])
                } else {
                    lowered
                }
            }
            Stmt::WithBlock(block) => {
                let mut body = Vec::new();
                for (target, value) in &block.assignments {
                    body.push(Statement::Set(self.lower_target(target), self.lower_expression(value)));
                }
                body.extend(self.lower_body(&block.body));
                Statement::With(body)
            }
            Stmt::Set(set) => Statement::Set(self.lower_target(&set.target), self.lower_expression(&set.expr)),
            Stmt::SetBlock(block) => {
                let value = self.lower_capture(&block.body, block.filter.as_ref(), block.span());
                Statement::Set(self.lower_target(&block.target), value)
            }
            Stmt::FilterBlock(block) => {
                Statement::Print(self.lower_capture(&block.body, Some(&block.filter), block.span()))
            }
            Stmt::Include(include) => {
                Statement::Include { name: self.lower_path(&include.name), ignore_missing: include.ignore_missing }
            }
            Stmt::Import(import) => {
                let module = Some(self.lower_target(&import.name));
                Statement::Import { name: self.lower_path(&import.expr), module, names: Vec::new() }
            }
            Stmt::FromImport(import) => {
                let mut names = Vec::new();
                for (name, alias) in &import.names {
                    // A name that the file does not define is looked up in the context.
                    self.source.read_names.insert(get_identifier(name));
                    names.push((get_identifier(name), self.lower_target(alias.as_ref().unwrap_or(name))));
                }
                Statement::Import { name: self.lower_path(&import.expr), module: None, names }
            }
            Stmt::Macro(declaration) => {
                self.source.assigned_names.insert(declaration.name.into());
                Statement::Set(Target::Name(declaration.name.into()), self.lower_macro(declaration))
            }
            Stmt::CallBlock(block) => {
                let caller = self.lower_macro(&block.macro_decl);
                Statement::Print(self.lower_call(&block.call, Some(caller)))
            }
            Stmt::Do(statement) => Statement::Evaluate(self.lower_call(&statement.call, None)),
            Stmt::Continue(_) => Statement::Continue,
            Stmt::Break(_) => Statement::Break,
            Stmt::Extends(extends) => {
                let include = Statement::Include { name: self.lower_path(&extends.name), ignore_missing: false };
                self.wrap_unmodeled("`extends`", extends.span(), vec![include])
            }
            Stmt::AutoEscape(block) => {
                let mut body = vec![Statement::Evaluate(self.lower_expression(&block.enabled))];
                body.extend(self.lower_body(&block.body));
                self.wrap_unmodeled("`autoescape`", block.span(), body)
            }
            Stmt::Block(block) => {
                let body = self.lower_body(&block.body);
                self.wrap_unmodeled("`block`", block.span(), body)
            }
            Stmt::Template(template) => {
                let body = self.lower_body(&template.children);
                self.wrap_unmodeled("a nested template", template.span(), body)
            }
        }
    }

    fn wrap_unmodeled(&self, construct: &'static str, span: Span, approximation: Vec<Statement>) -> Statement {
        Statement::Unmodeled { construct, offset: self.get_offset(span), approximation }
    }

    fn lower_text(&mut self, text: &str, start: u32) -> Statement {
        let blank_length = text.len() - text.trim_start().len();
        let visible_offset = (blank_length < text.len()).then_some(start + blank_length as u32);
        self.source.output_offsets.extend(visible_offset);
        let lines = self.arena.split_lines(text).map(|(line, offset)| (line, start + offset)).collect();
        Statement::Text { lines, visible_offset }
    }

    fn lower_path(&mut self, name: &Expr) -> Expression {
        self.source.dependencies.push(name.as_const().and_then(|name| name.as_str().map(str::to_owned)));
        self.lower_expression(name)
    }

    fn lower_capture(&mut self, body: &[Stmt], filter: Option<&Expr>, span: Span) -> Expression {
        let capture = Expression::new(Node::Capture(self.lower_body(body)), self.get_offset(span));
        let Some(filter) = filter else { return capture };
        self.filter_operand = Some(capture);
        self.lower_expression(filter)
    }

    fn lower_macro(&mut self, declaration: &ast::Spanned<ast::Macro>) -> Expression {
        let required_count = declaration.args.len().saturating_sub(declaration.defaults.len());
        let mut parameters = Vec::new();
        for (index, parameter) in declaration.args.iter().enumerate() {
            let default =
                index.checked_sub(required_count).map(|index| self.lower_expression(&declaration.defaults[index]));
            parameters.push(MacroParameter { name: get_identifier(parameter), default });
        }
        // A parameter is no read of the pack's name, unless a default reads it.
        let outer_names = std::mem::take(&mut self.source.read_names);
        let body = self.lower_body(&declaration.body);
        let body_names = std::mem::replace(&mut self.source.read_names, outer_names);
        let is_parameter = |name: &Rc<str>| parameters.iter().any(|parameter| parameter.name == *name);
        self.source.read_names.extend(body_names.into_iter().filter(|name| !is_parameter(name)));

        let mut free_names = list_free_names(declaration);
        let accepts_caller = free_names.shift_remove("caller");
        let free_names = free_names.into_iter().map(Rc::from).collect();
        let node = Node::Macro(Rc::new(Macro { parameters, body, free_names, accepts_caller }));
        Expression::new(node, self.get_offset(declaration.span()))
    }

    fn lower_target(&mut self, target: &Expr) -> Target {
        if let Expr::GetAttr(access) = target {
            Target::Attribute(self.lower_expression(&access.expr), access.name.into())
        } else if let Expr::List(list) = target {
            Target::Tuple(list.items.iter().map(|item| self.lower_target(item)).collect())
        } else {
            self.source.assigned_names.insert(get_identifier(target));
            Target::Name(get_identifier(target))
        }
    }

    fn lower_expression(&mut self, expression: &Expr) -> Expression {
        let offset = self.get_offset(expression.span());
        // The compiler folds these, and not always to what the operators would give.
        if matches!(expression, Expr::UnaryOp(_) | Expr::BinOp(_) | Expr::Compare(_))
            && let Some(constant) = expression.as_const().and_then(|value| self.arena.try_intern_value(value))
        {
            return Expression::new(Node::Constant(constant), offset);
        }
        let node = match expression {
            Expr::Var(variable) => self.lower_name(variable.id, false),
            Expr::Const(constant) => Node::Constant(self.arena.intern_value(constant.value.clone())),
            Expr::UnaryOp(operation) => match operation.op {
                UnaryOpKind::Not => Node::Not(self.lower_expression(&operation.expr)),
                UnaryOpKind::Neg => self.lower_apply(Operator::Negate, [&operation.expr]),
            },
            Expr::BinOp(operation) => lower_binary(
                operation.op,
                self.lower_expression(&operation.left),
                self.lower_expression(&operation.right),
            ),
            Expr::Compare(chain) => {
                let first = self.lower_expression(&chain.expr);
                let links = chain.ops.iter().map(|link| (lower_comparison(link.op), self.lower_expression(&link.expr)));
                Node::Compare(first, links.collect())
            }
            Expr::IfExpr(branch) => Node::If {
                test: self.lower_expression(&branch.test_expr),
                value: self.lower_expression(&branch.true_expr),
                otherwise: match &branch.false_expr {
                    Some(otherwise) => self.lower_expression(otherwise),
                    None => Expression::new(Node::Constant(TermId::OMITTED), offset),
                },
            },
            Expr::GetAttr(access) => self.lower_apply(Operator::Attribute(access.name.into()), [&access.expr]),
            Expr::GetItem(access) => self.lower_apply(Operator::Index, [&access.expr, &access.subscript_expr]),
            Expr::Slice(slice) => {
                let bounds = SliceBounds {
                    has_start: slice.start.is_some(),
                    has_stop: slice.stop.is_some(),
                    has_step: slice.step.is_some(),
                };
                let operands = [&slice.expr].into_iter().chain(&slice.start).chain(&slice.stop).chain(&slice.step);
                self.lower_apply(Operator::Slice(bounds), operands)
            }
            Expr::Filter(filter) => self.lower_filter(filter),
            Expr::Test(test) => {
                let subject = self.lower_expression(&test.expr);
                let (arguments, values) = self.lower_arguments(&test.args);
                let call = Call { name: test.name.into(), arguments: arguments.into() };
                Node::Apply(Operator::Test(call), [vec![subject], values].concat())
            }
            Expr::Call(call) => return self.lower_call(call, None),
            Expr::List(list) => self.lower_apply(Operator::List, &list.items),
            Expr::Tuple(tuple) => self.lower_apply(Operator::Tuple, &tuple.items),
            Expr::Map(map) => {
                self.lower_apply(Operator::Map, map.keys.iter().zip(&map.values).flat_map(|(key, value)| [key, value]))
            }
        };
        Expression::new(node, offset)
    }

    fn lower_name(&mut self, name: &str, is_guarded: bool) -> Node {
        let name = Rc::<str>::from(name);
        self.source.read_names.insert(name.clone());
        Node::Name { name, is_guarded }
    }

    fn lower_apply<'e>(&mut self, operator: Operator, operands: impl IntoIterator<Item = &'e Expr<'e>>) -> Node {
        Node::Apply(operator, operands.into_iter().map(|operand| self.lower_expression(operand)).collect())
    }

    fn lower_filter(&mut self, filter: &ast::Filter) -> Node {
        if let (NAME_FILTER, Some(Expr::Const(name))) = (filter.name, &filter.expr) {
            return self.lower_name(&name.value.to_string(), true);
        }
        if let (ATTRIBUTE_FILTER, Some(object), [CallArg::Pos(Expr::Const(name))]) =
            (filter.name, &filter.expr, &filter.args[..])
        {
            return self.lower_apply(Operator::GuardedAttribute(name.value.to_string().into()), [object]);
        }
        self.source.has_computed_lookup |= match (filter.name, filter.args.first()) {
            ("map", Some(CallArg::Pos(Expr::Const(callback)))) => {
                !callback.value.as_str().is_some_and(is_first_order_filter)
            }
            ("map", _) => filter.args.iter().any(|argument| matches!(argument, CallArg::Pos(_) | CallArg::PosSplat(_))),
            (name, _) => name == NAME_FILTER,
        };
        let subject = match &filter.expr {
            Some(subject) => Some(self.lower_expression(subject)),
            None => self.filter_operand.take(),
        };
        let (arguments, values) = self.lower_arguments(&filter.args);
        // The rest of the analysis knows each filter by one name.
        let name = match filter.name {
            "count" => "length",
            "d" => "default",
            "e" => "escape",
            name => name,
        };
        let call = Call { name: name.into(), arguments: arguments.into() };
        Node::Apply(Operator::Filter(call), subject.into_iter().chain(values).collect())
    }

    fn lower_call(&mut self, call: &ast::Spanned<ast::Call>, caller: Option<Expression>) -> Expression {
        let offset = self.get_offset(call.span());
        let function_name = if let Expr::Var(function) = &call.expr { function.id } else { "" };
        if function_name == ARGUMENT_FUNCTION {
            return Expression::new(Node::Constant(TermId::EMPTY), offset);
        }
        let (callee, method) =
            if let Expr::GetAttr(access) = &call.expr { (&access.expr, Some(access.name)) } else { (&call.expr, None) };
        let is_block_call =
            function_name == "super" || method.is_some() && matches!(callee, Expr::Var(name) if name.id == "self");
        let callee = self.lower_expression(callee);
        let (mut arguments, mut values) = self.lower_arguments(&call.args);
        if let Some(caller) = caller {
            arguments.push(Argument::Keyword("caller".into()));
            values.push(caller);
        }
        let node = match (function_name, &values[..], method) {
            (ITERATE_FUNCTION, [iterable], _) => return iterable.clone(),
            (BIND_FUNCTION | STORE_FUNCTION, [value], _) => {
                return Expression::new(Node::Apply(Operator::Materialize, values.clone()), value.offset);
            }
            _ if is_block_call => Node::Unmodeled { construct: "a call of a block" },
            (_, _, Some(name)) => Node::MethodCall {
                receiver: callee,
                call: Call { name: name.into(), arguments: arguments.into() },
                values,
            },
            (_, _, None) => Node::Call { callee, arguments: arguments.into(), values },
        };
        Expression::new(node, offset)
    }

    /// Returns how each argument is passed, and its value. Keywords are last, which is the order of evaluation.
    fn lower_arguments(&mut self, arguments: &[CallArg]) -> (Vec<Argument>, Vec<Expression>) {
        let mut lowered = Vec::new();
        for argument in arguments {
            let (kind, value) = match argument {
                CallArg::Pos(value) => (Argument::Positional, value),
                CallArg::Kwarg(keyword, value) => (Argument::Keyword((*keyword).into()), value),
                CallArg::PosSplat(value) => (Argument::Splat, value),
                CallArg::KwargSplat(value) => (Argument::KeywordSplat, value),
            };
            lowered.push((kind, self.lower_expression(value)));
        }
        lowered.sort_by_key(|(kind, _)| matches!(kind, Argument::Keyword(_) | Argument::KeywordSplat));
        lowered.into_iter().unzip()
    }
}

fn lower_binary(kind: BinOpKind, left: Expression, right: Expression) -> Node {
    let compare = |kind, left, right| Node::Compare(left, vec![(lower_comparison(kind), right)]);
    let operator = match kind {
        BinOpKind::ScAnd => return Node::And(left, right),
        BinOpKind::ScOr => return Node::Or(left, right),
        BinOpKind::Eq => return compare(CompareOpKind::Eq, left, right),
        BinOpKind::Ne => return compare(CompareOpKind::Ne, left, right),
        BinOpKind::Lt => return compare(CompareOpKind::Lt, left, right),
        BinOpKind::Lte => return compare(CompareOpKind::Lte, left, right),
        BinOpKind::Gt => return compare(CompareOpKind::Gt, left, right),
        BinOpKind::Gte => return compare(CompareOpKind::Gte, left, right),
        BinOpKind::In => return compare(CompareOpKind::In, left, right),
        BinOpKind::Concat => Operator::Concat,
        BinOpKind::Add => Operator::Arithmetic(Arithmetic::Add),
        BinOpKind::Sub => Operator::Arithmetic(Arithmetic::Subtract),
        BinOpKind::Mul => Operator::Arithmetic(Arithmetic::Multiply),
        BinOpKind::Div => Operator::Arithmetic(Arithmetic::Divide),
        BinOpKind::FloorDiv => Operator::Arithmetic(Arithmetic::FloorDivide),
        BinOpKind::Rem => Operator::Arithmetic(Arithmetic::Remainder),
        BinOpKind::Pow => Operator::Arithmetic(Arithmetic::Power),
    };
    Node::Apply(operator, vec![left, right])
}

fn lower_comparison(kind: CompareOpKind) -> Comparison {
    use CompareOpKind::{Eq, Gt, Gte, In, Lt, Lte, Ne, NotIn};
    let operator = match kind {
        Eq | Ne => Operator::Equal,
        Lt | Lte | Gt | Gte => Operator::Less,
        In | NotIn => Operator::Contains,
    };
    Comparison { operator, is_swapped: matches!(kind, Gt | Lte), is_negated: matches!(kind, Ne | Lte | Gte | NotIn) }
}

/// The parser accepts only a name where this is called.
fn get_identifier(expression: &Expr) -> Rc<str> {
    if let Expr::Var(variable) = expression { variable.id.into() } else { "".into() }
}
