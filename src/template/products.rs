//! Finds the multiplications in the tokens of an expression.

use std::ops::Range;

use minijinja::machinery::Token;

/// A run of operands, joined by operators that bind at least as tightly as `*`.
#[derive(Default)]
struct Term {
    range: Option<Range<usize>>,
    is_product: bool,
}

/// What the preceding token was.
#[derive(Clone, Copy, PartialEq)]
enum Previous {
    Operator,
    Operand,
    /// A `.` or a `|`, which any identifier can follow.
    Selector,
    /// `is` or `is not`.
    TestOperator,
    /// The name of a test, which an argument without parentheses can follow.
    TestName,
}

/// Returns the source range of each term that contains a binary `*`. Parentheses around it change no precedence.
pub(super) fn find_products(tokens: &[(Token, Range<usize>)]) -> Vec<Range<usize>> {
    use Token::{
        Assign, BraceClose, BraceOpen, BracketClose, BracketOpen, Colon, Comma, Div, Dot, Eq, FloorDiv, Gt, Gte, Ident,
        Lt, Lte, Minus, Mod, Mul, Ne, ParenClose, ParenOpen, Pipe, Plus, Pow, Tilde,
    };
    let mut products = Vec::new();
    if !tokens.iter().any(|(token, _)| matches!(token, Mul)) {
        return products;
    }
    let mut outer_terms = Vec::new();
    let mut term = Term::default();
    let mut previous = Previous::Operator;
    for (token, range) in tokens {
        let follows_operand = matches!(previous, Previous::Operand | Previous::TestName);
        // `None` is a token that ends the term and belongs to none.
        let kind = match (token, previous) {
            (Ident(_), Previous::Selector) => Some(Previous::Operand),
            (Ident("not"), Previous::TestOperator) | (Ident("is"), _) => Some(Previous::TestOperator),
            (Ident(_), Previous::TestOperator) => Some(Previous::TestName),
            (Ident("and" | "or" | "not" | "in" | "if" | "else"), _) | (Ident(_) | Plus | Minus, Previous::Operand) => {
                None
            }
            (Tilde | Comma | Colon | Assign | Eq | Ne | Lt | Lte | Gt | Gte, _) => None,
            (Mul | Pow, _) if !follows_operand => None,
            (Dot | Pipe, _) => Some(Previous::Selector),
            (Plus | Minus | Mul | Div | FloorDiv | Mod | Pow | ParenOpen | BracketOpen | BraceOpen, _) => {
                Some(Previous::Operator)
            }
            _ => Some(Previous::Operand),
        };
        if kind.is_none() || matches!(token, ParenClose | BracketClose | BraceClose) {
            let next = if kind.is_some() { outer_terms.pop().unwrap_or_default() } else { Term::default() };
            products.extend(std::mem::replace(&mut term, next).into_product(previous));
        }
        if kind.is_some() {
            term.range.get_or_insert(range.clone()).end = range.end;
            term.is_product |= matches!(token, Mul);
        }
        if matches!(token, ParenOpen | BracketOpen | BraceOpen) {
            outer_terms.push(std::mem::take(&mut term));
        }
        previous = kind.unwrap_or(Previous::Operator);
    }
    products.extend(term.into_product(previous));
    products
}

impl Term {
    /// A term whose `last` token is an operator is a syntax error, which the parser reports.
    fn into_product(self, last: Previous) -> Option<Range<usize>> {
        let is_complete = matches!(last, Previous::Operand | Previous::TestName);
        if self.is_product && is_complete { self.range } else { None }
    }
}
