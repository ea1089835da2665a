//! Presence conditions, as a reduced ordered decision diagram.
//!
//! Every variable is an integer and every edge is an interval, so booleans, choices, numbers and versions share one
//! representation. Equal conditions have equal ids. The newest variable is at the root, which makes it cheap to
//! extend a running conjunction or disjunction.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::rc::Rc;

use foldhash::fast::RandomState;
use foldhash::{HashMap, HashSet};
use indexmap::{Equivalent, IndexMap};

/// The steps that one operation may take, and the same once the diagram has grown to `LARGE_NODE_COUNT`.
const MAX_STEPS: usize = 20_000;
const MAX_STEPS_WHEN_LARGE: usize = 200;
const LARGE_NODE_COUNT: usize = 200_000;
/// Bounds the recursion of every operation.
const MAX_HEIGHT: u32 = 1500;

/// A set of assignments.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct Condition(u32);

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct Variable(u32);

/// An inclusive range of a variable's values.
pub(crate) type Interval = (i64, i64);

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Connective {
    And,
    Or,
    AndNot,
    Xor,
}

/// An operation on two conditions.
pub(crate) type Formula = (Connective, Condition, Condition);

/// A test of one variable. Each edge starts at its key and ends before the next edge's.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Node {
    pub variable: Variable,
    pub edges: Rc<[(i64, Condition)]>,
}

#[derive(Clone, Copy)]
struct Domain {
    bounds: Interval,
    nesting: Nesting,
    /// The operation that the variable abbreviates, because its diagram was too large.
    formula: Option<Formula>,
}

/// A [`Node`] that is not allocated yet.
#[derive(Hash)]
struct NodeKey<'a>(Variable, &'a [(i64, Condition)]);

#[derive(Clone, Copy)]
struct Depths {
    height: u32,
    nesting: Nesting,
}

/// How deep the terms are that a variable or a condition depends on.
#[derive(Clone, Copy, Default)]
pub(crate) struct Nesting {
    /// The nesting depth of the innermost loop item.
    pub loop_depth: u32,
    pub term_height: u32,
}

impl Nesting {
    fn max(self, other: Self) -> Self {
        Self { loop_depth: self.loop_depth.max(other.loop_depth), term_height: self.term_height.max(other.term_height) }
    }
}

#[derive(Default)]
struct Tables {
    domains: Vec<Domain>,
    /// The id of a node is its index plus 2.
    nodes: IndexMap<Node, Depths, RandomState>,
    results: HashMap<Formula, Condition>,
    /// The edges of the nodes that the current operation is building, the innermost last.
    edge_stack: Vec<(i64, Condition)>,
    step_count: usize,
}

#[derive(Default)]
pub(crate) struct Diagram(RefCell<Tables>);

impl Condition {
    pub const FALSE: Self = Self(0);
    pub const TRUE: Self = Self(1);

    pub(super) fn get_id(self) -> u32 {
        self.0
    }

    pub fn is_false(self) -> bool {
        self == Self::FALSE
    }

    pub fn is_true(self) -> bool {
        self == Self::TRUE
    }
}

impl From<bool> for Condition {
    fn from(value: bool) -> Self {
        Self(value.into())
    }
}

impl Connective {
    pub fn evaluate(self, left: bool, right: bool) -> bool {
        match self {
            Self::And => left && right,
            Self::Or => left || right,
            Self::AndNot => left && !right,
            Self::Xor => left != right,
        }
    }
}

impl Node {
    pub fn get_child(&self, value: i64) -> Condition {
        let (_, child) = self.edges[self.edges.partition_point(|&(start, _)| start <= value).saturating_sub(1)];
        child
    }

    pub fn list_children(&self) -> impl Iterator<Item = Condition> {
        self.edges.iter().map(|&(_, child)| child)
    }
}

impl Equivalent<Node> for NodeKey<'_> {
    fn equivalent(&self, node: &Node) -> bool {
        self.0 == node.variable && *self.1 == *node.edges
    }
}

impl Diagram {
    pub fn create_variable(&self, bounds: Interval, nesting: Nesting) -> Variable {
        self.0.borrow_mut().add_variable(Domain { bounds, nesting, formula: None })
    }

    pub fn get_bounds(&self, variable: Variable) -> Interval {
        self.0.borrow().domains[variable.0 as usize].bounds
    }

    pub fn get_formula(&self, variable: Variable) -> Option<Formula> {
        self.0.borrow().domains[variable.0 as usize].formula
    }

    /// Returns the root test of `condition`; `None` for a constant.
    pub fn get_node(&self, condition: Condition) -> Option<Node> {
        self.0.borrow().get_entry(condition).map(|(node, _)| node.clone())
    }

