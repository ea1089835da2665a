//! Declares and calls macros.

use std::rc::Rc;

use super::Evaluator;
use super::scope::{Binding, LocalFrame, Locals};
use crate::analysis::context::Unit;
use crate::analysis::syntax::{Macro, MacroParameter};
use crate::analysis::term::MacroId;
use crate::analysis::{Argument, Condition, Event, Object, SourcePosition, Term, TermId};
use crate::{Code, Error};

const MAX_CALL_DEPTH: usize = 32;
/// How many calls of one macro may be nested, unless their arguments are constants.
const MAX_SYMBOLIC_NESTING: usize = 3;

index_vec::define_index_type! { pub(super) struct ClosureId = u32; }

pub(super) struct Closure {
    declaration: Rc<Macro>,
    unit: Unit,
    locals: ClosureId,
}

impl Evaluator<'_> {
    pub(super) fn declare_macro(&mut self, declaration: &Rc<Macro>, origin: SourcePosition) -> TermId {
        let arena = self.arena;
        let (locals, is_declared) = match self.get_frame().closure {
            Some(closure) => closure,
            None => (self.closure_locals.push(Locals::default()), Condition::FALSE),
        };
        self.get_frame().closure = Some((locals, arena.or(is_declared, self.path)));
        for name in &declaration.free_names {
            let Binding { alternatives, unbound } = self.look_up_local(name);
            self.run_under(unbound, |this| this.record_captured_reads(name, origin));
            let mut captured: Vec<_> =
                alternatives.into_iter().map(|(when, value)| (arena.and(when, self.path), value)).collect();
            // A name of the pack has the same value wherever it is looked up.
            captured.push((arena.or(unbound, arena.not(self.path)), TermId::UNBOUND));
            let known = self.closure_locals[locals].get(name).copied().unwrap_or(TermId::UNBOUND);
            let merged = self.replace_unbound(known, arena.intern_choice(captured));
            self.closure_locals[locals].insert(name.clone(), merged);
        }
        let unit = self.render.units.last().expect("a macro is declared in a unit").clone();
        let id = self.macros.push(Rc::new(Closure { declaration: declaration.clone(), unit, locals }));
        arena.intern_term(Term::Object(Object::Macro(id)))
    }

    /// MiniJinja looks up a macro's names where it is declared. A failure is deferred until the name is used, so only
    /// the volatile reads of a lookup that succeeds count.
    fn record_captured_reads(&mut self, name: &str, origin: SourcePosition) {
        if self.path.is_false() {
            return;
        }
        let look_up = |this: &mut Self| this.run_on_path(Condition::TRUE, |this| this.look_up_pack_name(name, origin));
        let (_, events) = self.capture_events(look_up);
        if !events.keys().any(|event| matches!(event, Event::Volatile(..))) {
            return;
        }
        let fails = self.get_failure_condition(&events);
        for (event, condition) in events {
            if let Event::Volatile(..) = event {
                self.record_event_under(self.arena.and_not(self.quantify_items(condition), fails), event);
            }
        }
    }

    pub(super) fn call_macro(
        &mut self,
        id: MacroId,
        arguments: &[Argument],
        values: &[TermId],
        origin: SourcePosition,
    ) -> TermId {
        let closure = self.macros[id].clone();
        let Macro { parameters, body, free_names: _, accepts_caller } = &*closure.declaration;
        let is_constant = values.iter().all(|&value| self.arena.get_constant(value).is_some());
        let nesting = self.render.active_macros.iter().filter(|&&active| active == id).count();
        if nesting >= MAX_SYMBOLIC_NESTING && !is_constant || self.render.active_macros.len() == MAX_CALL_DEPTH {
            return self.make_opaque(origin, "a recursive macro");
        }
        let mut slots = vec![None; parameters.len()];
        let mut caller = None;
        for (index, (argument, &value)) in arguments.iter().zip(values).enumerate() {
            let (slot, name) = match argument {
                Argument::Positional => (slots.get_mut(index), (index + 1).to_string()),
                Argument::Keyword(_) if arguments[..index].contains(argument) => {
                    return self.make_opaque(origin, "a repeated keyword argument");
                }
                Argument::Keyword(keyword) => {
                    let slot = match parameters.iter().position(|parameter| parameter.name == *keyword) {
                        Some(position) => Some(&mut slots[position]),
                        None => (*accepts_caller && &**keyword == "caller").then_some(&mut caller),
                    };
                    (slot, format!("`{keyword}`"))
                }
                Argument::Splat | Argument::KeywordSplat => {
                    return self.make_opaque(origin, "`*` in the call of a macro");
                }
            };
            if slot.is_none_or(|slot| slot.replace(value).is_some()) {
                let error = Error::new(Code::TemplateError, format!("the macro does not take argument {name}"));
                return self.record_error(Some(origin), error);
            }
        }

        let mut frame = LocalFrame::new(self.path);
        frame.enclosing = Some(closure.locals);
        let outer_frames = std::mem::replace(&mut self.render.frames, vec![frame]);
        self.render.units.push(closure.unit.clone());
        self.render.active_macros.push(id);
        if *accepts_caller {
            self.bind_parameter(&MacroParameter { name: "caller".into(), default: None }, caller, origin);
        }
        for (parameter, value) in parameters.iter().zip(slots).rev() {
            self.bind_parameter(parameter, value, origin);
        }
        let text = self.capture_output(body);
        self.render.active_macros.pop();
        self.render.units.pop();
        self.render.frames = outer_frames;
        text
    }

    fn bind_parameter(&mut self, parameter: &MacroParameter, value: Option<TermId>, origin: SourcePosition) {
        let mut value =
            value.unwrap_or_else(|| self.arena.intern_term(Term::Undefined(parameter.name.clone(), None, origin)));
        if let Some(default) = &parameter.default {
            let is_defined = self.get_defined_condition(value, origin);
            value = self.evaluate_branches(is_defined, |_| value, |this| this.evaluate_expression(default));
        }
        self.assign_local(&parameter.name, value);
    }
}
