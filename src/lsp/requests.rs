//! The requests about a position in a document.

use std::path::{Path, PathBuf};

use indexmap::IndexMap;
use lsp_server::ErrorCode;
use lsp_types::{CompletionItem, CompletionItemKind, CompletionTextEdit, MarkupContent, MarkupKind, Position, Range};
use serde::Deserialize;
use serde_json::{Value as Json, json};

use super::diagnostics::convert_finding;
use super::transport::{RequestError, show_warning};
use super::workspace::{OpenPack, Workspace, get_document_path, get_file_path};
use crate::ide::{CompletionKind, DeclarationKind, Hover, PackEdit, format_location};
use crate::watch::resolve_path;
use crate::{Pack, Span};

/// `None` if the response must wait for a check.
type Outcome = Result<Option<Json>, RequestError>;

/// The parameters of all these requests.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Params {
    text_document: super::DocumentIdentifier,
    position: Option<Position>,
    range: Option<Range>,
    new_name: Option<String>,
    #[serde(default)]
    context: Json,
}

struct Context<'a> {
    workspace: &'a Workspace,
    directory: &'a Path,
    pack: &'a OpenPack,
    path: PathBuf,
    display_path: &'a str,
    offset: usize,
    params: Params,
    /// The client's `workspaceEdit` capabilities.
    edit_capabilities: &'a Json,
}

pub(super) fn handle_request(
    workspace: &mut Workspace,
    edit_capabilities: &Json,
    method: &str,
    params: &Json,
) -> Outcome {
    let handler: fn(&Context) -> Outcome = match method.strip_prefix("textDocument/").unwrap_or_default() {
        "completion" => list_completions,
        "hover" => describe_position,
        "codeAction" => list_code_actions,
        "prepareRename" => prepare_rename,
        "rename" => rename_symbol,
        "definition" => list_definitions,
        "implementation" => list_overrides,
        "references" => list_references,
        _ => return Err(RequestError::new(ErrorCode::MethodNotFound, format!("unknown method `{method}`"))),
    };
    let params = Params::deserialize(params)?;
    let position = params.position.or(params.range.map(|range| range.start));
    let position = position.ok_or_else(|| make_missing_field_error("position"))?;
    let Some(path) = get_document_path(&params.text_document.uri) else { return Ok(Some(Json::Null)) };
    let Some((directory, display_path)) = &workspace.find_document(&path) else { return Ok(Some(Json::Null)) };
    workspace.refresh_index(directory);
    let pack = &workspace.packs[directory];
    let offset = workspace.get_offset(&path, position);
    handler(&Context { workspace, directory, pack, path, display_path, offset, params, edit_capabilities })
}

fn make_missing_field_error(name: &'static str) -> serde_json::Error {
    serde::de::Error::missing_field(name)
}

fn list_definitions(context: &Context) -> Outcome {
    context.list_locations(context.pack.index.list_definitions(context.display_path, context.offset))
}

fn list_overrides(context: &Context) -> Outcome {
    context.list_locations(context.pack.index.list_overrides(context.display_path, context.offset))
}

fn list_references(context: &Context) -> Outcome {
    let include_declarations = context.params.context["includeDeclaration"] == true;
    context.list_locations(context.pack.index.list_references(
        context.display_path,
        context.offset,
        include_declarations,
    ))
}

fn list_completions(context: &Context) -> Outcome {
    let index = &context.pack.index;
    let Some(file) = index.get_source_file(context.display_path) else { return Ok(Some(json!([]))) };
    let (completions, replaced) = index.list_completions(context.display_path, context.offset);
    let range = context.get_range(&file.get_span(replaced));
    let items = completions.into_iter().map(|completion| CompletionItem {
        kind: Some(match completion.kind {
            CompletionKind::Declared(DeclarationKind::Input) | CompletionKind::Variable => CompletionItemKind::VARIABLE,
            CompletionKind::Declared(DeclarationKind::Tool) => CompletionItemKind::FUNCTION,
            CompletionKind::Declared(DeclarationKind::Component) => CompletionItemKind::MODULE,
            CompletionKind::Declared(DeclarationKind::Include) => CompletionItemKind::FILE,
            CompletionKind::Declared(_) => CompletionItemKind::CONSTANT,
            CompletionKind::Key => CompletionItemKind::PROPERTY,
            CompletionKind::Value => CompletionItemKind::ENUM_MEMBER,
        }),
        detail: Some(completion.detail).filter(|detail| !detail.is_empty()),
        text_edit: Some(CompletionTextEdit::Edit(lsp_types::TextEdit::new(range, completion.label.clone()))),
        label: completion.label,
        ..CompletionItem::default()
    });
    Ok(Some(json!(Vec::from_iter(items))))
}

fn describe_position(context: &Context) -> Outcome {
    let OpenPack { index, check, .. } = context.pack;
    let (span, value) = match index.find_hover(context.display_path, context.offset) {
        None => return Ok(Some(Json::Null)),
        Some(Hover::Name(span, description)) => (span, description),
        Some(Hover::Text(span)) => {
            let is_usage_valid = check.usage_hash == index.hash_structure() && check.usage.covers_file(span.get_path());
            if !is_usage_valid && !check.is_complete {
                return Ok(None);
            }
            (span.clone(), index.describe_text(&span, is_usage_valid.then_some(&check.usage)))
        }
    };
    let contents = MarkupContent { kind: MarkupKind::Markdown, value };
    Ok(Some(json!({"contents": contents, "range": context.get_range(&span)})))
}

