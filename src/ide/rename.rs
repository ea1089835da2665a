//! Renames an input, a define, a placeholder or a tool everywhere, or refuses with the reason.

use std::collections::BTreeMap;

use super::file::{FileIndex, get_stem};
use super::fixes::find_words;
use super::navigation::get_span;
use super::symbol::{Namespace, Occurrence, Symbol};
use super::template::KEYWORDS;
use super::{PackEdit, PackIndex, TextEdit};
use crate::check::{Finding, check_pack};
use crate::render::PARALLEL_TOOL_CALLS;
use crate::{Code, Error, Pack, Result, Span};

/// The names that a pack may declare, and that the compiler reads.
const COMPILER_NAMES: [&str; 2] = [PARALLEL_TOOL_CALLS, "MODEL_FAMILY"];

pub(crate) struct Rename {
    pub edit: PackEdit,
    /// Where prose still has the old name of a tool.
    pub prose_mentions: Vec<Span>,
}

impl PackIndex {
    /// Returns the span of the name at `offset`, if there is one. Fails if it cannot be renamed.
    pub fn prepare_rename(&self, path: &str, offset: usize) -> Result<Option<Span>> {
        let Some(found @ (_, Occurrence { symbol, .. })) = self.find_named_occurrence(path, offset) else {
            return Ok(None);
        };
        let span = get_span(found);
        let name = get_spelling(&span);
        if !matches!(symbol.namespace, Namespace::Variable | Namespace::Tool) {
            return Err(refuse_rename("only inputs, defines, placeholders and tools can be renamed"));
        }
        if symbol.namespace == Namespace::Variable && COMPILER_NAMES.contains(&name) {
            return Err(refuse_rename(format!("promptc itself reads `{name}`")));
        }
        if let Some(file) = self.list_top_layer_files().find(|file| !file.is_valid) {
            return Err(refuse_rename(format!("{} has a syntax error", file.path)));
        }
        if self.list_declarations(symbol).next().is_none() {
            return Err(refuse_rename(format!("the pack does not declare `{name}`")));
        }
        if let Some((file, _)) = self.list_occurrences(symbol).rfind(|(file, _)| file.path != file.source.path) {
            return Err(refuse_rename(match file.source.path.as_str() {
                "builtin:standard.toml" => format!("`{name}` is a standard input"),
                path => format!("`{name}` belongs to a pack that this one extends, in {path}"),
            }));
        }
        Ok(Some(span))
    }

    /// Renames the symbol at `offset`. `pack` is this pack, loaded; `overlays` are the packs that extend it.
    pub fn rename_symbol(
        &self,
        pack: Result<Pack>,
        overlays: &[(String, Self)],
        path: &str,
        offset: usize,
        new_name: &str,
    ) -> Result<Rename> {
        let found = self.prepare_rename(path, offset)?.zip(self.find_named_occurrence(path, offset));
        let (span, (_, Occurrence { symbol, .. })) = found.ok_or_else(|| refuse_rename("there is no name here"))?;
        let old_name = get_spelling(&span);
        self.check_new_name(symbol, new_name)?;
        self.check_exactness(symbol, new_name)?;
        for (directory, overlay) in overlays {
            let symbols = [symbol, &Symbol::new(symbol.namespace.clone(), new_name)];
            let mut occurrences = overlay
                .list_top_layer_files()
                .flat_map(|file| file.occurrences.iter().map(move |occurrence| (file, occurrence)));
            if let Some(span) = occurrences.find(|(_, occurrence)| symbols.contains(&&occurrence.symbol)).map(get_span)
            {
                let location = format_location(&span);
                return Err(refuse_rename(format!(
                    "the pack in {directory} extends this one, and has the name in {location}"
                )));
            }
        }
        // A tool's id and wire name can differ in case only.
        let has_lowercase = |name: &str| name.contains(char::is_lowercase);
        let match_case = |spelling: &str| match (has_lowercase(old_name), has_lowercase(spelling)) {
            (true, false) => new_name.to_uppercase(),
            (false, true) => new_name.to_lowercase(),
            _ => new_name.to_owned(),
        };
        let mut edit = PackEdit::default();
        for found @ (file, occurrence) in self.list_occurrences(symbol) {
            if occurrence.range.is_empty() {
                let stem = get_stem(&file.path);
                let extension = file.path.rsplit_once('.').map_or("", |(_, extension)| extension);
                let new_path = format!("tools/{}.{extension}", match_case(stem));
                if new_path == file.path {
                    continue;
                }
                if self.find_file(&new_path).is_some() {
                    return Err(refuse_rename(format!("the file {new_path} already exists")));
                }
                edit.moved_files.push((file.path.clone(), new_path));
            } else {
                let span = get_span(found);
                edit.text_edits.push(TextEdit { text: match_case(get_spelling(&span)), span });
            }
        }
        let pack = pack.map_err(|error| refuse_rename(format!("the pack does not load: {}", error.message)))?;
        self.verify_edit(&pack, &edit)?;
        let is_tool = symbol.namespace == Namespace::Tool;
        Ok(Rename { edit, prose_mentions: if is_tool { self.list_prose_mentions(symbol) } else { Vec::new() } })
    }

