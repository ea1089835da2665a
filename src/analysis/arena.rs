//! The tables that the analyses of one or more packs share, so that their terms and conditions can be compared.

use std::cell::RefCell;
use std::fmt::{self, Write};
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

use super::lower::Source;
use super::operations::Operations;
use super::variables::Variables;
use super::{Condition, Constant, Diagram, Marker, Origin, Term, TermId, Type};
use crate::concurrency::Worker;
use crate::template::Template;
use crate::{Pack, Span};

/// The largest constant that is folded, in bytes of its description.
const MAX_CONSTANT_BYTES: usize = 4 << 20;

/// Dereferences to the [`Diagram`] of its conditions.
pub(crate) struct AnalysisArena {
    diagram: Diagram,
    /// The id of a term is its index. A literal has the hash of its text, so that a lookup allocates nothing.
    terms: RefCell<IndexMap<Rc<Term>, Entry, RandomState>>,
    /// The templates and expressions that an [`Origin`] refers to.
    sources: RefCell<Vec<Template>>,
    /// Lowered sources by their text, so that a file which two packs share is parsed once.
    pub(super) lowered: RefCell<HashMap<String, Rc<Source>>>,
    pub(super) term_mismatches: RefCell<HashMap<(TermId, TermId), Condition>>,
    /// Whether each residual succeeds for all values of its operands.
    pub(super) totalities: RefCell<HashMap<TermId, bool>>,
    pub(super) variables: Variables,
    pub(super) operations: Operations,
    /// Runs real builds while the analysis goes on.
    pub worker: Worker,
}

struct Entry {
    value_type: Type,
    height: u32,
    loop_depth: u32,
    /// Whether it is a [`Term::Text`], or is built from one.
    has_text: bool,
}

impl TermId {
    pub const LINE_BREAK: Self = Self(0);
    pub const EMPTY: Self = Self(1);
    pub const INVALID: Self = Self(2);
    pub const UNBOUND: Self = Self(3);
    /// The value of `a if b` when `b` is false, which is undefined but causes no error.
    pub const OMITTED: Self = Self(4);
}

impl AnalysisArena {
    /// Creates an arena whose finite variables have every value that they have in any of `packs`.
    pub fn new(packs: &[&Pack]) -> Self {
        let arena = Self {
            diagram: Diagram::default(),
            terms: RefCell::default(),
            sources: RefCell::default(),
            lowered: RefCell::default(),
            term_mismatches: RefCell::default(),
            totalities: RefCell::default(),
            variables: Variables::new(packs),
            operations: Operations::new(),
            worker: Worker::default(),
        };
        let omitted = Term::Constant(Constant { value: arena.operations.get_omitted_value(), key: "omitted".into() });
        for term in [Term::Literal("\n".into()), Term::Literal("".into()), Term::Invalid, Term::Unbound, omitted] {
            arena.intern_term(term);
        }
        arena
    }

    pub fn get_term(&self, id: TermId) -> Rc<Term> {
        self.terms.borrow().keys()[id.0 as usize].clone()
    }

    pub(super) fn get_term_count(&self) -> u32 {
        self.terms.borrow().len() as u32
    }

    pub fn get_type(&self, id: TermId) -> Type {
        self.terms.borrow()[id.0 as usize].value_type
    }

    pub fn get_literal(&self, id: TermId) -> Option<Arc<str>> {
        if let Term::Literal(text) = &*self.terms.borrow().keys()[id.0 as usize] { Some(text.clone()) } else { None }
    }

    pub fn is_literal(&self, id: TermId) -> bool {
        matches!(*self.terms.borrow().keys()[id.0 as usize], Term::Literal(_))
    }

    /// Returns whether `term` is a literal that is not blank.
    pub fn is_visible_literal(&self, id: TermId) -> bool {
        matches!(&*self.terms.borrow().keys()[id.0 as usize], Term::Literal(text) if !text.trim_start().is_empty())
    }

