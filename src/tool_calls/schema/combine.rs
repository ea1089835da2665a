//! Intersection of schemas, and merging of unions into one shape.

use std::mem::take;

use foldhash::fast::RandomState;
use indexmap::IndexMap;
use indexmap::map::Entry;

use super::keyword::is_annotation;
use super::node::{AdditionalProperties, Node, Property, Types};
use super::read::{Reader, make_opaque_node};

/// Longer lists are not deduplicated, which keeps merging linear.
const MAX_DEDUPLICATED_LENGTH: usize = 32;

impl<'a> Reader<'a> {
    /// Returns a node that accepts every value that both `a` and `b` accept.
    pub fn intersect_schemas(&mut self, mut a: Node<'a>, mut b: Node<'a>) -> Node<'a> {
        self.depth += 1;
        if a.reference == b.reference {
            b.reference = None;
        }
        if !is_annotation_only(&a) && !is_annotation_only(&b) {
            a = self.inline_reference(a);
            b = self.inline_reference(b);
        }
        if !a.is_bare() && !b.is_bare() {
            a = self.flatten_union(a);
            b = self.flatten_union(b);
        }
        // The alternatives already have their parent's types.
        let applied = if a.any_of.is_empty() { b.types } else { a.types };
        let mut node = self.merge_nodes(a, b);
        if node.types != applied {
            for branch in &mut node.any_of {
                narrow_types(branch, node.types);
            }
        }
        self.depth -= 1;
        node
    }

    /// Returns a node without reference or alternatives that accepts every value that `node` accepts.
    pub fn flatten_union(&mut self, node: Node<'a>) -> Node<'a> {
        let mut node = self.inline_reference(node);
        if let Some(reference) = node.reference.take() {
            return self.merge_nodes(node, make_opaque_node(reference.to_keyword()));
        }
        if node.any_of.is_empty() {
            return node;
        }
        if let Some(union @ (_, alternatives)) = node.union.take() {
            self.count_copy(alternatives);
            node.notes.push(union);
        }
        self.depth += 1;
        let branches = take(&mut node.any_of).into_iter().map(|branch| self.flatten_union(branch)).collect();
        self.depth -= 1;
        self.merge_nodes(node, merge_union(branches))
    }

    /// Merges `b` into `a`. If either has a reference or alternatives, the other is bare.
    fn merge_nodes(&mut self, mut a: Node<'a>, b: Node<'a>) -> Node<'a> {
        a.reference = a.reference.or(b.reference);
        a.union = a.union.or(b.union);
        a.any_of.extend(b.any_of);
        a.types = a.types & b.types;
        a.choices = a.choices.into_iter().chain(b.choices).min_by_key(|choices| choices.len());
        for (name, theirs) in b.properties {
            match a.properties.entry(name) {
                Entry::Vacant(entry) => {
                    entry.insert(theirs);
                }
                Entry::Occupied(mut ours) => *ours.get_mut() = self.intersect_properties(take(ours.get_mut()), theirs),
            }
        }
        a.additional_properties = match (a.additional_properties, b.additional_properties) {
            (AdditionalProperties::Allowed(ours), AdditionalProperties::Allowed(theirs)) => {
                AdditionalProperties::Allowed(self.intersect_schemas(*ours, *theirs).into())
            }
            (AdditionalProperties::Forbidden, _) | (_, AdditionalProperties::Forbidden) => {
                AdditionalProperties::Forbidden
            }
            (AdditionalProperties::Unspecified, others) | (others, AdditionalProperties::Unspecified) => others,
        };
        a.key_sets.extend(b.key_sets);
        // `items` starts at the end of the tuple, so only that of the longer tuple is kept.
        if a.tuple.len() < b.tuple.len() {
            a.tuple = b.tuple;
            a.items = b.items;
        } else if a.tuple.len() == b.tuple.len()
            && let Some(theirs) = b.items
        {
            a.items = Some(self.intersect_schemas(*a.items.unwrap_or_default(), *theirs).into());
        }
        for description in b.descriptions {
            push_unique(&mut a.descriptions, description);
        }
        for note in b.notes {
            push_unique(&mut a.notes, note);
        }
        for keyword @ (key, value) in b.keywords {
            match a.get_keyword(key) {
                None => a.keywords.push(keyword),
                Some(ours) if ours == value || is_annotation(key) => {}
                Some(_) => a.notes.push(keyword),
            }
        }
        a
    }

    fn intersect_properties(&mut self, a: Property<'a>, b: Property<'a>) -> Property<'a> {
        let node = match (a.is_conditional, b.is_conditional) {
            (false, false) => self.intersect_schemas(a.node, b.node),
            (false, true) => a.node,
            (true, false) => b.node,
            (true, true) => unite_nodes(vec![a.node, b.node]),
        };
        Property { node, required: a.required || b.required, is_conditional: a.is_conditional && b.is_conditional }
    }
}

