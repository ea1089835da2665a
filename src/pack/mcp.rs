//! The `mcp_servers` input. Schemas are large and rarely read by templates, so they stay JSON until they are.

use std::sync::Arc;

use foldhash::HashSet;
use minijinja::Value;
use minijinja::value::{Enumerator, Object, ObjectRepr, Serde};
use serde_json::{Map, Value as Json, json};

use crate::syntax::read_json;
use crate::{Code, Error, Result};

/// The keys that the Python SDK saves in snake case.
const SNAKE_CASE_KEYS: [(&str, &str); 10] = [
    ("input_schema", "inputSchema"),
    ("output_schema", "outputSchema"),
    ("read_only_hint", "readOnlyHint"),
    ("destructive_hint", "destructiveHint"),
    ("idempotent_hint", "idempotentHint"),
    ("open_world_hint", "openWorldHint"),
    ("next_cursor", "nextCursor"),
    ("resource_templates", "resourceTemplates"),
    ("uri_template", "uriTemplate"),
    ("meta", "_meta"),
];

#[derive(Debug, Default)]
pub(crate) struct Servers(pub Vec<Arc<Server>>);

#[derive(Debug, Clone)]
pub(crate) struct Server {
    pub name: Arc<str>,
    pub tools: Vec<Arc<ServerTool>>,
    /// The other keys, which always include `command`, `instructions`, `resources`, `resourceTemplates` and `prompts`.
    rest: Arc<Map<String, Json>>,
}

#[derive(Debug)]
pub(crate) struct ServerTool {
    pub name: String,
    pub description: String,
    pub schema: Arc<Json>,
    /// The other keys, which always include `annotations`.
    rest: Map<String, Json>,
}

impl Servers {
    pub fn from_json(list: Json) -> Result<Self> {
        let servers = split_named_items(list, "MCP server")?.into_iter().map(|(name, map)| Server::new(name, map));
        Ok(Self(servers.map(|server| server.map(Arc::new)).collect::<Result<_>>()?))
    }

