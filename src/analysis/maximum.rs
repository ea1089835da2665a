//! Finds the assignment that maximizes a weighted sum of conditions, such as the token count of a prompt.

use std::collections::BTreeMap;
use std::rc::Rc;

use foldhash::HashMap;

use super::{AnalysisArena, Condition, Variable};

/// After this many branchings, the remaining groups are solved greedily.
const MAX_BRANCHINGS: usize = 4000;

/// A condition and its weight.
type Weighted = (Condition, u64);

#[derive(Clone, Default)]
struct Solution {
    sum: u64,
    /// The sum is attained where all of these are true.
    conditions: Vec<Condition>,
}

struct Maximizer<'a> {
    arena: &'a AnalysisArena,
    variables: HashMap<Condition, Rc<[Variable]>>,
    solutions: HashMap<Vec<Weighted>, Solution>,
}

impl AnalysisArena {
    /// Returns the largest sum of weights within `given`, and a condition under which it is attained.
    pub fn find_maximum(&self, mut weighted: Vec<Weighted>, given: Condition) -> (u64, Condition) {
        // `given` outweighs everything else together.
        let given_weight = sum_weights(&weighted) + 1;
        weighted.push((given, given_weight));
        let mut maximizer = Maximizer { arena: self, variables: HashMap::default(), solutions: HashMap::default() };
        let Solution { sum, conditions } = maximizer.maximize_sum(weighted);
        (sum.saturating_sub(given_weight), self.and_all(conditions))
    }
}

fn sum_weights(weighted: &[Weighted]) -> u64 {
    weighted.iter().map(|&(_, weight)| weight).sum()
}

impl Maximizer<'_> {
    /// Conditions that share no variable are maximized independently.
    fn maximize_sum(&mut self, weighted: Vec<Weighted>) -> Solution {
        let mut merged = BTreeMap::<Condition, u64>::new();
        for (condition, weight) in weighted.into_iter().filter(|(condition, _)| !condition.is_false()) {
            *merged.entry(condition).or_default() += weight;
        }
        let mut solution = Solution::default();
        for group in self.group_by_variables(&Vec::from_iter(merged)) {
            let Solution { sum, conditions } = self.maximize_group(group);
            solution.sum += sum;
            solution.conditions.extend(conditions);
        }
        solution
    }

    /// Splits `weighted` into sorted groups that share no variable.
    fn group_by_variables(&mut self, weighted: &[Weighted]) -> Vec<Vec<Weighted>> {
        let mut indices_by_variable = HashMap::<Variable, Vec<usize>>::default();
        for (index, &(condition, _)) in weighted.iter().enumerate() {
            for &variable in &*self.list_variables(condition) {
                indices_by_variable.entry(variable).or_default().push(index);
            }
        }
        let mut is_grouped = vec![false; weighted.len()];
        let mut groups = Vec::new();
        for start in 0..weighted.len() {
            let mut pending = vec![start];
            let mut group = Vec::new();
            while let Some(index) = pending.pop() {
                if !std::mem::replace(&mut is_grouped[index], true) {
                    let (condition, weight) = weighted[index];
                    group.push((condition, weight));
                    let variables = self.list_variables(condition);
                    pending
                        .extend(variables.iter().filter_map(|variable| indices_by_variable.remove(variable)).flatten());
                }
            }
            group.sort_unstable();
            groups.push(group);
        }
        groups
    }

    fn maximize_group(&mut self, group: Vec<Weighted>) -> Solution {
        let arena = self.arena;
        if let Some(solution) = self.solutions.get(&group) {
            return solution.clone();
        }
        let conditions: Vec<Condition> = group.iter().map(|&(condition, _)| condition).collect();
        let all = arena.and_all(conditions.iter().copied());
        if !all.is_false() {
            return Solution { sum: sum_weights(&group), conditions: vec![all] };
        }
        if self.solutions.len() > MAX_BRANCHINGS {
            return self.maximize_greedily(group);
        }
        let variable = self.choose_variable(&conditions);
        let mut best = Solution::default();
        for interval @ (value, _) in arena.list_partition(conditions, variable) {
            let assign = |&(condition, weight): &Weighted| (arena.assign_variable(condition, variable, value), weight);
            let mut solution = self.maximize_sum(group.iter().map(assign).collect());
            if solution.sum > best.sum {
                solution.conditions.push(arena.create_range_test(variable, &[interval]));
                best = solution;
            }
        }
        self.solutions.entry(group).or_insert(best).clone()
    }

    fn maximize_greedily(&self, mut group: Vec<Weighted>) -> Solution {
        group.sort_by_key(|&(_, weight)| std::cmp::Reverse(weight));
        let mut sum = 0;
        let mut all = Condition::TRUE;
        for (condition, weight) in group {
            if self.arena.intersects(all, condition) {
                sum += weight;
                all = self.arena.and(all, condition);
            }
        }
        Solution { sum, conditions: vec![all] }
    }

    /// Returns the middle one of the most used variables, which splits a chain in half.
    fn choose_variable(&mut self, conditions: &[Condition]) -> Variable {
        let mut counts = BTreeMap::<Variable, usize>::new();
        for &condition in conditions {
            for &variable in &*self.list_variables(condition) {
                *counts.entry(variable).or_default() += 1;
            }
        }
        let max_count = counts.values().copied().max().unwrap_or(0);
        counts.retain(|_, count| *count == max_count);
        let most_used: Vec<Variable> = counts.into_keys().collect();
        most_used[most_used.len() / 2]
    }

    fn list_variables(&mut self, condition: Condition) -> Rc<[Variable]> {
        self.variables.entry(condition).or_insert_with(|| self.arena.list_variables(condition).into()).clone()
    }
}
