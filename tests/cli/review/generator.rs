//! Random packs over the whole template language, and random edits to them.

use std::collections::BTreeMap;

use fastrand::Rng;
use serde_json::{Value as Json, json};

const MANIFEST: &str = "[inputs]
a.default = false
b.default = true
mode = {default = 'x', choices = ['x', 'y', 'z']}
n.default = 2
ratio.default = 0.5
t.default = ''
files.default = []
people = {default = [], fields = {name = '', level = 1, away = false}}
options.default = {}
now = {default = '', volatile = true}
";
const CONDITIONS: &[&str] = &[
    "a",
    "b",
    "not a",
    "mode == 'y'",
    "mode != 'x'",
    "mode in ['y', 'z']",
    "n > 3",
    "n >= 4",
    "n == 2",
    "1 < n <= 10",
    "n % 2 == 0",
    "n is odd",
    "ratio > 0.5",
    "ratio <= 0.75",
    "t",
    "t == 'go'",
    "t | lower == 'go'",
    "'go' in t",
    "t.startswith('g')",
    "t | length > 3",
    "files",
    "files | length > 2",
    "'a' in files",
    "people",
    "options.key",
    "options.key is defined",
    "'key' in options",
    "now",
    "git.branch",
    "model.line == 'claude'",
    "model.at_least('4')",
    "model.at_least('4.5')",
    "'mini' in model.name",
    "model.family == 'openai'",
    "provider.id == 'azure'",
    "provider.gateway",
    "provider.api == 'openai-chat'",
];
const VARIANT_CONDITIONS: &[&str] =
    &["native", "'look' in tools", "tools", "config.level > 1", "variant == 'other'", "FLAG", "shortcut"];
const ITEM_CONDITIONS: &[&str] =
    &["loop.first", "loop.last", "loop.index > 2", "loop.index0 is even", "item == 'a'", "item"];
const VALUES: &[&str] = &[
    "t",
    "t | upper",
    "t | trim",
    "t[:3]",
    "t[:5]",
    "t | replace('o', '0')",
    "t | e",
    "t | truncate(8)",
    "t ~ '!'",
    "t or 'none'",
    "n",
    "n + 1",
    "n * 2",
    "n // 3",
    "[n, 5] | min",
    "ratio",
    "ratio | round",
    "a",
    "a ~ ''",
    "mode",
    "mode | upper",
    "files | join(', ')",
    "files | join('; ')",
    "files | length",
    "files | sort | join",
    "files | first | default('-')",
    "files | tojson",
    "people | map(attribute='name') | join",
    "options.key | default('-')",
    "options | length",
    "model.name",
    "model.family",
    "provider.id",
    "now",
    "'text'",
    "'\\n'",
    "''",
    "{'x': 1, 'y': 2}[mode] | default(0)",
];
const VARIANT_VALUES: &[&str] = &[
    "TONE",
    "config.level",
    "variant",
    "tools | map(attribute='name') | join(',')",
    "tools | length",
    "EXTRA_SECTION",
];
const ITEM_VALUES: &[&str] = &["item", "item | string | upper", "loop.index", "loop.length", "loop.cycle('o', 'e')"];
const FAILING_VALUES: &[&str] =
    &["files[0]", "10 // n", "nope", "options.key", "git.branch", "t | nope", "people[0].name", "n + t", "config.nope"];
const LISTS: &[&str] = &[
    "files",
    "files[:2]",
    "files[1:]",
    "files | sort",
    "files | unique",
    "files | reverse",
    "files | select('ne', 'a')",
    "['a', 'b']",
    "['a', t]",
    "range(3)",
    "range([n, 4] | min)",
    "tools",
    "t.split()",
    "people | map(attribute='name')",
    "people | selectattr('level', 'gt', 3) | map(attribute='name')",
    "people | rejectattr('away') | map(attribute='level')",
    "options",
    "(files if a else ['a'])",
];
const WORDS: &[&str] = &["alpha", "beta gamma", "- rule", "", " ", "delta\nepsilon", "\n"];

/// What a slot of a template holds.
#[derive(Clone, Copy)]
enum Kind {
    Word,
    Condition(Scope),
    Value(Scope),
    List,
    OneOf(&'static [&'static str]),
}

/// Which names an expression may read.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Scope {
    Routing,
    Variant,
    Loop,
}

