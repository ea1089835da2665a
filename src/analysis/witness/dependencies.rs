//! What a set of terms depends on, and the literals in it, which are the values most likely to matter.

use std::rc::Rc;
use std::sync::Arc;

use foldhash::HashSet;
use indexmap::IndexSet;
use minijinja::Value;
use minijinja::value::ValueKind;

use crate::analysis::variables::decode_float;
use crate::analysis::{AnalysisArena, Condition, Encoding, Term, TermId, Variable};

const MAX_LITERAL_BYTES: usize = 100;

/// Something that a witness sets.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(super) enum WitnessRoot {
    Model,
    Input(Arc<str>),
}

#[derive(Default)]
pub(super) struct Dependencies {
    pub roots: IndexSet<WitnessRoot>,
    /// Loop items, each after those that its list depends on.
    pub items: IndexSet<TermId>,
    pub texts: IndexSet<String>,
    pub numbers: Vec<f64>,
    pub attributes: Vec<Rc<str>>,
    visited_terms: HashSet<TermId>,
    visited_conditions: HashSet<Condition>,
}

impl Dependencies {
    pub fn from_terms(arena: &AnalysisArena, terms: impl IntoIterator<Item = TermId>) -> Self {
        let mut dependencies = Self::default();
        for term in terms {
            dependencies.add_term(arena, term);
        }
        dependencies
    }

    fn add_term(&mut self, arena: &AnalysisArena, id: TermId) {
        if !self.visited_terms.insert(id) {
            return;
        }
        let term = arena.get_term(id);
        for operand in term.list_operands() {
            self.add_term(arena, operand);
        }
        for condition in term.list_conditions() {
            self.add_condition(arena, condition);
        }
        match &*term {
            Term::Input(input) => _ = self.roots.insert(WitnessRoot::Input(input.name.clone())),
            Term::Model(_) => _ = self.roots.insert(WitnessRoot::Model),
            Term::Item(..) => _ = self.items.insert(id),
            Term::Apply(operator, _) => self.attributes.extend(operator.get_attribute_name().cloned()),
            _ => self.add_value(&arena.get_constant(id).unwrap_or_default(), 0),
        }
    }

    pub fn add_variable(&mut self, arena: &AnalysisArena, variable: Variable) {
        if let Some(info) = arena.get_variable_info(variable) {
            self.add_term(arena, info.term);
            if info.encoding == Encoding::Text {
                for &literal in &*info.values.borrow() {
                    self.add_term(arena, literal);
                }
            }
        }
    }

    fn add_condition(&mut self, arena: &AnalysisArena, condition: Condition) {
        let mut pending = vec![condition];
        while let Some(condition) = pending.pop() {
            let Some(node) = arena.get_node(condition).filter(|_| self.visited_conditions.insert(condition)) else {
                continue;
            };
            self.add_variable(arena, node.variable);
            let boundaries = node.edges[1..].iter().map(|&(start, _)| start);
            match arena.get_variable_info(node.variable).map(|info| info.encoding) {
                Some(Encoding::Integer | Encoding::Length) => self.numbers.extend(boundaries.map(|key| key as f64)),
                Some(Encoding::Float) => self.numbers.extend(boundaries.map(decode_float)),
                _ => {}
            }
            pending.extend(node.list_children());
            pending.extend(arena.get_formula(node.variable).into_iter().flat_map(|(_, left, right)| [left, right]));
        }
    }

    fn add_value(&mut self, value: &Value, depth: usize) {
        const MAX_DEPTH: usize = 3;
        match value.kind() {
            ValueKind::Number => self.numbers.extend(f64::try_from(value.clone())),
            ValueKind::String => self
                .texts
                .extend(value.as_str().filter(|text| (1..=MAX_LITERAL_BYTES).contains(&text.len())).map(str::to_owned)),
            ValueKind::Seq | ValueKind::Map if depth < MAX_DEPTH => {
                for item in value.try_iter().into_iter().flatten().take(MAX_LITERAL_BYTES) {
                    self.add_value(&item, depth + 1);
                }
            }
            _ => {}
        }
    }
}
