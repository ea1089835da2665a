//! Parses the front matter of a rule, a skill or a note.
//!
//! Agents accept front matter that is not valid YAML, such as `globs: *.py` or a description that contains `: `, and
//! YAML would truncate a description at ` #`. So each top-level key is read separately, as text.

use super::files::collapse_whitespace;

/// Longer quoted values are not passed to the YAML parser, which is quadratic in nesting depth.
const MAX_QUOTED_BYTES: usize = 4_096;

#[derive(Default)]
pub(super) struct FrontMatter {
    /// Each key, and its value including continuation lines.
    entries: Vec<(String, String)>,
}

impl FrontMatter {
    /// Returns the front matter of `text` and the body after it.
    pub fn parse(text: &str) -> (Self, &str) {
        let mut front_matter = Self::default();
        let (opening, rest) = text.trim_start().split_once('\n').unwrap_or_default();
        let first_line = rest.lines().map(str::trim).find(|line| !line.is_empty() && !line.starts_with('#'));
        // Prose after `---` is Markdown that starts with a horizontal rule.
        if opening.trim_end() != "---" || !first_line.is_some_and(|line| line == "---" || split_key(line).is_some()) {
            return (front_matter, text);
        }
        // Without a closing delimiter, the front matter ends at the first blank line.
        let delimiter = if rest.lines().any(|line| line.trim_end() == "---") { "---" } else { "" };
        let get_indent = |line: &str| line.len() - line.trim_start().len();
        let mut body = rest;
        let mut key_indent = usize::MAX;
        for line in rest.split_inclusive('\n') {
            body = &body[line.len()..];
            if line.trim_end() == delimiter {
                break;
            }
            if get_indent(line) <= key_indent
                && let Some((key, value)) = split_key(line.trim())
            {
                key_indent = get_indent(line);
                front_matter.entries.push((key.to_owned(), format!("{value}\n")));
            } else if !line.starts_with('#')
                && let Some((_, value)) = front_matter.entries.last_mut()
            {
                value.push_str(line);
            }
        }
        (front_matter, body)
    }

    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    /// Returns the value of `key` on one line, or `None` if it is absent or empty.
    pub fn get_text(&self, key: &str) -> Option<String> {
        let value = self.get_raw_value(key)?;
        let (first_line, rest) = value.split_once('\n').unwrap_or((value, ""));
        let is_block = strip_comment(first_line).strip_prefix(['|', '>']).is_some_and(|options| options.len() <= 2);
        let text = collapse_whitespace(&if is_block { rest.to_owned() } else { unquote_value(value) });
        (!matches!(&*text, "" | "null" | "~")).then_some(text)
    }

    /// Returns the value of `key` in lower case, without a trailing comment.
    pub fn get_keyword(&self, key: &str) -> Option<String> {
        Some(unquote_value(strip_comment(self.get_raw_value(key)?)).to_lowercase())
    }

    pub fn get_bool(&self, key: &str) -> Option<bool> {
        match &*self.get_keyword(key)? {
            "true" | "yes" | "on" | "1" => Some(true),
            "false" | "no" | "off" | "0" => Some(false),
            _ => None,
        }
    }

    /// Returns the globs of `key`: a block list, a flow list or comma-separated text.
    pub fn get_globs(&self, key: &str) -> Vec<String> {
        let lines = self.get_raw_value(key).unwrap_or_default().lines().map(strip_comment);
        let text = lines.map(|line| line.strip_prefix("- ").unwrap_or(line)).collect::<Vec<_>>().join(",");
        let text = text.trim_matches(',');
        let text = text.strip_prefix('[').and_then(|items| items.strip_suffix(']')).unwrap_or(text);
        let mut brace_depth = 0;
        let items = text.split(|c| {
            brace_depth += i32::from(c == '{') - i32::from(c == '}');
            c == ',' && brace_depth <= 0
        });
        let globs = items.map(|item| item.trim_matches([' ', '\t', '"', '\'', '`']).replace(", ", ","));
        globs.filter(|glob| !matches!(&**glob, "" | "null" | "~" | "|" | ">" | "|-" | ">-")).collect()
    }

    /// Keys are case-insensitive, and `-` and `_` in them are ignored.
    fn get_raw_value(&self, key: &str) -> Option<&str> {
        let is_match = |name: &str| name.replace(['-', '_'], "").eq_ignore_ascii_case(&key.replace('-', ""));
        self.entries.iter().rfind(|(name, _)| is_match(name)).map(|(_, value)| value.trim())
    }
}

/// Returns the first line of `body` that is not empty or a comment, without heading markers and truncated to
/// `max_length` characters.
pub(super) fn extract_title(body: &str, max_length: usize) -> Option<String> {
    let mut lines = body.lines().map(|line| line.trim_start_matches('#').trim());
    let line = lines.find(|line| !line.is_empty() && !line.starts_with("<!--"))?;
    Some(collapse_whitespace(line).chars().take(max_length).collect())
}

fn split_key(line: &str) -> Option<(&str, &str)> {
    let (key, value) = line.split_once(':')?;
    let key = key.trim_end().trim_matches(['"', '\'']);
    let is_key = key.starts_with(char::is_alphabetic) && key.chars().all(|c| c.is_alphanumeric() || "-_".contains(c));
    (is_key && !value.starts_with("//")).then_some((key, value))
}

fn strip_comment(line: &str) -> &str {
    let line = line.trim();
    if line.starts_with('#') { "" } else { line.split(" #").next().unwrap_or_default().trim_end() }
}

fn unquote_value(value: &str) -> String {
    let is_quoted = value.starts_with(['"', '\'']) && value.len() <= MAX_QUOTED_BYTES;
    if is_quoted && let Ok(text) = serde_yaml::from_str(value) {
        return text;
    }
    value.to_owned()
}
