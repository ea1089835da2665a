//! Describes the result of a condition by the values that it read.

use std::sync::Arc;

use foldhash::HashSet;
use indexmap::IndexSet;

use crate::render::{BuildScope, Dependency, ModelFact, RenderQuery};
use crate::template::Expression;

const MAX_VALUE_LENGTH: usize = 40;

/// Evaluates `condition` in a copy of `scope`. Returns its result, and a sentence with the values that it read.
pub(super) fn describe_condition(scope: &BuildScope, condition: &Expression) -> (bool, String) {
    let scope = scope.create_tracing_scope();
    let result = scope.evaluate_condition(Some(condition));
    let mut values = IndexSet::new();
    describe_dependencies(&scope, &mut values, &mut HashSet::default());
    let text = condition.text.split_whitespace().collect::<Vec<_>>().join(" ");
    let suffix = if values.is_empty() { String::new() } else { format!(" ({})", Vec::from_iter(values).join(", ")) };
    match result {
        Ok(is_true) => (is_true, format!("`{text}` is {is_true}{suffix}")),
        Err(error) => (false, format!("`{text}` fails: {}", error.message)),
    }
}

/// Adds `name = value` for each input and model attribute that `scope` has read, including through defines.
fn describe_dependencies(scope: &Arc<BuildScope>, values: &mut IndexSet<String>, visited: &mut HashSet<Dependency>) {
    let pack = scope.get_pack();
    for dependency in scope.tracker.take_trace() {
        if !visited.insert(dependency) {
            continue;
        }
        let (name, value) = match dependency {
            Dependency::Input(index) => {
                (pack.manifest.inputs[index].name.to_string(), scope.inputs.get_value(index).ok().cloned())
            }
            Dependency::Model(fact) => {
                let fact = if let ModelFact::AtLeast(_) = fact { ModelFact::Version } else { fact };
                (fact.format_path(), Some(fact.get_value(&scope.model)))
            }
            Dependency::Query(RenderQuery::Native) => {
                ("native".to_owned(), scope.get_query_value(RenderQuery::Native).ok())
            }
            Dependency::Query(query @ RenderQuery::Enabled(tool)) => {
                (format!("{} in tools", pack.tools.specs[tool].id), scope.get_query_value(query).ok())
            }
            Dependency::Query(query) => {
                scope.tracker.take_trace();
                if scope.evaluate_query(query).is_ok() {
                    describe_dependencies(scope, values, visited);
                }
                continue;
            }
        };
        let value = value.and_then(|value| serde_json::to_string(&value).ok()).unwrap_or_default();
        values.insert(format!("{name} = {value:.MAX_VALUE_LENGTH$}"));
    }
}
