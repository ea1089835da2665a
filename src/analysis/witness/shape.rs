//! The structure that templates expect of an input, inferred from how they access it.

use std::sync::Arc;

use foldhash::HashMap;
use indexmap::IndexMap;

use crate::analysis::Arithmetic::{Divide, FloorDivide, Multiply, Subtract};
use crate::analysis::{AnalysisArena, Function, Operator, Term, TermId};
use crate::pack::Kind;

const ELEMENT_FILTERS: [&str; 5] = ["first", "last", "max", "min", "random"];
const ATTRIBUTE_FILTERS: [&str; 3] = ["groupby", "rejectattr", "selectattr"];
const LIST_FILTERS: [&str; 8] = ["batch", "join", "list", "map", "reverse", "sort", "sum", "unique"];
const NUMBER_FILTERS: [&str; 2] = ["abs", "round"];
const MAP_OPERATIONS: [&str; 5] = ["dictsort", "get", "items", "keys", "values"];

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(super) enum AccessStep {
    Key(Arc<str>),
    Element,
}

/// An input, and the steps to a part of it.
pub(super) type AccessPath = (Arc<str>, Vec<AccessStep>);

#[derive(Default)]
pub(super) struct Shape {
    pub kind: Option<Kind>,
    pub children: IndexMap<AccessStep, Shape>,
}

/// The shape of each input, from the terms of an [`AnalysisArena`].
#[derive(Default)]
pub(super) struct Shapes {
    pub by_input: HashMap<Arc<str>, Shape>,
    scanned_count: u32,
}

impl Shapes {
    /// Adds the accesses of the terms that were interned since the last call.
    pub fn scan_terms(&mut self, arena: &AnalysisArena) {
        let start = std::mem::replace(&mut self.scanned_count, arena.get_term_count());
        for id in (start..self.scanned_count).map(TermId) {
            let term = arena.get_term(id);
            if !matches!(*term, Term::Apply(..) | Term::Item(..)) {
                continue;
            }
            self.get_shape(find_access_path(arena, id));
            let Term::Apply(operator, operands) = &*term else { continue };
            for (index, &operand) in operands.iter().enumerate() {
                let is_compared_with_number = operands.iter().any(|&other| arena.get_type(other).is_numeric());
                let kind = match (operator, index) {
                    (Operator::Arithmetic(_) | Operator::Less | Operator::Equal, _) if is_compared_with_number => {
                        Kind::Integer
                    }
                    (Operator::Arithmetic(Subtract | Multiply | Divide | FloorDivide) | Operator::Negate, _) => {
                        Kind::Integer
                    }
                    (_, 0) if operator.is_filter(&NUMBER_FILTERS) => Kind::Number,
                    (_, 0) if operator.is_filter(&LIST_FILTERS) => Kind::List,
                    (Operator::Filter(call) | Operator::Method(call), 0) if MAP_OPERATIONS.contains(&&*call.name) => {
                        Kind::Map
                    }
                    _ => continue,
                };
                if let Some(shape) = self.get_shape(find_access_path(arena, operand)) {
                    shape.kind.get_or_insert(kind);
                }
            }
            if let Some(key) = find_attribute_argument(arena, operator, operands)
                && let Some((input, mut steps)) = find_access_path(arena, operands[0])
            {
                steps.extend([AccessStep::Element, AccessStep::Key(key)]);
                self.get_shape(Some((input, steps)));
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
    let extend = |operand: TermId, step: Option<AccessStep>| {
        find_access_path(arena, operand).map(|(input, steps)| (input, steps.into_iter().chain(step).collect()))
    };
    match &*arena.get_term(term) {
        Term::Input(input) => Some((input.name.clone(), Vec::new())),
        Term::Item(list, _) => extend(*list, Some(AccessStep::Element)),
        Term::Derived(Function::EnabledServers, operands) => extend(operands[0], None),
        Term::Apply(operator, operands) => match (operator, &operands[..]) {
            (Operator::Attribute(key) | Operator::GuardedAttribute(key), &[map]) => {
                extend(map, Some(AccessStep::Key((**key).into())))
            }
            (_, &[map, key, ..])
                if arena.is_literal(key)
                    && (*operator == Operator::Index || operator.get_call_name() == Some("get")) =>
            {
                extend(map, arena.get_literal(key).map(AccessStep::Key))
            }
            (Operator::Index, &[list, _]) if arena.get_constant(list).is_none() => {
                extend(list, Some(AccessStep::Element))
            }
            (_, &[list, ..]) if operator.is_filter(&ELEMENT_FILTERS) => extend(list, Some(AccessStep::Element)),
            _ => extend(*operands.iter().find(|&&operand| arena.get_constant(operand).is_none())?, None),
        },
        _ => None,
    }
}

/// Returns the key that a filter such as `selectattr("key")` or `sort(attribute="key")` reads of each element.
fn find_attribute_argument(arena: &AnalysisArena, operator: &Operator, operands: &[TermId]) -> Option<Arc<str>> {
    let Operator::Filter(call) = operator else { return None };
    let index = if operator.is_filter(&ATTRIBUTE_FILTERS) { 0 } else { call.find_keyword("attribute")? };
    arena.get_literal(*operands.get(index + 1)?)
}
