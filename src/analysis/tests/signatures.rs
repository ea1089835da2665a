//! Compares what the analysis claims about operators with their results in MiniJinja.

use std::collections::BTreeMap;
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};

use fastrand::Rng;
use minijinja::Value;
use serde_json::{Value as Json, json};

use super::grammar_coverage::{list_function_names, list_registered_names};
use crate::Pack;
use crate::analysis::allow_list::PURE_METHODS;
use crate::analysis::properties::get_value_type;
use crate::analysis::{AnalysisArena, Argument, Arithmetic, Call, Operator, SliceBounds, Term, TermId, Type};

/// The number of values that each term is evaluated for.
const SAMPLE_COUNT: usize = 6;
const MANIFEST: &str = r#"
[inputs]
text = { type = "text" }
boolean = { type = "bool" }
integer = { type = "integer" }
number = { type = "number" }
list = { type = "list" }
map = { type = "map" }
record = { type = "map", fields = { a = "" } }
records = { type = "list", fields = { a = "" } }
"#;
const ARITHMETIC: [Arithmetic; 7] = [
    Arithmetic::Add,
    Arithmetic::Subtract,
    Arithmetic::Multiply,
    Arithmetic::Divide,
    Arithmetic::FloorDivide,
    Arithmetic::Remainder,
    Arithmetic::Power,
];

fn list_input_values() -> Json {
    json!({
        "text": ["", "a", "12", " \n", "é,b c\r\n<d>", "%s {} {a", "upper", "a.b", "ßİ ǆ-long-word"],
        "boolean": [false, true],
        "integer": [0, 1, -1, 2, 7],
        "number": [0.0, 1.0, -2.5, 3],
        "list": [[], ["a"], ["b", "", "é"], [1, 2], [null, true, 1.5, "a"], [["a", 1], []], [{"a": {"b": 1}}, {}]],
        "map": [{}, {"a": "x"}, {"a": null, "b": [1]}, {"a": 1, "0": 2}, {"a": ["x"]}, {"a": {"a": {}}}],
        "record": [{}, {"a": "x"}],
        "records": [[], [{"a": "x"}, {}]],
    })
}

/// A term, and its value for each sample of the inputs; `None` where evaluating it fails.
#[derive(Clone)]
struct Operand {
    term: TermId,
    source: String,
    values: Vec<Option<Value>>,
}

/// An operator with the number of its operands.
#[derive(Clone)]
struct Signature {
    operator: Operator,
    operand_count: usize,
}

struct Checker {
    arena: AnalysisArena,
    random: Rng,
    /// Inputs, and results of operations on them.
    subjects: Vec<Operand>,
    constants: Vec<Operand>,
    total_count: usize,
    /// The first false claim about each operator.
    violations: BTreeMap<String, String>,
}

impl Checker {
    fn new(seed: u64, input_values: &Json) -> Self {
        let pack = Pack::from_files([("promptc.toml", MANIFEST), ("prompts/main.md", "")]).unwrap();
        let arena = AnalysisArena::new(&[]);
        let mut random = Rng::with_seed(seed);
        let mut subjects = Vec::new();
        for input in pack.0.manifest.inputs.iter() {
            let Some(mut samples) = input_values[&*input.name].as_array().cloned() else { continue };
            random.shuffle(&mut samples);
            let values =
                samples.into_iter().cycle().take(SAMPLE_COUNT).map(|value| input.validate_value(value).unwrap());
            let term = arena.intern_term(Term::from_input(input));
            subjects.push(Operand { term, source: input.name.to_string(), values: values.map(Some).collect() });
        }
        let texts = ["", "a", ",", "a.b", "string", "upper", "length", "split", "startingwith", "defined", "%s"];
        let others =
            [0.into(), 1.into(), 2.into(), (-1).into(), 1.5.into(), true.into(), Value::from(()), vec!["a"].into()];
        let mut constants = Vec::new();
        for value in texts.map(Value::from).into_iter().chain(others).chain(arena.get_constant(TermId::OMITTED)) {
            let term = arena.intern_value(value.clone());
            constants.push(Operand { term, source: format!("{value:?}"), values: vec![Some(value); SAMPLE_COUNT] });
        }
        Self { arena, random, subjects, constants, total_count: 0, violations: BTreeMap::new() }
    }

