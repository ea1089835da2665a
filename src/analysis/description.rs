//! Describes a condition with as few of the pack's own terms as possible.

use super::{AnalysisArena, Condition, TermId, Variable};

/// A condition on more variables than this is described by its paths only.
const MAX_PROJECTED_VARIABLES: usize = 40;
const MAX_CLAUSES: usize = 24;

/// A test that a description can use.
#[derive(Clone)]
struct Test {
    text: String,
    negated_text: String,
    condition: Condition,
    /// The cost of reading it: 2 for each value that it names, and 3 for a named condition.
    cost: usize,
}

/// A disjunction of conjunctions.
struct Cover {
    clauses: Vec<Vec<Test>>,
    is_complete: bool,
}

impl Cover {
    fn get_cost(&self) -> usize {
        if self.is_complete { self.clauses.iter().flatten().map(|test| test.cost).sum() } else { usize::MAX }
    }
}

impl AnalysisArena {
    /// Describes `condition` for a reader who knows that `given` is true; empty if it then always is.
    /// `named` are conditions that have a name in the pack.
    pub fn describe_condition(&self, condition: Condition, given: Condition, named: &[(String, Condition)]) -> String {
        // Whether a test with an error is true is of no interest.
        let is_invalid = |variable| self.get_variable_info(variable).is_some_and(|info| info.term == TermId::INVALID);
        let condition = self.eliminate_variables(condition, is_invalid);
        let (required, excluded) = (self.and(condition, given), self.and_not(given, condition));
        if excluded.is_false() || required.is_false() {
            return String::new();
        }
        let variables = self.list_variables(condition);
        let is_relevant = |it: Condition| {
            it > Condition::TRUE && self.list_variables(it).iter().all(|it| variables.binary_search(it).is_ok())
        };
        let named = Vec::from_iter(named.iter().filter(|it| is_relevant(it.1)).flat_map(|(name, condition)| {
            let negation = if name.contains(" = ") { name.replace(" = ", " != ") } else { format!("not {name}") };
            [(name, &negation, *condition), (&negation, name, self.not(*condition))].map(
                |(text, negated, condition)| Test {
                    text: text.clone(),
                    negated_text: negated.clone(),
                    condition,
                    cost: 3,
                },
            )
        }));

        let projected = variables.iter().filter(|_| variables.len() <= MAX_PROJECTED_VARIABLES);
        let projections = projected.filter_map(|&variable| self.project_condition(condition, variable));
        let common = self.select_tests(required, excluded, projections.collect(), &named);
        let excluded = self.and(excluded, self.and_all(common.iter().map(|test| test.condition)));
        let mut factors = Vec::from_iter(common.into_iter().map(|test| vec![test.text]));

        // The rest is a disjunction, or else the negation of one, which prints as a conjunction.
        let positive = self.find_cover(condition, required, excluded, &named);
        let negative =
            (positive.clauses.len() > 1).then(|| self.find_cover(self.not(condition), excluded, required, &named));
        if let Some(negative) = negative.filter(|negative| negative.get_cost() < positive.get_cost()) {
            factors.extend(
                negative.clauses.into_iter().map(|tests| tests.into_iter().map(|test| test.negated_text).collect()),
            );
        } else if !positive.clauses.is_empty() {
            let join_tests = |tests: Vec<Test>| Vec::from_iter(tests.into_iter().map(|test| test.text)).join(" and ");
            let omission = (!positive.is_complete).then(|| "(further alternatives)".to_owned());
            factors.push(positive.clauses.into_iter().map(join_tests).chain(omission).collect());
        }
        let format_factor = |alternatives: &Vec<String>| match alternatives.join(" or ") {
            text if alternatives.len() > 1 && factors.len() > 1 => format!("({text})"),
            text => text,
        };
        Vec::from_iter(factors.iter().map(format_factor)).join(" and ")
    }

