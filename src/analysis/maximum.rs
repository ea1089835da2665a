//! Finds the assignment that maximizes a weighted sum of conditions, such as the token count of a prompt.

use std::rc::Rc;

use foldhash::HashMap;
use indexmap::IndexMap;

use super::{AnalysisArena, Condition, Variable};

/// After this many branchings, the remaining groups are solved greedily.
const MAX_BRANCHINGS: usize = 4000;

type Weighted = (Condition, u64);

/// A sum, and the conditions that attain it.
type Solution = (u64, Vec<Condition>);

struct Maximizer<'a> {
    arena: &'a AnalysisArena,
    variables: HashMap<Condition, Rc<[Variable]>>,
    solutions: HashMap<Vec<Weighted>, Solution>,
}

impl AnalysisArena {
    /// Returns the largest sum of weights within `given`, and a condition under which it is attained.
    pub fn find_maximum(&self, mut weighted: Vec<Weighted>, given: Condition) -> (u64, Condition) {
        // `given` outweighs everything else together.
        let given_weight = weighted.iter().map(|it| it.1).sum::<u64>() + 1;
        weighted.push((given, given_weight));
        let mut maximizer = Maximizer { arena: self, variables: HashMap::default(), solutions: HashMap::default() };
        let (sum, conditions) = maximizer.maximize_sum(weighted);
        (sum.saturating_sub(given_weight), self.and_all(conditions))
    }
}

impl Maximizer<'_> {
    /// Conditions that share no variable are maximized independently.
    fn maximize_sum(&mut self, mut weighted: Vec<Weighted>) -> Solution {
        weighted.sort_unstable();
        let merged = weighted
            .chunk_by(|left, right| left.0 == right.0)
            .map(|group| (group[0].0, group.iter().map(|it| it.1).sum()));
        let weighted = Vec::from_iter(merged.filter(|it: &Weighted| !it.0.is_false()));
        let mut users = HashMap::<Variable, Vec<usize>>::default();
        for (index, &(condition, _)) in weighted.iter().enumerate() {
            self.list_variables(condition).iter().for_each(|&variable| users.entry(variable).or_default().push(index));
        }
        let (mut is_grouped, mut solution) = (vec![false; weighted.len()], (0, Vec::new()));
        for start in 0..weighted.len() {
            let (mut pending, mut group) = (vec![start], Vec::new());
            while let Some(index) = pending.pop() {
                if !std::mem::replace(&mut is_grouped[index], true) {
                    group.push(weighted[index]);
                    pending.extend(
                        self.list_variables(weighted[index].0).iter().filter_map(|it| users.remove(it)).flatten(),
                    );
                }
            }
            group.sort_unstable();
            let (sum, conditions) = self.maximize_group(group);
            solution.0 += sum;
            solution.1.extend(conditions);
        }
        solution
    }

    fn maximize_group(&mut self, mut group: Vec<Weighted>) -> Solution {
        let arena = self.arena;
        if let Some(solution) = self.solutions.get(&group) {
            return solution.clone();
        }
        let all = arena.and_all(group.iter().map(|it| it.0));
        if !all.is_false() {
            return (group.iter().map(|it| it.1).sum(), vec![all]);
        }
        if self.solutions.len() > MAX_BRANCHINGS {
            group.sort_by_key(|it| std::cmp::Reverse(it.1));
            let add = |(sum, all), &(condition, weight): &Weighted| {
                if arena.intersects(all, condition) { (sum + weight, arena.and(all, condition)) } else { (sum, all) }
            };
            let (sum, all) = group.iter().fold((0, Condition::TRUE), add);
            return (sum, vec![all]);
        }
        // The middle one of the most used variables splits a chain in half.
        let mut counts = IndexMap::<Variable, usize>::new();
        group.iter().for_each(|it| {
            self.list_variables(it.0).iter().for_each(|&variable| *counts.entry(variable).or_default() += 1)
        });
        let max_count = counts.values().copied().max().unwrap_or(0);
        let mut most_used = Vec::from_iter(counts.into_iter().filter(|it| it.1 == max_count).map(|it| it.0));
        most_used.sort_unstable();
        let variable = most_used[most_used.len() / 2];
        let mut best = (0, Vec::new());
        for interval in arena.list_partition(group.iter().map(|it| it.0), variable) {
            let (sum, mut conditions) = self.maximize_sum(
                group.iter().map(|&(it, weight)| (arena.assign_variable(it, variable, interval.0), weight)).collect(),
            );
            if sum > best.0 {
                conditions.push(arena.is_within(variable, &[interval]));
                best = (sum, conditions);
            }
        }
        self.solutions.entry(group).or_insert(best).clone()
    }

    fn list_variables(&mut self, condition: Condition) -> Rc<[Variable]> {
        self.variables.entry(condition).or_insert_with(|| self.arena.list_variables(condition).into()).clone()
    }
}
