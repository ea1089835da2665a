//! Memoizes the steps of one build, and detects cycles among them.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use foldhash::HashMap;
use minijinja::Value;

use super::dependencies::DependencyTracker;
use super::{Query, Tool};
use crate::pack::{ComponentId, PackContents, ToolId};
use crate::template::Rendered;
use crate::{Code, Error, Result};

const MAX_NESTING: usize = 48;

/// A computation that runs at most once in a build, and must not depend on itself.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Step {
    Query(Query),
    Section { component: ComponentId, depth: usize },
    Placeholder(usize),
    Tool(ToolId),
    ToolDefinitions,
}

/// By step: its result, and the first volatile input that it read.
pub(super) type MemoTable<T> = HashMap<Step, (Result<T>, Option<usize>)>;

#[derive(Default)]
pub(super) struct Memos(Mutex<MemoTables>);

#[derive(Default)]
pub(super) struct MemoTables {
    /// The steps that are being computed, outermost first.
    stack: Vec<Step>,
    pub values: MemoTable<Value>,
    pub texts: MemoTable<Arc<Rendered>>,
    pub tools: MemoTable<Arc<Tool>>,
}

impl Memos {
    /// Returns the result of `step` in the table that `select_table` returns, and calls `compute` if there is none.
    pub fn get_or_compute<T: Clone>(
        &self,
        pack: &PackContents,
        tracker: &DependencyTracker,
        step: Step,
        select_table: fn(&mut MemoTables) -> &mut MemoTable<T>,
        compute: impl FnOnce() -> Result<T>,
    ) -> Result<T> {
        let mut tables = self.lock_tables();
        if let Some((result, volatile_input)) = select_table(&mut tables).get(&step) {
            volatile_input.inspect(|&input| tracker.record_volatile_input(input));
            return result.clone();
        }
        check_nesting(pack, &tables.stack, step)?;
        tables.stack.push(step);
        drop(tables);
        let (result, volatile_input) = tracker.track_volatile(compute);
        let mut tables = self.lock_tables();
        tables.stack.pop();
        select_table(&mut tables).insert(step, (result.clone(), volatile_input));
        result
    }

    fn lock_tables(&self) -> MutexGuard<'_, MemoTables> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn check_nesting(pack: &PackContents, stack: &[Step], next: Step) -> Result<()> {
    if stack.contains(&next) {
        let mut names = Vec::from_iter(stack.iter().map(|&step| format_step(pack, step)));
        names.dedup();
        names.push(format_step(pack, next));
        return Err(Error::from_cycle(Code::TemplateError, &names));
    }
    if stack.len() == MAX_NESTING {
        return Err(Error::from_limit(format!(
            "sections and defines are nested deeper than the limit of {MAX_NESTING}"
        )));
    }
    Ok(())
}

fn format_step(pack: &PackContents, step: Step) -> String {
    match step {
        Step::Query(Query::Define(index)) => pack.manifest.defines.keys()[index].to_string(),
        Step::Query(Query::Native) => "native".to_owned(),
        Step::Query(Query::Enabled(tool)) => format!("`when` of {}", pack.tools.specs[tool].id),
        Step::Query(Query::AnyTool) => "tools".to_owned(),
        Step::Query(Query::Servers) => "`[mcp] when`".to_owned(),
        Step::Section { component, .. } => pack.components.get_id(component).to_string(),
        Step::Placeholder(index) => pack.names.placeholders[index].clone(),
        Step::Tool(tool) => format!("tool {}", pack.tools.specs[tool].id),
        Step::ToolDefinitions => "TOOL_DEFINITIONS".to_owned(),
    }
}
