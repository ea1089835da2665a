//! Compares the decision diagram with truth tables.

use std::collections::BTreeMap;

use fastrand::Rng;

use crate::analysis::diagram::{Connective, Nesting, Node};
use crate::analysis::{Condition, Diagram, Interval, Variable};

const DOMAINS: [Interval; 5] = [(0, 1), (-2, 1), (i64::MAX - 2, i64::MAX), (7, 7), (i64::MIN, i64::MIN + 1)];
const CONNECTIVES: [Connective; 4] = [Connective::And, Connective::Or, Connective::AndNot, Connective::Xor];
/// Enough pairs of variables for one disjunction to exceed the step budget.
const PAIR_COUNT: usize = 18;

type Assignment = BTreeMap<Variable, i64>;

/// A condition, and its expected value for each assignment of a [`Fixture`].
#[derive(Clone)]
struct Sample {
    condition: Condition,
    truth_table: Vec<bool>,
}

struct Fixture {
    diagram: Diagram,
    variables: Vec<Variable>,
    assignments: Vec<Assignment>,
}

impl Fixture {
    /// Creates a variable for each of [`DOMAINS`], and every assignment of them.
    fn create_exhaustive() -> Self {
        let diagram = Diagram::default();
        let variables = Vec::from(DOMAINS.map(|bounds| diagram.create_variable(bounds, Nesting::default())));
        let mut assignments = vec![Assignment::new()];
        for &variable in &variables {
            let (min, max) = diagram.get_bounds(variable);
            let mut extended = Vec::new();
            for assignment in &assignments {
                extended.extend((min..=max).map(|value| replace_value(assignment, variable, value)));
            }
            assignments = extended;
        }
        Self { diagram, variables, assignments }
    }

    /// Creates a boolean variable for each of `loop_depths`, and random assignments of them.
    fn create_sampled(random: &mut Rng, loop_depths: impl Iterator<Item = u32>) -> Self {
        let diagram = Diagram::default();
        let create_variable = |loop_depth| diagram.create_variable((0, 1), Nesting { loop_depth, term_height: 0 });
        let variables: Vec<Variable> = loop_depths.map(create_variable).collect();
        let mut assignments = Vec::new();
        for percentage in (0..=100).step_by(5) {
            let draw_value = |&variable| (variable, i64::from(random.u8(..100) < percentage));
            assignments.push(variables.iter().map(draw_value).collect());
        }
        Self { diagram, variables, assignments }
    }

    fn evaluate_condition(&self, mut condition: Condition, assignment: &Assignment) -> bool {
        while let Some(node) = self.diagram.get_node(condition) {
            assert!(
                node.edges.is_sorted_by(|(left, _), (right, _)| left < right),
                "the edges must have distinct starts"
            );
            let is_older = |child: Node| child.variable < node.variable;
            let value = match self.diagram.get_formula(node.variable) {
                Some((connective, left, right)) => {
                    let left = self.evaluate_condition(left, assignment);
                    evaluate_connective(connective, left, self.evaluate_condition(right, assignment)).into()
                }
                None => assignment[&node.variable],
            };
            condition = node.get_child(value);
            assert!(self.diagram.get_node(condition).is_none_or(is_older), "a child of {:?} is newer", node.variable);
        }
        condition.is_true()
    }

    fn compute_truth_table(&self, condition: Condition) -> Vec<bool> {
        self.assignments.iter().map(|assignment| self.evaluate_condition(condition, assignment)).collect()
    }

    fn create_range_test(&self, variable: Variable, intervals: &[Interval]) -> Sample {
        let is_inside = |value| intervals.iter().any(|&(start, end)| (start..=end).contains(&value));
        let truth_table = self.assignments.iter().map(|assignment| is_inside(assignment[&variable])).collect();
        Sample { condition: self.diagram.create_range_test(variable, intervals), truth_table }
    }

    fn combine_samples(&self, connective: Connective, left: &Sample, right: &Sample) -> Sample {
        let operation = match connective {
            Connective::And => Diagram::and,
            Connective::Or => Diagram::or,
            Connective::AndNot => Diagram::and_not,
            Connective::Xor => Diagram::xor,
        };
        let pairs = left.truth_table.iter().zip(&right.truth_table);
        Sample {
            condition: operation(&self.diagram, left.condition, right.condition),
            truth_table: pairs.map(|(&left, &right)| evaluate_connective(connective, left, right)).collect(),
        }
    }

    /// Generates range tests and their combinations. Some intervals are adjacent, and some exceed the bounds.
    fn generate_samples(&self, random: &mut Rng, count: usize) -> Vec<Sample> {
        let mut samples: Vec<Sample> = Vec::new();
        while samples.len() < count {
            if samples.len() < 4 || random.u8(..5) == 0 {
                let variable = *random.choice(&self.variables).unwrap();
                let (min, max) = self.diagram.get_bounds(variable);
                let mut intervals: Vec<Interval> = Vec::new();
                for value in min.saturating_sub(1)..=max.saturating_add(1) {
                    match intervals.last_mut() {
                        _ if random.bool() => {}
                        Some((_, end)) if *end + 1 == value && random.bool() => *end = value,
                        _ => intervals.push((value, value)),
                    }
                }
                samples.push(self.create_range_test(variable, &intervals));
            } else {
                let connective = random.choice(CONNECTIVES).unwrap();
                let left = random.choice(&samples).unwrap();
                samples.push(self.combine_samples(connective, left, random.choice(&samples).unwrap()));
            }
        }
        samples
    }

