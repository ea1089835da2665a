//! Loops over open-ended data. The body is evaluated for one symbolic item.
//!
//! A loop that breaks or assigns to a namespace has state. Its body is first evaluated to find how one iteration changes
//! that state, which gives a [`Function::Fold`]. It is then evaluated again, with the state as a function of that fold.

use std::rc::Rc;

use index_vec::IndexVec;

use super::loops::LoopState;
use super::{Evaluator, Namespace};
use crate::analysis::syntax::Loop;
use crate::analysis::term::NamespaceId;
use crate::analysis::{Block, Condition, Events, Function, Segment, SourcePosition, Term, TermId, Type};

struct SymbolicLoop<'s> {
    statement: &'s Loop,
    origin: SourcePosition,
    item: TermId,
    filter: Condition,
    /// The condition under which the body runs for the item, unless an earlier iteration breaks.
    is_selected: Condition,
    initial_namespaces: IndexVec<NamespaceId, Namespace>,
    carried: Vec<CarriedAttribute>,
}

/// An attribute of a namespace that the body assigns.
struct CarriedAttribute {
    namespace: NamespaceId,
    name: Rc<str>,
    initial: TermId,
    /// It includes the type of each value that the attribute has.
    value_type: Type,
}

/// One evaluation of the body.
struct Pass {
    output: Vec<Segment>,
    events: Events,
    broken: Condition,
}

impl Evaluator<'_> {
    /// Returns the condition that the body ran, if the loop has an `else`.
    pub(super) fn run_symbolic_loop(
        &mut self,
        statement: &Loop,
        mut iterable: TermId,
        origin: SourcePosition,
    ) -> Condition {
        let arena = self.arena;
        if arena.get_properties(iterable).has_object {
            iterable = self.make_opaque(origin, "a loop over this value");
        }
        let is_nonempty = self.test_nonempty(iterable, origin);
        self.render.loop_depth += 1;
        let depth = self.render.loop_depth;
        let item = if iterable == TermId::INVALID { iterable } else { arena.intern_term(Term::Item(iterable, depth)) };
        let initial_namespaces = self.namespaces.clone();
        let filter = self.run_under(is_nonempty, |this| this.evaluate_loop_filter(statement, item, origin));
        if !self.namespaces.raw.starts_with(&initial_namespaces.raw) {
            self.make_opaque(origin, "a loop filter that assigns to a namespace");
        }
        let is_selected = arena.and(is_nonempty, filter);
        let mut symbolic =
            SymbolicLoop { statement, origin, item, filter, is_selected, initial_namespaces, carried: Vec::new() };
        let pass = self.run_passes(&mut symbolic);
        self.render.loop_depth -= 1;
        self.repeat_events(&pass.events);

        let has_output =
            arena.eliminate_loop_variables(arena.or_all(pass.output.iter().map(|segment| segment.condition)), depth);
        let condition = arena.and_all([self.path, is_nonempty, has_output]);
        if !condition.is_false() {
            self.render.output.extend(arena.create_block(Block::Loop, &[item], condition, Some(origin), pass.output));
        }
        if filter.is_true() || statement.else_body.is_empty() {
            return is_nonempty;
        }
        arena.and(
            is_nonempty,
            arena.test_truth(arena.intern_derived(Function::Any, [item, arena.intern_boolean(filter)])),
        )
    }

    /// Returns the last pass, and leaves the namespaces as they are after the loop.
    fn run_passes(&mut self, symbolic: &mut SymbolicLoop) -> Pass {
        let arena = self.arena;
        let mut pass = self.run_pass(symbolic, Function::Carried, symbolic.item, Condition::TRUE);
        while self.update_carried(symbolic) {
            pass = self.run_pass(symbolic, Function::Carried, symbolic.item, Condition::TRUE);
        }
        if symbolic.carried.is_empty() && pass.broken.is_false() {
            return pass;
        }
        let mut operands =
            vec![symbolic.item, arena.intern_boolean(symbolic.filter), arena.intern_boolean(pass.broken)];
        for attribute in &symbolic.carried {
            operands.extend([attribute.initial, self.namespaces[attribute.namespace][&attribute.name]]);
        }
        let fold = arena.intern_derived(Function::Fold, operands);
        if arena.get_properties(fold).has_object {
            self.make_opaque(symbolic.origin, "a tool stored in a namespace by a loop");
        }
        let is_running = if pass.broken.is_false() {
            Condition::TRUE
        } else {
            arena.test_truth(arena.intern_derived(Function::IsRunning, [fold]))
        };
        let pass = self.run_pass(symbolic, Function::State, fold, is_running);
        self.namespaces.clone_from(&symbolic.initial_namespaces);
        for (index, attribute) in symbolic.carried.iter().enumerate() {
            let result = arena.intern_derived(Function::Final(index, attribute.value_type), [fold]);
            let merged = arena.intern_choice([(self.path, result), (arena.not(self.path), attribute.initial)]);
            self.namespaces[attribute.namespace].insert(attribute.name.clone(), merged);
        }
        pass
    }

    /// Evaluates the body under `is_running`. Each carried attribute starts as its `function` of `operand`.
    fn run_pass(
        &mut self,
        symbolic: &SymbolicLoop,
        function: fn(usize, Type) -> Function,
        operand: TermId,
        is_running: Condition,
    ) -> Pass {
        let arena = self.arena;
        self.namespaces.clone_from(&symbolic.initial_namespaces);
        self.consume_steps(self.namespaces.len());
        for (index, attribute) in symbolic.carried.iter().enumerate() {
            let value = arena.intern_derived(function(index, attribute.value_type), [operand]);
            self.namespaces[attribute.namespace].insert(attribute.name.clone(), value);
        }
        let outer_output = std::mem::take(&mut self.render.output);
        self.render.broken = Condition::FALSE;
        let state = LoopState::Symbolic { item: symbolic.item, filter: arena.intern_boolean(symbolic.filter) };
        let ((), events) = self.capture_events(|this| {
            this.run_under(arena.and(symbolic.is_selected, is_running), |this| {
                this.run_iteration(symbolic.statement, symbolic.item, state, symbolic.origin);
            });
        });
        Pass { output: std::mem::replace(&mut self.render.output, outer_output), events, broken: self.render.broken }
    }

    /// Adds the attributes that the last pass assigned, and widens their types. Returns whether anything changed.
    fn update_carried(&self, symbolic: &mut SymbolicLoop) -> bool {
        let arena = self.arena;
        let mut has_changed = false;
        for (namespace, initial_values) in symbolic.initial_namespaces.iter_enumerated() {
            for (name, &value) in
                self.namespaces[namespace].iter().filter(|(name, value)| initial_values.get(*name) != Some(value))
            {
                match symbolic.carried.iter_mut().find(|known| known.namespace == namespace && known.name == *name) {
                    Some(known) => {
                        let value_type = known.value_type.join(arena.get_type(value));
                        has_changed |= std::mem::replace(&mut known.value_type, value_type) != value_type;
                    }
                    None => {
                        let make_undefined = || arena.intern_term(Term::Undefined(name.clone(), None, symbolic.origin));
                        let initial = initial_values.get(name).copied().unwrap_or_else(make_undefined);
                        symbolic.carried.push(CarriedAttribute {
                            namespace,
                            name: name.clone(),
                            initial,
                            value_type: arena.get_type(initial),
                        });
                        has_changed = true;
                    }
                }
            }
        }
        has_changed
    }
}
