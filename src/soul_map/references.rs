//! Converts a file's identifiers and imports into references to other files' declarations.

use foldhash::HashMap;

use super::import::{Import, MAX_SEGMENTS, RELATIVE_ROOTS};
use super::language::{Language, LookupScope, contains_word};
use super::outline::{ImportPath, Kind, NameHash, Outline, Reference, SegmentHash};
use super::role::NodeRole;

/// An identifier, and the qualified name that it ends: `head.….qualifier.name`.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Occurrence<'a> {
    name: &'a str,
    chain: Option<Chain<'a>>,
    is_call: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Chain<'a> {
    /// Empty when the chain starts at some other expression.
    head: &'a str,
    qualifier: &'a str,
    /// Whether the separator is `::` or `\`, in which case the head is not a variable.
    is_path: bool,
}

/// Collects a file's references, token by token.
#[derive(Default)]
pub(super) struct ReferenceCollector<'a> {
    /// The text of each import.
    pub imports: Vec<&'a str>,
    counts: HashMap<Occurrence<'a>, u32>,
    /// The previous token, if it is an identifier. It is counted once the next token shows whether it is called.
    last: Option<Occurrence<'a>>,
    /// The chain that an identifier would continue.
    chain: Option<Chain<'a>>,
}

impl<'a> ReferenceCollector<'a> {
    /// Returns whether `name` is unqualified.
    pub fn add_identifier(&mut self, name: &'a str) -> bool {
        let chain = self.chain;
        self.add_punctuation(NodeRole::Other);
        self.last = Some(Occurrence { name, chain, is_call: false });
        chain.is_none()
    }

    pub fn add_punctuation(&mut self, role: NodeRole) {
        let last = self.last.take();
        if let Some(last) = last {
            *self.counts.entry(Occurrence { is_call: role == NodeRole::Call, ..last }).or_default() += 1;
        }
        self.chain = matches!(role, NodeRole::Dot | NodeRole::Path).then(|| Chain {
            head: last.map_or("", |last| last.chain.map_or(last.name, |chain| chain.head)),
            qualifier: last.map_or("", |last| last.name),
            is_path: role == NodeRole::Path,
        });
    }

    /// Sets the import paths, references and calls of `outline`, whose symbols must be set.
    pub fn fill_outline(mut self, outline: &mut Outline, language: &Language) {
        self.add_punctuation(NodeRole::Other);
        // A standard library import has no index, so its names are not looked up in the project.
        let mut path_index_by_name: HashMap<&str, Option<usize>> = HashMap::default();
        let mut implicit_path = ImportPath {
            segments: Vec::new(),
            module: None,
            lookup_scope: language.lookup_scope,
            package: String::new(),
        };
        for import in self.imports.iter().map(|text| Import::parse(text)) {
            let is_standard = import.path.first().is_some_and(|root| contains_word(language.standard_modules, root));
            let import_path = (!is_standard).then_some(outline.import_paths.len());
            path_index_by_name.extend(import.names.iter().map(|name| (*name, import_path)));
            if is_standard {
                continue;
            }
            if import.is_glob || language.lookup_scope == LookupScope::Project {
                let capacity = MAX_SEGMENTS - implicit_path.segments.len();
                implicit_path.segments.extend(import.path.iter().take(capacity).map(|word| SegmentHash::new(word)));
            }
            outline.import_paths.push(import.create_path());
        }
        let has_implicit_path = language.lookup_scope != LookupScope::Named || !implicit_path.segments.is_empty();
        let implicit_index = outline.import_paths.len();
        outline.import_paths.push(implicit_path);
        let relative_index = outline.import_paths.len();
        outline.import_paths.push(ImportPath {
            segments: Vec::new(),
            module: None,
            lookup_scope: LookupScope::Project,
            package: String::new(),
        });

        // A member does not shadow an external name, because a property is often named after its type.
        let declared = outline.symbols.iter().filter(|symbol| !matches!(symbol.kind, Kind::Method | Kind::Extension));
        let mut local_counts: HashMap<NameHash, u32> = declared.map(|symbol| (symbol.name_hash, 0)).collect();
        for (Occurrence { name: text, chain, is_call }, count) in self.counts {
            let name = NameHash::new(text);
            let (import_path, qualifier, requires_qualifier) = match chain {
                None if path_index_by_name.contains_key(text) => (path_index_by_name[text], text, false),
                None if let Some(local_reference_count) = local_counts.get_mut(&name) => {
                    *local_reference_count += count;
                    continue;
                }
                None => (has_implicit_path.then_some(implicit_index), text, false),
                Some(Chain { head, qualifier, is_path }) => {
                    if is_call || language.has_bare_calls {
                        outline.calls.push(name);
                    }
                    let is_of_type = qualifier.starts_with(char::is_uppercase);
                    match path_index_by_name.get(head) {
                        _ if is_path && contains_word(RELATIVE_ROOTS, head) => {
                            (Some(relative_index), qualifier, is_of_type)
                        }
                        Some(import_path) => (*import_path, qualifier, is_of_type || qualifier != head),
                        None if is_path && !contains_word(language.standard_modules, head) => {
                            (Some(implicit_index), qualifier, language.lookup_scope != LookupScope::Project)
                        }
                        None => continue,
                    }
                }
            };
            let Some(import_path) = import_path else { continue };
            outline.references.push(Reference {
                name,
                import_path,
                qualifier_hash: SegmentHash::new(qualifier),
                requires_qualifier,
                may_be_function: is_call || import_path != implicit_index || chain.is_some(),
                count,
            });
        }
        for symbol in &mut outline.symbols {
            // One occurrence is the declaration itself.
            symbol.local_reference_count =
                local_counts.get(&symbol.name_hash).map_or(0, |count| count.saturating_sub(1));
        }
        outline.references.sort_unstable();
        outline.calls.sort_unstable();
        outline.calls.dedup();
    }
}
