//! The variables of conditions: each encodes the value of one term as an integer.

use std::cell::RefCell;
use std::rc::Rc;

use foldhash::HashMap;
use indexmap::IndexSet;
use minijinja::Value;
use minijinja::value::Serde;
use serde_json::Value as Json;

use super::diagram::Nesting;
use super::{AnalysisArena, Condition, Interval, ModelField, Term, TermId, Type, Variable};
use crate::pack::Kind;
use crate::{Pack, Version};

/// How the value of a term maps to an integer.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Encoding {
    /// 1 if the value is true in a condition, else 0.
    Truth,
    Integer,
    /// An integer that is not negative.
    Length,
    /// The bits of a float, reordered so that they compare as it does.
    Float,
    /// 0 for empty text, the index of a literal that the term is compared with, or a larger number for any other value.
    Text,
    /// An index into a fixed list of values.
    Finite,
    /// See [`encode_version`].
    Version,
}

/// What a variable stands for.
pub(crate) struct VariableInfo {
    pub term: TermId,
    pub encoding: Encoding,
    /// The values of a `Finite` variable, or the literals of a `Text` one.
    pub values: RefCell<IndexSet<TermId>>,
}

#[derive(Default)]
pub(super) struct Variables {
    ids: RefCell<HashMap<(TermId, Encoding), Variable>>,
    infos: RefCell<HashMap<Variable, Rc<VariableInfo>>>,
    /// The values of each input with `choices`, by name and type.
    choices: HashMap<(String, Type), IndexSet<Json>>,
    model_values: HashMap<ModelField, IndexSet<Json>>,
}

impl Variables {
    pub fn new(packs: &[&Pack]) -> Self {
        let mut variables = Self::default();
        for pack in packs.iter().map(|pack| &pack.0) {
            for input in pack.manifest.inputs.iter().filter(|input| input.is_finite() && input.kind != Kind::Bool) {
                let key = (input.name.to_string(), Type::from_kind(input.kind));
                variables.choices.entry(key).or_default().extend(input.choices.iter().cloned());
            }
            let mut add_values = |field, values: &mut dyn Iterator<Item = &str>| {
                variables.model_values.entry(field).or_default().extend(values.map(Json::from));
            };
            add_values(ModelField::Line, &mut [""].into_iter().chain(pack.models.list_lines()));
            add_values(ModelField::Provider, &mut pack.models.list_providers().map(|provider| &*provider.id));
            let vendor_families = pack.models.list_vendors().map(|(_, family)| family);
            add_values(ModelField::VendorFamily, &mut vendor_families.chain([pack.models.get_fallback_family()]));
        }
        variables
    }
}

impl AnalysisArena {
    /// Returns the meaning of `variable`; `None` if it abbreviates a formula.
    pub fn get_variable_info(&self, variable: Variable) -> Option<Rc<VariableInfo>> {
        self.variables.infos.borrow().get(&variable).cloned()
    }

    /// Returns the condition that the encoded value of `term` is in `interval`.
    pub(super) fn test_encoded_range(&self, term: TermId, encoding: Encoding, interval: Interval) -> Condition {
        self.create_range_test(self.get_variable(term, encoding), &[interval])
    }

    /// Returns the condition that `term`, of whose value nothing more is known, is true.
    pub(super) fn test_truth(&self, term: TermId) -> Condition {
        self.test_encoded_range(term, Encoding::Truth, (1, 1))
    }

    /// Returns the condition that the encoded value of a numeric term is in the interval from `min` to `max`.
    pub(super) fn test_number_range(&self, term: TermId, (min, max): (i64, i64)) -> Condition {
        match &*self.get_term(term) {
            Term::Apply(operator, operands) if operator.is_length() => {
                // Whether text is empty is a fact about its `Text` variable.
                match (self.get_type(operands[0]), (min.max(0), max)) {
                    (Type::Text, (0, 0)) => self.test_equality(operands[0], TermId::EMPTY),
                    (Type::Text, (1, i64::MAX)) => self.not(self.test_equality(operands[0], TermId::EMPTY)),
                    _ => self.test_encoded_range(term, Encoding::Length, (min, max)),
                }
            }
            _ if self.get_type(term) == Type::Integer => self.test_encoded_range(term, Encoding::Integer, (min, max)),
            _ => self.test_encoded_range(term, Encoding::Float, (min, max)),
        }
    }

    /// Returns the condition that `term` equals the text `literal`.
    pub(super) fn test_equality(&self, term: TermId, literal: TermId) -> Condition {
        let variable = self.get_variable(term, Encoding::Text);
        let index =
            self.get_variable_info(variable).map_or(0, |info| info.values.borrow_mut().insert_full(literal).0) as i64;
        self.create_range_test(variable, &[(index, index)])
    }

