//! The supported languages. Node kinds are those of each language's tree-sitter grammar.

use std::borrow::Cow;
use std::sync::LazyLock;

use serde::{Deserialize, Serialize};
use tree_sitter_language::LanguageFn;

use super::outline::{Kind, Visibility};
use super::preprocess::{convert_item_macros, remove_class_macros};

/// Each list is a space-separated string.
pub(super) struct Language {
    pub extensions: &'static str,
    pub family: Family,
    pub grammar: LanguageFn,
    /// Declarations that have members.
    pub types: &'static str,
    /// Blocks that add members to a type.
    pub type_extensions: &'static str,
    pub functions: &'static str,
    /// Declarations that bind a function or a value.
    pub bindings: &'static str,
    pub imports: &'static str,
    /// Functions whose call is an import.
    pub loaders: &'static str,
    /// The root modules of the standard library.
    pub standard_modules: &'static str,
    /// Where a name that is not imported can be declared.
    pub lookup_scope: LookupScope,
    /// Whether a call can omit its parentheses.
    pub has_bare_calls: bool,
    pub visibility: fn(&Declaration) -> Visibility,
    /// Rewrites constructs that the grammar misparses, preserving line numbers.
    pub preprocess: fn(&str) -> Cow<'_, str>,
}

/// Files can reference each other if their languages have the same family.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Family {
    C,
    CSharp,
    Go,
    Java,
    JavaScript,
    Php,
    Python,
    Ruby,
    Rust,
}

/// The files in which a name is looked up.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum LookupScope {
    /// The files whose path the import names.
    Named,
    /// Those, and the files in the same directory.
    Directory,
    /// Every file.
    Project,
}

pub(super) struct Declaration<'a> {
    pub name: &'a str,
    pub kind: Kind,
    pub signature: &'a str,
    /// The signature of the enclosing type.
    pub owner: Option<&'a str>,
    /// Whether it is a method, or an export statement contains or names declaration.
    pub is_exported: bool,
}

impl Declaration<'_> {
    fn has_modifier(&self, keyword: &str) -> bool {
        has_leading_keyword(self.signature, keyword)
    }

    fn owner_has_modifier(&self, keyword: &str) -> bool {
        self.owner.is_some_and(|owner| has_leading_keyword(owner, keyword))
    }

    fn get_declared_visibility(&self, default: Visibility) -> Visibility {
        match ["public", "private", "protected", "internal"].into_iter().find(|keyword| self.has_modifier(keyword)) {
            Some("public") => Visibility::Public,
            Some("private") => Visibility::Private,
            Some(_) => Visibility::Internal,
            None if self.owner_has_modifier("interface") => Visibility::Public,
            None => default,
        }
    }
}

fn get_visibility(is_public: bool) -> Visibility {
    if is_public { Visibility::Public } else { Visibility::Private }
}

fn has_leading_keyword(signature: &str, keyword: &str) -> bool {
    signature.split([' ', '(']).take(4).any(|word| word == keyword)
}

/// The base from which the other languages take their defaults.
const C: Language = Language {
    extensions: "c",
    family: Family::C,
    grammar: tree_sitter_c::LANGUAGE,
    types: "struct_specifier union_specifier enum_specifier type_definition",
    type_extensions: "",
    functions: "function_definition preproc_function_def",
    bindings: "declaration field_declaration preproc_def",
    imports: "preproc_include",
    loaders: "",
    standard_modules: "",
    lookup_scope: LookupScope::Project,
    has_bare_calls: false,
    visibility: |declaration| {
        get_visibility(
            declaration.kind == Kind::Function
                && !declaration.has_modifier("static")
                && !declaration.has_modifier("#define"),
        )
    },
    preprocess: |source| source.into(),
};

const CPP: Language = Language {
    extensions: "cc cpp cxx c++",
    grammar: tree_sitter_cpp::LANGUAGE,
    types: "class_specifier struct_specifier union_specifier enum_specifier type_definition alias_declaration",
    standard_modules: "std",
    visibility: |declaration| {
        if declaration.kind == Kind::Method && declaration.owner.is_none() {
            Visibility::Public
        } else {
            (C.visibility)(declaration)
        }
    },
    preprocess: remove_class_macros,
    ..C
};

const JAVASCRIPT: Language = Language {
    extensions: "js mjs cjs jsx",
    family: Family::JavaScript,
    grammar: tree_sitter_javascript::LANGUAGE,
    types: "class class_declaration abstract_class_declaration interface_declaration type_alias_declaration \
            enum_declaration",
    functions: "function_declaration generator_function_declaration function_signature method_definition \
                method_signature abstract_method_signature",
    bindings: "variable_declarator assignment_expression pair field_definition public_field_definition",
    imports: "import_statement export_statement",
    loaders: "require import",
    standard_modules: "node",
    lookup_scope: LookupScope::Named,
    visibility: |declaration| {
        get_visibility(
            declaration.is_exported
                && !declaration.has_modifier("private")
                && !declaration.name.starts_with(['#', '_']),
        )
    },
    ..C
};

