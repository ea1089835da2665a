//! `discarded-text`: template syntax that silently drops what looks like content.

use indexmap::IndexSet;
use minijinja::machinery::ast::Stmt;
use minijinja::machinery::{Token, parse, tokenize};

use super::Checker;
use crate::pack::PackContents;
use crate::syntax::Text;
use crate::template::tags::get_syntax;
use crate::{Code, Error};

const MAX_PARENTS: usize = 16;

pub(super) fn check_discarded_text(checker: &mut Checker) {
    let Checker { pack, snippets, .. } = *checker;
    for snippet in snippets {
        let text = &snippet.text;
        if !snippet.is_template() || !pack.is_top_layer_file(&text.get_file().path) {
            continue;
        }
        for offset in find_accidental_comments(text) {
            let message = "this `{#` opens a comment, which discards the text up to the next `#}`";
            let help = "put literal text between `{% raw %}` and `{% endraw %}`";
            checker.report_error(make_error(text, offset, message).with_help(help));
        }
        if text.contains("extends") && snippet.compile(pack).is_ok() {
            check_child_template(checker, text);
        }
    }
}

fn make_error(text: &Text, offset: usize, message: &str) -> Error {
    Error::new(Code::DiscardedText, message).with_span(text.get_span_at(offset))
}

/// Returns the offset of each comment that starts like `${#list[@]}` or `{#anchor}`.
fn find_accidental_comments(text: &str) -> Vec<usize> {
    if !text.contains("{#") {
        return Vec::new();
    }
    // The lexer gives comments no token, so they are the gaps between tokens.
    let tokens = tokenize(text, false, Default::default()).map_while(Result::ok);
    let token_ranges: Vec<_> = tokens.map(|(_, span)| span.start_offset as usize..span.end_offset as usize).collect();
    let mut offsets = Vec::new();
    let mut comment_end = 0;
    for (start, _) in text.match_indices("{#") {
        let next_token = token_ranges.get(token_ranges.partition_point(|range| range.end <= start));
        if start < comment_end || next_token.is_some_and(|range| range.start <= start) {
            continue;
        }
        let Some((body, _)) = text[start + 2..].split_once("#}") else { break };
        comment_end = start + body.len() + "{##}".len();
        let first_word = body.split(char::is_whitespace).next().unwrap_or_default();
        let is_anchor = first_word.contains('}') && !first_word.contains('{');
        let is_shell_expansion = text[..start].ends_with('$') && !first_word.is_empty();
        if is_anchor || is_shell_expansion {
            offsets.push(start);
        }
    }
    offsets
}

/// Reports the text of a child template that is outside its blocks, and its blocks that no parent has.
fn check_child_template(checker: &mut Checker, text: &Text) {
    let Ok(Stmt::Template(template)) = parse(text, "", Default::default()) else { return };
    let parent_blocks = list_parent_blocks(checker.pack, &template.children, 0);
    for statement in template.children.iter().skip_while(|statement| !matches!(statement, Stmt::Extends(_))) {
        match statement {
            Stmt::EmitRaw(raw) if !raw.raw.trim().is_empty() => {
                let offset = raw.span().start_offset as usize + raw.raw.len() - raw.raw.trim_start().len();
                let message = "text outside the blocks of a template with `extends` is discarded";
                checker.report_error(make_error(text, offset, message).with_help("move it into a block"));
            }
            Stmt::Block(block) if parent_blocks.as_ref().is_some_and(|names| !names.contains(block.name)) => {
                let message = format!("no parent template has the block `{}`, so it is discarded", block.name);
                let error = make_error(text, block.span().start_offset as usize, &message);
                checker.report_error(error.with_help("fix the name, or add the block to the parent"));
            }
            _ => {}
        }
    }
}

/// Returns the names of the blocks of the templates that `statements` extends; `None` if they are not known.
fn list_parent_blocks(pack: &PackContents, statements: &[Stmt], depth: usize) -> Option<IndexSet<String>> {
    let Some(Stmt::Extends(extends)) = statements.iter().find(|statement| matches!(statement, Stmt::Extends(_))) else {
        return Some(IndexSet::new());
    };
    if depth >= MAX_PARENTS {
        return None;
    }
    let parent = pack.engine.load_include(extends.name.as_const()?.as_str()?).ok()??;
    let text = &parent.source.text;
    let Stmt::Template(tree) = parse(text, "", get_syntax()).ok()? else { return None };
    let mut names = list_parent_blocks(pack, &tree.children, depth + 1)?;
    let tokens: Vec<_> = tokenize(text, false, get_syntax()).map_while(Result::ok).map(|(token, _)| token).collect();
    for window in tokens.windows(3) {
        if let [Token::BlockStart, Token::Ident("block"), Token::Ident(name)] = window {
            names.insert(name.to_string());
        }
    }
    Some(names)
}
