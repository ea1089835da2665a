//! The items of `messages` in variants and prompts.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::schema::ValueRole;
use crate::syntax::Text;
use crate::template::{Expression, Template};

/// A user message, an assistant message, or one of each.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(try_from = "MessageKeys")]
#[schemars(rename = "Pair")]
pub(crate) struct MessageItem {
    pub name: Option<Text>,
    pub each: Option<Expression>,
    pub user: Option<Template>,
    pub assistant: Option<Template>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct MessageKeys {
    /// The name of the item in `remove` and `after`.
    name: Option<Text>,
    /// An expression for a list. The item is repeated for each element, which templates see as `item`.
    #[schemars(extend("x-values" = ValueRole::Expression))]
    each: Option<Expression>,
    /// The user message. If it renders empty, the item is omitted.
    #[schemars(extend("x-values" = ValueRole::MessageTemplate))]
    user: Option<Template>,
    /// The assistant message.
    #[schemars(extend("x-values" = ValueRole::MessageTemplate))]
    assistant: Option<Template>,
}

/// The author of a [`Message`](crate::Message).
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Role {
    /// The user.
    User,
    /// The model.
    Assistant,
}

impl TryFrom<MessageKeys> for MessageItem {
    type Error = &'static str;

    fn try_from(MessageKeys { name, each, user, assistant }: MessageKeys) -> Result<Self, Self::Error> {
        if user.is_none() && assistant.is_none() {
            return Err("a message needs `user`, `assistant` or both");
        }
        Ok(Self { name, each, user, assistant })
    }
}

impl MessageItem {
    pub fn get_name(&self) -> String {
        self.name.as_deref().or(self.user.as_deref()).or(self.assistant.as_deref()).unwrap_or_default().to_owned()
    }

    /// Lists the templates in message order. There is at least one.
    pub fn list_templates(&self) -> impl Iterator<Item = (Role, &Template)> {
        let templates = [(Role::User, &self.user), (Role::Assistant, &self.assistant)];
        templates.into_iter().filter_map(|(role, template)| Some((role, template.as_ref()?)))
    }
}

impl Role {
    /// Returns the line above a message in the text format.
    pub(crate) fn get_heading(self) -> &'static str {
        match self {
            Self::User => "--- user ---",
            Self::Assistant => "--- assistant ---",
        }
    }
}
