//! Memoizes the steps of one build, and detects cycles among them.

use std::sync::{Arc, Mutex};

use foldhash::HashMap;
use minijinja::Value;

use super::dependencies::{DependencyTracker, lock_mutex};
use super::{RenderQuery, Tool};
use crate::pack::{ComponentId, PackContents, ToolId};
use crate::template::Rendered;
use crate::{Code, Error, Result};

const MAX_NESTING: usize = 48;

/// A computation that runs at most once in a build, and must not depend on itself.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum MemoKey {
    Query(RenderQuery),
    Section { component: ComponentId, depth: usize },
    Placeholder(usize),
    Tool(ToolId),
    ToolDefinitions,
}

pub(super) type MemoTable<T> = HashMap<MemoKey, MemoEntry<T>>;

pub(super) struct MemoEntry<T> {
    result: Result<T>,
    /// The first volatile input that the computation read.
    volatile_input: Option<usize>,
}

#[derive(Default)]
pub(super) struct Memos {
    tables: Mutex<MemoTables>,
}

#[derive(Default)]
pub(super) struct MemoTables {
    /// The steps that are being computed, outermost first.
    stack: Vec<MemoKey>,
    pub values: MemoTable<Value>,
    pub texts: MemoTable<Arc<Rendered>>,
    pub tools: MemoTable<Arc<Tool>>,
}

impl Memos {
    /// Returns the result of `key` in the table that `select_table` returns, and calls `compute` if there is none.
    pub fn get_or_compute<T: Clone>(
        &self,
        pack: &PackContents,
        tracker: &DependencyTracker,
        key: MemoKey,
        select_table: fn(&mut MemoTables) -> &mut MemoTable<T>,
        compute: impl FnOnce() -> Result<T>,
    ) -> Result<T> {
        let mut tables = lock_mutex(&self.tables);
        if let Some(MemoEntry { result, volatile_input }) = select_table(&mut tables).get(&key) {
            if let Some(input) = *volatile_input {
                tracker.record_volatile_input(input);
            }
            return result.clone();
        }
        check_nesting(pack, &tables.stack, key)?;
        tables.stack.push(key);
        drop(tables);
        let (result, volatile_input) = tracker.track_volatile(compute);
        let mut tables = lock_mutex(&self.tables);
        tables.stack.pop();
        select_table(&mut tables).insert(key, MemoEntry { result: result.clone(), volatile_input });
        result
    }
}

fn check_nesting(pack: &PackContents, stack: &[MemoKey], next: MemoKey) -> Result<()> {
    if stack.contains(&next) {
        let mut names: Vec<String> = stack.iter().map(|&key| format_key(pack, key)).collect();
        names.dedup();
        names.push(format_key(pack, next));
        return Err(Error::from_cycle(Code::TemplateError, &names));
    }
    if stack.len() == MAX_NESTING {
        return Err(Error::from_limit(format!(
            "sections and defines are nested deeper than the limit of {MAX_NESTING}"
        )));
    }
    Ok(())
}

fn format_key(pack: &PackContents, key: MemoKey) -> String {
    match key {
        MemoKey::Query(RenderQuery::Define(index)) => pack.manifest.defines.keys()[index].to_string(),
        MemoKey::Query(RenderQuery::Native) => "native".to_owned(),
        MemoKey::Query(RenderQuery::Enabled(tool)) => format!("`when` of {}", pack.tools.specs[tool].id),
        MemoKey::Query(RenderQuery::AnyTool) => "tools".to_owned(),
        MemoKey::Query(RenderQuery::Servers) => "`[mcp] when`".to_owned(),
        MemoKey::Section { component, .. } => pack.components.get_id(component).to_string(),
        MemoKey::Placeholder(index) => pack.names.placeholders[index].clone(),
        MemoKey::Tool(tool) => format!("tool {}", pack.tools.specs[tool].id),
        MemoKey::ToolDefinitions => "TOOL_DEFINITIONS".to_owned(),
    }
}