/// A pack as a list of fixed texts and slots. An edit fills a slot again.
#[derive(Clone)]
pub struct RandomPack {
    pieces: Vec<Piece>,
    path: &'static str,
    random: Rng,
    may_fail: bool,
    /// Whether a loop with `break` or `continue` is open, in which no macro can be declared.
    is_in_controlled_loop: bool,
}

#[derive(Clone)]
struct Piece {
    path: &'static str,
    /// `None` for fixed text.
    slot: Option<Kind>,
    text: String,
}

impl RandomPack {
    pub fn new(seed: u64, may_fail: bool) -> Self {
        let mut pack =
            Self { pieces: Vec::new(), path: "", random: Rng::with_seed(seed), may_fail, is_in_controlled_loop: false };
        let [routing, variant] = [Scope::Routing, Scope::Variant].map(Kind::Condition);
        pack.add_file("promptc.toml", &format!("{MANIFEST}[define]\nshortcut = \"\"\"@ \"\"\"\n"), &[routing]);
        let generic = "components: [@]\ntools: [@]\nlabels: {use_native_tools: @}\nconfig: {level: @}\nplaceholders:\n  TONE: \"{{ @ }}\"\n  \
                       FLAG: '@'\nmessages:\n  - user: \"{{ @ }}\"\n    assistant: Noted.\n";
        let layouts = Kind::OneOf(&["FIRST, SECOND", "SECOND, FIRST", "FIRST, SECOND, EXTRA"]);
        let digits = Kind::OneOf(&["1", "0", "2"]);
        let value = Kind::Value(Scope::Routing);
        let slots = [
            layouts,
            Kind::OneOf(&["look, poke", "poke, look", "look"]),
            digits,
            digits,
            value,
            Kind::OneOf(&["true", "false", "x"]),
            value,
        ];
        pack.add_file("variants/generic.yaml", generic, &slots);
        pack.add_file("variants/other.yaml", "match: \"@\"\nconfig: {level: @}\n", &[routing, digits]);
        pack.add_file("tools/look.yaml", "description: \"Look {{ @ }}.\"\nwhen: \"@\"\n", &[value, routing]);
        let poke = "description: Poke.\nparameters:\n  - name: depth\n    type: @\n    when: \"@\"\n";
        pack.add_file("tools/poke.yaml", poke, &[Kind::OneOf(&["integer", "string"]), routing]);
        pack.add_file("components/extra.md", "Extra {{ @ }}\n", &[value]);
        pack.add_file("components/parts/shared.md", "{% if @ %}\n@\n{% endif %}\n", &[variant, Kind::Word]);
        pack.add_file("components/second.md", "---\nwhen: \"@\"\n---\n{{ TOOL_DEFINITIONS }}\n", &[routing]);
        pack.add_block(Scope::Variant, 1);
        pack.add_file("variants/other/first.md", "{{ inherited }}\n", &[]);
        pack.add_block(Scope::Variant, 1);
        pack.add_file("components/first.md", "", &[]);
        pack.add_block(Scope::Variant, 3);
        pack
    }

    /// Returns a copy in which `count` slots are filled again.
    pub fn edit_slots(&self, count: usize) -> Self {
        let mut edited = self.clone();
        let slots = self.list_slots();
        for _ in 0..count {
            let (index, kind) = slots[edited.random.usize(..slots.len())];
            edited.pieces[index].text = edited.fill_slot(kind);
        }
        edited
    }

    /// Returns a copy in which `count` slots are rewritten, without a change to any build.
    pub fn refactor_slots(&self, count: usize) -> Self {
        let mut edited = self.clone();
        let mut slots = self.list_slots();
        slots.retain(|&(index, kind)| !list_refactorings(kind, &self.pieces[index].text).is_empty());
        edited.random.shuffle(&mut slots);
        for (index, kind) in slots.into_iter().take(count) {
            edited.pieces[index].text =
                edited.random.choice(list_refactorings(kind, &self.pieces[index].text)).unwrap();
        }
        edited
    }

    fn list_slots(&self) -> Vec<(usize, Kind)> {
        self.pieces.iter().enumerate().filter_map(|(index, piece)| Some((index, piece.slot?))).collect()
    }

