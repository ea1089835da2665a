//! Lists every template and expression of a pack, for static analysis. A test in `schema.rs` compares the list with
//! the annotations of the schema.

use std::sync::Arc;

use super::component::split_front_matter;
use super::layers::collect_error;
use super::{Data, FileKind, PackContents, PackFile, classify_path};
use crate::diagnostic::SourceFile;
use crate::syntax::Text;
use crate::template::{Expression, Template};
use crate::{Error, Result};

pub(crate) struct Snippet {
    pub text: Text,
    pub kind: SnippetKind,
}

pub(crate) enum SnippetKind {
    Template(Template),
    /// A variant's `template` or the body of a prompt. It is rendered in slices.
    Layout(Template),
    Expression(Expression),
}

impl Snippet {
    fn from_template(template: &Template) -> Self {
        Self { text: template.get_text().clone(), kind: SnippetKind::Template(template.clone()) }
    }

    fn from_expression(expression: &Expression) -> Self {
        Self { text: expression.text.clone(), kind: SnippetKind::Expression(expression.clone()) }
    }

    pub fn is_template(&self) -> bool {
        matches!(self.kind, SnippetKind::Template(_) | SnippetKind::Layout(_))
    }

    /// Compiles it, to report syntax errors.
    pub fn compile(&self, pack: &PackContents) -> Result<()> {
        match &self.kind {
            SnippetKind::Template(template) | SnippetKind::Layout(template) if template.is_plain() => Ok(()),
            SnippetKind::Template(template) | SnippetKind::Layout(template) => pack.engine.compile_template(template),
            SnippetKind::Expression(expression) => expression.compile().map(drop),
        }
    }
}

impl PackContents {
    /// Returns the code of all layers, and the errors of the component and prompt files that cannot be parsed.
    pub fn list_code(&self) -> (Vec<Snippet>, Vec<Error>) {
        let mut templates = Vec::new();
        let mut expressions = Vec::new();
        let mut errors = Vec::new();
        for definition in self.components.0.values().flatten() {
            match definition.get_contents(&self.layers) {
                Ok(component) => {
                    templates.extend(&component.template);
                    expressions.extend(&component.when);
                }
                Err(error) => errors.push(error),
            }
        }
        for keys in self.tools.specs.iter().flat_map(|spec| spec.list_files_and_forms()) {
            templates.extend(keys.description.iter().chain(keys.schema.iter().flat_map(Data::list_descriptions)));
            expressions.extend(&keys.when);
            for parameter in keys.parameters.iter().flat_map(|list| &list.edit.add) {
                let schemas = parameter.schema.iter().chain(&parameter.items).flat_map(Data::list_descriptions);
                templates.extend(parameter.instruction.iter().chain(&parameter.usage).chain(schemas));
                expressions.extend(&parameter.when);
            }
        }
        let mut layouts = Vec::new();
        let mut messages = Vec::new();
        for definition in self.prompts.list_definitions() {
            let Some(keys) = collect_error(definition.get_contents(&self.layers), &mut errors) else { continue };
            messages.extend(&keys.messages.edit.add);
            templates.extend(keys.output.iter().flat_map(|schema| schema.list_descriptions()));
            layouts.extend(keys.template.clone());
        }
        for header in self.variants.get_all() {
            expressions.extend(&header.matcher);
            for keys in header.files.iter().map(|file| &file.keys) {
                messages.extend(&keys.messages.edit.add);
                templates.extend(keys.output.iter().flat_map(|schema| schema.list_descriptions()));
                templates.extend(keys.placeholders.values());
                layouts.extend(keys.template.clone());
            }
        }
        for message in messages {
            templates.extend(message.list_templates().map(|(_, template)| template));
            expressions.extend(&message.each);
        }
        expressions.extend(self.manifest.mcp_when.iter().chain(&self.manifest.require));
        expressions.extend(self.manifest.defines.values());
        let mut snippets: Vec<Snippet> = templates.into_iter().map(Snippet::from_template).collect();
        snippets.extend(self.list_included_files().iter().map(Snippet::from_template));
        for text in layouts {
            snippets.push(Snippet { kind: SnippetKind::Layout(Template::new(text.clone())), text });
        }
        snippets.extend(expressions.into_iter().map(Snippet::from_expression));
        (snippets, errors)
    }

    /// Lists the text files of all layers, top layer first.
    pub fn list_files(&self) -> impl Iterator<Item = Arc<SourceFile>> {
        let layers = self.layers.get_all().iter();
        layers.flat_map(|layer| layer.list_paths().filter_map(|path| layer.read_file(path).ok()))
    }

    /// Returns whether `display_path` belongs to the top layer.
    pub fn is_top_layer_file(&self, display_path: &str) -> bool {
        self.layers.get_all()[0].has_file(display_path)
    }

    /// Lists the files under `components/` that are not components, and so are reachable only by an include.
    fn list_included_files(&self) -> Vec<Template> {
        let mut templates = Vec::new();
        for layer in self.layers.get_all() {
            for path in layer.list_paths() {
                if let Some(PackFile { kind: FileKind::Component, name: None, .. }) = classify_path(path)
                    && let Ok(file) = layer.read_file(path)
                {
                    let (_, body_start) = split_front_matter(&file.text);
                    templates.push(Template::new(Text::from_file_suffix(file, body_start)));
                }
            }
        }
        templates
    }
}
