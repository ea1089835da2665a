//! Generates input values from an input's declaration, its shape, and the requirements of a condition.

use serde_json::{Map, Value as Json};

use super::Sampler;
use super::shape::{AccessStep, Shape};
use crate::pack::{Data, Input, Kind};

const MAX_ELEMENTS: usize = 3000;
const MAX_TEXT_LENGTH: usize = 100_000;
/// With more keys than this, a probe's map has only those that it reads, so that each probe has a bounded cost.
const MAX_UNREAD_KEYS: usize = 32;

/// What a condition requires of a value.
#[derive(Clone)]
pub(super) enum Requirement {
    Equal(Json),
    Length(usize),
    Truth(bool),
    Contains(String),
    Prefix(String),
    Suffix(String),
    Missing,
}

/// A requirement on the part of an input that `steps` lead to.
#[derive(Clone)]
pub(super) struct PartRequirement {
    pub steps: Vec<AccessStep>,
    pub requirement: Requirement,
}

impl Requirement {
    fn get_contained_text(&self) -> Option<&str> {
        if let Self::Contains(text) = self { Some(text) } else { None }
    }
}

pub(super) struct Generator<'a> {
    pub input: &'a Input,
    pub sampler: &'a mut Sampler,
    pub requirements: Vec<PartRequirement>,
    pub may_omit_keys: bool,
    /// Whether the goal is that one operation fails. A nested list that it does not read is then empty.
    pub is_probe: bool,
    pub is_guessed: bool,
    pub steps: Vec<AccessStep>,
}

