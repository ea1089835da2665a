//! Local variables and macros, scoped as in MiniJinja.

use std::rc::Rc;

use foldhash::HashMap;

use super::{Evaluator, Event};
use crate::analysis::context::Unit;
use crate::analysis::lower::{Macro, Target};
use crate::analysis::{Condition, Object, Operator, OperatorKind, Origin, Term, TermId, Type};
use crate::{Code, Error};

/// A variable with more alternatives than this is wrapped in one residual before it gains another.
const MAX_ALTERNATIVES: usize = 16;
const MAX_CALL_DEPTH: usize = 32;

pub(super) type Locals = HashMap<Rc<str>, TermId>;

pub(super) struct Frame {
    pub locals: Locals,
    /// The path on entry. An assignment on this path is unconditional.
    entry_path: Condition,
    /// The index of the locals that macros declared here see. Assignments in this frame update them.
    pub closure: Option<usize>,
    /// The index of the locals that this frame sees, because it is the body of a macro.
    enclosing: Option<usize>,
}

pub(super) struct Closure {
    declaration: Rc<Macro>,
    unit: Unit,
    locals_index: usize,
}

impl Frame {
    pub fn new(entry_path: Condition) -> Self {
        Self { locals: Locals::default(), entry_path, closure: None, enclosing: None }
    }
}

