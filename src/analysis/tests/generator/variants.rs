//! Generates variants and their components.

use serde_json::{Value, json};

use super::Draw;
use super::formats::{Document, set_key};
use super::grammar::{Scope, Symbol};
use super::pack::PackGenerator;

const INHERITING_TEMPLATE: &str =
    "{% extends 'parts/frame.md' %}{% block content %}$body{% if $condition %}{{ super() }}{% endif %}{% endblock %}";
const BLOCK_TEMPLATE: &str = "{% block content %}$body{% endblock %}{% if $condition %}{{ self.content() }}{% endif %}";

impl PackGenerator<'_> {
    pub fn add_components(&mut self) {
        for id in self.declarations.components.clone() {
            let mut scope = self.section_scope.clone();
            if id == "ROLE" && self.declarations.components.contains(&"NOTES") && self.draw_percent(20) {
                scope.add_binding("notes_section");
            }
            let component = self.generate_component(&scope);
            self.add_template_file(&format!("components/{}", id.to_lowercase()), &component);
        }
        if self.declarations.tools.is_empty() {
            return;
        }
        for (name, binding, percentage) in [("tool_definition", "tool", 25), ("tool_result", "result", 10)] {
            if self.draw_percent(percentage) {
                let scope = self.variant_scope.with_binding("inherited").with_binding(binding);
                let template = self.grammar.generate_template(&scope, 1);
                self.add_file(&format!("components/{name}.md"), template);
            }
        }
    }

    pub fn generate_component(&mut self, scope: &Scope) -> Document {
        let mut component = Document::new();
        self.set_optional_key(&mut component, 5, "description", "A component");
        self.set_optional_condition(&mut component, 25, scope);
        let priority = self.grammar.random.u8(..3);
        self.set_optional_key(&mut component, 12, "priority", priority);
        let template = if self.grammar.allows_opaque && self.draw_percent(20) {
            let pattern = self.draw_item(&[INHERITING_TEMPLATE, BLOCK_TEMPLATE]);
            self.grammar.generate_from_pattern(pattern, scope)
        } else {
            let statement_depth = self.draw_item(&[1, 1, 2]);
            self.grammar.generate_template(scope, statement_depth)
        };
        set_key(&mut component, "template", template);
        component
    }

    pub fn add_variants(&mut self) {
        for id in self.declarations.variants.clone() {
            let mut variant = if id == "generic" { self.generate_root_keys() } else { self.generate_child_keys(id) };
            self.set_optional_key(&mut variant, 8, "description", "A variant");
            self.set_optional_key(&mut variant, 5, "version", 1);
            self.set_optional_key(&mut variant, 5, "budget", 5000);
            let tags = self.draw_item(&[json!(["production"]), json!({"add": ["production"]})]);
            self.set_optional_key(&mut variant, 5, "tags", tags);
            let label = self.draw_item(&[1, 1, 1, 0]);
            self.set_optional_key(&mut variant, 50, "labels", json!({"use_native_tools": label}));
            let detail = self.draw_item(&["brief", ""]);
            self.set_optional_key(&mut variant, 25, "config", json!({"detail": detail}));
            if self.declarations.has_placeholder && (id == "generic" || self.draw_percent(50)) {
                // The text of a placeholder can spell a boolean or an integer.
                let tone = if self.draw_percent(25) {
                    let pattern = self.draw_item(&["false", "0", "12", "{{ $boolean }}", "{{ $integer }}"]);
                    self.grammar.generate_from_pattern(pattern, &self.routing_scope)
                } else {
                    self.generate_short_template(&self.routing_scope.clone())
                };
                set_key(&mut variant, "placeholders", json!({"TONE": tone}));
            }
            if self.draw_percent(if id == "generic" { 10 } else { 55 }) {
                self.add_override(id, &mut variant);
            }
            self.set_request_keys(&mut variant);
            self.add_structured_file(&format!("variants/{id}"), &variant);
        }
    }

    fn generate_root_keys(&mut self) -> Document {
        let mut variant = Document::new();
        let separator = self.draw_item(&["====", "====", "====", "====", "====", "***"]);
        if separator != "====" {
            set_key(&mut variant, "separator", separator);
        }
        if self.draw_percent(40) {
            set_key(&mut variant, "template", self.generate_layout(separator));
        } else {
            set_key(&mut variant, "components", self.declarations.components.clone());
        }
        if !self.declarations.tools.is_empty() {
            set_key(&mut variant, "tools", self.generate_tool_list());
        }
        if self.declarations.has_metadata {
            set_key(&mut variant, "examples", json!(["gpt-5", "gpt-4o"]));
        }
        if self.draw_percent(20) {
            set_key(&mut variant, "messages", self.generate_messages());
        }
        variant
    }

    fn generate_child_keys(&mut self, id: &str) -> Document {
        let mut variant = Document::new();
        let has_sibling = id == "beta" && self.declarations.variants.contains(&"alpha");
        let parent = if has_sibling && self.draw_percent(60) { "alpha" } else { "generic" };
        self.set_optional_key(&mut variant, if parent == "alpha" { 100 } else { 20 }, "extends", parent);
        if self.draw_percent(90) {
            let mut scope = self.routing_scope.clone();
            for binding in self.grammar.random.draw_subset(&["provider", "model"], 50) {
                scope.add_binding(binding);
            }
            set_key(&mut variant, "match", self.grammar.generate_expression(Symbol::Condition, &scope));
        }
        // Two matches of equal priority fail the build.
        let priority = self.draw_item(&[50, 150]);
        self.set_optional_key(&mut variant, if has_sibling { 75 } else { 15 }, "priority", priority);
        let example = json!({"model": "acme-3-large", "provider": "openrouter", "inputs": {"native_tools": true}});
        let examples = self.draw_item(&[json!(["gpt-5", example]), json!({"add": [example], "remove": []})]);
        self.set_optional_key(&mut variant, 10, "examples", examples);
        self.set_optional_key(&mut variant, 6, "separator", "####");
        match self.grammar.random.u8(..10) {
            0 => set_key(&mut variant, "template", self.generate_layout("====")),
            1 => {
                set_key(&mut variant, "components", Vec::from_iter(self.declarations.components.iter().rev().copied()))
            }
            2 | 3 if parent == "generic" => set_key(&mut variant, "components", self.generate_component_edit()),
            _ => {}
        }
        if !self.declarations.tools.is_empty() && self.draw_percent(35) {
            let tools = self.generate_tool_list();
            let tools = self.draw_item(&[json!(tools), json!({"add": tools})]);
            set_key(&mut variant, "tools", tools);
        }
        if self.draw_percent(15) {
            set_key(&mut variant, "messages", json!({"add": self.generate_messages()}));
        }
        variant
    }

    fn generate_component_edit(&mut self) -> Value {
        match self.declarations.components[..] {
            [first, .., last] if self.grammar.random.bool() => {
                json!({"remove": [first], "add": [first], "after": last})
            }
            [_, .., last] => json!({"remove": [last]}),
            _ => json!({"add": ["ROLE"]}),
        }
    }

    /// Overrides one component, in `variant` or in a file of its own.
    fn add_override(&mut self, variant_id: &str, variant: &mut Document) {
        let id = self.draw_item(&self.declarations.components.clone());
        let mut component = self.generate_component(&self.section_scope.with_binding("inherited"));
        match self.grammar.random.u8(..6) {
            0 => set_key(variant, "overrides", json!({id: component["template"]})),
            1 => set_key(variant, "overrides", json!({id: component})),
            2 => {
                component.shift_remove("template");
                self.set_optional_condition(&mut component, 100, &self.section_scope.clone());
                set_key(variant, "overrides", json!({id: component}));
            }
            _ => self.add_template_file(&format!("variants/{variant_id}/{}", id.to_lowercase()), &component),
        }
    }

    /// Generates a template that contains the section of every component.
    pub fn generate_layout(&mut self, separator: &str) -> String {
        let mut layout = String::new();
        for id in self.declarations.components.clone() {
            if !layout.is_empty() {
                layout +=
                    &self.draw_item(&["\n\n====\n\n", "\n====\n", "\n====\n", "\n", ""]).replace("====", separator);
            }
            let pattern = self.draw_item(&[
                "{{SECTION}}",
                "{{SECTION}}",
                "{{SECTION}}",
                "Heading\n{{ SECTION }}",
                "{{ $text }}{{ SECTION }}",
                "{% if $condition %}{{ SECTION }}{% endif %}",
                "{% if SECTION %}Heading\n{{ SECTION | trim }}{% endif %}",
                "{% set word = $text %}{{ SECTION }}{{ word }}",
            ]);
            let pattern = pattern.replace("SECTION", &format!("{id}_SECTION"));
            layout += &self.grammar.generate_from_pattern(&pattern, &self.section_scope);
        }
        layout
    }
}
