//! Template constructs that are rejected before MiniJinja parses them, because it would crash, lose text, or report
//! them at the wrong location.

use minijinja::machinery::{Token, tokenize};

use super::Template;
use super::tags::{Tag, get_syntax};
use crate::{Code, Error};

/// The maximum number of operators in one expression, and of `elif` tags in one template. The parser recurses on each.
const MAX_CHAIN_LENGTH: usize = 500;

/// An error and its offset in the template.
pub(super) struct ValidationError {
    offset: usize,
    error: Error,
}

impl ValidationError {
    pub fn new(offset: usize, message: impl Into<String>, help: impl Into<String>) -> Self {
        Self { offset, error: Error::new(Code::TemplateError, message.into()).with_help(help.into()) }
    }

    pub fn from_limit(offset: usize, message: String) -> Self {
        Self { offset, error: Error::from_limit(message) }
    }

    pub fn locate_in(self, template: &Template) -> Error {
        self.error.with_span(template.get_span_at(self.offset))
    }
}

/// A block whose end tag has not been reached.
struct OpenBlock<'t, 's> {
    tag: &'t Tag<'s>,
    is_in_else: bool,
    /// The first `break` that leaves it.
    break_tag: Option<&'t Tag<'s>>,
}

/// Checks the `tags` of `template`. `stop_offset` is where the tokenizer stopped.
pub(super) fn check_template(template: &str, tags: &[Tag], stop_offset: Option<usize>) -> Result<(), ValidationError> {
    if let Some(offset) = stop_offset {
        check_tag_is_closed(template, offset)?;
    }
    if let Some(tag) = tags.last().filter(|tag| Some(tag.range.start) == stop_offset) {
        check_string_is_closed(template, tag)?;
    }
    let mut open_blocks: Vec<OpenBlock> = Vec::new();
    let mut elif_count = 0;
    for tag in tags {
        let keyword = tag.get_keyword();
        elif_count += usize::from(keyword == "elif");
        let tokens: Vec<&Token> = tag.tokens.iter().map(|(token, _)| token).collect();
        check_tokens(&tokens, elif_count).map_err(|error| ValidationError { offset: tag.range.start, error })?;
        if tag.opens_block() {
            open_blocks.push(OpenBlock { tag, is_in_else: false, break_tag: None });
        } else if let ("else", Some(block)) = (keyword, open_blocks.last_mut()) {
            block.is_in_else = true;
            if let Some(break_tag) = block.break_tag {
                // Both engines would run `else` after a `break` in the first iteration, and after no other.
                let message = "`break` cannot be used in a loop that has an `else`";
                let help = "test the list with `{% if %}` instead, or slice it: `{% for item in items[:1] %}`";
                return Err(ValidationError::new(break_tag.range.start, message, help));
            }
        } else if matches!(keyword, "break" | "continue") {
            let block = find_enclosing_loop(tag, &mut open_blocks)?;
            if keyword == "break" {
                block.break_tag.get_or_insert(tag);
            }
        } else if let Some(ended) = keyword.strip_prefix("end") {
            match open_blocks.pop() {
                Some(block) if block.tag.get_keyword() == ended => {}
                Some(block) if open_blocks.iter().any(|outer| outer.tag.get_keyword() == ended) => {
                    return Err(make_unclosed_block_error(block.tag));
                }
                // The parser reports an end tag that matches no block.
                _ => open_blocks.clear(),
            }
        }
    }
    match (open_blocks.last(), stop_offset) {
        (Some(block), None) => Err(make_unclosed_block_error(block.tag)),
        _ => Ok(()),
    }
}

/// `tag` is the one at which the tokenizer stopped.
fn check_string_is_closed(template: &str, tag: &Tag) -> Result<(), ValidationError> {
    let unread = &template[tag.tokens.last().map_or(tag.range.start + 2, |(_, range)| range.end)..];
    match unread.trim_start().chars().next() {
        Some(quote @ ('\'' | '"')) if unread.matches(quote).count() == 1 => {
            let message = format!("syntax error: a string in this tag has no closing `{quote}`");
            Err(ValidationError { offset: tag.range.start, error: Error::new(Code::TemplateError, message) })
        }
        _ => Ok(()),
    }
}

