//! Runs tree-sitter with resource limits, because some invalid input takes quadratic time or memory.

use std::cell::Cell;
use std::ops::ControlFlow;
use std::time::{Duration, Instant};

use tree_sitter::{ParseOptions, ParseState, Parser, Tree};

use super::language::Language;

/// The lexer reads chunks of this size, so the chunk count measures how often it rereads the input.
const CHUNK_BYTES: usize = 1024;
/// Each `<` can open type arguments or compare, and the parser keeps both alternatives.
const MAX_OPEN_ANGLES: usize = 500;
/// Limits error recovery, whose steps cannot be counted. The largest valid file needs a tenth of it.
const TIMEOUT: Duration = Duration::from_secs(3);
/// A longer interval between progress reports means that the process was suspended, and is not counted.
const MAX_REPORT_INTERVAL: Duration = Duration::from_millis(100);

/// Returns `None` if parsing `source` exceeds a limit.
pub(super) fn parse_source(language: &Language, source: &str) -> Option<Tree> {
    if exceeds_angle_limit(source) {
        return None;
    }
    let mut parser = Parser::new();
    parser.set_language(&language.grammar.into()).ok()?;
    let remaining_chunks = Cell::new(20_000 + 30 * source.len() / CHUNK_BYTES);
    let mut read_chunk = |offset: usize, _| {
        remaining_chunks.set(remaining_chunks.get().saturating_sub(1));
        if remaining_chunks.get() == 0 {
            return &[][..];
        }
        let end = source.ceil_char_boundary(offset + CHUNK_BYTES);
        source.as_bytes().get(offset..end).unwrap_or_default()
    };
    let mut elapsed = Duration::ZERO;
    let mut last_report = Instant::now();
    let mut check_limits = |_: &ParseState| {
        let now = Instant::now();
        elapsed += (now - last_report).min(MAX_REPORT_INTERVAL);
        last_report = now;
        if elapsed > TIMEOUT || remaining_chunks.get() == 0 {
            ControlFlow::Break(())
        } else {
            ControlFlow::Continue(())
        }
    };
    let tree = parser.parse_with_options(
        &mut read_chunk,
        None,
        Some(ParseOptions::new().progress_callback(&mut check_limits)),
    );
    if remaining_chunks.get() == 0 { None } else { tree }
}

/// Whether `source` has more than `MAX_OPEN_ANGLES` consecutive open brackets, as in `a<b<c<`.
fn exceeds_angle_limit(source: &str) -> bool {
    let is_type_list =
        |text: &str| text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_., \t\n".contains(&byte));
    let mut open_count = 0;
    for between in source.split('<').filter(|between| !between.is_empty()) {
        open_count = if is_type_list(between) { open_count + 1 } else { 0 };
        if open_count > MAX_OPEN_ANGLES {
            return true;
        }
    }
    false
}