    /// Returns these servers with the `tools/list` result in `text`. It replaces a server of the same name, or
    /// continues one whose last page had a `nextCursor`.
    pub fn add_listing(&self, file_name: &str, text: &str) -> Result<Self> {
        let make_error = |problem: String| Error::new(Code::InvalidInput, format!("`{file_name}` {problem}"));
        let mut listing = match read_json(file_name, text)? {
            Json::Object(reply) if reply.get("error").is_some_and(Json::is_object) => {
                return Err(make_error(format!(
                    "is an error from the server: {}",
                    super::format_value(&reply["error"]["message"])
                )));
            }
            Json::Object(mut reply) if reply.contains_key("jsonrpc") => reply.swap_remove("result").unwrap_or_default(),
            tools @ Json::Array(_) => Json::from_iter([("tools", tools)]),
            result => result,
        };
        if ["tools", "resources"].iter().all(|key| listing.get(key).is_none()) {
            return Err(make_error("is not a `tools/list` result: it has no `tools`".into()));
        }
        let lacks_schema =
            |tool: &&Json| tool["name"].is_string() && tool["inputSchema"].is_null() && tool["input_schema"].is_null();
        if let Some(tool) = listing["tools"].as_array().into_iter().flatten().find(lacks_schema) {
            return Err(make_error(format!("has no `inputSchema` for the tool {}", tool["name"]))
                .with_help(r#"a tool without parameters has `"inputSchema": {"type": "object"}`"#));
        }
        if listing.get("name").is_none() {
            listing["name"] = std::path::Path::new(file_name).file_stem().unwrap_or_default().to_string_lossy().into();
        }
        let mut servers = self.0.clone();
        let Self(pages) = Self::from_json(Json::Array(vec![listing]))
            .map_err(|error| error.with_prefix(&format!("{file_name}: ")))?;
        for page in pages {
            match servers.iter_mut().find(|server| server.name == page.name) {
                Some(server) if server.has_next_page() => Arc::make_mut(server).append_page(&page),
                Some(server) => *server = page,
                None => servers.push(page),
            }
        }
        Ok(Self(servers))
    }

    /// Lists a note for each server whose last page is missing.
    pub fn list_page_notes(&self) -> Vec<String> {
        let format_note = |server: &Arc<Server>| {
            format!(
                "the tool list of the MCP server `{}` has a `nextCursor`; add its next page under the same name",
                server.name
            )
        };
        self.0.iter().filter(|server| server.has_next_page()).map(format_note).collect()
    }
}

impl Server {
    fn has_next_page(&self) -> bool {
        self.rest.get("nextCursor").and_then(Json::as_str).is_some_and(|cursor| !cursor.is_empty())
    }

    fn append_page(&mut self, page: &Self) {
        let names = HashSet::from_iter(page.tools.iter().map(|tool| &tool.name));
        self.tools.retain(|tool| !names.contains(&tool.name));
        self.tools.extend(page.tools.iter().cloned());
        Arc::make_mut(&mut self.rest).insert("nextCursor".into(), page.rest.get("nextCursor").cloned().into());
    }

    fn new(name: String, mut rest: Map<String, Json>) -> Result<Self> {
        let mut tools = Vec::new();
        let tool_list = rest.swap_remove("tools").unwrap_or(Json::Null);
        for (tool_name, keys) in split_named_items(tool_list, &format!("tool of `{name}`"))? {
            if is_visible_to_model(&keys) {
                tools.push(Arc::new(ServerTool::new(&name, tool_name, keys)?));
            }
        }
        insert_default(&mut rest, "command", json!(""));
        insert_default(&mut rest, "instructions", json!(""));
        for (list, key) in [("resources", "uri"), ("resourceTemplates", "uriTemplate"), ("prompts", "name")] {
            let items = insert_default(&mut rest, list, json!([])).as_array_mut();
            let make_error = || {
                Error::new(
                    Code::InvalidInput,
                    format!("the `{list}` of `{name}` must be a list of maps with a `{key}`"),
                )
            };
            for item in items.ok_or_else(make_error)? {
                let item = item
                    .as_object_mut()
                    .map(rename_snake_case_keys)
                    .filter(|item| item.contains_key(key))
                    .ok_or_else(make_error)?;
                insert_default(item, "name", json!(""));
                insert_default(item, "description", json!(""));
            }
        }
        Ok(Self { name: name.into(), tools, rest: Arc::new(rest) })
    }
}

impl ServerTool {
    fn new(server_name: &str, name: String, mut rest: Map<String, Json>) -> Result<Self> {
        let schema = match rest.swap_remove("inputSchema") {
            None | Some(Json::Null) => json!({"type": "object"}),
            Some(schema @ Json::Object(_)) => schema,
            Some(_) => {
                let message = format!("the `inputSchema` of `{name}` on `{server_name}` is not an object");
                return Err(Error::new(Code::InvalidInput, message));
            }
        };
        let description = take_text(&mut rest, "description").unwrap_or_default();
        if let Some(annotations) = insert_default(&mut rest, "annotations", json!({})).as_object_mut() {
            normalize_hints(annotations);
        }
        Ok(Self { name, description, schema: Arc::new(schema), rest })
    }
}

fn rename_snake_case_keys(map: &mut Map<String, Json>) -> &mut Map<String, Json> {
    for (snake_case, key) in SNAKE_CASE_KEYS {
        if let Some(value) = map.shift_remove(snake_case) {
            insert_default(map, key, value);
        }
    }
    map
}

/// Makes each hint a boolean, since a template treats the string `"false"` as true. Other values mean no hint.
fn normalize_hints(annotations: &mut Map<String, Json>) {
    rename_snake_case_keys(annotations).retain(|key, value| {
        if key.ends_with("Hint")
            && let Some(text) = value.as_str()
        {
            *value = text.to_ascii_lowercase().parse::<bool>().ok().into();
        }
        !key.ends_with("Hint") || value.is_boolean()
    });
}

/// A tool of an MCP app can be visible only to the app's user interface.
fn is_visible_to_model(tool: &Map<String, Json>) -> bool {
    let audiences = tool.get("_meta").and_then(|meta| meta["ui"]["visibility"].as_array());
    audiences.is_none_or(|audiences| audiences.iter().any(|audience| audience == "model"))
}

/// Splits each map of `list` into its `name`, which must be unique, and its other keys.
fn split_named_items(list: Json, noun: &str) -> Result<Vec<(String, Map<String, Json>)>> {
    let make_error = || Error::new(Code::InvalidInput, format!("each {noun} must be a map with a `name`, in a list"));
    let items = match list {
        Json::Array(items) => items,
        Json::Null => Vec::new(),
        _ => return Err(make_error()),
    };
    let mut seen = HashSet::default();
    let split_item = |item| {
        let Json::Object(mut map) = item else { return Err(make_error()) };
        let name = take_text(rename_snake_case_keys(&mut map), "name")
            .filter(|name| !name.is_empty())
            .ok_or_else(make_error)?;
        if seen.insert(name.clone()) {
            Ok((name, map))
        } else {
            Err(Error::new(Code::InvalidInput, format!("duplicate {noun}: `{name}`")))
        }
    };
    items.into_iter().map(split_item).collect()
}

fn take_text(map: &mut Map<String, Json>, key: &str) -> Option<String> {
    if let Json::String(text) = map.swap_remove(key)? { Some(text) } else { None }
}

fn insert_default<'a>(map: &'a mut Map<String, Json>, key: &str, default: Json) -> &'a mut Json {
    let value = map.entry(key).or_insert(Json::Null);
    if value.is_null() {
        *value = default;
    }
    value
}

fn enumerate_keys(own: &[&str], rest: &Map<String, Json>) -> Enumerator {
    Enumerator::Values(own.iter().copied().chain(rest.keys().map(String::as_str)).map(Value::from).collect())
}

impl Object for Servers {
    fn repr(self: &Arc<Self>) -> ObjectRepr {
        ObjectRepr::Seq
    }

    fn get_value(self: &Arc<Self>, index: &Value) -> Option<Value> {
        self.0.get(index.as_usize()?).cloned().map(Value::from_dyn_object)
    }

    fn enumerate(self: &Arc<Self>) -> Enumerator {
        Enumerator::Seq(self.0.len())
    }
}

impl Object for Server {
    fn get_value(self: &Arc<Self>, key: &Value) -> Option<Value> {
        Some(match key.as_str()? {
            "name" => self.name.clone().into(),
            "tools" => self.tools.iter().cloned().map(Value::from_dyn_object).collect(),
            key => Serde(self.rest.get(key)?).into(),
        })
    }

    fn enumerate(self: &Arc<Self>) -> Enumerator {
        enumerate_keys(&["name", "tools"], &self.rest)
    }
}

impl Object for ServerTool {
    fn get_value(self: &Arc<Self>, key: &Value) -> Option<Value> {
        Some(match key.as_str()? {
            "name" => self.name.as_str().into(),
            "description" => self.description.as_str().into(),
            "inputSchema" => Serde(&*self.schema).into(),
            key => Serde(self.rest.get(key)?).into(),
        })
    }

    fn enumerate(self: &Arc<Self>) -> Enumerator {
        enumerate_keys(&["name", "description", "inputSchema"], &self.rest)
    }
}