    fn find_named_occurrence(&self, path: &str, offset: usize) -> Option<(&FileIndex, &Occurrence)> {
        let file = self.find_file(path)?;
        Some((file, file.find_occurrence(offset)?))
    }

    fn check_new_name(&self, old: &Symbol, name: &str) -> Result<()> {
        let is_tool = old.namespace == Namespace::Tool;
        let is_valid = name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
            && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_' || is_tool && c == '-');
        if !is_valid {
            return Err(refuse_rename(format!("`{name}` is not a valid identifier")));
        }
        let new = Symbol::new(old.namespace.clone(), name);
        let is_reserved = if is_tool {
            ["auto", "none", "required"].contains(&name)
        } else {
            KEYWORDS.contains(&name) || COMPILER_NAMES.contains(&name) || new.namespace != old.namespace
        };
        if is_reserved {
            return Err(refuse_rename(format!("`{name}` is a reserved name")));
        }
        if new != *old
            && let Some(found) = self.list_declarations(&new).chain(self.list_occurrences(&new)).next()
        {
            return Err(refuse_rename(format!("`{name}` is already used in {}", format_location(&get_span(found)))));
        }
        Ok(())
    }

    /// Fails unless the occurrences of `symbol` are exactly the text that denotes it, before and after the rename.
    fn check_exactness(&self, symbol: &Symbol, new_name: &str) -> Result<()> {
        let refuse_at =
            |found, reason: &str| Err(refuse_rename(format!("{reason} in {}", format_location(&get_span(found)))));
        if let Some(found) = self.list_occurrences(symbol).find(|(_, occurrence)| occurrence.is_ambiguous) {
            return refuse_at(found, "the name may denote a local variable");
        }
        if symbol.namespace == Namespace::Tool {
            let is_alias = |other: &Symbol| {
                other.namespace == Namespace::Literal && Symbol::new(Namespace::Tool, &other.name) == *symbol
            };
            let literal = self.list_all_occurrences().find(|(_, occurrence)| is_alias(&occurrence.symbol));
            return literal.map_or(Ok(()), |found| refuse_at(found, "a string may or may not denote the tool"));
        }
        let is_shadowed = |occurrence: &Occurrence| occurrence.locals.iter().any(|local| local == new_name);
        if let Some(found) = self.list_occurrences(symbol).find(|(_, occurrence)| is_shadowed(occurrence)) {
            return refuse_at(found, &format!("a local variable `{new_name}` would hide it"));
        }
        // A template shares its variables with those that it includes, in both directions.
        let has_name = |names: &[String]| names.iter().any(|name| *name == symbol.name || name == new_name);
        let reads_symbol = |file: &FileIndex| file.occurrences.iter().any(|occurrence| occurrence.symbol == *symbol);
        for found @ (file, include) in self.list_all_occurrences() {
            if include.symbol.namespace != Namespace::Include || include.declaration.is_some() {
                continue;
            }
            let included = self.list_included_files(&include.symbol);
            if has_name(&include.locals) && included.iter().any(|other| reads_symbol(other))
                || reads_symbol(file) && included.iter().any(|other| has_name(&other.assigned_names))
            {
                return refuse_at(found, "a local variable of the old or new name crosses the include");
            }
        }
        Ok(())
    }