/// Checks a standalone expression.
pub(super) fn check_expression(code: &str) -> Result<(), Error> {
    if code.len() <= MAX_CHAIN_LENGTH && !code.contains('*') {
        return Ok(());
    }
    let tokens: Vec<Token> = tokenize(code, true, get_syntax()).map_while(Result::ok).map(|(token, _)| token).collect();
    check_tokens(&tokens.iter().collect::<Vec<_>>(), 0)
}

fn check_tokens(tokens: &[&Token], elif_count: usize) -> Result<(), Error> {
    use Token::{BracketClose, Colon, Comma, Dot, Float, Ident, Int, Mul, ParenClose, ParenOpen, Pow, Str, String};
    let is_operand = |token: &&&Token| matches!(token, Str(_) | String(_) | Int(_) | Float(_) | Comma | Colon);
    if elif_count > MAX_CHAIN_LENGTH || tokens.len() - tokens.iter().filter(is_operand).count() > 2 * MAX_CHAIN_LENGTH {
        let message = format!("this chains more than the limit of {MAX_CHAIN_LENGTH} operators or `elif` branches");
        return Err(Error::from_limit(message));
    }
    if tokens.windows(4).any(|window| matches!(window, [Dot, Ident("cycle"), ParenOpen, ParenClose | Mul | Pow])) {
        return Err(Error::new(Code::TemplateError, "`loop.cycle` needs at least one plain argument")
            .with_help("for a list, write `items[loop.index0 % items | length]`"));
    }
    // Repetition is lazy and uses no steps, so nested repetitions can describe a list that no operation can traverse.
    let repetitions = tokens.windows(3).filter_map(|window| match window {
        [BracketClose, Mul, Int(count)] | [Int(count), Mul, Token::BracketOpen] => Some(*count as f64),
        _ => None,
    });
    if repetitions.product::<f64>() > 1e8 {
        return Err(Error::from_limit("this repeats lists past the limit of 100,000,000 items"));
    }
    Ok(())
}

/// MiniJinja does not unwind a capture or a scope when it leaves a loop body early.
fn find_enclosing_loop<'b, 't, 's>(
    tag: &Tag,
    open_blocks: &'b mut [OpenBlock<'t, 's>],
) -> Result<&'b mut OpenBlock<'t, 's>, ValidationError> {
    let keyword = tag.get_keyword();
    let is_transparent =
        |block: &OpenBlock| matches!((block.tag.get_keyword(), block.is_in_else), ("if", _) | ("for", true));
    let message = match open_blocks.iter_mut().rfind(|block| !is_transparent(block)) {
        Some(block) if block.tag.get_keyword() == "for" => return Ok(block),
        Some(block) => format!("`{keyword}` cannot be used inside a `{}` block", block.tag.get_keyword()),
        None => format!("`{keyword}` is outside the body of a loop"),
    };
    let help = "put it directly in the loop, or filter the loop: `{% for item in items if CONDITION %}`";
    Err(ValidationError::new(tag.range.start, message, help))
}

fn check_tag_is_closed(template: &str, offset: usize) -> Result<(), ValidationError> {
    let (opener, rest) = template[offset..].split_at(2);
    let closer = match opener {
        "{{" => "}}",
        "{%" => "%}",
        _ => "#}",
    };
    let next_tag = ["{{", "{%"].iter().filter_map(|opener| rest.find(opener)).min();
    if rest[..next_tag.unwrap_or(rest.len())].contains(closer) {
        return Ok(());
    }
    Err(ValidationError::new(
        offset,
        format!("syntax error: `{opener}` has no closing `{closer}`"),
        format!("to print `{opener}`, put the text between `{{% raw %}}` and `{{% endraw %}}`"),
    ))
}

fn make_unclosed_block_error(block: &Tag) -> ValidationError {
    let keyword = block.get_keyword();
    let message = format!("syntax error: this `{keyword}` has no `{{% end{keyword} %}}`");
    ValidationError { offset: block.range.start, error: Error::new(Code::TemplateError, message) }
}
