//! Extracts the outline of a source file in one traversal of its syntax tree.

use foldhash::{HashMap, HashSet};
use tree_sitter::{Node, Tree};

use super::language::{Declaration, Family, LANGUAGES, Language, contains_word};
use super::outline::{Kind, NameHash, Outline, Symbol, Visibility};
use super::references::ReferenceCollector;
use super::role::{NodeRole, get_node_roles};
use super::summary::{DocComment, extract_docstring, summarize_comment};
use super::{bounded, syntax};

/// A file with a higher mean line length is minified or generated.
const MAX_MEAN_LINE_LENGTH: usize = 300;
const MAX_LOADER_BYTES: usize = 2_000;
const MAX_NESTED_TYPES: usize = 8;
const GENERATED_MARKERS: [&str; 4] = ["@generated", "do not edit", "auto-generated", "automatically generated"];

/// A declaration that encloses the current node.
struct DeclarationScope {
    depth: usize,
    /// `None` for an anonymous function.
    symbol: Option<usize>,
    is_function: bool,
    /// Whether the current section of members is private.
    is_private: bool,
    size_before: u32,
}

/// Visibility implied by the symbol's enclosing scope.
struct ScopeVisibility<'a> {
    name: &'a str,
    is_export: bool,
    is_private: bool,
}

struct OutlineBuilder<'a> {
    language: &'static Language,
    source: &'a str,
    ancestors: Vec<Node<'a>>,
    scopes: Vec<DeclarationScope>,
    symbols: Vec<Symbol>,
    /// Parallel to `symbols`.
    scope_visibilities: Vec<ScopeVisibility<'a>>,
    types: HashMap<&'a str, usize>,
    exported: HashSet<&'a str>,
    collector: ReferenceCollector<'a>,
    /// The total size of the visited nodes.
    size: u32,
    /// The size of the comments since the last import or outermost declaration.
    leading_comment_size: u32,
    doc_comment: DocComment,
}

/// Returns the outline of `source`, omitting declarations that cannot be parsed.
pub(super) fn extract_outline(language_index: usize, source: &str) -> Outline {
    let language = &LANGUAGES[language_index];
    if source.len() > MAX_MEAN_LINE_LENGTH * (memchr::memchr_iter(b'\n', source.as_bytes()).count() + 3) {
        return Outline::default();
    }
    let source = (language.preprocess)(source);
    let Some(tree) = bounded::parse_source(language, &source) else {
        return Outline { exceeds_parser_limits: true, ..Outline::default() };
    };
    let mut builder = OutlineBuilder::new(language, &source);
    builder.visit_tree(&tree, get_node_roles(language_index));
    builder.build_outline()
}

impl<'a> OutlineBuilder<'a> {
    fn new(language: &'static Language, source: &'a str) -> Self {
        Self {
            language,
            source,
            ancestors: Vec::new(),
            scopes: Vec::new(),
            symbols: Vec::new(),
            scope_visibilities: Vec::new(),
            types: HashMap::default(),
            exported: HashSet::default(),
            collector: ReferenceCollector::default(),
            size: 0,
            leading_comment_size: 0,
            doc_comment: DocComment::default(),
        }
    }

    fn visit_tree(&mut self, tree: &'a Tree, roles: &[NodeRole]) {
        let mut cursor = tree.walk();
        loop {
            let node = cursor.node();
            let role = roles.get(usize::from(node.kind_id())).copied().unwrap_or(NodeRole::Other);
            if self.enter_node(node, role) {
                if cursor.goto_first_child() {
                    self.ancestors.push(node);
                    continue;
                }
                self.add_token(node, role);
            }
            self.leave_node();
            while !cursor.goto_next_sibling() {
                if !cursor.goto_parent() {
                    return;
                }
                self.ancestors.pop();
                self.leave_node();
            }
        }
    }

