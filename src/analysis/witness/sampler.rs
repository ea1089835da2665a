//! The choices of one search: systematic at first, then pseudo-random with a fixed seed.

use std::rc::Rc;

use super::dependencies::Dependencies;

/// This many attempts take the option with their own index, so that each of the first options is tried.
const SYSTEMATIC_ATTEMPTS: usize = 8;

pub(super) struct Sampler {
    pub random: fastrand::Rng,
    pub attempt: usize,
    /// Whether this is the first value generated for its root in this attempt.
    pub is_first_try: bool,
    /// Makes generated words distinct.
    pub serial_number: usize,
    pick_count: usize,
    texts: Vec<String>,
    numbers: Vec<f64>,
    attributes: Vec<Rc<str>>,
}

impl Sampler {
    pub fn new() -> Self {
        Self {
            random: fastrand::Rng::with_seed(1),
            attempt: 0,
            is_first_try: true,
            serial_number: 0,
            pick_count: 0,
            texts: Vec::new(),
            numbers: Vec::new(),
            attributes: Vec::new(),
        }
    }

    pub fn set_literals(&mut self, dependencies: &Dependencies) {
        self.texts = dependencies.texts.iter().cloned().collect();
        self.numbers.clone_from(&dependencies.numbers);
        self.numbers.sort_by(|left, right| right.total_cmp(left));
        self.numbers.dedup();
        self.attributes.clone_from(&dependencies.attributes);
    }

    /// Returns whether the goal can read `key`, as an attribute or through a literal.
    pub fn is_key_read(&self, key: &str) -> bool {
        self.attributes.iter().any(|name| **name == *key) || self.texts.iter().any(|text| text.contains(key))
    }

    pub fn start_value(&mut self, is_first_try: bool) {
        self.is_first_try = is_first_try;
        self.pick_count = 0;
        self.serial_number = 0;
    }

    /// Returns an index below `count`. Only the first choice for a value is systematic.
    pub fn pick_index(&mut self, count: usize) -> usize {
        self.pick_count += 1;
        match (self.is_first_try, self.attempt, self.pick_count) {
            (true, 0 | 1, _) => 0,
            (true, ..=SYSTEMATIC_ATTEMPTS, 1) => (self.attempt - 1) % count,
            _ => self.random.usize(..count),
        }
    }

    pub fn pick_text(&mut self) -> Option<String> {
        self.random.choice(&self.texts).cloned()
    }

    /// Returns a literal, one of its neighbors or multiples, or a small number.
    pub fn pick_number(&mut self) -> f64 {
        let literal = self.random.choice(&self.numbers).copied().unwrap_or(3.0);
        let other = self.random.choice(&self.numbers).copied().unwrap_or(3.0);
        let small = self.random.i32(-3..40).into();
        let options = [
            0.0,
            literal,
            literal + 1.0,
            literal - 1.0,
            1.0,
            2.0 * literal,
            small,
            -literal,
            literal * other + 1.0,
            (literal / other.max(1.0)).ceil(),
            literal + other,
            literal - other,
            12_345.0,
        ];
        options[self.pick_index(options.len())]
    }

    /// Returns the integers that most often solve an equation: small ones, and simple functions of two literals.
    pub fn list_solutions(&self) -> Vec<i64> {
        const MAX_LITERALS: usize = 8;
        const MAX_SMALL: i64 = 40;
        let literals = &self.numbers[..self.numbers.len().min(MAX_LITERALS)];
        let pairs = literals.iter().flat_map(|&left| literals.iter().map(move |&right| (left, right)));
        let derived = pairs.flat_map(|(left, right)| [left / right, left * right, left + right, left - right]);
        (0..=MAX_SMALL).chain(derived.map(|number| number.ceil() as i64)).chain((-MAX_SMALL..0).rev()).collect()
    }

    /// Returns a length just past a literal, or a small one.
    pub fn pick_length(&mut self) -> usize {
        self.random.choice(&self.numbers).map_or(5.0, |number| number.abs()) as usize + self.random.usize(..3)
    }

    /// Returns `text`, after the first attempts sometimes in upper case.
    pub fn vary_case(&mut self, text: &str) -> String {
        if (self.attempt > 1 || !self.is_first_try) && self.random.usize(..3) == 0 {
            text.to_uppercase()
        } else {
            text.to_owned()
        }
    }
}