impl Generator<'_> {
    pub fn generate_input(&mut self, shape: Option<&Shape>) -> Json {
        let input = self.input;
        let mut samples = Vec::from_iter(input.examples.iter().map(Data::to_json).chain(input.default.clone()));
        if input.kind == Kind::List && !input.choices.is_empty() && self.requirements.is_empty() {
            return input.choices.iter().filter(|_| self.sampler.random.bool()).cloned().collect();
        }
        if input.is_finite() && self.requirements.is_empty() && !input.choices.is_empty() {
            return input.choices[self.sampler.pick_index(input.choices.len())].clone();
        }
        let fields = (!input.fields.is_empty()).then(|| Data::Map(input.fields.clone()).to_json());
        samples.extend(
            fields
                .or(input.choices.first().cloned())
                .map(|sample| if input.kind == Kind::List { Json::Array(vec![sample]) } else { sample }),
        );
        let mut value = self.generate_value(Some(input.kind), &Vec::from_iter(&samples), shape);
        if let (Json::Array(items), Some(first)) = (&mut value, input.choices.first()) {
            for item in items.iter_mut().filter(|item| !input.choices.contains(item)) {
                item.clone_from(first);
            }
        }
        value
    }

    /// `samples` are the values that the pack shows for this part of the input.
    fn generate_value(&mut self, kind: Option<Kind>, samples: &[&Json], shape: Option<&Shape>) -> Json {
        let own_parts = self.requirements.iter().filter(|part| part.steps == self.steps);
        let requirements: Vec<Requirement> = own_parts.map(|part| part.requirement.clone()).collect();
        let mut truth = None;
        let mut length = None;
        for requirement in &requirements {
            match requirement {
                Requirement::Equal(value) => return value.clone(),
                Requirement::Truth(value) => truth = truth.or(Some(*value)),
                Requirement::Length(value) => length = length.or(Some(*value)),
                _ => {}
            }
        }
        let kind = kind.or_else(|| samples.iter().find_map(|sample| Kind::from_value(sample))).unwrap_or_else(|| {
            self.is_guessed = true;
            match shape.map(|shape| (shape.kind, shape.children.keys().next())) {
                Some((Some(kind), _)) => kind,
                Some((_, Some(AccessStep::Key(_)))) => Kind::Map,
                Some((_, Some(AccessStep::Element))) => Kind::List,
                _ => Kind::Text,
            }
        });
        let length = length.or((truth == Some(false)).then_some(0));
        match kind {
            Kind::Bool => truth.unwrap_or_else(|| self.sampler.pick_index(2) == 0).into(),
            Kind::Integer | Kind::Number if truth == Some(false) => 0.into(),
            Kind::Integer => (self.sampler.pick_number() as i64).into(),
            Kind::Number => (self.sampler.pick_number() + [0.0, 0.0, 0.456][self.sampler.random.usize(..3)]).into(),
            Kind::Text => self.generate_text(&requirements, length).into(),
            Kind::List => self.generate_list(&requirements, length, samples, shape).into(),
            Kind::Map if length == Some(0) => Map::new().into(),
            Kind::Map => self.generate_map(&requirements, length, samples, shape).into(),
        }
    }

    fn generate_text(&mut self, requirements: &[Requirement], length: Option<usize>) -> String {
        let mut prefix = String::new();
        let mut middle = String::new();
        let mut suffix = String::new();
        for requirement in requirements {
            match requirement {
                Requirement::Prefix(text) => prefix.clone_from(text),
                Requirement::Suffix(text) => suffix.clone_from(text),
                Requirement::Contains(text) => {
                    middle.extend([if middle.is_empty() { "" } else { " " }, &self.sampler.vary_case(text)])
                }
                _ => {}
            }
        }
        let is_constrained = length.is_some() || !(prefix.is_empty() && middle.is_empty() && suffix.is_empty());
        if !is_constrained || length.is_none() && !self.sampler.is_first_try && self.sampler.random.bool() {
            middle += &self.generate_free_text();
        }
        let used = [&prefix, &middle, &suffix].iter().map(|part| part.chars().count()).sum();
        format!("{prefix}{middle}{}{suffix}", generate_words(length.unwrap_or(0).saturating_sub(used)))
    }

    fn generate_free_text(&mut self) -> String {
        let sampler = &mut *self.sampler;
        sampler.serial_number += 1;
        // Successive words are distinct and unsorted.
        let word = format!("{}{}", ["beta", "Alpha", "gamma"][sampler.serial_number % 3], sampler.serial_number);
        let literal = sampler.pick_text().unwrap_or_else(|| word.clone());
        match sampler.pick_index(if self.steps.is_empty() { 8 } else { 12 }) {
            1 => literal,
            2 => format!(" {word} <One> & 'two' {literal} "),
            3 => String::new(),
            4 => generate_words(sampler.pick_length().clamp(30, MAX_TEXT_LENGTH) + 10),
            5 => sampler.vary_case(&literal),
            6 => format!("{word}\n\n{literal}, {}\n", sampler.pick_text().unwrap_or_default()),
            7 => generate_words(sampler.pick_length()),
            _ => word,
        }
    }

    fn generate_list(
        &mut self,
        requirements: &[Requirement],
        length: Option<usize>,
        samples: &[&Json],
        shape: Option<&Shape>,
    ) -> Vec<Json> {
        let mut items: Vec<Json> =
            requirements.iter().filter_map(Requirement::get_contained_text).map(Json::from).collect();
        let is_nested = self.steps.contains(&AccessStep::Element);
        let is_unread = matches!(self.steps.last(), Some(AccessStep::Key(key)) if !self.sampler.is_key_read(key));
        let free_length = match self.sampler.pick_index(8) {
            _ if self.is_probe && is_nested && is_unread => 0,
            index @ 0..4 => [2, 0, 3, 1][index],
            _ if is_nested => 2,
            _ => self.sampler.pick_length().max(4),
        };
        let length = length.map_or(free_length, |length| {
            if self.sampler.is_first_try || length == 0 { length } else { length.max(free_length) }
        });
        let samples = Vec::from_iter(samples.iter().filter_map(|sample| sample.as_array()).flatten());
        self.steps.push(AccessStep::Element);
        let all_requirements = self.requirements.clone();
        while items.len() < length.min(MAX_ELEMENTS) {
            let is_repeat = items.len() == 2 && !items[0].is_object() && self.sampler.random.bool();
            let item = if is_repeat {
                items[0].clone()
            } else {
                self.generate_value(None, &samples, shape.and_then(|shape| shape.children.get(&AccessStep::Element)))
            };
            items.push(item);
            // A condition on an item needs only one element that meets it.
            self.requirements.retain(|part| !part.steps.starts_with(&self.steps));
        }
        self.requirements = all_requirements;
        self.steps.pop();
        if !self.sampler.is_first_try {
            self.sampler.random.shuffle(&mut items[..length.min(4)]);
        }
        items
    }

    fn generate_map(
        &mut self,
        requirements: &[Requirement],
        length: Option<usize>,
        samples: &[&Json],
        shape: Option<&Shape>,
    ) -> Map<String, Json> {
        let shown_keys = samples.iter().filter_map(|sample| sample.as_object()).flat_map(|map| map.keys().cloned());
        let is_sparse = self.is_probe && shape.is_some_and(|shape| shape.children.len() > MAX_UNREAD_KEYS);
        let accessed_keys = shape.iter().flat_map(|shape| shape.children.keys()).filter_map(|step| match step {
            AccessStep::Key(key) if !is_sparse || self.sampler.is_key_read(key) => Some(key.to_string()),
            _ => None,
        });
        let required_keys = requirements.iter().filter_map(Requirement::get_contained_text).map(str::to_owned);
        let mut keys = indexmap::IndexSet::<String, foldhash::fast::RandomState>::from_iter(
            shown_keys.chain(accessed_keys).chain(required_keys),
        );
        let is_iterated = shape
            .is_none_or(|shape| shape.kind == Some(Kind::Map) || shape.children.contains_key(&AccessStep::Element));
        let minimum = length.unwrap_or(0).max(if is_iterated && keys.is_empty() { 2 } else { 0 }).min(MAX_ELEMENTS);
        keys.extend((keys.len()..minimum).rev().map(|index| format!("key{index}")));
        let is_record = !self.input.fields.is_empty() && self.steps.len() == usize::from(self.input.kind == Kind::List);
        keys.retain(|key| !is_record || self.input.fields.contains_key(key.as_str()));
        let mut map = Map::new();
        for key in keys {
            self.steps.push(AccessStep::Key(key.as_str().into()));
            let own_requirement = self.requirements.iter().find(|part| part.steps.starts_with(&self.steps));
            let is_omitted = match own_requirement {
                Some(PartRequirement { steps, requirement: Requirement::Missing }) => *steps == self.steps,
                Some(_) => false,
                None => self.may_omit_keys && self.sampler.random.usize(..4) == 0,
            };
            if !is_omitted {
                let child = shape.and_then(|shape| shape.children.get(&self.steps[self.steps.len() - 1]));
                let value = self.generate_value(
                    None,
                    &Vec::from_iter(samples.iter().filter_map(|sample| sample.get(&key))),
                    child,
                );
                map.insert(key, value);
            }
            self.steps.pop();
        }
        map
    }
}

/// Returns `length` characters of short, distinct words.
fn generate_words(length: usize) -> String {
    (0..)
        .flat_map(|index| format!("w{index} ").into_bytes())
        .map(char::from)
        .take(length.min(MAX_TEXT_LENGTH))
        .collect()
}
