//! Diagnostics: the sites that blocked the last rename, and the manifest's stale uses.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use anyhow::Result;
use lsp_types::notification::PublishDiagnostics;
use lsp_types::{
    CodeAction, CodeActionKind, CodeActionParams, Diagnostic, DiagnosticSeverity, NumberOrString,
    PublishDiagnosticsParams, Range,
};
use renym_engine::{Edit, Location, Plan};

use super::documents::Documents;
use super::session::Context;
use super::transport;
use crate::check;
use crate::output::workspace_edit::{Files, Translator};

type ByFile = BTreeMap<Arc<str>, Vec<Diagnostic>>;

#[derive(Default)]
pub(super) struct Diagnostics {
    blocking: ByFile,
    stale: ByFile,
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

pub(super) fn find_stale_uses(context: &mut Context) -> Result<()> {
    let mut translator = context.documents.translator();
    let mut stale = ByFile::new();
    for plan in repairs(context)? {
        for edit in &plan.edits {
            let found = stale_use(&mut translator, edit);
            stale.entry(edit.at.path.clone()).or_default().push(found);
        }
        for item in plan.blocking() {
            let message = format!("this may use a name that was renamed: {}", item.detail);
            let found = diagnostic(&mut translator, &item.at, item.reason.as_str(), message);
            stale.entry(item.at.path.clone()).or_default().push(found);
        }
    }
    context.diagnostics.stale = stale;
    Ok(())
}

/// A fix covers at least a whole file, because an import and its uses must change together.
pub(super) fn quick_fixes(
    context: &mut Context,
    params: CodeActionParams,
) -> Result<Vec<CodeAction>> {
    let only = params.context.only.as_deref();
    let is_wanted = only.is_none_or(|kinds| kinds.contains(&CodeActionKind::QUICKFIX));
    let Some(path) = context.documents.path(&params.text_document.uri).ok().filter(|_| is_wanted)
    else {
        return Ok(Vec::new());
    };
    let mut translator = context.documents.translator();
    let mut actions = Vec::new();
    for plan in repairs(context)? {
        let here: Vec<Edit> =
            plan.edits.iter().filter(|it| *it.at.path == *path).cloned().collect();
        let touches =
            |range: Range| range.start <= params.range.end && params.range.start <= range.end;
        let Some(edit) = here.iter().find(|it| translator.range(&it.at).is_ok_and(touches)) else {
            continue;
        };
        let mut scopes = vec![("in this file", here.clone())];
        if plan.is_complete() && plan.edits.len() > here.len() {
            scopes.push(("everywhere", plan.edits.clone()));
        }
        for (scope, edits) in scopes {
            let mut fix = Plan::default();
            fix.edits = edits;
            actions.push(CodeAction {
                title: format!("Change `{}` to `{}` {scope}", edit.old, edit.new),
                kind: Some(CodeActionKind::QUICKFIX),
                diagnostics: Some(vec![stale_use(&mut translator, edit)]),
                edit: Some(context.client.fit(translator.workspace_edit(&fix)?)?),
                is_preferred: Some(actions.is_empty()),
                ..CodeAction::default()
            });
        }
    }
    Ok(actions)
}

fn repairs(context: &Context) -> Result<Vec<Plan>> {
    let done = check::partition(context.workspace, &context.entries)?.done;
    let plans = check::stale_plans(&context.job, context.workspace, &context.rules, &done)?;
    Ok(plans.into_iter().map(|(_, plan)| plan).collect())
}

fn stale_use(translator: &mut Translator, edit: &Edit) -> Diagnostic {
    let message = format!("`{}` was renamed to `{}`", edit.old, edit.new);
    let severity = Some(DiagnosticSeverity::ERROR);
    Diagnostic { severity, ..diagnostic(translator, &edit.at, "stale_use", message) }
}

fn diagnostic(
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
