//! Finds the names in a template or an expression, with Jinja's scoping rules.
//!
//! It reads tokens instead of the syntax tree, which an incomplete template does not have.

use std::borrow::Cow;
use std::ops::Range;

use minijinja::machinery::Token;

use super::roles::{CodeKind, ImplicitLocals};
use super::symbol::Namespace;
use crate::template::tags::{Tag, TagKind, scan_template};

pub(super) const KEYWORDS: [&str; 13] =
    ["and", "or", "not", "in", "is", "if", "else", "true", "false", "none", "True", "False", "None"];

/// How many tokens on each side of a name can determine its meaning.
const MAX_CONTEXT_TOKENS: usize = 256;

type Tokens<'a> = [(Token<'a>, Range<usize>)];

/// A name or a string in code, other than a local variable.
pub(super) struct Mention {
    pub namespace: Namespace,
    pub name: String,
    pub offset: usize,
    /// Whether a local variable hides it on some paths.
    pub is_ambiguous: bool,
    pub locals: Vec<String>,
}

#[derive(Default)]
pub(super) struct Scan {
    pub mentions: Vec<Mention>,
    pub tags: Vec<(TagKind, Range<usize>)>,
    /// The names that are assigned when the template ends. A template that includes it sees them.
    pub assigned_names: Vec<String>,
    pub has_error: bool,
}

#[derive(Clone)]
struct Local<'a> {
    name: &'a str,
    /// The path of the list that it is an element of.
    list: Option<String>,
    is_conditional: bool,
}

#[derive(Default)]
struct Block<'a> {
    keyword: &'a str,
    locals: Vec<Local<'a>>,
    /// The variables that come into scope when the block ends.
    pending: Vec<Local<'a>>,
}

struct Scanner<'a> {
    /// The enclosing blocks. The first one is the template.
    blocks: Vec<Block<'a>>,
    mentions: Vec<Mention>,
    /// The indices of the mentions inside macros.
    macro_mentions: Vec<usize>,
}

pub(super) fn scan_code(code: &str, kind: CodeKind, implicit_locals: ImplicitLocals) -> Scan {
    let (text, shift) = match kind {
        CodeKind::Expression => (Cow::Owned(format!("{{{{ {code} }}}}")), "{{ ".len()),
        _ => (remove_unclosed_tags(code), 0),
    };
    let (tags, stop_offset) = scan_template(&text);
    let create_root = || {
        let make_local = |&(name, list): &(_, Option<&str>)| Local { list: list.map(From::from), ..Local::new(name) };
        Block { locals: implicit_locals.iter().map(make_local).collect(), ..Block::default() }
    };
    let mut scanner = Scanner { blocks: vec![create_root()], mentions: Vec::new(), macro_mentions: Vec::new() };
    let mut previous_end = 0;
    for tag in &tags {
        if scanner.is_over_limit() {
            break;
        }
        let has_separator = || text[previous_end..tag.range.start].lines().any(|line| line.trim() == "====");
        if kind == CodeKind::Layout && scanner.blocks.len() == 1 && has_separator() {
            scanner.blocks[0] = create_root();
        }
        scanner.scan_tag(tag);
        previous_end = tag.range.end;
    }
    let has_error = scanner.is_over_limit() || stop_offset.is_some() || shift == 0 && *text != *code;
    let Scanner { blocks, mut mentions, macro_mentions } = scanner;
    let assigned_locals = &blocks[0].locals[implicit_locals.len()..];
    let assigned_names: Vec<String> = assigned_locals.iter().map(|local| local.name.to_owned()).collect();
    // A macro also sees the variables that are assigned between its definition and its call.
    for index in macro_mentions {
        mentions[index].is_ambiguous |= assigned_names.contains(&mentions[index].name);
    }
    for mention in &mut mentions {
        mention.offset -= shift;
    }
    let tags = match kind {
        CodeKind::Expression => Vec::new(),
        _ => tags.iter().map(|tag| (tag.kind, tag.range.clone())).collect(),
    };
    Scan { mentions, tags, assigned_names, has_error }
}