    pub fn get_height(&self, condition: Condition) -> u32 {
        self.0.borrow().get_entry(condition).map_or(0, |(_, depths)| depths.height)
    }

    pub fn get_loop_depth(&self, condition: Condition) -> u32 {
        self.0.borrow().get_nesting(condition).loop_depth
    }

    pub fn get_variable_loop_depth(&self, variable: Variable) -> u32 {
        self.0.borrow().domains[variable.0 as usize].nesting.loop_depth
    }

    pub fn get_term_height(&self, condition: Condition) -> u32 {
        self.0.borrow().get_nesting(condition).term_height
    }

    /// Returns the work of all operations so far.
    pub fn get_step_count(&self) -> usize {
        self.0.borrow().step_count
    }

    /// Returns the intervals of the edges of `node` whose child satisfies `is_selected`, merging adjacent ones.
    pub fn list_intervals(&self, node: &Node, is_selected: impl Fn(Condition) -> bool) -> Vec<Interval> {
        let mut intervals: Vec<Interval> = Vec::new();
        for (index, &(start, _)) in node.edges.iter().enumerate().filter(|&(_, &(_, child))| is_selected(child)) {
            let end = node
                .edges
                .get(index + 1)
                .map_or_else(|| self.get_bounds(node.variable).1, |(next_start, _)| next_start - 1);
            match intervals.last_mut() {
                Some((_, last_end)) if *last_end + 1 == start => *last_end = end,
                _ => intervals.push((start, end)),
            }
        }
        intervals
    }

    /// Returns the condition that `variable` is in one of `intervals`, which are sorted and disjoint.
    pub fn create_range_test(&self, variable: Variable, intervals: &[Interval]) -> Condition {
        let (min, max) = self.get_bounds(variable);
        let mut edges = vec![(min, Condition::FALSE)];
        for (start, end) in intervals.iter().map(|&(start, end)| (start.max(min), end.min(max))) {
            if start <= end {
                edges.pop_if(|(last_start, _)| *last_start == start);
                edges.push((start, Condition::TRUE));
                edges.extend((end < max).then(|| (end + 1, Condition::FALSE)));
            }
        }
        self.0.borrow_mut().intern_node(variable, edges)
    }

    pub fn and(&self, left: Condition, right: Condition) -> Condition {
        match (left.min(right), left.max(right)) {
            (Condition::TRUE, other) => other,
            (left, right) => self.combine((Connective::And, left, right)),
        }
    }

    pub fn or(&self, left: Condition, right: Condition) -> Condition {
        self.combine((Connective::Or, left.min(right), left.max(right)))
    }

    pub fn and_not(&self, left: Condition, right: Condition) -> Condition {
        self.combine((Connective::AndNot, left, right))
    }

    pub fn xor(&self, left: Condition, right: Condition) -> Condition {
        self.combine((Connective::Xor, left.min(right), left.max(right)))
    }

    pub fn not(&self, condition: Condition) -> Condition {
        self.and_not(Condition::TRUE, condition)
    }

    pub fn intersects(&self, left: Condition, right: Condition) -> bool {
        !self.and(left, right).is_false()
    }

    pub fn implies(&self, premise: Condition, conclusion: Condition) -> bool {
        self.and_not(premise, conclusion).is_false()
    }

    pub fn or_all(&self, conditions: impl IntoIterator<Item = Condition>) -> Condition {
        self.sort_by_root(conditions).into_iter().fold(Condition::FALSE, |union, next| self.or(union, next))
    }

    pub fn and_all(&self, conditions: impl IntoIterator<Item = Condition>) -> Condition {
        self.sort_by_root(conditions).into_iter().fold(Condition::TRUE, |product, next| self.and(product, next))
    }

    /// Returns the variables that `condition` tests, the oldest first.
    pub fn list_variables(&self, condition: Condition) -> Vec<Variable> {
        let variables = BTreeSet::from_iter(self.list_nodes([condition]).into_iter().map(|node| node.variable));
        variables.into_iter().collect()
    }

    /// Returns the intervals of `variable` within which none of `conditions` depends on it.
    pub fn list_partition(&self, conditions: impl IntoIterator<Item = Condition>, variable: Variable) -> Vec<Interval> {
        let nodes = self.list_nodes(conditions).into_iter().filter(|node| node.variable == variable);
        let starts =
            BTreeSet::from_iter(nodes.flat_map(|node| Vec::from_iter(node.edges.iter().map(|&(start, _)| start))));
        let ends = starts.iter().skip(1).map(|next| next - 1).chain([self.get_bounds(variable).1]);
        starts.iter().copied().zip(ends).collect()
    }

