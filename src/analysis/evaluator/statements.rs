//! Statements: text, branches, assignments, includes and imports.

use minijinja::value::ValueKind;

use super::Evaluator;
use crate::analysis::context::Unit;
use crate::analysis::lower::{Expression, Statement};
use crate::analysis::{Condition, Marker, Object, Origin, Segment, Term, TermId};
use crate::template::TemplateLoader;

impl Evaluator<'_> {
    /// Runs `body`. After a `break` or `continue`, the path excludes the condition under which that was reached.
    pub(super) fn run_body(&mut self, body: &[Statement]) {
        for statement in body {
            if self.path.is_false() || !self.consume_steps(1) {
                return;
            }
            self.run_statement(statement);
        }
    }

    /// Returns the output of `body` as a value.
    pub(super) fn capture_output(&mut self, body: &[Statement]) -> TermId {
        let (outer, path) = (std::mem::take(&mut self.render.output), self.path);
        self.run_body(body);
        self.path = path;
        let output = std::mem::replace(&mut self.render.output, outer);
        self.arena.intern_text(output)
    }

    fn run_statement(&mut self, statement: &Statement) {
        match statement {
            Statement::Text(lines, first_offset) => {
                if let Some((unit, &offset)) = self.render.units.last().zip(first_offset.as_ref()) {
                    let address = unit.template.as_ptr().addr() + offset as usize;
                    self.context.coverage.borrow_mut().text_addresses.insert(address);
                }
                for &(term, offset) in lines {
                    let origin = Some(self.get_origin(offset));
                    self.render.output.push(Segment { origin, is_verbatim: true, ..Segment::new(self.path, term) });
                }
                self.consume_steps(lines.len() / 4);
            }
            Statement::Print(expression) => {
                let value = self.evaluate_expression(expression);
                let segments = self.print_value(value, self.get_origin(expression.offset));
                self.consume_steps(segments.len() / 4);
                self.render.output.extend(self.arena.restrict_segments(&segments, self.path));
            }
            Statement::Evaluate(expression) => _ = self.evaluate_expression(expression),
            Statement::If(test, body, else_body) => {
                let (outer, condition) = (self.path, self.evaluate_truth(test));
                let entries = [self.arena.and(outer, condition), self.arena.and_not(outer, condition)];
                let exits = [(entries[0], body), (entries[1], else_body)].map(|(entry, body)| {
                    self.path = entry;
                    self.run_body(body);
                    self.path
                });
                self.path = if exits == entries { outer } else { self.arena.or(exits[0], exits[1]) };
            }
            Statement::For(statement) => self.run_loop(statement),
            Statement::With(body) => _ = self.run_in_frame(|this| this.run_body(body)),
            Statement::Set(target, expression) => {
                let value = self.evaluate_expression(expression);
                self.assign_target(target, value, self.get_origin(expression.offset));
            }
            Statement::Include { name, ignore_missing } => self.run_include(name, *ignore_missing),
            Statement::Import { name, module, names } => {
                let (origin, output_length) = (self.get_origin(name.offset), self.render.output.len());
                let (values, frame) = self.run_in_frame(|this| {
                    this.run_include(name, false);
                    Vec::from_iter(names.iter().map(|(name, _)| this.look_up_name(name, origin)))
                });
                self.render.output.truncate(output_length);
                names.iter().zip(values).for_each(|((_, target), value)| self.assign_target(target, value, origin));
                if let Some(target) = module {
                    self.modules.push(frame.locals);
                    let module = self.arena.intern_term(Term::Object(Object::Module(self.modules.len() - 1)));
                    self.assign_target(target, module, origin);
                }
            }
            Statement::Continue => self.path = Condition::FALSE,
            Statement::Break => {
                match &mut self.render.broken {
                    Some(broken) => *broken = self.arena.or(*broken, self.path),
                    None => {
                        self.render.output.push(Segment::new(self.path, self.arena.intern_marker(Marker::Break, [])))
                    }
                }
                self.path = Condition::FALSE;
            }
            Statement::Opaque(approximation) => {
                self.make_opaque();
                self.run_body(approximation);
            }
        }
    }

    fn run_include(&mut self, name: &Expression, ignore_missing: bool) {
        let (names, origin) = (self.evaluate_expression(name), self.get_origin(name.offset));
        self.map_alternatives(vec![names], |this, names| {
            let names = this.require_defined(names[0], origin);
            let is_list = this.arena.get_constant(names).map_or_else(
                || matches!(*this.arena.get_term(names), Term::List(_)),
                |value| value.kind() == ValueKind::Seq,
            );
            let elements =
                is_list.then(|| this.list_elements(names)).flatten().filter(|all| all.iter().all(|it| it.0.is_true()));
            let candidates = elements.map_or(vec![names], |all| all.into_iter().map(|it| it.1).collect());
            this.map_alternatives(candidates, |this, candidates| this.include_first(candidates, ignore_missing, origin))
        });
    }

    /// Runs the first of the files called `candidates` that exists.
    fn include_first(&mut self, candidates: &[TermId], ignore_missing: bool, origin: Origin) -> TermId {
        let mut missing = None;
        for &candidate in candidates {
            let Some(name) = self.arena.get_literal(candidate) else {
                return if candidate == TermId::INVALID { candidate } else { self.make_opaque() };
            };
            match self.load_include(&name) {
                Ok(Some(unit)) => return self.run_included_unit(unit),
                Ok(None) => missing = Some(name),
                Err(error) => return self.record_error(Some(origin), error),
            }
        }
        let Some(name) = missing.filter(|_| !ignore_missing) else { return TermId::EMPTY };
        self.record_error(Some(origin), self.pack.layers.make_unknown_include_error(&name))
    }

    /// An included file shares the frame of its includer, but not that frame's closure.
    fn run_included_unit(&mut self, unit: Unit) -> TermId {
        const MAX_DEPTH: usize = 48;
        if self.render.units.iter().any(|active| active.index == unit.index) || self.render.units.len() > MAX_DEPTH {
            return self.make_opaque();
        }
        let closure = self.render.frames.last_mut().and_then(|frame| frame.closure.take());
        self.render.units.push(unit.clone());
        self.run_body(&unit.source.body);
        self.render.units.pop();
        if let Some(frame) = self.render.frames.last_mut() {
            frame.closure = closure;
        }
        TermId::EMPTY
    }
}
