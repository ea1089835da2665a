//! The parts of symbolic output: text, and markers of its structure.

use std::hash::{Hash, Hasher};

use super::{Condition, TermId};
use crate::Role;

/// A literal without line breaks, one line break, a residual or a marker. Segments compare by condition and term only.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Segment {
    pub condition: Condition,
    pub term: TermId,
    /// `None` for text that promptc adds.
    pub origin: Option<SourcePosition>,
    /// Whether the text is written at `origin`, and not computed by a tag there.
    pub is_verbatim: bool,
    /// An index into the subjects of the [`Program`](super::Program).
    pub subject: u32,
}

/// A position in a template or an expression.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct SourcePosition {
    /// An index into the sources of the [`AnalysisArena`](super::AnalysisArena).
    pub source: u32,
    pub offset: u32,
}

/// Each variant lists its operands, if it has any.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Marker {
    /// The two ends of a block, which have the same condition. Its text is never certain to be in the output.
    Start(Block),
    End(Block),
    /// Blank lines are trimmed here. An edge that is a visible literal is trimmed at once, and has no marker.
    TrimStart,
    TrimEnd,
    /// `[separator]`: it is written if the layout has visible text before it, and the next chunk does too.
    Separator,
    /// `[separator]`: a chunk that has a [`Self::Volatile`] starts here, with that separator if it needs one.
    ChunkStart,
    /// The section or the message that starts here reads a volatile input.
    Volatile,
    /// The text up to the next field belongs to this one.
    Field(Field),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Block {
    /// `[item]`: its segments are repeated for each element.
    Loop,
    /// `[id, priority]`: a section that a request can omit.
    Droppable,
    /// `[fingerprint]`: a template that is not modeled. Its segments are an approximation, for lints.
    Opaque,
}

/// A part of a build besides the body of its prompt. Each variant lists its operands, if it has any.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Field {
    /// A message. If the first one of an item is empty, the item is omitted.
    Message {
        role: Role,
        is_first: bool,
    },
    /// `[name, native type and calls_mcp, whole schema]`, followed by the description.
    Tool,
    /// `[name, required, verbatim, schema]`, followed by the instruction.
    Parameter,
    Usage,
    /// `[name]`, followed by the text.
    Placeholder,
    /// Its condition, over a server and a tool, is that under which the prompt has that tool.
    McpTool,
    Native,
    /// `[settings]`: the role of the body and `native_only`, as JSON text.
    Role,
    /// `[options]`, as JSON text.
    Request,
    /// The value of `parallel_tool_calls` that the define of that name supplies.
    ParallelCalls(bool),
    /// `[schema]`.
    Output,
    /// `[text, events]`: the result of the component `tool_result`.
    ToolResult,
}

impl Marker {
    /// Returns whether it only marks a position, and has no effect on the text around it.
    pub fn is_anchor(self) -> bool {
        matches!(self, Self::ChunkStart | Self::Volatile)
    }
}

impl Segment {
    pub fn new(condition: Condition, term: TermId) -> Self {
        Self { condition, term, origin: None, is_verbatim: false, subject: 0 }
    }
}

impl PartialEq for Segment {
    fn eq(&self, other: &Self) -> bool {
        self.condition == other.condition && self.term == other.term
    }
}

impl Eq for Segment {}

impl Hash for Segment {
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_u64(u64::from(self.condition.get_id()) << 32 | u64::from(self.term.0));
    }
}