    /// Returns each prefix of the disjunction of `x[i] and x[i + PAIR_COUNT]`, whose size is exponential in this order.
    fn create_exponential_samples(&self) -> Vec<Sample> {
        let (older, newer) = self.variables.split_at(PAIR_COUNT);
        let mut samples = vec![self.create_range_test(older[0], &[])];
        for (&left, &right) in older.iter().zip(newer) {
            let left = self.create_range_test(left, &[(1, 1)]);
            let pair = self.combine_samples(Connective::And, &left, &self.create_range_test(right, &[(1, 1)]));
            samples.push(self.combine_samples(Connective::Or, samples.last().unwrap(), &pair));
        }
        samples
    }

    fn has_abbreviation(&self, condition: Condition) -> bool {
        self.diagram.list_variables(condition).into_iter().any(|variable| self.diagram.get_formula(variable).is_some())
    }
}

/// It is independent of `Connective::evaluate`, which the diagram uses.
fn evaluate_connective(connective: Connective, left: bool, right: bool) -> bool {
    match connective {
        Connective::And => left & right,
        Connective::Or => left | right,
        Connective::AndNot => left & !right,
        Connective::Xor => left ^ right,
    }
}

fn replace_value(assignment: &Assignment, variable: Variable, value: i64) -> Assignment {
    let mut replaced = assignment.clone();
    replaced.insert(variable, value);
    replaced
}

#[test]
fn connectives_match_truth_tables_and_equal_conditions_have_equal_ids() {
    for seed in 0..20 {
        let fixture = Fixture::create_exhaustive();
        let mut ids = BTreeMap::new();
        for constant in [false, true] {
            ids.insert(vec![constant; fixture.assignments.len()], Condition::from(constant));
        }
        for sample in fixture.generate_samples(&mut Rng::with_seed(seed), 150) {
            assert_eq!(fixture.compute_truth_table(sample.condition), sample.truth_table, "seed {seed}");
            assert_eq!(*ids.entry(sample.truth_table).or_insert(sample.condition), sample.condition, "seed {seed}");
        }
    }
}

#[test]
fn derived_operations_match_truth_tables() {
    let fixture = Fixture::create_exhaustive();
    let diagram = &fixture.diagram;
    for group in fixture.generate_samples(&mut Rng::with_seed(0), 600).windows(3) {
        let [first, second, third] = group else { unreachable!() };
        let combine_group = |connective| {
            fixture.combine_samples(connective, first, &fixture.combine_samples(connective, second, third))
        };
        let conditions = group.iter().map(|sample| sample.condition);
        assert_eq!(diagram.and_all(conditions.clone()), combine_group(Connective::And).condition);
        assert_eq!(diagram.or_all(conditions), combine_group(Connective::Or).condition);

        let mut pairs = first.truth_table.iter().zip(&second.truth_table);
        let is_implied = pairs.clone().all(|(premise, conclusion)| premise <= conclusion);
        assert_eq!(diagram.implies(first.condition, second.condition), is_implied);
        assert_eq!(diagram.intersects(first.condition, second.condition), pairs.any(|(left, right)| left & right));
        let negation: Vec<bool> = first.truth_table.iter().map(|value| !value).collect();
        assert_eq!(fixture.compute_truth_table(diagram.not(first.condition)), negation);
    }
}

#[test]
fn eliminate_variables_is_existential_quantification() {
    let fixture = Fixture::create_exhaustive();
    let mut random = Rng::with_seed(0);
    for sample in fixture.generate_samples(&mut random, 400) {
        let retained: Vec<Variable> = fixture.variables.iter().copied().filter(|_| random.bool()).collect();
        let project = |assignment: &Assignment| Vec::from_iter(retained.iter().map(|variable| assignment[variable]));
        let mut is_satisfiable = BTreeMap::new();
        for (assignment, is_true) in fixture.assignments.iter().zip(&sample.truth_table) {
            *is_satisfiable.entry(project(assignment)).or_insert(false) |= is_true;
        }
        let expected =
            Vec::from_iter(fixture.assignments.iter().map(|assignment| is_satisfiable[&project(assignment)]));

        let result = fixture.diagram.eliminate_variables(sample.condition, |variable| !retained.contains(&variable));
        assert_eq!(fixture.compute_truth_table(result), expected);
        assert!(fixture.diagram.list_variables(result).iter().all(|variable| retained.contains(variable)));
    }
}

