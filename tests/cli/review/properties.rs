//! `diff` and `check` against brute force, on random packs. `PROMPTC_TEST_SEEDS` raises the number of packs.

use promptc::diff::{DiffOptions, diff_packs};
use promptc::{BuildRequest, Code, Compiler, Pack};
use serde_json::{Value as Json, json};

use super::generator::{RandomPack, generate_request};

const REQUEST_COUNT: usize = 60;

/// Seeds whose packs have revealed a fault.
const DIFF_REGRESSIONS: [u64; 1] = [248];
const CHECK_REGRESSIONS: [u64; 14] = [156, 227, 238, 254, 405, 508, 518, 600, 693, 794, 921, 1084, 1126, 1150];

fn list_seeds(default_count: u64, regressions: &[u64]) -> impl Iterator<Item = u64> {
    let count = std::env::var("PROMPTC_TEST_SEEDS").map_or(default_count, |count| count.parse().unwrap());
    (0..count).chain(regressions.iter().copied())
}

fn load_pack(pack: &RandomPack) -> Compiler {
    Compiler::new(Pack::from_files(pack.list_files()).unwrap())
}

/// Returns all that a build outputs, or `None` if it fails.
fn build_output(compiler: &Compiler, request: &Json) -> Option<String> {
    let mut request = request.clone();
    request["format"] = "json".into();
    compiler.build(BuildRequest::from_json(request).unwrap()).ok().map(|output| output.value.to_string())
}

/// Converts the flags of a witness to a request.
fn parse_flags(flags: &[String]) -> Json {
    let mut request = json!({"set": []});
    for pair in flags.chunks(2) {
        match pair[0].trim_start_matches('-') {
            "set" => request["set"].as_array_mut().unwrap().push(pair[1].as_str().into()),
            key => request[key] = pair[1].as_str().into(),
        }
    }
    request
}

fn format_edit(old: &RandomPack, new: &RandomPack) -> String {
    let files = old.list_files().into_iter().zip(new.list_files());
    files
        .map(
            |((path, old), (_, new))| {
                if old == new { format!("== {path}\n{old}") } else { format!("== {path}, old\n{old}== new\n{new}") }
            },
        )
        .collect()
}

#[test]
fn diff_agrees_with_brute_force() {
    let mut differing_count = 0;
    let mut witnessed_count = 0;
    let mut equivalent_count = 0;
    for seed in list_seeds(150, &DIFF_REGRESSIONS) {
        let old_source = RandomPack::new(seed, false);
        let new_source = old_source.edit_slots(1 + usize::from(seed % 4 == 0) * 2);
        let old = load_pack(&old_source);
        let new = load_pack(&new_source);
        let context = format!("seed {seed}\n{}", format_edit(&old_source, &new_source));
        let diff = diff_packs(Ok(Some(old.get_pack())), new.get_pack(), DiffOptions::default())
            .unwrap_or_else(|error| panic!("{error}\n{context}"));
        for change in diff.changes.iter().filter(|change| !change.example.is_empty()) {
            let request = parse_flags(&change.example);
            let build = |side: &Compiler| {
                side.build(BuildRequest::from_json(request.clone()).unwrap())
                    .ok()
                    .map(|output| output.value.to_string())
            };
            assert_ne!(build(&old), build(&new), "the witness {:?} does not reproduce\n{context}", change.example);
        }
        assert!(
            diff.changes.iter().all(|change| !change.subject.contains("compiled forms are equal")),
            "only the cross-check found a difference\n{context}"
        );
        let mut random = fastrand::Rng::with_seed(seed);
        let requests = (0..REQUEST_COUNT).map(|_| generate_request(&mut random));
        if let Some(request) =
            requests.into_iter().find(|request| build_output(&old, request) != build_output(&new, request))
        {
            assert!(diff.has_differences(), "missed the difference for {request}\n{context}");
            let has_witness = diff.changes.iter().any(|change| !change.example.is_empty());
            if !has_witness {
                println!("no witness for seed {seed}, though builds differ for {request}\n{}", diff.to_text(false));
            }
            differing_count += 1;
            witnessed_count += usize::from(has_witness);
        }
        equivalent_count += usize::from(!diff.has_differences() && !diff.edits.is_empty());
    }
    println!("{differing_count} edits differ, {witnessed_count} have a witness, {equivalent_count} are equivalent");
    assert!(differing_count > 50 && equivalent_count > 0);
    assert!(witnessed_count * 100 >= differing_count * 95);
}

#[test]
fn refactorings_are_proved_equivalent() {
    let mut refactoring_count = 0;
    let mut unproven_count = 0;
    for seed in list_seeds(100, &[]) {
        let old_source = RandomPack::new(seed, false);
        let new_source = old_source.refactor_slots(1 + seed as usize % 3);
        let context = format!("seed {seed}\n{}", format_edit(&old_source, &new_source));
        let old = load_pack(&old_source);
        let diff = diff_packs(Ok(Some(old.get_pack())), load_pack(&new_source).get_pack(), DiffOptions::default())
            .unwrap_or_else(|error| panic!("{error}\n{context}"));
        let report = diff.to_text(false);
        assert!(diff.changes.iter().all(|change| change.example.is_empty()), "{report}\n{context}");
        refactoring_count += 1;
        if diff.has_differences() {
            println!("seed {seed} is not proved\n{report}");
            unproven_count += 1;
        }
    }
    println!("{unproven_count} of {refactoring_count} refactorings are not proved");
    assert!(unproven_count * 100 <= refactoring_count * 5);
}

#[test]
fn check_agrees_with_brute_force() {
    let mut failing_count = 0;
    let mut misses = Vec::new();
    for seed in list_seeds(100, &CHECK_REGRESSIONS) {
        let source = RandomPack::new(seed, true);
        let compiler = load_pack(&source);
        let context = format!("seed {seed}\n{}", format_edit(&source, &source));
        let mut findings = compiler.check().unwrap();
        findings.retain(|finding| finding.diagnostic.code == Code::TemplateError);
        for flags in findings.iter().filter_map(|finding| finding.flags.as_ref()) {
            assert_eq!(build_output(&compiler, &parse_flags(flags)), None, "{flags:?} does not fail\n{context}");
        }
        let mut random = fastrand::Rng::with_seed(seed);
        let requests = (0..REQUEST_COUNT).map(|_| generate_request(&mut random));
        let errors = Vec::from_iter(requests.filter_map(|request| {
            Some((compiler.build(BuildRequest::from_json(request.clone()).unwrap()).err()?, request))
        }));
        let missed = errors.iter().find(|(error, _)| {
            let span = error.span.as_ref().unwrap();
            // An undefined value fails where `v` is printed, and is reported at its `set`, one or two lines above.
            let distance = if span.get_source_line().contains("[{{ v }}]") { 2 } else { 0 };
            let lines = span.get_line().saturating_sub(distance)..=span.get_line();
            let mut spans = findings.iter().filter_map(|finding| finding.diagnostic.span.as_ref());
            !spans.any(|found| found.get_path() == span.get_path() && lines.contains(&found.get_line()))
        });
        misses.extend(missed.map(|(error, request)| format!("missed {error}\nfor {request}\n{context}")));
        failing_count += usize::from(!errors.is_empty());
    }
    assert!(misses.is_empty(), "{}", misses.join("\n"));
    assert!(failing_count > 20);
}
