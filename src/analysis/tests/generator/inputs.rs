//! The inputs that a pack can read: their declarations and their values.

use fastrand::Rng;
use serde_json::{Map, Value, json};

use super::Draw;

/// The name of an input, and of its binding.
pub(super) type InputName = &'static str;

pub(super) const DECLARED_INPUTS: &[InputName] = &[
    "urgent", "level", "ratio", "ticket", "customer", "scores", "profile", "mode", "count", "contacts", "options",
    "tags", "title", "flag",
];
pub(super) const STANDARD_INPUTS: &[InputName] = &["cwd", "native_tools", "editor", "skills", "mcp_servers"];
pub(super) const REQUIRED_INPUT: InputName = "customer";

const TEXTS: &[&str] = &[
    "",
    "",
    "a",
    "a",
    "b",
    "plan",
    "Ada",
    "12",
    "x,y",
    " ",
    "\n",
    " \n\t\n",
    "two words",
    "one\ntwo",
    "\n\nedges\n\n",
    "  indented\n",
    "one\r\ntwo\r\n",
    "\r\n",
    "====",
    "a\n\n====\n\nb",
    "<b>É</b>",
    "{{ cwd }}",
    "\u{a0}",
];

pub(super) fn generate_declaration(random: &mut Rng, name: InputName) -> Value {
    let mut declaration = match name {
        "flag" => json!({"default": random.bool()}),
        "urgent" => json!({"default": false, "volatile": true}),
        "mode" => json!({"default": "act", "choices": ["act", "plan", "ask"]}),
        "level" => json!({"default": 1, "choices": [0, 1, 2]}),
        "count" => json!({"type": "integer", "default": random.u8(..3)}),
        "ratio" => json!({"type": "number", "default": 0.5}),
        "title" => json!({"default": random.draw_item(&["", "a"])}),
        "ticket" => json!({"default": "", "volatile": true, "examples": ["PAY-12"]}),
        "customer" => json!({"type": "text", "examples": ["Ada"]}),
        "tags" => json!({"default": random.draw_subset(&["a", "b"], 50)}),
        "scores" => json!({"type": "list", "default": [1]}),
        "contacts" => json!({"default": [], "fields": {"name": "", "age": 0}}),
        "profile" => json!({"default": {"age": 1}, "fields": {"name": "Ada", "age": 0}}),
        "options" => json!({"type": "map", "default": {}}),
        _ => panic!("`{name}` is not in DECLARED_INPUTS"),
    };
    if random.draw_percent(5) {
        declaration["description"] = json!("An input");
    }
    if random.draw_percent(5) {
        declaration["volatile"] = json!(random.bool());
    }
    declaration
}

pub(super) fn generate_value(random: &mut Rng, name: InputName) -> Value {
    match name {
        "flag" | "urgent" => json!(random.bool()),
        "native_tools" => json!(random.draw_percent(75)),
        "mode" => json!(random.draw_item(&["act", "plan", "ask"])),
        "level" => json!(random.u8(..3)),
        "count" => generate_integer(random),
        "ratio" => random.draw_item(&[json!(0.0), json!(0.5), json!(1.0), json!(2), json!(-2.5)]),
        "title" | "ticket" | "customer" | "cwd" => generate_text(random),
        "tags" if random.draw_percent(10) => generate_list(random, generate_any_value),
        "tags" => generate_list(random, generate_text),
        "scores" => generate_list(random, generate_integer),
        "contacts" => generate_list(random, generate_record),
        "profile" => generate_record(random),
        "options" => generate_map(random, &[("a", generate_text), ("b", generate_text), ("c", generate_any_value)]),
        "editor" => generate_map(random, &[("file", generate_text), ("line", |random| json!(random.u8(..3)))]),
        "skills" => generate_list(random, |random| json!({"name": random.draw_item(&["a", "release"])})),
        "mcp_servers" => generate_servers(random),
        _ => panic!("`{name}` is not an input"),
    }
}

type ValueGenerator = fn(&mut Rng) -> Value;

fn generate_text(random: &mut Rng) -> Value {
    json!(random.draw_item(TEXTS))
}

fn generate_integer(random: &mut Rng) -> Value {
    json!(random.draw_item(&[0, 0, 1, 1, 2, 3, 10, -1]))
}

fn generate_any_value(random: &mut Rng) -> Value {
    random.draw_item(&[json!(null), json!(true), json!(0), json!(1.5), json!("a"), json!(["a"]), json!({"a": "x"})])
}

fn generate_record(random: &mut Rng) -> Value {
    generate_map(random, &[("name", generate_text), ("age", generate_integer)])
}

fn generate_list(random: &mut Rng, generate_item: ValueGenerator) -> Value {
    (0..random.u8(..4)).map(|_| generate_item(random)).collect()
}

/// Generates a map that has some of the keys of `fields`.
fn generate_map(random: &mut Rng, fields: &[(&str, ValueGenerator)]) -> Value {
    let mut map = Map::new();
    for (key, generate_field) in random.draw_subset(fields, 65) {
        map.insert(key.to_owned(), generate_field(random));
    }
    map.into()
}

fn generate_servers(random: &mut Rng) -> Value {
    let tools = [
        json!({"name": "find_ticket", "description": "Find a ticket.", "annotations": {"readOnlyHint": true}}),
        json!({"name": "close.ticket", "inputSchema": {"type": "object", "properties": {"id": {"type": "string"}}}}),
        json!({"name": "read_file", "annotations": {"readOnlyHint": false}}),
    ];
    let mut servers = Vec::new();
    for name in random.draw_subset(&["tracker", "deployer"], 60) {
        let mut server = json!({"name": name, "tools": random.draw_subset(&tools, 55)});
        if random.draw_percent(25) {
            server["command"] = json!("serve");
            server["resources"] = json!([{"uri": "tracker://open"}]);
        }
        servers.push(server);
    }
    servers.into()
}
