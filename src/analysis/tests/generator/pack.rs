//! Selects the files of a pack, and the names that each of them can read.

use fastrand::Rng;
use serde_json::{Value, json};

use super::formats::{Document, format_markdown, format_toml, format_yaml, set_key};
use super::grammar::{Grammar, Scope, Symbol};
use super::inputs::{DECLARED_INPUTS, InputName, STANDARD_INPUTS};
use super::models::generate_model_table;
use super::{Draw, GeneratedPack};

/// The names that the pack declares.
pub(super) struct Declarations {
    pub inputs: Vec<InputName>,
    pub tools: Vec<&'static str>,
    /// Empty for a pack that has only prompts.
    pub variants: Vec<&'static str>,
    pub components: Vec<&'static str>,
    pub has_shared_parameter: bool,
    pub has_placeholder: bool,
    pub is_overlay: bool,
    /// Whether the pack has `[check]` and the `examples` of `generic`. An overlay edits both.
    pub has_metadata: bool,
}

pub(super) struct PackGenerator<'a> {
    pub grammar: Grammar<'a>,
    pub declarations: Declarations,
    /// What a `match` can read.
    pub routing_scope: Scope,
    /// What a tool can read.
    pub variant_scope: Scope,
    /// What a section or a message can read.
    pub section_scope: Scope,
    files: Vec<(String, String)>,
}

pub fn generate_pack(random: &mut Rng) -> GeneratedPack {
    let declarations = generate_declarations(random);
    let mut routing_scope = Scope::default();
    let standard_inputs = random.draw_subset(STANDARD_INPUTS, 25);
    for binding in random.draw_subset(&["provider", "model"], 40).iter().chain(&standard_inputs) {
        routing_scope.add_binding(binding);
    }
    for input in &declarations.inputs {
        routing_scope.add_binding(input);
    }
    let allows_opaque = random.draw_percent(10);
    let mut generator = PackGenerator {
        grammar: Grammar { random, allows_opaque },
        declarations,
        routing_scope,
        variant_scope: Scope::default(),
        section_scope: Scope::default(),
        files: Vec::new(),
    };
    generator.add_manifest();
    generator.create_scopes();
    if generator.draw_percent(12) {
        let table = generate_model_table(generator.grammar.random);
        generator.add_file("models.toml", format_toml(&table));
    }
    generator.add_tools();
    generator.add_components();
    generator.add_variants();
    let prompts = generator.add_prompts();
    if generator.declarations.is_overlay {
        generator.add_overlay();
    }
    generator.add_included_files();

    let mut inputs = generator.declarations.inputs;
    for name in STANDARD_INPUTS {
        // Every build reads these two.
        if standard_inputs.contains(name) || ["native_tools", "mcp_servers"].contains(name) {
            inputs.push(name);
        }
    }
    GeneratedPack { files: generator.files, inputs, prompts, variants: generator.declarations.variants }
}

fn generate_declarations(random: &mut Rng) -> Declarations {
    let (occasional_inputs, frequent_inputs) = DECLARED_INPUTS.split_at(7);
    let mut declarations = Declarations {
        inputs: [random.draw_subset(occasional_inputs, 22), random.draw_subset(frequent_inputs, 60)].concat(),
        tools: Vec::new(),
        variants: Vec::new(),
        components: Vec::new(),
        has_shared_parameter: false,
        has_placeholder: false,
        is_overlay: random.draw_percent(8),
        has_metadata: random.draw_percent(12),
    };
    if random.draw_percent(45) {
        declarations.tools = [vec!["read_file"], random.draw_subset(&["write_file", "call_server"], 35)].concat();
        declarations.has_shared_parameter = random.draw_percent(25);
    }
    if random.draw_percent(60) {
        declarations.variants = [vec!["generic"], random.draw_subset(&["alpha", "beta"], 40)].concat();
        declarations.components = [vec!["ROLE"], random.draw_subset(&["RULES", "NOTES"], 45)].concat();
        declarations.has_placeholder = random.draw_percent(30);
    }
    declarations
}

