//! Generates `promptc.toml`.

use serde_json::json;

use super::formats::{Document, format_toml, set_key};
use super::grammar::Symbol;
use super::inputs::{generate_declaration, generate_value};
use super::pack::PackGenerator;

impl PackGenerator<'_> {
    /// Also adds the defines to `routing_scope`.
    pub fn add_manifest(&mut self) {
        let mut manifest = Document::new();
        let is_native_only = self.draw_percent(70);
        self.set_optional_key(&mut manifest, 6, "native_only", is_native_only);
        let whitespace = self.draw_item(&["jinja2", "jinja2", "promptc"]);
        self.set_optional_key(&mut manifest, 15, "whitespace", whitespace);

        let mut inputs = Document::new();
        for &name in &self.declarations.inputs {
            set_key(&mut inputs, name, generate_declaration(self.grammar.random, name));
        }
        self.set_optional_key(&mut inputs, 5, "native_tools", json!({"default": true}));
        set_key(&mut manifest, "inputs", inputs);

        let mut defines = Document::new();
        for (name, symbol, percentage) in [
            ("read_only", Symbol::Boolean, 30),
            ("greeting", Symbol::Text, 20),
            ("parallel_tool_calls", Symbol::Boolean, 6),
        ] {
            if self.draw_percent(percentage) {
                set_key(&mut defines, name, self.grammar.generate_expression(symbol, &self.routing_scope));
                self.routing_scope.add_binding(name);
            }
        }
        if !defines.is_empty() {
            set_key(&mut manifest, "define", defines);
        }

        if self.draw_percent(20) {
            let scope = self.routing_scope.with_binding("mcp_tool");
            set_key(&mut manifest, "mcp", json!({"when": self.grammar.generate_expression(Symbol::Condition, &scope)}));
        }
        if self.declarations.has_shared_parameter {
            let parameter = self.generate_parameter_keys(&self.routing_scope.clone());
            set_key(&mut manifest, "parameters", json!({"reason": parameter}));
        }
        if self.draw_percent(8) {
            let value = generate_value(self.grammar.random, "cwd");
            set_key(&mut manifest, "presets", json!({"remote": {"cwd": value}}));
        }
        if self.declarations.has_metadata {
            let allow = json!(["unused-input", {"code": "unrendered-text", "path": "components/"}]);
            set_key(&mut manifest, "check", json!({"require": ["true"], "allow": allow}));
        }
        self.add_file("promptc.toml", format_toml(&manifest));
    }

    pub fn add_overlay_manifest(&mut self) {
        let mut manifest = Document::new();
        set_key(&mut manifest, "extends", "base");
        self.set_optional_key(&mut manifest, 30, "whitespace", "jinja2");
        if self.declarations.inputs.contains(&"mode") {
            let mode = json!({
                "default": "plan",
                "choices": {"add": ["review", "draft"], "remove": [], "after": "act"},
                "examples": {"add": ["ask"]},
            });
            self.set_optional_key(&mut manifest, 60, "inputs", json!({"mode": mode}));
        }
        if self.declarations.has_metadata {
            let check = json!({
                "require": {"add": ["cwd or true"], "remove": ["true"], "after": "true"},
                "allow": {"add": ["unknown-choice"], "remove": ["unused-input"], "after": "unused-input"},
            });
            set_key(&mut manifest, "check", check);
        }
        self.add_file("promptc.toml", format_toml(&manifest));
    }
}
