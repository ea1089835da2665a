//! The structure that templates expect of an input, inferred from how they access it.

use std::sync::Arc;

use foldhash::HashMap;
use indexmap::IndexMap;

use crate::analysis::{AnalysisArena, Operator, OperatorKind, Term, TermId};
use crate::pack::Kind;

const ELEMENT_FILTERS: [&str; 5] = ["first", "last", "max", "min", "random"];
const ATTRIBUTE_FILTERS: [&str; 3] = ["groupby", "rejectattr", "selectattr"];
const LIST_FILTERS: [&str; 8] = ["batch", "join", "list", "map", "reverse", "sort", "sum", "unique"];
const NUMBER_FILTERS: [&str; 2] = ["abs", "round"];
const MAP_OPERATIONS: [&str; 5] = ["dictsort", "get", "items", "keys", "values"];

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(super) enum Step {
    Key(Arc<str>),
    Element,
}

/// An input, and the steps to a part of it.
pub(super) type AccessPath = (Arc<str>, Vec<Step>);

#[derive(Default)]
pub(super) struct Shape {
    pub kind: Option<Kind>,
    pub children: IndexMap<Step, Shape>,
}

/// The shape of each input, from the terms of a [`AnalysisArena`].
#[derive(Default)]
pub(super) struct Shapes {
    pub by_input: HashMap<Arc<str>, Shape>,
    scanned_count: u32,
}

impl Shapes {
    /// Adds the accesses of the terms that were interned since the last call.
    pub fn scan_terms(&mut self, arena: &AnalysisArena) {
        for id in (std::mem::replace(&mut self.scanned_count, arena.get_term_count())..self.scanned_count).map(TermId) {
            let term = arena.get_term(id);
            if !matches!(*term, Term::Apply(..) | Term::Item(..)) {
                continue;
            }
            self.get_shape(find_access_path(arena, id));
            let Term::Apply(operator, operands) = &*term else { continue };
            for (index, &operand) in operands.iter().enumerate() {
                let is_compared_with_number = operands.iter().any(|&other| arena.get_type(other).is_numeric());
                let kind = match (operator.kind, &*operator.name, index) {
                    (OperatorKind::Arithmetic | OperatorKind::Less | OperatorKind::Equal, ..)
                        if is_compared_with_number =>
                    {
                        Kind::Integer
                    }
                    (OperatorKind::Arithmetic, "-" | "*" | "/" | "//", _) => Kind::Integer,
                    (OperatorKind::Filter, name, 0) if NUMBER_FILTERS.contains(&name) => Kind::Number,
                    (OperatorKind::Filter, name, 0) if LIST_FILTERS.contains(&name) => Kind::List,
                    (OperatorKind::Filter | OperatorKind::Method, name, 0) if MAP_OPERATIONS.contains(&name) => {
                        Kind::Map
                    }
                    _ => continue,
                };
                if let Some(shape) = self.get_shape(find_access_path(arena, operand)) {
                    shape.kind.get_or_insert(kind);
                }
            }
            if let Some(key) = find_attribute_argument(arena, operator, operands) {
                self.get_shape(
                    find_access_path(arena, operands[0])
                        .map(|(input, steps)| (input, [steps, vec![Step::Element, Step::Key(key)]].concat())),
                );
            }
        }
    }

    fn get_shape(&mut self, path: Option<AccessPath>) -> Option<&mut Shape> {
        let (input, steps) = path?;
        Some(
            steps
                .into_iter()
                .fold(self.by_input.entry(input).or_default(), |shape, step| shape.children.entry(step).or_default()),
        )
    }
}

/// Returns the part of an input that `term` is, or is most directly computed from.
pub(super) fn find_access_path(arena: &AnalysisArena, term: TermId) -> Option<AccessPath> {
    let extend = |operand: TermId, step: Option<Step>| {
        find_access_path(arena, operand).map(|(input, steps)| (input, steps.into_iter().chain(step).collect()))
    };
    match &*arena.get_term(term) {
        Term::Input(name, _) => Some((name.clone(), Vec::new())),
        Term::Item(list, _) => extend(*list, Some(Step::Element)),
        Term::Apply(operator, operands) => match (operator.kind, &*operator.name, &operands[..]) {
            (OperatorKind::Attribute, key, &[map]) => extend(map, Some(Step::Key(key.into()))),
            (OperatorKind::Index, _, &[map, key]) | (OperatorKind::Method, "get", &[map, key, ..])
                if arena.is_literal(key) =>
            {
                extend(map, arena.get_literal(key).map(Step::Key))
            }
            (OperatorKind::Index, _, &[list, _]) if arena.get_constant(list).is_none() => {
                extend(list, Some(Step::Element))
            }
            (OperatorKind::Filter, name, &[list, ..]) if ELEMENT_FILTERS.contains(&name) => {
                extend(list, Some(Step::Element))
            }
            _ => operands
                .iter()
                .find(|&&operand| arena.get_constant(operand).is_none())
                .and_then(|&operand| extend(operand, None)),
        },
        _ => None,
    }
}

/// Returns the key that a filter such as `selectattr("key")` or `sort(attribute="key")` reads of each element.
fn find_attribute_argument(arena: &AnalysisArena, operator: &Operator, operands: &[TermId]) -> Option<Arc<str>> {
    let is_positional = operator.kind == OperatorKind::Filter && ATTRIBUTE_FILTERS.contains(&&*operator.name);
    let index =
        (1..operands.len()).find(|index| is_positional || operator.pattern.contains(&format!("attribute=${index}")))?;
    arena.get_literal(operands[index])
}