impl PackGenerator<'_> {
    pub fn draw_percent(&mut self, percentage: u8) -> bool {
        self.grammar.random.draw_percent(percentage)
    }

    pub fn draw_item<T: Clone>(&mut self, items: &[T]) -> T {
        self.grammar.random.draw_item(items)
    }

    /// Sets `key` with a probability of `percentage`.
    pub fn set_optional_key(&mut self, document: &mut Document, percentage: u8, key: &str, value: impl Into<Value>) {
        if self.draw_percent(percentage) {
            set_key(document, key, value);
        }
    }

    /// Sets `when` with a probability of `percentage`.
    pub fn set_optional_condition(&mut self, document: &mut Document, percentage: u8, scope: &Scope) {
        if self.draw_percent(percentage) {
            set_key(document, "when", self.grammar.generate_expression(Symbol::Condition, scope));
        }
    }

    /// Generates the template of a description or a message.
    pub fn generate_short_template(&mut self, scope: &Scope) -> String {
        match self.grammar.random.u8(..10) {
            0..4 => self.draw_item(&["Text.", "Two\nlines\n", " "]).to_owned(),
            4..8 => self.grammar.generate_template(scope, 0),
            _ => self.grammar.generate_template(scope, 1),
        }
    }

    pub fn add_file(&mut self, path: &str, text: String) {
        self.files.push((path.to_owned(), text));
    }

    /// Adds `document` as YAML or TOML. `stem` is its path without the extension.
    pub fn add_structured_file(&mut self, stem: &str, document: &Document) {
        if self.draw_percent(15) {
            self.add_file(&format!("{stem}.toml"), format_toml(document));
        } else {
            self.add_file(&format!("{stem}.yaml"), format_yaml(document));
        }
    }

    /// Adds a component or a prompt, usually as Markdown.
    pub fn add_template_file(&mut self, stem: &str, document: &Document) {
        match self.grammar.random.u8(..100) {
            0..15 => self.add_structured_file(stem, document),
            15..20 => self.add_file(&format!("{stem}.md"), format_markdown(document).replace('\n', "\r\n")),
            _ => self.add_file(&format!("{stem}.md"), format_markdown(document)),
        }
    }

    fn create_scopes(&mut self) {
        self.variant_scope = self.routing_scope.clone();
        for binding in self.grammar.random.draw_subset(&["variant", "standard_placeholders"], 25) {
            self.variant_scope.add_binding(binding);
        }
        if self.declarations.has_placeholder {
            self.variant_scope.add_binding("placeholder");
        }
        self.section_scope = self.variant_scope.clone();
        for tool in &self.declarations.tools {
            self.section_scope.add_binding(tool);
        }
        if !self.declarations.tools.is_empty() {
            self.section_scope.add_binding("tools");
        }
        for binding in self.grammar.random.draw_subset(&["include", "import"], 15) {
            self.section_scope.add_binding(binding);
        }
    }

    /// Adds the files under `components/parts/` that a template names.
    fn add_included_files(&mut self) {
        for (name, pattern) in [
            ("parts/note.md", "$body{{ $guarded | default('') }}"),
            (
                "parts/library.md",
                "{% set line = $text %}$prose{% macro describe(word, total=1) %}@word@total@line$body{% endmacro %}",
            ),
            ("parts/frame.md", "$prose{% block content %}$body{% endblock %}$prose"),
        ] {
            if self.files.iter().any(|(_, text)| text.contains(name)) {
                let text = self.grammar.generate_from_pattern(pattern, &self.variant_scope);
                self.add_file(&format!("components/{name}"), text);
            }
        }
    }

    /// Moves the pack to `base/`, and adds a pack that extends it.
    fn add_overlay(&mut self) {
        for (path, _) in &mut self.files {
            path.insert_str(0, "base/");
        }
        self.add_overlay_manifest();
        let scope = self.variant_scope.with_binding("inherited");
        if self.declarations.variants.is_empty() {
            let template = self.grammar.generate_template(&scope, 1);
            self.add_file("prompts/main.md", template);
        } else {
            let component = self.generate_component(&scope);
            self.add_template_file("components/role", &component);
            if self.declarations.has_metadata {
                let mut variant = Document::new();
                set_key(&mut variant, "examples", json!({"add": ["o3"], "remove": ["gpt-4o"], "after": "gpt-5"}));
                self.add_structured_file("variants/generic", &variant);
            }
        }
    }
}