    pub fn list_files(&self) -> BTreeMap<&'static str, String> {
        let mut files = BTreeMap::<_, String>::new();
        for piece in &self.pieces {
            files.entry(piece.path).or_default().push_str(&piece.text);
        }
        files
    }

    fn add_file(&mut self, path: &'static str, pattern: &str, slots: &[Kind]) {
        self.path = path;
        self.add_text(pattern, slots);
    }

    /// Adds `pattern`, in which each `@` is the next of `slots`.
    fn add_text(&mut self, pattern: &str, slots: &[Kind]) {
        for (index, fixed) in pattern.split('@').enumerate() {
            self.pieces.push(Piece { path: self.path, slot: None, text: fixed.to_owned() });
            if let Some(&kind) = slots.get(index) {
                let text = self.fill_slot(kind);
                self.pieces.push(Piece { path: self.path, slot: Some(kind), text });
            }
        }
    }

    fn add_block(&mut self, scope: Scope, depth: usize) {
        for _ in 0..self.random.usize(1..4) {
            self.add_statement(scope, depth);
        }
    }

    fn add_statement(&mut self, scope: Scope, depth: usize) {
        let condition = Kind::Condition(scope);
        let value = Kind::Value(scope);
        let word = Kind::Word;
        let choice = self.random.usize(..if depth == 0 { 10 } else { 19 });
        let was_in_controlled_loop = self.is_in_controlled_loop;
        self.is_in_controlled_loop |= choice == 14;
        let mut add_nested = |opening: &str, slots: &[Kind], inner: Scope, closing: &str| {
            self.add_text(opening, slots);
            if !closing.is_empty() {
                self.add_block(inner, depth - 1);
                self.add_text(closing, &[]);
            }
        };
        match choice {
            0 | 1 => add_nested("@\n", &[word], scope, ""),
            7 | 17 if was_in_controlled_loop => add_nested("@\n", &[word], scope, ""),
            2 => add_nested("@ {{ @ }}\n", &[word, value], scope, ""),
            3 => add_nested("{{ @ }}\n", &[value], scope, ""),
            4 => add_nested("{{ (@) if @ else (@) }} end\n", &[value, condition, value], scope, ""),
            5 => add_nested(
                "{% set v = @ %}\n{% if @ %}{% set v = @ %}{% endif %}\n[{{ v }}]\n",
                &[value, condition, value],
                scope,
                "",
            ),
            6 => add_nested("{% include 'parts/shared.md' %}\n", &[], scope, ""),
            7 => add_nested(
                "{% macro m(x, y=@) %}{% if x %}{{ y }}{% else %}@{% endif %}{% endmacro %}\n{{ m(@) }}\n",
                &[Kind::Value(Scope::Variant), word, condition],
                scope,
                "",
            ),
            8 => add_nested(
                "{% set ns = namespace(count=0) %}\n{% for item in @ %}\n{% if @ %}{% set ns.count = ns.count + @ %}{% endif %}\n{% endfor %}\n{{ ns.count }}\n",
                &[Kind::List, Kind::Condition(Scope::Loop), Kind::OneOf(&["1", "2"])],
                scope,
                "",
            ),
            9 => add_nested(
                "{% for p in people if @ %}{{ p.@ }};{% else %}@{% endfor %}\n",
                &[Kind::OneOf(&["p.away", "p.level > 3", "p.name == 'a'", "a"]), Kind::OneOf(&["name", "level"]), word],
                scope,
                "",
            ),
            10 | 11 => add_nested("{% if @ %}\n", &[condition], scope, "{% endif %}\n"),
            12 => add_nested(
                "{% if @ %}\n@\n{% elif @ %}\n@\n{% else %}\n",
                &[condition, word, condition, word],
                scope,
                "{% endif %}\n",
            ),
            13 => add_nested("{% for item in @ %}\n", &[Kind::List], Scope::Loop, "{% endfor %}\n"),
            14 => add_nested(
                "{% for item in @ %}\n{% if @ %}{% @ %}{% endif %}\n",
                &[Kind::List, Kind::Condition(Scope::Loop), Kind::OneOf(&["break", "continue"])],
                Scope::Loop,
                "{% endfor %}\n",
            ),
            15 => add_nested(
                "{% filter @ %}\n",
                &[Kind::OneOf(&["upper", "trim", "indent(2)"])],
                scope,
                "{% endfilter %}\n",
            ),
            16 => add_nested("{% set body %}\n", &[], scope, "{% endset %}\n{% if body %}<{{ body }}>{% endif %}\n"),
            17 => add_nested(
                "{% macro wrap() %}@({{ caller() }}){% endmacro %}\n{% call wrap() %}\n",
                &[word],
                Scope::Variant,
                "{% endcall %}\n",
            ),
            _ => add_nested(
                "{% with n = @ %}\n",
                &[Kind::OneOf(&["n + 1", "4", "files | length"])],
                scope,
                "{% endwith %}\n",
            ),
        }
        self.is_in_controlled_loop = was_in_controlled_loop;
    }

    fn fill_slot(&mut self, kind: Kind) -> String {
        let random = &mut self.random;
        let mut choose = |scope: Scope, lists: [&'static [&'static str]; 3]| {
            let list = lists[[0, 0, 1, 2, 2][random.usize(..[1, 3, 5][scope as usize])]];
            list[random.usize(..list.len())]
        };
        match kind {
            Kind::Word => choose(Scope::Routing, [WORDS; 3]).to_owned(),
            Kind::List => choose(Scope::Routing, [LISTS; 3]).to_owned(),
            Kind::OneOf(options) => choose(Scope::Routing, [options; 3]).to_owned(),
            Kind::Value(scope) => {
                let [value, failing] =
                    [choose(scope, [VALUES, VARIANT_VALUES, ITEM_VALUES]), choose(Scope::Routing, [FAILING_VALUES; 3])];
                if self.may_fail && self.random.usize(..10) == 0 { failing } else { value }.to_owned()
            }
            Kind::Condition(scope) => {
                let [left, right] = [(); 2].map(|()| choose(scope, [CONDITIONS, VARIANT_CONDITIONS, ITEM_CONDITIONS]));
                match self.random.usize(..6) {
                    0 => format!("{left} and {right}"),
                    1 => format!("{left} or {right}"),
                    2 => format!("not ({left} or {right})"),
                    _ => left.to_owned(),
                }
            }
        }
    }
}

