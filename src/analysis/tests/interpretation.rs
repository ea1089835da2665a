//! The interpreted program of a generated pack must equal its real build.

use minijinja::Value;
use minijinja::value::Serde;
use serde_json::{Value as Json, json};

use super::generator::{BuildArguments, GeneratedPack, generate_arguments, generate_pack};
use super::program_output::{interpret_build, summarize_prompt};
use crate::analysis::interpreter::{Interpreter, NoValue};
use crate::analysis::{Analysis, AnalysisArena};
use crate::{Code, Pack, Target};

const BUILDS_PER_PACK: usize = 12;

#[derive(Debug, Default)]
struct Counts {
    succeeded: usize,
    failed: usize,
    unknown: usize,
    mismatched: usize,
}

/// `PROMPTC_SEEDS=START..END` selects other seeds.
fn list_seeds() -> std::ops::Range<u64> {
    let range = std::env::var("PROMPTC_SEEDS").unwrap_or("0..300".into());
    let (start, end) = range.split_once("..").unwrap();
    start.parse().unwrap()..end.parse().unwrap()
}

/// Returns the mismatch of one build, as a report.
fn compare_build(analysis: &Analysis, arguments: &BuildArguments, counts: &mut Counts) -> Option<String> {
    let pack = &analysis.context.pack;
    let BuildArguments { prompt, model, provider, variant, inputs: values } = arguments;
    let target = Target { provider: provider.clone(), variant: variant.clone(), ..Target::new(model) };
    analysis.context.resolve_model(&target)?;
    let mut inputs = pack.inputs();
    let mut interpreter = Interpreter::new(&analysis.context, &target);
    for (name, value) in values {
        inputs.set(name, value.clone()).unwrap();
        let value = analysis.context.find_input(name).unwrap().validate_value(value.clone()).unwrap();
        interpreter.set_input(name.as_str().into(), value);
    }
    let tool_result = json!({"name": "search", "id": "call_1", "content": "two\nlines", "is_error": false});
    let real = pack.build_prompt(prompt, &target, &inputs).map(|prompt| summarize_prompt(&prompt, &tool_result));
    let interpreted = interpret_build(analysis, &mut interpreter, prompt, &target, Value::from(Serde(&tool_result)));
    let (real, interpreted): (Json, Json) = match (real, interpreted) {
        (Err(error), _) if error.code == Code::LimitExceeded => return None,
        (_, Err(NoValue::Unknown)) => {
            counts.unknown += 1;
            return None;
        }
        (Err(_), Ok(None)) => {
            counts.failed += 1;
            return None;
        }
        (Ok(real), Ok(Some(interpreted))) if real == interpreted => {
            counts.succeeded += 1;
            return None;
        }
        (real, interpreted) => (
            real.unwrap_or_else(|error| json!({"error": error.to_string()})),
            interpreted
                .unwrap_or_else(|cause| Some(json!({"error": format!("{cause:?}")})))
                .unwrap_or(json!({"error": "failure"})),
        ),
    };
    counts.mismatched += 1;
    let mut report = format!("{prompt} {target:?}\n{}", json!(values));
    for (label, summary, other) in [("real", &real, &interpreted), ("interpreted", &interpreted, &real)] {
        for (key, value) in summary.as_object().unwrap().iter().filter(|(key, value)| other[key] != **value) {
            report += &format!("\n{label} {key}: {value}");
        }
    }
    Some(report)
}

fn format_files(pack: &GeneratedPack) -> String {
    pack.files.iter().map(|(path, text)| format!("--- {path}\n{text}\n")).collect()
}

#[test]
fn interpreted_programs_equal_real_builds() {
    let mut counts = Counts::default();
    for seed in list_seeds() {
        let mut random = fastrand::Rng::with_seed(seed);
        let generated = generate_pack(&mut random);
        let pack = Pack::from_files(generated.files.clone())
            .unwrap_or_else(|error| panic!("{error}\n{}", format_files(&generated)));
        let arena = AnalysisArena::new(&[&pack]);
        let analysis = Analysis::new(&arena, &pack);
        for _ in 0..BUILDS_PER_PACK {
            if let Some(report) = compare_build(&analysis, &generate_arguments(&mut random, &generated), &mut counts) {
                println!("=== seed {seed}\n{}{report}", format_files(&generated));
                break;
            }
        }
    }
    println!("{counts:?}");
    assert_eq!(counts.mismatched, 0);
    assert!(counts.succeeded > counts.failed && counts.failed > 0, "{counts:?}");
    assert!(counts.unknown * 2 < counts.succeeded + counts.failed, "{counts:?}");
}
