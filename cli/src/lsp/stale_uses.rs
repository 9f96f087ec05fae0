//! Finding the manifest's stale uses, and the quick fixes for them.

use anyhow::Result;
use lsp_types::{
    CodeAction, CodeActionKind, CodeActionParams, Diagnostic, DiagnosticSeverity, Range,
};
use renym_engine::{Edit, Plan};

use super::context::Context;
use super::diagnostics::{ByFile, diagnostic};
use crate::app::check;
use crate::output::workspace_edit::Translator;

pub(super) fn find(context: &mut Context) -> Result<()> {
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
    let plans = check::stale_plans(&context.planner, context.workspace, &context.rules, &done)?;
    Ok(plans.into_iter().map(|(_, plan)| plan).collect())
}

fn stale_use(translator: &mut Translator, edit: &Edit) -> Diagnostic {
    let message = format!("`{}` was renamed to `{}`", edit.old, edit.new);
    let severity = Some(DiagnosticSeverity::ERROR);
    Diagnostic { severity, ..diagnostic(translator, &edit.at, "stale_use", message) }
}
