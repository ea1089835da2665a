//! Template constructs that are rejected before MiniJinja parses them, because it would crash, lose text, or report
//! them at the wrong location.

use minijinja::machinery::{Token, tokenize};

use super::tags::{Tag, get_syntax};
use crate::{Code, Error};

/// The maximum number of operators in one expression, and of `elif` tags in one template. The parser recurses on each.
const MAX_CHAIN_LENGTH: usize = 500;

/// An error and its offset in the template.
pub(crate) type ValidationError = (usize, Error);

/// Checks the `tags` of `template`. `stop_offset` is where the tokenizer stopped.
pub(crate) fn check_template(template: &str, tags: &[Tag], stop_offset: Option<usize>) -> Result<(), ValidationError> {
    stop_offset.map_or(Ok(()), |offset| check_tag_is_closed(template, offset))?;
    if let Some(tag) = tags.last().filter(|tag| Some(tag.range.start) == stop_offset) {
        let unread = &template[tag.tokens.last().map_or(tag.range.start + 2, |(_, range)| range.end)..];
        if let Some(quote) =
            unread.trim_start().chars().next().filter(|c| "'\"".contains(*c) && unread.matches(*c).count() == 1)
        {
            let message = format!("syntax error: a string in this tag has no closing `{quote}`");
            return Err((tag.range.start, Error::new(Code::TemplateError, message)));
        }
    }
    let (mut open_blocks, mut elif_count): (Vec<(&Tag, bool)>, _) = (Vec::new(), 0);
    for tag in tags {
        let keyword = tag.get_keyword();
        let locate = |error| (tag.range.start, error);
        elif_count += usize::from(keyword == "elif");
        check_tokens(&Vec::from_iter(tag.tokens.iter().map(|(token, _)| token)), elif_count).map_err(locate)?;
        if tag.opens_block() {
            open_blocks.push((tag, false));
        } else if let ("else", Some((_, is_in_else))) = (keyword, open_blocks.last_mut()) {
            *is_in_else = true;
        } else if matches!(keyword, "break" | "continue") {
            check_loop_control(keyword, &open_blocks).map_err(locate)?;
        } else if let Some(ended) = keyword.strip_prefix("end") {
            match open_blocks.pop() {
                Some((block, _)) if block.get_keyword() == ended => {}
                Some((block, _)) if open_blocks.iter().any(|(outer, _)| outer.get_keyword() == ended) => {
                    return Err(make_unclosed_block_error(block));
                }
                // The parser reports an end tag that matches no block.
                _ => open_blocks.clear(),
            }
        }
    }
    open_blocks
        .last()
        .filter(|_| stop_offset.is_none())
        .map_or(Ok(()), |(block, _)| Err(make_unclosed_block_error(block)))
}

/// Checks a standalone expression.
pub(crate) fn check_expression(code: &str) -> Result<(), Error> {
    if code.len() <= MAX_CHAIN_LENGTH && !code.contains('*') {
        return Ok(());
    }
    let tokens = Vec::from_iter(tokenize(code, true, get_syntax()).map_while(Result::ok).map(|(token, _)| token));
    check_tokens(&Vec::from_iter(&tokens), 0)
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
fn check_loop_control(keyword: &str, open_blocks: &[(&Tag, bool)]) -> Result<(), Error> {
    let is_transparent =
        |(block, is_in_else): &&(&Tag, bool)| matches!((block.get_keyword(), is_in_else), ("if", _) | ("for", true));
    let message =
        match open_blocks.iter().rev().find(|block| !is_transparent(block)).map(|(block, _)| block.get_keyword()) {
            Some("for") => return Ok(()),
            Some(block) => format!("`{keyword}` cannot be used inside a `{block}` block"),
            None => format!("`{keyword}` is outside the body of a loop"),
        };
    Err(Error::new(Code::TemplateError, message)
        .with_help("put it directly in the loop, or filter the loop: `{% for item in items if CONDITION %}`"))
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
    let error = Error::new(Code::TemplateError, format!("syntax error: `{opener}` has no closing `{closer}`"));
    Err((
        offset,
        error.with_help(format!("to print `{opener}`, put the text between `{{% raw %}}` and `{{% endraw %}}`")),
    ))
}

fn make_unclosed_block_error(block: &Tag) -> ValidationError {
    let keyword = block.get_keyword();
    let message = format!("syntax error: this `{keyword}` has no `{{% end{keyword} %}}`");
    (block.range.start, Error::new(Code::TemplateError, message))
}
