//! The tables that the analyses of one or more packs share, so that their terms and conditions can be compared.

use std::cell::{Cell, RefCell};
use std::hash::BuildHasher;
use std::ops::Deref;
use std::rc::Rc;
use std::sync::Arc;

use foldhash::HashMap;
use foldhash::fast::RandomState;
use indexmap::IndexMap;
use indexmap::map::raw_entry_v1::RawEntryMut;
use indexmap::map::{MutableKeys, RawEntryApiV1};
use minijinja::Value;
use minijinja::value::ValueKind;

use super::constant::{Constant, MAX_FOLDED_BYTES};
use super::operations::{Operations, get_omitted_value};
use super::properties::TermProperties;
use super::syntax::Source;
use super::variables::Variables;
use super::{Condition, Diagram, Function, Guarded, Marker, SourcePosition, Term, TermId, Type};
use crate::template::Template;
use crate::{Pack, Span};

/// Dereferences to the [`Diagram`] of its conditions.
pub(crate) struct AnalysisArena {
    diagram: Diagram,
    /// The id of a term is its index. A literal has the hash of its text, so that a lookup allocates nothing.
    terms: RefCell<IndexMap<Rc<Term>, TermProperties, RandomState>>,
    /// The total length of the literals.
    literal_bytes: Cell<usize>,
    /// The templates and expressions that a [`SourcePosition`] refers to.
    sources: RefCell<Vec<Template>>,
    /// Lowered templates by their text, so that a file which two packs share is lowered once.
    pub(super) lowered: RefCell<HashMap<String, Rc<Source>>>,
    pub(super) term_mismatches: RefCell<HashMap<(TermId, TermId), Condition>>,
    /// Whether each residual succeeds for all values of its operands.
    pub(super) totalities: RefCell<HashMap<TermId, bool>>,
    /// The steps that describing conditions has taken.
    pub(super) description_step_count: Cell<usize>,
    pub(super) variables: Variables,
    pub(super) operations: Operations,
}

impl TermId {
    pub const LINE_BREAK: Self = Self(0);
    pub const EMPTY: Self = Self(1);
    pub const INVALID: Self = Self(2);
    pub const UNBOUND: Self = Self(3);
    /// The value of `a if b` when `b` is false, which is undefined but can be printed.
    pub const OMITTED: Self = Self(4);
}

impl AnalysisArena {
    /// Creates an arena whose finite variables have every value that they have in any of `packs`.
    pub fn new(packs: &[&Pack]) -> Self {
        let arena = Self {
            diagram: Diagram::default(),
            terms: RefCell::default(),
            literal_bytes: Cell::new(0),
            sources: RefCell::default(),
            lowered: RefCell::default(),
            term_mismatches: RefCell::default(),
            totalities: RefCell::default(),
            description_step_count: Cell::new(0),
            variables: Variables::new(packs),
            operations: Operations::default(),
        };
        for term in [Term::Literal("\n".into()), Term::Literal("".into()), Term::Invalid, Term::Unbound] {
            arena.intern_term(term);
        }
        arena.intern_value(get_omitted_value());
        arena
    }

    pub fn get_term(&self, id: TermId) -> Rc<Term> {
        self.terms.borrow().keys()[id.0 as usize].clone()
    }

    /// Returns the steps that operations on conditions and the interning of literals have cost.
    pub(super) fn get_total_cost(&self) -> usize {
        const BYTES_PER_STEP: usize = 32;
        self.get_step_count() + self.literal_bytes.get() / BYTES_PER_STEP
    }

    pub(super) fn get_term_count(&self) -> u32 {
        self.terms.borrow().len() as u32
    }

    pub(super) fn get_properties(&self, id: TermId) -> TermProperties {
        self.terms.borrow()[id.0 as usize]
    }

    pub fn get_type(&self, id: TermId) -> Type {
        self.get_properties(id).value_type
    }

    pub fn get_literal(&self, id: TermId) -> Option<Arc<str>> {
        if let Term::Literal(text) = &*self.terms.borrow().keys()[id.0 as usize] { Some(text.clone()) } else { None }
    }

