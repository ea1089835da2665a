//! The filter `escape_tags`, which keeps external text from imitating the delimiters of a prompt.

const SEPARATOR: &str = "====";

/// Escapes each `<` that opens or closes one of `tags`, in any letter case. If a line is a section separator, it also
/// escapes every `====`.
pub(super) fn escape_tags(text: &str, tags: &[String]) -> String {
    let has_separator = text.contains(SEPARATOR) && text.split(['\n', '\r']).any(|line| line.trim() == SEPARATOR);
    let text = if has_separator { &text.replace(SEPARATOR, &format!("\\{SEPARATOR}")) } else { text };
    let mut parts = text.split('<').peekable();
    let mut escaped = parts.next().unwrap_or_default().to_owned();
    while let Some(part) = parts.next() {
        let name = part.trim_start_matches(['/', ' ', '\t', '\r', '\n']);
        let is_tag = |tag: &String| {
            let mut letters = name.chars().flat_map(char::to_lowercase);
            tag.chars().flat_map(char::to_lowercase).all(|letter| letters.next() == Some(letter))
        };
        // The text that follows the value could complete a tag.
        let is_incomplete = name.is_empty() && parts.peek().is_none();
        escaped.extend([if is_incomplete || tags.iter().any(is_tag) { "&lt;" } else { "<" }, part]);
    }
    escaped
}
