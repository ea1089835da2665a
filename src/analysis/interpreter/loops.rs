//! Binds loop items to elements, and runs the loops that terms describe.

use std::rc::Rc;

use minijinja::Value;

use super::{Evaluated, Interpreter, NoValue};
use crate::analysis::{LoopAttribute, TermId};

#[derive(Clone)]
pub(super) struct Iteration {
    elements: Rc<[Value]>,
    index: usize,
    /// Inside a fold, the value of each attribute when the iteration starts.
    pub carried: Rc<[Value]>,
}

/// The state of a fold before one iteration, or after the last.
pub(super) struct FoldState {
    pub values: Rc<[Value]>,
    pub is_running: bool,
}

impl Iteration {
    pub fn get_element(&self) -> Value {
        self.elements[self.index].clone()
    }
}

impl Interpreter<'_> {
    /// Returns each iteration of the loop of `item`.
    pub(super) fn list_iterations(&mut self, item: TermId) -> Evaluated<Vec<Iteration>> {
        let &[list] = &self.context.arena.get_term(item).list_operands()[..] else { return Err(NoValue::Invalid) };
        let elements = self.evaluate_term(list)?.try_iter().map_err(|_| NoValue::Invalid)?;
        let elements: Rc<[Value]> = elements.take(super::MAX_STEPS + 1).collect();
        self.consume_steps(elements.len())?;
        Ok((0..elements.len())
            .map(|index| Iteration { elements: elements.clone(), index, carried: Rc::default() })
            .collect())
    }

    pub(super) fn get_iteration(&mut self, item: TermId) -> Evaluated<Iteration> {
        match self.iterations.get(&item).cloned() {
            Some(iteration) => Ok(iteration),
            None if self.list_iterations(item)?.is_empty() => Err(NoValue::Invalid),
            None => Err(NoValue::Unbound(item)),
        }
    }

    pub(super) fn run_iteration<T>(
        &mut self,
        item: TermId,
        iteration: Iteration,
        evaluate: impl FnOnce(&mut Self) -> T,
    ) -> T {
        let outer_iteration = self.iterations.insert(item, iteration);
        let outer_results = std::mem::take(&mut self.iteration_results);
        let result = evaluate(self);
        self.iteration_results = outer_results;
        match outer_iteration {
            Some(outer) => self.iterations.insert(item, outer),
            None => self.iterations.remove(&item),
        };
        result
    }

    /// Returns whether `test` is true for some elements of the loops that it depends on.
    pub fn test_any_items(&mut self, test: &dyn Fn(&mut Self) -> Evaluated<bool>) -> Evaluated<bool> {
        let outer_iterations = std::mem::take(&mut self.iterations);
        let outer_results = std::mem::take(&mut self.iteration_results);
        let result = self.search_items(test);
        self.iterations = outer_iterations;
        self.iteration_results = outer_results;
        result
    }

    fn search_items(&mut self, test: &dyn Fn(&mut Self) -> Evaluated<bool>) -> Evaluated<bool> {
        match test(self) {
            Err(NoValue::Unbound(item)) => self.test_any_element(item, &|this| this.search_items(test)),
            result => result,
        }
    }

    pub(super) fn test_any_element(
        &mut self,
        item: TermId,
        test: &dyn Fn(&mut Self) -> Evaluated<bool>,
    ) -> Evaluated<bool> {
        for iteration in self.list_iterations(item)? {
            if self.run_iteration(item, iteration, test)? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Calls `visit` with combinations of the first elements for `items`, until it returns true.
    pub fn find_binding(&mut self, items: &[TermId], visit: &mut dyn FnMut(&mut Self) -> bool) -> bool {
        const MAX_ELEMENTS: usize = 6;
        /// Only this many of the last items have more than one element.
        const MAX_VARIED_ITEMS: usize = 3;
        let Some((&item, rest)) = items.split_first() else { return visit(self) };
        let iterations = self.list_iterations(item).unwrap_or_default();
        if iterations.is_empty() {
            return self.find_binding(rest, visit);
        }
        let count = if rest.len() < MAX_VARIED_ITEMS { MAX_ELEMENTS } else { 1 };
        let mut iterations = iterations.into_iter().take(count);
        iterations.any(|iteration| self.run_iteration(item, iteration, |this| this.find_binding(rest, visit)))
    }

    /// Returns an attribute of `loop` at the current element of `item`, among those that pass `filter`.
    pub(super) fn get_item_attribute(
        &mut self,
        attribute: LoopAttribute,
        item: TermId,
        filter: TermId,
    ) -> Evaluated<Value> {
        let current = self.get_iteration(item)?;
        if self.context.arena.get_constant(filter).is_some() {
            return Ok(compute_attribute(attribute, &current.elements, current.index));
        }
        let mut selected = Vec::new();
        let mut index = 0;
        for iteration in self.list_iterations(item)? {
            if self.run_iteration(item, iteration.clone(), |this| this.evaluate_term(filter))?.is_true() {
                selected.push(iteration.get_element());
                index += usize::from(iteration.index < current.index);
            }
        }
        Ok(compute_attribute(attribute, &selected, index))
    }

    /// Runs `fold` up to the current element of its item if `stops_at_current`, and else to its end.
    pub(super) fn run_fold(&mut self, fold: TermId, stops_at_current: bool) -> Evaluated<FoldState> {
        let operands = self.context.arena.get_term(fold).list_operands();
        let [item, filter, breaks, ref attributes @ ..] = operands[..] else { return Err(NoValue::Invalid) };
        let initial_terms: Vec<TermId> = attributes.iter().copied().step_by(2).collect();
        let next_terms: Vec<TermId> = attributes.iter().copied().skip(1).step_by(2).collect();
        let end = if stops_at_current { self.get_iteration(item)?.index } else { usize::MAX };
        let mut state = FoldState { values: self.evaluate_all(&initial_terms)?.into(), is_running: true };
        for iteration in self.list_iterations(item)?.into_iter().take(end) {
            self.run_iteration(item, Iteration { carried: state.values.clone(), ..iteration }, |this| {
                if state.is_running && this.evaluate_term(filter)?.is_true() {
                    state.values = this.evaluate_all(&next_terms)?.into();
                    state.is_running = !this.evaluate_term(breaks)?.is_true();
                }
                Ok(())
            })?;
        }
        Ok(state)
    }
}

pub(super) fn compute_attribute(attribute: LoopAttribute, elements: &[Value], index: usize) -> Value {
    let get_element = |index: Option<usize>| index.and_then(|index| elements.get(index)).cloned().unwrap_or_default();
    attribute.compute_value(index, elements.len(), |value| value, get_element)
}