/// Blanks the opening delimiter of each unclosed tag that would hide a later tag.
fn remove_unclosed_tags(template: &str) -> Cow<'_, str> {
    const MAX_UNCLOSED_TAGS: usize = 8;
    let mut text = Cow::Borrowed(template);
    for _ in 0..MAX_UNCLOSED_TAGS {
        let has_later_tag = |&offset: &usize| ["{{", "{%"].iter().any(|opener| text[offset + 2..].contains(opener));
        let (_, stop_offset) = scan_template(&text);
        let Some(offset) = stop_offset.filter(has_later_tag) else { break };
        text.to_mut().replace_range(offset..offset + 2, "  ");
    }
    text
}

impl<'a> Local<'a> {
    fn new(name: &'a str) -> Self {
        Self { name, list: None, is_conditional: false }
    }

    fn into_conditional(self) -> Self {
        Self { is_conditional: true, ..self }
    }
}

impl<'a> Scanner<'a> {
    /// Each name costs time in proportion to the blocks and variables in scope.
    fn is_over_limit(&self) -> bool {
        const MAX_SCOPE_SIZE: usize = 1000;
        self.blocks.len() + self.list_locals().count() > MAX_SCOPE_SIZE
    }

    fn scan_tag(&mut self, tag: &Tag<'a>) {
        let keyword = tag.get_keyword();
        let arguments = tag.tokens.get(usize::from(!keyword.is_empty())..).unwrap_or_default();
        match keyword {
            "raw" | "endraw" => {}
            "for" => {
                let (targets, rest) = split_tokens(arguments, |token| is_word(token, &["in"]));
                let (iterable, filter) = split_tokens(rest, |token| is_word(token, &["if", "recursive"]));
                self.scan_expression(iterable);
                let (unfiltered, _) = split_tokens(iterable, |token| matches!(token, Token::Pipe));
                let list = self.resolve_path(unfiltered);
                let locals = list_identifiers(targets).map(|local| Local { list: list.clone(), ..local });
                self.open_block(keyword, locals.chain([Local::new("loop")]));
                self.scan_expression(filter);
            }
            "elif" | "else" => {
                if let [_, .., block] = &mut self.blocks[..] {
                    let locals = std::mem::take(&mut block.locals);
                    if block.keyword == "if" {
                        block.pending.extend(locals.into_iter().map(Local::into_conditional));
                    }
                }
                self.scan_expression(arguments);
            }
            "set" if tag.opens_block() => {
                let (targets, filter) = split_tokens(arguments, |token| matches!(token, Token::Pipe));
                self.scan_expression(filter.get(1..).unwrap_or_default());
                self.blocks.push(Block { keyword, locals: Vec::new(), pending: list_identifiers(targets).collect() });
            }
            "set" => self.scan_assignment(arguments),
            "with" => {
                self.open_block(keyword, []);
                let mut rest = arguments;
                while !rest.is_empty() {
                    let assignment;
                    (assignment, rest) = split_tokens(rest, |token| matches!(token, Token::Comma));
                    self.scan_assignment(assignment);
                }
            }
            "macro" | "call" => self.scan_macro(keyword, arguments),
            "include" | "extends" | "import" | "from" => {
                let is_modifier = |token: &Token| is_word(token, &["ignore", "with", "without", "as", "import"]);
                let (path, rest) = split_tokens(arguments, is_modifier);
                let first_mention = self.mentions.len();
                self.scan_expression(path);
                // Only the strings of a literal, or of a list of literals, are whole paths.
                if path.iter().all(|(token, _)| !matches!(token, Token::Tilde | Token::Plus | Token::Pipe)) {
                    for mention in &mut self.mentions[first_mention..] {
                        if mention.namespace == Namespace::Literal {
                            mention.namespace = Namespace::Include;
                        }
                    }
                }
                if matches!(keyword, "import" | "from") {
                    for import in rest.split(|(token, _)| matches!(token, Token::Comma)) {
                        let (names, _) = split_tokens(import, |token| is_word(token, &["with", "without"]));
                        self.assign_locals(list_identifiers(names).last());
                    }
                }
            }
            _ if keyword.starts_with("end") => self.close_block(),
            _ => {
                let name_count = usize::from(matches!(keyword, "filter" | "block"));
                self.scan_expression(arguments.get(name_count..).unwrap_or_default());
                if tag.opens_block() {
                    self.open_block(keyword, []);
                }
            }
        }
    }