/// Lists other spellings of the `text` of a slot.
fn list_refactorings(kind: Kind, text: &str) -> Vec<String> {
    match kind {
        Kind::Condition(_) => {
            let mut forms = vec![
                format!("not (not ({text}))"),
                format!("({text}) and (b or not b)"),
                format!("({text}) or ({text})"),
            ];
            if let Some((left, right)) = text.split_once(" and ") {
                forms = vec![format!("not (not ({left}) or not ({right}))"), format!("({right}) if {left} else false")];
            }
            // The outer parentheses keep it one operand of a surrounding conditional expression.
            forms.into_iter().map(|form| format!("({form})")).collect()
        }
        Kind::Value(_) | Kind::List => {
            vec![
                format!("(({text}) if b else ({text}))"),
                format!("(({text}) if 2 > 1 else 0)"),
                format!("[{text}][0]"),
            ]
        }
        Kind::Word if !text.trim().is_empty() && !text.contains('\n') => {
            let (head, tail) = text.split_at(2);
            vec![
                format!("{{{{ '{text}' }}}}"),
                format!("{{{{ '{head}' ~ '{tail}' }}}}"),
                format!("{head}{{# note #}}{tail}"),
            ]
        }
        Kind::Word | Kind::OneOf(_) => Vec::new(),
    }
}

/// Returns a build request for a random model and random inputs.
pub fn generate_request(random: &mut Rng) -> Json {
    let people =
        json!([{"name": "a", "level": 5}, {"name": "Bo", "away": true}, {"name": "c", "level": 4, "away": true}]);
    let options = [
        ("a", json!([true, false])),
        ("b", json!([true, false])),
        ("native_tools", json!([true, false])),
        ("mode", json!(["x", "y", "z"])),
        ("n", json!([0, 1, 2, 3, 4, 7, 10, 11, -1])),
        ("ratio", json!([0, 0.5, 0.6, 0.75, 1.5])),
        ("t", json!(["", "go", "GO", " go <on> now, please ", "\n", "x\n\ny\n", "true"])),
        ("files", json!([[], ["a"], ["b", "a"], ["c", "a", "b", "a"], [""]])),
        ("people", json!([[], [people[0]], [people[1]], people])),
        ("options", json!([{}, {"key": "v"}, {"key": "", "other": 1}])),
        ("now", json!(["", "noon"])),
        ("git", json!([{}, {"branch": "main"}, {"ahead": 1}])),
    ];
    let inputs = Json::from_iter(
        options.map(|(name, values)| (name, random.choice(values.as_array().unwrap()).unwrap().clone())),
    );
    let models = [
        "claude-3-7-sonnet",
        "claude-sonnet-4",
        "claude-mini-4-5",
        "gpt-5-mini",
        "gpt-4.1",
        "azure/gpt-5",
        "openrouter/qwen/qwen3",
        "acme",
    ];
    json!({"model": random.choice(models), "inputs": inputs, "variant": random.choice([None, None, None, Some("other"), Some("generic")])})
}
