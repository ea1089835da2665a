//! Expands the patterns of a typed, context-sensitive grammar of templates.
//!
//! | in a pattern | meaning |
//! |---|---|
//! | `$text` | A production of the symbol `Text` |
//! | `@word` | The binding `word` is in scope until the pattern ends |
//! | `&word` | The binding `word` is in scope until the enclosing body ends |
//! | `@capture` | The rest of the pattern is in a block that loop control cannot leave |

use fastrand::Rng;

use super::{Draw, bindings, expressions, statements};

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Symbol {
    Text,
    Integer,
    Number,
    Boolean,
    Texts,
    Integers,
    /// A list of maps with the keys `name` and `age`.
    Records,
    Map,
    /// A text that is undefined for some inputs.
    Optional,
    /// A name or an attribute that may be undeclared, and so is valid only under `default` or a test.
    Guarded,
    Any,
    /// A value whose truth is tested.
    Condition,
    Statement,
    LoopControl,
    Prose,
    /// A sequence of statements.
    Body,
}

impl Symbol {
    fn from_name(name: &str) -> Self {
        match name {
            "text" => Self::Text,
            "integer" => Self::Integer,
            "number" => Self::Number,
            "boolean" => Self::Boolean,
            "texts" => Self::Texts,
            "integers" => Self::Integers,
            "records" => Self::Records,
            "map" => Self::Map,
            "optional" => Self::Optional,
            "guarded" => Self::Guarded,
            "any" => Self::Any,
            "condition" => Self::Condition,
            "prose" => Self::Prose,
            "body" => Self::Body,
            _ => panic!("`${name}` is not a symbol"),
        }
    }

    fn get_productions(self) -> &'static Productions {
        match self {
            Self::Text => &expressions::TEXT,
            Self::Integer => &expressions::INTEGER,
            Self::Number => &expressions::NUMBER,
            Self::Boolean => &expressions::BOOLEAN,
            Self::Texts => &expressions::TEXTS,
            Self::Integers => &expressions::INTEGERS,
            Self::Records => &expressions::RECORDS,
            Self::Map => &expressions::MAP,
            Self::Optional => &expressions::OPTIONAL,
            Self::Guarded => &expressions::GUARDED,
            Self::Any => &expressions::ANY,
            Self::Condition => &expressions::CONDITION,
            Self::Statement => &statements::STATEMENT,
            Self::Prose => &statements::PROSE,
            Self::LoopControl | Self::Body => panic!("{self:?} has no table of productions"),
        }
    }
}

/// The patterns of one symbol that are valid in every scope.
pub(super) struct Productions {
    /// The only ones at the depth limit.
    pub leaves: &'static [&'static str],
    pub common: &'static [&'static str],
    pub rare: &'static [&'static str],
    /// These fail or are undefined for some inputs.
    pub fallible: &'static [&'static str],
    /// The analysis does not model these.
    pub opaque: &'static [&'static str],
}

/// A pattern that is valid only where its names are declared.
pub(super) type ScopedProduction = (Symbol, &'static str);

#[derive(Clone, Default)]
pub(super) struct Scope {
    /// The most recent binding is last.
    productions: Vec<ScopedProduction>,
    /// The renderer rejects a macro in a loop that has loop control.
    forbids_macros: bool,
}

impl Scope {
    pub fn add_productions(&mut self, productions: &[ScopedProduction]) {
        self.productions.extend(productions);
        self.forbids_macros |= productions.iter().any(|(symbol, _)| *symbol == Symbol::LoopControl);
    }

    pub fn add_binding(&mut self, name: &str) {
        self.add_productions(bindings::get_productions(name));
    }

    pub fn with_binding(&self, name: &str) -> Self {
        let mut scope = self.clone();
        scope.add_binding(name);
        scope
    }

    fn list_patterns(&self, expected: Symbol) -> Vec<&'static str> {
        self.productions.iter().filter(|(symbol, _)| *symbol == expected).map(|(_, pattern)| *pattern).collect()
    }
}

/// The remaining levels of nesting.
#[derive(Clone, Copy)]
struct Depth {
    statements: u8,
    expressions: u8,
}

pub(super) struct Grammar<'a> {
    pub random: &'a mut Rng,
    pub allows_opaque: bool,
}

