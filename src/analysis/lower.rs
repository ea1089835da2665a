//! Lowers MiniJinja's AST to a smaller, owned tree whose operations are all [`Operator`]s.

use std::rc::Rc;

use indexmap::IndexSet;
use minijinja::machinery::ast::{self, BinOpKind, CallArg, CompareOpKind, Expr, Stmt, UnaryOpKind};

use super::{AnalysisArena, Operator, OperatorKind, TermId};

/// A lowered template, or an expression as one `Print`.
#[derive(Default)]
pub(crate) struct Source {
    pub(super) body: Vec<Statement>,
    /// Every name that it reads, and every name that it assigns.
    pub read_names: IndexSet<Rc<str>>,
    pub assigned_names: IndexSet<Rc<str>>,
    /// The files that it includes, imports or extends; `None` where the name is computed.
    pub dependencies: Vec<Option<String>>,
    /// The offset of the first visible character of each literal.
    pub output_offsets: Vec<u32>,
    /// A literal that is equal for two sources only if they are.
    pub(super) syntax_key: TermId,
}

pub(super) enum Statement {
    /// Lines and line breaks with their offsets, and the offset of the first character that is not blank.
    Text(Vec<(TermId, u32)>, Option<u32>),
    Print(Expression),
    Evaluate(Expression),
    If(Expression, Vec<Statement>, Vec<Statement>),
    For(Box<Loop>),
    With(Vec<Statement>),
    Set(Target, Expression),
    Include {
        name: Expression,
        ignore_missing: bool,
    },
    /// Binds the module to the target, and each of its names to another.
    Import {
        name: Expression,
        module: Option<Target>,
        names: Vec<(Rc<str>, Target)>,
    },
    Continue,
    Break,
    /// A construct without an exact model, with statements that approximate it.
    Opaque(Vec<Statement>),
}

pub(super) struct Loop {
    pub target: Target,
    pub iterable: Expression,
    pub filter: Option<Expression>,
    pub body: Vec<Statement>,
    pub else_body: Vec<Statement>,
}

pub(super) struct Macro {
    pub parameters: Vec<(Rc<str>, Option<Expression>)>,
    pub body: Vec<Statement>,
    pub free_names: Vec<Rc<str>>,
}

pub(super) enum Target {
    Name(Rc<str>),
    Attribute(Expression, Rc<str>),
    Tuple(Vec<Target>),
}

#[derive(Clone)]
pub(super) struct Expression {
    pub node: Rc<Node>,
    pub offset: u32,
}

pub(super) enum Node {
    Name(Rc<str>),
    Constant(TermId),
    Not(Expression),
    And(Expression, Expression),
    Or(Expression, Expression),
    If([Expression; 3]),
    Apply(Rc<Operator>, Vec<Expression>),
    /// The first operand is the callee, or the receiver of a method. Each further one may have a keyword.
    Call(Rc<Operator>, Vec<Expression>, Vec<Option<Rc<str>>>),
    Capture(Vec<Statement>),
    Macro(Rc<Macro>),
}

struct Lowerer<'a> {
    arena: &'a AnalysisArena,
    source: Source,
    /// The value that a filter without an operand applies to.
    filter_operand: Option<Expression>,
}

pub(super) fn lower_template(arena: &AnalysisArena, text: &str, template: &Stmt) -> Source {
    let mut lowerer = Lowerer { arena, source: Source::default(), filter_operand: None };
    let statements = if let Stmt::Template(template) = template { &template.children[..] } else { &[] };
    Source { body: lowerer.lower_body(statements), syntax_key: arena.intern_literal(text), ..lowerer.source }
}

pub(super) fn lower_expression(arena: &AnalysisArena, text: &str, expression: &Expr) -> Source {
    let mut lowerer = Lowerer { arena, source: Source::default(), filter_operand: None };
    Source {
        body: vec![Statement::Print(lowerer.lower_expression(expression))],
        syntax_key: arena.intern_literal(text),
        ..lowerer.source
    }
}

