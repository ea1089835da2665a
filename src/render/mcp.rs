//! The enabled MCP tools, and their names in a request.

use std::sync::Arc;

use minijinja::Value;
use sha2::{Digest, Sha256};

use super::context::RenderFrame;
use super::{BuildScope, Tool};
use crate::Result;
use crate::pack::{Manifest, Server, Servers};

const MAX_NAME_LENGTH: usize = 64;

impl BuildScope {
    /// Returns `mcp_servers` without the tools that `[mcp] when` disables.
    pub(super) fn filter_servers(self: &Arc<Self>) -> Result<Value> {
        let unfiltered = self.read_input(Manifest::MCP_SERVERS)?;
        let Some(when) = &self.get_pack().manifest.mcp_when else { return Ok(unfiltered) };
        let mut servers = Vec::new();
        for server in &self.inputs.get_servers().0 {
            let mut filtered = Server::clone(server);
            filtered.tools.clear();
            for tool in &server.tools {
                let locals = vec![
                    ("tool", Value::from_dyn_object(tool.clone())),
                    ("server", Value::from_dyn_object(server.clone())),
                ];
                if self.evaluate_in_frame(when, RenderFrame { locals, ..RenderFrame::default() })?.is_true() {
                    filtered.tools.push(tool.clone());
                }
            }
            servers.push(Arc::new(filtered));
        }
        Ok(Value::from_object(Servers(servers)))
    }
}

/// Lists the servers' tools, each named `server__tool`. A name depends on no other MCP tool, so it is stable.
pub(crate) fn list_mcp_tools<'a>(servers: &'a Servers, pack_tools: &'a [Arc<Tool>]) -> impl Iterator<Item = Tool> + 'a {
    servers.0.iter().flat_map(move |server| {
        server.tools.iter().map(move |tool| {
            let plain = format!("{}__{}", server.name, tool.name);
            // `a__b` with `c`, and `a` with `b__c`, must not collide.
            let is_unique =
                plain.find("__") == Some(server.name.len()) && pack_tools.iter().all(|other| other.name() != plain);
            let name = if is_unique && is_legal_name(&plain) { plain } else { mangle_name(&plain, &server.name) };
            Tool {
                name: name.into(),
                description: tool.description.clone().into(),
                whole_schema: Some(tool.schema.clone()),
                mcp: Some((server.name.clone(), tool.name.clone())),
                ..Tool::default()
            }
        })
    })
}

/// Returns `name` if every provider accepts it, else a similar name that a hash makes unique.
pub(crate) fn make_legal_name(name: &str) -> String {
    if is_legal_name(name) { name.to_owned() } else { mangle_name(name, "") }
}

fn is_legal_name(name: &str) -> bool {
    name.len() <= MAX_NAME_LENGTH && name.starts_with(is_initial_character) && name.chars().all(is_name_character)
}

fn is_initial_character(character: char) -> bool {
    character.is_ascii_alphabetic() || character == '_'
}

fn is_name_character(character: char) -> bool {
    character.is_ascii_alphanumeric() || character == '_' || character == '-'
}

fn mangle_name(name: &str, salt: &str) -> String {
    const HEAD_LENGTH: usize = 16;
    let hash = Sha256::new().chain_update(name).chain_update([0]).chain_update(salt).finalize();
    let suffix = format!("_{:.8}", format!("{hash:x}"));
    let mut legal = name.replace(|character| !is_name_character(character), "_");
    if !name.starts_with(is_initial_character) {
        legal.insert(0, '_');
    }
    // A long name loses its middle, which is the least informative part.
    let excess_length = (legal.len() + suffix.len()).saturating_sub(MAX_NAME_LENGTH);
    if excess_length > 0 {
        legal.drain(HEAD_LENGTH..HEAD_LENGTH + excess_length);
    }
    legal + &suffix
}
