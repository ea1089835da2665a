//! Selects the parts of a streamed text that can be displayed before the text is complete.
//!
//! The meaning of markup can depend on all later text, so everything from the first markup on is withheld.

use super::ToolResolver;
use super::dialects::{MatchError, find_dialect, list_markup_patterns, match_pattern, measure_framing};
use super::reasoning::{
    THINK_TAGS, TagUsage, list_reasoning_tags, list_unquoted_tags, match_opening_tag, starts_with_tag,
};
use super::xml::{get_tag_name, parse_tag};

/// The filter decides on this many bytes at most, which keeps it linear for any chunk size.
const MAX_LOOKAHEAD: usize = 512;

pub(crate) enum Fragment {
    Text(String),
    Reasoning(String),
    /// The name of a tool whose call seems to start.
    CallStart(String),
}

#[derive(Clone, Copy, PartialEq)]
enum State {
    /// No prose has been seen.
    Start,
    /// Inside reasoning that this tag closes.
    Reasoning(&'static str),
    /// Inside text that is reasoning if a closing tag follows.
    PossibleReasoning,
    Prose,
    /// At markup that may become the opening tag of a call.
    Markup,
    Withheld,
}

enum Detection {
    /// Markup may start here.
    Markup,
    Text,
    /// The result depends on text that has not arrived.
    Undecided,
}

pub(crate) struct MarkupFilter {
    text: String,
    /// The offset up to which `text` has been examined.
    offset: usize,
    /// The offset up to which `text` has been emitted or discarded.
    emitted: usize,
    state: State,
    may_start_in_reasoning: bool,
}

impl MarkupFilter {
    /// `may_start_in_reasoning` is true for a model whose chat template opens the reasoning in the prompt.
    pub fn new(may_start_in_reasoning: bool) -> Self {
        Self { text: String::new(), offset: 0, emitted: 0, state: State::Start, may_start_in_reasoning }
    }

    /// Records that the provider sends reasoning in a field of its own.
    pub fn record_separate_reasoning(&mut self) {
        self.may_start_in_reasoning = false;
    }

    pub fn push_text(&mut self, chunk: &str, resolver: &ToolResolver) -> Vec<Fragment> {
        let mut fragments = Vec::new();
        if self.state != State::Withheld {
            self.text.push_str(chunk);
        }
        loop {
            let next_state = match self.state {
                State::Start => self.scan_start(),
                State::Reasoning(close) => self.scan_reasoning(close, Some(&mut fragments)),
                State::PossibleReasoning => self.scan_reasoning(THINK_TAGS.close, None),
                State::Prose => self.scan_prose(resolver, &mut fragments),
                State::Markup => self.scan_markup(resolver, &mut fragments),
                State::Withheld => None,
            };
            match next_state {
                Some(state) => self.state = state,
                None => return fragments,
            }
        }
    }

    fn scan_start(&mut self) -> Option<State> {
        let rest = self.text[self.offset..].trim_start();
        self.offset = self.text.len() - rest.len();
        let state = if let Some(tags) = match_opening_tag(rest) {
            self.offset += tags.open.len();
            State::Reasoning(tags.close)
        } else if let Some(length) = measure_framing(rest) {
            self.offset += length;
            State::Start
        } else if rest.len() < MAX_LOOKAHEAD && (is_incomplete_markup(rest) || is_incomplete_fence(rest)) {
            return None;
        } else if self.may_start_in_reasoning {
            State::PossibleReasoning
        } else if get_fenced_text(rest).is_some_and(|content| content.starts_with(['<', '[', '{'])) {
            // The fence around a reply's only call is not text.
            State::Withheld
        } else {
            State::Prose
        };
        self.emitted = self.offset;
        Some(state)
    }

    /// Advances to the end of the reasoning. Without `fragments`, the reasoning is withheld.
    fn scan_reasoning(&mut self, close: &str, fragments: Option<&mut Vec<Fragment>>) -> Option<State> {
        // The two characters after a tag decide whether it is a delimiter.
        let decided_end =
            self.text.floor_char_boundary(self.text.len().saturating_sub(close.len() + 5)).max(self.offset);
        let tag = list_unquoted_tags(&self.text, self.offset, close).next().filter(|(start, _)| *start < decided_end);
        self.offset = tag.map_or(decided_end, |(start, _)| start);
        if let Some(fragments) = fragments {
            fragments.push(Fragment::Reasoning(self.text[self.emitted..self.offset].to_owned()));
            self.emitted = self.offset;
        }
        let (_, usage) = tag?;
        if usage != TagUsage::Delimiter {
            return Some(State::Withheld);
        }
        self.offset += close.len();
        self.may_start_in_reasoning = false;
        Some(State::Start)
    }

