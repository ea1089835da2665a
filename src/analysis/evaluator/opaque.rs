//! The sound fallback for constructs without an exact model: inheritance, recursion and computed includes.

use indexmap::{IndexMap, IndexSet};

use super::{Evaluator, Event, Events};
use crate::analysis::context::Unit;
use crate::analysis::{Marker, Origin, TermId, Type};

impl Evaluator<'_> {
    /// Marks the current template as opaque, and returns a value about which nothing is known.
    pub(super) fn make_opaque(&mut self) -> TermId {
        self.render.is_opaque = true;
        self.arena.intern_derived("opaque", Type::Defined, &[])
    }

    /// Returns a term that changes with anything that `unit` can read: its sources, and the values of its names.
    /// The errors among `events` come from an approximation, so each is changed to need a build that shows it.
    pub(super) fn compute_fingerprint(&mut self, unit: &Unit, events: &mut Events) -> TermId {
        let origin = Origin { source: unit.index, offset: 0 };
        let mut units = IndexMap::from([(String::new(), unit.clone())]);
        let mut index = 0;
        while let Some((_, current)) = units.get_index(index) {
            for dependency in current.source.dependencies.clone() {
                let list_all = || self.pack.layers.list_includes().map(str::to_owned).collect();
                for name in dependency.map_or_else(list_all, |name| vec![name]) {
                    if let Ok(Some(included)) = self.load_include(&name) {
                        units.entry(name).or_insert(included);
                    }
                }
            }
            index += 1;
        }
        let mut operands = Vec::new();
        for (name, unit) in &units {
            operands.extend([self.arena.intern_literal(name), unit.source.syntax_key]);
            let addresses = unit.source.output_offsets.iter().map(|&at| unit.template.as_ptr().addr() + at as usize);
            self.context.coverage.borrow_mut().text_addresses.extend(addresses);
        }
        let names = IndexSet::<_>::from_iter(units.values().flat_map(|unit| unit.source.read_names.iter().cloned()));
        let (values, _) = self.capture_events(|this| {
            let values = Vec::from_iter(names.iter().filter_map(|name| this.look_up_pack_name(name, origin)));
            Vec::from_iter(values.into_iter().map(|value| this.convert_objects(value)))
        });
        let fingerprint = self.arena.intern_marker(Marker::Opaque, [operands, values].concat());
        for (event, condition) in std::mem::take(events) {
            let event = match event {
                Event::Undefined(term) => Event::Fallible(origin, self.arena.intern_marker(Marker::Opaque, [term])),
                Event::Failure(origin, error, _) => Event::Failure(origin, error, false),
                other => other,
            };
            events.insert(event, condition);
        }
        events.insert(Event::Fallible(origin, fingerprint), self.path);
        fingerprint
    }
}