    /// Lists the file of `include`, and those that it includes in turn.
    fn list_included_files<'a>(&'a self, include: &'a Symbol) -> Vec<&'a FileIndex> {
        let mut includes = indexmap::IndexSet::from([include]);
        let mut files = Vec::new();
        let mut index = 0;
        while let Some(&include) = includes.get_index(index) {
            if let Some((file, _)) = self.list_declarations(include).next() {
                let symbols = file.occurrences.iter().map(|occurrence| &occurrence.symbol);
                includes.extend(symbols.filter(|symbol| symbol.namespace == Namespace::Include));
                files.push(file);
            }
            index += 1;
        }
        files
    }

    /// Fails if the edited pack does not load or has a new finding, as when a name is computed from data.
    fn verify_edit(&self, pack: &Pack, edit: &PackEdit) -> Result<()> {
        let mut changes = BTreeMap::new();
        for edits in edit.text_edits.chunk_by(|left, right| left.span.get_path() == right.span.get_path()) {
            let file = edits[0].span.get_file();
            changes.insert(file.path.clone(), Some(TextEdit::apply_all(&file.text, edits.iter())));
        }
        for (old_path, new_path) in &edit.moved_files {
            let text = changes.insert(old_path.clone(), None).flatten();
            changes.insert(new_path.clone(), text.or_else(|| Some(self.get_source_file(old_path)?.text.to_string())));
        }
        let refuse_with = |message: &str| refuse_rename(format!("the renamed pack would have an error: {message}"));
        let before = check_pack(pack)?;
        // The index lacks the occurrences in a file that cannot be decoded.
        if let Some(finding) =
            before.iter().find(|finding| matches!(finding.diagnostic.code, Code::Io | Code::InvalidFile))
        {
            return Err(refuse_rename(&finding.diagnostic.message));
        }
        let after = pack.with_files(&Vec::from_iter(changes)).and_then(|renamed| check_pack(&renamed));
        let after = after.map_err(|error| refuse_with(&error.message))?;
        let count_findings =
            |findings: &[Finding], code| findings.iter().filter(|finding| finding.diagnostic.code == code).count();
        // Prose may already have the new name of a tool.
        let is_more_frequent =
            |code| code != Code::ToolNotOffered && count_findings(&after, code) > count_findings(&before, code);
        let is_known = |message: &str| before.iter().any(|finding| finding.diagnostic.message == message);
        let new_findings = after.iter().filter(|finding| is_more_frequent(finding.diagnostic.code));
        match new_findings.min_by_key(|finding| is_known(&finding.diagnostic.message)) {
            Some(finding) => Err(refuse_with(&finding.diagnostic.message)),
            None => Ok(()),
        }
    }

    fn list_prose_mentions(&self, tool: &Symbol) -> Vec<Span> {
        let declarations = self.list_declarations(tool).filter_map(|(_, occurrence)| occurrence.declaration.as_ref());
        let spellings: Vec<&str> = declarations.map(|declaration| &*declaration.spelling).collect();
        let mut spans = Vec::new();
        for file in self.list_top_layer_files() {
            let ranges = spellings.iter().flat_map(|spelling| find_words(&file.source.text, spelling));
            let ranges = ranges.filter(|range| file.find_text_run(range.start, |_| true).is_some());
            spans.extend(ranges.map(|range| file.source.get_span(range)));
        }
        spans.sort();
        spans.dedup();
        spans
    }
}

fn get_spelling(span: &Span) -> &str {
    &span.get_file().text[span.get_range()]
}

pub(crate) fn format_location(span: &Span) -> String {
    format!("{}:{}", span.get_path(), span.get_line())
}

fn refuse_rename(reason: impl std::fmt::Display) -> Error {
    Error::new(Code::Usage, format!("cannot rename: {reason}"))
}