    fn scan_prose(&mut self, resolver: &ToolResolver, fragments: &mut Vec<Fragment>) -> Option<State> {
        let examined = self.offset;
        let mut next_state = None;
        loop {
            let Some(found) = self.text[self.offset..].find(['<', '[', '{', 't']) else {
                self.offset = self.text.len();
                break;
            };
            self.offset += found;
            match self.detect_markup(resolver) {
                Detection::Text => self.offset += 1,
                Detection::Undecided => break,
                Detection::Markup => {
                    next_state = Some(State::Markup);
                    break;
                }
            }
        }
        // Whitespace is withheld until text follows it, since the final text is trimmed.
        let visible_length = self.text[examined..self.offset].trim_end().len();
        if visible_length > 0 {
            fragments.push(Fragment::Text(self.text[self.emitted..examined + visible_length].to_owned()));
            self.emitted = examined + visible_length;
        }
        next_state
    }

    /// Classifies the text at `offset`.
    fn detect_markup(&self, resolver: &ToolResolver) -> Detection {
        let (before, rest) = self.text.split_at(self.offset);
        if rest.starts_with('t')
            && (before.ends_with(char::is_alphanumeric) || !"to=".starts_with(&rest[..rest.floor_char_boundary(3)]))
        {
            return Detection::Text;
        }
        let undecided = if rest.len() >= MAX_LOOKAHEAD { Detection::Markup } else { Detection::Undecided };
        if list_reasoning_tags().any(|tag| starts_with_tag(rest, tag))
            || list_markup_patterns().any(|pattern| match_pattern(pattern, rest).is_ok())
        {
            return Detection::Markup;
        } else if is_incomplete_markup(rest) {
            return undecided;
        }
        let Some(name) = rest.strip_prefix('<').and_then(get_tag_name) else { return Detection::Text };
        let after_name = &rest[1 + name.len()..];
        if after_name.is_empty() {
            return Detection::Undecided;
        } else if resolver.find_tool(name).is_some() || name.contains('_') && resolver.has_tools() {
            return Detection::Markup;
        } else if before.trim_end_matches([' ', '\t']).ends_with(|c| c != '\n') && self.offset > self.emitted {
            return Detection::Text;
        }
        // At the start of a line, any element whose first child is a parameter is a call.
        let Some((_, body)) = after_name.split_once('>') else { return undecided };
        match body.trim_start().strip_prefix('<') {
            Some(child) if child.contains('>') => {
                if get_tag_name(child).is_some_and(|name| resolver.has_parameter(name)) {
                    Detection::Markup
                } else {
                    Detection::Text
                }
            }
            None if !body.trim_start().is_empty() => Detection::Text,
            _ => undecided,
        }
    }

    fn scan_markup(&self, resolver: &ToolResolver, fragments: &mut Vec<Fragment>) -> Option<State> {
        let (before, rest) = self.text.split_at(self.offset);
        let is_tool = |name: &str| resolver.find_tool(name).is_some();
        let xml = parse_tag(rest, is_tool).filter(|tag| rest[tag.length..].trim_start().starts_with('<'));
        let dialect = find_dialect(rest).map(|(_, captures)| captures).filter(|captures| captures.length < rest.len());
        let name = xml.map(|tag| tag.name).filter(|name| is_tool(name)).or(dialect.map(|captures| captures.name));
        let is_in_code = || before.ends_with('`') || before.matches("```").count() % 2 == 1;
        match name.filter(|name| is_tool(name)) {
            Some(name) if !is_in_code() => fragments.push(Fragment::CallStart(name.to_owned())),
            None if rest.len() < MAX_LOOKAHEAD => return None,
            _ => {}
        }
        Some(State::Withheld)
    }
}

/// Whether `text` is a proper prefix of a reasoning tag or of a dialect's markup.
fn is_incomplete_markup(text: &str) -> bool {
    list_reasoning_tags().any(|tag| tag.len() > text.len() && starts_with_tag(tag, text))
        || list_markup_patterns().any(|pattern| match_pattern(pattern, text).err() == Some(MatchError::Incomplete))
}

/// Whether `text` may start with a fence whose content has not arrived.
fn is_incomplete_fence(text: &str) -> bool {
    "```".starts_with(text) || "~~~".starts_with(text) || get_fenced_text(text) == Some("")
}

/// Returns the text after the first line, if `text` starts with a fence.
fn get_fenced_text(text: &str) -> Option<&str> {
    let info = text.strip_prefix("```").or(text.strip_prefix("~~~"))?;
    Some(info.split_once('\n').map_or("", |(_, content)| content.trim_start()))
}