    pub fn get_marker(&self, id: TermId) -> Option<Marker> {
        if let Term::Marker(marker, _) = *self.terms.borrow().keys()[id.0 as usize] { Some(marker) } else { None }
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

    pub(super) fn has_nested_text(&self, id: TermId) -> bool {
        self.terms.borrow()[id.0 as usize].has_text
    }

    pub(super) fn get_term_height(&self, id: TermId) -> u32 {
        self.terms.borrow()[id.0 as usize].height
    }

    /// Returns the nesting depth of the innermost loop item in the term; 0 if it has none.
    pub(super) fn get_term_loop_depth(&self, id: TermId) -> u32 {
        self.terms.borrow()[id.0 as usize].loop_depth
    }

    pub fn intern_term(&self, term: Term) -> TermId {
        let value_type = match &term {
            Term::Literal(_) | Term::Text(_) | Term::Model(_) => Type::Text,
            Term::Boolean(_) => Type::Boolean,
            Term::Input(_, value_type) | Term::Marker(Marker::Derived(value_type), _) => *value_type,
            Term::Constant(Constant { value, .. }) if value.is_integer() => Type::Integer,
            Term::Constant(Constant { value, .. }) if value.is_number() => Type::Number,
            Term::Constant(Constant { value, .. }) if value.is_undefined() => Type::Unknown,
            Term::List(_) => Type::List,
            Term::Map(_) => Type::Map,
            Term::Constant(_) | Term::Object(_) | Term::Marker(..) => Type::Defined,
            Term::Choice(alternatives) => {
                let types = alternatives.iter().map(|alternative| self.get_type(alternative.1));
                types.reduce(|left, right| if left == right { left } else { Type::Unknown }).unwrap_or(Type::Unknown)
            }
            Term::Item(..) | Term::Apply(..) | Term::Undefined(..) | Term::Invalid | Term::Unbound => Type::Unknown,
        };
        self.intern_typed_term(term, value_type)
    }

    pub(super) fn intern_typed_term(&self, term: Term, value_type: Type) -> TermId {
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
        let (mut height, mut loop_depth) = (0, if let Term::Item(_, depth) = term { depth } else { 0 });
        let mut has_text = matches!(term, Term::Text(_));
        for operand in term.list_operands().into_iter().map(|operand| &terms[operand.0 as usize]) {
            (height, loop_depth) = (height.max(operand.height + 1), loop_depth.max(operand.loop_depth));
            has_text |= operand.has_text;
        }
        loop_depth = term.list_conditions().into_iter().map(|it| self.get_loop_depth(it)).fold(loop_depth, u32::max);
        if let RawEntryMut::Vacant(slot) = terms.raw_entry_mut_v1().from_hash(hash, |_| false) {
            slot.insert_hashed_nocheck(hash, Rc::new(term), Entry { value_type, height, loop_depth, has_text });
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

    pub fn intern_marker(&self, marker: Marker, operands: impl Into<Vec<TermId>>) -> TermId {
        self.intern_term(Term::Marker(marker, operands.into()))
    }

    pub(super) fn intern_map<const N: usize>(&self, entries: [(&str, TermId); N]) -> TermId {
        self.intern_term(Term::Map(entries.map(|(key, value)| (self.intern_literal(key), value)).into()))
    }

    pub fn get_map_entry(&self, map: TermId, key: &str) -> Option<TermId> {
        let Term::Map(entries) = &*self.get_term(map) else { return None };
        let key = self.intern_literal(key);
        entries.iter().find(|entry| entry.0 == key).map(|entry| entry.1)
    }

    /// Interns the value of the function called `name`, which only a real build can evaluate.
    pub(super) fn intern_derived(&self, name: &str, value_type: Type, operands: &[TermId]) -> TermId {
        self.intern_marker(Marker::Derived(value_type), [&[self.intern_literal(name)], operands].concat())
    }

    /// Interns a concrete value; `None` if it is too large.
    pub fn try_intern_value(&self, value: Value) -> Option<TermId> {
        Some(match (value.kind(), value.as_str()) {
            (ValueKind::Bool, _) => self.intern_boolean(value.is_true().into()),
            (_, Some(text)) if !value.is_safe() => self.intern_literal(text),
            (kind, _) => {
                let mut key = BoundedText(String::new());
                write!(key, "{kind} {} {value:?}", value.is_integer()).ok()?;
                self.intern_term(Term::Constant(Constant { value, key: key.0 }))
            }
        })
    }

    /// Interns a function or another value that `name` identifies.
    pub(super) fn intern_named_value(&self, name: &str, value: Value) -> TermId {
        self.intern_term(Term::Constant(Constant { value, key: name.to_owned() }))
    }

    /// Interns a value that is a part of a pack's file or of an interned value, and so is within the size limit.
    pub fn intern_value(&self, value: impl Into<Value>) -> TermId {
        self.try_intern_value(value.into()).unwrap_or(TermId::INVALID)
    }

    /// Interns alternatives with disjoint conditions. Nested choices are flattened and equal values are merged.
    pub(super) fn intern_choice(&self, alternatives: impl IntoIterator<Item = (Condition, TermId)>) -> TermId {
        let mut flat = Vec::new();
        for (condition, id) in alternatives {
            match &*self.get_term(id) {
                Term::Choice(inner) => flat.extend(inner.iter().map(|&(when, id)| (self.and(condition, when), id))),
                _ => flat.push((condition, id)),
            }
        }
        flat.retain(|alternative| !alternative.0.is_false());
        flat.sort_by_key(|alternative| alternative.1);
        let groups = flat.chunk_by(|left, right| left.1 == right.1);
        let merged = Vec::from_iter(groups.map(|group| (self.or_all(group.iter().map(|it| it.0)), group[0].1)));
        let get_truth = |&(condition, id): &(Condition, TermId)| match *self.get_term(id) {
            Term::Boolean(value) => Some(self.and(condition, value)),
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

    /// Returns the index that an [`Origin`] in `template` has as its source.
    pub(super) fn add_source(&self, template: Template) -> u32 {
        let mut sources = self.sources.borrow_mut();
        sources.push(template);
        sources.len() as u32 - 1
    }

    pub fn get_source(&self, origin: Origin) -> Template {
        self.sources.borrow()[origin.source as usize].clone()
    }

    pub fn get_span(&self, origin: Origin) -> Span {
        self.get_source(origin).get_span_at(origin.offset as usize)
    }
}

impl Deref for AnalysisArena {
    type Target = Diagram;

    fn deref(&self) -> &Diagram {
        &self.diagram
    }
}

/// Text that fails to grow past [`MAX_CONSTANT_BYTES`].
struct BoundedText(String);

impl Write for BoundedText {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.0.push_str(text);
        if self.0.len() > MAX_CONSTANT_BYTES { Err(fmt::Error) } else { Ok(()) }
    }
}