#[test]
fn assign_variable_is_substitution() {
    let fixture = Fixture::create_exhaustive();
    let mut random = Rng::with_seed(0);
    for sample in fixture.generate_samples(&mut random, 400) {
        let variable = *random.choice(&fixture.variables).unwrap();
        let (min, max) = fixture.diagram.get_bounds(variable);
        let value = random.i64(min..=max);
        let result = fixture.diagram.assign_variable(sample.condition, variable, value);
        for assignment in &fixture.assignments {
            let expected = fixture.evaluate_condition(sample.condition, &replace_value(assignment, variable, value));
            assert_eq!(fixture.evaluate_condition(result, assignment), expected);
        }
        assert!(!fixture.diagram.list_variables(result).contains(&variable));
    }
}

#[test]
fn operations_over_the_step_budget_keep_their_values() {
    let mut random = Rng::with_seed(0);
    let fixture = Fixture::create_sampled(&mut random, std::iter::repeat_n(0, 2 * PAIR_COUNT));
    let mut samples = fixture.create_exponential_samples();
    assert!(fixture.has_abbreviation(samples.last().unwrap().condition));
    let newest = fixture.create_range_test(*fixture.variables.last().unwrap(), &[(1, 1)]);
    for _ in 0..12 {
        let operands = &samples[samples.len() - 8..];
        let left = fixture.combine_samples(Connective::And, random.choice(operands).unwrap(), &newest);
        let connective = random.choice(CONNECTIVES).unwrap();
        samples.push(fixture.combine_samples(connective, &left, random.choice(operands).unwrap()));
    }
    for sample in samples {
        assert_eq!(fixture.compute_truth_table(sample.condition), sample.truth_table);
    }
}

#[test]
fn memoized_abbreviation_below_an_older_variable_keeps_its_value() {
    let fixture = Fixture::create_sampled(&mut Rng::with_seed(0), std::iter::repeat_n(0, 2 * PAIR_COUNT + 2));
    let diagram = &fixture.diagram;
    let samples = fixture.create_exponential_samples();
    let variables = diagram.list_variables(samples.last().unwrap().condition);
    let (connective, left, right) = variables.into_iter().find_map(|variable| diagram.get_formula(variable)).unwrap();
    assert_eq!(connective, Connective::Or);
    let create_sample = |condition| Sample { condition, truth_table: fixture.compute_truth_table(condition) };
    let disjunction = fixture.combine_samples(Connective::Or, &create_sample(left), &create_sample(right));
    // Both are newer than the operands, and older than the abbreviation.
    let selector = fixture.variables[2 * PAIR_COUNT];
    let guard = fixture.create_range_test(fixture.variables[2 * PAIR_COUNT + 1], &[(0, 0)]);

    let add_guard = |condition| create_sample(diagram.or(guard.condition, condition));
    let guarded = fixture.combine_samples(Connective::Or, &add_guard(left), &add_guard(right));
    assert_eq!(fixture.compute_truth_table(guarded.condition), guarded.truth_table);

    let selects_left = diagram.create_range_test(selector, &[(1, 1)]);
    let choice = diagram.or(diagram.and(selects_left, left), diagram.and_not(right, selects_left));
    let result = diagram.eliminate_variables(add_guard(choice).condition, |variable| variable == selector);
    let expected = fixture.combine_samples(Connective::Or, &guard, &disjunction);
    assert_eq!(fixture.compute_truth_table(result), expected.truth_table);
}

#[test]
fn operations_over_the_height_limit_keep_their_values() {
    let fixture = Fixture::create_sampled(&mut Rng::with_seed(0), std::iter::repeat_n(0, 1600));
    let mut conjunction = fixture.create_range_test(fixture.variables[0], &[(0, 1)]);
    for &variable in &fixture.variables {
        let test = fixture.create_range_test(variable, &[(1, 1)]);
        conjunction = fixture.combine_samples(Connective::And, &conjunction, &test);
    }
    assert!(fixture.has_abbreviation(conjunction.condition));
    assert_eq!(fixture.compute_truth_table(conjunction.condition), conjunction.truth_table);
}

#[test]
fn eliminate_loop_variables_includes_every_value_of_an_abbreviated_item() {
    let fixture =
        Fixture::create_sampled(&mut Rng::with_seed(0), (0..2 * PAIR_COUNT).map(|index| u32::from(index == 0)));
    let item = fixture.variables[0];
    let samples = fixture.create_exponential_samples();
    assert!(fixture.has_abbreviation(samples.last().unwrap().condition));
    for sample in &samples[samples.len() - 6..] {
        let result = fixture.diagram.eliminate_loop_variables(sample.condition, 1);
        assert_eq!(fixture.diagram.get_loop_depth(result), 0);
        for assignment in &fixture.assignments {
            let is_satisfiable = (0..=1)
                .any(|value| fixture.evaluate_condition(sample.condition, &replace_value(assignment, item, value)));
            assert!(!is_satisfiable || fixture.evaluate_condition(result, assignment));
        }
    }
}