pub(super) static LANGUAGES: [Language; 13] = [
    C,
    CPP,
    Language { extensions: "h hh hpp hxx", visibility: |_| Visibility::Public, ..CPP },
    JAVASCRIPT,
    Language { extensions: "ts mts cts", grammar: tree_sitter_typescript::LANGUAGE_TYPESCRIPT, ..JAVASCRIPT },
    Language { extensions: "tsx", grammar: tree_sitter_typescript::LANGUAGE_TSX, ..JAVASCRIPT },
    Language {
        extensions: "rs",
        family: Family::Rust,
        grammar: tree_sitter_rust::LANGUAGE,
        types: "struct_item enum_item union_item trait_item type_item",
        type_extensions: "impl_item",
        functions: "function_item function_signature_item macro_definition",
        bindings: "const_item static_item",
        imports: "use_declaration",
        standard_modules: "std core alloc",
        lookup_scope: LookupScope::Named,
        visibility: |declaration| {
            if declaration.signature.starts_with("pub(") {
                return Visibility::Internal;
            }
            get_visibility(
                declaration.has_modifier("pub")
                    || declaration.has_modifier("macro_rules!")
                    || declaration.owner_has_modifier("trait"),
            )
        },
        preprocess: convert_item_macros,
        ..C
    },
    Language {
        extensions: "py pyi",
        family: Family::Python,
        grammar: tree_sitter_python::LANGUAGE,
        types: "class_definition",
        functions: "function_definition",
        bindings: "assignment",
        imports: "import_statement import_from_statement",
        lookup_scope: LookupScope::Named,
        visibility: |declaration| {
            if declaration.name.ends_with("__") {
                Visibility::Internal
            } else {
                get_visibility(!declaration.name.starts_with('_'))
            }
        },
        ..C
    },
    Language {
        extensions: "go",
        family: Family::Go,
        grammar: tree_sitter_go::LANGUAGE,
        types: "type_spec type_alias",
        functions: "function_declaration method_declaration method_elem",
        bindings: "const_spec var_spec",
        imports: "import_spec",
        lookup_scope: LookupScope::Directory,
        visibility: |declaration| get_visibility(declaration.name.starts_with(char::is_uppercase)),
        ..C
    },
    Language {
        extensions: "java",
        family: Family::Java,
        grammar: tree_sitter_java::LANGUAGE,
        types: "class_declaration interface_declaration enum_declaration record_declaration \
                annotation_type_declaration",
        functions: "method_declaration constructor_declaration",
        bindings: "",
        imports: "import_declaration",
        standard_modules: "java javax",
        lookup_scope: LookupScope::Directory,
        visibility: |declaration| declaration.get_declared_visibility(Visibility::Internal),
        ..C
    },
    Language {
        extensions: "cs",
        family: Family::CSharp,
        grammar: tree_sitter_c_sharp::LANGUAGE,
        types: "class_declaration interface_declaration struct_declaration enum_declaration record_declaration \
                delegate_declaration",
        functions: "method_declaration constructor_declaration",
        bindings: "",
        imports: "using_directive",
        standard_modules: "System",
        visibility: |declaration| {
            declaration.get_declared_visibility(if declaration.owner.is_none() {
                Visibility::Internal
            } else {
                Visibility::Private
            })
        },
        ..C
    },
    Language {
        extensions: "rb rake",
        family: Family::Ruby,
        grammar: tree_sitter_ruby::LANGUAGE,
        types: "class module",
        functions: "method singleton_method",
        bindings: "",
        imports: "",
        loaders: "require require_relative autoload",
        has_bare_calls: true,
        visibility: |declaration| get_visibility(!declaration.name.starts_with('_')),
        ..C
    },
    Language {
        extensions: "php",
        family: Family::Php,
        grammar: tree_sitter_php::LANGUAGE_PHP,
        types: "class_declaration interface_declaration trait_declaration enum_declaration",
        functions: "function_definition method_declaration",
        bindings: "",
        imports: "namespace_use_declaration",
        visibility: |declaration| declaration.get_declared_visibility(Visibility::Public),
        ..C
    },
];

impl Language {
    /// Returns the index in `LANGUAGES` for the file `name`.
    pub fn find_index(name: &str) -> Option<usize> {
        static INDEX_BY_EXTENSION: LazyLock<Vec<(&str, usize)>> = LazyLock::new(|| {
            let mut extensions = Vec::new();
            for (index, language) in LANGUAGES.iter().enumerate() {
                extensions.extend(language.extensions.split(' ').map(|extension| (extension, index)));
            }
            extensions
        });
        let (_, extension) = name.rsplit_once('.')?;
        INDEX_BY_EXTENSION
            .iter()
            .find(|(known_extension, _)| known_extension.eq_ignore_ascii_case(extension))
            .map(|(_, language_index)| *language_index)
    }
}

pub(super) fn contains_word(list: &str, word: &str) -> bool {
    list.split_ascii_whitespace().any(|listed| listed == word)
}
