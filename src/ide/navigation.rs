//! Definitions, references and overrides.

use super::PackIndex;
use super::document::{get_entry, get_text};
use super::file::FileIndex;
use super::symbol::{Namespace, Occurrence, Symbol};
use crate::pack::{GENERIC, classify_path};
use crate::{FileKind, Span};

impl PackIndex {
    /// Lists the declarations of the name at `offset`. For a component, the shared definitions come first.
    pub fn list_definitions(&self, path: &str, offset: usize) -> Vec<Span> {
        let Some(file) = self.find_file(path) else { return Vec::new() };
        let Some(Occurrence { symbol, .. }) = file.find_occurrence(offset) else { return Vec::new() };
        if *symbol == Symbol::new(Namespace::Variable, "inherited") {
            return Vec::from_iter(self.find_inherited(file, offset));
        }
        let mut declarations = Vec::from_iter(self.list_declarations(symbol));
        declarations.dedup_by_key(|(file, _)| &file.source.path);
        declarations.sort_by_key(|(file, _)| file.path.starts_with("variants/"));
        declarations.into_iter().map(get_span).collect()
    }

    /// Lists the uses of the name at `offset`, or else of what the file declares.
    pub fn list_references(&self, path: &str, offset: usize, include_declarations: bool) -> Vec<Span> {
        let Some(file) = self.find_file(path) else { return Vec::new() };
        let mut symbols = match file.find_occurrence(offset) {
            Some(occurrence) => vec![&occurrence.symbol],
            None => {
                let file_declarations = file.occurrences.iter().filter(|occurrence| occurrence.range.is_empty());
                file_declarations.map(|occurrence| &occurrence.symbol).collect()
            }
        };
        // The id and the wire names of a tool are aliases.
        if let Some(&tool) = symbols.first().filter(|symbol| symbol.namespace == Namespace::Tool) {
            let occurrences = self.list_declarations(tool).flat_map(|(file, _)| &file.occurrences);
            let declarations = occurrences.filter(|occurrence| occurrence.declaration.is_some());
            symbols.extend(declarations.map(|occurrence| &occurrence.symbol));
        }
        let is_listed = |Occurrence { symbol, declaration, .. }: &Occurrence| {
            symbols.contains(&symbol)
                && symbol.namespace != Namespace::Literal
                && (include_declarations || declaration.is_none())
        };
        self.list_all_occurrences().filter(|(_, occurrence)| is_listed(occurrence)).map(get_span).collect()
    }

    /// Lists the definitions that variants have of the component at `offset`, or of the component or prompt that
    /// contains `offset`.
    pub fn list_overrides(&self, path: &str, offset: usize) -> Vec<Span> {
        let Some(file) = self.find_file(path) else { return Vec::new() };
        let definitions = match file.find_occurrence(offset) {
            Some(Occurrence { symbol, .. }) if symbol.namespace == Namespace::Component => {
                self.list_declaration_spans(symbol)
            }
            _ => self.list_sibling_definitions(file, offset),
        };
        definitions.into_iter().filter(|(file, _)| file.get_variant().is_some()).map(|(_, span)| span).collect()
    }

    fn list_declaration_spans(&self, symbol: &Symbol) -> Vec<(&FileIndex, Span)> {
        self.list_declarations(symbol).map(|(file, occurrence)| (file, get_span((file, occurrence)))).collect()
    }

    /// Lists every definition of the component or prompt that contains `offset`.
    fn list_sibling_definitions(&self, file: &FileIndex, offset: usize) -> Vec<(&FileIndex, Span)> {
        let is_preceding_component = |Occurrence { symbol, declaration, range, .. }: &&Occurrence| {
            symbol.namespace == Namespace::Component && declaration.is_some() && range.start <= offset
        };
        if let Some(component) = file.occurrences.iter().rfind(is_preceding_component) {
            return self.list_declaration_spans(&component.symbol);
        }
        let get_name = |file: &FileIndex| classify_path(&file.path).filter(|file| file.kind == FileKind::Prompt)?.name;
        let name = get_name(file);
        let files = self.list_files().filter(|other| name.is_some() && get_name(other) == name);
        files.map(|file| (&**file, file.source.get_span(0..0))).collect()
    }

    /// Returns the definition that `inherited` at `offset` renders in the variant of `file`.
    fn find_inherited(&self, file: &FileIndex, offset: usize) -> Option<Span> {
        let mut chain = Vec::new();
        let mut next = file.get_variant();
        while let Some(variant) = next.filter(|variant| !chain.contains(variant)) {
            let symbol = Symbol::new(Namespace::Variant, &variant);
            let mut documents = self.list_declarations(&symbol).filter_map(|(file, _)| file.document.as_ref());
            let parent = documents.find_map(|document| get_text(get_entry(document, "extends")?));
            next = Some(parent.unwrap_or(GENERIC).to_lowercase());
            chain.push(variant);
        }
        let get_rank = |file: &FileIndex| {
            let (layer, _) = self.files.iter().find(|(_, other)| other.source.path == file.source.path)?;
            let distance = match file.get_variant() {
                Some(variant) => chain.iter().position(|id| *id == variant)?,
                None => chain.len(),
            };
            Some((*layer, distance))
        };
        let own_rank = get_rank(file)?;
        let ranked = self.list_sibling_definitions(file, offset).into_iter();
        let ranked = ranked.filter_map(|(file, span)| Some((get_rank(file)?, span)));
        ranked.filter(|(rank, _)| *rank > own_rank).min().map(|(_, span)| span)
    }
}

pub(super) fn get_span((file, occurrence): (&FileIndex, &Occurrence)) -> Span {
    file.source.get_span(occurrence.range.clone())
}