    /// Adds subjects of the types that no input has: sequences, and values that may be undefined or contain such.
    fn add_derived_subjects(&mut self) {
        let filter = |name, count| Operator::Filter(Call::new(name, count));
        let attribute = Operator::Attribute("a".into());
        for (operator, sources) in [
            (attribute, &["map"][..]),
            (filter("default", 1), &["(map.a)", "1"]),
            (Operator::List, &["(map.a)", "text"]),
            (Operator::Tuple, &["text", "integer"]),
            (Operator::Map, &["number", "text"]),
            (filter("reverse", 0), &["list"]),
            (filter("map", 1), &["list", "'string'"]),
            (Operator::Method(Call::new("split", 1)), &["text", "','"]),
            (Operator::Function(Call::new("range", 1)), &["integer"]),
            (filter("safe", 0), &["text"]),
            (filter("chain", 1), &["list", "1"]),
        ] {
            let find_operand = |source: &&str| {
                let operand = self.subjects.iter().chain(&self.constants).find(|operand| operand.source == *source);
                operand.unwrap_or_else(|| panic!("no operand is `{source}`")).clone()
            };
            let operands: Vec<Operand> = sources.iter().map(find_operand).collect();
            let result = self.check_operation(&operator, &operands);
            self.subjects.extend(result);
        }
    }

    /// Checks `signature` on `subject` and random arguments.
    fn check_with_subject(&mut self, signature: &Signature, subject: Operand) -> Option<Operand> {
        let mut operands = vec![subject];
        for _ in 1..signature.operand_count {
            // Only constant arguments make a call total.
            let constant_percentage = if signature.operator.get_call().is_some() { 80 } else { 40 };
            let pool = if self.random.u8(..100) < constant_percentage { &self.constants } else { &self.subjects };
            operands.push(self.random.choice(pool).unwrap().clone());
        }
        self.check_operation(&signature.operator, &operands)
    }

    /// Returns the result, unless the operation is not allow-listed or fails for every sample.
    fn check_operation(&mut self, operator: &Operator, operands: &[Operand]) -> Option<Operand> {
        let terms: Vec<TermId> = operands.iter().map(|operand| operand.term).collect();
        if !self.arena.is_pure(operator, &terms) {
            return None;
        }
        let sources: Vec<String> = operands.iter().map(|operand| operand.source.clone()).collect();
        let source = format!("({})", operator.format_source(&sources));
        let is_total = self.arena.is_total(operator, &terms);
        self.total_count += usize::from(is_total);
        let term = self.arena.intern_term(Term::Apply(operator.clone(), terms));

        let mut values = Vec::new();
        let mut has_violation = false;
        for index in 0..SAMPLE_COUNT {
            let arguments: Option<Vec<Value>> = operands.iter().map(|operand| operand.values[index].clone()).collect();
            let Some(arguments) = arguments else {
                values.push(None);
                continue;
            };
            let result = catch_unwind(AssertUnwindSafe(|| self.arena.operations.apply_operator(operator, &arguments)));
            let violation = match &result {
                Ok(Ok(value)) => self.find_type_violation(term, value),
                Ok(Err(error)) => is_total.then(|| format!("is total, but fails with `{error}`")),
                Err(_) => Some("panics".to_owned()),
            };
            if let Some(violation) = violation {
                has_violation = true;
                let message = format!("{source} {violation}, for the operands {arguments:?}");
                self.violations.entry(format!("{operator:?}")).or_insert(message);
            }
            values.push(result.ok().and_then(Result::ok));
        }
        // The claims about an operation on a mistyped operand would be false too.
        (!has_violation && values.iter().any(Option::is_some)).then_some(Operand { term, source, values })
    }

    fn find_type_violation(&self, term: TermId, value: &Value) -> Option<String> {
        let result_type = self.arena.get_type(term);
        if !has_type(value, result_type) {
            return Some(format!("has the type {result_type:?}, but is {value:?}"));
        }
        let element_type = self.arena.get_element_type(term);
        let element = value.try_iter().ok()?.find(|element| !has_type(element, element_type))?;
        Some(format!("has the element type {element_type:?}, but contains {element:?}"))
    }
}

/// Runs `check` for each of `seeds`, and reports the violations of all of them.
fn assert_no_violations(seeds: Range<u64>, input_values: &Json, check: impl Fn(&mut Checker)) {
    let mut violations = BTreeMap::new();
    for seed in seeds {
        let mut checker = Checker::new(seed, input_values);
        check(&mut checker);
        assert!(checker.total_count > 0, "no operation is total for seed {seed}");
        violations.append(&mut checker.violations);
    }
    assert!(violations.is_empty(), "{violations:#?}");
}

fn has_type(value: &Value, expected: Type) -> bool {
    expected.join(get_value_type(value)) == expected
}

/// Lists the calls of each of `names` with up to `max_argument_count` positional arguments.
fn list_calls(
    names: &[impl AsRef<str>],
    create_operator: fn(Call) -> Operator,
    max_argument_count: usize,
) -> Vec<Signature> {
    let mut signatures = Vec::new();
    for name in names {
        for argument_count in 0..=max_argument_count {
            let operator = create_operator(Call::new(name.as_ref(), argument_count));
            signatures.push(Signature { operator, operand_count: argument_count + 1 });
        }
    }
    signatures
}