fn list_code_actions(context: &Context) -> Outcome {
    let OpenPack { index, check, .. } = context.pack;
    if !check.is_complete {
        return Ok(None);
    }
    let only_kinds = context.params.context["only"].as_array();
    let is_requested = only_kinds.is_none_or(|kinds| kinds.iter().any(|kind| kind == "quickfix" || kind == ""));
    let range = context.params.range.ok_or_else(|| make_missing_field_error("range"))?;
    if !is_requested {
        return Ok(Some(json!([])));
    }
    let mut actions = Vec::new();
    for finding in &check.findings {
        let Some(span) = finding.diagnostic.span.as_ref().filter(|span| span.get_path() == context.display_path) else {
            continue;
        };
        if !(range.start.line..=range.end.line).contains(&(span.get_line() as u32 - 1)) {
            continue;
        }
        let (_, diagnostic) = convert_finding(context.workspace, context.directory, context.pack, finding);
        for fix in index.list_quick_fixes(&finding.diagnostic, check.is_loaded) {
            let edit = context.convert_edit(PackEdit { text_edits: fix.edits, ..PackEdit::default() });
            let make_action =
                |edit| json!({"title": fix.title, "kind": "quickfix", "diagnostics": [diagnostic], "edit": edit});
            actions.extend(edit.ok().map(make_action));
        }
    }
    Ok(Some(actions.into()))
}

fn prepare_rename(context: &Context) -> Outcome {
    let span = context.pack.index.prepare_rename(context.display_path, context.offset)?;
    Ok(Some(json!(span.map(|span| context.get_range(&span)))))
}

fn rename_symbol(context: &Context) -> Outcome {
    let Context { workspace, directory, display_path, offset, .. } = *context;
    let new_name = context.params.new_name.as_deref().ok_or_else(|| make_missing_field_error("newName"))?;
    let pack = Pack::from_source(workspace.create_source(directory)?);
    let overlays = workspace.list_overlays(directory);
    let rename = context.pack.index.rename_symbol(pack, &overlays, display_path, offset, new_name)?;
    let edit = context.convert_edit(rename.edit)?;
    if !rename.prose_mentions.is_empty() {
        let locations = indexmap::IndexSet::<_>::from_iter(rename.prose_mentions.iter().map(format_location));
        show_warning(&format!("Prose still has the old name of the tool: {}", Vec::from_iter(locations).join(", ")));
    }
    Ok(Some(edit))
}

impl Context<'_> {
    fn get_range(&self, span: &Span) -> Range {
        self.workspace.get_range(&self.path, span)
    }

    fn list_locations(&self, spans: Vec<Span>) -> Outcome {
        let locations = spans.iter().filter_map(|span| {
            let path = get_file_path(self.directory, span.get_path())?;
            Some(json!({"uri": self.workspace.get_uri(&path), "range": self.workspace.get_range(&path, span)}))
        });
        Ok(Some(locations.collect()))
    }

    /// Returns a `WorkspaceEdit`. It fails if that creates or renames a file, and the client cannot.
    fn convert_edit(&self, PackEdit { text_edits, moved_files }: PackEdit) -> Result<Json, RequestError> {
        let get_path = |display_path: &str| {
            let message = format!("`{display_path}` is not a file on disk");
            get_file_path(self.directory, display_path)
                .ok_or_else(|| RequestError::new(ErrorCode::RequestFailed, message))
        };
        let mut operations = Vec::new();
        let mut changes = IndexMap::new();
        for edits in text_edits.chunk_by(|left, right| left.span.get_path() == right.span.get_path()) {
            let display_path = edits[0].span.get_path();
            let path = get_path(display_path)?;
            let uri = self.workspace.get_uri(&path);
            let buffer = self.workspace.buffers.get(&path);
            if self.pack.index.get_source_file(display_path).is_none() {
                operations.push(json!({"kind": "create", "uri": uri}));
            }
            let line_break = if buffer.is_some_and(|buffer| buffer.uses_crlf) { "\r\n" } else { "\n" };
            let edits = Vec::from_iter(edits.iter().map(|edit| {
                lsp_types::TextEdit::new(
                    self.workspace.get_range(&path, &edit.span),
                    edit.text.replace('\n', line_break),
                )
            }));
            // A file that symbolic links also lead to is edited once.
            changes.entry(resolve_path(&path)).or_insert((uri, buffer.map(|buffer| buffer.version), edits));
        }
        if operations.is_empty() && moved_files.is_empty() {
            return Ok(
                json!({"changes": Json::from_iter(changes.into_values().map(|(uri, _, edits)| (uri, json!(edits))))}),
            );
        }
        for (uri, version, edits) in changes.into_values() {
            operations.push(json!({"textDocument": {"uri": uri, "version": version}, "edits": edits}));
        }
        for (old_path, new_path) in &moved_files {
            let old_uri = self.workspace.get_uri(&get_path(old_path)?);
            let new_uri = self.workspace.get_uri(&get_path(new_path)?);
            operations.push(json!({"kind": "rename", "oldUri": old_uri, "newUri": new_uri}));
        }
        let supported = self.edit_capabilities["resourceOperations"].as_array();
        let mut kinds = operations.iter().filter_map(|operation| operation["kind"].as_str());
        match kinds.find(|kind| supported.is_none_or(|supported| supported.iter().all(|other| other != kind))) {
            Some(kind) => Err(RequestError::new(
                ErrorCode::RequestFailed,
                format!("the edit needs an editor that can {kind} files"),
            )),
            None => Ok(json!({"documentChanges": operations})),
        }
    }
}
