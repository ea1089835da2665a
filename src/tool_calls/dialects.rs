//! The table of call syntaxes that open models are trained on.
//!
//! In a pattern, a space matches optional whitespace, `"` matches either quote, `{n}` captures a name, and `{*}`
//! captures attributes.

const MAX_CAPTURE_LENGTH: usize = 256;

pub(super) struct Dialect {
    pub open: &'static str,
    pub body: Body,
    pub close: &'static str,
}

#[derive(Clone, Copy)]
pub(super) enum Body {
    /// The arguments as a JSON object.
    Json,
    /// `{"name", "arguments"}`, or a list of these.
    NamedJson,
    /// An element for each argument.
    Elements(ElementSyntax),
    /// Any syntax that starts like a call and matches no earlier dialect.
    Unreadable,
}

#[derive(Clone, Copy)]
pub(super) struct ElementSyntax {
    pub open: &'static str,
    pub close: &'static str,
    /// The attribute of a string value, in a syntax whose other values are JSON.
    pub string_attribute: Option<&'static str>,
    /// Whether a line break on each side of a value belongs to the syntax.
    pub has_line_breaks: bool,
}

const fn define_dialect(open: &'static str, body: Body, close: &'static str) -> Dialect {
    Dialect { open, body, close }
}

const fn define_elements(open: &'static str, close: &'static str, string_attribute: Option<&'static str>) -> Body {
    Body::Elements(ElementSyntax { open, close, string_attribute, has_line_breaks: false })
}

const QWEN_CODER: Body = Body::Elements(ElementSyntax {
    open: "<parameter={n}>",
    close: "</parameter>",
    string_attribute: None,
    has_line_breaks: true,
});
const GLM: Body = define_elements("<arg_key> {n} </arg_key> <arg_value>", "</arg_value>", None);
const INVOKE: Body = define_elements("<parameter name=\"{n}\"{*}>", "</parameter>", None);
const DSML: Body =
    define_elements("<｜DSML｜parameter name=\"{n}\"{*}>", "</｜DSML｜parameter>", Some("string=\"true\""));
const KIMI_K3: Body =
    define_elements("<|open|>argument key=\"{n}\"{*}<|sep|>", "<|close|>argument<|sep|>", Some("type=\"string\""));

/// The first dialect whose `open` matches applies.
pub(super) const DIALECTS: &[Dialect] = &[
    // Qwen3-Coder and Llama 3.1; GLM; Hermes and Qwen.
    define_dialect("<function={n}>", QWEN_CODER, "</function>"),
    define_dialect("<tool_call> {n}", GLM, "</tool_call>"),
    define_dialect("<tool_call>", Body::NamedJson, "</tool_call>"),
    // MiniMax and Claude.
    define_dialect("<invoke name=\"{n}\"{*}>", INVOKE, "</invoke>"),
    // Mistral.
    define_dialect("[TOOL_CALLS] {n} [CALL_ID]{*}[ARGS]", Body::Json, ""),
    define_dialect("[TOOL_CALLS] {n} [ARGS]", Body::Json, ""),
    define_dialect("[TOOL_CALLS] {n}", Body::Json, ""),
    define_dialect("[TOOL_CALLS]", Body::NamedJson, ""),
    // DeepSeek V3 and R1; V3.1; V3.2 and later.
    define_dialect("<｜tool▁call▁begin｜>function<｜tool▁sep｜>{n} ```json", Body::Json, "``` <｜tool▁call▁end｜>"),
    define_dialect("<｜tool▁call▁begin｜> {n} <｜tool▁sep｜>", Body::Json, "<｜tool▁call▁end｜>"),
    define_dialect("<｜DSML｜invoke name=\"{n}\"{*}>", DSML, "</｜DSML｜invoke>"),
    // Kimi K2; K3.
    define_dialect(
        "<|tool_call_begin|> functions.{n}:{*}<|tool_call_argument_begin|>",
        Body::Json,
        "<|tool_call_end|>",
    ),
    define_dialect("<|open|>call tool=\"{n}\"{*}<|sep|>", KIMI_K3, "<|close|>call<|sep|>"),
    // Harmony. Servers remove its final `<|call|>`, which is a stop token.
    define_dialect("<|channel|>commentary to=functions.{n}{*}<|message|>", Body::Json, ""),
    define_dialect("<|channel|>commentary to=functions.{n} <|constrain|>{*}<|message|>", Body::Json, ""),
    define_dialect("to=functions.{n} <|channel|>commentary{*}<|message|>", Body::Json, ""),
    define_dialect("to=functions.{n} <|channel|>commentary <|constrain|>{*}<|message|>", Body::Json, ""),
    // Llama 3.
    define_dialect("<|python_tag|>", Body::NamedJson, ""),
    define_dialect("<function=", Body::Unreadable, "</function>"),
    define_dialect("<invoke name=", Body::Unreadable, "</invoke>"),
    define_dialect("<｜tool▁call▁begin｜>", Body::Unreadable, "<｜tool▁call▁end｜>"),
    define_dialect("<｜DSML｜invoke", Body::Unreadable, "</｜DSML｜invoke>"),
    define_dialect("<|tool_call_begin|>", Body::Unreadable, "<|tool_call_end|>"),
    define_dialect("<|open|>call", Body::Unreadable, "<|close|>call<|sep|>"),
    define_dialect("<|channel|>{n} to=", Body::Unreadable, "<|call|>"),
    define_dialect("to={n} <|channel|>", Body::Unreadable, "<|call|>"),
];