fn list_filters() -> Vec<Signature> {
    let mut signatures = list_calls(&list_registered_names("filters"), Operator::Filter, 2);
    for (name, keyword) in [
        ("default", "default_value"),
        ("default", "boolean"),
        ("map", "attribute"),
        ("sort", "attribute"),
        ("sort", "reverse"),
        ("unique", "attribute"),
        ("indent", "width"),
        ("tojson", "indent"),
        ("truncate", "length"),
        ("wordwrap", "width"),
    ] {
        let call = Call { name: name.into(), arguments: [Argument::Keyword(keyword.into())].into() };
        signatures.push(Signature { operator: Operator::Filter(call), operand_count: 2 });
    }
    signatures
}

fn list_other_calls() -> Vec<Signature> {
    let mut signatures = list_calls(&list_registered_names("tests"), Operator::Test, 1);
    signatures.extend(list_calls(PURE_METHODS, Operator::Method, 2));
    for name in list_function_names() {
        for operand_count in 1..=3 {
            signatures.push(Signature { operator: Operator::Function(Call::new(&name, operand_count)), operand_count });
        }
    }
    signatures
}

fn list_syntax_operators() -> Vec<Signature> {
    let unary = [
        Operator::Attribute("a".into()),
        Operator::Attribute("undeclared".into()),
        Operator::GuardedAttribute("undeclared".into()),
        Operator::Negate,
        Operator::List,
        Operator::Unpack { index: 1, count: 2 },
        Operator::Print,
        Operator::Stringify,
        Operator::Materialize,
        Operator::RequireList,
        Operator::Identity,
    ];
    let binary = [
        Operator::Index,
        Operator::Equal,
        Operator::Less,
        Operator::Contains,
        Operator::Concat,
        Operator::Tuple,
        Operator::Map,
    ];
    let mut signatures = Vec::from(unary.map(|operator| Signature { operator, operand_count: 1 }));
    for operator in binary.into_iter().chain(ARITHMETIC.map(Operator::Arithmetic)) {
        signatures.push(Signature { operator, operand_count: 2 });
    }
    for bits in 0..8_u8 {
        let bounds = SliceBounds { has_start: bits & 1 != 0, has_stop: bits & 2 != 0, has_step: bits & 4 != 0 };
        signatures.push(Signature { operator: Operator::Slice(bounds), operand_count: 1 + bits.count_ones() as usize });
    }
    signatures
}

/// Checks each of `signatures` on a subject of each type, once for each of `seeds`.
fn check_signatures(signatures: &[Signature], seeds: Range<u64>) {
    assert_no_violations(seeds, &list_input_values(), |checker| {
        checker.add_derived_subjects();
        for signature in signatures {
            for subject in checker.subjects.clone() {
                checker.check_with_subject(signature, subject);
            }
        }
    });
}

#[test]
fn filters_match_their_signatures() {
    check_signatures(&list_filters(), 0..2);
}

#[test]
fn tests_methods_and_functions_match_their_signatures() {
    check_signatures(&list_other_calls(), 0..2);
}

#[test]
fn syntax_operators_match_their_signatures() {
    check_signatures(&list_syntax_operators(), 0..8);
}

#[test]
fn nested_operations_match_their_signatures() {
    let groups = [list_filters(), list_filters(), list_other_calls(), list_syntax_operators()];
    assert_no_violations(0..8, &list_input_values(), |checker| {
        checker.add_derived_subjects();
        for _ in 0..800 {
            let signatures = checker.random.choice(&groups).unwrap();
            let signature = checker.random.choice(signatures).unwrap();
            let subject = checker.random.choice(&checker.subjects).unwrap().clone();
            // Scalar results are frequent, and add nothing to the inputs of their type.
            if let Some(result) = checker.check_with_subject(signature, subject)
                && !checker.arena.get_type(result.term).is_scalar()
            {
                checker.subjects.push(result);
            }
        }
    });
}

#[test]
fn total_arithmetic_does_not_overflow() {
    let input_values = json!({
        "integer": [i64::MAX, i64::MIN, -1, 0],
        "number": [1e308, -1e308, 0.0, i64::MIN, u64::MAX],
    });
    assert_no_violations(0..4, &input_values, |checker| {
        checker.constants.retain(|constant| checker.arena.get_type(constant.term).is_numeric());
        for _ in 0..500 {
            let signature = match checker.random.choice(ARITHMETIC).unwrap() {
                _ if checker.random.u8(..8) == 0 => Signature { operator: Operator::Negate, operand_count: 1 },
                arithmetic => Signature { operator: Operator::Arithmetic(arithmetic), operand_count: 2 },
            };
            // Shallow terms are the ones that can be total.
            checker.subjects.truncate(checker.random.u32(2..40) as usize);
            let subject = checker.random.choice(&checker.subjects).unwrap().clone();
            let result = checker.check_with_subject(&signature, subject);
            checker.subjects.extend(result);
        }
    });
}