    fn list_nodes(&self, conditions: impl IntoIterator<Item = Condition>) -> Vec<Node> {
        let mut visited = HashSet::default();
        let mut pending = Vec::from_iter(conditions);
        let mut nodes = Vec::new();
        while let Some(condition) = pending.pop() {
            if let Some(node) = self.get_node(condition).filter(|_| visited.insert(condition)) {
                pending.extend(node.list_children());
                nodes.push(node);
            }
        }
        nodes
    }

    /// Quantifies existentially over the variables that satisfy `is_quantified`.
    pub fn eliminate_variables(&self, condition: Condition, is_quantified: impl Fn(Variable) -> bool) -> Condition {
        self.rewrite_nodes(condition, &mut HashMap::default(), &|variable, edges| {
            is_quantified(variable).then(|| self.or_all(edges.iter().map(|&(_, child)| child)))
        })
    }

    /// Quantifies existentially over the variables that depend on a loop item at `depth` or deeper.
    pub fn eliminate_loop_variables(&self, condition: Condition, depth: u32) -> Condition {
        if self.get_loop_depth(condition) < depth {
            return condition;
        }
        self.eliminate_variables(condition, |variable| self.get_variable_loop_depth(variable) >= depth)
    }

    /// Substitutes `value` for `variable`.
    pub fn assign_variable(&self, condition: Condition, variable: Variable, value: i64) -> Condition {
        self.rewrite_nodes(condition, &mut HashMap::default(), &|tested, edges| {
            (tested == variable).then(|| Node { variable, edges: edges.into() }.get_child(value))
        })
    }

    /// Rebuilds `condition` bottom-up. `replace` gets each variable with its rebuilt edges.
    fn rewrite_nodes(
        &self,
        condition: Condition,
        results: &mut HashMap<Condition, Condition>,
        replace: &impl Fn(Variable, &[(i64, Condition)]) -> Option<Condition>,
    ) -> Condition {
        let Some(Node { variable, edges }) = self.get_node(condition) else { return condition };
        if let Some(&result) = results.get(&condition) {
            return result;
        }
        let edges =
            Vec::from_iter(edges.iter().map(|&(key, child)| (key, self.rewrite_nodes(child, results, replace))));
        // A child that became an abbreviation has a newer variable, and so cannot stand below this one.
        let is_ordered =
            edges.iter().all(|&(_, child)| self.get_node(child).is_none_or(|child| child.variable < variable));
        let result = match replace(variable, &edges) {
            Some(result) => result,
            None if is_ordered => self.0.borrow_mut().intern_node(variable, edges),
            None => {
                let node = Node { variable, edges: edges.into() };
                let get_guard =
                    |child| self.create_range_test(variable, &self.list_intervals(&node, |other| other == child));
                self.or_all(node.edges.iter().map(|&(_, child)| self.and(get_guard(child), child)))
            }
        };
        results.insert(condition, result);
        result
    }

    fn sort_by_root(&self, conditions: impl IntoIterator<Item = Condition>) -> Vec<Condition> {
        let mut sorted = Vec::from_iter(conditions);
        let tables = self.0.borrow();
        sorted
            .sort_unstable_by_key(|&condition| (tables.get_entry(condition).map(|(node, _)| node.variable), condition));
        sorted.dedup();
        sorted
    }

    /// An operation that exceeds its budget becomes a new boolean variable. That loses precision and stays sound: what
    /// is proved for both values of the variable is true for its real value.
    fn combine(&self, formula: Formula) -> Condition {
        if let Some(result) = simplify_formula(formula) {
            return result;
        }
        let mut tables = self.0.borrow_mut();
        let mut budget = if tables.nodes.len() > LARGE_NODE_COUNT { MAX_STEPS_WHEN_LARGE } else { MAX_STEPS };
        tables.apply_formula(formula, &mut budget).unwrap_or_else(|| {
            tables.edge_stack.clear();
            let (_, left, right) = formula;
            let nesting = tables.get_nesting(left).max(tables.get_nesting(right));
            let domain = Domain { bounds: (0, 1), nesting, formula: Some(formula) };
            let variable = tables.add_variable(domain);
            let result = tables.intern_node(variable, vec![(0, Condition::FALSE), (1, Condition::TRUE)]);
            tables.results.insert(formula, result);
            result
        })
    }
}

impl Tables {
    fn add_variable(&mut self, domain: Domain) -> Variable {
        self.domains.push(domain);
        Variable(self.domains.len() as u32 - 1)
    }

    fn get_entry(&self, condition: Condition) -> Option<(&Node, &Depths)> {
        self.nodes.get_index(get_node_index(condition)?)
    }