    fn get_text(&self, node: Node) -> &'a str {
        self.source.get(node.byte_range()).unwrap_or_default()
    }

    /// Returns whether to visit the children of `node`.
    fn enter_node(&mut self, node: Node<'a>, role: NodeRole) -> bool {
        let is_in_function = self.scopes.last().is_some_and(|scope| scope.is_function);
        match role {
            NodeRole::Comment => {
                self.add_comment(node);
                return false;
            }
            // Skips Rust's inline test modules.
            NodeRole::Module => {
                return node
                    .child_by_field_name("name")
                    .is_none_or(|name| !contains_word("test tests", self.get_text(name)));
            }
            NodeRole::Import if node.kind() != "export_statement" || node.child_by_field_name("source").is_some() => {
                self.collector.imports.push(self.get_text(node));
                self.leading_comment_size = 0;
            }
            NodeRole::Type | NodeRole::Extension | NodeRole::Function | NodeRole::Binding if !is_in_function => {
                self.add_declaration(node, role);
            }
            // Declarations inside a closure are outlined only if it wraps the whole module.
            NodeRole::Closure if !is_in_function && !self.is_wrapper(node) => self.push_scope(None, true, false),
            _ => {}
        }
        true
    }

    /// Adds a comment to the size of its declaration, because long documentation indicates importance.
    fn add_comment(&mut self, node: Node) {
        let text = self.get_text(node);
        self.doc_comment.append_comment(self.source, node);
        let word_count = text.split_ascii_whitespace().count() as u32 / 2;
        if self.scopes.is_empty() {
            self.leading_comment_size += word_count;
        } else {
            self.size += word_count;
        }
        // JSDoc imports its types in comments.
        if contains_word(self.language.loaders, "import") {
            for rest in text.split("{import(").skip(1).chain(text.split("@import ").skip(1)) {
                if let Some((closing_quote, _)) = rest.match_indices(['"', '\'']).nth(1) {
                    self.collector.imports.push(&rest[..=closing_quote]);
                }
            }
        }
    }

    fn is_wrapper(&self, closure: Node) -> bool {
        self.scopes.is_empty()
            && closure.byte_range().len() * 2 > self.source.len()
            && self.get_parent_kind() != "export_statement"
    }

    fn get_parent_kind(&self) -> &'a str {
        self.ancestors.last().map_or("", Node::kind)
    }

    fn push_scope(&mut self, symbol: Option<usize>, is_function: bool, is_private: bool) {
        let is_function = is_function || self.scopes.len() == MAX_NESTED_TYPES;
        self.scopes.push(DeclarationScope {
            depth: self.ancestors.len(),
            symbol,
            is_function,
            is_private,
            size_before: self.size,
        });
    }

    fn leave_node(&mut self) {
        let depth = self.ancestors.len();
        let Some(scope) = self.scopes.pop_if(|scope| scope.depth == depth) else { return };
        let size = self.size - scope.size_before;
        if let Some(symbol) = scope.symbol {
            self.symbols[symbol].size += size;
        }
        if !scope.is_function {
            // A nested type is excluded from the size of its owner.
            self.size = scope.size_before;
        }
    }

    fn add_declaration(&mut self, node: Node<'a>, role: NodeRole) -> Option<()> {
        let name_path = syntax::get_path_to_name(node);
        let [_, .., name_node] = name_path[..] else { return None };
        let mut name = self.get_text(name_node);
        let owner = self.scopes.last().and_then(|scope| scope.symbol);
        let function = if role == NodeRole::Binding { syntax::get_bound_function(node, name) } else { None };
        let is_export = self.is_export(node);
        let is_member = owner.is_some()
            || (!is_export && ["property_identifier", "field_identifier"].contains(&name_node.kind()))
            || name_path.iter().any(|step| step.kind() == "qualified_identifier");
        let kind = match role {
            // In C, `struct point` without a body is a reference, and a `typedef` already declares its struct.
            NodeRole::Type
                if node.kind().ends_with("_specifier")
                    && (node.child_by_field_name("body").is_none() || self.get_parent_kind() == "type_definition") =>
            {
                return None;
            }
            NodeRole::Type => Kind::Type,
            NodeRole::Extension => Kind::Extension,
            NodeRole::Binding if function.is_none() && !syntax::is_prototype(&name_path) => Kind::Value,
            _ if is_member => Kind::Method,
            NodeRole::Binding if function.is_none() => Kind::Prototype,
            _ => Kind::Function,
        };
        // A binding with a syntax error is usually a misparsed macro.
        let is_misparsed = role == NodeRole::Binding && function.is_none() && node.has_error();
        let is_identifier = |name: &str| name.chars().all(|c| c.is_alphanumeric() || "_$".contains(c));
        if is_misparsed || kind == Kind::Value && (is_member || !is_identifier(name) || name == "exports") {
            return None;
        }
        if kind == Kind::Extension
            && let Some(&own_type) = self.types.get(name)
        {
            self.push_scope(Some(own_type), false, false);
            return None;
        }
        if name == "exports"
            && let Some(own_name) = function.and_then(|function| function.child_by_field_name("name"))
        {
            name = self.get_text(own_name);
        }
        let signature = self.format_signature(node, kind, function, name_node);
        let (first_line, comment) = std::mem::take(&mut self.doc_comment).attach_to(self.source, node);
        let has_docstrings = self.language.family == Family::Python;
        let documentation = if has_docstrings { extract_docstring(self.source, node) } else { comment };
        let is_private = self.scopes.last().is_some_and(|scope| scope.is_private);
        let constructor = if kind == Kind::Value { syntax::get_bound_constructor(node) } else { None };
        let instance_of = constructor.and_then(|constructor| self.types.get(self.get_text(constructor))).copied();
        let index = self.symbols.len();
        let size = 1 + std::mem::take(&mut self.leading_comment_size);
        self.symbols.push(Symbol {
            name: syntax::format_name(name),
            name_hash: NameHash::new(name),
            kind,
            signature,
            summary: summarize_comment(documentation),
            lines: first_line..=node.end_position().row,
            visibility: Visibility::Private,
            owner,
            instance_of,
            size,
            local_reference_count: 0,
        });
        self.scope_visibilities.push(ScopeVisibility { name, is_export, is_private });
        if kind == Kind::Type {
            self.types.insert(name, index);
        }
        if kind != Kind::Value {
            self.push_scope(
                Some(index),
                !matches!(kind, Kind::Type | Kind::Extension),
                node.kind() == "class_specifier",
            );
        }
        Some(())
    }

    /// Includes the keyword that some grammars put in the parent node, as in `type Engine struct`.
    fn format_signature(&self, node: Node, kind: Kind, function: Option<Node>, name: Node) -> String {
        let signature = match kind {
            Kind::Value => syntax::format_value_signature(self.source, node, name),
            _ => syntax::extract_signature(self.source, node, function.unwrap_or(node), name),
        };
        match self.ancestors.last().and_then(|parent| parent.child(0)).map(|first| first.kind()) {
            Some(keyword @ ("type" | "const" | "let" | "var")) => format!("{keyword} {signature}"),
            _ => signature,
        }
    }

    /// Whether `node` is inside an `export` or an assignment to CommonJS's `exports`.
    fn is_export(&self, node: Node) -> bool {
        let is_export = |node: &Node| match node.kind() {
            "export_statement" => true,
            "assignment_expression" => {
                ["module.exports", "exports."].iter().any(|start| self.get_text(*node).starts_with(start))
            }
            _ => false,
        };
        self.scopes.is_empty() && self.ancestors.iter().rev().take(3).chain([&node]).any(is_export)
    }

    fn add_token(&mut self, node: Node<'a>, role: NodeRole) {
        if role == NodeRole::Identifier {
            self.size += 1;
            if self.collector.add_identifier(self.get_text(node)) {
                self.handle_special_name(node, self.get_text(node));
            }
            return;
        }
        self.collector.add_punctuation(role);
        if self.scopes.last().is_some_and(|scope| !scope.is_function) && self.get_parent_kind() == "access_specifier" {
            self.set_section_visibility(self.get_text(node));
        }
    }

    /// Handles a module loader, an exported name and Ruby's visibility keywords.
    fn handle_special_name(&mut self, node: Node<'a>, name: &'a str) {
        if !self.language.loaders.is_empty() && contains_word(self.language.loaders, name) {
            let declarator = self.ancestors.iter().rev().take(3).find(|node| node.kind() == "variable_declarator");
            let mut texts = declarator.into_iter().chain(self.ancestors.last()).map(|node| self.get_text(*node));
            let import = texts.find(|text| text.len() <= MAX_LOADER_BYTES);
            self.collector.imports.extend(import.filter(|text| text.contains(['"', '\''])));
        } else if self.is_export(node) {
            self.exported.insert(name);
        } else if matches!(name, "private" | "protected" | "public") && self.get_parent_kind() == "body_statement" {
            self.set_section_visibility(name);
        }
    }

    fn set_section_visibility(&mut self, visibility: &str) {
        // The `public` in `class A : public B` does not start a section.
        let is_of_base = self.ancestors.iter().rev().nth(1).is_some_and(|node| node.kind() == "base_class_clause");
        if !is_of_base && let Some(scope) = self.scopes.last_mut() {
            scope.is_private = visibility == "private";
        }
    }

    fn build_outline(mut self) -> Outline {
        for (index, ScopeVisibility { name, is_export, is_private }) in self.scope_visibilities.into_iter().enumerate()
        {
            let Symbol { signature, owner, kind, .. } = &self.symbols[index];
            let owner = owner.map(|owner| self.symbols[owner].signature.as_str());
            let is_exported = is_export || self.exported.contains(name) || *kind == Kind::Method;
            let visibility =
                (self.language.visibility)(&Declaration { name, kind: *kind, signature, owner, is_exported });
            self.symbols[index].visibility = if is_private { Visibility::Private } else { visibility };
        }
        let head =
            self.source.lines().filter(|line| !line.trim().is_empty()).take(8).collect::<String>().to_lowercase();
        let is_generated = GENERATED_MARKERS.iter().any(|mark| head.contains(mark));
        let mut outline = Outline { symbols: self.symbols, is_generated, ..Outline::default() };
        self.collector.fill_outline(&mut outline, self.language);
        outline
    }
}
