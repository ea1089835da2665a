//! Calls of functions and methods.

use std::rc::Rc;

use super::{Evaluator, Namespace};
use crate::analysis::allow_list::PURE_METHODS;
use crate::analysis::{Argument, Call, Object, Operator, SourcePosition, Term, TermId};

impl Evaluator<'_> {
    /// `callee` has no alternatives, unless it has too many.
    pub(super) fn call_value(
        &mut self,
        callee: TermId,
        arguments: &Rc<[Argument]>,
        values: &[TermId],
        origin: SourcePosition,
    ) -> TermId {
        match &*self.arena.get_term(callee) {
            Term::Object(Object::Macro(id)) => self.call_macro(*id, arguments, values, origin),
            Term::Object(Object::Function(name)) if &**name == "namespace" => {
                self.create_namespace(arguments, values, origin)
            }
            Term::Object(Object::Function(name)) => {
                let function = Operator::Function(Call { name: name.clone(), arguments: arguments.clone() });
                self.apply_operator(&function, values.to_vec(), origin)
            }
            Term::Undefined(..) | Term::Invalid => self.require_defined(callee, origin),
            _ => self.make_opaque(origin, "a call of this value"),
        }
    }

    fn create_namespace(&mut self, arguments: &[Argument], values: &[TermId], origin: SourcePosition) -> TermId {
        let mut namespace = Namespace::default();
        for (argument, &value) in arguments.iter().zip(values) {
            match argument {
                Argument::Keyword(name) if !self.arena.get_properties(value).has_local_object => {
                    namespace.insert(name.clone(), value)
                }
                _ => return self.make_opaque(origin, "this argument of `namespace`"),
            };
        }
        let id = self.namespaces.push(namespace);
        self.intern_object(Object::Namespace(id))
    }

    pub(super) fn call_method(
        &mut self,
        receiver: TermId,
        call: &Call,
        values: &[TermId],
        origin: SourcePosition,
    ) -> TermId {
        let apply_method = |this: &mut Self, receiver| {
            this.apply_operator(&Operator::Method(call.clone()), [&[receiver], values].concat(), origin)
        };
        if !self.arena.get_properties(receiver).has_object {
            return apply_method(self, receiver);
        }
        self.map_alternatives(receiver, |this, receiver| match (&*this.arena.get_term(receiver), &*call.name, values) {
            // A module is a map, so a name that it lacks may be a method of maps.
            (Term::Object(Object::Module(_)), name, _)
                if !PURE_METHODS.contains(&name) || this.has_export(receiver, name) =>
            {
                let function = this.apply_operator(&Operator::Attribute(call.name.clone()), vec![receiver], origin);
                this.map_alternatives(function, |this, function| {
                    this.call_value(function, &call.arguments, values, origin)
                })
            }
            (Term::Object(Object::Model(_)), "at_least", &[version]) if call.is_positional() => {
                this.map_alternatives(version, |this, version| this.compare_version(version, origin))
            }
            (Term::Object(Object::Loop(id)), "cycle", [_, ..]) if call.is_positional() => {
                this.cycle_values(*id, values, origin)
            }
            _ => apply_method(this, receiver),
        })
    }

    /// Returns whether `module` defines `name` on every path.
    fn has_export(&self, module: TermId, name: &str) -> bool {
        let Term::Object(Object::Module(id)) = *self.arena.get_term(module) else { return false };
        self.modules[id].get(name).is_some_and(|&value| self.split_unbound(value).len() == 1)
    }
}
