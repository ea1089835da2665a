//! From a prompt and a conversation to a request body, and from a response or a stream to a reply.

mod cache;
mod fit;
mod formats;
mod framing;
mod json;
mod options;
mod output;
mod parts;
mod progress;
mod reasoning;
mod reply;
mod request;
mod response;
mod stream;
mod tools;

pub use parts::{RequestParts, TextBlock, ToolPart};
pub use progress::StreamEvent;
pub use reply::{Reply, StopReason, Usage};
pub use request::{Request, RequestOptions};
pub use stream::{MAX_CONVERSATION_BYTES, StreamDecoder};
pub(crate) use tools::format_tool_excess;
