//! Diagnostics: the sites that blocked the last rename, and the manifest's stale uses.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use lsp_types::notification::PublishDiagnostics;
use lsp_types::{Diagnostic, DiagnosticSeverity, NumberOrString, PublishDiagnosticsParams, Range};
use renym_engine::{Location, Plan};

use super::documents::Documents;
use super::transport;
use crate::output::workspace_edit::{Files, Translator};

pub(super) type ByFile = BTreeMap<Arc<str>, Vec<Diagnostic>>;

#[derive(Default)]
pub(super) struct Diagnostics {
    blocking: ByFile,
    pub stale: ByFile,
    published: ByFile,
}

impl Diagnostics {
    pub(super) fn set_blocking(&mut self, plan: &Plan, translator: &mut Translator) {
        self.blocking.clear();
        for item in plan.blocking() {
            let message = format!("this blocks the rename: {}", item.detail);
            let found = diagnostic(translator, &item.at, item.reason.as_str(), message);
            self.blocking.entry(item.at.path.clone()).or_default().push(found);
        }
    }

    /// An edit may have moved or settled them.
    pub(super) fn forget_blocking_in(&mut self, path: &str) {
        self.blocking.remove(path);
    }

    /// Sends the diagnostics of each file for which they have changed.
    pub(super) fn publish(&mut self, documents: &Documents) {
        let mut current = self.stale.clone();
        for (path, found) in &self.blocking {
            current.entry(path.clone()).or_default().extend(found.iter().cloned());
        }
        for path in current.keys().chain(self.published.keys()).collect::<BTreeSet<_>>() {
            if current.get(path) != self.published.get(path)
                && let Some(uri) = documents.uri(path)
            {
                let diagnostics = current.get(path).cloned().unwrap_or_default();
                let params = PublishDiagnosticsParams { uri, diagnostics, version: None };
                transport::notify::<PublishDiagnostics>(params);
            }
        }
        self.published = current;
    }
}

pub(super) fn diagnostic(
    translator: &mut Translator,
    at: &Location,
    code: &str,
    message: String,
) -> Diagnostic {
    // A site in a file that cannot be decoded must still be shown, if only at its line.
    let line = lsp_types::Position::new(at.line.saturating_sub(1), 0);
    Diagnostic {
        range: translator.range(at).unwrap_or(Range::new(line, line)),
        severity: Some(DiagnosticSeverity::WARNING),
        code: Some(NumberOrString::String(code.to_owned())),
        source: Some("renym".to_owned()),
        message,
        ..Diagnostic::default()
    }
}
