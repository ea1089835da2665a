//! The tags of a template, from MiniJinja's tokenizer.

use std::ops::{ControlFlow, Range};

use minijinja::machinery::{Token, tokenize};
use minijinja::syntax::SyntaxConfig;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum TagKind {
    Value,
    Statement,
    Comment,
}

#[derive(Debug)]
pub(crate) struct Tag<'a> {
    pub kind: TagKind,
    /// Including the delimiters.
    pub range: Range<usize>,
    /// Without delimiters and whitespace control.
    pub body: &'a str,
    /// The tokens of `body` with their ranges in the template. Empty for comments, `raw` and `endraw`.
    pub tokens: Vec<(Token<'a>, Range<usize>)>,
}

impl<'a> Tag<'a> {
    fn new(kind: TagKind, template: &'a str, range: Range<usize>, tokens: Vec<(Token<'a>, Range<usize>)>) -> Self {
        let body = template[range.start + 2..range.end - 2].trim_matches(['-', '+']).trim();
        Self { kind, range, body, tokens }
    }

    /// Returns the keyword of a statement, or an empty string.
    pub fn get_keyword(&self) -> &'a str {
        match (self.kind, self.tokens.first()) {
            (TagKind::Statement, Some((Token::Ident(keyword), _))) => keyword,
            (TagKind::Statement, None) => self.body,
            _ => "",
        }
    }

    /// Returns whether the tag starts a block that needs an end tag.
    pub fn opens_block(&self) -> bool {
        match self.get_keyword() {
            "if" | "for" | "with" | "filter" | "macro" | "call" | "block" | "raw" | "autoescape" => true,
            "set" => !self.list_top_level_tokens().any(|(_, token)| matches!(token, Token::Assign)),
            _ => false,
        }
    }

    /// Lists the identifiers that are not attribute names, with their offsets in the template.
    pub fn list_names(&self) -> impl Iterator<Item = (&'a str, usize)> {
        self.tokens.iter().enumerate().filter_map(|(index, (token, range))| match token {
            Token::Ident(name) if index == 0 || !matches!(self.tokens[index - 1].0, Token::Dot) => {
                Some((*name, range.start))
            }
            _ => None,
        })
    }

    /// Lists the tokens outside all brackets, with their indices in `tokens`.
    pub fn list_top_level_tokens(&self) -> impl Iterator<Item = (usize, &Token<'a>)> {
        let mut depth = 0_usize;
        self.tokens.iter().map(|(token, _)| token).enumerate().filter(move |(_, token)| {
            match token {
                Token::ParenOpen | Token::BracketOpen | Token::BraceOpen => depth += 1,
                Token::ParenClose | Token::BracketClose | Token::BraceClose => depth = depth.saturating_sub(1),
                _ => return depth == 0,
            }
            false
        })
    }
}

/// Returns the syntax of all templates. Whitespace rules are applied to the source instead of through it.
pub(crate) fn get_syntax() -> SyntaxConfig {
    static SYNTAX: std::sync::LazyLock<SyntaxConfig> = std::sync::LazyLock::new(|| {
        SyntaxConfig::builder().keep_trailing_newline(true).build().expect("the default delimiters are valid")
    });
    SYNTAX.clone()
}

/// Lists the tags of `template` up to its first lexical error.
pub(crate) fn scan_tags(template: &str) -> std::vec::IntoIter<Tag<'_>> {
    scan_template(template).0.into_iter()
}

/// Returns the tags of `template`, and the offset of the tag at which the tokenizer stopped, if it did.
pub(crate) fn scan_template(template: &str) -> (Vec<Tag<'_>>, Option<usize>) {
    let (mut tags, mut cursor) = (Vec::new(), 0);
    // The tokenizer reads text one character at a time, so it is restarted at the first `{` after each tag.
    while let Some(length) = memchr::memchr(b'{', &template.as_bytes()[cursor..]) {
        match scan_next_tag(template, cursor + length, &mut tags) {
            ControlFlow::Continue(end) => cursor = end,
            ControlFlow::Break(stop_offset) => return (tags, stop_offset),
        }
    }
    (tags, None)
}

/// Adds the tags from `start` to the first one that has tokens, and continues at its end.
fn scan_next_tag<'a>(template: &'a str, start: usize, tags: &mut Vec<Tag<'a>>) -> ControlFlow<Option<usize>, usize> {
    let (mut open_tag, mut cursor): (Option<(TagKind, Vec<_>)>, _) = (None, start);
    for (token, span) in tokenize(&template[start..], false, get_syntax()).map_while(Result::ok) {
        let range = start + span.start_offset as usize..start + span.end_offset as usize;
        match (token, &mut open_tag) {
            (Token::VariableEnd | Token::BlockEnd, Some((kind, tokens))) => {
                tags.push(Tag::new(*kind, template, cursor..range.end, std::mem::take(tokens)));
                return ControlFlow::Continue(range.end);
            }
            (token, Some((_, tokens))) => tokens.push((token, range)),
            (token, None) => {
                add_skipped_tags(template, cursor..range.start, tags);
                (open_tag, cursor) = match token {
                    Token::VariableStart => (Some((TagKind::Value, Vec::new())), range.start),
                    Token::BlockStart => (Some((TagKind::Statement, Vec::new())), range.start),
                    _ => (None, range.end),
                };
            }
        }
    }
    ControlFlow::Break(match open_tag {
        Some((kind, tokens)) => {
            // The parser recurses on these tokens before it reports the error, so limits must see them.
            tags.push(Tag { kind, range: cursor..template.len(), body: &template[cursor + 2..], tokens });
            Some(cursor)
        }
        None => add_skipped_tags(template, cursor..template.len(), tags),
    })
}

