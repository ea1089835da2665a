//! Describes a condition with as few of the pack's own terms as possible.

use super::{AnalysisArena, Condition, Function, TermId, Variable};

/// A condition on more variables than this is described by its paths only.
const MAX_PROJECTED_VARIABLES: usize = 40;
const MAX_CLAUSES: usize = 24;
/// The steps of the decision diagram after which one description gets no further clause.
const MAX_COVER_STEPS: usize = 50_000;
/// After this many steps for all descriptions, only conditions on at most `MAX_SIMPLE_VARIABLES` are described.
const MAX_TOTAL_STEPS: usize = 1_000_000;
const MAX_SIMPLE_VARIABLES: usize = 4;
pub(super) const COMPLEX_CONDITION: &str = "(a condition too complex to print)";

/// A test that a description can use.
#[derive(Clone)]
struct Test {
    text: String,
    negated_text: String,
    condition: Condition,
    /// The cost of reading it: 2 for each value that it names, and 3 for a named condition.
    cost: usize,
}

/// The conjunction of `tests`.
struct Clause {
    condition: Condition,
    tests: Vec<Test>,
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
        let is_exhausted = self.description_step_count.get() > MAX_TOTAL_STEPS;
        if is_exhausted && self.list_variables(condition).len() > MAX_SIMPLE_VARIABLES {
            return COMPLEX_CONDITION.to_owned();
        }
        let initial_step_count = self.get_step_count();
        let text = self.format_condition(condition, given, named);
        self.description_step_count.update(|count| count + self.get_step_count() - initial_step_count);
        text
    }

    fn format_condition(&self, condition: Condition, given: Condition, named: &[(String, Condition)]) -> String {
        let condition = self.eliminate_variables(condition, |variable| self.is_internal(variable));
        let required = self.and(condition, given);
        let excluded = self.and_not(given, condition);
        if excluded.is_false() || required.is_false() {
            return String::new();
        }
        let variables = self.list_variables(condition);
        let named = self.list_named_tests(named, &variables);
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

    /// Returns each of the `named` conditions that tests only `variables`, and its negation.
    fn list_named_tests(&self, named: &[(String, Condition)], variables: &[Variable]) -> Vec<Test> {
        const COST: usize = 3;
        let mut tests = Vec::new();
        for (name, condition) in named.iter().filter(|&&(_, condition)| condition > Condition::TRUE) {
            if self.list_variables(*condition).iter().all(|variable| variables.binary_search(variable).is_ok()) {
                let negation = if name.contains(" = ") { name.replace(" = ", " != ") } else { format!("not {name}") };
                tests.push(Test {
                    text: name.clone(),
                    negated_text: negation.clone(),
                    condition: *condition,
                    cost: COST,
                });
                tests.push(Test {
                    text: negation,
                    negated_text: name.clone(),
                    condition: self.not(*condition),
                    cost: COST,
                });
            }
        }
        tests
    }

    /// Returns whether `variable` stands for no test that a template has.
    fn is_internal(&self, variable: Variable) -> bool {
        use Function::{Exists, Fails, IsRunning, Opaque};
        self.get_variable_info(variable).is_some_and(|info| {
            info.term == TermId::INVALID
                || matches!(self.get_function(info.term), Some(Exists | Fails | IsRunning | Opaque))
        })
    }

    /// Returns tests of the variables of `condition` that are true on `required` and false on `excluded`.
    fn find_cover(&self, condition: Condition, required: Condition, excluded: Condition, named: &[Test]) -> Cover {
        let mut uncovered = if excluded.is_false() { Condition::FALSE } else { required };
        let mut clauses = Vec::new();
        let step_limit = self.get_step_count() + MAX_COVER_STEPS;
        while !uncovered.is_false() && clauses.len() < MAX_CLAUSES && self.get_step_count() <= step_limit {
            // The path is restricted to the variables of `condition`, which imply it by themselves.
            let path = self.list_path_tests(condition, uncovered);
            let covered = self.and(required, self.and_all(path.iter().map(|test| test.condition)));
            let tests = self.select_tests(covered, excluded, path, named);
            let condition = self.and_all(tests.iter().map(|test| test.condition));
            uncovered = self.and_not(uncovered, condition);
            clauses.push(Clause { condition, tests });
        }
        for index in (0..clauses.len()).rev() {
            let others = clauses[..index].iter().chain(&clauses[index + 1..]).map(|clause| clause.condition);
            let others = self.or_all(others);
            if self.implies(self.and(required, clauses[index].condition), others) {
                clauses.remove(index);
            }
        }
        clauses.sort_by_cached_key(|clause| self.list_variables(clause.condition));
        Cover { clauses: clauses.into_iter().map(|clause| clause.tests).collect(), is_complete: uncovered.is_false() }
    }

    /// Returns the strongest test of `variable` that `condition` implies; `None` if there is none.
    fn project_condition(&self, condition: Condition, variable: Variable) -> Option<Test> {
        let projection = self.eliminate_variables(condition, |other| other != variable);
        let node = self.get_node(projection).filter(|node| node.variable == variable)?;
        Some(self.create_test(variable, &self.list_intervals(&node, Condition::is_true)))
    }

    fn create_test(&self, variable: Variable, intervals: &[super::Interval]) -> Test {
        let (text, value_count) = self.format_test(variable, intervals);
        let condition = self.create_range_test(variable, intervals);
        let complement = self.get_node(condition).map(|node| self.list_intervals(&node, Condition::is_false));
        let (negated_text, _) = self.format_test(variable, &complement.unwrap_or_default());
        Test { text, negated_text, condition, cost: 2 * value_count }
    }

    /// Returns the tests along one path through `condition` that meets `target`, the oldest variable first.
    fn list_path_tests(&self, mut condition: Condition, mut target: Condition) -> Vec<Test> {
        let mut tests = Vec::new();
        while let Some(node) = self.get_node(condition) {
            let mut children = Vec::from_iter(node.list_children().filter(|child| !child.is_false()));
            children.sort_by_key(|&child| self.get_height(child));
            let create =
                |child| (child, self.create_test(node.variable, &self.list_intervals(&node, |other| other == child)));
            let mut candidates = children.into_iter().map(create);
            let Some((child, test)) = candidates.find(|(_, test)| self.intersects(test.condition, target)) else {
                break;
            };
            condition = child;
            target = self.and(target, test.condition);
            tests.push(test);
        }
        tests.reverse();
        tests
    }

    /// Returns the cheapest tests, of `tests` and of the `named` ones that `covered` implies, that rule out as much
    /// of `excluded` as all of them do.
    fn select_tests(&self, covered: Condition, excluded: Condition, tests: Vec<Test>, named: &[Test]) -> Vec<Test> {
        let named = Vec::from_iter(named.iter().filter(|test| self.implies(covered, test.condition)).cloned());
        let keeping_named = self.remove_redundant_tests(excluded, [&tests[..], &named[..]].concat());
        let keeping_plain = self.remove_redundant_tests(excluded, [named, tests].concat());
        let get_cost = |tests: &[Test]| tests.iter().map(|test| test.cost).sum::<usize>();
        if get_cost(&keeping_named) < get_cost(&keeping_plain) { keeping_named } else { keeping_plain }
    }

    /// Removes each test, the first one first, that the others make unnecessary.
    fn remove_redundant_tests(&self, excluded: Condition, tests: Vec<Test>) -> Vec<Test> {
        let mut suffixes = vec![excluded];
        for test in tests.iter().rev() {
            suffixes.push(self.and(suffixes[suffixes.len() - 1], test.condition));
        }
        let remainder = suffixes.pop();
        let mut prefix = Condition::TRUE;
        let mut needed = Vec::new();
        for test in tests {
            if suffixes.pop().map(|suffix| self.and(prefix, suffix)) != remainder {
                prefix = self.and(prefix, test.condition);
                needed.push(test);
            }
        }
        needed
    }
}
