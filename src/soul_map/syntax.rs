//! Extracts the parts of a declaration, using the field names that tree-sitter grammars share.

use std::iter::successors;

use tree_sitter::Node;

use super::language::contains_word;

const MAX_SIGNATURE_LENGTH: usize = 110;
/// The maximum number of nodes that are visited in a signature.
const MAX_STEPS: usize = 2_000;
pub(super) const CLOSURE_KINDS: [&str; 3] = ["arrow_function", "function_expression", "generator_function"];
const OMITTED_KINDS: &str = "annotation marker_annotation attribute_list decorator field_initializer_list constructor_initializer where_clause \
     type_parameter_constraints_clause";

const NUMBER_KINDS: &str = "number integer integer_literal number_literal int_literal";
const STRING_KIND_PARTS: [&str; 5] = ["string", "heredoc", "nowdoc", "regex", "delimited_symbol"];
const MAX_NUMBER_LENGTH: usize = 3;
const MAX_TYPE_STRING_LENGTH: usize = 18;

/// Returns the nodes from `declaration` down to its name.
pub(super) fn get_path_to_name(declaration: Node<'_>) -> Vec<Node<'_>> {
    successors(Some(declaration), get_child_toward_name).take(64).collect()
}

fn get_child_toward_name<'a>(node: &Node<'a>) -> Option<Node<'a>> {
    let mut fields = ["name", "declarator", "left", "key", "property"].into_iter();
    fields.find_map(|field| node.child_by_field_name(field)).or_else(|| match node.kind() {
        "impl_item" | "generic_type" | "reference_type" => node.child_by_field_name("type"),
        "reference_declarator" | "parenthesized_declarator" => node.named_child(0),
        _ => None,
    })
}

/// Whether a C or C++ declaration declares a function instead of a function pointer.
pub(super) fn is_prototype(path: &[Node]) -> bool {
    path.windows(2).any(|pair| pair[0].kind() == "function_declarator" && pair[1].kind() != "parenthesized_declarator")
}

/// Returns the function that `binding` names, which can be wrapped as in `Button = memo(...)`.
pub(super) fn get_bound_function<'a>(binding: Node<'a>, name: &str) -> Option<Node<'a>> {
    let value = get_bound_value(binding)?;
    let is_component = name.starts_with(char::is_uppercase) && name.contains(char::is_lowercase);
    let first_argument = value.child_by_field_name("arguments").and_then(|list| list.named_child(0));
    let function = match first_argument {
        Some(wrapped) if is_component => wrapped,
        _ => value,
    };
    CLOSURE_KINDS.contains(&function.kind()).then_some(function)
}

