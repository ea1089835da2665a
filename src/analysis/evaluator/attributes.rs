//! Operations on values whose structure is known: objects, symbolic lists and maps, and inputs with `fields`.

use std::rc::Rc;

use super::{Evaluator, Event};
use crate::analysis::{Condition, ModelField, Object, Operator, OperatorKind, Origin, Term, TermId, Type};
use crate::pack::{Input, Kind, Manifest};

/// The keys that every MCP server has, and those of every tool of one.
const SERVER_FIELDS: [(&str, Type); 7] = [
    ("name", Type::Text),
    ("command", Type::Defined),
    ("instructions", Type::Defined),
    ("tools", Type::List),
    ("resources", Type::List),
    ("resourceTemplates", Type::List),
    ("prompts", Type::List),
];
const SERVER_TOOL_FIELDS: [(&str, Type); 4] =
    [("name", Type::Text), ("description", Type::Text), ("inputSchema", Type::Map), ("annotations", Type::Defined)];

impl<'a> Evaluator<'a> {
    /// Evaluates `operator` if the structure of its operands decides the result.
    pub(super) fn apply_to_structure(
        &mut self,
        operator: &Rc<Operator>,
        operands: &[TermId],
        origin: Origin,
    ) -> Option<TermId> {
        let arena = self.arena;
        let is_defined = operands.first().is_some_and(|&operand| arena.get_type(operand) != Type::Unknown);
        match (operator.kind, &*operator.name, operands) {
            (OperatorKind::Attribute, name, &[object]) => {
                let value = self.get_attribute(object, name, origin)?;
                let is_undeclared = match *arena.get_term(object) {
                    Term::Object(Object::Model | Object::Provider | Object::Tool(_)) => {
                        matches!(*arena.get_term(value), Term::Undefined(..))
                    }
                    _ => self.find_record_input(object).is_some_and(|input| !input.fields.contains_key(name)),
                };
                Some(if is_undeclared { self.fail_lookup(name, Some(object), origin) } else { value })
            }
            (OperatorKind::Index, _, &[object, key]) => match (arena.get_literal(key), &*arena.get_term(object)) {
                (Some(name), _) => self.get_attribute(object, &name, origin),
                (None, Term::List(elements)) if elements.iter().all(|element| element.0.is_true()) => {
                    Some(elements.get(arena.get_constant(key).filter(|key| key.is_integer())?.as_usize()?)?.1)
                }
                _ => None,
            },
            (OperatorKind::Contains, _, &[key, container]) => {
                let (name, is_tools) =
                    (arena.get_literal(key), *arena.get_term(container) == Term::Object(Object::Tools));
                match (name, &*arena.get_term(key)) {
                    (Some(name), _) if is_tools => Some(self.has_tool(&name, origin)),
                    (None, Term::Object(Object::Tool(_))) if is_tools => Some(arena.intern_value(true)),
                    (Some(name), _) if let Some(input) = self.find_record_input(container) => {
                        let is_nonempty = self.is_record_nonempty(container, origin);
                        Some(arena.intern_boolean(arena.and(is_nonempty, input.fields.contains_key(&*name).into())))
                    }
                    _ => None,
                }
            }
            (OperatorKind::Unpack, index, &[list]) => {
                let elements = match &*arena.get_term(list) {
                    term @ Term::List(entries) if entries.iter().all(|it| it.0.is_true()) => term.list_operands(),
                    Term::Apply(tuple, elements) if tuple.is_tuple() => elements.clone(),
                    _ => return None,
                };
                let fits = operator.pattern.contains(&format!("== {} ", elements.len()));
                elements.get(index.parse::<usize>().ok().filter(|_| fits)?).copied()
            }
            (OperatorKind::Test, name @ ("defined" | "undefined"), [_]) if is_defined => {
                Some(arena.intern_value(name == "defined"))
            }
            (OperatorKind::Filter, "default" | "d", &[value, default]) if !operator.pattern.contains(['=', '*']) => {
                let is_undefined = matches!(*arena.get_term(value), Term::Undefined(..));
                if is_undefined { Some(default) } else { is_defined.then_some(value) }
            }
            _ => None,
        }
    }

    fn get_attribute(&mut self, object: TermId, name: &str, origin: Origin) -> Option<TermId> {
        let arena = self.arena;
        let make_undefined = || arena.intern_term(Term::Undefined(name.into(), Some(object), origin));
        let create_field =
            |value_type| arena.intern_typed_term(Term::Apply(Operator::from_attribute(name), vec![object]), value_type);
        let value = match &*arena.get_term(object) {
            Term::Object(Object::Model) => self.get_model_attribute(false, name, origin),
            Term::Object(Object::Provider) => self.get_model_attribute(true, name, origin),
            Term::Object(Object::Tools) => return Some(self.find_tool(name, make_undefined(), origin)),
            Term::Object(Object::Tool(tool)) => self.get_tool_attribute(*tool, name),
            Term::Object(Object::Loop(index)) => self.get_loop_attribute(*index, name),
            Term::Object(Object::Namespace(index)) => self.namespaces[*index].get(name).copied(),
            Term::Object(Object::Module(index)) => self.modules[*index].get(name).copied().map(|value| {
                let replace_unbound =
                    |_: &mut Self, it: &[TermId]| if it[0] == TermId::UNBOUND { make_undefined() } else { it[0] };
                self.map_alternatives(vec![value], replace_unbound)
            }),
            Term::Map(_) => arena.get_map_entry(object, name),
            _ if let Some(input) = self.find_record_input(object) => input.fields.get(name).map(|default| {
                let field = create_field(Kind::from_value(&default.to_json()).map_or(Type::Defined, Type::from_kind));
                let is_nonempty = self.is_record_nonempty(object, origin);
                self.evaluate_branches(is_nonempty, |_| field, |_| make_undefined())
            }),
            _ => {
                return self
                    .list_mcp_fields(object)
                    .iter()
                    .find(|field| field.0 == name)
                    .map(|field| create_field(field.1));
            }
        };
        Some(value.unwrap_or_else(make_undefined))
    }