    /// Returns each value of a finite input or model field, with the condition that it has that value.
    pub fn list_finite_values(&self, term: TermId) -> Vec<(Condition, TermId)> {
        let variable = self.get_variable(term, Encoding::Finite);
        let values = self.get_variable_info(variable).map(|info| info.values.borrow().clone()).unwrap_or_default();
        (0..).zip(values).map(|(index, value)| (self.create_range_test(variable, &[(index, index)]), value)).collect()
    }

    /// Returns the condition that the text of a finite model `field` satisfies `predicate`.
    pub fn select_models(&self, field: ModelField, predicate: impl Fn(&str) -> bool) -> Condition {
        let variable = self.get_variable(self.intern_term(Term::Model(field)), Encoding::Finite);
        let values = (0..).zip(&self.variables.model_values[&field]);
        let selected = values.filter(|(_, value)| value.as_str().is_some_and(&predicate));
        self.create_range_test(variable, &Vec::from_iter(selected.map(|(index, _)| (index, index))))
    }

    pub fn test_minimum_version(&self, version: Option<Version>) -> Condition {
        let term = self.intern_term(Term::Model(ModelField::Version));
        self.test_encoded_range(term, Encoding::Version, (encode_version(version), i64::MAX))
    }

    /// Returns the integer that stands for `value`; `None` if the value does not have the variable's type.
    pub(super) fn encode_value(&self, info: &VariableInfo, value: &Value) -> Option<i64> {
        // Whether text is marked as safe does not affect equality.
        let intern_value =
            || value.as_str().map(|text| self.intern_literal(text)).or_else(|| self.try_intern_value(value.clone()));
        let find_index = || info.values.borrow().get_index_of(&intern_value()?);
        Some(match info.encoding {
            Encoding::Truth => value.is_true().into(),
            Encoding::Integer | Encoding::Length => {
                // A larger integer compares with every constant of a condition as the nearest bound does.
                value.as_i64().or_else(|| Some(f64::try_from(value.clone()).ok()? as i64))?
            }
            Encoding::Float => encode_float(f64::try_from(value.clone()).ok()?),
            Encoding::Text => find_index().map_or(i64::MAX, |index| index as i64),
            Encoding::Finite => find_index()? as i64,
            Encoding::Version => encode_version(value.as_str()?.parse().ok()),
        })
    }

    fn get_variable(&self, term: TermId, encoding: Encoding) -> Variable {
        if let Some(&variable) = self.variables.ids.borrow().get(&(term, encoding)) {
            return variable;
        }
        let finite_values = match &*self.get_term(term) {
            Term::Input(input) => self.variables.choices.get(&(input.name.to_string(), input.value_type)),
            Term::Model(field) => self.variables.model_values.get(field),
            _ => None,
        };
        let values: IndexSet<TermId> = match encoding {
            Encoding::Finite => {
                finite_values.into_iter().flatten().map(|value| self.intern_value(Serde(value))).collect()
            }
            Encoding::Text => [TermId::EMPTY].into(),
            _ => IndexSet::new(),
        };
        let bounds = match encoding {
            Encoding::Truth => (0, 1),
            Encoding::Finite => (0, values.len() as i64 - 1),
            Encoding::Length | Encoding::Text => (0, i64::MAX),
            Encoding::Version => (encode_version(None), i64::MAX),
            Encoding::Integer | Encoding::Float => (i64::MIN, i64::MAX),
        };
        let properties = self.get_properties(term);
        let variable =
            self.create_variable(bounds, Nesting { loop_depth: properties.loop_depth, term_height: properties.height });
        self.variables.ids.borrow_mut().insert((term, encoding), variable);
        let info = VariableInfo { term, encoding, values: RefCell::new(values) };
        self.variables.infos.borrow_mut().insert(variable, Rc::new(info));
        variable
    }
}

/// A model without a version sorts before every version.
pub(super) fn encode_version(version: Option<Version>) -> i64 {
    version.map_or(-1, |Version(major, minor)| i64::from(major) << 16 | i64::from(minor))
}

pub(super) fn decode_version(key: i64) -> Option<Version> {
    (key >= 0).then_some(Version((key >> 16) as u16, key as u16))
}

pub(super) fn encode_float(value: f64) -> i64 {
    value.abs().to_bits() as i64 * if value < 0.0 { -1 } else { 1 }
}

pub(super) fn decode_float(key: i64) -> f64 {
    f64::from_bits(key.unsigned_abs()).copysign(key as f64)
}