/// Splits `text` into lines and line breaks, each with its offset.
pub(super) fn split_lines<'a>(arena: &'a AnalysisArena, text: &'a str) -> impl Iterator<Item = (TermId, u32)> + 'a {
    let mut offset = 0;
    text.split_inclusive('\n').flat_map(move |line| {
        let (start, content) = (offset, line.trim_end_matches('\n'));
        offset += line.len() as u32;
        let line_break = (content.len() < line.len()).then_some((TermId::LINE_BREAK, offset - 1));
        (!content.is_empty()).then(|| (arena.intern_literal(content), start)).into_iter().chain(line_break)
    })
}

impl Expression {
    fn new(node: Node, offset: u32) -> Self {
        Self { node: Rc::new(node), offset }
    }
}

impl Lowerer<'_> {
    fn lower_body(&mut self, statements: &[Stmt]) -> Vec<Statement> {
        statements.iter().map(|statement| self.lower_statement(statement)).collect()
    }

    fn lower_statement(&mut self, statement: &Stmt) -> Statement {
        match statement {
            Stmt::EmitRaw(raw) => {
                let (start, indent) = (raw.span().start_offset, raw.raw.len() - raw.raw.trim_start().len());
                let first_offset = (indent < raw.raw.len()).then_some(start + indent as u32);
                self.source.output_offsets.extend(first_offset);
                Statement::Text(
                    split_lines(self.arena, raw.raw).map(|(it, at)| (it, start + at)).collect(),
                    first_offset,
                )
            }
            Stmt::EmitExpr(print) => Statement::Print(self.lower_expression(&print.expr)),
            Stmt::IfCond(branch) => {
                let test = self.lower_expression(&branch.expr);
                Statement::If(test, self.lower_body(&branch.true_body), self.lower_body(&branch.false_body))
            }
            Stmt::ForLoop(it) => {
                let lowered = Statement::For(Box::new(Loop {
                    target: self.lower_target(&it.target),
                    iterable: self.lower_expression(&it.iter),
                    filter: it.filter_expr.as_ref().map(|filter| self.lower_expression(filter)),
                    body: self.lower_body(&it.body),
                    else_body: self.lower_body(&it.else_body),
                }));
                if it.recursive { Statement::Opaque(vec![lowered]) } else { lowered }
            }
            Stmt::WithBlock(block) => {
                let lower_assignment = |(target, value): &(Expr, Expr)| {
                    Statement::Set(self.lower_target(target), self.lower_expression(value))
                };
                let assignments = Vec::from_iter(block.assignments.iter().map(lower_assignment));
                Statement::With(assignments.into_iter().chain(self.lower_body(&block.body)).collect())
            }
            Stmt::Set(set) => Statement::Set(self.lower_target(&set.target), self.lower_expression(&set.expr)),
            Stmt::SetBlock(set) => {
                let value = self.lower_capture(&set.body, set.filter.as_ref(), set.span().start_offset);
                Statement::Set(self.lower_target(&set.target), value)
            }
            Stmt::FilterBlock(block) => {
                Statement::Print(self.lower_capture(&block.body, Some(&block.filter), block.span().start_offset))
            }
            Stmt::Include(it) => {
                Statement::Include { name: self.lower_path(&it.name), ignore_missing: it.ignore_missing }
            }
            Stmt::Import(it) => {
                let module = Some(self.lower_target(&it.name));
                Statement::Import { name: self.lower_path(&it.expr), module, names: Vec::new() }
            }
            Stmt::FromImport(it) => {
                let lower_name = |(name, alias): &(Expr, Option<Expr>)| {
                    (get_identifier(name), self.lower_target(alias.as_ref().unwrap_or(name)))
                };
                let names = it.names.iter().map(lower_name).collect();
                Statement::Import { name: self.lower_path(&it.expr), module: None, names }
            }
            Stmt::Macro(it) => {
                self.source.assigned_names.insert(it.name.into());
                Statement::Set(Target::Name(it.name.into()), self.lower_macro(it))
            }
            Stmt::CallBlock(block) => {
                let caller = self.lower_macro(&block.macro_decl);
                Statement::Print(self.lower_call(&block.call, Some(caller)))
            }
            Stmt::Do(it) => Statement::Evaluate(self.lower_call(&it.call, None)),
            Stmt::Continue(_) => Statement::Continue,
            Stmt::Break(_) => Statement::Break,
            Stmt::Extends(it) => {
                Statement::Opaque(vec![Statement::Include { name: self.lower_path(&it.name), ignore_missing: false }])
            }
            Stmt::AutoEscape(block) => {
                self.lower_expression(&block.enabled);
                Statement::Opaque(self.lower_body(&block.body))
            }
            Stmt::Block(block) => Statement::Opaque(self.lower_body(&block.body)),
            Stmt::Template(template) => Statement::Opaque(self.lower_body(&template.children)),
        }
    }

    fn lower_path(&mut self, name: &Expr) -> Expression {
        self.source.dependencies.push(name.as_const().and_then(|name| name.as_str().map(str::to_owned)));
        self.lower_expression(name)
    }

    fn lower_capture(&mut self, body: &[Stmt], filter: Option<&Expr>, offset: u32) -> Expression {
        let capture = Expression::new(Node::Capture(self.lower_body(body)), offset);
        self.filter_operand = Some(capture.clone());
        filter.map_or(capture, |filter| self.lower_expression(filter))
    }

    fn lower_macro(&mut self, declaration: &ast::Spanned<ast::Macro>) -> Expression {
        let outer_names = std::mem::take(&mut self.source.read_names);
        let required_count = declaration.args.len().saturating_sub(declaration.defaults.len());
        let parameters = Vec::from_iter(declaration.args.iter().enumerate().map(|(index, parameter)| {
            let default = index.checked_sub(required_count).map(|index| &declaration.defaults[index]);
            (get_identifier(parameter), default.map(|default| self.lower_expression(default)))
        }));
        let body = self.lower_body(&declaration.body);
        let mut free_names = Vec::from_iter(std::mem::replace(&mut self.source.read_names, outer_names));
        free_names.retain(|name| parameters.iter().all(|parameter| parameter.0 != *name));
        self.source.read_names.extend(free_names.iter().cloned());
        Expression::new(Node::Macro(Rc::new(Macro { parameters, body, free_names })), declaration.span().start_offset)
    }

    fn lower_target(&mut self, target: &Expr) -> Target {
        match target {
            Expr::GetAttr(it) => Target::Attribute(self.lower_expression(&it.expr), it.name.into()),
            Expr::List(list) => Target::Tuple(list.items.iter().map(|item| self.lower_target(item)).collect()),
            Expr::Tuple(tuple) => Target::Tuple(tuple.items.iter().map(|item| self.lower_target(item)).collect()),
            name => {
                self.source.assigned_names.insert(get_identifier(name));
                Target::Name(get_identifier(name))
            }
        }
    }

    fn lower_expression(&mut self, expression: &Expr) -> Expression {
        let offset = expression.span().start_offset;
        let list_placeholders = |count: usize| Vec::from_iter((0..count).map(|index| format!("${index}"))).join(", ");
        let node = match expression {
            Expr::Var(variable) => {
                Node::Name(self.source.read_names.replace(variable.id.into()).unwrap_or(variable.id.into()))
            }
            Expr::Const(constant) => Node::Constant(self.arena.intern_value(constant.value.clone())),
            Expr::UnaryOp(it) => match it.op {
                UnaryOpKind::Not => Node::Not(self.lower_expression(&it.expr)),
                UnaryOpKind::Neg => self.lower_apply(Operator::new(OperatorKind::Arithmetic, "-", "-$0"), [&it.expr]),
            },
            Expr::BinOp(it) => {
                let operands = [self.lower_expression(&it.left), self.lower_expression(&it.right)];
                return lower_binary(it.op, operands, offset);
            }
            Expr::Compare(chain) => return self.lower_comparison_chain(chain, offset),
            Expr::IfExpr(it) => {
                let (test, value) = (self.lower_expression(&it.test_expr), self.lower_expression(&it.true_expr));
                let otherwise = it.false_expr.as_ref().map(|otherwise| self.lower_expression(otherwise));
                Node::If([test, value, otherwise.unwrap_or(Expression::new(Node::Constant(TermId::OMITTED), offset))])
            }
            Expr::GetAttr(it) => self.lower_apply(Operator::from_attribute(it.name), [&it.expr]),
            Expr::GetItem(it) => {
                self.lower_apply(Operator::new(OperatorKind::Index, "[]", "$0[$1]"), [&it.expr, &it.subscript_expr])
            }
            Expr::Slice(it) => {
                let (bounds, mut indices) = ([&it.start, &it.stop, &it.step], 1..);
                let mut take_placeholder = || format!("${}", indices.next().unwrap_or_default());
                let placeholders = bounds.map(|bound| bound.as_ref().map(|_| take_placeholder()).unwrap_or_default());
                let pattern = format!("$0[{}]", placeholders[..2 + usize::from(it.step.is_some())].join(":"));
                let operands = [&it.expr].into_iter().chain(bounds.into_iter().flatten());
                self.lower_apply(Operator::new(OperatorKind::Slice, "[:]", pattern), operands)
            }
            Expr::Filter(filter) => {
                let operand = filter.expr.as_ref().map(|operand| self.lower_expression(operand));
                let mut operands = Vec::from_iter(operand.or_else(|| self.filter_operand.take()));
                let pattern = format!("$0 | {}{}", filter.name, self.lower_arguments(&filter.args, &mut operands));
                Node::Apply(Operator::new(OperatorKind::Filter, filter.name, pattern), operands)
            }
            Expr::Test(test) => {
                let mut operands = vec![self.lower_expression(&test.expr)];
                let pattern = format!("$0 is {}{}", test.name, self.lower_arguments(&test.args, &mut operands));
                Node::Apply(Operator::new(OperatorKind::Test, test.name, pattern), operands)
            }
            Expr::Call(call) => return self.lower_call(call, None),
            Expr::List(list) => {
                let pattern = format!("[{}]", list_placeholders(list.items.len()));
                self.lower_apply(Operator::new(OperatorKind::List, "[]", pattern), &list.items)
            }
            Expr::Tuple(tuple) => {
                let comma = if tuple.items.len() == 1 { "," } else { "" };
                let pattern = format!("({}{comma})", list_placeholders(tuple.items.len()));
                self.lower_apply(Operator::new(OperatorKind::Other, "()", pattern), &tuple.items)
            }
            Expr::Map(map) => {
                let entries = (0..map.keys.len()).map(|index| format!("${}: ${}", 2 * index, 2 * index + 1));
                let pattern = format!("{{{}}}", Vec::from_iter(entries).join(", "));
                let operands = map.keys.iter().zip(&map.values).flat_map(|(key, value)| [key, value]);
                self.lower_apply(Operator::new(OperatorKind::Map, "{}", pattern), operands)
            }
        };
        Expression::new(node, offset)
    }

    fn lower_apply<'e>(&mut self, operator: Rc<Operator>, operands: impl IntoIterator<Item = &'e Expr<'e>>) -> Node {
        Node::Apply(operator, operands.into_iter().map(|operand| self.lower_expression(operand)).collect())
    }

    /// `a < b < c` is `a < b and b < c`.
    fn lower_comparison_chain(&mut self, chain: &ast::Compare, offset: u32) -> Expression {
        let mut left = self.lower_expression(&chain.expr);
        let comparisons = chain.ops.iter().map(|link| {
            let right = self.lower_expression(&link.expr);
            let kind = match link.op {
                CompareOpKind::Eq => BinOpKind::Eq,
                CompareOpKind::Ne => BinOpKind::Ne,
                CompareOpKind::Lt => BinOpKind::Lt,
                CompareOpKind::Lte => BinOpKind::Lte,
                CompareOpKind::Gt => BinOpKind::Gt,
                CompareOpKind::Gte => BinOpKind::Gte,
                CompareOpKind::In | CompareOpKind::NotIn => BinOpKind::In,
            };
            let comparison = lower_binary(kind, [std::mem::replace(&mut left, right.clone()), right], offset);
            if let CompareOpKind::NotIn = link.op { Expression::new(Node::Not(comparison), offset) } else { comparison }
        });
        comparisons.reduce(|left, right| Expression::new(Node::And(left, right), offset)).unwrap_or(left)
    }

    fn lower_call(&mut self, call: &ast::Spanned<ast::Call>, caller: Option<Expression>) -> Expression {
        let (callee, kind, name) = match &call.expr {
            Expr::GetAttr(method) => (&method.expr, OperatorKind::Method, method.name),
            callee => (callee, OperatorKind::Other, ""),
        };
        let mut operands = vec![self.lower_expression(callee)];
        let arguments = self.lower_arguments(&call.args, &mut operands);
        let dot = if name.is_empty() { "" } else { "." };
        let pattern = format!("$0{dot}{name}{}", if arguments.is_empty() { "()" } else { &arguments });
        let mut keywords = Vec::from_iter(call.args.iter().map(|argument| match argument {
            CallArg::Pos(_) => None,
            CallArg::Kwarg(keyword, _) => Some(Rc::from(*keyword)),
            CallArg::PosSplat(_) | CallArg::KwargSplat(_) => Some(Rc::from("*")),
        }));
        keywords.extend(caller.as_ref().map(|_| Some(Rc::from("caller"))));
        operands.extend(caller);
        Expression::new(Node::Call(Operator::new(kind, name, pattern), operands, keywords), call.span().start_offset)
    }

    /// Appends `arguments` to `operands`, and returns their pattern in parentheses, or nothing if there are none.
    fn lower_arguments(&mut self, arguments: &[CallArg], operands: &mut Vec<Expression>) -> String {
        let patterns = Vec::from_iter(arguments.iter().map(|argument| {
            let (prefix, value) = match argument {
                CallArg::Pos(value) => (String::new(), value),
                CallArg::Kwarg(keyword, value) => (format!("{keyword}="), value),
                CallArg::PosSplat(value) => ("*".to_owned(), value),
                CallArg::KwargSplat(value) => ("**".to_owned(), value),
            };
            operands.push(self.lower_expression(value));
            format!("{prefix}${}", operands.len() - 1)
        }));
        if patterns.is_empty() { String::new() } else { format!("({})", patterns.join(", ")) }
    }
}