/// Returns the callee of the initializer: `Registry` in `registry = Registry()`.
pub(super) fn get_bound_constructor(binding: Node<'_>) -> Option<Node<'_>> {
    let value = get_bound_value(binding)?;
    value.child_by_field_name("function").or_else(|| value.child_by_field_name("constructor"))
}

fn get_bound_value(binding: Node<'_>) -> Option<Node<'_>> {
    binding.child_by_field_name("value").or_else(|| binding.child_by_field_name("right"))
}

/// Returns the signature of `declaration` on one line, without comments, annotations or literals.
pub(super) fn extract_signature(source: &str, declaration: Node, body_parent: Node, name: Node) -> String {
    let mut body = body_parent.child_by_field_name("body");
    if body.is_none() && body_parent.kind().starts_with("preproc") {
        body = body_parent.child_by_field_name("value");
    }
    let mut end = body.map_or(declaration.end_byte(), |body| body.start_byte());
    let mut start = declaration.start_byte();
    let mut text = String::new();
    let mut bracket_depth = 0_i32;
    let mut cursor = declaration.walk();
    'head: for step in 1..=MAX_STEPS {
        let node = cursor.node();
        let kind = node.kind();
        if node.start_byte() >= end {
            break;
        }
        // Text that was not parsed or not visited can contain a literal.
        if step == MAX_STEPS || node.is_error() && source[node.byte_range()].contains(['"', '\'', '`']) {
            end = node.start_byte();
            break;
        }
        bracket_depth += i32::from(matches!(kind, "(" | "[" | "<")) - i32::from(matches!(kind, ")" | "]" | ">"));
        if body.is_none() && bracket_depth <= 0 && matches!(kind, "{" | ";" | "end") {
            end = node.start_byte();
            break;
        }
        if kind.ends_with("comment") || contains_word(OMITTED_KINDS, kind) {
            text.push_str(source.get(start..node.start_byte()).unwrap_or_default());
            start = node.end_byte();
        } else if node != name
            && let Some(placeholder) = redact_literal(source, node)
        {
            text.extend([source.get(start..node.start_byte()).unwrap_or_default(), placeholder]);
            start = node.end_byte();
        } else if cursor.goto_first_child() {
            continue;
        }
        while !cursor.goto_next_sibling() {
            if !cursor.goto_parent() {
                break 'head;
            }
        }
    }
    text.push_str(source.get(start..source.floor_char_boundary(end.min(start + 4 * MAX_STEPS))).unwrap_or_default());
    if name.start_byte() >= end {
        text = format!("{text} {}", source.get(name.byte_range()).unwrap_or_default());
    }
    normalize_signature(&text)
}

/// Returns `name` as one word. It ends before any nested literal, which a computed key can contain.
pub(super) fn format_name(name: &str) -> String {
    let characters = name.trim_matches(['"', '\'']).chars().take_while(|c| !"\"'`({".contains(*c));
    characters.filter(|c| !c.is_whitespace()).take(MAX_SIGNATURE_LENGTH).collect()
}

/// Returns the keywords and the name of a variable or constant, without its initializer or annotations.
pub(super) fn format_value_signature(source: &str, declaration: Node, name: Node) -> String {
    let keywords = source.get(declaration.start_byte()..name.start_byte()).unwrap_or_default();
    let is_plain = keywords.len() < MAX_SIGNATURE_LENGTH && !keywords.contains(['"', '\'', '=', '/']);
    normalize_signature(
        &[if is_plain { keywords } else { "" }, source.get(name.byte_range()).unwrap_or_default()].concat(),
    )
}

/// Returns the text to show for `node` if it is a literal, which can be a secret such as a default password.
fn redact_literal<'a>(source: &'a str, node: Node) -> Option<&'a str> {
    let kind = node.kind();
    let text = source.get(node.byte_range())?;
    if contains_word(NUMBER_KINDS, kind) {
        return (node.is_named() && text.len() > MAX_NUMBER_LENGTH).then_some("...");
    }
    if !node.is_named() || !STRING_KIND_PARTS.iter().any(|part| kind.contains(part)) {
        return None;
    }
    // A short string is kept where it is a type or an ABI name.
    let is_type = node.parent().is_some_and(|parent| contains_word("type literal_type extern_modifier", parent.kind()));
    Some(if is_type && text.len() <= MAX_TYPE_STRING_LENGTH { text } else { "\"...\"" })
}

/// Replaces each run of whitespace with one space, and trims the result.
pub(super) fn collapse_whitespace(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

fn normalize_signature(head: &str) -> String {
    // Removes the spaces and trailing commas that a multi-line list leaves.
    let replacements =
        [("( ", "("), ("[ ", "["), (", )", ")"), (" )", ")"), (", >", ">"), (" >(", ">("), (", }", " }")];
    let mut head = collapse_whitespace(&head.split("<\n").map(str::trim_start).collect::<Vec<_>>().join("<"));
    for (pattern, replacement) in replacements {
        head = head.replace(pattern, replacement);
    }
    let head = head.split(" #if ").next().unwrap_or_default();
    let head = head.trim_end_matches("=>").trim_end_matches([' ', ':', '=', ',', '\\']);
    let Some((limit, _)) = head.char_indices().nth(MAX_SIGNATURE_LENGTH) else { return head.to_owned() };
    // Truncates at a parameter boundary if there is one.
    let prefix = &head[..limit];
    format!("{} ...", &prefix[..prefix.rfind(", ").map(|comma| comma + 1).or(prefix.rfind(' ')).unwrap_or(limit)])
}