    fn scan_assignment(&mut self, tokens: &Tokens<'a>) {
        let (targets, value) = split_tokens(tokens, |token| matches!(token, Token::Assign));
        self.scan_expression(value);
        if targets.iter().any(|(token, _)| matches!(token, Token::Dot)) {
            self.scan_expression(targets);
        } else {
            self.assign_locals(list_identifiers(targets));
        }
    }

    /// Scans `macro name(parameters)` or `call(parameters) callee(arguments)`.
    fn scan_macro(&mut self, keyword: &'a str, arguments: &Tokens<'a>) {
        let (name, rest) = arguments.split_at(usize::from(keyword == "macro").min(arguments.len()));
        self.assign_locals(list_identifiers(name));
        let (mut parameters, callee) = match rest {
            [(Token::ParenOpen, _), rest @ ..] => split_tokens(rest, |token| matches!(token, Token::ParenClose)),
            _ => (&[][..], rest),
        };
        self.scan_expression(callee);
        self.open_block(keyword, ["caller", "varargs", "kwargs"].map(Local::new));
        while !parameters.is_empty() {
            let parameter;
            (parameter, parameters) = split_tokens(parameters, |token| matches!(token, Token::Comma));
            self.scan_assignment(parameter);
        }
    }

    fn open_block(&mut self, keyword: &'a str, locals: impl IntoIterator<Item = Local<'a>>) {
        self.blocks.push(Block { keyword, locals: locals.into_iter().collect(), pending: Vec::new() });
    }

    fn close_block(&mut self) {
        if self.blocks.len() > 1
            && let Some(Block { keyword, locals, pending }) = self.blocks.pop()
        {
            let has_scope = matches!(keyword, "for" | "with" | "macro" | "call" | "block");
            if !has_scope {
                self.assign_locals(locals.into_iter().map(Local::into_conditional));
            }
            self.assign_locals(pending);
        }
    }

    fn assign_locals(&mut self, locals: impl IntoIterator<Item = Local<'a>>) {
        let Some(block) = self.blocks.last_mut() else { return };
        for local in locals {
            match block.locals.iter_mut().find(|known| known.name == local.name) {
                Some(known) => known.is_conditional &= local.is_conditional,
                None => block.locals.push(local),
            }
        }
    }

