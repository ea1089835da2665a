//! Generates the files in `tools/`.

use serde_json::{Value, json};

use super::formats::{Document, set_key};
use super::grammar::Scope;
use super::pack::PackGenerator;

impl PackGenerator<'_> {
    pub fn add_tools(&mut self) {
        let mut scope = self.variant_scope.clone();
        for name in self.declarations.tools.clone() {
            let tool = self.generate_tool(name, &scope);
            self.add_structured_file(&format!("tools/{name}"), &tool);
            // A tool reads only earlier tools, so that conditions have no cycle.
            scope.add_binding(name);
        }
    }

    /// Lists the ids of some of the tools.
    pub fn generate_tool_list(&mut self) -> Vec<&'static str> {
        let mut ids = Vec::new();
        for name in self.declarations.tools.clone() {
            if self.draw_percent(85) {
                ids.push(if name == "write_file" { "FILE_NEW" } else { name });
            }
        }
        if self.draw_percent(20) {
            ids.reverse();
        }
        ids
    }

    fn generate_tool(&mut self, name: &str, scope: &Scope) -> Document {
        let mut tool = Document::new();
        set_key(&mut tool, "description", self.generate_short_template(scope));
        self.set_optional_condition(&mut tool, 55, scope);
        if name == "write_file" {
            set_key(&mut tool, "id", "FILE_NEW");
            set_key(&mut tool, "name", name);
            self.set_optional_key(&mut tool, 15, "native_type", "apply_patch");
        }
        let mut has_path_parameter = false;
        if name == "call_server" {
            set_key(&mut tool, "calls_mcp", json!({"server": "server", "tool": "tool", "arguments": "arguments"}));
            let parameters = json!([{"name": "server"}, {"name": "tool"}, {"name": "arguments", "type": "object"}]);
            set_key(&mut tool, "parameters", parameters);
        } else if self.draw_percent(15) {
            set_key(&mut tool, "schema", self.generate_object_schema(scope));
        } else if self.draw_percent(85) {
            has_path_parameter = true;
            let mut parameters = vec![self.generate_parameter("path", scope)];
            if self.draw_percent(30) {
                parameters.push(self.generate_parameter("limit", scope));
            }
            if self.declarations.has_shared_parameter {
                parameters
                    .push(self.draw_item(&[json!({"use": "reason"}), json!({"use": "reason", "required": true})]));
            }
            set_key(&mut tool, "parameters", parameters);
        }
        if !self.declarations.variants.is_empty() && self.draw_percent(35) {
            let variant = self.draw_item(&self.declarations.variants.clone());
            set_key(&mut tool, "variants", json!({variant: self.generate_form(has_path_parameter, scope)}));
        }
        tool
    }

    fn generate_form(&mut self, has_path_parameter: bool, scope: &Scope) -> Document {
        let mut form = Document::new();
        if self.draw_percent(50) {
            set_key(&mut form, "description", self.generate_short_template(scope));
        }
        self.set_optional_condition(&mut form, 40, scope);
        let name = self.draw_item(&["renamed", "read_file"]);
        self.set_optional_key(&mut form, 20, "name", name);
        if has_path_parameter && self.draw_percent(60) {
            let mut edit = Document::new();
            set_key(&mut edit, "add", vec![self.generate_parameter("target", scope)]);
            self.set_optional_key(&mut edit, 50, "remove", json!(["path"]));
            self.set_optional_key(&mut edit, 50, "after", "path");
            set_key(&mut form, "parameters", edit);
        }
        form
    }

    fn generate_parameter(&mut self, name: &str, scope: &Scope) -> Value {
        let mut parameter = self.generate_parameter_keys(scope);
        set_key(&mut parameter, "name", name);
        parameter.into()
    }

    /// Generates a parameter without a name.
    pub fn generate_parameter_keys(&mut self, scope: &Scope) -> Document {
        let mut parameter = Document::new();
        self.set_optional_key(&mut parameter, 45, "required", true);
        self.set_optional_condition(&mut parameter, 30, scope);
        for (key, percentage) in [("instruction", 55), ("usage", 20)] {
            if self.draw_percent(percentage) {
                set_key(&mut parameter, key, self.generate_short_template(scope));
            }
        }
        match self.grammar.random.u8(..12) {
            0 | 1 => {
                set_key(&mut parameter, "type", self.draw_item(&["string", "boolean", "integer", "number", "object"]))
            }
            2 => set_key(&mut parameter, "enum", json!(["a", "b"])),
            3 => {
                set_key(&mut parameter, "type", "array");
                set_key(&mut parameter, "items", self.generate_object_schema(scope));
            }
            4 => set_key(&mut parameter, "schema", self.generate_object_schema(scope)),
            5 => set_key(&mut parameter, "verbatim", true),
            _ => {}
        }
        parameter
    }

    pub fn generate_object_schema(&mut self, scope: &Scope) -> Value {
        let property = json!({"type": "string", "description": self.generate_short_template(scope)});
        let required: &[&str] = if self.draw_percent(50) { &["value"] } else { &[] };
        json!({"type": "object", "properties": {"value": property}, "required": required})
    }
}