impl Evaluator<'_> {
    /// Runs `evaluate` in a new frame, and returns that frame too.
    pub(super) fn run_in_frame<T>(&mut self, evaluate: impl FnOnce(&mut Self) -> T) -> (T, Frame) {
        self.render.frames.push(Frame::new(self.path));
        let result = evaluate(self);
        (result, self.render.frames.pop().unwrap_or(Frame::new(self.path)))
    }

    pub(super) fn look_up_name(&mut self, name: &Rc<str>, origin: Origin) -> TermId {
        let (mut alternatives, unbound) = self.look_up_local(name);
        if self.arena.intersects(unbound, self.path) {
            let look_up = |this: &mut Self| {
                this.look_up_pack_name(name, origin).unwrap_or_else(|| this.fail_lookup(name, None, origin))
            };
            alternatives.push((unbound, self.run_under(unbound, look_up)));
        }
        if let [(_, value)] = alternatives[..] { value } else { self.arena.intern_choice(alternatives) }
    }

    /// Looks up an unknown name, or an undeclared attribute of `parent`. That is an error unless it is guarded.
    pub(super) fn fail_lookup(&mut self, name: &str, parent: Option<TermId>, origin: Origin) -> TermId {
        let (undefined, key) =
            (self.arena.intern_term(Term::Undefined(name.into(), parent, origin)), parent.map_or(name, |_| "."));
        if self.render.is_guarded {
            self.render.guarded_names.insert(key.into());
        }
        if self.render.guarded_names.contains(key) { undefined } else { self.require_defined(undefined, origin) }
    }

    /// Returns the values of the local variable `name`, and the condition under which it has none.
    pub(super) fn look_up_local(&self, name: &str) -> (Vec<(Condition, TermId)>, Condition) {
        let (mut alternatives, mut unbound) = (Vec::new(), Condition::TRUE);
        let scopes = self.render.frames.iter().rev().flat_map(|frame| {
            [Some(&frame.locals), frame.enclosing.map(|index| &self.closure_locals[index])].into_iter().flatten()
        });
        for &value in scopes.filter_map(|locals| locals.get(name)) {
            let entries = match &*self.arena.get_term(value) {
                Term::Choice(entries) if entries.iter().any(|entry| entry.1 == TermId::UNBOUND) => entries.clone(),
                _ => vec![(Condition::TRUE, value)],
            };
            let outer = std::mem::replace(&mut unbound, Condition::FALSE);
            for (condition, value) in entries.into_iter().map(|(when, value)| (self.arena.and(outer, when), value)) {
                if value == TermId::UNBOUND {
                    unbound = condition;
                } else if self.arena.intersects(condition, self.path) {
                    alternatives.push((condition, value));
                }
            }
        }
        (alternatives, unbound)
    }

    pub(super) fn assign_target(&mut self, target: &Target, value: TermId, origin: Origin) {
        match target {
            Target::Name(name) => self.assign_local(name, value),
            Target::Tuple(targets) => {
                for (index, target) in targets.iter().enumerate() {
                    // The condition is false, and so the result undefined, unless the lengths agree.
                    let pattern = format!("($0 | list)[{index} if $0 | list | length == {} else none]", targets.len());
                    let operator = Operator::new(OperatorKind::Unpack, &index.to_string(), pattern);
                    let element = self.apply_operator(&operator, vec![value], origin);
                    self.assign_target(target, element, origin);
                }
            }
            Target::Attribute(object, name) => {
                let object = self.evaluate_expression(object);
                self.map_alternatives(vec![object], |this, object| match *this.arena.get_term(object[0]) {
                    Term::Object(Object::Namespace(index)) => {
                        let undefined = || this.arena.intern_term(Term::Undefined(name.clone(), None, origin));
                        let old = this.namespaces[index].get(name).copied().unwrap_or_else(undefined);
                        let merged = this.merge_assignment(old, value);
                        this.namespaces[index].insert(name.clone(), merged);
                        merged
                    }
                    Term::Invalid => TermId::INVALID,
                    _ => this.make_opaque(),
                });
            }
        }
    }

    pub(super) fn assign_local(&mut self, name: &Rc<str>, value: TermId) {
        let Some(frame) = self.render.frames.last() else { return };
        let (is_unconditional, closure) = (frame.entry_path == self.path, frame.closure);
        let merge = |this: &Self, locals: &Locals| match is_unconditional {
            true => value,
            false => this.merge_assignment(locals.get(name).copied().unwrap_or(TermId::UNBOUND), value),
        };
        let (local, enclosed) = (merge(self, &frame.locals), closure.map(|it| merge(self, &self.closure_locals[it])));
        if let Some(frame) = self.render.frames.last_mut() {
            frame.locals.insert(name.clone(), local);
        }
        if let Some((index, enclosed)) = closure.zip(enclosed) {
            self.closure_locals[index].insert(name.clone(), enclosed);
        }
    }

    /// Returns a variable's value after an assignment on the current path.
    fn merge_assignment(&self, mut old: TermId, new: TermId) -> TermId {
        if let Term::Choice(entries) = &*self.arena.get_term(old)
            && entries.len() > MAX_ALTERNATIVES
            && entries.iter().all(|entry| self.arena.get_type(entry.1) != Type::Unknown && !self.has_object(entry.1))
        {
            let identity = Term::Apply(Operator::new(OperatorKind::Other, "", "$0"), vec![old]);
            old = self.arena.intern_typed_term(identity, self.arena.get_type(old));
        }
        self.arena.intern_choice([(self.path, new), (self.arena.not(self.path), old)])
    }

    pub(super) fn declare_macro(&mut self, declaration: &Rc<Macro>, origin: Origin) -> TermId {
        let (next_index, unit) = (self.closure_locals.len(), self.render.units.last().cloned());
        let Some((frame, unit)) = self.render.frames.last_mut().zip(unit) else { return TermId::INVALID };
        let locals_index = *frame.closure.get_or_insert(next_index);
        self.closure_locals.resize_with(next_index.max(locals_index + 1), Locals::default);
        for name in &declaration.free_names {
            let (mut alternatives, unbound) = self.look_up_local(name);
            // MiniJinja reads a macro's names where it is declared, which matters only for volatile inputs.
            let (_, mut events) =
                self.capture_events(|this| this.run_under(unbound, |this| this.look_up_pack_name(name, origin)));
            events.retain(|event, _| matches!(event, Event::Volatile(..)));
            self.repeat_events(&events);
            alternatives.push((self.arena.or(unbound, self.arena.not(self.path)), TermId::UNBOUND));
            let here = alternatives.into_iter().map(|(when, value)| match value {
                TermId::UNBOUND => (when, value),
                _ => (self.arena.and(when, self.path), value),
            });
            let here = self.arena.intern_choice(here);
            let merged = match self.closure_locals[locals_index].get(name).map(|&it| (it, self.arena.get_term(it))) {
                None => here,
                Some((known, term)) => match &*term {
                    Term::Choice(entries) => self.arena.intern_choice(
                        entries
                            .iter()
                            .map(|&(when, value)| (when, if value == TermId::UNBOUND { here } else { value })),
                    ),
                    Term::Unbound => here,
                    _ => known,
                },
            };
            self.closure_locals[locals_index].insert(name.clone(), merged);
        }
        self.macros.push(Rc::new(Closure { declaration: declaration.clone(), unit, locals_index }));
        self.arena.intern_term(Term::Object(Object::Macro(self.macros.len() - 1)))
    }

    pub(super) fn call_macro(
        &mut self,
        index: usize,
        arguments: &[(Option<Rc<str>>, TermId)],
        origin: Origin,
    ) -> TermId {
        let closure = self.macros[index].clone();
        let Macro { parameters, body, free_names } = &*closure.declaration;
        let is_constant = |argument: &(_, TermId)| self.arena.get_constant(argument.1).is_some();
        let is_recursive = self.render.active_macros.contains(&index) && !arguments.iter().all(is_constant);
        let has_splat = arguments.iter().any(|argument| argument.0.as_deref() == Some("*"));
        if is_recursive || has_splat || self.render.active_macros.len() == MAX_CALL_DEPTH {
            return self.make_opaque();
        }
        let (mut values, mut caller) = (vec![None; parameters.len()], None);
        for (position, (keyword, value)) in arguments.iter().enumerate() {
            let slot = match keyword.as_deref() {
                Some("caller") if free_names.iter().any(|name| &**name == "caller") => Some(&mut caller),
                Some(keyword) => parameters.iter().position(|it| &*it.0 == keyword).map(|it| &mut values[it]),
                None => values.get_mut(position),
            };
            if slot.is_none_or(|slot| slot.replace(*value).is_some()) {
                let name = keyword.as_ref().map_or_else(|| (position + 1).to_string(), |name| format!("`{name}`"));
                let error = Error::new(Code::TemplateError, format!("the macro does not take argument {name}"));
                return self.record_error(Some(origin), error);
            }
        }
        let frame = Frame { enclosing: Some(closure.locals_index), ..Frame::new(self.path) };
        let outer_frames = std::mem::replace(&mut self.render.frames, vec![frame]);
        self.render.units.push(closure.unit.clone());
        self.render.active_macros.push(index);
        let make_undefined =
            |this: &Self, name: &Rc<str>| this.arena.intern_term(Term::Undefined(name.clone(), None, origin));
        self.assign_local(&"caller".into(), caller.unwrap_or_else(|| make_undefined(self, &"caller".into())));
        for ((name, default), value) in parameters.iter().zip(values).rev() {
            let mut value = value.unwrap_or_else(|| make_undefined(self, name));
            if let Some(default) = default {
                let is_defined = self.is_defined(value, origin);
                value = self.evaluate_branches(is_defined, |_| value, |this| this.evaluate_expression(default));
            }
            self.assign_local(name, value);
        }
        let text = self.capture_output(body);
        self.render.active_macros.pop();
        self.render.units.pop();
        self.render.frames = outer_frames;
        text
    }
}
