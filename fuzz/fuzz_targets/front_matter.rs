//! Any bytes as a Markdown component.

#![no_main]

use promptc::{Pack, Target};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let files = [("variants/generic.yaml", &b"components: [BODY]"[..]), ("components/body.md", bytes)];
    let built = Pack::from_files(files).and_then(|pack| pack.build(&Target::new("any"), &pack.inputs()));
    // Formatting an error also exercises the computation of its span.
    let output = built.map_or_else(|error| error.to_string(), |prompt| prompt.to_string());
    assert!(!output.is_empty());
});
