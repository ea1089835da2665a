//! Any text as a model id, with a second line as the model to route as.

#![no_main]

use std::sync::LazyLock;

use promptc::{Pack, Target};

static PACK: LazyLock<Pack> = LazyLock::new(|| Pack::builtin().unwrap());

libfuzzer_sys::fuzz_target!(|text: &str| {
    let (id, route_as) = text.split_once('\n').map_or((text, None), |(id, other)| (id, Some(other.to_owned())));
    if let Ok(route) = PACK.resolve(&Target { route_as, ..Target::new(id) }, &PACK.inputs()) {
        assert!(id.trim().ends_with(&route.model.wire_id) && !route.model.wire_id.is_empty());
    }
});