    pub fn is_literal(&self, id: TermId) -> bool {
        matches!(*self.terms.borrow().keys()[id.0 as usize], Term::Literal(_))
    }

    /// Returns whether `id` is a literal that is not blank.
    pub fn is_visible_literal(&self, id: TermId) -> bool {
        matches!(&*self.terms.borrow().keys()[id.0 as usize], Term::Literal(text) if !text.trim_start().is_empty())
    }

    pub fn get_marker(&self, id: TermId) -> Option<Marker> {
        if let Term::Marker(marker, _) = *self.terms.borrow().keys()[id.0 as usize] { Some(marker) } else { None }
    }

    pub fn get_function(&self, id: TermId) -> Option<Function> {
        if let Term::Derived(function, _) = *self.terms.borrow().keys()[id.0 as usize] { Some(function) } else { None }
    }

    /// Returns the value of a term that depends on nothing.
    pub fn get_constant(&self, id: TermId) -> Option<Value> {
        match &*self.terms.borrow().keys()[id.0 as usize] {
            Term::Literal(text) => Some(text.clone().into()),
            Term::Constant(constant) => Some(constant.value.clone()),
            Term::Boolean(condition) if *condition <= Condition::TRUE => Some(condition.is_true().into()),
            _ => None,
        }
    }

    pub fn intern_term(&self, term: Term) -> TermId {
        self.intern_with_type(term, None)
    }

    /// Interns a term whose type follows from a declaration. That type must be the same wherever the term is created.
    pub(super) fn intern_typed_term(&self, term: Term, value_type: Type) -> TermId {
        self.intern_with_type(term, Some(value_type))
    }

    fn intern_with_type(&self, term: Term, declared_type: Option<Type>) -> TermId {
        let mut terms = self.terms.borrow_mut();
        let hash = match &term {
            Term::Literal(text) => terms.hasher().hash_one(&**text),
            term => terms.hasher().hash_one(term),
        };
        if let Some(index) = terms.raw_entry_v1().index_from_hash(hash, |known| **known == term) {
            // Equal text may come from another pack. Its segments keep the origins of the current one.
            if let (Term::Text(_), Some((known, _))) = (&term, terms.get_index_mut2(index)) {
                *known = Rc::new(term);
            }
            return TermId(index as u32);
        }
        drop(terms);
        if let Term::Literal(text) = &term {
            self.literal_bytes.update(|count| count + text.len());
        }
        let properties = self.compute_properties(&term, declared_type.unwrap_or_else(|| self.infer_type(&term)));
        let mut terms = self.terms.borrow_mut();
        if let RawEntryMut::Vacant(slot) = terms.raw_entry_mut_v1().from_hash(hash, |_| false) {
            slot.insert_hashed_nocheck(hash, Rc::new(term), properties);
        }
        TermId(terms.len() as u32 - 1)
    }

    pub fn intern_literal(&self, text: &str) -> TermId {
        let terms = self.terms.borrow();
        let is_equal = |term: &Rc<Term>| matches!(&**term, Term::Literal(known) if **known == *text);
        let index = terms.raw_entry_v1().index_from_hash(terms.hasher().hash_one(text), is_equal);
        drop(terms);
        index.map_or_else(|| self.intern_term(Term::Literal(text.into())), |index| TermId(index as u32))
    }

    pub fn intern_boolean(&self, condition: Condition) -> TermId {
        self.intern_term(Term::Boolean(condition))
    }

    pub(super) fn intern_marker(&self, marker: Marker, operands: impl Into<Vec<TermId>>) -> TermId {
        self.intern_term(Term::Marker(marker, operands.into()))
    }

    pub(super) fn intern_derived(&self, function: Function, operands: impl Into<Vec<TermId>>) -> TermId {
        self.intern_term(Term::Derived(function, operands.into()))
    }

