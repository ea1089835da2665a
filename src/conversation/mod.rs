//! Provider-neutral conversations: their format, their conversion to the turns of one model, and trimming.

mod message;
mod normalize;
mod results;
mod trim;
mod turn;

pub use message::{Conversation, ConversationMessage, Media, MessageRole, Part, PartContent};
pub(crate) use normalize::{Normalizer, format_issuer, hash_to_id};
pub(crate) use results::ResultFormatter;
pub(crate) use trim::{count_turn_tokens, trim_turns};
pub(crate) use turn::{Block, CacheMark, Content, MediaKind, ToolResult, Turn, format_arguments};