/// The start of Llama 3's call, which has no delimiters.
pub(super) const BARE_JSON_OPEN: &str = "{ \"name\" : \"{n}\" , \"";

/// Tokens that enclose calls or messages, and are removed from the text.
const FRAMING: &[&str] = &[
    "<function_calls>",
    "</function_calls>",
    "<minimax:tool_call>",
    "</minimax:tool_call>",
    "</tool_call>",
    "<｜tool▁calls▁begin｜>",
    "<｜tool▁calls▁end｜>",
    "<｜DSML｜tool_calls>",
    "</｜DSML｜tool_calls>",
    "<｜DSML｜function_calls>",
    "</｜DSML｜function_calls>",
    "<|tool_calls_section_begin|>",
    "<|tool_calls_section_end|>",
    "<|open|>tools<|sep|>",
    "<|close|>tools<|sep|>",
    "<|start|>assistant",
    "<|channel|>final<|message|>",
    "<|channel|>commentary<|message|>",
    "<|end|>",
    "<|call|>",
    "<|return|>",
    "<|eom_id|>",
];

#[derive(Default)]
pub(super) struct Captures<'a> {
    /// The length of the whole match.
    pub length: usize,
    pub name: &'a str,
    pub attributes: &'a str,
}

#[derive(PartialEq)]
pub(super) enum MatchError {
    /// The text ended before the pattern.
    Incomplete,
    Mismatch,
}

/// Matches `pattern` at the start of `text`, without backtracking.
pub(super) fn match_pattern<'a>(mut pattern: &str, text: &'a str) -> Result<Captures<'a>, MatchError> {
    let mut rest = text;
    let mut captures = Captures::default();
    while let Some(expected) = pattern.chars().next() {
        let measure_run = |is_end: &dyn Fn(char) -> bool| {
            let window = &rest[..rest.floor_char_boundary(MAX_CAPTURE_LENGTH)];
            window.find(is_end).unwrap_or(window.len())
        };
        let actual = rest.chars().next().ok_or(MatchError::Incomplete)?;
        if let Some(after) = pattern.strip_prefix("{n}") {
            let length =
                measure_run(&|c| c.is_whitespace() || "<>[{\"'`".contains(c) || c == ':' && after.starts_with(c));
            if length == 0 {
                return Err(MatchError::Mismatch);
            }
            (captures.name, rest) = rest.split_at(length);
            pattern = after;
        } else if let Some(after) = pattern.strip_prefix("{*}") {
            (captures.attributes, rest) = rest.split_at(measure_run(&|c| "<>[\n".contains(c)));
            pattern = after;
        } else if expected == ' ' {
            rest = &rest[measure_run(&|c| !c.is_whitespace())..];
            pattern = &pattern[1..];
        } else if actual == expected || expected == '"' && actual == '\'' {
            rest = &rest[actual.len_utf8()..];
            pattern = &pattern[expected.len_utf8()..];
        } else {
            return Err(MatchError::Mismatch);
        }
    }
    Ok(Captures { length: text.len() - rest.len(), ..captures })
}

/// Returns the dialect of the call at the start of `text`.
pub(super) fn find_dialect(text: &str) -> Option<(&'static Dialect, Captures<'_>)> {
    let mut candidates = DIALECTS.iter().filter(|dialect| dialect.open.as_bytes().get(..2) == text.as_bytes().get(..2));
    candidates.find_map(|dialect| Some((dialect, match_pattern(dialect.open, text).ok()?)))
}

/// Returns the length of the framing token at the start of `text`.
pub(super) fn measure_framing(text: &str) -> Option<usize> {
    FRAMING.iter().find(|token| text.starts_with(**token)).map(|token| token.len())
}

/// Lists every pattern that starts markup of a dialect.
pub(super) fn list_markup_patterns() -> impl Iterator<Item = &'static str> {
    DIALECTS.iter().map(|dialect| dialect.open).chain(FRAMING.iter().copied()).chain([BARE_JSON_OPEN])
}