    /// A map input may be `{}`, and then has none of its fields. An item of a list has all of them.
    fn is_record_nonempty(&mut self, record: TermId, origin: Origin) -> Condition {
        if let Term::Item(..) = *self.arena.get_term(record) {
            Condition::TRUE
        } else {
            self.has_elements(record, origin)
        }
    }

    /// Returns the input whose `fields` are the keys of `record`.
    pub(super) fn find_record_input(&self, record: TermId) -> Option<&'a Input> {
        let input = match *self.arena.get_term(record) {
            Term::Item(list, _) => self.find_list_input(list),
            Term::Input(ref name, Type::Map) => self.context.find_input(name).map(|(_, input)| input),
            _ => None,
        };
        input.filter(|input| !input.fields.is_empty())
    }

    /// Returns the list input that every element of `list` comes from.
    pub(super) fn find_list_input(&self, list: TermId) -> Option<&'a Input> {
        match &*self.arena.get_term(list) {
            Term::Input(name, Type::List) => self.context.find_input(name).map(|(_, input)| input),
            Term::Apply(operator, operands) if operator.preserves_elements() => self.find_list_input(operands[0]),
            _ => None,
        }
    }

    fn list_mcp_fields(&self, object: TermId) -> &'static [(&'static str, Type)] {
        let Term::Item(list, _) = *self.arena.get_term(object) else { return &[] };
        let servers = &self.pack.manifest.inputs[Manifest::MCP_SERVERS];
        match &*self.arena.get_term(list) {
            _ if self.find_list_input(list).is_some_and(|input| std::ptr::eq(input, servers)) => &SERVER_FIELDS,
            Term::Apply(operator, server)
                if operator.pattern == "$0.tools" && self.list_mcp_fields(server[0]) == SERVER_FIELDS =>
            {
                &SERVER_TOOL_FIELDS
            }
            _ => &[],
        }
    }

    pub(super) fn get_item_type(&self, list: TermId) -> Type {
        if self.arena.has_text_elements(list) {
            return Type::Text;
        }
        if self.has_input_elements(list) { Type::Defined } else { Type::Unknown }
    }

    /// Returns whether every element of `list` is a part of an input, and so is defined.
    fn has_input_elements(&self, list: TermId) -> bool {
        match &*self.arena.get_term(list) {
            Term::Input(_, Type::List) => true,
            Term::Apply(operator, operands) if operator.preserves_elements() => self.has_input_elements(operands[0]),
            Term::Apply(operator, operands) if operator.kind == OperatorKind::Arithmetic => {
                operands.iter().all(|&operand| self.has_input_elements(operand))
            }
            Term::Apply(operator, _) => operator.kind == OperatorKind::Attribute,
            _ => false,
        }
    }

    pub(super) fn has_object(&self, term: TermId) -> bool {
        match &*self.arena.get_term(term) {
            Term::Object(_) => true,
            term @ (Term::Choice(_) | Term::List(_) | Term::Map(_)) => {
                term.list_operands().into_iter().any(|it| self.has_object(it))
            }
            _ => false,
        }
    }

    /// Replaces objects, which only this evaluator can resolve, with terms that two packs can compare.
    pub(super) fn convert_objects(&mut self, term: TermId) -> TermId {
        let arena = self.arena;
        if !self.has_object(term) {
            return term;
        }
        let mut convert_entries = |entries: &[(Condition, TermId)]| {
            Vec::from_iter(entries.iter().map(|&(when, it)| (when, self.convert_objects(it))))
        };
        match &*arena.get_term(term) {
            Term::Choice(entries) => arena.intern_choice(convert_entries(entries)),
            Term::List(entries) => arena.intern_term(Term::List(convert_entries(entries))),
            Term::Object(Object::Model) => {
                arena.intern_derived("model", Type::Defined, &[arena.intern_term(Term::Model(ModelField::Id))])
            }
            Term::Object(Object::Provider) => {
                arena.intern_derived("provider", Type::Defined, &[arena.intern_term(Term::Model(ModelField::Provider))])
            }
            Term::Object(Object::Tools) => {
                let tools = self.list_enabled_tools();
                self.convert_objects(tools)
            }
            // The other fields of a tool are compared as a part of the compiled form.
            Term::Object(Object::Tool(tool)) => {
                self.record_event(Event::ToolsEscaped);
                let entries = ["id", "name"]
                    .map(|key| (arena.intern_literal(key), self.get_tool_attribute(*tool, key).unwrap_or_default()));
                arena.intern_term(Term::Map(entries.into()))
            }
            _ => self.make_opaque(),
        }
    }
}
