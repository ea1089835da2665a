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
            None => file.occurrences.iter().filter(|it| it.range.is_empty()).map(|it| &it.symbol).collect(),
        };
        // The id and the wire names of a tool are aliases.
        if let Some(&tool) = symbols.first().filter(|symbol| symbol.namespace == Namespace::Tool) {
            let occurrences = self.list_declarations(tool).flat_map(|(file, _)| &file.occurrences);
            symbols.extend(occurrences.filter(|it| it.declaration.is_some()).map(|it| &it.symbol));
        }
        let is_listed = |it: &Occurrence| {
            symbols.contains(&&it.symbol)
                && it.symbol.namespace != Namespace::Literal
                && (include_declarations || it.declaration.is_none())
        };
        self.list_all_occurrences().filter(|(_, occurrence)| is_listed(occurrence)).map(get_span).collect()
    }

    /// Lists the definitions that variants have of the component at `offset`, or of the component or prompt that
    /// contains `offset`.
    pub fn list_overrides(&self, path: &str, offset: usize) -> Vec<Span> {
        let Some(file) = self.find_file(path) else { return Vec::new() };
        let definitions = match file.find_occurrence(offset).filter(|it| it.symbol.namespace == Namespace::Component) {
            Some(occurrence) => self.list_declarations(&occurrence.symbol).map(|it| (it.0, get_span(it))).collect(),
            None => self.list_sibling_definitions(file, offset),
        };
        definitions.into_iter().filter(|(file, _)| file.get_variant().is_some()).map(|(_, span)| span).collect()
    }

    /// Lists every definition of the component or prompt that contains `offset`.
    fn list_sibling_definitions(&self, file: &FileIndex, offset: usize) -> Vec<(&FileIndex, Span)> {
        let is_component = |it: &&Occurrence| it.symbol.namespace == Namespace::Component && it.declaration.is_some();
        if let Some(component) = file.occurrences.iter().filter(is_component).rfind(|it| it.range.start <= offset) {
            return self.list_declarations(&component.symbol).map(|it| (it.0, get_span(it))).collect();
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
            let layer = self.files.iter().find(|(_, other)| other.source.path == file.source.path)?.0;
            let distance = file.get_variant().map_or(Some(chain.len()), |it| chain.iter().position(|id| *id == it));
            Some((layer, distance?))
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
