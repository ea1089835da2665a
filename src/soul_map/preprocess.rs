//! Rewrites the constructs that a grammar misparses, preserving line numbers.

use std::borrow::Cow;

/// Removes the macro from `class API_EXPORT Table {`, which otherwise parses as a function.
pub(super) fn remove_class_macros(source: &str) -> Cow<'_, str> {
    let is_macro =
        |word: &str| word.len() > 2 && word.bytes().all(|byte| matches!(byte, b'A'..=b'Z' | b'0'..=b'9' | b'_'));
    rewrite_lines(source, |line| {
        let mut segments = line.split_ascii_whitespace();
        let keyword = segments.next()?;
        let second = segments.next()?;
        let third = segments.next()?;
        let has_macro = is_macro(second) && third.starts_with(char::is_alphabetic) && third != "final";
        (matches!(keyword, "class" | "struct") && has_macro).then(|| line.replacen(second, "", 1))
    })
}

/// Converts `cfg_unix! { ... }` to a module, because its items otherwise parse as a token tree.
pub(super) fn convert_item_macros(source: &str) -> Cow<'_, str> {
    rewrite_lines(source, |line| {
        let name = line.trim_end().strip_suffix("! {")?;
        name.chars().all(|c| c.is_alphanumeric() || c == '_').then(|| format!("mod {name} {{\n"))
    })
}

fn rewrite_lines(source: &str, rewrite: impl Fn(&str) -> Option<String>) -> Cow<'_, str> {
    let mut rewritten = String::with_capacity(source.len());
    for line in source.split_inclusive('\n') {
        rewritten.push_str(rewrite(line).as_deref().unwrap_or(line));
    }
    rewritten.into()
}
