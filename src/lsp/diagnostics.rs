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
        let (pack, mut current) = (workspace.packs.get(directory), BTreeMap::<_, Vec<_>>::new());
        for (pack, finding) in pack.iter().flat_map(|pack| pack.check.findings.iter().map(move |it| (pack, it))) {
            let (path, diagnostic) = convert_finding(workspace, directory, pack, finding);
            current.entry(path).or_default().push(diagnostic);
        }
        let previous = self.by_pack.remove(directory).unwrap_or_default();
        let changed = previous.keys().chain(current.keys()).filter(|path| previous.get(*path) != current.get(*path));
        let paths = BTreeSet::from_iter(changed.chain(pack.iter().flat_map(|pack| pack.documents.keys())).cloned());
        self.by_pack.extend(pack.map(|_| (directory.to_owned(), current)));
        for path in paths {
            let mut diagnostics = Vec::<&Diagnostic>::new();
            for own in self.by_pack.values().filter_map(|files| files.get(&path)) {
                let known = foldhash::HashSet::from_iter(diagnostics.iter().map(|it| (it.range, &it.code)));
                diagnostics.extend(own.iter().filter(|it| !known.contains(&(it.range, &it.code))));
            }
            let (buffer, previous_uri) = (workspace.buffers.get(&path), self.uris.remove(&path));
            let uri = previous_uri.filter(|_| buffer.is_none()).unwrap_or_else(|| workspace.get_uri(&path));
            let mut params = json!({"uri": uri, "diagnostics": diagnostics});
            buffer.inspect(|buffer| params["version"] = buffer.version.into());
            send_notification("textDocument/publishDiagnostics", params);
            self.uris.extend((!diagnostics.is_empty()).then_some((path, uri)));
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
    let (span, mut message) = (finding.diagnostic.span.as_ref(), finding.format_message());
    let (path, range) = match span.and_then(|span| Some((get_file_path(directory, span.get_path())?, span))) {
        Some((path, span)) => (path.clone(), workspace.get_range(&path, span)),
        None => {
            message.insert_str(0, &span.map(|span| format!("{}: ", format_location(span))).unwrap_or_default());
            let manifest = directory.join("promptc.toml");
            (pack.documents.keys().next().filter(|_| !manifest.exists()).cloned().unwrap_or(manifest), Range::default())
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