impl Grammar<'_> {
    pub fn generate_expression(&mut self, symbol: Symbol, scope: &Scope) -> String {
        let depth = Depth { statements: 0, expressions: self.random.u8(..=2) };
        self.expand_symbol(symbol, &mut scope.clone(), depth)
    }

    /// Generates a template whose blocks nest at most `statement_depth` deep.
    pub fn generate_template(&mut self, scope: &Scope, statement_depth: u8) -> String {
        self.expand_body(scope, Depth { statements: statement_depth, expressions: 0 })
    }

    pub fn generate_from_pattern(&mut self, pattern: &str, scope: &Scope) -> String {
        self.expand_pattern(pattern, &mut scope.clone(), Depth { statements: 0, expressions: 1 })
    }

    fn expand_body(&mut self, scope: &Scope, depth: Depth) -> String {
        let mut scope = scope.clone();
        let mut body = String::new();
        for _ in 0..self.random.u8(1..=2 + depth.statements / 2) {
            let controls = scope.list_patterns(Symbol::LoopControl);
            if !controls.is_empty() && self.random.draw_percent(35) {
                let pattern = self.random.draw_item(&controls);
                body += &self.generate_from_pattern(pattern, &scope);
            }
            body += &self.expand_symbol(Symbol::Statement, &mut scope, depth);
        }
        body
    }

    fn expand_symbol(&mut self, symbol: Symbol, scope: &mut Scope, depth: Depth) -> String {
        match symbol {
            Symbol::Body => self.expand_body(scope, depth),
            Symbol::Prose => self.random.draw_item(symbol.get_productions().leaves).to_owned(),
            Symbol::Statement => {
                let pattern = self.draw_pattern(symbol, scope, depth.statements == 0);
                let inner = Depth {
                    statements: depth.statements.saturating_sub(1),
                    expressions: self.random.draw_item(&[0, 0, 1, 1, 1, 2, 2, 3]),
                };
                self.expand_pattern(pattern, scope, inner)
            }
            // These only select another symbol, so they use no depth.
            Symbol::Any | Symbol::Condition => {
                let pattern = self.draw_pattern(symbol, scope, depth.expressions == 0);
                self.expand_pattern(pattern, scope, depth)
            }
            _ => {
                let pattern = self.draw_pattern(symbol, scope, depth.expressions == 0);
                let inner = Depth { expressions: depth.expressions.saturating_sub(1), ..depth };
                let code = self.expand_pattern(pattern, scope, inner);
                if pattern.contains([' ', '-']) { format!("({code})") } else { code }
            }
        }
    }

    fn draw_pattern(&mut self, symbol: Symbol, scope: &Scope, is_at_limit: bool) -> &'static str {
        let productions = symbol.get_productions();
        let mut scoped = scope.list_patterns(symbol);
        if is_at_limit {
            // Only a statement's operands have a separate depth.
            let recursive_marker = if symbol == Symbol::Statement { "$body" } else { "$" };
            scoped.retain(|pattern| !pattern.contains(recursive_marker));
        }
        loop {
            let patterns = match self.random.u8(..100) {
                // The innermost bindings are the likeliest to be read.
                0..25 if is_at_limit => &scoped[scoped.len().saturating_sub(3)..],
                25..70 if is_at_limit => &scoped,
                _ if is_at_limit => productions.leaves,
                0..10 => &scoped[scoped.len().saturating_sub(3)..],
                10..22 => &scoped,
                22..27 => productions.leaves,
                27..57 => productions.rare,
                57..64 => productions.fallible,
                64..76 if self.allows_opaque => productions.opaque,
                _ => productions.common,
            };
            if patterns.is_empty() {
                continue;
            }
            let pattern = self.random.draw_item(patterns);
            let declares_macro = pattern.contains("{% macro") || pattern.contains("{% call");
            if !(declares_macro && scope.forbids_macros) {
                return pattern;
            }
        }
    }

    fn expand_pattern(&mut self, pattern: &str, outer_scope: &mut Scope, depth: Depth) -> String {
        let pattern = statements::vary_whitespace(self.random, pattern);
        let mut scope = outer_scope.clone();
        let mut code = String::new();
        let mut rest = pattern.as_str();
        while let Some(start) = rest.find(['$', '@', '&']) {
            code += &rest[..start];
            let (sigil, tail) = rest[start..].split_at(1);
            let name_length = tail.find(|c: char| !c.is_ascii_lowercase() && c != '_').unwrap_or(tail.len());
            let name = &tail[..name_length];
            match (sigil, name) {
                ("$", _) => code += &self.expand_symbol(Symbol::from_name(name), &mut scope, depth),
                ("@", "capture") => scope.productions.retain(|(symbol, _)| *symbol != Symbol::LoopControl),
                ("@", _) => scope.add_binding(name),
                _ => {
                    scope.add_binding(name);
                    outer_scope.add_binding(name);
                }
            }
            rest = &tail[name_length..];
        }
        code + rest
    }
}
