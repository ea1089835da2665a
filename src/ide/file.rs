//! The index of one file.

use std::hash::{BuildHasher, Hash, Hasher};
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use super::document::{Scalar, get_entry, parse_tolerantly, visit_scalars};
use super::roles::{CodeKind, TextRole, get_body_role, get_role};
use super::symbol::{DeclarationKind, Namespace, Occurrence};
use super::template::scan_code;
use crate::FileKind;
use crate::diagnostic::SourceFile;
use crate::pack::{Data, PackFile, classify_path, split_front_matter};
use crate::source::Format;
use crate::syntax::Text;
use crate::template::tags::TagKind;

pub(super) struct FileIndex {
    /// The path inside its own layer.
    pub path: String,
    pub source: Arc<SourceFile>,
    /// The file, or its front matter.
    pub document: Option<Data>,
    /// Whether the document and every tag could be read.
    pub is_valid: bool,
    pub occurrences: Vec<Occurrence>,
    /// Each template, with its range in the file.
    pub templates: Vec<(Text, Range<usize>)>,
    pub tags: Vec<(TagKind, Range<usize>)>,
    /// The variables that its templates leave assigned.
    pub assigned_names: Vec<String>,
    structure_hash: OnceLock<u64>,
}

/// How a file is divided into a document and a template.
pub(super) struct Structure {
    pub kind: FileKind,
    pub format: Format,
    pub document: Option<Range<usize>>,
    pub body_start: Option<usize>,
}

impl Structure {
    /// Returns `None` if the pack format gives the file at `path` no meaning.
    pub fn new(path: &str, text: &str) -> Option<Self> {
        let PackFile { kind, format, .. } = classify_path(path)?;
        let (document, body_start) = if format.is_some() {
            (Some(0..text.len()), None)
        } else {
            let (front_matter, body_start) = split_front_matter(text);
            (front_matter, Some(body_start))
        };
        Some(Self { kind, format: format.unwrap_or(Format::Yaml), document, body_start })
    }
}

impl FileIndex {
    pub fn new(path: &str, source: Arc<SourceFile>) -> Self {
        let mut index = Self::index_once(path, source);
        if Format::from_path(path) == Some(Format::Toml) {
            index.add_repeated_keys();
        }
        // YAML aliases repeat the occurrences of their anchor.
        index.occurrences.sort_by_key(|occurrence| (occurrence.range.start, occurrence.range.end));
        index.occurrences.dedup_by(|later, first| later.range == first.range && later.symbol == first.symbol);
        index.tags.sort_by_key(|(_, range)| range.start);
        index
    }

    fn index_once(path: &str, source: Arc<SourceFile>) -> Self {
        let mut index = Self {
            path: path.into(),
            source,
            document: None,
            is_valid: true,
            occurrences: Vec::new(),
            templates: Vec::new(),
            tags: Vec::new(),
            assigned_names: Vec::new(),
            structure_hash: OnceLock::new(),
        };
        let Some(Structure { kind, format, document, body_start }) = Structure::new(path, &index.source.text) else {
            return index;
        };
        let stem = get_stem(path);
        if let Some(range) = document {
            (index.document, index.is_valid) = parse_tolerantly(&index.source, range, format);
        }
        if let Some(document) = index.document.clone() {
            visit_scalars(&document, &mut |scalar| {
                if let Some(role) = get_role(kind, stem, &scalar) {
                    index.add_text(&scalar, role);
                }
            });
        }
        if let Some(start) = body_start {
            let text = &Text::from_file_suffix(index.source.clone(), start);
            index.add_text(&Scalar { path: &[], text, value: None }, get_body_role(kind, stem));
        }
        index.add_file_declarations();
        index
    }

    /// Adds the symbols that the name of the file declares.
    fn add_file_declarations(&mut self) {
        let document = self.document.as_ref();
        let has_key = |key| document.is_some_and(|document| get_entry(document, key).is_some());
        let mut declare = |kind, name| self.occurrences.push(Occurrence::from_declaration(kind, name, 0..0, document));
        let file = classify_path(&self.path);
        if let Some(PackFile { kind, name: Some(name), .. }) = &file {
            match kind {
                FileKind::Variant => declare(DeclarationKind::Variant, name),
                FileKind::Tool if !(has_key("id") && has_key("name")) => declare(DeclarationKind::Tool, name),
                FileKind::Component => declare(DeclarationKind::Component, name),
                _ => {}
            }
        }
        if let Some(name) = self.path.strip_prefix("components/") {
            declare(DeclarationKind::Include, name);
        }
    }

