//! Adds a `with` block where Jinja2 has a scope and MiniJinja has none.
//!
//! In MiniJinja, the iterations of a loop share one closure. A name that is bound in the `else` of a loop, or in a
//! `filter`, `set` or `autoescape` block, outlives that block.

use minijinja::machinery::Token;

use super::rewrite::Insertions;
use super::tags::Tag;
use super::validation::ValidationError;

#[derive(Clone, Copy, PartialEq)]
enum BodyKind {
    /// The body of an `if`, which has no scope in either engine.
    Branch,
    /// A body that has a scope in both engines.
    Scoped,
    Loop,
    /// A body that has a scope only in Jinja2.
    Unscoped,
}

/// A body whose end has not been reached.
struct OpenBody<'t, 's> {
    start_tag: &'t Tag<'s>,
    kind: BodyKind,
    needs_scope: bool,
    /// A `break` or `continue` that leaves it.
    loop_control: Option<&'t Tag<'s>>,
}

/// `tags` are those of a template that parses.
pub(super) fn add_scopes(tags: &[Tag], insertions: &mut Insertions) -> Result<(), ValidationError> {
    let mut bodies: Vec<OpenBody> = Vec::new();
    for tag in tags {
        let keyword = tag.get_keyword();
        if let Some(body) = bodies.iter_mut().rfind(|body| body.kind != BodyKind::Branch) {
            body.needs_scope |= match body.kind {
                BodyKind::Loop => keyword == "macro",
                BodyKind::Unscoped => binds_name(tag),
                BodyKind::Branch | BodyKind::Scoped => false,
            };
        }
        let is_loop_else = keyword == "else" && bodies.last().is_some_and(|body| body.kind == BodyKind::Loop);
        if (is_loop_else || keyword.starts_with("end"))
            && let Some(body) = bodies.pop()
        {
            close_body(&body, tag, insertions)?;
        }
        match keyword {
            // The body of a call block is a macro, which gets a closure of its own.
            "call" => insertions.prepend_statement(tag, "with"),
            "endcall" => insertions.append_statement(tag, "endwith"),
            "break" | "continue" => {
                let loop_index = bodies.iter().rposition(|body| body.kind == BodyKind::Loop).unwrap_or(0);
                for body in &mut bodies[loop_index..] {
                    body.loop_control.get_or_insert(tag);
                }
            }
            _ => {}
        }
        if is_loop_else || tag.opens_block() {
            let kind = match keyword {
                "if" => BodyKind::Branch,
                "for" => BodyKind::Loop,
                "else" | "filter" | "set" | "autoescape" => BodyKind::Unscoped,
                _ => BodyKind::Scoped,
            };
            bodies.push(OpenBody { start_tag: tag, kind, needs_scope: false, loop_control: None });
        }
    }
    Ok(())
}

fn binds_name(tag: &Tag) -> bool {
    match tag.get_keyword() {
        "macro" | "import" | "from" => true,
        "set" => !matches!(tag.tokens[..], [_, _, (Token::Dot, _), _, (Token::Assign, _), ..]),
        _ => false,
    }
}

fn close_body(body: &OpenBody, end_tag: &Tag, insertions: &mut Insertions) -> Result<(), ValidationError> {
    if !body.needs_scope {
        return Ok(());
    }
    // MiniJinja does not unwind a `with` block when it leaves a loop body early.
    if let Some(control) = body.loop_control {
        let (location, help) = match body.kind {
            BodyKind::Loop => ("a loop that declares a macro", "declare the macro before the loop"),
            _ => ("the `else` of a loop that assigns a name there", "assign the name before the loop"),
        };
        let message = format!("`{}` cannot be used in {location}", control.get_keyword());
        return Err(ValidationError::new(control.range.start, message, help));
    }
    insertions.append_statement(body.start_tag, "with");
    insertions.prepend_statement(end_tag, "endwith");
    Ok(())
}
