//! The `wordwrap` filter. It fills each line greedily, as Jinja2 does; that of minijinja-contrib balances the lines.

use minijinja::value::Kwargs;
use minijinja::{Error, ErrorKind};

pub(super) fn wrap_text(text: &str, options: Kwargs) -> Result<String, Error> {
    let width = options.get::<Option<usize>>("width")?.unwrap_or(79);
    let breaks_long_words = options.get::<Option<bool>>("break_long_words")?.unwrap_or(true);
    let breaks_on_hyphens = options.get::<Option<bool>>("break_on_hyphens")?.unwrap_or(true);
    let separator = options.get::<Option<&str>>("wrapstring")?.unwrap_or("\n");
    options.assert_all_used()?;
    if width == 0 || separator.len() > 100 {
        return Err(Error::new(
            ErrorKind::InvalidOperation,
            "`width` must be positive, and `wrapstring` at most 100 bytes",
        ));
    }
    let wrap_line = |line| fill_lines(split_chunks(line, breaks_on_hyphens), width, breaks_long_words).join(separator);
    Ok(text.lines().map(wrap_line).collect::<Vec<_>>().join(separator))
}

/// Splits `line` into words and runs of whitespace, as characters.
fn split_chunks(line: &str, breaks_on_hyphens: bool) -> Vec<Vec<char>> {
    let characters: Vec<char> = line.chars().collect();
    let mut chunks: Vec<Vec<char>> = Vec::new();
    for (index, &character) in characters.iter().enumerate() {
        let follows_hyphen = matches!(
            (&characters[..index], &characters[index..]),
            ([.., a, b, '-'], [c, d, ..]) if [a, b, c, d].iter().all(|letter| letter.is_alphabetic())
        );
        let is_break = breaks_on_hyphens && follows_hyphen;
        match chunks.last_mut() {
            Some(chunk) if !is_break && chunk[0].is_ascii_whitespace() == character.is_ascii_whitespace() => {
                chunk.push(character)
            }
            _ => chunks.push(vec![character]),
        }
    }
    chunks
}

fn fill_lines(chunks: Vec<Vec<char>>, width: usize, breaks_long_words: bool) -> Vec<String> {
    let mut lines = Vec::new();
    let mut line = Vec::new();
    let end_line = |line: &mut Vec<char>, lines: &mut Vec<String>| {
        let text = String::from_iter(line.drain(..));
        if !text.trim_ascii_end().is_empty() {
            lines.push(text.trim_ascii_end().to_owned());
        }
    };
    for chunk in &chunks {
        let is_divisible = chunk[0].is_ascii_whitespace() || breaks_long_words && chunk.len() > width;
        for fragment in chunk.chunks(if is_divisible { 1 } else { chunk.len() }) {
            if line.len() + fragment.len() > width {
                end_line(&mut line, &mut lines);
            }
            // Only the first line keeps its indentation.
            if !(line.is_empty() && !lines.is_empty() && fragment[0].is_ascii_whitespace()) {
                line.extend(fragment);
            }
        }
    }
    end_line(&mut line, &mut lines);
    lines
}