/// Adds the tags in `gap`, a range between two tokens. The tokenizer emits none for comments, `raw` and `endraw`.
/// Returns the offset of a comment that is not closed.
fn add_skipped_tags<'a>(template: &'a str, mut gap: Range<usize>, tags: &mut Vec<Tag<'a>>) -> Option<usize> {
    loop {
        let start = gap.end - template[gap.clone()].trim_start().len();
        let (kind, closer) = match template[start..gap.end].get(..2)? {
            "{#" => (TagKind::Comment, "#}"),
            "{%" => (TagKind::Statement, "%}"),
            _ => return None,
        };
        let Some(length) = template[start + 2..gap.end].find(closer) else { return Some(start) };
        gap.start = start + length + 4;
        tags.push(Tag::new(kind, template, start..gap.start, Vec::new()));
    }
}

/// Splits `code` into runs of identifier characters.
pub(crate) fn split_identifiers(code: &str) -> impl Iterator<Item = &str> {
    code.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty())
}

/// Returns whether the code of `template` contains the identifier `name`.
pub(crate) fn has_name(template: &str, name: &str) -> bool {
    template.contains(name) && scan_tags(template).any(|tag| tag.list_names().any(|(other, _)| other == name))
}

/// Lists the tokens from the start of `code`, which is inside a tag, to the end of that tag.
fn tokenize_code(code: &str) -> impl Iterator<Item = (Token<'_>, usize)> {
    tokenize(code, true, get_syntax()).map_while(Result::ok).map(|(token, span)| (token, span.start_offset as usize))
}

/// Returns the offset of the identifier `name` in the expression at the start of `code`.
pub(crate) fn find_identifier(code: &str, name: &str) -> Option<usize> {
    tokenize_code(code).find(|(token, _)| matches!(token, Token::Ident(it) if *it == name)).map(|(_, offset)| offset)
}

/// Returns the identifier at the start of `code`, if the expression passes it to `default` or to a test, or calls it.
/// MiniJinja reports the call of an undefined name itself.
pub(crate) fn find_guarded_name(code: &str) -> Option<&str> {
    let tokens = tokenize_code(code).map(|(token, _)| token).filter(|token| !matches!(token, Token::ParenClose));
    let tokens = Vec::from_iter(tokens.take(200));
    let Token::Ident(name) = *tokens.first()? else { return None };
    let is_guard = |window: &[Token]| match window {
        [Token::Ident(operand), Token::Ident("is"), _]
        | [Token::Ident(operand), Token::Pipe, Token::Ident("default" | "d")] => *operand == name,
        _ => false,
    };
    (matches!(tokens.get(1), Some(Token::ParenOpen)) || tokens.windows(3).any(is_guard)).then_some(name)
}

/// Moves the indentation and the line break of each line that has only statements and comments into its tags. Lines
/// with explicit whitespace control are skipped. `edges` tells whether `text` starts a line and whether it ends one.
///
/// `trim_blocks` would also remove the line break after `text{% endif %}`. Every token keeps its offset.
pub(crate) fn absorb_tag_lines(text: &str, tags: &[Tag], edges: [bool; 2]) -> String {
    let (original, mut bytes) = (text.as_bytes(), text.as_bytes().to_vec());
    let is_blank = |byte: &&u8| matches!(byte, b' ' | b'\t');
    let has_control =
        |tag: &Range<usize>| b"-+".contains(&original[tag.start + 2]) || b"-+".contains(&original[tag.end - 3]);
    let mut ranges = tags.iter().filter(|tag| tag.kind != TagKind::Value).map(|tag| tag.range.clone()).peekable();
    let mut line = Vec::new();
    while let Some(tag) = ranges.next() {
        let end = tag.end + original[tag.end..].iter().take_while(is_blank).count();
        line.push(tag);
        if ranges.peek().is_some_and(|next| next.start == end) {
            continue;
        }
        let mut start = line[0].start - original[..line[0].start].iter().rev().take_while(is_blank).count();
        let starts_line = original[..start].last().map_or(edges[0], |&byte| byte == b'\n');
        if starts_line && original.get(end).map_or(edges[1], |&byte| byte == b'\n') && !line.iter().any(has_control) {
            for (index, tag) in line.iter().enumerate() {
                let next = line.get(index + 1).map_or(text.len().min(end + 1), |next| next.start);
                bytes[start..tag.start + 2].rotate_right(2);
                bytes[tag.end - 2..next].rotate_left(2);
                start = next;
            }
        }
        line.clear();
    }
    String::from_utf8(bytes).expect("only ASCII was moved")
}