    /// The keys of `entries` are distinct.
    pub(super) fn intern_map<'k>(&self, entries: impl IntoIterator<Item = (&'k str, TermId)>) -> TermId {
        self.intern_term(Term::Map(entries.into_iter().map(|(key, value)| (self.intern_literal(key), value)).collect()))
    }

    pub fn get_map_entry(&self, map: TermId, key: &str) -> Option<TermId> {
        let Term::Map(entries) = &*self.get_term(map) else { return None };
        let key = self.intern_literal(key);
        entries.iter().find(|(other, _)| *other == key).map(|&(_, value)| value)
    }

    /// Interns a list, as a constant if it is one.
    pub(super) fn intern_list(&self, mut elements: Vec<Guarded>) -> TermId {
        elements.retain(|(condition, _)| !condition.is_false());
        let get_value =
            |&(condition, element): &Guarded| if condition.is_true() { self.get_constant(element) } else { None };
        let values: Option<Vec<Value>> = elements.iter().map(get_value).collect();
        let constant = values.and_then(|values| self.try_intern_value(values.into()));
        constant.unwrap_or_else(|| self.intern_term(Term::List(elements)))
    }

    /// Interns the result of an operation; `None` if it is too large.
    pub fn try_intern_value(&self, value: Value) -> Option<TermId> {
        self.intern_bounded_value(value, MAX_FOLDED_BYTES)
    }

    /// Interns a value that is a part of a pack's file or of an interned value, whose size is bounded already.
    pub fn intern_value(&self, value: impl Into<Value>) -> TermId {
        self.intern_bounded_value(value.into(), usize::MAX).expect("no key exceeds the address space")
    }

    fn intern_bounded_value(&self, value: Value, max_bytes: usize) -> Option<TermId> {
        Some(match (value.kind(), value.as_str()) {
            (ValueKind::Bool, _) => self.intern_boolean(value.is_true().into()),
            (_, Some(text)) if text.len() > max_bytes => return None,
            (_, Some(text)) if !value.is_safe() => self.intern_literal(text),
            _ => self.intern_term(Term::Constant(Constant::new(value, max_bytes)?)),
        })
    }

    /// Interns alternatives with disjoint conditions. Nested choices are flattened and equal values are merged.
    pub(super) fn intern_choice(&self, alternatives: impl IntoIterator<Item = Guarded>) -> TermId {
        let mut flat = Vec::new();
        for (condition, value) in alternatives {
            match &*self.get_term(value) {
                Term::Choice(inner) => {
                    flat.extend(inner.iter().map(|&(when, value)| (self.and(condition, when), value)))
                }
                _ => flat.push((condition, value)),
            }
        }
        flat.retain(|(condition, _)| !condition.is_false());
        flat.sort_by_key(|&(_, value)| value);
        let mut merged = Vec::new();
        for group in flat.chunk_by(|(_, left), (_, right)| left == right) {
            let (_, value) = group[0];
            merged.push((self.or_all(group.iter().map(|&(condition, _)| condition)), value));
        }
        let get_truth = |&(condition, value): &Guarded| match *self.get_term(value) {
            Term::Boolean(truth) => Some(self.and(condition, truth)),
            _ => None,
        };
        match merged[..] {
            [] => TermId::INVALID,
            [(_, only)] => only,
            _ => match merged.iter().map(get_truth).collect::<Option<Vec<_>>>() {
                Some(truths) => self.intern_boolean(self.or_all(truths)),
                None => self.intern_term(Term::Choice(merged)),
            },
        }
    }

    /// Returns the index that a [`SourcePosition`] in `template` has as its source.
    pub(super) fn add_source(&self, template: Template) -> u32 {
        let mut sources = self.sources.borrow_mut();
        sources.push(template);
        sources.len() as u32 - 1
    }

    pub fn get_source(&self, origin: SourcePosition) -> Template {
        self.sources.borrow()[origin.source as usize].clone()
    }

    pub fn get_span(&self, origin: SourcePosition) -> Span {
        self.get_source(origin).get_span_at(origin.offset as usize)
    }
}

impl Deref for AnalysisArena {
    type Target = Diagram;

    fn deref(&self) -> &Diagram {
        &self.diagram
    }
}
