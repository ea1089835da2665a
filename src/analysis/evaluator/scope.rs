//! Local variables, scoped as in MiniJinja.

use std::rc::Rc;

use foldhash::HashMap;

use super::Evaluator;
use super::macros::ClosureId;
use crate::analysis::syntax::Target;
use crate::analysis::{Condition, Guarded, Object, Operator, SourcePosition, Term, TermId};

/// A variable that keeps gaining alternatives is wrapped in one residual when it has more than this many.
const MAX_ALTERNATIVES: usize = 16;

pub(super) type Locals = HashMap<Rc<str>, TermId>;

pub(super) struct LocalFrame {
    pub locals: Locals,
    /// The path on entry. An assignment on this path is unconditional.
    entry_path: Condition,
    /// The locals that macros declared here see, and where one has been declared. Later assignments update them.
    pub closure: Option<(ClosureId, Condition)>,
    /// The locals that this frame sees, because it is the body of a macro.
    pub enclosing: Option<ClosureId>,
}

/// The values of a local variable on the current path.
pub(super) struct Binding {
    pub alternatives: Vec<Guarded>,
    /// The condition under which it has none.
    pub unbound: Condition,
}

impl LocalFrame {
    pub fn new(entry_path: Condition) -> Self {
        Self { locals: Locals::default(), entry_path, closure: None, enclosing: None }
    }
}

impl Evaluator<'_> {
    /// Runs `evaluate` in a new frame, and returns its locals too.
    pub(super) fn run_in_frame<T>(&mut self, evaluate: impl FnOnce(&mut Self) -> T) -> (T, Locals) {
        self.render.frames.push(LocalFrame::new(self.path));
        let result = evaluate(self);
        (result, self.render.frames.pop().expect("frames are balanced").locals)
    }

    pub(super) fn get_frame(&mut self) -> &mut LocalFrame {
        self.render.frames.last_mut().expect("a unit has a frame")
    }

    pub(super) fn look_up_name(&mut self, name: &Rc<str>, is_guarded: bool, origin: SourcePosition) -> TermId {
        let Binding { mut alternatives, unbound } = self.look_up_local(name);
        if self.arena.intersects(unbound, self.path) {
            let look_up = |this: &mut Self| {
                this.look_up_pack_name(name, origin).unwrap_or_else(|| this.fail_lookup(name, None, is_guarded, origin))
            };
            alternatives.push((unbound, self.run_under(unbound, look_up)));
        }
        if let [(_, value)] = alternatives[..] { value } else { self.arena.intern_choice(alternatives) }
    }

    /// Looks up an unknown name, or an undeclared attribute of `parent`. That is an error unless it is guarded.
    pub(super) fn fail_lookup(
        &mut self,
        name: &str,
        parent: Option<TermId>,
        is_guarded: bool,
        origin: SourcePosition,
    ) -> TermId {
        let undefined = self.arena.intern_term(Term::Undefined(name.into(), parent, origin));
        if is_guarded { undefined } else { self.require_defined(undefined, origin) }
    }

    pub(super) fn look_up_local(&self, name: &str) -> Binding {
        let arena = self.arena;
        let mut binding = Binding { alternatives: Vec::new(), unbound: Condition::TRUE };
        let scopes = self.render.frames.iter().rev().flat_map(|frame| {
            [&frame.locals].into_iter().chain(frame.enclosing.map(|closure| &self.closure_locals[closure]))
        });
        for &value in scopes.filter_map(|locals| locals.get(name)) {
            let outer = std::mem::replace(&mut binding.unbound, Condition::FALSE);
            for (condition, value) in self.split_unbound(value) {
                let condition = arena.and(outer, condition);
                if value == TermId::UNBOUND {
                    binding.unbound = condition;
                } else if arena.intersects(condition, self.path) {
                    binding.alternatives.push((condition, value));
                }
            }
        }
        binding
    }

    /// Returns the alternatives of `value` if it may be unbound, and else the value as a whole.
    pub(super) fn split_unbound(&self, value: TermId) -> Vec<Guarded> {
        match &*self.arena.get_term(value) {
            Term::Choice(entries) if entries.iter().any(|&(_, value)| value == TermId::UNBOUND) => entries.clone(),
            _ => vec![(Condition::TRUE, value)],
        }
    }

    /// Returns `value` with `replacement` where it is unbound.
    pub(super) fn replace_unbound(&self, value: TermId, replacement: TermId) -> TermId {
        let replace = |(condition, value)| (condition, if value == TermId::UNBOUND { replacement } else { value });
        self.arena.intern_choice(self.split_unbound(value).into_iter().map(replace))
    }

    pub(super) fn assign_target(&mut self, target: &Target, value: TermId, origin: SourcePosition) {
        match target {
            Target::Name(name) => self.assign_local(name, value),
            Target::Tuple(targets) => {
                for (index, target) in targets.iter().enumerate() {
                    let element =
                        self.apply_operator(&Operator::Unpack { index, count: targets.len() }, vec![value], origin);
                    self.assign_target(target, element, origin);
                }
            }
            Target::Attribute(object, name) => {
                let object = self.evaluate_expression(object);
                self.map_alternatives(object, |this, object| this.assign_attribute(object, name, value, origin));
            }
        }
    }

    fn assign_attribute(&mut self, object: TermId, name: &Rc<str>, value: TermId, origin: SourcePosition) -> TermId {
        match *self.arena.get_term(object) {
            Term::Invalid => TermId::INVALID,
            // A macro or a loop changes after it is stored, and a namespace is refused.
            _ if self.arena.get_properties(value).has_local_object => {
                self.make_opaque(origin, "a macro, loop or namespace stored in a namespace")
            }
            Term::Object(Object::Namespace(namespace)) => {
                let old = self.get_namespace_attribute(namespace, name, origin);
                let merged = self.merge_assignment(self.path, old, value);
                self.namespaces[namespace].insert(name.clone(), merged);
                merged
            }
            _ => self.make_opaque(origin, "an assignment to an attribute of this value"),
        }
    }

    pub(super) fn assign_local(&mut self, name: &Rc<str>, value: TermId) {
        let path = self.path;
        let frame = self.get_frame();
        let closure = frame.closure;
        let condition = if frame.entry_path == path { Condition::TRUE } else { path };
        let old = frame.locals.get(name).copied().unwrap_or(TermId::UNBOUND);
        let merged = self.merge_assignment(condition, old, value);
        self.get_frame().locals.insert(name.clone(), merged);
        if let Some((closure, is_declared)) = closure {
            let condition =
                if self.arena.implies(path, is_declared) { condition } else { self.arena.and(path, is_declared) };
            let old = self.closure_locals[closure].get(name).copied().unwrap_or(TermId::UNBOUND);
            let merged = self.merge_assignment(condition, old, value);
            self.closure_locals[closure].insert(name.clone(), merged);
        }
    }

    /// Returns the value of a variable after `new` is assigned to it under `condition`.
    fn merge_assignment(&mut self, condition: Condition, old: TermId, new: TermId) -> TermId {
        let arena = self.arena;
        let merged = self.merge_values(condition, new, old);
        let count_alternatives =
            |value| if let Term::Choice(entries) = &*arena.get_term(value) { entries.len() } else { 1 };
        let is_growing = (2..count_alternatives(merged)).contains(&count_alternatives(old));
        let is_bound = self.split_unbound(merged).len() == 1;
        if is_growing
            && count_alternatives(merged) > MAX_ALTERNATIVES
            && is_bound
            && !arena.get_properties(merged).has_object
        {
            return arena.intern_term(Term::Apply(Operator::Identity, vec![merged]));
        }
        merged
    }
}
