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

    /// Returns the indices in `tokens` of the iterable of a `for` tag.
    pub fn find_iterable(&self) -> Option<Range<usize>> {
        if self.get_keyword() != "for" {
            return None;
        }
        // An attribute or a filter can have the name of a keyword.
        let is_selected = |index: usize| matches!(self.tokens[..index], [.., (Token::Dot | Token::Pipe, _)]);
        let mut tokens = self.list_top_level_tokens().filter(|&(index, _)| !is_selected(index));
        let (in_index, _) = tokens.find(|(_, token)| matches!(token, Token::Ident("in")))?;
        let start = in_index + 1;
        let end = tokens.find(|&(index, token)| index > start && matches!(token, Token::Ident("if" | "recursive")));
        Some(start..end.map_or(self.tokens.len(), |(index, _)| index))
    }

    /// Lists the identifiers that are not attribute names, with their offsets in the template.
    pub fn list_names(&self) -> impl Iterator<Item = (&'a str, usize)> {
        self.tokens.iter().enumerate().filter_map(|(index, (token, range))| match token {
            Token::Ident(name) if !matches!(self.tokens[..index], [.., (Token::Dot, _)]) => Some((*name, range.start)),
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
    let (tags, _) = scan_template(template);
    tags.into_iter()
}

/// Returns the tags of `template`, and the offset of the tag at which the tokenizer stopped, if it did.
pub(crate) fn scan_template(template: &str) -> (Vec<Tag<'_>>, Option<usize>) {
    let mut tags = Vec::new();
    let mut cursor = 0;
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
    let mut open_tag: Option<(TagKind, Vec<_>)> = None;
    let mut cursor = start;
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
                open_tag = match token {
                    Token::VariableStart => Some((TagKind::Value, Vec::new())),
                    Token::BlockStart => Some((TagKind::Statement, Vec::new())),
                    _ => None,
                };
                cursor = if open_tag.is_some() { range.start } else { range.end };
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
    code.split(|character: char| !character.is_alphanumeric() && character != '_').filter(|word| !word.is_empty())
}

/// Returns whether the code of `template` contains the identifier `name`.
pub(crate) fn has_name(template: &str, name: &str) -> bool {
    template.contains(name) && scan_tags(template).any(|tag| tag.list_names().any(|(other, _)| other == name))
}

/// Whether a slice of a template starts and ends at line boundaries.
#[derive(Clone, Copy)]
pub(crate) struct LineEdges {
    pub starts_line: bool,
    pub ends_line: bool,
}

/// Moves the indentation and the line break of each line that has only statements and comments into its tags. Lines
/// with explicit whitespace control are skipped.
///
/// `trim_blocks` would also remove the line break after `text{% endif %}`. Every token keeps its offset.
pub(crate) fn absorb_tag_lines(text: &str, tags: &[Tag], edges: LineEdges) -> String {
    let original = text.as_bytes();
    let mut bytes = original.to_vec();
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
        let starts_line = original[..start].last().map_or(edges.starts_line, |&byte| byte == b'\n');
        if starts_line
            && original.get(end).map_or(edges.ends_line, |&byte| byte == b'\n')
            && !line.iter().any(has_control)
        {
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