    fn get_nesting(&self, condition: Condition) -> Nesting {
        self.get_entry(condition).map(|(_, depths)| depths.nesting).unwrap_or_default()
    }

    fn intern_node(&mut self, variable: Variable, edges: Vec<(i64, Condition)>) -> Condition {
        for edge in edges {
            self.push_edge(0, edge);
        }
        self.pop_node(variable, 0)
    }

    /// Adds `edge` to the node whose edges start at the index `start` of the stack.
    fn push_edge(&mut self, start: usize, edge: (i64, Condition)) {
        if self.edge_stack[start..].last().is_none_or(|last| last.1 != edge.1) {
            self.edge_stack.push(edge);
        }
    }

    /// Interns the node whose edges start at the index `start` of the stack.
    fn pop_node(&mut self, variable: Variable, start: usize) -> Condition {
        let id = match &self.edge_stack[start..] {
            [(_, only_child)] => *only_child,
            edges => {
                let index = self.nodes.get_index_of(&NodeKey(variable, edges)).unwrap_or_else(|| {
                    let mut depths = Depths { height: 1, nesting: self.domains[variable.0 as usize].nesting };
                    for (_, child) in
                        edges.iter().filter_map(|&(_, child)| self.nodes.get_index(get_node_index(child)?))
                    {
                        depths = Depths {
                            height: depths.height.max(child.height + 1),
                            nesting: depths.nesting.max(child.nesting),
                        };
                    }
                    self.nodes.insert_full(Node { variable, edges: edges.into() }, depths).0
                });
                Condition(index as u32 + 2)
            }
        };
        self.edge_stack.truncate(start);
        id
    }

    fn apply_formula(&mut self, formula: Formula, budget: &mut usize) -> Option<Condition> {
        if let Some(result) = simplify_formula(formula).or_else(|| self.results.get(&formula).copied()) {
            return Some(result);
        }
        *budget = budget.checked_sub(1)?;
        self.step_count += 1;
        let (connective, left, right) = formula;
        let left_node = self.get_entry(left).map(|(node, _)| node.clone());
        let right_node = self.get_entry(right).map(|(node, _)| node.clone());
        let variable = left_node.iter().chain(&right_node).map(|node| node.variable).max()?;
        let (min, _) = self.domains[variable.0 as usize].bounds;
        // An operand that does not test `variable` has one edge, to itself.
        let left_whole = [(min, left)];
        let right_whole = [(min, right)];
        let mut left_edges =
            left_node.as_ref().filter(|node| node.variable == variable).map_or(&left_whole[..], |node| &node.edges);
        let mut right_edges =
            right_node.as_ref().filter(|node| node.variable == variable).map_or(&right_whole[..], |node| &node.edges);
        let stack_start = self.edge_stack.len();
        loop {
            let (left_start, left_child) = left_edges[0];
            let (right_start, right_child) = right_edges[0];
            let child = self.apply_formula((connective, left_child, right_child), budget)?;
            // A memoized abbreviation is newer than `variable`, so it cannot be a child.
            if self
                .get_entry(child)
                .is_some_and(|(node, depths)| node.variable >= variable || depths.height >= MAX_HEIGHT)
            {
                return None;
            }
            self.push_edge(stack_start, (left_start.max(right_start), child));
            let left_next = left_edges.get(1).map(|&(start, _)| start);
            let right_next = right_edges.get(1).map(|&(start, _)| start);
            let Some(next) = left_next.into_iter().chain(right_next).min() else { break };
            if left_next == Some(next) {
                left_edges = &left_edges[1..];
            }
            if right_next == Some(next) {
                right_edges = &right_edges[1..];
            }
        }
        let result = self.pop_node(variable, stack_start);
        self.results.insert(formula, result);
        Some(result)
    }
}

fn get_node_index(condition: Condition) -> Option<usize> {
    Some(condition.0.checked_sub(2)? as usize)
}

/// Returns the result if it is a constant or one of the operands.
#[inline]
fn simplify_formula((connective, left, right): Formula) -> Option<Condition> {
    if left != right && left.min(right) > Condition::TRUE {
        return None;
    }
    let other = left.max(right);
    if other <= Condition::TRUE {
        return Some(connective.evaluate(left.is_true(), right.is_true()).into());
    }
    let evaluate_for = |value: bool| {
        let get_value = |operand: Condition| if operand == other { value } else { operand.is_true() };
        connective.evaluate(get_value(left), get_value(right))
    };
    match (evaluate_for(false), evaluate_for(true)) {
        (true, false) => None,
        (false, true) => Some(other),
        (constant, _) => Some(constant.into()),
    }
}