fn is_annotation_only(node: &Node) -> bool {
    node.is_bare() && node.types == Types::ANY && node.keywords.iter().all(|(key, _)| is_annotation(key))
}

/// Restricts `branch` and its alternatives to `types`.
fn narrow_types(branch: &mut Node, types: Types) {
    branch.types = branch.types & types;
    for inner in &mut branch.any_of {
        narrow_types(inner, types);
    }
}

/// Returns one shape that accepts every value of `branches`.
fn merge_union(mut branches: Vec<Node>) -> Node {
    let mut merged = Node::from_types(Types::from_union(branches.iter().map(|branch| branch.types)));
    branches.retain(|branch| branch.types.intersects(Types::OBJECT));
    if branches.iter().any(Node::is_open) {
        merged.additional_properties = AdditionalProperties::Allowed(Box::default());
    }
    let allows_other_keys = |branch: &Node| match branch.additional_properties {
        // A branch that only lists required keys constrains no value.
        AdditionalProperties::Unspecified => {
            branch.properties.values().all(|property| property.is_conditional || is_annotation_only(&property.node))
        }
        _ => branch.is_open(),
    };
    let count = branches.len();
    let open_count = branches.iter().filter(|branch| allows_other_keys(branch)).count();
    let mut forms: IndexMap<_, Vec<_>, RandomState> = IndexMap::default();
    let mut key_sets = Vec::new();
    for branch in branches {
        let allows_other_keys = allows_other_keys(&branch);
        key_sets.push(branch.list_required_keys());
        for (name, form) in branch.properties {
            forms.entry(name).or_default().push((form, allows_other_keys));
        }
    }
    if count > 0 {
        merged.key_sets.push(key_sets);
    }
    for (name, forms) in forms {
        let is_conditional = forms.len() < count || forms.iter().any(|(form, _)| form.is_conditional);
        let required = forms.len() == count && forms.iter().all(|(form, _)| form.required);
        // A branch that allows other keys accepts this key with any value.
        let is_free = forms.iter().filter(|(_, allows_other_keys)| *allows_other_keys).count() < open_count;
        let node =
            if is_free { Node::default() } else { unite_nodes(forms.into_iter().map(|(form, _)| form.node).collect()) };
        merged.properties.insert(name, Property { node, required, is_conditional });
    }
    merged
}

/// Returns the union of `nodes`.
fn unite_nodes(nodes: Vec<Node>) -> Node {
    let mut distinct = Vec::new();
    for node in nodes {
        // Repeated unions are flattened, to bound the depth.
        if distinct.is_empty() && node.union.is_none() && !node.any_of.is_empty() && !node.has_annotations() {
            distinct = node.any_of;
        } else {
            push_unique(&mut distinct, node);
        }
    }
    Node::from_alternatives(distinct)
}

fn push_unique<T: PartialEq>(list: &mut Vec<T>, item: T) {
    if list.len() > MAX_DEDUPLICATED_LENGTH || !list.contains(&item) {
        list.push(item);
    }
}
