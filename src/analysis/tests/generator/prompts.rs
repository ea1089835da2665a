//! Generates prompt files, and the keys that they share with variants.

use serde_json::json;

use super::Draw;
use super::formats::{Document, set_key};
use super::grammar::{Scope, Symbol};
use super::pack::PackGenerator;

impl PackGenerator<'_> {
    /// Returns the names of the prompts that a build can select.
    pub fn add_prompts(&mut self) -> Vec<&'static str> {
        let has_variants = !self.declarations.variants.is_empty();
        if !has_variants {
            let mut prompt = self.generate_prompt(&self.section_scope.clone());
            if !self.declarations.tools.is_empty() {
                set_key(&mut prompt, "tools", self.generate_tool_list());
            }
            self.add_template_file("prompts/main", &prompt);
        } else if self.draw_percent(8) {
            let template = self.grammar.generate_from_pattern("{{ inherited }}\n{{ $text }}", &self.section_scope);
            self.add_file("prompts/main.md", template);
        }
        if !self.draw_percent(20) {
            return vec!["main"];
        }

        let mut prompt = self.generate_prompt(&self.section_scope.clone());
        if has_variants && self.draw_percent(30) {
            set_key(&mut prompt, "template", self.generate_layout("===="));
        }
        let tools = self.generate_tool_list();
        let tools = self.draw_item(&[json!("inherit"), json!(tools), json!({"add": tools, "remove": []})]);
        self.set_optional_key(&mut prompt, 70, "tools", tools);
        let has_messages = prompt.contains_key("messages");
        self.add_template_file("prompts/title", &prompt);
        if has_variants && self.draw_percent(50) {
            let variant = self.draw_item(&self.declarations.variants.clone());
            let mut prompt = self.generate_prompt(&self.section_scope.with_binding("inherited"));
            if has_messages {
                let message = self.generate_message("third");
                set_key(&mut prompt, "messages", json!({"add": [message], "remove": ["first"], "after": "first"}));
            }
            self.add_template_file(&format!("variants/{variant}/prompts/title"), &prompt);
        }
        vec!["main", "title"]
    }

    fn generate_prompt(&mut self, scope: &Scope) -> Document {
        let mut prompt = Document::new();
        self.set_optional_key(&mut prompt, 5, "description", "A prompt");
        self.set_optional_key(&mut prompt, 5, "budget", 5000);
        let role = self.draw_item(&["system", "user", "user", "assistant"]);
        self.set_optional_key(&mut prompt, 15, "role", role);
        if self.draw_percent(25) {
            set_key(&mut prompt, "messages", self.generate_messages());
        }
        self.set_request_keys(&mut prompt);
        let mut template = self.grammar.generate_template(scope, 2);
        if self.draw_percent(15) {
            template += "\n====\n";
            template += &self.grammar.generate_template(scope, 1);
        }
        set_key(&mut prompt, "template", template);
        prompt
    }

    pub fn generate_messages(&mut self) -> Vec<Document> {
        let mut messages = vec![self.generate_message("first")];
        if self.draw_percent(30) {
            messages.push(self.generate_message("second"));
        }
        messages
    }

    fn generate_message(&mut self, name: &str) -> Document {
        let mut message = Document::new();
        set_key(&mut message, "name", name);
        let mut scope = self.section_scope.clone();
        if self.draw_percent(40) {
            set_key(&mut message, "each", self.grammar.generate_expression(Symbol::Texts, &scope));
            scope.add_binding("item");
        }
        let roles: &[&str] = self.draw_item(&[&["user"][..], &["user", "assistant"], &["assistant"]]);
        for role in roles {
            set_key(&mut message, role, self.generate_short_template(&scope));
        }
        message
    }

    /// Sometimes sets `request` and `output`.
    pub fn set_request_keys(&mut self, document: &mut Document) {
        if self.draw_percent(12) {
            let options = [
                ("temperature", json!(0.5)),
                ("top_p", json!(0.9)),
                ("max_tokens", json!(4096)),
                ("stop", json!(["END"])),
                ("reasoning", json!(self.draw_item(&["off", "minimal", "low", "medium", "high", "xhigh", "max"]))),
                ("tool_choice", json!(self.draw_item(&["auto", "none", "required"]))),
                ("parallel_tool_calls", json!(self.draw_percent(50))),
                ("extra", json!({"openai-chat": {"seed": 7}})),
            ];
            let mut request = Document::new();
            for (key, value) in self.grammar.random.draw_subset(&options, 30) {
                set_key(&mut request, key, value);
            }
            set_key(document, "request", request);
        }
        if self.draw_percent(8) {
            set_key(document, "output", self.generate_object_schema(&self.section_scope.clone()));
        }
    }
}
