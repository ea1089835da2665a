//! Times the library, warm, and prints microseconds for each job as JSON. `bench/run.py` adds them to its report.

use std::hint::black_box;
use std::time::Instant;

use promptc::{Pack, RequestOptions, Result, Target};
use serde_json::json;

/// Returns the microseconds per call of the fastest round.
fn measure_call<T>(mut operation: impl FnMut() -> Result<T>) -> Result<f64> {
    const CALLS: u32 = 200;
    let mut fastest = f64::MAX;
    for _ in 0..15 {
        let start = Instant::now();
        for _ in 0..CALLS {
            black_box(operation()?);
        }
        fastest = fastest.min(start.elapsed().as_secs_f64() * 1e6 / f64::from(CALLS));
    }
    Ok(fastest)
}

fn main() -> Result<()> {
    let pack = Pack::builtin()?;
    let mut examples = pack.list_examples()?;
    examples.dedup_by(|later, first| later.variant == first.variant);
    let mut builds = Vec::new();
    for mut example in examples {
        example.inputs.set("browser", true)?.set("web", true)?.set("focus_chain", true)?;
        builds.push(measure_call(|| pack.build(&example.target, &example.inputs))?);
    }
    let target = Target::new("us.anthropic.claude-sonnet-4-5-20250929-v1:0");
    let mut inputs = pack.inputs();
    let resolve = measure_call(|| pack.resolve(&target, &inputs))?;
    let prompt = pack.build(&Target::new("claude-sonnet-4-5"), inputs.set("native_tools", true)?)?;
    let times = json!({
        "open": measure_call(Pack::builtin)?,
        "build": builds.iter().sum::<f64>() / builds.len() as f64,
        "resolve": resolve,
        "request": measure_call(|| prompt.request(RequestOptions::default()))?,
    });
    println!("{times}");
    Ok(())
}