    fn list_locals(&self) -> impl DoubleEndedIterator<Item = &Local<'a>> {
        self.blocks.iter().flat_map(|block| &block.locals)
    }

    fn scan_expression(&mut self, tokens: &Tokens<'a>) {
        for (index, (token, range)) in tokens.iter().enumerate() {
            let before = &tokens[index.saturating_sub(MAX_CONTEXT_TOKENS)..index];
            let after = &tokens[index + 1..tokens.len().min(index + MAX_CONTEXT_TOKENS)];
            let (namespace, name, offset) = match token {
                Token::Ident(name) => (self.classify_identifier(name, before, after), *name, range.start),
                Token::Str(name) => (Some(self.classify_string(before, after)), *name, range.start + 1),
                _ => continue,
            };
            let Some(namespace) = namespace else { continue };
            let is_variable = namespace == Namespace::Variable;
            if is_variable && self.blocks.iter().any(|block| block.keyword == "macro") {
                self.macro_mentions.push(self.mentions.len());
            }
            let locals = Vec::from_iter(self.list_locals().map(|local| local.name.to_owned()));
            let is_ambiguous = is_variable && locals.iter().any(|local| local == name);
            self.mentions.push(Mention { namespace, name: name.to_owned(), offset, is_ambiguous, locals });
        }
    }

    fn classify_identifier(&self, name: &str, before: &Tokens, after: &Tokens) -> Option<Namespace> {
        match (before, after) {
            ([parent @ .., (Token::Dot, _)], _) => Some(match self.resolve_path(parent)? {
                path if path == "tools" => Namespace::Tool,
                path => Namespace::Attribute(path),
            }),
            (
                [.., (Token::Pipe | Token::Ident("is"), _)] | [.., (Token::Ident("is"), _), (Token::Ident("not"), _)],
                _,
            )
            | (_, [(Token::Assign, _), ..]) => None,
            _ if KEYWORDS.contains(&name)
                || self.list_locals().any(|local| local.name == name && !local.is_conditional) =>
            {
                None
            }
            _ => Some(Namespace::Variable),
        }
    }

    fn classify_string(&self, before: &Tokens, after: &Tokens) -> Namespace {
        let list_start = before.iter().rposition(|(token, _)| !matches!(token, Token::Str(_) | Token::Comma));
        let operand = match (before, after) {
            ([.., (Token::Tilde | Token::Plus, _)], _) | (_, [(Token::Tilde | Token::Plus, _), ..]) => None,
            (_, [(Token::Ident("in" | "not"), _), ..]) => {
                let (_, rest) = split_tokens(after, |token| is_word(token, &["in"]));
                let is_path =
                    |token: &Token| matches!(token, Token::Dot | Token::Ident(_)) && !is_word(token, &KEYWORDS);
                Some(&rest[..rest.iter().take_while(|(token, _)| is_path(token)).count()])
            }
            ([operand @ .., (Token::Eq | Token::Ne, _)], _) => Some(operand),
            _ => match &before[..list_start.map_or(0, |index| index + 1)] {
                [operand @ .., (Token::Ident("not"), _), (Token::Ident("in"), _), (open, _)]
                | [operand @ .., (Token::Ident("in"), _), (open, _)]
                    if matches!(open, Token::BracketOpen | Token::ParenOpen) =>
                {
                    Some(operand)
                }
                [operand @ .., (Token::BracketOpen, _)] if is_last_word(operand, "tools") => Some(operand),
                _ => None,
            },
        };
        match operand.and_then(|operand| self.resolve_path(operand)) {
            Some(path) if matches!(&*path, "tools" | "tools[].name" | "tools[].id") => Namespace::Tool,
            Some(path) => Namespace::Value(path),
            None => Namespace::Literal,
        }
    }

    /// Returns the dotted path at the end of `tokens`, with a loop variable replaced by `list[]`.
    fn resolve_path(&self, tokens: &Tokens) -> Option<String> {
        const MAX_SEGMENTS: usize = 8;
        let mut segments = Vec::new();
        let mut rest = tokens;
        while let [parent @ .., (Token::Dot, _), (Token::Ident(key), _)] = rest
            && segments.len() < MAX_SEGMENTS
        {
            segments.insert(0, (*key).to_owned());
            rest = parent;
        }
        let [.., (Token::Ident(name), _)] = rest else { return None };
        let root = match self.list_locals().rfind(|local| local.name == *name) {
            Some(local) if *name != "loop" => format!("{}[]", local.list.as_ref()?),
            _ => (*name).to_owned(),
        };
        segments.insert(0, root);
        Some(segments.join("."))
    }
}

fn is_word(token: &Token, words: &[&str]) -> bool {
    matches!(token, Token::Ident(name) if words.contains(name))
}

fn is_last_word(tokens: &Tokens, word: &str) -> bool {
    tokens.last().is_some_and(|(token, _)| is_word(token, &[word]))
}

fn list_identifiers<'a>(tokens: &Tokens<'a>) -> impl Iterator<Item = Local<'a>> {
    tokens.iter().filter_map(|(token, _)| if let Token::Ident(name) = token { Some(Local::new(name)) } else { None })
}

/// Splits `tokens` around the first separator outside all brackets. Without one, the second part is empty.
fn split_tokens<'t, 'a>(
    tokens: &'t Tokens<'a>,
    is_separator: impl Fn(&Token) -> bool,
) -> (&'t Tokens<'a>, &'t Tokens<'a>) {
    let mut depth = 0_usize;
    for (index, (token, _)) in tokens.iter().enumerate() {
        match token {
            _ if depth == 0 && is_separator(token) => return (&tokens[..index], &tokens[index + 1..]),
            Token::ParenOpen | Token::BracketOpen | Token::BraceOpen => depth += 1,
            Token::ParenClose | Token::BracketClose | Token::BraceClose => depth = depth.saturating_sub(1),
            _ => {}
        }
    }
    (tokens, &[])
}