    /// Returns tests of the variables of `condition` that are true on `required` and false on `excluded`.
    fn find_cover(&self, condition: Condition, required: Condition, excluded: Condition, named: &[Test]) -> Cover {
        let (mut uncovered, mut clauses) = (if excluded.is_false() { Condition::FALSE } else { required }, Vec::new());
        while !uncovered.is_false() && clauses.len() < MAX_CLAUSES {
            // The path is restricted to the variables of `condition`, which imply it by themselves.
            let path = self.list_path_tests(condition, uncovered);
            let covered = self.and(required, self.and_all(path.iter().map(|test| test.condition)));
            let tests = self.select_tests(covered, excluded, path, named);
            let clause = self.and_all(tests.iter().map(|test| test.condition));
            uncovered = self.and_not(uncovered, clause);
            clauses.push((clause, tests));
        }
        for index in (0..clauses.len()).rev() {
            let others = self.or_all(clauses.iter().enumerate().filter(|it| it.0 != index).map(|it| it.1.0));
            if self.implies(self.and(required, clauses[index].0), others) {
                clauses.remove(index);
            }
        }
        clauses.sort_by_cached_key(|clause| self.list_variables(clause.0));
        Cover { clauses: clauses.into_iter().map(|clause| clause.1).collect(), is_complete: uncovered.is_false() }
    }

    /// Returns the strongest test of `variable` that `condition` implies; `None` if there is none.
    fn project_condition(&self, condition: Condition, variable: Variable) -> Option<Test> {
        let projection = self.eliminate_variables(condition, |other| other != variable);
        let node = self.get_node(projection).filter(|node| node.variable == variable)?;
        Some(self.create_test(variable, &self.list_intervals(&node, Condition::is_true)))
    }

    fn create_test(&self, variable: Variable, intervals: &[super::Interval]) -> Test {
        let (text, value_count) = self.format_test(variable, intervals);
        let condition = self.is_within(variable, intervals);
        let complement = self.get_node(condition).map(|node| self.list_intervals(&node, Condition::is_false));
        let (negated_text, _) = self.format_test(variable, &complement.unwrap_or_default());
        Test { text, negated_text, condition, cost: 2 * value_count }
    }

    /// Returns the tests along one path through `condition` that meets `target`, the oldest variable first.
    fn list_path_tests(&self, mut condition: Condition, mut target: Condition) -> Vec<Test> {
        let mut tests = Vec::new();
        while let Some(node) = self.get_node(condition) {
            let mut children = Vec::from_iter(node.edges.iter().map(|edge| edge.1).filter(|child| !child.is_false()));
            children.sort_by_key(|&child| self.get_height(child));
            let create =
                |child| (child, self.create_test(node.variable, &self.list_intervals(&node, |it| it == child)));
            let mut candidates = children.into_iter().map(create);
            let Some((child, test)) = candidates.find(|it| self.intersects(it.1.condition, target)) else { break };
            (condition, target) = (child, self.and(target, test.condition));
            tests.push(test);
        }
        tests.reverse();
        tests
    }

    /// Returns the cheapest tests, of `tests` and of the `named` ones that `covered` implies, that rule out as much
    /// of `excluded` as all of them do.
    fn select_tests(&self, covered: Condition, excluded: Condition, tests: Vec<Test>, named: &[Test]) -> Vec<Test> {
        let named = Vec::from_iter(named.iter().filter(|test| self.implies(covered, test.condition)).cloned());
        let [keeping_named, keeping_plain] = [[&tests[..], &named[..]].concat(), [&named[..], &tests[..]].concat()]
            .map(|candidates| self.remove_redundant_tests(excluded, candidates));
        let get_cost = |tests: &[Test]| tests.iter().map(|test| test.cost).sum::<usize>();
        if get_cost(&keeping_named) < get_cost(&keeping_plain) { keeping_named } else { keeping_plain }
    }

    /// Removes each test, the first one first, that the others make unnecessary.
    fn remove_redundant_tests(&self, excluded: Condition, tests: Vec<Test>) -> Vec<Test> {
        let mut suffixes = vec![excluded];
        tests.iter().rev().for_each(|test| suffixes.push(self.and(suffixes[suffixes.len() - 1], test.condition)));
        let (goal, mut prefix) = (suffixes.pop(), Condition::TRUE);
        let is_needed = |test: &Test| {
            let is_needed = suffixes.pop().map(|suffix| self.and(prefix, suffix)) != goal;
            prefix = if is_needed { self.and(prefix, test.condition) } else { prefix };
            is_needed
        };
        tests.into_iter().filter(is_needed).collect()
    }
}