    fn add_text(&mut self, &Scalar { text, value, .. }: &Scalar, role: TextRole) {
        let locate = |range: Range<usize>| {
            let last = text.floor_char_boundary(range.end.saturating_sub(1)).max(range.start);
            text.get_file_offset(range.start)..text.get_file_offset(last) + range.end - last
        };
        let mut add_occurrence = |mut occurrence: Occurrence, name: &str| {
            // Escapes in a quoted scalar can displace a range.
            occurrence.is_ambiguous |= self.source.text.get(occurrence.range.clone()) != Some(name);
            self.occurrences.push(occurrence);
        };
        match role {
            TextRole::Reference(namespace) => {
                add_occurrence(Occurrence::new(namespace, text, locate(0..text.len())), text)
            }
            TextRole::Declaration(kind) => {
                let value = value.or(self.document.as_ref());
                add_occurrence(Occurrence::from_declaration(kind, text, locate(0..text.len()), value), text);
            }
            TextRole::Code(kind, locals) => {
                let scan = scan_code(text, kind, locals);
                for mention in scan.mentions {
                    let range = locate(mention.offset..mention.offset + mention.name.len());

                    let occurrence = Occurrence::new(mention.namespace, &mention.name, range);
                    add_occurrence(
                        Occurrence { is_ambiguous: mention.is_ambiguous, locals: mention.locals, ..occurrence },
                        &mention.name,
                    );
                }
                self.tags.extend(scan.tags.into_iter().map(|(kind, range)| (kind, locate(range))));
                self.assigned_names.extend(scan.assigned_names);
                self.is_valid &= !scan.has_error;
                if kind != CodeKind::Expression {
                    self.templates.push((text.clone(), locate(0..text.trim_end().len())));
                }
            }
        }
    }

    /// TOML repeats a key in `a.x = 1` and `a.y = 2`, or in `[a]` and `[a.b]`, but its tree has one position for it.
    /// So the known occurrences are respelled, which makes the parser report the next ones.
    fn add_repeated_keys(&mut self) {
        const MAX_REPETITIONS: usize = 32;
        let mut bytes = self.source.text.as_bytes().to_vec();
        let is_variable =
            |occurrence: &&Occurrence| occurrence.symbol.namespace == Namespace::Variable && !occurrence.is_ambiguous;
        let mut known_count = 0;
        for _ in 0..MAX_REPETITIONS {
            let new_occurrences = Vec::from_iter(self.occurrences[known_count..].iter().filter(is_variable));
            if new_occurrences.is_empty() {
                return;
            }
            for range in new_occurrences.iter().map(|occurrence| occurrence.range.clone()) {
                // Inverting the case of one letter keeps all offsets.
                if let Some(letter) = bytes[range].iter_mut().find(|byte| byte.is_ascii_alphabetic()) {
                    *letter ^= b'a' ^ b'A';
                }
            }
            known_count = self.occurrences.len();
            let source = SourceFile::new(&self.source.path, String::from_utf8_lossy(&bytes).into_owned());
            let known_starts = foldhash::HashSet::from_iter(self.occurrences.iter().map(|known| known.range.start));
            let occurrences = Self::index_once(&self.path, source).occurrences.into_iter();
            self.occurrences.extend(occurrences.filter(|occurrence| !known_starts.contains(&occurrence.range.start)));
        }
    }

    /// Returns the occurrence at or directly before `offset`.
    pub fn find_occurrence(&self, offset: usize) -> Option<&Occurrence> {
        self.occurrences
            .iter()
            .rfind(|Occurrence { range, .. }| !range.is_empty() && (range.start..=range.end).contains(&offset))
    }

    /// Returns the part of the line at `offset` that is in a template, between the nearest tags of a delimiting kind.
    pub fn find_text_run(&self, offset: usize, is_delimiter: impl Fn(TagKind) -> bool) -> Option<Range<usize>> {
        let (_, template) = self.templates.iter().find(|(_, range)| range.contains(&offset))?;
        let line = self.source.get_line_range(self.source.get_line_number(offset));
        let mut run = line.start.max(template.start)..line.end.min(template.end);
        for (_, tag) in self.tags.iter().filter(|(kind, _)| is_delimiter(*kind)) {
            run = if tag.end <= offset { run.start.max(tag.end)..run.end } else { run.start..run.end.min(tag.start) };
        }
        run.contains(&offset).then_some(run)
    }

    /// Hashes the path and everything but the prose of the body, of which only the blank lines count.
    pub fn get_structure_hash(&self) -> u64 {
        *self.structure_hash.get_or_init(|| {
            let text = &*self.source.text;
            let body_start =
                Structure::new(&self.path, text).and_then(|structure| structure.body_start).unwrap_or(text.len());
            let mut hasher = foldhash::fast::FixedState::default().build_hasher();
            (&self.source.path, &text[..body_start]).hash(&mut hasher);
            let mut start = body_start;
            let tags = self.tags.iter().map(|(_, range)| range.clone()).filter(|range| range.start >= body_start);
            for tag in tags.chain(std::iter::once(text.len()..text.len())) {
                for line in text[start..tag.start].split('\n') {
                    line.trim().is_empty().hash(&mut hasher);
                }
                text[tag.clone()].hash(&mut hasher);
                start = tag.end;
            }
            hasher.finish()
        })
    }

    /// Returns the variant whose file or directory this is.
    pub fn get_variant(&self) -> Option<String> {
        let file = classify_path(&self.path)?;
        let variant = if file.kind == FileKind::Variant { file.name.as_deref() } else { file.variant };
        variant.map(str::to_lowercase)
    }
}

pub(super) fn get_stem(path: &str) -> &str {
    let name = path.rsplit('/').next().unwrap_or(path);
    name.rsplit_once('.').map_or(name, |(stem, _)| stem)
}
