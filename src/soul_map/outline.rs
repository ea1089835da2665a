//! The declarations and references of one source file.

use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use super::language::LookupScope;

#[derive(Debug, Default, Serialize, Deserialize)]
pub(super) struct Outline {
    /// In source order, so an owner precedes its members.
    pub symbols: Vec<Symbol>,
    pub import_paths: Vec<ImportPath>,
    /// Names that may be declared in another file.
    pub references: Vec<Reference>,
    /// The names of the methods that it calls, sorted.
    pub calls: Vec<NameHash>,
    pub is_generated: bool,
    /// Parsing was aborted, so the other fields are empty.
    pub exceeds_parser_limits: bool,
}

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Symbol {
    pub name: String,
    pub name_hash: NameHash,
    pub kind: Kind,
    /// Contains no string literal, and for a value no initializer.
    pub signature: String,
    /// The first sentence of its doc comment, or empty.
    pub summary: String,
    /// The zero-based lines of the declaration and its doc comment.
    pub lines: RangeInclusive<usize>,
    pub visibility: Visibility,
    pub owner: Option<usize>,
    /// For a value, the type in this file that it instantiates.
    pub instance_of: Option<usize>,
    /// The number of identifiers plus half the comment words, excluding nested types.
    pub size: u32,
    /// The number of references to it in its own file.
    pub local_reference_count: u32,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum Visibility {
    Private,
    /// Visible to the package or to subclasses only.
    Internal,
    Public,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum Kind {
    Type,
    /// A block of members for a type that is declared elsewhere.
    Extension,
    Function,
    /// A function whose body is elsewhere.
    Prototype,
    Method,
    Value,
}

/// An import, or the language's implicit scope, through which a file references other files.
#[derive(Debug, Serialize, Deserialize)]
pub(super) struct ImportPath {
    /// The path segments that the import names.
    pub segments: Vec<SegmentHash>,
    /// The imported file or directory.
    pub module: Option<SegmentHash>,
    pub lookup_scope: LookupScope,
    /// The package that an absolute import names, or empty.
    pub package: String,
}

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) struct Reference {
    pub name: NameHash,
    pub import_path: usize,
    /// The qualifier, such as `models` in `models.Model`, or else the name itself, which often equals its file name.
    pub qualifier_hash: SegmentHash,
    /// Whether the qualifier must be a segment of the declaring file's path.
    pub requires_qualifier: bool,
    /// A bare name that is neither imported nor called is more likely a variable than a function.
    pub may_be_function: bool,
    pub count: u32,
}

/// The hash of an identifier.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) struct NameHash(#[serde(with = "postcard::fixint::le")] u64);

/// The hash of a normalized path segment: `HttpClient`, `http_client.rb` and `http-client` are equal.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) struct SegmentHash(#[serde(with = "postcard::fixint::le")] u32);

impl NameHash {
    pub fn new(identifier: &str) -> Self {
        Self(xxh3_64(identifier.as_bytes()))
    }
}

impl SegmentHash {
    pub fn new(part: &str) -> Self {
        let stem = match part.rsplit_once('.') {
            Some((stem, _)) if super::Language::find_index(part).is_some() => stem,
            _ => part,
        };
        let letters: Vec<u8> =
            stem.bytes().filter(|byte| !b"_-".contains(byte)).map(|byte| byte.to_ascii_lowercase()).collect();
        Self(xxh3_64(&letters) as u32)
    }
}
