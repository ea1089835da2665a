//! Publishes findings as diagnostics.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use lsp_types::{Diagnostic, DiagnosticSeverity, NumberOrString, Range};
use serde_json::json;

use super::transport::send_notification;
use super::workspace::{OpenPack, Workspace, get_file_path};
use crate::Severity;
use crate::check::Finding;
use crate::ide::format_location;

/// The diagnostics of each pack directory, by file. A file of a pack that others extend can be in several.
#[derive(Default)]
pub(super) struct Publisher {
    by_pack: BTreeMap<PathBuf, BTreeMap<PathBuf, Vec<Diagnostic>>>,
    /// The URI under which each file last had diagnostics.
    uris: BTreeMap<PathBuf, String>,
}

impl Publisher {
    /// Publishes the findings of the pack in `directory`: for each open document, and for each other file if they
    /// have changed. If the pack is no longer open, that clears them.
    pub fn publish_pack(&mut self, workspace: &Workspace, directory: &Path) {
        let pack = workspace.packs.get(directory);
        let mut current = BTreeMap::<_, Vec<_>>::new();
        if let Some(pack) = pack {
            for finding in &pack.check.findings {
                let (path, diagnostic) = convert_finding(workspace, directory, pack, finding);
                current.entry(path).or_default().push(diagnostic);
            }
        }
        let previous = self.by_pack.remove(directory).unwrap_or_default();
        let changed = previous.keys().chain(current.keys()).filter(|path| previous.get(*path) != current.get(*path));
        let paths = BTreeSet::from_iter(changed.chain(pack.iter().flat_map(|pack| pack.documents.keys())).cloned());
        if pack.is_some() {
            self.by_pack.insert(directory.to_owned(), current);
        }
        for path in paths {
            let mut diagnostics = Vec::<&Diagnostic>::new();
            for own in self.by_pack.values().filter_map(|files| files.get(&path)) {
                let known = foldhash::HashSet::from_iter(diagnostics.iter().map(|other| (other.range, &other.code)));
                diagnostics
                    .extend(own.iter().filter(|diagnostic| !known.contains(&(diagnostic.range, &diagnostic.code))));
            }
            let buffer = workspace.buffers.get(&path);
            let uri = match self.uris.remove(&path) {
                Some(previous_uri) if buffer.is_none() => previous_uri,
                _ => workspace.get_uri(&path),
            };
            let mut params = json!({"uri": uri, "diagnostics": diagnostics});
            if let Some(buffer) = buffer {
                params["version"] = buffer.version.into();
            }
            send_notification("textDocument/publishDiagnostics", params);
            if !diagnostics.is_empty() {
                self.uris.insert(path, uri);
            }
        }
    }
}

/// Returns the file of `finding`, and its diagnostic. One that is in no file on disk goes to the top of the manifest,
/// or else of an open document.
pub(super) fn convert_finding(
    workspace: &Workspace,
    directory: &Path,
    pack: &OpenPack,
    finding: &Finding,
) -> (PathBuf, Diagnostic) {
    let span = finding.diagnostic.span.as_ref();
    let mut message = finding.format_message();
    let (path, range) = match span.and_then(|span| Some((get_file_path(directory, span.get_path())?, span))) {
        Some((path, span)) => (path.clone(), workspace.get_range(&path, span)),
        None => {
            if let Some(span) = span {
                message = format!("{}: {message}", format_location(span));
            }
            let manifest = directory.join("promptc.toml");
            match pack.documents.keys().next() {
                Some(document) if !manifest.exists() => (document.clone(), Range::default()),
                _ => (manifest, Range::default()),
            }
        }
    };
    let severity = match finding.diagnostic.severity {
        Severity::Error => DiagnosticSeverity::ERROR,
        Severity::Warning => DiagnosticSeverity::WARNING,
        Severity::Note => DiagnosticSeverity::INFORMATION,
    };
    let code = NumberOrString::String(finding.diagnostic.code.to_string());
    (path, Diagnostic::new(range, Some(severity), Some(code), Some("promptc".into()), message, None, None))
}