/// Every comparison becomes `==` or `<`, possibly negated, so that equivalent spellings give one term.
fn lower_binary(kind: BinOpKind, [left, right]: [Expression; 2], offset: u32) -> Expression {
    let (operator_kind, symbol) = match kind {
        BinOpKind::ScAnd => return Expression::new(Node::And(left, right), offset),
        BinOpKind::ScOr => return Expression::new(Node::Or(left, right), offset),
        BinOpKind::Eq | BinOpKind::Ne => (OperatorKind::Equal, "=="),
        BinOpKind::Lt | BinOpKind::Lte | BinOpKind::Gt | BinOpKind::Gte => (OperatorKind::Less, "<"),
        BinOpKind::In => (OperatorKind::Contains, "in"),
        BinOpKind::Concat => (OperatorKind::Concat, "~"),
        BinOpKind::Add => (OperatorKind::Arithmetic, "+"),
        BinOpKind::Sub => (OperatorKind::Arithmetic, "-"),
        BinOpKind::Mul => (OperatorKind::Arithmetic, "*"),
        BinOpKind::Div => (OperatorKind::Arithmetic, "/"),
        BinOpKind::FloorDiv => (OperatorKind::Arithmetic, "//"),
        BinOpKind::Rem => (OperatorKind::Arithmetic, "%"),
        BinOpKind::Pow => (OperatorKind::Arithmetic, "**"),
    };
    let operands = if matches!(kind, BinOpKind::Gt | BinOpKind::Lte) { vec![right, left] } else { vec![left, right] };
    let operator = Operator::new(operator_kind, symbol, format!("$0 {symbol} $1"));
    let result = Expression::new(Node::Apply(operator, operands), offset);
    let is_negated = matches!(kind, BinOpKind::Ne | BinOpKind::Lte | BinOpKind::Gte);
    if is_negated { Expression::new(Node::Not(result), offset) } else { result }
}

fn get_identifier(expression: &Expr) -> Rc<str> {
    if let Expr::Var(variable) = expression { variable.id.into() } else { "".into() }
}
