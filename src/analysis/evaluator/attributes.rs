//! Operations on values whose structure is known: objects, symbolic maps, and inputs with `fields`.

use std::rc::Rc;

use super::Evaluator;
use crate::analysis::term::NamespaceId;
use crate::analysis::{Condition, Function, Object, Operator, SourcePosition, Term, TermId, Type};
use crate::pack::{Input, Kind, Manifest};
use crate::render::{TOOL_ATTRIBUTES, make_unknown_attribute_error};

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
        operator: &Operator,
        operands: &[TermId],
        origin: SourcePosition,
    ) -> Option<TermId> {
        let arena = self.arena;
        let is_defined = operands.first().is_some_and(|&operand| arena.get_type(operand) != Type::Unknown);
        match (operator, operands) {
            (Operator::Attribute(name), &[object]) => self.get_attribute(object, name, false, origin),
            (Operator::GuardedAttribute(name), &[object]) => self.get_attribute(object, name, true, origin),
            (Operator::Index, &[object, key]) => {
                let key = arena.get_literal(key)?;
                self.get_item(object, &key, origin).or_else(|| self.get_open_item(object, &key, origin))
            }
            (Operator::Filter(call), &[value, default, replaces_false])
                if operator.is_default()
                    && call.is_positional()
                    && is_defined
                    && replaces_false == arena.intern_value(true) =>
            {
                let is_true = self.get_truth(value, origin);
                Some(self.evaluate_branches(is_true, |_| value, |_| default))
            }
            (Operator::Contains, &[key, container]) => self.test_key(key, container, origin),
            (Operator::Test(call), [_]) if is_defined && ["defined", "undefined"].contains(&&*call.name) => {
                Some(arena.intern_value(&*call.name == "defined"))
            }
            (Operator::Filter(call), &[value, default]) if operator.is_default() && call.is_positional() => {
                if let Term::Undefined(..) = *arena.get_term(value) {
                    Some(default)
                } else {
                    is_defined.then_some(value)
                }
            }
            (Operator::Filter(_), &[value]) if operator.is_filter(&["string"]) && self.prints_as_text(value) => {
                Some(self.concatenate_values(&[value], origin))
            }
            (Operator::Materialize, &[value]) if !self.may_be_lazy(value) => Some(value),
            _ => None,
        }
    }

    /// Returns whether `value` is `model`, `provider` or a tool, each of which prints as its name.
    pub(super) fn prints_as_text(&self, value: TermId) -> bool {
        matches!(*self.arena.get_term(value), Term::Object(Object::Model(_) | Object::Tool(_)))
    }

    /// Evaluates `object.name`. Unlike `object["name"]`, it fails if the object has declared keys, and not this one.
    fn get_attribute(
        &mut self,
        object: TermId,
        name: &str,
        is_guarded: bool,
        origin: SourcePosition,
    ) -> Option<TermId> {
        let (parent, known) = match *self.arena.get_term(object) {
            Term::Object(Object::Model(model)) => (model.get_name(), model.list_attribute_names().to_vec()),
            Term::Object(Object::Tool(_)) => ("tool", TOOL_ATTRIBUTES.to_vec()),
            _ if self.find_record_input(object).is_some_and(|input| !input.fields.contains_key(name)) => {
                return Some(self.fail_lookup(name, Some(object), is_guarded, origin));
            }
            _ => return self.get_item(object, name, origin),
        };
        if known.contains(&name) {
            return self.get_item(object, name, origin);
        }
        Some(self.record_error(Some(origin), make_unknown_attribute_error(parent, name, &known)))
    }

    /// Evaluates `object["name"]`.
    fn get_item(&mut self, object: TermId, name: &str, origin: SourcePosition) -> Option<TermId> {
        let arena = self.arena;
        let make_undefined = || arena.intern_term(Term::Undefined(name.into(), Some(object), origin));
        let create_field = |value_type| {
            arena.intern_typed_term(Term::Apply(Operator::Attribute(name.into()), vec![object]), value_type)
        };
        let value = match &*arena.get_term(object) {
            Term::Object(Object::Model(model)) => model.find_fact(name).map(|fact| self.get_model_fact(fact, origin)),
            Term::Object(Object::Tools) => Some(self.find_tool(name, make_undefined(), origin)),
            Term::Object(Object::Tool(tool)) => self.get_tool_attribute(*tool, name),
            Term::Object(Object::Loop(id)) => self.get_loop_attribute(*id, name, origin),
            Term::Object(Object::Namespace(id)) => self.namespaces[*id].get(name).copied(),
            Term::Object(Object::Module(_)) if name.starts_with('_') => None,
            Term::Object(Object::Module(id)) => {
                self.modules[*id].get(name).map(|&value| self.replace_unbound(value, make_undefined()))
            }
            Term::Map(_) => arena.get_map_entry(object, name),
            _ if let Some(input) = self.find_record_input(object) => input.fields.get(name).map(|default| {
                let field = create_field(Kind::from_value(&default.to_json()).map_or(Type::Defined, Type::from_kind));
                let is_nonempty = self.test_record_keys(object, origin);
                self.evaluate_branches(is_nonempty, |_| field, |_| make_undefined())
            }),
            _ => {
                let (_, value_type) = self.list_mcp_fields(object).iter().find(|(key, _)| *key == name)?;
                Some(create_field(*value_type))
            }
        };
        Some(value.unwrap_or_else(make_undefined))
    }

    /// Returns `object["name"]` as `object.name`, where the two are the same.
    fn get_open_item(&mut self, object: TermId, name: &str, origin: SourcePosition) -> Option<TermId> {
        let is_identifier = !name.is_empty() && name.bytes().all(|byte| byte.is_ascii_alphabetic() || byte == b'_');
        let is_same = is_identifier && self.is_open(object) && !self.arena.get_properties(object).contents.has_record;
        is_same.then(|| self.create_residual(&Operator::Attribute(name.into()), vec![object], origin))
    }

    pub(super) fn get_namespace_attribute(&self, id: NamespaceId, name: &Rc<str>, origin: SourcePosition) -> TermId {
        let value = self.namespaces[id].get(name).copied();
        value.unwrap_or_else(|| self.arena.intern_term(Term::Undefined(name.clone(), None, origin)))
    }

    /// Evaluates `key in container` for `tools` and for an input with `fields`.
    fn test_key(&mut self, key: TermId, container: TermId, origin: SourcePosition) -> Option<TermId> {
        let arena = self.arena;
        match (&*arena.get_term(key), &*arena.get_term(container)) {
            (Term::Literal(name), Term::Object(Object::Tools)) => Some(self.test_tool(name, origin)),
            (Term::Object(Object::Tool(_)), Term::Object(Object::Tools)) => Some(arena.intern_value(true)),
            (Term::Literal(name), _) => {
                let is_declared = self.find_record_input(container)?.fields.contains_key(&**name);
                let is_nonempty = self.test_record_keys(container, origin);
                Some(arena.intern_boolean(arena.and(is_nonempty, is_declared.into())))
            }
            _ => None,
        }
    }

    /// Returns where `record` has its fields. A map input may be `{}`, but an item of a list has all of them.
    fn test_record_keys(&mut self, record: TermId, origin: SourcePosition) -> Condition {
        if let Term::Item(..) = *self.arena.get_term(record) {
            Condition::TRUE
        } else {
            self.test_nonempty(record, origin)
        }
    }

    /// Returns the input whose `fields` are the keys of `record`.
    fn find_record_input(&self, record: TermId) -> Option<&'a Input> {
        let input = match &*self.arena.get_term(record) {
            Term::Item(list, _) => self.find_list_input(*list),
            Term::Input(input) if input.value_type == Type::Map => self.context.find_input(&input.name),
            _ => None,
        };
        input.filter(|input| !input.fields.is_empty() && !input.is_server_list)
    }

    /// Returns the list input that every element of `list` comes from.
    pub(super) fn find_list_input(&self, list: TermId) -> Option<&'a Input> {
        match &*self.arena.get_term(list) {
            Term::Input(input) if input.value_type == Type::List => self.context.find_input(&input.name),
            Term::Apply(operator, operands) if operator.preserves_elements() => self.find_list_input(operands[0]),
            Term::Derived(Function::EnabledServers, operands) => self.find_list_input(operands[0]),
            _ => None,
        }
    }

    fn list_mcp_fields(&self, object: TermId) -> &'static [(&'static str, Type)] {
        let Term::Item(list, _) = *self.arena.get_term(object) else { return &[] };
        let servers = &self.pack.manifest.inputs[Manifest::MCP_SERVERS];
        match &*self.arena.get_term(list) {
            _ if self.find_list_input(list).is_some_and(|input| input.name == servers.name) => &SERVER_FIELDS,
            Term::Apply(Operator::Attribute(name), operands)
                if &**name == "tools" && self.list_mcp_fields(operands[0]) == SERVER_FIELDS =>
            {
                &SERVER_TOOL_FIELDS
            }
            _ => &[],
        }
    }
}
