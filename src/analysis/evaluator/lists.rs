//! Operations on lists whose elements are known, each present under a condition. `tools` is one.

use minijinja::Value;

use super::Evaluator;
use crate::analysis::allow_list::is_pure_test;
use crate::analysis::{
    Argument, Arithmetic, Call, Condition, Event, Guarded, Object, Operator, SourcePosition, Term, TermId, Type,
};
use crate::render::TOOL_ATTRIBUTES;

/// A longer constant is not unrolled.
const MAX_KNOWN_ELEMENTS: usize = 1000;
/// `join` is a residual for more conditional elements than this, since each separator depends on all before it.
const MAX_JOINED_CONDITIONS: usize = 32;

impl Evaluator<'_> {
    /// Returns what a loop over `iterable` yields, if that is known.
    pub(super) fn list_elements(&mut self, iterable: TermId) -> Option<Vec<Guarded>> {
        let arena = self.arena;
        match &*arena.get_term(iterable) {
            Term::List(elements) => Some(elements.clone()),
            Term::Map(entries) => Some(entries.iter().map(|&(key, _)| (Condition::TRUE, key)).collect()),
            Term::Object(Object::Tools) => {
                let tools = self.list_enabled_tools();
                self.list_elements(tools)
            }
            _ => {
                let values: Vec<Value> =
                    arena.get_constant(iterable)?.try_iter().ok()?.take(MAX_KNOWN_ELEMENTS + 1).collect();
                let is_known = values.len() <= MAX_KNOWN_ELEMENTS && !values.iter().any(Value::is_undefined);
                is_known.then(|| values.into_iter().map(|value| (Condition::TRUE, arena.intern_value(value))).collect())
            }
        }
    }

    /// Like [`Self::list_elements`], but only for a list.
    pub(super) fn get_list_elements(&mut self, list: TermId) -> Option<Vec<Guarded>> {
        if self.arena.get_type(list) == Type::List { self.list_elements(list) } else { None }
    }

    pub(super) fn may_be_lazy(&self, value: TermId) -> bool {
        let properties = self.arena.get_properties(value);
        properties.contents.has_lazy && !matches!(properties.value_type, Type::List | Type::Map)
    }

    /// Returns a sequence that has the elements of `value`, for a consumer that only iterates.
    pub(super) fn strip_laziness(&self, value: TermId) -> TermId {
        match &*self.arena.get_term(value) {
            Term::Apply(Operator::Materialize, operands) => self.strip_laziness(operands[0]),
            _ => self.get_concatenated_list(value).unwrap_or(value),
        }
    }

    /// `+` gives a lazy sequence. One of known elements has the form `list + []`, and this returns its `list`.
    fn get_concatenated_list(&self, value: TermId) -> Option<TermId> {
        let arena = self.arena;
        let Term::Apply(Operator::Arithmetic(Arithmetic::Add), operands) = &*arena.get_term(value) else { return None };
        (arena.get_type(operands[0]) == Type::List && operands[1] == arena.intern_list(Vec::new()))
            .then_some(operands[0])
    }

    /// Evaluates `operator` if an operand is a symbolic list, and its elements decide the result.
    pub(super) fn apply_to_list(
        &mut self,
        operator: &Operator,
        operands: &[TermId],
        origin: SourcePosition,
    ) -> Option<TermId> {
        let arena = self.arena;
        match (operator, operands) {
            (Operator::Materialize, &[value]) => self.get_concatenated_list(value),
            (Operator::Arithmetic(Arithmetic::Add), &[left, right]) => self.concatenate_lists(left, right),
            (Operator::Contains, &[value, list]) if let Term::List(elements) = &*arena.get_term(list) => {
                let is_comparable =
                    |term| arena.get_type(term) != Type::Unknown && !arena.get_properties(term).has_object;
                let are_comparable =
                    is_comparable(value) && elements.iter().all(|&(_, element)| is_comparable(element));
                are_comparable.then(|| arena.intern_boolean(self.test_membership(value, elements, origin)))
            }
            (Operator::Index, &[list, index]) if let Term::List(elements) = &*arena.get_term(list) => {
                let index = arena.get_constant(index).filter(Value::is_integer)?.as_usize()?;
                let prefix = elements.get(..=index)?;
                prefix
                    .iter()
                    .all(|(condition, _)| condition.is_true())
                    .then(|| elements[index])
                    .map(|(_, element)| element)
            }
            (&Operator::Unpack { index, count }, &[sequence]) => {
                let elements = match &*arena.get_term(sequence) {
                    term @ Term::List(entries) if entries.iter().all(|(condition, _)| condition.is_true()) => {
                        term.list_operands()
                    }
                    Term::Apply(Operator::Tuple, elements) => elements.clone(),
                    _ => return None,
                };
                (elements.len() == count).then(|| elements[index])
            }
            (Operator::Filter(call), [list, arguments @ ..]) if operator.only_iterates() => {
                match *arena.get_term(*list) {
                    Term::List(_) => {}
                    Term::Object(Object::Tools) => self.record_event(Event::ToolsFiltered),
                    _ => return None,
                }
                // `first` stops at the first enabled tool, and so reads fewer conditions.
                if &*call.name == "first" && arena.get_type(*list) != Type::List {
                    return None;
                }
                let elements = self.list_elements(*list)?;
                self.consume_steps(elements.len());
                self.apply_list_filter(call, elements, arguments, origin)
            }
            _ => None,
        }
    }

    fn concatenate_lists(&mut self, left: TermId, right: TermId) -> Option<TermId> {
        let arena = self.arena;
        if arena.get_constant(left).is_some() && arena.get_constant(right).is_some() {
            return None;
        }
        let mut elements = self.get_addend_elements(left)?;
        elements.extend(self.get_addend_elements(right)?);
        self.consume_steps(elements.len());
        let operands = vec![arena.intern_list(elements), arena.intern_list(Vec::new())];
        Some(arena.intern_term(Term::Apply(Operator::Arithmetic(Arithmetic::Add), operands)))
    }

    fn get_addend_elements(&mut self, addend: TermId) -> Option<Vec<Guarded>> {
        self.get_list_elements(self.get_concatenated_list(addend).unwrap_or(addend))
    }

    /// Returns the condition that `value` equals one of `elements`. All are defined.
    pub(super) fn test_membership(&mut self, value: TermId, elements: &[Guarded], origin: SourcePosition) -> Condition {
        let mut matches = Vec::new();
        for &(is_present, element) in elements {
            let is_equal = self.apply_operator(&Operator::Equal, vec![value, element], origin);
            matches.push(self.arena.and(is_present, self.get_truth(is_equal, origin)));
        }
        self.arena.or_all(matches)
    }

    fn apply_list_filter(
        &mut self,
        call: &Call,
        elements: Vec<Guarded>,
        arguments: &[TermId],
        origin: SourcePosition,
    ) -> Option<TermId> {
        let arena = self.arena;
        let is_attribute_keyword =
            matches!(&call.arguments[..], [Argument::Keyword(keyword)] if &**keyword == "attribute");
        match (&*call.name, arguments) {
            ("list", []) => Some(arena.intern_list(elements)),
            ("length", []) => {
                // Only the conditions matter, and the elements may be objects.
                let counted =
                    arena.intern_list(elements.into_iter().map(|(condition, _)| (condition, TermId::EMPTY)).collect());
                Some(match arena.get_constant(counted) {
                    Some(list) => arena.intern_value(list.len()),
                    None => self.create_residual(&Operator::from_filter("length"), vec![counted], origin),
                })
            }
            ("first", []) => {
                let mut is_missing = Condition::TRUE;
                let mut alternatives = Vec::new();
                for (is_present, element) in elements {
                    alternatives.push((arena.and(is_missing, is_present), element));
                    is_missing = arena.and_not(is_missing, is_present);
                }
                alternatives.push((is_missing, arena.intern_term(Term::Undefined("first".into(), None, origin))));
                Some(arena.intern_choice(alternatives))
            }
            ("join", []) => self.join_elements(&elements, "", origin),
            ("join", &[separator]) if call.is_positional() => {
                self.join_elements(&elements, &arena.get_literal(separator)?, origin)
            }
            ("map", &[name]) if is_attribute_keyword => {
                Some(arena.intern_list(self.read_attributes(&elements, name, origin)?))
            }
            ("sort", &[name]) if is_attribute_keyword => self.sort_elements(elements, name, origin),
            ("selectattr" | "rejectattr", [name, test @ ..]) if call.is_positional() => {
                let test_operator = match test.split_first() {
                    Some((name, test_arguments)) => Some(self.find_test(*name, test_arguments.len())?),
                    None => None,
                };
                let values = self.read_attributes(&elements, *name, origin)?;
                let mut selected = Vec::new();
                for ((is_present, value), (_, element)) in values.into_iter().zip(elements) {
                    let passes = self.run_under(is_present, |this| {
                        let result = match &test_operator {
                            Some(operator) => this.apply_operator(operator, [&[value], &test[1..]].concat(), origin),
                            None => value,
                        };
                        this.get_truth(result, origin)
                    });
                    let is_kept = if &*call.name == "selectattr" { passes } else { arena.not(passes) };
                    selected.push((arena.and(is_present, is_kept), element));
                }
                Some(arena.intern_list(selected))
            }
            _ => None,
        }
    }

    /// Returns the test that a filter calls by `name`, if it is on the allow-list.
    fn find_test(&self, name: TermId, argument_count: usize) -> Option<Operator> {
        const SYMBOLS: [(&str, &str); 6] =
            [("==", "eq"), ("!=", "ne"), ("<", "lt"), ("<=", "le"), (">", "gt"), (">=", "ge")];
        let name = self.arena.get_literal(name).filter(|name| is_pure_test(name))?;
        let identifier =
            SYMBOLS.into_iter().find(|(symbol, _)| **symbol == *name).map_or(&*name, |(_, identifier)| identifier);
        Some(Operator::Test(Call::new(identifier, argument_count)))
    }

    /// Returns the attribute `name` of each element, if each is a tool or a map that has it.
    fn read_attributes(&mut self, elements: &[Guarded], name: TermId, origin: SourcePosition) -> Option<Vec<Guarded>> {
        let arena = self.arena;
        // Any other name is a path or an index.
        let name = arena
            .get_literal(name)
            .filter(|name| name.bytes().all(|byte| byte.is_ascii_alphabetic() || byte == b'_'))?;
        let has_attribute = |&(_, element): &Guarded| match *arena.get_term(element) {
            Term::Object(Object::Tool(_)) => TOOL_ATTRIBUTES.contains(&&*name),
            _ => arena.get_map_entry(element, &name).is_some_and(|value| arena.get_type(value) != Type::Unknown),
        };
        if !elements.iter().all(has_attribute) {
            return None;
        }
        let attribute = Operator::Attribute((*name).into());
        let read_attribute = |&(is_present, element): &Guarded| {
            (
                is_present,
                self.run_with_events_under(is_present, |this| this.apply_operator(&attribute, vec![element], origin)),
            )
        };
        Some(elements.iter().map(read_attribute).collect())
    }

    /// Sorts tools by `id` or `name`, with MiniJinja's own `sort` on the keys.
    fn sort_elements(&mut self, elements: Vec<Guarded>, name: TermId, origin: SourcePosition) -> Option<TermId> {
        let arena = self.arena;
        if !["id", "name"].contains(&&*arena.get_literal(name)?) {
            return None;
        }
        let mut records = Vec::new();
        for (index, (_, key)) in self.read_attributes(&elements, name, origin)?.into_iter().enumerate() {
            records.push(minijinja::context! { key => arena.get_constant(key)?, index });
        }
        let sort =
            Operator::Filter(Call { name: "sort".into(), arguments: [Argument::Keyword("attribute".into())].into() });
        let sorted = arena.operations.apply_operator(&sort, &[records.into(), "key".into()]).ok()?;
        let get_element = |record: Value| Some(elements[record.get_attr("index").ok()?.as_usize()?]);
        Some(arena.intern_list(sorted.try_iter().ok()?.map(get_element).collect::<Option<_>>()?))
    }

    /// Returns `None` unless each element is text, or prints as text.
    fn join_elements(&mut self, elements: &[Guarded], separator: &str, origin: SourcePosition) -> Option<TermId> {
        let arena = self.arena;
        let is_text = |element| arena.get_type(element) == Type::Text || self.prints_as_text(element);
        if !elements.iter().all(|&(_, element)| is_text(element)) {
            return None;
        }
        let texts: Vec<Guarded> = elements
            .iter()
            .map(|&(condition, element)| (condition, self.concatenate_values(&[element], origin)))
            .collect();
        if texts.iter().filter(|(condition, _)| !condition.is_true()).count() > MAX_JOINED_CONDITIONS {
            let operands = vec![arena.intern_list(texts), arena.intern_literal(separator)];
            return Some(self.create_residual(&Operator::Filter(Call::new("join", 1)), operands, origin));
        }
        let separator = arena.split_literal(separator, Some(origin));
        if !self.consume_steps(separator.len() * texts.len()) {
            return Some(TermId::INVALID);
        }
        let mut segments = Vec::new();
        let mut is_preceded = Condition::FALSE;
        for (is_present, text) in texts {
            segments.extend(arena.restrict_segments(&separator, arena.and(is_preceded, is_present)));
            segments.extend(arena.restrict_segments(&self.print_value(text, origin), is_present));
            is_preceded = arena.or(is_preceded, is_present);
        }
        Some(arena.intern_text(segments))
    }
}
