//! Statements: text, branches, assignments, includes and imports.

use std::rc::Rc;

use super::Evaluator;
use super::alternatives::MAX_COMBINATIONS;
use crate::analysis::context::Unit;
use crate::analysis::syntax::{Expression, Statement, Target};
use crate::analysis::{Condition, Object, Segment, SourcePosition, TermId};
use crate::template::TemplateLoader;

const MAX_INCLUDE_DEPTH: usize = 40;

impl Evaluator<'_> {
    /// Runs `body`. After a `break` or `continue`, the path excludes the condition under which that was reached.
    pub(super) fn run_body(&mut self, body: &[Statement]) {
        for statement in body {
            if self.path.is_false() || !self.consume_steps(1) {
                return;
            }
            self.run_nested(|this| this.run_statement(statement));
        }
    }

    /// Returns the output of `body` as a value.
    pub(super) fn capture_output(&mut self, body: &[Statement]) -> TermId {
        let outer = std::mem::take(&mut self.render.output);
        self.run_body(body);
        let output = std::mem::replace(&mut self.render.output, outer);
        self.arena.intern_text(output)
    }

    fn run_statement(&mut self, statement: &Statement) {
        match statement {
            Statement::Text { lines, visible_offset } => {
                if let (Some(unit), Some(offset)) = (self.render.units.last(), visible_offset) {
                    self.context.coverage.borrow_mut().add_literal(&unit.template, *offset);
                }
                for &(term, offset) in lines {
                    let origin = Some(self.get_origin(offset));
                    self.render.output.push(Segment { origin, is_verbatim: true, ..Segment::new(self.path, term) });
                }
                self.consume_steps(lines.len());
            }
            Statement::Print(expression) => {
                let value = self.evaluate_expression(expression);
                let segments = self.print_value(value, self.get_origin(expression.offset));
                self.render.output.extend(self.arena.restrict_segments(&segments, self.path));
            }
            Statement::Evaluate(expression) => _ = self.evaluate_expression(expression),
            Statement::If { test, body, else_body } => {
                let condition = self.evaluate_truth(test);
                self.run_branches(condition, body, else_body);
            }
            Statement::For(statement) => self.run_loop(statement),
            Statement::With(body) => _ = self.run_in_frame(|this| this.run_body(body)),
            Statement::Set(target, expression) => {
                let value = self.evaluate_expression(expression);
                self.assign_target(target, value, self.get_origin(expression.offset));
            }
            Statement::Include { name, ignore_missing } => self.run_include(name, *ignore_missing),
            Statement::Import { name, module, names } => self.run_import(name, module.as_ref(), names),
            Statement::Continue => self.path = Condition::FALSE,
            Statement::Break => {
                self.render.broken = self.arena.or(self.render.broken, self.path);
                self.path = Condition::FALSE;
            }
            Statement::Unmodeled { construct, offset, approximation } => {
                self.make_opaque(self.get_origin(*offset), construct);
                self.run_body(approximation);
            }
        }
    }

    /// Runs `body` where `condition` is true, and `else_body` where it is false.
    pub(super) fn run_branches(&mut self, condition: Condition, body: &[Statement], else_body: &[Statement]) {
        let arena = self.arena;
        let outer = self.path;
        let mut exits = Vec::new();
        let mut has_jump = false;
        for (entry, body) in [(arena.and(outer, condition), body), (arena.and_not(outer, condition), else_body)] {
            self.path = entry;
            self.run_body(body);
            has_jump |= self.path != entry;
            exits.push(self.path);
        }
        self.path = if has_jump { arena.or_all(exits) } else { outer };
    }

    fn run_import(&mut self, name: &Expression, module: Option<&Target>, names: &[(Rc<str>, Target)]) {
        let origin = self.get_origin(name.offset);
        let output_length = self.render.output.len();
        let (values, locals) = self.run_in_frame(|this| {
            this.run_include(name, false);
            names.iter().map(|(name, _)| this.look_up_name(name, false, origin)).collect::<Vec<_>>()
        });
        self.render.output.truncate(output_length);
        for ((_, target), value) in names.iter().zip(values).rev() {
            self.assign_target(target, value, origin);
        }
        if let Some(target) = module {
            let id = self.modules.push(locals);
            self.assign_target(target, self.intern_object(Object::Module(id)), origin);
        }
    }

    fn run_include(&mut self, name: &Expression, ignore_missing: bool) {
        let origin = self.get_origin(name.offset);
        let names = self.evaluate_expression(name);
        self.map_alternatives(names, |this, names| {
            let names = this.require_defined(names, origin);
            let candidates = match this.get_list_elements(names) {
                Some(elements) if elements.iter().all(|(condition, _)| condition.is_true()) => {
                    elements.into_iter().map(|(_, name)| name).collect()
                }
                _ => vec![names],
            };
            this.map_combinations(candidates, MAX_COMBINATIONS, |this, candidates| {
                this.include_first(candidates, ignore_missing, origin)
            })
        });
    }

    /// Runs the first of the files called `candidates` that exists.
    fn include_first(&mut self, candidates: &[TermId], ignore_missing: bool, origin: SourcePosition) -> TermId {
        let mut missing = None;
        for &candidate in candidates {
            let name = match self.arena.get_literal(candidate) {
                Some(name) => name,
                None if candidate == TermId::INVALID => return candidate,
                None => return self.make_opaque(origin, "an include of a computed name"),
            };
            match self.load_include(&name) {
                Ok(Some(unit)) => return self.run_included_unit(unit, origin),
                Ok(None) => missing = Some(name),
                Err(error) => return self.record_error(Some(origin), error),
            }
        }
        match missing {
            Some(name) if !ignore_missing => {
                self.record_error(Some(origin), self.pack.layers.make_unknown_include_error(&name))
            }
            _ => TermId::EMPTY,
        }
    }

    /// An included file shares the frame of its includer, but not that frame's closure.
    fn run_included_unit(&mut self, unit: Unit, origin: SourcePosition) -> TermId {
        if self.render.units.iter().any(|active| active.index == unit.index)
            || self.render.units.len() > MAX_INCLUDE_DEPTH
        {
            return self.make_opaque(origin, "a recursive include");
        }
        let closure = self.get_frame().closure.take();
        self.render.units.push(unit.clone());
        self.run_body(&unit.source.body);
        self.render.units.pop();
        self.get_frame().closure = closure;
        TermId::EMPTY
    }
}
