//! Checks that two sequences of segments give equal text wherever `get_mismatch` is false.

use fastrand::Rng;
use minijinja::Value;

use crate::analysis::diagram::Nesting;
use crate::analysis::term::InputTerm;
use crate::analysis::{AnalysisArena, Condition, Operator, Segment, Term, TermId, Type, Variable};

const VARIABLE_COUNT: usize = 4;
/// Most are prefixes or concatenations of others. `é` and `è` have the same first byte.
const LITERALS: &[&str] = &["a", "a", "b", "ab", "aa", "ba", "aab", "\n", "é", "è", "aé"];

/// Bit `i` is the value of the variable with index `i`.
type Assignment = u32;

struct Fixture {
    arena: AnalysisArena,
    variables: Vec<Variable>,
    random: Rng,
}

impl Fixture {
    fn new(seed: u64) -> Self {
        let arena = AnalysisArena::new(&[]);
        let variables = (0..VARIABLE_COUNT).map(|_| arena.create_variable((0, 1), Nesting::default())).collect();
        Self { arena, variables, random: Rng::with_seed(seed) }
    }

    fn generate_condition(&mut self) -> Condition {
        let variable = *self.random.choice(&self.variables).unwrap();
        let value = self.random.i64(0..=1);
        let test = self.arena.create_range_test(variable, &[(value, value)]);
        match self.random.u8(..8) {
            0..3 => Condition::TRUE,
            3..7 => test,
            _ => {
                let other = self.generate_condition();
                self.arena.xor(test, other)
            }
        }
    }

    fn generate_literal(&mut self) -> TermId {
        self.arena.intern_literal(self.random.choice(LITERALS).unwrap())
    }

    /// Generates a term whose value is text. Residuals nest at most `depth` deep.
    fn generate_term(&mut self, depth: u8) -> TermId {
        let print = |operand| Term::Apply(Operator::Print, vec![operand]);
        let term = match self.random.u8(..if depth == 0 { 8 } else { 13 }) {
            0..7 => return self.generate_literal(),
            7 => {
                let name = self.random.choice(["first", "second"]).unwrap();
                Term::Input(InputTerm { name: name.into(), value_type: Type::Text, has_fields: false })
            }
            8 => {
                let condition = self.generate_condition();
                print(self.arena.intern_boolean(condition))
            }
            9 => {
                let elements = self.generate_segments(depth - 1);
                let elements = elements.iter().map(|segment| (segment.condition, segment.term)).collect();
                print(self.arena.intern_term(Term::List(elements)))
            }
            10 => {
                let entry = (self.generate_literal(), self.generate_term(depth - 1));
                print(self.arena.intern_term(Term::Map(vec![entry])))
            }
            _ => {
                let filter = Operator::from_filter(self.random.choice(["upper", "reverse"]).unwrap());
                let segments = self.generate_segments(depth - 1);
                Term::Apply(filter, vec![self.arena.intern_term(Term::Text(segments))])
            }
        };
        self.arena.intern_term(term)
    }

    fn generate_segments(&mut self, depth: u8) -> Vec<Segment> {
        (0..self.random.u8(..6)).map(|_| Segment::new(self.generate_condition(), self.generate_term(depth))).collect()
    }

    /// Applies one random edit, which may be inside a term and may have no effect on the text.
    fn mutate_segments(&mut self, segments: &[Segment]) -> Vec<Segment> {
        if segments.is_empty() {
            return self.generate_segments(0);
        }
        let mut mutated = segments.to_vec();
        let index = self.random.u32(..segments.len() as u32) as usize;
        match self.random.u8(..9) {
            0 => drop(mutated.remove(index)),
            1 => mutated.insert(index, Segment::new(self.generate_condition(), self.generate_term(1))),
            2 => mutated.swap(index, (index + 1) % segments.len()),
            3 => mutated[index].condition = self.generate_condition(),
            4 => return self.split_segments(segments),
            _ => mutated[index].term = self.mutate_term(segments[index].term),
        }
        mutated
    }

    fn mutate_term(&mut self, term: TermId) -> TermId {
        let mutated = match &*self.arena.get_term(term) {
            Term::Boolean(_) => Term::Boolean(self.generate_condition()),
            Term::Text(segments) => Term::Text(self.mutate_segments(segments)),
            Term::List(elements) => {
                let segments = Vec::from_iter(elements.iter().map(|&(condition, term)| Segment::new(condition, term)));
                Term::List(
                    self.mutate_segments(&segments).iter().map(|segment| (segment.condition, segment.term)).collect(),
                )
            }
            Term::Map(entries) => {
                let (key, value) = entries[0];
                let entry =
                    if self.random.bool() { (self.generate_literal(), value) } else { (key, self.mutate_term(value)) };
                Term::Map(vec![entry])
            }
            Term::Apply(Operator::Filter(_), operands) if self.random.u8(..4) == 0 => {
                Term::Apply(Operator::from_filter("title"), operands.clone())
            }
            Term::Apply(operator, operands) => Term::Apply(operator.clone(), vec![self.mutate_term(operands[0])]),
            _ => return self.generate_term(0),
        };
        self.arena.intern_term(mutated)
    }

