//! Makes macros and call blocks capture names as in Jinja2.
//!
//! MiniJinja overlooks some reads when it computes a closure, so each macro starts with a statement that mentions its
//! free names.

use indexmap::IndexSet;
use minijinja::machinery::ast::{Macro, Stmt};

use super::free_names::{list_free_names, list_read_names};
use super::rewrite::Insertions;
use super::syntax_tree::{get_children, list_bound_names, list_statements};
use super::tags::Tag;
use super::validation::ValidationError;
use super::value_limits::{ARGUMENT_FUNCTION, BIND_FUNCTION};

/// The sum, over the macros of one template, of the names that each captures.
const MAX_CAPTURED_NAMES: usize = 250_000;

/// `statements` are all those of a template, and `tags` are its tags.
pub(super) fn add_closures(
    statements: &[&Stmt],
    tags: &[Tag],
    insertions: &mut Insertions,
) -> Result<(), ValidationError> {
    let assigned_names = std::cell::LazyCell::new(|| list_assigned_names(statements));
    let macro_names = list_macro_names(statements);
    let mut captured_count = 0;
    for statement in statements {
        let (declaration, span) = match statement {
            Stmt::Macro(declaration) => (declaration, declaration.span()),
            Stmt::CallBlock(block) => (&block.macro_decl, block.span()),
            _ => continue,
        };
        check_defaults(declaration)?;
        let mut names = list_free_names(declaration);
        let may_recurse = names.iter().any(|name| macro_names.contains(name));
        // An included file can read any name.
        let is_include = |statement: &Stmt| matches!(statement, Stmt::Include(_));
        if list_statements(&declaration.body).into_iter().any(is_include) {
            names.extend(&*assigned_names);
        }
        // MiniJinja creates no closure for a macro without free names.
        names.insert(BIND_FUNCTION);
        captured_count += names.len();
        if captured_count > MAX_CAPTURED_NAMES {
            let message =
                format!("the macros of this template capture more than the limit of {MAX_CAPTURED_NAMES} names");
            return Err(ValidationError::from_limit(span.start_offset as usize, message));
        }
        let names = Vec::from_iter(names).join(", ");
        let tag = &tags[tags.partition_point(|tag| tag.range.end <= span.start_offset as usize)];
        insertions.append_statement(tag, &format!("if false and [{names}]"));
        insertions.append_statement(tag, "endif");
        if may_recurse {
            insertions.append_statement(tag, &format_parameter_check(declaration));
        }
    }
    Ok(())
}

/// Formats the statement that bounds the size of the arguments, which a recursive call could double at each level.
fn format_parameter_check(declaration: &Macro) -> String {
    let parameters: Vec<&str> = declaration.args.iter().flat_map(list_bound_names).collect();
    format!("do {ARGUMENT_FUNCTION}({})", parameters.join(", "))
}

fn list_macro_names<'s>(statements: &[&Stmt<'s>]) -> IndexSet<&'s str> {
    let get_name = |statement: &&Stmt<'s>| match statement {
        Stmt::Macro(declaration) => Some(declaration.name),
        _ => None,
    };
    statements.iter().filter_map(get_name).collect()
}

fn list_assigned_names<'s>(statements: &[&Stmt<'s>]) -> IndexSet<&'s str> {
    let mut names = list_macro_names(statements);
    names.insert("loop");
    for statement in statements {
        names.extend(get_children(statement).targets.into_iter().flat_map(list_bound_names));
    }
    // A macro that mentions `caller` would accept a call block.
    names.shift_remove("caller");
    names
}

/// MiniJinja evaluates defaults from the last parameter to the first.
fn check_defaults(declaration: &Macro) -> Result<(), ValidationError> {
    let parameters: Vec<&str> = declaration.args.iter().flat_map(list_bound_names).collect();
    let required_count = parameters.len().saturating_sub(declaration.defaults.len());
    for (index, default) in declaration.defaults.iter().enumerate() {
        let earlier_parameters = &parameters[..required_count + index];
        if let Some(name) = list_read_names(default).into_iter().find(|name| earlier_parameters.contains(name)) {
            let parameter = parameters[required_count + index];
            return Err(ValidationError::new(
                default.span().start_offset as usize,
                format!("the default of `{parameter}` cannot read the parameter `{name}`"),
                format!("start the macro with `{{% set {parameter} = {parameter} | default(...) %}}` instead"),
            ));
        }
    }
    Ok(())
}