    /// Splits some literals after their first character, and some segments into two with disjoint conditions.
    fn split_segments(&mut self, segments: &[Segment]) -> Vec<Segment> {
        let mut parts = Vec::new();
        for &segment in segments {
            match self.arena.get_literal(segment.term) {
                Some(text) if text.chars().count() > 1 && self.random.bool() => {
                    let (head, tail) = text.split_at(text.ceil_char_boundary(1));
                    parts.extend(
                        [head, tail].map(|part| Segment::new(segment.condition, self.arena.intern_literal(part))),
                    );
                }
                _ if self.random.bool() => {
                    let branch = self.generate_condition();
                    parts.push(Segment::new(self.arena.and(segment.condition, branch), segment.term));
                    parts.push(Segment::new(self.arena.and_not(segment.condition, branch), segment.term));
                }
                _ => parts.push(segment),
            }
        }
        parts
    }

    fn evaluate_condition(&self, mut condition: Condition, assignment: Assignment) -> bool {
        while let Some(node) = self.arena.get_node(condition) {
            let index = self.variables.iter().position(|&variable| variable == node.variable).unwrap();
            condition = node.get_child(i64::from(assignment >> index & 1));
        }
        condition.is_true()
    }

    fn evaluate_term(&self, term: TermId, assignment: Assignment) -> Value {
        let evaluate = |operand| self.evaluate_term(operand, assignment);
        match &*self.arena.get_term(term) {
            Term::Literal(text) => text.clone().into(),
            Term::Boolean(condition) => self.evaluate_condition(*condition, assignment).into(),
            Term::Input(input) => input.name.clone().into(),
            Term::Text(segments) => self.render_segments(segments, assignment).into(),
            Term::List(elements) => {
                let present = elements.iter().filter(|&&(condition, _)| self.evaluate_condition(condition, assignment));
                present.map(|&(_, element)| evaluate(element)).collect()
            }
            Term::Map(entries) => {
                Value::from_pairs(entries.iter().map(|&(key, value)| (evaluate(key), evaluate(value))))
            }
            Term::Apply(operator, operands) => {
                self.arena.operations.apply_operator(operator, &[evaluate(operands[0])]).unwrap()
            }
            other => panic!("the fixture generates no {other:?}"),
        }
    }

    fn render_segments(&self, segments: &[Segment], assignment: Assignment) -> String {
        let present = segments.iter().filter(|segment| self.evaluate_condition(segment.condition, assignment));
        present.map(|segment| self.evaluate_term(segment.term, assignment).to_string()).collect()
    }
}

#[test]
fn sequences_are_equal_outside_their_mismatch() {
    let mut partial_mismatch_count = 0;
    for seed in 0..1000 {
        let mut fixture = Fixture::new(seed);
        let old = fixture.generate_segments(2);
        let mut new = fixture.mutate_segments(&old);
        if fixture.random.bool() {
            new = fixture.mutate_segments(&new);
        }
        let mismatch = fixture.arena.get_mismatch(&old, &new);
        partial_mismatch_count += usize::from(!mismatch.is_false() && !mismatch.is_true());
        for assignment in 0..1 << VARIABLE_COUNT {
            if !fixture.evaluate_condition(mismatch, assignment) {
                let expected = fixture.render_segments(&old, assignment);
                assert_eq!(
                    fixture.render_segments(&new, assignment),
                    expected,
                    "seed {seed}, assignment {assignment:b}"
                );
            }
        }
    }
    assert!(partial_mismatch_count > 300, "only {partial_mismatch_count} mismatches depend on a variable");
}

#[test]
fn mismatch_of_literals_is_exact() {
    for seed in 0..500 {
        let mut fixture = Fixture::new(seed);
        let mut old = fixture.generate_segments(0);
        let mut new = fixture.mutate_segments(&old);
        old.retain(|segment| fixture.arena.is_literal(segment.term));
        new.retain(|segment| fixture.arena.is_literal(segment.term));
        let mismatch = fixture.arena.get_mismatch(&old, &new);
        for assignment in 0..1 << VARIABLE_COUNT {
            let differs = fixture.render_segments(&old, assignment) != fixture.render_segments(&new, assignment);
            assert_eq!(
                fixture.evaluate_condition(mismatch, assignment),
                differs,
                "seed {seed}, assignment {assignment:b}"
            );
        }
    }
}

#[test]
fn equal_and_split_sequences_have_no_mismatch() {
    for seed in 0..500 {
        let mut fixture = Fixture::new(seed);
        let segments = fixture.generate_segments(2);
        assert_eq!(fixture.arena.get_mismatch(&segments, &segments), Condition::FALSE, "seed {seed}");
        let old = fixture.split_segments(&segments);
        let new = fixture.split_segments(&segments);
        assert_eq!(fixture.arena.get_mismatch(&old, &new), Condition::FALSE, "seed {seed}");
    }
}

#[test]
fn comparison_over_its_budget_includes_every_difference() {
    let arena = AnalysisArena::new(&[]);
    let literal = arena.intern_literal("a");
    let create_segment = |_| {
        let variable = arena.create_variable((0, 1), Nesting::default());
        Segment::new(arena.create_range_test(variable, &[(1, 1)]), literal)
    };
    let mut old: Vec<Segment> = (0..50).map(create_segment).collect();
    let mut new: Vec<Segment> = old.iter().rev().copied().collect();
    assert_ne!(arena.get_mismatch(&old, &new), Condition::FALSE, "the equal sequences must exceed the budget");
    old.push(Segment::new(Condition::TRUE, arena.intern_literal("old")));
    new.push(Segment::new(Condition::TRUE, arena.intern_literal("new")));
    assert_eq!(arena.get_mismatch(&old, &new), Condition::TRUE);
}
